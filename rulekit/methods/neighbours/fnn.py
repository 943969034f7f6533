"""Fuzzy nearest neighbours (eq. 8 and 9)."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.spatial.distance import cdist

from rulekit.methods.neighbours.base import (
    Categories,
    Fuzzifier,
    K,
    KFraction,
    NeighbourClassifier,
    shares,
)
from rulekit.methods.neighbours.search import NOISE, Block, Measure, Points, Space


class Euclidean(Measure):
    """On features scaled to their ranges, or in their own units. Categories differ by 0 or 1."""

    def __init__(self, space: Space, *, scale: bool) -> None:
        super().__init__(space)
        self._units = np.ones_like(space.ranges) if scale else space.ranges
        self._numbers = space.rows.numbers if scale else space.rows.numbers * self._units

    def distances(self, queries: Points) -> np.ndarray:
        squares = cdist(queries.numbers * self._units, self._numbers, "sqeuclidean")
        if (holed := np.isnan(queries.numbers).any(axis=1)).any():
            rest, units = queries[holed], enumerate(self._units)
            squares[holed] = sum((self.space.gaps(rest, f) * unit) ** 2 for f, unit in units)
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
    scale: Annotated[bool, Field(description="Scale each numeric column to its range.")] = True
    categories: Categories = "nominal"

    def _measure_in(self, space: Space) -> Measure:
        return Euclidean(space, scale=self.scale)

    def _scores(self, block: Block, ks: np.ndarray) -> np.ndarray:
        return shares(block.per_class(ks, self._weights), 0)

    def _weights(self, distances: np.ndarray) -> np.ndarray:
        nearest = distances.min(axis=1, keepdims=True)
        nearest[nearest <= NOISE] = 0
        # Ratios are at most 1, so the large power of an m near 1 can't overflow.
        ratios = np.divide(nearest, distances, out=np.ones_like(distances), where=distances > NOISE)
        return ratios ** (2 / (self.m - 1))
