"""Section 3, "Defining fuzzy sets": borders cut a column into intervals, and each gets a shape.

The paper takes the borders from an expert, and cites its reference [4] for isosceles triangles and
trapezia, which leave two parameters to optimise for each feature. It gives no formulas, so those
here are rulekit's. So are the borders at quantiles, which serve where the user gives none.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulekit.methods.restrictions.coverage import FoundRules
from rulekit.rules import FuzzySet, RuleSet
from rulekit.rules.combinations import Votes
from rulekit.rules.conditions.fuzzy import set_names
from rulekit.rules.numbers import number, round_to_scale
from rulekit.rules.rule import TIE


class Shape(NamedTuple):
    """The two parameters of a feature's isosceles triangles or trapezia."""

    core: float  # the flat top's share of the interval
    edge: float  # the degree on the interval's borders


TRIANGLE = Shape(core=0.0, edge=0.5)


def quantile_borders(values: np.ndarray, n_sets: int) -> list[float]:
    """Borders that share the rows out most evenly among `n_sets` intervals.

    Each is the middle of a gap between two values, and of the lower gap on a tie.
    """
    distinct, counts = np.unique(values, return_counts=True)
    gaps = np.arange(len(distinct) - 1)
    if len(distinct) > n_sets:
        # The shares are compared as whole numbers, so that a tie is exact.
        below = counts.cumsum()[:-1] * n_sets
        gaps = np.unique([np.abs(below - i * len(values)).argmin() for i in range(1, n_sets)])
    return (distinct[gaps] / 2 + distinct[gaps + 1] / 2).tolist()


def interval_ends(borders: Sequence[float], values: np.ndarray) -> list[float]:
    """The least value, the borders and the greatest value.

    If given borders leave an outer interval without rows, it is made as wide as its neighbour.
    """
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
        rise, fall = _corners(low, high, shape)
        first, last = label == labels[0], label == labels[-1]
        sets.append(FuzzySet(name, label, None if first else rise, None if last else fall))
    return sets


def _corners(
    low: float, high: float, shape: Shape
) -> tuple[tuple[float, float], tuple[float, float]]:
    """The start and end of the rising slope, and of the falling one, for an interval."""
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


# Optimising the two parameters of each feature

SHAPES = [Shape(core, edge) for core in (0.0, 0.4, 0.8) for edge in (0.25, 0.5, 0.75)]


def fit_shapes(
    found: FoundRules,
    ends: Mapping[int, Sequence[float]],
    start: Shape,
    model: RuleSet,
    y: np.ndarray,
) -> None:
    """Give each column in `ends`, in turn, the shape with the least training error.

    The premises stay fixed, and the sets change in `found.table`. Only the rules that use a column
    are recomputed. `model` serves to turn votes into answers.
    """
    table, votes = found.table, found.votes()
    least = _error(model, votes, y)
    for column, column_ends in ends.items():
        uses = (table.column[found.premises] == column).any(axis=(1, 2))
        if not uses.any():
            continue
        name, affected, best = model.features[column].name, found.subset(uses), start
        others = found.subset(~uses) if model.forecast else None
        rest = _votes_without(votes, affected, others)
        for shape in SHAPES:
            table.replace(column, fuzzy_sets(name, column_ends, shape))
            scores, top_degree = affected.votes()
            trial = Votes(rest.scores + scores, np.maximum(rest.top_degree, top_degree))
            if (error := _error(model, trial, y)) < least * (1 - TIE):
                best, least, votes = shape, error, trial
        table.replace(column, fuzzy_sets(name, column_ends, best))


def _votes_without(votes: Votes, affected: FoundRules, others: FoundRules | None) -> Votes:
    """The votes less those of the `affected` rules.

    With `others`, the remaining rules, the top degree is corrected too. Only a forecast uses it.
    """
    removed = affected.votes()
    scores, top_degree = votes.scores - removed.scores, votes.top_degree.copy()
    # Rounding error from the subtraction must not count as a rule that fires.
    scores[scores < TIE] = 0
    if others is not None:
        held = np.flatnonzero((removed.top_degree >= top_degree) & (top_degree > 0))
        top_degree[held] = others.top_degree(held)
    return Votes(scores, top_degree)


def _error(model: RuleSet, votes: Votes, y: np.ndarray) -> float:
    answers = model.choose(votes)
    if model.forecast:
        return float(np.sum((answers - y) ** 2))
    return float(np.sum(answers != y))


# Narrowing the sets for the fitted vote (rulekit's addition)


def narrowed_sets(
    sets: Sequence[FuzzySet], ends: Sequence[float], values: np.ndarray
) -> list[FuzzySet]:
    """A column's sets, narrowed so that their names stay true if the column is skewed.

    A set is as wide as its interval, so the outer set of a skewed column holds in part on every
    row: a count of 0 would be "high" to a degree of almost 0.5. Here a set is 0 beyond the
    intervals next to its own, and an outer set is 1 on the furthest tenth of its rows.
    If the column has only two values, its sets are named after them.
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
    """The slope from `start` to `end`, with moved corners rounded; `slope` if that is empty."""
    low, high = (
        old if new == old else round_to_scale(new, end - start)
        for old, new in zip(slope, (start, end), strict=True)
    )
    return (low, high) if low < high else slope
