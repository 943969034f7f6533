"""The grid methods: one rule for each region of a fuzzy grid that holds a training row."""

from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import softmax

from rulekit.methods.base import RuleClassifier
from rulekit.methods.belief.consequents import (
    Antecedent,
    belief_rules,
    class_totals,
    finished_rules,
)
from rulekit.methods.belief.regions import occupied_regions
from rulekit.methods.saved.base import Answer
from rulekit.methods.training import Training
from rulekit.methods.votes.fitted import Vote, with_vote
from rulekit.rules import Reasoning, Rule, RuleSet
from rulekit.rules.matching import Matcher
from rulekit.rules.reasoning import TIE

SetCount = Annotated[int, Field(ge=2, le=100, description="Triangular sets on each feature.")]


class BRBCS(RuleClassifier):
    """Belief rules on a fuzzy grid, joined by Dempster's rule.

    Each occupied region gives a rule, whose beliefs and weight come from the rows in it. If no rule
    fires, the nearest regions answer. A value midway between two sets goes to the lower, and a tie
    between classes to the first of `classes_`.
    """

    least_spread = 0.06

    n_sets: SetCount = 5
    vote: Vote = "plain"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        training = self._training(X, y, unseen_is_missing=True)
        self.rules_ = with_vote(self.vote, self._find(training), training, self._find)
        return self

    def _find(self, training: Training) -> RuleSet:
        antecedents, regions, matching = occupied_regions(training, self.n_sets)
        rules = belief_rules(antecedents, regions, matching, training.y, len(training.classes))
        reasoning = Reasoning("geometric-mean", "pignistic", fallback="nearest", ties="first")
        return training.rule_set(rules, reasoning)


class FRBCS(RuleClassifier):
    """Fuzzy rules on a grid, of which the strongest decides.

    Each occupied region gives a rule for the class that matches it most, weighted by its certainty
    grade. If no rule fires, the nearest regions answer. A value midway between two sets goes to the
    lower, a tie within a rule to the first of `classes_`, and one between rules to the first rule.
    """

    least_spread = 0.06

    n_sets: SetCount = 5
    certainty: Annotated[
        Literal["grade", "penalised"],
        Field(
            description="A rule's weight is its class's share of the matching, less the other "
            "classes' mean share (grade) or their summed share (penalised). Penalised rules "
            "without a positive weight are dropped."
        ),
    ] = "grade"
    unfired: Annotated[
        Literal["nearest", "wrong"],
        Field(
            description="Where no rule fires, the nearest rules answer, or a run counts the row as "
            "wrong. Outside a run, such a row then gets the largest class."
        ),
    ] = "nearest"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        training = self._training(X, y, unseen_is_missing=True)
        antecedents, regions, _ = occupied_regions(training, self.n_sets)
        shares = _class_shares(antecedents, training)
        best = (shares >= shares.max(axis=1, keepdims=True) * (1 - TIE)).argmax(axis=1)
        consequents = (best[:, None] == np.arange(shares.shape[1])).astype(float)
        counts = class_totals(regions, training.y, shares.shape)
        weights = _certainty_factors(shares, penalised=self.certainty == "penalised")
        rules = finished_rules(antecedents, consequents, weights, counts)
        if self.certainty == "penalised":
            rules = [rule for rule in rules if rule.weight > 0]
        reasoning = Reasoning(
            "product",
            "winner",
            fallback="nearest" if self.unfired == "nearest" else "default",
            ties="first",
        )
        self.rules_ = training.rule_set(rules, reasoning)
        return self

    def answer(self, X: ArrayLike) -> Answer:
        answer = super().answer(X)
        if self.unfired == "nearest":
            return answer
        return replace(answer, abstained=self.rules_.vote(self._encoded(X)).top_degree == 0)


def _class_shares(antecedents: list[Antecedent], training: Training) -> np.ndarray:
    """Rules by classes: each class's share of a rule's matching, summed over all rows."""
    matcher = Matcher([Rule((antecedent,), ()) for antecedent in antecedents], training.features)
    classes = len(training.classes)
    # As logarithms, since a product of thousands of memberships underflows.
    totals = np.full(len(antecedents) * classes, -np.inf)
    for rules, rows, logs in matcher.firing(training.matrix):
        np.logaddexp.at(totals, rules * classes + training.y[rows], logs)
    return softmax(totals.reshape(-1, classes), axis=1)


def _certainty_factors(shares: np.ndarray, *, penalised: bool) -> np.ndarray:
    """The best class's share, less the others' mean or, if `penalised`, their sum. At least 0."""
    best = shares.max(axis=1)
    others = 1 - best if penalised else (1 - best) / max(shares.shape[1] - 1, 1)
    return np.where(best - others > TIE, best - others, 0.0)
