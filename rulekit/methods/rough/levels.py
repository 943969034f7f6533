"""A table of categories and intervals, and the ways to cut a numeric column into them."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from rulekit.methods.binning import BinnedTable
from rulekit.methods.rough.cases import merged
from rulekit.methods.training import Training
from rulekit.rules import Condition, Interval, Is
from rulekit.rules.numbers import midpoint
from rulekit.rules.reasoning import TIE

Cutter = Callable[[np.ndarray, np.ndarray], list[float]]
Span = tuple[int, int]


def every_midpoint(values: np.ndarray, y: np.ndarray) -> list[float]:
    return [midpoint(low, high) for low, high in pairwise(np.unique(values).tolist())]


class Levels(BinnedTable):
    """A level is a bin: a category, or an interval between cuts. The rows are those of `cases`.

    A crisp pair is a span: the levels of one column from `start` up to, but not including, `stop`.
    `table` is the training table in levels, and `cases` the same with equal rows merged.
    """

    def __init__(self, training: Training, cutter: Cutter) -> None:
        codes, widths = np.empty(training.matrix.shape, dtype=np.intp, order="F"), []
        self._bounds: list[list[float | None]] = []
        for column, feature in enumerate(training.features):
            values = training.matrix[:, column]
            cuts = [] if feature.nominal else cutter(values, training.y)
            codes[:, column] = values if feature.nominal else np.searchsorted(cuts, values)
            widths.append(len(feature.categories) if feature.categories else len(cuts) + 1)
            self._bounds.append([None, *cuts, None])
        cases = merged(training, codes)
        super().__init__(cases.matrix, widths)
        self.spans: list[Span] = list(pairwise(self.offsets.tolist()))
        self.table = replace(training, matrix=codes + self.offsets[:-1])
        self.cases = replace(cases, matrix=self.cells)
        self._conditions: dict[Span, Condition] = {}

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
        if feature.categories:
            return Is(feature.name, feature.categories[start - first])
        bounds = self._bounds[column]
        return Interval(feature.name, bounds[start - first], bounds[stop - first])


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
