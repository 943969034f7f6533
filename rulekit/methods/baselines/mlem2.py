"""MLEM2: LEM2 that chooses its cuts as it grows each rule."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier
from rulekit.methods.binning import tally
from rulekit.methods.fitted_vote import Vote, with_vote
from rulekit.methods.rough.cases import LERS
from rulekit.methods.rough.discretisation import Levels, Span
from rulekit.methods.rough.lem2 import FILLS, Complex, ComplexSearch, Missing, covering_rules
from rulekit.methods.training import Training
from rulekit.rules import RuleSet
from rulekit.rules.covering import with_rough_measures
from rulekit.rules.numbers import midpoint

# A quicker way to MLEM2's rules on columns of many values. It finds the same as `Covering`.
# MLEM2 adds the pair that keeps most of the goal, the cases still to be covered. Apart from pairs
# that keep them all, that is a cut just inside the least or greatest value of some column, or a
# column's commonest category. So a growing rule peels cases off the outside of its goal, and only
# the two outermost values on each side of each column need be watched, not every pair.


# A leap costs about as much as walking through this share of the goal.
LEAP_COST = 1 / 8


class Sides:
    """Gives each level a *depth* from either side of its column, numbered through all sides.

    The lower sides come first, where a depth is the level, and then the upper sides in mirror
    order. On a numeric side, the pair at a depth keeps the cases at least that deep. On a nominal
    side it keeps that one category.

    `depths` is sides by cases, and a side's depths run from its `starts` up to its `ends`. `ranks`
    orders the depths' pairs as ties are broken: the smallest block, then the first.
    """

    def __init__(self, levels: Levels) -> None:
        cases, self.count = levels.cases, 2 * levels.count
        cells = cases.matrix.T.astype(np.int32, order="C")
        self.depths = np.vstack([cells, self.count - 1 - cells[::-1]])
        self.nominal = _mirrored(cases.nominal)
        self.ends = _mirrored(levels.widths).cumsum()
        self.starts = self.ends - _mirrored(levels.widths)

        level, nominal = np.arange(levels.count), cases.nominal[levels.columns]
        first, stop = np.array(levels.spans)[levels.columns].T
        self._span_starts = np.concatenate([level, np.where(nominal, level, first)[::-1]])
        self._span_stops = np.concatenate([np.where(nominal, level + 1, stop), level[::-1] + 1])
        below = np.append(0, tally(cases.matrix, cases.weights, levels.count).cumsum())
        sizes = below[self._span_stops] - below[self._span_starts]
        # Pairs come by category or by cut, and the pair below a cut before the one above it.
        places = np.concatenate([2 * level + 1, (2 * level + 2 - nominal)[::-1]])
        self.ranks = np.unique(sizes * (self.count + 1) + places, return_inverse=True)[1]

    def span(self, depth: int) -> Span:
        return self._span_starts.item(depth), self._span_stops.item(depth)


def _mirrored(of_columns: np.ndarray) -> np.ndarray:
    return np.concatenate([of_columns, of_columns[::-1]])


def from_the_end(function: np.ufunc, values: np.ndarray) -> np.ndarray:
    """Along each row, each value combined with all later ones: their sum, least or greatest."""
    return function.accumulate(values[:, ::-1], axis=1, dtype=values.dtype)[:, ::-1]


class Peel(NamedTuple):
    """The `cases` in the order that they are shed, with those that no pair can part last.

    After step i, `shed[i]` of them are gone.
    """

    cases: np.ndarray
    shed: np.ndarray


class Peeler:
    """Simulates the growth of a rule, to find the order in which the goal's cases drop out.

    `_walk` takes one pair at a time. Where one side of a column wins repeatedly, `_leap` takes the
    whole run of its pairs in a few array operations.
    """

    def __init__(self, levels: Levels, sides: Sides) -> None:
        self._levels, self._sides = levels, sides
        self._cells = levels.cells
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


class PeeledCovering:
    def __init__(self, levels: Levels) -> None:
        self._levels, self._sides = levels, Sides(levels)
        self._peeler = Peeler(levels, self._sides)

    def complexes(self, concept: np.ndarray) -> Iterator[Complex]:
        """Premises inside the concept, each with its cases, until they cover it."""
        outside = self._sides.depths.compress(~concept, axis=1).astype(np.intp)
        left = concept.copy()
        while left.any():
            spans = self._shortened(*self._pairs_added(self._peeler.peel(left)), outside)
            rows = np.all([self._levels.between(*span) for span in spans], axis=0).nonzero()[0]
            yield Complex(spans, rows)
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


# With fewer cases than this for each cut, peeling is quicker than scoring every pair.
CASES_PER_CUT = 20
MOST_CUTS = 10_000_000
# A large table may be easy, so a class gets a few rules before its size is held against it.
TRIAL_RULES = 5
MOST_CASES_TIMES_CUTS = 5_000_000_000
# The same where empty cells rule out peeling, and every pair is scored at each step.
MOST_UNPEELED = 20_000_000


class MLEM2(RuleClassifier):
    """LEM2 that finds its own cuts on numeric columns.

    Any midpoint between two values of a column may bound a rule. Rules cover each class's upper
    approximation; ties and votes are those of lem2. On noisy numbers its time grows with the square
    of the rows, and it refuses from about 40,000 rows of six such columns.
    """

    missing: Missing = "fill"
    vote: Vote = "plain"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.check_params()
        training = self._training(X, y, fill=FILLS[self.missing])
        rules = with_vote(self.vote, self._find(training), training, self._find)
        self.rules_ = with_rough_measures(rules, training.matrix, training.y, training.weights)
        return self

    def _find(self, training: Training) -> RuleSet:
        numbers = training.matrix.T[~training.nominal]
        cuts = sum(len(np.unique(values[~np.isnan(values)])) - 1 for values in numbers)
        if cuts > MOST_CUTS:
            _refuse(cuts, f"its limit is {MOST_CUTS:,}")
        levels = Levels(training, every_midpoint, do_not_care=self.missing == "do-not-care")
        many_cuts = cuts * CASES_PER_CUT > len(levels.cases.y)
        can_peel = not levels.is_empty.any()
        if many_cuts and not can_peel and cuts > (most := MOST_UNPEELED // len(levels.cases.y)):
            _refuse(cuts, f"with missing={self.missing} its limit is {most:,} on so many rows")
        covering: ComplexSearch | PeeledCovering
        if many_cuts and can_peel:
            covering = PeeledCovering(levels)
        else:
            covering = ComplexSearch(levels, list(_pairs(levels)))
        rules = covering_rules(
            levels,
            lambda concept: _within_limit(covering.complexes(concept), concept, cuts),
            "upper",
        )
        return training.rule_set(rules, LERS)


def every_midpoint(values: np.ndarray, y: np.ndarray) -> list[float]:
    return [midpoint(low, high) for low, high in pairwise(np.unique(values).tolist())]


def _pairs(levels: Levels) -> Iterator[Span]:
    for feature, (start, stop) in zip(levels.cases.features, levels.spans, strict=True):
        if feature.nominal or stop == start + 1:
            yield from ((level, level + 1) for level in range(start, stop))
        else:
            for cut in range(start + 1, stop):
                yield from ((start, cut), (cut, stop))


def _within_limit(premises: Iterator[Complex], concept: np.ndarray, cuts: int) -> Iterator[Complex]:
    left = concept.copy()
    for number, (spans, rows) in enumerate(premises, 1):
        left[rows] = False
        if number == TRIAL_RULES and (uncovered := int(left.sum())) * cuts > MOST_CASES_TIMES_CUTS:
            most = MOST_CASES_TIMES_CUTS // cuts
            _refuse(cuts, f"a class has {uncovered:,} rows to cover where its limit is {most:,}")
        yield Complex(spans, rows)


def _refuse(cuts: int, limit: str) -> NoReturn:
    raise InputError(
        f"mlem2 has {cuts:,} cuts to choose from, and {limit}; round the numbers, use a sample of "
        "the rows, or use hlem2 with variant=compact."
    )
