"""A results folder, as statistics, reports and users' scripts read it."""

import copy
import math
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from rulekit.data import Dataset, load_dataset
from rulekit.data.sources.catalogue import GENERATED
from rulekit.data.writing import safe_cell
from rulekit.errors import InputError, suggest
from rulekit.experiment import manifest as manifests
from rulekit.experiment.config.claims import Published
from rulekit.experiment.config.keys import Config
from rulekit.experiment.metrics import REJECTED, TIMES, Metric
from rulekit.experiment.selection import Names, selected
from rulekit.stats import Comparison, compare_methods

_TEXT = ["dataset", "method", "status", "error", "parameter", "value", "actual", "prediction"]
_TEXT += ["step", "names", "column", "parameter2", "value2"]
# The columns that name a line of folds.csv.
_PLACE = ["dataset", "method", "repeat", "fold"]
# pandas may read a decimal as a neighbouring float.
_LEVEL_TOLERANCE = 1e-10


class Results:
    """The tables of a finished run, read from its results folder.

    A table that the run did not write is None. For a study with `vary`, the tables are those of one
    level: the one that changes nothing, unless `at_level` has chosen another.

    Parameters
    ----------
    folder : path
        A folder that `rulekit run` or `rulekit compare` wrote.

    Examples
    --------
    >>> import pathlib, rulekit
    >>> _ = pathlib.Path("one.yaml").write_text("{datasets: [iris], methods: [c45]}")
    >>> _ = rulekit.run("one.yaml")
    >>> len(rulekit.Results("results/one").folds)
    10
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        # After `only`, `manifest` has just the chosen methods and data sets, as they are shown.
        self.manifest = self.stored_manifest = manifests.read_manifest(self.folder)
        self._stored_names = {"dataset": self.datasets, "method": self.methods}
        # For "dataset" and "method": from each stored name that is chosen to its shown name.
        self._shown = {
            column: {name: name for name in names} for column, names in self._stored_names.items()
        }
        self.level = self.config.vary.plain if self.config.vary else None
        self._is_whole_study = self.level is not None
        self._tables: dict[str, pd.DataFrame] = {}

    def __repr__(self) -> str:
        return f"Results({str(self.folder)!r})"

    @property
    def config(self) -> Config:
        """The run's config, with its name, metric and methods' names filled in."""
        return self.manifest.config

    @property
    def name(self) -> str:
        """The config's name."""
        return self.config.name

    @property
    def metric(self) -> str:
        """The config's metric, which is the default everywhere."""
        return self.config.chosen_metric

    @property
    def metrics(self) -> list[str]:
        """The names of the metrics that have a table of means."""
        return [name for name in self.config.metric_table if f"{name}.csv" in self.manifest.files]

    @property
    def time_metrics(self) -> list[str]:
        """The names of the CPU times in timings.csv, which serve wherever a metric does."""
        timings = self.timings
        return [] if timings is None else [name for name in TIMES if name in timings]

    def only(self, methods: Names = (), datasets: Names = ()) -> "Results":
        """The same run with only some of its methods or data sets.

        Parameters
        ----------
        methods, datasets : str, list of str or dict, optional
            The names to keep, in order; by default all. A dict maps each to a new name.

        Returns
        -------
        Results
        """
        if not (methods or datasets):
            return self
        labels = selected(methods, self.methods, "methods")
        names = selected(datasets, self.datasets, "data sets")
        specs = dict(zip(self.methods, self.config.methods, strict=True))
        records = dict(zip(self.datasets, self.manifest.datasets, strict=True))
        # A paper's claims are about the whole run, but its methods stay the ranked ones unless
        # others are chosen.
        ranked = [method for method in self.methods if method not in self.extras]
        published = Published(methods=ranked) if self.extras and not methods else None
        config = {
            "methods": [
                # A new name takes the place of the LaTeX label too.
                specs[old].model_copy(update={"name": new, "latex": None})
                if new != old
                else specs[old]
                for old, new in labels.items()
            ],
            "control": labels.get(str(self.config.control)),
            "published": published,
        }
        parameters, sets = self.manifest.parameters, self.manifest.sets
        manifest = {
            "config": self.config.model_copy(update=config),
            "datasets": [
                records[old].model_copy(update={"name": new}) for old, new in names.items()
            ],
            "parameters": {
                new: parameters[old] for old, new in labels.items() if old in parameters
            },
            "sets": {new: sets[old] for old, new in labels.items() if old in sets},
            "warnings": [
                warning.model_copy(update={"method": labels[warning.method], "datasets": shown})
                for warning in self.manifest.warnings
                if warning.method in labels
                and (shown := [names[name] for name in warning.datasets if name in names])
            ],
            "left_out": {} if datasets else self.manifest.left_out,
        }
        other = copy.copy(self)
        other.manifest, other._tables = self.manifest.model_copy(update=manifest), {}
        other._shown = {
            key: {stored: chosen[old] for stored, old in self._shown[key].items() if old in chosen}
            for key, chosen in (("dataset", names), ("method", labels))
        }
        return other

    def metric_info(self, metric: str | None = None) -> Metric:
        """A metric's title, direction and unit in this run.

        Parameters
        ----------
        metric : str, optional
            Such as "f1", "rules" or "fit_cpu". By default the config's.

        Returns
        -------
        Metric
            With `title`, `lower_is_better` and `percent`.
        """
        table = TIMES | self.config.metric_table
        return table[metric if metric in table else self.metric_named(metric)]

    @property
    def varied(self) -> str | None:
        """The factor of a robustness study, such as class_noise."""
        return self.config.vary.factor if self.config.vary else None

    @property
    def levels(self) -> pd.DataFrame | None:
        """levels.csv: each data set, method and level, with every metric as in `scores`."""
        columns = ["dataset", "method", "level", *self.metrics]
        return self._cached("levels.csv", columns) if self.varied else None

    def at_level(self, level: float) -> "Results":
        """The same run, with every table and test for one level of its study.

        Parameters
        ----------
        level : float
            One of the levels under the config's `vary`.

        Returns
        -------
        Results
        """
        levels = self.config.vary.levels if self.config.vary else []
        if level not in levels:
            remedy = f"choose from {levels}" if levels else "its config has no `vary`"
            raise InputError(f"{self.folder}: no level {level!r}; {remedy}.")
        other = copy.copy(self)
        other.level, other._is_whole_study = float(level), False
        return other

    def levels_scored_by(self, metric: str) -> list[float]:
        # Where no class is unseen, there is none to find.
        vary = self.config.vary
        levels = vary.levels if vary else []
        lacks_plain = metric == "novelty_auc" and self.config.most_unseen_classes
        return levels[1:] if lacks_plain else levels

    def at_main_level(self, metric: str) -> "Results":
        # A whole study stands at its plain level or, if that lacks the metric, at the next.
        levels = self.levels_scored_by(metric)
        if not self._is_whole_study or self.level in levels:
            return self
        other = copy.copy(self)
        other.level = levels[0]
        return other

    @property
    def datasets(self) -> list[str]:
        """The data sets' names, in the tables' order."""
        return [dataset.name for dataset in self.manifest.datasets]

    @property
    def methods(self) -> list[str]:
        """The methods' names, in the tables' order."""
        return [method.name or method.method for method in self.config.methods]

    @property
    def extras(self) -> list[str]:
        """The methods that are not the paper's, and so are shown but not ranked."""
        if (published := self.config.published) is None:
            return []
        ranked = published.ranked_among(self.methods)
        return [method for method in self.methods if method not in ranked]

    @property
    def latex_labels(self) -> dict[str, str]:
        """The `latex` label of each method that has one."""
        specs = zip(self.methods, self.config.methods, strict=True)
        return {name: spec.latex for name, spec in specs if spec.latex}

    @property
    def swept(self) -> dict[str, str]:
        """For each method with a sweep, its first swept parameter. Its scores are means over it."""
        specs = zip(self.methods, self.config.methods, strict=True)
        return {name: next(iter(spec.sweep)) for name, spec in specs if spec.sweep}

    @property
    def folds(self) -> pd.DataFrame:
        """folds.csv: a row for each data set, method, repeat and fold, with scores as fractions."""
        return self._of_level(self._all_folds)

    @property
    def _all_folds(self) -> pd.DataFrame:
        return self._cached("folds.csv", [*_PLACE, "status", "error", self.metric])

    @property
    def failures(self) -> pd.DataFrame:
        """The jobs that failed, with `status` and `error`. For a whole study, at any level."""
        folds = self._all_folds if self._is_whole_study else self.folds
        columns = folds.columns.intersection([*_PLACE, "level", "status", "error"])
        return folds.loc[folds["status"] != "ok", columns]

    @property
    def sweeps(self) -> pd.DataFrame | None:
        """sweeps.csv: a row for each swept value (as text), with scores scaled as in `scores`."""
        columns = ["dataset", "method", "parameter", "value", "best_on_test_folds", self.metric]
        return self._read_if_written("sweeps.csv", columns)

    @property
    def tuning(self) -> pd.DataFrame | None:
        """tuning.csv: the values that inner cross-validation picked in each fold."""
        return self._read_if_written("tuning.csv", [*_PLACE, "parameter", "value"])

    @property
    def search(self) -> pd.DataFrame | None:
        """What each fit recorded of its own search, such as cbrbcs's choice of clusters."""
        return self._read_if_written("search.csv", _PLACE)

    @property
    def rejection(self) -> pd.DataFrame | None:
        """The accuracy that is left, in %, with each share of the least sure rows rejected."""
        return self._read_if_written("rejection.csv", ["dataset", "method", *REJECTED])

    @property
    def timings(self) -> pd.DataFrame | None:
        """timings.csv: the seconds that each job took, of CPU and on the clock."""
        return self._read_if_written("timings.csv", [*_PLACE, "fit_seconds", "predict_seconds"])

    @property
    def steps(self) -> pd.DataFrame | None:
        """The rows and columns that each step left, in each fit."""
        return self._read_if_written("steps.csv", [*_PLACE, "step", "rows", "columns"])

    @property
    def columns(self) -> pd.DataFrame | None:
        """In how many fits a method's steps kept each column."""
        return self._read_if_written(
            "columns.csv", ["dataset", "method", "column", "chosen", "fits"]
        )

    def predictions(self, dataset: str) -> pd.DataFrame | None:
        """Each method's answer for each test row of a data set.

        Parameters
        ----------
        dataset : str
            One of `datasets`.

        Returns
        -------
        DataFrame or None
            None unless the config keeps predictions.
        """
        records = {record.name: record for record in self.manifest.datasets}
        if dataset not in records:
            raise InputError(f"{self.folder}: no data set {dataset!r}; {suggest(dataset, records)}")
        record, answers = records[dataset], ["actual", "prediction"]
        table = self._read_if_written(record.predictions or "", ["method", "row", *answers])
        if table is None:
            return None
        if not record.classes:
            return table.astype(dict.fromkeys(answers, float))
        return table.assign(**{name: _as_named(table[name], record.classes) for name in answers})

    def confusion(self, dataset: str, method: str) -> pd.DataFrame | None:
        """A method's confusion matrix on a data set, summed over the test folds.

        Parameters
        ----------
        dataset : str
            One of `datasets`.
        method : str
            One of `methods`.

        Returns
        -------
        DataFrame or None
            Weighted counts of true class by predicted class. None for a regression, or
            without kept predictions.
        """
        table = self.predictions(dataset)
        classes = self.manifest.datasets[self.datasets.index(dataset)].classes
        if table is None or not classes:
            return None
        rows = table[table["method"] == method]
        if rows.empty:
            return None
        rows = rows.assign(weight=rows.get("weight", 1))
        counts = rows.groupby(["actual", "prediction"])["weight"].sum().unstack(fill_value=0)
        return counts.reindex(index=classes, columns=classes, fill_value=0)

    def scores(self, metric: str | None = None) -> pd.DataFrame:
        """Each method's mean score on each data set.

        Parameters
        ----------
        metric : str, optional
            Such as "f1", "rules" or "fit_cpu". By default the config's.

        Returns
        -------
        DataFrame
            Data sets by methods, in percent where that is usual. NaN where a job failed.
        """
        metric = self.metric_named(metric)
        if metric not in self.metrics:  # a time, which has no table of means
            by_dataset = self.fold_scores(metric).groupby("dataset")
            means = by_dataset.mean().where(by_dataset.count().eq(by_dataset.size(), axis="index"))
            return means.reindex(index=pd.Index(self.datasets, name="dataset")).rename_axis(
                columns=None
            )
        if self.config.vary and self.level != self.config.vary.plain:
            lines = self._of_level(self.levels).drop_duplicates(["dataset", "method"])
            table = lines.pivot(index="dataset", columns="method", values=metric)
            table = table.reindex(index=self.datasets, columns=self.methods)
            return table.rename_axis(columns=None).astype(float)
        name = f"{metric}.csv"
        datasets, methods = self._stored_names.values()
        header = list(map(safe_cell, methods))
        table = self._read(name, ["dataset", *header], text=["dataset"]).set_index("dataset")
        if list(table.columns) != header or sorted(table.index) != sorted(datasets):
            remedy = "run the config again, or give `rulekit stats` this file itself"
            raise InputError(f"{self.folder / name}: has other rows or columns now; {remedy}.")
        rows, columns = self._shown.values()
        table = table.set_axis(methods, axis="columns").loc[list(rows), list(columns)]
        return (
            table.rename(index=rows, columns=columns).loc[self.datasets, self.methods].astype(float)
        )

    def sizes(self) -> pd.DataFrame:
        """Like `scores`: each model's rules or, for a tree or an ensemble of them, its leaves."""
        rules = self.scores("rules")
        return rules.fillna(self.scores("leaves")) if "leaves" in self.metrics else rules

    def fold_scores(self, metric: str | None = None) -> pd.DataFrame:
        """Each method's score on each fold.

        Parameters
        ----------
        metric : str, optional
            Such as "f1", "rules" or "fit_cpu". By default the config's.

        Returns
        -------
        DataFrame
            Like `scores`, with a row for each data set, repeat and fold.
        """
        metric = self.metric_named(metric)
        source = self.folds if metric in self.metrics or self.timings is None else self.timings
        lines = source.reindex(columns=[*_PLACE, metric]).drop_duplicates(_PLACE)
        table = lines.pivot(index=["dataset", "repeat", "fold"], columns="method", values=metric)
        return table.reindex(columns=self.methods).astype(float) * self.metric_info(metric).factor

    def spread(self, metric: str | None = None) -> pd.DataFrame:
        """The standard deviation over the folds behind each of `scores`.

        Parameters
        ----------
        metric : str, optional
            Such as "f1", "rules" or "fit_cpu". By default the config's.

        Returns
        -------
        DataFrame
            Data sets by methods.
        """
        scores = self.scores(metric)
        deviations = self.fold_scores(metric).groupby("dataset").std()
        return deviations.reindex(index=scores.index).where(scores.notna())

    def test_train_ratio(self, dataset: str) -> float:
        """A data set's test rows for each training row, which the corrected t-test needs.

        Parameters
        ----------
        dataset : str
            One of `datasets`.

        Returns
        -------
        float
            NaN if an older folder does not tell.
        """
        record = self.manifest.datasets[self.datasets.index(dataset)]
        if record.test_train_ratio is not None:
            return record.test_train_ratio
        # Before version 4 it was not stored. It follows only for distinct k-fold splits.
        stored_name = next(old for old, new in self._shown["dataset"].items() if new == dataset)
        cv, entries = self.config.cv, self.config.datasets
        untimed = {entry.label for entry in entries if entry.time is None}
        is_timed = stored_name not in untimed and any(entry.time is not None for entry in entries)
        # `max_rows` samples the training rows alone of a data set with splits of its own.
        is_thinned = cv.max_rows and (record.tested_rows or record.rows) > cv.max_rows
        folds = self.folds[self.folds["dataset"] == dataset]
        k = folds["fold"].nunique()
        if (
            cv.splits
            or is_timed
            or is_thinned
            or k < 2
            or k * folds["repeat"].nunique() != record.splits
        ):
            return math.nan
        return math.nan if k < record.splits and self._has_recurring_split(dataset) else 1 / (k - 1)

    def _has_recurring_split(self, dataset: str) -> bool:
        """Whether two splits were equal. They then shared their jobs, and so every figure."""
        lines = self.folds if self.timings is None else self.folds.merge(self.timings, on=_PLACE)
        lines = lines[(lines["dataset"] == dataset) & (lines["status"] == "ok")]
        figures = lines.drop(columns=["dataset", "repeat", "fold"])
        hashes = pd.util.hash_pandas_object(figures, index=False)
        return bool(hashes.groupby([lines["repeat"], lines["fold"]]).sum().duplicated().any())

    def compare(
        self,
        metric: str | None = None,
        control: str | None = None,
        alpha: float = 0.05,
        **further: Any,
    ) -> Comparison:
        """Test whether the methods differ, as `rulekit stats` does. The `extras` take no part.

        Parameters
        ----------
        metric : str, optional
            Such as "f1", "rules" or "fit_cpu". By default the config's.
        control : str, optional
            The method that the others are tested against. By default the config's.
        alpha : float, default=0.05
            The significance level.
        **further
            More keywords of `rulekit.stats.compare_methods`, such as `also` and `rope`.

        Returns
        -------
        Comparison
        """
        metric = self.metric_named(metric)
        if (main := self.at_main_level(metric)) is not self:
            return main.compare(metric, control, alpha, **further)
        further.setdefault("extras", self.extras)
        is_single = len(self.datasets) == 1
        comparison = compare_methods(
            self.scores(metric),
            metric=metric,
            lower_is_better=self.metric_info(metric).lower_is_better,
            control=control or self.config.control,
            alpha=alpha,
            folds=self.fold_scores(metric).droplevel(0) if is_single else None,
            test_train_ratio=self.test_train_ratio(self.datasets[0]) if is_single else None,
            **further,
        )
        notes = [f"{name} could not be had, and was left out." for name in self.manifest.left_out]
        notes += self.cautions()
        if self.swept:
            notes.append("A swept method enters with its mean over all values, never its best one.")
        return replace(comparison, notes=(*comparison.notes, *notes))

    def cautions(self) -> list[str]:
        # Reasons to doubt the scores, which go wherever the scores are shown.
        overlaps = [
            f"In {data.name}, {data.overlap}" for data in self.manifest.datasets if data.overlap
        ]
        return [*self.stored_manifest.outdated_notes(), *overlaps, *self._model_file_notes()]

    def _model_file_notes(self) -> list[str]:
        files = {spec.name or spec.method for spec in self.config.methods if spec.is_model_file}
        return [
            f"{name} is a model file, and was not fitted in the folds. Its scores are fair only "
            "if it was made without their test rows."
            for name in self.methods
            if name in files
        ]

    def statistics(
        self,
        metric: str | None = None,
        control: str | None = None,
        alpha: float = 0.05,
        **further: Any,
    ) -> dict[str, Any]:
        """The tests of `compare`, as stats.json holds them.

        Parameters
        ----------
        metric : str, optional
            Such as "f1", "rules" or "fit_cpu". By default the config's.
        control : str, optional
            The method that the others are tested against. By default the config's.
        alpha : float, default=0.05
            The significance level.
        **further
            More keywords of `rulekit.stats.compare_methods`, such as `also` and `rope`.

        Returns
        -------
        dict
            For a study, `levels` adds the tests at each level.
        """
        content = self.compare(metric, control, alpha, **further).to_dict()
        if vary := self.config.vary:
            content |= {"varied": vary.factor, "levels": []}
            for level in self.levels_scored_by(self.metric_named(metric)):
                tests = self.at_level(level).compare(metric, control, alpha, **further)
                content["levels"].append({"level": level} | tests.to_dict())
        return content

    def metric_named(self, metric: str | None) -> str:
        # Any letter case, and spaces or hyphens for underscores.
        name = "_".join((metric or self.metric).casefold().replace("-", " ").split())
        if name not in self.metrics and name not in self.time_metrics:
            remedy = suggest(name, [*self.metrics, *self.time_metrics])
            if name in TIMES:
                remedy = "it has no CPU times, so run its config again."
            raise InputError(f"{self.folder}: no metric {metric!r}; {remedy}")
        return name

    def _read_if_written(self, name: str, columns: list[str]) -> pd.DataFrame | None:
        written = name in self.manifest.files and (self.folder / name).exists()
        return self._of_level(self._cached(name, columns)) if written else None

    def _of_level(self, table: pd.DataFrame) -> pd.DataFrame:
        if self.level is None:
            return table
        is_level = (table["level"] - self.level).abs() <= self.level * _LEVEL_TOLERANCE
        return table[is_level].drop(columns="level").reset_index(drop=True)

    def _cached(self, name: str, columns: list[str]) -> pd.DataFrame:
        """A table with all its levels, for the chosen methods and data sets. It is read once."""
        if name not in self._tables:
            table = self._read(name, [*columns, "level"] if self.varied else columns)
            for column, shown in self._shown.items():
                if column in table and self.manifest is not self.stored_manifest:
                    table = table[table[column].isin(shown)].reset_index(drop=True)
                    table[column] = table[column].map(shown)
            self._tables[name] = table
        return self._tables[name]

    def _read(self, name: str, columns: list[str], text: list[str] = _TEXT) -> pd.DataFrame:
        path = self.folder / name
        remedy = "run the config again to write it anew"
        try:
            table = pd.read_csv(
                path, dtype=dict.fromkeys(text, str), keep_default_na=False, na_values=[""]
            )
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; {remedy}.") from None
        except ValueError:
            raise InputError(f"{path}: no longer the CSV that rulekit wrote; {remedy}.") from None
        for column in columns:
            if column not in table:
                raise InputError(f"{path}: no column {column!r}; {remedy}.")
        for column in table.select_dtypes(exclude=["number", "bool"]).columns.difference(text):
            if len(table) and (column in columns or column in self.metrics):
                raise InputError(f"{path}: column {column!r} holds more than numbers; {remedy}.")
        for column, names in self._stored_names.items():
            if column in text and column in table:
                table[column] = _as_named(table[column], names)
        return table


def _as_named(column: pd.Series, names: Iterable[str]) -> pd.Series:
    """The names without the apostrophe that keeps a spreadsheet from taking one for a formula."""
    return column.replace({safe_cell(name): name for name in names if safe_cell(name) != name})


def find_results(path: str | os.PathLike[str]) -> list[Results]:
    """A results folder, or each of those in a folder."""
    folder = Path(path)
    if (folder / manifests.FILE_NAME).exists():
        return [Results(folder)]
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; name the one that `rulekit run` wrote.")
    if found := sorted(folder.glob(f"*/{manifests.FILE_NAME}")):
        return [Results(file.parent) for file in found]
    raise InputError(f"{folder}: holds no finished run; `rulekit run CONFIG` makes or ends one.")


def drawn_in_a_plane(results: Results) -> Dataset | None:
    """The run's single data set, if it is a generated one with two features, for a scatter plot.

    It is drawn again from the run's seed. None if it does not come out as it did then.
    """
    record, *others = results.manifest.datasets
    if others or record.name not in GENERATED or record.features != 2 or not record.classes:
        return None
    dataset = load_dataset(record.name, seed=results.config.cv.seed)
    return dataset if dataset.content_hash == record.content_hash else None
