"""The parameters with which a user constrains a card, and their meaning for each column."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field

from rulekit.data.values import folded, label
from rulekit.errors import InputError, suggest
from rulekit.methods.extensions.scorecard.problem import Steering
from rulekit.methods.training import holds_numbers

MOST_CUTS, MOST_LINES = 50, 5_000
_MOSTLY_NINES = re.compile(r"9+[6-9]")


def _as_numbers(value: Any) -> Any:
    """Split text such as "1,4,10". Between semicolons, a comma is a decimal mark."""
    if not isinstance(value, str):
        return [value] if isinstance(value, int | float) else value
    text = value.replace("−", "-")
    parts = text.replace(",", ".").split(";") if ";" in text else re.split(r"[,\s]+", text.strip())
    if any(re.fullmatch(r"0\d+", part) for part in parts):
        raise ValueError("write numbers without a thousands separator, as in income=10000,20000")
    return [part.strip() for part in parts if part.strip()]


def _as_numbers_by_column(value: Any) -> Any:
    """Accept the command line's form: nodes=1,4,10 is short for {"nodes": [1, 4, 10]}."""
    found = {}
    for entry in value if isinstance(value, list | tuple) else [value]:
        if isinstance(entry, str) and "=" in entry:
            name, _, numbers = entry.rpartition("=")
            entry = {name.strip(): numbers}
        if not isinstance(entry, Mapping):
            raise ValueError("give a column and its numbers, as in nodes=1,4,10")
        for name, numbers in entry.items():
            if str(name) in found:
                raise ValueError(f"{name!r} is named twice; list its numbers together")
            found[str(name)] = _as_numbers(numbers)
    return found


def _rising(cuts: dict[str, list[float]]) -> dict[str, list[float]]:
    if any(a >= b for numbers in cuts.values() for a, b in pairwise(numbers)):
        raise ValueError("list the cuts from the lowest up, each once, with a point for decimals")
    return cuts


def as_names(value: Any) -> Any:
    return [str(name) for name in (value if isinstance(value, list | tuple | set) else [value])]


Numbers = Annotated[list[float], Field(min_length=1, max_length=MOST_CUTS)]
NumbersByColumn = Annotated[dict[str, Numbers], BeforeValidator(_as_numbers_by_column)]
Names = Annotated[list[str], BeforeValidator(as_names)]

Cuts = Annotated[
    Annotated[NumbersByColumn, AfterValidator(_rising)] | None,
    Field(description="Columns to put on the card with these cuts; each opens the band above it."),
]
Require = Annotated[Names | None, Field(description="Columns to put on the card in any case.")]
Special = Annotated[
    NumbersByColumn | None,
    Field(description="Each column's codes, such as -9, which get bands outside its order."),
]
EmptyWorst = Annotated[
    Names | None,
    Field(description="Columns, or `all`, whose empty cells get the points of the highest risk."),
]
Card = Annotated[
    Annotated[list[dict[str, Any]], Field(max_length=MOST_LINES)] | None,
    Field(description="A card file or a saved card to use in place of the search, or its lines."),
]
Refit = Annotated[
    Literal["risks", "points", "base"],
    Field(description="What is fitted of a `card`: its table of risks, its points or its level."),
]


def column_named(name: str, names: Sequence[str]) -> str:
    """The column of that name, or else the only one that differs from it in letter case."""
    if name in names:
        return name
    alike = [other for other in names if folded(other).casefold() == folded(name).casefold()]
    if len(alike) == 1:
        return alike[0]
    remedy = suggest(name, names)
    aside = "" if remedy.endswith("?") else " If it was set aside, give --keep."
    raise InputError(f"there is no column {name!r} to learn from; {remedy}{aside}")


def levels_of(column: Any) -> tuple[str, ...]:
    """The categories of an ordered categorical column, from the lowest. Empty for any other."""
    kind = getattr(column, "dtype", None)
    if isinstance(kind, pd.CategoricalDtype) and kind.ordered:
        return tuple(dict.fromkeys(map(label, kind.categories)))
    return ()


def steering_of(params: Mapping[str, Any], frame: pd.DataFrame) -> dict[str, Steering]:
    """Regroup the estimator's parameters by column, and check the columns that they name."""
    names = list(frame)
    asked: dict[str, dict[str, Any]] = defaultdict(dict)

    def fields_of(parameter: str, word: str, *, numeric: bool = False) -> dict[str, Any]:
        try:
            name = column_named(word, names)
        except InputError as error:
            raise InputError(f"{parameter}: {error}") from None
        in_order = parameter == "monotone" and levels_of(frame[name])
        if numeric and not (in_order or holds_numbers(name, frame[name])):
            remedy = "give them an --order" if parameter == "monotone" else "name a numeric column"
            raise InputError(f"{parameter} names {name!r}, which holds categories; {remedy}.")
        return asked[name]

    def listed_columns(parameter: str) -> list[str]:
        words = params[parameter] or []
        if parameter == "empty_worst" and words == ["all"] and "all" not in names:
            return names
        parts: list[str] = []
        for word in words:
            # Commas separate names, unless a column's name has them.
            parts += [word] if word in names else word.split(",")
        return [part.strip() for part in parts]

    for name in names:
        if levels_of(frame[name]):
            asked[name]["ordered"] = True
    for word, way in (params["monotone"] or {}).items():
        fields_of("monotone", word, numeric=True)["direction"] = 1 if way == "increasing" else -1
    for parameter in ("cuts", "special"):
        for word, numbers in (params[parameter] or {}).items():
            fields = fields_of(parameter, word, numeric=True)
            fields[parameter] = tuple(sorted(set(map(float, numbers))))
    for word in listed_columns("require"):
        fields_of("require", word)["required"] = True
    for word in listed_columns("empty_worst"):
        fields_of("empty_worst", word)["empty_is_worst"] = True
    return {name: Steering(**fields) for name, fields in asked.items()}


def likely_codes(values: np.ndarray) -> Iterator[float]:
    """The values that look like codes for "unknown", such as -9 or 999.

    They are whole, common, and set apart from the other values: a few negative numbers in an
    otherwise non-negative column, or a number of nines well above the rest.
    """
    distinct, rows = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 8:
        return
    common = (rows >= max(5, len(values) / 500)) & (distinct % 1 == 0)
    negative = distinct < 0
    if 0 < negative.sum() <= 4 and (distinct[negative] % 1 == 0).all():
        is_apart = distinct[negative].max() < -2 or rows[0] > 3 * rows[~negative][:3].max()
        if is_apart:
            yield from distinct[negative & common].tolist()
    nines = np.array([bool(_MOSTLY_NINES.fullmatch(label(value))) for value in distinct[-4:]])
    highest = np.r_[distinct[:-4], distinct[-4:][~nines]].max()
    yield from distinct[-4:][nines & common[-4:] & (distinct[-4:] > 1.2 * highest)].tolist()
