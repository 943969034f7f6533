"""Computing a job: tune, fit, predict and score one method on one split of one data set."""

import random
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from rulekit.data import Dataset, Split
from rulekit.data.values import label
from rulekit.errors import InputError
from rulekit.evaluation.calibration import final_fit, held_out, held_out_fit, inner_fits
from rulekit.evaluation.decision import Decision
from rulekit.evaluation.folds import folds_of, most_folds, rows_of
from rulekit.evaluation.uncertainty import HeldOutFit, rows_needed
from rulekit.experiment.jobs.configured_method import ConfiguredMethod, SetSource
from rulekit.experiment.jobs.perturbation import Perturbation
from rulekit.experiment.jobs.scoring import Scoring, novelty_score
from rulekit.experiment.jobs.source_code import cause_of
from rulekit.experiment.metrics import OF_SETS
from rulekit.methods.base import Answer, TableEstimator, ask
from rulekit.methods.prepared import Positions, fit_on, with_numbered_categories
from rulekit.methods.probabilities import depends_on_density, needs_calibration
from rulekit.methods.size import model_size
from rulekit.presentation.wording import listed

MAX_WARNINGS = 5
MAX_WARNING_LENGTH = 400

Status = Literal["ok", "error", "timeout", "crashed"]
# Gives a model file's text, or None, from a fitted estimator, its training rows, the decision,
# the categories' positions, what was fitted on held-out rows, and the whole data set.
ModelWriter = Callable[[Any, Dataset, Decision, Positions, HeldOutFit, Dataset], str | None]


@dataclass(frozen=True)
class Protocol:
    """The settings that all jobs of a run share. `write_model` is None unless models are kept."""

    seed: int
    metric: str
    lower_is_better: bool
    inner_folds: int
    time_limit: float | None = None
    keep_predictions: bool = False
    write_model: ModelWriter | None = None


@dataclass(frozen=True)
class JobGroup:
    """The jobs that one fit serves, as they are sent to a worker.

    Most groups are a single job. A sweep that needs only one fit, such as one over the number of
    neighbours, has a job for each of `settings`, stored under the matching one of `keys`.
    """

    data_hash: str
    method: ConfiguredMethod
    split: Split
    settings: Sequence[dict[str, Any]]
    keys: Sequence[str]
    protocol: Protocol
    scoring: Scoring
    perturbation: Perturbation | None = None

    def failed(self, status: Status, error: str) -> list["Outcome"]:
        return [Outcome(status, error=error) for _ in self.keys]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a job found, or why it failed.

    `fit_seconds` and `predict_seconds` are wall-clock times, and the first includes tuning. `cpu`
    has each of `metrics.TIMES`. A `model` of "" means that the method has no model file.
    """

    status: Status
    scores: dict[str, float] = field(default_factory=dict)
    error: str = ""
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    cpu: dict[str, float] = field(default_factory=dict)
    steps: list[dict[str, Any]] = field(default_factory=list)
    tuned: dict[str, Any] = field(default_factory=dict)
    search: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    predictions: dict[str, Any] | None = None
    model: str | None = None

    def without_bulk(self) -> "Outcome":
        """Without predictions and model, which are large, and so stay in the store alone."""
        return replace(self, predictions=None, model=None)


def run_group(group: JobGroup, dataset: Dataset) -> list[Outcome]:
    """Compute the jobs. An exception or a warning becomes a part of their outcomes."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("default", UserWarning)
        try:
            outcomes = compute(group, dataset)
        except (Exception, SystemExit) as error:
            return group.failed("error", cause_of(error))
    messages = (" ".join(str(warning.message).split())[:MAX_WARNING_LENGTH] for warning in caught)
    distinct = list(dict.fromkeys(messages))[:MAX_WARNINGS]
    return [replace(outcome, warnings=distinct) for outcome in outcomes]


