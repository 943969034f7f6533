"""The experiment behind `compare`: a standing line-up of methods on one table."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from rulekit.data import Dataset, DatasetSpec, Task
from rulekit.data.dataset import is_nominal
from rulekit.errors import InputError
from rulekit.experiment.cells.splits import most_folds
from rulekit.experiment.config.file import config_file
from rulekit.experiment.config.keys import file_safe
from rulekit.experiment.config.yaml_values import yaml_text
from rulekit.experiment.planning.plan import SAVED_CONFIG, Plan, make_plan

# What is had without looking at the columns.
GUESSES = ("majority", "mean")

FOLDS = 10
TIME_LIMIT = 120
# A sample has at most this many rows and values, and at least enough rows to tell methods apart.
MAX_ROWS, MAX_VALUES, MIN_ROWS = 10_000, 300_000, 1000
# Above this many columns, the search for restrictions takes minutes and ends at its limit.
MAX_SEARCHED_COLUMNS = 100

_RESTRICTIONS = {"method": "effective-restrictions", "params": {"correction": "bonferroni"}}
_LINE_UP: dict[str, list[dict[str, Any]]] = {
    "classification": [
        {"method": "cbrbcs-refined"},
        {
            "method": "cbrbcs-refined",
            "name": "refined-small",
            "params": {"max_rules": 6, "max_conditions": 3},
        },
        {"method": "hlem2", "name": "hlem2-compact", "params": {"variant": "compact"}},
        {"method": "c45"},
        {"method": "frnn-owa"},
        {"method": "linear"},
        {"method": "sklearn.ensemble.RandomForestClassifier", "name": "forest"},
        {"method": "sklearn.dummy.DummyClassifier", "name": "majority"},
    ],
    "regression": [
        _RESTRICTIONS,
        {"method": "frnn-frs"},
        {"method": "knn", "params": {"k": 10}},
        {"method": "linear"},
        {
            "method": "sklearn.ensemble.RandomForestRegressor",
            "name": "forest",
            "params": {"max_features": 0.33},
        },
        {"method": "sklearn.dummy.DummyRegressor", "name": "mean"},
    ],
}


def default_folder(spec: DatasetSpec) -> Path:
    return Path("results", file_safe(_name(spec)))


def comparison_plan(
    spec: DatasetSpec, dataset: Dataset, out: Path, task: Task, metric: str | None
) -> Plan:
    """The plan for `dataset`, which `spec` gave, with the config that repeats it from `out`."""
    if spec.path and re.search("[\ud800-\udfff]", spec.path):  # how Python holds such bytes
        raise InputError(f"{spec.path!r}: its name is not UTF-8, as a config needs; rename it.")
    methods, notices = _LINE_UP[task], []
    if dataset.X.shape[1] > MAX_SEARCHED_COLUMNS and _RESTRICTIONS in methods:
        methods = [method for method in methods if method != _RESTRICTIONS]
        notices.append("effective-restrictions is left out: it is slow on so many columns.")
    most, limit = most_folds(dataset.y, dataset.groups)
    if most < 2 and not dataset.splits:
        raise InputError(f"{spec.path or spec.label}: only {limit}; cross-validation needs more.")
    cv = {"folds": min(FOLDS, max(most, 2))}
    if len(dataset.y) > (rows := _affordable_rows(dataset)):
        cv["max_rows"] = rows
    content = {
        "format_version": 1,
        "name": _name(spec),
        "task": task,
        "datasets": [_as_seen_from(out, spec, dataset)],
        "methods": methods,
        "cv": cv,
        **({"metric": metric} if metric else {}),
        "time_limit": TIME_LIMIT,
        "keep": ["predictions"],
    }
    file = config_file(content, out, lambda place, problem: InputError(problem))
    plan = make_plan(file, None, loaded=dataset)
    heading = "# `rulekit compare` writes this file anew each time; edit a copy.\n"
    text = heading + yaml_text(content)
    return replace(plan, notices=plan.notices + notices, attachments={SAVED_CONFIG: text.encode()})


def _name(spec: DatasetSpec) -> str:
    return f"compare-{spec.label}"


def _affordable_rows(dataset: Dataset) -> int:
    # The forest and the linear model get a column for each category.
    width = sum(
        1 + len(c.cat.categories) / 20 if is_nominal(c) else 1 for _, c in dataset.X.items()
    )
    return int(min(MAX_ROWS, max(MIN_ROWS, round(MAX_VALUES / max(width, 1), -2))))


def _as_seen_from(out: Path, spec: DatasetSpec, dataset: Dataset) -> dict[str, Any]:
    keys = spec.model_dump(mode="json", exclude_defaults=True) | {"target": str(dataset.y.name)}
    for key in ("path", "test"):
        if key in keys and (key, keys[key]) != ("test", "own"):
            keys[key] = Path(os.path.relpath(Path(keys[key]).resolve(), out.resolve())).as_posix()
    return keys
