"""Weighted cases, fuzzy sets of them, and the vote that a rule earns on them.

Li and Liu's weighted decision system (definition 1) is a `Training`. Their weighted size |A|^w
(definition 2) is divided by the total weight. That is left out here, since sizes are only compared.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulekit.methods.rough.approximations import granule_ids
from rulekit.methods.training import Training
from rulekit.rules import Condition, Reasoning, Rule
from rulekit.rules.numbers import significant
from rulekit.rules.rule import only

# The paper does not say how its rules classify, so they vote as in LEM2's own system, LERS: by
# `MeasuredPremise.lers_rule`, and by partial matching if no rule fires.
LERS = Reasoning(fallback="partial")


def distinct_cases(training: Training, matrix: np.ndarray) -> Training:
    """The training table with `matrix` for its values, and equal cases as one heavier case."""
    granules = granule_ids(np.column_stack([matrix, training.y]))
    _, first_rows = np.unique(granules, return_index=True)
    return replace(
        training,
        matrix=np.asfortranarray(matrix[first_rows]),
        y=training.y[first_rows],
        weights=np.bincount(granules, training.weights),
    )


class CaseSet(NamedTuple):
    """A fuzzy set of cases: the `rows` of those that belong at all, rising, and their `degrees`."""

    rows: np.ndarray
    degrees: np.ndarray

    @classmethod
    def crisp(cls, rows: np.ndarray) -> "CaseSet":
        return cls(rows, np.ones(len(rows)))

    def size(self, weights: np.ndarray) -> float:
        """|A|^w of definition 2, given the weights of all cases."""
        return float(weights[self.rows] @ self.degrees)


class MeasuredPremise(NamedTuple):
    """A premise for the class `outcome`, which becomes a rule once it is given a weight.

    `matched` is the weighted size of its block, and `strength` the part that is of that class.
    """

    premise: tuple[Condition, ...]
    outcome: int
    n_classes: int
    strength: float
    matched: float

    @classmethod
    def of(
        cls, premise: tuple[Condition, ...], outcome: int, block: CaseSet, cases: Training
    ) -> "MeasuredPremise":
        weights = cases.weights[block.rows] * block.degrees
        return cls(
            premise,
            outcome,
            n_classes=len(cases.classes),
            strength=float(weights[cases.y[block.rows] == outcome].sum()),
            matched=float(weights.sum()),
        )

    @property
    def laplace_precision(self) -> float:
        return (self.strength + 1) / (self.matched + self.n_classes)

    def rule(self, weight: float) -> Rule:
        measures = {
            "strength": significant(self.strength, 6),
            "confidence": significant(self.strength / self.matched, 6),
        }
        return Rule((self.premise,), only(self.outcome, self.n_classes), weight, measures)

    def lers_rule(self) -> Rule:
        """The rule whose weight is its strength times its number of conditions."""
        # Fewer digits would let the unit of the case weights decide between tied classes.
        return self.rule(significant(self.strength * len(self.premise), 12))
