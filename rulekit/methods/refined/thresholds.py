"""Short rules as arrays, with soft thresholds on numbers and costs on categories; their descent."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from rulekit.methods.refined import loss
from rulekit.methods.refined.adam import Adam
from rulekit.methods.refined.encoding import Encoding
from rulekit.methods.refined.sample import Sample

LEARNING_RATE = 0.1
# A grade of 0.9 or more is not worth a reader's time, and becomes 1.
MIN_COST = 0.1

# One side of a range: a rule's lower bound on a column if the slope is positive, else an upper.
BOUND = np.dtype([("rule", np.intp), ("column", np.intp), ("threshold", float), ("slope", float)])


@dataclass(frozen=True)
class ThresholdRules:
    """A rule's distance from a row is that of its bounds plus the costs of the row's categories.

    bounds: (bounds,) of type BOUND. A bound's degree is expit(slope * (value - threshold)).
    costs: (rules, indicators), minus the log of each category's grade.
    weight_logits: (rules,).
    belief_logits: (rules, classes).
    """

    bounds: np.ndarray
    costs: np.ndarray
    weight_logits: np.ndarray
    belief_logits: np.ndarray

    def __len__(self) -> int:
        return len(self.costs)

    def only(self, rules: np.ndarray) -> Self:
        """The rules at these positions, which are in ascending order."""
        bounds = self.bounds[np.isin(self.bounds["rule"], rules)]
        bounds["rule"] = np.searchsorted(rules, bounds["rule"])
        logits = self.weight_logits[rules], self.belief_logits[rules]
        return type(self)(bounds, self.costs[rules], *logits)

    @property
    def weights(self) -> np.ndarray:
        return loss.rule_weights(self.weight_logits)

    @property
    def incidence(self) -> np.ndarray:
        """(rules, bounds), true where the bound belongs to the rule."""
        return self.bounds["rule"] == np.arange(len(self))[:, None]

    def distances(self, values: np.ndarray) -> np.ndarray:
        """(rules, rows), from values (rows, columns)."""
        one_hot = values[:, values.shape[1] - self.costs.shape[1] :]
        numeric = self.incidence @ bound_distances(self.bounds, values)
        return numeric + self.costs.astype(values.dtype) @ one_hot.T

    def evidence(self, values: np.ndarray) -> np.ndarray:
        """(rules, classes, rows)."""
        beliefs = loss.rule_beliefs(self.belief_logits)
        return loss.evidence_of(self.distances(values), self.weights, beliefs)

    def gradient(self, incidence: np.ndarray, batch: Sample, coverage: float) -> list[np.ndarray]:
        """The gradient of the loss by each bound's log slope and by its threshold in widths, then
        by the costs and the two logits. A width is 1 / slope."""
        one_hot = batch.values[:, batch.values.shape[1] - self.costs.shape[1] :]
        gaps = _shortfalls(self.bounds, batch.values)
        odds_against = np.exp(gaps)
        inverses = odds_against + 1
        distances = incidence @ np.log(inverses) + self.costs.astype(one_hot.dtype) @ one_hot.T
        by_log_degree, *by_logits = loss.loss_gradient(
            distances, self.weight_logits, self.belief_logits, batch, coverage
        )
        by_gap = -odds_against / inverses * by_log_degree[self.bounds["rule"]]
        return [np.vecdot(by_gap, gaps), by_gap.sum(axis=1), -by_log_degree @ one_hot, *by_logits]


def bounds_of(*fields: np.ndarray) -> np.ndarray:
    """An array of type BOUND, from one array for each of its fields."""
    return np.asarray(np.rec.fromarrays(fields, dtype=BOUND), dtype=BOUND)


def _shortfalls(bounds: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(bounds, rows): how many widths the value lies on the wrong side of the threshold."""
    gaps = bounds["threshold"].astype(values.dtype)[:, None] - values.T[bounds["column"]]
    gaps *= bounds["slope"].astype(values.dtype)[:, None]
    return gaps.clip(-loss.MAX_DISTANCE, loss.MAX_DISTANCE)


def bound_distances(bounds: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(bounds, rows): minus the log of each bound's degree."""
    return np.log1p(np.exp(_shortfalls(bounds, values)))


class Penalty(NamedTuple):
    """L1 on slopes and costs and L2 on belief logits, in nats; `loss_gradient` has `coverage`."""

    slope: float
    cost: float
    belief: float
    coverage: float


def descend(
    rules: ThresholdRules,
    sample: Sample,
    encoding: Encoding,
    penalty: Penalty,
    steps: int,
    rng: np.random.Generator,
) -> ThresholdRules:
    """Minimise the penalised loss over the numbers of the rules. No condition is added."""
    start, total = rules.bounds, sample.total
    incidence = rules.incidence.astype(sample.values.dtype)
    in_use = encoding.by_feature(np.maximum, rules.costs) > 0
    # A slope moves by factors and a threshold by widths, so the column's scale plays no part.
    zeros, logits = np.zeros(len(start)), (rules.weight_logits, rules.belief_logits)
    adam = Adam([zeros, zeros, rules.costs, *logits], steps, LEARNING_RATE)
    log_factor, shift, *others = adam.parameters
    rules = ThresholdRules(start.copy(), *others)
    slope_penalty = penalty.slope / total * np.abs(start["slope"])
    slope_penalty *= encoding.local_sd(start["column"], start["threshold"])
    least, greatest = np.sinh(encoding.asinh_stats[2:, start["column"]])
    for batch in sample.batches(steps, rng):
        gradient = rules.gradient(incidence, batch, penalty.coverage)
        by_slope, by_shift, by_cost, by_weight, by_belief = gradient
        by_log_factor = by_slope - shift * by_shift + slope_penalty * np.exp(log_factor)
        by_cost = (by_cost + penalty.cost / total) * in_use
        by_belief = by_belief + penalty.belief / total * rules.belief_logits
        adam.step([by_log_factor, by_shift, by_cost, by_weight, by_belief])
        np.maximum(rules.costs, 0, out=rules.costs)
        rules.bounds["slope"] = slopes = start["slope"] * np.exp(log_factor)
        # Outside the data a threshold would read as a condition that no row meets.
        rules.bounds["threshold"] = (start["threshold"] + shift / slopes).clip(least, greatest)
        shift[:] = (rules.bounds["threshold"] - start["threshold"]) * slopes
    return _normalised(rules, encoding)


def _normalised(rules: ThresholdRules, encoding: Encoding) -> ThresholdRules:
    """Give each feature's best category grade 1, and move the common factor into the weight."""
    least = encoding.by_feature(np.minimum, rules.costs)
    weights = rules.weights * np.exp(-least[:, encoding.first_indicators].sum(axis=1))
    costs = rules.costs - least
    costs *= costs > MIN_COST
    return replace(rules, costs=costs, weight_logits=loss.weight_logits_of(weights))
