"""The fuzzy tolerance relation R (eq. 13 to 15), by a t-norm or a mean of the columns."""

from collections.abc import Callable, Iterator
from functools import reduce

import numpy as np
from scipy.spatial.distance import cdist

from rulekit.methods.neighbours.search import NOISE, Measure, Points, Space
from rulekit.methods.parameters import checked

Connective = Callable[[np.ndarray, np.ndarray], np.ndarray]

T_NORMS: dict[str, Connective] = {
    "min": np.minimum,
    "product": np.multiply,
    "lukasiewicz": lambda a, b: np.maximum(a - 1 + b, 0),
}


def similarities(distances: np.ndarray) -> np.ndarray:
    """R from 1 - R. Float noise must not pass for a faint similarity, or exceed 1."""
    return np.where(distances < 1 - NOISE, np.minimum(1 - distances, 1), 0.0)


class Similarity(Measure):
    def __init__(
        self,
        space: Space,
        similarity: str | Callable,
        aggregation: str,
        weigh: Callable[[np.ndarray, str], np.ndarray] | None = None,
    ) -> None:
        """`similarity` is a name, or a variant's `column_similarity`; `weigh` is its other hook."""
        super().__init__(space)
        self._aggregation = aggregation
        self._gaussian = similarity == "gaussian"
        self._of_gaps = similarity if callable(similarity) else None
        self._weigh = weigh
        numbers = space.rows.numbers
        if self._gaussian:
            self._variances = [column.var(ddof=1) for column in numbers.T]
        elif aggregation == "mean-square":
            self._factors = np.vstack(
                [numbers.T, np.ones(len(space)), _minus_half_squares(numbers)]
            )
        if aggregation in T_NORMS:
            # A t-norm gives many rows the same R, often 0.
            self.second = Similarity(space, similarity, "mean", weigh)

    def similarities(self, distances: np.ndarray) -> np.ndarray:
        return similarities(distances)

    def distances(self, queries: Points) -> np.ndarray:
        if self._of_gaps or self._weigh or self._aggregation in ("product", "lukasiewicz"):
            return 1 - self._relation(queries)
        total = self._over_numbers(queries)
        nominal = queries.codes.size > 0
        if self._aggregation == "min":
            return np.maximum(total, self.space.mismatches(queries) > 0) if nominal else total
        if nominal:
            total += self.space.mismatches(queries)
        known = np.maximum(queries.known, 1)
        # One factor for all is much faster than one for each query.
        total *= 1 / (known[0] if known.min() == known.max() else known[:, None])
        return total

    def _relation(self, queries: Points) -> np.ndarray:
        """R as it is defined, a column at a time. The rest of `distances` is a faster way to it."""
        shape = len(queries), len(self.space)
        if t_norm := T_NORMS.get(self._aggregation):
            return reduce(t_norm, self._of_each_column(queries), np.ones(shape))
        power = 2 if self._aggregation == "mean-square" else 1
        shortfalls = sum((1 - r**power for r in self._of_each_column(queries)), np.zeros(shape))
        return 1 - shortfalls / np.maximum(queries.known, 1)[:, None]

    def _of_each_column(self, queries: Points) -> Iterator[np.ndarray]:
        """Queries by rows: one column's similarities."""
        space = self.space
        for feature, name in enumerate(space.numeric_names):
            alike = self._of_numbers(space.gaps(queries, feature), feature)
            yield self._weighed(alike, name, queries.numbers[:, feature])
        for feature, name in enumerate(space.nominal_names):
            alike = 1.0 - space.differs(queries, feature)
            yield self._weighed(alike, name, queries.codes[:, feature])

    def _of_numbers(self, gaps: np.ndarray, feature: int) -> np.ndarray:
        if self._of_gaps:
            return checked("column_similarity", self._of_gaps(gaps), gaps.shape, 0, 1)
        if self._gaussian:  # eq. 14
            return np.exp(-(gaps**2) / (2 * self._variances[feature]))
        return np.maximum(1 - gaps, 0)  # eq. 15

    def _weighed(self, alike: np.ndarray, column: str, cells: np.ndarray) -> np.ndarray:
        if self._weigh:
            alike = checked("weigh_similarity", self._weigh(alike, column), alike.shape, 0, 1)
        # A query's empty cell is left out, whatever a hook makes of it.
        alike[np.isnan(cells)] = 1
        return alike

    def _over_numbers(self, queries: Points) -> np.ndarray:
        """The largest, or the sum, of the numeric features' shortfalls from 1."""
        inside = np.asarray(((queries.numbers >= 0) & (queries.numbers <= 1)).all(axis=1))
        if self._gaussian or not queries.numbers.size or not inside.any():
            return self._by_feature(queries)
        total = self._inside_ranges(np.where(inside[:, None], queries.numbers, 0))
        if not inside.all():
            total[~inside] = self._by_feature(queries[~inside])
        return total

    def _inside_ranges(self, numbers: np.ndarray) -> np.ndarray:
        """No linear similarity is cut off at 0 here, so the usual metrics serve."""
        if self._aggregation == "min":
            return cdist(numbers, self.space.rows.numbers, "chebyshev")
        total = cdist(numbers, self.space.rows.numbers, "cityblock")
        if self._aggregation == "mean-square":
            # 1 - (1 - gap)² = 2 (gap - gap²/2), and the sum of -gap²/2 is one matrix product.
            factors = np.column_stack(
                [numbers, _minus_half_squares(numbers), np.ones(len(numbers))]
            )
            total += factors @ self._factors
            total *= 2
        return total

    def _by_feature(self, queries: Points) -> np.ndarray:
        total = np.zeros((len(queries), len(self.space)))
        combine = np.maximum if self._aggregation == "min" else np.add
        for feature in range(queries.numbers.shape[1]):
            combine(total, self._shortfalls(self.space.gaps(queries, feature), feature), out=total)
        return total

    def _shortfalls(self, gaps: np.ndarray, feature: int) -> np.ndarray:
        """1 - R of one feature, or 1 - R² for `mean-square`. It overwrites `gaps`."""
        squared = self._aggregation == "mean-square"
        if self._gaussian:  # eq. 14
            gaps *= gaps
            gaps *= (-1 if squared else -0.5) / self._variances[feature]
            return np.subtract(1, np.exp(gaps, out=gaps), out=gaps)
        gaps.clip(0, 1, out=gaps)  # eq. 15
        if squared:
            gaps *= 2 - gaps
        return gaps


def _minus_half_squares(numbers: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", numbers, numbers) / -2
