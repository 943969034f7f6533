"""A column's fuzzy sets: borders cut it into intervals, and each interval gets a shape."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulekit.rules import FuzzySet
from rulekit.rules.conditions.fuzzy_set import set_names
from rulekit.rules.numbers import round_to_scale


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
