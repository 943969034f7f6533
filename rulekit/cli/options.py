"""The flags that several commands share."""

import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, TypeVar

import typer

from rulekit.errors import InputError

if TYPE_CHECKING:
    from rulekit.data import DatasetSpec, ReadOptions


# The flags that turn probabilities into a decision.


Positive = Annotated[
    str | None,
    typer.Option(
        metavar="CLASS", help="The class to find; by default 1, yes or true, or the rarer."
    ),
]
MissCost = Annotated[
    float | None,
    typer.Option(metavar="R", help="A missed positive costs as much as R false alarms."),
]
Threshold = Annotated[
    float | None,
    typer.Option(metavar="P", help="Predict the positive class from this probability up."),
]


# What the commands that write or read a model file share.


ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model file that `rulekit fit` wrote.")
]
NewRows = Annotated[
    str,
    typer.Argument(metavar="DATA", help="A table with the model's columns, or a data set's name."),
]

Points = Annotated[
    bool, typer.Option("--points", help="Add a card's `total`, and the points of each block.")
]
Reasons = Annotated[
    int | None,
    typer.Option(metavar="N", help="Add the N blocks that raise a row's risk most, in words."),
]
Weights = Annotated[
    str | None,
    typer.Option(
        metavar="COL", help="Each row's weight in the figures; by default as in training."
    ),
]
_TABLE_ENDINGS = frozenset(
    (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".arff", ".dat", ".data", ".gz")
)


def check_out(out: Path, ending: str, *inputs: str | Path | None) -> None:
    """Refuse, before any work, an --out that would destroy an input or mislead by its name."""
    try:
        if out.is_dir():
            raise InputError(
                f"--out {out} is a folder; name a file, such as {out / 'out'}{ending}."
            )
        for path in map(Path, filter(None, inputs)):
            if out.is_file() and path.exists() and out.samefile(path):
                raise InputError(f"--out would overwrite {path}, an input; choose another name.")
    except OSError as error:
        raise InputError(f"{error.filename}: cannot use it: {error.strerror}.") from None
    if out.suffix.lower() in (_TABLE_ENDINGS | {".json"}) - {ending}:
        kind = ending[1:].upper()
        raise InputError(f"--out {out} would hold {kind}; name it {out.with_suffix(ending)}.")


# The flags that say how a table is read and typed, for every command that takes one.
# A command takes them like this:
#
#     @table_options(READING, COLUMNS)
#     def fit(data: Data, *, table: Choices) -> None:
#         dataset = load_dataset(table_spec(data, table))


Command = Callable[..., None]
# The flags that were given, under the names of DatasetSpec's fields.
Choices = dict[str, Any]
Options = TypeVar("Options", bound="ReadOptions")


Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A table (CSV, TSV, Excel, ODS, Parquet, ARFF, KEEL or UCI), or a data set's name.",
    ),
]
TaskOption = Annotated[
    Literal["classification", "regression"] | None,
    typer.Option(
        metavar="TASK",
        case_sensitive=False,
        help="classification, or regression: the default for a target of many numbers.",
    ),
]


class Flag(NamedTuple):
    kind: Any
    metavar: str
    help: str


class Flags(NamedTuple):
    title: str
    flags: dict[str, Flag]


READING = Flags(
    "Reading the file",
    {
        "sheet": Flag(str, "SHEET", "A workbook's sheet: its name, or its position from 1."),
        "header": Flag(int, "LINE", "The line with the column names, from 1; 0 if none."),
        "data_from": Flag(int, "LINE", "The line of the first row, below any further headers."),
        "separator": Flag(str, "CHAR", "The character between cells, or tab, or space."),
        "decimal": Flag(str, "MARK", "The decimal mark: a point or a comma."),
        "encoding": Flag(str, "NAME", "The encoding, if not UTF-8, such as cp1252."),
        "missing": Flag(
            list[str], "TEXT", "One more missing value, such as -999; income=0 for one column."
        ),
    },
)
COLUMNS = Flags(
    "Columns (by name, or by position from 1)",
    {
        "target": Flag(str, "COL", "The column to predict; by default the last."),
        "ignore": Flag(list[str], "COLS", "Leave these out."),
        "keep": Flag(list[str], "COLS", "Use these although they would be set aside."),
        "nominal": Flag(list[str], "COLS", "Take these as categories."),
        "numeric": Flag(list[str], "COLS", "Take these as numbers; other cells count as missing."),
        "order": Flag(list[str], "COL=A,B,C", "A column's categories from the lowest; repeatable."),
        "weights": Flag(str, "COL", "The column that holds each row's weight."),
        "weights_are": Flag(str, "KIND", "counts of identical rows, or relative, like exposures."),
    },
)
GROUPING = Flags(
    "Splitting the rows",
    {
        "groups": Flag(str, "COL", "Rows that agree in this column stay on one side of a split."),
        "time": Flag(str, "COL", "Dates: test each fold on rows later than it learnt from."),
        "independent_rows": Flag(bool, "", "Let repeated ids or rows cross the splits."),
    },
)
# Each is the parameter of `scorecard` with that name.
STEERING = Flags(
    "Steering a scorecard",
    {
        "cuts": Flag(list[str], "COL=1,4,10", "Fix a column's bands; a cut opens the band above."),
        "require": Flag(list[str], "COLS", "Put these on the card in any case."),
        "special": Flag(list[str], "COL=-9,-8", "Codes that get bands outside the column's order."),
        "empty_worst": Flag(
            list[str],
            "COLS",
            "An empty cell here, or in `all`, gets the points of the highest risk.",
        ),
        "card": Flag(str, "FILE", "Use this card file or saved card, and do not search."),
        "refit": Flag(str, "WHAT", "What to fit of that card: risks (default), points or base."),
        "pdo": Flag(float, "N", "Scale as lenders do: so many points double the odds (20)."),
        "base_score": Flag(float, "N", "The score at the base odds (600)."),
        "base_odds": Flag(float, "N", "The odds against the positive class at that score (50)."),
    },
)
SPLITTING = Flags(
    GROUPING.title,
    {
        "test": Flag(str, "FILE", "Test on this file, which has the same columns."),
        "train_rows": Flag(int, "N", "Train on this many rows, and test on the rest."),
    },
)
# The flags whose values name columns.
_COLUMN_FLAGS = {*COLUMNS.flags, "groups", "time"} - {"order", "weights_are"}


