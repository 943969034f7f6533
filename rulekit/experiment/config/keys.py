"""The config's keys. Their descriptions also make the JSON Schema for editors."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rulekit.data import DatasetSpec, Task
from rulekit.experiment.config.claims import Published
from rulekit.experiment.config.values import KeyGroup, Name, as_list, folded, not_boolean
from rulekit.experiment.metrics import DEFAULT_METRIC

FORMAT_VERSION = 1

Kept = Literal["predictions", "models", "splits"]


def _distinct(values: list[Any]) -> list[Any]:
    if repeated := [value for place, value in enumerate(values) if value in values[:place]]:
        raise ValueError(f"{repeated[0]!r} is listed twice; keep one (decimals take a point)")
    return values


Whole = Annotated[int, BeforeValidator(not_boolean)]
Values = Annotated[list[Any], Field(min_length=1, max_length=1000), AfterValidator(_distinct)]
Grid = dict[str, Values]


class MethodSpec(KeyGroup):
    """One entry of `methods`. A bare string is its `method`."""

    main_key = "method"

    method: str = Field(
        description="A name that `rulekit methods` lists, the import path of a scikit-learn "
        "estimator, or FILE.py:CLASS for a file beside the config."
    )
    name: Name | None = Field(None, description="The label in tables.")
    params: dict[str, Any] = Field({}, description="Fixed parameters.")
    tune: Grid = Field({}, description="Values to pick from by inner cross-validation.")
    sweep: Grid = Field({}, description="One parameter's values, every one of them reported.")
    skip: Annotated[list[str], BeforeValidator(as_list)] = Field(
        [], description="Data sets to leave this method off; their scores stay empty."
    )
    prepare: bool = Field(
        True, description="False hands an estimator from elsewhere the DataFrame as it is."
    )

    @model_validator(mode="after")
    def _sets_each_parameter_once(self) -> Self:
        if len(self.sweep) > 1:
            raise ValueError("sweep one parameter; list the method again for each value of another")
        named = [*self.params, *self.tune, *self.sweep]
        if repeated := [name for name in named if named.count(name) > 1]:
            raise ValueError(f"put {repeated[0]!r} under only one of params, tune and sweep")
        return self


class CrossValidation(KeyGroup):
    folds: Whole = Field(10, ge=2, le=100_000, description="Folds in each repeat.")
    repeats: Whole = Field(1, ge=1, le=100_000, description="Repeat r shuffles with seed + r.")
    seed: Whole = Field(0, ge=0, lt=2**31, description="Seeds the splits and the methods.")
    inner_folds: Whole = Field(5, ge=2, le=100, description="Folds with which `tune` picks.")
    max_rows: Whole | None = Field(
        None, ge=10, description="Of a larger data set, use a stratified sample of this many rows."
    )
    splits: str | None = Field(None, description="A CSV file of splits to use in place of these.")


class Config(KeyGroup):
    """A rulekit experiment."""

    format_version: Literal[1] = Field(1, description="The version of these keys.")
    name: Name = Field("", description="Names the results folder; by default the file's stem.")
    description: str = Field("", description="A note that is shown with the results.")
    task: Annotated[Task, BeforeValidator(folded)] = "classification"
    datasets: Annotated[list[DatasetSpec], Field(min_length=1), BeforeValidator(as_list)]
    methods: Annotated[list[MethodSpec], Field(min_length=1), BeforeValidator(as_list)]
    cv: CrossValidation = CrossValidation()
    control: str | None = Field(None, description="The method that the others are tested against.")
    metric: Annotated[str | None, BeforeValidator(folded)] = Field(
        None, description="What is printed, tested and tuned for; by default accuracy, or rmse."
    )
    time_limit: Annotated[float, Field(gt=0, le=1e7), BeforeValidator(not_boolean)] | None = Field(
        None, description="Seconds for one cell."
    )
    keep: Annotated[list[Annotated[Kept, BeforeValidator(folded)]], BeforeValidator(as_list)] = (
        Field([], description="More things to write to the results folder.")
    )
    published: Published | None = Field(
        None, description="A paper's tables and claims, to set beside the results."
    )

    @property
    def folder_name(self) -> str:
        return file_safe(self.name)

    @property
    def chosen_metric(self) -> str:
        return self.metric or DEFAULT_METRIC[self.task]

    def plain(self) -> dict[str, Any]:
        """As JSON's own types. Entries of the lists hold only what they set."""
        keys = {"datasets", "methods", "published"}
        lists = self.model_dump(mode="json", include=keys, exclude_defaults=True)
        return self.model_dump(mode="json") | lists


def file_safe(name: str) -> str:
    """A name as one harmless step of a path."""
    return re.sub(r"[^\w.+-]+|^\.", "_", name)[:80]
