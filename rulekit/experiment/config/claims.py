"""The config's `published` key: a paper's tables, and its claims as data."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rulekit.experiment.config.values import KeyGroup, Name, as_list, folded, not_boolean

MAX_CLAIMS = 500
MAX_TABLES = 50
MAX_READINGS = 100

# The optional keys of the checks on mean scores, and of those on curves.
_SCORES = {"metric", "datasets", "over", "sweep"}
_CURVES = {"metric", "datasets", "over", "search"}
# For each check, the keys that it needs and the others that it takes.
_KEYS: dict[str, tuple[set[str], set[str]]] = {
    "figure": ({"methods", "within"}, _SCORES | {"value"}),
    "at-most": ({"methods", "value"}, _SCORES),
    "order": ({"methods"}, _SCORES),
    "best": ({"methods"}, _SCORES | {"against", "by"}),
    "worst": ({"methods"}, _SCORES | {"against", "by"}),
    "similar": ({"methods", "within"}, _SCORES | {"against"}),
    "no-winner": ({"methods"}, _SCORES - {"over"}),
    "methods-differ": (set(), {"metric", "alpha"}),
    "significant": ({"methods"}, {"metric", "against", "alpha"}),
    "not-significant": ({"methods"}, {"metric", "against", "alpha"}),
    "flat": ({"methods", "within"}, _CURVES),
    "flatter": ({"methods"}, _CURVES | {"against"}),
    "rises": ({"methods"}, _CURVES),
    "falls": ({"methods"}, _CURVES),
    "lowest-at": ({"methods", "value"}, _CURVES),
    "highest-at": ({"methods", "value"}, _CURVES),
    "untestable": ({"note"}, set()),
}
CURVE_CHECKS = {check for check, (_, optional) in _KEYS.items() if "search" in optional}
CHECKS_WITH_RIVALS = {check for check, (_, optional) in _KEYS.items() if "against" in optional}

_MARGIN = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(%|se)")


def amount_and_unit(margin: float | str) -> tuple[float, str]:
    """A margin's size and unit: "%", "se" (standard errors), or "" for the metric's unit."""
    found = _MARGIN.fullmatch(str(margin))
    return (float(found[1]), found[2]) if found else (float(margin), "")


def _margin(value: Any) -> Any:
    value = folded(not_boolean(value))
    is_size = isinstance(value, int | float) and 0 <= value < 1e300
    if not is_size and not _MARGIN.fullmatch(str(value)):
        raise ValueError(f"it can't be {value!r:.60}; write a size such as 2.5, 10% or 2 se")
    return value


def _as_names(value: Any) -> Any:
    return [str(item) if isinstance(item, int | float) else item for item in as_list(value)]


def _hyphenated(value: Any) -> Any:
    return re.sub(r"[_ ]", "-", folded(value)) if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_as_names)]
Margin = Annotated[float | str, BeforeValidator(_margin)]
Word = Annotated[str | None, BeforeValidator(folded)]
Renaming = dict[str, Annotated[str, Field(coerce_numbers_to_str=True)]]


class PublishedTable(KeyGroup):
    """A table of scores as printed. A bare string is its `path`."""

    main_key = "path"

    path: str = Field(description="A file beside the config, or one that comes with rulekit.")
    name: Name | None = Field(None, description="What the paper calls it, such as Table 4.")
    metric: Word = Field(None, description="What it holds; by default the config's metric.")
    columns: Renaming = Field(
        {}, description="METHOD: COLUMN for each column to use; by default they match by name."
    )
    rows: Renaming = Field({}, description="DATA SET: ROW, where the two names differ.")


class Claim(KeyGroup):
    """One statement of the paper, and how a run checks it."""

    says: str = Field(min_length=1, description="The claim in words.")
    check: Annotated[Literal[tuple(_KEYS)], BeforeValidator(_hyphenated)]  # type: ignore[valid-type]
    methods: Names = Field([], description="The methods that it is about.")
    against: Names = Field([], description="Their rivals; by default the paper's other methods.")
    metric: Word = Field(None, description="By default the config's.")
    search: str | None = Field(None, description="A column of search.csv, in place of a metric.")
    datasets: Names = Field([], description="By default all.")
    over: Annotated[Literal["mean", "each", "most"], BeforeValidator(folded)] = Field(
        "mean", description="Where it must hold: in the data sets' mean, on each, or on most."
    )
    sweep: Annotated[Literal["mean", "best"], BeforeValidator(folded)] = Field(
        "mean", description="A swept method enters with its mean, or with its best value."
    )
    value: Annotated[float, BeforeValidator(not_boolean)] | None = Field(
        None, description="The published figure, the bound, or the place on a curve."
    )
    within: Margin | None = Field(
        None, description="The tolerance: in the metric's units, as 10%, or for accuracy as 2 se."
    )
    by: Margin | None = Field(None, description="The lead to exceed, written like `within`.")
    alpha: float | None = Field(None, gt=0, lt=1, description="The paper's significance level.")
    note: str = Field("", description="How the claim was read, or why it can't be tested.")

    @model_validator(mode="after")
    def _has_the_keys_of_its_check(self) -> Self:
        needed, optional = _KEYS[self.check]
        given = set(self.model_dump(exclude_defaults=True)) - {"says", "check"}
        if missing := sorted(needed - given):
            raise ValueError(f"the check {self.check!r} needs the key {missing[0]!r}; add it")
        if extra := sorted(given - needed - optional - {"note"}):
            raise ValueError(f"the check {self.check!r} has no use for {extra[0]!r}; remove it")
        if self.search and self.metric:
            raise ValueError("`search` takes the place of `metric`; keep one")
        if self.check in ("order", "no-winner") and len(self.methods) < 2:
            raise ValueError(f"the check {self.check!r} needs two or more `methods`")
        if self.check.endswith("significant") and len(self.methods) > 1:
            raise ValueError("name one method under `methods`, and its rivals under `against`")
        return self


class Reading(KeyGroup):
    """Another way to read the paper, under which each failed claim is judged again."""

    says: str = Field(min_length=1, description="What it changes, in words.")
    use: Renaming = Field(
        min_length=1, description="METHOD: STAND-IN for each method that it changes."
    )


class PublishedFigure(KeyGroup):
    """One of the paper's bar charts: a metric for each method on each data set."""

    name: Name = Field(description="What the paper calls it, such as Figure 1.")
    metric: Word = Field(None, description="By default the config's.")
    methods: Names = Field([], description="By default the paper's.")


