"""Calibrating a method's probabilities on training rows that its inner fits did not see.

`inner_fits` fits the method on inner folds, `held_out` pools the probabilities that those fits give
to their unseen rows, and `held_out_fit` finds in them a `Calibration` and the cutoffs of conformal
sets. The calibration then serves another fit, that on all rows, so it is checked on that one too.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import ROUND_DOWN, Context
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax

from rulekit.data import Dataset
from rulekit.data.columns.grouping import groups_of_copies
from rulekit.data.dataset import row_hashes
from rulekit.data.values import label
from rulekit.data.weights import are_counts, row_counts
from rulekit.errors import InputError
from rulekit.evaluation.decision import Calibration
from rulekit.evaluation.folds import folds_of, most_folds, rows_of
from rulekit.evaluation.intervals import effective_size
from rulekit.evaluation.predictions import Predictions
from rulekit.evaluation.uncertainty import LEVELS, HeldOutFit

FOLDS = 3
# The inner folds share at most so many rows, which bounds their cost on a large table.
MOST_ROWS = 10_000
# Cutoffs alone need fewer: the folds share so many rows, and stop once enough are held out.
MOST_ROWS_FOR_CUTOFFS, ENOUGH_FOR_CUTOFFS = 3000, 500
# What may be added to a probability before its logarithm. Votes often give exactly 0 or 1, which
# is far less sure than it says, and the best of these says how much.
SMOOTHINGS = (1e-6, 1e-3, 0.03, 1.0)
# Above 0, so that the rows keep their order even where the method finds nothing.
LEAST_SLOPE = 0.01
# The fit on all rows is checked on so many of them. A log loss so many times another is clearly
# worse.
ROWS_TO_CHECK, CLEARLY_WORSE = 2000, 1.05


class InnerFit(NamedTuple):
    """`probabilities` of the `unseen` rows have a column for each of the estimator's `classes_`.

    There is one such array for each setting, since one fit can serve a whole sweep.
    """

    estimator: Any
    unseen: Dataset
    probabilities: Sequence[Any]


def inner_fits(
    training: Dataset,
    fit: Callable[[Dataset], Any],
    predict: Callable[[Any, pd.DataFrame], Sequence[Any]],
    seed: int,
    *,
    learn_from_all: bool = False,
    cutoffs_only: bool = False,
) -> list[InnerFit]:
    """Fits the method on each inner fold, and predicts the rows that the fit did not see.

    Groups stay together, and with times each fit is tested on later rows. With `learn_from_all`,
    only the unseen rows are limited in number. The list is empty if the rows allow no folds.
    """
    if cutoffs_only:
        most = MOST_ROWS_FOR_CUTOFFS
    elif learn_from_all:
        size = len(training.y) if training.weights is None else row_counts(training.weights).sum()
        most = max(MOST_ROWS, int(size))
    else:
        most = MOST_ROWS
    rows = _stratified_sample(training, most)
    folds = min(FOLDS, most_folds(rows.y, rows.groups)[0])
    try:
        splits = list(folds_of(rows, folds, seed, for_tuning=True)) if folds > 1 else []
    except InputError:
        return []
    fits: list[InnerFit] = []
    for train, test in splits:
        if cutoffs_only and sum(len(each.unseen.y) for each in fits) >= ENOUGH_FOR_CUTOFFS:
            break
        if rows.y.take(train).nunique() < 2:
            continue
        # The rows are in a random order, so the first are a fair sample.
        unseen = rows_of(rows, test[: math.ceil(len(test) * min(1, MOST_ROWS / len(rows.y)))])
        try:
            with warnings.catch_warnings(action="ignore"):  # the fit on all rows gives these
                estimator = fit(rows_of(rows, train))
                fits.append(InnerFit(estimator, unseen, predict(estimator, unseen.X)))
        except (InputError, ValueError):
            # A part may be too small for settings that suit the whole, such as many neighbours.
            continue
    if not fits and training.times is not None and not cutoffs_only:
        # A class that starts late. Folds that ignore the time still serve better than raw shares.
        timeless = replace(training, times=None)
        return inner_fits(timeless, fit, predict, seed, learn_from_all=learn_from_all)
    return fits


def final_fit(
    training: Dataset, estimator: Any, predict: Callable[[Any, pd.DataFrame], Sequence[Any]]
) -> InnerFit:
    """The fit on all rows, with its probabilities for a sample of those rows, which it has seen."""
    rows = _stratified_sample(training, ROWS_TO_CHECK)
    with warnings.catch_warnings(action="ignore"):  # the user did not ask for these predictions
        return InnerFit(estimator, rows, predict(estimator, rows.X))


def _stratified_sample(training: Dataset, most: int) -> Dataset:
    """Up to `most` rows, with each class at its share, whatever the order of the table.

    Weights that are counts become copies of their rows. If a counted row were held out whole, the
    training part would lose exactly the rows that agree with it. Copies stay in one fold only if
    chance does not explain them, just as in a table that was written out in full.
    """
    weights = np.ones(len(training.y)) if training.weights is None else training.weights
    as_copies = are_counts(weights)
    copies = weights if as_copies else (weights > 0).astype(float)
    hashes = row_hashes([*(training.X[name] for name in sorted(training.X)), training.y])
    classes = training.y.astype(str).to_numpy()
    tie_breaks = [key for key in (training.groups, training.times) if key is not None]
    order = np.lexsort([weights, *tie_breaks, hashes, np.unique(classes, return_inverse=True)[1]])
    count = int(min(copies.sum(), most))
    evenly_spaced = (np.arange(count) + 0.5) * copies.sum() / count
    drawn = order[np.searchsorted(copies[order].cumsum(), evenly_spaced)]
    # Mixed again, since some methods learn badly from one class after another.
    rows = rows_of(training, np.random.default_rng(0).permutation(drawn))
    groups = rows.groups
    if groups is None and as_copies and weights.max() > 1:
        groups = groups_of_copies(rows.X, rows.y)
    # Numbered anew, since the folds follow the numbers, and those the order of the table.
    rows = replace(rows, groups=None if groups is None else pd.factorize(groups)[0])
    return replace(rows, weights=None) if as_copies else rows


def held_out(
    fits: Sequence[InnerFit], classes: Sequence[str], setting: int = 0
) -> Predictions | None:
    """All fits' unseen rows of the model's `classes`, with their weights and probabilities.

    It is None if they have too few classes, or no probabilities, to calibrate on.
    """
    folds, place = [], {name: position for position, name in enumerate(classes)}
    for estimator, unseen, probabilities in fits:
        given = probabilities[setting]
        columns = [place.get(label(name), -1) for name in estimator.classes_]
        if np.shape(given) != (len(unseen.y), len(columns)) or not np.isfinite(given).all():
            return None
        # The last column takes any class that the model itself lacks.
        shares = np.zeros((len(unseen.y), len(classes) + 1))
        shares[:, columns] = np.clip(given, 0, 1)
        outcomes = np.array([place.get(name, -1) for name in unseen.y])
        weights = np.ones(len(outcomes)) if unseen.weights is None else unseen.weights
        fold = Predictions(
            outcomes=outcomes,
            predicted=shares.argmax(axis=1),
            weights=weights,
            classes=tuple(classes),
            probabilities=shares[:, :-1],
        )
        folds.append(fold.at(outcomes >= 0))
    if not folds:
        return None
    pooled = Predictions.of_folds(folds)
    return pooled if len(np.unique(pooled.outcomes)) > 1 else None


def held_out_fit(
    held: Predictions | None, *, calibrate: bool, final: Predictions | None = None
) -> HeldOutFit:
    """The calibration, if one is asked for, and the conformal cutoffs that follow it.

    If `held` comes from inner fits, `final` has what the fit on all rows gives its training rows.
    """
    if held is None:
        return HeldOutFit()
    assert held.probabilities is not None
    calibration = calibration_of(held) if calibrate else None
    if calibration and final is not None and not _carries_over(calibration, held, final):
        # Training rows flatter a method, so they may lower the slope but never raise it.
        calibration = _fit_with_smoothing(final, calibration.smoothing, calibration.slope)[1]
    fit = HeldOutFit(calibration)
    of_true_class = fit.calibrated(held.probabilities)[np.arange(len(held)), held.outcomes]
    return replace(fit, cutoffs=conformal_cutoffs(of_true_class, held.weights))


def _carries_over(calibration: Calibration, held: Predictions, final: Predictions) -> bool:
    """Whether a calibration of the inner fits suits the fit on all rows.

    On the training rows, neither its probabilities nor their means may do clearly worse than the
    classes' rates. Nor may it lose by going beyond the probabilities that held-out rows got.
    """
    assert held.probabilities is not None and final.probabilities is not None
    calibrated, shown = (calibration.apply(p) for p in (final.probabilities, held.probabilities))
    within = calibrated.clip(shown.min(axis=0), shown.max(axis=0))
    within /= within.sum(axis=1, keepdims=True)
    rates = np.bincount(final.outcomes, final.weights, len(final.classes)) / final.weights.sum()

    def log_loss(probabilities: np.ndarray) -> float:
        by_row = np.broadcast_to(probabilities, calibrated.shape)
        of_true_class = by_row[np.arange(len(final)), final.outcomes]
        return -np.average(np.log(of_true_class.clip(1e-15)), weights=final.weights)

    means = np.average(calibrated, axis=0, weights=final.weights)
    pairs = (calibrated, rates), (means, rates), (calibrated, within)
    return all(log_loss(tried) <= CLEARLY_WORSE * log_loss(plain) for tried, plain in pairs)


def conformal_cutoffs(of_true_class: np.ndarray, weights: np.ndarray) -> dict[float, float]:
    """For each level, the probability from which a class is in the conformal set.

    Of n held-out probabilities of the true class, that is the floor((1 - level)(n + 1))-th
    smallest. A level for which that is 0 gets no cutoff. Uneven weights count as their effective
    number of rows.
    """
    rows = effective_size(weights, are_counts(weights))
    order = np.argsort(of_true_class)
    rows_up_to = weights[order].cumsum() * rows / weights.sum()
    cutoffs = {}
    for level in LEVELS:
        if rank := math.floor((1 - level) * (rows + 1) + 1e-9):
            place = min(int(np.searchsorted(rows_up_to, rank - 1e-6)), len(order) - 1)
            cutoffs[level] = _rounded_down(of_true_class[order[place]])
    return cutoffs


def _rounded_down(probability: float) -> float:
    """To four significant digits. Down, so that rows which tie with it stay in their sets."""
    return float(Context(4, ROUND_DOWN).create_decimal(f"{probability:.10g}"))


def calibration_of(held: Predictions) -> Calibration:
    """The calibration with the lowest log loss, its numbers rounded for printing."""
    candidates = (
        _fit_with_smoothing(held, smoothing, _slope_within_folds(held, smoothing))
        for smoothing in SMOOTHINGS
    )
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _soft_targets(held: Predictions) -> np.ndarray:
    """Platt's (1999) targets: a row of a class of n rows gives it (n + 1) / (n + 2), and not 1.

    Otherwise, classes that the method tells apart without error would get an infinite slope.
    """
    classes, outcomes = len(held.classes), held.outcomes
    rows = effective_size(held.weights, are_counts(held.weights))
    sizes = np.bincount(outcomes, held.weights, classes) * rows / held.weights.sum()
    doubt = 1 / (sizes[outcomes, None] + 2)
    return np.where(outcomes[:, None] == np.arange(classes), 1 - doubt, doubt / (classes - 1))


def _slope_within_folds(held: Predictions, smoothing: float) -> float:
    """The slope that is borne out by the differences between rows that one fit predicted.

    The fits also differ from each other, as in their base rates. A slope that followed those
    differences would be extrapolated to the fit on all rows.
    """
    logs = _centred_logs(held, smoothing)
    for rows in held.rows_by_fold():
        logs[rows] -= logs[rows].mean(axis=0)
    return _logistic_fit(logs, held, math.inf)[1]


def _fit_with_smoothing(
    held: Predictions, smoothing: float, steepest: float
) -> tuple[float, Calibration]:
    """The log loss, and the best calibration whose slope is at most `steepest`."""
    loss, slope, intercepts = _logistic_fit(_centred_logs(held, smoothing), held, steepest)
    rounded = (intercepts - intercepts[0]).round(4) + 0.0
    return loss, Calibration(slope, smoothing, tuple(rounded.tolist()))


def _centred_logs(held: Predictions, smoothing: float) -> np.ndarray:
    assert held.probabilities is not None
    logs = np.log(held.probabilities + smoothing)
    return logs - logs.mean(axis=1, keepdims=True)


def _logistic_fit(
    logs: np.ndarray, held: Predictions, steepest: float
) -> tuple[float, float, np.ndarray]:
    """The log loss, slope and intercepts of the best fit of the rows' classes to their `logs`."""
    weights = held.weights[:, None] / held.weights.sum()
    targets = _soft_targets(held) * weights
    # Standardised, since some methods' probabilities all lie within a hair of each other.
    centres = logs.mean(axis=0)
    spread = max(float((logs - centres).std()), 1e-4)
    inputs = (logs - centres) / spread

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_shares = log_softmax(parameters[0] * inputs + parameters[1:], axis=1)
        residuals = weights * np.exp(log_shares) - targets
        gradient = np.r_[(residuals * inputs).sum(), residuals.sum(axis=0)]
        return -(targets * log_shares).sum(), gradient

    # From the least slope, which stays if all rows have the same probabilities.
    start = np.r_[LEAST_SLOPE * spread, np.log(targets.sum(axis=0))]
    bounds = [(LEAST_SLOPE * spread, steepest * spread), *[(None, None)] * len(centres)]
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-10)
    slope = float(f"{best.x[0] / spread:.4g}")
    return best.fun, slope, best.x[1:] - slope * centres
