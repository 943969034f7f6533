"""The model file: versioned JSON, checked in full before any of it is used.

`ModelFile` declares its keys, which docs/model-format.md explains. Below it come reading a file,
trimming a new one, and its digests.
"""

import hashlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, JsonValue, ValidationError

from rulekit import __version__
from rulekit.data import Dataset, Task
from rulekit.data.dataset import row_hashes
from rulekit.data.spec import Reading
from rulekit.data.values import MISSING, CategoryTables, Vocabulary
from rulekit.errors import InputError
from rulekit.evaluation.decision import Calibration, Decision
from rulekit.methods import METHODS, make_method
from rulekit.methods.saved.base import (
    Context,
    Many,
    Predictor,
    ResampledPredictor,
    Stored,
    distinct,
    require,
)
from rulekit.methods.saved.neighbours import SavedNeighbours
from rulekit.methods.saved.rules import SavedCard, SavedRules
from rulekit.methods.saved.vectors import SavedVectors
from rulekit.model.profile import Profile
from rulekit.presentation.wording import escaped
from rulekit.rules import Feature
from rulekit.rules.conditions import Condition
from rulekit.rules.features import UNSEEN, interval_names
from rulekit.rules.scorecard.model import card_of

FORMAT = "rulekit-model"
FORMAT_VERSION = 4
MAX_BYTES = 200_000_000
MAX_VALUES = 10_000_000
MAX_CLASSES = 10_000

# What a method did before it had these parameters. A file that lacks one was fitted that way.
_EARLIER_BEHAVIOUR: dict[str, dict[str, JsonValue]] = {
    "knn": {"ties": "earliest"},
    "effective-restrictions": {"vote": "plain"},
    "datasqueezer": {"deciding_rule": "widest", "blanks_meet": "none"},
}

Share = Annotated[float, Field(ge=0, le=1)]
LabelType = Literal["text", "integer", "float", "boolean"]
LABEL_READERS: dict[str, Any] = {
    "text": str,
    "integer": int,
    "float": float,
    "boolean": lambda label: ["false", "true"].index(label.lower()) == 1,
}


class StepRecord(Stored):
    """One step before the method, and the rows and columns that it left."""

    step: str
    params: dict[str, JsonValue] = Field(default_factory=dict)
    rows: int
    columns: Many[str]


