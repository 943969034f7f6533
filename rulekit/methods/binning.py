"""Binning for the scorecard and the rule list.

`round_cuts` finds thresholds for a numeric column that are round numbers, so that people can read
them. `BinnedTable` holds each cell's bin, and gives the histograms that score conditions.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

# Extra quantiles that get a cut at either end of a column, since rare extremes often matter.
TAILS = (0.004, 0.01)
# A cut that the caller asks for may move by this share of the column's spread, to be round.
FINEST = 0.005
FLOAT_DIGITS = 17


def round_numbers(low: float, high: float, near: float) -> Iterator[tuple[float, float]]:
    """Numbers from `low` to `high`, the roundest first, and of equally round ones the nearest.

    Each comes with the decimal place of its last digit: tens are -1 and tenths are 1. A last digit
    of 5 counts half a place.
    """
    coarsest = -1 - math.floor(math.log10(max(abs(low), abs(high), 1e-290)))
    for place in range(coarsest, coarsest + FLOAT_DIGITS):
        for parts in (1, 2):  # whole units of this decimal place, then halves
            step = 10.0**-place / parts
            nearest = round(near * parts, place) / parts
            # Adding 0.0 turns -0.0 into 0.0.
            numbers = [round(nearest + offset * step, place + 1) + 0.0 for offset in (0, -1, 1)]
            for number in sorted(numbers, key=lambda number: abs(number - near)):
                if low <= number <= high:
                    yield number, place + (parts - 1) / 2


def roundest(low: float, high: float) -> tuple[float, float]:
    """The first of `round_numbers` around the middle of the range, with its decimal place."""
    if low <= 0 <= high:
        return 0.0, -math.inf
    # Halves round up, not to even, or one model would have both "> 2" and ">= 2".
    middle = math.nextafter(low / 2 + high / 2, math.inf)
    finest = FLOAT_DIGITS - 1 - math.floor(math.log10(max(abs(low), abs(high))))
    return next(round_numbers(low, high, middle), (low, finest))


class Cut(NamedTuple):
    """A threshold that splits a column's values in two."""

    value: float
    opens: bool  # whether `value` itself belongs to the upper side
    digits: float  # how many more digits it takes to write `value` than the column's spread


def round_cuts(
    values: np.ndarray,
    bins: int,
    wanted: Iterable[float] = (),
    counts: np.ndarray | None = None,
    fewest: float = 0,
) -> list[Cut]:
    """About `bins` round cuts at quantiles, more in the tails, and one near each of `wanted`.

    `values` has no NaN, and each stands for `counts` rows. The cuts rise, no two split the values
    in the same way, and each leaves at least `fewest` rows on both sides.
    """
    distinct, inverse = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return []
    running = np.bincount(inverse, counts).cumsum()  # the rows up to each distinct value
    # The spread is the range of the middle 90% of the rows or, if that is 0, of all of them.
    margin = running[-1] // 20
    low = running.searchsorted(margin, "right")
    high = running.searchsorted(running[-1] - margin)
    spread = distinct[high] - distinct[low] or distinct[-1] - distinct[0]
    # Each span of values gets one cut, at its roundest number.
    edges = _span_edges(running, bins)
    spans = list(zip(distinct[edges[:-1]].tolist(), distinct[edges[1:]].tolist(), strict=True))
    spans += [(value - spread * FINEST, value + spread * FINEST) for value in wanted]
    wide_gap = max(3 * np.diff(distinct).min(), spread / 20)

    cuts: dict[int, Cut] = {}  # by the number of distinct values below the cut
    for start, end in spans:
        value, _ = roundest(start, end)
        below = int(distinct.searchsorted(value, "left" if value > start else "right"))
        if 0 < below < len(distinct) and below not in cuts:
            left, right = distinct[below - 1 : below + 1].tolist()
            # Any number between these two splits the rows alike, so take the roundest. In a wide
            # gap keep to the middle half, which serves new rows best, unless the gap starts at 0.
            inset = right / 4 - left / 4 if left != 0 and right - left > wide_gap else 0
            value, place = roundest(left + inset, right - inset)
            cuts[below] = Cut(
                value, opens=value > left, digits=max(0.0, place + math.log10(spread))
            )
    smaller_side = np.minimum(running, running[-1] - running)
    return [cuts[below] for below in sorted(cuts) if smaller_side[below - 1] >= fewest]


