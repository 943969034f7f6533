"""The cell is empty, or is not."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rulekit.rules.conditions.base import Condition
from rulekit.rules.conditions.crisp import Crisp
from rulekit.rules.features import Feature
from rulekit.rules.quoting import quoted
from rulekit.rules.sql.terms import Column, Term, case


@dataclass(frozen=True, slots=True)
class IsEmpty(Condition):
    """For a feature whose empty cells are not filled."""

    feature: str
    negated: bool = False
    kind: Literal["empty"] = "empty"

    formula = Crisp.formula

    def degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        return (np.isnan(values) != self.negated).astype(float)

    def text(self) -> str:
        return f"{quoted(self.feature)} is {'not ' * self.negated}empty"

    def suits(self, feature: Feature) -> bool:
        return feature.fill is None

    def sql_holds(self, x: Column, feature: Feature) -> Term:
        return ~x.is_empty if self.negated else x.is_empty

    def sql(self, x: Column, feature: Feature) -> Term:
        return case((self.sql_holds(x, feature), 1.0), otherwise=0.0)
