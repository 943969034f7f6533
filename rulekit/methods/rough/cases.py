"""A table's distinct cases, and a rule's strength on them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulekit.methods.rough.granules import granule_ids
from rulekit.methods.training import Training
from rulekit.rules import Condition, Reasoning, Rule
from rulekit.rules.numbers import significant
from rulekit.rules.rule import only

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
