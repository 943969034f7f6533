"""Writing a results folder: one run at a time, and never over a file that is not rulekit's."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import pandas as pd

from rulekit.data import Dataset, write_csv
from rulekit.data.atomic import atomic_write
from rulekit.data.dataset import is_nominal
from rulekit.errors import InputError
from rulekit.experiment import manifest as manifests
from rulekit.experiment import notices
from rulekit.experiment.config.file import COPIES, SAVED_CONFIG, copy_name
from rulekit.experiment.config.keys import FORMAT_VERSION, file_safe
from rulekit.experiment.config.values import yaml_text
from rulekit.experiment.jobs.source_code import file_and_name
from rulekit.experiment.manifest import DatasetRecord, Manifest
from rulekit.experiment.planning.plan import SAVED_DATA, Plan
from rulekit.experiment.planning.splits import (
    ratio_of_test_to_training,
    splits_digest,
    splits_table,
)
from rulekit.experiment.results import Results
from rulekit.experiment.saving.kept import CannotKeep, Kept
from rulekit.experiment.saving.store import Store
from rulekit.experiment.saving.tables import Outcomes, place_columns, predictions_table, tables
from rulekit.presentation.wording import listed

# The config.yaml of a results folder: the run's config, with paths that start at that folder.


_HEADING = """\
# The config of these results. To add a method, list it under `methods` and run
#   rulekit run FOLDER/config.yaml --methods NAME
# Paths start at this folder. Once you edit this file, no run replaces it.
"""


def config_text(plan: Plan, out: Path) -> str:
    config = plan.source.config
    if config.published and config.published.claims_of:
        config = config.model_copy(update={"published": plan.config.published})
    content = {"format_version": FORMAT_VERSION, "name": config.name, "task": config.task}
    given = config.model_dump(mode="json", exclude_defaults=True)
    content |= {key: value for key, value in given.items() if key not in content}
    datasets = (_dataset(entry, plan, out) for entry in given["datasets"])
    content["datasets"] = [_shortened(entry, "name") for entry in datasets]
    for method in given["methods"]:
        for entry in (method, *method.get("steps", ())):
            _point_to_copies(entry, ("method", "step", "size"), plan)
    content["methods"] = [_shortened(entry, "method") for entry in given["methods"]]
    for entry in (content, *given.get("metrics", ())):
        _point_to_copies(entry, ("metric", "function"), plan)
    files = [(given.get("cv", {}), "splits")]
    files += [(table, "path") for table in given.get("published", {}).get("tables", ())]
    for entry, key in files:
        if key in entry and (copy := f"{COPIES}/{copy_name(entry[key])}") in plan.attachments:
            entry[key] = copy
    # A line for each method, however short, leaves room to add one.
    return _HEADING + yaml_text(content, long_lists=("datasets", "methods"))


def text_hash(content: bytes) -> str:
    """The same after git has changed the line ends."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _dataset(entry: dict[str, Any], plan: Plan, out: Path) -> dict[str, Any]:
    base, name = plan.source.folder, entry.get("name", "")
    # A bare name may be that of a folder of partitions.
    is_bare = "path" not in entry and "dataset" not in entry
    if is_bare and any(d.source.startswith(name) for d in plan.datasets) and (base / name).is_dir():
        entry = entry | {"path": name}
    for key in ("path", "test"):
        path = entry.get(key)
        is_file = path and (key, path.strip().lower()) != ("test", "own")
        if path and is_file and not Path(path).expanduser().is_absolute():
            entry[key] = way_from(out, base / path)
    return entry


def way_from(folder: Path, to: Path) -> str:
    try:
        return Path(os.path.relpath(to.resolve(), folder.resolve())).as_posix()
    except ValueError:  # on another drive
        return to.resolve().as_posix()


