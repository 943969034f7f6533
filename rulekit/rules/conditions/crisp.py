"""Conditions that hold or don't."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rulekit.rules.conditions.base import Condition
from rulekit.rules.features import Feature
from rulekit.rules.numbers import are_shares, number
from rulekit.rules.sql.terms import Term, case, every


class Crisp(Condition):
    """`if_missing` is the degree of an empty cell that is not filled."""

    __slots__ = ()
    if_missing: float
    formula = "A plain condition has degree 1 if it holds, else 0."

    @abstractmethod
    def test(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        """Whether each value that is not empty meets the condition."""

    @abstractmethod
    def sql_test(self, x: Term, feature: Feature) -> Term: ...

    def degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        return np.where(np.isnan(values), self.if_missing, self.test(values, feature))

    def sql(self, x: Term, feature: Feature) -> Term:
        return case((x.is_null(), self.if_missing), (self.sql_test(x, feature), 1.0), otherwise=0.0)

    def definition(self) -> str | None:
        when_empty = f"{self.text()}: degree {number(self.if_missing)} if the cell is empty"
        return when_empty if self.if_missing else None


@dataclass(frozen=True, slots=True)
class Is(Crisp):
    feature: str
    value: str
    if_missing: float = 0.0
    kind: Literal["is"] = "is"

    def test(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        return values == feature.code(self.value)

    def sql_test(self, x: Term, feature: Feature) -> Term:
        return x.equals(feature.code(self.value))

    def text(self) -> str:
        return f"{self.feature} is {self.value}"

    def suits(self, feature: Feature) -> bool:
        return self.value in feature.codes and are_shares(self.if_missing)


@dataclass(frozen=True, slots=True)
class Interval(Crisp):
    """low < value <= high, where None is an open end."""

    feature: str
    low: float | None
    high: float | None
    if_missing: float = 0.0
    kind: Literal["interval"] = "interval"

    def test(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        low = -np.inf if self.low is None else self.low
        high = np.inf if self.high is None else self.high
        return (values > low) & (values <= high)

    def sql_test(self, x: Term, feature: Feature) -> Term:
        tests = [] if self.low is None else [x > self.low]
        return every(tests if self.high is None else [*tests, x <= self.high])

    def text(self) -> str:
        if self.high is None:
            return f"{self.feature} > {number(-np.inf if self.low is None else self.low)}"
        at_most = f"{self.feature} <= {number(self.high)}"
        return at_most if self.low is None else f"{number(self.low)} < {at_most}"

    def suits(self, feature: Feature) -> bool:
        ordered = self.low is None or self.high is None or self.low < self.high
        return not feature.nominal and ordered and are_shares(self.if_missing)
