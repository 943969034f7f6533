"""HLEM2 (Li and Liu 2019, section 2): weighted fuzzy rules on numeric and nominal columns.

For the concept B of each class, HLEM2 finds an (alpha, k) local covering C (definition 5): premises
T that are alpha-included in B, with no pair to spare (definition 4), and whose union is within k of
B by the dissimilarity H^w. Fuzzy sets meet by their minimum, and unite by their maximum.

"Line" numbers are those of the paper's algorithm. As printed it does not end, and it leaves gaps:
each of our answers to those is marked "Reading", and docs/methods/rough.md gives the reasons.

By the paper's theorem, it is LEM2 if alpha = k = 0, weights are equal and all columns are nominal.

The estimator comes first, then definitions 4 and 5, then the algorithm, and last a cache of scores
that changes no result. Definitions 1 and 2 are in cases.py, and 3 and 6 in fuzzy_pairs.py.
"""

import warnings
from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier
from rulekit.methods.extensions.compact_hlem2 import compact_rule_set
from rulekit.methods.fitted_vote import Vote, with_vote
from rulekit.methods.rough.approximations import Approximation, approximate, granule_ids
from rulekit.methods.rough.cases import LERS, CaseSet, MeasuredPremise
from rulekit.methods.rough.fuzzy_pairs import LEAST_ROUNDED, FuzzyPairs, c_means_centres, triangles
from rulekit.methods.training import Training
from rulekit.rules import Rule, RuleSet
from rulekit.rules.covering import with_rough_measures
from rulekit.rules.rule import TIE


class HLEM2(RuleClassifier):
    """Weighted fuzzy rough-set rules for mixed columns.

    Fuzzy c-means places the sets on each numeric column. A larger `alpha` shortens the rules, and
    a larger `k` makes them fewer. For your own table use variant=compact, which is rulekit's own
    and reads case weights as counts. Of tied conditions the paper variant takes the narrowest,
    then the first; compact goes by the columns' contents. Tied votes go to the largest class.
    """

    alpha: Annotated[
        float,
        Field(ge=0, lt=1, description="Share of a rule's cases that may lie outside its class."),
    ] = 0.05
    k: Annotated[
        float, Field(ge=0, lt=1, description="Share of a class that may stay uncovered.")
    ] = 0.05
    n_sets: Annotated[
        int | None,
        Field(ge=2, le=50, description="Centres on each numeric column; unset, 3 (compact: 5)."),
    ] = None
    approximation: Annotated[
        Approximation,
        Field(description="Cover each class's lower or upper approximation (paper variant only)."),
    ] = "lower"
    variant: Annotated[
        Literal["paper", "compact"],
        Field(description="paper is the published method; compact gives far fewer, shorter rules."),
    ] = "paper"
    vote: Vote = "plain"

    @property
    def least_spread(self) -> float:  # type: ignore[override]
        """`fit` warns of a column whose middle half spans less than this share of its range."""
        return 0.03 if self.variant == "paper" else 0.0

    def check_params(self) -> None:
        super().check_params()
        if self.variant == "compact" and self.approximation == "upper":
            raise InputError(
                "approximation has no effect on the compact variant, which covers each class "
                "itself; leave it out, or use variant=paper."
            )

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        compact = self.variant == "compact"
        # As in section 3, an empty cell is filled with the mean or the commonest category.
        training = self._training(X, y, sample_weight, fill="mean", empty_is_value=compact)
        found = self._find_rules(training)
        if compact and not found and len(training.classes) > 1:
            warnings.warn(
                "hlem2 found no rule that does better than always answering the largest class; "
                "to find a rare class, give its rows more weight or raise n_sets.",
                stacklevel=2,
            )
        rules = with_vote(self.vote, found, training, self._find_rules)
        # The paper names a rule's support, coverage and certainty, but gives no formulas.
        self.rules_ = with_rough_measures(rules, training.matrix, training.y, training.weights)
        return self

    def _find_rules(self, training: Training) -> RuleSet:
        if self.variant == "compact":
            return compact_rule_set(training, self.n_sets or 5, self.alpha, self.k)
        pairs = FuzzyPairs(training, self.n_sets or 3, c_means_centres, triangles)  # section 3
        rules = covering_rules(pairs, self.alpha, self.k, self.approximation)
        return training.rule_set(rules, LERS)


