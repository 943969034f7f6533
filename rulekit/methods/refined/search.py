"""The default variant: Gaussians find the features; soft thresholds are tuned, pruned and grown."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rulekit.methods.refined import gaussian, tuning
from rulekit.methods.refined.empties import with_one_condition_a_column
from rulekit.methods.refined.encoding import Encoding
from rulekit.methods.refined.growing import grown
from rulekit.methods.refined.loss import probabilities_of
from rulekit.methods.refined.pruning import copies, needed_rules, shortened
from rulekit.methods.refined.rounding import rounded
from rulekit.methods.refined.sample import Sample
from rulekit.methods.refined.thresholds import Limits, Penalty, ThresholdRules, bounds_of, descend
from rulekit.methods.refined.tightening import same_words, tightened
from rulekit.methods.refined.words import Words

# A Gaussian of steepness 1 is like a soft threshold of this slope, this far from its centre.
FLANK_SLOPE, FLANK_OFFSET = 2.6, 0.9
# A flatter Gaussian, or a side along which the data reach less far than this, gives no condition.
MIN_STEEPNESS, MIN_REACH = 0.05, 0.4
# An empty cell starts within so many widths of a threshold, where the descent can still move it.
MAX_IF_EMPTY = 3


@dataclass(frozen=True)
class Search:
    """One search for short rules. `sparsity` and the two limits are the estimator's parameters."""

    sample: Sample
    words: Words
    sparsity: float
    max_rules: int | None
    max_conditions: int
    rng: np.random.Generator

    def run(self) -> ThresholdRules:
        gaussians, noise = self._gaussian_start()
        longest = max(self.max_conditions, tuning.MAX_CONDITIONS) + tuning.SPARE_CONDITIONS
        rules = thresholds_from_gaussians(gaussians, self.encoding, longest)
        penalty = self._penalty(noise)
        return self._finished(self._refined(rules, penalty), penalty)

    def _refined(self, rules: ThresholdRules, penalty: Penalty) -> ThresholdRules:
        """Prices rise and limits tighten by rounds, so that the rest can take over what is lost."""
        rule_price = tuning.RULE_PRICE * self._price + tuning.CHANCE_GAIN
        growth_prices = tuning.CONDITION_PRICE * self._price, rule_price
        for left in reversed(range(tuning.ROUNDS)):
            rules, limits = with_one_condition_a_column(rules, self.words), Limits()
            if left < tuning.WORD_ROUNDS:
                rules, limits = tightened(rules, self.words)
            rules = self._descend(rules, penalty, limits, tuning.ROUND_STEPS)
            drawn, price = self._subsample(len(rules)), self._price * (1 - left / tuning.ROUNDS)
            size = tuning.CONDITION_PRICE * price, self.max_conditions + max(0, left - 1)
            rules = shortened(rules, drawn, self.words, *size, strict=left < tuning.WORD_ROUNDS)
            rules = self._fewer(rules, drawn, price, left)
            if left:
                rules = grown(rules, drawn, self.encoding, growth_prices, penalty.coverage)
        return rules

    def _finished(self, rules: ThresholdRules, penalty: Penalty) -> ThresholdRules:
        """Settle the words, drop those that still mislead, and tune what the words leave open."""
        words = self.words
        for _ in range(tuning.SETTLING_DESCENTS):
            rules, limits = tightened(rules, words)
            rules = self._descend(rules, penalty, limits, tuning.ROUND_STEPS)
            rules = self._without_idle_parts(rules)
        rules, _ = tightened(rounded(with_one_condition_a_column(rules, words), words), words)
        rules = self._without_idle_parts(rules)
        rules = rules.only(np.flatnonzero(words.classes(rules) >= 0))
        if not len(rules):
            return rules
        return self._descend(rules, penalty, same_words(rules, words), tuning.FINAL_STEPS)

    def _without_idle_parts(self, rules: ThresholdRules) -> ThresholdRules:
        drawn = self._subsample(len(rules))
        return shortened(rules, drawn, self.words, 0, self.max_conditions, strict=True)

    @property
    def encoding(self) -> Encoding:
        return self.words.encoding

    @property
    def _price(self) -> float:
        """The factor on all prices. A large table would else buy more rules than anyone reads."""
        rows = self.sample.total
        growth = max(1, math.sqrt(rows / tuning.PRICE_ROOT_ROWS), rows / tuning.PRICE_LINEAR_ROWS)
        return self.sparsity * growth

    def _penalty(self, noise: float) -> Penalty:
        """Noisy classes get gentler conditions and milder beliefs, which fit less of the noise."""
        caution = max(tuning.MIN_CAUTION, noise / tuning.TYPICAL_NOISE)
        # Without the price, a large table would pay for a grade near 1 on every category.
        cost = tuning.COST_PENALTY * caution * max(1, self._price)
        belief = tuning.BELIEF_PENALTY * caution**1.5
        return Penalty(tuning.SLOPE_PENALTY * caution, cost, belief, _coverage(noise))

    def _effort(self, count: int) -> int:
        """A number of steps or rows, raised for a large table."""
        factor = (self.sample.total / tuning.SAMPLE_ROWS) ** tuning.EFFORT_POWER
        return round(count * min(max(1, factor), tuning.MAX_EFFORT))

    def _descend(
        self, rules: ThresholdRules, penalty: Penalty, limits: Limits, steps: int
    ) -> ThresholdRules:
        steps = self._effort(steps)
        return descend(rules, self.sample, self.encoding, penalty, limits, steps, self.rng)

    def _subsample(self, rules: int) -> Sample:
        """Rows on which to weigh so many rules against each other."""
        least = tuning.SAMPLE_ROWS_PER_CLASS * len(self.sample.targets)
        return self.sample.drawn(max(self._effort(tuning.SAMPLE_ROWS), least), self.rng, rules)

    def _gaussian_start(self) -> tuple[gaussian.GaussianRules, float]:
        """Sparse Gaussian rules on the asinh scale, and the noise of the classes.

        The noise is the share of the classes' Gini impurity that the dense rules leave unexplained.
        """
        encoding, classes, rng = self.encoding, len(self.sample.targets), self.rng
        clusters = max(tuning.CLASS_CLUSTERS, tuning.MIN_CLUSTERS // classes)
        clusters = max(1, min(clusters, tuning.MAX_CLUSTERS // classes))
        both = self._subsample(clusters * classes), self.sample
        drawn, whole = (replace(each, values=encoding.asinh_scaled(each.values)) for each in both)
        seed, steps = int(rng.integers(2**32)), self._effort(tuning.START_STEPS)
        start = gaussian.from_clusters(drawn, encoding, clusters, tuning.START_STEEPNESS, seed)
        drawn, whole = (gaussian.with_quadratic_terms(s, encoding.numeric) for s in (drawn, whole))
        dense = gaussian.descend(start, start, whole, steps, rng, coverage=tuning.START_COVERAGE)
        predicted = probabilities_of(dense.evidence(drawn.values).sum(axis=0))
        missed = 1 - (predicted * drawn.targets).sum() / drawn.total
        priors = drawn.targets.sum(axis=1, dtype=float) / drawn.total
        noise = min(1, missed / max(1 - priors @ priors, 1e-6))
        l1_penalty = tuning.L1_PENALTY * self._price**tuning.L1_POWER
        sparse = gaussian.descend(dense, start, whole, steps, rng, l1_penalty, _coverage(noise))
        return sparse, noise

    def _fewer(
        self, rules: ThresholdRules, drawn: Sample, price: float, rounds_left: int
    ) -> ThresholdRules:
        """Drop the rules that don't pay, and go part of the way down to `max_rules`."""
        most, encoding = len(rules), self.encoding
        if self.max_rules and most > self.max_rules:
            most = round(most * (self.max_rules / most) ** (1 / max(rounds_left, 1)))
        graded = encoding.by_feature(np.maximum, rules.costs)[:, encoding.first_indicators] > 0
        lengths = rules.incidence.sum(axis=1) + graded.sum(axis=1)
        prices = price * (tuning.RULE_PRICE + tuning.CONDITION_PRICE * lengths / 2)
        evidence = rules.evidence(drawn.values)
        # A rule without a condition would take the credit for rows that the others should explain.
        prices[copies(evidence) | (lengths == 0)] = np.inf
        if rounds_left < tuning.FAVOUR_ROUNDS:
            prices[self.words.classes(rules) < 0] = np.inf
        return rules.only(needed_rules(evidence, drawn.targets, prices, most))


def _coverage(noise: float) -> float:
    """The weight of the term that asks each row's class for some evidence."""
    return min(max(tuning.MIN_COVERAGE, noise / 2), tuning.MAX_COVERAGE)


def thresholds_from_gaussians(
    rules: gaussian.GaussianRules, encoding: Encoding, longest: int
) -> ThresholdRules:
    """Replace each Gaussian condition, on the asinh scale, by a lower and an upper soft threshold.

    Keeps each rule's `longest` steepest conditions. A side that the training data hardly reach
    excludes no row, and is dropped.
    """
    numeric, nominal = np.split(rules.steepness, [encoding.numeric], axis=1)
    spread = encoding.by_feature(np.maximum, nominal) - encoding.by_feature(np.minimum, nominal)
    of_features = np.hstack([numeric, spread[:, encoding.first_indicators] / 2])
    cutoff = np.maximum(np.sort(of_features)[:, -longest:][:, :1], MIN_STEEPNESS)
    rule, column = np.nonzero(numeric >= cutoff)
    steepness, centre = numeric[rule, column], rules.centres[rule, column]
    mean, sd, least, greatest = encoding.asinh_stats[:, column]
    bounds = []
    for side, extreme in ((1, least), (-1, greatest)):
        flank = mean + sd * (centre - side * FLANK_OFFSET / steepness)
        threshold = np.sinh(flank.clip(least, greatest))
        slope = side * FLANK_SLOPE * steepness / encoding.local_sd(column, threshold)
        reach = side * steepness * (centre - (extreme - mean) / sd)
        # These rules took an empty cell for the mean.
        if_empty = (slope * (threshold - np.sinh(mean))).clip(-MAX_IF_EMPTY, MAX_IF_EMPTY)
        bounds.append(bounds_of(rule, column, threshold, slope, if_empty)[reach > MIN_REACH])
    costs = nominal**2 * (spread / 2 >= cutoff)
    belief_logits = rules.belief_logits - rules.belief_logits.mean(axis=1, keepdims=True)
    return ThresholdRules(np.concatenate(bounds), costs, rules.weight_logits, belief_logits)
