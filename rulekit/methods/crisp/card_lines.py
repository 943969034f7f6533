"""A card's lines: searched on the sample, and then held to what the whole table shows."""

import numpy as np

from rulekit.methods.crisp.card_search import CardSearch
from rulekit.methods.crisp.fitting import Fit, Goal, Line, Logistic, Squared, empty_fit
from rulekit.methods.crisp.premises import tightened
from rulekit.methods.crisp.problem import Problem
from rulekit.methods.crisp.ramps import Ramps


class CardLines:
    """Two classes have one output, the log odds of the positive one."""

    def __init__(self, problem: Problem) -> None:
        self.problem, training, sample = problem, problem.training, problem.sample
        outputs = [problem.positive] if len(training.classes) == 2 else slice(None)
        loss = Logistic() if training.classes else Squared()
        self.goal = Goal(loss, sample.targets.T[outputs], sample.weights)
        self.deviations = _deviations(problem.labels.T[outputs], training.weights)
        self.ramps = None
        if problem.columns and not training.classes:
            self.ramps = Ramps(problem.candidates, training.matrix[sample.rows])
        sampled = _deviations(sample.labels.T[outputs], sample.counts)
        self.search = CardSearch(problem.candidates, self.ramps, sampled, problem.limits)

    def best(self) -> Fit:
        if not self.problem.columns:
            return empty_fit(self.goal)
        found, fit = self.search.best(self.goal), empty_fit(self.goal)
        for line in filter(None, map(self._borne_out, found.lines)):
            if not any(line[::2] == other[::2] for other in fit.lines):
                fit = fit.adding(line, self.search.column(line))
        return fit.solved()

    def heights(self, line: Line) -> np.ndarray:
        """For each row of the whole table, the share of the line's points that it gets."""
        held = self.problem.holds(line.premise)
        if self.ramps and line.ramp:
            return held * self.ramps.height(line.ramp, self.problem.training.matrix)
        return held

    def _borne_out(self, line: Line) -> Line | None:
        """Without idle terms, and without points that go against the line's own rows."""
        reached = self.heights(line._replace(premise=())) > 0
        premise = tightened(
            line.premise, lambda terms: np.count_nonzero(self.problem.holds(terms) & reached)
        )
        rows = self.problem.holds(premise) & reached
        if rows.all():
            return line._replace(premise=premise) if line.ramp else None
        signs = np.array(line.signs) * (self.deviations @ rows * line.signs > 0)
        return Line(premise, tuple(signs.tolist()), line.ramp) if signs.any() else None


def _deviations(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted labels less their means, as outputs by rows."""
    return (
        (labels - np.average(labels, axis=1, weights=weights)[:, None]) * weights / weights.mean()
    )
