"""The cell's number lies between two bounds."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rulekit.rules.conditions.crisp import Crisp
from rulekit.rules.features import Feature
from rulekit.rules.numbers import are_shares, number
from rulekit.rules.quoting import quoted
from rulekit.rules.sql.terms import Column, Term, every

_COMPARISONS = {"<": operator.lt, "<=": operator.le}


@dataclass(frozen=True, slots=True)
class Interval(Crisp):
    """None is no bound. `closed` names the bounds that belong to the interval."""

    feature: str
    low: float | None
    high: float | None
    if_missing: float = 0.0
    closed: Literal["right", "left", "both", "neither"] = "right"
    kind: Literal["interval"] = "interval"

    def test(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        inside = np.ones(len(values), dtype=bool)
        for bound in self._bounds(values):
            inside &= bound
        return inside

    def sql_test(self, x: Column) -> Term:
        if self.low == self.high:
            return ~x.is_empty if self.low is None else x.equals(self.low)
        return every(self._bounds(x))

    def words(self) -> str:
        name, (lower, upper) = quoted(self.feature), self._signs
        if self.low == self.high:
            return f"{name} is {'not empty' if self.low is None else number(self.low)}"
        if self.high is None:
            return f"{name} {lower.replace('<', '>')} {number(self.low or 0)}"
        at_most = f"{name} {upper} {number(self.high)}"
        return at_most if self.low is None else f"{number(self.low)} {lower} {at_most}"

    def suits(self, feature: Feature) -> bool:
        low, high = self.low, self.high
        ordered = low is None or high is None or low < high or (low, self.closed) == (high, "both")
        return not feature.nominal and ordered and are_shares(self.if_missing)

    @property
    def _signs(self) -> tuple[str, str]:
        """Those of `low < x` and `x < high`."""
        left, right = self.closed in ("left", "both"), self.closed in ("right", "both")
        return "<=" if left else "<", "<=" if right else "<"

    def _bounds(self, x: Any) -> Iterator[Any]:
        """The comparisons, of an array or in SQL."""
        if self.low is not None:
            yield _COMPARISONS[self._signs[0]](self.low, x)
        if self.high is not None:
            yield _COMPARISONS[self._signs[1]](x, self.high)
