"""A Gaussian condition."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rulekit.rules.conditions.base import Smooth
from rulekit.rules.features import Feature
from rulekit.rules.numbers import number, round_to_scale
from rulekit.rules.quoting import quoted
from rulekit.rules.sql.terms import Column, Term, call, case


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
        sigma = np.where(values < self.centre, self.below or np.inf, self.above or np.inf)
        with np.errstate(over="ignore"):
            return -0.5 * ((values - self.centre) / sigma) ** 2

    def text(self) -> str:
        sigmas = [sigma for sigma in (self.below, self.above) if sigma]
        centre = number(round_to_scale(self.centre, min(sigmas, default=0), digits=2))
        side = "at most " if not self.below else "at least " if not self.above else ""
        return f"{quoted(self.feature)} is {side}about {centre}"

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
