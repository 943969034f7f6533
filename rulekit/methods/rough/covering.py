"""LEM2's local covering, on crisp pairs. MLEM2 differs only in the pairs that it offers."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from rulekit.methods.bitsets import Bitset, to_bitset, to_mask
from rulekit.methods.hooks import checked
from rulekit.methods.rough.cases import Cover, Draft
from rulekit.methods.rough.characteristic_sets import concept_approximation
from rulekit.methods.rough.granules import Approximation, approximate, granule_ids
from rulekit.methods.rough.levels import Levels, Span
from rulekit.rules import Rule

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
