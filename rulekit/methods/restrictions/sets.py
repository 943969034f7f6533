"""A column's fuzzy sets: borders cut it into intervals, and each interval gets a shape."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulekit.rules import FuzzySet
from rulekit.rules.conditions.fuzzy_set import set_names
from rulekit.rules.numbers import number, round_to_scale


class Shape(NamedTuple):
    core: float  # the flat top's share of the interval
    edge: float  # the degree on the interval's borders


TRIANGLE = Shape(0.0, 0.5)


def quantile_borders(values: np.ndarray, n_sets: int) -> list[float]:
    """Middles of the gaps that share the rows out most evenly; the lower gap on a tie."""
    distinct, counts = np.unique(values, return_counts=True)
    gaps = np.arange(len(distinct) - 1)
    if len(distinct) > n_sets:
        # Whole numbers, so that a tie is exact.
        below = counts.cumsum()[:-1] * n_sets
        gaps = np.unique([np.abs(below - i * len(values)).argmin() for i in range(1, n_sets)])
    return (distinct[gaps] / 2 + distinct[gaps + 1] / 2).tolist()


def with_ends(borders: Sequence[float], values: np.ndarray) -> list[float]:
    """The borders between the extremes. An outer interval without rows is as wide as the next."""
    low, high = float(values.min()), float(values.max())
    ends = [low, *borders, high]
    if borders and low >= borders[0]:
        ends[0] = borders[0] - (ends[2] - borders[0])
    if borders and high <= borders[-1]:
        ends[-1] = borders[-1] + (borders[-1] - ends[-3])
    return ends


def fuzzy_sets(name: str, ends: Sequence[float], shape: Shape) -> list[FuzzySet]:
    """One set for each interval. The first stays at 1 downwards, and the last upwards."""
    labels = set_names(len(ends) - 1)
    sets = []
    for label, (low, high) in zip(labels, pairwise(ends), strict=True):
        rise, fall = _slopes(low, high, shape)
        first, last = label == labels[0], label == labels[-1]
        sets.append(FuzzySet(name, label, None if first else rise, None if last else fall))
    return sets


def true_to_their_names(
    sets: Sequence[FuzzySet], ends: Sequence[float], values: np.ndarray
) -> list[FuzzySet]:
    """A column's sets, narrowed where it is skewed. Those of a column of two values name them.

    A set is as wide as its interval, so the outer set of a skewed column holds in part on every
    row: a count of 0 would be "high" to a degree of almost 0.5. Here a set is 0 beyond the
    intervals next to its own, and an outer set is 1 on the furthest tenth of its rows.
    """
    if len(distinct := np.unique(values)) == 2:
        return [replace(s, label=number(x)) for s, x in zip(sets, distinct, strict=True)]
    lowest = np.quantile(values[values <= ends[1]], 0.1, method="lower")
    highest = np.quantile(values[values >= ends[-2]], 0.9, method="higher")
    narrowed = []
    for place, fuzzy in enumerate(sets):
        rise, fall = fuzzy.rise, fuzzy.fall
        if rise:
            top = rise[1] if fall else min(rise[1], highest)
            rise = _slope_within(rise, max(rise[0], ends[place - 1]), top)
        if fall:
            top = fall[0] if rise else max(fall[0], lowest)
            fall = _slope_within(fall, top, min(fall[1], ends[place + 2]))
        narrowed.append(replace(fuzzy, rise=rise, fall=fall))
    return narrowed


def _slope_within(slope: tuple[float, float], start: float, end: float) -> tuple[float, float]:
    """`slope`, with those of its corners moved and rounded that differ from `start` and `end`."""
    low, high = (
        old if new == old else round_to_scale(new, end - start)
        for old, new in zip(slope, (start, end), strict=True)
    )
    return (low, high) if low < high else slope


def _slopes(
    low: float, high: float, shape: Shape
) -> tuple[tuple[float, float], tuple[float, float]]:
    middle, half_width = low / 2 + high / 2, high / 2 - low / 2
    top = half_width * shape.core
    slope = half_width * (1 - shape.core) / (1 - shape.edge)
    # The interval sets the precision, not the column's range, which one outlier can stretch.
    start, top_start, top_end, end = (
        round_to_scale(middle + offset, min(slope, high - low))
        for offset in (-top - slope, -top, top, top + slope)
    )
    # Between neighbouring floats a slope would have no length.
    start = min(start, math.nextafter(top_start, -math.inf))
    end = max(end, math.nextafter(top_end, math.inf))
    return (start, top_start), (top_end, end)
