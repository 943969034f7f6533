"""Fuzzy conditions, which hold to a degree: trapezoids, Gaussians, soft bounds and grades."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

import numpy as np

from rulekit.rules.conditions.base import Condition, Smooth
from rulekit.rules.features import Feature
from rulekit.rules.numbers import are_shares, number, round_to_scale
from rulekit.rules.quoting import any_of, quoted
from rulekit.rules.sql.terms import Column, Term, call, case, greatest, least, total

# A smaller degree is float noise at the foot of a set, and counts as 0.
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
    """A named triangle or trapezoid, which the rules of a model share.

    The degree goes from 0 to 1 over `rise` and back to 0 over `fall`. Without one of them, that
    side stays at 1. On a nominal feature the corners are positions among its categories.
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


@dataclass(frozen=True, slots=True)
class Bell(Smooth):
    """A Gaussian with a sigma for each side of its centre. A side without one stays at 1.

    On a nominal feature the centre is a position among its categories.
    """

    feature: str
    centre: float
    below: float | None
    above: float | None
    kind: Literal["bell"] = "bell"

    formula = (
        "A condition with a centre and a sigma has degree exp(-((value - centre) / sigma)^2 / 2)."
    )
    reads_positions = True

    def log_degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        below, above = self.below or np.inf, self.above or np.inf
        sigma = below if below == above else np.where(values < self.centre, below, above)
        with np.errstate(over="ignore"):
            return -0.5 * ((values - self.centre) / sigma) ** 2

    def text(self) -> str:
        sigmas = [sigma for sigma in (self.below, self.above) if sigma]
        centre = number(round_to_scale(self.centre, min(sigmas, default=0), digits=2))
        if not self.below:
            return f"{quoted(self.feature)} is at most about {centre}"
        if not self.above:
            return f"{quoted(self.feature)} is at least about {centre}"
        return f"{quoted(self.feature)} is about {centre}"

    def definition(self) -> str:
        if self.below and self.below == self.above:
            return (
                f"{quoted(self.feature)}: centre {number(self.centre)}, sigma {number(self.below)}"
            )
        sides = {"below": self.below, "above": self.above}
        sigmas = [f"sigma {number(sigma)} {side}" for side, sigma in sides.items() if sigma]
        return ", ".join([f"{quoted(self.feature)}: centre {number(self.centre)}", *sigmas])

    def text_on(self, feature: Feature) -> str:
        """On categories the centre is a position, so the categories there are named."""
        if not (names := feature.categories):
            return self.text()
        centre = min(max(self.centre, 0), len(names) - 1)
        if abs(centre - round(centre)) <= 0.25:
            return f"{self.text()} (near {names[round(centre)]!r})"
        return f"{self.text()} (between {names[int(centre)]!r} and {names[int(centre) + 1]!r})"

    def suits(self, feature: Feature) -> bool:
        sigmas = (self.below, self.above)
        return feature.fill is not None and all(sigma is None or sigma > 0 for sigma in sigmas)

    def sql_log(self, x: Column, feature: Feature) -> Term:
        sigma = (
            self.below
            if self.below == self.above
            else case((x < self.centre, self.below), otherwise=self.above)
        )
        return call("COALESCE", call("POWER", (x - self.centre) / sigma, 2) * -0.5, 0.0)


