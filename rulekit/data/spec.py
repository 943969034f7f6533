"""What a user can say about a data set, and what a model remembers of how one was read.

`ReadOptions` say how a file is written. `DatasetSpec` adds where the data are and which columns to
use. `Reading` records what was decided for a training table, so that a model reads new tables
alike.
"""

import csv
import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt, model_validator

from rulekit.data.values import key

_FILE_ENDING = re.compile(r"(\.[A-Za-z]\w{0,7})+$")
_KEEL_ENDING = re.compile(r"(?<=.)-\d+-?(fold|dobscv)(\.zip)?$")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | PurePath) else value


def _as_missing(value: Any) -> Any:
    """{"income": [0, -1]} is short for income=0 and income=-1."""
    entries = value if isinstance(value, list | tuple | set) else [value]
    words = []
    for entry in entries:
        if isinstance(entry, Mapping):
            words += [f"{name}={word}" for name in entry for word in _as_missing(entry[name])]
        else:
            words.append(entry)
    return words


def _as_levels(value: Any) -> Any:
    """In `low,"1,000",high`, quotes protect a comma."""
    from rulekit.data.values import label

    if isinstance(value, str):
        value = next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True))
    if isinstance(value, set | frozenset | Mapping) or not isinstance(value, Iterable):
        raise ValueError("list the column's categories from the lowest to the highest")
    levels = ["" if level is None else label(level).strip() for level in value]
    if len(levels) < 2 or not all(levels) or len(set(levels)) < len(levels):
        raise ValueError("list two or more categories, each once, as in size=S,M,L")
    return levels


def _as_orders(value: Any) -> Any:
    """size=S,M,L is short for {"size": ["S", "M", "L"]}."""
    orders = {}
    for entry in value if isinstance(value, list | tuple) else [value]:
        if isinstance(entry, str) and "=" in entry:
            name, _, levels = entry.partition("=")
            entry = {name.strip(): levels}
        if not isinstance(entry, Mapping):
            raise ValueError("give a column and its categories from the lowest, as in size=S,M,L")
        for name, levels in entry.items():
            if name in orders:
                raise ValueError(f"{name!r} has two orders; keep one")
            orders[name] = levels
    return orders


def _as_separator(value: Any) -> Any:
    return _SEPARATOR_NAMES.get(value.lower(), value) if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Task = Literal["classification", "regression"]
NameOrPosition = str | int
Columns = Annotated[tuple[NameOrPosition, ...], BeforeValidator(_as_list)]
Levels = Annotated[tuple[str, ...], BeforeValidator(_as_levels)]


