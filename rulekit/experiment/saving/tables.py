"""From the outcomes of the cells to the tables of a results folder."""

import json
from collections.abc import Iterator, Mapping
from itertools import groupby
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from rulekit.experiment.cells.cell import Outcome
from rulekit.experiment.metrics import METRICS, scores_of
from rulekit.experiment.planning.plan import Cell, Plan
from rulekit.experiment.results import PLACE

# Means keep fewer digits than folds, so that rounding noise never parts equal ones.
_FOLD_DIGITS, _MEAN_DIGITS, _SECONDS_DIGITS = 10, 8, 4
_TIMINGS = ["fit_seconds", "predict_seconds"]

Outcomes = Mapping[str, Outcome]


def tables(plan: Plan, outcomes: Outcomes) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each file's name, and its table as it is to be written."""
    lines = [_merged(list(cells), outcomes) for _, cells in groupby(plan.cells, lambda c: c.place)]
    folds = pd.DataFrame(lines)
    always = [*scores_of(plan.config.task), "rules", "conditions"]
    figures = [name for name in METRICS if name in always or name in folds]
    folds = folds.reindex(columns=[*PLACE, "status", *figures, "error"])
    yield "folds.csv", _rounded(folds, _FOLD_DIGITS)
    means = _means(folds, ["dataset", "method"], figures)
    shape = {
        "index": [dataset.name for dataset in plan.datasets],
        "columns": [entrant.label for entrant in plan.entrants],
    }
    for figure in figures:
        table = means[figure].unstack().reindex(**shape).astype(float)
        yield f"{figure}.csv", _rounded(table, _MEAN_DIGITS).reset_index(names="dataset")
    timings = pd.DataFrame(lines, columns=[*PLACE, *_TIMINGS])
    yield "timings.csv", _rounded(timings, _SECONDS_DIGITS)
    if any(entrant.swept for entrant in plan.entrants):
        yield "sweeps.csv", _rounded(_sweeps(plan, outcomes, figures), _MEAN_DIGITS)
    for name, records in (("tuning.csv", _tuning), ("search.csv", _search)):
        if lines := [line for cell in plan.cells for line in records(cell, outcomes[cell.key])]:
            yield name, _rounded(pd.DataFrame(lines), _MEAN_DIGITS)


def predictions_table(cell: Cell, kept: Mapping[str, Any]) -> pd.DataFrame:
    """One cell's answers. Rows count from 1."""
    y, test = cell.dataset.y, cell.split.test
    columns = _place(cell) | _setting(cell.setting) | {"row": cell.dataset.numbers_of(test)}
    columns |= {"actual": y.to_numpy()[test], "prediction": kept["prediction"]}
    if kept["probabilities"] is not None:
        names = [f"p({label})" for label in y.cat.categories]
        columns |= zip(names, np.transpose(kept["probabilities"]), strict=True)
    return pd.DataFrame(columns)


def _place(cell: Cell) -> dict[str, Any]:
    return dict(zip(PLACE, cell.place, strict=True))


def _setting(setting: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    for parameter, value in setting.items():
        text = f"{value:.10g}" if isinstance(value, float) else value
        text = text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)
        return {f"{prefix}parameter": parameter, f"{prefix}value": text}
    return {}


def _merged(cells: list[Cell], outcomes: Outcomes) -> dict[str, Any]:
    """A sweep counts with its mean over all values, and fails if any of them does."""
    line, found = _place(cells[0]), [outcomes[cell.key] for cell in cells]
    if failed := next((each for each in found if each.status != "ok"), None):
        return line | {"status": failed.status, "error": failed.error}
    names = (name for name in found[0].scores if all(name in each.scores for each in found))
    line |= {name: fmean(each.scores[name] for each in found) for name in names}
    line |= {name: sum(getattr(each, name) or 0 for each in found) for name in _TIMINGS}
    return line | {"status": "ok", "error": ""}


def _means(lines: pd.DataFrame, by: list[str], figures: list[str]) -> pd.DataFrame:
    """Over the folds on which a figure is defined; empty if any cell failed."""
    groups = lines.assign(failed=lines["status"] != "ok").groupby(by, sort=False)
    means = groups[figures].mean() * [METRICS[figure].factor for figure in figures]
    return means.mask(groups["failed"].any(), axis="index")


def _sweeps(plan: Plan, outcomes: Outcomes, figures: list[str]) -> pd.DataFrame:
    by = ["dataset", "method", "parameter", "value"]
    swept = ((cell, outcomes[cell.key]) for cell in plan.cells if cell.entrant.swept)
    lines = [_place(c) | _setting(c.setting) | {"status": o.status} | o.scores for c, o in swept]
    table = _means(pd.DataFrame(lines, columns=[*by, "status", *figures]), by, figures)
    metric = plan.protocol.metric
    scores = _rounded(table[[metric]], _MEAN_DIGITS)[metric].astype(float)
    ascending = METRICS[metric].lower_is_better
    places = scores.groupby(["dataset", "method"]).rank(method="first", ascending=ascending)
    return table.assign(best_on_test_folds=places == 1).reset_index()


def _tuning(cell: Cell, outcome: Outcome) -> Iterator[dict[str, Any]]:
    for parameter, value in outcome.tuned.items():
        yield _place(cell) | _setting({parameter: value}) | _setting(cell.setting, "swept_")


def _search(cell: Cell, outcome: Outcome) -> Iterator[dict[str, Any]]:
    return (_place(cell) | _setting(cell.setting) | step for step in outcome.search)


def _rounded(table: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Floats as short text: 12 for 12.0, and nothing for NaN."""
    table = table.copy()
    for name, column in table.select_dtypes(float).items():
        table[name] = column.map(lambda x: f"{x + 0.0:.{digits}g}", na_action="ignore")
    return table
