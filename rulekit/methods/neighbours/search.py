"""The search for nearest neighbours: getNearestNeighbours in the paper's Figs. 1 to 3.

A `Space` holds the training rows, and a `Measure` gives their distances from queries. Queries are
handled a `QueryBatch` at a time, which bounds the memory. A batch ranks the rows for each query,
and totals the neighbours of each class for several values of k at once.

Rows that are equally near a query form a *shell*. The neighbours are the first k rows and the rest
of the k-th row's shell, so the order of the training rows never matters. A measure with a
`tie_breaker` first splits each shell by that second distance.

No equation of the paper is in this file.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from rulekit.methods.training import Training

# Distances this close (relatively, above 1) are equal. Rounding them instead would part two that
# differ by float noise alone whenever they lie on either side of a rounding boundary.
NOISE = 1e-12
DISTANCES_PER_BATCH = 2**19
ROWS_PER_GROUP = 16
# A query is at most this many ranges away. Beyond it all rows are equally far, and a square would
# soon overflow.
FARTHEST = 1e100


# Queries and their neighbours


def query_batches(measure: Measure, queries: Points) -> Iterator[QueryBatch]:
    size = max(1, DISTANCES_PER_BATCH // len(measure.space))
    for start in range(0, len(queries), size):
        part = queries[start : start + size]
        yield QueryBatch(measure, part, measure.distances(part))


@dataclass(frozen=True)
class QueryBatch:
    """A few queries, with their `distances` (queries by rows) to every training row.

    The methods that take `ks`, rising values of k, return values of k by queries by classes.
    """

    measure: Measure
    queries: Points
    distances: np.ndarray

    def sum_per_class(
        self, ks: np.ndarray, weigh: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """The summed weight of each class's neighbours.

        `weigh` turns distances (queries by rows) into weights. It may get only the nearest rows.
        """
        return self._reduce_per_class(ks, weigh, np.add, initial=0.0)

    def min_distance_per_class(self, ks: np.ndarray, if_none: float) -> np.ndarray:
        """The distance to each class's nearest neighbour; `if_none` for a class that has none."""
        return self._reduce_per_class(ks, lambda distances: distances, np.minimum, initial=if_none)

    def ranking(self, k: int) -> Ranking:
        """The rows from nearest to farthest: at least the first k, and the rest of their shells."""
        rows, distances, starts = _nearest_whole_shells(self.distances, k)
        # One distance for a whole shell keeps sums the same in whatever order its rows come.
        distances = np.maximum.accumulate(np.where(starts, distances, -np.inf), axis=1)
        tie_breaker = self.measure.tie_breaker
        if tie_breaker is not None and not starts.all():
            second_distances = take_per_row(tie_breaker.distances(self.queries), rows)
            rows, starts = _split_shells(rows, starts, second_distances)
        return Ranking(rows, distances, shells=starts.cumsum().reshape(starts.shape))

    def class_precedence(self, queries: np.ndarray) -> np.ndarray:
        """For the queries at these positions, by classes: the order in which tied classes win.

        The class with most rows in the nearest shell has 0; if that is level, the next shell
        decides, and so on. Classes that are level throughout keep their order.
        """
        space = self.measure.space
        rows = len(space)
        chosen = QueryBatch(self.measure, self.queries[queries], self.distances[queries])
        ranking = chosen.ranking(rows)
        shells = ranking.shells - ranking.shells[:, :1]
        # Each query's shell numbers, grouped by class and rising within each class.
        shells_by_class = np.sort(space.y[ranking.rows] * rows + shells, axis=1) % rows
        class_spans = list(pairwise([*space.class_starts, rows]))
        classes = range(len(class_spans))
        precedence = np.empty((len(shells), len(classes)), dtype=np.intp)
        # The winner's shell numbers come first in dictionary order, where a list that ends early
        # comes last. Big-endian bytes with a high last byte compare just so, and quickly.
        for query, numbers in enumerate(shells_by_class.astype(">u4")):
            keys = [numbers[start:end].tobytes() + b"\xff" for start, end in class_spans]
            precedence[query, sorted(classes, key=keys.__getitem__)] = classes
        return precedence

    def _reduce_per_class(
        self,
        ks: np.ndarray,
        weigh: Callable[[np.ndarray], np.ndarray],
        combine: np.ufunc,
        initial: float,
    ) -> np.ndarray:
        space = self.measure.space
        queries, classes = len(self.queries), len(space.class_starts)
        totals = np.empty((len(ks), queries, classes))
        if ks[-1] == len(space):  # Every row is a neighbour, so none needs ranking.
            totals[-1] = combine.reduceat(weigh(self.distances), space.class_starts, axis=1)
            ks = ks[:-1]
        if not len(ks):
            return totals

        ranking = self.ranking(ks[-1])
        counts = ranking.neighbour_counts(ks)
        used = slice(counts.max())
        weights = weigh(ranking.distances[:, used])
        # Rows join one running total in rank order, so a sweep equals single runs to the last bit.
        running = np.full(queries * classes, initial)
        slots = space.y[ranking.rows[:, used]] + classes * np.arange(queries)[:, None]
        counted = np.zeros(queries, dtype=np.intp)
        for step, count in enumerate(counts):
            window = slice(counted.min(), count.max())
            ranks = np.arange(window.start, window.stop)
            is_new = (ranks >= counted[:, None]) & (ranks < count[:, None])
            new_weights = np.where(is_new, weights[:, window], initial)
            combine.at(running, slots[:, window].ravel(), new_weights.ravel())
            totals[step] = running.reshape(queries, classes)
            counted = count
        return totals


