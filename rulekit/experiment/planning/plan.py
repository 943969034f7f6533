"""Everything that a run will do, checked before any of it starts."""

import hashlib
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby, product
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from rulekit.data import Dataset, Split
from rulekit.data.dataset import is_nominal
from rulekit.errors import InputError
from rulekit.experiment.config.file import COPIES, ConfigFile, copy_name
from rulekit.experiment.config.keys import LEAVE_ONE_OUT, Config
from rulekit.experiment.config.values import find_name
from rulekit.experiment.jobs.configured_method import ConfiguredMethod, ModelReader, read_methods
from rulekit.experiment.jobs.job import JobGroup, ModelWriter, Protocol
from rulekit.experiment.jobs.perturbation import Perturbation
from rulekit.experiment.jobs.scoring import Scoring
from rulekit.experiment.jobs.source_code import (
    UserCode,
    UserFunction,
    digest,
    file_and_name,
    libraries_fingerprint,
    module_fingerprint,
)
from rulekit.experiment.manifest import PublishedFigures
from rulekit.experiment.planning.claims import resolve_published
from rulekit.experiment.planning.datasets import gather, own_metrics, with_task
from rulekit.experiment.selection import Names, selected
from rulekit.methods.prepared import takes_weights

MAX_JOBS = 2_000_000
SAVED_DATA = "data.parquet"


class Job(NamedTuple):
    """One method on one split. `setting` has the values of its swept parameters, if any."""

    dataset: Dataset
    method: ConfiguredMethod
    split: Split
    setting: dict[str, Any]
    key: str
    level: float | None = None

    @property
    def place(self) -> tuple[str, str, float | None, int, int]:
        """Its line of folds.csv, which the jobs of a sweep share."""
        return self.dataset.name, self.method.label, self.level, self.split.repeat, self.split.fold


