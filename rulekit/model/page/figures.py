"""The figures on a model's page: how it does on rows that it did not see, and how stable it is."""

import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import chdtrc

from rulekit.data import Dataset
from rulekit.data.columns.grouping import overlap_note
from rulekit.data.dataset import row_hashes
from rulekit.data.table import Column
from rulekit.data.values import Vocabulary
from rulekit.data.weights import Meaning, UnclearWeights, are_counts, unit_of
from rulekit.errors import InputError
from rulekit.evaluation.folds import folds_of, k_folds, most_folds, rows_of
from rulekit.evaluation.predictions import Predictions
from rulekit.evaluation.scores import auc, label_scores, regression_scores
from rulekit.evaluation.validation import Figures
from rulekit.methods.prepared import fit_on
from rulekit.methods.steps.base import short_name
from rulekit.methods.steps.table import STEPS
from rulekit.model.applying import Application, Gatherer
from rulekit.model.arguments import TableSource, as_table, dataset_of
from rulekit.model.file import ModelFile, fitted_digest, table_digest
from rulekit.model.fitted_model import FittedModel
from rulekit.model.fitting import held_out_fit_for, unfitted
from rulekit.model.page.rules import Constraints, CutStability, Line, Stability, lines_of
from rulekit.model.validation.figures import Questions, validated
from rulekit.presentation.wording import counted, listed
from rulekit.rules import RuleSet
from rulekit.rules.features import Feature, encode
from rulekit.rules.phrases import mean_text, percent
from rulekit.rules.quoting import quoted
from rulekit.rules.scorecard.model import card_of


@dataclass(frozen=True)
class Judged:
    """All that a model's page says.

    `held` are predictions for held-out rows, and the sentences of `basis` say which rows those are.
    `stability` is None for a model that its method would not give again. `over_time` sets folds in
    time order beside random ones, and `validation` is that of the test rows, if any.
    """

    model: FittedModel
    table: Dataset
    lines: list[Line]
    held: Predictions
    basis: list[str]
    stability: Stability | CutStability | None
    over_time: list[str]
    validation: Figures | None


def judge(
    model: FittedModel, data: TableSource, test: TableSource | None, choices: Mapping[str, Any]
) -> Judged:
    """Measure the model on `test` or, without one, by cross-validating its method on `data`.

    `data` is the table that the model learnt from. `choices` say how to read and split it.
    """
    table = training_table(model, as_table(data), choices)
    if table.weights is not None:
        table = rows_of(table, np.flatnonzero(table.weights))
    obstacle = why_no_refits(model, table)
    if obstacle and test is None:
        raise InputError(
            f"cross-validation would judge another model than this one, since {obstacle}; "
            "give new rows with --test."
        )
    over_time: list[str] = []
    validation = None
    if test is not None:
        held, basis, validation = _on_test_rows(model, data, test, choices, table)

    lines = [] if card_of(model.rules) else lines_of(model.rules, table)
    stability: Stability | CutStability | None = None
    folds = []
    if not obstacle:
        if card_of(model.rules):
            stability = CutStability(model.rules, table, Constraints(model))
        else:
            numbers = [line.number for line in lines if line.number]
            stability = Stability(model.rules, numbers, table)
        for refit in refits(model.file, table):
            stability.add(refit.rules)
            if test is None and refit.repeat == 0:
                folds.append(answers(refit.rules, rows_of(table, refit.unseen)))

    if test is None:
        held, basis = Predictions.of_folds(folds), [_cross_validated(model, table)]
        if table.times is None:
            over_time = list(_warnings_of_time(model, as_table(data), choices, table, held))
        else:
            column = str({**(model.file.choices or {}), **choices}["time"])
            on_random_folds = held
            held = answers_in_time(model.file, table)
            over_time = [side_by_side(column, held, on_random_folds, model.positive)]
            basis = [_in_time_order(column, len(held.rows_by_fold()))]
    if model.file.params.get("card") is not None:
        stability = None
        if test is None:
            basis.append(_given_card_caveat(str(model.file.params["refit"])))
    if (held.weights != 1).any():
        basis.append("Each row counts with its weight.")
    return Judged(model, table, lines, held, basis, stability, over_time, validation)


def _on_test_rows(
    model: FittedModel,
    data: TableSource,
    test: TableSource,
    choices: Mapping[str, Any],
    table: Dataset,
) -> tuple[Predictions, list[str], Figures]:
    """The predictions for the test rows, sentences on what those rows are, and their validation."""
    reading = {key: value for key, value in choices.items() if key not in SPLITTING}
    held, basis = _tested(Application(model, test, reading), table)
    if ids := [name for names in table.group_keys for name in names]:
        new, learnt = (_id_columns(model, rows, reading, ids) for rows in (test, data))
        if overlap := overlap_note(table.group_keys, new, learnt):
            basis.append(overlap)
    # The test rows' weights mean what the training rows' do.
    are_whole = are_counts(held.weights) and (table.weights is None or are_counts(table.weights))
    meaning: Meaning = "counts" if are_whole else "relative"
    held = replace(held, weights=held.weights / unit_of(held.weights, meaning))
    with warnings.catch_warnings(action="ignore"):
        validation = validated({"the model": model}, test, Questions(weights_are=meaning), reading)
    return held, basis, validation