class ModelFile(Stored):
    format: Literal["rulekit-model"]
    format_version: Literal[1, 2, 3, 4]
    written_by: str = Field(default=__version__, description="The release that wrote it.")
    method: str
    params: dict[str, JsonValue] = Field(description="All of the method's parameters.")
    variant: str | None = Field(
        default=None, description="The name of a user's subclass of the method."
    )
    steps: Many[StepRecord] = ()
    share_factors: Many[Annotated[float, Field(gt=0, lt=1e12)]] = Field(
        default=(), description="After a sampler, the factor on each class's probability."
    )
    task: Task
    target: str
    classes: Many[str] = Field(max_length=MAX_CLASSES, description="Empty for a regression.")
    label_type: LabelType = Field(default="text", description="That of predictions in Python.")
    training_rows: Annotated[int, Field(ge=1)]
    class_sizes: Many[Annotated[int, Field(ge=0)]] = Field(
        default=(), description="In training rows."
    )
    trained_with: dict[Literal["weights", "groups"], str | int] = Field(
        default_factory=dict, description="The columns given as `weights` or `groups`."
    )
    group_keys: Many[Annotated[Many[str], Field(min_length=1)]] = Field(
        default=(), description="Rows that agree in all the columns of one of these are one group."
    )
    offered: Many[str] = Field(default=(), description="The columns that the method chose from.")
    choices: dict[str, JsonValue] | None = Field(
        default=None, description="The data set's keys with which the training table was typed."
    )
    cautions: Many[str] = Field(
        default=(), description="Warnings about the table, which the page repeats."
    )
    digests: dict[Literal["table", "fitted", "source"], str] = Field(
        default_factory=dict,
        description="Of the training `table`, of what was `fitted` and, for a model that a run "
        "kept, of the `source`: the data set that its training rows were drawn from.",
    )
    reading: Reading = Reading()
    missing: Many[str] = Field(
        default=(), exclude=True, description="Version 1's `reading.missing`."
    )
    lenient: Many[str] = Field(
        default=(), exclude=True, description="Version 1's `reading.lenient`."
    )
    decision: Decision = Decision()
    calibration: Calibration | None = Field(
        default=None,
        description="Applied to the probabilities only for a cost, a threshold or sets.",
    )
    cutoffs: dict[Share, Share] = Field(
        default_factory=dict,
        max_length=1000,
        description="For each level, the calibrated probability from which a class is in a set.",
    )
    features: Many[Feature] = Field(description="The columns that it reads.")
    pooled: Many[str] = Field(
        default=(), description="The features whose rare categories are not listed."
    )
    profile: Profile | None = Field(
        default=None, description="The training shares that drift needs."
    )
    body: Annotated[
        SavedRules | SavedCard | SavedNeighbours | SavedVectors, Field(discriminator="kind")
    ]

    @property
    def params_as_fitted(self) -> dict[str, JsonValue]:
        """The parameters that make today's method act as it did when this model was fitted.

        `params` itself is never changed, since the file's digest covers it.
        """
        params = _EARLIER_BEHAVIOUR.get(self.method, {}) | self.params
        if self.method == "scorecard":
            params.pop("random_state", None)  # older files name it, and the method has none
        return params

    def predictor(self) -> Predictor:
        """Build what predicts. Raises ValueError if the file's parts contradict each other."""
        classifies = self.task == "classification"
        require(bool(self.classes) == classifies, "only a classifier has classes, and it must")
        try:
            labels = list(map(LABEL_READERS[self.label_type], self.classes))
        except ValueError:
            raise ValueError(f"the labels are not of type {self.label_type}") from None
        require(distinct(labels), "two classes have one name")
        require(distinct(feature.name for feature in self.features), "two features have one name")
        for feature in self.features:
            require(_is_sound(feature), f"the categories and fill of {feature.name!r} disagree")
        require(_suits(self.decision, self.classes), "the decision does not suit the classes")
        require(len(self.class_sizes) in (0, len(self.classes)), "each class needs a size")
        if self.profile:
            require(self._is_suited_by(self.profile), "the profile is another model's")
        context = Context(
            self.method, self._unfitted, self.target, self.classes, self.features, self.decision
        )
        predictor: Predictor = self.body.predictor(context)
        if predictor.rules is not None:
            predictor.rules = replace(
                predictor.rules,
                share_factors=self.share_factors,
                calibration=None if self.decision.threshold is None else self.calibration,
            )
        if self.share_factors:
            require(len(self.share_factors) == len(self.classes), "each class needs a factor")
            require(self.body.kind != "card", "a card's table of risks takes no factors")
            predictor = ResampledPredictor(predictor, self.share_factors)
        if calibration := self.calibration:
            require(_is_calibration_of(calibration, self.classes), "the calibration is not sound")
            takes_one = predictor.gives_probabilities and self.body.kind != "card"
            require(takes_one, "this kind of model takes no calibration")
        decidable = predictor.gives_probabilities or self.decision.threshold is None
        require(decidable, "a threshold needs probabilities")
        return predictor

    def _is_suited_by(self, profile: Profile) -> bool:
        """Whether the profile has this model's columns, with their types, and its classes."""
        is_numeric = {feature.name: feature.cell_categories is None for feature in self.features}
        for name, bands in profile.columns.items():
            if is_numeric.get(name) != (bands.categories is None):
                return False
        if profile.positive is not None:
            return profile.positive in self.classes
        # Only a profile of risks needs a positive class.
        return self.task == "regression" or bool(profile.prediction.categories)

    def _unfitted(self) -> Any:
        # An import path would run code.
        require(self.method in METHODS, f"there is no method {self.method!r}")
        return make_method(self.method, self.task, **self.params_as_fitted)

    def text(self) -> str:
        text = self.model_dump_json() + "\n"
        if problem := _excess(text.encode()):
            raise InputError(f"the model would take {problem}; fit it on fewer rows or columns.")
        return text


