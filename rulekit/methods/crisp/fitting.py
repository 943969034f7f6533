"""A card's lines, and their points before rounding, fitted by Newton's method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit

from rulekit.methods.crisp.candidates import Premise
from rulekit.methods.crisp.ramps import Ramp

# The precision of a normal prior on each line's points, and on the starting points.
RIDGE = 0.3
START_RIDGE = 1e-4
MOST_STEPS = 25
CONVERGED = 0.02  # nats


class Line(NamedTuple):
    """`signs` gives each output 1 or -1 if the line must raise or lower it, and else 0."""

    premise: Premise
    signs: tuple[int, ...]
    ramp: Ramp | None = None


class Loss(Protocol):
    """Scores and targets are outputs by rows."""

    ridge: float

    def at(self, scores: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss in nats, and the predictions."""

    def curvature(self, predictions: np.ndarray) -> np.ndarray: ...


class Squared:
    ridge = 0.01

    def at(self, scores: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (scores[0] - targets[0]) ** 2 / 2, scores

    def curvature(self, predictions: np.ndarray) -> np.ndarray:
        return np.ones_like(predictions)


class Logistic:
    """One output is the log odds of a class. Several are the logits of a softmax."""

    ridge = RIDGE

    def at(self, scores: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(scores) == 1:
            softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
            return (softplus - targets * scores)[0], expit(scores)
        scores = scores - scores.max(axis=0)
        odds = np.exp(scores)
        total = odds.sum(axis=0)
        return np.log(total) - (targets * scores).sum(axis=0), odds / total

    def curvature(self, predictions: np.ndarray) -> np.ndarray:
        return predictions * (1 - predictions)


@dataclass(frozen=True)
class Goal:
    """What points are fitted to."""

    loss: Loss
    targets: np.ndarray  # outputs by rows
    weights: np.ndarray


@dataclass(frozen=True)
class Fit:
    """Row 0 of `design` and of `points` is the start, and row i + 1 is line i."""

    goal: Goal
    lines: tuple[Line, ...]
    design: np.ndarray  # 1 + lines by rows: how many times each row gets the line's points
    points: np.ndarray  # 1 + lines by outputs

    @cached_property
    def signs(self) -> np.ndarray:
        return np.array([(1,) * self.points.shape[1], *(line.signs for line in self.lines)])

    @cached_property
    def free(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and output of each of the `points` that is fitted, by output."""
        outputs, rows = np.nonzero(self.signs.T)
        return rows, outputs

    @cached_property
    def ridges(self) -> np.ndarray:
        return np.where(self.free[0] == 0, START_RIDGE, self.goal.loss.ridge)

    @cached_property
    def _evaluated(self) -> tuple[float, np.ndarray]:
        losses, predictions = self.goal.loss.at(self.points.T @ self.design, self.goal.targets)
        penalty = self.ridges @ self.points[self.free] ** 2 / 2
        return float(losses @ self.goal.weights + penalty), predictions

    @property
    def loss(self) -> float:
        return self._evaluated[0]

    @cached_property
    def residuals(self) -> np.ndarray:
        return (self.goal.targets - self._evaluated[1]) * self.goal.weights

    @cached_property
    def curvatures(self) -> np.ndarray:
        return self.goal.loss.curvature(self._evaluated[1]) * self.goal.weights

    @cached_property
    def hessian(self) -> np.ndarray:
        """Of the loss, by the free points."""
        rows, outputs = self.free
        if self.points.shape[1] == 1:
            return (self.design * self.curvatures) @ self.design.T + np.diag(self.ridges)
        design = self.design[rows] * np.sqrt(self.goal.weights)
        expected = design * self._evaluated[1][outputs]
        within = (expected @ design.T) * (outputs[:, None] == outputs)
        return within - expected @ expected.T + np.diag(self.ridges)

    def solved(self) -> "Fit":
        """With the best points. Any that go against their sign are taken off their line."""
        fit = self._converged()
        while (against := (fit.points * fit.signs)[1:]).min(initial=0) < 0:
            line, output = np.unravel_index(against.argmin(), against.shape)
            fit = fit.silenced([(int(line), int(output))])._converged()
        return fit

    def _converged(self) -> "Fit":
        fit = self
        for _ in range(MOST_STEPS):
            gradient = (fit.design @ fit.residuals.T)[fit.free] - fit.ridges * fit.points[fit.free]
            step = np.zeros_like(fit.points)
            step[fit.free] = np.linalg.solve(fit.hessian, gradient)
            if gradient @ step[fit.free] / 2 < CONVERGED:
                break
            for _ in range(MOST_STEPS):
                if (moved := replace(fit, points=fit.points + step)).loss <= fit.loss:
                    break
                step /= 2
            fit = moved
        return fit

    def adding(self, line: Line, column: np.ndarray) -> "Fit":
        points = np.vstack([self.points, np.zeros(self.points.shape[1])])
        return Fit(self.goal, (*self.lines, line), np.vstack([self.design, column]), points)

    def silenced(self, entries: Sequence[tuple[int, int]]) -> "Fit":
        """Without these lines' points for these outputs, and without lines that have none left."""
        signs, points = self.signs.copy(), self.points.copy()
        for line, output in entries:
            signs[line + 1, output] = points[line + 1, output] = 0
        kept = signs.any(axis=1)
        lines = [
            line._replace(signs=tuple(own))
            for line, own in zip(self.lines, signs[1:].tolist(), strict=True)
            if any(own)
        ]
        return Fit(self.goal, tuple(lines), self.design[kept], points[kept])

    def dropping(self, line: int) -> "Fit":
        return self.silenced([(line, output) for output in range(self.points.shape[1])])

    def worths(self) -> np.ndarray:
        """How much the loss would rise without each line, with the others refitted (Wald)."""
        covariance, points = np.linalg.inv(self.hessian), self.points[self.free]
        worths = np.empty(len(self.lines))
        for line in range(len(self.lines)):
            own = np.flatnonzero(self.free[0] == line + 1)
            worths[line] = points[own] @ np.linalg.solve(covariance[np.ix_(own, own)], points[own])
        return worths / 2


def empty_fit(goal: Goal) -> Fit:
    outputs, rows = goal.targets.shape
    return Fit(goal, (), np.ones((1, rows)), np.zeros((1, outputs))).solved()
