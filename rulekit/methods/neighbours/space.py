"""The training rows, filled and scaled to their ranges, and queries on the same scale."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulekit.methods.training import Training

# Beyond this many ranges all rows are equally far, and a square would soon overflow.
FARTHEST = 1e100


@dataclass(frozen=True)
class Points:
    """Rows by numeric features, and rows by nominal ones. NaN is a query's missing cell."""

    numbers: np.ndarray
    codes: np.ndarray

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: np.ndarray | slice) -> "Points":
        return Points(self.numbers[rows], self.codes[rows])

    @property
    def known(self) -> np.ndarray:
        """How many features each row has."""
        return (~np.isnan(self.numbers)).sum(axis=1) + (~np.isnan(self.codes)).sum(axis=1)


class Space:
    """`rows` are sorted by target, so that a class is a slice; `positions` lead back."""

    def __init__(self, training: Training, *, categories_are_numbers: bool = False) -> None:
        self.positions = np.argsort(training.y, kind="stable")
        self.y = training.y[self.positions]
        self._nominal = training.nominal & (not categories_are_numbers)
        names = np.array([feature.name for feature in training.features], dtype=object)
        self.numeric_names, self.nominal_names = names[~self._nominal], names[self._nominal]
        # Each column in one piece, which makes the reductions below several times as fast.
        matrix = training.matrix.T.take(self.positions, axis=1).T
        for column in np.flatnonzero(np.isnan(matrix).any(axis=0)):
            _fill(matrix[:, column], training.features[column].categories)
        self._low = matrix.min(axis=0)[~self._nominal]
        self.ranges = matrix.max(axis=0)[~self._nominal] - self._low
        self.rows = self.place(matrix)

    def __len__(self) -> int:
        return len(self.y)

    def place(self, matrix: np.ndarray) -> Points:
        numbers = matrix.compress(~self._nominal, axis=1)
        with np.errstate(over="ignore"):
            numbers -= self._low
            numbers /= self.ranges
        numbers.clip(-FARTHEST, FARTHEST, out=numbers)
        return Points(numbers, matrix.compress(self._nominal, axis=1))

    @cached_property
    def class_starts(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.y, prepend=-1))

    def gaps(self, queries: Points, feature: int) -> np.ndarray:
        """Queries by rows: how far apart one numeric feature is, and 0 where it is missing."""
        values = queries.numbers[:, feature]
        gaps = values[:, None] - self._number_columns[feature]
        gaps[np.isnan(values)] = 0
        return np.abs(gaps, out=gaps)

    def differs(self, queries: Points, feature: int) -> np.ndarray:
        """Queries by rows: whether one nominal feature differs, and False where it is missing."""
        codes = queries.codes[:, feature]
        differs = codes[:, None] != self._code_columns[feature]
        differs[np.isnan(codes)] = False
        return differs

    def mismatches(self, queries: Points) -> np.ndarray:
        """Queries by rows: how many nominal features differ."""
        features = queries.codes.shape[1]
        counts = np.zeros((len(queries), len(self)), np.min_scalar_type(features))
        for feature in range(features):
            counts += self.differs(queries, feature).view(np.uint8)
        return counts

    @cached_property
    def _number_columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.rows.numbers.T)

    @cached_property
    def _code_columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.rows.codes.T)


def _fill(values: np.ndarray, categories: tuple[str, ...] | None) -> None:
    """Put in the median, or the commonest category (on a tie, the first in sorted order)."""
    missing = np.isnan(values)
    if categories is None:
        values[missing] = np.median(values[~missing])
        return
    counts = np.bincount(values[~missing].astype(np.intp))
    commonest = np.flatnonzero(counts == counts.max()).tolist()
    values[missing] = min(commonest, key=lambda code: categories[code])
