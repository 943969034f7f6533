"""The choice of a card's lines."""

import math
from dataclasses import replace

import numpy as np

from rulekit.methods.crisp.candidates import Candidates, Premise
from rulekit.methods.crisp.fitting import Fit, Goal, Line, empty_fit
from rulekit.methods.crisp.premises import (
    NOTHING,
    Limits,
    PremiseSearch,
    lean_of,
)
from rulekit.methods.crisp.ramps import Ramp, Ramps

# Each round grows the card to this many times its budget, then prunes and revises it.
ROUNDS = (1.5, 1.3)
MOST_CLASSES_IN_A_LINE = 3
# In units of the price of a plain condition.
PRICE_OF_A_LINE = 1.0
PRICE_OF_A_CLASS = 0.7
# Of a line and its opposite, the one that holds for fewer rows is easier to read.
PRICE_OF_HOLDING_ALWAYS = 1.0


class LineObjective:
    """The gain of a Newton step on a new line's points, with all other points refitted.

    With gradient g, curvature H and the card's lines as columns of Q, a line q gains
    (q.g)^2 / 2 (q'Hq - |U'q|^2 + ridge), where U = H Q L^-T and L L' = Q'HQ + ridge.
    With several outputs, each is reckoned alone, and the line takes the best few.
    """

    def __init__(self, fit: Fit, deviations: np.ndarray, price: float) -> None:
        self.outputs, self.rows = fit.residuals.shape
        self.ridge, self.price = fit.goal.loss.ridge, price
        rows, outputs = fit.free
        projections = []
        for output, curvature in enumerate(fit.curvatures):
            design = fit.design[rows[outputs == output]]
            weighted = design * curvature
            factor = np.linalg.cholesky(
                weighted @ design.T + np.diag(fit.ridges[outputs == output])
            )
            projections.append(np.linalg.inv(factor) @ weighted)
        parts = [np.ones((1, self.rows)), deviations, fit.curvatures, fit.residuals, *projections]
        self.values = np.ascontiguousarray(np.concatenate(parts, dtype=np.float32).T)
        self._owners = (np.arange(self.outputs)[:, None] == outputs).astype(np.float32)

    def _parts(self, sums: np.ndarray) -> tuple[np.ndarray, ...]:
        """The deviations, curvatures, residuals and projections."""
        k = self.outputs
        return (
            sums[1 : 1 + k],
            sums[1 + k : 1 + 2 * k],
            sums[1 + 2 * k : 1 + 3 * k],
            sums[1 + 3 * k :],
        )

    def output_gains(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gains and residuals, as outputs by lines."""
        deviations, curvatures, residuals, projections = self._parts(sums)
        # The share of the curvature keeps rounding errors from passing for a new direction.
        free = np.maximum(curvatures - self._owners @ projections**2, curvatures * 1e-3)
        gains = residuals**2 / (2 * (np.abs(free) + self.ridge))
        # Points never go against the line's own rows.
        gains *= (deviations * residuals > 0) | (sums[0] == self.rows)
        return gains, residuals

    def gains(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gains, residuals = self.output_gains(sums)
        if self.outputs > 1:
            gains = np.maximum(gains - self.price * PRICE_OF_A_CLASS, 0)
            if self.outputs > self._most_classes + 1:
                gains = np.sort(gains, axis=0)[-self._most_classes :]
            else:
                gains[0] -= gains.min(axis=0)
        return gains.sum(axis=0) - self.price * breadth_price(sums[0] / self.rows), np.sign(
            residuals[0]
        )

    def effects(self, histogram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        _, curvatures, residuals, _ = self._parts(histogram.T)
        return residuals.T, curvatures.T

    def signs(self, held: np.ndarray) -> tuple[int, ...]:
        """The outputs that a line on these rows gives points to, by their signs."""
        gains, residuals = self.output_gains((held.astype(np.float32) @ self.values)[:, None])
        best = np.argsort(-gains[:, 0], kind="stable")[: self._most_classes]
        best = best[gains[best, 0] > self.price * PRICE_OF_A_CLASS * (self.outputs > 1)]
        signs = np.zeros(self.outputs, dtype=int)
        signs[best] = np.sign(residuals[best, 0])
        return tuple(signs.tolist())

    @property
    def _most_classes(self) -> int:
        return max(1, min(MOST_CLASSES_IN_A_LINE, self.outputs - 1))


class RampObjective(LineObjective):
    """The same for a line whose points are multiplied by a ramp's height. It has one output."""

    def __init__(self, plain: LineObjective, height: np.ndarray) -> None:
        vars(self).update(vars(plain))
        self.values = plain.values * height[:, None].astype(np.float32)
        self.values[:, :2] = plain.values[:, :2] * (height > 0)[:, None]
        self.values[:, 2] *= height
        self.price = 0.0


def breadth_price(share: np.ndarray) -> np.ndarray:
    return PRICE_OF_HOLDING_ALWAYS * np.maximum(2 * share - 1, 0)


class CardSearch:
    """Grows a card past its budget, drops the lines that pay least, and searches each anew."""

    def __init__(
        self,
        candidates: Candidates,
        ramps: Ramps | None,
        deviations: np.ndarray,
        limits: Limits,
    ) -> None:
        """`deviations` (outputs by rows) are the weighted labels less their means."""
        self.candidates, self.limits, self.deviations = candidates, limits, deviations
        self.ramps = ramps if ramps and ramps.ramps else None

    def best(self, goal: Goal) -> Fit:
        best = empty_fit(goal)
        for excess in ROUNDS:
            grown = self._grown(best, math.ceil(excess * self.limits.rules))
            if grown is best:
                break
            if len(grown.lines) > self.limits.rules and not best.lines:
                grown = self._revised(grown)
            best = min(best, self._pruned(self._revised(self._pruned(grown))), key=self.cost)
        return best

    def cost(self, fit: Fit) -> float:
        """The loss and the price of the card's size."""
        price = self.candidates.total_price(line.premise for line in fit.lines)
        return fit.loss + self.limits.price * (price + self._line_prices(fit).sum())

    def _line_prices(self, fit: Fit) -> np.ndarray:
        """Beyond those of their conditions."""
        breadths = breadth_price(fit.design[1:].mean(axis=1))
        classes = np.count_nonzero(fit.signs[1:], axis=1) * (fit.signs.shape[1] > 1)
        own = [line.ramp.price if line.ramp else breadths[n] for n, line in enumerate(fit.lines)]
        return PRICE_OF_A_LINE + PRICE_OF_A_CLASS * classes + own

    def _grown(self, fit: Fit, lines: int) -> Fit:
        for _ in range(2 * lines):
            if len(fit.lines) >= lines:
                break
            larger = self._with(fit, self._best_line(fit))
            if self.cost(larger) >= self.cost(fit):
                break
            fit = larger
        return fit

    def _pruned(self, fit: Fit) -> Fit:
        while fit.lines:
            prices = [self.candidates.total_price([line.premise]) for line in fit.lines]
            profits = fit.worths() - self.limits.price * (self._line_prices(fit) + prices)
            smaller = fit.dropping(int(profits.argmin())).solved()
            if len(fit.lines) <= self.limits.rules and self.cost(smaller) > self.cost(fit):
                break
            fit = smaller
        return fit

    def _revised(self, fit: Fit) -> Fit:
        for line in fit.lines:
            if line in fit.lines:
                rest = fit.dropping(fit.lines.index(line)).solved()
                if (new := self._best_line(rest, line)) != line:
                    fit = min(fit, self._with(rest, new), key=self.cost)
        return fit

    def _with(self, fit: Fit, line: Line | None) -> Fit:
        return fit.adding(line, self.column(line)).solved() if line else fit

    def column(self, line: Line) -> np.ndarray:
        held = self.candidates.holds(line.premise)
        return held * self.ramps.height(line.ramp) if self.ramps and line.ramp else held * 1.0

    def _best_line(self, fit: Fit, start: Line | None = None) -> Line | None:
        """The best line to add: a new one, or one a few moves from `start`."""
        objective = LineObjective(fit, self.deviations, self.limits.price)
        others = [line.premise for line in fit.lines]
        search = PremiseSearch(self.candidates, objective, self.limits, others)
        if start is None:
            found = search.best()
        else:
            found = search.improved(start.premise) if start.premise else NOTHING
        options: list[tuple[float, Line | None]] = []
        if found.premise:
            signs = objective.signs(self.candidates.holds(found.premise))
            options.append((found.profit, Line(found.premise, signs)))
        if self.ramps:
            seeds = {(), found.premise, start.premise if start else ()}
            options += [self._ramp_line(objective, others, seed) for seed in sorted(seeds)]
        _, line = max(options, key=lambda option: option[0], default=(0, None))
        return line if line and any(line.signs) else None

    def _ramp_line(
        self, objective: LineObjective, others: list[Premise], premise: Premise
    ) -> tuple[float, Line | None]:
        """The best ramp for the premise, then the best premise for that ramp, and its profit."""
        assert self.ramps
        if not (ramp := self._best_ramp(objective, premise)):
            return -np.inf, None
        height = self.ramps.height(ramp)
        scaled = RampObjective(objective, height)
        lean = int(self.ramps.columns[ramp.column].direction)
        limits = replace(self.limits, conditions=self.limits.conditions - 1)
        search = PremiseSearch(self.candidates, scaled, limits, others, lean, barred=ramp.column)
        found = search.improved(premise)
        held = self.candidates.holds(found.premise)
        line = Line(found.premise, scaled.signs(held), ramp)
        return found.profit - self.limits.price * ramp.price, line

    def _best_ramp(self, objective: LineObjective, premise: Premise) -> Ramp | None:
        assert self.ramps
        ramps, rows = self.ramps, np.flatnonzero(self.candidates.holds(premise))
        histogram = self.candidates.histogram(rows, objective.values).astype(float)
        sums = (ramps.heights @ histogram).T
        sums[:2] = (ramps.reached @ histogram[:, :2]).T
        sums[2] = ramps.squares @ histogram[:, 2]
        gains, residuals = objective.output_gains(sums)
        direction = np.sign(residuals[0])
        # A slope, too, must agree with the rows that it is about.
        trend = ramps.heights @ histogram[:, 1] - ramps.heights @ histogram[:, 2] * (
            objective.values[rows, 1].sum() / objective.values[rows, 2].sum()
        )
        allowed = (sums[0] >= self.limits.rows) & (trend * direction > 0)
        allowed &= (ramps.lean * direction >= 0) & (lean_of(premise) * direction >= 0)
        allowed &= ~np.isin(ramps.column, [term.column for term in premise])
        if not allowed.any() or len({term.column for term in premise}) >= self.limits.conditions:
            return None
        profits = np.where(allowed, gains[0] - self.limits.price * ramps.price, -np.inf)
        return ramps.ramps[profits.argmax()]
