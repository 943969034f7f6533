"""The training rows as the descent sees them: encoded, weighted, and sampled if they are many."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rulekit.methods.refined.encoding import Encoding
from rulekit.methods.training import Training

BATCH_ROWS = 256
# A descent reads a fixed number of batches, so further rows would seldom be seen at all.
MAX_ROWS = 100_000
# Limits on memory: the entries of a sample, and of the evidence of all rules on a sample.
MAX_ENTRIES, MAX_EVIDENCE_ENTRIES = 20_000_000, 100_000_000


@dataclass(frozen=True)
class Sample:
    """Weighted rows.

    values: (rows, columns).
    targets: (classes, rows), with a row's weight under its own class and 0 under the others.
    """

    values: np.ndarray
    targets: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    @property
    def weights(self) -> np.ndarray:
        return self.targets.sum(axis=0)

    @property
    def total(self) -> float:
        """The sum of the weights, which is the number of training rows that these stand for."""
        return float(self.targets.sum(dtype=float))

    def drawn(self, size: int, rng: np.random.Generator, rules: int = 1) -> Self:
        """A subsample of about `size` rows with the same total weight, and no class left out.

        It is smaller if the evidence of so many `rules` would take too much memory.
        """
        size = min(size, MAX_EVIDENCE_ENTRIES // (rules * len(self.targets)))
        if len(self) <= size:
            return self
        chosen, factors = draw(self.targets.argmax(axis=0), self.weights, size, rng)
        targets = self.targets.take(chosen, axis=1) * factors.astype(self.targets.dtype)
        return replace(self, values=self.values[chosen], targets=targets)

    def batches(self, steps: int, rng: np.random.Generator) -> Iterator[Self]:
        """A minibatch for each step, drawn by weight. The weights within a batch sum to 1."""
        weights = self.weights
        if len(self) <= BATCH_ROWS:
            yield from [replace(self, targets=self.targets / weights.sum())] * steps
            return
        targets = self.targets / (weights * BATCH_ROWS)
        chances = weights.astype(float) / weights.sum(dtype=float) if np.ptp(weights) else None
        for chosen in rng.choice(len(self), (steps, BATCH_ROWS), p=chances):
            yield type(self)(self.values.take(chosen, axis=0), targets.take(chosen, axis=1))


def draw(
    y: np.ndarray, weights: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Importance sampling of about `size` rows, in which rare classes are drawn more often.

    Returns the rows' positions, and for each the factor on its weight that removes the bias.
    """
    if len(y) <= size:
        return np.arange(len(y)), np.ones(len(y))
    importance = weights / np.sqrt(np.bincount(y, weights)[y])
    chances = np.minimum(importance * size / importance.sum(), 1)
    chosen = np.flatnonzero(rng.random(len(y)) < chances)
    return chosen, 1 / chances[chosen]


def training_sample(
    training: Training, weights: np.ndarray, encoding: Encoding, rng: np.random.Generator
) -> Sample:
    """The rows to learn from, with the total weight of all training rows."""
    size = min(MAX_ROWS, MAX_ENTRIES // (len(encoding.feature_of) + len(training.classes)))
    chosen, factors = draw(training.y, weights, size, rng)
    targets = np.zeros((len(training.classes), len(chosen)), np.float32)
    targets[training.y[chosen], np.arange(len(chosen))] = weights[chosen] * factors
    return Sample(encoding.encode(training.matrix, chosen), targets)
