"""HLEM2: weighted fuzzy rules on numeric and nominal columns."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier
from rulekit.methods.bitsets import Bitset
from rulekit.methods.extensions.compact_hlem2 import VOTING, compact_rules
from rulekit.methods.fitted_vote import Vote, with_vote
from rulekit.methods.rough.approximations import (
    LERS,
    Approximation,
    Cover,
    Draft,
    approximate,
    granule_ids,
)
from rulekit.methods.rough.fuzzy_pairs import (
    FuzzyPairs,
    centres_of,
    centres_without_crowds,
    ramps,
    triangles,
)
from rulekit.methods.training import Training
from rulekit.rules import Rule, RuleSet
from rulekit.rules.covering import with_rough_measures
from rulekit.rules.rule import TIE

# HLEM2's (alpha, k) covering of each class (Li and Liu 2019).


# The cache is emptied past this many words of 8 bytes, or so many for each case if that is more.
MEMORY_WORDS = 1 << 23
WORDS_PER_CASE = 128
WORDS_PER_ENTRY = 64


@dataclass(slots=True)
class Block:
    """The cases that meet a set of pairs, and whether they are alpha-included in the concept.

    `upper_bounds` are the last scores of each further pair. The goal only shrinks, so none rises.
    """

    pairs: Bitset
    cover: Cover
    included: bool
    upper_bounds: np.ndarray | None = None


class BlockCache:
    """Blocks and their alpha-inclusion in the concept, which don't change as rules are added."""

    def __init__(self, pairs: FuzzyPairs, concept: np.ndarray, alpha: float) -> None:
        self._pairs = pairs
        # |T and not B| <= alpha |T| as one sum over T's degrees, which must not be positive.
        self._excess = pairs.cases.weights * (~concept - alpha * (1 + TIE))
        self._premises: dict[int, Block] = {}
        self._verdicts: dict[int, bool] = {}
        self._words, self._limit = 0, max(MEMORY_WORDS, WORDS_PER_CASE * len(concept))
        self.empty = Block(0, pairs.everything, included=False)

    def extended(self, premise: Block, pair: int) -> Block:
        key = premise.pairs | 1 << pair
        if key not in self._premises:
            cover = self._pairs.narrowed(premise.cover, pair)
            self._make_room(key, 2 * len(cover.rows) + len(self._pairs.conditions))
            self._premises[key] = Block(key, cover, self._included(*cover))
        return self._premises[key]

    def included_together(self, one: Block, other: Block) -> bool:
        if not one.pairs or not other.pairs:
            return one.included or other.included
        key = one.pairs | other.pairs
        if key not in self._verdicts:
            few, many = sorted([one.cover, other.cover], key=lambda cover: len(cover.rows))
            places = many.rows[:-1].searchsorted(few.rows)
            degrees = np.minimum(few.degrees, many.degrees[places])
            degrees *= many.rows[places] == few.rows
            self._make_room(key, 0)
            self._verdicts[key] = self._included(few.rows, degrees)
        return self._verdicts[key]

    def _included(self, rows: np.ndarray, degrees: np.ndarray) -> bool:
        return self._excess[rows] @ degrees <= 0

    def _make_room(self, key: int, words: int) -> None:
        if self._words > self._limit:
            self._premises.clear()
            self._verdicts.clear()
            self._words = 0
        self._words += words + key.bit_length() // 64 + WORDS_PER_ENTRY


Covers = list[tuple[list[int], Cover]]

# Past this many, scoring all pairs at once is quicker.
MOST_RESCORED = 8


def covering_rules(
    pairs: FuzzyPairs, alpha: float, k: float, approximation: Approximation
) -> Iterator[Rule]:
    cases = pairs.cases
    granules = granule_ids(pairs.strongest())
    sizes = pairs.overlaps(pairs.everything)
    for outcome in range(len(cases.classes)):
        concept = approximate(cases.y == outcome, granules, approximation)
        for chosen, cover in FuzzyCovering(pairs, sizes, concept, alpha, k).premises():
            yield Draft.measured(pairs.premise(chosen), outcome, cover, cases).lers_rule()


