"""HLEM2's compact variant: rules grown by information gain and pruned by training error."""

from collections.abc import Iterator

import numpy as np
from scipy.special import entr

from rulekit.methods.rough.approximations import Cover, Draft
from rulekit.methods.rough.fuzzy_pairs import FuzzyPairs
from rulekit.methods.training import Training
from rulekit.rules import FuzzySet, Reasoning, Rule
from rulekit.rules.numbers import significant
from rulekit.rules.rule import TIE, best_class

VOTING = Reasoning()
# What subtraction leaves of a vote that should be 0.
RESIDUE = 1e-13
# A useless pair's gain grows with the root of the cases. Past this many it would pass the penalty.
MANY_CASES = 500


def compact_rules(pairs: FuzzyPairs, alpha: float, k: float) -> list[Rule]:
    cases = pairs.cases
    rules, covers = [], []
    for outcome in range(len(cases.classes)):
        for chosen, cover in _premises(pairs, cases.y == outcome, alpha, k):
            draft = Draft.measured(pairs.premise(chosen), outcome, cover, cases)
            laplace = (draft.strength + 1) / (draft.matched + draft.classes)
            rules.append(draft.rule(significant(laplace)))
            covers.append(cover)
    return _pruned(rules, covers, cases)


def _premises(
    pairs: FuzzyPairs, members: np.ndarray, alpha: float, k: float
) -> Iterator[tuple[list[int], Cover]]:
    weights = pairs.cases.weights
    # BIC's penalty for one parameter, in bits. Weights that sum to less than 1 make it negative.
    penalty = max(np.log2(weights.sum()) / 2, TIE)
    left = members.copy()
    others = Cover.crisp(np.flatnonzero(~members))
    in_others = pairs.overlaps(others)
    may_be_left = (k + TIE) * (weights @ members)
    seen: set[frozenset[int]] = set()
    while weights @ left > may_be_left:
        goal, rivals, in_rivals = Cover.crisp(np.flatnonzero(left)), others, in_others
        chosen: list[int] = []
        while True:
            p, n = _size(goal, weights), _size(rivals, weights)
            if chosen and n <= alpha * (p + n) * (1 + TIE):
                break
            if chosen:
                in_rivals = pairs.overlaps(rivals)
            in_goal = pairs.overlaps(goal)
            gains, is_free = _gains(p, n, in_goal, in_rivals), not (chosen or seen)
            if p + n > MANY_CASES * (1 + TIE) and not is_free:
                gains[_information(p, n, in_goal, in_rivals) <= penalty] = 0
            best = gains.max(initial=0)
            if best <= max(0 if is_free else penalty, TIE * p):
                break
            pair = int(np.argmax(gains >= best * (1 - TIE)))
            chosen = [*(other for other in chosen if not _same_side(pairs, other, pair)), pair]
            goal, rivals = pairs.narrowed(goal, pair), pairs.narrowed(rivals, pair)
        if not chosen:
            return
        # Relative to the best, or a rule of low degrees would be grown again for each of its cases.
        left[goal.rows[goal.degrees >= goal.degrees.max() / 2 * (1 - TIE)]] = False
        if frozenset(chosen) not in seen:
            seen.add(frozenset(chosen))
            yield chosen, pairs.cover(chosen)


def _size(cover: Cover, weights: np.ndarray) -> float:
    return float(weights[cover.rows] @ cover.degrees)


def _gains(p: float, n: float, new_p: np.ndarray, new_n: np.ndarray) -> np.ndarray:
    """FOIL's gain in bits for each pair, from the weight for and against, before and after it."""
    purity = np.divide(new_p, new_p + new_n, out=np.ones(len(new_p)), where=new_p > 0)
    return new_p * (np.log2(purity) - np.log2(p / (p + n)))


def _information(p: float, n: float, new_p: np.ndarray, new_n: np.ndarray) -> np.ndarray:
    """For each pair, the bits saved by telling the cases that it keeps from those that it sheds."""

    def bits(p: np.ndarray | float, n: np.ndarray | float) -> np.ndarray:
        return (entr(p) + entr(n) - entr(p + n)) / np.log(2)

    return bits(p, n) - bits(new_p, new_n) - bits((p - new_p).clip(0), (n - new_n).clip(0))


def _same_side(pairs: FuzzyPairs, first: int, second: int) -> bool:
    one, other = pairs.premise([first, second])
    if not isinstance(one, FuzzySet) or not isinstance(other, FuzzySet):
        return False
    return one.feature == other.feature and (one.rise is None) == (other.rise is None)


def _pruned(rules: list[Rule], covers: list[Cover], cases: Training) -> list[Rule]:
    """Drops, from the weakest up, each rule whose loss does not raise the training error."""
    priors = cases.priors

    def votes_of(place: int) -> np.ndarray:
        return np.outer(covers[place].degrees * rules[place].weight, rules[place].consequent)

    def error(rows: np.ndarray, votes: np.ndarray) -> float:
        return cases.weights[rows] @ (best_class(votes, priors) != cases.y[rows])

    votes = np.zeros((len(cases.y), len(priors)))
    for place, cover in enumerate(covers):
        votes[cover.rows] += votes_of(place)
    dropped = set()
    for place in sorted(range(len(rules)), key=lambda place: rules[place].measures["strength"]):
        rows = covers[place].rows
        without = votes[rows] - votes_of(place)
        without[without < RESIDUE] = 0
        if error(rows, without) <= error(rows, votes[rows]) * (1 + TIE):
            votes[rows] = without
            dropped.add(place)
    return [rule for place, rule in enumerate(rules) if place not in dropped]
