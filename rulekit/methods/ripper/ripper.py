"""RIPPER: an ordered list of rules, from the rarest class to the commonest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rulekit.methods.ripper.base import CoveringClassifier
from rulekit.methods.ripper.covering import Covering
from rulekit.methods.ripper.premises import plain_condition, tightest
from rulekit.methods.ripper.rows import BinnedRows, Bitset, Premise
from rulekit.methods.training import Training
from rulekit.rules import Condition, Interval, Reasoning, Rule
from rulekit.rules.numbers import significant


class RIPPER(CoveringClassifier):
    """An ordered list of crisp rules, grown, pruned and optimised as in Weka's JRip.

    The first rule that holds answers, with the class shares of the training rows that it took.
    An empty cell or a new category fails every condition. Tied classes go to the larger in
    training.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        training = self._checked_training(X, y, sample_weight)
        rows = BinnedRows(training)
        rules, left = [], rows.all
        for premise in self._premises(training, rows):
            taken = left & rows.covered(premise)
            if taken == left:  # it and the rules after it make the ELSE
                break
            if taken:
                conditions = _conditions(premise, rows, training)
                rules.append(Rule((conditions,), _shares(taken, rows, training)))
                left &= ~taken
        otherwise = Rule(((),), _shares(left, rows, training))
        self.rules_ = training.rule_set(rules, Reasoning(combination="first"), otherwise=otherwise)
        return self

    def _premises(self, training: Training, rows: BinnedRows) -> Iterator[Premise]:
        settings, priors, left = self._settings(early_pruning=True), training.priors, rows.all
        rarest_first = np.argsort(priors, kind="stable")
        for place, target in enumerate(rarest_first[:-1]):
            share = float(priors[target] / priors[rarest_first[place:]].sum())
            for premise in Covering(rows, training.y == target, left, share, settings).learn():
                left &= ~rows.covered(premise)
                yield premise


def _conditions(premise: Premise, rows: BinnedRows, training: Training) -> tuple[Condition, ...]:
    """One for each column: a lower and an upper bound make an interval."""
    by_column: dict[int, Condition] = {}
    for selector in tightest(premise, rows):
        condition = plain_condition(selector, rows, training.features[selector.column])
        other = by_column.get(selector.column)
        if isinstance(other, Interval) and isinstance(condition, Interval):
            lower, upper = (other, condition) if condition.low is None else (condition, other)
            condition = replace(lower, high=upper.high)
        by_column[selector.column] = condition
    return tuple(by_column.values())


def _shares(taken: Bitset, rows: BinnedRows, training: Training) -> tuple[float, ...]:
    mask = rows.mask(taken)
    counts = np.bincount(training.y[mask], training.weights[mask], len(training.classes))
    return tuple(significant(share) for share in counts / counts.sum())
