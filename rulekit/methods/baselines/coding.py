"""A table as scaled numbers, for the methods that need vectors."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

if TYPE_CHECKING:
    from rulekit.methods.training import Training


# Keeps the width, and so the memory, in bounds when a column has thousands of categories.
MOST_CATEGORIES = 100
NUMERIC = -2


@dataclass(frozen=True, eq=False)
class Coding:
    """Each output reads one of the `columns`: it scales a number or marks one of the `levels`."""

    columns: np.ndarray
    levels: np.ndarray
    centres: np.ndarray
    scales: np.ndarray

    @classmethod
    def learn(cls, training: Training, *, scale: bool) -> Self:
        outputs: list[tuple[float, ...]] = []
        for column, values in enumerate(training.matrix.T):
            if training.features[column].nominal:
                # Marks stay 0 or 1: as z-scores, a rare category would outweigh all else.
                commonest = np.argsort(-np.bincount(values.astype(np.intp)), kind="stable")
                outputs += [(column, level, 0, 1) for level in sorted(commonest[:MOST_CATEGORIES])]
            else:
                outputs.append((column, NUMERIC, *(mean_and_spread(values) if scale else (0, 1))))
        columns, levels, centres, scales = np.array(outputs, dtype=float).reshape(-1, 4).T
        return cls(columns.astype(np.intp), levels.astype(np.intp), centres, scales)

    def vectors(self, matrix: np.ndarray) -> np.ndarray:
        values = np.take(matrix, self.columns, axis=1)
        marks = self.levels != NUMERIC
        values[:, marks] = values[:, marks] == self.levels[marks]
        values -= self.centres
        values /= self.scales
        return values


def mean_and_spread(values: np.ndarray) -> tuple[float, float]:
    return float(values.mean()), float(values.std()) or 1.0
