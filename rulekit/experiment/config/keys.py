"""The config's keys. Their descriptions also make the JSON Schema for editors."""

import math
import re
from dataclasses import replace
from typing import Annotated, Any, Final, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema, model_validator

from rulekit.data import DatasetSpec, Task
from rulekit.errors import InputError
from rulekit.evaluation.uncertainty import SetRule, set_rule
from rulekit.experiment.config.claims import Published
from rulekit.experiment.config.values import (
    KeyGroup,
    Latex,
    Name,
    Share,
    as_list,
    distinct,
    folded,
    not_boolean,
    without_blanks,
)
from rulekit.experiment.metrics import DEFAULT_METRIC, METRICS, OF_ONE_CLASS, OF_SETS, Metric
from rulekit.methods.steps.base import short_name

# `vary`: the one thing that a robustness study changes, and its levels.


MAX_LEVELS = 100

_TITLES = {
    "class_noise": "Class noise",
    "attribute_noise": "Attribute noise",
    "missing": "Missing values",
    "train_share": "Share of the training rows",
    "unseen_classes": "Unseen classes",
}

Levels = Annotated[
    list[Share], Field(max_length=MAX_LEVELS), BeforeValidator(as_list), AfterValidator(distinct)
]
Counts = Annotated[
    list[Annotated[int, Field(ge=0), BeforeValidator(not_boolean)]],
    Field(max_length=MAX_LEVELS),
    BeforeValidator(as_list),
    AfterValidator(distinct),
]


def _levels(description: str) -> Any:
    return Field([], description=description)


class Vary(KeyGroup):
    """Repeats the experiment at each level of one factor."""

    class_noise: Levels = _levels("Shares of the training rows that get another class.")
    attribute_noise: Levels = _levels("Shares of each column's values that become random.")
    missing: Levels = _levels("Shares of each column's values that are emptied.")
    train_share: Levels = _levels("Shares of the training rows to learn from.")
    unseen_classes: Counts = _levels("Numbers of classes to keep out of training.")
    test_rows: bool = Field(False, description="Perturbation the test rows' features too.")

    @model_validator(mode="after")
    def _has_one_factor(self) -> Self:
        if sum(bool(getattr(self, factor)) for factor in _TITLES) != 1:
            raise ValueError(f"give the levels of just one of {', '.join(_TITLES)}")
        if 0 in self.train_share:
            raise ValueError("a `train_share` of 0 leaves no row to learn from; remove it")
        if self.test_rows and (self.class_noise or self.train_share or self.unseen_classes):
            raise ValueError(f"{self.factor} never changes test rows; remove `test_rows`")
        return self

    @property
    def factor(self) -> str:
        return next(factor for factor in _TITLES if getattr(self, factor))

    @property
    def title(self) -> str:
        return _TITLES[self.factor]

    @property
    def plain(self) -> float:
        """The level that changes nothing."""
        return 1.0 if self.train_share else 0.0

    @property
    def levels(self) -> list[float]:
        """In rising order, and always with the plain one, against which losses are measured."""
        return sorted({self.plain, *map(float, getattr(self, self.factor))})


# The entries of `datasets`, `metrics` and `methods`, then `cv`, and last the config itself.


FORMAT_VERSION: Final = 4
MAX_FOLDS = 100_000
MAX_SWEPT_PAIRS = 2_500
LEAVE_ONE_OUT: Final = "leave-one-out"

_SETTINGS = ("params", "tune", "sweep")
Kept = Literal["predictions", "models", "splits"]


def _as_folds(value: Any) -> int | str:
    if re.sub(r"[-_ ]", "", folded(str(value))) in ("leaveoneout", "loo"):
        return LEAVE_ONE_OUT
    if not re.fullmatch(r"\s*\d+(\.0*)?\s*", str(value)) or not 2 <= float(value) <= MAX_FOLDS:
        remedy = f"write a whole number from 2 to {MAX_FOLDS:,}, or {LEAVE_ONE_OUT}"
        raise ValueError(f"it can't be {value!r:.60}; {remedy}")
    return int(float(value))


def _as_metric(value: Any) -> Any:
    return value if ":" in str(value) else folded(value)


