"""The base classes of saved forms and of their predictors.

A saved form is a fitted method as plain data, and is the `body` of a model file.
"""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, FailFast

from rulekit.evaluation.decision import Decision
from rulekit.evaluation.uncertainty import Bounds
from rulekit.rules import Feature, RuleSet
from rulekit.rules.rule import rescaled

if TYPE_CHECKING:
    import pandas as pd


Item = TypeVar("Item")
# Listing every fault of a long list would take far longer than reading it.
Many = Annotated[tuple[Item, ...], FailFast()]


class Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Context:
    """What a saved form needs of the rest of the file. A regression has no `classes`."""

    method: str
    unfitted: Callable[[], Any]  # the method's estimator, with its parameters
    target: str
    classes: tuple[str, ...]
    features: tuple[Feature, ...]
    decision: Decision


class TrainingRows(NamedTuple):
    """What an estimator was fitted on. `numbers` are those by which a user knows the rows."""

    X: pd.DataFrame
    y: pd.Series
    weights: np.ndarray | None = None
    numbers: np.ndarray | None = None


@dataclass(frozen=True)
class Answer:
    """All that one pass over some rows yields. `measures` become columns of folds.csv.

    A predictor gives each class as its position, and an estimator as its label.
    `abstained` marks the rows that a run must count as wrong, whatever `prediction` holds there.
    """

    prediction: np.ndarray
    probabilities: np.ndarray | None = None
    measures: dict[str, float] = field(default_factory=dict)
    abstained: np.ndarray | None = None
    bounds: Bounds | None = None


class Predictor:
    """Predicts for a fitted estimator or for its saved form, on frames typed as in training."""

    gives_probabilities = True
    # Features that can't change an answer, so that bad values in them need no notice.
    unused: frozenset[str] = frozenset()
    rules: RuleSet | None = None

    @abstractmethod
    def answer(self, frame: pd.DataFrame) -> Answer: ...

    @abstractmethod
    def reasons(self, row: pd.DataFrame) -> Reasons: ...


class Reasons(NamedTuple):
    """Why one row got its answer: a sentence, and a record for each rule, neighbour or column."""

    subject: str
    summary: str
    records: list[dict[str, Any]]
    fallback: str | None = None
    # What to print in place of the records: a header, and rows of text.
    table: list[list[str]] | None = None


class SavedForm(Stored):
    # For messages: the words that end the sentence "this model holds ...".
    holds: ClassVar[str]

    def training_rows_held(self) -> str | None:
        """The end of the notice "the file holds ...", or None if it discloses no training row."""
        return None

    @abstractmethod
    def predictor(self, context: Context) -> Predictor:
        """Raises ValueError if the parts contradict each other."""


def require(holds: object, problem: str) -> None:
    """Raise ValueError, which the reader of a model file reports, unless the condition holds."""
    if not holds:
        raise ValueError(problem)


def distinct(items: Iterable[Hashable]) -> bool:
    listed = list(items)
    return len(set(listed)) == len(listed)


def plain_cell(value: Any) -> float | str | None:
    """A typed cell as JSON holds it."""
    if isinstance(value, str):
        return value
    return None if math.isnan(value) else float(value)


class ResampledPredictor(Predictor):
    """For a model fitted on resampled rows: corrects probabilities to the true class shares."""

    def __init__(self, inner: Predictor, factors: tuple[float, ...]) -> None:
        self._inner, self._factors = inner, factors
        self.gives_probabilities, self.unused = inner.gives_probabilities, inner.unused
        self.rules = inner.rules

    def answer(self, frame: pd.DataFrame) -> Answer:
        answer = self._inner.answer(frame)
        if answer.probabilities is None:
            return answer
        return replace(answer, probabilities=rescaled(answer.probabilities, self._factors))

    def reasons(self, row: pd.DataFrame) -> Reasons:
        return self._inner.reasons(row)
