"""The pairs that HLEM2 chooses from, with their fuzzy blocks."""

from collections.abc import Callable, Iterable

import numpy as np

from rulekit.methods.rough.cases import merged
from rulekit.methods.rough.levels import tally
from rulekit.methods.rough.voting import Cover
from rulekit.methods.training import Training
from rulekit.rules import Condition, FuzzySet, Is, IsEmpty
from rulekit.rules.reasoning import TIE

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
