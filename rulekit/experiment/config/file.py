"""Finding and reading a config, with each fault traced to its line."""

import typing
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import BaseModel, ValidationError

from rulekit.data import shipped
from rulekit.errors import InputError, suggest
from rulekit.experiment.config.keys import FORMAT_VERSION, Config
from rulekit.experiment.config.values import YamlFile
from rulekit.methods.table import canonical_name

# The values of these keys are text, even if they look like numbers.
_TEXT_KEYS = frozenset(
    {"name", "description", "control", "method", "methods", "path", "missing", "skip", "step"}
    | {"paper", "says", "note", "against", "dataset", "data_from", "positive", "claims_of"}
    | {"latex"}
)

# A results folder's config, and its folder for copies of a user's code and other small files.
SAVED_CONFIG, COPIES = "config.yaml", "inputs"

# From a place in the config and a problem there to the error that the user sees.
ErrorAt = Callable[[Sequence[str | int], str], InputError]


@dataclass(frozen=True)
class ConfigFile:
    """The config's paths are relative to `folder`. `path` is the YAML file, if there is one.

    `repeated` is the results folder that is being repeated, which holds all files but the data.
    """

    config: Config
    folder: Path
    error: ErrorAt
    path: Path | None = None
    repeated: Path | None = None

    def path_of(self, name: str) -> Path:
        """Where to read a file that the config names."""
        folders = (self.repeated / COPIES, self.repeated) if self.repeated else ()
        copies = (folder / copy_name(name) for folder in folders)
        return next((copy for copy in copies if copy.is_file()), self.folder / name)

    @contextmanager
    def at(self, *place: str | int) -> Iterator[None]:
        """Add the file and line of `place` to an InputError."""
        try:
            yield
        except InputError as error:
            raise self.error(place, str(error)) from None


def copy_name(name: str) -> str:
    """Where a file that a config names is copied to: a relative path without `..`."""
    path = PureWindowsPath(name)  # which knows both separators
    parts = path.parts[bool(path.anchor) :]
    return "/".join("_up" if part == ".." else part for part in parts)


def read_config(name: str | Path) -> ConfigFile:
    """Read a YAML file or, by its bare name, a config that comes with rulekit."""
    source = YamlFile(_find(Path(name)), _TEXT_KEYS)
    if not isinstance(source.content, dict):
        raise source.error((), "not a config; it needs the keys `datasets:` and `methods:`.")
    version = source.content.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise source.error(["format_version"], "written for a newer rulekit; upgrade rulekit.")
    if version != FORMAT_VERSION:
        drop_scorecard_seed(source.content, ("params", "tune", "sweep"))
    named = source.content | {"name": source.content.get("name") or source.path.stem}
    return replace(config_file(named, source.path.parent, source.error), path=source.path)


def drop_scorecard_seed(config: Mapping[str, Any], keys: Sequence[str]) -> None:
    """Migrate a config of version 3 or earlier in place, before it is validated.

    `scorecard` then accepted a `random_state`. It is removed from these `keys` of each such entry.
    """
    methods = config.get("methods")
    for entry in methods if isinstance(methods, list) else [methods]:
        if isinstance(entry, dict) and canonical_name(str(entry.get("method"))) == "scorecard":
            for key in keys:
                # Copied, since a YAML alias may share the mapping with another method.
                if isinstance(entry.get(key), dict):
                    entry[key] = dict(entry[key])
                    entry[key].pop("random_state", None)


def config_file(content: Mapping[str, Any], folder: Path, error_at: ErrorAt) -> ConfigFile:
    try:
        return ConfigFile(Config.model_validate(content), folder, error_at)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and is the better thing to name.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise error_at(fault["loc"], _explained(fault)) from None


def _find(path: Path) -> Path:
    bundled = {file.stem: file for file in sorted(shipped.CONFIGS.glob("*.yaml"))}
    spellings = [path, Path(f"{path}.yaml"), Path(f"{path}.yml")]
    if found := next((file for file in spellings if file.is_file()), None):
        return found
    if path.parent in (Path(), Path("configs")) and path.suffix in ("", ".yaml"):
        if path.stem.casefold() in bundled:
            return bundled[path.stem.casefold()]
        beside = [file.name for file in path.parent.glob("*.y*ml")]
        raise InputError(f"{path}: no such config; {suggest(path.name, [*beside, *bundled])}")
    raise InputError(f"{path}: no such file; name a YAML file or one of {', '.join(bundled)}.")


def _explained(fault: Mapping[str, Any]) -> str:
    """One of pydantic's validation errors, in plain words and with a remedy."""
    place, given = fault["loc"], fault["input"]
    if fault["type"] == "extra_forbidden":
        remedy = suggest(place[-1], _keys_at(Config, place[:-1]))
        if place[0] == "methods" and not remedy.startswith("did you"):
            remedy = "write {method: NAME, params: {KEY: VALUE}}."
        return f"unknown key {place[-1]!r}; {remedy}"
    if fault["type"] == "missing":
        return f"the key {place[-1]!r} is missing; add it."
    if fault["type"] == "literal_error":
        choices = [
            word.strip("' ") for word in fault["ctx"]["expected"].replace(" or ", ",").split(",")
        ]
        return f"it can't be {given!r}; {suggest(given, filter(None, choices))}"
    if fault["type"] == "value_error":
        return f"{fault['ctx']['error']}."
    if fault["type"] == "too_short":
        return "it is empty; list at least one."
    if fault["type"] == "model_type":
        return f"it can't be {given!r:.60}; write keys and values, such as {{KEY: VALUE}}."
    problem = fault["msg"].split(", unable")[0].replace("Input", "it", 1)
    return f"it can't be {given!r:.60}; {problem}."


def _keys_at(model: type[BaseModel], place: Sequence[str | int]) -> list[str]:
    """The keys that are valid at this place in the config."""
    for step in place:
        if isinstance(step, str) and step in model.model_fields:
            model = next(_models_in(model.model_fields[step].annotation), model)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for part in typing.get_args(annotation):
        yield from _models_in(part)
