"""The crisp pairs of LEM2 and its relatives: a table of categories and intervals, cut by CAIM."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from rulekit.methods.binning import BinnedTable
from rulekit.methods.bitsets import Bitset, to_bitset
from rulekit.methods.rough.cases import distinct_cases
from rulekit.methods.training import Training
from rulekit.rules import Condition, Interval, Is
from rulekit.rules.conditions import IsEmpty
from rulekit.rules.numbers import midpoint
from rulekit.rules.rule import TIE

# The cache of blocks is emptied when it holds more bits than this.
CACHED_BITS = 1 << 29

# Gives a numeric column's cuts, from its values and their classes.
Discretiser = Callable[[np.ndarray, np.ndarray], list[float]]
# A crisp pair: the levels of one column from `start` up to, but not including, `stop`.
Span = tuple[int, int]


class Levels(BinnedTable):
    """The training table with each value replaced by its *level*: its category or its interval.

    Levels are numbered through all columns, and `spans` has each column's. `table` keeps every
    training row. In `cases`, equal rows are one heavier case, and the methods' rows are these.

    A column with empty cells has one more level for them, past its span, which `is_empty` marks.
    Empty cells meet no pair or, with `do_not_care`, every pair.
    """

    def __init__(
        self, training: Training, discretiser: Discretiser, *, do_not_care: bool = False
    ) -> None:
        codes = np.empty(training.matrix.shape, dtype=np.intp, order="F")
        widths = []
        self._bounds: list[list[float | None]] = []
        for column, feature in enumerate(training.features):
            values = training.matrix[:, column]
            known = ~np.isnan(values)
            cuts = [] if feature.nominal else discretiser(values[known], training.y[known])
            width = len(feature.categories) if feature.categories else len(cuts) + 1
            bins = values if feature.nominal else np.searchsorted(cuts, values)
            codes[:, column] = np.where(known, bins, width)
            widths.append(width)
            self._bounds.append([None, *cuts, None])
        cases = distinct_cases(training, codes)
        has_empty_cells = np.isnan(training.matrix).any(axis=0)
        super().__init__(cases.matrix, np.array(widths, dtype=np.intp) + has_empty_cells)
        starts = self.offsets[:-1].tolist()
        self.spans: list[Span] = [
            (start, start + width) for start, width in zip(starts, widths, strict=True)
        ]
        self.is_empty = np.zeros(self.count, dtype=bool)
        self.is_empty[self.offsets[1:][has_empty_cells] - 1] = True
        self.do_not_care = do_not_care
        self.table = replace(training, matrix=codes + self.offsets[:-1])
        self.cases = replace(cases, matrix=self.cells)
        self._conditions: dict[Span, Condition] = {}
        self._blocks: dict[Span, Bitset] = {}

    def between(self, start: int, stop: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Whether each of these cases meets the pair."""
        meets = super().between(start, stop, rows)
        if self.do_not_care:
            last = self.offsets[self.columns[start] + 1] - 1
            if self.is_empty[last]:
                meets |= super().between(last, last + 1, rows)
        return meets

    def block(self, pair: Span) -> Bitset:
        """[t]: the cases that meet the pair."""
        if pair not in self._blocks:
            if len(self._blocks) * len(self.cells) > CACHED_BITS:
                self._blocks.clear()
            self._blocks[pair] = to_bitset(self.between(*pair))
        return self._blocks[pair]

    def premise(self, pairs: Iterable[Span]) -> tuple[Condition, ...]:
        """The pairs in the user's terms, with those on one column merged into one condition."""
        by_column: dict[int, Span] = {}
        for start, stop in pairs:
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
        if_missing = 1.0 if self.do_not_care else 0.0
        if feature.categories:
            return Is(feature.name, feature.categories[start - first], if_missing)
        bounds = self._bounds[column]
        return Interval(feature.name, bounds[start - first], bounds[stop - first], if_missing)


def caim_cuts(values: np.ndarray, y: np.ndarray, weights: np.ndarray | float = 1) -> list[float]:
    """Cuts by class-attribute interdependence maximisation (Kurgan and Cios 2004), rising.

    CAIM is the mean of `_caim_term` over the intervals. The best cut, or the lowest of equally good
    ones, is added for as long as CAIM rises or there are fewer intervals than classes.
    """
    distinct, ranks = np.unique(values, return_inverse=True)
    # Edge i lies between distinct values i - 1 and i; row i counts each class below it.
    below = np.zeros((len(distinct) + 1, y.max() + 1))
    np.add.at(below, (ranks + 1, y), weights)
    below = below.cumsum(axis=0)
    n_classes = np.count_nonzero(below[-1])
    edges = [0, len(distinct)]
    gains = np.full(len(below), -np.inf)
    gains[1:-1] = _gains_of_cuts(below)
    sum_of_terms, best_caim = float(_caim_term(below[-1])), 0.0
    while len(edges) <= len(distinct):
        edge = int(np.argmax(gains >= gains.max() - TIE * sum_of_terms))
        sum_of_terms += gains[edge]
        n_intervals = len(edges) - 1
        caim = sum_of_terms / (n_intervals + 1)
        if caim <= best_caim * (1 + TIE) and n_intervals >= n_classes:
            break
        best_caim = caim
        place = int(np.searchsorted(edges, edge))
        edges.insert(place, edge)
        # Only the gains inside the two new intervals change.
        gains[edge] = -np.inf
        for start, stop in ((edges[place - 1], edge), (edge, edges[place + 1])):
            gains[start + 1 : stop] = _gains_of_cuts(below[start : stop + 1])
    return [midpoint(distinct[edge - 1], distinct[edge]) for edge in edges[1:-1]]


def _caim_term(counts: np.ndarray) -> np.ndarray:
    """An interval's term in CAIM, from its count of each class."""
    return counts.max(axis=-1) ** 2 / counts.sum(axis=-1)


def _gains_of_cuts(below: np.ndarray) -> np.ndarray:
    """What a cut at each inner edge of one interval adds to the sum of CAIM's terms."""
    start, inner, stop = below[0], below[1:-1], below[-1]
    return _caim_term(inner - start) + _caim_term(stop - inner) - _caim_term(stop - start)