@dataclass(frozen=True)
class Plan:
    """Each of `datasets` has its `splits`. `left_out` gives the reason for each optional one.

    `attachments` are files for the results folder; `source` is the config as it was read.
    `origin` is where the data's paths start. `selection` has the data sets and methods to
    compute, if not all. `notices` has the weightiest first, and `background` those that only
    describe a named data set.
    """

    source: ConfigFile
    config: Config
    datasets: list[Dataset]
    methods: list[ConfiguredMethod]
    protocol: Protocol
    scoring: dict[str, Scoring]
    left_out: dict[str, str]
    notices: list[str]
    background: list[str]
    published: PublishedFigures
    attachments: dict[str, bytes] = field(default_factory=dict)
    origin: Path | None = None
    selection: tuple[list[str], list[str]] | None = None

    def chosen(self, methods: Names, datasets: Names) -> "Plan":
        known = [*(dataset.name for dataset in self.datasets), *self.left_out]
        names = selected(datasets, known, "data sets")
        if names.keys() <= self.left_out.keys():
            raise InputError(self.left_out[next(iter(names))])
        labels = selected(methods, [method.label for method in self.methods], "methods")
        if any(name != shown for name, shown in (names | labels).items()):
            raise InputError("a run takes its names from the config; give NAME=SHOWN to `report`.")
        return replace(self, selection=([*names], [*labels])) if methods or datasets else self

    def narrowed(self, stored: Container[str] = ()) -> "Plan":
        """To the selection, and to whatever else is wholly `stored`, so that its scores stay."""
        if not self.selection:
            return self
        names, labels = self.selection
        lacking = {job.place[:2] for job in self.jobs if job.key not in stored}
        idle = {
            (name, label) for name, label in lacking if name not in names or label not in labels
        }
        methods = []
        for own in self.methods:
            skip = [*own.spec.skip, *(name for name, label in idle if label == own.label)]
            methods.append(replace(own, spec=own.spec.model_copy(update={"skip": skip})))
        if not (plan := replace(self, methods=methods)).jobs:
            raise InputError("the config skips these methods on these data sets; choose others.")
        return plan

    @cached_property
    def jobs(self) -> list[Job]:
        """By data set, method, level, split and setting."""
        shared = (
            module_fingerprint(JobGroup.__module__),
            libraries_fingerprint(),
            self.protocol.seed,
        )
        tuning = (self.protocol.metric, self.protocol.lower_is_better, self.protocol.inner_folds)

        def key_of(method: ConfiguredMethod, setting: dict[str, Any]) -> str:
            # A sweep saves no models, so it can't stand in for a method whose models are kept.
            lacks_model = bool(method.swept and self.protocol.write_model)
            how_tuned = tuning if method.spec.tune else None
            return digest(shared, method.key(setting), how_tuned, lacks_model)

        method_keys = [[(s, key_of(e, s)) for s in e.settings] for e in self.methods]
        levels: Sequence[float | None] = self.config.vary.levels if self.config.vary else [None]
        jobs = []
        for dataset in self.datasets:
            scoring = self.scoring[dataset.name].key
            splits = [(split, _split_key(dataset, split)) for split in dataset.splits or ()]
            data_keys = [
                (level, split, digest(split_key, scoring, self._damage(level)))
                for level in levels
                for split, split_key in splits
            ]
            has_categories = any(is_nominal(column) for _, column in dataset.X.items())
            for method, settings in zip(self.methods, method_keys, strict=True):
                if dataset.name in method.spec.skip:
                    continue
                numbered = method.gets_positions and has_categories
                for (level, split, data_key), (setting, method_key) in product(data_keys, settings):
                    key = digest(data_key, method_key, numbered)[:32]
                    jobs.append(Job(dataset, method, split, setting, key, level))
        return jobs

    @cached_property
    def keys(self) -> set[str]:
        return {job.key for job in self.jobs}

    def job_groups(self, stored: Container[str]) -> list[JobGroup]:
        """The work left, largest tables first, so that no long job runs alone at the end."""
        together = {e.label for e in self.methods if e.swept and e.sweeps_in_one_fit()}
        size = {dataset.name: dataset.X.size for dataset in self.datasets}
        left = {job.key: job for job in self.jobs if job.key not in stored}
        jobs = sorted(left.values(), key=lambda job: -size[job.dataset.name])
        batches = groupby(jobs, lambda c: c.place if c.method.label in together else c.key)
        return [self._job(list(batch)) for _, batch in batches]

    def _job(self, jobs: list[Job]) -> JobGroup:
        dataset, method, split, *_ = jobs[0]
        settings, keys = [job.setting for job in jobs], [job.key for job in jobs]
        how = self.protocol, self.scoring[dataset.name], self._damage(jobs[0].level)
        return JobGroup(dataset.content_hash, method, split, settings, keys, *how)

    def _damage(self, level: float | None) -> Perturbation | None:
        """None at the plain level, whose jobs are those of a run without `vary`."""
        if not (vary := self.config.vary) or level is None or level == vary.plain:
            return None
        return Perturbation(vary.factor, level, vary.test_rows)


def _split_key(dataset: Dataset, split: Split) -> str:
    parts = (rows.astype("<i8").tobytes() for rows in (split.train, split.test))
    return digest(dataset.content_hash, [hashlib.sha256(part).hexdigest() for part in parts])


def make_plan(
    file: ConfigFile,
    write_model: ModelWriter | None,
    loaded: Dataset | None = None,
    read_model: ModelReader | None = None,
) -> Plan:
    """`loaded` spares reading the config's first data set again."""
    if not loaded:
        file, loaded = with_task(file)
    config, methods, own = file.config, read_methods(file, read_model), own_metrics(file)
    labels = [method.label for method in methods]
    with file.at("control"):
        control = config.control and find_name(config.control, labels, "methods")
    folds = 1 if config.cv.folds == LEAVE_ONE_OUT else config.cv.folds * config.cv.repeats
    _require_few_jobs(file, methods, folds * len(config.datasets))
    found = gather(file, own, loaded)
    _require_few_jobs(file, methods, sum(len(data.splits or ()) for data in found.datasets))
    names = [*found.scoring, *found.left_out]
    methods = [_with_skips(file, place, e, names) for place, e in enumerate(methods)]
    positives = {scoring.decision.positive for scoring in found.scoring.values()}
    resolved = {
        "positive": positives.pop() if len(positives) == 1 else config.positive,
        "methods": [e.spec.model_copy(update={"name": e.label}) for e in methods],
        "control": control,
        "metric": config.chosen_metric,
        "metrics": [entry for _, entry in config.own_metrics],
    }
    config, figures, remarks = resolve_published(file, config.model_copy(update=resolved), names)
    notices = [
        *_checked_model_files(file, methods, found.datasets),
        *found.cautions,
        *_notices(config, methods, found.datasets),
        *remarks,
        *found.notices,
    ]
    protocol = Protocol(
        config.cv.seed,
        config.chosen_metric,
        config.metric_table[config.chosen_metric].lower_is_better,
        config.cv.inner_folds,
        config.time_limit,
        keep_predictions="predictions" in config.keep or config.cv.folds == LEAVE_ONE_OUT,
        write_model=write_model if "models" in config.keep else None,
    )
    has_paths = any(entry.path or entry.test not in (None, "own") for entry in config.datasets)
    return Plan(
        source=file,
        config=config,
        datasets=found.datasets,
        methods=methods,
        protocol=protocol,
        scoring=found.scoring,
        left_out=found.left_out,
        notices=notices,
        background=found.background,
        published=figures,
        attachments=dict(_copies(file, config, methods, own)),
        origin=file.folder if has_paths else None,
    )


