"""A soft condition on categories."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rulekit.rules.conditions.base import Condition
from rulekit.rules.features import Feature
from rulekit.rules.numbers import are_shares, number
from rulekit.rules.sql.terms import Term, case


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
        if negated and len(names) > 1:
            return f"{self.feature} is {mildly}neither {' nor '.join(names)}"
        return f"{self.feature} is {mildly}{'not ' if negated else ''}{' or '.join(names)}"

    def definition(self) -> str:
        pairs = (*self.grades, ("any other", self.other))
        return f"{self.feature}: " + ", ".join(f"{name} = {number(grade)}" for name, grade in pairs)

    def suits(self, feature: Feature) -> bool:
        grades = [self.other, *(grade for _, grade in self.grades)]
        return isinstance(feature.fill, str) and len(grades) > 1 and are_shares(*grades)

    def sql(self, x: Term, feature: Feature) -> Term:
        known = ((feature.code(name), g) for name, g in self.grades if name in feature.codes)
        return case(*known, of=x, otherwise=self.other)
