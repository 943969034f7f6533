"""rulekit's compact variant of HLEM2, which gives far fewer and shorter rules.

HLEM2's score counts only the cases that a pair keeps, and not those that it shuts out, so its rules
grow long. This variant keeps alpha and k, covers each class itself, and changes four things:

1. A numeric column's pairs are one-sided: "at most" or "at least" a centre.
2. A rule grows by FOIL's information gain, for as long as that beats BIC's penalty.
3. A rule votes with Laplace's estimate of its precision, and there is no partial matching.
4. Rules are pruned by the training error.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.special import entr

from rulekit.methods.rough.cases import CaseSet, MeasuredPremise
from rulekit.methods.rough.fuzzy_pairs import FuzzyPairs, c_means_centres, centre_labels
from rulekit.methods.training import Training
from rulekit.rules import FuzzySet, Reasoning, Rule, RuleSet
from rulekit.rules.numbers import round_to_scale, significant
from rulekit.rules.rule import TIE, best_class

# A vote below this is what rounding has left of 0.
ROUNDING_ERROR = 1e-13
# By chance, a useless pair's gain grows with the square root of the number of cases. Past this many
# it would beat the penalty, so there the pair's mutual information must beat the penalty too.
MANY_CASES = 500


def compact_rule_set(training: Training, n_sets: int, alpha: float, k: float) -> RuleSet:
    pairs = FuzzyPairs(training.in_canonical_order(), n_sets, balanced_centres, ramps)
    cases = pairs.cases
    rules, blocks = [], []
    for outcome in range(len(cases.classes)):
        for chosen in _class_premises(pairs, cases.y == outcome, alpha, k):
            block = pairs.premise_block(chosen)
            measured = MeasuredPremise.of(pairs.premise(chosen), outcome, block, cases)
            rules.append(measured.rule(significant(measured.laplace_precision)))
            blocks.append(block)
    return training.rule_set(_pruned(rules, blocks, cases), Reasoning())


# One-sided fuzzy sets


def balanced_centres(values: np.ndarray, weights: np.ndarray, count: int) -> list[float]:
    """The c-means centres and, on a skewed column, more where those leave too many cases between.

    A long tail draws all centres to it. If an interval between them then has over twice its share
    of the weight, the fullest is split at its median until none has more than its share.
    """
    centres = c_means_centres(values, weights, count)
    distinct, ranks = np.unique(values, return_inverse=True)
    shares = np.bincount(ranks, weights / weights.sum())
    most = 2 / count
    while True:
        off_centre = np.where(np.isin(distinct, centres), 0, shares)
        intervals = np.searchsorted(centres, distinct)
        totals = np.bincount(intervals, off_centre)
        if totals.max() <= most + TIE:
            return centres
        most = 1 / count
        fullest = (totals >= totals.max() - TIE).argmax()
        below = np.where(intervals == fullest, off_centre, 0).cumsum()
        median = float(distinct[np.searchsorted(below, below[-1] / 2 * (1 - TIE))])
        # Rounding must not move a centre off a value that many rows share.
        if off_centre[distinct == median] <= most / 2 + TIE:
            nearest_gap = np.abs(np.subtract(centres, median)).min()
            median = round_to_scale(median, nearest_gap, digits=3)
        centres = sorted([*centres, median])


def ramps(feature: str, centres: list[float]) -> list[FuzzySet]:
    """For each two neighbouring centres, "at most" the lower and its complement."""
    sets = []
    for slope, (low, high) in zip(pairwise(centres), pairwise(centre_labels(centres)), strict=True):
        sets.append(FuzzySet(feature, f"at most about {low}", None, slope))
        sets.append(FuzzySet(feature, f"at least about {high}", slope, None))
    return sets


# Growing


def _class_premises(
    pairs: FuzzyPairs, members: np.ndarray, alpha: float, k: float
) -> Iterator[list[int]]:
    """Premises for one class, until a share k of it is uncovered or no pair gains enough."""
    weights = pairs.cases.weights
    negatives = CaseSet.crisp(np.flatnonzero(~members))
    negative_scores = pairs.scores(negatives)
    uncovered = members.copy()
    may_stay_uncovered = (k + TIE) * (weights @ members)
    seen: set[frozenset[int]] = set()
    while weights @ uncovered > may_stay_uncovered:
        positives = CaseSet.crisp(np.flatnonzero(uncovered))
        chosen, matched = _grow(
            pairs, positives, negatives, negative_scores, alpha, is_first_rule=not seen
        )
        if not chosen:
            return
        # Relative to the best, or a rule of low degrees would be grown again for each of its cases.
        is_covered = matched.degrees >= matched.degrees.max() / 2 * (1 - TIE)
        uncovered[matched.rows[is_covered]] = False
        if frozenset(chosen) not in seen:
            seen.add(frozenset(chosen))
            yield chosen


def _grow(
    pairs: FuzzyPairs,
    positives: CaseSet,
    negatives: CaseSet,
    negative_scores: np.ndarray,
    alpha: float,
    *,
    is_first_rule: bool,
) -> tuple[list[int], CaseSet]:
    """One premise, and the positives that it matches.

    As in FOIL, p and n are the weights of the positive and the negative cases that it matches.
    `negative_scores` is `pairs.scores(negatives)`, which all rules of a class begin with.
    """
    weights = pairs.cases.weights
    # BIC's penalty for one parameter, in bits. Weights that sum to less than 1 make it negative.
    penalty = max(np.log2(weights.sum()) / 2, TIE)
    chosen: list[int] = []
    while True:
        p, n = positives.size(weights), negatives.size(weights)
        if chosen and n <= alpha * (p + n) * (1 + TIE):
            break
        new_p = pairs.scores(positives)
        new_n = pairs.scores(negatives) if chosen else negative_scores
        gains = _foil_gains(p, n, new_p, new_n)
        # A class's very first pair pays no penalty, so that each class can have a rule.
        pays_penalty = bool(chosen) or not is_first_rule
        if pays_penalty and p + n > MANY_CASES * (1 + TIE):
            gains[_mutual_information(p, n, new_p, new_n) <= penalty] = 0
        best_gain = gains.max(initial=0)
        if best_gain <= max(penalty if pays_penalty else 0, TIE * p):
            break
        pair = int(np.argmax(gains >= best_gain * (1 - TIE)))
        # The new pair is tighter than any earlier one on the same side of its column.
        chosen = [other for other in chosen if not _same_side(pairs, other, pair)]
        chosen.append(pair)
        positives = pairs.intersection(positives, pair)
        negatives = pairs.intersection(negatives, pair)
    return chosen, positives


def _foil_gains(p: float, n: float, new_p: np.ndarray, new_n: np.ndarray) -> np.ndarray:
    """FOIL's gain in bits for each pair, from p and n before and after it is added."""
    precision = np.divide(new_p, new_p + new_n, out=np.ones(len(new_p)), where=new_p > 0)
    return new_p * (np.log2(precision) - np.log2(p / (p + n)))


