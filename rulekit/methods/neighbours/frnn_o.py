"""FRNN-O, the fuzzy-rough ownership of Sarkar (2007).

This follows section 3 and Fig. 2 of Jensen and Cornelis (2008):

1. For the query, fit a bandwidth kappa to each feature (eq. 12).
2. A row's distance d is the sum over the features of kappa x gap^(2 / (m - 1)), and its
   similarity R is exp(-d) (eq. 11).
3. A class's ownership is the sum of R over its rows among the neighbours N, divided by the number
   of neighbours (eq. 10). The highest wins.

Fig. 2 puts the exponent outside the sum, which agrees with eq. 11 only at m = 2. We follow eq. 11,
which does not depend on the features' units.

The default differs from the paper. Eq. 10 and Fig. 2 take all the rows as N, which is `k=None`, but
their many faint votes favour the largest class. So the default is the "K-nearest neighbours
version" of section 3. Kappa comes from all the rows in either case.
"""

import numpy as np

from rulekit.methods.neighbours.base import Categories, Fuzzifier, K, KFraction, NeighbourClassifier
from rulekit.methods.neighbours.search import NOISE, Measure, Points, QueryBatch, Space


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

    def _make_measure(self, space: Space) -> Measure:
        return OwnershipDistance(space, power=2 / (self.m - 1))

    def _scores(self, batch: QueryBatch, ks: np.ndarray) -> np.ndarray:
        """The ownership tau of eq. 10 (Fig. 2, lines 3 to 8)."""
        similarity = batch.sum_per_class(ks, lambda distances: np.exp(-distances))  # eq. 11
        neighbour_count = batch.sum_per_class(ks, np.ones_like).sum(axis=2, keepdims=True)
        return similarity / neighbour_count

    def _relative_scores(self, batch: QueryBatch, ks: np.ndarray) -> np.ndarray:
        """Eq. 10's numerator, with R relative to the nearest row's: R underflows on wide tables."""

        def relative_similarity(distances: np.ndarray) -> np.ndarray:
            exponents = distances.min(axis=1, keepdims=True) - distances
            return np.exp(exponents, out=exponents)

        return batch.sum_per_class(ks, relative_similarity)


class OwnershipDistance(Measure):
    """The sum d inside eq. 11 (Fig. 2, lines 1, 2 and 6). Two categories have a gap of 0 or 1."""

    def __init__(self, space: Space, power: float) -> None:
        super().__init__(space)
        self._power = power
        self._squared_gaps = _SquaredGaps(space.rows.numbers) if power == 2 else None
        self._categories = [np.unique(codes, return_counts=True) for codes in space.rows.codes.T]

    def distances(self, queries: Points) -> np.ndarray:
        if self._squared_gaps:
            total = self._squared_gaps.summed_with_bandwidths(queries.numbers)
        else:
            total = self._sum_over_numeric_features(queries)
        for feature, (categories, counts) in enumerate(self._categories):
            # The mean gap is the share of the rows that are in another category than the query.
            rows_that_differ = (queries.codes[:, [feature]] != categories) @ counts
            kappa = _bandwidth(rows_that_differ[:, None] / len(self.space))
            total += self.space.differs(queries, feature) * kappa
        return total

    def similarities(self, distances: np.ndarray) -> np.ndarray:
        return np.where(distances > NOISE, np.exp(-distances), 1.0)  # eq. 11

    def _sum_over_numeric_features(self, queries: Points) -> np.ndarray:
        total = np.zeros((len(queries), len(self.space)))
        for feature in range(queries.numbers.shape[1]):
            gaps = self.space.gaps(queries, feature)
            # A small power would magnify float noise.
            gaps[gaps <= NOISE] = 0
            # A large power of a gap above 1 would overflow. Kappa cancels this rescaling.
            gaps /= np.maximum(gaps.max(axis=1, keepdims=True), NOISE)
            terms = gaps**self._power
            kappa = _bandwidth(terms.mean(axis=1, keepdims=True))  # eq. 12
            total += terms * kappa  # the sum in eq. 11
        return total


def _bandwidth(mean_terms: np.ndarray) -> np.ndarray:
    """Kappa of eq. 12: |U| over twice the sum of a feature's gap^power, or 1/2 over their mean.

    For a number that the query lacks, the mean is 0 or NaN and kappa is 0, which leaves it out.
    """
    return np.divide(0.5, mean_terms, out=np.zeros_like(mean_terms), where=mean_terms > 0)


class _SquaredGaps:
    """The fast path for m = 2, where the power is 2.

    For a row x and a query y, both centred on the rows' mean, the mean of (x - y)² in eq. 12 is
    the variance plus y². And kappa (x - y)² = kappa x² - 2 kappa y x + kappa y², so the sum in
    eq. 11 is one matrix product with the rows' x², x and 1.
    """

    def __init__(self, rows: np.ndarray) -> None:
        self._means = rows.mean(axis=0)
        x = rows - self._means
        self._variances = (x**2).mean(axis=0)
        self._row_terms = np.column_stack([x**2, x, np.ones(len(rows))]).T

    def summed_with_bandwidths(self, queries: np.ndarray) -> np.ndarray:
        y = queries - self._means
        kappa = _bandwidth(self._variances + y**2)
        y = np.nan_to_num(y)
        query_terms = np.column_stack([kappa, -2 * kappa * y, (kappa * y**2).sum(axis=1)])
        return query_terms @ self._row_terms