# Definitions 4 and 5

# A sum in single precision is taken to be right to this share of its terms' magnitudes.
ROUNDING_MARGIN = 0.01


class AlphaInclusion:
    """Definition 4's test of whether a premise's block [T] is alpha-included in the concept B.

    Reading: the paper leaves this undefined. Here it means |[T] ∩ ¬B|^w <= alpha |[T]|^w.
    """

    def __init__(self, pairs: FuzzyPairs, concept: np.ndarray, alpha: float) -> None:
        self._pairs = pairs
        weights = pairs.cases.weights
        # The left side minus the right is the sum of these terms, each times its case's degree.
        self._terms = weights * (~concept - alpha * (1 + TIE))
        # The same in single precision, moved down and up by more than its rounding errors.
        scaled = self._terms / weights.max()
        margin = ROUNDING_MARGIN * np.abs(scaled)
        self._low_terms = (scaled - margin).astype(np.float32)
        self._high_terms = (scaled + margin).astype(np.float32)
        self._slack = len(weights) * LEAST_ROUNDED  # for the tiny degrees that were rounded up

    def holds(self, premise: list[int], rounded_block: np.ndarray) -> bool:
        """`rounded_block` is [T] in single precision, which decides all but the close calls."""
        if self._low_terms.dot(rounded_block) > self._slack:
            return False
        if self._high_terms.dot(rounded_block) < -self._slack:
            return True
        rows, degrees = self._pairs.exact_block(premise, rounded_block)
        return self._terms[rows] @ degrees <= 0


class Dissimilarity(NamedTuple):
    """Definition 5's H^w(A, B) = (|¬A ∩ B|^w + |A ∩ ¬B|^w) / |A ∪ B|^w, for a crisp concept B.

    It is updated as the fuzzy set A changes, at a cost in proportion to the cases that change.
    """  # noqa: RUF002

    concept: np.ndarray
    weights: np.ndarray
    # The parts are kept apart, or rounding could lose a light concept beside a heavy outside.
    concept_size: float  # |B|^w
    missed: float  # |¬A ∩ B|^w
    outside: float  # |A ∩ ¬B|^w

    @classmethod
    def of_empty_set(cls, concept: np.ndarray, weights: np.ndarray) -> "Dissimilarity":
        size = float(weights @ concept)
        return cls(concept, weights, concept_size=size, missed=size, outside=0.0)

    @property
    def value(self) -> float:
        return (self.missed + self.outside) / (self.concept_size + self.outside)

    def after_adding(self, rows: np.ndarray, change: np.ndarray) -> "Dissimilarity":
        """The dissimilarity once `change` is added to A's degrees on these cases."""
        weighted, in_concept = self.weights[rows] * change, self.concept[rows]
        missed = self.missed - weighted @ in_concept
        outside = self.outside + weighted @ ~in_concept
        return self._replace(missed=missed, outside=max(outside, 0.0))  # rounding may go below 0


# The algorithm


def covering_rules(
    pairs: FuzzyPairs, alpha: float, k: float, approximation: Approximation
) -> Iterator[Rule]:
    """The rules of each class's local covering.

    Reading: line 1's POS+ and the later lines' B are one set, the class's lower approximation, or
    its upper one if that is asked for. Negative and boundary regions get no rules of their own.
    """
    cases = pairs.cases
    # Reading: the paper does not give the fuzzy relation R of eqs. 2 and 3. Ours is crisp: cases
    # are equivalent if the same pair is their strongest in every column.
    granules = granule_ids(pairs.strongest())
    for outcome in range(len(cases.classes)):
        concept = approximate(cases.y == outcome, granules, approximation)  # eq. 2 or 3
        for chosen, block in local_covering(pairs, concept, alpha, k):
            yield MeasuredPremise.of(pairs.premise(chosen), outcome, block, cases).lers_rule()


class Premise(NamedTuple):
    """A premise T: its pairs in the order that they were chosen, and its block [T]."""

    pairs: list[int]
    block: CaseSet


