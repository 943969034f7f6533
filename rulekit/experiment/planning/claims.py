"""Checking a config's `published` key against its methods and data sets, and reading the tables."""

import os
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from rulekit.data import shipped
from rulekit.errors import InputError, suggest
from rulekit.experiment.config.claims import (
    CHECKS_WITH_RIVALS,
    CURVE_CHECKS,
    Claim,
    Published,
    PublishedFigure,
    PublishedTable,
    Reading,
    amount_and_unit,
)
from rulekit.experiment.config.file import ConfigFile, read_config
from rulekit.experiment.config.keys import Config
from rulekit.experiment.config.values import find_name, paired_names
from rulekit.experiment.manifest import PublishedFigures
from rulekit.experiment.metrics import METRICS
from rulekit.experiment.score_file import read_score_file
from rulekit.presentation.wording import listed


def resolve_published(
    file: ConfigFile, config: Config, datasets: Sequence[str]
) -> tuple[Config, PublishedFigures, list[str]]:
    """The config with the key's names as the run spells them, the tables' figures, and notices.

    `config` has its methods' names filled in, and `datasets` includes those left out.
    """
    if (published := config.published) is None:
        return config, {}, []
    if published.claims_of and not published.claims:
        with file.at("published", "claims_of"):
            published = _with_borrowed_claims(published, file.folder)
    resolver = _Resolver(file, config, datasets)
    with file.at("published", "methods"):
        methods = [find_name(name, resolver.methods, "methods") for name in published.methods]
    with file.at("published", "stand_in_data"):
        stand_in_data = [find_name(name, datasets, "data sets") for name in published.stand_in_data]
    tables = [resolver.table(place, table) for place, table in enumerate(published.tables)]
    claims = [resolver.claim(place, claim) for place, claim in enumerate(published.claims)]
    readings = [resolver.reading(place, each) for place, each in enumerate(published.readings)]
    charts = [resolver.chart(place, each) for place, each in enumerate(published.figures)]
    parts = {"tables": tables, "claims": claims, "readings": readings, "figures": charts}
    names = {"methods": methods, "stand_in_data": stand_in_data}
    resolved = published.model_copy(update={**parts, **names})
    if doubled := sorted(resolved.stand_ins.intersection(methods)):
        problem = f"{doubled[0]!r} is a reading's stand-in; leave it out of this list."
        raise file.error(("published", "methods"), problem)
    for place, claim in enumerate(claims):
        others = set(resolved.ranked_among(resolver.methods)).difference(claim.methods)
        if claim.check in CHECKS_WITH_RIVALS and not (claim.against or others):
            problem = "no method is left to compare with; list fewer under `methods`."
            raise file.error(("published", "claims", place), problem)
    for place, reading in enumerate(readings):
        if chained := sorted(resolved.stand_ins.intersection(reading.use)):
            problem = f"{chained[0]!r} is a stand-in itself; write `use` as METHOD: STAND-IN."
            raise file.error(("published", "readings", place, "use"), problem)
    if config.control in resolved.stand_ins:
        raise file.error(["control"], "it is a reading's stand-in; name one of the other methods.")
    return config.model_copy(update={"published": resolved}), resolver.figures, resolver.notices


def _with_borrowed_claims(published: Published, folder: Path) -> Published:
    """With the claims of `claims_of`: a config beside this one, or one that comes with rulekit."""
    name = str(published.claims_of)
    beside = [path for end in ("", ".yaml", ".yml") if (path := folder / f"{name}{end}").is_file()]
    other = read_config(beside[0] if beside else name)
    if not (theirs := other.config.published) or not theirs.claims:
        raise InputError(f"{name} lists no claims; name a config that does.")
    tables = [
        table.model_copy(update={"path": os.path.relpath(other.folder / table.path, folder)})
        if (other.folder / table.path).exists()
        else table
        for table in theirs.tables
    ]
    borrowed = {
        "paper": published.paper or theirs.paper,
        "methods": published.methods or theirs.methods,
        "tables": published.tables or tables,
        "claims": theirs.claims,
    }
    return published.model_copy(update=borrowed)


