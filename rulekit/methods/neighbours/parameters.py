"""The parameters that the nearest-neighbour methods share."""

from typing import Annotated, Literal

from pydantic import Field

K = Annotated[
    int | None,
    Field(ge=1, description="Nearest rows to use, with any tied to the last; null means all."),
]
KFraction = Annotated[
    float | None,
    Field(gt=0, le=1, description="A share of the training rows, rounded up, in place of k."),
]
Fuzzifier = Annotated[
    float, Field(gt=1, description="The fuzzifier; nearer 1, the closest rows count for more.")
]
SimilarityName = Annotated[
    Literal["linear", "gaussian"],
    Field(description="How one feature's similarity falls: over its range, or by its variance."),
]
Aggregation = Annotated[
    Literal["min", "product", "lukasiewicz", "mean", "mean-square"],
    Field(description="How the features' similarities combine; the 2008 paper prints min."),
]
DecisionRule = Annotated[
    Literal["mean", "both"],
    Field(
        description="mean: the best mean of the approximations. both: the paper's Fig. 3, the last "
        "class that is at least as high on both."
    ),
]
Categories = Annotated[
    Literal["nominal", "positions"],
    Field(description="Two categories are equal or not; or they are numbers, by their position."),
]
TNorm = Annotated[
    Literal["min", "product", "lukasiewicz"],
    Field(description="The upper approximation's t-norm; it matters only in regression."),
]
Implicator = Annotated[
    Literal["kleene-dienes", "reichenbach", "lukasiewicz"],
    Field(description="The lower approximation's implicator; it matters only in regression."),
]