def local_covering(pairs: FuzzyPairs, concept: np.ndarray, alpha: float, k: float) -> list[Premise]:
    """The (alpha, k) local covering of the concept B, which is a mask of the cases."""
    if not concept.any():  # there is nothing to cover, and H^w would be 0 / 0
        return []
    weights = pairs.cases.weights
    k += TIE  # so that rounding does not decide where H^w is exactly k
    inclusion = AlphaInclusion(pairs, concept, alpha)
    cache = ScoreCache(pairs)
    # Row i is the block of a premise's first i pairs, in single precision (see `AlphaInclusion`).
    # Every premise reuses the array, since new memory for a block costs more than computing it.
    blocks = np.empty((len(pairs.of_column) + 1, len(concept)), dtype=np.float32)
    blocks[0] = 1

    uncovered = concept.copy()
    goal = CaseSet.crisp(np.flatnonzero(concept))  # line 1
    covering: dict[frozenset[int], Premise] = {}  # line 2
    union = np.zeros(len(concept))
    dissimilarity = Dissimilarity.of_empty_set(concept, weights)
    may_stay_uncovered = k * (weights @ concept)

    # Line 3. Reading: its undefined I is H^w. Fuzzy blocks may never bring that down to k, so the
    # loop also ends once only a share k of B is uncovered.
    while weights.take(goal.rows).sum() > may_stay_uncovered and dissimilarity.value > k:
        grown = grow_premise(goal, blocks, pairs, inclusion, cache)  # lines 4 to 9
        if not grown:  # no pair meets any case of the goal
            break
        premise = drop_needless_pairs(grown, blocks, pairs, inclusion)
        covering.setdefault(frozenset(premise.pairs), premise)  # line 10: C is a set

        rows, degrees = premise.block
        before = union[rows]
        union[rows] = np.maximum(before, degrees)
        dissimilarity = dissimilarity.after_adding(rows, union[rows] - before)
        uncovered[newly_covered(premise.block, uncovered)] = False
        rows = uncovered.nonzero()[0]
        goal = CaseSet(rows, 1 - union.take(rows))  # line 11: B ∩ ¬union, on the uncovered cases

    return drop_needless_premises(list(covering.values()), dissimilarity, k)  # lines 13 to 18


def grow_premise(
    goal: CaseSet,
    blocks: np.ndarray,
    pairs: FuzzyPairs,
    inclusion: AlphaInclusion,
    cache: "ScoreCache",
) -> list[int]:
    """Lines 4 to 9: adds the pair of best score until the premise is alpha-included in B.

    Returns the pairs, and leaves in `blocks` the block [T] as it was at each length.

    Reading: the pair is sought on the columns that T does not use yet (as printed, it is sought in
    T itself). If none of those scores, T is kept as it is, since its cases would have no rule.
    """
    chosen: list[int] = []  # line 4
    block = blocks[0]
    candidates = np.ones(len(pairs.conditions), dtype=bool)
    while not chosen or not inclusion.holds(chosen, block):  # line 5
        pair = cache.best_pair(chosen, candidates, goal)  # line 6
        if pair is None:
            break
        chosen.append(pair)  # line 7
        block = np.minimum(block, pairs.rounded_block(pair), out=blocks[len(chosen)])
        goal = pairs.intersection(goal, pair)  # line 8
        candidates[pairs.on_same_column(pair)] = False
    return chosen


def highest_scoring(scores: np.ndarray, block_sizes: np.ndarray) -> int | None:
    """Line 6's arg max, or None if every score is 0.

    Reading: ties go as in LEM2, to the smallest block and then to the first pair.
    """
    top = scores[scores.argmax()]
    if not top:
        return None
    best = (scores >= top * (1 - TIE)).nonzero()[0]
    if len(best) > 1:
        sizes = block_sizes[best]
        best = best[sizes <= sizes.min() * (1 + TIE)]
    return int(best[0])


def drop_needless_pairs(
    grown: list[int], blocks: np.ndarray, pairs: FuzzyPairs, inclusion: AlphaInclusion
) -> Premise:
    """Drops, from last to first, each pair without which the premise is alpha-included in B.

    Reading: definition 4 asks for a minimal premise, but no line makes one, so this is LEM2's step.
    """
    kept = grown[-1:]  # the last pair is needed, or the premise would have stopped before it
    block_of_kept = pairs.rounded_block(grown[-1]).copy()
    block_of_others = np.empty_like(block_of_kept)
    for place in reversed(range(len(grown) - 1)):
        np.minimum(blocks[place], block_of_kept, out=block_of_others)
        if not inclusion.holds(grown[:place] + kept, block_of_others):
            kept.insert(0, grown[place])
            np.minimum(block_of_kept, pairs.rounded_block(grown[place]), out=block_of_kept)
    return Premise(kept, pairs.exact_block(kept, block_of_kept))


