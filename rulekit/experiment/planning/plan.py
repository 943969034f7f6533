"""Everything that a run will do, checked before any of it starts."""

import hashlib
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from rulekit.data import Dataset, Split
from rulekit.errors import InputError, suggest
from rulekit.experiment.cells.cell import Job, ModelWriter, Protocol
from rulekit.experiment.cells.entrant import Entrant, read_entrants
from rulekit.experiment.cells.source_code import digest, libraries_fingerprint, module_fingerprint
from rulekit.experiment.config.file import ConfigFile
from rulekit.experiment.config.keys import Config
from rulekit.experiment.config.values import find_name
from rulekit.experiment.manifest import PublishedFigures
from rulekit.experiment.metrics import scores_of
from rulekit.experiment.planning.claims_plan import resolve_published
from rulekit.experiment.planning.gathering import gather
from rulekit.methods.prepared import takes_weights

MAX_CELLS = 2_000_000
ATTACHMENTS = SAVED_CONFIG, SAVED_DATA = "config.yaml", "data.parquet"

Notify = Callable[[str], None]


class Cell(NamedTuple):
    """One method on one split. `setting` has the value of its swept parameter, if any."""

    dataset: Dataset
    entrant: Entrant
    split: Split
    setting: dict[str, Any]
    key: str

    @property
    def place(self) -> tuple[str, str, int, int]:
        """Its line of folds.csv, which the cells of a sweep share."""
        return self.dataset.name, self.entrant.label, self.split.repeat, self.split.fold


@dataclass(frozen=True)
class Plan:
    """Each of `datasets` has its `splits`. `left_out` gives the reason for each optional one.

    `attachments` are files for the results folder, which later runs never remove.
    """

    config: Config
    datasets: list[Dataset]
    entrants: list[Entrant]
    protocol: Protocol
    left_out: dict[str, str]
    notices: list[str]
    published: PublishedFigures
    attachments: dict[str, bytes] = field(default_factory=dict)

    @cached_property
    def cells(self) -> list[Cell]:
        """By data set, method, split and setting."""
        shared = (module_fingerprint(Job.__module__), libraries_fingerprint(), self.protocol.seed)
        tuning = (self.protocol.metric, self.protocol.inner_folds)
        method_keys = [
            [(s, digest(shared, e.key(s), tuning if e.spec.tune else None)) for s in e.settings]
            for e in self.entrants
        ]
        split_keys = [[(s, _split_key(d, s)) for s in d.splits or ()] for d in self.datasets]
        return [
            Cell(dataset, entrant, split, setting, digest(split_key, method_key)[:32])
            for dataset, splits in zip(self.datasets, split_keys, strict=True)
            for entrant, settings in zip(self.entrants, method_keys, strict=True)
            if dataset.name not in entrant.spec.skip
            for split, split_key in splits
            for setting, method_key in settings
        ]

    @cached_property
    def keys(self) -> set[str]:
        return {cell.key for cell in self.cells}

    def jobs(self, stored: Container[str]) -> list[Job]:
        """The work left, largest tables first, so that no long cell runs alone at the end."""
        together = {e.label for e in self.entrants if e.swept and e.sweeps_in_one_fit()}
        size = {dataset.name: dataset.X.size for dataset in self.datasets}
        left = {cell.key: cell for cell in self.cells if cell.key not in stored}
        cells = sorted(left.values(), key=lambda cell: -size[cell.dataset.name])
        jobs = []
        for _, batch in groupby(cells, lambda c: c.place if c.entrant.label in together else c.key):
            (dataset, *_), (entrant, *_), (split, *_), settings, keys = zip(*batch, strict=True)
            jobs.append(Job(dataset.content_hash, entrant, split, settings, keys, self.protocol))
        return jobs


def _split_key(dataset: Dataset, split: Split) -> str:
    parts = (rows.astype("<i8").tobytes() for rows in (split.train, split.test))
    return digest(dataset.content_hash, [hashlib.sha256(part).hexdigest() for part in parts])


def make_plan(
    file: ConfigFile, write_model: ModelWriter | None, loaded: Dataset | None = None
) -> Plan:
    """`loaded` spares reading the config's only data set again."""
    config, entrants = file.config, read_entrants(file)
    if (metric := config.chosen_metric) not in (scores := scores_of(config.task)):
        problem = f"{config.task} has no score {metric!r}; {suggest(metric, scores)}"
        raise file.error(["metric"], problem)
    labels = [entrant.label for entrant in entrants]
    with file.at("control"):
        control = config.control and find_name(config.control, labels, "methods")
    protocol = Protocol(
        config.cv.seed,
        metric,
        config.cv.inner_folds,
        config.time_limit,
        keep_predictions="predictions" in config.keep,
        write_model=write_model if "models" in config.keep else None,
    )
    settings = sum(len(entrant.settings) for entrant in entrants)
    if settings * config.cv.folds * config.cv.repeats * len(config.datasets) > MAX_CELLS:
        raise file.error(["cv"], f"more than {MAX_CELLS:,} cells; split the experiment.")
    datasets, left_out, notices = gather(file, loaded)
    weighted = any(dataset.weights is not None for dataset in datasets)
    if blind := ", ".join(e.label for e in entrants if weighted and not takes_weights(e.example())):
        notices.append(f"Fitted without the weights, which they can't take: {blind}.")
    names = [*(dataset.name for dataset in datasets), *left_out]
    entrants = [_with_skips(file, place, e, names) for place, e in enumerate(entrants)]
    methods = [e.spec.model_copy(update={"name": e.label}) for e in entrants]
    config = config.model_copy(update={"methods": methods, "control": control, "metric": metric})
    config, figures, remarks = resolve_published(file, config, names)
    return Plan(config, datasets, entrants, protocol, left_out, notices + remarks, figures)


def _with_skips(file: ConfigFile, place: int, entrant: Entrant, datasets: list[str]) -> Entrant:
    """With the data sets that it skips spelt as the run spells them."""
    with file.at("methods", place, "skip"):
        skip = [find_name(name, datasets, "data sets") for name in entrant.spec.skip]
        if set(skip) == set(datasets):
            raise InputError("it skips every data set; remove the method instead.")
    return replace(entrant, spec=entrant.spec.model_copy(update={"skip": skip}))
