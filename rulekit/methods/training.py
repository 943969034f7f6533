"""A training table as the methods see it: typed, filled and encoded from its own rows alone.

`learn_features` decides how each column is read, and `Training` holds the result. The last part
finds the gross outliers in it, which a fit warns of or leaves out.
"""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types
from pandas.util import hash_array

from rulekit.data.weights import are_counts, row_counts
from rulekit.errors import InputError
from rulekit.rules import Feature, Forecast, Reasoning, Rule, RuleSet
from rulekit.rules.covering import with_covers
from rulekit.rules.features import labelled_codes
from rulekit.rules.numbers import number, round_to_scale

# What replaces an empty cell in a numeric column; a nominal one gets its commonest category. With
# None, empty cells stay empty. With "keep" they also count as a value, however few they are.
Fill = Literal["median", "mean", "keep"] | None
# With `empty_is_value`, a column needs at least this many empty cells for them to count as a value.
FEWEST_EMPTY = 10
# Naming a rarer category could identify a person. On a small table, a tenth of the rows is enough.
FEWEST_OF_A_CATEGORY = 10


@dataclass(frozen=True)
class Training:
    """The encoded training rows."""

    matrix: np.ndarray  # rows by `features`; a category is held as its position
    features: tuple[Feature, ...]
    y: np.ndarray  # positions in `classes`, or numbers
    weights: np.ndarray
    classes: tuple[str, ...]  # empty for a numeric target
    target: str  # the target column's name

    @property
    def nominal(self) -> np.ndarray:
        return np.array([feature.nominal for feature in self.features], dtype=bool)

    @property
    def counts(self) -> np.ndarray:
        """How many cases each row stands for."""
        return row_counts(self.weights)

    @property
    def priors(self) -> np.ndarray:
        totals = _totals(self.y, self.weights, len(self.classes))
        return totals / totals.sum()

    def is_plain(self, table: Any) -> bool:
        """Whether the table that it came from has only numbers, and no empty cell."""
        return not (self.nominal.any() or np.asarray(pd.isna(table)).any())

    def with_copies(self, most: int) -> "Training":
        """The table with each row repeated by its weight, if the weights are counts.

        If that would give over `most` rows, the copies are fewer, in proportion, and weigh more.
        """
        if self.weights.max() == 1 or not are_counts(self.weights):
            return self
        copies = np.ceil(self.weights * min(1, most / self.weights.sum())).astype(np.intp)
        rows = np.repeat(np.arange(len(copies)), copies)
        weights = (self.weights / copies)[rows]
        matrix = np.asfortranarray(self.matrix[rows])
        return replace(self, matrix=matrix, y=self.y[rows], weights=weights)

    def in_canonical_order(self) -> "Training":
        """The table with its columns in `canonical_order`."""
        order = canonical_order(self.matrix, self.features, self.weights)
        features = tuple(self.features[column] for column in order)
        return replace(self, matrix=np.asfortranarray(self.matrix[:, order]), features=features)

    def with_sorted_rows(self) -> "Training":
        """The rows sorted by their contents, so that their order can't change how a sum rounds."""
        order = np.lexsort((self.weights, self.y, *self.matrix.T))
        matrix = np.asfortranarray(self.matrix[order])
        return replace(self, matrix=matrix, y=self.y[order], weights=self.weights[order])

    def rule_set(
        self,
        rules: Iterable[Rule],
        reasoning: Reasoning,
        forecast: tuple[tuple[str, ...], Forecast] | None = None,
        **parts: Any,
    ) -> RuleSet:
        """The model for these rows. `parts` are the `otherwise` and `fitted` of a `RuleSet`.

        A regressor with fuzzy sets for outcomes passes their names with their forecast.
        """
        outcomes, centres = forecast or (self.classes, None)
        priors = tuple(self.priors.tolist()) if self.classes else ()
        return RuleSet(
            self.target, outcomes, priors, self.features, tuple(rules), reasoning, centres, **parts
        )

    def covered(self, rules: RuleSet) -> RuleSet:
        """The rules, each with counts of the rows that it covers. Saving adds these in any case."""
        return with_covers(rules, self.matrix, self.y, self.weights)


