"""A few queries against every training row: the unit of work, which bounds the memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from rulekit.methods.training import Training

# Training rows from nearest to farthest. Those equally near form a shell, which is never split.


# Distances this close (relatively, above 1) are equal. Rounding them instead would part two that
# differ by float noise alone whenever they lie on either side of a rounding boundary.
NOISE = 1e-12


@dataclass(frozen=True)
class Ranking:
    """Each is queries by places. `shells` numbers the shells on from one query to the next."""

    rows: np.ndarray
    distances: np.ndarray
    shells: np.ndarray

    def sizes(self, ks: np.ndarray) -> np.ndarray:
        """Values of k by queries: how many places the first k and the rest of their shell take."""
        queries, places = self.shells.shape
        ends = np.searchsorted(self.shells.ravel(), self.shells[:, ks - 1].T, side="right")
        return ends - places * np.arange(queries)

    def rows_ordered_by(self, keys: np.ndarray) -> np.ndarray:
        """`rows`, with each shell in the order of a key that every training row has."""
        return take(self.rows, np.lexsort((keys[self.rows], self.shells)))


def rank(distances: np.ndarray, k: int, second: Callable[[], np.ndarray] | None) -> Ranking:
    """At least the first k rows and their whole shells. `second` gives distances for ties."""
    rows, nearest, starts = _sorted_past(distances, k)
    # One value for a whole shell keeps sums the same in whatever order its rows come.
    nearest = np.maximum.accumulate(np.where(starts, nearest, -np.inf), axis=1)
    if second is not None and not starts.all():
        rows, starts = _refined(rows, starts, take(second(), rows))
    return Ranking(rows, nearest, starts.cumsum().reshape(starts.shape))


def class_precedence(ranking: Ranking, y: np.ndarray, class_starts: np.ndarray) -> np.ndarray:
    """Queries by classes: 0 for the class with most rows in the nearest shell, then the next...

    The ranking must hold every row. Classes that are level throughout keep their order.
    """
    shells = ranking.shells - ranking.shells[:, :1]
    by_class = np.sort(y[ranking.rows] * len(y) + shells, axis=1) % len(y)
    bounds = list(zip(class_starts, [*class_starts[1:], len(y)], strict=True))
    precedence = np.empty((len(shells), len(bounds)), dtype=np.intp)
    # The winner's sorted shell numbers come first in dictionary order, a list that ends early
    # coming last. Big-endian bytes compare just so, and quickly.
    for query, numbers in enumerate(by_class.astype(">u4")):
        words = [numbers[start:end].tobytes() + b"\xff" for start, end in bounds]
        precedence[query, sorted(range(len(words)), key=words.__getitem__)] = range(len(words))
    return precedence


def take(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`np.take_along_axis` on the last of two axes, in a third of the time."""
    return values.take(columns + values.shape[1] * np.arange(len(values))[:, None])


def _sorted_past(distances: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The nearest rows, their distances and where shells start, up to beyond the k-th's shell."""
    places = k + 32
    while 2 * places < distances.shape[1]:
        rows = np.argpartition(distances, places, axis=1)[:, :places]
        rows = take(rows, take(distances, rows).argsort(axis=1))
        nearest = take(distances, rows)
        starts = _shell_starts(nearest)
        if starts[:, k:].any(axis=1).all():
            return rows, nearest, starts
        places *= 8
    rows = distances.argsort(axis=1)
    nearest = take(distances, rows)
    return rows, nearest, _shell_starts(nearest)


def _shell_starts(distances: np.ndarray) -> np.ndarray:
    starts = np.ones(distances.shape, dtype=bool)
    starts[:, 1:] = np.diff(distances, axis=1) > NOISE * np.maximum(distances[:, 1:], 1)
    return starts


def _refined(
    rows: np.ndarray, starts: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Order and split each shell by a second distance."""
    # Small integers get numpy's radix sort, which makes this much quicker than `lexsort`.
    shells = starts.cumsum(axis=1, dtype=np.min_scalar_type(starts.shape[1]))
    order = second.argsort(axis=1)
    order = take(order, take(shells, order).argsort(axis=1, kind="stable"))
    return take(rows, order), starts | _shell_starts(take(second, order))


# The training rows, filled and scaled to their ranges, and queries on the same scale.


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


BLOCK_SIZE = 2**19

Weigh = Callable[[np.ndarray], np.ndarray]


class Measure(ABC):
    """How far queries are from the rows of a space. A similarity R is held as 1 - R."""

    def __init__(self, space: Space) -> None:
        self.space = space
        # Orders the rows that this measure finds equally near.
        self.second: Measure | None = None

    @abstractmethod
    def distances(self, queries: Points) -> np.ndarray:
        """Queries by rows."""

    @abstractmethod
    def similarities(self, distances: np.ndarray) -> np.ndarray:
        """The distances as a user reads them: 1 for an equal row, falling towards 0."""


@dataclass(frozen=True)
class Block:
    measure: Measure
    queries: Points
    distances: np.ndarray

    def ranking(self, k: int) -> Ranking:
        second = self.measure.second
        return rank(self.distances, k, partial(second.distances, self.queries) if second else None)

    def class_precedence(self, queries: np.ndarray) -> np.ndarray:
        """The order in which tied classes win, for some of the block's queries."""
        space = self.measure.space
        ranking = Block(self.measure, self.queries[queries], self.distances[queries]).ranking(
            len(space)
        )
        return class_precedence(ranking, space.y, space.class_starts)

    def per_class(
        self, ks: np.ndarray, weigh: Weigh, combine: np.ufunc = np.add, empty: float = 0.0
    ) -> np.ndarray:
        """Values of k (rising) by queries by classes: the neighbours' weights, combined."""
        space = self.measure.space
        totals = np.empty((len(ks), len(self.queries), len(space.class_starts)))
        if ks[-1] == len(space):  # Every row is a neighbour, so none needs ranking.
            totals[-1] = combine.reduceat(weigh(self.distances), space.class_starts, axis=1)
            ks = ks[:-1]
        if not len(ks):
            return totals
        ranking = self.ranking(ks[-1])
        sizes = ranking.sizes(ks)
        used = slice(sizes.max())
        weights = weigh(ranking.distances[:, used])
        # Rows join one running total in rank order, so a sweep equals single runs to the last bit.
        running = np.full(totals.shape[1:], empty)
        cells = space.y[ranking.rows[:, used]] + np.arange(0, running.size, len(running.T))[:, None]
        for step, (begins, ends) in enumerate(zip([0 * sizes[0], *sizes], sizes, strict=False)):
            window = slice(begins.min(), ends.max())
            places = np.arange(window.start, window.stop)
            joining = (places >= begins[:, None]) & (places < ends[:, None])
            added = np.where(joining, weights[:, window], empty)
            combine.at(running.ravel(), cells[:, window].ravel(), added.ravel())
            totals[step] = running
        return totals


def blocks(measure: Measure, queries: Points) -> Iterator[Block]:
    size = max(1, BLOCK_SIZE // len(measure.space))
    for start in range(0, len(queries), size):
        part = queries[start : start + size]
        yield Block(measure, part, measure.distances(part))
