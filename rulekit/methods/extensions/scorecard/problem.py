"""From a training table to what the search works on: binned columns, rows and a loss.

Columns and rows are put in an order that follows from their contents, so that the table's own
order decides no tie and no rounding.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from pandas.util import hash_array
from scipy.special import chdtrc

from rulekit.methods.binning import BinnedTable, Cut, bin_numbers, round_cuts, roundest
from rulekit.methods.extensions.scorecard.outcome import Loss, Outcome
from rulekit.methods.training import Training, wild_among
from rulekit.rules import Feature
from rulekit.rules.scorecard.blocks import Holds

# The training table as bins. A band of the card is a run of one column's bins.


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


SEARCHED_ROWS = 50_000
# The columns that tell most by themselves are searched, up to so many bins times outputs.
MOST_BINS, MOST_BINS_IN_ALL = 900, 30_000
# How often a table of pure noise may get a card that is not empty.
FALSE_ALARMS = 0.005
_GROUPS = 5


@dataclass(frozen=True, eq=False)
class Sample:
    """The `rows` of the training table that are fitted. Each stands for `counts` rows."""

    rows: np.ndarray
    counts: np.ndarray
    loss: Loss

    @property
    def fewest(self) -> float:
        return fewest_in_a_band(self.counts.sum())


@dataclass(frozen=True, eq=False)
class Problem:
    columns: list[BinnedColumn]
    table: BinnedTable
    sample: Sample

    def bins_of(self, column: int) -> slice:
        return slice(*self.table.offsets[column : column + 2])


def make_problem(training: Training, outcome: Outcome, steering: Mapping[str, Steering]) -> Problem:
    counts, columns, bins = training.counts, [], []
    for position, feature in enumerate(training.features):
        values = training.matrix[:, position]
        own = steering.get(feature.name, Steering())
        columns.append(binned_column(feature, position, own, values, counts))
        bins.append(columns[-1].bins(values))
    sample = sample_of(training, outcome)
    bins = [own[sample.rows] for own in bins]
    chances = [_chance(column, own, sample) for column, own in zip(columns, bins, strict=True)]
    kept, room = [], min(MOST_BINS, MOST_BINS_IN_ALL // len(sample.loss.targets))
    tells = _beats_chance([chance for chance, _ in chances])
    order = sorted(range(len(columns)), key=lambda n: (-chances[n][1], columns[n].feature.name))
    for number in order:
        if columns[number].steering.forced or (tells and room > 0):
            kept.append(number)
            room -= columns[number].width
    codes = np.array([bins[number] for number in kept]).reshape(len(kept), len(sample.rows)).T
    chosen = [columns[number] for number in kept]
    return Problem(chosen, BinnedTable(codes, [column.width for column in chosen]), sample)


def sample_of(training: Training, outcome: Outcome) -> Sample:
    """All rows or, of a large table, those with the lowest hashes. Rare classes are kept whole."""
    hashes = hash_array(training.y) + hash_array(hash_array(training.weights))
    for values in training.matrix.T:
        # Each column is hashed in its own way, which follows from its values and not its place.
        own = hash_array(np.nan_to_num(values + 0.0, nan=np.inf))
        hashes += hash_array(own + own.sum())
    rows, stands_for = np.argsort(hashes, kind="stable"), np.ones(len(hashes))
    if len(rows) > SEARCHED_ROWS:
        groups = training.y[rows] if training.classes else np.zeros(len(rows), np.intp)
        sizes = np.bincount(groups)
        # Half of the sample follows the classes' sizes, and half is shared equally.
        quotas = np.minimum(sizes, SEARCHED_ROWS * (sizes / len(rows) + 1 / len(sizes)) // 2)
        # Evenly spaced, since copies of a row lie side by side.
        drawn = [
            np.flatnonzero(groups == group)[np.arange(quota, dtype=np.intp) * size // int(quota)]
            for group, (size, quota) in enumerate(zip(sizes, quotas, strict=True))
        ]
        places = np.sort(np.concatenate(drawn))
        rows, stands_for = rows[places], (sizes / quotas)[groups[places]]
    counts = training.counts[rows] * stands_for
    weights = outcome.weights[rows] * stands_for
    # Unequal weights hold less evidence than as many equal ones (Kish 1965).
    each = weights / training.counts[rows]
    evidence = weights.sum() ** 2 / (weights @ each)
    return Sample(rows, counts, outcome.loss(training.y[rows], weights * evidence / weights.sum()))


def _chance(column: BinnedColumn, bins: np.ndarray, sample: Sample) -> tuple[float, float]:
    """The p-value of the column by itself, and how much it tells, from two score tests.

    One is for a trend over the bins, and one for any difference between a few groups of them.
    """
    loss, outputs = sample.loss, len(sample.loss.targets)
    residuals = loss.targets - loss.average(loss.targets)[:, None]
    variances = loss.average(residuals**2)[:, None] + 1e-300
    sizes = np.bincount(bins, loss.weights, column.width)
    sums = np.array([np.bincount(bins, own * loss.weights, column.width) for own in residuals])
    ranks = (sizes.cumsum() - sizes / 2) / sizes.sum()
    groups = np.arange(column.width)
    if not column.feature.nominal and column.size > _GROUPS:
        groups[: column.size] = ranks[: column.size] * _GROUPS
    centred = ranks - 0.5
    trend = ((sums @ centred) ** 2 / variances[:, 0]).sum() / (sizes @ centred**2 + 1e-300)
    members = groups[:, None] == np.unique(groups[sizes > 0])
    spread = ((sums @ members) ** 2 / (sizes @ members) / variances).sum()
    # The outputs of several classes add up to 1, and so have one degree of freedom less.
    free = max(1, outputs - 1)
    statistics = np.array([trend, spread]) * free / outputs
    degrees = free * np.array([1, max(1, members.shape[1] - 1)])
    excess = float(f"{(statistics - degrees).max():.9g}")
    return min(1.0, 2 * float(chdtrc(degrees, statistics).min())), excess


def _beats_chance(p_values: list[float]) -> bool:
    """By the best column (Bonferroni), or by all together (Fisher)."""
    if not p_values or min(p_values) * len(p_values) < FALSE_ALARMS:
        return bool(p_values)
    return bool(chdtrc(2 * len(p_values), -2 * np.log(p_values).sum()) < FALSE_ALARMS)
