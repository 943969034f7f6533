"""The experiment behind `compare`: a fixed line-up of methods on one table."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rulekit.data import Dataset, DatasetSpec
from rulekit.data.dataset import is_nominal
from rulekit.errors import InputError
from rulekit.evaluation.decision import Decision
from rulekit.evaluation.folds import most_folds
from rulekit.experiment.config.file import config_file
from rulekit.experiment.config.keys import file_safe
from rulekit.experiment.planning.plan import Plan, make_plan

# The baselines that ignore the columns.
GUESSES = ("majority", "mean")
GIVEN_CARD = "given-card"
# The models that a person can apply with comparisons and small sums.
BY_HAND = ("scorecard", "rule-list", "c45", GIVEN_CARD)

FOLDS = 10
TIME_LIMIT = 120
# A sample has at most this many rows and values, and at least enough rows to tell methods apart.
MAX_ROWS, MAX_VALUES, MIN_ROWS = 10_000, 300_000, 1000
# Above this many columns, the search for restrictions takes minutes and ends at its limit.
MAX_SEARCHED_COLUMNS = 100
# Boosting stops early on a stratified tenth of its rows, which needs this many of each class.
MIN_ROWS_TO_STOP_EARLY = 20
# A class is rare if it has less than this part of an equal share: 30% of the rows, for two classes.
RARE = 0.6

_BOOSTING = {"learning_rate": 0.05, "max_leaf_nodes": 12}
_EARLY_STOPPING = {"max_iter": 1000, "early_stopping": True}
_RESTRICTIONS = {"method": "effective-restrictions"}
_LINE_UP: dict[str, list[dict[str, Any]]] = {
    "classification": [
        {"method": "scorecard"},
        {"method": "rule-list"},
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
        {"method": "sklearn.ensemble.HistGradientBoostingClassifier", "name": "boosting"},
        {"method": "sklearn.dummy.DummyClassifier", "name": "majority"},
    ],
    "regression": [
        {"method": "scorecard"},
        {"method": "rule-list"},
        _RESTRICTIONS,
        {"method": "frnn-frs"},
        {"method": "knn", "params": {"k": 10}},
        {"method": "linear"},
        {
            "method": "sklearn.ensemble.RandomForestRegressor",
            "name": "forest",
            "params": {"max_features": 0.33},
        },
        {"method": "sklearn.ensemble.HistGradientBoostingRegressor", "name": "boosting"},
        {"method": "sklearn.dummy.DummyRegressor", "name": "mean"},
    ],
}


def default_folder(spec: DatasetSpec) -> Path:
    return Path("results", file_safe(_name(spec)))


def comparison_plan(
    spec: DatasetSpec,
    dataset: Dataset,
    out: Path,
    metric: str | None,
    decision: Decision,
    more_methods: Sequence[dict[str, Any]] = (),
) -> Plan:
    """The plan for `dataset`, which was read by `spec`. Its config's paths start at `out`."""
    if spec.path and re.search("[\ud800-\udfff]", spec.path):  # how Python holds such bytes
        raise InputError(f"{spec.path!r}: its name is not UTF-8, as a config needs; rename it.")
    methods, notices = [*more_methods, *_LINE_UP[dataset.task]], []
    if more_methods:
        notices.append("If the given card was learnt from these rows, its figures flatter it.")
    if dataset.X.shape[1] > MAX_SEARCHED_COLUMNS and _RESTRICTIONS in methods:
        methods = [method for method in methods if method != _RESTRICTIONS]
        notices.append("effective-restrictions is left out: it is slow on so many columns.")
    most, limit = most_folds(dataset.y, dataset.groups)
    if most < 2 and not dataset.splits:
        raise InputError(f"{spec.path or spec.label}: only {limit}; cross-validation needs more.")
    cv = {"folds": min(FOLDS, max(most, 2))}
    if len(dataset.y) > (rows := _affordable_rows(dataset)):
        cv["max_rows"] = rows
    params = _boosting_params(dataset, rows)
    methods = [m | {"params": params} if m.get("name") == "boosting" else m for m in methods]
    asked: dict[str, Any] = {"positive": decision.positive, "miss_cost": decision.miss_cost}
    if not decision.miss_cost:  # which would imply the threshold
        asked["threshold"] = decision.threshold
    asked["metric"] = metric
    content = {
        "name": _name(spec),
        "task": dataset.task,
        "datasets": [_as_seen_from(out, spec, dataset)],
        "methods": methods,
        "cv": cv,
        **{key: value for key, value in asked.items() if value is not None},
        "time_limit": TIME_LIMIT,
        "keep": ["predictions"],
    }
    file = config_file(content, out, lambda place, problem: InputError(problem))
    plan = make_plan(file, None, loaded=dataset)
    if plan.config.metric == "accuracy" and not decision.threshold:
        notices += _rare_class_notice(dataset, plan.config.positive)
    return replace(plan, notices=plan.notices + notices)


def _name(spec: DatasetSpec) -> str:
    return f"compare-{spec.label}"


def _boosting_params(dataset: Dataset, most_rows: int) -> dict[str, Any]:
    """With early stopping, if the training rows hold enough of every class for it."""
    y = dataset.y.take(dataset.splits[0].train) if dataset.splits else dataset.y
    fewest = y.value_counts().min() if is_nominal(y) else len(y)
    enough = fewest * min(1, most_rows / len(y)) >= MIN_ROWS_TO_STOP_EARLY
    return _BOOSTING | _EARLY_STOPPING if enough else _BOOSTING


def _rare_class_notice(dataset: Dataset, positive: str | None) -> Iterator[str]:
    weights = dataset.class_weights()
    shares = {name: weight / sum(weights.values()) for name, weight in weights.items()}
    rare = positive or min(reversed(shares), key=shares.__getitem__)
    if shares[rare] < RARE / len(shares):
        yield (
            f"{rare!r} is rare ({100 * shares[rare]:.2g}% of the rows), so accuracy means little: "
            "a model can miss all of it and still score well. If a miss costs, say, 5 false "
            f"alarms, give --positive {shlex.quote(rare)} --miss-cost 5; to weigh all classes "
            "alike, give --metric balanced_accuracy."
        )


def _affordable_rows(dataset: Dataset) -> int:
    """The most rows to use of this table, so that a comparison stays quick."""
    # The forest and the linear model get a column for each category.
    width = sum(
        1 + len(c.cat.categories) / 20 if is_nominal(c) else 1 for _, c in dataset.X.items()
    )
    return int(min(MAX_ROWS, max(MIN_ROWS, round(MAX_VALUES / max(width, 1), -2))))


def _as_seen_from(out: Path, spec: DatasetSpec, dataset: Dataset) -> dict[str, Any]:
    """The table's entry in the config, with its paths starting at `out`."""
    keys = spec.model_dump(mode="json", exclude_defaults=True) | {"target": str(dataset.y.name)}
    for key in ("path", "test"):
        if key in keys and (key, keys[key]) != ("test", "own"):
            keys[key] = Path(os.path.relpath(Path(keys[key]).resolve(), out.resolve())).as_posix()
    return keys
