"""Fitted baselines as plain arrays, so that a saved model predicts as the fitted one does."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np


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
        return parts[0] + self.intercepts if len(parts) == 1 else self._duels(parts)

    def _duels(self, parts: list[np.ndarray]) -> np.ndarray:
        """Each class's wins, plus less than a third of a win for its total margin."""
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