def table_options(*groups: Flags) -> Callable[[Command], Command]:
    """Give a command these flags. Its keyword `table` receives those that the user gave."""
    added = [
        _parameter(name, flag, group.title)
        for group in groups
        for name, flag in group.flags.items()
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**arguments: Any) -> None:
            values = {parameter.name: arguments.pop(parameter.name, None) for parameter in added}
            given = {name: value for name, value in values.items() if value not in (None, [])}
            command(**arguments, table=given)

        declared = inspect.signature(command).parameters.values()
        parameters = [*(each for each in declared if each.name != "table"), *added]
        # typer reads a command's flags from its signature and annotations.
        vars(with_flags)["__signature__"] = inspect.Signature(parameters)
        with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_flags

    return decorate


def _parameter(name: str, flag: Flag, title: str) -> inspect.Parameter:
    option = typer.Option(_spelled(name), metavar=flag.metavar, help=flag.help)
    option.rich_help_panel = title
    annotation = Annotated[flag.kind | None, option]  # type: ignore[name-defined]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _spelled(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def as_flags(table: Choices) -> list[str]:
    """The words of a command line that make the same choices; `shlex.join` quotes them."""
    words = []
    for name, given in table.items():
        if given is True:
            words.append(_spelled(name))
            continue
        for value in map(str, given if isinstance(given, list) else [given]):
            flag = _spelled(name)
            words += [f"{flag}={value}"] if value.startswith("-") else [flag, value]
    return words


def read_options(table: Choices) -> "ReadOptions":
    from rulekit.data import ReadOptions

    return _validated(ReadOptions, {k: v for k, v in table.items() if k in READING.flags})


def table_spec(data: str, table: Choices) -> "DatasetSpec":
    """DATA and its flags as a spec. DATA is a file if one has that name, and else a data set.

    A number is a column's position and a comma parts columns, unless the header has such a name.
    """
    from rulekit.data import DatasetSpec, read_batches

    if not data.strip():
        raise InputError("DATA is empty; give the name of a file.")
    path = data if Path(data).is_file() else DatasetSpec.model_validate(data).path

    @functools.cache
    def header() -> list[str]:
        first = next(read_batches(path, read_options(table)), None) if path else None
        return list(first.cells.columns) if first else []

    def column(word: str) -> str | int:
        return int(word) if word.isdecimal() and word not in header() else word

    def columns(word: str) -> list[str | int]:
        if "," not in word or word in header():
            return [column(word)]
        return [column(part.strip()) for part in word.split(",") if part.strip()]

    choices = dict(table)
    for name in table.keys() & _COLUMN_FLAGS:
        given = table[name]
        if isinstance(given, list):
            choices[name] = [each for word in given for each in columns(word)]
        else:
            choices[name] = column(given)
    return _validated(DatasetSpec, choices | ({"path": path} if path else {"name": data}))


def _validated(kind: type[Options], values: Mapping[str, Any]) -> Options:
    from pydantic import ValidationError

    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        problem = fault["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
        if not fault["loc"]:
            raise InputError(f"{problem}.") from None
        flag = _spelled(str(fault["loc"][0]))
        if flag == "--separator":
            problem = "give one character, or tab, or space"
        raise InputError(f"{flag} can't be {fault['input']!r}; {problem}.") from None