def _is_sound(feature: Feature) -> bool:
    """Whether a feature's categories, cuts, positions and fill value agree with each other."""
    if feature.positions is not None:
        reads_numbers = feature.categories is None or feature.cuts is not None
        if not (feature.positions and distinct(feature.positions) and reads_numbers):
            return False
    if feature.categories is None:
        return not isinstance(feature.fill, str) and feature.cuts is None
    names, cuts = feature.categories, feature.cuts
    if cuts is not None:
        are_rising = list(cuts) == sorted(set(cuts))
        if not are_rising or not set(names) <= set(interval_names(cuts)):
            return False
    return bool(names) and distinct(names) and feature.fill in (None, *names)


def _suits(decision: Decision, classes: tuple[str, ...]) -> bool:
    in_range = 0 <= (decision.threshold or 0) < 1 and (decision.miss_cost or 0) >= 0
    return decision == Decision() or (decision.positive in classes and in_range)


def _is_calibration_of(calibration: Calibration, classes: tuple[str, ...]) -> bool:
    in_range = 0 < calibration.slope < 1e12 and 0 < calibration.smoothing <= 1
    in_range &= all(abs(intercept) < 1e12 for intercept in calibration.intercepts)
    return in_range and len(calibration.intercepts) == len(classes) > 1


def _excess(content: bytes) -> str | None:
    """The limit that a file's content passes, in words, or None."""
    if len(content) > MAX_BYTES:
        return f"more than {MAX_BYTES // 10**6} MB, the limit of a model file"
    # Parsed, a value takes tens of bytes, however short it is written.
    if sum(map(content.count, (b",", b"[", b"{"))) > MAX_VALUES:
        return f"more than {MAX_VALUES:,} values, the limit of a model file"
    return None


# Reading a file


