"""Everything that a run will do, checked before any of it starts."""

import hashlib
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from rulekit.data import Dataset, Split
from rulekit.errors import suggest
from rulekit.experiment.cells.cell import Job, ModelWriter, Protocol
from rulekit.experiment.cells.entrant import Entrant, read_entrants
from rulekit.experiment.cells.source_code import digest, libraries_fingerprint, module_fingerprint
from rulekit.experiment.config.file import ConfigFile
from rulekit.experiment.config.keys import Config
from rulekit.experiment.manifest import PublishedFigures
from rulekit.experiment.metrics import scores_of
from rulekit.experiment.planning.claims_plan import resolve_published
from rulekit.experiment.planning.gathering import gather
from rulekit.methods.prepared import takes_weights
from rulekit.methods.table import canonical_name

MAX_CELLS = 2_000_000
ATTACHMENTS = SAVED_CONFIG, SAVED_DATA = "config.yaml", "data.parquet"

Notify = Callable[[str], None]


class Row(NamedTuple):
    """A line of folds.csv: one cell or, for a sweep, the cells of all its values."""

    dataset: Dataset
    entrant: Entrant
    split: Split
    keys: list[str]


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
    attachments: dict[str, bytes] = field(default_factory=dict)
    published: PublishedFigures = field(default_factory=dict)

    @cached_property
    def rows(self) -> list[Row]:
        shared = (module_fingerprint(Job.__module__), libraries_fingerprint(), self.protocol.seed)
        tuning = (self.protocol.metric, self.protocol.inner_folds)
        method_keys = [
            [digest(shared, e.key(s), tuning if e.spec.tune else None) for s in e.settings]
            for e in self.entrants
        ]
        rows = []
        for dataset in self.datasets:
            splits = [(split, _split_key(dataset, split)) for split in dataset.splits or ()]
            for entrant, keys in zip(self.entrants, method_keys, strict=True):
                if dataset.name.casefold() in map(str.casefold, entrant.spec.skip):
                    continue
                rows += [
                    Row(dataset, entrant, split, [_cell_key(split_key, key) for key in keys])
                    for split, split_key in splits
                ]
        return rows

    @cached_property
    def keys(self) -> set[str]:
        return {key for row in self.rows for key in row.keys}

    def jobs(self, stored: Container[str]) -> list[Job]:
        """The work left, largest tables first, so that no long cell runs alone at the end."""
        together = {e.label for e in self.entrants if e.swept and e.sweeps_in_one_fit()}
        size = {dataset.name: dataset.X.size for dataset in self.datasets}
        taken: set[str] = set()
        jobs = []
        for dataset, entrant, split, keys in sorted(self.rows, key=lambda r: -size[r.dataset.name]):
            cells = zip(keys, entrant.settings, strict=True)
            left = {key: s for key, s in cells if key not in stored and key not in taken}
            taken.update(left)
            batches = [list(left)] if left and entrant.label in together else [[k] for k in left]
            jobs += [
                Job(dataset.content_hash, entrant, split, [left[k] for k in b], b, self.protocol)
                for b in batches
            ]
        return jobs


def _split_key(dataset: Dataset, split: Split) -> str:
    parts = (rows.astype("<i8").tobytes() for rows in (split.train, split.test))
    return digest(dataset.content_hash, [hashlib.sha256(part).hexdigest() for part in parts])


def _cell_key(split_key: str, method_key: str) -> str:
    return hashlib.sha256((split_key + method_key).encode()).hexdigest()[:32]


def make_plan(
    file: ConfigFile, write_model: ModelWriter | None, loaded: Dataset | None = None
) -> Plan:
    """`loaded` spares reading the config's only data set again."""
    entrants = read_entrants(file)
    metric = _metric(file)
    config = file.config.model_copy(
        update={
            "methods": [e.spec.model_copy(update={"name": e.label}) for e in entrants],
            "control": _control(file, entrants),
            "metric": metric,
        }
    )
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
    if any(dataset.weights is not None for dataset in datasets):
        built = {e.label: e.build(e.settings[0] | e.candidates[0], 0) for e in entrants}
        if blind := ", ".join(label for label, made in built.items() if not takes_weights(made)):
            notices.append(f"Fitted without the weights, which they can't take: {blind}.")
    names = [*(dataset.name for dataset in datasets), *left_out]
    _check_skips(file, names)
    published, figures, remarks = resolve_published(file, config, names)
    config = config.model_copy(update={"published": published})
    notices += remarks
    return Plan(config, datasets, entrants, protocol, left_out, notices, published=figures)


def _check_skips(file: ConfigFile, datasets: list[str]) -> None:
    known = {name.casefold() for name in datasets}
    for place, method in enumerate(file.config.methods):
        for name in method.skip:
            if name.casefold() not in known:
                problem = f"{name!r} is not among the data sets; {suggest(name, datasets)}"
                raise file.error(("methods", place, "skip"), problem)
        if known <= set(map(str.casefold, method.skip)):
            problem = "it skips every data set; remove the method instead."
            raise file.error(("methods", place, "skip"), problem)


def _metric(file: ConfigFile) -> str:
    task, metric = file.config.task, file.config.metric
    if metric and metric not in scores_of(task):
        problem = f"{task} has no score {metric!r}; {suggest(metric, scores_of(task))}"
        raise file.error(["metric"], problem)
    return file.config.chosen_metric


def _control(file: ConfigFile, entrants: list[Entrant]) -> str | None:
    if (control := file.config.control) is None:
        return None
    labels = {entrant.label.casefold(): entrant.label for entrant in entrants}
    if label := labels.get(control.casefold()) or labels.get(canonical_name(control)):
        return label
    problem = f"{control!r} is not among the methods; {suggest(control, labels.values())}"
    raise file.error(["control"], problem)