def _point_to_copies(entry: dict[str, Any], keys: tuple[str, ...], plan: Plan) -> None:
    """Make each reference to a user's code or model file name the folder's copy of it."""
    for key in entry.keys() & keys:
        if (copy := f"{COPIES}/{copy_name(entry[key])}") in plan.attachments:  # a model file
            entry[key] = copy
            continue
        file, name = file_and_name(entry[key])
        if (copy := f"{COPIES}/{copy_name(file)}") in plan.attachments:
            entry[key] = f"{copy}:{name}"


def _shortened(entry: dict[str, Any], main_key: str) -> Any:
    return entry[main_key] if entry.keys() == {main_key} else entry


_TABLES = ("folds", "timings", "sweeps", "tuning", "search", "rejection")
_STEP_TABLES = ("steps", "columns", "columns_kept", "rows_kept")
_STATS, _SPLITS, _SWEEP_FIGURE = "stats.json", "splits.csv", "sweeps.png"
# New files are written to the first. It is then renamed the second, which means that it is whole.
_WRITING, _WRITTEN = ".writing", ".written"

DrawSweeps = Callable[[Results, Path], None]
# By a file's name, what writes it to a given path.
Writers = dict[str, Callable[[Path], None]]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make the folder and keep other runs out. The system lifts the lock if this one is killed."""
    with ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(path / ".lock", timeout=0))
            _put_in_place(path)
        except filelock.Timeout:
            raise InputError(f"{path}: another run is using it; wait, or set --out.") from None
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; choose another --out.") from None
        yield


def _put_in_place(path: Path) -> None:
    """Move a run's new files over the old ones. If that is cut short, the next run ends it."""
    shutil.rmtree(path / _WRITING, ignore_errors=True)
    written = path / _WRITTEN
    if (manifest := written / manifests.FILE_NAME).is_file():
        # Without a manifest, nobody takes a mix of old and new tables for a finished run.
        for name in (manifests.FILE_NAME, _STATS):
            (path / name).unlink(missing_ok=True)
        files = [file for file in written.rglob("*") if file.is_file() and file != manifest]
        for file in (*files, manifest):
            target = path / file.relative_to(written)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
    shutil.rmtree(written, ignore_errors=True)


