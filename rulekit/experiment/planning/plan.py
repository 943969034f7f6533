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
from rulekit.experiment.planning.datasets import gather, read_user_metrics, with_task
from rulekit.experiment.selection import Names, selected
from rulekit.methods.prepared import ignores_weights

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


class Selection(NamedTuple):
    datasets: list[str]
    methods: list[str]


@dataclass(frozen=True)
class Plan:
    """A config with its data loaded and split, and its methods checked.

    Attributes
    ----------
    source
        The config as it was read. `config` has its names, metric and control filled in.
    scoring
        How to score the answers, by the data set's name.
    left_out
        For each optional data set that can't be had, the reason.
    notices, background
        What to tell the user, the most important first; and what only describes a named data set.
    attachments
        Further files for the results folder, by their paths in it.
    origin
        The folder at which the data's paths start, if the config has any.
    selection
        The data sets and methods to compute, if not all.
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
    selection: Selection | None = None

    def chosen(self, methods: Names, datasets: Names) -> "Plan":
        """With the `selection` that --methods and --datasets ask for."""
        known = [*(dataset.name for dataset in self.datasets), *self.left_out]
        names = selected(datasets, known, "data sets")
        if names.keys() <= self.left_out.keys():
            raise InputError(self.left_out[next(iter(names))])
        labels = selected(methods, [method.label for method in self.methods], "methods")
        if any(name != shown for name, shown in (names | labels).items()):
            raise InputError("a run takes its names from the config; give NAME=SHOWN to `report`.")
        if not (methods or datasets):
            return self
        return replace(self, selection=Selection(list(names), list(labels)))

    def narrowed(self, stored: Container[str] = ()) -> "Plan":
        """The plan with only the selected jobs, and those that need no work.

        A method on a data set that is not selected stays in if all its keys are `stored`.
        """
        if not self.selection:
            return self
        names, labels = self.selection
        lacking = {job.place[:2] for job in self.jobs if job.key not in stored}
        skipped = {
            (name, label) for name, label in lacking if name not in names or label not in labels
        }
        methods = []
        for method in self.methods:
            skip = [*method.spec.skip, *(name for name, label in skipped if label == method.label)]
            methods.append(replace(method, spec=method.spec.model_copy(update={"skip": skip})))
        if not (plan := replace(self, methods=methods)).jobs:
            raise InputError("the config skips these methods on these data sets; choose others.")
        return plan

    @cached_property
    def jobs(self) -> list[Job]:
        """Every job with its key, in order of data set, method, level, split and setting."""
        method_keys = [self._keys_of_settings(method) for method in self.methods]
        levels: Sequence[float | None] = self.config.vary.levels if self.config.vary else [None]
        jobs = []
        for dataset in self.datasets:
            scoring = self.scoring[dataset.name].key
            splits = [(split, _split_key(dataset, split)) for split in dataset.splits or ()]
            data_keys = [
                (level, split, digest(split_key, scoring, self._perturbation(level)))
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

    def _keys_of_settings(self, method: ConfiguredMethod) -> list[tuple[dict[str, Any], str]]:
        """Each of the method's settings, with the part of a key that is the same on all data."""
        protocol = self.protocol
        tuning = (protocol.metric, protocol.lower_is_better, protocol.inner_folds)
        # A sweep saves no models, so it can't stand in for a method whose models are kept.
        lacks_model = bool(method.swept and protocol.write_model)
        shared = self._engine_key, protocol.seed, tuning if method.spec.tune else None, lacks_model
        return [(setting, digest(shared, method.key(setting))) for setting in method.settings]

    @cached_property
    def _engine_key(self) -> str:
        """Of the code and libraries that fit and score any method."""
        return digest(module_fingerprint(JobGroup.__module__), libraries_fingerprint())

    @cached_property
    def keys(self) -> set[str]:
        return {job.key for job in self.jobs}

    def job_groups(self, stored: Container[str]) -> list[JobGroup]:
        """The work left, largest tables first, so that no long job runs alone at the end."""
        in_one_fit = {method.label for method in self.methods if method.sweeps_in_one_fit()}
        size = {dataset.name: dataset.X.size for dataset in self.datasets}
        left = {job.key: job for job in self.jobs if job.key not in stored}
        largest_first = sorted(left.values(), key=lambda job: -size[job.dataset.name])

        def fit_of(job: Job) -> object:
            return job.place if job.method.label in in_one_fit else job.key

        return [self._group_of(list(jobs)) for _, jobs in groupby(largest_first, fit_of)]

    def _group_of(self, jobs: list[Job]) -> JobGroup:
        first = jobs[0]
        return JobGroup(
            data_hash=first.dataset.content_hash,
            method=first.method,
            split=first.split,
            settings=[job.setting for job in jobs],
            keys=[job.key for job in jobs],
            protocol=self.protocol,
            scoring=self.scoring[first.dataset.name],
            perturbation=self._perturbation(first.level),
        )

    def _perturbation(self, level: float | None) -> Perturbation | None:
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
    """Check the config, load and split its data, and gather the notices.

    `loaded` is the config's first data set, if the caller has read it already. `write_model` and
    `read_model` are passed in, since this package does not import the code for saved models.
    """
    if not loaded:
        file, loaded = with_task(file)
    config = file.config
    methods = read_methods(file, read_model)
    user_metrics = read_user_metrics(file)
    labels = [method.label for method in methods]
    with file.at("control"):
        control = config.control and find_name(config.control, labels, "methods")
    folds = 1 if config.cv.folds == LEAVE_ONE_OUT else config.cv.folds * config.cv.repeats
    # Once before the splits are made, which could fill the memory, and then with their real number.
    _require_few_jobs(file, methods, folds * len(config.datasets))
    found = gather(file, user_metrics, loaded)
    _require_few_jobs(file, methods, sum(len(data.splits or ()) for data in found.datasets))
    names = [*found.scoring, *found.left_out]
    methods = [_with_skips(file, place, method, names) for place, method in enumerate(methods)]
    positives = {scoring.decision.positive for scoring in found.scoring.values()}
    resolved = {
        "positive": positives.pop() if len(positives) == 1 else config.positive,
        "methods": [method.spec.model_copy(update={"name": method.label}) for method in methods],
        "control": control,
        "metric": config.chosen_metric,
        "metrics": [entry for _, entry in config.user_metrics],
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
        seed=config.cv.seed,
        metric=config.chosen_metric,
        lower_is_better=config.metric_table[config.chosen_metric].lower_is_better,
        inner_folds=config.cv.inner_folds,
        time_limit=config.time_limit,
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
        attachments=dict(_copies(file, config, methods, user_metrics)),
        origin=file.folder if has_paths else None,
    )


