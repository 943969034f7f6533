"""Models validated on one table: the content of `rulekit validate --json`."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import PurePath
from typing import Any, get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from rulekit.data.columns.categories import find_labels
from rulekit.data.columns.dates import read_times
from rulekit.data.columns.grouping import join_ties, tie_of
from rulekit.data.dataset import GroupKey
from rulekit.data.table import Column
from rulekit.data.values import Vocabulary, key
from rulekit.data.weights import Meaning, are_counts, meaning_of_column
from rulekit.errors import InputError, suggest
from rulekit.evaluation import intervals, validation
from rulekit.evaluation.intervals import Sample, effective_size
from rulekit.evaluation.validation import Figures
from rulekit.model.applying import Application, Gatherer, Part
from rulekit.model.arguments import TableSource
from rulekit.model.fitted_model import FittedModel
from rulekit.model.profile import Bands
from rulekit.model.profiling import classes_of, scores_of
from rulekit.presentation.wording import joined
from rulekit.rules.features import encode
from rulekit.rules.scorecard.blocks import cells_of
from rulekit.rules.scorecard.scales import Amount

FORMAT_VERSION = 1
MOST_GROUPS = 200
MOST_PERIODS = 1_200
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
    """Every figure of each model on the table, and the paired differences between the models."""
    first, dated = next(iter(models.values())), asked.dated
    _require_one_target(models)
    also = [*asked.by, *filter(None, [dated and dated[0], asked.groups])]
    by_model: dict[str, NewRows] = {}
    weights_are = asked.weights_are
    keys = [] if asked.groups else _group_keys(models)
    ids = [column for key in keys for column in key]
    for name, model in models.items():
        further, if_present = (also, ids) if model is first else ([], [])
        by_model[name] = NewRows(
            model,
            data,
            reading,
            weights=asked.weights,
            also=further,
            weights_are=weights_are,
            if_present=if_present,
        )
        weights_are = by_model[name].weights_are
    rows = next(iter(by_model.values()))
    if not len(rows.held):
        raise InputError(f"{rows.source}: it has no rows.")
    if any(
        not np.array_equal(of_model.held.weights, rows.held.weights)
        for of_model in by_model.values()
    ):
        raise InputError("the models weigh or read the outcomes differently; give --weights.")
    sample = rows.sample(
        _codes(rows, asked.groups)[0] if asked.groups else _groups_as_in_fit(rows, keys)
    )
    by = {name: _groups(rows, name) for name in asked.by}
    periods = _periods(rows, *dated) if dated else {}
    known = np.flatnonzero(sample.weights)
    pairs = combinations(by_model, 2) if len(known) else ()
    return {
        "format_version": FORMAT_VERSION,
        "table": PurePath(rows.source).name,
        "period": dated and dict(zip(("column", "unit"), dated, strict=True)),
        "weighted": bool((rows.weights != 1).any()),
        "models": [
            {"model": name} | _of_model(of_model, sample, first.positive, by, periods)
            for name, of_model in by_model.items()
        ],
        "differences": [
            {"model": a, "minus": b}
            | validation.differences(
                by_model[a].held.at(known),
                by_model[b].held.at(known),
                sample.at(known),
                first.positive,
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


def _groups_as_in_fit(rows: "NewRows", keys: list[GroupKey]) -> np.ndarray | None:
    """Each row's group by the id columns that the fit found, so that intervals allow for it."""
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
    for other_name, other in others:
        files = first.file, other.file
        if len({(file.target.casefold(), frozenset(file.classes)) for file in files}) > 1:
            raise InputError(
                f"{name} and {other_name} predict different things; validate each by itself."
            )


