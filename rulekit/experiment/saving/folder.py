"""Writing a results folder: one run at a time, and never over a file that is not rulekit's."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import filelock
import numpy as np
import pandas as pd

from rulekit.atomic import atomic_write
from rulekit.data import Dataset, write_csv
from rulekit.data.dataset import is_nominal
from rulekit.errors import InputError
from rulekit.experiment import manifest as manifests
from rulekit.experiment.cells.splits import ratio_of_test_to_training, splits_digest
from rulekit.experiment.config.keys import file_safe
from rulekit.experiment.manifest import DatasetRecord, Manifest
from rulekit.experiment.planning.plan import ATTACHMENTS, Plan
from rulekit.experiment.planning.split_file import splits_table
from rulekit.experiment.results import Results
from rulekit.experiment.saving.store import Store
from rulekit.experiment.saving.tables import Outcomes, place_columns, predictions_table, tables

_TABLES = ("folds", "timings", "sweeps", "tuning", "search")
_STEP_TABLES = ("steps", "columns", "columns_kept", "rows_kept")
_STATS, _SPLITS, _SWEEP_FIGURE = "stats.json", "splits.csv", "sweeps.png"

DrawSweeps = Callable[[Results, Path], None]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make the folder and keep other runs out. The system lifts the lock if this one is killed."""
    with ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(path / ".lock", timeout=0))
        except filelock.Timeout:
            raise InputError(f"{path}: another run is using it; wait, or set --out.") from None
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; choose another --out.") from None
        yield


