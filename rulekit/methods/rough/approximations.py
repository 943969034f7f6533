"""Granules, the rows that agree in every column, and the approximations that they give.

The definitions are those of Pawlak (1991).
"""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from rulekit.methods.training import Training
from rulekit.rules import Condition, Reasoning, Rule
from rulekit.rules.numbers import significant
from rulekit.rules.rule import only

Approximation = Literal["lower", "upper"]


def granule_ids(matrix: np.ndarray) -> np.ndarray:
    """Each row's granule, counting from 0 as they first appear. NaN is a value like any other."""
    granules = np.zeros(len(matrix), dtype=np.intp)
    for column in matrix.T:
        granules = refined(granules, pd.factorize(column, use_na_sentinel=False)[0])
    return granules


def refined(granules: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The granules, split by one more column whose `codes` count from 0."""
    return pd.factorize(granules.astype(np.int64) * (int(codes.max(initial=0)) + 1) + codes)[0]


def approximate(members: np.ndarray, granules: np.ndarray, kind: Approximation) -> np.ndarray:
    """The rows whose granule lies wholly among `members` (lower) or touches them (upper)."""
    if kind == "upper":
        return np.isin(granules, granules[members])
    return ~np.isin(granules, granules[~members])


def representatives(granules: np.ndarray) -> np.ndarray:
    """For each row, the position of one row of its granule: the same for all of them."""
    chosen = np.zeros(granules.max(initial=0) + 1, dtype=np.intp)
    chosen[granules] = np.arange(len(granules))
    return chosen[granules]


def positive_region(granules: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The rows whose granule holds only one class: the union of the lower approximations."""
    return approximate(y == y[representatives(granules)], granules, "lower")


def positive_regions_without_each(codes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Columns by rows: the positive region of all the other columns."""
    whole = np.zeros(len(y), dtype=np.int32)
    by_later_columns = [whole]
    for column in codes.T[:0:-1]:
        by_later_columns.append(refined(by_later_columns[-1], column).astype(np.int32))
    regions = np.empty(codes.shape[::-1], dtype=bool)
    by_earlier_columns = whole
    for place, column in enumerate(codes.T):
        regions[place] = positive_region(refined(by_earlier_columns, by_later_columns.pop()), y)
        by_earlier_columns = refined(by_earlier_columns, column)
    return regions


# A table's distinct cases, and a rule's strength on them.


LERS = Reasoning(fallback="partial")


def merged(training: Training, matrix: np.ndarray) -> Training:
    """The training table with `matrix` for its values, and equal cases as one heavier case."""
    granules = granule_ids(np.column_stack([matrix, training.y]))
    first = np.unique(granules, return_index=True)[1]
    return replace(
        training,
        matrix=np.asfortranarray(matrix[first]),
        y=training.y[first],
        weights=np.bincount(granules, training.weights),
    )


class Cover(NamedTuple):
    """The cases that meet a premise at all, and how far each does."""

    rows: np.ndarray
    degrees: np.ndarray

    @classmethod
    def crisp(cls, rows: np.ndarray) -> "Cover":
        return cls(rows, np.ones(len(rows)))


class Draft(NamedTuple):
    """A rule that has no weight yet. `strength` is the part of `matched` that is of its class."""

    premise: tuple[Condition, ...]
    outcome: int
    classes: int
    strength: float
    matched: float

    @classmethod
    def measured(
        cls, premise: tuple[Condition, ...], outcome: int, cover: Cover, cases: Training
    ) -> "Draft":
        weights = cases.weights[cover.rows] * cover.degrees
        strength = float(weights[cases.y[cover.rows] == outcome].sum())
        return cls(premise, outcome, len(cases.classes), strength, float(weights.sum()))

    def rule(self, weight: float) -> Rule:
        measures = {
            "strength": significant(self.strength, 6),
            "confidence": significant(self.strength / self.matched, 6),
        }
        return Rule((self.premise,), only(self.outcome, self.classes), weight, measures)

    def lers_rule(self) -> Rule:
        # Fewer digits would let the unit of the case weights decide between tied classes.
        return self.rule(significant(self.strength * len(self.premise), 12))
