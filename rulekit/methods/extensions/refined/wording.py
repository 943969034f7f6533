"""Keeping each soft rule true to its printed, crisp form.

A printed condition holds where its degree is at least 1/2. A rule's *parts* are its bounds, and
then the nominal inputs on which it has costs. A part is *redundant* if it excludes almost no
training row: it reads as a restriction, but only scales the rule's activation. Dropping it would
lose that information, so it is tightened until it excludes some rows, and the descent is
constrained to keep it so. If it would then exclude mostly the rule's class, it is left to pruning.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulekit.methods.binning import round_numbers
from rulekit.methods.extensions.refined.inputs import Encoding
from rulekit.methods.extensions.refined.thresholds import Limits, ThresholdRules
from rulekit.methods.training import Training

# A part is redundant unless it excludes this share of the rows that the rest of its rule covers.
MIN_EXCLUDED = 0.02
HALF_COST = math.log(2)  # the cost of a category whose degree is 1/2

# The farthest that rounding moves a threshold, in widths.
MAX_ROUNDING = 0.25

# A tightened bound excludes more than MIN_EXCLUDED, since the rest of its rule moves too.
AIMED_EXCLUDED = 0.03
# It lies this many widths past the last value that it must exclude, or halfway to the next.
MARGIN = 0.15
# Degrees stay at least 0.55 or at most 0.45, so that rounding them changes no printed condition.
HOLDING_COST, EXCLUDING_COST = -math.log(0.55), -math.log(0.45)
CLEAR_SHORTFALL = 0.2  # the same margin for an empty cell
# A range spans at least this many widths, or its degree would hardly reach 1/2.
MIN_SPAN = 2

# The least cost of a filled cell, in a condition that has become "is empty".
NUMBER_COST = 3.0


@dataclass(frozen=True)
class CrispReading:
    """Where each part of one rule holds on the training rows, when it is read as printed.

    bounds: the positions of the rule's bounds.
    graded: the positions of the nominal inputs on which it has costs.
    holds: (parts, rows).
    excludes: (parts, rows), the opposite of `holds`, but false where a bound meets an empty cell.
    """

    bounds: np.ndarray
    graded: np.ndarray
    holds: np.ndarray
    excludes: np.ndarray

    @property
    def covered(self) -> np.ndarray:
        return np.logical_and.reduce(self.holds)

    def rest(self, part: int) -> np.ndarray:
        """(rows,) true where all the other parts hold."""
        return np.logical_and.reduce(np.delete(self.holds, part, axis=0))

    def redundant(self, kept: np.ndarray) -> np.ndarray:
        """(parts,) true for each `kept` part that is redundant in a rule of the `kept` parts."""
        failures = (~self.holds[kept]).sum(axis=0, dtype=np.int16)
        # All the other parts hold where a part's failure, if any, is the only one.
        rests = failures == ~self.holds
        excluded = np.array([np.count_nonzero(rows) for rows in rests & self.excludes])
        least = MIN_EXCLUDED * np.array([np.count_nonzero(rows) for rows in rests])
        return kept & (excluded < np.maximum(least, 1))


@dataclass(frozen=True)
class CrispReader:
    """Evaluates rules as crisp conditions, on all rows of `inputs` and in the user's units."""

    inputs: Training
    encoding: Encoding

    def read(self, rules: ThresholdRules, rule: int) -> CrispReading:
        encoding, bounds = self.encoding, np.flatnonzero(rules.bounds["rule"] == rule)
        graded = np.unique(encoding.feature_of[encoding.numeric :][rules.costs[rule] > 0])
        holds, excludes = np.empty((2, len(bounds) + len(graded), len(self.inputs.y)), bool)
        for part, bound in enumerate(rules.bounds[bounds]):
            values, cut = self.values(bound), self.cut(bound)
            excludes[part] = values < cut if bound["slope"] > 0 else values > cut
            holds[part] = ~excludes[part]
            if bound["if_empty"] > 0:
                holds[part] &= ~np.isnan(values)
        for part, feature in enumerate(graded, len(bounds)):
            failing = rules.costs[rule, encoding.indicators[feature]] > HALF_COST
            excludes[part] = failing.take(self.codes[feature])
            holds[part] = ~excludes[part]
        return CrispReading(bounds, graded, holds, excludes)

    def classes(self, rules: ThresholdRules) -> np.ndarray:
        """(rules,) the class that each rule supports, or -1 if there is none.

        It is the one of highest belief among those that are more common in the rule's rows than in
        the table.
        """
        y, weights, priors = self.inputs.y, self.inputs.weights, self.inputs.priors
        found = np.full(len(rules), -1)
        for rule, logits in enumerate(rules.belief_logits):
            covered = self.read(rules, rule).covered
            counts = np.bincount(y[covered], weights[covered], len(priors))
            if (favoured := counts > counts.sum() * priors * (1 + 1e-6)).any():
                found[rule] = np.where(favoured, logits, -np.inf).argmax()
        return found

    def values(self, bound: np.void) -> np.ndarray:
        """(rows,) the column that a bound reads."""
        return self.inputs.matrix[:, self.encoding.feature_of[bound["column"]]]

    def cut(self, bound: np.void) -> float:
        """The bound's threshold in the user's units."""
        if not np.isnan(bound["cut"]):
            return bound["cut"]
        column = bound["column"]
        return self.encoding.centre[column] + self.encoding.scale[column] * bound["threshold"]

    def width(self, bound: np.void) -> float:
        """The bound's width in the user's units."""
        return self.encoding.scale[bound["column"]] / abs(bound["slope"])

    def threshold(self, bound: np.void, cut: float) -> float:
        """The inverse of `cut`."""
        return (cut - self.encoding.centre[bound["column"]]) / self.encoding.scale[bound["column"]]

    @cached_property
    def codes(self) -> dict[int, np.ndarray]:
        """The rows' categories, for each nominal input."""
        matrix = self.inputs.matrix
        return {place: matrix[:, place].astype(np.int32) for place in self.encoding.indicators}

    @cached_property
    def distinct(self) -> list[np.ndarray]:
        """The sorted values of each numeric column."""
        numeric = self.encoding.feature_of[: self.encoding.numeric]
        columns = (self.inputs.matrix[:, feature] for feature in numeric)
        return [np.unique(values[~np.isnan(values)]) for values in columns]


