"""manifest.json: what a results folder holds, and what it takes to repeat the run."""

import json
import platform
import re
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, ValidationError

import rulekit
from rulekit.errors import InputError
from rulekit.experiment.config.file import drop_scorecard_seed
from rulekit.experiment.config.keys import Config, MethodSpec
from rulekit.presentation.wording import counted, listed

FILE_NAME = "manifest.json"
FORMAT_VERSION = 4

_LIBRARIES = ("numpy", "scipy", "pandas", "scikit-learn", "joblib")
# The config's keys that decide no score, or that are compared on their own.
_NO_SETTINGS = {"format_version", "name", "description", "control", "keep", "published"}
_NO_SETTINGS |= {"task", "datasets", "methods", "categories", "cv", "vary", "metric", "metrics"}
_NO_SETTINGS |= {"time_limit"}


def _inside_the_folder(name: str) -> str:
    path = PureWindowsPath(name)  # which knows both separators
    if path.anchor or ".." in path.parts:
        raise ValueError("it lies outside the folder")
    return name


FileInFolder = Annotated[str, AfterValidator(_inside_the_folder)]
# By metric, then method, then data set.
PublishedFigures = dict[str, dict[str, dict[str, float]]]
# A data set and a method.
Pair = tuple[str, str]
Outdated = Literal["data", "folds", "settings", "code"]


class DatasetRecord(BaseModel):
    name: str
    source: str
    content_hash: str
    rows: int
    features: int
    target: str
    classes: list[str] = Field(description="Empty for regression.")
    splits: int
    protocol: str | None = Field(None, description="How the rows were split, in words.")
    splits_hash: str | None = Field(None, description="Equal for the same folds.")
    tested_rows: int | None = Field(None, description="The rows in at least one test part.")
    test_train_ratio: float | None = Field(
        None, gt=0, description="Test rows for each training row, over all splits."
    )
    overlap: str | None = Field(None, description="How many test rows belong with training rows.")
    predictions: FileInFolder | None = Field(None, description="The file that keeps them, if any.")


class FitWarning(BaseModel):
    """A warning that a method gave in some fold of each of these data sets."""

    text: str
    method: str
    datasets: list[str]


class KeptScores(BaseModel):
    """Scores of one method that a partial run left as they were, and what they were made with."""

    method: str
    datasets: list[str]
    outdated: Outdated | None = Field(None, description="What is known to have changed since.")
    settings: dict[str, Any]
    parameters: dict[str, Any]
    code: str
    user_code: str | None
    versions: dict[str, str]

    def change_in(self, now: "Manifest") -> Outdated | None:
        """What has changed in the method since these scores were made, if anything.

        A parameter that only one release has is no sign of a change, nor is rulekit's source.
        """
        parameters = now.parameters.get(self.method, {})
        if self.settings != now.settings_of(self.method) or any(
            parameters.get(name, value) != value for name, value in self.parameters.items()
        ):
            return "settings"
        if self.user_code and self.user_code != now.user_code.get(self.method):
            return "code"
        return None


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    config: Config = Field(description="With its name, metric and methods' names filled in.")
    datasets: list[DatasetRecord]
    left_out: dict[str, str] = Field(description="The reason for each optional data set.")
    code: dict[str, str] = Field(description="A hash of each method's source, and all it imports.")
    user_code: dict[str, str] = Field({}, description="A hash of the user's own files alone.")
    parameters: dict[str, dict[str, Any]] = Field({}, description="With each method's defaults.")
    sets: dict[str, str | float] = Field({}, description="Where each method's sets come from.")
    origin: str = Field("", description="From this folder to that of the config's data paths.")
    versions: dict[str, str]
    published: PublishedFigures = Field({}, description="The figures of the paper's tables.")
    kept: list[KeptScores] = Field([], description="The scores that come from earlier runs.")
    warnings: list[FitWarning] = Field([], description="Those of the kept scores too.")
    config_hash: str = Field("", description="Of config.yaml as rulekit wrote it.")
    files: list[FileInFolder] = Field(description="All that a later run may replace or remove.")

    def settings_of(self, method: str) -> dict[str, Any]:
        """The keys of the config that decide this method's scores."""
        config = self.config
        spec = next(spec for spec in config.methods if (spec.name or spec.method) == method)
        settings = _method_keys(spec, config)
        settings["cv"] = config.cv.model_dump(exclude={"splits"}, exclude_defaults=True)
        settings |= config.model_dump(mode="json", exclude=_NO_SETTINGS, exclude_defaults=True)
        if spec.tune:
            settings["metric"] = config.chosen_metric
        return settings

    def origin_of(self, dataset: str, method: str) -> KeptScores:
        """What one of the folder's scores was made with."""
        for scores in self.kept:
            if scores.method == method and dataset in scores.datasets:
                return scores
        return KeptScores(
            method=method,
            datasets=[dataset],
            settings=self.settings_of(method),
            parameters=self.parameters.get(method, {}),
            code=self.code.get(method, ""),
            user_code=self.user_code.get(method),
            versions=self.versions,
        )

    def outdated_notes(self) -> list[str]:
        """A sentence, if any kept score is known not to be what its config gives today."""
        if not (outdated := [scores for scores in self.kept if scores.outdated]):
            return []
        count = counted(sum(len(scores.datasets) for scores in outdated), "score")
        causes = " or ".join(dict.fromkeys(str(scores.outdated) for scores in outdated))
        methods = listed(dict.fromkeys(scores.method for scores in outdated), 3)
        datasets = listed(dict.fromkeys(n for scores in outdated for n in scores.datasets), 3)
        return [
            f"Out of date, from other {causes}: {count} of {methods} on {datasets}; "
            "run the whole config before you compare or publish them."
        ]

    def text(self) -> str:
        content = self.model_dump(mode="json")
        content["config"] = self.config.plain()
        return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def installed_versions() -> dict[str, str]:
    versions = {"rulekit": rulekit.__version__, "python": platform.python_version()}
    return versions | {name: metadata.version(name) for name in _LIBRARIES}