def newly_covered(block: CaseSet, uncovered: np.ndarray) -> np.ndarray:
    """The rows of the cases that a premise with this block takes out of the goal (line 11).

    Reading: a fuzzy goal never empties, so a case counts as covered from degree 0.5. If none
    reaches that, those of the highest degree do. So each round covers a case, and the loop ends.
    """
    degrees = np.where(uncovered[block.rows], block.degrees, 0)
    return block.rows[degrees >= min(0.5, degrees.max()) * (1 - TIE)]


def drop_needless_premises(
    covering: list[Premise], dissimilarity: Dissimilarity, k: float
) -> list[Premise]:
    """Lines 13 to 17: drops, from first to last, each premise without which H^w is at most k.

    Reading: as in LEM2, a premise that adds nothing to the union is dropped too.
    """
    # The union without a premise is that of the later premises with that of the kept earlier ones.
    union = np.zeros(len(dissimilarity.concept))
    unions_of_later = []
    for _, (rows, degrees) in reversed(covering):
        unions_of_later.append(union[rows])
        union[rows] = np.maximum(union[rows], degrees)

    kept = []
    union_of_kept = np.zeros(len(dissimilarity.concept))
    for premise in covering:
        rows, degrees = premise.block
        union_of_others = np.maximum(union_of_kept[rows], unions_of_later.pop())
        loss = np.maximum(degrees - union_of_others, 0)
        without = dissimilarity.after_adding(rows, -loss)
        if without.value <= k or loss.max() <= TIE:  # line 14
            dissimilarity = without  # line 15
        else:
            kept.append(premise)
            union_of_kept[rows] = np.maximum(union_of_kept[rows], degrees)
    return kept


# The cache of scores

# It is emptied when it holds this many scores.
MOST_CACHED_SCORES = 1 << 23
# Scoring all pairs at once is quicker than the cache on a goal of fewer cases than this.
LEAST_CACHED_GOAL = 200
# It is also quicker than scoring more than this many pairs one at a time.
MOST_RESCORED = 8


class ScoreCache:
    """Finds line 6's pair without scoring every pair, where an earlier premise began alike.

    It remembers the score that each pair last had as the next one for a set of pairs T. The goal
    only shrinks as rules are added, so that is an upper bound on the pair's score now.
    """

    def __init__(self, pairs: FuzzyPairs) -> None:
        self._pairs = pairs
        self._bounds: dict[frozenset[int], np.ndarray] = {}

    def best_pair(self, premise: list[int], candidates: np.ndarray, goal: CaseSet) -> int | None:
        """The `highest_scoring` pair of those in the mask `candidates`."""
        if len(premise) == len(self._pairs.of_column):
            return None
        key = frozenset(premise) if len(goal.rows) >= LEAST_CACHED_GOAL else None
        if key in self._bounds:
            leader = self._clear_leader(self._bounds[key], goal)
            if leader is not None:
                return leader
        scores = self._pairs.scores(goal) * candidates  # eq. 4
        if key is not None:
            if len(self._bounds) * len(scores) > MOST_CACHED_SCORES:
                self._bounds.clear()
            self._bounds[key] = scores
        return highest_scoring(scores, self._pairs.block_sizes)

    def _clear_leader(self, bounds: np.ndarray, goal: CaseSet) -> int | None:
        """The best pair, if lowering a few bounds to their scores shows that it has no tie."""
        weights = self._pairs.cases.weights.take(goal.rows)
        rescored: set[int] = set()
        while (pair := int(bounds.argmax())) not in rescored:
            if len(rescored) == MOST_RESCORED or not bounds[pair]:
                return None
            rescored.add(pair)
            bounds[pair] = weights.dot(np.minimum(goal.degrees, self._pairs.block(pair, goal.rows)))
        has_no_tie = len((bounds >= bounds[pair] * (1 - TIE)).nonzero()[0]) == 1
        return pair if has_no_tie and bounds[pair] else None
