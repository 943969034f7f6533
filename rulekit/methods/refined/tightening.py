"""Keeping rules true to their words while they descend.

A condition that only tilts its rule reads as if it excluded rows. Dropping it would lose what it
knows, so it is tightened until it does exclude some, and the descent is held to that. A bound that
would then exclude mostly the rule's own class is left for pruning to drop.
"""

import math
from dataclasses import replace

import numpy as np

from rulekit.methods.refined.rounding import round_off
from rulekit.methods.refined.thresholds import Limits, ThresholdRules
from rulekit.methods.refined.words import HALF_COST, MIN_EXCLUDED, Words

# A bound aims past MIN_EXCLUDED, since the rest of its rule moves too. It stays MARGIN widths clear
# of the last value that it must exclude, or halfway to the next.
AIMED_EXCLUDED, MARGIN = 0.03, 0.15
# Degrees stay clear of 1/2, at 0.55 or 0.45, so that rounding them changes no word.
HOLDING_COST, EXCLUDING_COST, CLEAR_SHORTFALL = -math.log(0.55), -math.log(0.45), 0.2
# A range spans at least so many widths, or its degree would hardly reach 1/2.
MIN_SPAN = 2


def tightened(rules: ThresholdRules, words: Words) -> tuple[ThresholdRules, Limits]:
    """The rules with their idle parts tightened, and the limits that keep all parts from idling."""
    rules = replace(rules, bounds=rules.bounds.copy(), costs=rules.costs.copy())
    loosest, least_costs = np.full(len(rules.bounds), -np.inf), np.zeros(rules.costs.shape)
    for rule in range(len(rules)):
        reading = words.read(rules, rule)
        backed = words.inputs.y == rules.belief_logits[rule].argmax()
        for part in range(len(reading.holds)):
            if not (rest := reading.rest(part)).any():
                continue
            excluded = np.count_nonzero(rest & reading.excludes[part])
            idle = bool(excluded < MIN_EXCLUDED * np.count_nonzero(rest))
            if part < len(reading.bounds):
                at = reading.bounds[part]
                loosest[at] = _tighten_bound(rules.bounds[at], words, rest, backed, idle)
            else:
                feature = reading.graded[part - len(reading.bounds)]
                own = words.encoding.indicators[feature]
                floor = _least_costs(rules.costs[rule, own], words.codes[feature][rest])
                least_costs[rule, own] = floor
                if idle:
                    rules.costs[rule, own] = np.maximum(rules.costs[rule, own], floor)
            if idle:
                reading = words.read(rules, rule)
    is_lower = rules.bounds["slope"] > 0
    threshold = np.where(is_lower, loosest, -np.inf), np.where(is_lower, np.inf, -loosest)
    return rules, Limits(threshold, cost=(least_costs, np.inf), classes=words.classes(rules))


def _tighten_bound(
    bound: np.void, words: Words, rest: np.ndarray, backed: np.ndarray, idle: bool
) -> float:
    """Move an `idle` bound inward. Returns its loosest threshold, negated for an upper bound.

    `backed` marks the rows of the rule's class. A bound that would only cut into those stays idle.
    """
    side = np.sign(bound["slope"])
    values = np.sort(side * words.values(bound)[rest])
    last = values[math.ceil(AIMED_EXCLUDED * len(values)) - 1]
    if not len(inner := values[values > last]):
        return -np.inf
    outer = rest & (side * words.values(bound) <= last)
    if idle and backed[outer].mean() >= backed[rest].mean():
        return -np.inf
    cut = side * (last + min(MARGIN * words.width(bound), (inner[0] - last) / 2))
    if idle and np.isnan(bound["cut"]):
        bound["threshold"] = words.threshold(bound, cut)
    elif idle:
        round_off(bound, words, cut, excluded=side * last)
    return min(side * bound["threshold"], side * words.threshold(bound, cut))


def _least_costs(costs: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """(categories,) costs that exclude the dearest few of these rows, unless those are all."""
    met = np.sort(costs[codes])
    dear = met[-math.ceil(MIN_EXCLUDED * len(met))]
    return EXCLUDING_COST * (costs >= dear) * (dear > met[0])


def _least_slopes(bounds: np.ndarray) -> np.ndarray:
    """(bounds,) the slope that MIN_SPAN asks of each end of a range, and 0 for a lone bound."""
    paired = np.equal.outer(bounds["rule"], bounds["rule"])
    paired &= np.equal.outer(bounds["column"], bounds["column"])
    spans = np.abs(paired @ (np.sign(bounds["slope"]) * bounds["threshold"]))
    return np.where(paired.sum(axis=1) > 1, MIN_SPAN / np.maximum(spans, 1e-12), 0)


def same_words(rules: ThresholdRules, words: Words) -> Limits:
    """The limits within which no word of the rules changes."""
    bounds, costs = rules.bounds, rules.costs
    or_empty, met = bounds["if_empty"] <= 0, costs <= HALF_COST
    return Limits(
        threshold=(bounds["threshold"], bounds["threshold"]),
        least_slope=_least_slopes(bounds),
        if_empty=(
            np.where(or_empty, -np.inf, CLEAR_SHORTFALL),
            np.where(or_empty, -CLEAR_SHORTFALL, np.inf),
        ),
        cost=(np.where(met, 0, EXCLUDING_COST), np.where(met, HOLDING_COST * (costs > 0), np.inf)),
        classes=words.classes(rules),
    )
