"""The estimators of `rule-list`, and the final fit of the list that the search has found."""

from dataclasses import replace
from typing import Annotated, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.data.weights import design_effect
from rulekit.methods.base import RuleClassifier, RuleEstimator, RuleRegressor
from rulekit.methods.extensions.parameters import (
    ClassWeight,
    Monotone,
    Positive,
    Sparsity,
    class_weighted,
    monotone_directions,
    positive_class,
    refuse_many_classes,
    warn_of_removed_columns,
)
from rulekit.methods.extensions.rule_list.conditions import Terms, conditions_of
from rulekit.methods.extensions.rule_list.problem import SEARCHED_ROWS, Problem, make_problem
from rulekit.methods.extensions.rule_list.search import (
    ClassShares,
    Leaves,
    ListSearch,
    Means,
    Rules,
    deciding_rules,
    first_not_monotone,
    sums_by_rule,
    without_redundant_terms,
)
from rulekit.methods.parameters import Seed
from rulekit.methods.training import Training
from rulekit.rules import Reasoning, Rule, RuleSet
from rulekit.rules.numbers import round_to_scale

MOST_CLASSES = 100
DEFAULT_RULES, MOST_RULES = 8, 100
# Each class after the third adds this many rules to the default.
RULES_FOR_A_CLASS = 2

# No printed probability is lower.
SMALLEST_SHARE = 0.001

MaxRules = Annotated[
    int | None,
    Field(
        ge=1,
        le=MOST_RULES,
        description=f"The most rules; unset, {DEFAULT_RULES}, and "
        f"{RULES_FOR_A_CLASS} more for each class after the third.",
    ),
]
MaxConditions = Annotated[int, Field(ge=1, le=10, description="The most conditions in one rule.")]


class RuleList(RuleEstimator):
    """The parameters and the fit that the classifier and the regressor share."""

    expected_failed_checks: ClassVar[dict[str, str]] = {
        "check_sample_weight_equivalence_on_dense_data": (
            "thresholds, penalties and the reference models' samples go by rows, not by weights"
        )
    }

    max_rules: MaxRules = None
    max_conditions: MaxConditions = 3
    sparsity: Sparsity = 1.0
    monotone: Monotone = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        training = self._training(
            X, y, sample_weight, fill=None, empty_is_value=True, pool_rare=True
        ).with_copies(SEARCHED_ROWS)
        refuse_many_classes(training, "rule-list", MOST_CLASSES)
        params = self.get_params()  # a regressor has no `class_weight` or `positive`
        weights = training.weights
        if params.get("class_weight"):
            weights = class_weighted(training, params["class_weight"])
        extra = RULES_FOR_A_CLASS * max(0, len(training.classes) - 3)
        directions = monotone_directions(self, training, params["monotone"] or {})
        positive = positive_class(training, params.get("positive"))
        problem = make_problem(
            training,
            weights,
            directions,
            positive=positive,
            rules=params["max_rules"] or min(DEFAULT_RULES + extra, MOST_RULES),
            conditions=params["max_conditions"],
            sparsity=params["sparsity"] * design_effect(training.weights),
            seed=params["random_state"] or 0,
        )
        filled = _with_empty_cells_filled(problem)
        self.features_ = filled.features
        self.rules_ = filled.covered(replace(_learn_rules(problem), features=filled.features))
        order = (1 - positive, positive) if len(training.classes) == 2 else ()
        used = {feature.name for feature in self.rules_.used_features}
        warn_of_removed_columns(training, directions, order, used)
        return self


class RuleListClassifier(RuleList, RuleClassifier):
    """A short ordered list: the first rule that holds gives the classes' probabilities.

    rulekit's own. The search learns from larger models, which it does not keep.
    """

    positive: Positive = None
    class_weight: ClassWeight = None
    random_state: Seed = None


class RuleListRegressor(RuleList, RuleRegressor):
    """A short ordered list: the first rule that holds gives the mean of its rows.

    rulekit's own. The search learns from larger models, which it does not keep.
    """

    drops_wild_targets = True

    random_state: Seed = None


