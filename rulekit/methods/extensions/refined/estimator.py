"""The estimator of `cbrbcs-refined`, its variant `bells`, and the export of tuned rules."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import expit, logit

from rulekit.data.weights import design_effect
from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier
from rulekit.methods.extensions.parameters import (
    ClassWeight,
    Sparsity,
    class_weighted,
    refuse_many_classes,
)
from rulekit.methods.extensions.refined import gaussian
from rulekit.methods.extensions.refined.inputs import (
    Encoding,
    NumberInput,
    as_inputs,
    learn_encoding,
    screened_features,
    training_sample,
)
from rulekit.methods.extensions.refined.search import MAX_CONDITIONS, Search, needed_rules
from rulekit.methods.extensions.refined.thresholds import ThresholdRules, rule_beliefs, rule_weights
from rulekit.methods.extensions.refined.wording import CrispReader
from rulekit.methods.parameters import Seed
from rulekit.methods.training import Training
from rulekit.rules import Bell, Condition, Feature, Grades, Reasoning, Rule, RuleSet, SoftRange
from rulekit.rules.numbers import round_to_scale, significant

REASONING = Reasoning(conjunction="product", combination="committed")
# Weights that are counts are expanded into copies, up to this many rows.
MOST_COPIES = 20_000
# Time grows with the square of the number of classes.
MAX_CLASSES = 200

# The least degree of an empty cell, in a condition that is printed with "or empty" and without.
LEAST_HOLDING, LEAST_DEGREE = 0.55, 1e-6

MaxRules = Annotated[
    int | None,
    Field(ge=1, description="The most rules; unset, as many as gain more than their penalty."),
]
MaxConditions = Annotated[
    int | None,
    Field(ge=1, description=f"The most conditions in one rule; unset, {MAX_CONDITIONS}."),
]
Variant = Annotated[
    Literal["short", "bells"],
    Field(description="short has soft thresholds; bells has the paper's Gaussian conditions."),
]


class RefinedCBRBCS(RuleClassifier):
    """A few short belief rules, tuned by gradient descent.

    rulekit's own extension of CBRBCS, not the paper's method. A tie goes to the largest class.
    """

    expected_failed_checks: ClassVar[dict[str, str]] = {
        "check_sample_weight_equivalence_on_dense_data": (
            "the check also shuffles the rows, which changes the random draws"
        )
    }

    max_rules: MaxRules = None
    max_conditions: MaxConditions = None
    sparsity: Sparsity = 1.0
    class_weight: ClassWeight = None
    variant: Variant = "short"
    random_state: Seed = None

    def check_params(self) -> None:
        super().check_params()
        if self.variant == "bells" and (self.max_rules or self.max_conditions):
            raise InputError(
                "the variant bells has no max_rules or max_conditions; raise its sparsity, or use "
                "the variant short."
            )

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        training = self._training(X, y, sample_weight, empty_is_value=self.variant == "short")
        training = training.with_copies(MOST_COPIES)
        refuse_many_classes(training, "cbrbcs-refined", MAX_CLASSES)
        learnable = training.features and np.ptp(training.y)
        rules = self._learn(training) if learnable else []
        if not rules:
            # The priors alone then predict, so they must include the class weights.
            training = replace(training, weights=class_weighted(training, self.class_weight))
        self.rules_ = ordered_for_reading(training.rule_set(rules, REASONING), training)
        return self

    def _learn(self, training: Training) -> list[Rule]:
        weights = class_weighted(training, self.class_weight)
        weights = np.maximum(weights / weights.mean(), 1e-12)
        unevenness = design_effect(training.weights)
        sparsity = self.sparsity * unevenness
        if self.variant == "bells":
            inputs = training.in_canonical_order()
            return learn_bells(inputs, weights, sparsity, self.random_state)
        rng, inputs = np.random.default_rng(self.random_state), as_inputs(training)
        features = screened_features(inputs, weights, rng)
        encoding = learn_encoding(inputs, weights, features, robust=True)
        reader = CrispReader(inputs, encoding)
        search = Search(
            sample=training_sample(inputs, weights, encoding, rng),
            reader=reader,
            sparsity=sparsity,
            max_rules=self.max_rules,
            max_conditions=self.max_conditions or MAX_CONDITIONS,
            rng=rng,
            design_effect=unevenness,
        )
        return exported(search.run(), reader)


# From tuned arrays to rules in the user's units, rounded as they are printed


def exported(rules: ThresholdRules, reader: CrispReader) -> list[Rule]:
    """Convert each rule: its bounds on a column to a SoftRange, and its costs to Grades."""
    found = []
    for rule, weight in enumerate(rules.weights):
        bounds = rules.bounds[rules.bounds["rule"] == rule]
        conditions: list[Condition] = [
            _soft_range(bounds[bounds["column"] == column], reader)
            for column in np.unique(bounds["column"])
        ]
        for feature, indicators in reader.encoding.indicators.items():
            if (costs := rules.costs[rule, indicators]).any():
                conditions.append(_grades(reader.inputs.features[feature], costs))
        found.append(belief_rule(conditions, rules.belief_logits[rule], weight))
    return found


def _soft_range(bounds: np.ndarray, reader: CrispReader) -> SoftRange:
    """The condition for one rule's lower bound, upper bound or both on one column."""
    column = bounds[0]["column"]
    feature = reader.inputs.features[reader.encoding.feature_of[column]]
    lower = upper = None
    for bound in bounds:
        end = float(bound["cut"]), significant(reader.width(bound), 3)
        if bound["slope"] > 0:
            lower = end
        else:
            upper = end
    condition = SoftRange(feature.name, lower, upper)
    if feature.fill is None:
        least = LEAST_HOLDING if (bounds["if_empty"] <= 0).all() else LEAST_DEGREE
        degree = significant(expit(-bounds["if_empty"]).prod(), 2)
        condition = replace(condition, if_missing=max(degree, least))
    if lower and upper:
        return _widened(condition, feature, reader.distinct[column])
    return condition


