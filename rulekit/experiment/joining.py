"""What `stats` and `report` test: results folders and files of scores.

Several are joined by data set into one table. The experiments in a single folder are each tested
separately.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from rulekit.data.spec import ReadOptions
from rulekit.errors import InputError, suggest
from rulekit.experiment.config.values import paired_names
from rulekit.experiment.metrics import METRICS, Metric
from rulekit.experiment.results import Results, find_results
from rulekit.experiment.score_file import metric_in_name, read_score_file
from rulekit.experiment.selection import Names, selected, those_among
from rulekit.presentation.wording import joined, listed
from rulekit.stats import Comparison, compare_methods
from rulekit.stats.table import find_method, require_control

# No method is this many times better than others throughout, but percentages are 100 times larger.
_OTHER_UNIT = 30


class Input(NamedTuple):
    """A results folder, a folder of them or a file of scores. A `label` marks its methods."""

    path: Path
    label: str = ""


@dataclass(frozen=True)
class Source:
    """Where some of the columns come from.

    `other_data` and `other_folds` name the data sets on which it differs from the first run.
    They are None for a file, which does not say.
    """

    path: str
    methods: tuple[str, ...]
    other_data: tuple[str, ...] | None = None
    other_folds: tuple[str, ...] | None = None

    @property
    def is_comparable(self) -> bool:
        return self.other_data == self.other_folds == ()


@dataclass(frozen=True)
class JoinedScores:
    """`scores` and `spread` are data sets by methods. `folds` serves a single data set."""

    scores: pd.DataFrame
    spread: pd.DataFrame
    metric: str
    metric_info: Metric
    sources: tuple[Source, ...]
    control: str | None = None
    folds: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()  # those of the notes that give a reason to doubt a run's scores
    extras: tuple[str, ...] = ()
    test_train_ratio: float | None = None
    latex_labels: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return joined([source.path for source in self.sources])

    def only(self, methods: Names, datasets: Names) -> "JoinedScores":
        labels = selected(methods, list(self.scores), "methods")
        names = selected(datasets, list(self.scores.index), "data sets")

        def part(table: pd.DataFrame) -> pd.DataFrame:
            return table.loc[list(names), list(labels)].rename(index=names, columns=labels)

        return replace(
            self,
            scores=part(self.scores),
            spread=part(self.spread),
            sources=tuple(
                replace(source, methods=tuple(labels[m] for m in source.methods if m in labels))
                for source in self.sources
            ),
            control=labels.get(str(self.control)),
            folds=None if self.folds is None else self.folds[list(labels)].rename(columns=labels),
            extras=() if methods else self.extras,
        )

    def compare(self, control: str | None = None, alpha: float = 0.05, **more: Any) -> Comparison:
        """The statistical tests. `control` defaults to the first that a run's config names."""
        comparison = compare_methods(
            self.scores,
            metric=self.metric,
            lower_is_better=self.metric_info.lower_is_better,
            control=control or self.control,
            alpha=alpha,
            folds=self.folds,
            extras=self.extras,
            test_train_ratio=self.test_train_ratio,
            **more,
        )
        return replace(comparison, notes=(*self.notes, *comparison.notes))


