"""manifest.json: what a results folder holds, and what it takes to repeat the run."""

import json
import platform
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, ValidationError

import rulekit
from rulekit.errors import InputError
from rulekit.experiment.config.keys import Config
from rulekit.wording import listed

FILE_NAME = "manifest.json"
FORMAT_VERSION = 4

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "joblib")


def _inside_the_folder(name: str) -> str:
    path = PureWindowsPath(name)  # which knows both separators
    if path.anchor or ".." in path.parts:
        raise ValueError("it lies outside the folder")
    return name


OwnFile = Annotated[str, AfterValidator(_inside_the_folder)]
# By metric, then method, then data set.
PublishedFigures = dict[str, dict[str, dict[str, float]]]


class DatasetRecord(BaseModel):
    name: str
    source: str
    content_hash: str
    rows: int
    features: int
    target: str
    classes: list[str] = Field(description="Empty for regression.")
    splits: int
    splits_hash: str | None = Field(None, description="Equal for the same folds.")
    tested_rows: int | None = Field(None, description="The rows in at least one test part.")
    test_train_ratio: float | None = Field(
        None, gt=0, description="Test rows for each training row, over all splits."
    )
    overlap: str | None = Field(None, description="How many test rows belong with training rows.")
    predictions: OwnFile | None = Field(None, description="The file that keeps them, if any.")


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    config: Config = Field(description="With its name, metric and methods' names filled in.")
    datasets: list[DatasetRecord]
    left_out: dict[str, str] = Field(description="The reason for each optional data set.")
    code: dict[str, str] = Field(description="A hash of each method's source code.")
    parameters: dict[str, dict[str, Any]] = Field({}, description="With each method's defaults.")
    origin: str = Field("", description="From this folder to that of the config's data paths.")
    versions: dict[str, str]
    published: PublishedFigures = Field({}, description="The figures of the paper's tables.")
    files: list[OwnFile] = Field(description="All that a later run may replace or remove.")

    def text(self) -> str:
        content = self.model_dump(mode="json")
        content["config"] = self.config.plain()
        return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def installed_versions() -> dict[str, str]:
    own = {"rulekit": rulekit.__version__, "python": platform.python_version()}
    return own | {name: metadata.version(name) for name in _LIBRARIES}


def read_manifest(folder: Path) -> Manifest:
    path = folder / FILE_NAME
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path}: written by a newer rulekit; upgrade rulekit.")
        return Manifest.model_validate(content)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: can't read it: {error.strerror}.") from None
    except ValidationError as error:
        problem = f"damaged at {'.'.join(map(str, error.errors()[0]['loc']))}"
    except (ValueError, TypeError, KeyError, RecursionError):
        problem = "damaged, or not rulekit's"
    raise InputError(f"{path}: {problem}; move it away and run the config again.")


def changes(old: Manifest, new: Manifest) -> list[str]:
    """What sets a run apart from the one whose folder it updates."""
    (old_data, old_methods, old_rest), (data, methods, rest) = _parts(old), _parts(new)
    found = [
        *_added_and_removed(old_data, data),
        *_added_and_removed(old_methods, methods),
        *_altered("the data of", old_data, data),
        *_altered("the folds of", *_folds_on_the_same_data(old, new)),
        *_altered("the settings of", old_methods, methods),
        *_altered("the code of", old.code, new.code),
        *_altered("the version of", old.versions, new.versions),
    ]
    return found + list(_altered("the key", old_rest, rest))


def _folds_on_the_same_data(old: Manifest, new: Manifest) -> Iterator[dict[str, str]]:
    same = set.intersection(*({(d.name, d.content_hash) for d in m.datasets} for m in (old, new)))
    for manifest in old, new:
        records = (d for d in manifest.datasets if (d.name, d.content_hash) in same)
        yield {own.name: own.splits_hash for own in records if own.splits_hash}


def _parts(manifest: Manifest) -> tuple[dict[str, Any], ...]:
    return (
        {dataset.name: dataset.content_hash for dataset in manifest.datasets},
        {str(method.name): method.model_dump(mode="json") for method in manifest.config.methods},
        manifest.config.model_dump(mode="json", exclude={"datasets", "methods", "format_version"}),
    )


def _added_and_removed(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for verb, these, those in (("added", new, old), ("removed", old, new)):
        if names := [name for name in these if name not in those]:
            yield f"{verb} {listed(names)}"


def _altered(subject: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    if names := [name for name in new if name in old and old[name] != new[name]]:
        yield f"changed {subject} {listed(names)}"
