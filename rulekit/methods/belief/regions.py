"""A grid of triangular sets over the features, and the regions that training rows occupy."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulekit.errors import InputError
from rulekit.methods.belief.consequents import Antecedent
from rulekit.methods.training import Training
from rulekit.rules import Feature, FuzzySet
from rulekit.rules.conditions.fuzzy_set import set_names
from rulekit.rules.numbers import round_to_scale
from rulekit.rules.quoting import any_of, quoted
from rulekit.rules.reasoning import TIE

# Nearly every row of a large table has a region of its own, and each query meets every rule.
MOST_RULES = 200_000
MOST_CONDITIONS = 10_000_000
_MOST_NAMED_CATEGORIES = 5


class Regions(NamedTuple):
    """The occupied ones, ordered by their set on the first feature, then the second, and so on."""

    antecedents: list[Antecedent]
    of_row: np.ndarray
    matching: np.ndarray  # of each row with its own region, as a geometric mean


def occupied_regions(training: Training, n_sets: int) -> Regions:
    rows, width = training.matrix.shape
    if not width:
        return Regions([()], np.zeros(rows, dtype=np.intp), np.ones(rows))
    sets = np.empty((width, n_sets), dtype=object)
    levels = np.empty((width, rows), dtype=np.uint8)
    logs = np.zeros(rows)
    for column, feature in enumerate(training.features):
        values = training.matrix[:, column]
        peaks = _peaks(values, n_sets)
        sets[column, : len(peaks)] = _sets(feature, peaks)
        levels[column], offsets = _nearest_peak(values, peaks)
        logs += np.log1p(-offsets)
    regions, of_row = _distinct_columns(levels)
    _check_size(regions.shape[1], width)
    antecedents = list(map(tuple, sets[np.arange(width), regions.T].tolist()))
    return Regions(antecedents, of_row, np.exp(logs / width))


def _check_size(rules: int, width: int) -> None:
    if rules > MOST_RULES or rules * width > MOST_CONDITIONS:
        raise InputError(
            f"the grid gives {rules:,} rules of {width:,} conditions, and the limits are "
            f"{MOST_RULES:,} rules and {MOST_CONDITIONS:,} conditions in all; "
            "lower n_sets, use fewer rows or columns, or use cbrbcs."
        )


def _peaks(values: np.ndarray, n_sets: int) -> list[float]:
    """Evenly spaced, and rounded far below TIE, so that a value on a peak or midway stays there."""
    peaks, step = np.linspace(values.min(), values.max(), n_sets, retstep=True)
    # A range of a few floats has room for fewer peaks.
    return sorted({round_to_scale(peak, float(step), digits=12) for peak in peaks.tolist()})


def _nearest_peak(values: np.ndarray, peaks: list[float]) -> tuple[np.ndarray, np.ndarray]:
    """Each value's peak, the lower one on a tie, and how many steps away it lies."""
    positions = np.interp(values, peaks, np.arange(len(peaks)))
    levels = np.ceil(positions - 0.5 - TIE)
    return levels, np.abs(positions - levels)


def _sets(feature: Feature, peaks: list[float]) -> list[FuzzySet]:
    """The outer sets stay at 1 beyond their peaks, which clips values outside the range."""
    slopes = [None, *pairwise(peaks), None]
    return [
        FuzzySet(feature.name, label, rise, fall)
        for label, (rise, fall) in zip(_labels(feature, peaks), pairwise(slopes), strict=True)
    ]


def _labels(feature: Feature, peaks: list[float]) -> list[str]:
    if not feature.categories:
        return set_names(len(peaks))
    levels, _ = _nearest_peak(np.arange(len(feature.categories)), peaks)
    # A set without a category gets no label, and is in no rule.
    members: list[list[str]] = [[] for _ in peaks]
    for category, level in zip(feature.categories, levels, strict=True):
        members[int(level)].append(category)
    return [
        any_of(names)
        if len(names) <= _MOST_NAMED_CATEGORIES
        else f"among {quoted(names[0])} to {quoted(names[-1])}"
        for names in members
    ]


def _distinct_columns(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What np.unique gives along an axis, with its inverse, but many times as fast on bytes."""
    order = np.lexsort(levels[::-1])
    ordered = levels[:, order]
    first = np.concatenate([[True], (ordered[:, 1:] != ordered[:, :-1]).any(axis=0)])
    inverse = np.empty_like(order)
    inverse[order] = first.cumsum() - 1
    return ordered[:, first], inverse
