"""LEM2 (Grzymala-Busse), which section 1 of Li and Liu (2019) describes and HLEM2 extends.

For the concept B of each class, LEM2 finds a *local covering*: premises T whose blocks [T] lie
inside B and together make up B, with no pair and no premise to spare. While a case is uncovered:

1. Grow a premise, by the pair that keeps most of the goal G, until [T] is inside B.
2. Drop the pairs that it does not need.
3. Take [T] out of the goal.

Then, as step 4, drop the premises that the others make redundant.

Li and Liu leave three things open, which are our choices: numeric columns are cut by CAIM, B is by
default the upper approximation, and step 2 goes from the last pair to the first.

A pair is a `Span` of levels (see `Levels`), and a block is a bitset. MLEM2 shares these steps, and
offers other pairs.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.methods.base import RuleClassifier, is_unchanged
from rulekit.methods.bitsets import Bitset, to_bitset, to_mask
from rulekit.methods.fitted_vote import Vote, with_vote
from rulekit.methods.parameters import checked
from rulekit.methods.rough.approximations import Approximation, approximate, granule_ids
from rulekit.methods.rough.cases import LERS, CaseSet, MeasuredPremise
from rulekit.methods.rough.discretisation import Levels, Span, caim_cuts
from rulekit.methods.training import Fill, Training
from rulekit.rules import Rule, RuleSet
from rulekit.rules.covering import with_rough_measures

Missing = Annotated[
    Literal["fill", "lost", "do-not-care"],
    Field(description="An empty cell is filled, meets no condition (lost), or meets every one."),
]
# How each value of `missing` prepares the table. "keep" also keeps a column that has only one
# value, since that tells rows apart if its empty cells are lost.
FILLS: dict[str, Fill] = {"fill": "mean", "lost": "keep", "do-not-care": None}

# As a bitset, -1 has every bit set.
ALL_CASES: Bitset = -1


class LEM2(RuleClassifier):
    """Crisp rough-set rules that cover each class exactly.

    Numeric columns are first cut by CAIM. A rule grows by the condition that keeps most of the
    uncovered cases: on a tie the one that fewest cases meet, then the first. Rules vote with
    strength times length, by partial matching if none fires. Tied votes go to the largest class.
    """

    approximation: Annotated[
        Approximation,
        Field(
            description="upper gives possible rules; lower, certain rules without counterexamples."
        ),
    ] = "upper"
    missing: Missing = "fill"
    vote: Vote = "plain"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_params()
        training = self._training(X, y, fill=FILLS[self.missing])
        rules = with_vote(self.vote, self._find_rules(training), training, self._find_rules)
        self.rules_ = with_rough_measures(rules, training.matrix, training.y, training.weights)
        return self

    def _find_rules(self, training: Training) -> RuleSet:
        levels = Levels(training, caim_cuts, do_not_care=self.missing == "do-not-care")
        pairs = [(level, level + 1) for span in levels.spans for level in range(*span)]
        variant_scores = None if is_unchanged(self, "condition_scores") else self.condition_scores
        search = ComplexSearch(levels, pairs, variant_scores)
        rules = covering_rules(levels, search.complexes, self.approximation)
        return training.rule_set(rules, LERS)

    def condition_scores(self, hits: np.ndarray, covered: np.ndarray) -> np.ndarray:
        """Replaceable: a score for each condition that the rule could add. The highest wins.

        With it, the rule would cover `covered` rows, of which `hits` are still to be covered.
        """
        return hits


class Complex(NamedTuple):
    """LEM2's word for a premise T: its pairs, and the rows of the cases in its block [T]."""

    pairs: list[Span]
    rows: np.ndarray