def fewest_of_a_category(rows: float) -> int:
    """The fewest rows of a category that a model may name."""
    return int(np.clip(rows // 10, 2, FEWEST_OF_A_CATEGORY))


def learn_features(
    frame: pd.DataFrame,
    weights: np.ndarray,
    fill: Fill,
    unseen_is_missing: bool,
    empty_is_value: bool,
    pool_rare: bool = False,
    given: Mapping[str, Feature] | None = None,
) -> tuple[tuple[Feature, ...], np.ndarray]:
    """A feature for each column that has at least two distinct values, and the encoded matrix.

    With `unseen_is_missing`, a category that these rows lack is later read as an empty cell.
    With `empty_is_value`, a column's empty cells stay empty and count as a value, if there are
    enough of them to learn from. With `pool_rare`, a rare category is not listed, and so reads as
    UNSEEN. The `given` features are taken as they are.
    """
    features: list[Feature] = []
    matrix = np.empty(frame.shape, order="F")
    cases = row_counts(weights)
    enough_empty = max(FEWEST_EMPTY, cases.sum() ** 0.5 / 2)
    for name, column in frame.items():
        learns_from_empty = empty_is_value and cases @ column.isna().to_numpy() >= enough_empty
        column_fill = None if learns_from_empty or fill == "keep" else fill
        # Where being empty is a value, one other value is enough to tell rows apart.
        empty_counts = column.isna().any() if fill == "keep" else learns_from_empty
        fewest_values = 1 if empty_counts else 2
        feature: Feature | None
        if given and name in given:
            feature = given[str(name)]
        elif holds_numbers(str(name), column):
            feature = _numeric_feature(str(name), column, weights, column_fill, fewest_values)
        elif pool_rare:
            feature = _pooled_feature(str(name), column, cases, column_fill, fewest_values)
        else:
            feature = _nominal_feature(str(name), column, weights, column_fill, fewest_values)
            # What was learned about empty cells does not hold for a new category.
            if feature and unseen_is_missing and not learns_from_empty:
                feature = replace(feature, unseen_is_missing=True)
        if feature:
            matrix[:, len(features)] = feature.encode(column)
            features.append(feature)
    return tuple(features), matrix[:, : len(features)]


def holds_numbers(name: str, column: pd.Series) -> bool:
    if column.dtype.kind in "mMc":
        raise InputError(f"column {name!r} has type {column.dtype}; make it a number or drop it.")
    if column.dtype == object:
        return types.infer_dtype(column) in (
            "integer",
            "floating",
            "mixed-integer-float",
            "decimal",
        )
    return types.is_numeric_dtype(column.dtype) and not types.is_bool_dtype(column.dtype)


def _numeric_feature(
    name: str, column: pd.Series, weights: np.ndarray, fill: Fill, fewest_values: int
) -> Feature | None:
    values = Feature(name).encode(column)
    known = ~np.isnan(values)
    if not known.all():
        values, weights = values[known], weights[known]
    if not len(values):
        return None
    spread = values.max() - values.min()
    if not spread and fewest_values > 1:
        return None
    if fill is None:
        return Feature(name)
    # The fill is printed with the rules, so a mean is rounded. A median loses only float noise.
    if fill == "mean":
        mean = float(np.average(values, weights=weights))
        return Feature(name, fill=round_to_scale(mean, spread, digits=6))
    return Feature(name, fill=round_to_scale(_weighted_median(values, weights), spread, digits=12))


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    if weights.min() == weights.max():
        return float(np.median(values))
    order = np.lexsort((weights, values))
    below = weights[order].cumsum()
    lower, upper = (np.searchsorted(below, below[-1] / 2, side) for side in ("left", "right"))
    return float(values[order[[lower, upper]]].mean())


def _nominal_feature(
    name: str, column: pd.Series, weights: np.ndarray, fill: Fill, fewest_values: int
) -> Feature | None:
    counts = _category_counts(column, weights)
    if len(counts) < fewest_values:
        return None
    commonest = max(counts, key=counts.__getitem__) if fill else None
    return Feature(name, tuple(counts), commonest)


def _pooled_feature(
    name: str, column: pd.Series, cases: np.ndarray, fill: Fill, fewest_values: int
) -> Feature | None:
    """A nominal feature that lists only the common categories. The rest count as one value."""
    counts = _category_counts(column, cases)
    fewest = fewest_of_a_category(cases.sum())
    common = {category: count for category, count in counts.items() if count >= fewest}
    has_rare = len(common) < len(counts)
    values = len(common) + 1 if has_rare else len(common)
    if not common or values < fewest_values:
        return None
    commonest = max(common, key=common.__getitem__, default=None)
    return Feature(name, tuple(common), commonest if fill else None)


def _category_counts(column: pd.Series, weights: np.ndarray) -> dict[str, float]:
    """The total weight of each category that occurs."""
    codes, labels = labelled_codes(column)
    counts: dict[str, float] = {}
    # An empty cell's code is -1, so shift the codes, and drop the first total.
    totals = _totals(codes.astype(np.intp) + 1, weights, len(labels) + 1)[1:]
    for label, count in zip(labels, totals, strict=True):
        if count:
            counts[label] = counts.get(label, 0) + count
    return counts


def _totals(codes: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Each code's total weight, added from the least up, so that row order can't break a tie."""
    order = np.argsort(weights, kind="stable")
    return np.bincount(codes[order], weights[order], count)


def canonical_order(
    matrix: np.ndarray, features: tuple[Feature, ...], weights: np.ndarray
) -> np.ndarray:
    """An order of the columns that depends only on their contents.

    A method that takes its columns in this order breaks ties and rounds sums in the same way,
    however the table is arranged. The order hashes the values' ranks, so it ignores the columns'
    units and the rows' order, and a whole weight acts as that many copies of a row.
    """

    def rank_hashes(values: np.ndarray) -> np.ndarray:
        return hash_array(np.unique(values, return_inverse=True)[1])

    row_hashes = sum(map(rank_hashes, matrix.T))
    # An array's columns are named by position, so names only break ties between identical columns.
    keys = [
        (weights @ hash_array(rank_hashes(values) ^ row_hashes).astype(float), feature.name)
        for values, feature in zip(matrix.T, features, strict=True)
    ]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=np.intp)


def one_hot(matrix: np.ndarray, features: tuple[Feature, ...]) -> np.ndarray:
    """Numeric columns as they are, and a 0/1 column for each category, in the features' order."""
    columns = [
        values[:, None] == np.arange(len(feature.categories))
        if feature.categories
        else values[:, None]
        for values, feature in zip(matrix.T, features, strict=True)
    ]
    return np.hstack([np.empty((len(matrix), 0)), *columns])


# Gross outliers
#
# A "wild" value is an error, such as a slip of the decimal point or a code for "unknown", and must
# be told from a long tail. A real tail thins out gradually, however heavy it is. Wild values lie
# beyond a gap that the tail before it can't explain: this is the trimmed Hill test of
# Bhattacharya, Kallitsis and Stoev (2019).

# Wild values fill at most this share of the rows or, if that is more, this many rows.
MOST_WILD_SHARE, MOST_WILD_ROWS = 0.02, 5
# A code such as 999999 may fill up to this share, and nothing may fill more.
MOST_CODE_SHARE = 0.1
# They lie at least this many times as far from the median as any other value.
LEAST_RATIO, LEAST_RATIO_OF_A_LONG_CODE = 5, 1.25
# On a log scale the gap is this many Hill estimates wide, as in one Pareto sample of a thousand.
LEAST_GAP = 7
# The Hill estimate rests on this share of the rows, within these limits.
TAIL_SHARE, FEWEST_IN_TAIL, MOST_IN_TAIL = 0.05, 20, 100
# Among positive numbers, one near 0 is wild only if the median is this many times as large.
LEAST_SHRINKAGE = 200


def wild_cells(values: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """Marks the few values that lie far beyond all others. Each stands for `counts` rows.

    >>> wild_cells(np.r_[np.arange(50.0), 999999, np.nan]).nonzero()[0].tolist()
    [50]
    """
    known = ~np.isnan(values)
    distinct, inverse = np.unique(values[known], return_inverse=True)
    rows = np.bincount(inverse, None if counts is None else counts[known])
    return np.isin(values, distinct[wild_among(distinct, rows)])


def wild_among(distinct: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Marks the wild ones among distinct, rising values, which occur in `rows` rows each."""
    if len(distinct) < 3:
        return np.zeros(len(distinct), dtype=bool)
    wild = _missing_value_codes(distinct, rows)
    rest, rows = distinct[~wild], rows[~wild]
    wild[~wild] = _beyond_a_gap(np.abs(rest - _median_of_counted(rest, rows)), rows)
    return wild


def wild_targets(y: np.ndarray, matrix: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The `wild_cells` of a target, and those that are as wild on a log scale, near 0.

    If a column of `matrix` singles out their rows, the values are real, and none is marked.
    """
    wild = wild_cells(y, counts)
    if y[~wild].min() > 0:
        distinct, inverse = np.unique(y[~wild], return_inverse=True)
        rows = np.bincount(inverse, counts[~wild])
        shrinkage = _median_of_counted(distinct, rows) / distinct
        wild[~wild] = (_beyond_a_gap(shrinkage, rows) & (shrinkage > LEAST_SHRINKAGE))[inverse]
    wild_rows = counts @ wild
    if wild_rows >= 3:
        # A column singles them out if their range in it holds at most as many other rows.
        in_range = (matrix >= matrix[wild].min(axis=0)) & (matrix <= matrix[wild].max(axis=0))
        singles_out = in_range.any(axis=0) & (counts @ in_range <= 2 * wild_rows)
        if singles_out.any():
            wild[:] = False
    return wild


def squeezed_columns(training: Training, least_spread: float) -> list[str]:
    """The columns whose middle half of distinct values spans under `least_spread` of the range."""
    names = []
    for feature, values in zip(training.features, training.matrix.T, strict=True):
        if feature.nominal:
            continue
        distinct = np.unique(values[~np.isnan(values)])
        if len(distinct) > 4:
            low, lower, upper, high = np.quantile(distinct, [0, 0.25, 0.75, 1])
            if upper - lower < least_spread * (high - low):
                names.append(feature.name)
    return names


def wild_values_text(values: np.ndarray) -> str:
    """The first three distinct values, for a notice."""
    distinct = np.unique(values).tolist()
    text = ", ".join(map(number, distinct[:3]))
    return f"{text}, ..." if len(distinct) > 3 else text


def _median_of_counted(distinct: np.ndarray, rows: np.ndarray) -> float:
    return distinct[rows.cumsum().searchsorted(rows.sum() / 2)]


def _missing_value_codes(distinct: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Marks the least and the greatest value, if it is all nines and stands apart."""
    codes = np.zeros(len(distinct), dtype=bool)
    median = _median_of_counted(distinct, rows)
    for end, neighbour in ((0, 1), (-1, -2)):
        value, nearest = distinct[end], distinct[neighbour]
        nines = re.fullmatch(r"-?(99+)(\.9+)?", number(value))
        if nines and rows[end] <= MOST_CODE_SHARE * rows.sum() and nearest != median:
            ratio = LEAST_RATIO_OF_A_LONG_CODE if len(nines[1]) > 5 else LEAST_RATIO
            alone_below_zero = value < 0 <= nearest
            codes[end] = alone_below_zero or abs(value - median) >= ratio * abs(nearest - median)
    return codes


def _beyond_a_gap(distances: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Marks the largest distances, down to the last gap that is too wide for the tail below it."""
    order = np.argsort(-distances, kind="stable")[: np.count_nonzero(distances)]  # farthest first
    logs = np.log(distances[order])
    running, total = rows[order].cumsum(), rows.sum()
    gaps = -np.diff(logs)
    few_beyond = running[:-1] <= min(
        max(MOST_WILD_ROWS, MOST_WILD_SHARE * total), MOST_CODE_SHARE * total
    )
    tail_rows = np.clip(TAIL_SHARE * total, FEWEST_IN_TAIL, MOST_IN_TAIL)
    for last in np.flatnonzero(few_beyond & (gaps >= math.log(LEAST_RATIO)))[::-1]:
        # How many rows each value below the gap gives to the tail.
        taken = np.diff(np.minimum(running[last:] - running[last], tail_rows))
        if taken.sum() < FEWEST_IN_TAIL / 2:
            continue
        below = logs[last + 1 :][taken > 0]
        hill = np.average(below - below[-1], weights=taken[taken > 0])
        if gaps[last] * math.sqrt(running[last]) > LEAST_GAP * hill:
            return distances >= distances[order[last]]
    return np.zeros(len(distances), dtype=bool)
