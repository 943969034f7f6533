"""The grid methods BRBCS and FRBCS: a rule for each fuzzy region that holds a training row.

BRBCS (Jiao, Pan, Denoeux, Liang and Feng 2015) follows section 2.2 of Jiao, Geng and Pan (2019),
whose equations are meant here:

Step 1  Partition the feature space by a grid of triangular fuzzy sets.
Step 2  Assign each row to the region that it matches best (eq. 11), and combine the classes of a
        region's rows into its consequent (eq. 12, eq. 13).
Step 3  Weigh each rule by its confidence and support (eq. 14 to eq. 17).

Section 2.2 gives these steps in words only. Our reading is that they have the equations of section
3.2, which are in cbrbcs.py. The paper does not say what answers when no rule fires.

FRBCS (Chi, Yan and Pham 1996) has the same grid, but each of its rules names one class, and the
strongest rule decides. The paper gives only its settings (Table 3), so its weights are our reading.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import softmax

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier
from rulekit.methods.belief.cbrbcs import (
    Antecedent,
    class_totals,
    confidence_times_support,
    consequent_beliefs,
    make_rules,
    relative_to_largest,
)
from rulekit.methods.fitted_vote import Vote, with_vote
from rulekit.methods.saved.base import Answer
from rulekit.methods.training import Training
from rulekit.rules import Feature, FuzzySet, Reasoning, Rule, RuleSet, evidence
from rulekit.rules.conditions.fuzzy import set_names
from rulekit.rules.matching import Matcher
from rulekit.rules.numbers import round_to_scale
from rulekit.rules.quoting import any_of, quoted
from rulekit.rules.rule import TIE

# Nearly every row of a large table has a region of its own, and each query meets every rule.
MOST_RULES = 200_000
MOST_CONDITIONS = 10_000_000
# A fuzzy set with more categories than this is labelled by its first and last.
_MOST_NAMED_CATEGORIES = 5

SetCount = Annotated[int, Field(ge=2, le=100, description="Triangular sets on each feature.")]


class BRBCS(RuleClassifier):
    """Belief rules on a fuzzy grid, joined by Dempster's rule.

    Each occupied region gives a rule, whose beliefs and weight come from the rows in it. If no rule
    fires, the nearest regions answer. A value midway between two sets goes to the lower, and a tie
    between classes to the first of `classes_`.
    """

    least_spread = 0.06  # `fit` warns if a column's middle half spans less of its range.

    n_sets: SetCount = 5
    vote: Vote = "plain"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        training = self._training(X, y, unseen_is_missing=True)
        self.rules_ = with_vote(self.vote, self._learn(training), training, self._learn)
        return self

    def _learn(self, training: Training) -> RuleSet:
        regions = occupied_regions(training, self.n_sets)  # step 1, and step 2's assignment
        rules = belief_rules(  # steps 2 and 3
            regions.antecedents,
            regions.region_of_row,
            regions.matching,
            training.y,
            len(training.classes),
        )
        reasoning = Reasoning("geometric-mean", "pignistic", fallback="nearest", ties="first")
        return training.rule_set(rules, reasoning)


def belief_rules(
    antecedents: Sequence[Antecedent],
    rule_of_row: np.ndarray,
    matching: np.ndarray,
    y: np.ndarray,
    classes: int,
) -> list[Rule]:
    """Give the antecedents their consequents (step 2) and weights (step 3).

    Each row belongs to one rule, which it matches to the degree in `matching`.
    """
    shape = (len(antecedents), classes)
    counts = class_totals(rule_of_row, y, shape)
    beliefs = consequent_beliefs(rule_of_row, matching, y, shape)  # eq. 12, eq. 13
    class_matching = class_totals(rule_of_row, y, shape, np.minimum(matching, evidence.CAP))
    weights = confidence_times_support(class_matching, counts.sum(axis=1))  # eq. 14 to eq. 16
    return make_rules(antecedents, beliefs, relative_to_largest(weights), counts)  # eq. 17


class FRBCS(RuleClassifier):
    """Fuzzy rules on a grid, of which the strongest decides.

    Each occupied region gives a rule for the class that matches it most, weighted by its certainty
    grade. If no rule fires, the nearest regions answer. A value midway between two sets goes to the
    lower, a tie within a rule to the first of `classes_`, and one between rules to the first rule.
    """

    least_spread = 0.06  # `fit` warns if a column's middle half spans less of its range.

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
        regions = occupied_regions(training, self.n_sets)

        # A rule's class is the one whose rows match it most, the first on a tie.
        shares = _class_shares(regions.antecedents, training)
        is_best = shares >= shares.max(axis=1, keepdims=True) * (1 - TIE)
        consequents = np.eye(len(training.classes))[is_best.argmax(axis=1)]

        penalised = self.certainty == "penalised"
        weights = _certainty_factors(shares, penalised=penalised)
        counts = class_totals(regions.region_of_row, training.y, shares.shape)
        rules = make_rules(regions.antecedents, consequents, weights, counts)
        if penalised:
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
        no_rule_fires = self.rules_.vote(self._encoded(X)).top_degree == 0
        return replace(answer, abstained=no_rule_fires)


# The fuzzy grid (step 1), and the region of each row (step 2)


class Regions(NamedTuple):
    """The regions that hold a row, ordered by their set on the first feature, then the second..."""

    antecedents: list[Antecedent]
    region_of_row: np.ndarray
    matching: np.ndarray  # each row's matching degree with its region


def occupied_regions(training: Training, n_sets: int) -> Regions:
    """A row matches best the region that has, on each feature, the set with the nearest peak."""
    rows, features = training.matrix.shape
    if not features:
        return Regions([()], region_of_row=np.zeros(rows, dtype=np.intp), matching=np.ones(rows))
    fuzzy_sets = np.empty((features, n_sets), dtype=object)
    nearest_sets = np.empty((features, rows), dtype=np.uint8)
    log_product = np.zeros(rows)
    for column, feature in enumerate(training.features):
        values = training.matrix[:, column]
        peaks = _even_peaks(values, n_sets)
        fuzzy_sets[column, : len(peaks)] = _triangular_sets(feature, peaks)
        nearest_sets[column], distances = _nearest_peak(values, peaks)
        log_product += np.log1p(-distances)  # A triangle's membership is 1 - distance.
    regions, region_of_row = _distinct_columns(nearest_sets)
    _check_size(regions.shape[1], features)
    antecedents = [tuple(sets) for sets in fuzzy_sets[np.arange(features), regions.T].tolist()]
    return Regions(antecedents, region_of_row, matching=np.exp(log_product / features))  # eq. 11


def _even_peaks(values: np.ndarray, n_sets: int) -> list[float]:
    """Peaks from the least value to the greatest.

    They are rounded far more finely than TIE, the tolerance within which two numbers count as
    equal, so that a value on a peak or midway stays there.
    """
    peaks, step = np.linspace(values.min(), values.max(), n_sets, retstep=True)
    # A range that is only a few floats wide has room for fewer distinct peaks.
    return sorted({round_to_scale(peak, float(step), digits=12) for peak in peaks.tolist()})


def _nearest_peak(values: np.ndarray, peaks: list[float]) -> tuple[np.ndarray, np.ndarray]:
    """Each value's nearest peak, the lower one on a tie, and its distance in steps of the grid."""
    positions = np.interp(values, peaks, np.arange(len(peaks)))
    nearest = np.ceil(positions - 0.5 - TIE)
    return nearest, np.abs(positions - nearest)