def covering_rules(
    levels: Levels,
    complexes_of: Callable[[np.ndarray], Iterator[Complex]],
    approximation: Approximation,
) -> Iterator[Rule]:
    """The rules of each class's local covering. `complexes_of` does steps 1 to 3 for a concept."""
    cases = levels.cases
    if not levels.count:
        return
    granules = granule_ids(cases.matrix)
    for outcome in range(len(cases.classes)):
        members = cases.y == outcome
        if levels.is_empty.any():
            concept = approximate_incomplete(members, levels, approximation)
        else:
            concept = approximate(members, granules, approximation)
        for pairs, rows in without_redundant(list(complexes_of(concept)), len(concept)):
            premise = levels.premise(pairs)
            yield MeasuredPremise.of(premise, outcome, CaseSet.crisp(rows), cases).lers_rule()


class ComplexSearch:
    """Steps 1 to 3, which find minimal complexes until they cover a concept.

    `pairs` come in the order that breaks ties. `variant_scores` is a `condition_scores` that
    replaces LEM2's own choice among them.
    """

    def __init__(
        self, levels: Levels, pairs: Sequence[Span], variant_scores: Callable | None = None
    ) -> None:
        self._levels, self._pairs, self._variant_scores = levels, pairs, variant_scores
        self._starts, self._stops = np.array(pairs, dtype=np.intp).reshape(-1, 2).T.copy()
        # Each pair's column ends with this level, which is that of its empty cells if it has any.
        self._last_levels = levels.offsets[levels.columns[self._starts] + 1] - 1
        self._all_rows = np.arange(len(levels.cells))
        self._block_sizes = self._overlaps(self._level_counts(self._all_rows))
        self._above_any_size = levels.cases.weights.sum() + 1

    def complexes(self, concept: np.ndarray) -> Iterator[Complex]:
        """`concept` is a mask of the cases."""
        levels = self._levels
        outside = to_bitset(~concept)
        uncovered = concept.copy()
        if not levels.do_not_care:  # no rule can cover a case whose values are all lost
            uncovered &= ~levels.is_empty[levels.cells].all(axis=1)
        counts = self._level_counts(np.flatnonzero(uncovered))
        while uncovered.any():
            grown = self._grow(np.flatnonzero(uncovered), counts, outside)  # step 1
            pairs, block = self._drop_needless_pairs(grown, outside)  # step 2
            rows = to_mask(block, len(concept)).nonzero()[0]
            yield Complex(pairs, rows)
            counts = counts - self._level_counts(rows[uncovered[rows]])  # step 3
            uncovered[rows] = False

    def _grow(self, goal: np.ndarray, counts: np.ndarray, outside: Bitset) -> list[Span]:
        """Step 1: adds the best pair until no case of the block is outside the concept."""
        if self._variant_scores:
            best_pairs = self._pairs_by_variant_scores(goal, self._variant_scores)
        else:
            best_pairs = self._pairs_by_overlap(goal, counts)
        grown, block = [], ALL_CASES
        for pair in best_pairs:
            grown.append(pair)
            block &= self._levels.block(pair)
            if not block & outside:
                break
        return grown

    def _pairs_by_overlap(self, goal: np.ndarray, counts: np.ndarray) -> Iterator[Span]:
        """In turn, the pair of largest |[t] ∩ G|; on a tie that of smallest |[t]|, then the first.

        After each, G shrinks to [t] ∩ G. `goal` has G's rows, and `counts` its `_level_counts`.
        """
        # Overlaps are whole numbers, so after this scaling a block's size can only break a tie.
        scaled_overlaps = self._overlaps(counts) * self._above_any_size
        sizes = self._block_sizes.copy()
        while True:
            pair = self._pairs[int((scaled_overlaps - sizes).argmax())]
            yield pair
            start, stop = pair
            # Neither this pair nor a wider one that it implies may be chosen again.
            sizes[(self._starts <= start) & (self._stops >= stop)] = np.inf
            meets = self._levels.between(start, stop, goal)
            goal, removed = goal[meets], goal[~meets]
            if not len(removed):
                continue
            if len(removed) < len(goal):  # count whichever has fewer cases
                counts = counts - self._level_counts(removed)
            else:
                counts = self._level_counts(goal)
            scaled_overlaps = self._overlaps(counts) * self._above_any_size

    def _pairs_by_variant_scores(self, goal: np.ndarray, scores_of: Callable) -> Iterator[Span]:
        """Like `_pairs_by_overlap`, with a variant's scores in place of |[t] ∩ G|."""
        block_rows = self._all_rows
        unused = np.ones(len(self._pairs), dtype=bool)
        while True:
            hits = self._overlaps(self._level_counts(goal))
            covered = self._overlaps(self._level_counts(block_rows))
            offered = np.flatnonzero(unused & (hits > 0))
            scores = scores_of(hits[offered], covered[offered])
            scores = checked("condition_scores", scores, offered.shape, -np.inf, np.inf)
            best = offered[np.lexsort((self._block_sizes[offered], -scores))[0]]
            yield self._pairs[best]
            unused[best] = False
            start, stop = self._pairs[best]
            goal = goal[self._levels.between(start, stop, goal)]
            block_rows = block_rows[self._levels.between(start, stop, block_rows)]

    def _drop_needless_pairs(self, grown: list[Span], outside: Bitset) -> tuple[list[Span], Bitset]:
        """Step 2: drops, from last to first, each pair without which [T] stays inside the concept.

        Returns the pairs that are left, of which there is at least one, and their block.
        """
        blocks_before = [ALL_CASES]
        for pair in grown[:-1]:
            blocks_before.append(blocks_before[-1] & self._levels.block(pair))
        kept: list[Span] = []
        block_of_kept = ALL_CASES
        for place in reversed(range(len(grown))):
            is_only_pair = place == 0 and not kept
            if is_only_pair or blocks_before[place] & block_of_kept & outside:
                kept.append(grown[place])
                block_of_kept &= self._levels.block(grown[place])
        return kept[::-1], block_of_kept

    def _level_counts(self, rows: np.ndarray) -> np.ndarray:
        """For each level, the weight of those of these cases that hold it."""
        return self._levels.histogram(self._levels.cases.weights, rows)

    def _overlaps(self, counts: np.ndarray) -> np.ndarray:
        """|[t] ∩ A| for every pair t at once, from the `_level_counts` of a set A."""
        below = np.zeros(len(counts) + 1)
        counts.cumsum(out=below[1:])
        overlaps = below[self._stops] - below[self._starts]
        if self._levels.do_not_care:
            last = self._last_levels
            overlaps += np.where(self._levels.is_empty[last], counts[last], 0)
        return overlaps


def without_redundant(complexes: list[Complex], n_cases: int) -> Iterator[Complex]:
    """Step 4: drops, from first to last, each complex whose cases the remaining ones all cover."""
    times_covered = np.zeros(n_cases, dtype=np.intp)
    for _, rows in complexes:
        times_covered[rows] += 1
    for pairs, rows in complexes:
        if times_covered[rows].min() > 1:
            times_covered[rows] -= 1
        else:
            yield Complex(pairs, rows)


def approximate_incomplete(members: np.ndarray, levels: Levels, kind: Approximation) -> np.ndarray:
    """A class's concept approximation in a table with empty cells (Grzymala-Busse 2004).

    A case's *characteristic set* takes the place of its granule: it is the cases that meet all of
    its filled cells, where a lost value meets nothing and a do-not-care everything. The upper
    approximation unites the sets of all members, and the lower those that lie inside the class.
    """
    outside, union = to_bitset(~members), 0
    for case in levels.cells[members]:
        characteristic_set = (1 << len(members)) - 1
        for level in case[~levels.is_empty[case]].tolist():
            characteristic_set &= levels.block((level, level + 1))
        if kind == "upper" or not characteristic_set & outside:
            union |= characteristic_set
    return to_mask(union, len(members))