def _span_edges(running: np.ndarray, bins: int) -> np.ndarray:
    """Positions among the distinct values, with one cut to come between each and the next."""
    gaps, rows = len(running) - 1, running[-1]
    if gaps <= bins:
        return np.arange(gaps + 1)
    shares = np.r_[np.linspace(0, 1, bins + 1)[1:-1], TAILS, 1 - np.array(TAILS)]
    # A common value, such as 0, is cut off on both sides.
    common = np.flatnonzero(np.diff(running, prepend=0) > 2 * rows / bins)
    edges = np.r_[0, running.searchsorted(shares * rows), common - 1, common, common + 1, gaps]
    return np.unique(edges.clip(0, gaps))


def bin_numbers(values: np.ndarray, cuts: Sequence[Cut]) -> np.ndarray:
    """How many of the cuts each value lies above."""
    edges = [cut.value if cut.opens else math.nextafter(cut.value, math.inf) for cut in cuts]
    return np.searchsorted(edges, values, side="right")


class BinnedTable:
    """A table in which each cell is replaced by its bin.

    Bin numbers run on from one column to the next, so that one histogram scores every condition.

    cells: (rows, columns), each cell's bin.
    offsets: (columns + 1,), each column's first bin, and then the number of bins.
    columns: (bins,), each bin's column.
    """

    def __init__(self, codes: np.ndarray, widths: Sequence[int] | np.ndarray) -> None:
        """`codes` is (rows, columns), and runs from 0 to below its column's width."""
        self.widths = np.array(widths, dtype=np.intp)
        self.offsets = np.r_[0, self.widths.cumsum()]
        self.count = int(self.offsets[-1])
        self.columns = np.arange(len(self.widths)).repeat(self.widths)
        self.cells = np.ascontiguousarray(codes + self.offsets[:-1], dtype=np.int32)

    def between(self, start: int, stop: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Whether each of these rows lies in one column's bins from `start` to below `stop`."""
        cells = self._by_column[self.columns[start]][rows]
        return cells == start if stop == start + 1 else (cells >= start) & (cells < stop)

    def histogram(self, values: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """(bins, ...): each bin's sum of `values` (rows, ...), over all or some distinct rows."""
        cells = self.cells
        if rows is not None and len(rows) < len(cells):
            cells, values = cells.take(rows, axis=0), values.take(rows, axis=0)
        if values.ndim == 1:
            return tally(cells, values, self.count)
        return self._indicators(cells) @ values

    def pair_histogram(self, weights: np.ndarray) -> np.ndarray:
        """(bins, bins): the weight of the rows that lie in both bins."""
        pairs, columns = np.zeros((self.count, self.count)), self._by_column.astype(np.intp)
        for column, (start, stop) in enumerate(pairwise(self.offsets)):
            # Where each row's bin of this column starts in the flat array `sums`.
            row_starts = (columns[column] - start) * self.count
            sums = np.zeros((stop - start) * self.count)
            for other in columns[column + 1 :]:
                np.add.at(sums, row_starts + other, weights)
            pairs[start:stop] = sums.reshape(-1, self.count)
        return pairs + pairs.T + np.diag(self.histogram(weights))

    def _indicators(self, cells: np.ndarray) -> sparse.csc_array:
        """(bins, rows): 1 where the row lies in the bin."""
        starts = np.arange(len(cells) + 1, dtype=np.int32) * cells.shape[1]
        ones = self._ones[: cells.size]
        return sparse.csc_array((ones, cells.ravel(), starts), shape=(self.count, len(cells)))

    @cached_property
    def _ones(self) -> np.ndarray:
        return np.ones(self.cells.size, dtype=np.float32)

    @cached_property
    def _by_column(self) -> np.ndarray:
        return np.ascontiguousarray(self.cells.T)


def tally(cells: np.ndarray, weights: np.ndarray, bins: int) -> np.ndarray:
    """For each bin, the weight of the rows of `cells` that hold it."""
    return np.bincount(cells.ravel(), weights.repeat(cells.shape[1]), bins)