def _widened(condition: SoftRange, feature: Feature, values: np.ndarray) -> SoftRange:
    """Move a range's two thresholds apart, until its degree is 1/2 at the printed ends.

    The degree is the product of two logistic curves, and so is below 1/2 at either threshold. The
    new ones get enough digits for the degree and the printed range to agree on all `values`.
    """
    (start, rise), (end, fall) = condition.ends
    low, high = start, end
    for _ in range(40):
        low = start - rise * logit(0.5 / expit((start - high) / fall))
        high = end - fall * logit(0.5 / expit((end - low) / rise))
    inside = (start <= values) & (values <= end)
    for digits in range(3, 16):
        lower = round_to_scale(low, rise, digits), rise
        upper = round_to_scale(high, -fall, digits), -fall
        widened = SoftRange(feature.name, lower, upper, condition.if_missing, (start, end))
        if np.array_equal(widened.holds(values, feature), inside):
            break
    return widened


def _grades(feature: Feature, costs: np.ndarray) -> Grades:
    """`costs` has one for each category, and then one for an empty cell unless that is filled."""
    grades = [significant(math.exp(-cost), 2) for cost in costs]
    if_missing = grades.pop() if feature.fill is None else None
    # An unseen category is treated like the majority of the known ones.
    mostly_met = np.mean(np.greater(grades, 0.5)) > 0.5
    other = max(grades) if mostly_met else min(grades)
    return replace(grades_condition(feature, grades, other), if_missing=if_missing)


def grades_condition(feature: Feature, grades: list[float], other: float) -> Grades:
    """The condition with a grade for each category. It omits those whose grade is `other`."""
    values: tuple[str | float, ...] = (
        feature.levels if isinstance(feature, NumberInput) else feature.categories or ()
    )
    pairs = zip(values, grades, strict=False)
    return Grades(feature.name, tuple(pair for pair in pairs if pair[1] != other), other)


def belief_rule(conditions: Iterable[Condition], belief_logits: np.ndarray, weight: float) -> Rule:
    """Beliefs are rounded down, so they sum to at most 1."""
    beliefs = np.floor(rule_beliefs(belief_logits[None])[0] * 1e4) / 1e4
    return Rule((tuple(conditions),), tuple(beliefs.tolist()), significant(weight))