def read_model_file(path: Path) -> ModelFile:
    """Read and check a file of any version, and give it as one of the current version."""
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}.") from None
    if problem := _excess(content):
        raise InputError(f"{path}: it holds {problem}; give a file that `rulekit fit` wrote.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise _no_model(path) from None
    try:
        file = ModelFile.model_validate_json(text, strict=True)
    except ValidationError as error:
        raise _refusal(path, text, error) from None
    if file.format_version == 1:
        reading = Reading(missing=file.missing, lenient=file.lenient)
        file = file.model_copy(update={"reading": reading})
    return file.model_copy(update={"format_version": FORMAT_VERSION})


class _Header(BaseModel):
    format: Literal["rulekit-model"]
    format_version: int = FORMAT_VERSION


def _refusal(path: Path, text: str, error: ValidationError) -> InputError:
    """Why a file failed its checks: it is no model file, is from a newer release, or is damaged."""
    try:
        version = _Header.model_validate_json(text).format_version
    except ValidationError:
        if FORMAT not in text[:100]:
            return _no_model(path)
        version = FORMAT_VERSION
    if version > FORMAT_VERSION:
        return InputError(
            f"{path}: its format version is {str(version)[:20]}, and this rulekit reads up to "
            f"{FORMAT_VERSION}; upgrade rulekit, or fit the model again."
        )
    if error.error_count() > 1000:
        return damaged(path, f"{error.error_count():,} faults")
    fault = error.errors(include_input=False, include_url=False)[0]
    place = ".".join(map(str, fault["loc"]))
    return damaged(path, f"{place}: {fault['msg']}" if place else fault["msg"])


def _no_model(path: Path) -> InputError:
    return InputError(f"{path}: not a model file; give a file that `rulekit fit` wrote.")


def damaged(path: Path, problem: str) -> InputError:
    short = escaped(problem[:200].rstrip("."))
    return InputError(f"{path}: the model file is damaged ({short}); fit the model again.")


# Trimming a new file to what its predictions need, since it may leave the machine


# A category of fewer training rows may point to a person.
FEWEST_ROWS = 10


def trimmed(file: ModelFile, X: pd.DataFrame) -> ModelFile:
    """The file without unused columns, and without the rare categories that change no answer."""
    features = file.features
    if (rules := file.predictor().rules) is not None:
        conditions: dict[str, list[Condition]] = {}
        for condition in rules.conditions:
            conditions.setdefault(condition.feature, []).append(condition)
        features = tuple(feature for feature in features if feature.name in conditions)
        if card_of(rules) is None:  # a card has pooled its rare categories already
            features = tuple(
                _without_rare(feature, conditions[feature.name], X[feature.name])
                for feature in features
            )
    pooled = tuple(
        feature.name
        for feature in features
        if feature.cell_categories and X[feature.name].nunique() > len(feature.cell_categories)
    )
    columns = {feature.name: feature.positions or feature.categories for feature in features}
    columns[file.target] = file.classes
    return file.model_copy(
        update={
            "features": features,
            "pooled": pooled,
            "reading": file.reading.only(columns),
            "choices": _needed_choices(file, columns),
        }
    )


def _needed_choices(file: ModelFile, used: Collection[str]) -> dict[str, Any] | None:
    """The file's `choices` without the orders of unused columns, which list their categories."""
    if not file.choices or not isinstance(orders := file.choices.get("order"), dict):
        return file.choices
    names = Vocabulary(used)
    needed = {name: levels for name, levels in orders.items() if names.find(name)}
    return file.choices | {"order": needed}


def _without_rare(feature: Feature, conditions: list[Condition], column: pd.Series) -> Feature:
    """The feature without the rare categories that every condition treats like an unseen one."""
    by_position = any(condition.reads_positions for condition in conditions)
    if not feature.categories or feature.cuts or feature.unseen_is_missing or by_position:
        return feature
    codes = np.array([*feature.codes.values(), UNSEEN])
    degrees = np.array([condition.degree(codes, feature) for condition in conditions])
    differs_from_unseen = (degrees != degrees[:, -1:]).any(axis=0)
    rows = column.value_counts().to_dict()
    needed = [
        name
        for name, code in feature.codes.items()
        if differs_from_unseen[code] or rows.get(name, 0) >= FEWEST_ROWS or name == feature.fill
    ]
    # A rare one stays if it would else be read as an empty cell, or as one of the others.
    tables = CategoryTables(needed, {}, (), MISSING)
    kept = tuple(name for name in feature.categories if tables.find(name, "") != "")
    return replace(feature, categories=kept or feature.categories[:1])


# Digests, by which a model knows its training table and whether it was edited since


_FITTED = {"method", "params", "steps", "share_factors", "target", "classes", "features", "body"}
_FITTED |= {"calibration"}


def table_digest(file: ModelFile, table: Dataset) -> str:
    """A digest of the model's columns, the target and the weights, in any order of the rows."""
    columns = [table.X[feature.name] for feature in file.features]
    weights = [] if table.weights is None else [pd.Series(table.given_weights)]
    return f"{row_hashes([*columns, table.y, *weights]).sum():016x}"


def source_digest(file: ModelFile, source: Dataset) -> str:
    """The number of rows, a colon, and their digest without any weights."""
    return f"{len(source.y)}:{table_digest(file, replace(source, weights=None))}"


def fitted_digest(file: ModelFile) -> str:
    """A digest of what was fitted. Defaults are left out, so that a later
    release can add fields.
    """
    text = file.model_dump_json(include=_FITTED, exclude_defaults=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
