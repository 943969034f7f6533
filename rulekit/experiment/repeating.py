"""Repeating a run from its results folder, and saying how the repeat differs from it."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path, PurePosixPath

import pandas as pd

from rulekit.errors import InputError
from rulekit.experiment import manifest as manifests
from rulekit.experiment.config.file import SAVED_CONFIG, ConfigFile, drop_scorecard_seed
from rulekit.experiment.config.keys import Config
from rulekit.experiment.results import Results
from rulekit.presentation.wording import counted, listed


def is_results_folder(path: str | os.PathLike[str]) -> bool:
    return Path(path, manifests.FILE_NAME).is_file()


def folder_holding(file: ConfigFile) -> Path | None:
    """The results folder whose config.yaml this is, unless it has been given another name."""
    folder = file.folder
    is_saved = file.path == folder / SAVED_CONFIG and (folder / "folds.csv").is_file()
    if is_saved and is_results_folder(folder) and Results(folder).name == file.config.name:
        return folder
    return None


def config_of(results: Results) -> ConfigFile:
    """The config in a folder's manifest, set to read that folder's copies of its inputs."""
    folder, manifest = results.folder, results.manifest
    origins = [folder / manifest.origin] if manifest.origin else []
    base = next(place for place in (*origins, Path()) if place.is_dir())
    config = with_data_found(manifest.config, base, folder)
    if manifest.format_version < 4:
        config = _without_searched_scorecard_seed(config)
    source = folder / manifests.FILE_NAME
    file = ConfigFile(config, base, lambda _, problem: InputError(f"{source}: {problem}"))
    return replace(file, repeated=folder)


def _without_searched_scorecard_seed(config: Config) -> Config:
    """An older manifest keeps a seed that was tuned or swept, but a new run cannot use it."""
    entries = [spec.model_dump(include={"method", "tune", "sweep"}) for spec in config.methods]
    drop_scorecard_seed({"methods": entries}, ("tune", "sweep"))
    methods = [
        spec.model_copy(update=entry) for spec, entry in zip(config.methods, entries, strict=True)
    ]
    return config.model_copy(update={"methods": methods})


def with_data_found(config: Config, base: Path, folder: Path) -> Config:
    """The config with the paths at which its data files are now.

    Each is sought from `base`, then from the working directory, then in and beside the results
    `folder`: first by its whole path, and then by its file name alone.
    """
    places = [base, Path(), folder, folder.resolve().parent]

    def found(name: str) -> str:
        spellings = Path(name).expanduser(), Path(PurePosixPath(name.replace("\\", "/")).name)
        for spelling, place in product(spellings, places):
            if (path := place / spelling).exists():
                is_unmoved = path == base / spellings[0]
                return name if is_unmoved else os.path.relpath(path.resolve(), base.resolve())
        raise InputError(f"{folder}: it needs the data file {name}; put that beside the folder.")

    entries = []
    for entry in config.datasets:
        moved = {}
        if entry.path:
            moved["path"] = found(entry.path)
        if entry.test and entry.test != "own":
            moved["test"] = found(entry.test)
        entries.append(entry.model_copy(update=moved))
    return config.model_copy(update={"datasets": entries})


def differences(old: Results, new: Results) -> Iterator[str]:
    """Lines on what has changed since the `old` run, which scores moved, and which were checked."""
    if causes := manifests.changes(old.manifest, new.manifest):
        yield f"Unlike {old.folder}, the repeat has {'; '.join(causes)}."
    same = True
    for metric in (name for name in old.metrics if name in new.metrics):
        before, after = _all_scores(old, metric), _repeated_scores(old, new, metric)
        checked, moved = moved_scores(before, after)
        if len(moved) and (same or metric == old.metric):
            place = dataset, _, method = moved.idxmax()
            yield (
                f"{metric} differs in {len(moved)} of {counted(checked, 'score')}, those of "
                f"{listed(moved.index.unique(-1), 5)}; most for {method} on {dataset}, "
                f"{before.stack()[place]:.6g} then and {after.stack()[place]:.6g} now."
            )
        if len(moved):
            same = False
    if not same and old.manifest.code != new.manifest.code:
        yield "The source of the methods, or of what they import, is not the same as then."
    held = _all_scores(old, old.metric).notna()
    repeated = held & _repeated_scores(old, new, old.metric).notna()
    count, total = (int(table.to_numpy().sum()) for table in (repeated, held))
    if not count:
        yield f"No score of {old.folder} was repeated."
    elif count < total:
        methods = listed(repeated.columns[repeated.any()], 6)
        datasets = listed(repeated.index[repeated.any(axis="columns")].unique(0), 6)
        verdict = f", and {'it is' if count == 1 else 'they are'} as before" if same else ""
        yield (
            f"Checked {count:,} of the {total:,} scores in {old.folder} ({methods} on {datasets})"
            f"{verdict}. The other {total - count:,} went unchecked."
        )
    elif same:
        yield f"Every score is as in {old.folder}."


def _all_scores(results: Results, metric: str) -> pd.DataFrame:
    """A row for each data set and level of a study, or else for each data set and 0."""
    vary = results.config.vary
    levels = {level: results.at_level(level) for level in vary.levels} if vary else {0: results}
    return pd.concat({level: at.scores(metric) for level, at in levels.items()}).swaplevel()


def _repeated_scores(old: Results, new: Results, metric: str) -> pd.DataFrame:
    """The scores that the new run computed itself, in the shape of the old run's."""
    scores = _all_scores(new, metric)
    for kept in new.manifest.kept:
        scores.loc[scores.index.isin(kept.datasets, level=0), kept.method] = float("nan")
    return scores.reindex_like(_all_scores(old, metric))


def moved_scores(before: pd.DataFrame, after: pd.DataFrame) -> tuple[int, pd.Series]:
    """How many scores both tables have, and the gap of each that differs by more than rounding."""
    gaps = (after - before).abs().stack().dropna()
    sizes = before.abs().stack().reindex(gaps.index).clip(lower=1)
    return len(gaps), gaps[gaps > 1e-7 * sizes]
