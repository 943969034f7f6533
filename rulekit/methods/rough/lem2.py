"""LEM2, on columns that CAIM has cut."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.methods.base import RuleClassifier, is_unchanged
from rulekit.methods.bitsets import Bitset, to_bitset, to_mask
from rulekit.methods.fitted_vote import Vote, with_vote
from rulekit.methods.parameters import checked
from rulekit.methods.rough.approximations import (
    LERS,
    Approximation,
    Cover,
    Draft,
    approximate,
    granule_ids,
)
from rulekit.methods.rough.discretisation import Levels, Span, caim_cuts
from rulekit.methods.training import Fill, Training
from rulekit.rules import Rule, RuleSet
from rulekit.rules.covering import with_rough_measures

# A class's approximations in a table with empty cells (Grzymala-Busse 2004).
# A case's *characteristic set* is the cases that meet all of its filled cells. A lost value meets
# nothing, and a do-not-care everything. Without empty cells, that set is the case's granule.


Missing = Annotated[
    Literal["fill", "lost", "do-not-care"],
    Field(description="An empty cell is filled, meets no condition (lost), or meets every one."),
]
# A column of one value tells rows apart only if its empty cells are lost.
FILLS: dict[str, Fill] = {"fill": "mean", "lost": "keep", "do-not-care": None}


def concept_approximation(levels: Levels, members: np.ndarray, kind: Approximation) -> np.ndarray:
    """The union of the members' characteristic sets: all (upper), or those inside (lower)."""
    everything = (1 << len(members)) - 1
    outside, union = to_bitset(~members), 0
    for cells in levels.cells[members]:
        characteristic_set = everything
        for level in cells[~levels.is_empty[cells]].tolist():
            characteristic_set &= levels.block((level, level + 1))
        if kind == "upper" or not characteristic_set & outside:
            union |= characteristic_set
    return to_mask(union, len(members))


# LEM2's local covering, on crisp pairs. MLEM2 differs only in the pairs that it offers.


# LEM2's minimal complexes: the spans of each rule, with the cases that meet them.
Complexes = Iterator[tuple[list[Span], np.ndarray]]


def local_covering(
    levels: Levels, cover: Callable[[np.ndarray], Complexes], approximation: Approximation
) -> Iterator[Rule]:
    """`cover` gives premises inside a concept, each with its cases, until they cover it."""
    cases = levels.cases
    if not levels.count:
        return
    granules = granule_ids(cases.matrix)
    for outcome in range(len(cases.classes)):
        members = cases.y == outcome
        if levels.is_empty.any():
            concept = concept_approximation(levels, members, approximation)
        else:
            concept = approximate(members, granules, approximation)
        for spans, rows in _without_redundant(list(cover(concept)), len(concept)):
            draft = Draft.measured(levels.premise(spans), outcome, Cover.crisp(rows), cases)
            yield draft.lers_rule()


