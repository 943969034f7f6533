"""Writing a results folder: one run at a time, and never over a file that is not rulekit's."""

import json
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

import filelock
import numpy as np
import pandas as pd

from rulekit.data import Dataset, write_csv
from rulekit.data.atomic import atomic_write
from rulekit.data.dataset import is_nominal
from rulekit.errors import InputError
from rulekit.experiment import manifest as manifests
from rulekit.experiment import notices
from rulekit.experiment.config.file import COPIES, SAVED_CONFIG
from rulekit.experiment.config.keys import file_safe
from rulekit.experiment.manifest import DatasetRecord, FitWarning, Manifest
from rulekit.experiment.planning.plan import SAVED_DATA, Plan
from rulekit.experiment.planning.splits import (
    ratio_of_test_to_training,
    splits_digest,
    splits_table,
)
from rulekit.experiment.results import Results
from rulekit.experiment.saving.kept import CannotKeep, Kept
from rulekit.experiment.saving.saved_config import config_text, relative_path, text_hash
from rulekit.experiment.saving.store import Store
from rulekit.experiment.saving.tables import Outcomes, place_columns, predictions_table, tables
from rulekit.presentation.wording import listed

_TABLES = ("folds", "timings", "sweeps", "tuning", "search", "rejection")
_STEP_TABLES = ("steps", "columns", "columns_kept", "rows_kept")
_STATS, _SPLITS, _SWEEP_FIGURE = "stats.json", "splits.csv", "sweeps.png"
# A run writes its files into .writing, and renames that to .written once all are there. Only then
# are they moved over the old ones.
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
    """The results folder of one plan. Nothing changes on disk until `write`.

    It refuses a folder in which the run would overwrite or lose something. With `force`, it takes
    over the folder of another config. `previous` is the manifest that is there, if any.
    """

    def __init__(self, path: Path, plan: Plan, store: Store, *, force: bool) -> None:
        self.path, self._plan, self._store = path, plan, store
        has_manifest = (path / manifests.FILE_NAME).exists()
        self.previous = manifests.read_manifest(path) if has_manifest else None
        # The files that rulekit wrote. The store also knows those of a run that was stopped.
        self._earlier_files = set(store.note("files") or ())
        if self.previous:
            self._earlier_files.update(self.previous.files)
        self._stems = _file_stems(dataset.name for dataset in plan.datasets)
        self._runs_saved_config = plan.source.path is not None and (
            plan.source.path.resolve() == (path / SAVED_CONFIG).resolve()
        )
        self.summary = ""
        self._refuse_to_overwrite(force)
        self._refuse_to_delete_kept_files()
        self.manifest = self._manifest()
        self.kept = self._kept(force)

    def _refuse_to_overwrite(self, force: bool) -> None:
        name = self._plan.config.name
        holder = self._store.note("name") or (self.previous and self.previous.config.name)
        if holder and holder != name and not force:
            remedy = "choose another --out, or replace them with --force"
            raise InputError(
                f"{self.path}: holds the results of {holder!r}, not {name!r}; {remedy}."
            )
        for file in [*self._table_files(), *self._other_files(), *self._model_files()]:
            if file not in self._earlier_files and (self.path / file).exists():
                remedy = "move it away, or choose another --out"
                raise InputError(f"{self.path / file}: not written by rulekit; {remedy}.")

    def _refuse_to_delete_kept_files(self) -> None:
        """Only a run of the whole config takes out what `keep` no longer lists."""
        config = self._plan.config
        if not (
            self._plan.selection and self.previous and self.previous.config.name == config.name
        ):
            return
        if dropped := [files for files in self.previous.config.keep if files not in config.keep]:
            raise InputError(
                f"{self.path}: this part of the config would delete the kept {listed(dropped)} of "
                "the rest; list them under `keep` again, or run the whole config."
            )

    def _kept(self, force: bool) -> Kept:
        """The earlier scores that stay. A run that would lose some is refused."""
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
        return not (self._runs_saved_config or self._may_write_config())

    def _may_write_config(self) -> bool:
        """Whether config.yaml is absent or as rulekit wrote it, and is not being run."""
        if self._runs_saved_config:
            return False
        if not (file := self.path / SAVED_CONFIG).exists():
            return True
        if self.previous and self.previous.format_version < 4:  # it told users to edit a copy
            return SAVED_CONFIG in self.previous.files
        as_written = [text_hash(config_text(self._plan, self.path).encode())]
        if self.previous:
            as_written.append(self.previous.config_hash)
        return file.is_file() and text_hash(file.read_bytes()) in as_written

    def _manifest(self) -> Manifest:
        """The manifest of the plan alone, without kept scores or the list of files."""
        plan = self._plan
        user_code = {method.label: method.user_code_hash for method in plan.methods}
        return Manifest(
            config=plan.config,
            datasets=[self._record(dataset) for dataset in plan.datasets],
            left_out=plan.left_out,
            code={method.label: method.code_fingerprint[:12] for method in plan.methods},
            user_code={label: code for label, code in user_code.items() if code},
            parameters={
                method.label: method.parameters(plan.protocol.seed) for method in plan.methods
            },
            sets={method.label: method.sets for method in plan.methods if method.sets},
            origin=relative_path(self.path, plan.origin) if plan.origin else "",
            versions=manifests.installed_versions(),
            published=plan.published,
            files=[],
        )

    def warnings(self, outcomes: Outcomes) -> list[FitWarning]:
        """What the fits warned of: those of this run's jobs, and then those of the kept scores."""
        datasets: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for job in self._plan.jobs:
            for text in outcomes[job.key].warnings:
                datasets[text, job.method.label][job.dataset.name] = None
        for warning in self.previous.warnings if self.previous else ():
            for name in warning.datasets:
                if (name, warning.method) in self.kept.pairs:
                    datasets[warning.text, warning.method][name] = None
        return [
            FitWarning(text=text, method=method, datasets=list(names))
            for (text, method), names in datasets.items()
        ]

    def write(self, outcomes: Outcomes, notice_text: str, draw_sweeps: DrawSweeps) -> Results:
        """Write every file, and set `summary`: a line that compares old and new scores."""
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
        if "sweeps.csv" in files:
            files.add(_SWEEP_FIGURE)
        names = [record.name for record in kept.records]
        update = {
            "datasets": kept.records,
            "left_out": {name: why for name, why in plan.left_out.items() if name not in names},
            "kept": provenance,
            "warnings": self.warnings(outcomes),
            "config_hash": config_hash,
            "files": sorted(files),
        }
        manifest = self.manifest.model_copy(update=update)
        writers[manifests.FILE_NAME] = partial(_write_bytes, manifest.text().encode())

        self._store.set_note("files", sorted(self._earlier_files | files))
        self._replace_files(writers)
        self._remove(self._earlier_files - files - {SAVED_CONFIG})

        results = Results(self.path)
        statistics = json.dumps(results.statistics(), indent=2, allow_nan=False)
        _write_bytes(f"{statistics}\n".encode(), self.path / _STATS)
        if _SWEEP_FIGURE in files:
            draw_sweeps(results, self.path / _SWEEP_FIGURE)
        self._store.set_note("files", sorted(files))
        return results

    def _replace_files(self, writers: Writers) -> None:
        """Replace all or none, so that a run that is stopped leaves the earlier scores whole."""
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
        """The plan's further files. A run of the saved config does not copy the copies again."""
        return {
            file: content
            for file, content in self._plan.attachments.items()
            if not (self._runs_saved_config and file.startswith(f"{COPIES}/{COPIES}/"))
        }

    def _files_that_stay(self, writes_config: bool) -> set[str]:
        """Earlier files not to remove: kept scores' models, and inputs that config.yaml names."""
        folders = [] if writes_config else [f"{COPIES}/"]
        if self.previous:
            datasets = _file_stems(record.name for record in self.previous.datasets)
            methods = _file_stems(spec.name or spec.method for spec in self.previous.config.methods)
            for dataset, method in self.kept.pairs:
                folders.append(f"models/{datasets[dataset]}/{methods[method]}/")
        starts = tuple(folders)
        return {
            file for file in self._earlier_files if file == SAVED_DATA or file.startswith(starts)
        }

    def _table_files(self) -> list[str]:
        """The CSV files that this run may write."""
        config = self._plan.config
        metrics = [name for name in config.metric_table if name not in config.unscored]
        names = {*_TABLES, *metrics}.difference(_STEP_TABLES)
        if config.vary:
            names.add("levels")
        if any(method.steps for method in config.methods):
            names.update(_STEP_TABLES)
        return [f"{name}.csv" for name in sorted(names)]

    def _other_files(self) -> list[str]:
        plan = self._plan
        files = [_STATS, notices.FILE_NAME, *self._attachments()]
        files += filter(None, map(self._predictions_file, plan.datasets))
        if "splits" in plan.config.keep:
            files.append(_SPLITS)
        if any(job.setting for job in plan.jobs):
            files.append(_SWEEP_FIGURE)
        return files

    def _predictions_file(self, dataset: Dataset) -> str | None:
        kept = "predictions" in self._plan.config.keep
        return f"predictions/{self._stems[dataset.name]}.csv" if kept else None

    def _model_files(self) -> dict[str, str]:
        """Each model file that this run may write, with the key of its job."""
        if not self._plan.protocol.write_model:
            return {}
        methods = _file_stems(method.label for method in self._plan.methods)
        vary, files = self._plan.config.vary, {}
        for job in self._plan.jobs:
            if job.method.swept:
                continue
            folder = f"models/{self._stems[job.dataset.name]}/{methods[job.method.label]}"
            stem = f"repeat{job.split.repeat}-fold{job.split.fold}"
            if vary and job.level != vary.plain:
                stem += f"-{vary.factor}{job.level:.8g}"
            files[f"{folder}/{stem}.json"] = job.key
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
            protocol=dataset.protocol,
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
