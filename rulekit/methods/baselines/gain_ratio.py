"""C4.5's choice of a test for each node (Quinlan 1993, chapters 2 and 3; Quinlan 1996)."""

from collections.abc import Iterator

import numpy as np

from rulekit.methods.baselines.branching import Cases, Split
from rulekit.methods.training import Training
from rulekit.rules.numbers import significant

# Columns are scored in blocks of about this many cells, which stay in the processor's cache.
BLOCK_CELLS = 1 << 14
# The most cells in a table of nodes by categories by classes.
TABLE_CELLS = 1 << 20
TIE = 1e-9
# A test may fall this many bits short of the mean gain.
GAIN_SLACK = 1e-3
# Each side of a cut needs this share of the node's cases per class, up to so many cases.
SIDE_SHARE, MOST_SIDE_CASES = 0.1, 25
# A column with categories for this share of the cases is nearly an id.
ID_SHARE = 0.3


def xlog2(x: np.ndarray) -> np.ndarray:
    return x * np.log2(np.maximum(x, 1e-300))


class SplitChooser:
    def __init__(self, training: Training, min_cases: int) -> None:
        self.y, self.classes = training.y, len(training.classes)
        self.min_cases = min_cases
        self.sizes = np.array([len(feature.categories or ()) for feature in training.features])
        self.numeric, self.nominal = np.flatnonzero(self.sizes == 0), np.flatnonzero(self.sizes)
        # Columns by rows: the value's place among the column's values. Empty cells come last.
        self.ranks = np.empty(training.matrix.shape[::-1], dtype=np.int32)
        self.distinct = {}
        self.empty_ranks = np.full(len(self.sizes), self.sizes.max(initial=0), dtype=np.int32)
        for column, values in enumerate(training.matrix.T):
            if self.sizes[column]:
                self.ranks[column] = np.fmin(values, self.empty_ranks[column])
            else:
                self.distinct[column], self.ranks[column] = np.unique(values, return_inverse=True)
                self.empty_ranks[column] = self.distinct[column].searchsorted(np.nan)
        # A column that is nearly an id gains much by chance, and must not raise the bar for others.
        ordinary = self.sizes < ID_SHARE * training.weights.sum()
        self.in_mean = ordinary if ordinary.any() else ~ordinary

    def best(self, cases: Cases) -> list[Split | None]:
        """For each node: of the tests with at least the mean gain, the first of highest ratio."""
        table = self.classes * (self.sizes.max() + 1) if len(self.nominal) else 0
        if cases.node_count > 1 and cases.node_count * table > TABLE_CELLS:
            halves = np.array_split(np.arange(cases.node_count), 2)
            return [split for half in halves for split in self.best(cases.at(half))]
        totals = np.bincount(cases.nodes, cases.weights)
        gains, information = np.full((2, len(self.sizes), cases.node_count), np.nan)
        gaps = np.zeros((2, *gains.shape), dtype=np.intp)
        for columns in _blocks(self.nominal, len(cases.rows) + cases.node_count * table):
            gains[columns], information[columns] = self._categories(columns, cases, totals)
        for columns in _blocks(self.numeric, len(cases.rows)):
            gains[columns], information[columns], gaps[:, columns] = self._cuts(
                columns, cases, totals
            )
        counted = self.in_mean[:, None] & ~np.isnan(gains)
        tests = counted.sum(axis=0)
        means = gains.sum(axis=0, where=counted) / np.where(tests, tests, np.nan)
        enough = gains >= means - GAIN_SLACK
        ratios = np.divide(gains, information, out=np.zeros_like(gains), where=enough)
        highest = ratios.max(axis=0)
        chosen = (ratios >= highest - TIE).argmax(axis=0)
        places = zip(
            chosen.tolist(), gaps[:, chosen, np.arange(cases.node_count)].T.tolist(), strict=True
        )
        return [
            Split(column, self._threshold(column, *gap)) if gainful else None
            for (column, gap), gainful in zip(places, (highest > TIE).tolist(), strict=True)
        ]

    def _categories(
        self, columns: np.ndarray, cases: Cases, totals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Columns by nodes: the gain (NaN if the column can't be tested) and split information."""
        # The axes to sum over come first, where NumPy sums fastest.
        shape = (self.classes, self.sizes.max() + 1, len(columns), cases.node_count)
        tests = len(columns) * cases.node_count
        cells = self._ranks(columns, cases) * np.intp(tests)
        cells += self.y[cases.rows] * (shape[1] * tests) + cases.nodes
        cells += np.arange(0, tests, cases.node_count)[:, None]
        weights = np.tile(cases.weights, len(columns))
        counts = np.bincount(cells.ravel(), weights, shape[0] * shape[1] * tests).reshape(shape)
        sizes, known = counts.sum(axis=0), counts[:, :-1]
        before = xlog2(sizes[:-1].sum(axis=0)) - xlog2(known.sum(axis=1)).sum(axis=0)
        after = xlog2(sizes[:-1]).sum(axis=0) - xlog2(known).sum(axis=(0, 1))
        usable = (sizes[:-1] >= self.min_cases - TIE).sum(axis=0) >= 2
        return np.where(usable, (before - after) / totals, np.nan), _entropy(sizes, totals)

    def _cuts(
        self, columns: np.ndarray, cases: Cases, totals: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Columns by nodes, for the best cut: its gain (NaN if none) and split information, and
        the ranks of the values below and above it."""
        # One sort orders each column's cases by node, then by value, and tells where each was.
        bits = len(cases.rows).bit_length(), int(self.empty_ranks[columns].max()).bit_length()
        keys = self._ranks(columns, cases).astype(np.int64) << bits[0]
        keys |= cases.nodes << sum(bits) | np.arange(len(cases.rows))
        keys.sort(axis=1)
        order, ranks = keys & (1 << bits[0]) - 1, keys >> bits[0] & (1 << bits[1]) - 1
        weights = cases.weights.take(order) * (ranks < self.empty_ranks[columns, None])
        lengths = np.bincount(cases.nodes)
        left, right = _sides(weights, lengths)
        starts = lengths.cumsum() - lengths
        known = left[:, starts + lengths - 1]
        per_class = np.minimum(SIDE_SHARE * known / self.classes, MOST_SIDE_CASES)
        least = np.maximum(per_class, self.min_cases) - TIE
        allowed = np.minimum(left, right) >= least.repeat(lengths, axis=1)
        allowed[:, :-1] &= ranks[:, :-1] < ranks[:, 1:]
        groups = cases.nodes * self.classes + self.y[cases.rows]
        purity = _sides(_class_changes(groups, order, weights), lengths)[0]
        bits_after = np.where(allowed, xlog2(left) + xlog2(right) - purity, np.inf)
        fewest = np.minimum.reduceat(bits_after, starts, axis=1)
        tied = np.flatnonzero(bits_after <= (fewest + TIE * totals).repeat(lengths, axis=1))
        place = tied[tied.searchsorted(starts + np.arange(0, keys.size, len(groups))[:, None])]
        # Quinlan (1996): the gain pays for naming one of the possible cuts.
        naming = np.log2(np.maximum(np.add.reduceat(allowed, starts, axis=1, dtype=float), 1))
        gains = (xlog2(known) - bits_after.take(place) - naming) / totals
        sizes = np.array([left.take(place), right.take(place), totals - known])
        gap = ranks.take([place, place + 1], mode="clip")
        return np.where(gains > TIE, gains, np.nan), _entropy(sizes, totals), gap

    def _ranks(self, columns: np.ndarray, cases: Cases) -> np.ndarray:
        return self.ranks.take(columns[:, None] * len(self.y) + cases.rows)

    def _threshold(self, column: int, below: int, above: int) -> float | None:
        """The largest training value up to the middle of the gap, so that it reads naturally."""
        if (distinct := self.distinct.get(column)) is None:
            return None
        low, high = distinct.item(below), distinct.item(above)
        middle = low / 2 + high / 2 + (high - low) * TIE
        position = min(int(distinct.searchsorted(middle, side="right")), above)
        value, following = distinct[position - 1 : position + 1].tolist()
        if significant(value, 6) == value:
            return value
        room = (following - value) / 100
        shortened = (significant(value + room / 2, digits) for digits in range(1, 16))
        return next((short for short in shortened if 0 <= short - value <= room), value)


def _blocks(columns: np.ndarray, cells_each: int) -> Iterator[np.ndarray]:
    step = max(1, BLOCK_CELLS // cells_each)
    return (columns[start : start + step] for start in range(0, len(columns), step))


def _entropy(sizes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    return -xlog2(sizes / totals).sum(axis=0)


def _sides(values: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Within each stretch of these lengths along a row: the sums up to each value, and after it."""
    sums = np.zeros((len(values), values.shape[1] + 1))
    running = values.cumsum(axis=1, out=sums[:, 1:])
    ends = lengths.cumsum()
    before, through = (sums[:, at].repeat(lengths, axis=1) for at in (ends - lengths, ends))
    return running - before, through - running


def _class_changes(groups: np.ndarray, order: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How each sorted case changes the sum of xlog2 over both sides' class weights as it crosses.

    It changes its own class alone, so many classes cost no more than two. `groups` numbers the
    unsorted cases by node and class.
    """
    lengths = np.bincount(groups)
    small = groups.astype(np.min_scalar_type(len(lengths)))
    by_class = small.take(order).argsort(axis=1, kind="stable")
    by_class += np.arange(0, order.size, len(groups))[:, None]
    lengths = lengths[lengths > 0]
    left, right = _sides(weights.take(by_class), lengths)
    terms = xlog2(left) + xlog2(right)
    earlier = np.empty_like(terms)
    earlier[:, 1:] = terms[:, :-1]
    # Before a class's first case crosses, as after its last, the class lies wholly on one side.
    ends = lengths.cumsum()
    earlier[:, ends - lengths] = terms[:, ends - 1]
    changes = np.empty(order.size)
    changes[by_class] = terms - earlier
    return changes.reshape(order.shape)