def read_manifest(folder: Path) -> Manifest:
    path = folder / FILE_NAME
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path}: written by a newer rulekit; upgrade rulekit.")
        if content["format_version"] < 4 and isinstance(content.get("config"), dict):
            # A seed that was tuned or swept stays, since the folder's tables name it.
            drop_scorecard_seed(content["config"], ("params",))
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
    """What sets a run apart from the one whose folder it updates.

    Of code, only the user's own counts: most edits to rulekit's source change no score.
    """
    (old_data, old_methods, old_rest), (data, methods, rest) = _parts(old), _parts(new)
    found = [
        # A data set that can't be had is still in the config.
        *_added_and_removed(old_data | old.left_out, data | new.left_out),
        *_added_and_removed(old_methods, methods),
        *_altered("the data of", old_data, data),
        *_altered("the folds of", *_folds_on_the_same_data(old, new)),
        *_altered("the settings of", old_methods, methods),
        *_altered("the code of", old.user_code, new.user_code),
        *_altered("the version of", old.versions, new.versions),
    ]
    return found + list(_altered("the key", old_rest, rest))


def _folds_on_the_same_data(old: Manifest, new: Manifest) -> Iterator[dict[str, str]]:
    """For each manifest, the hashes of the splits of the data sets that both have unchanged."""
    same = set.intersection(*({(d.name, d.content_hash) for d in m.datasets} for m in (old, new)))
    for manifest in old, new:
        records = (d for d in manifest.datasets if (d.name, d.content_hash) in same)
        yield {record.name: record.splits_hash for record in records if record.splits_hash}


def _parts(manifest: Manifest) -> tuple[dict[str, Any], ...]:
    """What `changes` compares: the data sets, the methods, and the config's other keys."""
    config = manifest.config
    apart = {"datasets", "methods", "format_version", "published"}
    rest = config.model_dump(mode="json", exclude=apart)
    rest["cv"]["splits"] = bool(config.cv.splits)
    rest["metrics"] = [(name, entry.lower_is_better) for name, entry in config.user_metrics]
    return (
        {dataset.name: dataset.content_hash for dataset in manifest.datasets},
        {str(spec.name): (_method_keys(spec, config), spec.skip) for spec in config.methods},
        rest,
    )


def _method_keys(spec: MethodSpec, config: Config) -> dict[str, Any]:
    """The method's keys without the paths to its code, for which config.yaml names copies."""

    def without_path(reference: str) -> str:
        return re.split("[.:]", reference)[-1]

    keys = spec.model_dump(
        mode="json", exclude={"name", "latex", "skip", "categories"}, exclude_defaults=True
    )
    keys["method"] = "model file" if spec.is_model_file else without_path(spec.method)
    if spec.steps:
        keys["steps"] = [without_path(step.step) for step in spec.steps]
    if spec.size:
        keys["size"] = without_path(spec.size)
    if spec.gets_positions(config.categories):
        keys["categories"] = "positions"
    return keys


def _added_and_removed(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    for verb, these, those in (("added", new, old), ("removed", old, new)):
        if names := [name for name in these if name not in those]:
            yield f"{verb} {listed(names)}"


def _altered(subject: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
    if names := [name for name in new if name in old and old[name] != new[name]]:
        yield f"changed {subject} {listed(names)}"
