"""FNN, the fuzzy nearest neighbours of Keller, Gray and Givens (1985).

This follows section 3 and Fig. 1 of Jensen and Cornelis (2008):

1. Find the query's k nearest training rows N, by Euclidean distance.
2. Give each a similarity R that falls with its distance (eq. 9).
3. A class's membership is the sum of R over its rows in N (eq. 8). The highest wins.

By default the features are scaled to their ranges. Eq. 9 mentions no scaling: set scale=False.
"""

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
    class_shares,
)
from rulekit.methods.neighbours.search import NOISE, Measure, Points, QueryBatch, Space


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

    def _make_measure(self, space: Space) -> Measure:
        return Euclidean(space, scale=self.scale)

    def _scores(self, batch: QueryBatch, ks: np.ndarray) -> np.ndarray:
        """C(y) of eq. 8. The denominator of eq. 9 is the same for all neighbours, so comes last."""
        totals = batch.sum_per_class(ks, self._inverse_distance_weights)
        return class_shares(totals, if_all_zero=0)

    def _inverse_distance_weights(self, distances: np.ndarray) -> np.ndarray:
        """The numerator of eq. 9, distance^(-2 / (m - 1)), relative to the nearest row's.

        Relative weights are at most 1, so the large power of an m near 1 can't overflow. If some
        rows equal the query, they get 1 and the others 0, which is the limit of eq. 9.
        """
        nearest = distances.min(axis=1, keepdims=True)
        nearest[nearest <= NOISE] = 0
        ratios = np.divide(nearest, distances, out=np.ones_like(distances), where=distances > NOISE)
        return ratios ** (2 / (self.m - 1))


class Euclidean(Measure):
    """The norm in eq. 9, on features scaled to their ranges or in their original units.

    Two categories differ by 0 or 1. A feature that the query lacks is left out.
    """

    def __init__(self, space: Space, *, scale: bool) -> None:
        super().__init__(space)
        # A `Space` holds scaled numbers, so multiplying by the ranges restores the units.
        self._units = np.ones_like(space.ranges) if scale else space.ranges
        self._numbers = space.rows.numbers if scale else space.rows.numbers * self._units

    def distances(self, queries: Points) -> np.ndarray:
        squares = cdist(queries.numbers * self._units, self._numbers, "sqeuclidean")
        incomplete = np.isnan(queries.numbers).any(axis=1)
        if incomplete.any():
            incomplete_queries = queries[incomplete]
            squares[incomplete] = sum(
                (self.space.gaps(incomplete_queries, feature) * unit) ** 2
                for feature, unit in enumerate(self._units)
            )
        if queries.codes.size:
            squares += self.space.mismatches(queries)
        return np.sqrt(squares, out=squares)

    def similarities(self, distances: np.ndarray) -> np.ndarray:
        """Only for `neighbours` to show. This is not R of eq. 9, and has no part in the vote."""
        return 1 / (1 + distances)