class Covering:
    """Scores pairs by counting levels, and tests inclusion on bitsets (Python integers).

    `pairs` come in the order that breaks ties. `scores` is a variant's way to choose among them.
    """

    def __init__(
        self, levels: Levels, pairs: Sequence[Span], scores: Callable | None = None
    ) -> None:
        self._scores = scores
        self._levels, self._pairs, self._cases = levels, pairs, levels.cases
        self._starts, self._stops = np.array(pairs, dtype=np.intp).reshape(-1, 2).T.copy()
        self._last_levels = levels.offsets[levels.columns[self._starts] + 1] - 1
        self._sizes = self._in_pairs(self._counts(np.arange(len(levels.cells))))
        self._above_any_size = self._cases.weights.sum() + 1

    def cover(self, concept: np.ndarray) -> Complexes:
        """Premises inside the concept, each with its cases, until they cover it."""
        outside, left = to_bitset(~concept), concept.copy()
        if not self._levels.do_not_care:  # no rule can cover a case whose values are all lost
            left &= ~self._levels.is_empty[self._levels.cells].all(axis=1)
        counts = self._counts(np.flatnonzero(left))
        while left.any():
            spans, prefixes = [], [-1]  # -1 has every bit set
            goal = np.flatnonzero(left)
            for span in (
                self._scored_pairs(goal) if self._scores else self._best_pairs(goal, counts)
            ):
                spans.append(span)
                prefixes.append(prefixes[-1] & self._levels.block(span))
                if not prefixes[-1] & outside:
                    break
            spans, block = self._shortened(spans, prefixes, outside)
            rows = to_mask(block, len(left)).nonzero()[0]
            yield spans, rows
            counts = counts - self._counts(rows[left[rows]])
            left[rows] = False

    def _best_pairs(self, goal: np.ndarray, counts: np.ndarray) -> Iterator[Span]:
        """In turn, the pair that keeps most of the goal; on a tie the smallest, then the first."""
        merits = self._in_pairs(counts) * self._above_any_size
        sizes = self._sizes.copy()
        while True:
            start, stop = span = self._pairs[int((merits - sizes).argmax())]
            yield span
            # Neither this pair nor a wider one that it implies may be chosen again.
            sizes[(self._starts <= start) & (self._stops >= stop)] = np.inf
            meets = self._levels.between(*span, goal)
            goal, shed = goal[meets], goal[~meets]
            if len(shed):
                fewer_shed = len(shed) < len(goal)
                counts = counts - self._counts(shed) if fewer_shed else self._counts(goal)
                merits = self._in_pairs(counts) * self._above_any_size

    def _scored_pairs(self, goal: np.ndarray) -> Iterator[Span]:
        """Like `_best_pairs`, by a variant's scores."""
        assert self._scores
        rows, unused = np.arange(len(self._levels.cells)), np.ones(len(self._pairs), bool)
        while True:
            hits, covered = (self._in_pairs(self._counts(own)) for own in (goal, rows))
            offered = np.flatnonzero(unused & (hits > 0))
            found = self._scores(hits[offered], covered[offered])
            scores = checked("condition_scores", found, offered.shape, -np.inf, np.inf)
            best = offered[np.lexsort((self._sizes[offered], -scores))[0]]
            yield (span := self._pairs[best])
            unused[best] = False
            goal, rows = (own[self._levels.between(span[0], span[1], own)] for own in (goal, rows))

    def _shortened(
        self, spans: list[Span], prefixes: list[Bitset], outside: Bitset
    ) -> tuple[list[Span], Bitset]:
        """Drops, from last to first, each pair that inclusion does not need. Adds the block."""
        kept: list[Span] = []
        block = -1
        for place in reversed(range(len(spans))):
            if prefixes[place] & block & outside or not (place or kept):
                kept.append(spans[place])
                block &= self._levels.block(spans[place])
        return kept[::-1], block

    def _counts(self, rows: np.ndarray) -> np.ndarray:
        return self._levels.histogram(self._cases.weights, rows)

    def _in_pairs(self, counts: np.ndarray) -> np.ndarray:
        below = np.zeros(len(counts) + 1)
        counts.cumsum(out=below[1:])
        totals = below[self._stops] - below[self._starts]
        if self._levels.do_not_care:
            last = self._last_levels
            totals += np.where(self._levels.is_empty[last], counts[last], 0)
        return totals


def _without_redundant(rules: list[tuple[list[Span], np.ndarray]], cases: int) -> Complexes:
    """Drops, from first to last, each rule whose cases the remaining rules all cover."""
    times_covered = np.zeros(cases, dtype=np.intp)
    for _, rows in rules:
        times_covered[rows] += 1
    for spans, rows in rules:
        if times_covered[rows].min() > 1:
            times_covered[rows] -= 1
        else:
            yield spans, rows


Kind = Annotated[
    Approximation,
    Field(description="upper gives possible rules; lower, certain rules without counterexamples."),
]


class LEM2(RuleClassifier):
    """Crisp rough-set rules that cover each class exactly.

    Numeric columns are first cut by CAIM. A rule grows by the condition that keeps most of the
    uncovered cases: on a tie the one that fewest cases meet, then the first. Rules vote with
    strength times length, by partial matching if none fires. Tied votes go to the largest class.
    """

    approximation: Kind = "upper"
    missing: Missing = "fill"
    vote: Vote = "plain"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_params()
        training = self._training(X, y, fill=FILLS[self.missing])
        rules = with_vote(self.vote, self._find(training), training, self._find)
        self.rules_ = with_rough_measures(rules, training.matrix, training.y, training.weights)
        return self

    def _find(self, training: Training) -> RuleSet:
        levels = Levels(training, caim_cuts, do_not_care=self.missing == "do-not-care")
        pairs = [(level, level + 1) for span in levels.spans for level in range(*span)]
        own = None if is_unchanged(self, "condition_scores") else self.condition_scores
        rules = local_covering(levels, Covering(levels, pairs, own).cover, self.approximation)
        return training.rule_set(rules, LERS)

    def condition_scores(self, hits: np.ndarray, covered: np.ndarray) -> np.ndarray:
        """Replaceable: a score for each condition that the rule could add. The highest wins.

        With it, the rule would cover `covered` rows, of which `hits` are still to be covered.
        """
        return hits
