"""Keeping each rule true as it reads. A printed condition holds where its degree is at least 1/2.

A rule's parts are its bounds, and then the nominal inputs on which it has costs. A part that
excludes almost no training row is *idle*: it reads as a restriction, but only scales the rule.
Dropping it would lose what it knows, so it is tightened until it excludes some rows, and the
descent is held to that. One that would then exclude mostly the rule's own class is left to pruning.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulekit.methods.binning import round_numbers
from rulekit.methods.extensions.refined.inputs import Encoding
from rulekit.methods.extensions.refined.thresholds import Limits, ThresholdRules
from rulekit.methods.training import Training

# A part is idle unless it excludes this share of the rows that the rest of its rule covers.
MIN_EXCLUDED = 0.02
HALF_COST = math.log(2)

# The farthest that a threshold moves, in widths.
REACH = 0.25

# A bound aims past MIN_EXCLUDED, since the rest of its rule moves too. It stays MARGIN widths clear
# of the last value that it must exclude, or halfway to the next.
AIMED_EXCLUDED, MARGIN = 0.03, 0.15
# Degrees stay clear of 1/2, at 0.55 or 0.45, so that rounding them changes no word.
HOLDING_COST, EXCLUDING_COST, CLEAR_SHORTFALL = -math.log(0.55), -math.log(0.45), 0.2
# A range spans at least so many widths, or its degree would hardly reach 1/2.
MIN_SPAN = 2

# The cost of a number in a rule that has come to mean "is empty".
NUMBER_COST = 3.0


@dataclass(frozen=True)
class CrispReading:
    """One rule's words on the training rows.

    bounds: the positions of its bounds. graded: those of its nominal inputs.
    holds: (parts, rows).
    excludes: (parts, rows), the opposite, except that a bound gets no credit for empty cells.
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

    def idle(self, kept: np.ndarray) -> np.ndarray:
        """(parts,) true for those of the `kept` parts that would be idle without the others."""
        failures = (~self.holds[kept]).sum(axis=0, dtype=np.int16)
        rests = failures == ~self.holds
        excluded = np.array([np.count_nonzero(rows) for rows in rests & self.excludes])
        least = MIN_EXCLUDED * np.array([np.count_nonzero(rows) for rows in rests])
        return kept & (excluded < np.maximum(least, 1))


@dataclass(frozen=True)
class CrispReader:
    """Reads rules on all rows of `inputs`, in the user's units."""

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
        """(rules,) of the classes that are commoner in a rule's rows than in the table, the one in
        which it believes most. It is -1 where there is none."""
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
        if not np.isnan(bound["cut"]):
            return bound["cut"]
        column = bound["column"]
        return self.encoding.centre[column] + self.encoding.scale[column] * bound["threshold"]

    def width(self, bound: np.void) -> float:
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
    values, reach = reader.distinct[bound["column"]], REACH * reader.width(bound)
    cut = min(max(cut, values[0]), values[-1])
    low, high = max(cut - reach, values[0]), min(cut + reach, values[-1])
    if excluded is not None:
        low, high = (excluded, high) if bound["slope"] > 0 else (low, excluded)
    inside = (number for number, _ in round_numbers(low, high, cut) if low < number < high)
    # On a training value, "above" would leave open whether that value counts.
    bound["cut"] = next((n for n in inside if values[values.searchsorted(n)] != n), cut)
    bound["threshold"] = reader.threshold(bound, bound["cut"])


