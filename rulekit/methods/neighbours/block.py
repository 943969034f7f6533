"""A few queries against every training row: the unit of work, which bounds the memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from rulekit.methods.neighbours.shells import Ranking, class_precedence, rank
from rulekit.methods.neighbours.space import Points, Space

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