def _copies(
    file: ConfigFile,
    config: Config,
    methods: list[ConfiguredMethod],
    metrics: dict[str, UserFunction],
) -> Iterator[tuple[str, bytes]]:
    """All that the config names but the data, so that the folder can repeat the run."""
    code = [(entry.function, metrics[name].code) for name, entry in config.own_metrics]
    named: list[tuple[str, UserCode | None]] = [*code]
    for own in methods:
        named += [(own.spec.method, own.user_code), *zip(own.steps, own.step_code, strict=True)]
        named += [(str(own.spec.size), own.size.code)] if own.size else []
    for reference, found in named:
        folder = PurePosixPath(COPIES, copy_name(file_and_name(reference)[0])).parent
        yield from (
            (str(folder / n), text) for n, text in (found.modules.values() if found else ())
        )
    for method in methods:
        if method.saved_model:
            yield f"{COPIES}/{copy_name(method.spec.method)}", method.saved_model.content
    tables = [table.path for table in config.published.tables] if config.published else []
    for name in filter(None, [config.cv.splits, *tables]):
        if (path := file.path_of(name)).is_file():
            yield f"{COPIES}/{copy_name(name)}", path.read_bytes()


def _checked_model_files(
    file: ConfigFile, methods: list[ConfiguredMethod], datasets: list[Dataset]
) -> Iterator[str]:
    """Refuses one that does not suit a data set, and yields the doubts about the others."""
    for (place, method), dataset in product(enumerate(methods), datasets):
        if method.saved_model and dataset.name not in method.spec.skip:
            subject = f"{method.spec.method} on {dataset.name}"
            try:
                doubt = method.saved_model.check(dataset)
            except InputError as error:
                raise file.error(("methods", place), f"{subject}: {error}") from None
            if doubt:
                yield f"{subject}: {doubt}"


def _require_few_jobs(file: ConfigFile, methods: list[ConfiguredMethod], splits: int) -> None:
    levels = len(file.config.vary.levels) if file.config.vary else 1
    if sum(len(method.settings) for method in methods) * levels * splits > MAX_JOBS:
        raise file.error(["cv"], f"more than {MAX_JOBS:,} jobs; split the experiment.")


def _notices(
    config: Config, methods: list[ConfiguredMethod], datasets: list[Dataset]
) -> Iterable[str]:
    weighted = any(dataset.weights is not None for dataset in datasets)
    if blind := ", ".join(e.label for e in methods if weighted and not takes_weights(e.example())):
        yield f"Fitted without the weights, which they can't take: {blind}."
    if single := ", ".join(e.label for e in methods if e.sets == "prediction"):
        yield f"Scored with one class in each set, for want of a rule or probabilities: {single}."
    if (vary := config.vary) and vary.plain not in getattr(vary, vary.factor):
        yield f"{vary.factor} {vary.plain:g} is run too, since losses are measured against it."


def _with_skips(
    file: ConfigFile, place: int, method: ConfiguredMethod, datasets: list[str]
) -> ConfiguredMethod:
    """With the data sets that it skips spelt as the run spells them."""
    with file.at("methods", place, "skip"):
        skip = [find_name(name, datasets, "data sets") for name in method.spec.skip]
        if set(skip) == set(datasets):
            raise InputError("it skips every data set; remove the method instead.")
    return replace(method, spec=method.spec.model_copy(update={"skip": skip}))
