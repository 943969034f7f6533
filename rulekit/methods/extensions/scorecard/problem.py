"""From a training table to what the search works on: binned columns, a sample of rows and a loss.

Columns and rows are sorted by their contents, so that the table's order decides no tie and
changes no rounding error.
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

QUANTILES = 25
# Further categories join the rare ones, which no band names.
MOST_CATEGORIES = 60
# Whole numbers that spread wider read as amounts: "over 5,000", and not "5,001 or more".
WIDEST_COUNT = 200
# The outer knots of a curve leave about this share of the rows beyond them.
BEYOND_THE_KNOTS = 0.003
# They leave at least this many rows, so that no knot's points rest on a handful of rows.
FEWEST_AT_A_KNOT = 10

SEARCHED_ROWS = 50_000
# Screening keeps the strongest columns, up to this many bins, and this many bins times outputs.
MOST_BINS, MOST_BINS_IN_ALL = 900, 30_000
# The significance level: how often a table of pure noise may get a card that is not empty.
SIGNIFICANCE = 0.005
# The test for any difference in a numeric column compares this many quantile groups.
TESTED_GROUPS = 5


@dataclass(frozen=True)
class Steering:
    """The user's constraints on one column. `direction` is 1 if its points may only rise, or -1."""

    direction: int = 0
    cuts: tuple[float, ...] = ()
    special: tuple[float, ...] = ()
    required: bool = False
    empty_is_worst: bool = False
    ordered: bool = False

    @property
    def forced(self) -> bool:
        """Whether the column is on the card whatever it gains."""
        return self.required or bool(self.cuts)


@dataclass(frozen=True, eq=False)
class BinnedColumn:
    """One column's bins. A band of the card is a run of these.

    First come `size` bins of ordinary values, then one for each special code, and last one for
    empty cells. A numeric column has `cuts` between its bins, each bin's `means`, and the `ends`
    at which a curve's outer knots would lie. A nominal one has a bin for each of `names`, and one
    more for all other categories.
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
        """The number of all bins."""
        return self.size + len(self.steering.special) + 1

    @property
    def has_order(self) -> bool:
        return self.holds != "categories"

    def bins(self, values: np.ndarray) -> np.ndarray:
        """The bin of each value."""
        empty = np.isnan(values)
        if self.feature.categories is None:
            bins = bin_numbers(values, self.cuts)
            for place, code in enumerate(self.steering.special, self.size):
                bins[values == code] = place
        else:
            bin_of = {name: place for place, name in enumerate(self.names)}
            known = [bin_of.get(name, len(bin_of)) for name in self.feature.categories]
            # UNSEEN is -1, and so reads the last entry.
            bins = np.array([*known, len(bin_of)])[np.where(empty, 0, values).astype(np.intp)]
        return np.where(empty, self.width - 1, bins).astype(np.int16)


@dataclass(frozen=True, eq=False)
class Sample:
    """The `rows` of the training table that are fitted, and the loss on them.

    Each stands for `counts` rows of the table.
    """

    rows: np.ndarray
    counts: np.ndarray
    loss: Loss

    @property
    def fewest(self) -> float:
        """The least number of rows in a band."""
        return fewest_in_a_band(self.counts.sum())


@dataclass(frozen=True, eq=False)
class Problem:
    """The columns that passed screening, the bins of the sample's rows in them, and that sample."""

    columns: list[BinnedColumn]
    table: BinnedTable
    sample: Sample

    def bins_of(self, column: int) -> slice:
        """Where a column's bins lie among those of all columns."""
        return slice(*self.table.offsets[column : column + 2])