def _in_time_order(column: str, periods: int) -> str:
    return (
        f"Measured in the order of {quoted(column)}: each of {periods} later periods was predicted "
        "by a model that the method, with the same settings, learnt from all earlier rows."
    )


def _given_card_caveat(refit: str) -> str:
    given = "bands" if refit == "points" else "bands and points"
    return (
        f"The card's {given} were given, and are the same in each part. If they were chosen with "
        "these rows in view, the figures are too good; test the card on new rows."
    )


def _warnings_of_time(
    model: FittedModel,
    data: TableSource,
    choices: Mapping[str, Any],
    table: Dataset,
    random: Predictions,
) -> Iterator[str]:
    """Where no time column was named: a sentence for each date with which the outcome moves."""
    for column, dated in dated_tables(model, data, choices, table):
        try:
            if isinstance(dated, InputError):
                raise dated
            later = answers_in_time(model.file, dated)
        except InputError as error:
            # The message itself may quote a cell.
            warnings.warn(f"The page has no figure in time order: {error}", stacklevel=2)
            yield f"The rows can't be split by {quoted(column)}, so no later ones are tested."
        else:
            both = side_by_side(column, later, random, model.positive)
            yield f"The outcome moves with time. {both}"


def _cross_validated(model: FittedModel, table: Dataset) -> str:
    groups = ""
    if table.grouping:
        groups = f" The {table.grouping}."
    elif table.groups is not None:
        groups = " Rows of one group stayed together."
    return (
        f"Measured by cross-validation: the table was split into {FOLDS} parts, and each was "
        f"predicted by a model that {model.file.method}, with the same settings, learnt from the "
        f"other {FOLDS - 1}.{groups} So these figures are of models like this one, on rows new "
        "to them."
    )


def _id_columns(
    model: FittedModel, data: TableSource, reading: Mapping[str, Any], names: list[str]
) -> dict[str, Column]:
    """The named columns that the table has, each joined from its batches."""
    application = Application(model, data, reading, names)
    chunks: dict[str, list[pa.Array]] = {}
    for batch in application.batches():
        present = filter(Vocabulary(batch.table.names).find, names)
        for name, column in batch.columns(present).items():
            chunks.setdefault(name, []).extend(column.cells.chunks)
    whole = {name: pa.chunked_array(parts) for name, parts in chunks.items() if parts}
    return {
        name: Column(application.source, name, cells, np.arange(1, len(cells) + 1))
        for name, cells in whole.items()
    }


def _tested(application: Application, table: Dataset) -> tuple[Predictions, list[str]]:
    """Predict the test rows, and say how many of them also occur in the training `table`."""
    gatherer, hashes = Gatherer(application), []
    for part in application.parts(watch=False):
        gatherer.add(part)
        hashes.append(row_hashes(part.typed[name] for name in application.columns))
    held, source = gatherer.labelled(), application.source
    basis = [f"Measured on the {counted(len(held), 'row')} of the test table {Path(source).name}."]
    if not application.columns:
        return held, basis
    tested, learnt = (
        np.concatenate(hashes),
        row_hashes(table.X[name] for name in application.columns),
    )
    if np.array_equal(np.sort(tested), np.sort(learnt)):
        raise InputError(
            f"--test {source} holds the same rows as --data; give rows that the model did not "
            "learn from, or leave out --test to cross-validate."
        )
    repeated = int(np.isin(tested, learnt).sum())
    are_distinct = len(np.unique(learnt)) > 0.9 * len(learnt)
    if are_distinct and repeated > len(tested) / 2:
        basis.append(
            f"{repeated:,} of them equal a training row. If they are the same cases, these "
            "figures are too good."
        )
    return held, basis


# Reading the training table again

# The choices that say how rows are split, and not how a file is read.
SPLITTING = {"groups", "independent_rows", "time"}