def ordered_for_reading(rules: RuleSet, training: Training) -> RuleSet:
    """Put the conditions in the order of the table, and the rule that decides most rows first.

    A row is decided by the rule that gives most to the class predicted for it.
    """
    if not rules:
        return rules
    support = np.array([np.multiply(rule.consequent, rule.weight) for rule in rules])
    decided, right = np.zeros((2, len(rules)))
    for batch in rules.blocks(len(training.y)):
        matrix = training.matrix[batch]
        predicted = rules.choose(rules.vote(matrix))
        deciders = (rules.activations(matrix)[0] * support[:, predicted]).argmax(axis=0)
        decided += np.bincount(deciders, minlength=len(rules))
        right += np.bincount(deciders, predicted == training.y[batch], len(rules))
    places = {feature.name: place for place, feature in enumerate(rules.features)}
    measured = [
        replace(
            rule,
            premise=(tuple(sorted(rule.conditions, key=lambda c: places[c.feature])),),
            measures={"decides": rows, "right": hits},
        )
        for rule, rows, hits in zip(rules, decided.tolist(), right.tolist(), strict=True)
    ]
    measured.sort(key=lambda rule: -rule.measures["decides"])
    return replace(rules, rules=tuple(measured))


# The variant `bells`, whose rules keep the paper's Gaussian conditions, on z-scores

CLASS_CLUSTERS = 6
START_STEEPNESS = 2
STEPS = 300
SAMPLE_ROWS = 20_000
# A rule must lower the log loss by this much.
RULE_PENALTY = 2.0
# A condition is dropped if its steepness is at most this, or all its grades are this close to 1.
FLAT = 0.01


def learn_bells(
    training: Training, weights: np.ndarray, sparsity: float, seed: int | None
) -> list[Rule]:
    """Descend from clusters, and again under an L1 penalty; drop weak rules; descend once more."""
    rng = np.random.default_rng(seed)
    encoding = learn_encoding(training, weights, np.arange(len(training.features)), robust=False)
    sample = training_sample(training, weights, encoding, rng)
    drawn = sample.drawn(SAMPLE_ROWS, rng)
    start = gaussian.from_clusters(drawn, encoding, CLASS_CLUSTERS, START_STEEPNESS, seed)
    sample = gaussian.with_quadratic_terms(sample, encoding.numeric)
    rules = gaussian.descend(start, start, sample, STEPS, rng)
    if sparsity:
        rules = gaussian.descend(rules, start, sample, STEPS, rng, sparsity)
        flat = rules.steepness <= FLAT
        rules.steepness[flat] = start.steepness[flat] = 0
    drawn = sample.drawn(SAMPLE_ROWS, rng, len(rules.centres))
    evidence = rules.evidence(drawn.values)
    kept = needed_rules(
        evidence, drawn.targets, np.full(len(evidence), RULE_PENALTY), len(evidence)
    )
    rules = gaussian.descend(rules.only(kept), start.only(kept), sample, STEPS // 2, rng)
    return _exported_bells(rules, encoding, training)


def _exported_bells(
    rules: gaussian.GaussianRules, encoding: Encoding, training: Training
) -> list[Rule]:
    """The rules in the user's units, rounded as they are printed."""
    found = []
    for rule, weight in enumerate(rule_weights(rules.weight_logits)):
        steepness, of_categories = np.split(rules.steepness[rule], [encoding.numeric])
        conditions: dict[int, Condition] = {}
        for column in np.flatnonzero(steepness > FLAT):
            feature, sd = encoding.feature_of[column], encoding.scale[column]
            sigma = significant(sd / (steepness[column] * math.sqrt(2)))
            centre = encoding.centre[column] + sd * rules.centres[rule, column]
            centre = round_to_scale(centre, min(sd, sigma))
            conditions[feature] = Bell(training.features[feature].name, centre, sigma, sigma)
        for feature, indicators in encoding.indicators.items():
            costs = of_categories[indicators] ** 2
            weight *= math.exp(-costs.min())
            grades = [significant(grade) for grade in np.exp(costs.min() - costs)]
            if (least := min(grades)) < 1 - FLAT:
                conditions[feature] = grades_condition(training.features[feature], grades, least)
        found.append(belief_rule(conditions.values(), rules.belief_logits[rule], weight))
    return found
