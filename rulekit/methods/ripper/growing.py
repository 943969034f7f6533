"""Growing a rule for one class by FOIL's information gain."""

import math

import numpy as np

from rulekit.methods.ripper.rows import BinnedRows, Bitset, Premise, Selector

# Gains this close are equal: sums of fractional weights differ in their last digits.
TIE = 1e-9


class Grower:
    """Adds the best selector until none gains, no negative is left, or too few positives stay."""

    def __init__(self, rows: BinnedRows, positive: np.ndarray, min_cases: float) -> None:
        self._rows, self._min_cases = rows, min_cases
        self._width = len(rows.values) + 1
        # Negative rows get bins of their own, after all those of the positive rows.
        self._cells = np.ascontiguousarray(rows.bins + self._width * ~positive[:, None])
        # Kept from step to step: on a large table, allocating it would cost more than filling it.
        self._below = np.zeros(2 * self._width + 1, np.intp if rows.weights is None else float)

    def grow(self, premise: Premise, growing: Bitset) -> Premise:
        """`premise` with the selectors that the `growing` rows add to it."""
        members = self._rows.mask(growing & self._rows.covered(premise)).nonzero()[0]
        while selector := self._best_selector(members):
            premise += (selector,)
            cells = self._rows.bins[:, selector.column].take(members)
            members = members[(cells >= selector.start) & (cells < selector.stop)]
        return premise

    def _best_selector(self, members: np.ndarray) -> Selector | None:
        rows, columns = self._rows, self._cells.shape[1]
        weights = 1 if rows.weights is None else rows.weights.take(members).repeat(columns)
        below, histogram = self._below, self._below[1:]
        histogram.fill(0)
        np.add.at(histogram, self._cells.take(members, axis=0).ravel(), weights)
        # A bound gains most at a value that a positive row has, so only those are scored.
        bins = (histogram[: self._width - 1] > 0).nonzero()[0]
        if not len(bins):
            return None
        histogram.cumsum(out=histogram)  # below[b] is now the weight of the bins under b
        positives, total = float(below[self._width]) / columns, float(below[-1]) / columns
        if positives == total:
            return None
        starts, stops = rows.starts.take(bins, axis=0), rows.stops.take(bins, axis=0)
        negatives_below = below[self._width :]
        kept = (below.take(stops) - below.take(starts)).ravel()
        wrong = (negatives_below.take(stops) - negatives_below.take(starts)).ravel()
        precision_before = math.log2((positives + 1) / (total + 1))
        gains = kept * (np.log2((kept + 1) / (kept + wrong + 1)) - precision_before)
        top_gain, slack = gains.max(), TIE * positives
        best = int((gains >= top_gain - slack).argmax())
        if top_gain <= slack or kept[best] < self._min_cases - slack:
            return None
        return Selector(rows.columns.item(bins[best // 2]), starts.item(best), stops.item(best))
