"""The fuzzy tolerance relation R of Jensen and Cornelis (2008): how alike a query and a row are.

Each feature a gives a similarity R_a, Gaussian (eq. 14) or linear (eq. 15), and these are
aggregated: by their minimum in the paper (eq. 13), or by another t-norm or a mean.

`Similarity._relation` and the methods after it are these equations as printed. The fast path below
them gives the same values, and is what usually runs.
"""

from collections.abc import Callable, Iterator
from functools import reduce

import numpy as np
from scipy.spatial.distance import cdist

from rulekit.methods.neighbours.search import NOISE, Measure, Points, Space
from rulekit.methods.parameters import checked

# A t-norm or an implicator.
Connective = Callable[[np.ndarray, np.ndarray], np.ndarray]

T_NORMS: dict[str, Connective] = {
    "min": np.minimum,
    "product": np.multiply,
    "lukasiewicz": lambda a, b: np.maximum(a - 1 + b, 0),
}


class Similarity(Measure):
    """R, which the search for neighbours sees as the distance 1 - R.

    `similarity` is "linear", "gaussian" or a subclass's `column_similarity` hook. `weigh` is a
    subclass's `weigh_similarity` hook.
    """

    def __init__(
        self,
        space: Space,
        similarity: str | Callable,
        aggregation: str,
        weigh: Callable[[np.ndarray, str], np.ndarray] | None = None,
    ) -> None:
        super().__init__(space)
        self._aggregation = aggregation
        self._gaussian = similarity == "gaussian"
        self._column_similarity = similarity if callable(similarity) else None
        self._weigh = weigh
        numbers = space.rows.numbers
        if self._gaussian:
            # Eq. 14 says only "the variance". Our reading is the sample variance.
            self._variances = [column.var(ddof=1) for column in numbers.T]
        elif aggregation == "mean-square":
            # For the matrix product in `_distances_by_cdist`.
            self._row_terms = np.vstack(
                [numbers.T, np.ones(len(space)), _minus_half_squared_norms(numbers)]
            )
        if aggregation in T_NORMS:
            # Not in the paper: a t-norm gives many rows the same R, often 0, so their mean
            # similarity decides which of them are the nearer.
            self.tie_breaker = Similarity(space, similarity, "mean", weigh)

    def distances(self, queries: Points) -> np.ndarray:
        has_hook = self._column_similarity or self._weigh
        if has_hook or self._aggregation in ("product", "lukasiewicz"):
            return 1 - self._relation(queries)
        return self._fast_distances(queries)

    def similarities(self, distances: np.ndarray) -> np.ndarray:
        return as_similarities(distances)

    # R as it is defined, one feature at a time. Every array is queries by rows.

    def _relation(self, queries: Points) -> np.ndarray:
        shape = len(queries), len(self.space)
        per_feature = self._feature_similarities(queries)
        if self._aggregation in T_NORMS:
            # Eq. 13 is this with the t-norm min.
            return reduce(T_NORMS[self._aggregation], per_feature, np.ones(shape))
        # The mean of R_a or of R_a², over the features that the query has.
        power = 2 if self._aggregation == "mean-square" else 1
        distance = sum((1 - similarity**power for similarity in per_feature), np.zeros(shape))
        return 1 - distance / np.maximum(queries.known_features, 1)[:, None]

    def _feature_similarities(self, queries: Points) -> Iterator[np.ndarray]:
        """R_a for each feature. Two categories have 1 if they are equal, and 0 otherwise."""
        space = self.space
        for feature, name in enumerate(space.numeric_names):
            similarity = self._numeric_similarity(space.gaps(queries, feature), feature)
            yield self._weighed(similarity, name, queries.numbers[:, feature])
        for feature, name in enumerate(space.nominal_names):
            similarity = 1.0 - space.differs(queries, feature)
            yield self._weighed(similarity, name, queries.codes[:, feature])

    def _numeric_similarity(self, gaps: np.ndarray, feature: int) -> np.ndarray:
        """`gaps` are |a(x) - a(y)|, already divided by the feature's range."""
        if self._column_similarity:
            return checked("column_similarity", self._column_similarity(gaps), gaps.shape, 0, 1)
        if self._gaussian:
            return np.exp(-(gaps**2) / (2 * self._variances[feature]))  # eq. 14
        return np.maximum(1 - gaps, 0)  # eq. 15, stopped at 0 for a query outside the range

    def _weighed(self, similarity: np.ndarray, name: str, query_values: np.ndarray) -> np.ndarray:
        if self._weigh:
            weighed = self._weigh(similarity, name)
            similarity = checked("weigh_similarity", weighed, similarity.shape, 0, 1)
        # A feature that the query lacks is left out, whatever a hook makes of it.
        similarity[np.isnan(query_values)] = 1
        return similarity

    # The fast path to 1 - R, for min, mean and mean-square without hooks. A feature's distance is
    # 1 - R_a, or 1 - R_a² for mean-square. Min takes the largest of them, and the others the mean.

    def _fast_distances(self, queries: Points) -> np.ndarray:
        total = self._numeric_distances(queries)
        has_nominal = queries.codes.size > 0
        if self._aggregation == "min":
            return np.maximum(total, self.space.mismatches(queries) > 0) if has_nominal else total
        if has_nominal:
            total += self.space.mismatches(queries)
        known = np.maximum(queries.known_features, 1)
        # One factor for all is much faster than one for each query.
        total *= 1 / (known[0] if known.min() == known.max() else known[:, None])
        return total

    def _numeric_distances(self, queries: Points) -> np.ndarray:
        """The largest, or the sum, of the numeric features' distances."""
        in_range = np.asarray(((queries.numbers >= 0) & (queries.numbers <= 1)).all(axis=1))
        if self._gaussian or not queries.numbers.size or not in_range.any():
            return self._distances_by_feature(queries)
        total = self._distances_by_cdist(np.where(in_range[:, None], queries.numbers, 0))
        if not in_range.all():
            total[~in_range] = self._distances_by_feature(queries[~in_range])
        return total

    def _distances_by_cdist(self, numbers: np.ndarray) -> np.ndarray:
        """For complete queries within the training ranges, where 1 - R_a is simply the gap."""
        if self._aggregation == "min":
            return cdist(numbers, self.space.rows.numbers, "chebyshev")
        total = cdist(numbers, self.space.rows.numbers, "cityblock")
        if self._aggregation == "mean-square":
            # 1 - (1 - gap)² = 2 (gap - gap²/2), and the sum of -gap²/2 is one matrix product.
            query_terms = np.column_stack(
                [numbers, _minus_half_squared_norms(numbers), np.ones(len(numbers))]
            )
            total += query_terms @ self._row_terms
            total *= 2
        return total

    def _distances_by_feature(self, queries: Points) -> np.ndarray:
        total = np.zeros((len(queries), len(self.space)))
        combine = np.maximum if self._aggregation == "min" else np.add
        for feature in range(queries.numbers.shape[1]):
            gaps = self.space.gaps(queries, feature)
            combine(total, self._gaps_to_distances_in_place(gaps, feature), out=total)
        return total

    def _gaps_to_distances_in_place(self, gaps: np.ndarray, feature: int) -> np.ndarray:
        squared = self._aggregation == "mean-square"
        if self._gaussian:  # eq. 14
            gaps *= gaps
            gaps *= (-1 if squared else -0.5) / self._variances[feature]
            return np.subtract(1, np.exp(gaps, out=gaps), out=gaps)
        gaps.clip(0, 1, out=gaps)  # eq. 15
        if squared:
            gaps *= 2 - gaps
        return gaps


def as_similarities(distances: np.ndarray) -> np.ndarray:
    """R from the distance 1 - R. Float noise must not pass for a faint similarity, or exceed 1."""
    return np.where(distances < 1 - NOISE, np.minimum(1 - distances, 1), 0.0)


def _minus_half_squared_norms(numbers: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", numbers, numbers) / -2
