"""The pairs that HLEM2 chooses from: fuzzy sets around c-means centres, and their blocks."""

from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np

from rulekit.methods.binning import tally
from rulekit.methods.rough.approximations import Cover, merged
from rulekit.methods.training import Training
from rulekit.rules import Condition, FuzzySet, Is, IsEmpty
from rulekit.rules.conditions.fuzzy import set_names
from rulekit.rules.numbers import number, round_to_scale
from rulekit.rules.rule import TIE

ROUNDS = 300
SETTLED = 1e-6


def centres_of(values: np.ndarray, weights: np.ndarray, count: int) -> list[float]:
    """At most `count` centres, from low to high, rounded as they will be printed."""
    distinct, ranks = np.unique(values, return_inverse=True)
    if len(distinct) <= count:
        return distinct.tolist()
    low, spread = distinct[0], distinct[-1] - distinct[0]
    shares = np.bincount(ranks, weights / weights.sum())
    centres = np.sort(c_means((distinct - low) / spread, shares, count))
    apart = np.diff(centres, prepend=-np.inf) > TIE
    return _rounded((low + spread * centres[apart]).tolist(), digits=3)


def centres_without_crowds(values: np.ndarray, weights: np.ndarray, count: int) -> list[float]:
    """Those of `centres_of` and, on a skewed column, medians of the stretches that they leave full.

    A long tail draws all centres to it. If a stretch then has over twice its share of the weight,
    stretches are halved until none has more than its share.
    """
    centres = centres_of(values, weights, count)
    distinct, ranks = np.unique(values, return_inverse=True)
    shares = np.bincount(ranks, weights / weights.sum())
    most = 2 / count
    while True:
        between = shares * ~np.isin(distinct, centres)
        stretches = np.searchsorted(centres, distinct)
        totals = np.bincount(stretches, between)
        if totals.max() <= most + TIE:
            return centres
        most = 1 / count
        below = (between * (stretches == (totals >= totals.max() - TIE).argmax())).cumsum()
        median = float(distinct[np.searchsorted(below, below[-1] / 2 * (1 - TIE))])
        # Rounding must not move a centre off a value that many rows share.
        if between[distinct == median] <= most / 2 + TIE:
            median = round_to_scale(median, np.abs(np.subtract(centres, median)).min(), digits=3)
        centres = sorted([*centres, median])


