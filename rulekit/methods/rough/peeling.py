"""The order in which a growing MLEM2 rule sheds the cases of its goal.

The best pair is the one that sheds least. Apart from pairs that shed nothing, that is the pair just
past the outermost value on some side, or a column's commonest category. So a rule peels its goal,
and only each side's two outermost values need be watched, not every pair.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulekit.methods.rough.levels import Levels, tally
from rulekit.methods.rough.sides import Sides, from_the_end

# A leap costs about as much as walking through this share of the goal.
LEAP_COST = 1 / 8


class Peel(NamedTuple):
    """The `cases` in the order that they are shed, with those that no pair can part last.

    After step i, `shed[i]` of them are gone.
    """

    cases: np.ndarray
    shed: np.ndarray


class Peeler:
    """Walks step by step, and leaps where one side is cut again and again."""

    def __init__(self, levels: Levels, sides: Sides) -> None:
        self._levels, self._sides = levels, sides
        self._cells = np.ascontiguousarray(levels.cases.matrix)
        self._weights = levels.cases.weights.astype(np.int32)
        self._nominal = [levels.spans[column] for column in np.flatnonzero(levels.cases.nominal)]
        # The walk reads single items, which lists give far sooner than arrays.
        self._rows = list(zip(self._cells.tolist(), self._weights.tolist(), strict=True))
        self._ranks = sides.ranks.tolist()
        # The cases that hold a level are those of `_holders` between its `_bounds`.
        self._holders = (self._cells.argsort(axis=None) // self._cells.shape[1]).tolist()
        self._bounds = [0, *np.bincount(self._cells.ravel()).cumsum().tolist()]
        # How often one side must be cut again before a leap. It rises when leaps fall short.
        self._patience = 0

    def peel(self, goal: np.ndarray) -> Peel:
        """`goal` is a mask of the cases."""
        left = goal.copy()
        cases: list[int] = []
        shed: list[int] = []
        last_side = None
        while (size := np.count_nonzero(left)) > 1:
            repeats = 0
            for side, leaving in self._walk(left):
                repeats, last_side = repeats + 1 if side == last_side else 0, side
                cases += leaving
                shed.append(len(cases))
                if repeats >= self._patience and not self._sides.nominal[side]:
                    break
            else:
                break
            leap = self._leap(left.nonzero()[0], side)
            shed += (len(cases) + leap.shed).tolist()
            cases += leap.cases.tolist()
            left[leap.cases] = False
            far = len(leap.cases) >= LEAP_COST * size
            self._patience = self._patience // 2 if far else 2 * self._patience + 1
        cases += left.nonzero()[0].tolist()
        return Peel(np.array(cases), np.array(shed, dtype=np.intp))

    def _walk(self, left: np.ndarray) -> Iterator[tuple[int, list[int]]]:
        """Each step's side, and the cases that it sheds, which are cleared from the mask `left`."""
        rows, ranks, is_left, mirror = self._rows, self._ranks, left.data, self._sides.count - 1
        cells, case_weights = self._cells.compress(left, axis=0), self._weights[left]
        counts = tally(cells, case_weights, self._levels.count).astype(np.intp).tolist()
        total = int(case_weights.sum())
        # For each numeric side: its number, its way inwards, and its two outermost levels.
        numeric = np.flatnonzero(~self._sides.nominal).tolist()
        ways = [1 if side < cells.shape[1] else -1 for side in numeric]
        outer = np.concatenate([cells.min(axis=0), cells.max(axis=0)[::-1]])[numeric].tolist()
        inner = [level + way for level, way in zip(outer, ways, strict=True)]

        def next_level(place: int) -> int:
            level, way = inner[place], ways[place]
            while not counts[level]:
                level += way
            inner[place] = level
            return level

        least_by_category = 0
        while True:
            weights = [counts[level] for level in outer]
            while 0 in weights:
                place = weights.index(0)
                outer[place] = level = next_level(place)
                weights[place] = counts[level]
                inner[place] += ways[place]
            least, rank, place = min(weights), len(ranks), -1
            for _ in range(weights.count(least) if least < total else 0):
                place = weights.index(least, place + 1)
                depth = next_level(place) if ways[place] > 0 else mirror - next_level(place)
                if ranks[depth] < rank:
                    rank, side, level = ranks[depth], numeric[place], outer[place]
                    leaving = self._holders[self._bounds[level] : self._bounds[level + 1]]
            # What a category's pair sheds falls no faster than the goal, so is seldom looked up.
            if least_by_category <= least:
                least_by_category, its_rank, level = self._best_category(counts, total)
                if least_by_category == least == total:
                    return
                if (least_by_category, its_rank) < (least, rank):
                    least, side = least_by_category, int(self._levels.columns[level])
                    leaving = (left & (self._cells[:, side] != level)).nonzero()[0].tolist()
            leaving = [case for case in leaving if is_left[case]]
            for case in leaving:
                is_left[case] = False
                held, weight = rows[case]
                for level in held:
                    counts[level] -= weight
            total -= least
            least_by_category -= least
            yield side, leaving

    def _best_category(self, counts: list[int], total: int) -> tuple[int, int, int]:
        """The best nominal pair that sheds any case: its weight shed, its rank and level."""
        best = total, len(self._ranks), 0
        for start, stop in self._nominal:
            most = max(counts[start:stop])
            if 0 < total - most <= best[0]:
                tied = (level for level in range(start, stop) if counts[level] == most)
                level = min(tied, key=self._ranks.__getitem__)
                best = min(best, (total - most, self._ranks[level], level))
        return best

    def _leap(self, goal: np.ndarray, side: int) -> Peel:
        """The next steps on a numeric side, for as long as no other side can be better."""
        sides = self._sides
        goal = goal[sides.depths[side].take(goal).argsort()]
        depths = sides.depths.take(goal, axis=1)
        # Sides by cases: the two outermost depths, and the weight at the first of them, once the
        # earlier cases are gone. The last case is left out, as it can't be shed.
        outer = from_the_end(np.minimum, depths)
        when_outermost = from_the_end(np.add, self._weights[goal] * (depths == outer))
        own, later = depths[:, :-1], outer[:, 1:]
        further_in = from_the_end(np.maximum, when_outermost[:, 1:] * (own < later))
        weights = when_outermost[:, :-1] - further_in
        inner = from_the_end(
            np.minimum, np.where(own == later, sides.count, np.maximum(own, later))
        )
        ranks = sides.ranks.take(inner, mode="clip")
        # A category's pair sheds at least the outermost level of one side, and may have any rank.
        ranks[sides.nominal] = -1
        better = (weights < weights[side]) | ((weights == weights[side]) & (ranks < ranks[side]))
        shed = np.flatnonzero(own[side] < later[side]) + 1
        stopped = (better & (inner < sides.count)).any(axis=0)[np.append(0, shed)[:-1]]
        shed = shed[: np.append(stopped, True).argmax()]
        return Peel(goal[: shed.max(initial=0)], shed)
