"""Points, amounts and probabilities that are short to write."""

import math
from dataclasses import replace

import numpy as np

from rulekit.methods.crisp.fitting import Fit
from rulekit.rules.numbers import significant

MOST_POINTS = 9
# The largest line is tried at each of these. Past MOST_POINTS it is cut short, for finer others.
LARGEST_POINTS = (1, 2, 3, 3.5, 4, 4.5, 5, 5.5, 6, 6.5, 7, 7.5, 8, 8.5, 9, 10.5, 12, 15, 20)
# Of each point on the largest line, in units of the price of a plain condition.
PRICE_OF_A_POINT = 0.15
SMALLEST_SHARE = 0.001


def round_share(share: float) -> float:
    """A whole percent; below 2% and above 98%, a tenth. Never certain."""
    return round(min(max(share, SMALLEST_SHARE), 1 - SMALLEST_SHARE), 2 + (abs(share - 0.5) > 0.48))


def round_shares(shares: np.ndarray) -> tuple[float, ...]:
    """They still add up to 1, and the largest stays so."""
    rounded = np.array(list(map(round_share, shares.tolist())))
    rounded[shares.argmax()] += 1 - rounded.sum()
    if rounded[shares.argmax()] < rounded.max():
        thousandths = np.floor(shares * 1000)
        thousandths[shares.argmax()] += 1000 - thousandths.sum()
        rounded = thousandths / 1000
    return tuple(rounded.round(3).tolist())


def whole_points(fit: Fit, price: float) -> tuple[np.ndarray, float]:
    """Whole points shaped like the fit's, and what one is worth in log odds.

    With one output the start stays a fraction, since the table of risks takes it in.
    """
    rows, best = fit.free[0], fit.points[fit.free]
    is_line, signs = rows > 0, fit.signs[fit.free]
    low = np.where(is_line, np.minimum(signs, 0) * MOST_POINTS, -np.inf)
    high = np.where(is_line, np.maximum(signs, 0) * MOST_POINTS, np.inf)
    # The largest first, so that the smaller ones make up for their errors; the starts last.
    order = np.lexsort((-np.abs(best), ~is_line))
    order = order[is_line[order] | (fit.points.shape[1] > 1)]
    covariance = np.linalg.inv(fit.hessian)
    options = []
    for largest in LARGEST_POINTS:
        unit = np.abs(best[is_line]).max(initial=0.1 * (1 + 9 * (not fit.lines))) / largest
        points, rounder = np.zeros_like(fit.points), InTurn(best / unit, covariance)
        for entry in order:
            rounder.fix(entry, np.clip(np.round(rounder.values[entry]), low[entry], high[entry]))
        points[fit.free] = rounder.values
        size = PRICE_OF_A_POINT * np.abs(points[1:]).max(initial=0)
        options.append((replace(fit, points=points * unit).loss + price * size, points, unit))
    _, points, unit = min(options, key=lambda option: option[0])
    return points, float(unit)


class InTurn:
    """Fixes estimates one at a time, and moves those still free to make up for it."""

    def __init__(self, values: np.ndarray, covariance: np.ndarray) -> None:
        self.values, self._covariance = values.copy(), covariance.copy()

    def fix(self, entry: int, value: float) -> None:
        along = self._covariance[entry].copy()
        if along[entry] > 0:
            self.values += along * (value - self.values[entry]) / along[entry]
            self._covariance -= np.outer(along, along) / along[entry]
        self.values[entry] = value
        self._covariance[entry] = self._covariance[:, entry] = 0


def round_amount(amount: float, slack: float) -> float:
    """With as few digits as keep it within `slack`, and with two unless that costs very little."""
    if abs(significant(amount, 1) - amount) <= slack / 4:
        return significant(amount, 1)
    digits = 2 + max(0, math.ceil(math.log10(abs(amount) / slack / 40)))
    return significant(amount, digits)
