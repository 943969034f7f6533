"""The search of the default variant, `short`.

Sparse Gaussian rules select the features, and are converted to soft thresholds. `Search` then
alternates gradient descent, backward elimination and growth. Elimination drops a condition or rule
that lowers the log loss by less than its penalty. Growth adds those that gain most in one Newton
step.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rulekit.methods.extensions.refined import gaussian, thresholds
from rulekit.methods.extensions.refined.inputs import Encoding, Sample
from rulekit.methods.extensions.refined.thresholds import (
    Limits,
    Regularisation,
    ThresholdRules,
    bound_distances,
    bounds_of,
    descend,
    loss_gradient,
    probabilities_of,
)
from rulekit.methods.extensions.refined.wording import (
    CrispReader,
    limits_of_wording,
    rounded,
    tightened,
    with_one_condition_a_column,
)

# These settings were chosen on the design sets that docs/methods/refined.md names.

# The size penalties. They grow with the square root of the rows beyond PENALTY_ROOT_ROWS, and as
# rows / PENALTY_LINEAR_ROWS once that is larger.
RULE_PENALTY, CONDITION_PENALTY = 1.0, 0.35
PENALTY_ROOT_ROWS, PENALTY_LINEAR_ROWS = 400, 2500
# The best of hundreds of candidate rules gains about this much by chance alone.
CHANCE_GAIN = 3
MAX_CONDITIONS = 12

# The steps of each descent, and the rows on which rules are compared, for a small table.
ROUNDS = 5
START_STEPS, ROUND_STEPS, FINAL_STEPS = 80, 40, 50
SAMPLE_ROWS, SAMPLE_ROWS_PER_CLASS = 1500, 20
# For a larger table, both are multiplied by (rows / SAMPLE_ROWS) ** EFFORT_POWER, up to MAX_EFFORT.
EFFORT_POWER, MAX_EFFORT = 0.4, 6

# The constraints of `wording` apply in this many last rounds, and this many descents after them.
WORDING_ROUNDS, WORDING_DESCENTS = 3, 2
# This many last rounds drop each rule whose rows favour no class.
CLASS_ROUNDS = 2

# The Gaussian start: the clusters of each class, and the limits on those of all classes.
CLASS_CLUSTERS = 8
MIN_CLUSTERS, MAX_CLUSTERS = 24, 120
START_STEEPNESS, START_COVERAGE = 1.8, 0.1
# The L1 penalty on steepness is L1_PENALTY * size factor ** L1_POWER.
L1_PENALTY, L1_POWER = 0.25, 0.7
# A starting rule may have this many conditions too many, so that pruning has a choice.
SPARE_CONDITIONS = 2

# The regularisation at TYPICAL_NOISE. It is scaled by noise / TYPICAL_NOISE, at least MIN_STRENGTH.
SLOPE_PENALTY, COST_PENALTY, BELIEF_PENALTY = 0.3, 0.35, 0.12
TYPICAL_NOISE, MIN_STRENGTH = 0.22, 0.6
MIN_COVERAGE, MAX_COVERAGE = 0.04, 0.12

# One side of a Gaussian of steepness 1 is like a soft threshold of this slope, this far out.
FLANK_SLOPE, FLANK_OFFSET = 2.6, 0.9
# A flatter Gaussian, or a side along which the data reach less far than this, gives no condition.
MIN_STEEPNESS, MIN_REACH = 0.05, 0.4
# An empty cell starts within this many widths of a threshold, where its gradient is not yet 0.
MAX_IF_EMPTY = 3

# Growth tries cuts at these quantiles.
CUT_QUANTILES = np.array([1, 3, 7, 15, 25, 37, 50, 63, 75, 85, 93, 97, 99]) / 100
# What a new condition or rule starts with. The slope is per local standard deviation.
START_SLOPE, START_COST, START_BELIEF_LOGIT = 4.0, 2.0, 4.0
# The L2 penalty on the Newton step of a new condition, and of a new rule.
CONDITION_RIDGE, RULE_RIDGE = 1, 2
MAX_NEW_RULES = 6  # in one round

# A rule is a duplicate if the cosine similarity of its evidence to a stronger rule's is above this.
DUPLICATE_COSINE = 0.95


@dataclass(frozen=True)
class Search:
    """One search for short rules. `sparsity` and the two limits are the estimator's parameters."""

    sample: Sample
    reader: CrispReader
    sparsity: float
    max_rules: int | None
    max_conditions: int
    rng: np.random.Generator
    design_effect: float = 1.0  # Kish's, for uneven row weights; it scales CHANCE_GAIN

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
        for rounds_left in reversed(range(ROUNDS)):
            is_strict = rounds_left < WORDING_ROUNDS
            rules, limits = with_one_condition_a_column(rules, self.reader), Limits()
            if is_strict:
                rules, limits = tightened(rules, self.reader)
            rules = self._descend(rules, regularisation, limits, ROUND_STEPS)
            drawn = self._subsample(len(rules))
            penalty = self._size_factor * (1 - rounds_left / ROUNDS)
            rules = shortened(
                rules,
                drawn,
                self.reader,
                penalty=CONDITION_PENALTY * penalty,
                most=self.max_conditions + max(0, rounds_left - 1),
                strict=is_strict,
            )
            rules = self._pruned(rules, drawn, penalty, rounds_left)
            if rounds_left:
                rules = grown(
                    rules,
                    drawn,
                    self.encoding,
                    condition_penalty=CONDITION_PENALTY * self._size_factor,
                    rule_penalty=rule_penalty,
                    coverage=regularisation.coverage,
                )
        return rules

    def _finished(self, rules: ThresholdRules, regularisation: Regularisation) -> ThresholdRules:
        """Remove redundancy, round the thresholds, and descend once more with them fixed."""
        reader = self.reader
        for _ in range(WORDING_DESCENTS):
            rules, limits = tightened(rules, reader)
            rules = self._descend(rules, regularisation, limits, ROUND_STEPS)
            rules = self._without_redundant_parts(rules)
        rules, _ = tightened(rounded(with_one_condition_a_column(rules, reader), reader), reader)
        rules = self._without_redundant_parts(rules)
        rules = rules.only(np.flatnonzero(reader.classes(rules) >= 0))
        if not len(rules):
            return rules
        return self._descend(rules, regularisation, limits_of_wording(rules, reader), FINAL_STEPS)

    def _without_redundant_parts(self, rules: ThresholdRules) -> ThresholdRules:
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
        """Noisy classes get flatter conditions and milder beliefs, so that they overfit less."""
        strength = max(MIN_STRENGTH, noise / TYPICAL_NOISE)
        # Without the size factor, a large table would get a grade near 1 on every category.
        cost = COST_PENALTY * strength * max(1, self._size_factor)
        belief = BELIEF_PENALTY * strength**1.5
        return Regularisation(SLOPE_PENALTY * strength, cost, belief, _coverage(noise))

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
        """A sample on which to compare rules, small enough for the evidence of so many."""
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

    def _pruned(
        self, rules: ThresholdRules, drawn: Sample, penalty: float, rounds_left: int
    ) -> ThresholdRules:
        """Drop the rules that gain less than their penalty, and move towards `max_rules`."""
        most, encoding = len(rules), self.encoding
        if self.max_rules and most > self.max_rules:
            most = round(most * (self.max_rules / most) ** (1 / max(rounds_left, 1)))
        graded = encoding.by_feature(np.maximum, rules.costs)[:, encoding.first_indicators] > 0
        lengths = rules.incidence.sum(axis=1) + graded.sum(axis=1)
        penalties = penalty * (RULE_PENALTY + CONDITION_PENALTY * lengths / 2)
        evidence = rules.evidence(drawn.values)
        # A rule without a condition would take the credit for rows that the others should explain.
        penalties[near_duplicates(evidence) | (lengths == 0)] = np.inf
        if rounds_left < CLASS_ROUNDS:
            penalties[self.reader.classes(rules) < 0] = np.inf
        return rules.only(needed_rules(evidence, drawn.targets, penalties, most))