class Dissimilarity(NamedTuple):
    """The paper's H^w between a fuzzy set A and a crisp concept B, kept up as A changes."""

    concept: np.ndarray
    weights: np.ndarray
    differing: float  # |not A and B| + |A and not B|
    either: float  # |A or B|

    @classmethod
    def of_nothing(cls, concept: np.ndarray, weights: np.ndarray) -> "Dissimilarity":
        size = float(weights @ concept)
        return cls(concept, weights, size, size)

    @property
    def value(self) -> float:
        return self.differing / self.either

    def shifted(self, rows: np.ndarray, change: np.ndarray) -> "Dissimilarity":
        """After `change` is added to A's degrees on these cases."""
        weighted, inside = self.weights[rows] * change, self.concept[rows]
        gained, spilled = weighted @ inside, weighted @ ~inside
        return self._replace(
            differing=self.differing - gained + spilled, either=self.either + spilled
        )


class FuzzyCovering:
    """The premises for one concept. `sizes` are those of the pairs' blocks."""

    def __init__(
        self, pairs: FuzzyPairs, sizes: np.ndarray, concept: np.ndarray, alpha: float, k: float
    ) -> None:
        self._pairs, self._sizes, self._concept = pairs, sizes, concept
        self._weights = pairs.cases.weights
        self._k = k + TIE
        self._tried = BlockCache(pairs, concept, alpha)

    def premises(self) -> Covers:
        left, union = self._concept.copy(), np.zeros(len(self._concept))
        distance = Dissimilarity.of_nothing(self._concept, self._weights)
        may_be_left = self._k * distance.either
        premises: dict[frozenset[int], tuple[list[int], Cover]] = {}
        rows = np.flatnonzero(left)
        while self._weights[rows].sum() > may_be_left and distance.value > self._k:
            grown, prefixes = self._grown(Cover(rows, 1 - union[rows]))
            if not grown:
                break
            chosen, cover = self._shortened(grown, prefixes)
            premises.setdefault(frozenset(chosen), (chosen, cover))
            before = union[cover.rows]
            union[cover.rows] = after = np.maximum(before, cover.degrees)
            distance = distance.shifted(cover.rows, after - before)
            _retire(left, cover)
            rows = rows[left[rows]]
        return self._pruned(list(premises.values()), distance)

    def _grown(self, goal: Cover) -> tuple[list[int], list[Block]]:
        """The pairs of one premise, and the premise as it was before each."""
        pairs, premise = self._pairs, self._tried.empty
        chosen: list[int] = []
        prefixes = []
        unused = np.ones(len(self._sizes))
        while not premise.included and len(chosen) < len(pairs.of_column):
            if (pair := self._clear_leader(premise.upper_bounds, goal)) is None:
                premise.upper_bounds = pairs.overlaps(goal) * unused
                if (pair := self._best_pair(premise.upper_bounds)) is None:
                    break
            chosen.append(pair)
            prefixes.append(premise)
            premise, goal = self._tried.extended(premise, pair), pairs.narrowed(goal, pair)
            unused[pairs.of_column[pairs.columns[pair]]] = 0
        return chosen, prefixes

    def _best_pair(self, scores: np.ndarray) -> int | None:
        """Of the pairs that score most, the smallest, then the first. None if none scores."""
        if not (top := scores.max()):
            return None
        best = (scores >= top * (1 - TIE)).nonzero()[0]
        if len(best) > 1:
            sizes = self._sizes[best]
            best = best[sizes <= sizes.min() * (1 + TIE)]
        return int(best[0])

    def _clear_leader(self, upper_bounds: np.ndarray | None, goal: Cover) -> int | None:
        """The best pair, if lowering a few upper_bounds to their scores shows it beyond a tie."""
        if upper_bounds is None:
            return None
        weights = self._weights[goal.rows]
        scored: set[int] = set()
        while (pair := int(upper_bounds.argmax())) not in scored:
            if len(scored) == MOST_RESCORED:
                return None
            scored.add(pair)
            upper_bounds[pair] = weights @ np.minimum(
                goal.degrees, self._pairs.block(pair, goal.rows)
            )
            if not upper_bounds[pair]:
                return None
        return (
            pair if np.count_nonzero(upper_bounds >= upper_bounds[pair] * (1 - TIE)) == 1 else None
        )

    def _shortened(self, grown: list[int], prefixes: list[Block]) -> tuple[list[int], Cover]:
        """Drops, from last to first, each pair without which the premise is alpha-included."""
        kept, suffix = [], self._tried.empty
        for pair, prefix in zip(reversed(grown), reversed(prefixes), strict=True):
            if not self._tried.included_together(prefix, suffix):
                kept.append(pair)
                suffix = self._tried.extended(suffix, pair)
        return kept[::-1], suffix.cover

    def _pruned(self, premises: Covers, distance: Dissimilarity) -> Covers:
        """Drops, from first to last, each rule that adds nothing or that H^w <= k doesn't need."""
        union = np.zeros(len(self._concept))
        later_unions = []
        for _, (rows, degrees) in reversed(premises):
            later_unions.append(union[rows])
            union[rows] = np.maximum(later_unions[-1], degrees)
        kept = []
        union[:] = 0
        for chosen, cover in premises:
            rows, degrees = cover
            loss = np.maximum(degrees - np.maximum(union[rows], later_unions.pop()), 0)
            without = distance.shifted(rows, -loss)
            if loss.max() <= TIE or without.value <= self._k:
                distance = without
            else:
                kept.append((chosen, cover))
                union[rows] = np.maximum(union[rows], degrees)
        return kept