class ReadOptions(BaseModel):
    """How a file is written. Each is needed only where the file leaves it in doubt."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    sheet: str | int | None = Field(
        None, description="The sheet of a workbook: its name, or its position from 1."
    )
    missing: Annotated[tuple[Text, ...], BeforeValidator(_as_missing)] = Field(
        (), description="More spellings of a missing value, such as -999; income=0 for one column."
    )
    separator: (
        Annotated[str, Field(min_length=1, max_length=1), BeforeValidator(_as_separator)] | None
    ) = Field(None, description="The character between the cells of a row, or tab, or space.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark of numbers.")
    encoding: str | None = Field(
        None, description="The encoding of a text file that is not UTF-8, such as cp1252."
    )
    header: int | None = Field(
        None, ge=0, description="The line that holds the column names, from 1; 0 if none does."
    )
    data_from: int | None = Field(
        None, ge=1, description="The line of the first row, below any that describe the columns."
    )


class DatasetSpec(ReadOptions):
    """One entry of a config's `datasets`. A bare string is a name, or a path if it looks it."""

    name: Text | None = Field(
        None,
        description="A catalogue name, openml:ID, uci:ID, openml-task:ID or openml-suite:ID. "
        "Beside `path` or `dataset`, the label in tables.",
    )
    dataset: Text | None = Field(
        None, description="A named data set that is to go under another `name`."
    )
    path: Text | None = Field(
        None, description="A file, or a folder or zip of KEEL's partitions, relative to the config."
    )
    target: NameOrPosition | None = Field(
        None,
        description="The column to predict: its name, or its position from 1. "
        "By default the one that the source declares, or else the last.",
    )
    weights: NameOrPosition | None = Field(
        None, description="The column that holds each row's weight."
    )
    weights_are: Literal["counts", "relative"] | None = Field(
        None,
        description="What whole weights are: `counts` of identical rows, or `relative`, like "
        "exposures and survey weights. Needed where the table does not show it.",
    )
    groups: NameOrPosition | None = Field(
        None, description="Rows that agree in this column stay on one side of every split."
    )
    time: NameOrPosition | None = Field(
        None,
        description="A column of dates: each fold is tested on rows later than it learnt from.",
    )
    independent_rows: bool = Field(
        False, description="Split by row or by `groups`, even where an id or a row is repeated."
    )
    ignore: Columns = Field((), description="Columns to leave out.")
    nominal: Columns = Field((), description="Columns to take as categories.")
    numeric: Columns = Field(
        (), description="Columns to take as numbers; any other cell in them counts as missing."
    )
    keep: Columns = Field((), description="Columns to use although they would be set aside.")
    order: Annotated[dict[Text, Levels], BeforeValidator(_as_orders)] = Field(
        {}, description="Each ordered column's categories, from the lowest to the highest."
    )
    test: Text | None = Field(
        None,
        description="A held-out file with the same columns, or `own` for the published split "
        "of adult, satimage or thyroid.",
    )
    train_rows: int | None = Field(
        None, ge=1, description="Train on this many rows, drawn by the seed, and test on the rest."
    )
    optional: bool = Field(False, description="Leave it out, with a notice, if it can't be had.")

    @model_validator(mode="before")
    @classmethod
    def _from_bare_string(cls, value: Any) -> Any:
        if isinstance(value, PurePath):
            return {"path": value}
        if isinstance(value, str):
            is_file = "/" in value or "\\" in value or _FILE_ENDING.search(value)
            return {"path" if is_file else "name": value}
        return value

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.dataset and self.path:
            raise ValueError("`dataset` and `path` both say where the data are; keep one")
        if not (self.name or self.path or self.dataset):
            raise ValueError("give the data set a `name` or a `path`")
        if self.weights_are and self.weights is None:
            raise ValueError("`weights_are` describes a column of `weights`; name that too")
        if self.test and self.train_rows:
            raise ValueError("`test` and `train_rows` both make a held-out part; keep one")
        return self

    @property
    def label(self) -> str:
        """The name in tables."""
        if self.path:
            file_name = PurePath(self.path).name
            stem = PurePath(_KEEL_ENDING.sub(".zip", file_name).removesuffix(".gz")).stem
            return self.name or stem
        return self.name if self.name and self.dataset else self.source_name

    @property
    def source_name(self) -> str:
        """The name by which a data set that is no file is found."""
        return re.sub(r"\s*:\s*", ":", str(self.dataset or self.name).strip().lower())


# What was decided for a training table


# Ways to write a number other than as -12.5 or 1e3. "text" is any cell that `numeric` let pass.
Notation = Literal[
    "percent",
    "currency",
    "thousands separators",
    "decimal comma",
    "accounting sign",
    "duration",
    "special characters",
    "text",
]


class Reading(BaseModel):
    """How the training table was read. Each default means that this is not known."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    missing: tuple[str, ...] = ()  # the user's spellings of a missing value
    missing_in: dict[str, tuple[str, ...]] = {}  # the same, for single columns
    lenient: tuple[str, ...] = ()  # the numeric columns in which any text counts as missing
    header: bool | None = None
    descriptions: NonNegativeInt = 0  # the rows of units or types below the header
    places: tuple[NonNegativeInt, ...] = ()  # without a header, the positions of the columns
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    footer: tuple[str, ...] = ()  # how the rows began that were left out at the foot
    notations: dict[str, tuple[Notation, ...]] | None = None
    spellings: dict[str, dict[str, str | None]] | None = None  # by column, each cell's category
    headers: dict[str, str] = {}  # a column's name, and its header as typed where that differs

    def ended_in(self, remark: str) -> bool:
        """Whether the training table had a row at its foot that began with this remark's word."""
        # Version 2 models hold the text itself.
        return _first_word_digest(remark) in {*self.footer, *map(_first_word_digest, self.footer)}

    def only(self, columns: Mapping[str, Collection[str] | None]) -> Self:
        """What a model of these columns and categories needs, and no other text of the table."""
        spellings = {}
        for name, categories in columns.items():
            meanings = {None, *(categories or ())}
            cells = (self.spellings or {}).get(name, {})
            if kept := {cell: meaning for cell, meaning in cells.items() if meaning in meanings}:
                spellings[name] = kept
        notations = self.notations and {n: v for n, v in self.notations.items() if n in columns}
        return self.model_copy(
            update={
                "missing_in": {n: v for n, v in self.missing_in.items() if n in columns},
                "lenient": tuple(name for name in self.lenient if name in columns),
                "footer": tuple(map(_first_word_digest, self.footer)),
                "notations": notations,
                "spellings": spellings,
                "headers": {n: header for n, header in self.headers.items() if n in columns},
            }
        )


def _first_word_digest(text: str) -> str:
    """Too short to give the word back, which may be somebody's name."""
    return hashlib.sha256(key(text).partition(" ")[0].encode()).hexdigest()[:4]
