"""The points of the curves on a model's page: gains, costs, net benefit and calibration.

They describe groups of rows, and never a single one.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rulekit.data.weights import are_counts
from rulekit.evaluation.decision import SLACK
from rulekit.evaluation.intervals import Estimate, rate
from rulekit.evaluation.predictions import Predictions

MOST_BANDS, FEWEST_IN_A_BAND = 10, 20


class Band(NamedTuple):
    """Rows with similar predictions: their mean prediction, and their actual rate or mean."""

    predicted: float
    actual: Estimate


def gains(held: Predictions, label: str, shares: np.ndarray) -> np.ndarray | None:
    """`Ranking.gains`, averaged over the folds that have rows of both kinds. None without any."""
    curves = [ranking.gains(shares) for ranking in held.rankings(label) if ranking.negatives.any()]
    return np.mean(curves, axis=0) if curves else None


def lift(held: Predictions, label: str, share: float = 0.1) -> float:
    """How many times commoner the class is in the likeliest `share` than in all rows."""
    found = gains(held, label, np.array([share]))
    return np.nan if found is None else float(found[0] / share)


def costs(held: Predictions, label: str, miss_cost: float, thresholds: np.ndarray) -> np.ndarray:
    """For each of the rising thresholds, the cost of a row in false alarms."""
    misses, false_alarms = _mistakes(held, label, thresholds)
    return miss_cost * misses + false_alarms


def net_benefits(
    held: Predictions, label: str, thresholds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """At each of the rising thresholds, the net benefit of the model and of flagging all rows."""
    misses, false_alarms = _mistakes(held, label, thresholds)
    share = np.average(held.is_class(label), weights=held.weights)
    odds = thresholds / (1 - thresholds)
    return share - misses - odds * false_alarms, share - odds * (1 - share)


def _mistakes(held: Predictions, label: str, thresholds: np.ndarray) -> np.ndarray:
    """The misses and the false alarms at each threshold, as shares of all rows."""
    reached = (thresholds - SLACK).searchsorted(held.risk(label), "right")
    positive, size = held.is_class(label), len(thresholds) + 1
    misses = np.bincount(reached, held.weights * positive, size).cumsum()
    passed = np.bincount(reached, held.weights * ~positive, size).cumsum()
    return np.array([misses, passed[-1] - passed])[:, :-1] / held.weights.sum()


def calibration(held: Predictions, label: str) -> list[Band]:
    """For each band of risk, the mean risk and the actual rate of the class."""
    counts = are_counts(held.weights)
    risk, positive, weights = held.risk(label), held.is_class(label), held.weights
    return [
        Band(np.average(risk[r], weights=weights[r]), rate(positive[r], weights[r], counts))
        for r in bands(held, risk)
    ]


def spread(held: Predictions) -> list[Band]:
    """For a number: each band's mean outcome, with its 10% and 90% quantiles as the interval."""
    found = []
    for rows in bands(held, held.predicted):
        band = held.at(rows)
        means = np.average([band.predicted, band.outcomes], axis=1, weights=band.weights)
        low, high = quantiles(band.outcomes, band, [0.1, 0.9])
        found.append(Band(predicted=means[0], actual=Estimate(means[1], low, high)))
    return found


def quantiles(values: np.ndarray, held: Predictions, shares: list[float]) -> np.ndarray:
    return np.quantile(values, shares, weights=held.weights, method="inverted_cdf")


def bands(held: Predictions, scores: np.ndarray) -> list[np.ndarray]:
    """The rows' positions in bands of similar size, by the rank of their score within their fold.

    Tied rows stay together.
    """
    ranks = np.empty(len(held))
    for rows in held.rows_by_fold():
        _, level, sizes = np.unique(scores[rows], return_inverse=True, return_counts=True)
        ranks[rows] = ((sizes.cumsum() - sizes / 2) / sizes.sum())[level]
    order = np.argsort(ranks, kind="stable")
    steps = np.flatnonzero(np.diff(ranks[order])) + 1
    steps = steps[steps <= len(order) - FEWEST_IN_A_BAND]
    least, edges = max(FEWEST_IN_A_BAND, len(order) // MOST_BANDS), [0]
    while len(steps := steps[steps >= edges[-1] + least]):
        edges.append(steps[0])
    return [order[start:stop] for start, stop in pairwise([*edges, len(order)])]
