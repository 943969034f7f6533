"""A soft condition on categories."""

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
    """A degree for each listed category, and one for any `other`."""

    feature: str
    grades: tuple[tuple[str, float], ...]
    other: float
    kind: Literal["grades"] = "grades"

    def degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        grades = dict(self.grades)
        known = (grades.get(name, self.other) for name in feature.categories or ())
        # UNSEEN is -1, and so reads the last entry.
        return np.array([*known, self.other])[values.astype(np.intp)]

    def text(self) -> str:
        """Names the categories that lie across the middle grade from all the others."""
        levels = [self.other, *(grade for _, grade in self.grades)]
        middle = (min(levels) + max(levels)) / 2
        negated = self.other > middle
        names = [name for name, grade in self.grades if (grade > middle) != negated]
        mildly = "preferably " if min(levels) >= 0.5 else ""
        return f"{quoted(self.feature)} is {mildly}{any_of(names or [''], negated=negated)}"

    def definition(self) -> str:
        pairs = (*((quoted(name), grade) for name, grade in self.grades), ("any other", self.other))
        return f"{quoted(self.feature)}: " + ", ".join(
            f"{name} = {number(grade)}" for name, grade in pairs
        )

    def suits(self, feature: Feature) -> bool:
        grades = [self.other, *(grade for _, grade in self.grades)]
        return isinstance(feature.fill, str) and len(grades) > 1 and are_shares(*grades)

    def sql(self, x: Column, feature: Feature) -> Term:
        return case(*self.grades, of=x.category, otherwise=self.other)
