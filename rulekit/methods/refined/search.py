"""The default variant: Gaussians find the features; soft thresholds are tuned, pruned and grown."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rulekit.methods.refined import gaussian
from rulekit.methods.refined.inputs import Encoding, Sample
from rulekit.methods.refined.loss import probabilities_of
from rulekit.methods.refined.structure import copies, grown, needed_rules, shortened
from rulekit.methods.refined.thresholds import (
    Limits,
    Regularisation,
    ThresholdRules,
    bounds_of,
    descend,
)
from rulekit.methods.refined.wording import (
    CrispReader,
    limits_of_wording,
    rounded,
    tightened,
    with_one_condition_a_column,
)

# These were chosen on the design sets that docs/methods/refined.md names. Penalties are in nats of
# training loss. Counts of steps and rows are for a small table, and `Search` raises them.

# The size penalty. It grows with the root of the rows beyond the first count, and in proportion
# to the rows once that is more.
RULE_PENALTY, CONDITION_PENALTY = 1.0, 0.35
PENALTY_ROOT_ROWS, PENALTY_LINEAR_ROWS = 400, 2500
# The best of hundreds of candidate rules saves about this much by chance alone.
CHANCE_GAIN = 3
MAX_CONDITIONS = 12

# The effort. Beyond SAMPLE_ROWS rows it grows as their EFFORT_POWER, to at most MAX_EFFORT times.
ROUNDS, START_STEPS, ROUND_STEPS, FINAL_STEPS = 5, 80, 40, 50
SAMPLE_ROWS, SAMPLE_ROWS_PER_CLASS, EFFORT_POWER, MAX_EFFORT = 1500, 20, 0.4, 6

# The last WORD_ROUNDS rounds hold the rules to their words, and so do SETTLING_DESCENTS descents
# after them. The last FAVOUR_ROUNDS drop each rule whose rows favour no class.
WORD_ROUNDS, SETTLING_DESCENTS, FAVOUR_ROUNDS = 3, 2, 2

# The Gaussian start: clusters for each class and in all, and the L1 penalty on steepness, which
# is L1_PENALTY * size factor ** L1_POWER.
CLASS_CLUSTERS, MIN_CLUSTERS, MAX_CLUSTERS = 8, 24, 120
START_STEEPNESS, START_COVERAGE, L1_PENALTY, L1_POWER = 1.8, 0.1, 0.25, 0.7
# A starting rule may be this much too long, so that pruning has a choice.
SPARE_CONDITIONS = 2

# The regularisation at TYPICAL_NOISE. It is scaled by noise / TYPICAL_NOISE, or by MIN_CAUTION.
SLOPE_PENALTY, COST_PENALTY, BELIEF_PENALTY = 0.3, 0.35, 0.12
TYPICAL_NOISE, MIN_CAUTION = 0.22, 0.6
MIN_COVERAGE, MAX_COVERAGE = 0.04, 0.12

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
    reader: CrispReader
    sparsity: float
    max_rules: int | None
    max_conditions: int
    rng: np.random.Generator
    design_effect: float = 1.0  # of uneven row weights, by which chance gains more

    def run(self) -> ThresholdRules:
        gaussians, noise = self._gaussian_start()
        longest = max(self.max_conditions, MAX_CONDITIONS) + SPARE_CONDITIONS
        rules = thresholds_from_gaussians(gaussians, self.encoding, longest)
        regularisation = self._regularisation(noise)
        return self._finished(self._refined(rules, regularisation), regularisation)

    def _refined(self, rules: ThresholdRules, regularisation: Regularisation) -> ThresholdRules:
        """Alternate descent, pruning and growth.

        The size penalty rises and the limits tighten by rounds, so that the remaining rules can
        take over from those that are dropped.
        """
        rule_penalty = RULE_PENALTY * self._size_factor + CHANCE_GAIN * self.design_effect
        growth_penalties = CONDITION_PENALTY * self._size_factor, rule_penalty
        for left in reversed(range(ROUNDS)):
            rules, limits = with_one_condition_a_column(rules, self.reader), Limits()
            if left < WORD_ROUNDS:
                rules, limits = tightened(rules, self.reader)
            rules = self._descend(rules, regularisation, limits, ROUND_STEPS)
            drawn, penalty = self._subsample(len(rules)), self._size_factor * (1 - left / ROUNDS)
            size = CONDITION_PENALTY * penalty, self.max_conditions + max(0, left - 1)
            rules = shortened(rules, drawn, self.reader, *size, strict=left < WORD_ROUNDS)
            rules = self._fewer(rules, drawn, penalty, left)
            if left:
                rules = grown(
                    rules, drawn, self.encoding, growth_penalties, regularisation.coverage
                )
        return rules

    def _finished(self, rules: ThresholdRules, regularisation: Regularisation) -> ThresholdRules:
        """Tighten or drop idle conditions, round the thresholds, and descend with them fixed."""
        reader = self.reader
        for _ in range(SETTLING_DESCENTS):
            rules, limits = tightened(rules, reader)
            rules = self._descend(rules, regularisation, limits, ROUND_STEPS)
            rules = self._without_idle_parts(rules)
        rules, _ = tightened(rounded(with_one_condition_a_column(rules, reader), reader), reader)
        rules = self._without_idle_parts(rules)
        rules = rules.only(np.flatnonzero(reader.classes(rules) >= 0))
        if not len(rules):
            return rules
        return self._descend(rules, regularisation, limits_of_wording(rules, reader), FINAL_STEPS)

    def _without_idle_parts(self, rules: ThresholdRules) -> ThresholdRules:
        drawn = self._subsample(len(rules))
        return shortened(rules, drawn, self.reader, 0, self.max_conditions, strict=True)

    @property
    def encoding(self) -> Encoding:
        return self.reader.encoding

    @property
    def _size_factor(self) -> float:
        """The factor on all size penalties. It grows with the rows, to keep the rules few."""
        rows = self.sample.total
        growth = max(1, math.sqrt(rows / PENALTY_ROOT_ROWS), rows / PENALTY_LINEAR_ROWS)
        return self.sparsity * growth

    def _regularisation(self, noise: float) -> Regularisation:
        """Noisy classes get gentler conditions and milder beliefs, which fit less of the noise."""
        caution = max(MIN_CAUTION, noise / TYPICAL_NOISE)
        # Without the size factor, a large table would get a grade near 1 on every category.
        cost = COST_PENALTY * caution * max(1, self._size_factor)
        belief = BELIEF_PENALTY * caution**1.5
        return Regularisation(SLOPE_PENALTY * caution, cost, belief, _coverage(noise))

    def _effort(self, count: int) -> int:
        """A number of steps or rows, raised for a large table."""
        factor = (self.sample.total / SAMPLE_ROWS) ** EFFORT_POWER
        return round(count * min(max(1, factor), MAX_EFFORT))

    def _descend(
        self, rules: ThresholdRules, regularisation: Regularisation, limits: Limits, steps: int
    ) -> ThresholdRules:
        steps = self._effort(steps)
        return descend(rules, self.sample, self.encoding, regularisation, limits, steps, self.rng)

    def _subsample(self, rules: int) -> Sample:
        """Rows on which to weigh so many rules against each other."""
        least = SAMPLE_ROWS_PER_CLASS * len(self.sample.targets)
        return self.sample.drawn(max(self._effort(SAMPLE_ROWS), least), self.rng, rules)

    def _gaussian_start(self) -> tuple[gaussian.GaussianRules, float]:
        """Sparse Gaussian rules on the asinh scale, and the noise of the classes.

        The noise is the share of the classes' Gini impurity that the dense rules leave unexplained.
        """
        encoding, classes, rng = self.encoding, len(self.sample.targets), self.rng
        clusters = max(CLASS_CLUSTERS, MIN_CLUSTERS // classes)
        clusters = max(1, min(clusters, MAX_CLUSTERS // classes))
        both = self._subsample(clusters * classes), self.sample
        drawn, whole = (replace(each, values=encoding.asinh_scaled(each.values)) for each in both)
        seed, steps = int(rng.integers(2**32)), self._effort(START_STEPS)
        start = gaussian.from_clusters(drawn, encoding, clusters, START_STEEPNESS, seed)
        drawn, whole = (gaussian.with_quadratic_terms(s, encoding.numeric) for s in (drawn, whole))
        dense = gaussian.descend(start, start, whole, steps, rng, coverage=START_COVERAGE)
        predicted = probabilities_of(dense.evidence(drawn.values).sum(axis=0))
        missed = 1 - (predicted * drawn.targets).sum() / drawn.total
        priors = drawn.targets.sum(axis=1, dtype=float) / drawn.total
        noise = min(1, missed / max(1 - priors @ priors, 1e-6))
        l1_penalty = L1_PENALTY * self._size_factor**L1_POWER
        sparse = gaussian.descend(dense, start, whole, steps, rng, l1_penalty, _coverage(noise))
        return sparse, noise

    def _fewer(
        self, rules: ThresholdRules, drawn: Sample, penalty: float, rounds_left: int
    ) -> ThresholdRules:
        """Drop the rules that don't pay, and go part of the way down to `max_rules`."""
        most, encoding = len(rules), self.encoding
        if self.max_rules and most > self.max_rules:
            most = round(most * (self.max_rules / most) ** (1 / max(rounds_left, 1)))
        graded = encoding.by_feature(np.maximum, rules.costs)[:, encoding.first_indicators] > 0
        lengths = rules.incidence.sum(axis=1) + graded.sum(axis=1)
        penalties = penalty * (RULE_PENALTY + CONDITION_PENALTY * lengths / 2)
        evidence = rules.evidence(drawn.values)
        # A rule without a condition would take the credit for rows that the others should explain.
        penalties[copies(evidence) | (lengths == 0)] = np.inf
        if rounds_left < FAVOUR_ROUNDS:
            penalties[self.reader.classes(rules) < 0] = np.inf
        return rules.only(needed_rules(evidence, drawn.targets, penalties, most))


def _coverage(noise: float) -> float:
    """The weight of the term that asks each row's class for some evidence."""
    return min(max(MIN_COVERAGE, noise / 2), MAX_COVERAGE)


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
