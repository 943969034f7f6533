"""A training table as the methods see it: typed, filled and encoded from its own rows alone."""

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

# With None, empty cells stay empty. With "keep" they also count as a value, however few they are.
Fill = Literal["median", "mean", "keep"] | None
FEWEST_EMPTY = 10
# A rarer category could point to a person. On a small table, a tenth of the rows is enough.
FEWEST_OF_A_CATEGORY = 10


@dataclass(frozen=True)
class Training:
    """`matrix` is rows by `features`. `y` holds positions in `classes`, or else numbers."""

    matrix: np.ndarray
    features: tuple[Feature, ...]
    y: np.ndarray
    weights: np.ndarray
    classes: tuple[str, ...]
    target: str

    @property
    def nominal(self) -> np.ndarray:
        return np.array([feature.nominal for feature in self.features], dtype=bool)

    @property
    def counts(self) -> np.ndarray:
        return row_counts(self.weights)

    @property
    def priors(self) -> np.ndarray:
        totals = _totals(self.y, self.weights, len(self.classes))
        return totals / totals.sum()

    def is_plain(self, table: Any) -> bool:
        """Whether the table that it came from has only numbers, and no empty cell."""
        return not (self.nominal.any() or np.asarray(pd.isna(table)).any())

    def with_copies(self, most: int) -> "Training":
        """Weights that are counts become copies of their rows: in proportion, if over `most`."""
        if self.weights.max() == 1 or not are_counts(self.weights):
            return self
        copies = np.ceil(self.weights * min(1, most / self.weights.sum())).astype(np.intp)
        rows = np.repeat(np.arange(len(copies)), copies)
        weights = (self.weights / copies)[rows]
        matrix = np.asfortranarray(self.matrix[rows])
        return replace(self, matrix=matrix, y=self.y[rows], weights=weights)

    def in_canonical_order(self) -> "Training":
        order = canonical_order(self.matrix, self.features, self.weights)
        features = tuple(self.features[column] for column in order)
        return replace(self, matrix=np.asfortranarray(self.matrix[:, order]), features=features)

    def with_sorted_rows(self) -> "Training":
        """The rows by their contents, so that the table's order decides no rounding of a sum."""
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
        head = self.target, outcomes, priors, self.features
        return RuleSet(*head, tuple(rules), reasoning, centres, **parts)

    def covered(self, rules: RuleSet) -> RuleSet:
        """With the rows that each rule covers. Saving a model adds these for every learner."""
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
    """The columns that have at least two distinct values, and their encoding.

    With `empty_is_value`, a column's empty cells stay empty and count as a value, if they are
    enough to judge. With `pool_rare`, a rare category is not listed, and so reads as UNSEEN.
    The `given` features are taken as they are.
    """
    features: list[Feature] = []
    matrix = np.empty(frame.shape, order="F")
    cases = row_counts(weights)
    enough = max(FEWEST_EMPTY, cases.sum() ** 0.5 / 2)
    for name, column in frame.items():
        judged = empty_is_value and cases @ column.isna().to_numpy() >= enough
        own_fill, fewest = (None, 1) if judged else (fill, 2)
        if fill == "keep":
            own_fill, fewest = None, 1 if column.isna().any() else 2
        feature: Feature | None
        if given and name in given:
            feature = given[str(name)]
        elif pool_rare and not holds_numbers(str(name), column):
            feature = _pooled_feature(str(name), column, cases, own_fill, fewest)
        elif holds_numbers(str(name), column):
            feature = _numeric_feature(str(name), column, weights, own_fill, fewest)
        else:
            feature = _nominal_feature(str(name), column, weights, own_fill, fewest)
            # A new category is no sign of what an empty cell tells.
            feature = feature and replace(
                feature, unseen_is_missing=unseen_is_missing and not judged
            )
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
    if not len(values) or (not (spread := values.max() - values.min()) and fewest_values > 1):
        return None
    if fill is None:
        return Feature(name)
    # The fill is printed with the rules: a mean is cut short, a median only rid of float noise.
    if fill == "mean":
        mean = float(np.average(values, weights=weights))
        return Feature(name, fill=round_to_scale(mean, spread, digits=6))
    return Feature(name, fill=round_to_scale(_median(values, weights), spread, digits=12))