def make_problem(training: Training, outcome: Outcome, steering: Mapping[str, Steering]) -> Problem:
    """Bin all columns, and keep the strongest. If none is significant, only forced ones stay."""
    counts, sample = training.counts, sample_of(training, outcome)
    columns, bins, p_values, strengths = [], [], [], []
    for position, feature in enumerate(training.features):
        values = training.matrix[:, position]
        constraints = steering.get(feature.name, Steering())
        column = binned_column(feature, position, constraints, values, counts)
        columns.append(column)
        bins.append(column.bins(values)[sample.rows])
        p_value, strength = _score_tests(column, bins[-1], sample)
        p_values.append(p_value)
        strengths.append(strength)
    has_signal = _any_is_significant(p_values)
    bins_left = min(MOST_BINS, MOST_BINS_IN_ALL // len(sample.loss.targets))
    order = sorted(range(len(columns)), key=lambda n: (-strengths[n], columns[n].feature.name))
    kept = []
    for number in order:
        if columns[number].steering.forced or (has_signal and bins_left > 0):
            kept.append(number)
            bins_left -= columns[number].width
    codes = np.array([bins[number] for number in kept]).reshape(len(kept), len(sample.rows)).T
    chosen = [columns[number] for number in kept]
    return Problem(chosen, BinnedTable(codes, [column.width for column in chosen]), sample)


def sample_of(training: Training, outcome: Outcome) -> Sample:
    """The rows in the order of their hashes: all of them, or a stratified sample of a large table.

    Rare classes are kept whole.
    """
    hashes = hash_array(training.y) + hash_array(hash_array(training.weights))
    for values in training.matrix.T:
        # Salted with the column's sum of hashes, which does not depend on the column's position.
        value_hashes = hash_array(np.nan_to_num(values + 0.0, nan=np.inf))
        hashes += hash_array(value_hashes + value_hashes.sum())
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
    # The weights are scaled to sum to the effective sample size (Kish 1965).
    weight_per_copy = weights / training.counts[rows]
    effective_rows = weights.sum() ** 2 / (weights @ weight_per_copy)
    weights = weights * effective_rows / weights.sum()
    return Sample(rows, counts, outcome.loss(training.y[rows], weights))


def _score_tests(column: BinnedColumn, bins: np.ndarray, sample: Sample) -> tuple[float, float]:
    """Test one column alone: for a trend over its bins, and for any difference between groups.

    Returns the Bonferroni-corrected p-value, and the column's strength, which is the larger excess
    of a chi-squared statistic over its degrees of freedom.
    """
    loss, outputs = sample.loss, len(sample.loss.targets)
    residuals = loss.targets - loss.average(loss.targets)[:, None]
    variances = loss.average(residuals**2)[:, None] + 1e-300
    sizes = np.bincount(bins, loss.weights, column.width)
    sums = np.array([np.bincount(bins, row * loss.weights, column.width) for row in residuals])
    ranks = (sizes.cumsum() - sizes / 2) / sizes.sum()
    groups = np.arange(column.width)
    if not column.feature.nominal and column.size > TESTED_GROUPS:
        groups[: column.size] = ranks[: column.size] * TESTED_GROUPS
    centred = ranks - 0.5
    trend = ((sums @ centred) ** 2 / variances[:, 0]).sum() / (sizes @ centred**2 + 1e-300)
    members = groups[:, None] == np.unique(groups[sizes > 0])
    between_groups = ((sums @ members) ** 2 / (sizes @ members) / variances).sum()
    # The outputs of several classes add up to 1, and so have one degree of freedom less.
    free = max(1, outputs - 1)
    statistics = np.array([trend, between_groups]) * free / outputs
    degrees = free * np.array([1, max(1, members.shape[1] - 1)])
    # Rounded, so that rounding errors break no tie between columns.
    excess = float(f"{(statistics - degrees).max():.9g}")
    return min(1.0, 2 * float(chdtrc(degrees, statistics).min())), excess


def _any_is_significant(p_values: list[float]) -> bool:
    """Whether the best column is significant (Bonferroni), or all are together (Fisher)."""
    if not p_values:
        return False
    if min(p_values) * len(p_values) < SIGNIFICANCE:
        return True
    return bool(chdtrc(2 * len(p_values), -2 * np.log(p_values).sum()) < SIGNIFICANCE)


# Binning


def fewest_in_a_band(rows: float) -> float:
    """The least number of rows in a band: from 2 in a tiny table to 40 in a large one."""
    return max(np.clip(rows / 30, 2, 10), min(rows / 100, 40))


def binned_column(
    feature: Feature, position: int, steering: Steering, values: np.ndarray, counts: np.ndarray
) -> BinnedColumn:
    """Learn a column's bins from its `values`, each of which stands for `counts` rows."""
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
    inliers = distinct[~wild_among(distinct, rows)]
    holds = _kind_of_numbers(inliers, steering)
    cuts = [Cut(float(value), True, 0) for value in sorted(set(steering.cuts))]
    if not cuts:
        cuts = round_cuts(distinct, QUANTILES, (), rows, fewest_in_a_band(counts.sum()))
        if holds != "numbers":
            cuts = [_at_a_whole_number(cut) for cut in cuts]
    column = BinnedColumn(feature, position, steering, holds, len(cuts) + 1, tuple(cuts))
    clipped = distinct.clip(inliers[0], inliers[-1])
    fewest = min(fewest_in_a_band(counts.sum()), FEWEST_AT_A_KNOT)
    ends = _ends(clipped, rows, cuts, np.clip(fewest / rows.sum(), BEYOND_THE_KNOTS, 0.5))
    winsorised = distinct.clip(*_ends(clipped, rows, cuts, BEYOND_THE_KNOTS))
    bins = bin_numbers(distinct, cuts)
    sums = np.bincount(bins, winsorised * rows, column.size)
    sizes = np.bincount(bins, rows, column.size)
    return replace(column, means=tuple(sums / np.maximum(sizes, 1)), ends=ends)


def _kind_of_numbers(distinct: np.ndarray, steering: Steering) -> Holds:
    """Whether the bands are worded as amounts, as counts or as a flag."""
    if (distinct % 1).any() or np.ptp(distinct) > WIDEST_COUNT or np.mod(steering.cuts, 1).any():
        return "numbers"
    is_flag = distinct.tolist() == [0, 1] and steering.cuts in ((), (1,))
    return "0 or 1" if is_flag else "whole numbers"


def _at_a_whole_number(cut: Cut) -> Cut:
    """The same split of whole numbers, stated as the lowest number above it."""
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
