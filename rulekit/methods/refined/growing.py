"""Adding the conditions and the rules that promise most, by the gain of one Newton step."""

from dataclasses import dataclass, replace

import numpy as np

from rulekit.methods.refined.encoding import Encoding
from rulekit.methods.refined.loss import loss_gradient, probabilities_of
from rulekit.methods.refined.sample import Sample
from rulekit.methods.refined.thresholds import ThresholdRules, bounds_of

CUT_QUANTILES = np.array([1, 3, 7, 15, 25, 37, 50, 63, 75, 85, 93, 97, 99]) / 100
# What a new condition or rule starts with. The slope is for each local standard deviation.
START_SLOPE, START_COST, START_BELIEF_LOGIT = 4.0, 2.0, 4.0
# The L2 penalty on a Newton step, and the most rules that one round adds.
CONDITION_RIDGE, RULE_RIDGE, MAX_NEW_RULES = 1, 2, 6


@dataclass(frozen=True)
class Splits:
    """The candidate conditions: `value > cut` on the numeric columns, then each indicator.

    column: (splits,) the column that each reads.
    cuts: (numeric splits,).
    passed: (rows, splits), 1 where the row meets the condition.
    """

    encoding: Encoding
    column: np.ndarray
    cuts: np.ndarray
    passed: np.ndarray

    def added(
        self, rules: ThresholdRules, owners: np.ndarray, splits: np.ndarray, passes: np.ndarray
    ) -> ThresholdRules:
        """Give rule `owners[i]` the condition `splits[i]` if `passes[i]`, or else its opposite."""
        is_cut = splits < len(self.cuts)
        column, cut = self.column[splits[is_cut]], self.cuts[splits[is_cut]]
        slope = np.where(passes[is_cut], 1, -1) * START_SLOPE / self.encoding.local_sd(column, cut)
        added = bounds_of(owners[is_cut], column, cut, slope, np.sign(slope) * START_COST)
        bounds = np.concatenate([rules.bounds, added])
        costs = rules.costs.copy()
        named = splits[~is_cut, None] - len(self.cuts) == np.arange(costs.shape[1])
        unnamed = self.encoding.by_feature(np.maximum, named) & ~named
        costs[owners[~is_cut]] += START_COST * np.where(passes[~is_cut, None], unnamed, named)
        return replace(rules, bounds=bounds, costs=costs)

    def sums(self, residuals: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """Sum two (n, rows) arrays on each side of each split: (array, fail or pass, n, splits)."""
        terms = np.stack([residuals, curvature])
        passing = terms @ self.passed
        return np.stack([terms.sum(axis=2, keepdims=True) - passing, passing], axis=1)


def grown(
    rules: ThresholdRules,
    sample: Sample,
    encoding: Encoding,
    prices: tuple[float, float],
    coverage: float,
) -> ThresholdRules:
    """Lengthen the rules and add new ones. `prices` are those of a condition and of a rule."""
    splits = _candidate_splits(sample, encoding)
    if not len(splits.column):
        return rules
    predicted = probabilities_of(rules.evidence(sample.values).sum(axis=0))
    rules = _lengthened(rules, sample, splits, prices[0], coverage)
    return _with_new_rules(rules, sample, predicted, splits, prices[1])


def _candidate_splits(sample: Sample, encoding: Encoding) -> Splits:
    """Cut each numeric column near CUT_QUANTILES, midway between two of its values."""
    found = []
    for column, values in enumerate(np.sort(sample.values[:, : encoding.numeric].T)):
        values = values[~np.isnan(values)]
        gaps = np.flatnonzero(values[1:] > values[:-1])
        if len(gaps):
            at = np.unique(gaps.take(gaps.searchsorted(CUT_QUANTILES * len(values)), mode="clip"))
            found += [(column, cut) for cut in (values[at] + values[at + 1]) / 2]
    numeric, cuts = np.reshape(found, (-1, 2)).T
    numeric = numeric.astype(np.intp)
    passed = np.hstack([sample.values[:, numeric] > cuts, sample.values[:, encoding.numeric :]])
    indicators = np.arange(encoding.numeric, len(encoding.feature_of))
    return Splits(encoding, np.concatenate([numeric, indicators]), cuts, passed)


def _lengthened(
    rules: ThresholdRules, sample: Sample, splits: Splits, price: float, coverage: float
) -> ThresholdRules:
    """Give each rule the split at which a weight for each side would gain most, if over `price`."""
    logits = rules.weight_logits, rules.belief_logits
    residuals = -loss_gradient(rules.distances(sample.values), *logits, sample, coverage)[0]
    first, second = splits.sums(residuals, residuals**2 / sample.weights)
    steps = first / (np.abs(second) + CONDITION_RIDGE)
    unsplit = first.sum(axis=0) ** 2 / (second.sum(axis=0) + CONDITION_RIDGE)
    gains, passes = ((steps * first).sum(axis=0) - unsplit) / 2, steps[1] > steps[0]

    # A rule has at most one bound on each side of a column, and one condition on a nominal feature.
    bounds, encoding = rules.bounds, splits.encoding
    taken = np.zeros((len(rules), len(encoding.feature_of), 2), bool)
    taken[bounds["rule"], bounds["column"], (bounds["slope"] > 0).astype(np.intp)] = True
    taken[:, encoding.numeric :] = encoding.by_feature(np.maximum, rules.costs)[:, :, None] > 0
    gains[taken[np.arange(len(rules))[:, None], splits.column, passes.astype(np.intp)]] = 0

    growing = np.flatnonzero(gains.max(axis=1) > price)
    best = gains[growing].argmax(axis=1)
    return splits.added(rules, growing, best, passes[growing, best])


def _with_new_rules(
    rules: ThresholdRules, sample: Sample, predicted: np.ndarray, splits: Splits, price: float
) -> ThresholdRules:
    """Add rules of one condition where a class has more rows than `predicted` (classes, rows)."""
    residuals, classes = sample.targets - predicted * sample.weights, len(predicted)
    variance = predicted * (1 - predicted) * sample.weights
    for _ in range(MAX_NEW_RULES):
        first, second = splits.sums(residuals, variance)
        gains = np.maximum(first, 0) ** 2 / (np.abs(second) + RULE_RIDGE) / 2
        if gains.max() <= price:
            break
        passes, label, split = np.unravel_index([gains.argmax()], gains.shape)
        belief_logits = START_BELIEF_LOGIT * (np.eye(classes)[label] - 1 / classes)
        logits = np.append(rules.weight_logits, 0), np.vstack([rules.belief_logits, belief_logits])
        blank = ThresholdRules(rules.bounds, np.pad(rules.costs, [(0, 1), (0, 0)]), *logits)
        rules = splits.added(blank, np.array([len(rules)]), split, passes > 0)
        # The new rule will explain these rows, so the next looks elsewhere.
        residuals[label] *= passes != splits.passed[:, split].T
    return rules