def _median(values: np.ndarray, weights: np.ndarray) -> float:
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
    return Feature(name, tuple(counts), max(counts, key=counts.__getitem__) if fill else None)


def _pooled_feature(
    name: str, column: pd.Series, cases: np.ndarray, fill: Fill, fewest_values: int
) -> Feature | None:
    """The rare categories together count as one value."""
    counts = _category_counts(column, cases)
    fewest = fewest_of_a_category(cases.sum())
    common = {category: count for category, count in counts.items() if count >= fewest}
    if not common or len(common) + (len(common) < len(counts)) < fewest_values:
        return None
    commonest = max(common, key=common.__getitem__, default=None)
    return Feature(name, tuple(common), commonest if fill else None)


def _category_counts(column: pd.Series, weights: np.ndarray) -> dict[str, float]:
    codes, labels = labelled_codes(column)
    counts: dict[str, float] = {}
    totals = _totals(codes.astype(np.intp) + 1, weights, len(labels) + 1)[1:]
    for label, count in zip(labels, totals, strict=True):
        if count:
            counts[label] = counts.get(label, 0) + count
    return counts


def _totals(codes: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Each code's weights, added from the least up, so that the rows' order parts no tie."""
    order = np.argsort(weights, kind="stable")
    return np.bincount(codes[order], weights[order], count)


def canonical_order(
    matrix: np.ndarray, features: tuple[Feature, ...], weights: np.ndarray
) -> np.ndarray:
    """The columns by their contents, so that the table's order decides no tie and no rounding.

    Nor do the columns' units or the rows' order, and a whole weight acts as that many copies.
    """

    def hashes(values: np.ndarray) -> np.ndarray:
        return hash_array(np.unique(values, return_inverse=True)[1])

    of_rows = sum(map(hashes, matrix.T))
    # An array's columns are named by position, so names may only part identical columns.
    keys = [
        (weights @ hash_array(hashes(values) ^ of_rows).astype(float), feature.name)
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


# Wild cells, such as a slip of the decimal point or a code for "unknown", told from a long tail.
# A real tail thins out gradually, however heavy it is. Wild cells lie beyond a gap that the tail
# before it can't explain: the trimmed Hill test of Bhattacharya, Kallitsis and Stoev (2019).


# Wild cells are at most this share of the rows, or FEW rows. A code such as 999999 may fill more.
MOST_WILD, FEW, MOST_CODES = 0.02, 5, 0.1
# They lie at least this many times as far from the median as any other cell.
LEAST_RATIO, LEAST_RATIO_OF_A_LONG_CODE = 5, 1.25
# On a log scale the gap is this many Hill estimates wide, as in one Pareto sample of a thousand.
LEAST_GAP = 7
# The Hill estimate rests on this share of the rows, within these limits.
TAIL_SHARE, FEWEST_IN_TAIL, MOST_IN_TAIL = 0.05, 20, 100
# Among positive numbers, one near 0 is wild only if it is so many times less than the median.
LEAST_SHRINKAGE = 200


def wild_cells(values: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
    """Marks the few values that lie far beyond all others. Each stands for `counts` rows.

    >>> wild_cells(np.r_[np.arange(50.0), 999999, np.nan]).nonzero()[0].tolist()
    [50]
    """
    known = ~np.isnan(values)
    distinct, places = np.unique(values[known], return_inverse=True)
    rows = np.bincount(places, None if counts is None else counts[known])
    return np.isin(values, distinct[wild_among(distinct, rows)])


def wild_among(distinct: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`wild_cells` of values that rise."""
    if len(distinct) < 3:
        return np.zeros(len(distinct), dtype=bool)
    wild = _codes(distinct, rows)
    rest, rows = distinct[~wild], rows[~wild]
    wild[~wild] = _beyond_a_gap(np.abs(rest - _median_of_counted(rest, rows)), rows)
    return wild


def wild_targets(y: np.ndarray, matrix: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The `wild_cells` of a target, and those that are as wild on a log scale, near 0.

    They are real, and none is marked, if a column of `matrix` sets their rows apart.
    """
    wild = wild_cells(y, counts)
    if y[~wild].min() > 0:
        distinct, places = np.unique(y[~wild], return_inverse=True)
        rows = np.bincount(places, counts[~wild])
        shrinkage = _median_of_counted(distinct, rows) / distinct
        wild[~wild] = (_beyond_a_gap(shrinkage, rows) & (shrinkage > LEAST_SHRINKAGE))[places]
    if (size := counts @ wild) >= 3:
        alike = (matrix >= matrix[wild].min(axis=0)) & (matrix <= matrix[wild].max(axis=0))
        if (counts @ alike <= 2 * size)[alike.any(axis=0)].any():
            wild[:] = False
    return wild


def squeezed_columns(training: Training, least_spread: float) -> list[str]:
    """Those in which the middle half of the different values spans less of the range."""
    names = []
    for feature, values in zip(training.features, training.matrix.T, strict=True):
        if not feature.nominal and len(distinct := np.unique(values[~np.isnan(values)])) > 4:
            low, lower, upper, high = np.quantile(distinct, [0, 0.25, 0.75, 1])
            names += [feature.name] if upper - lower < least_spread * (high - low) else []
    return names


def wild_values_text(values: np.ndarray) -> str:
    """The first few of them, for a notice."""
    distinct = np.unique(values).tolist()
    return ", ".join(map(number, distinct[:3])) + ", ..." * (len(distinct) > 3)


def _median_of_counted(distinct: np.ndarray, rows: np.ndarray) -> float:
    return distinct[rows.cumsum().searchsorted(rows.sum() / 2)]


def _codes(distinct: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Marks the least and the greatest value, if it is all nines and stands apart."""
    codes, median = np.zeros(len(distinct), dtype=bool), _median_of_counted(distinct, rows)
    for end, neighbour in ((0, 1), (-1, -2)):
        value, nearest = distinct[end], distinct[neighbour]
        nines = re.fullmatch(r"-?(99+)(\.9+)?", number(value))
        if nines and rows[end] <= MOST_CODES * rows.sum() and nearest != median:
            ratio = LEAST_RATIO_OF_A_LONG_CODE if len(nines[1]) > 5 else LEAST_RATIO
            alone_below_zero = value < 0 <= nearest
            codes[end] = alone_below_zero or abs(value - median) >= ratio * abs(nearest - median)
    return codes


def _beyond_a_gap(distances: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Marks the largest distances, down to the last gap that is too wide for the tail below it."""
    order = np.argsort(-distances, kind="stable")[: np.count_nonzero(distances)]
    logs, running, total = np.log(distances[order]), rows[order].cumsum(), rows.sum()
    gaps = -np.diff(logs)
    few = running[:-1] <= min(max(FEW, MOST_WILD * total), MOST_CODES * total)
    tail = np.clip(TAIL_SHARE * total, FEWEST_IN_TAIL, MOST_IN_TAIL)
    for last in np.flatnonzero(few & (gaps >= math.log(LEAST_RATIO)))[::-1]:
        taken = np.diff(np.minimum(running[last:] - running[last], tail))
        if taken.sum() < FEWEST_IN_TAIL / 2:
            continue
        below = logs[last + 1 :][taken > 0]
        hill = np.average(below - below[-1], weights=taken[taken > 0])
        if gaps[last] * math.sqrt(running[last]) > LEAST_GAP * hill:
            return distances >= distances[order[last]]
    return np.zeros(len(distances), dtype=bool)
