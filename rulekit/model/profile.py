"""The shares of the training rows in a few bands of each column, to set new rows beside."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from rulekit.methods.saved.base import Many, Stored, require
from rulekit.rules import Feature
from rulekit.rules.numbers import number
from rulekit.rules.phrases import percent
from rulekit.rules.quoting import quoted

if TYPE_CHECKING:
    import pandas as pd

    from rulekit.evaluation.intervals import Shift

Shares = Many[Annotated[float, Field(ge=0, le=1)]]


class Bands(Stored):
    """Between `cuts`, or one for each of the `categories` and one for others; last, empty cells.

    No training value lies beyond the outer cuts. `shares` are by weight, and `row_shares` by rows
    where that differs. `scores` is the model's mean risk or number in each band.
    """

    cuts: Many[float] = ()
    categories: Annotated[tuple[str, ...] | None, Field(max_length=100)] = None
    shares: Shares = ()
    row_shares: Shares = ()
    scores: Many[float | None] = ()

    @model_validator(mode="after")
    def _has_a_figure_for_each_band(self) -> Self:
        lengths = {len(own) for own in (self.shares, self.row_shares, self.scores)}
        require(lengths <= {0, self.count} and self.count < 127, "each band needs its share")
        require(all(a < b for a, b in pairwise(self.cuts)), "the cuts must rise")
        return self

    @property
    def count(self) -> int:
        return len(self.cuts if self.categories is None else self.categories) + 2

    @property
    def words(self) -> list[str]:
        if self.categories is not None:
            return [*map(quoted, self.categories), "a rare or new category", "empty"]
        ends = [
            f"{cut:,.0f}" if abs(cut) >= 1e4 and not cut % 1 else number(cut) for cut in self.cuts
        ]
        inner = (f"{low} to under {high}" for low, high in pairwise(ends))
        return (
            [f"under {ends[0]}", *inner, f"{ends[-1]} or more", "empty"]
            if ends
            else ["filled", "empty"]
        )

    def places(self, column: pd.Series) -> np.ndarray:
        values = Feature("", self.categories).encode(column)
        if self.categories is None:
            places = np.searchsorted(self.cuts, values, "right")
        else:
            places = np.where(values >= 0, values, len(self.categories))
        return np.where(np.isnan(values), self.count - 1, places).astype(np.int8)

    def training(self, weighted: bool) -> np.ndarray:
        return np.array(self.shares if weighted else self.row_shares or self.shares)

    def change(self, shares: np.ndarray, weighted: bool) -> str:
        """In words, the band that has grown most; of numbers, all from there to the nearer end."""
        old, words = self.training(weighted), self.words
        gains, place = shares - old, int(np.argmax(shares - old))
        rows, what = slice(place, place + 1), words[place]
        if self.categories is None and place < self.count - 1 and self.cuts:
            below = gains[:-2].cumsum()
            above = gains[:-1].sum() - below
            # Of cuts that tell as much, the outermost.
            low, high = (
                int(below.round(9).argmax()),
                len(above) - 1 - int(above[::-1].round(9).argmax()),
            )
            rows, what = slice(low + 1), words[low].rpartition(" to ")[2]
            if above[high] > below[low] + 1e-9 or (
                above[high] > below[low] - 1e-9 and high == len(above) - 1
            ):
                rows, what = slice(high + 1, -1), f"{words[high + 1].split()[0]} or more"
        now, then = (percent(round(own[rows].sum(), 5)) for own in (shares, old))
        return f"{now} are {what}, against {then} in training"


class Profile(Stored):
    """`size` is that of an unweighted sample as precise as the training rows.

    `prediction` has the shares of the risk, the number or the class, among `predicted_rows` rows.
    """

    size: Annotated[float, Field(gt=0)]
    columns: dict[str, Bands]
    predicted_rows: Annotated[float, Field(gt=0)]
    prediction: Bands
    # The class whose risk `prediction` and each column's `scores` are about.
    positive: str | None = None

    @model_validator(mode="after")
    def _has_shares(self) -> Self:
        every = (self.prediction, *self.columns.values())
        require(
            all(math.isclose(sum(own.shares), 1, abs_tol=0.01) for own in every),
            "shares add up to 1",
        )
        return self


class Watch:
    """Counts cells as they are predicted, to tell of a column that is far from training."""

    def __init__(self, profile: Profile, training_rows: int) -> None:
        self._columns, self._rows = profile.columns, min(profile.size, training_rows)
        self._counts = {name: np.zeros(own.count) for name, own in self._columns.items()}

    def add(self, typed: pd.DataFrame) -> None:
        for name in self._columns.keys() & typed:
            own = self._columns[name]
            self._counts[name] += np.bincount(own.places(typed[name]), minlength=own.count)

    def findings(self) -> Iterator[str]:
        from rulekit.evaluation.intervals import LARGE_SHIFT, shift

        shifts: Mapping[str, Shift] = {
            name: shift(self._columns[name].training(False), self._rows, own / own.sum(), own.sum())
            for name, own in self._counts.items()
            if own.any()
        }
        for name in sorted(shifts, key=lambda name: -shifts[name].psi):
            if shifts[name].passes(LARGE_SHIFT, len(shifts)):
                shares = self._counts[name] / self._counts[name].sum()
                yield f"in {quoted(name)}, {self._columns[name].change(shares, False)}"
