"""The base class of steps, helpers for their rows, and how their parameters are named."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rulekit.data.weights import are_counts, as_counts
from rulekit.errors import InputError, suggest
from rulekit.methods.base import TableEstimator
from rulekit.methods.saved.base import TrainingRows
from rulekit.methods.training import Training

# `with_copies` makes at most about this many rows.
MOST_COPIES = 100_000


class Step(TableEstimator, ABC):
    """A preprocessing step: it is fitted on the training rows, and may change them.

    It may also change the columns of test rows, but never drops or adds a test row.
    """

    # Whether its output is still the user's columns in their units, so that rules can be saved.
    keeps_units = True
    # Whether it changes the classes' shares on purpose, which probabilities must then undo.
    resamples = False
    # Whether it drops or adds rows, after which the method's probabilities are not calibrated.
    changes_rows = False
    needs_classes = True
    # Whether it treats a row of weight n as n rows. If not, it is given n copies.
    takes_counts = True

    @abstractmethod
    def fitted_on(self, rows: TrainingRows) -> TrainingRows:
        """Learn from the rows, and give those that the next step or the method learns from."""

    def applied(self, X: pd.DataFrame) -> pd.DataFrame:
        """New rows, with the columns that the fitted step gives."""
        return X

    @property
    def cuts(self) -> Mapping[str, tuple[float, ...]]:
        """For each numeric column that it turns into intervals, the cut points."""
        return {}

    def _table(self, rows: TrainingRows) -> Training:
        """The rows as a matrix of numbers, with empty cells filled."""
        with as_counts():  # what the weights mean was decided before the first step
            training = self._training(rows.X, rows.y, rows.weights)
        if self.needs_classes and not training.classes:
            raise InputError("this step needs classes; remove it from a regression.")
        return training


def subset(rows: TrainingRows, positions: np.ndarray) -> TrainingRows:
    weights = None if rows.weights is None else rows.weights[positions]
    numbers = None if rows.numbers is None else rows.numbers[positions]
    return TrainingRows(rows.X.iloc[positions], rows.y.iloc[positions], weights, numbers)


def row_weights(rows: TrainingRows) -> np.ndarray:
    return np.ones(len(rows.y)) if rows.weights is None else rows.weights


def with_copies(rows: TrainingRows) -> TrainingRows:
    """Repeat each row as often as its weight says, if the weights are counts.

    Beyond MOST_COPIES all rows get proportionally fewer copies, which share the row's weight.
    """
    if rows.weights is None or not are_counts(rows.weights):
        return rows
    copies = np.ceil(rows.weights * min(1, MOST_COPIES / rows.weights.sum())).astype(np.intp)
    per_copy = rows._replace(weights=rows.weights / copies)
    copied = subset(per_copy, np.repeat(np.arange(len(copies)), copies))
    return copied._replace(X=copied.X.reset_index(drop=True), y=copied.y.reset_index(drop=True))


def weights_as_rows(weights: np.ndarray) -> np.ndarray:
    """The weights on the scale of a number of rows.

    Counts stay as they are. Other weights add up to their effective sample size (Kish 1965).
    """
    return weights if are_counts(weights) else weights * weights.sum() / (weights @ weights)


def with_columns(X: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """These columns of X or, if none is left, a constant one: a method refuses an empty table."""
    return X[names] if names else X.iloc[:, :0].assign(constant=0.0)


# The names of steps and of their parameters


def short_name(step: str) -> str:
    """`imblearn.over_sampling.SMOTE` is known as smote."""
    return re.split(r"[.:]", step.strip())[-1].casefold()


def shared_out(params: Mapping[str, Any], steps: Sequence[str]) -> list[dict[str, Any]]:
    """Split `params` into a dict for each step, and a last one for the method.

    A step's parameter is written STEP.NAME or STEP__NAME.
    """
    names = list(map(short_name, steps))
    if len(set(names)) < len(names):
        raise InputError("a step is listed twice; keep one.")
    each: list[dict[str, Any]] = [{} for _ in range(len(steps) + 1)]
    for key, value in params.items():
        found = re.fullmatch(r"(.+?)(?:\.|__)(.+)", key)
        if found and found[1].casefold() in names:
            each[names.index(found[1].casefold())][found[2]] = value
        elif found and "." in key and steps:
            raise InputError(f"{key!r} names no step of this method; {suggest(found[1], names)}")
        else:
            each[-1][key] = value
    return each