@dataclass
class _Resolver:
    """Checks each entry under `published`, and returns it with the names as the run spells them.

    The tables' scores gather in `figures`. Each `place` is the entry's position in its list.
    """

    file: ConfigFile
    config: Config
    datasets: Sequence[str]
    figures: PublishedFigures = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    @property
    def methods(self) -> list[str]:
        return [str(method.name) for method in self.config.methods]

    def table(self, place: int, table: PublishedTable) -> PublishedTable:
        at = ("published", "tables", place)
        with self.file.at(*at, "metric"):
            metric = self._metric(table.metric)
        with self.file.at(*at, "path"):
            scores = self._scores(table.path, metric)
        with self.file.at(*at, "columns"):
            columns = _renamed(table.columns, self.methods, list(scores), "methods")
            columns = columns or paired_names(self.methods, list(scores))
            if not columns:
                remedy = f"add, for instance, columns: {{{self.methods[0]}: {scores.columns[0]}}}"
                raise InputError(f"no column of {table.path} is named as a method is; {remedy}.")
        with self.file.at(*at, "rows"):
            rows = paired_names(self.datasets, list(scores.index))
            rows |= _renamed(table.rows, self.datasets, list(scores.index), "data sets")
            if not rows:
                remedy = f"add, for instance, rows: {{{self.datasets[0]}: {scores.index[0]}}}"
                raise InputError(f"no row of {table.path} is named as a data set is; {remedy}.")
        self._note_unpaired(table.path, "rows", self.datasets, list(scores.index), rows)
        if not table.columns:
            self._note_unpaired(table.path, "columns", self.methods, list(scores), columns)
        for method, column in columns.items():
            if method in self.figures.setdefault(metric, {}):
                problem = f"an earlier table gives the {metric} of {method!r} too"
                raise self.file.error(at, f"{problem}; set `metric` or `columns`.")
            printed = scores[column].dropna()
            self.figures[metric][method] = {
                dataset: printed[row] for dataset, row in rows.items() if row in printed
            }
        name = table.name or Path(table.path).stem
        return table.model_copy(update={"name": name, "metric": metric, "columns": columns})

    def claim(self, place: int, claim: Claim) -> Claim:
        at = ("published", "claims", place)
        known = {"methods": self.methods, "against": self.methods, "datasets": self.datasets}
        for key, names in known.items():
            with self.file.at(*at, key):
                kind = "data sets" if key == "datasets" else "methods"
                found = [find_name(name, names, kind) for name in getattr(claim, key)]
            claim = claim.model_copy(update={key: found})
        for names in ([*claim.methods, *claim.against], claim.datasets):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise self.file.error(at, f"it names {repeated[0]!r} twice; keep one.")
        with self.file.at(*at, "metric"):
            metric = self._metric(claim.metric)
        for key in ("within", "by"):
            with self.file.at(*at, key):
                _check_margin(getattr(claim, key), claim.search or metric)
        with self.file.at(*at):
            self._check_subject(claim, metric)
        return claim.model_copy(update={"metric": claim.metric and metric})

    def reading(self, place: int, reading: Reading) -> Reading:
        with self.file.at("published", "readings", place, "use"):
            use = {
                find_name(name, self.methods, "methods"): find_name(other, self.methods, "methods")
                for name, other in reading.use.items()
            }
            if same := [name for name, other in use.items() if name == other]:
                raise InputError(f"{same[0]!r} stands in for itself; name another method.")
        return reading.model_copy(update={"use": use})

    def chart(self, place: int, figure: PublishedFigure) -> PublishedFigure:
        with self.file.at("published", "figures", place, "metric"):
            metric = self._metric(figure.metric)
        with self.file.at("published", "figures", place, "methods"):
            methods = [find_name(name, self.methods, "methods") for name in figure.methods]
        return figure.model_copy(update={"metric": metric, "methods": list(dict.fromkeys(methods))})

    def _check_subject(self, claim: Claim, metric: str) -> None:
        """Refuse a claim about a curve or a published figure that the run will not have."""
        swept = {method.name for method in self.config.methods if method.sweep}
        unswept = [method for method in (*claim.methods, *claim.against) if method not in swept]
        if claim.check in CURVE_CHECKS and not claim.search and unswept:
            raise InputError(f"{unswept[0]!r} has no curve; give it a `sweep`, or set `search`.")
        paired = {method.name for method in self.config.methods if len(method.sweep) > 1}
        surfaces = [method for method in (*claim.methods, *claim.against) if method in paired]
        if claim.check in CURVE_CHECKS and not claim.search and surfaces:
            raise InputError(
                f"{surfaces[0]!r} sweeps two parameters, and so has no one curve; list it again "
                "with one of them under `params`."
            )
        if claim.check != "figure":
            return
        if claim.value is None:
            for method in claim.methods:
                figures = self.figures.get(metric, {}).get(method, {})
                lacking = [name for name in claim.datasets if name not in figures]
                if lacking or not figures:
                    where = f" on {lacking[0]!r}" if lacking else ""
                    remedy = "add a table that does, or a `value`"
                    raise InputError(f"no table gives the {metric} of {method!r}{where}; {remedy}.")
        elif _is_percent_score(metric) and not 1 < claim.value <= 100:
            raise InputError(f"{metric} is in percent; write the value 0.85 as 85.")

    def _metric(self, name: str | None) -> str:
        known = [key for key, metric in METRICS.items() if metric.task in (None, self.config.task)]
        metric = re.sub(r"[- ]", "_", name or self.config.chosen_metric)
        if metric not in known:
            raise InputError(f"{self.config.task} has no metric {name!r}; {suggest(metric, known)}")
        return metric

    def _scores(self, name: str, metric: str) -> pd.DataFrame:
        bundled = {path.name: path for path in sorted(shipped.PUBLISHED.glob("*.csv"))}
        path = self.file.path_of(name)
        if not path.exists():
            if (bare_name := name.removeprefix("published/")) not in bundled:
                beside = [other.name for other in self.file.folder.glob("*.csv")]
                raise InputError(f"{path}: no such file; {suggest(name, [*beside, *bundled])}")
            path = bundled[bare_name]
        # Only the rows and columns that the run names are used, so the others need no notice.
        with warnings.catch_warnings(action="ignore"):
            scores = read_score_file(path, metric=metric).scores
        if _is_percent_score(metric) and scores.max(axis=None) <= 1:
            self.notices.append(f"{name} holds fractions, which are shown in percent.")
            return (100 * scores).round(10)
        return scores

    def _note_unpaired(
        self, path: str, key: str, ours: Sequence[str], theirs: list[str], pairs: dict[str, str]
    ) -> None:
        """Note names that are left over on both sides, which may be two spellings of one thing."""
        lacking = [name for name in ours if name not in pairs]
        unused = [name for name in theirs if name not in pairs.values()]
        if lacking and unused:
            self.notices.append(
                f"{path} has no figures for {listed(lacking)}, and its {key} {listed(unused)} "
                f"are not used; `{key}` pairs names that differ."
            )


def _is_percent_score(metric: str) -> bool:
    return METRICS[metric].percent and METRICS[metric].task is not None


def _check_margin(margin: float | str | None, metric: str) -> None:
    amount, unit = amount_and_unit(margin or 0)
    if unit == "se" and metric != "accuracy":
        raise InputError(f"`se` serves accuracy alone; for {metric} write a plain number.")
    if unit == "%" and metric in METRICS and METRICS[metric].percent:
        raise InputError(f"{metric} is in percent already; write {amount:g} for that many points.")


def _renamed(
    given: Mapping[str, str], ours: Sequence[str], theirs: Sequence[str], kind: str
) -> dict[str, str]:
    return {
        find_name(name, ours, kind): find_name(other, theirs, f"table's {kind}")
        for name, other in given.items()
    }
