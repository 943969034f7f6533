"""Sarkar's fuzzy-rough ownership (eq. 10 to 12)."""

import numpy as np

from rulekit.methods.neighbours.base import Categories, Fuzzifier, K, KFraction, NeighbourClassifier
from rulekit.methods.neighbours.search import NOISE, Block, Measure, Points, Space


class OwnershipDistance(Measure):
    """The sum in eq. 11. Each feature's term averages 1/2 over the rows, for every query."""

    def __init__(self, space: Space, power: float) -> None:
        super().__init__(space)
        self._power = power
        if power == 2:
            self._means = space.rows.numbers.mean(axis=0)
            centred = space.rows.numbers - self._means
            self._variances = (centred**2).mean(axis=0)
            self._factors = np.column_stack([centred**2, centred, np.ones(len(space))]).T

    def distances(self, queries: Points) -> np.ndarray:
        total = self._squares(queries) if self._power == 2 else self._powers(queries)
        for feature in range(queries.codes.shape[1]):
            total += _with_bandwidth(self.space.differs(queries, feature))
        return total

    def similarities(self, distances: np.ndarray) -> np.ndarray:
        return np.where(distances > NOISE, np.exp(-distances), 1.0)  # eq. 11

    def _squares(self, queries: Points) -> np.ndarray:
        """At m = 2, eq. 12 needs only the mean and variance, and the sum is a matrix product."""
        centred = queries.numbers - self._means
        kappa = np.nan_to_num(0.5 / (self._variances + centred**2))
        centred = np.nan_to_num(centred)
        constant = (kappa * centred**2).sum(axis=1)
        return np.column_stack([kappa, -2 * kappa * centred, constant]) @ self._factors

    def _powers(self, queries: Points) -> np.ndarray:
        total = np.zeros((len(queries), len(self.space)))
        for feature in range(queries.numbers.shape[1]):
            gaps = self.space.gaps(queries, feature)
            # A small power would magnify float noise, and a large one overflow above 1.
            gaps[gaps <= NOISE] = 0
            gaps /= np.maximum(gaps.max(axis=1, keepdims=True), NOISE)
            total += _with_bandwidth(gaps**self._power)
        return total


def _with_bandwidth(terms: np.ndarray) -> np.ndarray:
    """Times kappa (eq. 12). The terms of a missing feature are all 0, and stay so."""
    means = terms.mean(axis=1, keepdims=True)
    return terms * np.divide(0.5, means, out=np.zeros_like(means), where=means > 0)


class OwnershipClassifier(NeighbourClassifier):
    """Fuzzy-rough ownership: the nearest rows vote, fading fast.

    A row votes with weight exp(-distance), where each feature's bandwidth is fitted to the query.
    The scores need not add up to 1: all are low for a query unlike any row. Of tied classes, the
    one with most rows at the smallest distance wins, then at the next, and so on.
    """

    k: K = 10
    k_fraction: KFraction = None
    m: Fuzzifier = 2.0
    categories: Categories = "nominal"

    def _measure_in(self, space: Space) -> Measure:
        return OwnershipDistance(space, 2 / (self.m - 1))

    def _scores(self, block: Block, ks: np.ndarray) -> np.ndarray:
        sizes = block.per_class(ks, np.ones_like).sum(axis=2, keepdims=True)
        return block.per_class(ks, lambda distances: np.exp(-distances)) / sizes  # eq. 10

    def _support(self, block: Block, ks: np.ndarray) -> np.ndarray:
        # The scores themselves underflow on a wide table.
        nearest = block.distances.min(axis=1, keepdims=True)
        return block.per_class(ks, lambda distances: np.exp(nearest - distances))
