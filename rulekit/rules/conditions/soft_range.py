"""A range with soft thresholds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rulekit.rules.conditions.base import Smooth
from rulekit.rules.features import Feature
from rulekit.rules.numbers import number, round_to_scale
from rulekit.rules.quoting import quoted
from rulekit.rules.sql.terms import Column, Term, call, greatest, total


@dataclass(frozen=True, slots=True)
class SoftRange(Smooth):
    """The product of a logistic curve that rises at `low` and one that falls at `high`.

    An end is a threshold, where its curve is 1/2, and a width. None is an open end.
    """

    feature: str
    low: tuple[float, float] | None
    high: tuple[float, float] | None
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
        return logs

    def text(self) -> str:
        ends = [round_to_scale(threshold, abs(width), digits=1) for threshold, width in self.ends]
        if len(ends) == 1:
            side = "above" if self.low else "below"
            return f"{quoted(self.feature)} is {side} about {number(ends[0])}"
        if ends[0] < ends[1]:
            return (
                f"{quoted(self.feature)} is between about {number(ends[0])} and {number(ends[1])}"
            )
        # Thresholds that have crossed leave a bump between them.
        middle = round_to_scale(sum(ends) / 2, min(abs(width) for _, width in self.ends), digits=1)
        return f"{quoted(self.feature)} is about {number(middle)}"

    def definition(self) -> str:
        return f"{quoted(self.feature)}: " + ", ".join(
            f"{'above' if width > 0 else 'below'} {number(threshold)} width {number(abs(width))}"
            for threshold, width in self.ends
        )

    def suits(self, feature: Feature) -> bool:
        widths = [end[1] for end in (self.low, self.high) if end]
        return feature.fill is not None and not feature.nominal and min(widths, default=0) > 0

    def sql_log(self, x: Column, feature: Feature) -> Term:
        shortfalls = ((threshold - x) / width for threshold, width in self.ends)
        tails = ((z, call("EXP", call("ABS", z) * -1)) for z in shortfalls)
        return total(greatest([z, 0.0]) + call("LN", 1 + tail) for z, tail in tails) * -1
