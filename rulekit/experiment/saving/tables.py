"""From the outcomes of the jobs to the tables of a results folder."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from rulekit.errors import InputError
from rulekit.evaluation.folds import rows_of
from rulekit.experiment.jobs.job import Outcome
from rulekit.experiment.jobs.source_code import cause_of
from rulekit.experiment.metrics import METRICS, REJECTED, TIMES, Metric
from rulekit.experiment.planning.plan import Job, Plan

# Means keep fewer digits than folds, so that rounding noise never parts equal ones.
_FOLD_DIGITS, _MEAN_DIGITS, _SECONDS_DIGITS = 10, 8, 4
_PLACE = ["dataset", "method", "level", "repeat", "fold"]
_TIMINGS = ["fit_seconds", "predict_seconds"]

Outcomes = Mapping[str, Outcome]
# From a job's key to its kept predictions and probabilities.
Answers = Callable[[str], dict[str, Any]]


def tables(plan: Plan, outcomes: Outcomes, answers: Answers) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each file's name, and its table as it is to be written."""
    config, vary = plan.config, plan.config.vary
    place, lines = place_columns(plan), _fold_lines(plan, outcomes)
    series = place[:-2]  # without repeat and fold
    pooled = _with_pooled_scores(plan, outcomes, answers)
    averaged = pd.DataFrame(lines if pooled is outcomes else _fold_lines(plan, pooled))
    # These get a table even if no job has a value for them.
    always = {name for name, metric in config.metric_table.items() if metric.task == config.task}
    always = (always | {"rules", "conditions"}) - config.unscored.keys()
    figures = {
        name: metric
        for name, metric in config.metric_table.items()
        if name in always or name in averaged
    }

    folds = pd.DataFrame(lines, columns=[*place, "status", *figures, "error"])
    yield "folds.csv", _rounded(folds, _FOLD_DIGITS)

    means = _means(averaged, series, figures)
    if vary:
        yield "levels.csv", _rounded(means.reset_index(), _MEAN_DIGITS)
        means = means.xs(vary.plain, level="level")
    shape = {
        "index": [dataset.name for dataset in plan.datasets],
        "columns": [method.label for method in plan.methods],
    }
    for figure in figures:
        table = means[figure].unstack().reindex(**shape).astype(float)
        yield f"{figure}.csv", _rounded(table, _MEAN_DIGITS).reset_index(names="dataset")
    if averaged.columns.isin(REJECTED).any():
        curves = _means(averaged, series, dict.fromkeys(REJECTED, METRICS["accuracy"]))
        yield "rejection.csv", _rounded(curves.dropna().reset_index(), _MEAN_DIGITS)

    timings = _rounded(pd.DataFrame(lines, columns=[*_TIMINGS, *TIMES]), _SECONDS_DIGITS)
    yield "timings.csv", _rounded(folds[place], _MEAN_DIGITS).join(timings)
    if steps := [line for job in plan.jobs for line in _steps(job, outcomes[job.key])]:
        yield "steps.csv", _rounded(pd.DataFrame(steps), _MEAN_DIGITS)
        yield "columns.csv", _rounded(_columns(plan, outcomes), _MEAN_DIGITS)
    if any(job.setting for job in plan.jobs):
        yield "sweeps.csv", _rounded(_sweeps(plan, pooled, figures), _MEAN_DIGITS)
    for name, records in (("tuning.csv", _tuning), ("search.csv", _search)):
        if lines := [line for job in plan.jobs for line in records(job, outcomes[job.key])]:
            yield name, _rounded(pd.DataFrame(lines), _MEAN_DIGITS)


def place_columns(plan: Plan) -> list[str]:
    """The columns that name a line of folds.csv."""
    return [name for name in _PLACE if name != "level" or plan.config.vary]


def _fold_lines(plan: Plan, outcomes: Outcomes) -> list[dict[str, Any]]:
    return [_merged(list(jobs), outcomes) for _, jobs in groupby(plan.jobs, lambda job: job.place)]


def _with_pooled_scores(plan: Plan, outcomes: Outcomes, answers: Answers) -> Outcomes:
    """Where folds are too small to score, each gets the scores of all their answers together."""
    series = defaultdict(list)
    for job in plan.jobs:
        if plan.scoring[job.dataset.name].pooled:
            series[*job.place[:3], str(job.setting)].append(job)
    pooled = {}
    for (name, *_), jobs in series.items():
        if all(outcomes[job.key].status == "ok" for job in jobs):
            rows = rows_of(jobs[0].dataset, np.concatenate([job.split.test for job in jobs]))
            try:
                scores = plan.scoring[name].of_pooled(rows, [answers(job.key) for job in jobs])
            except Exception as error:  # in a user's own metric
                raise InputError(f"{name} can't be scored: {cause_of(error)}") from None
            for key in (job.key for job in jobs):
                pooled[key] = replace(outcomes[key], scores=outcomes[key].scores | scores)
    return {**outcomes, **pooled} if pooled else outcomes