def _mutual_information(p: float, n: float, new_p: np.ndarray, new_n: np.ndarray) -> np.ndarray:
    """For each pair, the bits saved by telling the cases that it keeps from the others."""

    def bits(p: np.ndarray | float, n: np.ndarray | float) -> np.ndarray:
        return (entr(p) + entr(n) - entr(p + n)) / np.log(2)

    return bits(p, n) - bits(new_p, new_n) - bits((p - new_p).clip(0), (n - new_n).clip(0))


def _same_side(pairs: FuzzyPairs, first: int, second: int) -> bool:
    """Whether both pairs are "at most", or both "at least", on one column."""
    one, other = pairs.premise([first, second])
    if not isinstance(one, FuzzySet) or not isinstance(other, FuzzySet):
        return False
    return one.feature == other.feature and (one.rise is None) == (other.rise is None)


# Pruning


def _pruned(rules: list[Rule], blocks: list[CaseSet], cases: Training) -> list[Rule]:
    """Drops, from the weakest up, each rule whose loss does not raise the training error."""
    priors = cases.priors

    def votes_of(place: int) -> np.ndarray:
        return np.outer(blocks[place].degrees * rules[place].weight, rules[place].consequent)

    def error(rows: np.ndarray, votes: np.ndarray) -> float:
        return cases.weights[rows] @ (best_class(votes, priors) != cases.y[rows])

    votes = np.zeros((len(cases.y), len(priors)))
    for place, block in enumerate(blocks):
        votes[block.rows] += votes_of(place)
    dropped = set()
    for place in sorted(range(len(rules)), key=lambda place: rules[place].measures["strength"]):
        rows = blocks[place].rows
        without = votes[rows] - votes_of(place)
        without[without < ROUNDING_ERROR] = 0
        if error(rows, without) <= error(rows, votes[rows]) * (1 + TIE):
            votes[rows] = without
            dropped.add(place)
    return [rule for place, rule in enumerate(rules) if place not in dropped]
