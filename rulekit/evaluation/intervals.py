"""Sampling error: 95% intervals of rates and means, and a test of whether shares have shifted.

Wherever a function takes `counts`, it means that each weight says how often its row occurs.
Otherwise only the weights' ratios matter.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaincinv, chdtrc, ndtri, stdtrit, xlogy

# The 97.5% quantile of the standard normal distribution.
Z = 1.959964


class Estimate(NamedTuple):
    """A figure and the ends of its 95% interval."""

    value: float
    low: float
    high: float


def rate(hits: np.ndarray, weights: np.ndarray, counts: bool = False) -> Estimate:
    """The weighted share of `hits`, with Wilson's interval."""
    share, size = float(np.average(hits, weights=weights)), effective_size(weights, counts)
    centre = (share + Z**2 / (2 * size)) / (1 + Z**2 / size)
    reach = Z * np.sqrt(share * (1 - share) / size + Z**2 / (4 * size**2)) / (1 + Z**2 / size)
    low = centre - reach if share > 0 else 0.0
    high = centre + reach if share < 1 else 1.0
    return Estimate(share, low, high)


def mean(values: np.ndarray, weights: np.ndarray, counts: bool = False) -> Estimate:
    """The weighted mean, with Student's interval. A single row gives an interval of no width."""
    centre, size = float(np.average(values, weights=weights)), effective_size(weights, counts)
    if size < 1.5:
        return Estimate(centre, centre, centre)
    variance = np.average((values - centre) ** 2, weights=weights)
    reach = float(stdtrit(size - 1, 0.975) * np.sqrt(variance / (size - 1)))
    return Estimate(centre, centre - reach, centre + reach)


def effective_size(weights: np.ndarray, counts: bool = False) -> float:
    """The number of equally weighted rows that would be as precise (Kish 1965)."""
    return float(weights.sum() if counts else weights.sum() ** 2 / (weights @ weights))


# Drift since training


# The customary limits of the population stability index (PSI).
SHIFT, LARGE_SHIFT = 0.1, 0.25
# How often chance alone may raise a flag, in all the columns or periods together.
FALSE_ALARMS = 0.01


class Shift(NamedTuple):
    """A PSI, and the `chance` of one so large between two samples from one source."""

    psi: float
    chance: float

    def passes(self, least: float, tests: int) -> bool:
        """Whether the PSI is over `least`, and beyond chance among so many `tests`."""
        return self.psi > least and self.chance * tests < FALSE_ALARMS


def shift(old: np.ndarray, old_rows: float, new: np.ndarray, new_rows: float) -> Shift:
    """The shift between the old and the new shares of some bands.

    A band without rows gets half a row, unless both samples lack it.
    """
    shares = np.array([old, new])[:, (old > 0) | (new > 0)]
    rows = np.array([[old_rows], [new_rows]])
    before, after = np.where(shares > 0, shares, 0.5 / rows)
    psi = float((after - before) @ np.log(after / before))
    # Half rows inflate the index of a small batch, so the G-test has to agree.
    pooled = (shares * rows).sum(axis=0) / rows.sum()
    statistic = min(psi / (1 / rows).sum(), 2 * xlogy(shares * rows, shares / pooled).sum())
    return Shift(psi, float(chdtrc(max(len(pooled) - 1, 1), max(statistic, 0))))


# Intervals for rows that may have weights and groups


@dataclass(frozen=True, eq=False)
class Sample:
    """The weights and groups of some rows, from which any figure on them gets its interval.

    A figure's variance follows from each row's influence on it. For rows that count alike that
    gives the textbook formulas; for weights and groups it is what a bootstrap would estimate. Rows
    of one group vary together. `tests` is the number of samples, such as periods, that are judged
    side by side.
    """

    weights: np.ndarray
    counts: bool = True
    groups: np.ndarray | None = None
    tests: int = 1

    def at(self, rows: np.ndarray) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, weights=self.weights[rows], groups=groups)

    def among(self, parts: int) -> Self:
        """The same rows, as one of so many `parts` that are judged side by side."""
        return replace(self, tests=self.tests * max(parts, 1))

    def surely_differs(self, estimate: Estimate, ideal: float, margin: float) -> bool:
        """Whether the estimate is off by more than `margin`, and beyond chance in all `tests`."""
        gap, error = abs(estimate.value - ideal), (estimate.high - estimate.value) / Z
        return bool(gap > max(margin, -error * ndtri(FALSE_ALARMS / 2 / self.tests)))

    @property
    def is_simple(self) -> bool:
        return self.counts and self.groups is None

    @cached_property
    def total(self) -> float:
        return float(self.weights.sum())

    @cached_property
    def size(self) -> float:
        """The effective number of independent rows. With groups it is a lower bound."""
        if self.groups is None:
            return effective_size(self.weights, self.counts)
        return effective_size(np.bincount(self.groups, self.weights))

    def estimate(self, value: float, influence: np.ndarray) -> Estimate:
        """`value` with its interval, from what each unit of a row's weight adds to its error."""
        if self.is_simple:
            return around(value, np.sqrt(self.weights @ influence**2))
        parts = self.weights * influence
        parts = parts if self.groups is None else np.bincount(self.groups, parts)
        return around(value, float(np.linalg.norm(parts)))

    def mean(self, values: np.ndarray) -> Estimate:
        centre = float(self.weights @ values / self.total)
        return self.estimate(centre, (values - centre) / self.total)

    def rate(self, hits: np.ndarray) -> Estimate:
        """The weighted share of `hits`, with Jeffreys' interval."""
        share, size = float(self.weights @ hits / self.total), self.size
        if self.groups is not None and 0 < share < 1 and (reach := self.mean(hits).high - share):
            size = min(
                share * (1 - share) / (reach / Z) ** 2, effective_size(self.weights, self.counts)
            )
        low, high = betaincinv(share * size + 0.5, (1 - share) * size + 0.5, [0.025, 0.975])
        return Estimate(
            share, float(low) if hits.any() else 0.0, 1.0 if hits.all() else float(high)
        )


def around(value: float, error: float) -> Estimate:
    """`value` with the normal interval for this standard error."""
    return Estimate(float(value), float(value - Z * error), float(value + Z * error))
