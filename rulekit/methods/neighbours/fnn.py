"""Fuzzy nearest neighbours (eq. 8 and 9)."""

import numpy as np
from scipy.spatial.distance import cdist

from rulekit.methods.neighbours.base import NeighbourClassifier, shares
from rulekit.methods.neighbours.block import Block, Measure
from rulekit.methods.neighbours.parameters import Fuzzifier, K, KFraction
from rulekit.methods.neighbours.shells import NOISE
from rulekit.methods.neighbours.space import Points, Space


class Euclidean(Measure):
    """On features scaled to their ranges. A nominal one differs by 0 or 1."""

    def distances(self, queries: Points) -> np.ndarray:
        squares = cdist(queries.numbers, self.space.rows.numbers, "sqeuclidean")
        if (holed := np.isnan(queries.numbers).any(axis=1)).any():
            rest, features = queries[holed], range(queries.numbers.shape[1])
            squares[holed] = sum(self.space.gaps(rest, feature) ** 2 for feature in features)
        if queries.codes.size:
            squares += self.space.mismatches(queries)
        return np.sqrt(squares, out=squares)

    def similarities(self, distances: np.ndarray) -> np.ndarray:
        return 1 / (1 + distances)


class FNNClassifier(NeighbourClassifier):
    """Fuzzy nearest neighbours: a vote weighted by distance.

    The k nearest rows vote with weight 1 / distance^(2 / (m - 1)), on features scaled to their
    ranges; exact matches take the whole vote. Of tied classes, the one with most rows at the
    smallest distance wins, then at the next, and so on.
    """

    k: K = 10
    k_fraction: KFraction = None
    m: Fuzzifier = 2.0

    def _measure_in(self, space: Space) -> Measure:
        return Euclidean(space)

    def _scores(self, block: Block, ks: np.ndarray) -> np.ndarray:
        return shares(block.per_class(ks, self._weights), 0)

    def _weights(self, distances: np.ndarray) -> np.ndarray:
        nearest = distances.min(axis=1, keepdims=True)
        nearest[nearest <= NOISE] = 0
        # Ratios are at most 1, so the large power of an m near 1 can't overflow.
        ratios = np.divide(nearest, distances, out=np.ones_like(distances), where=distances > NOISE)
        return ratios ** (2 / (self.m - 1))