def c_means(points: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Fuzzy c-means with fuzzifier 2 on points from 0 to 1, from evenly spaced centres."""
    centres = (np.arange(count) + 0.5) / count
    moments = np.column_stack([weights * points, weights])
    for _ in range(ROUNDS):
        # The offset gives a point that lies on a centre wholly to it.
        memberships = 1 / ((points - centres[:, None]) ** 2 + 1e-30)
        memberships /= memberships.sum(axis=0)
        sums, totals = (memberships**2 @ moments).T
        centres, before = sums / totals, centres
        if np.abs(centres - before).max() < SETTLED:
            break
    return centres


def triangles(feature: str, centres: list[float]) -> list[FuzzySet]:
    """A set on each centre that falls to 0 at the next ones; the outer two stay at 1 outwards."""
    slopes = [None, *pairwise(centres), None]
    names = zip(set_names(len(centres)), _spoken(centres), strict=True)
    return [
        FuzzySet(feature, f"{name} (about {centre})", rise, fall)
        for (name, centre), (rise, fall) in zip(names, pairwise(slopes), strict=True)
    ]


def ramps(feature: str, centres: list[float]) -> list[FuzzySet]:
    """For each two neighbouring centres, "at most" the lower and its complement."""
    sets = []
    for slope, (low, high) in zip(pairwise(centres), pairwise(_spoken(centres)), strict=True):
        sets.append(FuzzySet(feature, f"at most about {low}", None, slope))
        sets.append(FuzzySet(feature, f"at least about {high}", slope, None))
    return sets


def _spoken(centres: list[float]) -> list[str]:
    return [number(centre) for centre in _rounded(centres, digits=2)]


def _rounded(centres: list[float], digits: int) -> list[float]:
    """Each to `digits` of the gap to its nearest neighbour, so that close ones stay apart."""
    gaps = np.diff(centres).tolist()
    scales = [min(gaps[max(i - 1, 0) : i + 1], default=0) for i in range(len(centres))]
    # A set, since centres that differ by less than floats can tell have become one.
    return sorted({round_to_scale(c, s, digits) for c, s in zip(centres, scales, strict=True)})


Centres = Callable[[np.ndarray, np.ndarray, int], list[float]]
Shape = Callable[[str, list[float]], list[FuzzySet]]

# Scoring works on this many cells at a time, which stay in the processor's cache.
CHUNK_CELLS = 1 << 15


class FuzzyPairs:
    """Pairs are numbered by column, then by category or from low to high, with `is empty` last.

    A fuzzy pair has a degree for each case. A nominal column has only each case's pair, so that
    thousands of categories cost no more than two.
    """

    def __init__(self, training: Training, n_sets: int, centres_of: Centres, shape: Shape) -> None:
        self.conditions: list[Condition] = []
        self.of_column: list[slice] = []
        matrix = training.matrix.copy(order="F")
        for values, feature in zip(matrix.T, training.features, strict=True):
            first, known = len(self.conditions), ~np.isnan(values)
            empty = [IsEmpty(feature.name)] if feature.fill is None else []
            if feature.categories:
                self.conditions += [*(Is(feature.name, v) for v in feature.categories), *empty]
                values[:] = first + np.where(known, values, len(feature.categories))
            else:
                centres = centres_of(values[known], training.weights[known], n_sets)
                self.conditions += [*shape(feature.name, centres), *empty]
                self.conditions += [IsEmpty(feature.name, negated=True)] if empty else []
                # No degree changes beyond the outer centres, so more cases merge.
                values.clip(centres[0], centres[-1], out=values)
            self.of_column.append(slice(first, len(self.conditions)))
        self.cases = merged(training, matrix)
        widths = [pairs.stop - pairs.start for pairs in self.of_column]
        self.columns = np.arange(len(widths)).repeat(widths)
        self.everything = Cover.crisp(np.arange(len(self.cases.y)))
        self._fuzzy = np.flatnonzero(~training.nominal[self.columns])
        self._blocks = {pair: self._fuzzy_block(pair) for pair in self._fuzzy.tolist()}
        # Scoring reads all pairs of a few cases; narrowing, one pair of many.
        self._degrees = np.empty((len(self.cases.y), len(self._fuzzy)))
        for place, block in enumerate(self._blocks.values()):
            self._degrees[:, place] = block
        self._held = self.cases.matrix[:, training.nominal].astype(np.intp, order="C")
        self._chunk = max(16, CHUNK_CELLS // max(1, len(self._fuzzy) + self._held.shape[1]))

    def block(self, pair: int, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The pair's degree on these cases."""
        if pair in self._blocks:
            return self._blocks[pair][rows]
        return self.cases.matrix[:, self.columns[pair]][rows] == pair

    def narrowed(self, cover: Cover, pair: int) -> Cover:
        """The intersection of a cover with the pair's block."""
        degrees = np.minimum(cover.degrees, self.block(pair, cover.rows))
        inside = (degrees > 0).nonzero()[0]
        if len(inside) == len(degrees):
            return Cover(cover.rows, degrees)
        return Cover(cover.rows[inside], degrees[inside])

    def cover(self, pairs: Iterable[int]) -> Cover:
        cover = self.everything
        for pair in pairs:
            cover = self.narrowed(cover, pair)
        return cover

    def overlaps(self, cover: Cover) -> np.ndarray:
        """For every pair, the weighted size of its block's intersection with the cover."""
        sums = np.zeros(len(self.conditions))
        for start in range(0, len(cover.rows), self._chunk):
            chunk = slice(start, start + self._chunk)
            rows, degrees = cover.rows[chunk], cover.degrees[chunk]
            weights = self.cases.weights[rows]
            if self._held.size:
                sums += tally(self._held.take(rows, axis=0), weights * degrees, len(sums))
            if self._degrees.size:
                cells = self._degrees.take(rows, axis=0)
                sums[self._fuzzy] += weights @ np.minimum(cells, degrees[:, None], out=cells)
        return sums

    def strongest(self) -> np.ndarray:
        """Cases by columns: the pair that each case meets most, the lowest on a tie."""
        strongest = self.cases.matrix.copy(order="F")
        for column in np.flatnonzero(~self.cases.nominal):
            pairs = self.of_column[column]
            degrees = np.array([self._blocks[pair] for pair in range(pairs.start, pairs.stop)])
            strongest[:, column] = pairs.start + (degrees >= degrees.max(axis=0) - TIE).argmax(0)
        return strongest

    def premise(self, pairs: Iterable[int]) -> tuple[Condition, ...]:
        return tuple(self.conditions[pair] for pair in pairs)

    def _fuzzy_block(self, pair: int) -> np.ndarray:
        column = self.columns[pair]
        values, feature = self.cases.matrix[:, column], self.cases.features[column]
        return self.conditions[pair].degree(values, feature)
