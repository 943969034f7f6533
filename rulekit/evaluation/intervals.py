"""How far a figure would move on another sample of rows: its 95% interval."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaincinv, chdtrc, ndtri, stdtrit, xlogy

# A weighted rate or mean, with its 95% interval.
# With `counts`, each weight says how often its row occurs. Otherwise only their ratios matter.


Z = 1.959964


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def rate(hits: np.ndarray, weights: np.ndarray, counts: bool = False) -> Estimate:
    """With Wilson's interval."""
    share, size = float(np.average(hits, weights=weights)), effective_size(weights, counts)
    centre = (share + Z**2 / (2 * size)) / (1 + Z**2 / size)
    reach = Z * np.sqrt(share * (1 - share) / size + Z**2 / (4 * size**2)) / (1 + Z**2 / size)
    low, high = centre - reach if share > 0 else 0.0, centre + reach if share < 1 else 1.0
    return Estimate(share, low, high)


def mean(values: np.ndarray, weights: np.ndarray, counts: bool = False) -> Estimate:
    """With Student's interval, which one row does not have."""
    centre, size = float(np.average(values, weights=weights)), effective_size(weights, counts)
    if size < 1.5:
        return Estimate(centre, centre, centre)
    variance = np.average((values - centre) ** 2, weights=weights)
    reach = float(stdtrit(size - 1, 0.975) * np.sqrt(variance / (size - 1)))
    return Estimate(centre, centre - reach, centre + reach)


def effective_size(weights: np.ndarray, counts: bool = False) -> float:
    """So many rows of equal weight would be as precise (Kish 1965)."""
    return float(weights.sum() if counts else weights.sum() ** 2 / (weights @ weights))


# How far the shares of some bands have moved since training: the population stability index.


# By custom.
SHIFT, LARGE_SHIFT = 0.1, 0.25
# How often chance alone may raise a flag, in all the columns or periods together.
FALSE_ALARMS = 0.01


class Shift(NamedTuple):
    """`chance` is that of so large an index in two samples from one source."""

    psi: float
    chance: float

    def passes(self, least: float, tests: int) -> bool:
        return self.psi > least and self.chance * tests < FALSE_ALARMS


def shift(old: np.ndarray, old_rows: float, new: np.ndarray, new_rows: float) -> Shift:
    """From two sets of shares. A band without rows gets half a row, unless both lack it."""
    shares, rows = (
        np.array([old, new])[:, (old > 0) | (new > 0)],
        np.array([[old_rows], [new_rows]]),
    )
    before, after = np.where(shares > 0, shares, 0.5 / rows)
    psi = float((after - before) @ np.log(after / before))
    # Half rows inflate the index of a small batch, so the G-test has to agree.
    pooled = (shares * rows).sum(axis=0) / rows.sum()
    statistic = min(psi / (1 / rows).sum(), 2 * xlogy(shares * rows, shares / pooled).sum())
    return Shift(psi, float(chdtrc(max(len(pooled) - 1, 1), max(statistic, 0))))


# How far a figure would move on another sample of rows.


@dataclass(frozen=True, eq=False)
class Sample:
    """With `counts`, a weight says how often its row occurs. Rows of one group vary together.

    A figure's variance follows from each row's influence on it. For rows that count alike that
    gives the textbook formulas; for weights and groups it is what a bootstrap would estimate.
    `tests` is the number of samples, such as periods, that are judged side by side.
    """

    weights: np.ndarray
    counts: bool = True
    groups: np.ndarray | None = None
    tests: int = 1

    def at(self, rows: np.ndarray) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, weights=self.weights[rows], groups=groups)

    def among(self, parts: int) -> Self:
        return replace(self, tests=self.tests * max(parts, 1))

    def surely_differs(self, estimate: Estimate, ideal: float, margin: float) -> bool:
        """By more than a margin that matters, and beyond chance in all tests together."""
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
        """So many independent rows would be as precise, at least."""
        if self.groups is None:
            return effective_size(self.weights, self.counts)
        return effective_size(np.bincount(self.groups, self.weights))

    def estimate(self, value: float, influence: np.ndarray) -> Estimate:
        """`influence` is what each unit of a row's weight adds to the figure's error."""
        if self.is_simple:
            return around(value, np.sqrt(self.weights @ influence**2))
        parts = self.weights * influence
        parts = parts if self.groups is None else np.bincount(self.groups, parts)
        return around(value, float(np.linalg.norm(parts)))

    def mean(self, values: np.ndarray) -> Estimate:
        centre = float(self.weights @ values / self.total)
        return self.estimate(centre, (values - centre) / self.total)

    def rate(self, hits: np.ndarray) -> Estimate:
        """With Jeffreys' interval."""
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
    return Estimate(float(value), float(value - Z * error), float(value + Z * error))
