"""A table of categories and intervals, and the ways to cut a numeric column into them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from rulekit.methods.binning import BinnedTable
from rulekit.methods.bitsets import Bitset, to_bitset
from rulekit.methods.rough.approximations import merged
from rulekit.methods.training import Training
from rulekit.rules import Condition, Interval, Is
from rulekit.rules.conditions import IsEmpty
from rulekit.rules.numbers import midpoint
from rulekit.rules.rule import TIE

CACHED_BITS = 1 << 29

Cutter = Callable[[np.ndarray, np.ndarray], list[float]]
Span = tuple[int, int]


def every_midpoint(values: np.ndarray, y: np.ndarray) -> list[float]:
    return [midpoint(low, high) for low, high in pairwise(np.unique(values).tolist())]


class Levels(BinnedTable):
    """A level is a bin: a category, or an interval between cuts. The rows are those of `cases`.

    A crisp pair is a span: the levels of one column from `start` up to, but not including, `stop`.
    `table` is the training table in levels, and `cases` the same with equal rows merged.

    A column's empty cells have one more level, which `is_empty` and lies past the column's entry
    in `spans`. They meet no pair or, with `do_not_care`, every pair.
    """

    def __init__(self, training: Training, cutter: Cutter, *, do_not_care: bool = False) -> None:
        codes = np.empty(training.matrix.shape, dtype=np.intp, order="F")
        widths, is_incomplete = [], np.isnan(training.matrix).any(axis=0)
        self._bounds: list[list[float | None]] = []
        for column, feature in enumerate(training.features):
            values = training.matrix[:, column]
            known = ~np.isnan(values)
            cuts = [] if feature.nominal else cutter(values[known], training.y[known])
            widths.append(len(feature.categories) if feature.categories else len(cuts) + 1)
            bins = values if feature.nominal else np.searchsorted(cuts, values)
            codes[:, column] = np.where(known, bins, widths[-1])
            self._bounds.append([None, *cuts, None])
        cases = merged(training, codes)
        super().__init__(cases.matrix, np.array(widths, dtype=np.intp) + is_incomplete)
        starts = self.offsets[:-1].tolist()
        self.spans: list[Span] = [(a, a + width) for a, width in zip(starts, widths, strict=True)]
        self.is_empty = np.zeros(self.count, dtype=bool)
        self.is_empty[self.offsets[1:][is_incomplete] - 1] = True
        self.do_not_care = do_not_care
        self.table = replace(training, matrix=codes + self.offsets[:-1])
        self.cases = replace(cases, matrix=self.cells)
        self._conditions: dict[Span, Condition] = {}
        self._blocks: dict[Span, Bitset] = {}

    def between(self, start: int, stop: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Whether each of these cases meets the pair."""
        meets = super().between(start, stop, rows)
        if self.do_not_care and self.is_empty[last := self.offsets[self.columns[start] + 1] - 1]:
            meets |= super().between(last, last + 1, rows)
        return meets

    def block(self, span: Span) -> Bitset:
        """The cases that meet the pair."""
        if span not in self._blocks:
            if len(self._blocks) * len(self.cells) > CACHED_BITS:
                self._blocks.clear()
            self._blocks[span] = to_bitset(self.between(*span))
        return self._blocks[span]

    def premise(self, spans: Iterable[Span]) -> tuple[Condition, ...]:
        """The spans in the user's terms, with those on one column merged into one condition."""
        by_column: dict[int, Span] = {}
        for start, stop in spans:
            other_start, other_stop = by_column.get(self.columns[start], (start, stop))
            by_column[self.columns[start]] = max(start, other_start), min(stop, other_stop)
        for span in by_column.values():
            if span not in self._conditions:
                self._conditions[span] = self._condition(*span)
        return tuple(self._conditions[span] for span in by_column.values())

    def _condition(self, start: int, stop: int) -> Condition:
        column = self.columns[start]
        feature, first = self.cases.features[column], self.spans[column][0]
        if start >= stop:  # pairs that exclude each other, so that only a do-not-care meets them
            return IsEmpty(feature.name)
        if_missing = float(self.do_not_care)
        if feature.categories:
            return Is(feature.name, feature.categories[start - first], if_missing)
        bounds = self._bounds[column]
        return Interval(feature.name, bounds[start - first], bounds[stop - first], if_missing)


def caim_cuts(values: np.ndarray, y: np.ndarray, weights: np.ndarray | float = 1) -> list[float]:
    """Cuts by class-attribute interdependence (Kurgan and Cios 2004), from low to high.

    Of equally good ones, the lowest is added first.
    """
    distinct, ranks = np.unique(values, return_inverse=True)
    # Edge i lies between distinct values i - 1 and i; row i counts each class below it.
    below = np.zeros((len(distinct) + 1, y.max() + 1))
    np.add.at(below, (ranks + 1, y), weights)
    below = below.cumsum(axis=0)
    classes = np.count_nonzero(below[-1])
    edges = [0, len(distinct)]
    gains = np.full(len(below), -np.inf)
    gains[1:-1] = _gains(below)
    total, best = float(_purity(below[-1])), 0.0
    while len(edges) <= len(distinct):
        edge = int(np.argmax(gains >= gains.max() - TIE * total))
        total += gains[edge]
        intervals = len(edges) - 1
        caim = total / (intervals + 1)
        if caim <= best * (1 + TIE) and intervals >= classes:
            break
        best = caim
        place = int(np.searchsorted(edges, edge))
        edges.insert(place, edge)
        gains[edge] = -np.inf
        for start, stop in ((edges[place - 1], edge), (edge, edges[place + 1])):
            gains[start + 1 : stop] = _gains(below[start : stop + 1])
    return [midpoint(distinct[edge - 1], distinct[edge]) for edge in edges[1:-1]]


def _purity(counts: np.ndarray) -> np.ndarray:
    """An interval's term in CAIM, from its count of each class."""
    return counts.max(axis=-1) ** 2 / counts.sum(axis=-1)


def _gains(below: np.ndarray) -> np.ndarray:
    """What a cut at each inner edge of one interval adds to the sum of those terms."""
    start, inner, stop = below[0], below[1:-1], below[-1]
    return _purity(inner - start) + _purity(stop - inner) - _purity(stop - start)