class Folder:
    """The place for one plan's results. Making one changes nothing on disk.

    It refuses a folder in which the run would overwrite or lose something. `force` takes over
    that of another config.
    """

    def __init__(self, path: Path, plan: Plan, store: Store, *, force: bool) -> None:
        self.path, self._plan, self._store = path, plan, store
        has_manifest = (path / manifests.FILE_NAME).exists()
        self.previous = manifests.read_manifest(path) if has_manifest else None
        # The store also knows of a run that was stopped before its manifest.
        self._own = {*(self.previous.files if self.previous else ()), *(store.note("files") or ())}
        self._stems = _file_stems(dataset.name for dataset in plan.datasets)
        self._runs_own_config = plan.source.path is not None and (
            plan.source.path.resolve() == (path / SAVED_CONFIG).resolve()
        )
        self.summary = ""
        self._check(force)
        self.manifest = self._manifest()
        self.kept = self._kept(force)

    def _check(self, force: bool) -> None:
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

    def _kept(self, force: bool) -> Kept:
        plan, name = self._plan, self._plan.config.name
        earlier = (
            Results(self.path) if self.previous and self.previous.config.name == name else None
        )
        try:
            is_partial = plan.selection or plan.left_out
            if is_partial and not self.previous and (self.path / "folds.csv").exists():
                raise CannotKeep(f"its {manifests.FILE_NAME} is missing")
            return Kept(plan, self.manifest, earlier)
        except InputError as error:
            if force and not plan.selection:
                return Kept(plan, self.manifest, None)
            cause = str(error) if isinstance(error, CannotKeep) else "a table of it is damaged"
            if plan.selection:
                part, remedy = "this part of the config", "run the whole config"
            else:
                part, remedy = f"a run without {listed(plan.left_out)}", "drop them with --force"
            raise InputError(
                f"{self.path}: {part} would lose the other scores there, since {cause}; "
                f"{remedy}, or choose another --out."
            ) from None

    @property
    def holds_edited_config(self) -> bool:
        """Whether config.yaml has a user's changes, and is not what this run was started from."""
        return not (self._runs_own_config or self._may_write_config())

    def _may_write_config(self) -> bool:
        if self._runs_own_config:
            return False
        if not (file := self.path / SAVED_CONFIG).exists():
            return True
        if self.previous and self.previous.format_version < 4:  # it told users to edit a copy
            return SAVED_CONFIG in self.previous.files
        as_written = [text_hash(config_text(self._plan, self.path).encode())]
        as_written += [self.previous.config_hash] if self.previous else []
        return file.is_file() and text_hash(file.read_bytes()) in as_written

    def _manifest(self) -> Manifest:
        """That of the plan alone, without its files."""
        plan = self._plan
        user_code = {method.label: method.user_code_hash for method in plan.methods}
        return Manifest(
            config=plan.config,
            datasets=[self._record(dataset) for dataset in plan.datasets],
            left_out=plan.left_out,
            code={method.label: method.code_fingerprint[:12] for method in plan.methods},
            user_code={label: code for label, code in user_code.items() if code},
            parameters={own.label: own.parameters(plan.protocol.seed) for own in plan.methods},
            origin=way_from(self.path, plan.origin) if plan.origin else "",
            versions=manifests.installed_versions(),
            published=plan.published,
            files=[],
        )

    def write(self, outcomes: Outcomes, notice_text: str, draw_sweeps: DrawSweeps) -> Results:
        """Also sets `summary`, a line on how the scores stand to the folder's earlier ones."""
        plan, kept = self._plan, self.kept
        made = dict(tables(plan, outcomes, self._store.predictions))
        checked, moved = kept.checked_against(made[f"{plan.config.chosen_metric}.csv"])
        provenance = kept.provenance(changed_methods={method for _, method in moved.index})
        self.summary = kept.summary(checked, moved, provenance)
        if "splits" in plan.config.keep:
            made[_SPLITS] = splits_table(plan.datasets)
        writers: Writers = {
            name: partial(write_csv, table) for name, table in kept.merged(made).items()
        }
        writers |= self._bulky_writers(outcomes)
        contents = self._attachments()
        if notice_text:
            contents[notices.FILE_NAME] = notice_text.encode(errors="replace")
        config_hash = self.previous.config_hash if self.previous else ""
        if self._may_write_config():
            contents[SAVED_CONFIG] = config_text(plan, self.path).encode()
            config_hash = text_hash(contents[SAVED_CONFIG])
        writers |= {file: partial(_write_bytes, content) for file, content in contents.items()}
        files = {*writers, _STATS, *self._files_that_stay(SAVED_CONFIG in writers)}
        files |= {_SWEEP_FIGURE} if "sweeps.csv" in files else set()
        names = [record.name for record in kept.records]
        update = {
            "datasets": kept.records,
            "left_out": {name: why for name, why in plan.left_out.items() if name not in names},
            "kept": provenance,
            "config_hash": config_hash,
            "files": sorted(files),
        }
        manifest = self.manifest.model_copy(update=update)
        writers[manifests.FILE_NAME] = partial(_write_bytes, manifest.text().encode())
        self._store.set_note("files", sorted(self._own | files))
        self._replace_files(writers)
        self._remove(self._own - files - {SAVED_CONFIG})
        results = Results(self.path)
        statistics = json.dumps(results.statistics(), indent=2, allow_nan=False)
        _write_bytes(f"{statistics}\n".encode(), self.path / _STATS)
        if _SWEEP_FIGURE in files:
            draw_sweeps(results, self.path / _SWEEP_FIGURE)
        self._store.set_note("files", sorted(files))
        return results

    def _replace_files(self, writers: Writers) -> None:
        """All or none, so that a run that is stopped leaves the earlier scores whole."""
        try:
            for file, write in writers.items():
                write(self.path / _WRITING / file)
            (self.path / _WRITING).rename(self.path / _WRITTEN)
            _put_in_place(self.path)
        except OSError as error:
            raise InputError(f"{self.path}: cannot write to it: {error.strerror}.") from None
        finally:
            shutil.rmtree(self.path / _WRITING, ignore_errors=True)

    def _bulky_writers(self, outcomes: Outcomes) -> Writers:
        """Models and predictions, which are read from the store one at a time."""
        writers: Writers = {}
        for file, key in self._model_files().items():
            if outcomes[key].status == "ok" and self._store.model(key):
                writers[file] = partial(self._write_model, key)
        for dataset in self._plan.datasets:
            if predictions := self._predictions_file(dataset):
                writers[predictions] = partial(self._write_predictions, dataset, outcomes)
        return writers

    def _attachments(self) -> dict[str, bytes]:
        """The folder's own config names the copies themselves, which need no second copy."""
        return {
            file: content
            for file, content in self._plan.attachments.items()
            if not (self._runs_own_config and file.startswith(f"{COPIES}/{COPIES}/"))
        }

    def _files_that_stay(self, writes_config: bool) -> set[str]:
        """The kept scores' models, and what this run or an edited config may be started from."""
        folders = [] if writes_config else [f"{COPIES}/"]
        if self.previous:
            datasets = _file_stems(record.name for record in self.previous.datasets)
            methods = _file_stems(spec.name or spec.method for spec in self.previous.config.methods)
            folders += [f"models/{datasets[d]}/{methods[m]}/" for d, m in self.kept.pairs]
        starts = tuple(folders)
        return {file for file in self._own if file == SAVED_DATA or file.startswith(starts)}

    def _table_files(self) -> list[str]:
        """Those that this run may write."""
        config = self._plan.config
        metrics = [name for name in config.metric_table if name not in config.unscored]
        names = {*_TABLES, *metrics, *["levels"] * bool(config.vary)} - {*_STEP_TABLES}
        names |= {*_STEP_TABLES} if any(own.steps for own in config.methods) else set()
        return [f"{name}.csv" for name in sorted(names)]

    def _other_files(self) -> list[str]:
        plan = self._plan
        files = [_STATS, notices.FILE_NAME, *self._attachments()]
        files += filter(None, map(self._predictions_file, plan.datasets))
        files += [_SPLITS] if "splits" in plan.config.keep else []
        return files + [_SWEEP_FIGURE] * any(job.setting for job in plan.jobs)

    def _predictions_file(self, dataset: Dataset) -> str | None:
        kept = "predictions" in self._plan.config.keep
        return f"predictions/{self._stems[dataset.name]}.csv" if kept else None

    def _model_files(self) -> dict[str, str]:
        """The key of the job behind each."""
        if not self._plan.protocol.write_model:
            return {}
        methods = _file_stems(method.label for method in self._plan.methods)
        vary, files = self._plan.config.vary, {}
        for dataset, method, split, _, key, level in self._plan.jobs:
            if not method.swept:
                folder = f"models/{self._stems[dataset.name]}/{methods[method.label]}"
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
            predictions_table(job, self._store.predictions(job.key))
            for job in self._plan.jobs
            if job.dataset is dataset and outcomes[job.key].status == "ok"
        ]
        header = [*place_columns(self._plan), "row", "actual", "prediction"]
        table = pd.concat(parts) if parts else pd.DataFrame(columns=header)
        write_csv(self.kept.merged_lines(str(self._predictions_file(dataset)), table), path)

    def _remove(self, files: Iterable[str]) -> None:
        for file in map(Path, files):
            if not (self.path / file).resolve().is_relative_to(self.path.resolve()):
                continue
            with suppress(OSError):  # it is gone already, or its folder holds more
                (self.path / file).unlink()
                for parent in file.parents[:-1]:
                    (self.path / parent).rmdir()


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
