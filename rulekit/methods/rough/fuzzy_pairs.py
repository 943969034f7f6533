"""The pairs that HLEM2 chooses from, with their fuzzy blocks and scores (Li and Liu 2019).

A nominal column has a pair for each category. As in the paper's section 3, a numeric column has one
for each of a few triangular fuzzy sets, whose centres are placed by fuzzy c-means.

Other centres and shapes, and the pairs for empty cells, are not in the paper: only the compact
variant asks for them.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import pairwise

import numpy as np

from rulekit.methods.binning import tally
from rulekit.methods.rough.cases import CaseSet, distinct_cases
from rulekit.methods.training import Training
from rulekit.rules import Condition, FuzzySet, Is, IsEmpty
from rulekit.rules.conditions.fuzzy import set_names
from rulekit.rules.numbers import number, round_to_scale
from rulekit.rules.rule import TIE

# Gives a numeric column's centres, from its values, their weights and the number wanted.
PlaceCentres = Callable[[np.ndarray, np.ndarray, int], list[float]]
# Gives a numeric column's fuzzy sets, from its name and its centres.
MakeSets = Callable[[str, list[float]], list[FuzzySet]]

# Scoring works on this many degrees at a time, which stay in the processor's cache.
CHUNK_CELLS = 1 << 15
# The cache of rounded blocks is emptied when it holds this many degrees.
MOST_ROUNDED_DEGREES = 1 << 26
# In a rounded block, a smaller positive degree is raised to this.
LEAST_ROUNDED = 1e-15
# C-means stops after this many rounds, or once no centre moves by this share of the range.
MOST_ROUNDS = 300
TOLERANCE = 1e-6


class FuzzyPairs:
    """Every pair of a training table, and the table's distinct `cases`.

    A pair is a number: by column, then by category or from low to high, with `is empty` last.
    `conditions` has each pair in the user's terms, `columns` its column, and `of_column` each
    column's pairs.

    A numeric pair stores a degree for each case. A nominal column stores only each case's pair, so
    that thousands of categories cost no more than two.
    """

    def __init__(
        self, training: Training, n_sets: int, place_centres: PlaceCentres, make_sets: MakeSets
    ) -> None:
        self.conditions: list[Condition] = []
        self.of_column: list[slice] = []
        matrix = training.matrix.copy(order="F")
        for values, feature in zip(matrix.T, training.features, strict=True):
            first, known = len(self.conditions), ~np.isnan(values)
            empty_is_value = feature.fill is None
            if feature.categories:
                self.conditions += [Is(feature.name, value) for value in feature.categories]
                if empty_is_value:
                    self.conditions.append(IsEmpty(feature.name))
                values[:] = first + np.where(known, values, len(feature.categories))
            else:
                centres = place_centres(values[known], training.weights[known], n_sets)
                self.conditions += make_sets(feature.name, centres)
                if empty_is_value:
                    self.conditions += [IsEmpty(feature.name), IsEmpty(feature.name, negated=True)]
                # No degree changes beyond the outer centres, and clipping lets more cases merge.
                values.clip(centres[0], centres[-1], out=values)
            self.of_column.append(slice(first, len(self.conditions)))
        self.cases = distinct_cases(training, matrix)
        self.all_cases = CaseSet.crisp(np.arange(len(self.cases.y)))
        widths = [pairs.stop - pairs.start for pairs in self.of_column]
        self.columns = np.arange(len(widths)).repeat(widths)

        self._numeric_pairs = np.flatnonzero(~training.nominal[self.columns])
        self._blocks = {pair: self._memberships(pair) for pair in self._numeric_pairs.tolist()}
        pair_type = np.min_scalar_type(len(self.conditions))
        self._categories = {
            column: self.cases.matrix[:, column].astype(pair_type)
            for column in np.flatnonzero(training.nominal).tolist()
        }
        self._rounded_blocks: dict[int, np.ndarray] = {}
        # The same again as cases by pairs, since scoring reads all pairs of a few cases.
        self._degrees_by_case = np.empty((len(self.cases.y), len(self._numeric_pairs)))
        for place, block in enumerate(self._blocks.values()):
            self._degrees_by_case[:, place] = block
        self._categories_by_case = self.cases.matrix[:, training.nominal].astype(np.intp, order="C")
        width = len(self._numeric_pairs) + self._categories_by_case.shape[1]
        self._chunk_rows = max(16, CHUNK_CELLS // max(1, width))

    def block(self, pair: int, rows: np.ndarray) -> np.ndarray:
        """The fuzzy block [t] (definition 3, eq. 1): the pair's degree on each of these cases."""
        if pair in self._blocks:
            return self._blocks[pair].take(rows)
        return self._categories[self.columns.item(pair)].take(rows) == pair

    def rounded_block(self, pair: int) -> np.ndarray:
        """[t] on all cases in single precision, where a minimum or a sum takes half the time.

        No positive degree is rounded to 0.
        """
        if pair not in self._rounded_blocks:
            if len(self._rounded_blocks) * len(self.cases.y) > MOST_ROUNDED_DEGREES:
                self._rounded_blocks.clear()
            degrees = self.block(pair, self.all_cases.rows)
            degrees = np.where(degrees > 0, np.maximum(degrees, LEAST_ROUNDED), 0)
            self._rounded_blocks[pair] = degrees.astype(np.float32)
        return self._rounded_blocks[pair]

    def on_same_column(self, pair: int) -> slice:
        return self.of_column[self.columns.item(pair)]

    def intersection(self, cases: CaseSet, pair: int) -> CaseSet:
        """A ∩ [t], by the minimum (definition 4)."""
        degrees = self.block(pair, cases.rows)
        if pair not in self._blocks:  # a category, whose degrees are a mask
            inside = degrees.nonzero()[0]
            return CaseSet(cases.rows.take(inside), cases.degrees.take(inside))
        np.minimum(degrees, cases.degrees, out=degrees)
        inside = (degrees > 0).nonzero()[0]
        if len(inside) == len(degrees):
            return CaseSet(cases.rows, degrees)
        return CaseSet(cases.rows.take(inside), degrees.take(inside))

    def premise_block(self, pairs: Iterable[int]) -> CaseSet:
        """[T]: the intersection of the pairs' blocks."""
        block = self.all_cases
        for pair in pairs:
            block = self.intersection(block, pair)
        return block

    def exact_block(self, pairs: Iterable[int], rounded_block: np.ndarray) -> CaseSet:
        """The `premise_block`, found more quickly from the minimum of the `rounded_block`s."""
        rows = (rounded_block > 0).nonzero()[0]
        degrees = np.ones(len(rows))
        for pair in pairs:
            if pair in self._blocks:  # a category's degree is 1 on all of these rows
                np.minimum(degrees, self.block(pair, rows), out=degrees)
        return CaseSet(rows, degrees)

    def scores(self, goal: CaseSet) -> np.ndarray:
        """Score^w(t, G) = |[t] ∩ G|^w for every pair t (definition 6, eq. 4)."""
        scores = np.zeros(len(self.conditions))
        for start in range(0, len(goal.rows), self._chunk_rows):
            chunk = slice(start, start + self._chunk_rows)
            rows, degrees = goal.rows[chunk], goal.degrees[chunk]
            weights = self.cases.weights.take(rows)
            if self._categories_by_case.size:
                categories = self._categories_by_case.take(rows, axis=0)
                scores += tally(categories, weights * degrees, len(scores))
            if self._degrees_by_case.size:
                blocks = self._degrees_by_case.take(rows, axis=0)
                np.minimum(blocks, degrees[:, None], out=blocks)
                scores[self._numeric_pairs] += weights @ blocks
        return scores

    @cached_property
    def block_sizes(self) -> np.ndarray:
        """|[t]|^w for every pair t."""
        return self.scores(self.all_cases)

    def strongest(self) -> np.ndarray:
        """Cases by columns: the pair that each case meets most, the lowest on a tie."""
        strongest = self.cases.matrix.copy(order="F")
        for column in np.flatnonzero(~self.cases.nominal):
            pairs = self.of_column[column]
            degrees = np.array([self._blocks[pair] for pair in range(pairs.start, pairs.stop)])
            is_highest = degrees >= degrees.max(axis=0) - TIE
            strongest[:, column] = pairs.start + is_highest.argmax(axis=0)
        return strongest

    def premise(self, pairs: Iterable[int]) -> tuple[Condition, ...]:
        return tuple(self.conditions[pair] for pair in pairs)

    def _memberships(self, pair: int) -> np.ndarray:
        column = self.columns[pair]
        values, feature = self.cases.matrix[:, column], self.cases.features[column]
        return self.conditions[pair].degree(values, feature).astype(float, copy=False)