def _of_model(
    rows: "NewRows", sample: Sample, positive: str | None, by: Mapping[str, Parts], periods: Parts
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
        for label, figures in parts.items():
            figures |= validation.curves_of(held, labelled, label)
    overall = validation.allowing_for_missing(overall, rows.held, rows.weights)
    drift = rows.drift(every, in_full=True)
    columns = drift["columns"].values() if drift else ()
    is_unmoved = bool(columns) and all(column["psi"] < 1e-8 for column in columns)

    classes_seen = None
    if held.classes:
        classes_seen = np.take(held.classes, np.unique(held.outcomes)).tolist()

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
        "classes_seen": classes_seen,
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


def _codes(rows: "NewRows", name: str) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the column's labels, and those labels, with EMPTY last."""
    labels = find_labels(rows.column(name), rows.numbers.missing.of(name)).values
    return labels.codes.astype(np.intp) % (len(labels.categories) + 1), [*labels.categories, EMPTY]


def _groups(rows: "NewRows", name: str) -> Parts:
    """The rows of each value of a column. Values that are numbers come in their order."""
    too_many = InputError(
        f"{rows.source}: {name!r} has over {MOST_GROUPS} values; give --by a column of bands."
    )
    # Counting spellings is quick, and spares the work of reading a column of ids as labels.
    if len(rows.column(name).encoded[0]) > 10 * MOST_GROUPS:
        raise too_many
    codes, labels = _codes(rows, name)
    if len(labels) > MOST_GROUPS:
        raise too_many
    parts = _parts(codes, labels)
    present = list(parts)
    numbers = pd.to_numeric(pd.Series(present, dtype=object), errors="coerce")
    in_order = [present[place] for place in np.argsort(numbers.to_numpy(), kind="stable")]
    return {label: parts[label] for label in in_order}


def _periods(rows: "NewRows", name: str, unit: str) -> Parts:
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
    split = np.split(order, np.bincount(codes, minlength=len(names)).cumsum()[:-1])
    return {name: positions for name, positions in zip(names, split, strict=True) if len(positions)}


# One model's predictions for the table


class NewRows:
    """One model's predictions for the table, with all that its figures need of each row.

    `held` has every row. One without an outcome has weight 0 there, but not in `weights`.
    """

    def __init__(
        self,
        model: FittedModel,
        data: TableSource,
        reading: Mapping[str, Any],
        weights: str | None,
        also: Sequence[str],
        weights_are: Meaning | None = None,
        if_present: Sequence[str] = (),
    ) -> None:
        """`also` and `if_present` name further columns to keep, which `column` then gives."""
        self.model, self._profile, self._card = model, model.file.profile, model.card
        application = Application(
            model, data, reading, [*also, *if_present, *filter(None, [weights])]
        )
        self.source, gatherer = application.source, Gatherer(application, weights)
        self._cells: dict[str, list[pa.Array]] = {name: [] for name in also}
        self._places: dict[str | None, list[np.ndarray]] = {}
        self._points: dict[str, float] = {}
        trained = model.file.trained_with.get("weights")
        weights_column = weights or (None if trained is None else str(trained))
        is_as_trained = weights is None or key(weights) == key(str(trained))
        saved = (model.file.choices or {}).get("weights_are") if is_as_trained else None
        tables = []
        for part in application.parts(watch=False):
            if weights_column and not (weights_are or saved):
                tables.append(part.cells)
            gatherer.add(part)
            if not part.rows.start:
                self.numbers = part.batch.numbers
                present = filter(Vocabulary(part.batch.table.names).find, if_present)
                for name, column in part.batch.columns([*also, *present]).items():
                    self._cells.setdefault(name, []).extend(column.cells.chunks)
            self._add_bands(part, gatherer.last_weights)
        self.held, self.weights = gatherer.predictions(), gatherer.row_weights
        self.weights_are: Meaning = "counts"
        if weights_column and (self.weights != 1).any():
            if saved and not weights_are:
                weights_are = (
                    "counts" if saved == "counts" and are_counts(self.weights) else "relative"
                )
            table = pd.concat(tables) if tables else pd.DataFrame()
            table = table[[name for name in table if key(str(name)) != key(weights_column)]]
            self.weights_are = meaning_of_column(
                self.weights, table, self.held.outcomes, weights_are, self.source, weights_column
            )
        self.places = {name: np.concatenate(chunks) for name, chunks in self._places.items()}
        self._is_weighted = bool((self.weights != 1).any())
        self.inside = None  # with prediction intervals: whether each outcome is in one
        if self._card and isinstance(self._card.scale, Amount) and self._card.scale.residuals:
            lower, upper = self._card.scale.interval(self.held.predicted, validation.INTERVAL)
            self.inside = (lower <= self.held.outcomes) & (self.held.outcomes <= upper)

    def has(self, name: str) -> bool:
        return name in self._cells

    def column(self, name: str) -> Column:
        cells = pa.chunked_array(self._cells[name], None if self._cells[name] else pa.string())
        return Column(self.source, name, cells, np.arange(1, len(cells) + 1))

    def sample(self, groups: np.ndarray | None) -> Sample:
        return Sample(self.held.weights, self.weights_are == "counts", groups)

    def figures(self, sample: Sample, rows: np.ndarray, positive: str | None) -> Figures:
        """The figures of those rows at these positions that have an outcome."""
        known = rows[self.held.weights[rows] > 0]
        inside = None if self.inside is None else self.inside[known]
        found = validation.figures(self.held.at(known), sample.at(known), positive, inside)
        if positive and self.weights[rows].any():
            # Who is flagged is known without an outcome.
            flagged = self.held.predicted[rows] == self.held.classes.index(positive)
            found["flagged_rate"] = (
                replace(sample, weights=self.weights).at(rows).rate(flagged)._asdict()
            )
        return found | {
            "rows_without_outcome": int(np.count_nonzero(self.weights[rows]) - len(known))
        }

    def drift(self, rows: np.ndarray, parts: int = 1, *, in_full: bool = False) -> Figures | None:
        """How far the prediction and each column have moved; None without training shares.

        The rows are one of so many `parts`, each of which is tested.
        """
        if not (profile := self._profile) or not (weights := self.weights[rows]).any():
            return None
        size, found = effective_size(weights, self.weights_are == "counts"), {}
        for name, places in self.places.items():
            bands = profile.prediction if name is None else profile.columns[name]
            old = bands.training(self._is_weighted)
            new = np.bincount(places[rows], weights, bands.count) / weights.sum()
            shift = intervals.shift(
                old, profile.size if name else profile.predicted_rows, new, size
            )
            figures: Figures = {
                "psi": shift.psi,
                "flagged": shift.passes(intervals.SHIFT, parts * len(self.places)),
            }
            if figures["flagged"]:
                figures["change"] = bands.change(new, self._is_weighted)
            if in_full:
                each = zip(bands.words, old.tolist(), new.tolist(), strict=True)
                figures["bands"] = [
                    {"band": w, "training": a, "new": b} for w, a, b in each if a or b
                ]
                if name:
                    figures["moved_score"] = self._moved(name, bands, new - old)
            found[name] = figures
        return {"prediction": found.pop(None), "columns": found}

    @property
    def score_unit(self) -> str:
        """That of `moved_score`."""
        if self._points:
            return "points"
        return "risk" if self.held.classes else "target"

    def _moved(self, name: str, bands: Bands, gains: np.ndarray) -> float | None:
        """How much a column's drift moved the mean score.

        For a scorecard that is its mean points less those in training. For another model it is
        estimated from each band's mean score and its gain in share.
        """
        if self._points and self._card:
            block = next(block for block in self._card.look_ups.blocks if block.column == name)
            return self._points[name] / self.weights.sum() - block.mean_points[0]
        scores = np.array(bands.scores, dtype=float)
        if not (known := ~np.isnan(scores)).any():
            return None
        usual = np.average(scores[known], weights=np.array(bands.shares)[known])
        return float(gains[known] @ (scores[known] - usual))

    def _add_bands(self, part: Part, weights: np.ndarray) -> None:
        if not (profile := self._profile):
            return
        classes = self.model.file.classes
        if profile.prediction.categories:
            predicted = classes_of(part.undecided, classes)
        else:
            predicted = pd.Series(scores_of(part.undecided, classes, profile.positive), dtype=float)
        self._places.setdefault(None, []).append(profile.prediction.places(predicted))
        for name in (name for name in profile.columns if name in part.typed):
            self._places.setdefault(name, []).append(profile.columns[name].places(part.typed[name]))
        if self._card and self._card.scale.worse:
            features = self.model.rules.features
            cells = cells_of(encode(part.typed, features), features)
            for block in self._card.look_ups.blocks:
                points = weights @ block.points_of(*cells[block.column])[:, 0]
                self._points[block.column] = self._points.get(block.column, 0) + points
