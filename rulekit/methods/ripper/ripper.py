"""RIPPER: an ordered list of rules, from the rarest class to the commonest."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier
from rulekit.methods.bitsets import Bitset
from rulekit.methods.parameters import Seed
from rulekit.methods.ripper.covering import Covering, Settings
from rulekit.methods.ripper.rows import BinnedRows, Selectors, plain_condition, tightest
from rulekit.methods.training import Training
from rulekit.rules import Condition, Interval, Reasoning, Rule
from rulekit.rules.numbers import significant

# Rows times columns times classes: each class's rules are grown on all cells.
MOST_COPIES = 20_000
MAX_SIZE = 20_000_000


class CoveringClassifier(RuleClassifier):
    """The parameters, the limit and the first step of `fit`, which FURIA shares."""

    expected_failed_checks: ClassVar[dict[str, str]] = {
        "check_sample_weight_equivalence_on_dense_data": (
            "the check also shuffles the rows, which changes those that are held out to prune"
        )
    }

    folds: Annotated[
        int, Field(ge=2, description="One in this many rows is held out to prune a rule.")
    ] = 3
    min_cases: Annotated[
        float, Field(gt=0, description="A condition must keep this many cases of the class.")
    ] = 2.0
    passes: Annotated[
        int, Field(ge=0, le=100, description="How many times the rules are optimised.")
    ] = 2
    random_state: Seed = None

    def _checked_training(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> Training:
        training = self._training(X, y, sample_weight, fill=None)
        (rows, columns), classes = training.matrix.shape, len(training.classes)
        if rows * columns * classes > MAX_SIZE:
            raise InputError(
                f"{rows:,} rows x {columns:,} columns x {classes:,} classes is past this method's "
                f"limit of {MAX_SIZE:,}; use rule-list, or fewer rows or columns."
            )
        # A row's copies must be free to fall on both sides of the split for pruning.
        return training.with_copies(min(MOST_COPIES, MAX_SIZE // max(columns * classes, 1)))

    def _settings(self, *, early_pruning: bool) -> Settings:
        rng = np.random.default_rng(self.random_state)
        return Settings(self.folds, self.min_cases, self.passes, early_pruning, rng)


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

    def _premises(self, training: Training, rows: BinnedRows) -> Iterator[Selectors]:
        settings, priors, left = self._settings(early_pruning=True), training.priors, rows.all
        rarest_first = np.argsort(priors, kind="stable")
        for place, target in enumerate(rarest_first[:-1]):
            share = float(priors[target] / priors[rarest_first[place:]].sum())
            for premise in Covering(rows, training.y == target, left, share, settings).learn():
                left &= ~rows.covered(premise)
                yield premise


def _conditions(premise: Selectors, rows: BinnedRows, training: Training) -> tuple[Condition, ...]:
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