def compute(group: JobGroup, dataset: Dataset) -> list[Outcome]:
    """An outcome for each job of the group. Exceptions reach the caller."""
    # An estimator that draws from the global generators must not see what ran before it.
    random.seed(group.protocol.seed)
    np.random.seed(group.protocol.seed)  # noqa: NPY002
    method, protocol = group.method, group.protocol
    if group.perturbation:
        training, test = group.perturbation.parts(dataset, group.split, protocol.seed)
    else:
        training, test = rows_of(dataset, group.split.train), rows_of(dataset, group.split.test)
    as_read = training
    positions: Positions = {}
    if method.gets_positions:
        positions, training_rows, test_rows = with_numbered_categories(training.X, test.X)
        training, test = replace(training, X=training_rows), replace(test, X=test_rows)

    start, cpu_at_start = time.perf_counter(), time.process_time()
    tuned, cpu_when_tuned = {}, cpu_at_start
    if method.spec.tune:
        tuned = _tune(group, training)
        cpu_when_tuned = time.process_time()

    settings = [setting | tuned for setting in group.settings]
    estimator = _fit(method, settings[0], training, protocol)
    held_out_fits = _held_out_fits(group, settings, estimator, training, method.sets)
    fitted, cpu_when_fitted = time.perf_counter(), time.process_time()

    answers = _answers(method, settings, estimator, test.X)
    cpu = {
        "tune_cpu": cpu_when_tuned - cpu_at_start,
        "fit_cpu": cpu_when_fitted - cpu_when_tuned,
        "predict_cpu": time.process_time() - cpu_when_fitted,
    }
    # The jobs of a group share its time equally.
    shared = Outcome(
        "ok",
        cpu={name: seconds / len(answers) for name, seconds in cpu.items()},
        steps=estimator.kept_ if method.steps else [],
        fit_seconds=(fitted - start) / len(answers),
        predict_seconds=(time.perf_counter() - fitted) / len(answers),
        tuned=tuned,
        search=getattr(estimator, "search_", []) if isinstance(estimator, TableEstimator) else [],
    )
    if protocol.write_model and method.swept:
        shared = replace(shared, model="")
    elif protocol.write_model:
        model = protocol.write_model(
            estimator, as_read, group.scoring.decision, positions, held_out_fits[0], dataset
        )
        shared = replace(shared, model=model or "")
    size = model_size(estimator, method.size.load() if method.size else None)
    if shared.steps:
        last = shared.steps[-1]
        size |= {"columns_kept": len(last["columns"]), "rows_kept": last["rows"]}

    outcomes = []
    for answer, fit in zip(answers, held_out_fits, strict=True):
        scored = group.scoring.of_answer(estimator, answer, test, fit, method.sets)
        figures = scored.scores | size | answer.measures
        if group.perturbation and group.perturbation.factor == "unseen_classes":
            figures.setdefault("novelty_auc", novelty_score(answer, scored, training, test))
        scores = {name: float(value) for name, value in figures.items() if np.isfinite(value)}
        predictions = scored.answers() if protocol.keep_predictions else None
        outcomes.append(replace(shared, scores=scores, predictions=predictions))
    return outcomes


def _fit(
    method: ConfiguredMethod, params: Mapping[str, Any], training: Dataset, protocol: Protocol
) -> Any:
    return fit_on(method.build(params, protocol.seed), training)


def _answers(
    method: ConfiguredMethod, settings: Sequence[Mapping[str, Any]], estimator: Any, X: pd.DataFrame
) -> list[Answer]:
    """The fitted estimator's answer under each setting of its sweep, or its single answer."""
    if len(settings) == 1:
        return [ask(estimator, X)]
    values = [setting[str(method.swept)] for setting in settings]
    return estimator.answer_sweep(X, method.swept, values)