def rounded(rules: ThresholdRules, reader: CrispReader) -> ThresholdRules:
    """Move each threshold to a round number, which the printed rule can state exactly."""
    bounds = rules.bounds.copy()
    for bound in bounds:
        round_off(bound, reader, reader.cut(bound))
    return replace(rules, bounds=bounds)


def round_off(
    bound: np.void, reader: CrispReader, cut: float, excluded: float | None = None
) -> None:
    """Put the bound at a round number near `cut`, where it still excludes the value `excluded`."""
    values, reach = reader.distinct[bound["column"]], MAX_ROUNDING * reader.width(bound)
    cut = min(max(cut, values[0]), values[-1])
    low, high = max(cut - reach, values[0]), min(cut + reach, values[-1])
    if excluded is not None:
        low, high = (excluded, high) if bound["slope"] > 0 else (low, excluded)
    inside = (number for number, _ in round_numbers(low, high, cut) if low < number < high)
    # On a training value, "above" would leave open whether that value counts.
    bound["cut"] = next((n for n in inside if values[values.searchsorted(n)] != n), cut)
    bound["threshold"] = reader.threshold(bound, bound["cut"])


def tightened(rules: ThresholdRules, reader: CrispReader) -> tuple[ThresholdRules, Limits]:
    """Tighten the redundant parts. Also returns limits that keep others from becoming so."""
    rules = replace(rules, bounds=rules.bounds.copy(), costs=rules.costs.copy())
    loosest, least_costs = np.full(len(rules.bounds), -np.inf), np.zeros(rules.costs.shape)
    for rule in range(len(rules)):
        reading = reader.read(rules, rule)
        in_rule_class = reader.inputs.y == rules.belief_logits[rule].argmax()
        for part in range(len(reading.holds)):
            if not (rest := reading.rest(part)).any():
                continue
            excluded = np.count_nonzero(rest & reading.excludes[part])
            redundant = bool(excluded < MIN_EXCLUDED * np.count_nonzero(rest))
            if part < len(reading.bounds):
                position = reading.bounds[part]
                loosest[position] = _tighten_bound(
                    rules.bounds[position], reader, rest, in_rule_class, redundant
                )
            else:
                feature = reading.graded[part - len(reading.bounds)]
                indicators = reader.encoding.indicators[feature]
                floor = _least_costs(rules.costs[rule, indicators], reader.codes[feature][rest])
                least_costs[rule, indicators] = floor
                if redundant:
                    rules.costs[rule, indicators] = np.maximum(rules.costs[rule, indicators], floor)
            if redundant:
                reading = reader.read(rules, rule)
    is_lower = rules.bounds["slope"] > 0
    threshold = np.where(is_lower, loosest, -np.inf), np.where(is_lower, np.inf, -loosest)
    return rules, Limits(threshold, cost=(least_costs, np.inf), classes=reader.classes(rules))