class Published(KeyGroup):
    """What a paper prints and claims, to be set beside the run."""

    paper: Name = Field("", description="Such as Jiao, Geng and Pan (2019).")
    note: str = Field("", description="What bears on all verdicts, such as a step that can't run.")
    methods: Names = Field(
        [],
        description="The paper's own methods, which alone are ranked and tested; by default all "
        "but the readings' stand-ins.",
    )
    stand_in_data: Names = Field(
        [], description="Data sets that are not the paper's. They never decide a claim alone."
    )
    claims_of: str | None = Field(
        None,
        description="A config whose paper, methods, tables and claims to take, if none are here.",
    )
    tables: Annotated[list[PublishedTable], BeforeValidator(as_list)] = Field(
        [], max_length=MAX_TABLES, description="Its tables of scores."
    )
    claims: Annotated[list[Claim], BeforeValidator(as_list)] = Field(
        [], max_length=MAX_CLAIMS, description="Its statements, each with a check."
    )
    readings: Annotated[list[Reading], BeforeValidator(as_list)] = Field(
        [], max_length=MAX_READINGS, description="Other readings, to try on the claims that fail."
    )
    figures: Annotated[list[PublishedFigure], BeforeValidator(as_list)] = Field(
        [], max_length=MAX_TABLES, description="Its bar charts, to draw from the run."
    )

    @property
    def stand_ins(self) -> set[str]:
        """The methods that are in the run only for a reading's sake."""
        named = {name for claim in self.claims for name in (*claim.methods, *claim.against)}
        return {name for reading in self.readings for name in reading.use.values()} - named

    def ranked_among(self, methods: Sequence[str]) -> list[str]:
        """The paper's own among a run's methods."""
        if self.methods:
            return [method for method in methods if method in self.methods]
        return [method for method in methods if method not in self.stand_ins]