def training_table(model: FittedModel, data: TableSource, given: Mapping[str, Any]) -> Dataset:
    """The table as `fit` read it, with every column that the method chose from.

    The `given` choices override the saved ones. A table other than the training table is refused.
    """
    file = model.file
    choices: dict[str, Any] = {str(k): v for k, v in (file.choices or file.trained_with).items()}
    if file.choices is None:
        choices |= {"missing": file.reading.missing, "numeric": file.reading.lenient}
        if file.reading.header is False:
            choices["header"] = 0
    if given.keys() & {"groups", "independent_rows"}:
        choices = {k: v for k, v in choices.items() if k not in ("groups", "independent_rows")}
    choices |= {**given, "missing": [*choices.get("missing", ()), *given.get("missing", ())]}
    offered = file.offered or [feature.name for feature in file.features]
    if file.choices is None:
        # What an earlier release used keeps its type, whatever would be decided of it today.
        choices["nominal"] = [f.name for f in file.features if f.nominal]
        if file.classes:
            choices["nominal"].append(file.target)
        choices["keep"] = [f.name for f in file.features if not f.nominal]
    # A column that the method had stays, although it now splits the rows too.
    splitting = (Vocabulary(offered).find(str(given.get(role))) for role in ("groups", "time"))
    choices["keep"] = [*choices.get("keep", ()), *filter(None, splitting)]
    choices["target"] = file.target
    try:
        table = dataset_of(data, file.task, choices)
    except UnclearWeights:
        # An earlier release did not ask. This reading claims no more rows than there are.
        choices["weights_are"] = "relative"
        table = dataset_of(data, file.task, choices)
    if once_used := [name for name, _ in table.set_aside if name in offered]:
        # An earlier release had other rules for what to set aside.
        table = dataset_of(data, file.task, choices | {"keep": [*choices["keep"], *once_used]})
    spelt = Vocabulary(table.X.columns)
    columns = {name: table.X[spelling] for name in offered if (spelling := spelt.find(name))}
    table = replace(table, X=pd.DataFrame(columns, table.y.index))
    if difference := _difference(model, table, [name for name in offered if name not in columns]):
        raise InputError(
            f"{table.source}: it is not the table that the model learnt from, since {difference}; "
            "give that one as --data, and new rows as --test."
        )
    return table


def _difference(model: FittedModel, table: Dataset, absent: list[str]) -> str | None:
    """How the table differs from the one that the model learnt from, if it does."""
    file = model.file
    if len(table.y) != file.training_rows:
        return f"it has {counted(len(table.y), 'row')} and not {file.training_rows:,}"
    if absent:
        return f"it lacks {listed(map(repr, absent), 3)}"
    if "table" in file.digests:
        return None if table_digest(file, table) == file.digests["table"] else "its values differ"
    # An older file has no digest, so only the outcomes' mean or shares can be compared.
    weights, base = table.class_weights(), model.rules.base
    total = sum(weights.values()) if weights else 1
    shares = np.array([weights.get(name, 0) for name in file.classes]) / total
    if base and base.mean is not None:
        same = np.isclose(np.average(table.y, weights=table.weights), base.mean)
    else:
        same = np.allclose(shares, base.shares if base else model.rules.priors, atol=1e-4)
    return None if same else "its outcomes differ"


# Fitting the model's method again, on parts of its table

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
    if file.variant or any(step.step.strip().casefold() not in STEPS for step in file.steps):
        return "it was fitted with code from elsewhere"
    if "fitted" in file.digests:
        is_as_fitted = fitted_digest(file) == file.digests["fitted"]
        return None if is_as_fitted else "it was edited after its fit"
    # An older file has no digest, so the method is run again and the predictions are compared.
    saved = answers(model.rules, table)
    again = answers(refitted(file, table, None), table)
    same = np.allclose(saved.predicted, again.predicted)
    if same and saved.probabilities is not None:
        same = np.allclose(saved.probabilities, again.probabilities, atol=0.005)  # type: ignore[arg-type]
    return None if same else f"{file.method} learns another model from this table today"


def refits(file: ModelFile, table: Dataset) -> Iterator[Refit]:
    """The fits of repeated cross-validation. Each has another seed, as a user's might."""
    most, limit = most_folds(table.y, table.groups)
    if most < FOLDS:
        raise InputError(
            f"{table.source} has {limit}, too few to judge a model; give {FOLDS} or more."
        )
    repeats = next((count for rows, count in REPEATS.items() if len(table.y) <= rows), 1)
    for repeat in range(repeats):
        for fold, (train, test) in enumerate(k_folds(table.y, table.groups, FOLDS, repeat)):
            # Only the first repeat is scored; the others show how steady the rules are.
            seed = repeat * FOLDS + fold
            rules = refitted(file, rows_of(table, train), seed, calibrate=repeat == 0)
            yield Refit(repeat, rules, test)


def answers_in_time(file: ModelFile, table: Dataset) -> Predictions:
    """For each later part of the rows, the predictions of a model fitted on the earlier ones."""
    parts = (
        (rows_of(table, train), rows_of(table, test)) for train, test in folds_of(table, FOLDS, 0)
    )
    return Predictions.of_folds([answers(refitted(file, old, None), new) for old, new in parts])


