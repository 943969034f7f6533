"""The columns that a model reads, and their encoding as one matrix of floats."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from rulekit.data.values import as_doubles, by_value_if_numbers, label
from rulekit.errors import InputError
from rulekit.rules.numbers import number

if TYPE_CHECKING:
    import pandas as pd

# The code of a category that training never saw.
UNSEEN = -1.0


@dataclass(frozen=True)
class Feature:
    """One column as a model reads it: numeric or, if it has `categories`, nominal.

    name: the column's name in the table.
    categories: a nominal value is encoded as its position among these.
    fill: what an empty cell becomes. Without it, an empty cell is encoded as NaN.
    unseen_is_missing: a new category counts as an empty cell, and not as UNSEEN.
    cuts: the column holds numbers, and the categories are the intervals between these cuts.
    positions: the column holds these categories, and each is first replaced by its position
        here. Any other category is then an empty cell.
    """

    name: str
    categories: tuple[str, ...] | None = None
    fill: float | str | None = None
    unseen_is_missing: bool = False
    cuts: tuple[float, ...] | None = None
    positions: tuple[str, ...] | None = None

    @property
    def nominal(self) -> bool:
        return self.categories is not None

    @property
    def cell_categories(self) -> tuple[str, ...] | None:
        """The categories that the user's table holds in this column; None for numbers."""
        return self.positions or (self.categories if self.cuts is None else None)

    @cached_property
    def codes(self) -> dict[str, int]:
        return {category: position for position, category in enumerate(self.categories or ())}

    def code(self, category: str) -> int:
        return self.codes[category]

    def encode(self, column: pd.Series) -> np.ndarray:
        """The column as floats: its numbers, or its categories' positions."""
        if self.positions:
            column = as_positions(column, self.positions)
        values = self._codes_of(column) if self.nominal else self._numbers(column)
        if self.fill is None:
            return values
        fill = self.code(self.fill) if isinstance(self.fill, str) else self.fill
        return np.where(np.isnan(values), fill, values)

    def _codes_of(self, column: pd.Series) -> np.ndarray:
        if self.cuts is not None and column.dtype != "category":
            column = as_intervals(column, self.cuts)
        codes, labels = labelled_codes(column)
        unseen = np.nan if self.unseen_is_missing else UNSEEN
        # An empty cell has code -1, and so reads the last entry.
        return np.array([*(self.codes.get(name, unseen) for name in labels), np.nan])[codes]

    def _numbers(self, column: pd.Series) -> np.ndarray:
        if str(column.dtype).lower() in ("float32", "float[pyarrow]"):
            import pyarrow as pa

            column = as_doubles(pa.array(column)).to_pandas()
        try:
            values = column.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"column {self.name!r} must hold numbers: {error}.") from None
        if np.isinf(values).any():
            raise InputError(f"column {self.name!r} holds infinity; correct or empty that cell.")
        return values


def interval_names(cuts: Sequence[float]) -> list[str]:
    """A name for each interval between the cuts, such as "over 2 to 5"."""
    texts = list(map(number, cuts))
    between = (f"over {low} to {high}" for low, high in pairwise(texts))
    return [f"up to {texts[0]}", *between, f"over {texts[-1]}"] if cuts else ["any number"]


def as_intervals(column: pd.Series, cuts: Sequence[float]) -> pd.Series:
    """A numeric column as ordered categories: the intervals between the cuts."""
    import pandas as pd

    values = Feature(str(column.name)).encode(column)
    codes = np.where(np.isnan(values), -1, np.searchsorted(cuts, values))
    return pd.Series(
        pd.Categorical.from_codes(codes, interval_names(cuts), ordered=True), column.index
    )


def as_positions(column: pd.Series, categories: tuple[str, ...]) -> pd.Series:
    """Each cell's position among the categories, from 0. Any other cell becomes empty."""
    import pandas as pd

    values = Feature(str(column.name), categories, unseen_is_missing=True).encode(column)
    return pd.Series(values, column.index, name=column.name)


def with_positions(frame: pd.DataFrame, categories: Mapping[str, tuple[str, ...]]) -> pd.DataFrame:
    """The table with `as_positions` applied to each column that `categories` names."""
    frame = frame.copy(deep=False)
    for name, names in categories.items():
        frame[name] = as_positions(frame[name], names)
    return frame


def labelled_codes(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each cell's position among the column's labels (-1 if empty), and those labels.

    The labels are in their declared order if the column is categorical, and else sorted.
    """
    import pandas as pd  # only here, so that printing a model need not wait for it

    if isinstance(column.dtype, pd.CategoricalDtype):
        categorical = column.array
    else:
        try:
            categorical = pd.Categorical(column)
        except TypeError:  # cells that can't be hashed
            categorical = pd.Categorical(column.map(str, na_action="ignore"))
        if categorical.categories.inferred_type == "string":
            in_order = by_value_if_numbers(categorical.categories)
            categorical = categorical.reorder_categories(in_order)
    return categorical.codes, [label(value) for value in categorical.categories.tolist()]


def encode(frame: pd.DataFrame, features: Sequence[Feature]) -> np.ndarray:
    """Rows by features. Columns are matched by name, and other columns are ignored."""
    matrix = np.empty((len(frame), len(features)), order="F")
    for position, feature in enumerate(features):
        if feature.name not in frame.columns:
            raise InputError(f"no column {feature.name!r}, which the model needs; add it.")
        matrix[:, position] = feature.encode(frame[feature.name])
    return matrix
