"""One unit of work: a method on one split of one data set."""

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
from rulekit.data.weights import fit_weighted
from rulekit.errors import InputError
from rulekit.evaluation.calibration import held_out, held_out_fit, inner_fits
from rulekit.evaluation.decision import Decision
from rulekit.evaluation.folds import folds_of, most_folds, rows_of
from rulekit.evaluation.uncertainty import HeldOutFit, rows_needed
from rulekit.experiment.jobs.configured_method import ConfiguredMethod, SetSource
from rulekit.experiment.jobs.perturbation import Perturbation
from rulekit.experiment.jobs.scoring import Scoring, novelty_score
from rulekit.experiment.jobs.source_code import cause_of
from rulekit.experiment.metrics import OF_SETS
from rulekit.methods.base import Answer, TableEstimator, ask
from rulekit.methods.prepared import Positions, takes_weights, with_numbered_categories
from rulekit.methods.probabilities import depends_on_density, needs_calibration
from rulekit.methods.size import model_size
from rulekit.presentation.wording import listed

Status = Literal["ok", "error", "timeout", "crashed"]
# From a fitted estimator, its training rows, decision, positions and held-out fit to a model file.
ModelWriter = Callable[[Any, Dataset, Decision, Positions, HeldOutFit], str | None]


@dataclass(frozen=True)
class Protocol:
    """What all jobs of a run share."""

    seed: int
    metric: str
    lower_is_better: bool
    inner_folds: int
    time_limit: float | None = None
    keep_predictions: bool = False
    write_model: ModelWriter | None = None


@dataclass(frozen=True)
class JobGroup:
    """The jobs that one fit answers: one, or a job for each of a sweep's `settings`."""

    data_hash: str
    method: ConfiguredMethod
    split: Split
    settings: Sequence[dict[str, Any]]
    keys: Sequence[str]
    protocol: Protocol
    scoring: Scoring
    damage: Perturbation | None = None

    def failed(self, status: Status, error: str) -> list["Outcome"]:
        return [Outcome(status, error=error) for _ in self.keys]


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a job found. A `model` of "" means that the method has no model file.

    The seconds are on the clock, and those of the fit include tuning. `cpu` has each of TIMES.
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
        """What a run holds in memory; the store has the rest."""
        return replace(self, predictions=None, model=None)


def run_group(group: JobGroup, dataset: Dataset) -> list[Outcome]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("default", UserWarning)
        try:
            outcomes = compute(group, dataset)
        except (Exception, SystemExit) as error:
            return group.failed("error", cause_of(error))
    said = list(dict.fromkeys(" ".join(str(warning.message).split())[:400] for warning in caught))
    return [replace(outcome, warnings=said[:5]) for outcome in outcomes]


