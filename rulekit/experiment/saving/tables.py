"""From the outcomes of the cells to the tables of a results folder."""

import json
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from rulekit.experiment.cells.cell import Outcome
from rulekit.experiment.metrics import METRICS, scores_of
from rulekit.experiment.planning.plan import Plan, Row

# Means keep fewer digits than cells, so that rounding noise never parts equal ones.
_CELL_DIGITS, _MEAN_DIGITS, _SECONDS_DIGITS = 10, 8, 4
_CELL = ["dataset", "method", "repeat", "fold"]

Outcomes = Mapping[str, Outcome]


def tables(plan: Plan, outcomes: Outcomes) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each file's name, and its cells as they are to be written."""
    cells = [_merged(row, [outcomes[key] for key in row.keys]) for row in plan.rows]
    folds = pd.DataFrame(cells)
    always = [*scores_of(plan.config.task), "rules", "conditions"]
    figures = [name for name in METRICS if name in always or name in folds]
    folds = folds.reindex(columns=[*_CELL, "status", *figures, "error"])
    yield "folds.csv", _rounded(folds, _CELL_DIGITS)
    means = _means(folds, ["dataset", "method"], figures)
    shape = {
        "index": [dataset.name for dataset in plan.datasets],
        "columns": [entrant.label for entrant in plan.entrants],
    }
    for figure in figures:
        table = means[figure].unstack().reindex(**shape).astype(float)
        yield f"{figure}.csv", _rounded(table, _MEAN_DIGITS).reset_index(names="dataset")
    timings = pd.DataFrame(cells, columns=[*_CELL, "fit_seconds", "predict_seconds"])
    yield "timings.csv", _rounded(timings, _SECONDS_DIGITS)
    if any(entrant.swept for entrant in plan.entrants):
        yield "sweeps.csv", _rounded(_sweeps(plan, outcomes, figures), _MEAN_DIGITS)
    for name, records in (("tuning.csv", _tuning), ("search.csv", _search)):
        if lines := [line for row in plan.rows for line in records(row, outcomes)]:
            yield name, _rounded(pd.DataFrame(lines), _MEAN_DIGITS)


def predictions_table(
    row: Row, setting: Mapping[str, Any], kept: Mapping[str, Any]
) -> pd.DataFrame:
    """One cell's answers. Rows count from 1."""
    y = row.dataset.y
    columns = _place(row) | _setting(setting) | {"row": row.dataset.numbers_of(row.split.test)}
    columns |= {"actual": y.to_numpy()[row.split.test], "prediction": kept["prediction"]}
    if kept["probabilities"] is not None:
        names = [f"p({label})" for label in y.cat.categories]
        columns |= zip(names, np.transpose(kept["probabilities"]), strict=True)
    return pd.DataFrame(columns)


def _place(row: Row) -> dict[str, Any]:
    place = (row.dataset.name, row.entrant.label, row.split.repeat, row.split.fold)
    return dict(zip(_CELL, place, strict=True))


def _setting(setting: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    for parameter, value in setting.items():
        text = f"{value:.10g}" if isinstance(value, float) else value
        text = text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)
        return {f"{prefix}parameter": parameter, f"{prefix}value": text}
    return {}


def _merged(row: Row, cells: list[Outcome]) -> dict[str, Any]:
    """A sweep counts with its mean over all values, and fails if any of them does."""
    if failed := next((cell for cell in cells if cell.status != "ok"), None):
        return _place(row) | {"status": failed.status, "error": failed.error}
    names = (name for name in cells[0].scores if all(name in cell.scores for cell in cells))
    return (
        _place(row)
        | {name: fmean(cell.scores[name] for cell in cells) for name in names}
        | {"status": "ok", "error": ""}
        | {"fit_seconds": sum(cell.fit_seconds or 0 for cell in cells)}
        | {"predict_seconds": sum(cell.predict_seconds or 0 for cell in cells)}
    )


def _means(cells: pd.DataFrame, by: list[str], figures: list[str]) -> pd.DataFrame:
    """Over the folds on which a figure is defined; empty if any cell failed."""
    groups = cells.assign(failed=cells["status"] != "ok").groupby(by, sort=False)
    means = groups[figures].mean() * [METRICS[figure].factor for figure in figures]
    return means.mask(groups["failed"].any(), axis="index")


def _sweeps(plan: Plan, outcomes: Outcomes, figures: list[str]) -> pd.DataFrame:
    by = ["dataset", "method", "parameter", "value"]
    cells = [
        _place(row) | _setting(setting) | {"status": outcomes[key].status} | outcomes[key].scores
        for row in plan.rows
        if row.entrant.swept
        for setting, key in zip(row.entrant.settings, row.keys, strict=True)
    ]
    table = _means(pd.DataFrame(cells, columns=[*by, "status", *figures]), by, figures)
    metric = plan.protocol.metric
    scores = _rounded(table[[metric]], _MEAN_DIGITS)[metric].astype(float)
    ascending = METRICS[metric].lower_is_better
    places = scores.groupby(["dataset", "method"]).rank(method="first", ascending=ascending)
    return table.assign(best_on_test_folds=places == 1).reset_index()


def _tuning(row: Row, outcomes: Outcomes) -> Iterator[dict[str, Any]]:
    for setting, key in zip(row.entrant.settings, row.keys, strict=True):
        for parameter, value in outcomes[key].tuned.items():
            yield _place(row) | _setting({parameter: value}) | _setting(setting, "swept_")


def _search(row: Row, outcomes: Outcomes) -> Iterator[dict[str, Any]]:
    for setting, key in zip(row.entrant.settings, row.keys, strict=True):
        for step in outcomes[key].search:
            yield _place(row) | _setting(setting) | step


def _rounded(table: pd.DataFrame, digits: int) -> pd.DataFrame:
    """Floats as short text: 12 for 12.0, and nothing for NaN."""
    table = table.copy()
    for name, column in table.select_dtypes(float).items():
        table[name] = column.map(lambda x: f"{x + 0.0:.{digits}g}", na_action="ignore")
    return table
