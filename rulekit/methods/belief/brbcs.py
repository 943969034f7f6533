"""The grid methods: one rule for each region of a fuzzy grid that holds a training row."""

from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import softmax

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier
from rulekit.methods.belief.cbrbcs import Antecedent, belief_rules, class_totals, finished_rules
from rulekit.methods.fitted_vote import Vote, with_vote
from rulekit.methods.saved.base import Answer
from rulekit.methods.training import Training
from rulekit.rules import Feature, FuzzySet, Reasoning, Rule, RuleSet
from rulekit.rules.conditions.fuzzy import set_names
from rulekit.rules.matching import Matcher
from rulekit.rules.numbers import round_to_scale
from rulekit.rules.quoting import any_of, quoted
from rulekit.rules.rule import TIE

# A grid of triangular sets over the features, and the regions that training rows occupy.


# Nearly every row of a large table has a region of its own, and each query meets every rule.
MOST_RULES = 200_000
MOST_CONDITIONS = 10_000_000
_MOST_NAMED_CATEGORIES = 5


class Regions(NamedTuple):
    """The occupied ones, ordered by their set on the first feature, then the second, and so on."""

    antecedents: list[Antecedent]
    of_row: np.ndarray
    matching: np.ndarray  # of each row with its own region, as a geometric mean


def occupied_regions(training: Training, n_sets: int) -> Regions:
    rows, width = training.matrix.shape
    if not width:
        return Regions([()], np.zeros(rows, dtype=np.intp), np.ones(rows))
    sets = np.empty((width, n_sets), dtype=object)
    levels = np.empty((width, rows), dtype=np.uint8)
    logs = np.zeros(rows)
    for column, feature in enumerate(training.features):
        values = training.matrix[:, column]
        peaks = _peaks(values, n_sets)
        sets[column, : len(peaks)] = _sets(feature, peaks)
        levels[column], offsets = _nearest_peak(values, peaks)
        logs += np.log1p(-offsets)
    regions, of_row = _distinct_columns(levels)
    _check_size(regions.shape[1], width)
    antecedents = list(map(tuple, sets[np.arange(width), regions.T].tolist()))
    return Regions(antecedents, of_row, np.exp(logs / width))


def _check_size(rules: int, width: int) -> None:
    if rules > MOST_RULES or rules * width > MOST_CONDITIONS:
        raise InputError(
            f"the grid gives {rules:,} rules of {width:,} conditions, and the limits are "
            f"{MOST_RULES:,} rules and {MOST_CONDITIONS:,} conditions in all; "
            "lower n_sets, use fewer rows or columns, or use cbrbcs."
        )


def _peaks(values: np.ndarray, n_sets: int) -> list[float]:
    """Evenly spaced, and rounded far below TIE, so that a value on a peak or midway stays there."""
    peaks, step = np.linspace(values.min(), values.max(), n_sets, retstep=True)
    # A range of a few floats has room for fewer peaks.
    return sorted({round_to_scale(peak, float(step), digits=12) for peak in peaks.tolist()})


def _nearest_peak(values: np.ndarray, peaks: list[float]) -> tuple[np.ndarray, np.ndarray]:
    """Each value's peak, the lower one on a tie, and how many steps away it lies."""
    positions = np.interp(values, peaks, np.arange(len(peaks)))
    levels = np.ceil(positions - 0.5 - TIE)
    return levels, np.abs(positions - levels)


def _sets(feature: Feature, peaks: list[float]) -> list[FuzzySet]:
    """The outer sets stay at 1 beyond their peaks, which clips values outside the range."""
    slopes = [None, *pairwise(peaks), None]
    return [
        FuzzySet(feature.name, label, rise, fall)
        for label, (rise, fall) in zip(_labels(feature, peaks), pairwise(slopes), strict=True)
    ]


def _labels(feature: Feature, peaks: list[float]) -> list[str]:
    if not feature.categories:
        return set_names(len(peaks))
    levels, _ = _nearest_peak(np.arange(len(feature.categories)), peaks)
    # A set without a category gets no label, and is in no rule.
    members: list[list[str]] = [[] for _ in peaks]
    for category, level in zip(feature.categories, levels, strict=True):
        members[int(level)].append(category)
    return [
        any_of(names)
        if len(names) <= _MOST_NAMED_CATEGORIES
        else f"among {quoted(names[0])} to {quoted(names[-1])}"
        for names in members
    ]


def _distinct_columns(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What np.unique gives along an axis, with its inverse, but many times as fast on bytes."""
    order = np.lexsort(levels[::-1])
    ordered = levels[:, order]
    first = np.concatenate([[True], (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)])
    inverse = np.empty_like(order)
    inverse[order] = first.cumsum() - 1
    return ordered[:, first], inverse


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