def compute(group: JobGroup, dataset: Dataset) -> list[Outcome]:
    # An estimator that draws from the global generators must not see what ran before it.
    random.seed(group.protocol.seed)
    np.random.seed(group.protocol.seed)  # noqa: NPY002
    method, protocol = group.method, group.protocol
    if group.damage:
        training, test = group.damage.parts(dataset, group.split, protocol.seed)
    else:
        training, test = rows_of(dataset, group.split.train), rows_of(dataset, group.split.test)
    as_read = training
    positions: Positions = {}
    if method.gets_positions:
        positions, training_rows, test_rows = with_numbered_categories(training.X, test.X)
        training, test = replace(training, X=training_rows), replace(test, X=test_rows)
    start, clock = time.perf_counter(), [time.process_time()]
    tuned = _tune(group, training) if method.spec.tune else {}
    clock.append(time.process_time() if tuned else clock[0])
    settings = [setting | tuned for setting in group.settings]
    estimator = _fit(method, settings[0], training, protocol)
    held_out_fits = _held_out_fits(group, settings, estimator, training, method.sets)
    fitted, clock = time.perf_counter(), [*clock, time.process_time()]
    answers = _answers(method, settings, estimator, test.X)
    spent = (np.diff([*clock, time.process_time()]) / len(answers)).tolist()
    shared = Outcome(
        "ok",
        cpu=dict(zip(("tune_cpu", "fit_cpu", "predict_cpu"), spent, strict=True)),
        steps=estimator.kept_ if method.steps else [],
        fit_seconds=(fitted - start) / len(answers),
        predict_seconds=(time.perf_counter() - fitted) / len(answers),
        tuned=tuned,
        search=getattr(estimator, "search_", []) if isinstance(estimator, TableEstimator) else [],
    )
    if protocol.write_model:
        model = not method.swept and protocol.write_model(
            estimator, as_read, group.scoring.decision, positions, held_out_fits[0]
        )
        shared = replace(shared, model=model or "")
    size = model_size(estimator, method.size.load() if method.size else None)
    for last in shared.steps[-1:]:
        size |= {"columns_kept": len(last["columns"]), "rows_kept": last["rows"]}
    outcomes = []
    for answer, fit in zip(answers, held_out_fits, strict=True):
        scored = group.scoring.of_answer(estimator, answer, test, fit, method.sets)
        figures = scored.scores | size | answer.measures
        if group.damage and group.damage.factor == "unseen_classes":
            figures.setdefault("novelty_auc", novelty_score(answer, scored, training, test))
        scores = {name: float(value) for name, value in figures.items() if np.isfinite(value)}
        predictions = scored.answers() if protocol.keep_predictions else None
        outcomes.append(replace(shared, scores=scores, predictions=predictions))
    return outcomes


def _fit(
    method: ConfiguredMethod, params: Mapping[str, Any], training: Dataset, protocol: Protocol
) -> Any:
    estimator = method.build(params, protocol.seed)
    weights = training.weights if takes_weights(estimator) else None
    fit_weighted(estimator, training.X, training.y, weights)
    return estimator


def _answers(
    method: ConfiguredMethod, settings: Sequence[Mapping[str, Any]], estimator: Any, X: pd.DataFrame
) -> list[Answer]:
    """For each of the settings. Several are those of a sweep that one fit serves."""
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
    """For each of the settings. Only a run with a cost, a threshold or sets pays for any."""
    level = sets if isinstance(sets, float) else None
    is_asked = (
        group.scoring.decision.threshold is not None or sets == "utility" or level is not None
    )
    calibrate = is_asked and needs_calibration(estimator)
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
        takes_weights=takes_weights(estimator),
        learn_from_all=depends_on_density(estimator),
        cutoffs_only=not calibrate,
    )
    classes = list(map(label, estimator.classes_))
    held = (held_out(fits, classes, place) for place in range(len(settings)))
    found = [held_out_fit(rows, calibrate=calibrate) for rows in held]
    if calibrate and any(each.calibration is None for each in found):
        notice = "inner folds gave nothing to calibrate on, so its raw probabilities are used."
        warnings.warn(notice, stacklevel=2)
    if level and any(each.cutoff(level) is None for each in found):
        warnings.warn(
            f"a level of {level:g} takes {rows_needed(level):,} held-out rows or more; with "
            "fewer, every set holds all classes.",
            stacklevel=2,
        )
    return found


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
        # No error's own words, which differ from fold to fold and would each make a notice.
        causes = (
            f"{_worded(candidates[n])} ({'failed' if n in errors else f'no {protocol.metric}'})"
            for n in losers
        )
        notice = f"tuning passed over {listed(causes, 5)}; run such a setting alone to see why."
        warnings.warn(notice, stacklevel=2)
    contenders = np.flatnonzero(is_complete)
    means = scores[contenders].mean(axis=1) * (-1 if protocol.lower_is_better else 1)
    return candidates[contenders[np.isclose(means, means.max(), rtol=1e-12, atol=0).argmax()]]


def _inner_scores(
    group: JobGroup, training: Dataset, folds: Sequence[tuple[np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, dict[int, Exception]]:
    """Candidates by folds, and the error of each candidate that failed. Its row is all NaN."""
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
