"""A table's distinct rows, and inner folds that depend neither on a seed nor on the rows' order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rulekit.methods.training import Training
from rulekit.weights import are_counts

FOLDS = 3
# Equal rows are separate observations if independent columns would give so many by chance,
EXPECTED_COPIES = 0.1
# or if they are this share of the table.
LARGE_SHARE = 0.1


@dataclass(frozen=True)
class DistinctRows:
    """`table` has each distinct row once, with the summed weight of its copies.

    `observations` is how many independent observations a row stands for. Its copies count as one,
    and so share a fold, unless the table is so coarse that equal rows are to be expected.
    """

    table: Training
    observations: np.ndarray

    @classmethod
    def of(cls, training: Training) -> Self:
        counted = are_counts(training.weights)
        training = training.in_canonical_order()
        columns = (*training.matrix.T, training.y)
        ranks = np.array([np.unique(values, return_inverse=True)[1] for values in columns])
        order = np.lexsort([training.weights, *ranks])
        changes = np.diff(ranks[:, order], prepend=-1).any(axis=0)
        starts = np.flatnonzero(changes)
        weights = np.add.reduceat(training.weights[order], starts)
        copies = weights if counted else np.diff(starts, append=len(order)).astype(float)
        first = order[starts]
        shares = [np.bincount(rank, copies)[rank] / copies.sum() for rank in ranks[:, first]]
        expected = copies.sum() * np.prod(shares, axis=0)
        separate = (expected >= EXPECTED_COPIES) | (copies >= LARGE_SHARE * copies.sum())
        table = replace(
            training,
            matrix=np.asfortranarray(training.matrix[first]),
            y=training.y[first],
            weights=weights,
        )
        return cls(table, np.where(separate, copies, 1))

    @property
    def squared_weights(self) -> np.ndarray:
        """For each row, the sum of its observations' squared weights."""
        return self.table.weights**2 / self.observations

    def folds(self) -> Iterator[tuple["DistinctRows", "DistinctRows"]]:
        """The rows to learn from, and those held out. Each class is dealt out evenly."""
        y = self.table.y
        # The rows are sorted, so that every third of a full grid would share a column's value.
        shuffled = np.random.RandomState(0).permutation(len(y))
        order = shuffled[np.argsort(y[shuffled], kind="stable")]
        ends = np.empty(len(y))
        ends[order] = self.observations[order].cumsum()
        for fold in range(FOLDS):
            held_out = (ends + fold) // FOLDS - (ends - self.observations + fold) // FOLDS
            if self.table.classes:  # no fold may take the only observation of a class
                held_out[np.bincount(y, self.observations)[y] == 1] = 0
            if 0 < held_out.sum() < self.observations.sum():
                yield self._part(self.observations - held_out), self._part(held_out)

    def _part(self, observations: np.ndarray) -> "DistinctRows":
        kept, table = observations > 0, self.table
        weights = table.weights * observations / self.observations
        matrix = np.asfortranarray(table.matrix[kept])
        part = replace(table, matrix=matrix, y=table.y[kept], weights=weights[kept])
        return DistinctRows(part, observations[kept])

    def for_learner(self, *, weighted: bool) -> Training:
        """Without constant columns and, unless the learner takes weights, with each copy."""
        table = self.table
        varies = [len(np.unique(values)) > 1 for values in table.matrix.T]
        features = tuple(f for f, varied in zip(table.features, varies, strict=True) if varied)
        rows, weights = np.arange(len(table.y)), table.weights
        if not weighted:
            rows = rows.repeat(weights.round().astype(np.intp))
            weights = np.ones(len(rows))
        matrix = np.asfortranarray(table.matrix[rows][:, varies])
        return replace(table, matrix=matrix, features=features, y=table.y[rows], weights=weights)