# A numeric column's fuzzy sets (section 3)


def c_means_centres(values: np.ndarray, weights: np.ndarray, count: int) -> list[float]:
    """At most `count` centres, from low to high, rounded as they will be printed."""
    distinct, ranks = np.unique(values, return_inverse=True)
    if len(distinct) <= count:
        return distinct.tolist()
    low, spread = distinct[0], distinct[-1] - distinct[0]
    shares = np.bincount(ranks, weights / weights.sum())
    centres = np.sort(c_means((distinct - low) / spread, shares, count))
    apart = np.diff(centres, prepend=-np.inf) > TIE
    return _rounded((low + spread * centres[apart]).tolist(), digits=3)


def c_means(points: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Fuzzy c-means with fuzzifier 2 on points from 0 to 1, from evenly spaced centres."""
    centres = (np.arange(count) + 0.5) / count
    moments = np.column_stack([weights * points, weights])
    for _ in range(MOST_ROUNDS):
        # The tiny offset avoids dividing by 0: a point that lies on a centre belongs wholly to it.
        memberships = 1 / ((points - centres[:, None]) ** 2 + 1e-30)
        memberships /= memberships.sum(axis=0)
        sums, totals = (memberships**2 @ moments).T
        before, centres = centres, sums / totals
        if np.abs(centres - before).max() < TOLERANCE:
            break
    return centres


def triangles(feature: str, centres: list[float]) -> list[FuzzySet]:
    """A set on each centre that falls to 0 at the next ones; the outer two stay at 1 outwards."""
    slopes = [None, *pairwise(centres), None]
    labels = [
        f"{name} (about {centre})"
        for name, centre in zip(set_names(len(centres)), centre_labels(centres), strict=True)
    ]
    return [
        FuzzySet(feature, label, rise, fall)
        for label, (rise, fall) in zip(labels, pairwise(slopes), strict=True)
    ]


def centre_labels(centres: list[float]) -> list[str]:
    """The centres as the names of their sets show them."""
    return [number(centre) for centre in _rounded(centres, digits=2)]


def _rounded(centres: list[float], digits: int) -> list[float]:
    """Each centre to `digits` of the gap to its nearest neighbour, so close ones stay apart."""
    gaps = np.diff(centres).tolist()
    # A set, since centres that differ by less than floats can tell become one.
    rounded = set()
    for place, centre in enumerate(centres):
        nearest_gap = min(gaps[max(place - 1, 0) : place + 1], default=0)
        rounded.add(round_to_scale(centre, nearest_gap, digits))
    return sorted(rounded)
