"""The training rows as bitsets, and their cells as numbered bins."""

from collections.abc import Iterable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from rulekit.methods.training import Training

# A set of rows: bit i stands for row i.
Bitset = int

_CACHED_SELECTORS = 1024


class Selector(NamedTuple):
    """A condition on one column: the cell's bin is at least `start` and below `stop`."""

    column: int
    start: int
    stop: int


# A rule's selectors, in the order in which they were learned.
Premise = tuple[Selector, ...]


class Bound(NamedTuple):
    """`x <= value` if `upper`, else `x >= value`, for x in a column of the training matrix."""

    column: int
    value: float
    upper: bool


class BinnedRows:
    """Each distinct value of each column is a bin, so one histogram counts all conditions.

    Bins are numbered through the columns in the order of their names, so that ties do not depend
    on the table's layout. Empty cells share one last bin, which no selector includes.

    bins: (rows, columns), each cell's bin.
    values, columns: (bins,), each bin's value and column, without the last.
    starts, stops: (bins, 2), the selectors that end at each bin: `x <= v` and `x >= v`, or
        `x = v` twice in a nominal column.
    """

    def __init__(self, training: Training) -> None:
        matrix, self.nominal = training.matrix, training.nominal
        self.size = len(matrix)
        self.all: Bitset = (1 << self.size) - 1
        self.weights = None if (training.weights == 1).all() else training.weights
        self.bins = np.empty(matrix.shape, dtype=np.intp, order="F")
        self._spans = np.empty((matrix.shape[1], 2), dtype=np.intp)
        by_name = np.argsort([feature.name for feature in training.features])
        values, count = [np.empty(0)], 0
        for column in by_name:
            distinct, places = np.unique(matrix[:, column], return_inverse=True)
            values.append(distinct[~np.isnan(distinct)])
            self.bins[:, column] = count + places
            self._spans[column] = count, count + len(values[-1])
            count += len(values[-1])
        self.bins[np.isnan(matrix)] = count
        self.values = np.concatenate(values)
        self.columns = by_name.repeat(np.diff(self._spans[by_name]).ravel())

        own, nominal = np.arange(count), self.nominal[self.columns]
        first, end = self._spans[self.columns].T
        self.starts = np.column_stack([np.where(nominal, own, first), own])
        self.stops = np.column_stack([own + 1, np.where(nominal, own + 1, end)])
        self.possible_conditions = int(2 * count - nominal.sum())
        self.matching = lru_cache(_CACHED_SELECTORS)(partial(_matching, self.bins))

    def covered(self, premise: Iterable[Selector]) -> Bitset:
        rows = self.all
        for selector in premise:
            rows &= self.matching(selector)
        return rows

    def weight(self, rows: Bitset) -> float:
        if self.weights is None:
            return rows.bit_count()
        return float(self.weights @ self.mask(rows))

    def mask(self, rows: Bitset) -> np.ndarray:
        packed = np.frombuffer(rows.to_bytes(-(-self.size // 8), "little"), dtype=np.uint8)
        return np.unpackbits(packed, count=self.size, bitorder="little").view(bool)

    def next_value(self, bound: Bound) -> float:
        """The nearest training value that fails the bound."""
        values = self.values[slice(*self._spans[bound.column])]
        return float(values[values.searchsorted(bound.value) + (1 if bound.upper else -1)])

    def bound(self, selector: Selector) -> Bound | None:
        """In the column's own values. None for a category, or if only empty cells fail."""
        first, end = self._spans[selector.column].tolist()
        if self.nominal[selector.column] or (selector.start, selector.stop) == (first, end):
            return None
        upper = selector.start == first
        edge = selector.stop - 1 if upper else selector.start
        return Bound(selector.column, float(self.values[edge]), upper)


def bitset(mask: np.ndarray) -> Bitset:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def _matching(bins: np.ndarray, selector: Selector) -> Bitset:
    cells = bins[:, selector.column]
    return bitset((cells >= selector.start) & (cells < selector.stop))
