"""Fitted baselines as plain arrays, so that a saved model predicts as the fitted one does."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Self

import numpy as np

if TYPE_CHECKING:
    from rulekit.methods.training import Training


@dataclass(frozen=True, eq=False)
class Network:
    """Affine layers with a rectifier between them. One layer is a linear model."""

    weights: tuple[np.ndarray, ...]
    biases: tuple[np.ndarray, ...]

    @property
    def width(self) -> int:
        """How many numbers one row needs at a time."""
        return max(map(len, self.biases))

    def outputs(self, vectors: np.ndarray) -> np.ndarray:
        for depth, (weights, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            vectors = (np.maximum(vectors, 0) if depth else vectors) @ weights + bias
        return vectors


@dataclass(frozen=True, eq=False)
class KernelMachine:
    """Support vectors under a Gaussian kernel, laid out as LIBSVM does.

    `counts` holds each class's number of vectors, and there is an intercept for each pair of
    classes. With a single count there is a single output: a forecast, or the second class's lead.
    """

    gamma: float
    support: np.ndarray
    counts: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray

    @property
    def width(self) -> int:
        return len(self.support) + len(self.counts) ** 2

    def outputs(self, vectors: np.ndarray) -> np.ndarray:
        from scipy.spatial.distance import cdist

        kernel = np.exp(-self.gamma * cdist(vectors, self.support, "sqeuclidean"))
        ends = self.counts.cumsum()
        parts = [
            kernel[:, start:end] @ self.coefficients[:, start:end].T
            for start, end in zip(ends - self.counts, ends, strict=True)
        ]
        return parts[0] + self.intercepts if len(parts) == 1 else self._one_vs_one(parts)

    def _one_vs_one(self, parts: list[np.ndarray]) -> np.ndarray:
        """Each class's pairwise wins, plus less than a third of a win for its total margin."""
        wins, margins = np.zeros((2, len(parts), len(parts[0])))
        pairs = combinations(range(len(parts)), 2)
        for (first, second), intercept in zip(pairs, self.intercepts, strict=True):
            lead = parts[first][:, second - 1] + parts[second][:, first] + intercept
            wins[first] += lead >= 0
            wins[second] += lead < 0
            margins[first] += lead
            margins[second] -= lead
        return (wins + margins / (3 * (np.abs(margins) + 1))).T


Machine = Network | KernelMachine


# The machines' inputs

# Keeps the width, and so the memory, in bounds when a column has thousands of categories.
MOST_CATEGORIES = 100
# In `Coding.levels`, an input that is a number and not a category.
NUMERIC = -2


@dataclass(frozen=True, eq=False)
class Coding:
    """How a table becomes vectors. Each array has an entry for each input of the machine.

    An input reads one of the `columns`. It is a centred and scaled number, or else 1 for the
    category in `levels` and 0 for any other.
    """

    columns: np.ndarray
    levels: np.ndarray
    centres: np.ndarray
    scales: np.ndarray

    @classmethod
    def learn(cls, training: Training, *, scale: bool) -> Self:
        outputs: list[tuple[float, ...]] = []
        for column, values in enumerate(training.matrix.T):
            if training.features[column].nominal:
                # Indicators stay 0 or 1: as z-scores, a rare category would outweigh all else.
                commonest = np.argsort(-np.bincount(values.astype(np.intp)), kind="stable")
                outputs += [(column, level, 0, 1) for level in sorted(commonest[:MOST_CATEGORIES])]
            else:
                centre, spread = mean_and_spread(values) if scale else (0, 1)
                outputs.append((column, NUMERIC, centre, spread))
        columns, levels, centres, scales = np.array(outputs, dtype=float).reshape(-1, 4).T
        return cls(columns.astype(np.intp), levels.astype(np.intp), centres, scales)

    def vectors(self, matrix: np.ndarray) -> np.ndarray:
        values = np.take(matrix, self.columns, axis=1)
        indicators = self.levels != NUMERIC
        values[:, indicators] = values[:, indicators] == self.levels[indicators]
        values -= self.centres
        values /= self.scales
        return values


def mean_and_spread(values: np.ndarray) -> tuple[float, float]:
    return float(values.mean()), float(values.std()) or 1.0
