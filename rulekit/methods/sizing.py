"""The parameters that rulekit's own learners share: a model's size, and the classes' weights."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from rulekit.errors import InputError, suggest
from rulekit.labels import label
from rulekit.methods.training import Training

Sparsity = Annotated[
    float, Field(ge=0, le=1000, description="The price of size: higher gives a smaller model.")
]
ClassWeight = Annotated[
    Literal["balanced"] | dict[Any, Annotated[float, Field(gt=0)]] | None,
    Field(description="`balanced` makes all classes count alike; or give a weight by class."),
]


def class_weighted(training: Training, class_weight: ClassWeight) -> np.ndarray:
    """Each row's weight times that of its class."""
    if class_weight == "balanced":
        return (
            training.weights * (1 / np.where(training.priors > 0, training.priors, 1))[training.y]
        )
    given = {label(name): weight for name, weight in (class_weight or {}).items()}
    unknown = [name for name in given if name not in training.classes]
    # A training fold may lack a rare class, so a spare name alone is no mistake.
    if unknown and not given.keys() >= set(training.classes):
        remedy = suggest(unknown[0], training.classes)
        raise InputError(f"class_weight names {unknown[0]!r}, which is no class; {remedy}")
    factors = np.array([given.get(name, 1) for name in training.classes], dtype=float)
    return training.weights * factors[training.y]


def refuse_many_classes(training: Training, method: str, most: int) -> None:
    if len(training.classes) > most:
        raise InputError(
            f"{training.target} has {len(training.classes):,} classes, and {method} "
            f"takes {most}; merge the rare ones, or choose another target."
        )
