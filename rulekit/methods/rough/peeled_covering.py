"""MLEM2's covering for columns of many values: the premises of `Covering`, found by peeling."""

import numpy as np

from rulekit.methods.rough.covering import Premises
from rulekit.methods.rough.levels import Levels, Span
from rulekit.methods.rough.peeling import Peel, Peeler
from rulekit.methods.rough.sides import Sides, from_the_end


class PeeledCovering:
    def __init__(self, levels: Levels) -> None:
        self._levels, self._sides = levels, Sides(levels)
        self._peeler = Peeler(levels, self._sides)

    def cover(self, concept: np.ndarray) -> Premises:
        """Premises inside the concept, each with its cases, until they cover it."""
        outside = self._sides.depths.compress(~concept, axis=1).astype(np.intp)
        left = concept.copy()
        while left.any():
            spans = self._shortened(*self._pairs_added(self._peeler.peel(left)), outside)
            rows = np.all([self._levels.meets(span) for span in spans], axis=0).nonzero()[0]
            yield spans, rows
            left[rows] = False

    def _pairs_added(self, peel: Peel) -> tuple[np.ndarray, np.ndarray]:
        """The depths of the pairs that the rule would add, rising, and times that order them.

        At each step the rule closes in, from every side, on the cases that are left. Those pairs
        all shed the same cases, so they come by rank. Each side ends with a mark, later than any
        pair, that keeps no case.
        """
        sides = self._sides
        outer = from_the_end(np.minimum, sides.depths.take(peel.cases, axis=1))
        outer = outer[:, np.append(0, peel.shed)]
        if sides.nominal.any():
            nominal = outer[sides.nominal]
            one_category = nominal + nominal[::-1] == sides.count - 1
            outer[sides.nominal] = np.where(one_category, nominal, -1)
        added = np.ones((len(outer), outer.shape[1] + 1), dtype=bool)
        added[:, 0] = outer[:, 0] > np.where(sides.nominal, -1, sides.starts)
        added[:, 1:-1] = outer[:, 1:] != outer[:, :-1]
        places = np.flatnonzero(added)
        depths = np.column_stack([outer, sides.ends]).take(places)
        return depths, places % added.shape[1] * sides.count + sides.ranks.take(depths, mode="clip")

    def _shortened(self, depths: np.ndarray, times: np.ndarray, outside: np.ndarray) -> list[Span]:
        """What is left after dropping, from last to first, each pair that inclusion doesn't need.

        A pair stays if it first excluded an outside case that no later pair that stays excludes.
        `outside` is sides by those cases.
        """
        first_excluded = times.repeat(np.diff(depths, prepend=0)).take(outside).min(axis=0)
        kept: list[Span] = []
        while len(first_excluded):
            span = self._sides.span(depths[(times == first_excluded.max()).argmax()])
            kept.append(span)
            cells = outside[self._levels.columns[span[0]]]
            still = ((cells >= span[0]) & (cells < span[1])).nonzero()[0]
            outside, first_excluded = outside.take(still, axis=1), first_excluded[still]
        return kept[::-1] or [self._sides.span(depths[times.argmin()])]
