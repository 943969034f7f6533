"""The training table as bins. A band of the card is a run of one column's bins."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulekit.methods.binning import Cut, bin_numbers, round_cuts, roundest
from rulekit.methods.outliers import wild_among
from rulekit.rules import Feature
from rulekit.rules.card.blocks import Holds

QUANTILES = 25
# Further categories join the rare ones, which no band names.
MOST_CATEGORIES = 60
# Whole numbers that spread wider read as amounts: "over 5,000", and not "5,001 or more".
WIDEST_COUNT = 200
# The outer knots of a curve leave at most this share of the rows beyond them.
BEYOND_THE_KNOTS = 0.003
# But they leave this many rows, so that no few rows bear a knot of their own.
FEWEST_AT_A_KNOT = 10


@dataclass(frozen=True)
class Steering:
    """What the user asks of one column. `direction` is 1 if its points may only rise, or -1."""

    direction: int = 0
    cuts: tuple[float, ...] = ()
    special: tuple[float, ...] = ()
    required: bool = False
    empty_is_worst: bool = False
    ordered: bool = False

    @property
    def forced(self) -> bool:
        return self.required or bool(self.cuts)


@dataclass(frozen=True, eq=False)
class BinnedColumn:
    """First come `size` bins of values, then one for each special code, and last the empty cells.

    Numbers have `cuts` between their bins, each bin's `means`, and the `ends` of a curve.
    Categories have a bin for each of `names`, and one more for all others.
    """

    feature: Feature
    position: int  # in the training matrix
    steering: Steering
    holds: Holds
    size: int
    cuts: tuple[Cut, ...] = ()
    means: tuple[float, ...] = ()
    ends: tuple[float, float] = (0, 0)
    names: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return self.size + len(self.steering.special) + 1

    @property
    def has_order(self) -> bool:
        return self.holds != "categories"

    def bins(self, values: np.ndarray) -> np.ndarray:
        empty = np.isnan(values)
        if self.feature.categories is None:
            bins = bin_numbers(values, self.cuts)
            for place, code in enumerate(self.steering.special, self.size):
                bins[values == code] = place
        else:
            own = {name: place for place, name in enumerate(self.names)}
            known = [own.get(name, len(own)) for name in self.feature.categories]
            # UNSEEN is -1, and so reads the last entry.
            bins = np.array([*known, len(own)])[np.where(empty, 0, values).astype(np.intp)]
        return np.where(empty, self.width - 1, bins).astype(np.int16)


def fewest_in_a_band(rows: float) -> float:
    return max(np.clip(rows / 30, 2, 10), min(rows / 100, 40))


def binned_column(
    feature: Feature, position: int, steering: Steering, values: np.ndarray, counts: np.ndarray
) -> BinnedColumn:
    """Each value stands for `counts` rows."""
    known = ~np.isnan(values) & ~np.isin(values, steering.special)
    if feature.categories is not None:
        rows = np.bincount(values[known].astype(np.intp) + 1, counts[known], len(feature.codes) + 1)
        most = len(rows) if steering.ordered else MOST_CATEGORIES
        named = np.sort(np.argsort(-rows[1:], kind="stable")[:most])
        names = tuple(feature.categories[code] for code in named)
        holds: Holds = "ordered categories" if steering.ordered else "categories"
        return BinnedColumn(feature, position, steering, holds, len(names) + 1, names=names)
    distinct, places = np.unique(values[known], return_inverse=True)
    if not len(distinct):
        return BinnedColumn(feature, position, steering, "numbers", 1, means=(0,))
    rows = np.bincount(places, counts[known])
    tame = distinct[~wild_among(distinct, rows)]
    holds = _kind_of_numbers(tame, steering)
    cuts = [Cut(float(value), True, 0) for value in sorted(set(steering.cuts))]
    if not cuts:
        cuts = round_cuts(distinct, QUANTILES, (), rows, fewest_in_a_band(counts.sum()))
        cuts = cuts if holds == "numbers" else list(map(_opening_a_whole_number, cuts))
    column = BinnedColumn(feature, position, steering, holds, len(cuts) + 1, tuple(cuts))
    tamed = distinct.clip(tame[0], tame[-1])
    limits = _ends(tamed, rows, cuts, BEYOND_THE_KNOTS)
    fewest = min(fewest_in_a_band(counts.sum()), FEWEST_AT_A_KNOT)
    ends = _ends(tamed, rows, cuts, np.clip(fewest / rows.sum(), BEYOND_THE_KNOTS, 0.5))
    bins = bin_numbers(distinct, cuts)
    sums, sizes = (
        np.bincount(bins, own, column.size) for own in (distinct.clip(*limits) * rows, rows)
    )
    return replace(column, means=tuple(sums / np.maximum(sizes, 1)), ends=ends)


def _kind_of_numbers(distinct: np.ndarray, steering: Steering) -> Holds:
    if (distinct % 1).any() or np.ptp(distinct) > WIDEST_COUNT or np.mod(steering.cuts, 1).any():
        return "numbers"
    is_flag = distinct.tolist() == [0, 1] and steering.cuts in ((), (1,))
    return "0 or 1" if is_flag else "whole numbers"


def _opening_a_whole_number(cut: Cut) -> Cut:
    value = math.ceil(cut.value) if cut.opens else math.floor(cut.value) + 1
    return Cut(float(value), True, cut.digits)


def _ends(
    distinct: np.ndarray, rows: np.ndarray, cuts: Sequence[Cut], beyond: float
) -> tuple[float, float]:
    """Round numbers near the lowest and the highest value, with about that share `beyond` each."""
    running = rows.cumsum() / rows.sum()
    low, high = distinct[running.searchsorted([beyond, 1 - beyond])].tolist()
    if cuts:
        low, high = min(low, cuts[0].value), max(high, cuts[-1].value)
    slack = (high - low) / 30
    least = max(low - slack, min(low, 0)) if low >= 0 else low - slack
    return roundest(least, low)[0], roundest(high, high + slack)[0]