def _triangular_sets(feature: Feature, peaks: list[float]) -> list[FuzzySet]:
    """Each set rises from the peak before its own, and falls to the one after.

    The outer sets stay at 1 beyond their peaks, which clips values outside the range.
    """
    slopes = [None, *pairwise(peaks), None]
    return [
        FuzzySet(feature.name, label, rise, fall)
        for label, (rise, fall) in zip(_set_labels(feature, peaks), pairwise(slopes), strict=True)
    ]


def _set_labels(feature: Feature, peaks: list[float]) -> list[str]:
    """Words such as "low" for numbers; for categories, those that lie nearest to each peak."""
    if not feature.categories:
        return set_names(len(peaks))
    nearest, _ = _nearest_peak(np.arange(len(feature.categories)), peaks)
    # A set without a category gets no label, and is in no rule.
    members: list[list[str]] = [[] for _ in peaks]
    for category, peak in zip(feature.categories, nearest, strict=True):
        members[int(peak)].append(category)
    return [
        any_of(names)
        if len(names) <= _MOST_NAMED_CATEGORIES
        else f"among {quoted(names[0])} to {quoted(names[-1])}"
        for names in members
    ]


def _distinct_columns(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique(matrix, axis=1, return_inverse=True)`, but many times as fast on bytes."""
    order = np.lexsort(matrix[::-1])
    ordered = matrix[:, order]
    is_first = np.concatenate([[True], (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)])
    inverse = np.empty_like(order)
    inverse[order] = is_first.cumsum() - 1
    return ordered[:, is_first], inverse


def _check_size(rules: int, features: int) -> None:
    if rules > MOST_RULES or rules * features > MOST_CONDITIONS:
        raise InputError(
            f"the grid gives {rules:,} rules of {features:,} conditions, and the limits are "
            f"{MOST_RULES:,} rules and {MOST_CONDITIONS:,} conditions in all; "
            "lower n_sets, use fewer rows or columns, or use cbrbcs."
        )


# FRBCS's consequents and weights


def _class_shares(antecedents: list[Antecedent], training: Training) -> np.ndarray:
    """Rules by classes: each class's share of a rule's matching degrees, summed over all rows.

    The matching degree is the product of the memberships.
    """
    matcher = Matcher([Rule((antecedent,), ()) for antecedent in antecedents], training.features)
    classes = len(training.classes)
    # As logarithms, since a product of thousands of memberships underflows.
    totals = np.full(len(antecedents) * classes, -np.inf)
    for rules, rows, logs in matcher.firing(training.matrix):
        np.logaddexp.at(totals, rules * classes + training.y[rows], logs)
    return softmax(totals.reshape(-1, classes), axis=1)


def _certainty_factors(shares: np.ndarray, *, penalised: bool) -> np.ndarray:
    """Each rule's weight: its class's share, less that of the other classes, and at least 0.

    Ishibuchi's certainty grade subtracts the others' mean share, and the `penalised` one their sum.
    """
    best = shares.max(axis=1)
    others = 1 - best
    if not penalised:
        others /= max(shares.shape[1] - 1, 1)
    return np.where(best - others > TIE, best - others, 0.0)
