"""What a step is."""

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

# Counts are written out as at most about so many rows.
MOST_COPIES = 100_000


class Step(TableEstimator, ABC):
    """It is fitted on training rows, and may change those. It never drops or adds a test row."""

    # Whether its output is still the user's columns in their units, so that rules can be saved.
    keeps_units = True
    # Whether it changes the classes' shares on purpose, which probabilities must then undo.
    resamples = False
    # Whether it drops or adds rows, so that a method's own probabilities no longer hold.
    changes_rows = False
    needs_classes = True
    # Whether it treats a row of weight n as n rows. If not, it is given n copies.
    takes_counts = True

    @abstractmethod
    def fitted_on(self, rows: TrainingRows) -> TrainingRows:
        """Learn from the rows, and give those that the next step or the method learns from."""

    def applied(self, X: pd.DataFrame) -> pd.DataFrame:
        return X

    @property
    def cuts(self) -> Mapping[str, tuple[float, ...]]:
        """Where it has cut numeric columns into categories."""
        return {}

    def _table(self, rows: TrainingRows) -> Training:
        """Of all rows, with empty cells filled."""
        with as_counts():  # what the weights mean was decided before the first step
            training = self._training(rows.X, rows.y, rows.weights)
        if self.needs_classes and not training.classes:
            raise InputError("this step needs classes; remove it from a regression.")
        return training


def subset(rows: TrainingRows, positions: np.ndarray) -> TrainingRows:
    weights, numbers = (None if own is None else own[positions] for own in rows[2:])
    return TrainingRows(rows.X.iloc[positions], rows.y.iloc[positions], weights, numbers)


def row_weights(rows: TrainingRows) -> np.ndarray:
    return np.ones(len(rows.y)) if rows.weights is None else rows.weights


def with_copies(rows: TrainingRows) -> TrainingRows:
    """Weights that are counts become copies of their rows: in proportion, if those are too many."""
    if rows.weights is None or not are_counts(rows.weights):
        return rows
    copies = np.ceil(rows.weights * min(1, MOST_COPIES / rows.weights.sum())).astype(np.intp)
    shared_out = rows._replace(weights=rows.weights / copies)
    copied = subset(shared_out, np.repeat(np.arange(len(copies)), copies))
    return copied._replace(X=copied.X.reset_index(drop=True), y=copied.y.reset_index(drop=True))


def in_rows(weights: np.ndarray) -> np.ndarray:
    """Counts as they are. Other weights add up to their effective number of rows (Kish 1965)."""
    return weights if are_counts(weights) else weights * weights.sum() / (weights @ weights)


def with_columns(X: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """A method refuses a table without columns, but not one whose only column is constant."""
    return X[names] if names else X.iloc[:, :0].assign(constant=0.0)


# A step as a user names it, and the parameters that are meant for it.


def short_name(step: str) -> str:
    """`imblearn.over_sampling.SMOTE` is known as smote."""
    return re.split(r"[.:]", step.strip())[-1].casefold()


def shared_out(params: Mapping[str, Any], steps: Sequence[str]) -> list[dict[str, Any]]:
    """Each step's parameters, written STEP.NAME or STEP__NAME, and last the method's own."""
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