def refitted(
    file: ModelFile, rows: Dataset, seed: int | None, *, calibrate: bool = True
) -> RuleSet:
    """Fit the model's method and settings on `rows`.

    If the model decides on calibrated probabilities, the new one is calibrated too, on `rows`.
    """
    params = file.params_as_fitted
    if seed is not None and "random_state" in params:
        params["random_state"] = seed
    # A class of one row is missing from some parts.
    if params.get("positive") is not None and rows.y.nunique() < 2:
        params["positive"] = None
    for step in file.steps:
        params |= {f"{short_name(step.step)}.{name}": value for name, value in step.params.items()}
    estimator = unfitted(file.method, file.task, params, [step.step for step in file.steps])
    with warnings.catch_warnings(action="ignore"):  # `fit` has said these already
        fit_on(estimator, rows)
    needed = calibrate and file.calibration and file.decision.threshold
    calibration = held_out_fit_for(estimator, rows).calibration if needed else None
    return replace(estimator.rules_, decision=file.decision, calibration=calibration)


def answers(rules: RuleSet, rows: Dataset) -> Predictions:
    """The rules' predictions for `rows`, which may have classes that the rules don't know."""
    votes = rules.vote(encode(rows.X, rules.features))
    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights
    if not rules.priors:
        return Predictions(rows.y.to_numpy(), rules.choose(votes), weights)
    classes, probabilities = tuple(rows.y.cat.categories), rules.probabilities(votes)
    places = np.array([classes.index(name) for name in rules.outcomes])
    shares = np.zeros((len(rows.y), len(classes)))
    shares[:, places] = rules.corrected(probabilities)
    chosen = places[rules.decide(probabilities)]
    outcomes = Feature("", classes).encode(rows.y).astype(np.intp)
    return Predictions(outcomes, chosen, weights, classes, shares)


# Folds in time order, beside random ones, which a change over time flatters

PERIODS = 5
MOST_DATES = 3
# The outcome moves with a date if the periods explain this share of it, beyond chance.
LEAST_SHARE = 0.005
CHANCE = 0.001


def dated_tables(
    model: FittedModel, data: TableSource, choices: Mapping[str, Any], table: Dataset
) -> Iterator[tuple[str, Dataset | InputError]]:
    """For each date with which the outcome moves, the table in its order, or why there is none."""
    names = [
        name
        for name, why in table.set_aside
        if why == "dates" and not re.search("(?i)birth|born|dob", name)
    ]
    for name in names[:MOST_DATES]:
        try:
            with warnings.catch_warnings(action="ignore"):
                dated = training_table(model, data, {**choices, "time": name})
        except InputError as error:
            yield name, error
        else:
            if _moves_with_time(dated):
                yield name, dated


def side_by_side(column: str, later: Predictions, random: Predictions, positive: str | None) -> str:
    return (
        f"On rows later by {quoted(column)} than all that it learnt from, "
        f"{_summary(later, positive)}. "
        f"On random folds, which let it learn from the future, {_summary(random, positive)}. For "
        "rows to come, go by the first."
    )


def _summary(held: Predictions, positive: str | None) -> str:
    if not held.classes:
        bias = np.average(held.predicted - held.outcomes, weights=held.weights)
        error = mean_text(regression_scores(held)["mae"])
        side = "high" if bias > 0 else "low"
        return f"it is off by {error}, and {mean_text(abs(bias))} too {side} on average"
    right = f"it is right in {percent(label_scores(held)['accuracy'])}"
    if positive is None:
        return right
    risk, rate = np.average([held.risk(positive), held.is_class(positive)], 1, held.weights)
    area = auc(held, positive)
    if np.isfinite(area):
        right += f" with an AUC of {area:.3f}"
    expects = f"expects {percent(risk)} to be {quoted(positive)} where {percent(rate)} are"
    return f"{right}, and {expects}"


def _moves_with_time(table: Dataset) -> bool:
    """Whether periods of equal size explain some of the outcome's variance, beyond chance."""
    assert table.times is not None
    known = ~np.isnan(table.times)
    times, y = table.times[known], table.y[known]
    periods = np.searchsorted(np.quantile(times, np.arange(1, PERIODS) / PERIODS), times)
    sizes = np.maximum(np.bincount(periods), 1)
    if table.task == "regression":
        outcomes = [y.rank()]
    else:
        outcomes = [y == name for name in y.value_counts().index[:10]]
    shares = []
    for outcome in outcomes:
        centred = outcome.to_numpy(float) - outcome.mean()
        between_periods = np.bincount(periods, centred) ** 2 @ (1 / sizes)
        shares.append(between_periods / (centred @ centred or 1))
    return bool(max(shares) > LEAST_SHARE and chdtrc(PERIODS - 1, len(y) * max(shares)) < CHANCE)