@dataclass(frozen=True, slots=True)
class Ramp(Condition):
    """A bound with a linear edge: one side of a trapezoid.

    The degree is 1 as far as `full`, and falls linearly to 0 at `zero`. An empty cell has 0. The
    text gives the middle of that slope, where the degree is 1/2, and half its length.
    """

    feature: str
    full: float
    zero: float
    kind: Literal["ramp"] = "ramp"

    formula = (
        '"<= t (±w)" has degree 1 up to t - w, 0.5 at t and 0 from t + w, and is linear between. '
        '">= t (±w)" is its mirror image.'
    )

    def degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        on_slope = values.clip(min(self.full, self.zero), max(self.full, self.zero))
        return np.nan_to_num(abs(self.zero - on_slope) / abs(self.zero - self.full))

    def sql(self, x: Column, feature: Feature) -> Term:
        inside = self._within(x, self.full), 1.0
        on_slope = self._within(x, self.zero), (self.zero - x) / (self.zero - self.full)
        return case(inside, on_slope, otherwise=0.0)

    def holds(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        return self._within(values, self._middle_and_margin[0])

    def sql_holds(self, x: Column, feature: Feature) -> Term:
        return self._within(x, self._middle_and_margin[0])

    def text(self) -> str:
        middle, margin = map(number, self._middle_and_margin)
        return f"{quoted(self.feature)} {'<=' if self._upper else '>='} {middle} (±{margin})"

    def suits(self, feature: Feature) -> bool:
        return not feature.nominal and 0 < abs(self.zero - self.full) < math.inf

    @property
    def _upper(self) -> bool:
        return self.full < self.zero

    @property
    def _middle_and_margin(self) -> tuple[float, float]:
        """Computed in decimal, so that the middle of 0.1 and 0.2 equals a cell that holds 0.15."""
        full, zero = Decimal(number(self.full)), Decimal(number(self.zero))
        return float((full + zero) / 2), float(abs(zero - full) / 2)

    def _within(self, x: Any, bound: float) -> Any:
        """Whether `x`, an array or an SQL term, lies on the full side of `bound`."""
        return x <= bound if self._upper else x >= bound


@dataclass(frozen=True, slots=True)
class SoftRange(Smooth):
    """A range with soft ends: a logistic curve that rises at `low` times one that falls at `high`.

    An end is a pair of a threshold, where its curve is 1/2, and a width. None is an open end.
    `if_missing` is the degree of an empty cell that is not filled. The product of two curves is 1/2
    a little inside their thresholds; `between` has those two places, and is used only for printing.
    """

    feature: str
    low: tuple[float, float] | None
    high: tuple[float, float] | None
    if_missing: float | None = None
    between: tuple[float, float] | None = None
    kind: Literal["soft-range"] = "soft-range"

    formula = (
        '"above t width w" has degree 1 / (1 + exp((t - value) / w)), and "below t width w" has 1 '
        "minus that. A condition with both has their product."
    )

    @property
    def ends(self) -> list[tuple[float, float]]:
        """Thresholds and widths, with the falling curve's width made negative."""
        sides = ((self.low, 1), (self.high, -1))
        return [(end[0], sign * end[1]) for end, sign in sides if end]

    def log_degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        logs = np.zeros(len(values))
        with np.errstate(over="ignore"):
            for threshold, width in self.ends:
                shortfall = (threshold - values) / width
                logs -= np.maximum(shortfall, 0) + np.log1p(np.exp(-np.abs(shortfall)))
        if self.if_missing:
            logs[np.isnan(values)] = np.log(self.if_missing)
        return logs

    def text(self) -> str:
        or_empty = " (or is empty)" if (self.if_missing or 0) >= 0.5 else ""
        return f"{quoted(self.feature)} is {self._place()}{or_empty}"

    def _place(self) -> str:
        ends = self.between or [threshold for threshold, _ in self.ends]
        if len(ends) == 1:
            return f"{'above' if self.low else 'below'} about {number(ends[0])}"
        if ends[0] < ends[1]:
            return f"between about {number(ends[0])} and {number(ends[1])}"
        # In a model of format version 1, thresholds that have crossed leave a bump between them.
        middle = round_to_scale(sum(ends) / 2, min(abs(width) for _, width in self.ends), digits=2)
        return f"about {number(middle)}"

    def definition(self) -> str:
        parts = [
            f"{'above' if width > 0 else 'below'} {number(threshold)} width {number(abs(width))}"
            for threshold, width in self.ends
        ]
        if self.if_missing:
            parts.append(f"empty = {number(self.if_missing)}")
        return f"{quoted(self.feature)}: {', '.join(parts)}"

    def suits(self, feature: Feature) -> bool:
        widths = [end[1] for end in (self.low, self.high) if end]
        if feature.nominal or min(widths, default=0) <= 0:
            return False
        if self.between:
            pairs = zip(self.between, self.ends, strict=False)
            if len(widths) < 2 or any(abs(said - at) > abs(w) / 2 for said, (at, w) in pairs):
                return False
        return are_shares(self.if_missing) if self.if_missing else feature.fill is not None

    def sql_log(self, x: Column, feature: Feature) -> Term:
        shortfalls = ((threshold - x) / width for threshold, width in self.ends)
        tails = ((z, call("EXP", call("ABS", z) * -1)) for z in shortfalls)
        log = total(greatest([z, 0.0]) + call("LN", 1 + tail) for z, tail in tails) * -1
        when_empty = [(x.is_empty, float(np.log(self.if_missing)))] if self.if_missing else []
        return case(*when_empty, otherwise=log)


@dataclass(frozen=True, slots=True)
class Grades(Condition):
    """A soft condition on categories, on the two values of a numeric column, or on being empty.

    `grades` has a degree for each listed category or number, and `other` is the degree of the rest.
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
        """Names the values whose grades lie on the opposite side of 1/2 from `other`.

        If no grade is under 1/2, the condition only favours some values. It then says
        "preferably", and the border is halfway between the lowest and the highest grade.
        """
        levels = [grade for _, grade in self._all_grades()]
        subject, border = f"{quoted(self.feature)} is", 0.5
        if min(levels) >= 0.5:
            subject += " preferably"
            border = (min(levels) + max(levels)) / 2
        negated = self.other >= border
        named = [_label(value) for value, grade in self.grades if (grade >= border) != negated]
        if not named:
            return f"{subject} not empty" if negated else f"{subject} empty"
        or_empty = " (or is empty)" if (self.if_missing or 0) >= border else ""
        return f"{subject} {any_of(named, negated=negated)}{or_empty}"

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
