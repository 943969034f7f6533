"""From the training table to what gradient descent reads: encoded inputs, in weighted samples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import xlogy

from rulekit.methods.training import Training
from rulekit.rules import Feature

MAX_CATEGORIES = 64
# Scaled values are clipped here, so that an outlier times a slope fits in single precision.
MAX_VALUE = 1e12

BATCH_ROWS = 256
# A descent reads a fixed number of batches, so further rows would seldom be seen at all.
MAX_ROWS = 100_000
# Limits on memory: the entries of a sample, and of the evidence of all rules on a sample.
MAX_ENTRIES, MAX_EVIDENCE_ENTRIES = 20_000_000, 100_000_000

# Screening keeps one feature for every few rows, within these limits, and ranks them on a sample.
ROWS_PER_FEATURE = 5
MIN_FEATURES, MAX_FEATURES = 100, 400
SAMPLE_ROWS = 5000


@dataclass(frozen=True)
class NumberInput(Feature):
    """A nominal input from a numeric column, whose `levels` stand for categories."""

    levels: tuple[float, ...] = ()


def as_inputs(training: Training) -> Training:
    """The table as numeric and nominal inputs, each named after its column, in canonical order.

    A numeric column with at most two values becomes a nominal input. A numeric column that keeps
    its empty cells gives two inputs: the numbers with NaN, and a nominal flag for "is empty".
    In every nominal input, an empty cell has the code after the last category's.
    """
    features, columns = [], []
    for feature, values in zip(training.features, training.matrix.T, strict=True):
        for input_feature, input_values in _inputs(feature, values):
            features.append(input_feature)
            columns.append(input_values)
    inputs = replace(training, features=tuple(features), matrix=np.array(columns, dtype=float).T)
    return inputs.in_canonical_order()


def _inputs(feature: Feature, values: np.ndarray) -> Iterator[tuple[Feature, np.ndarray]]:
    empty = np.isnan(values)
    if feature.categories:
        yield feature, np.where(empty, len(feature.categories), values)
    elif len(levels := np.unique(values[~empty])) <= 2:
        # NaN sorts after all numbers.
        yield (
            NumberInput(feature.name, (), feature.fill, levels=tuple(levels.tolist())),
            levels.searchsorted(values),
        )
    else:
        yield feature, values
        if empty.any():
            yield NumberInput(feature.name, ()), empty


@dataclass(frozen=True)
class Encoding:
    """Maps features to columns: first the numeric ones, then a 0/1 indicator for each category.

    feature_of: (columns,) each column's position among the training features.
    centre, scale: (numeric,) a numeric column holds (value - centre) / scale.
    indicators: for each nominal feature, the indicator of each category, counted from the first
        indicator of all. The rarest of very many categories share one.
    asinh_stats: (4, numeric) the mean, s.d., minimum and maximum of asinh(column). Only a robust
        encoding has them.
    """

    feature_of: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    indicators: dict[int, np.ndarray]
    asinh_stats: np.ndarray

    @property
    def numeric(self) -> int:
        """The number of numeric columns."""
        return len(self.centre)

    @cached_property
    def first_indicators(self) -> np.ndarray:
        """(nominal features,) where each one's indicators start."""
        return np.array([each.min() for each in self.indicators.values()], dtype=np.intp)

    def by_feature(self, reduction: np.ufunc, array: np.ndarray) -> np.ndarray:
        """Replace each entry of a (rules, indicators) array by the reduction over its feature."""
        sizes = np.diff(self.first_indicators, append=array.shape[1])
        return reduction.reduceat(array, self.first_indicators, axis=1).repeat(sizes, axis=1)

    def encode(self, matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(rows, columns) for the chosen rows of a training matrix, in single precision."""
        values = np.zeros((len(rows), len(self.feature_of)), np.float32)
        numbers = (matrix[np.ix_(rows, self.feature_of[: self.numeric])] - self.centre) / self.scale
        values[:, : self.numeric] = numbers.clip(-MAX_VALUE, MAX_VALUE)
        for feature, indicators in self.indicators.items():
            categories = matrix[rows, feature].astype(np.intp)
            values[np.arange(len(rows)), self.numeric + indicators[categories]] = 1
        return values

    def asinh_scaled(self, values: np.ndarray) -> np.ndarray:
        """Replace numbers by z-scores of their asinh, which is linear near 0 and a log far out."""
        mean, sd, *_ = self.asinh_stats
        numbers = np.nan_to_num((np.arcsinh(values[:, : self.numeric]) - mean) / sd, copy=False)
        return np.hstack([numbers, values[:, self.numeric :]], dtype=values.dtype)

    def local_sd(self, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The length of one unit of `asinh_scaled` at each pair of a column and a value."""
        _, sd, least, greatest = self.asinh_stats[:, columns]
        return sd * np.cosh(np.arcsinh(values).clip(least, greatest))


def learn_encoding(
    training: Training, weights: np.ndarray, features: np.ndarray, *, robust: bool
) -> Encoding:
    """Encode the `features` (positions). `robust` scales by median and MAD, not mean and s.d."""
    nominal = training.nominal[features]
    feature_of, indicators = features[~nominal].tolist(), {}
    numbers = (training.matrix[:, feature] for feature in feature_of)
    stats = [_robust_stats(values) if robust else _moments(values, weights) for values in numbers]
    for feature in features[nominal].tolist():
        counts = np.bincount(training.matrix[:, feature].astype(np.intp), weights)
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        indicators[feature] = len(feature_of) - len(stats) + np.minimum(ranks, MAX_CATEGORIES - 1)
        feature_of += [feature] * min(len(counts), MAX_CATEGORIES)
    table = np.reshape(stats, (-1, 6 if robust else 2)).T
    return Encoding(np.array(feature_of, dtype=np.intp), table[0], table[1], indicators, table[2:])


def _moments(values: np.ndarray, weights: np.ndarray) -> tuple[float, ...]:
    """The weighted mean and standard deviation."""
    mean, spread = np.average(values, weights=weights), np.ptp(values)
    # In units of the spread, the squares neither overflow nor vanish.
    return mean, spread * np.sqrt(np.average(((values - mean) / spread) ** 2, weights=weights))


def _robust_stats(values: np.ndarray) -> tuple[float, ...]:
    """The median, three median absolute deviations, and then the four `asinh_stats`."""
    values = values[~np.isnan(values)]
    # A value that fills most of a column, such as 0 or -9999, says nothing of the others' scale.
    typical = np.unique(values) if np.mean(values == np.median(values)) > 0.5 else values
    centre = np.median(typical)
    scale = 3 * np.median(np.abs(typical[typical != centre] - centre))
    scaled = np.arcsinh(((values - centre) / scale).clip(-MAX_VALUE, MAX_VALUE))
    return centre, scale, scaled.mean(), scaled.std(), scaled.min(), scaled.max()


@dataclass(frozen=True)
class Sample:
    """Weighted rows.

    values: (rows, columns).
    targets: (classes, rows), with a row's weight under its true class and 0 under the others.
    """

    values: np.ndarray
    targets: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    @property
    def weights(self) -> np.ndarray:
        return self.targets.sum(axis=0)

    @property
    def total(self) -> float:
        """The sum of the weights, which is the number of training rows that these stand for."""
        return float(self.targets.sum(dtype=float))

    def drawn(self, size: int, rng: np.random.Generator, rules: int = 1) -> Self:
        """A subsample of about `size` rows with the same total weight, and no class left out.

        It is smaller if the evidence of so many `rules` would take too much memory.
        """
        size = min(size, MAX_EVIDENCE_ENTRIES // (rules * len(self.targets)))
        if len(self) <= size:
            return self
        chosen, factors = draw(self.targets.argmax(axis=0), self.weights, size, rng)
        targets = self.targets.take(chosen, axis=1) * factors.astype(self.targets.dtype)
        return replace(self, values=self.values[chosen], targets=targets)

    def batches(self, steps: int, rng: np.random.Generator) -> Iterator[Self]:
        """A minibatch for each step, drawn by weight. The weights within a batch sum to 1."""
        weights = self.weights
        if len(self) <= BATCH_ROWS:
            yield from [replace(self, targets=self.targets / weights.sum())] * steps
            return
        targets = self.targets / (weights * BATCH_ROWS)
        chances = weights.astype(float) / weights.sum(dtype=float) if np.ptp(weights) else None
        for chosen in rng.choice(len(self), (steps, BATCH_ROWS), p=chances):
            yield type(self)(self.values.take(chosen, axis=0), targets.take(chosen, axis=1))


def draw(
    y: np.ndarray, weights: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Importance sampling of about `size` rows, in which rare classes are drawn more often.

    Returns the rows' positions, and for each the factor on its weight that removes the bias.
    """
    if len(y) <= size:
        return np.arange(len(y)), np.ones(len(y))
    importance = weights / np.sqrt(np.bincount(y, weights)[y])
    chances = np.minimum(importance * size / importance.sum(), 1)
    chosen = np.flatnonzero(rng.random(len(y)) < chances)
    return chosen, 1 / chances[chosen]


def training_sample(
    training: Training, weights: np.ndarray, encoding: Encoding, rng: np.random.Generator
) -> Sample:
    """The rows to learn from, with the total weight of all training rows."""
    size = min(MAX_ROWS, MAX_ENTRIES // (len(encoding.feature_of) + len(training.classes)))
    chosen, factors = draw(training.y, weights, size, rng)
    targets = np.zeros((len(training.classes), len(chosen)), np.float32)
    targets[training.y[chosen], np.arange(len(chosen))] = weights[chosen] * factors
    return Sample(encoding.encode(training.matrix, chosen), targets)


def screened_features(
    training: Training, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The positions of all features or, of very many, of those most associated with the class."""
    most = int(np.clip(len(training.y) // ROWS_PER_FEATURE, MIN_FEATURES, MAX_FEATURES))
    if len(training.features) <= most:
        return np.arange(len(training.features))
    rows, factors = draw(training.y, weights, SAMPLE_ROWS, rng)
    y, shares = training.y[rows], weights[rows] * factors
    shares *= len(rows) / shares.sum()
    scores = [
        _g_statistic(_bins(training.matrix[rows, column], feature.nominal), y, shares)
        for column, feature in enumerate(training.features)
    ]
    return np.sort(np.argsort(scores, kind="stable")[-most:])


def _bins(values: np.ndarray, nominal: bool) -> np.ndarray:
    """(rows,) each row's category, or its place among the quartiles."""
    if nominal:
        return values.astype(np.intp)
    # An empty cell sorts last, and so falls in the top bin.
    quartiles = np.sort(values)[np.array([1, 2, 3]) * len(values) // 4]
    # Looking from both sides gives a value that fills a quartile, such as 0, a bin to itself.
    return quartiles.searchsorted(values, "left") + quartiles.searchsorted(values, "right")


def _g_statistic(bins: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """The G statistic of the table of bins by classes, less its degrees of freedom."""
    classes = y.max() + 1
    table = np.bincount(bins * classes + y, weights, (bins.max() + 1) * classes)
    by_bin, by_class, total = np.bincount(bins, weights), np.bincount(y, weights), weights.sum()
    joint, rows, columns, whole = (np.sum(xlogy(n, n)) for n in (table, by_bin, by_class, total))
    freedom = (np.count_nonzero(by_bin) - 1) * (np.count_nonzero(by_class) - 1)
    return 2 * (joint - rows - columns + whole) - freedom