def _tighten_bound(
    bound: np.void,
    reader: CrispReader,
    rest: np.ndarray,
    in_rule_class: np.ndarray,
    redundant: bool,
) -> float:
    """Move the bound inward if it is `redundant`, and return its loosest allowed threshold.

    That is negated for an upper bound. `rest` marks the rows that the rule's other parts cover. A
    bound that would exclude rows of the rule's class at least as often as others stays redundant.
    """
    side = np.sign(bound["slope"])
    values = np.sort(side * reader.values(bound)[rest])
    last = values[math.ceil(AIMED_EXCLUDED * len(values)) - 1]
    if not len(inner := values[values > last]):
        return -np.inf
    outer = rest & (side * reader.values(bound) <= last)
    if redundant and in_rule_class[outer].mean() >= in_rule_class[rest].mean():
        return -np.inf
    cut = side * (last + min(MARGIN * reader.width(bound), (inner[0] - last) / 2))
    if redundant and np.isnan(bound["cut"]):
        bound["threshold"] = reader.threshold(bound, cut)
    elif redundant:
        round_off(bound, reader, cut, excluded=side * last)
    return min(side * bound["threshold"], side * reader.threshold(bound, cut))


def _least_costs(costs: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """(categories,) the least costs that exclude the few rows of `codes` that cost most.

    They are all 0 if that would exclude every row.
    """
    met = np.sort(costs[codes])
    high_cost = met[-math.ceil(MIN_EXCLUDED * len(met))]
    if high_cost == met[0]:
        return np.zeros(len(costs))
    return np.where(costs >= high_cost, EXCLUDING_COST, 0)


def _least_slopes(bounds: np.ndarray) -> np.ndarray:
    """(bounds,) the slope that MIN_SPAN asks of each end of a range, and 0 for a lone bound."""
    paired = np.equal.outer(bounds["rule"], bounds["rule"])
    paired &= np.equal.outer(bounds["column"], bounds["column"])
    spans = np.abs(paired @ (np.sign(bounds["slope"]) * bounds["threshold"]))
    return np.where(paired.sum(axis=1) > 1, MIN_SPAN / np.maximum(spans, 1e-12), 0)


def limits_of_wording(rules: ThresholdRules, reader: CrispReader) -> Limits:
    """The limits within which a descent changes no printed condition, and no rule's class."""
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
        classes=reader.classes(rules),
    )


def with_one_condition_a_column(rules: ThresholdRules, reader: CrispReader) -> ThresholdRules:
    """Where a rule has both bounds on a column and that column's "is empty" flag, keep only one.

    The flag stays if the rule only asks whether the cell is empty. Otherwise its costs move into
    the bounds' `if_empty`.
    """
    encoding, features = reader.encoding, reader.inputs.features
    flags = {features[place].name: columns for place, columns in encoding.indicators.items()}
    bounds, costs, kept = rules.bounds.copy(), rules.costs.copy(), np.ones(len(rules.bounds), bool)
    for rule, column in np.unique(bounds[["rule", "column"]]).tolist():
        if (flag := flags.get(features[encoding.feature_of[column]].name)) is None:
            continue
        on_column = np.flatnonzero((bounds["rule"] == rule) & (bounds["column"] == column))
        filled_cost, empty_cost = costs[rule, flag]
        reading = reader.read(rules, rule)
        empty = np.isnan(reader.values(bounds[on_column[0]])[reading.covered])
        against_empty = (
            empty_cost - filled_cost + np.logaddexp(0, bounds["if_empty"][on_column]).sum()
        )
        redundant = reading.redundant(np.ones(len(reading.holds), bool))[
            reading.bounds.searchsorted(on_column)
        ]
        if filled_cost - empty_cost > HALF_COST or (~empty).sum() < MIN_EXCLUDED * len(empty):
            # The rule means "is empty".
            kept[on_column] = False
            costs[rule, flag] = max(filled_cost, NUMBER_COST), 0
        elif redundant.all() and against_empty > 2 * HALF_COST:
            # The rule means "is not empty".
            kept[on_column] = False
            costs[rule, flag] = 0, against_empty
        else:
            bounds["if_empty"][on_column] += (empty_cost - filled_cost) / len(on_column)
            costs[rule, flag] = 0
    return replace(rules, bounds=bounds[kept], costs=costs)
