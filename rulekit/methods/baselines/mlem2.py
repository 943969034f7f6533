"""MLEM2 (Grzymala-Busse 2002): LEM2 that chooses its cuts as it grows each rule.

Each midpoint between two values of a numeric column gives two pairs, one for either side. The steps
are LEM2's, in rough/lem2.py. On columns of many values, scoring all those pairs at every step is
slow, so `PeelingSearch` below finds the same rules more quickly.
"""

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

# With fewer cases than this for each cut, peeling is quicker than scoring every pair.
CASES_PER_CUT = 20
# The limits past which a table is refused.
MOST_CUTS = 10_000_000
MOST_CASES_TIMES_CUTS = 5_000_000_000
# The same where empty cells rule out peeling, and every pair is scored at each step.
MOST_UNPEELED = 20_000_000
# A large table may be easy, so a class gets a few rules before its size is held against it.
TRIAL_RULES = 5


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
        rules = with_vote(self.vote, self._find_rules(training), training, self._find_rules)
        self.rules_ = with_rough_measures(rules, training.matrix, training.y, training.weights)
        return self

    def _find_rules(self, training: Training) -> RuleSet:
        numbers = training.matrix.T[~training.nominal]
        n_cuts = sum(len(np.unique(values[~np.isnan(values)])) - 1 for values in numbers)
        if n_cuts > MOST_CUTS:
            _refuse(n_cuts, f"its limit is {MOST_CUTS:,}")
        levels = Levels(training, every_midpoint, do_not_care=self.missing == "do-not-care")
        search = self._quickest_search(levels, n_cuts)

        def complexes_of(concept: np.ndarray) -> Iterator[Complex]:
            return _within_limit(search.complexes(concept), concept, n_cuts)

        return training.rule_set(covering_rules(levels, complexes_of, "upper"), LERS)

    def _quickest_search(self, levels: Levels, n_cuts: int) -> "ComplexSearch | PeelingSearch":
        n_cases = len(levels.cases.y)
        if n_cuts * CASES_PER_CUT > n_cases:
            if not levels.is_empty.any():
                return PeelingSearch(levels)
            most = MOST_UNPEELED // n_cases
            if n_cuts > most:
                limit = f"with missing={self.missing} its limit is {most:,} on so many rows"
                _refuse(n_cuts, limit)
        return ComplexSearch(levels, list(all_pairs(levels)))


def every_midpoint(values: np.ndarray, y: np.ndarray) -> list[float]:
    return [midpoint(low, high) for low, high in pairwise(np.unique(values).tolist())]


def all_pairs(levels: Levels) -> Iterator[Span]:
    """Each category, and for each cut the levels below it and then those above it."""
    for feature, (start, stop) in zip(levels.cases.features, levels.spans, strict=True):
        if feature.nominal or stop == start + 1:
            yield from ((level, level + 1) for level in range(start, stop))
        else:
            for cut in range(start + 1, stop):
                yield start, cut
                yield cut, stop


def _within_limit(
    complexes: Iterator[Complex], concept: np.ndarray, n_cuts: int
) -> Iterator[Complex]:
    """The same complexes, unless too many cases are still uncovered after the trial rules."""
    uncovered = concept.copy()
    for number, found in enumerate(complexes, 1):
        uncovered[found.rows] = False
        if number == TRIAL_RULES:
            count = int(uncovered.sum())
            if count * n_cuts > MOST_CASES_TIMES_CUTS:
                most = MOST_CASES_TIMES_CUTS // n_cuts
                _refuse(n_cuts, f"a class has {count:,} rows to cover where its limit is {most:,}")
        yield found


def _refuse(n_cuts: int, limit: str) -> NoReturn:
    raise InputError(
        f"mlem2 has {n_cuts:,} cuts to choose from, and {limit}; round the numbers, use a sample "
        "of the rows, or use hlem2 with variant=compact."
    )


# The quicker search on columns of many values