def _as_set_rule(value: Any) -> SetRule:
    try:
        return set_rule(value)
    except InputError as error:
        raise ValueError(str(error).removesuffix(".")) from None


Whole = Annotated[int, BeforeValidator(not_boolean)]
AboveZero = Annotated[float, Field(gt=0, le=1e7), BeforeValidator(not_boolean)]
Label = Annotated[str, Field(coerce_numbers_to_str=True)]
Folds = Annotated[
    int | Literal["leave-one-out"],
    BeforeValidator(_as_folds),
    WithJsonSchema({"anyOf": [{"type": "integer", "minimum": 2}, {"const": LEAVE_ONE_OUT}]}),
]
Values = Annotated[list[Any], Field(min_length=1, max_length=1000), AfterValidator(distinct)]
Grid = dict[str, Values]
Categories = Annotated[Literal["nominal", "positions"], BeforeValidator(folded)]
Sets = Annotated[SetRule, BeforeValidator(_as_set_rule)]


class DatasetEntry(DatasetSpec):
    """One entry of `datasets`. A bare string is a name, or a path if it looks it."""

    positive: Label | None = Field(None, description="In place of the config's `positive`.")

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, value: Any) -> Any:
        return without_blanks(value, cls)


class MetricEntry(KeyGroup):
    """One entry of `metrics`. A bare string is its `function`."""

    main_key = "function"

    function: str = Field(description="FILE.py:FUNCTION, of the actual and the predicted values.")
    lower_is_better: bool = Field(False, description="True for a loss.")

    @property
    def is_users(self) -> bool:
        """Whether it names a user's function. A built-in metric may be listed too, needlessly."""
        return ":" in self.function


def _function_name(reference: str) -> str:
    return reference.rpartition(":")[2].strip().casefold()


class StepSpec(KeyGroup):
    """One entry of a method's `steps`. A bare string is its `step`."""

    main_key = "step"

    step: str = Field(
        description="A step that `rulekit methods` lists, the import path of a transformer or "
        "sampler, or FILE.py:CLASS."
    )
    params: dict[str, Any] = Field({}, description="Fixed parameters.")
    tune: Grid = Field({}, description="As the method's `tune`, which also takes STEP.PARAMETER.")
    sweep: Grid = Field({}, description="As the method's `sweep`.")


class MethodSpec(KeyGroup):
    """One entry of `methods`. A bare string is its `method`."""

    main_key = "method"

    method: str = Field(
        description="A name that `rulekit methods` lists, the import path of a scikit-learn "
        "estimator, FILE.py:CLASS for a file beside the config, or a model file, MODEL.json."
    )
    name: Name | None = Field(None, description="The label in tables and figures.")
    latex: Latex | None = Field(
        None, description="The label in LaTeX tables, used as it is, such as '$\\gamma=0$'."
    )
    steps: Annotated[list[StepSpec], BeforeValidator(as_list)] = Field(
        [], max_length=20, description="What prepares the training rows for it, in turn."
    )
    params: dict[str, Any] = Field({}, description="Fixed parameters.")
    tune: Grid = Field({}, description="Values to pick from by inner cross-validation.")
    sweep: Grid = Field({}, description="The values of one parameter or two, all of them reported.")
    skip: Annotated[list[str], BeforeValidator(as_list)] = Field(
        [], description="Data sets to leave this method off; their scores stay empty."
    )
    categories: Categories | None = Field(
        None, description="In place of the config's `categories`."
    )
    sets: Sets | None = Field(None, description="In place of the config's `sets`.")
    prepare: bool = Field(
        True, description="False hands an estimator from elsewhere the DataFrame as it is."
    )
    size: str | None = Field(
        None, description="FILE.py:FUNCTION, which counts the fitted estimator's rules."
    )

    @model_validator(mode="after")
    def _sets_each_parameter_once(self) -> Self:
        swept = [values for _, values in self._with_steps("sweep")]
        if len(swept) > 2:
            raise ValueError("sweep one parameter or two; list the method again for a third")
        if math.prod(map(len, swept)) > MAX_SWEPT_PAIRS:
            raise ValueError(f"it sweeps more than {MAX_SWEPT_PAIRS:,} pairs; list fewer values")
        named = [name for key in _SETTINGS for name, _ in self._with_steps(key)]
        if repeated := [name for name in named if named.count(name) > 1]:
            raise ValueError(f"put {repeated[0]!r} under only one of params, tune and sweep")
        if self.categories and "categories" in named:
            raise ValueError("`categories` is both a key and a parameter of it; keep one")
        return self

    @model_validator(mode="after")
    def _leaves_a_model_file_as_it_is(self) -> Self:
        of_a_fit = ("steps", *_SETTINGS, "categories", "size")
        if self.is_model_file and (given := [key for key in of_a_fit if getattr(self, key)]):
            raise ValueError(f"a model file is not fitted again; remove `{given[0]}`")
        return self

    @property
    def is_model_file(self) -> bool:
        return self.method.strip().casefold().endswith(".json")

    def gets_positions(self, default: str) -> bool:
        """Whether the run replaces categories by their positions for this method.

        Never if it is given a parameter `categories`, which then decides.
        """
        if self.is_model_file:
            return False
        has_parameter = any("categories" in getattr(self, key) for key in _SETTINGS)
        return (self.categories or default) == "positions" and not has_parameter

    def flattened(self) -> Self:
        """With the steps' parameters among the method's, as STEP.PARAMETER."""
        joined: dict[str, Any] = {key: dict(self._with_steps(key)) for key in _SETTINGS}
        return self.model_copy(
            update=joined | {"steps": [StepSpec(step=s.step) for s in self.steps]}
        )

    def _with_steps(self, key: str) -> list[tuple[str, Any]]:
        """The names and values under `params`, `tune` or `sweep`, with those of the steps."""
        items = list(getattr(self, key).items())
        for entry in self.steps:
            prefix = short_name(entry.step)
            items += [(f"{prefix}.{name}", value) for name, value in getattr(entry, key).items()]
        return items


