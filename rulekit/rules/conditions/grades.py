"""A soft condition on categories, on the two values of a numeric column, or on being empty."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rulekit.rules.conditions.base import Condition
from rulekit.rules.features import Feature
from rulekit.rules.numbers import are_shares, number
from rulekit.rules.quoting import any_of, quoted
from rulekit.rules.sql.terms import Column, Term, case


@dataclass(frozen=True, slots=True)
class Grades(Condition):
    """A degree for each listed category or number, and one for any `other`.

    `if_missing` is the degree of an empty cell that is not filled.
    """

    feature: str
    grades: tuple[tuple[str | float, float], ...]
    other: float
    if_missing: float | None = None
    kind: Literal["grades"] = "grades"

    def degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        empty, grades = np.isnan(values), dict(self.grades)
        if feature.categories is None:
            degrees = np.full(len(values), float(self.other))
            for value, grade in self.grades:
                degrees[values == value] = grade
        else:
            known = (grades.get(name, self.other) for name in feature.categories)
            # UNSEEN is -1, and so reads the last entry.
            degrees = np.array([*known, self.other])[np.where(empty, 0, values).astype(np.intp)]
        return np.where(empty, self.if_missing or 0.0, degrees)

    def text(self) -> str:
        """Names the values whose grades lie across 1/2 from that of any other.

        If no grade is under 1/2, the condition only tilts its rule, and the middle grade serves.
        """
        name, levels = quoted(self.feature), [grade for _, grade in self._all_grades()]
        mild = min(levels) >= 0.5
        border = (min(levels) + max(levels)) / 2 if mild else 0.5
        negated = self.other >= border
        named = [_label(value) for value, grade in self.grades if (grade >= border) != negated]
        if not named:
            return f"{name} is {'preferably ' * mild}{'not ' * negated}empty"
        or_empty = " (or is empty)" * ((self.if_missing or 0) >= border)
        return f"{name} is {'preferably ' * mild}{any_of(named, negated=negated)}{or_empty}"

    def definition(self) -> str:
        grades = (f"{name} = {number(grade)}" for name, grade in self._all_grades())
        return f"{quoted(self.feature)}: {', '.join(grades)}"

    def _all_grades(self) -> list[tuple[str, float]]:
        listed = [(quoted(_label(value)), grade) for value, grade in self.grades]
        empty = [] if self.if_missing is None else [("empty", self.if_missing)]
        return [*listed, *empty, ("any other", self.other)]

    def suits(self, feature: Feature) -> bool:
        levels = [grade for _, grade in self._all_grades()]
        typed = all(isinstance(value, str) == feature.nominal for value, _ in self.grades)
        reads_empty = (feature.fill is None) == (self.if_missing is not None)
        return typed and reads_empty and len(levels) > 1 and are_shares(*levels)

    def sql(self, x: Column, feature: Feature) -> Term:
        when_empty = [] if self.if_missing is None else [(x.is_empty, self.if_missing)]
        return case(*when_empty, otherwise=case(*self.grades, of=x.category, otherwise=self.other))


def _label(value: str | float) -> str:
    return value if isinstance(value, str) else number(value)