class PeelingSearch:
    """Finds the same complexes as `ComplexSearch`, without scoring every pair.

    MLEM2 adds the pair that keeps most of the goal. Apart from pairs that keep it all, that is a
    cut just inside the least or greatest value of some column, or a column's commonest category.
    So a growing rule *peels* cases off the outside of its goal. The order in which they go is found
    first, and the rule's pairs are then read from that order.
    """

    def __init__(self, levels: Levels) -> None:
        self._levels, self._sides = levels, Sides(levels)
        self._peeler = Peeler(levels, self._sides)

    def complexes(self, concept: np.ndarray) -> Iterator[Complex]:
        """LEM2's steps 1 to 3. `concept` is a mask of the cases."""
        outside = self._sides.depths.compress(~concept, axis=1).astype(np.intp)
        uncovered = concept.copy()
        while uncovered.any():
            depths, times = self._pairs_added(self._peeler.peel(uncovered))
            pairs = self._needed_pairs(depths, times, outside)
            rows = np.all([self._levels.between(*pair) for pair in pairs], axis=0).nonzero()[0]
            yield Complex(pairs, rows)
            uncovered[rows] = False

    def _pairs_added(self, peel: "Peel") -> tuple[np.ndarray, np.ndarray]:
        """Step 1: the depths of the pairs that the rule adds, rising, and when it adds each.

        At each step of the peel, the rule closes in from every side on the cases that are left.
        Those pairs all keep the same cases, so they come in the order of their ranks. Each side
        ends with a sentinel pair, later than any other, that keeps no case.
        """
        sides = self._sides
        # Sides by steps: the outermost depth of the cases that are left.
        outer = _accumulated_backwards(np.minimum, sides.depths.take(peel.cases, axis=1))
        outer = outer.take(np.append(0, peel.removed), axis=1)
        if sides.nominal.any():
            # A nominal column has a pair to add only once its two sides meet in one category.
            nominal = outer[sides.nominal]
            is_one_category = nominal + nominal[::-1] == sides.n_depths - 1
            outer[sides.nominal] = np.where(is_one_category, nominal, -1)
        is_added = np.ones((len(outer), outer.shape[1] + 1), dtype=bool)
        is_added[:, 0] = outer[:, 0] > np.where(sides.nominal, -1, sides.starts)
        is_added[:, 1:-1] = outer[:, 1:] != outer[:, :-1]
        places = np.flatnonzero(is_added)
        depths = np.column_stack([outer, sides.ends]).take(places)
        steps = places % is_added.shape[1]
        return depths, steps * sides.n_depths + sides.ranks.take(depths, mode="clip")

    def _needed_pairs(
        self, depths: np.ndarray, times: np.ndarray, outside: np.ndarray
    ) -> list[Span]:
        """Step 2: what is left after dropping, from last to first, each pair that is not needed.

        A pair is needed if it was the first to exclude a case outside the concept that no later
        needed pair excludes. `outside` has the depths of those cases, as sides by cases.
        """
        when_depth_is_excluded = times.repeat(np.diff(depths, prepend=0))
        first_excluded = when_depth_is_excluded.take(outside).min(axis=0)
        needed: list[Span] = []
        remaining = np.arange(len(first_excluded))
        while len(remaining):
            latest = first_excluded.take(remaining).max()
            start, stop = self._sides.pair_at(depths[(times == latest).argmax()])
            needed.append((start, stop))
            values = outside[self._levels.columns[start]].take(remaining)
            remaining = remaining[(values >= start) & (values < stop)]
        if not needed:  # no case is outside, and a rule keeps its first pair
            return [self._sides.pair_at(depths[times.argmin()])]
        return needed[::-1]


