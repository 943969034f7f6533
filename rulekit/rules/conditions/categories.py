"""The cell is a named category, one of a few, or none of them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rulekit.rules.conditions.crisp import Crisp
from rulekit.rules.features import Feature
from rulekit.rules.numbers import are_shares
from rulekit.rules.quoting import any_of, quoted
from rulekit.rules.sql.terms import Column, Term


@dataclass(frozen=True, slots=True)
class Is(Crisp):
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
    """If `negated`, it holds for every other category, a new one too."""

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
