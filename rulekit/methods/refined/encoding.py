"""The features as columns of numbers: scaled numeric values, then one-hot categories."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulekit.methods.training import Training

MAX_CATEGORIES = 64
# Keeps the wildest outlier, times a slope, within single precision.
MAX_VALUE = 1e12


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
    stats = [_robust(values) if robust else _moments(values, weights) for values in numbers]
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


def _robust(values: np.ndarray) -> tuple[float, ...]:
    """The median, three median absolute deviations, and then the four `asinh_stats`."""
    values = values[~np.isnan(values)]
    # A value that fills most of a column, such as 0 or -9999, says nothing of the others' scale.
    typical = np.unique(values) if np.mean(values == np.median(values)) > 0.5 else values
    centre = np.median(typical)
    scale = 3 * np.median(np.abs(typical[typical != centre] - centre))
    scaled = np.arcsinh(((values - centre) / scale).clip(-MAX_VALUE, MAX_VALUE))
    return centre, scale, scaled.mean(), scaled.std(), scaled.min(), scaled.max()
