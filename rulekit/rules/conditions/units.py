"""The units of a column that a card's line counts."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rulekit.rules.conditions.base import Condition
from rulekit.rules.features import Feature
from rulekit.rules.numbers import number
from rulekit.rules.quoting import quoted
from rulekit.rules.sql.terms import Column, Term, call, greatest, least


@dataclass(frozen=True, slots=True)
class Units(Condition):
    """Counts the steps from `low` to the cell's number, as far as `high`.

    It holds where there is anything to count. An empty cell that is not filled counts as `empty`.
    """

    feature: str
    low: float
    high: float
    step: float = 1.0
    empty: float = 0.0
    kind: Literal["units"] = "units"

    def count(self, values: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(values), self.empty, values)
        return (filled.clip(self.low, self.high) - self.low) / self.step

    def sql_count(self, x: Column, feature: Feature) -> Term:
        within = least([greatest([self._sql_filled(x, feature), self.low]), self.high])
        above = within - self.low if self.low else within
        return above if self.step == 1 else above / self.step

    def degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        return (self.count(values) > 0).astype(float)

    def sql_holds(self, x: Column, feature: Feature) -> Term:
        return self._sql_filled(x, feature) > self.low

    def sql(self, x: Column, feature: Feature) -> Term:
        return call("SIGN", self.sql_count(x, feature))

    def text(self) -> str:
        return f"{quoted(self.feature)} > {number(self.low)}"

    def text_on(self, feature: Feature) -> str:
        return self.text() + " (or is empty)" * (feature.fill is None and self.empty > self.low)

    def words(self, feature: Feature) -> str:
        """What follows the amount."""
        each = "unit" if self.step == 1 else number(self.step)
        stretch = f"above {number(self.low)}, up to {number(self.high)}"
        empty = f" (empty counts as {number(self.empty)})" * (feature.fill is None)
        return f"for each {each} of {quoted(self.feature)} {stretch}{empty}"

    def suits(self, feature: Feature) -> bool:
        return (
            not feature.nominal
            and self.step > 0
            and 0 < (self.high - self.low) / self.step < math.inf
        )

    def _sql_filled(self, x: Column, feature: Feature) -> Term:
        return call("COALESCE", x, self.empty) if feature.fill is None else x