def _coverage(noise: float) -> float:
    """The weight of the loss's penalty on rows that hardly any rule covers; see `loss_gradient`."""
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


# Growth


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
        self, rules: ThresholdRules, receivers: np.ndarray, splits: np.ndarray, passes: np.ndarray
    ) -> ThresholdRules:
        """Give rule `owners[i]` the condition `splits[i]` if `passes[i]`, or else its opposite."""
        is_cut = splits < len(self.cuts)
        column, cut = self.column[splits[is_cut]], self.cuts[splits[is_cut]]
        slope = np.where(passes[is_cut], 1, -1) * START_SLOPE / self.encoding.local_sd(column, cut)
        added = bounds_of(receivers[is_cut], column, cut, slope, np.sign(slope) * START_COST)
        bounds = np.concatenate([rules.bounds, added])
        costs = rules.costs.copy()
        named = splits[~is_cut, None] - len(self.cuts) == np.arange(costs.shape[1])
        unnamed = self.encoding.by_feature(np.maximum, named) & ~named
        costs[receivers[~is_cut]] += START_COST * np.where(passes[~is_cut, None], unnamed, named)
        return replace(rules, bounds=bounds, costs=costs)

    def sums(self, residuals: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """Sum two (n, rows) arrays on both sides of each split.

        The result is (2, 2, n, splits): by array, and by the rows that fail and that pass.
        """
        terms = np.stack([residuals, curvature])
        passing = terms @ self.passed
        return np.stack([terms.sum(axis=2, keepdims=True) - passing, passing], axis=1)


def grown(
    rules: ThresholdRules,
    sample: Sample,
    encoding: Encoding,
    *,
    condition_penalty: float,
    rule_penalty: float,
    coverage: float,
) -> ThresholdRules:
    """Add a condition to each rule, and add new rules, where they gain more than their penalty."""
    splits = _candidate_splits(sample, encoding)
    if not len(splits.column):
        return rules
    predicted = probabilities_of(rules.evidence(sample.values).sum(axis=0))
    rules = _lengthened(rules, sample, splits, condition_penalty, coverage)
    return _with_new_rules(rules, sample, predicted, splits, rule_penalty)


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
    rules: ThresholdRules, sample: Sample, splits: Splits, penalty: float, coverage: float
) -> ThresholdRules:
    """Give each rule its best split, if that gains more than `penalty`.

    The gain is that of one Newton step with a separate rule weight on each side, as in boosting.
    """
    logits = rules.weight_logits, rules.belief_logits
    residuals = -loss_gradient(rules.distances(sample.values), *logits, sample, coverage)[0]
    gradients, curvatures = splits.sums(residuals, residuals**2 / sample.weights)
    steps = gradients / (np.abs(curvatures) + CONDITION_RIDGE)
    unsplit = gradients.sum(axis=0) ** 2 / (curvatures.sum(axis=0) + CONDITION_RIDGE)
    gains, passes = ((steps * gradients).sum(axis=0) - unsplit) / 2, steps[1] > steps[0]

    # A rule has at most one bound on each side of a column, and one condition on a nominal feature.
    bounds, encoding = rules.bounds, splits.encoding
    taken = np.zeros((len(rules), len(encoding.feature_of), 2), bool)
    taken[bounds["rule"], bounds["column"], (bounds["slope"] > 0).astype(np.intp)] = True
    taken[:, encoding.numeric :] = encoding.by_feature(np.maximum, rules.costs)[:, :, None] > 0
    gains[taken[np.arange(len(rules))[:, None], splits.column, passes.astype(np.intp)]] = 0

    growing = np.flatnonzero(gains.max(axis=1) > penalty)
    best = gains[growing].argmax(axis=1)
    return splits.added(rules, growing, best, passes[growing, best])