def predictions_table(job: Job, kept: Mapping[str, Any]) -> pd.DataFrame:
    """One job's answers. Rows count from 1."""
    y, test = job.dataset.y, job.split.test
    columns: dict[str, Any] = _place(job) | _setting(job.setting)
    columns["row"] = job.dataset.numbers_of(test)
    columns |= {"actual": y.to_numpy()[test], "prediction": kept["prediction"]}
    if (weights := job.dataset.given_weights) is not None:
        columns["weight"] = weights[test]
    if kept["probabilities"] is not None:
        names = [f"p({label})" for label in y.cat.categories]
        columns |= zip(names, np.transpose(kept["probabilities"]), strict=True)
    if "sets" in kept:
        names = [f"in_set({label})" for label in y.cat.categories]
        columns |= zip(names, np.transpose(kept["sets"]), strict=True)
    return pd.DataFrame(columns)


def _place(job: Job) -> dict[str, Any]:
    return {name: part for name, part in zip(_PLACE, job.place, strict=True) if part is not None}


def _setting(setting: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    """As the columns `parameter` and `value` and, for a second one, `parameter2` and `value2`."""
    columns: dict[str, str] = {}
    for suffix, (parameter, value) in zip(("", "2"), setting.items(), strict=False):
        text = f"{value:.10g}" if isinstance(value, float) else value
        text = text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)
        columns |= {f"{prefix}parameter{suffix}": parameter, f"{prefix}value{suffix}": text}
    return columns


def _merged(jobs: list[Job], outcomes: Outcomes) -> dict[str, Any]:
    """One line of folds.csv. A sweep has its mean over all values, and fails if any does."""
    line, found = _place(jobs[0]), [outcomes[job.key] for job in jobs]
    if failed := next((each for each in found if each.status != "ok"), None):
        return line | {"status": failed.status, "error": failed.error}
    if len(found) == 1:
        line |= found[0].scores
    else:
        names = (name for name in found[0].scores if all(name in each.scores for each in found))
        line |= {name: fmean(each.scores[name] for each in found) for name in names}
    line |= {name: sum(getattr(each, name) or 0 for each in found) for name in _TIMINGS}
    line |= {name: sum(each.cpu.get(name, 0) for each in found) for name in TIMES}
    return line | {"status": "ok", "error": ""}


def _means(lines: pd.DataFrame, by: list[str], figures: dict[str, Metric]) -> pd.DataFrame:
    """Each figure's mean over the folds on which it is defined; NaN if any job failed."""
    lines = lines.reindex(columns=[*by, "status", *figures])
    groups = lines.assign(failed=lines["status"] != "ok").groupby(by, sort=False)
    means = groups[list(figures)].mean() * [metric.factor for metric in figures.values()]
    return means.mask(groups["failed"].any(), axis="index")


def _sweeps(plan: Plan, outcomes: Outcomes, figures: dict[str, Metric]) -> pd.DataFrame:
    series = place_columns(plan)[:-2]
    lines = []
    for job in plan.jobs:
        if job.method.swept:
            outcome = outcomes[job.key]
            lines.append(
                _place(job) | _setting(job.setting) | {"status": outcome.status} | outcome.scores
            )
    folds = pd.DataFrame(lines)
    setting = [name for name in ("parameter", "value", "parameter2", "value2") if name in folds]
    # Grouping would drop the lines of a method that sweeps only one parameter.
    table = _means(folds.fillna(dict.fromkeys(setting, "")), [*series, *setting], figures)
    metric = plan.protocol.metric
    scores = _rounded(table[[metric]], _MEAN_DIGITS)[metric].astype(float)
    ascending = plan.protocol.lower_is_better
    places = scores.groupby(series).rank(method="first", ascending=ascending)
    return table.assign(best_on_test_folds=places == 1).reset_index()


def _tuning(job: Job, outcome: Outcome) -> Iterator[dict[str, Any]]:
    for parameter, value in outcome.tuned.items():
        yield _place(job) | _setting({parameter: value}) | _setting(job.setting, "swept_")


def _steps(job: Job, outcome: Outcome) -> Iterator[dict[str, Any]]:
    for kept in outcome.steps:
        columns = {"columns": len(kept["columns"]), "names": " | ".join(kept["columns"])}
        yield _place(job) | _setting(job.setting) | kept | columns


def _columns(plan: Plan, outcomes: Outcomes) -> pd.DataFrame:
    """For each of the user's columns, in how many fits the steps kept it."""
    lines = []
    for job in plan.jobs:
        if steps := outcomes[job.key].steps:
            # A transformer's output has no column of the user's, and counts as using all it got.
            original = set(job.dataset.X)
            subsets = [step["columns"] for step in steps if original.issuperset(step["columns"])]
            kept = min(subsets, key=len, default=original)
            lines += [
                _place(job) | {"column": name, "kept": name in kept} for name in job.dataset.X
            ]
    groups = pd.DataFrame(lines).groupby([*place_columns(plan)[:-2], "column"], sort=False)
    return groups["kept"].agg(chosen="sum", fits="size", share="mean").reset_index()


def _search(job: Job, outcome: Outcome) -> Iterator[dict[str, Any]]:
    return (_place(job) | _setting(job.setting) | step for step in outcome.search)


def _rounded(table: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Floats as short text: 12 for 12.0, and nothing for NaN."""
    table = table.copy()
    for name, column in table.select_dtypes(float).items():
        # Adding 0.0 turns -0.0 into 0.0.
        table[name] = column.map(lambda x: f"{x + 0.0:.{digits}g}", na_action="ignore")
    return table
