"""What the conditions that hold or don't have in common."""

from abc import abstractmethod

import numpy as np

from rulekit.rules.conditions.base import Condition
from rulekit.rules.features import Feature
from rulekit.rules.numbers import number
from rulekit.rules.sql.terms import Column, Term, case


class Crisp(Condition):
    """`if_missing` is the degree of an empty cell that is not filled."""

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
        return self.words() + " (or is empty)" * (self.if_missing == 1)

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
