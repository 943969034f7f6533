"""FRNN-OWA: fuzzy-rough nearest neighbours after Cornelis, Verbiest and Jensen (2010).

FRNN-FRS takes the highest similarity inside and outside each class, so one noisy row can decide.
This takes an ordered weighted average (OWA) of the k highest instead.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from rulekit.methods.neighbours.base import Aggregation, KFraction, SimilarityName
from rulekit.methods.neighbours.frnn import Approximations, RoughClassifier
from rulekit.methods.neighbours.search import QueryBatch, take_per_row
from rulekit.methods.neighbours.similarity import as_similarities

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

    def _approximations(self, batch: QueryBatch, ks: np.ndarray) -> Approximations:
        space, largest_k = batch.measure.space, ks[-1]
        class_distances = np.split(batch.distances, space.class_starts[1:], axis=1)
        # For each class, queries by ranks: its k highest similarities, falling.
        inside = [as_similarities(_smallest(distances, largest_k)) for distances in class_distances]
        upper = [_ordered_weighted_averages(highest, ks) for highest in inside]

        # Pool them, and keep the highest 2k. At most k of those are in any one class, so they
        # hold the highest k outside it.
        pooled = np.hstack(inside)
        labels = np.repeat(np.arange(len(inside)), [highest.shape[1] for highest in inside])
        order = pooled.argsort(axis=1)[:, ::-1][:, : 2 * largest_k]
        pooled, labels = take_per_row(pooled, order), labels[order]
        lower = []
        for label, distances in enumerate(class_distances):
            rows_outside = len(space) - distances.shape[1]
            falling = np.sort(np.where(labels == label, 0, pooled), axis=1)[:, ::-1]
            outside = falling[:, : min(largest_k, rows_outside)]
            lower.append(1 - _ordered_weighted_averages(outside, ks))
        return Approximations(lower=np.stack(lower, axis=2), upper=np.stack(upper, axis=2))


def _smallest(distances: np.ndarray, count: int) -> np.ndarray:
    """Each query's `count` smallest distances, rising."""
    if count < distances.shape[1]:
        distances = np.partition(distances, count, axis=1)[:, :count]
    return np.sort(distances, axis=1)


def _ordered_weighted_averages(falling: np.ndarray, ks: np.ndarray) -> np.ndarray:
    """Values of k by queries: the mean of a query's first j values, weighted j, j - 1, ... 1.

    j is k, or the number of values if that is less. The average of no values is 0.
    """
    if not falling.size:
        return np.zeros((len(ks), len(falling)))
    counts = np.minimum(ks, falling.shape[1])
    # A running sum of running sums counts the i-th value j + 1 - i times.
    sums = falling.cumsum(axis=1).cumsum(axis=1)[:, counts - 1]
    return (sums / (counts * (counts + 1) / 2)).T
