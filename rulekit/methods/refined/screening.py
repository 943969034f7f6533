"""Choosing the features to learn from, where there are too many to tune together."""

import numpy as np
from scipy.special import xlogy

from rulekit.methods.refined.sample import draw
from rulekit.methods.training import Training

# One feature is kept for so many rows, within these limits. They are ranked on a sample.
ROWS_PER_FEATURE, MIN_FEATURES, MAX_FEATURES, SAMPLE_ROWS = 5, 100, 400, 5000


def promising_features(
    training: Training, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The positions of all features or, of very many, of those that depend most on the class."""
    most = int(np.clip(len(training.y) // ROWS_PER_FEATURE, MIN_FEATURES, MAX_FEATURES))
    if len(training.features) <= most:
        return np.arange(len(training.features))
    rows, factors = draw(training.y, weights, SAMPLE_ROWS, rng)
    y, shares = training.y[rows], weights[rows] * factors
    shares *= len(rows) / shares.sum()
    scores = [
        _dependence(_bins(training.matrix[rows, column], feature.nominal), y, shares)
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


def _dependence(bins: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """The G statistic, less what chance gives a table of that shape."""
    classes = y.max() + 1
    table = np.bincount(bins * classes + y, weights, (bins.max() + 1) * classes)
    by_bin, by_class, total = np.bincount(bins, weights), np.bincount(y, weights), weights.sum()
    joint, rows, columns, whole = (np.sum(xlogy(n, n)) for n in (table, by_bin, by_class, total))
    freedom = (np.count_nonzero(by_bin) - 1) * (np.count_nonzero(by_class) - 1)
    return 2 * (joint - rows - columns + whole) - freedom
