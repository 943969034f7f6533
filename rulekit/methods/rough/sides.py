"""The two sides of each column, from which MLEM2's pairs cut cases off."""

import numpy as np

from rulekit.methods.rough.levels import Levels, Span, tally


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
