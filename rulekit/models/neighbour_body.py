"""A neighbour method is saved as its training rows. Loading fits it again, which is quick."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from rulekit.data import Dataset
from rulekit.labels import label
from rulekit.methods.table import METHODS, make_method
from rulekit.models.body import (
    Answers,
    Body,
    Many,
    Predictor,
    Reasons,
    Setting,
    plain_cell,
    require,
)
from rulekit.rules import Feature

MOST_SHOWN = 100


class NeighbourBody(Body):
    """`columns` follow the features. A category or a class is held as its position, from 0.

    `row_numbers` are the rows' numbers in the user's table, unless those are simply 1 to n.
    """

    holds = "its training rows"

    kind: Literal["neighbours"] = "neighbours"
    columns: Many[Many[float | None]]
    targets: Many[float]
    row_numbers: Many[int] = ()

    @classmethod
    def of(cls, estimator: Any, training: Dataset) -> Self:
        unfilled = [Feature(feature.name, feature.categories) for feature in estimator.features_]
        classes = tuple(map(label, getattr(estimator, "classes_", ()))) or None
        numbers = training.row_numbers
        if numbers is None or len(numbers) != len(training.y):
            numbers = np.empty(0, int)
        return cls(
            columns=tuple(_listed(f.encode(training.X[f.name])) for f in unfilled),
            targets=tuple(Feature("", classes).encode(training.y).tolist()),
            row_numbers=tuple(numbers.tolist()),
        )

    def predictor(self, setting: Setting) -> "NeighbourPredictor":
        # An import path would run code.
        require(setting.method in METHODS, f"there is no method {setting.method!r}")
        task = "classification" if setting.classes else "regression"
        estimator = make_method(setting.method, task, **setting.params)
        require(hasattr(estimator, "neighbours"), f"{setting.method} is no neighbour method")
        lengths = [len(column) for column in self.columns]
        require(
            self.targets and lengths == [len(self.targets)] * len(setting.features),
            "each feature needs a column as long as the targets",
        )
        numbers = self.row_numbers or range(1, len(self.targets) + 1)
        require(len(numbers) == len(self.targets), "each row needs a number")
        pairs = zip(setting.features, self.columns, strict=True)
        rows = pd.DataFrame(
            {feature.name: _decoded(values, feature.categories) for feature, values in pairs},
            index=pd.Index(numbers, dtype=object),
        )
        targets = np.array(self.targets)
        if setting.classes:
            present = np.unique(targets).tolist()
            require(present == list(range(len(setting.classes))), "the targets are not the classes")
            targets = targets.astype(np.intp)
        return NeighbourPredictor(estimator, rows, targets, setting.classes)


def _listed(values: np.ndarray) -> tuple[float | None, ...]:
    return tuple(np.where(np.isnan(values), None, values).tolist())  # type: ignore[call-overload]


def _decoded(values: tuple[float | None, ...], categories: tuple[str, ...] | None) -> Any:
    numbers = np.array(values, dtype=float)
    if categories is None:
        return numbers
    known = ~np.isnan(numbers)
    require(np.isin(numbers[known], range(len(categories))).all(), "a cell is no category")
    return pd.Categorical.from_codes(np.where(known, numbers, -1).astype(np.intp), categories)


class NeighbourPredictor(Predictor):
    def __init__(
        self, estimator: Any, rows: pd.DataFrame, targets: np.ndarray, classes: tuple[str, ...]
    ) -> None:
        self._rows, self._targets, self._classes = rows, targets, classes
        self._estimator = estimator.fit(self._columns(rows), targets)

    def answer(self, frame: pd.DataFrame) -> Answers:
        if not self._classes:
            return Answers(self._estimator.predict(self._columns(frame)))
        probabilities = self._estimator.predict_proba(self._columns(frame))
        return Answers(probabilities.argmax(axis=1), probabilities)

    def reasons(self, row: pd.DataFrame) -> Reasons:
        found = self._estimator.neighbours(self._columns(row))
        places, values = (array[0, :MOST_SHOWN] for array in found)
        records = [
            {
                "training_row": self._rows.index[place],
                "target": self._target(place),
                "similarity": value,
                "cells": {name: plain_cell(cell) for name, cell in self._rows.iloc[place].items()},
            }
            for place, value in zip(places.tolist(), values.tolist(), strict=True)
        ]
        summary = f"The nearest {len(records)} of the {len(self._rows):,} training rows:"
        return Reasons("neighbours", summary, records)

    def _target(self, place: int) -> str | float:
        value = self._targets[place]
        return self._classes[value] if self._classes else float(value)

    def _columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        # An estimator refuses a table without columns, which is what constant ones leave.
        names = list(self._rows.columns)
        return frame[names] if names else pd.DataFrame({"constant": np.zeros(len(frame))})