class Folder:
    """The place for one plan's results. Making one changes nothing on disk."""

    def __init__(self, path: Path, plan: Plan, store: Store) -> None:
        self.path, self._plan, self._store = path, plan, store
        has_manifest = (path / manifests.FILE_NAME).exists()
        self.previous = manifests.read_manifest(path) if has_manifest else None
        # The store also knows of a run that was stopped before its manifest.
        self._own = {*(self.previous.files if self.previous else ()), *(store.note("files") or ())}
        self._stems = _file_stems(dataset.name for dataset in plan.datasets)

    def check(self, force: bool) -> None:
        name = self._plan.config.name
        holder = self._store.note("name") or (self.previous and self.previous.config.name)
        if holder and holder != name and not force:
            remedy = "choose another --out, or replace them with --force"
            raise InputError(
                f"{self.path}: holds the results of {holder!r}, not {name!r}; {remedy}."
            )
        for file in [*self._table_files(), *self._other_files(), *self._model_files()]:
            if file not in self._own and (self.path / file).exists():
                remedy = "move it away, or choose another --out"
                raise InputError(f"{self.path / file}: not written by rulekit; {remedy}.")

    def manifest(self, files: Iterable[str] = ()) -> Manifest:
        plan = self._plan
        return Manifest(
            config=plan.config,
            datasets=[self._record(dataset) for dataset in plan.datasets],
            left_out=plan.left_out,
            code={entrant.label: entrant.code_fingerprint[:12] for entrant in plan.entrants},
            parameters={own.label: own.parameters(plan.protocol.seed) for own in plan.entrants},
            origin=_way_from(self.path, plan.origin) if plan.origin else "",
            versions=manifests.installed_versions(),
            published=plan.published,
            files=sorted(files),
        )

    def write(self, outcomes: Outcomes, draw_sweeps: DrawSweeps) -> Results:
        made = tables(self._plan, outcomes, self._store.predictions)
        writers = {name: partial(write_csv, table) for name, table in made}
        for file, key in self._model_files().items():
            if outcomes[key].status == "ok" and self._store.model(key):
                writers[file] = partial(self._write_model, key)
        for dataset in self._plan.datasets:
            if kept := self._predictions_file(dataset):
                writers[kept] = partial(self._write_predictions, dataset, outcomes)
        if "splits" in self._plan.config.keep:
            writers[_SPLITS] = partial(write_csv, splits_table(self._plan.datasets))
        for file, content in self._plan.attachments.items():
            writers[file] = partial(_write_bytes, content)
        # Earlier attachments stay, since this very run may have been started from them.
        files = {*writers, *self._other_files(), *(self._own & set(ATTACHMENTS))}
        self._store.set_note("files", sorted(self._own | files))
        # Without a manifest, nobody takes a mix of old and new tables for a finished run.
        self._remove([manifests.FILE_NAME, _STATS, *(self._own - files)])
        for file, write in writers.items():
            write(self.path / file)
        _write_bytes(self.manifest(files).text().encode(), self.path / manifests.FILE_NAME)
        results = Results(self.path)
        statistics = json.dumps(results.statistics(), indent=2, allow_nan=False)
        _write_bytes(f"{statistics}\n".encode(), self.path / _STATS)
        if _SWEEP_FIGURE in files:
            draw_sweeps(results, self.path / _SWEEP_FIGURE)
        self._store.set_note("files", sorted(files))
        return results

    def _table_files(self) -> list[str]:
        """Those that this run may write."""
        config = self._plan.config
        metrics = [name for name in config.metric_table if name != "cost" or config.has_cost]
        names = {*_TABLES, *metrics, *["levels"] * bool(config.vary)} - {*_STEP_TABLES}
        names |= {*_STEP_TABLES} if any(own.steps for own in config.methods) else set()
        return [f"{name}.csv" for name in sorted(names)]

    def _other_files(self) -> list[str]:
        plan = self._plan
        files = [_STATS, *plan.attachments]
        files += filter(None, map(self._predictions_file, plan.datasets))
        files += [_SPLITS] if "splits" in plan.config.keep else []
        return files + [_SWEEP_FIGURE] * any(cell.setting for cell in plan.cells)

    def _predictions_file(self, dataset: Dataset) -> str | None:
        kept = "predictions" in self._plan.config.keep
        return f"predictions/{self._stems[dataset.name]}.csv" if kept else None

    def _model_files(self) -> dict[str, str]:
        """The key of the cell behind each."""
        if not self._plan.protocol.write_model:
            return {}
        methods = _file_stems(entrant.label for entrant in self._plan.entrants)
        vary, files = self._plan.config.vary, {}
        for dataset, entrant, split, _, key, level in self._plan.cells:
            if not entrant.swept:
                folder = f"models/{self._stems[dataset.name]}/{methods[entrant.label]}"
                damage = f"-{vary.factor}{level:.8g}" if vary and level != vary.plain else ""
                files[f"{folder}/repeat{split.repeat}-fold{split.fold}{damage}.json"] = key
        return files

    def _record(self, dataset: Dataset) -> DatasetRecord:
        return DatasetRecord(
            name=dataset.name,
            source=dataset.source,
            content_hash=dataset.content_hash,
            rows=len(dataset.y),
            features=dataset.X.shape[1],
            target=str(dataset.y.name),
            classes=list(dataset.y.cat.categories) if is_nominal(dataset.y) else [],
            splits=len(dataset.splits or ()),
            splits_hash=splits_digest(dataset.splits or ()),
            tested_rows=len(np.unique(np.concatenate([s.test for s in dataset.splits or ()]))),
            test_train_ratio=ratio_of_test_to_training(dataset.splits or ()),
            overlap=dataset.overlap,
            predictions=self._predictions_file(dataset),
        )

    def _write_model(self, key: str, path: Path) -> None:
        _write_bytes(self._store.model(key).encode(), path)

    def _write_predictions(self, dataset: Dataset, outcomes: Outcomes, path: Path) -> None:
        parts = [
            predictions_table(cell, self._store.predictions(cell.key))
            for cell in self._plan.cells
            if cell.dataset is dataset and outcomes[cell.key].status == "ok"
        ]
        header = [*place_columns(self._plan), "row", "actual", "prediction"]
        write_csv(pd.concat(parts) if parts else pd.DataFrame(columns=header), path)

    def _remove(self, files: Iterable[str]) -> None:
        for file in map(Path, files):
            if not (self.path / file).resolve().is_relative_to(self.path.resolve()):
                continue
            with suppress(OSError):  # it is gone already, or its folder holds more
                (self.path / file).unlink()
                for parent in file.parents[:-1]:
                    (self.path / parent).rmdir()


def _way_from(folder: Path, to: Path) -> str:
    with suppress(ValueError):  # on another drive
        return Path(os.path.relpath(to.resolve(), folder.resolve())).as_posix()
    return ""


def _write_bytes(content: bytes, path: Path) -> None:
    with atomic_write(path, "wb") as stream:
        stream.write(content)


def _file_stems(names: Iterable[str]) -> dict[str, str]:
    """A file name for each name, distinct even where letter case does not count."""
    stems: dict[str, str] = {}
    for name in names:
        stem = file_safe(name)
        while stem.casefold() in map(str.casefold, stems.values()):
            stem += "_"
        stems[name] = stem
    return stems
