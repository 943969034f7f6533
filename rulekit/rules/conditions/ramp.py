"""A bound with a linear edge: one side of a trapezoid."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

import numpy as np

from rulekit.rules.conditions.base import Condition
from rulekit.rules.features import Feature
from rulekit.rules.numbers import number
from rulekit.rules.quoting import quoted
from rulekit.rules.sql.terms import Column, Term, case


@dataclass(frozen=True, slots=True)
class Ramp(Condition):
    """The degree is 1 as far as `full`, and falls linearly to 0 at `zero`. An empty cell has 0.

    The words give the middle of that slope, where the degree is 1/2, and half its length.
    """

    feature: str
    full: float
    zero: float
    kind: Literal["ramp"] = "ramp"

    formula = (
        '"<= t (±w)" has degree 1 up to t - w, 0.5 at t and 0 from t + w, and is linear between. '
        '">= t (±w)" is its mirror image.'
    )

    def degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        on_slope = values.clip(min(self.full, self.zero), max(self.full, self.zero))
        return np.nan_to_num(abs(self.zero - on_slope) / abs(self.zero - self.full))

    def sql(self, x: Column, feature: Feature) -> Term:
        inside = self._within(x, self.full), 1.0
        on_slope = self._within(x, self.zero), (self.zero - x) / (self.zero - self.full)
        return case(inside, on_slope, otherwise=0.0)

    def holds(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        return self._within(values, self._middle_and_margin[0])

    def sql_holds(self, x: Column, feature: Feature) -> Term:
        return self._within(x, self._middle_and_margin[0])

    def text(self) -> str:
        middle, margin = map(number, self._middle_and_margin)
        return f"{quoted(self.feature)} {'<=' if self._upper else '>='} {middle} (±{margin})"

    def suits(self, feature: Feature) -> bool:
        return not feature.nominal and 0 < abs(self.zero - self.full) < math.inf

    @property
    def _upper(self) -> bool:
        return self.full < self.zero

    @property
    def _middle_and_margin(self) -> tuple[float, float]:
        """In decimal, so that the middle of 0.1 and 0.2 is the 0.15 of a cell."""
        full, zero = Decimal(number(self.full)), Decimal(number(self.zero))
        return float((full + zero) / 2), float(abs(zero - full) / 2)

    def _within(self, x: Any, bound: float) -> Any:
        """The comparison, of an array or in SQL."""
        return x <= bound if self._upper else x >= bound
