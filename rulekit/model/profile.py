"""A model's profile: the share of its training rows in a few bands of each column.

New rows are compared with it to find drift. `profiling.py` computes it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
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
        lengths = {len(figures) for figures in (self.shares, self.row_shares, self.scores)}
        require(lengths <= {0, self.count} and self.count < 127, "each band needs its share")
        require(all(a < b for a, b in pairwise(self.cuts)), "the cuts must rise")
        return self

    @property
    def count(self) -> int:
        return len(self.cuts if self.categories is None else self.categories) + 2

    @property
    def words(self) -> list[str]:
        """Each band's name."""
        if self.categories is not None:
            return [*map(quoted, self.categories), "a rare or new category", "empty"]
        if not self.cuts:
            return ["filled", "empty"]
        ends = [
            f"{cut:,.0f}" if abs(cut) >= 1e4 and not cut % 1 else number(cut) for cut in self.cuts
        ]
        inner = (f"{low} to under {high}" for low, high in pairwise(ends))
        return [f"under {ends[0]}", *inner, f"{ends[-1]} or more", "empty"]

    def places(self, column: pd.Series) -> np.ndarray:
        """The number of each row's band."""
        values = Feature("", self.categories).encode(column)
        if self.categories is None:
            places = np.searchsorted(self.cuts, values, "right")
        else:
            places = np.where(values >= 0, values, len(self.categories))
        return np.where(np.isnan(values), self.count - 1, places).astype(np.int8)

    def training(self, weighted: bool) -> np.ndarray:
        """The training rows' shares, by weight or by rows."""
        return np.array(self.shares if weighted else self.row_shares or self.shares)

    def change(self, shares: np.ndarray, weighted: bool) -> str:
        """Say in words where these shares have grown most since training.

        That is one band or, for numbers, all the bands on one side of a cut.
        """
        old, words = self.training(weighted), self.words
        gains = shares - old
        place = int(np.argmax(gains))
        bands, what = slice(place, place + 1), words[place]
        is_empty_band = place == self.count - 1
        if self.categories is None and self.cuts and not is_empty_band:
            # The gain below each cut, and above it.
            below = gains[:-2].cumsum()
            above = gains[:-1].sum() - below
            # Of cuts with equal gains, the outermost.
            low = int(below.round(9).argmax())
            high = len(above) - 1 - int(above[::-1].round(9).argmax())
            is_higher = above[high] > below[low] + 1e-9
            ties_at_the_top = above[high] > below[low] - 1e-9 and high == len(above) - 1
            if is_higher or ties_at_the_top:
                bands, what = slice(high + 1, -1), f"{words[high + 1].split()[0]} or more"
            else:
                bands, what = slice(low + 1), words[low].rpartition(" to ")[2]
        now, then = percent(round(shares[bands].sum(), 5)), percent(round(old[bands].sum(), 5))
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
            all(math.isclose(sum(bands.shares), 1, abs_tol=0.01) for bands in every),
            "shares add up to 1",
        )
        return self


class Watch:
    """Counts cells as they are predicted, to tell of a column that is far from training."""

    def __init__(self, profile: Profile, training_rows: int) -> None:
        self._columns, self._rows = profile.columns, min(profile.size, training_rows)
        self._counts = {name: np.zeros(bands.count) for name, bands in self._columns.items()}

    def add(self, typed: pd.DataFrame) -> None:
        for name in self._columns.keys() & typed:
            bands = self._columns[name]
            self._counts[name] += np.bincount(bands.places(typed[name]), minlength=bands.count)

    def findings(self) -> Iterator[str]:
        """A phrase for each column with a large shift, the largest first."""
        from rulekit.evaluation.intervals import LARGE_SHIFT, shift

        shifts: dict[str, Shift] = {}
        for name, counts in self._counts.items():
            if counts.any():
                training = self._columns[name].training(weighted=False)
                shifts[name] = shift(training, self._rows, counts / counts.sum(), counts.sum())
        for name in sorted(shifts, key=lambda name: -shifts[name].psi):
            if shifts[name].passes(LARGE_SHIFT, len(shifts)):
                shares = self._counts[name] / self._counts[name].sum()
                yield f"in {quoted(name)}, {self._columns[name].change(shares, weighted=False)}"