@dataclass(frozen=True)
class _Columns:
    """One source's scores. `names` maps its names of data sets to those of the joined table."""

    path: Path
    label: str
    scores: pd.DataFrame
    run: Results | None
    names: dict[str, str]

    def renamed(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.rename(index=self.names, columns=self.method_name)

    def method_name(self, method: str) -> str:
        return f"{method} ({self.label})" if self.label else method

    @property
    def table(self) -> pd.DataFrame:
        return self.renamed(self.scores)


def join_scores(
    inputs: Sequence[Input],
    options: ReadOptions | None = None,
    *,
    metric: str | None = None,
    lower_is_better: bool = False,
) -> JoinedScores:
    """Set the inputs' scores side by side, with a row for each data set that any of them has.

    The metric is the first run's or, without a run, the first that a file is named after.
    """
    found: list[tuple[Path, str, Results | None]] = []
    for path, label in inputs:
        if path.is_dir():
            found += [(results.folder, label, results) for results in find_results(path)]
        else:
            found.append((path, label, None))
    runs = [run for _, _, run in found if run]
    files = [path for path, _, run in found if not run]
    if runs:
        name = runs[0].metric_named(metric)
        info = runs[0].metric_info(name)
        if lower_is_better:
            require_lower_is_better(runs[0], name)
    else:
        hint = metric or next(filter(None, map(metric_in_name, files)), None)
        first = read_score_file(files[0], options, metric=hint, lower_is_better=lower_is_better)
        name, info = first.metric, METRICS.get(first.metric, Metric(first.metric, None))
        info = replace(info, lower_is_better=first.lower_is_better)
    parts: list[_Columns] = []
    datasets: dict[str, None] = {}
    for path, label, run in found:
        if run:
            run = run.at_main_level(name)
            scores = run.scores(name)
        elif parts or runs:
            scores = _file_scores(path, options, name, info, is_said=bool(metric))
        else:
            scores = first.scores
        names = {row: row for row in scores.index} | paired_names(scores.index, list(datasets))
        datasets |= dict.fromkeys(names.values())
        parts.append(_Columns(path, label, scores, run, names))
    if len(parts) == 1 and not runs:
        table = parts[0].table
        source = Source(str(files[0]), tuple(table))
        return JoinedScores(table, table * float("nan"), name, info, (source,))
    # A label on the path tells two runs' methods apart, which their LaTeX labels would not.
    unlabelled = (part.run.latex_labels for part in parts if part.run and not part.label)
    latex = {method: text for labels in unlabelled for method, text in labels.items()}
    return replace(_joined(parts, list(datasets), name, info), latex_labels=latex)


def require_lower_is_better(results: Results, metric: str) -> None:
    if not results.metric_info(metric).lower_is_better:
        raise InputError(
            f"{results.folder}: higher {metric} is better; drop --lower-is-better, "
            "since a run's metrics know their direction."
        )


def _file_scores(
    path: Path, options: ReadOptions | None, metric: str, info: Metric, is_said: bool
) -> pd.DataFrame:
    """A file's scores. Unless --metric `is_said`, it must not be named after another metric."""
    named = metric_in_name(path)
    if named and named != metric and not is_said:
        remedy = "add --metric to say which one all of them hold"
        raise InputError(
            f"{path}: by its name it holds {named}, but {metric} is compared; {remedy}."
        )
    said = metric if is_said else None
    return read_score_file(path, options, metric=said, lower_is_better=info.lower_is_better).scores


def _joined(parts: list[_Columns], datasets: list[str], metric: str, info: Metric) -> JoinedScores:
    _require_distinct_methods(parts)
    shared = _shared_datasets(parts, datasets)
    notes = []
    for place, part in enumerate(parts):
        if info.percent and info.task and not part.run and part.scores.max(axis=None) <= 1:
            parts[place] = replace(part, scores=(100 * part.scores).round(10))
            notes.append(f"{part.path} holds fractions, which are shown in percent.")
    _require_one_unit(parts, shared)
    runs = [part for part in parts if part.run]
    sources = tuple(_source(part, runs[0] if runs else part) for part in parts)
    for part, source in zip(parts, sources, strict=True):
        notes += _provenance(part, source, runs[0].path if runs else None)
    scores = pd.concat([part.table for part in parts], axis=1).loc[datasets]
    spread, folds, control, ratio = scores * float("nan"), [], None, None
    extras: list[str] = []
    for part in runs:
        assert part.run
        spread.update(part.renamed(part.run.spread(metric)))
        extras += map(part.method_name, part.run.extras)
        if len(datasets) == 1:
            of_folds = part.run.fold_scores(metric).droplevel(0)
            folds.append(of_folds.rename(columns=part.method_name))
            ratio = part.run.test_train_ratio(part.run.datasets[0])
        if control is None and part.run.config.control:
            control = part.method_name(part.run.config.control)
    paired = folds and all(source.is_comparable for source in sources)
    together = pd.concat(folds, axis=1) if paired else None
    return JoinedScores(
        scores=scores,
        spread=spread,
        metric=metric,
        metric_info=info,
        sources=sources,
        control=control,
        folds=together,
        notes=tuple(notes),
        cautions=tuple(caution for part in runs for caution in _cautions(part)),
        extras=tuple(extras),
        test_train_ratio=ratio,
    )


def _require_distinct_methods(parts: Sequence[_Columns]) -> None:
    for place, part in enumerate(parts):
        for earlier in parts[:place]:
            if clashes := paired_names(part.table.columns, earlier.table.columns):
                label = f"{'other' if part.run else 'paper'}={part.path}"
                raise InputError(
                    f"{part.path}: {earlier.path} has {listed(map(repr, clashes.values()))} too; "
                    f"rename one side, or label these columns by writing {label}."
                )


def _shared_datasets(parts: Sequence[_Columns], shared: list[str]) -> list[str]:
    """The data sets that every part has. A part that would leave none is refused."""
    for part in parts:
        present = set(part.names.values())
        if present.isdisjoint(shared):
            raise InputError(
                f"{part.path}: none of its data sets ({listed(part.names, 3)}) is among those "
                f"before it ({listed(shared, 3)}); give them the same names."
            )
        shared = [dataset for dataset in shared if dataset in present]
    return shared


def _require_one_unit(parts: Sequence[_Columns], shared: list[str]) -> None:
    """Refuse a file whose scores seem to be in another unit. A run's never are."""
    sizes = [part.table.loc[shared].abs().stack().median() for part in parts]
    for small, low in zip(parts, sizes, strict=True):
        for large, high in zip(parts, sizes, strict=True):
            if 0 < low <= 1 and high > max(_OTHER_UNIT * low, 1) and not (small.run and large.run):
                raise InputError(
                    f"{small.path}: its scores lie around {low:.3g}, and those of {large.path} "
                    f"around {high:.3g}; write all scores in one unit."
                )


def _source(part: _Columns, first: _Columns) -> Source:
    source = Source(str(part.path), tuple(part.table))
    if part.run is None:
        return source
    these, firsts = _protocols(part), _protocols(first)
    other_data, other_folds = [], []
    for name, protocol in these.items():
        if name not in firsts:
            continue
        if protocol.content_hash != firsts[name].content_hash:
            other_data.append(name)  # which are split anew in any case
        elif not protocol.has_same_folds(firsts[name]):
            other_folds.append(name)
    return replace(source, other_data=tuple(other_data), other_folds=tuple(other_folds))


class _Protocol(NamedTuple):
    """How a run used a data set. `split_settings` holds all that decides its splits."""

    content_hash: str
    splits_hash: str | None
    split_settings: dict[str, Any]

    def has_same_folds(self, other: "_Protocol") -> bool:
        if self.splits_hash and other.splits_hash:
            return self.splits_hash == other.splits_hash
        # An older folder has no hash of its splits.
        return self.split_settings == other.split_settings


def _protocols(part: _Columns) -> dict[str, _Protocol]:
    """A run's protocol on each data set, by its name in the joined table."""
    assert part.run
    config = part.run.config
    held_out = {spec.label: (bool(spec.test), spec.train_rows) for spec in config.datasets}
    protocols = {}
    for record in part.run.manifest.datasets:
        settings = {
            "splits": record.splits,
            "tested_rows": record.tested_rows,
            "cv": config.cv.model_dump(exclude={"inner_folds"}),
            # A file of splits is known by its name alone, so two runs' files never count as equal.
            "split_file": config.cv.splits and part.path,
            "held_out": held_out.get(record.name),
        }
        name = part.names[record.name]
        protocols[name] = _Protocol(record.content_hash, record.splits_hash, settings)
    return protocols


def _cautions(part: _Columns) -> list[str]:
    return [f"{part.path}: {caution}" for caution in part.run.cautions()] if part.run else []


def _provenance(part: _Columns, source: Source, first_run: Path | None) -> Iterator[str]:
    """Notes on where a source's columns come from, and on how far they are comparable."""
    lead = f"From {source.path}: {listed(source.methods, 20)}."
    if part.run is None:
        yield f"{lead} Its folds and its copy of the data are unknown, and may be other ones."
        return
    unlike = [
        f"other {what} than {first_run} for {listed(datasets, 5)}"
        for what, datasets in (("data", source.other_data), ("folds", source.other_folds))
        if datasets
    ]
    if unlike:
        yield f"{lead} It used {joined(unlike)}."
    elif part.path != first_run:
        yield f"{lead} It used the same data and folds as {first_run}."
    else:
        yield lead
    yield from _cautions(part)
    if part.run.swept:
        yield f"A swept method of {part.path} enters with its mean over all values."
    if vary := part.run.config.vary:
        yield f"{part.path} enters at its level {vary.plain:g} alone."


# The commands' arguments, and the experiments in a single folder.


def lone_folder(paths: Sequence[str]) -> Path | None:
    """The folder, if that is all that is named. Its experiments are then tested separately."""
    return Path(paths[0]) if len(paths) == 1 and Path(paths[0]).is_dir() else None


def inputs_of(paths: Sequence[str]) -> list[Input]:
    """A command's arguments, each a path or LABEL=PATH."""
    inputs = []
    for word in paths:
        label, _, rest = word.partition("=")
        each = Input(Path(rest), label) if rest and not Path(word).exists() else Input(Path(word))
        if not each.path.exists():
            raise InputError(
                f"{each.path}: no such file or folder; name a results folder or a CSV."
            )
        inputs.append(each)
    return inputs


def chosen_runs(folder: Path, methods: Names, datasets: Names) -> list[Results]:
    """The folder's experiments with only these methods and data sets, if they have any of them."""
    found = find_results(folder)
    selected(methods, [*dict.fromkeys(name for run in found for name in run.methods)], "methods")
    selected(
        datasets, [*dict.fromkeys(name for run in found for name in run.datasets)], "data sets"
    )
    kept = []
    for run in found:
        labels, names = those_among(methods, run.methods), those_among(datasets, run.datasets)
        if bool(labels) == bool(methods) and bool(names) == bool(datasets):
            kept.append(run.only(labels, names))
    if not kept:
        raise InputError(f"{folder}: no experiment has these methods on these data sets.")
    return kept


def compare_each(
    found: list[Results],
    metric: str | None,
    control: str | None,
    alpha: float,
    lower_is_better: bool,
    further: dict[str, Any],
) -> list[Comparison]:
    """The tests of each experiment.

    One that lacks the metric or the control keeps its config's, with a warning. If all lack it,
    that is an error.
    """
    if control is not None and not any(find_method(control, each.methods) for each in found):
        require_control(control, [method for each in found for method in each.methods])
    if len(found) == 1:
        found[0].metric_named(metric)
    elif metric is not None and not any(_has_metric(each, metric) for each in found):
        known = [name for each in found for name in each.metrics]
        raise InputError(f"no experiment has the metric {metric!r}; {suggest(metric, known)}")
    comparisons = []
    for results in found:
        its_metric = metric if _has_metric(results, metric) else None
        its_control = control and find_method(control, results.methods)
        lacks = []
        if metric and not its_metric:
            lacks.append(f"metric {metric!r}, so it keeps {results.metric}")
        if control and not its_control:
            lacks.append(f"method {control!r}, so --control does not apply to it")
        for lack in lacks:
            warnings.warn(f"{results.name} has no {lack}.", stacklevel=2)
        comparison = results.compare(its_metric, its_control, alpha, **further)
        if lower_is_better:
            require_lower_is_better(results, comparison.metric)
        comparisons.append(comparison)
    return comparisons


def _has_metric(results: Results, metric: str | None) -> bool:
    try:
        results.metric_named(metric)
    except InputError:
        return False
    return True
