"""Approximations by ordered weighted averages (Cornelis, Verbiest and Jensen 2010)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from rulekit.methods.neighbours.base import Aggregation, KFraction, RoughClassifier, SimilarityName
from rulekit.methods.neighbours.search import Block, take
from rulekit.methods.neighbours.similarity import similarities

KInEachSet = Annotated[
    int | None,
    Field(ge=1, description="Nearest rows to average, in a class and outside it; null means all."),
]


class OWAClassifier(RoughClassifier):
    """Fuzzy-rough neighbours with ordered weighted averages.

    A class's upper approximation averages the k highest similarities in it, with linearly falling
    weights, and its lower is 1 minus that average outside it; the score is their mean. Of tied
    classes, the one with most rows at the highest similarity wins, then at the next, and so on.
    """

    k: KInEachSet = 20
    k_fraction: KFraction = None
    similarity: SimilarityName = "linear"
    aggregation: Aggregation = "mean"

    def _approximations(self, block: Block, ks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        space, most = block.measure.space, ks[-1]
        classes = np.split(block.distances, space.class_starts[1:], axis=1)
        inside = [similarities(_smallest(distances, most)) for distances in classes]
        # At most k of the best 2k are in any one class, so they hold the best k outside it.
        pooled = np.hstack(inside)
        owners = np.repeat(np.arange(len(inside)), [best.shape[1] for best in inside])
        order = pooled.argsort(axis=1)[:, ::-1][:, : 2 * most]
        pooled, owners = take(pooled, order), owners[order]
        lower, upper = [], []
        for label, best in enumerate(inside):
            others = min(most, len(space) - classes[label].shape[1])
            outside = np.sort(np.where(owners == label, 0, pooled), axis=1)[:, ::-1][:, :others]
            lower.append(1 - _averages(outside, ks))
            upper.append(_averages(best, ks))
        return np.stack(lower, axis=2), np.stack(upper, axis=2)


def _smallest(distances: np.ndarray, count: int) -> np.ndarray:
    if count < distances.shape[1]:
        distances = np.partition(distances, count, axis=1)[:, :count]
    return np.sort(distances, axis=1)


def _averages(falling: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """Values of k by queries: the mean of the first j = min(k, all), weighted j, j - 1, ... 1."""
    if not falling.size:
        return np.zeros((len(ks), len(falling)))
    counts = np.minimum(ks, falling.shape[1])
    # A running sum of running sums counts the i-th value j + 1 - i times.
    sums = falling.cumsum(axis=1).cumsum(axis=1)[:, counts - 1]
    return (sums / (counts * (counts + 1) / 2)).T