def _with_new_rules(
    rules: ThresholdRules, sample: Sample, predicted: np.ndarray, splits: Splits, penalty: float
) -> ThresholdRules:
    """Add rules of one condition where a class has more rows than `predicted` (classes, rows)."""
    residuals, classes = sample.targets - predicted * sample.weights, len(predicted)
    variance = predicted * (1 - predicted) * sample.weights
    for _ in range(MAX_NEW_RULES):
        gradients, curvatures = splits.sums(residuals, variance)
        gains = np.maximum(gradients, 0) ** 2 / (np.abs(curvatures) + RULE_RIDGE) / 2
        if gains.max() <= penalty:
            break
        passes, label, split = np.unravel_index([gains.argmax()], gains.shape)
        belief_logits = START_BELIEF_LOGIT * (np.eye(classes)[label] - 1 / classes)
        logits = np.append(rules.weight_logits, 0), np.vstack([rules.belief_logits, belief_logits])
        blank = ThresholdRules(rules.bounds, np.pad(rules.costs, [(0, 1), (0, 0)]), *logits)
        rules = splits.added(blank, np.array([len(rules)]), split, passes > 0)
        # The new rule will explain these rows, so the next looks elsewhere.
        residuals[label] *= passes != splits.passed[:, split].T
    return rules


# Backward elimination


def needed_rules(
    evidence: np.ndarray, targets: np.ndarray, penalties: np.ndarray, most: int
) -> np.ndarray:
    """Backward elimination of rules. Returns the positions of those that stay: 1 to `most`.

    `evidence` is (rules, classes, rows), and `penalties` is (rules,).
    """
    # In single precision, subtracting a strong rule would round the weak ones away.
    total = evidence.sum(axis=0, dtype=float)

    def loss_without(rule: int) -> float:
        return float(thresholds.log_loss((total - evidence[rule]).astype(evidence.dtype), targets))

    before = float(thresholds.log_loss(total.astype(evidence.dtype), targets))
    gain = {rule: loss_without(rule) - before - penalty for rule, penalty in enumerate(penalties)}
    while len(gain) > 1:
        # A rule seldom gains less when another goes, so only the weakest is measured again.
        rule = min(gain, key=gain.__getitem__)
        after = loss_without(rule)
        gain[rule] = after - before - penalties[rule]
        if gain[rule] > min(gain.values()):
            continue
        if gain[rule] >= 0 and len(gain) <= most:
            break
        total -= evidence[rule]
        before = after
        del gain[rule]
    return np.array(list(gain))


