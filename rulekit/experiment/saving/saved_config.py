"""The config.yaml of a results folder: the run's config, with paths that start at that folder."""

import hashlib
import os
from pathlib import Path
from typing import Any

from rulekit.experiment.config.file import COPIES, copy_name
from rulekit.experiment.config.keys import FORMAT_VERSION
from rulekit.experiment.config.values import yaml_text
from rulekit.experiment.jobs.source_code import file_and_name
from rulekit.experiment.planning.plan import Plan

_HEADING = """\
# The config of these results. To add a method, list it under `methods` and run
#   rulekit run FOLDER/config.yaml --methods NAME
# Paths start at this folder. Once you edit this file, no run replaces it.
"""


def config_text(plan: Plan, out: Path) -> str:
    """The config as YAML, with its paths starting at `out` and its inputs at their copies."""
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
    """A hash that stays the same if git changes the line ends."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _dataset(entry: dict[str, Any], plan: Plan, out: Path) -> dict[str, Any]:
    """An entry of `datasets`, with its relative paths starting at `out`."""
    base, name = plan.source.folder, entry.get("name", "")
    # A bare name may be that of a folder of partitions.
    is_bare = "path" not in entry and "dataset" not in entry
    if is_bare and any(d.source.startswith(name) for d in plan.datasets) and (base / name).is_dir():
        entry = entry | {"path": name}
    for key in ("path", "test"):
        path = entry.get(key)
        is_file = path and (key, path.strip().lower()) != ("test", "own")
        if path and is_file and not Path(path).expanduser().is_absolute():
            entry[key] = relative_path(out, base / path)
    return entry


def relative_path(folder: Path, to: Path) -> str:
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
    """The bare string, for an entry that has only its main key."""
    return entry[main_key] if entry.keys() == {main_key} else entry