def _held_out_fits(
    group: JobGroup,
    settings: Sequence[Mapping[str, Any]],
    estimator: Any,
    training: Dataset,
    sets: SetSource | None,
) -> list[HeldOutFit]:
    """For each setting, the calibration and conformal cutoffs, fitted on inner folds.

    They are empty, and cost nothing, unless the run has a cost, a threshold or sets that need them.
    """
    level = sets if isinstance(sets, float) else None
    uses_probabilities = (
        group.scoring.decision.threshold is not None or sets == "utility" or level is not None
    )
    calibrate = uses_probabilities and needs_calibration(estimator)
    if not (hasattr(estimator, "classes_") and (calibrate or level)):
        return [HeldOutFit()] * len(settings)
    fit = partial(_fit, group.method, settings[0], protocol=group.protocol)

    def predict(inner: Any, X: pd.DataFrame) -> list[np.ndarray | None]:
        return [answer.probabilities for answer in _answers(group.method, settings, inner, X)]

    fits = inner_fits(
        training,
        fit,
        predict,
        group.protocol.seed,
        learn_from_all=depends_on_density(estimator),
        cutoffs_only=not calibrate,
    )
    classes = list(map(label, estimator.classes_))
    final = [final_fit(training, estimator, predict)] if calibrate and fits else []
    fitted = [
        held_out_fit(
            held_out(fits, classes, place),
            calibrate=calibrate,
            final=held_out(final, classes, place),
        )
        for place in range(len(settings))
    ]
    if calibrate and any(each.calibration is None for each in fitted):
        notice = "inner folds gave nothing to calibrate on, so its raw probabilities are used."
        warnings.warn(notice, stacklevel=2)
    if level and any(each.cutoff(level) is None for each in fitted):
        warnings.warn(
            f"a level of {level:g} takes {rows_needed(level):,} held-out rows or more; with "
            "fewer, every set holds all classes.",
            stacklevel=2,
        )
    return fitted


def _tune(group: JobGroup, training: Dataset) -> dict[str, Any]:
    """The candidate with the best mean over inner folds; the first listed, on a tie.

    One that fails, or that has a score on fewer folds than another, loses.
    """
    protocol, candidates = group.protocol, group.method.candidates
    most, limit = most_folds(training.y, training.groups)
    if most < 2:
        raise InputError(f"the training fold has {limit}, too few to tune on.")
    count = min(protocol.inner_folds, most)
    folds = list(folds_of(training, count, protocol.seed, for_tuning=True))
    scores, errors = _inner_scores(group, training, folds)
    scored_folds = np.isfinite(scores).sum(axis=1)
    if not scored_folds.any():
        if len(errors) == len(candidates):
            raise errors[0]
        raise InputError(f"it yields no {protocol.metric} to tune for; choose another `metric`.")
    # The others must have a score wherever the first of the most complete candidates has one.
    scores = scores[:, np.isfinite(scores[scored_folds.argmax()])]
    is_complete = np.isfinite(scores).all(axis=1)
    if losers := np.flatnonzero(~is_complete).tolist():
        # The errors' texts are left out: they differ between folds, and each would make a notice.
        causes = []
        for loser in losers:
            cause = "failed" if loser in errors else f"no {protocol.metric}"
            causes.append(f"{_worded(candidates[loser])} ({cause})")
        notice = f"tuning passed over {listed(causes, 5)}; run such a setting alone to see why."
        warnings.warn(notice, stacklevel=2)
    contenders = np.flatnonzero(is_complete)
    means = scores[contenders].mean(axis=1)
    best = means.min() if protocol.lower_is_better else means.max()
    first_best = np.isclose(means, best, rtol=1e-12, atol=0).argmax()
    return candidates[contenders[first_best]]


def _inner_scores(
    group: JobGroup, training: Dataset, folds: Sequence[tuple[np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, dict[int, Exception]]:
    """The scores as candidates by folds, and the error of each that failed, whose row is NaN."""
    scoring, candidates = replace(group.scoring, pooled=False), group.method.candidates
    scores = np.full((len(candidates), len(folds)), np.nan)
    errors: dict[int, Exception] = {}
    sets = group.method.sets if group.protocol.metric in OF_SETS else None
    for fold, (train, test) in enumerate(folds):
        inner, held = rows_of(training, train), rows_of(training, test)
        for place, candidate in enumerate(candidates):
            if place in errors:
                continue
            try:
                setting = group.settings[0] | candidate
                fitted = _fit(group.method, setting, inner, group.protocol)
                [fit] = _held_out_fits(group, [setting], fitted, inner, sets)
                scored = scoring.of_answer(fitted, ask(fitted, held.X), held, fit, sets)
                scores[place, fold] = scored.scores.get(group.protocol.metric, np.nan)
            except Exception as error:
                errors[place], scores[place] = error, np.nan
    return scores, errors


def _worded(candidate: Mapping[str, Any]) -> str:
    return " and ".join(f"{name} = {value}" for name, value in candidate.items())