def tightened(rules: ThresholdRules, reader: CrispReader) -> tuple[ThresholdRules, Limits]:
    """The rules with their idle parts tightened, and the limits that keep all parts from idling."""
    rules = replace(rules, bounds=rules.bounds.copy(), costs=rules.costs.copy())
    loosest, least_costs = np.full(len(rules.bounds), -np.inf), np.zeros(rules.costs.shape)
    for rule in range(len(rules)):
        reading = reader.read(rules, rule)
        backed = reader.inputs.y == rules.belief_logits[rule].argmax()
        for part in range(len(reading.holds)):
            if not (rest := reading.rest(part)).any():
                continue
            excluded = np.count_nonzero(rest & reading.excludes[part])
            idle = bool(excluded < MIN_EXCLUDED * np.count_nonzero(rest))
            if part < len(reading.bounds):
                at = reading.bounds[part]
                loosest[at] = _tighten_bound(rules.bounds[at], reader, rest, backed, idle)
            else:
                feature = reading.graded[part - len(reading.bounds)]
                own = reader.encoding.indicators[feature]
                floor = _least_costs(rules.costs[rule, own], reader.codes[feature][rest])
                least_costs[rule, own] = floor
                if idle:
                    rules.costs[rule, own] = np.maximum(rules.costs[rule, own], floor)
            if idle:
                reading = reader.read(rules, rule)
    is_lower = rules.bounds["slope"] > 0
    threshold = np.where(is_lower, loosest, -np.inf), np.where(is_lower, np.inf, -loosest)
    return rules, Limits(threshold, cost=(least_costs, np.inf), classes=reader.classes(rules))


def _tighten_bound(
    bound: np.void, reader: CrispReader, rest: np.ndarray, backed: np.ndarray, idle: bool
) -> float:
    """Move an `idle` bound inward. Returns its loosest threshold, negated for an upper bound.

    `backed` marks the rows of the rule's class. A bound that would only cut into those stays idle.
    """
    side = np.sign(bound["slope"])
    values = np.sort(side * reader.values(bound)[rest])
    last = values[math.ceil(AIMED_EXCLUDED * len(values)) - 1]
    if not len(inner := values[values > last]):
        return -np.inf
    outer = rest & (side * reader.values(bound) <= last)
    if idle and backed[outer].mean() >= backed[rest].mean():
        return -np.inf
    cut = side * (last + min(MARGIN * reader.width(bound), (inner[0] - last) / 2))
    if idle and np.isnan(bound["cut"]):
        bound["threshold"] = reader.threshold(bound, cut)
    elif idle:
        round_off(bound, reader, cut, excluded=side * last)
    return min(side * bound["threshold"], side * reader.threshold(bound, cut))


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


def limits_of_wording(rules: ThresholdRules, reader: CrispReader) -> Limits:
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
        classes=reader.classes(rules),
    )


def with_one_condition_a_column(rules: ThresholdRules, reader: CrispReader) -> ThresholdRules:
    """Leave each rule either bounds on a numeric column, or its flag for empty cells.

    The flag stays if the rule only asks whether the cell is empty. Otherwise the bounds' degree for
    an empty cell takes it over.
    """
    encoding, features = reader.encoding, reader.inputs.features
    flags = {features[at].name: own for at, own in encoding.indicators.items()}
    bounds, costs, kept = rules.bounds.copy(), rules.costs.copy(), np.ones(len(rules.bounds), bool)
    for rule, column in np.unique(bounds[["rule", "column"]]).tolist():
        if (flag := flags.get(features[encoding.feature_of[column]].name)) is None:
            continue
        own = np.flatnonzero((bounds["rule"] == rule) & (bounds["column"] == column))
        of_number, of_empty = costs[rule, flag]
        reading = reader.read(rules, rule)
        empty = np.isnan(reader.values(bounds[own[0]])[reading.covered])
        against_empty = of_empty - of_number + np.logaddexp(0, bounds["if_empty"][own]).sum()
        idle = reading.idle(np.ones(len(reading.holds), bool))[reading.bounds.searchsorted(own)]
        if of_number - of_empty > HALF_COST or (~empty).sum() < MIN_EXCLUDED * len(empty):
            kept[own], costs[rule, flag] = False, (max(of_number, NUMBER_COST), 0)
        elif idle.all() and against_empty > 2 * HALF_COST:
            kept[own], costs[rule, flag] = False, (0, against_empty)
        else:
            bounds["if_empty"][own] += (of_empty - of_number) / len(own)
            costs[rule, flag] = 0
    return replace(rules, bounds=bounds[kept], costs=costs)
