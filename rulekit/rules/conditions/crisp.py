"""Crisp conditions, which hold or don't: on categories, on empty cells and on intervals."""

import operator
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rulekit.rules.conditions.base import Condition
from rulekit.rules.features import Feature
from rulekit.rules.numbers import are_shares, number
from rulekit.rules.quoting import any_of, quoted
from rulekit.rules.sql.terms import Column, Term, case, every


class Crisp(Condition):
    """A condition of degree 1 or 0. An empty cell that is not filled gets `if_missing`."""

    __slots__ = ()
    if_missing: float
    formula = "A plain condition has degree 1 if it holds, else 0."

    @abstractmethod
    def test(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        """Whether each value that is not empty meets the condition."""

    @abstractmethod
    def sql_test(self, x: Column) -> Term:
        """`test` in SQL. It must not be true of NULL."""

    @abstractmethod
    def words(self) -> str:
        """`test` as it is read aloud."""

    def text(self) -> str:
        return f"{self.words()} (or is empty)" if self.if_missing == 1 else self.words()

    def holds(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        return np.where(np.isnan(values), self.if_missing == 1, self.test(values, feature))

    def degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        return np.where(np.isnan(values), self.if_missing, self.test(values, feature))

    def sql_holds(self, x: Column, feature: Feature) -> Term:
        return self.sql_test(x) | x.is_empty if self.if_missing == 1 else self.sql_test(x)

    def sql(self, x: Column, feature: Feature) -> Term:
        when_empty = [(x.is_empty, self.if_missing)] if self.if_missing else []
        return case((self.sql_test(x), 1.0), *when_empty, otherwise=0.0)

    def definition(self) -> str | None:
        when_empty = f"{self.text()}: degree {number(self.if_missing)} if the cell is empty"
        return when_empty if 0 < self.if_missing < 1 else None


@dataclass(frozen=True, slots=True)
class Is(Crisp):
    """The cell holds the category `value`."""

    feature: str
    value: str
    if_missing: float = 0.0
    kind: Literal["is"] = "is"

    def test(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        return values == feature.code(self.value)

    def sql_test(self, x: Column) -> Term:
        return x.category.equals(self.value)

    def words(self) -> str:
        return f"{quoted(self.feature)} is {quoted(self.value)}"

    def suits(self, feature: Feature) -> bool:
        return self.value in feature.codes and are_shares(self.if_missing)


@dataclass(frozen=True, slots=True)
class OneOf(Crisp):
    """The cell holds one of `values` or, if `negated`, any other category, even a new one."""

    feature: str
    values: tuple[str, ...]
    negated: bool = False
    if_missing: float = 0.0
    kind: Literal["one-of"] = "one-of"

    def test(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        return np.isin(values, list(map(feature.code, self.values)), invert=self.negated)

    def sql_test(self, x: Column) -> Term:
        return ~x.category.among(self.values) if self.negated else x.category.among(self.values)

    def words(self) -> str:
        return f"{quoted(self.feature)} is {any_of(self.values, negated=self.negated)}"

    def suits(self, feature: Feature) -> bool:
        known = all(value in feature.codes for value in self.values)
        return known and bool(self.values) and are_shares(self.if_missing)


@dataclass(frozen=True, slots=True)
class IsEmpty(Condition):
    """The cell is empty or, if `negated`, is not. The feature must have no `fill`."""

    feature: str
    negated: bool = False
    kind: Literal["empty"] = "empty"

    formula = Crisp.formula

    def degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        return (np.isnan(values) != self.negated).astype(float)

    def text(self) -> str:
        return f"{quoted(self.feature)} is {'not empty' if self.negated else 'empty'}"

    def suits(self, feature: Feature) -> bool:
        return feature.fill is None

    def sql_holds(self, x: Column, feature: Feature) -> Term:
        return ~x.is_empty if self.negated else x.is_empty

    def sql(self, x: Column, feature: Feature) -> Term:
        return case((self.sql_holds(x, feature), 1.0), otherwise=0.0)


_COMPARISONS = {"<": operator.lt, "<=": operator.le}


@dataclass(frozen=True, slots=True)
class Interval(Crisp):
    """The cell's number lies between `low` and `high`, either of which may be None for no bound.

    `closed` names the bounds that belong to the interval.
    """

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
        """The signs between `low` and the value, and between the value and `high`."""
        left, right = self.closed in ("left", "both"), self.closed in ("right", "both")
        return "<=" if left else "<", "<=" if right else "<"

    def _bounds(self, x: Any) -> Iterator[Any]:
        """The comparison with each bound. `x` is an array or an SQL term."""
        if self.low is not None:
            yield _COMPARISONS[self._signs[0]](self.low, x)
        if self.high is not None:
            yield _COMPARISONS[self._signs[1]](x, self.high)
