"""Calibrating a method's probabilities on training rows that its inner fits did not see.

`inner_fits` fits the method on inner folds, `held_out` pools the probabilities that those fits give
to their unseen rows, and `held_out_fit` finds in them a `Calibration` and the cutoffs of conformal
sets.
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
from rulekit.data.weights import are_counts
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
    takes_weights: bool,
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
        most = max(MOST_ROWS, len(training.y))
    else:
        most = MOST_ROWS
    rows = _stratified_sample(training, most, copy_counts=takes_weights)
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
    return fits


def _stratified_sample(training: Dataset, most: int, *, copy_counts: bool) -> Dataset:
    """Up to `most` rows, with each class at its share, whatever the order of the table.

    With `copy_counts`, weights that are counts become copies of their rows. If a counted row were
    held out whole, the training part would lose exactly the rows that agree with it. Copies stay in
    one fold only if chance does not explain them, just as in a table that was written out in full.
    """
    weights = np.ones(len(training.y)) if training.weights is None else training.weights
    as_copies = copy_counts and are_counts(weights)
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


def held_out_fit(held: Predictions | None, *, calibrate: bool) -> HeldOutFit:
    """The calibration, if one is asked for, and the conformal cutoffs that follow it."""
    if held is None:
        return HeldOutFit()
    assert held.probabilities is not None
    fit = HeldOutFit(calibration_of(held) if calibrate else None)
    of_true_class = fit.calibrated(held.probabilities)[np.arange(len(held)), held.outcomes]
    return replace(fit, cutoffs=conformal_cutoffs(of_true_class, held.weights))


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
    assert held.probabilities is not None
    weights = held.weights / held.weights.sum()
    targets = _soft_targets(held) * weights[:, None]
    candidates = (
        _fit_with_smoothing(held.probabilities, targets, smoothing) for smoothing in SMOOTHINGS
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


def _fit_with_smoothing(
    probabilities: np.ndarray, targets: np.ndarray, smoothing: float
) -> tuple[float, Calibration]:
    """The log loss, and the calibration. `targets` include the rows' weights, and add up to 1."""
    logs = np.log(probabilities + smoothing)
    logs -= logs.mean(axis=1, keepdims=True)
    # Standardised, since some methods' probabilities all lie within a hair of each other.
    centres = logs.mean(axis=0)
    spread = max(float((logs - centres).std()), 1e-4)
    inputs, weights = (logs - centres) / spread, targets.sum(axis=1, keepdims=True)

    def loss_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_shares = log_softmax(parameters[0] * inputs + parameters[1:], axis=1)
        residuals = weights * np.exp(log_shares) - targets
        gradient = np.r_[(residuals * inputs).sum(), residuals.sum(axis=0)]
        return -(targets * log_shares).sum(), gradient

    start = np.r_[1.0, np.log(targets.sum(axis=0))]
    bounds = [(LEAST_SLOPE * spread, None), *[(None, None)] * len(centres)]
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-10)
    slope = float(f"{best.x[0] / spread:.4g}")
    intercepts = best.x[1:] - slope * centres
    rounded = (intercepts - intercepts[0]).round(4) + 0.0
    return best.fun, Calibration(slope, smoothing, tuple(rounded.tolist()))
