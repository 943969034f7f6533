"""Centres by fuzzy c-means on one column, and the sets that they span."""

from itertools import pairwise

import numpy as np

from rulekit.rules import FuzzySet
from rulekit.rules.conditions.fuzzy_set import set_names
from rulekit.rules.numbers import number, round_to_scale
from rulekit.rules.reasoning import TIE

ROUNDS = 300
SETTLED = 1e-6


def centres_of(values: np.ndarray, weights: np.ndarray, count: int) -> list[float]:
    """At most `count` centres, from low to high, rounded as they will be printed."""
    distinct, ranks = np.unique(values, return_inverse=True)
    if len(distinct) <= count:
        return distinct.tolist()
    low, spread = distinct[0], distinct[-1] - distinct[0]
    shares = np.bincount(ranks, weights / weights.sum())
    centres = np.sort(c_means((distinct - low) / spread, shares, count))
    apart = np.diff(centres, prepend=-np.inf) > TIE
    return _rounded((low + spread * centres[apart]).tolist(), digits=3)


def centres_without_crowds(values: np.ndarray, weights: np.ndarray, count: int) -> list[float]:
    """Those of `centres_of` and, on a skewed column, medians of the stretches that they leave full.

    A long tail draws all centres to it. If a stretch then has over twice its share of the weight,
    stretches are halved until none has more than its share.
    """
    centres = centres_of(values, weights, count)
    distinct, ranks = np.unique(values, return_inverse=True)
    shares = np.bincount(ranks, weights / weights.sum())
    most = 2 / count
    while True:
        between = shares * ~np.isin(distinct, centres)
        stretches = np.searchsorted(centres, distinct)
        totals = np.bincount(stretches, between)
        if totals.max() <= most + TIE:
            return centres
        most = 1 / count
        below = (between * (stretches == (totals >= totals.max() - TIE).argmax())).cumsum()
        median = float(distinct[np.searchsorted(below, below[-1] / 2 * (1 - TIE))])
        # Rounding must not move a centre off a value that many rows share.
        if between[distinct == median] <= most / 2 + TIE:
            median = round_to_scale(median, np.abs(np.subtract(centres, median)).min(), digits=3)
        centres = sorted([*centres, median])


def c_means(points: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Fuzzy c-means with fuzzifier 2 on points from 0 to 1, from evenly spaced centres."""
    centres = (np.arange(count) + 0.5) / count
    moments = np.column_stack([weights * points, weights])
    for _ in range(ROUNDS):
        # The offset gives a point that lies on a centre wholly to it.
        memberships = 1 / ((points - centres[:, None]) ** 2 + 1e-30)
        memberships /= memberships.sum(axis=0)
        sums, totals = (memberships**2 @ moments).T
        centres, before = sums / totals, centres
        if np.abs(centres - before).max() < SETTLED:
            break
    return centres


def triangles(feature: str, centres: list[float]) -> list[FuzzySet]:
    """A set on each centre that falls to 0 at the next ones; the outer two stay at 1 outwards."""
    slopes = [None, *pairwise(centres), None]
    names = zip(set_names(len(centres)), _spoken(centres), strict=True)
    return [
        FuzzySet(feature, f"{name} (about {centre})", rise, fall)
        for (name, centre), (rise, fall) in zip(names, pairwise(slopes), strict=True)
    ]


def ramps(feature: str, centres: list[float]) -> list[FuzzySet]:
    """For each two neighbouring centres, "at most" the lower and its complement."""
    sets = []
    for slope, (low, high) in zip(pairwise(centres), pairwise(_spoken(centres)), strict=True):
        sets.append(FuzzySet(feature, f"at most about {low}", None, slope))
        sets.append(FuzzySet(feature, f"at least about {high}", slope, None))
    return sets


def _spoken(centres: list[float]) -> list[str]:
    return [number(centre) for centre in _rounded(centres, digits=2)]


def _rounded(centres: list[float], digits: int) -> list[float]:
    """Each to `digits` of the gap to its nearest neighbour, so that close ones stay apart."""
    gaps = np.diff(centres).tolist()
    scales = [min(gaps[max(i - 1, 0) : i + 1], default=0) for i in range(len(centres))]
    # A set, since centres that differ by less than floats can tell have become one.
    return sorted({round_to_scale(c, s, digits) for c, s in zip(centres, scales, strict=True)})