def _learn_rules(problem: Problem) -> RuleSet:
    """Search for the premises, and give each the prediction of its training rows."""
    training, sample = problem.training, problem.sample
    leaves: Leaves = Means()
    if training.classes:
        leaves = ClassShares(priors=sample.weights @ sample.labels / len(sample.rows))
    premises = ListSearch(problem, leaves, problem.positive).best() if problem.columns else ()
    premises, answers = _refitted(premises, problem, leaves)
    rules = []
    # The ELSE rule comes last, and has an empty premise.
    for premise, answer in zip((*premises, ()), answers.T, strict=True):
        conditions = conditions_of(premise, problem.columns, training.matrix)
        rules.append(Rule((conditions,), _consequent(answer, problem)))
    return training.rule_set(rules[:-1], Reasoning(combination="first"), otherwise=rules[-1])


def _with_empty_cells_filled(problem: Problem) -> Training:
    """The table as the model reads it: a column with few empty cells has them filled."""
    training = problem.training
    features, matrix = list(training.features), training.matrix
    for column in problem.columns:
        features[column.position] = column.feature
        if not column.keeps_empty:
            np.copyto(matrix[:, column.position], column.values(matrix))
    return replace(training, features=tuple(features))


def _refitted(premises: Rules, problem: Problem, leaves: Leaves) -> tuple[Rules, np.ndarray]:
    """Refit on all rows and the true labels, since the search saw a sample and soft targets.

    Drops the rules that are then redundant or not monotone. Returns the premises that stay, and
    the predictions (outputs, rules and the ELSE).
    """
    statistics = leaves.row_statistics(problem.labels, problem.weights)
    while True:
        premises = _without_redundant_terms(premises, problem)
        rule_of_row = deciding_rules(list(map(problem.holds, premises)), len(problem.weights))
        answers = leaves.answers(sums_by_rule(statistics, rule_of_row, len(premises)))
        dropped = first_not_monotone(premises, answers[problem.positive])
        if dropped is None and premises and not (rule_of_row == len(premises)).any():
            dropped = len(premises) - 1  # no row reaches the ELSE, so the last rule becomes it
        if dropped is None:
            return premises, answers
        premises = premises[:dropped] + premises[dropped + 1 :]


def _without_redundant_terms(premises: Rules, problem: Problem) -> Rules:
    """Drop the terms that exclude almost no row that reaches them, and rules that decide none."""
    kept, reaching = [], np.ones(len(problem.weights), dtype=bool)

    def taken(premise: Terms) -> int:
        return int(np.count_nonzero(problem.holds(premise) & reaching))

    for premise in premises:
        if (premise := without_redundant_terms(premise, taken)) and taken(premise):
            kept.append(premise)
            reaching &= ~problem.holds(premise)
    return tuple(kept)


def _consequent(answer: np.ndarray, problem: Problem) -> tuple[float, ...]:
    """A rule's prediction as it is printed: rounded, and in the target's units."""
    if problem.training.classes:
        return round_shares(answer)
    return (round_to_scale(problem.centre + answer[0] * problem.noise, problem.noise, digits=3),)


def round_share(share: float) -> float:
    """Round to a whole percent, or to a tenth below 2% and above 98%. Never to 0 or 1."""
    digits = 3 if abs(share - 0.5) > 0.48 else 2
    return round(min(max(share, SMALLEST_SHARE), 1 - SMALLEST_SHARE), digits)


def round_shares(shares: np.ndarray) -> tuple[float, ...]:
    """Round probabilities so that they still sum to 1, and the largest stays the largest."""
    rounded = np.array(list(map(round_share, shares.tolist())))
    rounded[shares.argmax()] += 1 - rounded.sum()
    if rounded[shares.argmax()] < rounded.max():
        thousandths = np.floor(shares * 1000)
        thousandths[shares.argmax()] += 1000 - thousandths.sum()
        rounded = thousandths / 1000
    return tuple(rounded.round(3).tolist())
