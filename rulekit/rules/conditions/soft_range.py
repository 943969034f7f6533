"""A range with soft thresholds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rulekit.rules.conditions.base import Smooth
from rulekit.rules.features import Feature
from rulekit.rules.numbers import are_shares, number, round_to_scale
from rulekit.rules.quoting import quoted
from rulekit.rules.sql.terms import Column, Term, call, case, greatest, total


@dataclass(frozen=True, slots=True)
class SoftRange(Smooth):
    """The product of a logistic curve that rises at `low` and one that falls at `high`.

    An end is a threshold, where its curve is 1/2, and a width. None is an open end. `if_missing` is
    the degree of an empty cell that is not filled. The product of two curves is 1/2 a little inside
    their thresholds: `between` has those two places, for the words alone.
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
        or_empty = " (or is empty)" * ((self.if_missing or 0) >= 0.5)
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
        parts += [f"empty = {number(self.if_missing)}"] if self.if_missing else []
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