class Sides:
    """Each column has a lower and an upper *side*, and each level a *depth* from either of them.

    Depths are numbered through all sides. The lower sides come first, where a depth is the level,
    and then the upper sides in mirror order. On a numeric side, the pair at a depth keeps the cases
    at least that deep. On a nominal side it keeps that one category.

    `depths` is sides by cases, and a side's depths run from its `starts` up to its `ends`. `ranks`
    orders the depths' pairs as ties are broken: the smallest block, then the first.
    """

    def __init__(self, levels: Levels) -> None:
        cases = levels.cases
        self.n_depths = 2 * levels.count
        by_column = cases.matrix.T.astype(np.int32, order="C")
        self.depths = np.vstack([by_column, self.n_depths - 1 - by_column[::-1]])
        self.nominal = np.concatenate([cases.nominal, cases.nominal[::-1]])
        widths = np.concatenate([levels.widths, levels.widths[::-1]])
        self.ends = widths.cumsum()
        self.starts = self.ends - widths

        level, nominal = np.arange(levels.count), cases.nominal[levels.columns]
        first, stop = np.array(levels.spans)[levels.columns].T
        self._pair_starts = np.concatenate([level, np.where(nominal, level, first)[::-1]])
        self._pair_stops = np.concatenate([np.where(nominal, level + 1, stop), level[::-1] + 1])
        below = np.append(0, tally(cases.matrix, cases.weights, levels.count).cumsum())
        block_sizes = below[self._pair_stops] - below[self._pair_starts]
        # The order of `all_pairs`: the pair below a cut comes before the one above it.
        places = np.concatenate([2 * level + 1, (2 * level + np.where(nominal, 1, 2))[::-1]])
        _, self.ranks = np.unique(block_sizes * (self.n_depths + 1) + places, return_inverse=True)

    def pair_at(self, depth: int) -> Span:
        return self._pair_starts.item(depth), self._pair_stops.item(depth)


class Peel(NamedTuple):
    """The `cases` in the order that they leave the goal, with those that no pair can part last.

    After step i, `removed[i]` of them are gone.
    """

    cases: np.ndarray
    removed: np.ndarray


# A leap costs about as much as walking through this share of the goal.
LEAP_COST = 1 / 8


