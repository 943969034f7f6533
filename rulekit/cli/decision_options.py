"""The flags that turn probabilities into a decision."""

from typing import Annotated

import typer

Positive = Annotated[
    str | None,
    typer.Option(
        metavar="CLASS", help="The class to find; by default 1, yes or true, or the rarer."
    ),
]
MissCost = Annotated[
    float | None,
    typer.Option(metavar="R", help="A missed positive costs as much as R false alarms."),
]
Threshold = Annotated[
    float | None,
    typer.Option(metavar="P", help="Predict the positive class from this probability up."),
]