def _retire(left: np.ndarray, cover: Cover) -> None:
    """Clear from `left` the cases covered at least halfway or, if there are none, the most."""
    degrees = cover.degrees * left[cover.rows]
    left[cover.rows[degrees >= min(0.5, degrees.max()) * (1 - TIE)]] = False


Alpha = Annotated[
    float,
    Field(ge=0, lt=1, description="Share of a rule's cases that may lie outside its class."),
]
K = Annotated[float, Field(ge=0, lt=1, description="Share of a class that may stay uncovered.")]
Sets = Annotated[
    int | None,
    Field(ge=2, le=50, description="Centres on each numeric column; unset, 3 (compact: 5)."),
]
Kind = Annotated[
    Approximation,
    Field(description="Cover each class's lower or upper approximation (paper variant only)."),
]
Variant = Annotated[
    Literal["paper", "compact"],
    Field(description="paper is the published method; compact gives far fewer, shorter rules."),
]


class HLEM2(RuleClassifier):
    """Weighted fuzzy rough-set rules for mixed columns.

    Fuzzy c-means places the sets on each numeric column. A larger `alpha` shortens the rules, and
    a larger `k` makes them fewer. For your own table use variant=compact, which is rulekit's own
    and reads case weights as counts. Of tied conditions the paper variant takes the narrowest,
    then the first; compact goes by the columns' contents. Tied votes go to the largest class.
    """

    alpha: Alpha = 0.05
    k: K = 0.05
    n_sets: Sets = None
    approximation: Kind = "lower"
    variant: Variant = "paper"
    vote: Vote = "plain"

    @property
    def least_spread(self) -> float:  # type: ignore[override]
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
        training = self._training(X, y, sample_weight, fill="mean", empty_is_value=compact)
        found = self._find(training)
        if compact and not found and len(training.classes) > 1:
            warnings.warn(
                "hlem2 found no rule that does better than always answering the largest class; "
                "to find a rare class, give its rows more weight or raise n_sets.",
                stacklevel=2,
            )
        rules = with_vote(self.vote, found, training, self._find)
        self.rules_ = with_rough_measures(rules, training.matrix, training.y, training.weights)
        return self

    def _find(self, training: Training) -> RuleSet:
        if self.variant == "paper":
            pairs = FuzzyPairs(training, self.n_sets or 3, centres_of, triangles)
            rules = covering_rules(pairs, self.alpha, self.k, self.approximation)
            return training.rule_set(rules, LERS)
        pairs = FuzzyPairs(
            training.in_canonical_order(), self.n_sets or 5, centres_without_crowds, ramps
        )
        return training.rule_set(compact_rules(pairs, self.alpha, self.k), VOTING)
