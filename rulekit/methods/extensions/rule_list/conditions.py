"""The conditions that a rule may have. Each column is binned, and a term is a set of its bins.

The search scores all `Candidates` at once. `conditions_of` turns its terms into printed conditions.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from rulekit.methods.binning import BinnedTable, Cut, bin_numbers, round_cuts
from rulekit.rules import Feature
from rulekit.rules.conditions import Condition, Interval, Is, IsEmpty, OneOf
from rulekit.rules.numbers import round_to_scale

FEWEST_BINS, MOST_BINS = 24, 48
# Rare categories, and those past this many, share one bin, which no condition names.
MOST_CATEGORIES = 60
# Fewer empty cells than this are too few to judge, and count as the median or commonest value.
FEWEST_EMPTY_ROWS = 10
EMPTY_SHARES = (0.005, 0.05)  # that number is kept between these shares of the rows

# The most categories that one condition lists.
MOST_NAMES = 4
# What makes a condition harder to read, in units of the penalty of a plain one.
NAME_PENALTY = 0.25
OR_EMPTY_PENALTY = 0.5
DIGIT_PENALTY = 0.3
NEW_CUT_PENALTY = 0.2


@dataclass(frozen=True)
class BinnedColumn:
    """Bins 0 to `size` - 1 hold the known values, and bin `size` holds the empty cells.

    A numeric column has `cuts`. A nominal one has a bin for each of `names`, then one for any
    other categories. `direction` is 1 or -1 if the prediction must rise or fall with the column.
    """

    feature: Feature
    position: int  # in the training matrix
    size: int
    typical: float  # the median, or the code of the commonest category
    direction: int = 0
    cuts: tuple[Cut, ...] = ()
    names: tuple[str, ...] = ()

    @property
    def keeps_empty(self) -> bool:
        """Whether conditions can test for empty cells. If not, those count as the typical value."""
        return self.feature.fill is None

    def values(self, matrix: np.ndarray) -> np.ndarray:
        values = matrix[:, self.position]
        return values if self.keeps_empty else np.where(np.isnan(values), self.typical, values)

    def bins(self, matrix: np.ndarray) -> np.ndarray:
        values = self.values(matrix)
        empty = np.isnan(values)
        if self.feature.categories is None:
            known = bin_numbers(values, self.cuts)
        else:
            bin_of: dict[str | None, int] = {name: number for number, name in enumerate(self.names)}
            # UNSEEN is -1, and so reads the last entry.
            lookup = np.array(
                [bin_of.get(name, len(bin_of)) for name in (*self.feature.categories, None)]
            )
            known = lookup[np.where(empty, 0, values).astype(np.intp)]
        return np.where(empty, self.size, known).astype(np.uint8)

    def holds(self, chosen: Collection[int], bins: np.ndarray) -> np.ndarray:
        """Whether each of `bins` is among the `chosen`."""
        lookup = np.zeros(self.size + 1, dtype=bool)
        lookup[list(chosen)] = True
        return lookup.take(bins)


def learn_column(
    feature: Feature, position: int, values: np.ndarray, direction: int, wanted: Iterable[float]
) -> BinnedColumn:
    """Learn a column's bins. A numeric one is cut at quantiles, and near each of `wanted`."""
    known = values[~np.isnan(values)]
    fewest_empty = np.clip(FEWEST_EMPTY_ROWS, *np.multiply(EMPTY_SHARES, len(values)))
    fills = len(values) - len(known) < fewest_empty
    if feature.categories is None:
        ordered = np.sort(known)
        bins = int(np.clip(np.sqrt(len(known)), FEWEST_BINS, MOST_BINS))
        cuts, median = tuple(round_cuts(ordered, bins, wanted)), _rounded_median(ordered)
        feature = replace(feature, fill=median if fills else None)
        return BinnedColumn(feature, position, len(cuts) + 1, median, direction, cuts=cuts)
    counts = np.bincount(known[known >= 0].astype(np.intp), minlength=len(feature.categories))
    common = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
    names = tuple(feature.categories[code] for code in np.sort(common))
    feature = replace(feature, fill=feature.categories[common[0]] if fills else None)
    has_others = len(names) < len(counts) or (known < 0).any()
    size = len(names) + 1 if has_others else len(names)
    return BinnedColumn(feature, position, size, float(common[0]), names=names)


