"""The log loss under Dempster's rule, and rules of soft thresholds that are tuned to minimise it.

The arrays of this package have the rows on their last axis:

- distances (rules, rows): minus the log of the degree to which a row meets a rule.
- weights (rules,) and beliefs (rules, classes), which are learned as logits.
- odds (rules, rows): a / (1 - a), where the activation a is degree times weight.
- evidence (rules, classes, rows): the weight of evidence, log(1 + odds * belief). Dempster's rule
  adds it up over the rules, to a total evidence of shape (classes, rows).
- masses (classes, rows): expm1 of the total evidence, which is proportional to a class's mass.
- targets (classes, rows): a row's weight under its true class, and 0 under the others.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from rulekit.methods.extensions.refined.inputs import Encoding, Sample
from rulekit.rules.evidence import FLOOR

# The loss, its gradient and the optimiser

# Keeps the odds finite, so that rounding a rule's numbers hardly changes a prediction.
MAX_WEIGHT = 0.99
# Larger values would change no prediction, but overflow or become subnormal in single precision.
MAX_DISTANCE, MAX_EVIDENCE = 40.0, 60.0
# A row counts as poorly covered if the mass of its true class is below this.
FAINT_MASS = 0.2

# Adam's 1 - beta1 and 1 - beta2. A descent is short, so the second moment forgets quickly.
MEAN_UPDATE, SQUARE_UPDATE = 0.1, 0.01


def rule_weights(weight_logits: np.ndarray) -> np.ndarray:
    return MAX_WEIGHT * expit(weight_logits)


def weight_logits_of(weights: np.ndarray) -> np.ndarray:
    """The inverse of `rule_weights`."""
    return logit((weights / MAX_WEIGHT).clip(1e-9, 1 - 1e-9))


def rule_beliefs(belief_logits: np.ndarray) -> np.ndarray:
    """The softmax of each rule's logits."""
    powers = np.exp(belief_logits - belief_logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def odds_of(distances: np.ndarray, weights: np.ndarray) -> np.ndarray:
    activation = np.exp(-distances.clip(0, MAX_DISTANCE))
    activation *= weights.astype(distances.dtype)[:, None]
    return activation / (1 - activation)


def _class_odds(odds: np.ndarray, beliefs: np.ndarray) -> np.ndarray:
    """(rules, classes, rows): each rule's odds, divided among the classes by its beliefs."""
    return odds[:, None, :] * beliefs.astype(odds.dtype)[:, :, None]


def evidence_of(distances: np.ndarray, weights: np.ndarray, beliefs: np.ndarray) -> np.ndarray:
    class_odds = _class_odds(odds_of(distances, weights), beliefs)
    return np.log1p(class_odds, out=class_odds)


def _masses(total_evidence: np.ndarray) -> np.ndarray:
    return np.expm1(total_evidence.clip(0, MAX_EVIDENCE)) + FLOOR


def probabilities_of(total_evidence: np.ndarray) -> np.ndarray:
    """(classes, rows), like the total evidence."""
    masses = _masses(total_evidence)
    return masses / masses.sum(axis=-2, keepdims=True)


def log_loss(total_evidence: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The log loss, as a weighted sum over the rows."""
    return -np.vecdot(np.log(probabilities_of(total_evidence)), targets).sum(axis=-1, dtype=float)


def loss_with_a_rule(
    others: np.ndarray, beliefs: np.ndarray, targets: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    """The log loss as a function of one more rule's odds, which needs no pass over the classes.

    `others` is the other rules' total evidence, and `beliefs` (classes,) are this rule's. The
    function maps odds (candidates, rows) to losses (candidates,).
    """
    masses = _masses(others)
    gains = (masses + 1) * beliefs.astype(masses.dtype)[:, None]
    mass, gain, weights = masses.sum(axis=0), gains.sum(axis=0), targets.sum(axis=0)
    true_mass, true_gain = (np.sum(each * (targets > 0), axis=0) for each in (masses, gains))
    return lambda odds: np.log((mass + odds * gain) / (true_mass + odds * true_gain)) @ weights


def _masses_by_product(class_odds: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """The masses from `factors` = 1 + `class_odds`, without a logarithm for every rule."""
    with np.errstate(over="ignore"):
        product = np.minimum(factors.prod(axis=0), math.exp(MAX_EVIDENCE))
    # Adding 1 rounds tiny odds away. Their sum is then more accurate than the product less 1.
    total = class_odds.sum(axis=0)
    return np.where(total < math.sqrt(np.finfo(total.dtype).eps), total, product - 1) + FLOOR


def loss_gradient(
    distances: np.ndarray,
    weight_logits: np.ndarray,
    belief_logits: np.ndarray,
    sample: Sample,
    coverage: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gradient by the log degrees (rules, rows), the weight logits and the belief logits.

    The log loss depends only on ratios of masses, so it would accept rules that hardly fire on the
    rows that they decide. To prevent that, each row adds to the loss
    `coverage` * log(1 + FAINT_MASS / the mass of its true class).
    """
    weights, beliefs = rule_weights(weight_logits), rule_beliefs(belief_logits)
    odds = odds_of(distances, weights)
    class_odds = _class_odds(odds, beliefs)
    factors = class_odds + 1
    masses = _masses_by_product(class_odds, factors)
    by_true_mass = sample.targets / masses * (1 + coverage * FAINT_MASS / (masses + FAINT_MASS))
    by_evidence = (masses + 1) * (sample.weights / masses.sum(axis=0) - by_true_mass)
    by_log_class_odds = np.divide(class_odds, factors, out=class_odds)
    by_log_class_odds *= by_evidence
    by_log_degree = by_log_class_odds.sum(axis=1) * (odds + 1)
    by_belief = by_log_class_odds @ np.ones(len(sample), class_odds.dtype)
    by_weight = (1 - weights / MAX_WEIGHT) * by_log_degree.sum(axis=1)
    return by_log_degree, by_weight, by_belief - beliefs * by_belief.sum(axis=1, keepdims=True)


class Adam:
    """Adam (Kingma and Ba 2015), with a rate that falls to 0 over the second half of the steps.

    Updates copies of the arrays, kept in `parameters`. They share a buffer, for fewer calls.
    """

    def __init__(self, arrays: Sequence[np.ndarray], steps: int, rate: float) -> None:
        self._values = np.concatenate(arrays, axis=None)
        pieces = np.split(self._values, np.cumsum([array.size for array in arrays])[:-1])
        self.parameters = [p.reshape(a.shape) for p, a in zip(pieces, arrays, strict=True)]
        self._mean, self._square = np.zeros((2, len(self._values)))
        self._steps, self._rate, self._taken = steps, rate, 0

    def step(self, gradients: Sequence[np.ndarray]) -> None:
        """`gradients` has one array for each of `parameters`, of the same shape."""
        rate = self._rate * min(1, 2 * (1 - self._taken / self._steps))
        self._taken += 1
        gradient = np.concatenate(gradients, axis=None)
        self._mean += MEAN_UPDATE * (gradient - self._mean)
        self._square += SQUARE_UPDATE * (gradient * gradient - self._square)
        size = np.sqrt(self._square / (1 - (1 - SQUARE_UPDATE) ** self._taken)) + 1e-8
        self._values -= rate / (1 - (1 - MEAN_UPDATE) ** self._taken) * self._mean / size


# Rules of soft thresholds

LEARNING_RATE = 0.1
# A lower cost is a grade above 0.9, which would only clutter the rule, and is set to 0.
MIN_COST = 0.1
# The least slope per local standard deviation. A flatter bound hardly separates its two sides.
MIN_SLOPE = 0.8
# The least margin by which the belief logit of a rule's class exceeds the others.
CLASS_LEAD = 0.2

# A *bound* is a soft threshold on one column: a lower one if its slope is positive, else an upper.
# Its *width* is 1 / |slope|, and a *shortfall* is how many widths a value lies on the wrong side.
# `if_empty` is the shortfall that an empty cell gets. `cut` is the rounded threshold in the user's
# units, or NaN until it is rounded.
_NUMBERS = [(name, float) for name in ("threshold", "slope", "if_empty", "cut")]
BOUND = np.dtype([("rule", np.intp), ("column", np.intp), *_NUMBERS])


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
        return rule_weights(self.weight_logits)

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
        beliefs = rule_beliefs(self.belief_logits)
        return evidence_of(self.distances(values), self.weights, beliefs)

    def gradient(self, incidence: np.ndarray, batch: Sample, coverage: float) -> list[np.ndarray]:
        """The gradient of the loss on a batch. `incidence` is the property, as floats.

        It has six parts: by each bound's log slope, by its threshold in widths, and by its
        `if_empty`; then by the costs, the weight logits and the belief logits.
        """
        one_hot = batch.values[:, batch.values.shape[1] - self.costs.shape[1] :]
        gaps, empty = _shortfalls(self.bounds, batch.values)
        odds_against = np.exp(gaps)
        inverses = odds_against + 1
        distances = incidence @ np.log(inverses) + self.costs.astype(one_hot.dtype) @ one_hot.T
        by_log_degree, *by_logits = loss_gradient(
            distances, self.weight_logits, self.belief_logits, batch, coverage
        )
        by_gap = -odds_against / inverses * by_log_degree[self.bounds["rule"]]
        by_empty = np.zeros(len(gaps))
        if empty.any():
            by_empty = by_gap.sum(axis=1, where=empty)
            by_gap[empty] = 0
        by_bounds = np.vecdot(by_gap, gaps), by_gap.sum(axis=1), by_empty
        return [*by_bounds, -by_log_degree @ one_hot, *by_logits]


def bounds_of(*fields: np.ndarray) -> np.ndarray:
    """An array of type BOUND, from one array for each of its fields but `cut`."""
    cut = np.full(len(fields[0]), np.nan)
    return np.asarray(np.rec.fromarrays([*fields, cut], dtype=BOUND), dtype=BOUND)


def _shortfalls(bounds: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's shortfall on each bound, and whether its cell is empty. Both (bounds, rows)."""
    gaps = bounds["threshold"].astype(values.dtype)[:, None] - values.T[bounds["column"]]
    gaps *= bounds["slope"].astype(values.dtype)[:, None]
    if (empty := np.isnan(gaps)).any():
        np.copyto(gaps, bounds["if_empty"][:, None], where=empty, casting="same_kind")
    return gaps.clip(-MAX_DISTANCE, MAX_DISTANCE), empty


def bound_distances(bounds: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(bounds, rows): minus the log of each bound's degree."""
    return np.log1p(np.exp(_shortfalls(bounds, values)[0]))


class Regularisation(NamedTuple):
    """The weights of the penalties that a descent adds to the log loss."""

    slope: float  # L1
    cost: float  # L1
    belief: float  # L2, on the logits
    coverage: float  # see `loss_gradient`


Span = tuple[np.ndarray | float, np.ndarray | float]


class Limits(NamedTuple):
    """The constraints of a descent. Each span is a least and a greatest value.

    `classes` has the class in which each rule must believe most, or -1 for any.
    """

    threshold: Span = (-np.inf, np.inf)
    least_slope: np.ndarray | float = 0
    if_empty: Span = (-np.inf, np.inf)
    cost: Span = (0, np.inf)
    classes: np.ndarray | None = None


def descend(
    rules: ThresholdRules,
    sample: Sample,
    encoding: Encoding,
    regularisation: Regularisation,
    limits: Limits,
    steps: int,
    rng: np.random.Generator,
) -> ThresholdRules:
    """Minimise the penalised loss by projected gradient descent. No condition is added.

    Adam moves each slope by a log factor, and each threshold by a shift in widths, so that one
    learning rate suits columns of any scale.
    """
    start, total = rules.bounds, sample.total
    incidence = rules.incidence.astype(sample.values.dtype)
    in_use = encoding.by_feature(np.maximum, rules.costs) > 0
    zeros, logits = np.zeros(len(start)), (rules.weight_logits, rules.belief_logits)
    adam = Adam([zeros, zeros, start["if_empty"], rules.costs, *logits], steps, LEARNING_RATE)
    log_factor, shift, if_empty, *others = adam.parameters
    rules = ThresholdRules(start.copy(), *others)
    steepness = np.abs(start["slope"])
    sd = encoding.local_sd(start["column"], start["threshold"])
    slope_penalty = regularisation.slope / total * steepness * sd
    least, greatest = np.sinh(encoding.asinh_stats[2:, start["column"]]).clip(*limits.threshold)
    flattest = np.log(np.maximum(MIN_SLOPE / sd, limits.least_slope) / steepness)
    classes = np.full(len(rules), -1) if limits.classes is None else limits.classes
    rule_classes = np.arange(len(rules)), classes
    leads = np.where(classes[:, None] == np.arange(len(sample.targets)), 0, CLASS_LEAD)
    leads[classes < 0] = -np.inf
    for batch in sample.batches(steps, rng):
        gradient = rules.gradient(incidence, batch, regularisation.coverage)
        by_slope, by_shift, by_empty, by_cost, by_weight, by_belief = gradient
        by_log_factor = by_slope - shift * by_shift + slope_penalty * np.exp(log_factor)
        by_cost = (by_cost + regularisation.cost / total) * in_use
        by_belief = by_belief + regularisation.belief / total * rules.belief_logits
        adam.step([by_log_factor, by_shift, by_empty, by_cost, by_weight, by_belief])
        # Project back onto the limits.
        np.maximum(log_factor, flattest, out=log_factor)
        rules.costs.clip(*limits.cost, out=rules.costs)
        rules.bounds["if_empty"] = if_empty.clip(*limits.if_empty, out=if_empty)
        rivals = (rules.belief_logits + leads).max(axis=1)
        rules.belief_logits[rule_classes] = np.maximum(rules.belief_logits[rule_classes], rivals)
        rules.bounds["slope"] = slopes = start["slope"] * np.exp(log_factor)
        rules.bounds["threshold"] = (start["threshold"] + shift / slopes).clip(least, greatest)
        shift[:] = (rules.bounds["threshold"] - start["threshold"]) * slopes
    return _normalised(rules, encoding)


def _normalised(rules: ThresholdRules, encoding: Encoding) -> ThresholdRules:
    """Give each feature's best category grade 1, and move the common factor into the weight."""
    least = encoding.by_feature(np.minimum, rules.costs)
    weights = rules.weights * np.exp(-least[:, encoding.first_indicators].sum(axis=1))
    costs = rules.costs - least
    costs *= costs > MIN_COST
    return replace(rules, costs=costs, weight_logits=weight_logits_of(weights))
