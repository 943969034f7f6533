"""manifest.json: what a results folder holds, and what it takes to repeat the run."""

import json
import platform
from importlib import metadata
from pathlib import Path, PureWindowsPath
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, ValidationError

import rulekit
from rulekit.errors import InputError
from rulekit.experiment.config.keys import Config

FILE_NAME = "manifest.json"
FORMAT_VERSION = 1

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
    tested_rows: int | None = Field(None, description="The rows in at least one test part.")
    predictions: OwnFile | None = Field(None, description="The file that keeps them, if any.")


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    config: Config = Field(description="With its name, metric and methods' names filled in.")
    datasets: list[DatasetRecord]
    left_out: dict[str, str] = Field(description="The reason for each optional data set.")
    code: dict[str, str] = Field(description="A hash of each method's source code.")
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
