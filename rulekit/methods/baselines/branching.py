"""Training rows on their way down a C4.5 tree, at many nodes of one depth at once."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulekit.methods.training import Training

# Nodes are handled together up to about this many cases, which bounds memory and rounding error.
BATCH_CASES = 1 << 14


class Cases(NamedTuple):
    """Each case is a training row at one of `node_count` nodes, numbered in `nodes`.

    A row whose tested cell is empty goes on to several nodes, with part of its weight at each.
    """

    rows: np.ndarray
    weights: np.ndarray
    nodes: np.ndarray
    node_count: int

    @classmethod
    def at_root(cls, weights: np.ndarray) -> "Cases":
        return cls(np.arange(len(weights)), weights, np.zeros(len(weights), dtype=np.intp), 1)

    def at(self, nodes: Sequence[int] | np.ndarray) -> "Cases":
        """Those at these nodes, given in rising order, which are then numbered from 0."""
        if len(nodes) == self.node_count:
            return self
        numbers = np.full(self.node_count, -1)
        numbers[nodes] = np.arange(len(nodes))
        renumbered = numbers[self.nodes]
        kept = (renumbered >= 0).nonzero()[0]
        return Cases(self.rows[kept], self.weights[kept], renumbered[kept], len(nodes))


class Split(NamedTuple):
    """`column <= threshold` or, without a threshold, a branch for each category."""

    column: int
    threshold: float | None


class Branches(NamedTuple):
    """Each node of `cases` is reached by the branch in `ways`: its parent, and which branch."""

    ways: list[tuple[int, int]]
    cases: Cases


class Router:
    def __init__(self, training: Training) -> None:
        self._cells, self._rows = training.matrix.ravel(order="F"), len(training.y)
        self._widths = np.array([len(f.categories or (0, 1)) for f in training.features])
        self._has_empty_cells = bool(np.isnan(self._cells).any())

    def branches(self, splits: Sequence[Split | None], cases: Cases) -> Iterator[Branches]:
        """In batches, the branches that some case takes from the nodes that have a split.

        A case with an empty cell takes every branch, in the shares of the other cases.
        """
        inner = {node: split for node, split in enumerate(splits) if split}
        if not inner:
            return
        rows, weights, nodes, _ = cases.at(list(inner))
        columns = np.array([split.column for split in inner.values()])
        thresholds = np.array([split.threshold for split in inner.values()], dtype=float)
        widths = self._widths[columns]
        firsts = widths.cumsum() - widths
        values = self._cells.take((columns * self._rows)[nodes] + rows)
        branches = np.where(np.isnan(thresholds)[nodes], values, values > thresholds[nodes])
        empty = np.isnan(values) if self._has_empty_cells else np.zeros(1, dtype=bool)
        if divided := empty.any():
            branches[empty] = 0
        slots = firsts[nodes] + branches.astype(np.intp)
        sizes = np.bincount(slots, weights * ~empty if divided else weights)
        taken = sizes.nonzero()[0]
        parents = firsts.searchsorted(taken, side="right") - 1
        numbers = np.array(list(inner))[parents]
        ways = list(zip(numbers.tolist(), (taken - firsts[parents]).tolist(), strict=True))
        children = ((sizes > 0).cumsum() - 1)[slots]
        if not divided and len(rows) <= BATCH_CASES:
            yield Branches(ways, Cases(rows, weights, children, len(ways)))
            return

        # A case goes to the children from `starts` up to `stops`.
        bounds = parents.searchsorted(np.arange(len(inner) + 1))
        starts = np.where(empty, bounds[nodes], children)
        stops = np.where(empty, bounds[nodes + 1], children + 1)
        shares = sizes[taken] / np.bincount(parents, sizes[taken])[parents]
        changes = [np.bincount(ends, minlength=len(ways) + 1) for ends in (starts, stops)]
        for first, stop in _batches(np.subtract(*changes).cumsum()[:-1]):
            lows = starts.clip(first, stop)
            copies = stops.clip(first, stop) - lows
            sources = np.arange(len(rows)).repeat(copies)
            reached = np.arange(len(sources)) + (lows + copies - copies.cumsum())[sources]
            parts = np.where(empty[sources], shares[reached], 1) if divided else 1
            batch = Cases(rows[sources], weights[sources] * parts, reached - first, stop - first)
            yield Branches(ways[first:stop], batch)


def _batches(cases: np.ndarray) -> Iterator[tuple[int, int]]:
    """Ranges of nodes, from each node's number of cases. A large node has one to itself."""
    before = cases.cumsum() - cases
    is_first = (np.diff(before // BATCH_CASES, prepend=-1) > 0) | (cases > BATCH_CASES)
    return pairwise([*is_first.nonzero()[0].tolist(), len(cases)])
