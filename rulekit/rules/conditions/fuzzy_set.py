"""Named triangular and trapezoidal sets, which the rules of a model share."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rulekit.rules.conditions.base import Condition
from rulekit.rules.features import Feature
from rulekit.rules.numbers import number
from rulekit.rules.quoting import quoted
from rulekit.rules.sql.terms import Column, Term, case, greatest, least, total

NEGLIGIBLE = 1e-9

_SET_NAMES = {
    1: ["any"],
    2: ["low", "high"],
    3: ["low", "medium", "high"],
    4: ["very low", "low", "high", "very high"],
    5: ["very low", "low", "medium", "high", "very high"],
}


def set_names(count: int) -> list[str]:
    """Plain names for `count` sets, from the lowest up."""
    return _SET_NAMES.get(count) or [f"level {level + 1} of {count}" for level in range(count)]


@dataclass(frozen=True, slots=True)
class FuzzySet(Condition):
    """Goes from 0 to 1 over `rise` and back to 0 over `fall`. Without one, that side stays at 1.

    On a nominal feature the corners are positions among its categories.
    """

    feature: str
    label: str
    rise: tuple[float, float] | None
    fall: tuple[float, float] | None
    kind: Literal["fuzzy-set"] = "fuzzy-set"

    shared_under = "Fuzzy sets (linear between the corners)"
    reads_positions = True

    @property
    def tops(self) -> tuple[float, ...]:
        return (self.rise or ())[1:] + (self.fall or ())[:1]

    def degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        degree = np.ones(len(values))
        if self.rise:
            np.minimum(degree, (values - self.rise[0]) / (self.rise[1] - self.rise[0]), out=degree)
        if self.fall:
            np.minimum(degree, (self.fall[1] - values) / (self.fall[1] - self.fall[0]), out=degree)
        return np.where(degree > NEGLIGIBLE, degree, 0.0)

    def distance(self, values: np.ndarray) -> np.ndarray:
        """How far each value lies from the top, in lengths of the slope on its side."""
        distance = np.zeros(len(values))
        if self.rise:
            distance += np.maximum(self.rise[1] - values, 0) / (self.rise[1] - self.rise[0])
        if self.fall:
            distance += np.maximum(values - self.fall[0], 0) / (self.fall[1] - self.fall[0])
        return distance

    def text(self) -> str:
        return f"{quoted(self.feature)} is {self.label}"

    def definition(self) -> str:
        return f"{self.text()}: {self._corners()}"

    def _corners(self) -> str:
        if self.rise and self.fall:
            start, top, top_end, end = map(number, (*self.rise, *self.fall))
            plateau = f"at {top}" if top == top_end else f"from {top} to {top_end}"
            return f"0 at {start}, 1 {plateau}, 0 at {end}"
        if self.rise:
            return f"0 at {number(self.rise[0])}, 1 from {number(self.rise[1])} up"
        if self.fall:
            return f"1 up to {number(self.fall[0])}, 0 at {number(self.fall[1])}"
        return "1 everywhere"

    def suits(self, feature: Feature) -> bool:
        slopes = filter(None, (self.rise, self.fall))
        readable = feature.fill is not None or not feature.nominal
        return readable and all(start < end for start, end in slopes)

    def sql(self, x: Column, feature: Feature) -> Term:
        lowest = least([1.0, *self._sql_slopes(x)])
        when_empty = [(x.is_empty, 0.0)] if feature.fill is None else []
        return case(*when_empty, (lowest > NEGLIGIBLE, lowest), otherwise=0.0)

    def sql_distance(self, x: Term) -> Term:
        return total(greatest([1 - height, 0.0]) for height in self._sql_slopes(x))

    def _sql_slopes(self, x: Term) -> list[Term]:
        rise, fall = self.rise, self.fall
        slopes = [(x - rise[0]) / (rise[1] - rise[0])] if rise else []
        return [*slopes, (fall[1] - x) / (fall[1] - fall[0])] if fall else slopes