class Peeler:
    """Simulates the growth of a rule, to find the order in which the goal's cases drop out.

    `_walk` takes one pair at a time. Where one side of a column wins repeatedly, `_leap` takes the
    whole run of its pairs in a few array operations.
    """

    def __init__(self, levels: Levels, sides: Sides) -> None:
        self._levels, self._sides = levels, sides
        self._table = levels.cells
        self._weights = levels.cases.weights.astype(np.int32)
        nominal_columns = np.flatnonzero(levels.cases.nominal)
        self._nominal_spans = [levels.spans[column] for column in nominal_columns]
        # The walk reads single items, which lists give far sooner than arrays.
        self._rows = list(zip(self._table.tolist(), self._weights.tolist(), strict=True))
        self._ranks = sides.ranks.tolist()
        # The cases that hold a level are those of `_holders` between its `_bounds`.
        self._holders = (self._table.argsort(axis=None) // self._table.shape[1]).tolist()
        self._bounds = [0, *np.bincount(self._table.ravel()).cumsum().tolist()]
        # How often one side must be cut again before a leap. It rises when leaps fall short.
        self._patience = 0

    def peel(self, goal: np.ndarray) -> Peel:
        """`goal` is a mask of the cases."""
        left = goal.copy()
        cases: list[int] = []
        removed: list[int] = []
        last_side = None
        while (size := np.count_nonzero(left)) > 1:
            repeats = 0
            for side, leaving in self._walk(left):
                repeats = repeats + 1 if side == last_side else 0
                last_side = side
                cases += leaving
                removed.append(len(cases))
                if repeats >= self._patience and not self._sides.nominal[side]:
                    break
            else:  # no pair can part the cases that are left
                break
            leap = self._leap(left.nonzero()[0], side)
            removed += (len(cases) + leap.removed).tolist()
            cases += leap.cases.tolist()
            left[leap.cases] = False
            if len(leap.cases) >= LEAP_COST * size:
                self._patience //= 2
            else:
                self._patience = 2 * self._patience + 1
        cases += left.nonzero()[0].tolist()
        return Peel(np.array(cases), np.array(removed, dtype=np.intp))

    def _walk(self, left: np.ndarray) -> Iterator[tuple[int, list[int]]]:
        """Each step's side, and the cases that it removes, which are cleared from the mask `left`.

        The best pair is the one that removes the least weight, and of those the one of lowest rank.
        """
        rows, ranks, is_left = self._rows, self._ranks, left.data
        last_depth = self._sides.n_depths - 1
        table, case_weights = self._table.compress(left, axis=0), self._weights[left]
        counts = tally(table, case_weights, self._levels.count).astype(np.intp).tolist()
        total = int(case_weights.sum())
        # For each numeric side: its number, its direction inwards, and its two outermost levels.
        numeric = np.flatnonzero(~self._sides.nominal).tolist()
        directions = [1 if side < table.shape[1] else -1 for side in numeric]
        outer = np.concatenate([table.min(axis=0), table.max(axis=0)[::-1]])[numeric].tolist()
        inner = [level + direction for level, direction in zip(outer, directions, strict=True)]

        def inner_level(place: int) -> int:
            """Moves a side's `inner` past the levels that have no case left."""
            level, direction = inner[place], directions[place]
            while not counts[level]:
                level += direction
            inner[place] = level
            return level

        least_by_category = 0
        while True:
            # A numeric side's best pair removes its outermost level.
            weights = [counts[level] for level in outer]
            while 0 in weights:
                place = weights.index(0)
                outer[place] = level = inner_level(place)
                weights[place] = counts[level]
                inner[place] += directions[place]
            least, rank = min(weights), len(ranks)
            if least < total:
                place = -1
                for _ in range(weights.count(least)):
                    place = weights.index(least, place + 1)
                    level = inner_level(place)
                    depth = level if directions[place] > 0 else last_depth - level
                    if ranks[depth] < rank:
                        rank, side, level = ranks[depth], numeric[place], outer[place]
                        leaving = self._holders[self._bounds[level] : self._bounds[level + 1]]

            # The weight that a category's pair removes falls no faster than the goal's, so a lower
            # bound on it is kept, and the categories are seldom looked at.
            if least_by_category <= least:
                least_by_category, category_rank, level = self._best_category(counts, total)
                if least_by_category == least == total:
                    return
                if (least_by_category, category_rank) < (least, rank):
                    least, side = least_by_category, int(self._levels.columns[level])
                    leaving = (left & (self._table[:, side] != level)).nonzero()[0].tolist()

            leaving = [case for case in leaving if is_left[case]]
            for case in leaving:
                is_left[case] = False
                case_levels, weight = rows[case]
                for level in case_levels:
                    counts[level] -= weight
            total -= least
            least_by_category -= least
            yield side, leaving

    def _best_category(self, counts: list[int], total: int) -> tuple[int, int, int]:
        """The best nominal pair that removes any case: the weight removed, its rank and level."""
        best = total, len(self._ranks), 0
        for start, stop in self._nominal_spans:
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
        # These arrays are sides by cases, and describe the goal once the earlier cases are gone:
        # its outermost depth, the weight at that depth, and the next depth inwards. The last case
        # has no column in `weights` and `inner`, since it can't be removed.
        outer = _accumulated_backwards(np.minimum, depths)
        weight_if_outermost = self._weights[goal] * (depths == outer)
        running_weights = _accumulated_backwards(np.add, weight_if_outermost)
        depth, next_outer = depths[:, :-1], outer[:, 1:]
        ends_level = depth < next_outer
        weight_further_in = _accumulated_backwards(np.maximum, running_weights[:, 1:] * ends_level)
        weights = running_weights[:, :-1] - weight_further_in
        runners_up = np.where(depth == next_outer, sides.n_depths, np.maximum(depth, next_outer))
        inner = _accumulated_backwards(np.minimum, runners_up)

        ranks = sides.ranks.take(inner, mode="clip")
        # A category's pair removes at least one side's outermost level, and may have any rank.
        ranks[sides.nominal] = -1
        is_better = (weights < weights[side]) | ((weights == weights[side]) & (ranks < ranks[side]))
        is_beaten = (is_better & (inner < sides.n_depths)).any(axis=0)
        removed = np.flatnonzero(ends_level[side]) + 1
        step_starts = np.append(0, removed)[:-1]
        removed = removed[: np.append(is_beaten[step_starts], True).argmax()]
        return Peel(goal[: removed.max(initial=0)], removed)


def _accumulated_backwards(function: np.ufunc, values: np.ndarray) -> np.ndarray:
    """Along each row, each value combined with all later ones: their sum, least or greatest."""
    return function.accumulate(values[:, ::-1], axis=1, dtype=values.dtype)[:, ::-1]
