"""The model's method and settings, fitted again on parts of its table."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rulekit.data import Dataset
from rulekit.errors import InputError
from rulekit.evaluation import Predictions
from rulekit.evaluation.folds import folds_of, k_folds, most_folds, rows_of
from rulekit.methods.prepared import takes_weights
from rulekit.methods.steps.spec import short_name
from rulekit.methods.steps.table import STEPS
from rulekit.models.digests import fitted_digest
from rulekit.models.fitted_model import FittedModel
from rulekit.models.fitting import held_out_fit_for, unfitted
from rulekit.models.model_file import ModelFile
from rulekit.rules import RuleSet
from rulekit.rules.features import Feature, encode
from rulekit.weights import fit_weighted

FOLDS = 5
# Up to so many rows, cross-validation is done so many times. Large tables give steady models.
REPEATS = {2_000: 4, 20_000: 2}


class Refit(NamedTuple):
    repeat: int
    rules: RuleSet
    unseen: np.ndarray  # the positions of the rows that it did not learn from


def why_no_refits(model: FittedModel, table: Dataset) -> str | None:
    """Why fits of the model's method would not be models like this one."""
    file = model.file
    # A model file must never get a module imported.
    if file.variant or any(own.step.strip().casefold() not in STEPS for own in file.steps):
        return "it was fitted with code from elsewhere"
    if "fitted" in file.digests:
        return (
            None if fitted_digest(file) == file.digests["fitted"] else "it was edited after its fit"
        )
    own, again = (answers(rules, table) for rules in (model.rules, refitted(file, table, None)))
    same = np.allclose(own.predicted, again.predicted) and (
        own.probabilities is None or np.allclose(own.probabilities, again.probabilities, atol=0.005)  # type: ignore[arg-type]
    )
    return None if same else f"{file.method} learns another model from this table today"


def refits(file: ModelFile, table: Dataset) -> Iterator[Refit]:
    """Each repeat is a whole cross-validation. Each fit has its own seed, as a user's might."""
    most, limit = most_folds(table.y, table.groups)
    if most < FOLDS:
        raise InputError(
            f"{table.source} has {limit}, too few to judge a model; give {FOLDS} or more."
        )
    for repeat in range(next((n for rows, n in REPEATS.items() if len(table.y) <= rows), 1)):
        for fold, (train, test) in enumerate(k_folds(table.y, table.groups, FOLDS, repeat)):
            # Only the first repeat is scored; the others show how steady the rules are.
            seed = repeat * FOLDS + fold
            rules = refitted(file, rows_of(table, train), seed, calibrate=repeat == 0)
            yield Refit(repeat, rules, test)


def answers_in_time(file: ModelFile, table: Dataset) -> Predictions:
    """For each later part of the rows, those of a model that learnt from the earlier ones."""
    parts = ((rows_of(table, a), rows_of(table, b)) for a, b in folds_of(table, FOLDS, 0))
    return Predictions.of_folds([answers(refitted(file, old, None), new) for old, new in parts])


def refitted(
    file: ModelFile, rows: Dataset, seed: int | None, *, calibrate: bool = True
) -> RuleSet:
    """If the model decides on calibrated probabilities, so does this, from its own `rows`."""
    params = file.params_as_fitted
    if seed is not None and "random_state" in params:
        params["random_state"] = seed
    # A class of one row is missing from some parts.
    if params.get("positive") is not None and rows.y.nunique() < 2:
        params["positive"] = None
    params |= {f"{short_name(s.step)}.{k}": v for s in file.steps for k, v in s.params.items()}
    estimator = unfitted(file.method, file.task, params, [own.step for own in file.steps])
    with warnings.catch_warnings(action="ignore"):  # `fit` has said these already
        fit_weighted(estimator, rows.X, rows.y, rows.weights if takes_weights(estimator) else None)
    needed = calibrate and file.calibration and file.decision.threshold
    calibration = held_out_fit_for(estimator, rows).calibration if needed else None
    return replace(estimator.rules_, decision=file.decision, calibration=calibration)


def answers(rules: RuleSet, rows: Dataset) -> Predictions:
    """The rules may know fewer classes than the table."""
    votes = rules.vote(encode(rows.X, rules.features))
    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
    if not rules.priors:
        return Predictions(rows.y.to_numpy(), rules.choose(votes), weights)
    classes, own = tuple(rows.y.cat.categories), rules.probabilities(votes)
    places = np.array([classes.index(name) for name in rules.outcomes])
    shares = np.zeros((len(rows.y), len(classes)))
    shares[:, places] = rules.corrected(own)
    chosen = places[rules.decide(own)]
    outcomes = Feature("", classes).encode(rows.y).astype(np.intp)
    return Predictions(outcomes, chosen, weights, classes, shares)