def near_duplicates(evidence: np.ndarray) -> np.ndarray:
    """(rules,) true where a rule's evidence is nearly proportional to a stronger rule's."""
    flat = evidence.reshape(len(evidence), -1)
    products = (flat @ flat.T).astype(float)
    norms = np.sqrt(products.diagonal())
    ranks = norms.argsort().argsort()
    alike = products > DUPLICATE_COSINE * np.outer(norms, norms)
    return (alike & (ranks[:, None] < ranks)).any(axis=1)


def shortened(
    rules: ThresholdRules,
    sample: Sample,
    reader: CrispReader,
    penalty: float,
    most: int,
    *,
    strict: bool,
) -> ThresholdRules:
    """Prune each rule in turn, from the weakest, to conditions on at most `most` features.

    If `strict`, parts that are redundant as printed are dropped too; see `wording`.
    """
    encoding = reader.encoding
    weights, beliefs = rules.weights, thresholds.rule_beliefs(rules.belief_logits)
    evidence = rules.evidence(sample.values)
    total = evidence.sum(axis=0, dtype=float)
    costs, kept_bounds = rules.costs.copy(), np.ones(len(rules.bounds), bool)
    one_hot, feature_of_indicator = (
        sample.values[:, encoding.numeric :],
        encoding.feature_of[encoding.numeric :],
    )
    for rule in np.argsort(evidence.sum(axis=(1, 2))):
        of_rule = rules.bounds["rule"] == rule
        bounds, nominal = rules.bounds[of_rule], np.unique(feature_of_indicator[costs[rule] > 0])
        graded = ((feature_of_indicator == nominal[:, None]) * costs[rule]).astype(one_hot.dtype)
        parts = np.vstack([bound_distances(bounds, sample.values), graded @ one_hot.T])
        features = np.concatenate([encoding.feature_of[bounds["column"]], nominal])
        total -= evidence[rule]
        others = total.astype(evidence.dtype)
        find_redundant = reader.read(rules, rule).redundant if strict else np.zeros_like
        kept, weights[rule], new_evidence = _needed_parts(
            parts,
            features,
            weights[rule],
            beliefs[rule],
            others,
            sample.targets,
            penalty,
            most,
            find_redundant,
        )
        total += new_evidence
        kept_bounds[of_rule] = kept[: len(bounds)]
        costs[rule] *= kept[len(bounds) :] @ (graded > 0)
    logits = thresholds.weight_logits_of(weights)
    return replace(rules, bounds=rules.bounds[kept_bounds], costs=costs, weight_logits=logits)


def _needed_parts(
    parts: np.ndarray,
    features: np.ndarray,
    weight: float,
    beliefs: np.ndarray,
    others: np.ndarray,
    targets: np.ndarray,
    penalty: float,
    most: int,
    find_redundant: Callable[[np.ndarray], np.ndarray],
) -> tuple[np.ndarray, float, np.ndarray]:
    """Backward elimination within one rule, whose parts are its bounds and its nominal features.

    `parts` is their distances (parts, rows), `features` (parts,) says what each reads, and `others`
    is the other rules' total evidence. Returns a mask of the parts that stay, and the rule's new
    weight and evidence (classes, rows).
    """
    kept, row_support = np.ones(len(parts), bool), beliefs.astype(parts.dtype) @ targets
    loss_at = thresholds.loss_with_a_rule(others, beliefs, targets)
    while True:
        used = np.unique(features[kept])
        # Each row of `drops` masks the parts that one option would drop.
        if len(used) > most:
            drops, must_drop = features == used[:, None], True
        elif (redundant := find_redundant(kept)).any():
            drops, must_drop = np.diag(redundant)[redundant], True
        else:
            drops, must_drop = np.diag(kept)[kept], False
        options = np.vstack([kept, kept & ~drops])
        distances = options @ parts
        # A shorter rule fires more, so its weight falls until its classes get the same support.
        support = np.exp(-distances.clip(0, thresholds.MAX_DISTANCE)) @ row_support + 1e-30
        weights = weight * support[0] / support
        losses = loss_at(thresholds.odds_of(distances, weights))
        losses[0] += np.inf if must_drop else penalty
        best = losses.argmin()
        if best == 0:  # the first option drops nothing
            evidence = thresholds.evidence_of(distances[:1], weights[:1], beliefs[None])
            return kept, weight, evidence[0]
        kept, weight = options[best], weights[best]
