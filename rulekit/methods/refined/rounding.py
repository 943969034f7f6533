"""Moving each threshold to a round number, so that the words can state it exactly."""

import math
from dataclasses import replace

import numpy as np

from rulekit.methods.refined.thresholds import ThresholdRules
from rulekit.methods.refined.words import Words

# The farthest that a threshold moves, in widths.
REACH = 0.25


def rounded(rules: ThresholdRules, words: Words) -> ThresholdRules:
    bounds = rules.bounds.copy()
    for bound in bounds:
        round_off(bound, words, words.cut(bound))
    return replace(rules, bounds=bounds)


def round_off(bound: np.void, words: Words, cut: float, excluded: float | None = None) -> None:
    """Put the bound at a round number near `cut`, where it still excludes the value `excluded`."""
    values, reach = words.distinct[bound["column"]], REACH * words.width(bound)
    cut = min(max(cut, values[0]), values[-1])
    low, high = max(cut - reach, values[0]), min(cut + reach, values[-1])
    if excluded is not None:
        low, high = (excluded, high) if bound["slope"] > 0 else (low, excluded)
    bound["cut"] = roundest(low, high, cut, values)
    bound["threshold"] = words.threshold(bound, bound["cut"])


def roundest(low: float, high: float, near: float, taken: np.ndarray) -> float:
    """The number of fewest digits strictly between `low` and `high`, and of those the nearest.

    It is none of the sorted values `taken`, since "above" would leave open whether they count.
    """
    top = math.floor(math.log10(max(abs(low), abs(high), 1e-290)))
    for power in range(top + 1, top - 15, -1):
        for step in (10.0**power, 10.0**power / 2):
            nearest = round(near / step)
            cuts = (round((nearest + offset) * step, 1 - power) for offset in (0, -1, 1))
            for cut in sorted(cuts, key=lambda cut: abs(cut - near)):
                if low < cut < high and taken[taken.searchsorted(cut)] != cut:
                    return cut
    return near