class CrossValidation(KeyGroup):
    folds: Folds = Field(10, description="Folds in each repeat, or leave-one-out.")
    repeats: Whole = Field(1, ge=1, le=100_000, description="Repeat r shuffles with seed + r.")
    seed: Whole = Field(0, ge=0, lt=2**31, description="Seeds the splits and the methods.")
    inner_folds: Whole = Field(5, ge=2, le=100, description="Folds with which `tune` picks.")
    max_rows: Whole | None = Field(
        None, ge=10, description="Of a larger data set, use a stratified sample of this many rows."
    )
    splits: str | None = Field(None, description="A CSV file of splits to use in place of these.")

    @model_validator(mode="after")
    def _repeats_differ(self) -> Self:
        if self.folds == LEAVE_ONE_OUT and self.repeats > 1:
            raise ValueError(f"every repeat of {LEAVE_ONE_OUT} is the same; remove `repeats`")
        return self


class Config(KeyGroup):
    """A rulekit experiment."""

    format_version: Literal[1, 2, 3, 4] = Field(
        FORMAT_VERSION, description="The version of these keys."
    )
    name: Name = Field("", description="Names the results folder; by default the file's stem.")
    description: str = Field("", description="A note that is shown with the results.")
    task: Annotated[Task, BeforeValidator(folded)] = Field(
        "classification", description="If absent, regression where the first target is a quantity."
    )
    datasets: Annotated[list[DatasetEntry], Field(min_length=1), BeforeValidator(as_list)]
    methods: Annotated[list[MethodSpec], Field(min_length=1), BeforeValidator(as_list)]
    categories: Categories = Field(
        "nominal", description="With `positions`, every method gets each category as a number."
    )
    cv: CrossValidation = CrossValidation()
    control: str | None = Field(None, description="The method that the others are tested against.")
    vary: Vary | None = Field(
        None, description="Repeat the experiment on noisy, incomplete or fewer rows."
    )
    metric: Annotated[str | None, BeforeValidator(_as_metric)] = Field(
        None,
        description="Printed, tested and tuned for; by default accuracy, cost or rmse.",
    )
    metrics: Annotated[list[MetricEntry], BeforeValidator(as_list)] = Field(
        [], description="Your own metrics, beside the built-in ones."
    )
    positive: Label | None = Field(
        None, description="The class that precision, recall, F1 and a cost are about."
    )
    miss_cost: AboveZero | None = Field(
        None, description="How many false alarms a missed positive costs."
    )
    threshold: Share | None = Field(
        None, description="The probability from which the positive class is predicted."
    )
    sets: Sets | None = Field(
        None, description="Also score sets of classes: by utility, dominance, or a level as 0.9."
    )
    time_limit: AboveZero | None = Field(None, description="Seconds for one job.")
    keep: Annotated[list[Annotated[Kept, BeforeValidator(folded)]], BeforeValidator(as_list)] = (
        Field([], description="More things to write to the results folder.")
    )
    published: Published | None = Field(
        None, description="A paper's tables and claims, to set beside the results."
    )

    @model_validator(mode="after")
    def _suits_its_task(self) -> Self:
        if self.task == "regression" and (given := self.class_keys):
            raise ValueError(f"`{given[0]}` is about classes, and regression has none; remove it")
        return self

    @property
    def class_keys(self) -> list[str]:
        """The keys that are given, of those that only a classification can have."""
        of_classes = {
            "positive": self.has_positive,
            "miss_cost": self.miss_cost,
            "threshold": self.threshold,
            "class_noise": self.vary and self.vary.class_noise,
            "unseen_classes": self.vary and self.vary.unseen_classes,
            "sets": self.has_sets,
        }
        return [key for key, value in of_classes.items() if value]

    @property
    def folder_name(self) -> str:
        return file_safe(self.name)

    @property
    def chosen_metric(self) -> str:
        default = "cost" if self.has_cost else DEFAULT_METRIC[self.task]
        return _function_name(self.metric or default)

    @property
    def has_cost(self) -> bool:
        return self.miss_cost is not None or self.threshold is not None

    @property
    def has_sets(self) -> bool:
        return bool(self.sets) or any(method.sets for method in self.methods)

    @property
    def most_unseen_classes(self) -> int:
        return max(self.vary.unseen_classes, default=0) if self.vary else 0

    @property
    def unscored(self) -> dict[str, str]:
        """The built-in metrics that this config does not ask for, each with the key that would."""
        needs = {}
        if not self.has_cost:
            needs["cost"] = "a `miss_cost` or a `threshold`"
        if not self.has_sets:
            needs |= dict.fromkeys(OF_SETS, "a rule for `sets`")
        if not self.most_unseen_classes:
            needs["novelty_auc"] = "a level of `unseen_classes` under `vary`"
        users = {name for name, _ in self.user_metrics}
        return {name: key for name, key in needs.items() if name not in users}

    @property
    def has_positive(self) -> bool:
        return bool(self.positive) or any(entry.positive for entry in self.datasets)

    @property
    def user_metrics(self) -> list[tuple[str, MetricEntry]]:
        """The user's metrics, each with its name. `metric` may give one that `metrics` lacks."""
        entries = [entry for entry in self.metrics if entry.is_users]
        chosen = MetricEntry(function=self.metric or "")
        if chosen.is_users and chosen.function not in [entry.function for entry in entries]:
            entries.append(chosen)
        return [(_function_name(entry.function), entry) for entry in entries]

    @property
    def metric_table(self) -> dict[str, Metric]:
        """The built-in metrics, with their titles under this config, and then the user's."""
        table = dict(METRICS)
        if self.has_positive or self.has_cost:
            classes = {entry.positive or self.positive for entry in self.datasets}
            subject = repr(*classes) if len(classes) == 1 and all(classes) else "the positive class"
            for name, title in OF_ONE_CLASS.items():
                table[name] = replace(table[name], title=f"{title} of {subject}")
        for name, entry in self.user_metrics:
            table[name] = Metric(name, self.task, entry.lower_is_better)
        return table

    def plain(self) -> dict[str, Any]:
        """The config for the manifest's JSON. The entries of its lists hold only what is set."""
        sparse = {"datasets", "methods", "published", "vary"}
        given = self.model_dump(mode="json", include=sparse, exclude_defaults=True)
        return self.model_dump(mode="json") | given | {"format_version": FORMAT_VERSION}


def file_safe(name: str) -> str:
    """The name, made safe to use as the name of one file or folder."""
    return re.sub(r"[^\w.+-]+|^\.", "_", name)[:80]
