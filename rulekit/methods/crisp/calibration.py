"""From a card's totals to probabilities, fitted on the true labels after rounding."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logsumexp

from rulekit.methods.crisp.fitting import Fit, Goal, Line, Logistic
from rulekit.methods.crisp.rounding import round_share
from rulekit.rules.numbers import significant

# The table ends where fewer than this share of the rows, and of a class, lie beyond.
BEYOND_THE_TABLE = 0.005
TOP_WEIGHT, LEAST_WEIGHT = 100.0, 0.1
MOST_POINTS_BEHIND = 30
# The card was chosen on these rows, so they overstate it: a point may gain only this much worth.
MOST_GAIN = 1.1


def risk_table(
    totals: np.ndarray, positive: np.ndarray, weights: np.ndarray, unit: float
) -> tuple[tuple[int, ...], tuple[float, ...]]:
    """The totals at which the risk steps up, and the risks. `unit` is a point's log odds so far."""
    values, places = np.unique(totals, return_inverse=True)
    sizes, hits = (np.bincount(places, own) for own in (weights, weights * positive))
    slope, intercept = _logistic(values * unit, hits / sizes, sizes)
    low = values[_tail(sizes, sizes - hits)]
    high = values[::-1][_tail(sizes[::-1], hits[::-1])]
    steps = np.arange(min(low, high), high + 1)
    risks = np.array([round_share(r) for r in expit(intercept + slope * unit * steps).tolist()])
    rises = np.flatnonzero(np.diff(risks)) + 1
    return tuple(steps[rises].astype(int).tolist()), tuple(risks[[0, *rises]].tolist())


def _tail(sizes: np.ndarray, of_class: np.ndarray) -> int:
    """How many totals, from this end, share a band."""
    shares = (part.cumsum() / (part.sum() or 1) for part in (sizes, of_class))
    return int(min(np.searchsorted(share, BEYOND_THE_TABLE) for share in shares))


def _logistic(scores: np.ndarray, rates: np.ndarray, sizes: np.ndarray) -> tuple[float, float]:
    goal = Goal(Logistic(), rates[None], sizes)
    design = np.array([np.ones(len(scores)), scores])
    fit = Fit(goal, (Line((), (1,)),), design, np.zeros((2, 1))).solved()
    slope = min(float(fit.points[1, 0]), MOST_GAIN) if fit.lines else 0.0

    def loss(intercept: float) -> float:
        return float(goal.loss.at(intercept + slope * scores[None], goal.targets)[0] @ sizes)

    reach = 20 + slope * np.abs(scores).max()
    return slope, minimize_scalar(loss, bounds=(-reach, reach), method="bounded").x


def odds_table(
    totals: np.ndarray, y: np.ndarray, weights: np.ndarray, unit: float
) -> tuple[float, ...]:
    """The weight of a class by the points that it is behind. `totals` are rows by classes."""
    own = totals[np.arange(len(y)), y]

    def loss(worth: float) -> float:
        return float(weights @ (logsumexp(worth * totals, axis=1) - worth * own))

    bounds = unit / 4, unit * MOST_GAIN
    worth = minimize_scalar(loss, bounds=bounds, method="bounded", options={"xatol": unit / 100}).x
    behind = totals.max(axis=1, keepdims=True) - totals
    furthest = np.clip(behind.max(), 1, MOST_POINTS_BEHIND)
    odds = [TOP_WEIGHT]
    while len(odds) <= furthest and odds[-1] > LEAST_WEIGHT:
        share = np.exp(-worth * len(odds))
        if len(odds) == MOST_POINTS_BEHIND:  # the last entry stands for all that are further behind
            rows, classes = np.nonzero(behind >= MOST_POINTS_BEHIND)
            share = np.average(np.exp(-worth * behind[rows, classes]), weights=weights[rows])
        exact = max(TOP_WEIGHT * share, LEAST_WEIGHT)
        shorter = (significant(exact, digits) for digits in range(1 + (exact > 1), 17))
        odds.append(next(weight for weight in shorter if weight < odds[-1]))
    return tuple(odds)
