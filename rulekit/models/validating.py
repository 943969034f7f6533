"""Models validated on one table: the content of `rulekit validate --json`."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import PurePath
from typing import Any, get_args

import numpy as np
import pandas as pd

from rulekit.data.columns.categories import find_labels
from rulekit.data.columns.dates import read_times
from rulekit.data.columns.grouping import join_ties, tie_of
from rulekit.data.dataset import GroupKey
from rulekit.errors import InputError, suggest
from rulekit.evaluation import validation
from rulekit.evaluation.sampling import Sample
from rulekit.evaluation.validation import Figures
from rulekit.models.arguments import TableSource
from rulekit.models.fitted_model import FittedModel
from rulekit.models.new_rows import NewRows
from rulekit.weights import Meaning
from rulekit.wording import joined

FORMAT_VERSION = 1
MOST_GROUPS, MOST_PERIODS = 200, 1_200
EMPTY = "(empty)"
_PERIODS = {"year": "Y", "quarter": "Q", "month": "M"}

# By name, the positions of each part's rows.
Parts = dict[str, np.ndarray]


@dataclass(frozen=True)
class Questions:
    """What is asked beyond the overall figures. `period` is COLUMN:year, :quarter or :month."""

    by: Sequence[str] = ()
    period: str | None = None
    weights: str | None = None
    groups: str | None = None
    weights_are: Meaning | None = None

    def __post_init__(self) -> None:
        if self.weights_are not in (None, *get_args(Meaning)):
            remedy = suggest(self.weights_are, get_args(Meaning))
            raise InputError(f"weights can't be {self.weights_are!r}; {remedy}")

    @property
    def dated(self) -> tuple[str, str] | None:
        if self.period is None:
            return None
        column, colon, unit = self.period.rpartition(":")
        if colon and unit.strip().casefold() not in _PERIODS:
            raise InputError(f"no period {unit!r}; {suggest(unit, _PERIODS)}")
        return (column.strip(), unit.strip().casefold()) if colon else (unit.strip(), "year")


def validated(
    models: Mapping[str, FittedModel],
    data: TableSource,
    asked: Questions,
    reading: Mapping[str, Any],
) -> Figures:
    first, dated = next(iter(models.values())), asked.dated
    _require_one_target(models)
    also = [*asked.by, *filter(None, [dated and dated[0], asked.groups])]
    each: dict[str, NewRows] = {}
    weights_are = asked.weights_are
    keys = [] if asked.groups else _group_keys(models)
    ids = [column for key in keys for column in key]
    for name, model in models.items():
        kept, if_present = (also, ids) if model is first else ([], [])
        each[name] = NewRows(model, data, reading, asked.weights, kept, weights_are, if_present)
        weights_are = each[name].weights_are
    rows = next(iter(each.values()))
    if not len(rows.held):
        raise InputError(f"{rows.source}: it has no rows.")
    if any(not np.array_equal(own.held.weights, rows.held.weights) for own in each.values()):
        raise InputError("the models weigh or read the outcomes differently; give --weights.")
    sample = rows.sample(
        _codes(rows, asked.groups)[0] if asked.groups else _groups_as_in_fit(rows, keys)
    )
    by = {name: _groups(rows, name) for name in asked.by}
    periods = _periods(rows, *dated) if dated else {}
    known = np.flatnonzero(sample.weights)
    pairs = combinations(each, 2) if len(known) else ()
    return {
        "format_version": FORMAT_VERSION,
        "table": PurePath(rows.source).name,
        "period": dated and dict(zip(("column", "unit"), dated, strict=True)),
        "weighted": bool((rows.weights != 1).any()),
        "models": [
            {"model": name} | _of_model(own, sample, first.positive, by, periods)
            for name, own in each.items()
        ],
        "differences": [
            {"model": a, "minus": b}
            | validation.differences(
                each[a].held.at(known), each[b].held.at(known), sample.at(known), first.positive
            )
            for a, b in pairs
        ],
    }


def _group_keys(models: Mapping[str, FittedModel]) -> list[GroupKey]:
    keys: list[GroupKey] = []
    for file in (model.file for model in models.values()):
        given = file.trained_with.get("groups")
        # Before version 4, a model kept only the groups that were given.
        keys += file.group_keys or ([(str(given),)] if given else [])
    return list(dict.fromkeys(keys))


def _groups_as_in_fit(rows: NewRows, keys: list[GroupKey]) -> np.ndarray | None:
    ties = (tie_of(list(map(rows.column, key))) for key in keys if all(map(rows.has, key)))
    groups, kept, loose = join_ties(ties, len(rows.held))
    if kept:
        which = joined([tie.which for tie in kept])
        notice = f"Rows {which} are one case in the intervals ({groups.max() + 1:,} cases)."
        warnings.warn(notice, stacklevel=4)
    for tie in loose:
        notice = f"Rows {tie.which} make too few groups, so the intervals take them as independent."
        warnings.warn(notice, stacklevel=4)
    return groups if kept else None


def _require_one_target(models: Mapping[str, FittedModel]) -> None:
    (name, first), *others = models.items()
    for own_name, own in others:
        files = first.file, own.file
        if len({(file.target.casefold(), frozenset(file.classes)) for file in files}) > 1:
            raise InputError(
                f"{name} and {own_name} predict different things; validate each by itself."
            )


def _of_model(
    rows: NewRows, sample: Sample, positive: str | None, by: Mapping[str, Parts], periods: Parts
) -> Figures:
    file, every, known = rows.model.file, np.arange(len(rows.held)), np.flatnonzero(sample.weights)
    held, labelled = rows.held.at(known), sample.at(known)
    if len(held) and held.classes and held.outcomes.min() >= len(file.classes):
        raise InputError(
            f"{rows.source}: {file.target!r} holds none of the model's classes; "
            "spell them as the training table did."
        )
    overall = rows.figures(sample, every, positive)
    if len(held) and not held.classes:
        inside = None if rows.inside is None else rows.inside[known]
        overall["quarters"] = validation.quarters(held, labelled, inside)
    elif len(held):
        parts = overall.get("classes", {}) | ({positive: overall} if positive else {})
        for label, own in parts.items():
            own |= validation.curves_of(held, labelled, label)
    overall = validation.allowing_for_missing(overall, rows.held, rows.weights)
    drift = rows.drift(every, in_full=True)
    columns = drift["columns"].values() if drift else ()
    is_unmoved = bool(columns) and all(own["psi"] < 1e-8 for own in columns)

    def of_part(positions: np.ndarray, parts: Parts) -> Figures:
        found = rows.figures(sample.among(len(parts)), positions, positive)
        weights = rows.weights[positions]
        return validation.allowing_for_missing(found, rows.held.at(positions), weights)

    return {
        "method": file.method,
        "target": file.target,
        "positive": positive,
        "threshold": file.decision.threshold,
        "training_rows": file.training_rows,
        "is_training_table": is_unmoved and len(every) == file.training_rows,
        "classes_seen": np.take(held.classes, np.unique(held.outcomes)).tolist()
        if held.classes
        else None,
        "overall": overall,
        "drift": drift and drift | {"unit": rows.score_unit},
        "undefined": {} if drift else {"drift": "the model was saved without its training shares"},
        "by": {
            column: {name: of_part(positions, parts) for name, positions in parts.items()}
            for column, parts in by.items()
        },
        "periods": {
            name: of_part(positions, periods) | {"drift": rows.drift(positions, len(periods))}
            for name, positions in periods.items()
        },
    }


def _codes(rows: NewRows, name: str) -> tuple[np.ndarray, list[str]]:
    labels = find_labels(rows.column(name), rows.numbers.missing.of(name)).values
    return labels.codes.astype(np.intp) % (len(labels.categories) + 1), [*labels.categories, EMPTY]


def _groups(rows: NewRows, name: str) -> Parts:
    if (
        len(rows.column(name).encoded[0]) > 10 * MOST_GROUPS
        or len((found := _codes(rows, name))[1]) > MOST_GROUPS
    ):
        raise InputError(
            f"{rows.source}: {name!r} has over {MOST_GROUPS} values; give --by a column of bands."
        )
    parts = _parts(*found)
    numbers = pd.to_numeric(pd.Series(list(parts), dtype=object), errors="coerce")
    return {
        own: parts[own]
        for own in np.take(list(parts), np.argsort(numbers.to_numpy(), kind="stable")).tolist()
    }


def _periods(rows: NewRows, name: str, unit: str) -> Parts:
    seconds = read_times(rows.column(name), rows.numbers, calendar=True)
    places, days = pd.factorize(np.floor(seconds / 86_400))
    dates = pd.DatetimeIndex(days.astype("datetime64[D]"))
    codes, periods = pd.factorize(dates.to_period(_PERIODS[unit]), sort=True)
    if not 0 < len(periods) <= MOST_PERIODS:
        raise InputError(
            f"{rows.source}: {name!r} has {len(periods):,} {unit}s; give a column of dates that "
            f"has 1 to {MOST_PERIODS:,}."
        )
    return _parts(np.append(codes, len(periods))[places], [*map(str, periods), EMPTY])


def _parts(codes: np.ndarray, names: list[str]) -> Parts:
    order = np.argsort(codes.astype(np.int16), kind="stable")
    each = np.split(order, np.bincount(codes, minlength=len(names)).cumsum()[:-1])
    return {name: own for name, own in zip(names, each, strict=True) if len(own)}
