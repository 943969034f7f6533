"""What the card and the list share: their parameters, and the way from a table to a model."""

from abc import abstractmethod
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.decision import Decision
from rulekit.errors import InputError, suggest
from rulekit.methods.base import RuleEstimator
from rulekit.methods.crisp.problem import Problem, pose
from rulekit.methods.sizing import class_weighted, refuse_many_classes
from rulekit.methods.training import Training
from rulekit.rules import RuleSet

MOST_CLASSES = 100
MOST_RULES = 100
# Each class after the third adds this many rules to the default.
RULES_FOR_A_CLASS = 2

MaxRules = Annotated[
    int | None,
    Field(
        ge=1,
        le=MOST_RULES,
        description="The most rules; unset, 10 for a card and 8 for a list, and "
        f"{RULES_FOR_A_CLASS} more for each class after the third.",
    ),
]
MaxConditions = Annotated[int, Field(ge=1, le=10, description="The most conditions in one rule.")]
Monotone = Annotated[
    dict[str, Literal["increasing", "decreasing"]] | None,
    Field(description="Columns with which the risk or number may only rise, or only fall."),
]
Positive = Annotated[
    str | bool | int | float | None,
    Field(
        description="Of two classes, the one that points and `monotone` are for; unset, the rarer."
    ),
]


class CrispEstimator(RuleEstimator):
    """A subclass declares the parameters; a regressor has no `class_weight` or `positive`."""

    method: ClassVar[str]
    default_rules: ClassVar[int]
    expected_failed_checks: ClassVar[dict[str, str]] = {
        "check_sample_weight_equivalence_on_dense_data": (
            "thresholds, prices and the teachers' samples go by rows, not by their weights"
        )
    }

    @abstractmethod
    def _learn(self, problem: Problem) -> RuleSet: ...

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        training = self._training(X, y, sample_weight, fill=None, empty_is_value=True)
        refuse_many_classes(training, self.method, MOST_CLASSES)
        params = self.get_params()
        weights = training.weights
        if params.get("class_weight"):
            weights = class_weighted(training, params["class_weight"])
        extra = RULES_FOR_A_CLASS * max(0, len(training.classes) - 3)
        problem = pose(
            training,
            weights,
            self._directions(training, params["monotone"] or {}),
            positive=_positive(training, params.get("positive")),
            rules=params["max_rules"] or min(self.default_rules + extra, MOST_RULES),
            conditions=params["max_conditions"],
            sparsity=params["sparsity"],
            seed=params["random_state"] or 0,
        )
        filled = _filled(problem)
        self.features_ = filled.features
        self.rules_ = filled.covered(replace(self._learn(problem), features=filled.features))
        return self

    def _directions(self, training: Training, monotone: dict[str, str]) -> dict[str, int]:
        if monotone and len(training.classes) > 2:
            raise InputError(
                f"monotone needs two classes or a number, and {training.target} has "
                f"{len(training.classes)} classes; drop it, or merge classes."
            )
        unnamed = [f"x{column}" for column in range(self.n_features_in_)]
        names = list(getattr(self, "feature_names_in_", unnamed))
        for name in monotone:
            if name not in names:
                raise InputError(
                    f"monotone names {name!r}, which is no column; {suggest(name, names)}"
                )
            if any(feature.nominal and feature.name == name for feature in training.features):
                raise InputError(
                    f"monotone names {name!r}, which holds categories; name numbers only."
                )
        return {name: 1 if way == "increasing" else -1 for name, way in monotone.items()}


def _positive(training: Training, name: Any) -> int:
    """The place of the class that the points are for, or 0 unless there are two."""
    if len(training.classes) != 2:
        return 0
    decision = Decision.asked(name, threshold=0.5).among(training.classes, training.priors.tolist())
    return training.classes.index(str(decision.positive))


def _filled(problem: Problem) -> Training:
    """The table as the model reads it: a column with few empty cells has them filled."""
    training = problem.training
    features, matrix = list(training.features), training.matrix
    for column in problem.columns:
        features[column.position] = column.feature
        if not column.keeps_empty:
            np.copyto(matrix[:, column.position], column.values(matrix))
    return replace(training, features=tuple(features))
