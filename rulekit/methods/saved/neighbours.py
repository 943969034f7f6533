"""A neighbour method is saved as its training rows. Loading fits it again, which is quick."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from rulekit.data.values import label
from rulekit.methods.saved.base import (
    Answer,
    Context,
    Many,
    Predictor,
    Reasons,
    SavedForm,
    TrainingRows,
    plain_cell,
    require,
)
from rulekit.rules import Feature
from rulekit.rules.features import as_intervals, with_positions

if TYPE_CHECKING:
    import pandas as pd

# An explanation lists at most this many neighbours.
MOST_SHOWN = 100


class SavedNeighbours(SavedForm):
    """`columns` follow the features. A category or a class is held as its position, from 0.

    `row_numbers` are the rows' numbers in the user's table, unless those are simply 1 to n.
    """

    holds = "its training rows"

    kind: Literal["neighbours"] = "neighbours"
    columns: Many[Many[float | None]]
    targets: Many[float]
    row_numbers: Many[int] = ()

    @classmethod
    def of(cls, estimator: Any, rows: TrainingRows) -> Self:
        X, y, numbers = rows.X, rows.y, rows.numbers
        unfilled = [Feature(feature.name, feature.categories) for feature in estimator.features_]
        classes = tuple(map(label, getattr(estimator, "classes_", ()))) or None
        return cls(
            columns=tuple(_listed(f.encode(X[f.name])) for f in unfilled),
            targets=tuple(Feature("", classes).encode(y).tolist()),
            row_numbers=() if numbers is None or len(numbers) != len(y) else numbers.tolist(),
        )

    def training_rows_held(self) -> str:
        return "the training rows themselves"

    def predictor(self, context: Context) -> NeighbourPredictor:
        import pandas as pd

        estimator = context.unfitted()
        require(hasattr(estimator, "neighbours"), f"{context.method} is no neighbour method")
        lengths = [len(column) for column in self.columns]
        require(
            self.targets and lengths == [len(self.targets)] * len(context.features),
            "each feature needs a column as long as the targets",
        )
        numbers = self.row_numbers or range(1, len(self.targets) + 1)
        require(len(numbers) == len(self.targets), "each row needs a number")
        pairs = zip(context.features, self.columns, strict=True)
        rows = pd.DataFrame(
            {feature.name: _decoded(values, feature.categories) for feature, values in pairs},
            index=pd.Index(numbers, dtype=object),
        )
        targets = np.array(self.targets)
        if context.classes:
            present = np.unique(targets).tolist()
            require(present == list(range(len(context.classes))), "the targets are not the classes")
            targets = targets.astype(np.intp)
        return NeighbourPredictor(estimator, rows, targets, context)


def _listed(values: np.ndarray) -> tuple[float | None, ...]:
    return tuple(np.where(np.isnan(values), None, values).tolist())  # type: ignore[call-overload]


def _decoded(values: tuple[float | None, ...], categories: tuple[str, ...] | None) -> Any:
    import pandas as pd

    numbers = np.array(values, dtype=float)
    if categories is None:
        return numbers
    known = ~np.isnan(numbers)
    require(np.isin(numbers[known], range(len(categories))).all(), "a cell is no category")
    return pd.Categorical.from_codes(np.where(known, numbers, -1).astype(np.intp), categories)


class NeighbourPredictor(Predictor):
    def __init__(
        self, estimator: Any, rows: pd.DataFrame, targets: np.ndarray, context: Context
    ) -> None:
        self._rows, self._targets, self._classes = rows, targets, context.classes
        self._cuts = {f.name: f.cuts for f in context.features if f.cuts is not None}
        self._positions = {f.name: f.positions for f in context.features if f.positions}
        with warnings.catch_warnings():
            # The original fit warned of unused parameters, and a saved model's can't be changed.
            warnings.filterwarnings("ignore", ".* has no effect")
            self._estimator = estimator.fit(self._columns(rows), targets)

    def answer(self, frame: pd.DataFrame) -> Answer:
        return self._estimator.answer(self._columns(frame))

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
        """The estimator's columns. Query rows are first recoded as the saved rows were."""
        names = list(self._rows.columns)
        if frame is not self._rows:
            frame = with_positions(frame, self._positions)
            for name, cuts in self._cuts.items():
                frame[name] = as_intervals(frame[name], cuts)
        # If all columns were constant none is saved, and an estimator refuses an empty table.
        return frame[names] if names else frame[[]].assign(constant=0.0)