def _rounded_median(ordered: np.ndarray) -> float:
    """The median of sorted values, rounded for print to three digits of the interquartile range."""
    low, median, high = ordered[len(ordered) * np.arange(1, 4) // 4]
    return round_to_scale(median, high - low, digits=3)


class Term(NamedTuple):
    """One threshold, one group of categories, or a test for an empty cell.

    `sign` is 1 if a rule with this term must raise the prediction, to keep it monotone, and -1 if
    it must lower it. `cut` numbers the threshold among those of all columns, and is -1 if none.
    """

    column: int
    bins: tuple[int, ...]
    sign: int
    cut: int
    penalty: float


Terms = tuple[Term, ...]
# Maps a histogram to each bin's residuals (bins, outputs) and weight (bins, 1).
Effects = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Candidates:
    """The terms that the search can choose from.

    All columns' bins lie in one sequence, where a column's categories are sorted by their effect.
    A candidate is a run from the start or to the end of a column's known bins, with or without
    the bin of empty cells.
    """

    def __init__(self, columns: Sequence[BinnedColumn], bins: np.ndarray) -> None:
        """`bins` is (columns, rows). The arrays that are made here have an entry per candidate."""
        self.columns, self.bins = columns, bins
        self.table = BinnedTable(bins.T, [column.size + 1 for column in columns])
        self.offsets = self.table.offsets
        self._held: dict[tuple[int, tuple[int, ...]], np.ndarray] = {}

        runs = [run for number, column in enumerate(columns) for run in _runs(number, column)]
        self.column = np.array([run.column for run in runs], dtype=np.intp)
        self.sign = np.array([run.sign for run in runs], dtype=np.intp)
        self.penalty = np.array([run.penalty for run in runs], dtype=float)
        start = np.array([run.start for run in runs], dtype=np.intp)
        stop = np.array([run.stop for run in runs], dtype=np.intp)
        cut = np.array([run.cut for run in runs], dtype=np.intp)
        or_empty = np.array([run.or_empty for run in runs], dtype=bool)
        first = self.offsets[self.column]
        self._start, self._stop, self._or_empty = first + start, first + stop, or_empty
        self._with_empty = np.flatnonzero(or_empty)
        self._empty_bins = self.offsets[self.column[self._with_empty] + 1] - 1
        self.cut = np.where(cut < 0, -1, first + cut)
        self.side = 2 * self.column + (start > 0)  # numbers each column's low and high end
        self.nominal = np.array([c.feature.nominal for c in columns], dtype=bool)

        # The extra last entry stays 0, and is read by terms whose cut is -1.
        self.cut_penalties = np.zeros(self.offsets[-1] + 1)
        for offset, column in zip(self.offsets, columns, strict=False):
            digits = np.array([cut.digits for cut in column.cuts])
            self.cut_penalties[offset : offset + len(digits)] = (
                NEW_CUT_PENALTY + DIGIT_PENALTY * np.maximum(digits - 1, 0)
            )
        self._index_categories()

    def _index_categories(self) -> None:
        """Find the bins that `order` sorts: those of columns with more than two categories."""
        sortable = [n for n, c in enumerate(self.columns) if self.nominal[n] and c.size > 2]
        sizes = np.array([self.columns[n].size for n in sortable], dtype=np.intp)
        self._groups = np.repeat(np.arange(len(sizes)), sizes)
        self._group_starts = sizes.cumsum() - sizes
        ranks = np.arange(sizes.sum()) - self._group_starts[self._groups]
        self._categories = self.offsets[sortable][self._groups] + ranks
        names = np.array([len(self.columns[n].names) for n in sortable], dtype=np.intp)
        self._named = ranks < names[self._groups]

    def __len__(self) -> int:
        return len(self.column)

    def order(self, histogram: np.ndarray, effects_of: Effects) -> np.ndarray:
        """A permutation of all bins that sorts each column's categories by their mean residual.

        With several outputs, a column is sorted for the one of which it explains most.
        """
        order = np.arange(self.offsets[-1])
        if not len(self._categories):
            return order
        residuals, weights = effects_of(histogram[self._categories])
        starts, groups = self._group_starts, self._groups
        total = np.add.reduceat(weights, starts) + 1e-9
        residuals = residuals - weights * (np.add.reduceat(residuals, starts) / total)[groups]
        # Only a few categories can be named, so the effects of rare ones are shrunk to 0.
        effects = residuals / (weights + total[groups] / 20)
        output = np.add.reduceat(effects * residuals, starts).argmax(axis=1)
        effect = effects[np.arange(len(groups)), output[groups]] * self._named
        order[self._categories] = self._categories[np.lexsort((effect, groups))]
        return order

    def sums(self, histogram: np.ndarray, order: np.ndarray) -> np.ndarray:
        """(values, candidates): the histogram summed over each candidate's bins."""
        running = np.zeros((len(histogram) + 1, histogram.shape[1]))
        np.cumsum(histogram.take(order, axis=0), axis=0, dtype=float, out=running[1:])
        sums = running.take(self._stop, axis=0)
        sums -= running.take(self._start, axis=0)
        sums[self._with_empty] += histogram[self._empty_bins]
        return np.ascontiguousarray(sums.T, dtype=np.float32)

    def term(self, candidate: int, order: np.ndarray) -> Term | None:
        """The candidate's term under this `order`, or None if it would list too many categories."""
        number = int(self.column[candidate])
        column = self.columns[number]
        run = order[self._start[candidate] : self._stop[candidate]] - self.offsets[number]
        bins = sorted(run.tolist())
        if column.feature.nominal and len(column.names) < column.size:
            unnamed_is_in = len(column.names) in bins
            if (column.size - len(bins) if unnamed_is_in else len(bins)) > MOST_NAMES:
                return None
        if self._or_empty[candidate]:
            bins.append(column.size)
        sign, cut = int(self.sign[candidate]), int(self.cut[candidate])
        return Term(number, tuple(bins), sign, cut, float(self.penalty[candidate]))

    def holds(self, premise: Iterable[Term]) -> np.ndarray:
        """Whether each row meets all the terms."""
        held = np.ones(self.bins.shape[1], dtype=bool)
        for number, bins, *_ in premise:
            if (number, bins) not in self._held:
                self._held[number, bins] = self.columns[number].holds(bins, self.bins[number])
            held &= self._held[number, bins]
        return held

    def total_penalty(self, premises: Iterable[Terms]) -> float:
        """The penalty of all their terms. A threshold counts once, however many rules use it."""
        terms = [term for premise in premises for term in premise]
        cuts = sorted({term.cut for term in terms})
        return sum(term.penalty for term in terms) + float(self.cut_penalties[cuts].sum())


class _Run(NamedTuple):
    """A candidate: a column's sorted bins from `start` to below `stop`. See `Term` for the rest."""

    column: int
    start: int
    stop: int
    or_empty: bool
    sign: int = 0
    cut: int = -1
    penalty: float = 1.0


def _runs(number: int, column: BinnedColumn) -> Iterable[_Run]:
    """Both sides of each split, with and without empty cells, and the tests for an empty cell."""
    size = column.size
    for split in range(1, size):
        cut, penalty = split - 1, 1.0
        if column.feature.nominal:
            if (names := min(split, size - split)) > MOST_NAMES:
                continue
            cut, penalty = -1, 1 + NAME_PENALTY * (names - 1)
        for start, stop, sign in ((0, split, -column.direction), (split, size, column.direction)):
            run = _Run(number, start, stop, or_empty=False, sign=sign, cut=cut, penalty=penalty)
            yield run
            if column.keeps_empty:
                yield run._replace(or_empty=True, penalty=penalty + OR_EMPTY_PENALTY)
    if column.keeps_empty:
        yield _Run(number, start=0, stop=0, or_empty=True)
        yield _Run(number, start=0, stop=size, or_empty=False)


def conditions_of(
    premise: Terms, columns: Sequence[BinnedColumn], matrix: np.ndarray
) -> tuple[Condition, ...]:
    """The premise as it is printed: one condition for each column, in the table's order."""
    conditions = {}
    for number, terms in groupby(sorted(premise), lambda term: term.column):
        column, bins = columns[number], set.intersection(*(set(t.bins) for t in terms))
        conditions[column.position] = _condition(column, bins, matrix)
    return tuple(conditions[position] for position in sorted(conditions))


def _condition(column: BinnedColumn, bins: set[int], matrix: np.ndarray) -> Condition:
    known, or_empty = sorted(bins - {column.size}), float(column.size in bins)
    if len(known) in (0, column.size):
        return IsEmpty(column.feature.name, negated=bool(known))
    if column.feature.nominal:
        return _categories(column, known, or_empty)
    return _interval(column, known, or_empty, matrix)


def _categories(column: BinnedColumn, known: list[int], or_empty: float) -> Condition:
    """List the categories that meet the condition or those that fail it, whichever is shorter."""
    named = tuple(name for n, name in enumerate(column.names) if n in known)
    others = tuple(name for name in column.names if name not in named)
    all_named = len(column.names) == column.size
    if len(named) < len(known) or (all_named and len(others) < len(named)):
        return OneOf(column.feature.name, others, True, or_empty)
    if len(named) == 1:
        return Is(column.feature.name, named[0], or_empty)
    return OneOf(column.feature.name, named, False, or_empty)


def _interval(
    column: BinnedColumn, known: list[int], or_empty: float, matrix: np.ndarray
) -> Interval:
    name = column.feature.name
    low = column.cuts[known[0] - 1] if known[0] else None
    high = column.cuts[known[-1]] if known[-1] < len(column.cuts) else None
    # A monotone column keeps its range, since "is 1" would not hold for a new value of 2.
    if not column.direction and (only := _only_value(column, known, matrix)) is not None:
        return Interval(name, only, only, or_empty, "both")
    if low and low.opens:
        closed = "both" if high and not high.opens else "left"
    else:
        closed = "neither" if high and high.opens else "right"
    return Interval(name, low and low.value, high and high.value, or_empty, closed)  # type: ignore[arg-type]


def _only_value(column: BinnedColumn, known: list[int], matrix: np.ndarray) -> float | None:
    """The only training value in these bins, if "is VALUE" says the same as the range.

    That is so for a flag, for a 0 below positive amounts, and for a count between two others.
    """
    values, bins = column.values(matrix), column.bins(matrix)
    inside = values[column.holds(known, bins)]
    if np.ptp(inside):
        return None
    outside = values[~column.holds([*known, column.size], bins)]
    are_whole = (outside == outside.round()).all() and inside[0] == round(inside[0])
    lies_between = known[0] > 0 and known[-1] < column.size - 1
    is_flag = are_whole and not np.ptp(outside) and abs(outside[0] - inside[0]) == 1
    is_zero = inside[0] == 0 and outside.min() > 0
    return float(inside[0]) if is_flag or is_zero or (are_whole and lies_between) else None