# Ranking the rows


@dataclass(frozen=True)
class Ranking:
    """Training rows from nearest to farthest. Each array is queries by ranks."""

    rows: np.ndarray
    distances: np.ndarray
    shells: np.ndarray  # each row's shell number, which goes on rising from one query to the next

    def neighbour_counts(self, ks: np.ndarray) -> np.ndarray:
        """Values of k by queries: k, plus the further rows in the k-th row's shell."""
        queries, ranks = self.shells.shape
        ends = np.searchsorted(self.shells.ravel(), self.shells[:, ks - 1].T, side="right")
        return ends - ranks * np.arange(queries)

    def rows_with_ties_sorted_by(self, keys: np.ndarray) -> np.ndarray:
        """`rows`, with each shell sorted by `keys`, which has a value for every training row."""
        return take_per_row(self.rows, np.lexsort((keys[self.rows], self.shells)))


def _nearest_whole_shells(
    distances: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nearest rows in order, their distances, and whether each starts a shell.

    They reach past the k-th row's shell. Sorting all rows is slow, so this sorts a few more than k,
    and takes more only if some query's k-th shell does not end among them.
    """
    count = k + 32
    while 2 * count < distances.shape[1]:
        rows = _nearest_rows(distances, count)
        rows = take_per_row(rows, take_per_row(distances, rows).argsort(axis=1))
        nearest = take_per_row(distances, rows)
        starts = _shell_starts(nearest)
        if starts[:, k:].any(axis=1).all():
            return rows, nearest, starts
        count *= 8
    rows = distances.argsort(axis=1)
    nearest = take_per_row(distances, rows)
    return rows, nearest, _shell_starts(nearest)


def _nearest_rows(distances: np.ndarray, count: int) -> np.ndarray:
    """Each query's `count` nearest rows, in no order.

    Taking minima is much faster than partitioning. So many rows are first dealt into groups, and
    only the `count` groups with the least minima are searched, since they hold the nearest rows.
    """
    queries, rows = distances.shape
    groups = rows // ROWS_PER_GROUP
    if groups < 4 * count:
        return np.argpartition(distances, count, axis=1)[:, :count]
    dealt = groups * ROWS_PER_GROUP  # Row i of these is in group i % groups.
    minima = distances[:, :dealt].reshape(queries, ROWS_PER_GROUP, groups).min(axis=1)
    best_groups = np.argpartition(minima, count, axis=1)[:, :count]
    members = best_groups[:, :, None] + np.arange(0, dealt, groups)
    left_over = np.tile(np.arange(dealt, rows), (queries, 1))
    candidates = np.hstack([members.reshape(queries, -1), left_over])
    nearest = np.argpartition(take_per_row(distances, candidates), count, axis=1)[:, :count]
    return take_per_row(candidates, nearest)


def _shell_starts(distances: np.ndarray) -> np.ndarray:
    """Whether each of the rising distances exceeds the one before it by more than noise."""
    starts = np.ones(distances.shape, dtype=bool)
    starts[:, 1:] = np.diff(distances, axis=1) > NOISE * np.maximum(distances[:, 1:], 1)
    return starts


def _split_shells(
    rows: np.ndarray, starts: np.ndarray, second_distances: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`rows` and `starts`, after each shell is sorted and split by a second distance."""
    # Small integers get NumPy's radix sort, which makes this much quicker than `lexsort`.
    shells = starts.cumsum(axis=1, dtype=np.min_scalar_type(starts.shape[1]))
    order = second_distances.argsort(axis=1)
    order = take_per_row(order, take_per_row(shells, order).argsort(axis=1, kind="stable"))
    new_starts = _shell_starts(take_per_row(second_distances, order))
    return take_per_row(rows, order), starts | new_starts


def take_per_row(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`np.take_along_axis(values, columns, axis=1)`, in a third of the time."""
    return values.take(columns + values.shape[1] * np.arange(len(values))[:, None])


# The training rows, and distances to them


class Measure(ABC):
    """How far queries are from the rows of a space."""

    def __init__(self, space: Space) -> None:
        self.space = space
        # A second measure, to order the rows that this one finds equally near.
        self.tie_breaker: Measure | None = None

    @abstractmethod
    def distances(self, queries: Points) -> np.ndarray:
        """Queries by rows."""

    @abstractmethod
    def similarities(self, distances: np.ndarray) -> np.ndarray:
        """The distances as a user reads them: 1 for an equal row, falling towards 0."""


@dataclass(frozen=True)
class Points:
    """Training rows or queries. NaN marks a value that a query lacks."""

    numbers: np.ndarray  # points by numeric features, with the training range scaled to [0, 1]
    codes: np.ndarray  # points by nominal features

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: np.ndarray | slice) -> Points:
        return Points(self.numbers[rows], self.codes[rows])

    @property
    def known_features(self) -> np.ndarray:
        """For each point, how many of its features are not missing."""
        return (~np.isnan(self.numbers)).sum(axis=1) + (~np.isnan(self.codes)).sum(axis=1)


class Space:
    """The training rows, with missing values filled and numbers scaled to their ranges.

    `rows` and their targets `y` are sorted by target, so that each class is one slice. `positions`
    says where each row was in the training table.
    """

    def __init__(self, training: Training, *, categories_are_numbers: bool = False) -> None:
        self.positions = np.argsort(training.y, kind="stable")
        self.y = training.y[self.positions]
        self._nominal = training.nominal
        if categories_are_numbers:
            self._nominal = np.zeros_like(self._nominal)
        names = np.array([feature.name for feature in training.features], dtype=object)
        self.numeric_names, self.nominal_names = names[~self._nominal], names[self._nominal]
        # This keeps each column contiguous, which makes the reductions below several times as fast.
        matrix = training.matrix.T.take(self.positions, axis=1).T
        for column in np.flatnonzero(np.isnan(matrix).any(axis=0)):
            _fill_missing(matrix[:, column], training.features[column].categories)
        self._low = matrix.min(axis=0)[~self._nominal]
        self.ranges = matrix.max(axis=0)[~self._nominal] - self._low
        self.rows = self.as_points(matrix)

    def __len__(self) -> int:
        return len(self.y)

    def as_points(self, matrix: np.ndarray) -> Points:
        """Encoded rows (rows by features), on the scale of the training rows."""
        numbers = matrix.compress(~self._nominal, axis=1)
        with np.errstate(over="ignore"):
            numbers -= self._low
            numbers /= self.ranges
        numbers.clip(-FARTHEST, FARTHEST, out=numbers)
        return Points(numbers, codes=matrix.compress(self._nominal, axis=1))

    @cached_property
    def class_starts(self) -> np.ndarray:
        """The first row of each class."""
        return np.flatnonzero(np.diff(self.y, prepend=-1))

    def gaps(self, queries: Points, feature: int) -> np.ndarray:
        """Queries by rows: the absolute difference in one numeric feature, or 0 if it's missing."""
        values = queries.numbers[:, feature]
        gaps = values[:, None] - self._number_columns[feature]
        gaps[np.isnan(values)] = 0
        return np.abs(gaps, out=gaps)

    def differs(self, queries: Points, feature: int) -> np.ndarray:
        """Queries by rows: whether one nominal feature differs, or False if it is missing."""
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


def _fill_missing(values: np.ndarray, categories: tuple[str, ...] | None) -> None:
    """Put in the median, or the commonest category (on a tie, the first in sorted order)."""
    missing = np.isnan(values)
    if categories is None:
        values[missing] = np.median(values[~missing])
        return
    counts = np.bincount(values[~missing].astype(np.intp))
    commonest = np.flatnonzero(counts == counts.max()).tolist()
    values[missing] = min(commonest, key=lambda code: categories[code])