def _copies(
    file: ConfigFile,
    config: Config,
    methods: list[ConfiguredMethod],
    metrics: dict[str, UserFunction],
) -> Iterator[tuple[str, bytes]]:
    """Copies of the files that the config names, except the data, for repeating the run."""
    references: list[tuple[str, UserCode | None]] = [
        (entry.function, metrics[name].code) for name, entry in config.user_metrics
    ]
    for method in methods:
        references.append((method.spec.method, method.user_code))
        references += zip(method.steps, method.step_code, strict=True)
        if method.size:
            references.append((str(method.spec.size), method.size.code))
    for reference, code in references:
        if code:
            folder = PurePosixPath(COPIES, copy_name(file_and_name(reference)[0])).parent
            for path, source in code.modules.values():
                yield str(folder / path), source
    for method in methods:
        if method.saved_model:
            yield f"{COPIES}/{copy_name(method.spec.method)}", method.saved_model.content
    tables = [table.path for table in config.published.tables] if config.published else []
    for name in filter(None, [config.cv.splits, *tables]):
        if (named_file := file.path_of(name)).is_file():
            yield f"{COPIES}/{copy_name(name)}", named_file.read_bytes()


def _checked_model_files(
    file: ConfigFile, methods: list[ConfiguredMethod], datasets: list[Dataset]
) -> Iterator[str]:
    """Refuse a model file that does not suit a data set, and yield any doubts about the others."""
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
    if weighted := [dataset for dataset in datasets if dataset.weights is not None]:
        unweighted = [
            method.label
            for method in methods
            if any(ignores_weights(method.example(), dataset) for dataset in weighted)
        ]
        if unweighted:
            yield f"Fitted without the weights, which they can't take: {', '.join(unweighted)}."
    if single := ", ".join(method.label for method in methods if method.sets == "prediction"):
        yield f"Scored with one class in each set, for want of a rule or probabilities: {single}."
    if (vary := config.vary) and vary.plain not in getattr(vary, vary.factor):
        yield f"{vary.factor} {vary.plain:g} is run too, since losses are measured against it."


def _with_skips(
    file: ConfigFile, place: int, method: ConfiguredMethod, datasets: list[str]
) -> ConfiguredMethod:
    """The method, with the names under its `skip` spelt as the data sets' are."""
    with file.at("methods", place, "skip"):
        skip = [find_name(name, datasets, "data sets") for name in method.spec.skip]
        if set(skip) == set(datasets):
            raise InputError("it skips every data set; remove the method instead.")
    return replace(method, spec=method.spec.model_copy(update={"skip": skip}))
