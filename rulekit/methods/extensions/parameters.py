"""The parameters that rulekit's own learners share: size, class weights and monotone columns."""

import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from rulekit.data.values import label
from rulekit.errors import InputError, suggest
from rulekit.evaluation.decision import Decision
from rulekit.methods.training import Training
from rulekit.presentation.wording import listed

# A rank correlation of this many standard errors is taken to be real.
CLEAR_TREND = 3

Sparsity = Annotated[
    float, Field(ge=0, le=1000, description="The price of size: higher gives a smaller model.")
]
ClassWeight = Annotated[
    Literal["balanced"] | dict[Any, Annotated[float, Field(gt=0)]] | None,
    Field(description="`balanced` makes all classes count alike; or give a weight by class."),
]
Monotone = Annotated[
    dict[str, Literal["increasing", "decreasing"]] | None,
    Field(description="Columns with which the risk or number may only rise, or only fall."),
]
Positive = Annotated[
    str | bool | int | float | None,
    Field(
        description="Of two classes, the one that points and `monotone` are for; unset, 1, yes or "
        "true, and else the rarer."
    ),
]


def class_weighted(training: Training, class_weight: ClassWeight) -> np.ndarray:
    """Each row's weight, multiplied by the weight that `class_weight` gives its class."""
    if class_weight == "balanced":
        inverse_priors = 1 / np.where(training.priors > 0, training.priors, 1)
        return training.weights * inverse_priors[training.y]
    given = {label(name): weight for name, weight in (class_weight or {}).items()}
    unknown = [name for name in given if name not in training.classes]
    # A training fold may lack a rare class. So an unknown name is refused only if some class
    # also has no weight, which suggests a misspelling.
    if unknown and not given.keys() >= set(training.classes):
        remedy = suggest(unknown[0], training.classes)
        raise InputError(f"class_weight names {unknown[0]!r}, which is no class; {remedy}")
    factors = np.array([given.get(name, 1) for name in training.classes], dtype=float)
    return training.weights * factors[training.y]


def monotone_directions(
    estimator: Any, training: Training, monotone: dict[str, str]
) -> dict[str, int]:
    """Check `monotone`, and map each increasing column to 1 and each decreasing one to -1."""
    if monotone and len(training.classes) > 2:
        raise InputError(
            f"monotone needs two classes or a number, and {training.target} has "
            f"{len(training.classes)} classes; drop it, or merge classes."
        )
    unnamed = [f"x{column}" for column in range(estimator.n_features_in_)]
    names = list(getattr(estimator, "feature_names_in_", unnamed))
    for name in monotone:
        if name not in names:
            raise InputError(f"monotone names {name!r}, which is no column; {suggest(name, names)}")
        if any(feature.nominal and feature.name == name for feature in training.features):
            raise InputError(f"monotone names {name!r}, which holds categories; name numbers only.")
    return {name: 1 if way == "increasing" else -1 for name, way in monotone.items()}


def warn_of_removed_columns(
    training: Training, directions: Mapping[str, int], order: Sequence[int], used: Collection[str]
) -> None:
    """Warn of `monotone` columns that the model does not use, and whose trend is the opposite.

    `order` lists the classes from the lowest risk, and is empty for a regression.
    """
    outcomes = np.argsort(order)[training.y] if order else training.y
    removed = [
        repr(feature.name)
        for feature, values in zip(training.features, training.matrix.T, strict=True)
        if feature.name in directions
        and feature.name not in used
        and _trend(values, outcomes, training) * directions[feature.name] < -CLEAR_TREND
    ]
    if not removed:
        return
    what, remedy = training.target, "check the direction"
    if order:
        what = f"the risk that {training.target} is {training.classes[order[-1]]}"
    if len(order) == 2:
        remedy += ", and --positive"
    warnings.warn(
        f"monotone removed {listed(removed, 10)} from the model, since {what} runs the other "
        f"way there; {remedy}.",
        stacklevel=3,
    )


def _trend(values: np.ndarray, outcomes: np.ndarray, training: Training) -> float:
    """Spearman's rank correlation in standard errors, or 0 if either side is constant."""
    known = ~np.isnan(values)
    ranks = pd.DataFrame({"x": values[known], "y": outcomes[known]}).rank().to_numpy()
    if not (known.any() and np.ptp(ranks, axis=0).all()):
        return 0.0
    covariance = np.cov(ranks.T, aweights=training.weights[known], ddof=0)
    correlation = covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1])
    return float(correlation * np.sqrt(training.counts[known].sum()))


def positive_class(training: Training, name: Any) -> int:
    """The index of the positive class, or 0 unless there are exactly two classes."""
    if len(training.classes) != 2:
        return 0
    decision = Decision.asked(name, threshold=0.5).among(training.classes, training.priors.tolist())
    return training.classes.index(str(decision.positive))


def refuse_many_classes(training: Training, method: str, most: int) -> None:
    if len(training.classes) > most:
        raise InputError(
            f"{training.target} has {len(training.classes):,} classes, and {method} "
            f"takes {most}; merge the rare ones, or choose another target."
        )
