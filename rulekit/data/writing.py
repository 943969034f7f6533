"""Writing CSV files that a spreadsheet will not run."""

import csv
import os
import re
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from rulekit.data.atomic import atomic_write

_FORMULA_START = r"\s*[=+\-@]|[\t\r]"
_HARMLESS = r" *[+-](?:[0-9.,]+(?:[eE][+-]?[0-9]+)?%?|-*) *"  # a signed number, or dashes alone


class Style(NamedTuple):
    separator: str = ","
    decimal: str = "."


PLAIN = Style()


def safe_cell(text: str) -> str:
    """The text, with an apostrophe in front if a spreadsheet would take it for a formula."""
    runs = re.match(_FORMULA_START, text) and not re.fullmatch(_HARMLESS, text)
    return f"'{text}" if runs else text


def write_csv(
    frame: pd.DataFrame,
    to: IO[str] | str | os.PathLike[str],
    header: bool = True,
    style: Style = PLAIN,
) -> None:
    """Write `frame`, without its index, to a stream or (atomically) to a path."""
    if isinstance(to, str | os.PathLike):
        with atomic_write(to) as stream:
            write_csv(frame, stream, header, style)
        return
    # Cells with either line-end character get quotes only if the terminator holds both.
    writer = csv.writer(_UnixLines(to), delimiter=style.separator, lineterminator="\r\n")
    if header:
        writer.writerow(safe_cell(str(name)) for name in frame.columns)
    columns = (_safe_cells(column, style.decimal) for _, column in frame.items())
    writer.writerows(zip(*columns, strict=True))


class _UnixLines:
    """Passes on the CSV writer's lines, ended by a line feed alone."""

    def __init__(self, stream: IO[str]) -> None:
        self._write = stream.write

    def write(self, line: str) -> None:
        self._write(line[:-2] + "\n")


def _safe_cells(column: pd.Series, decimal: str) -> list[Any]:
    """A column's cells, ready for the CSV writer. Only risky text goes through `safe_cell`."""
    if column.dtype == "category" or pd.api.types.is_integer_dtype(column):
        # Points and reasons take few values, and each is worded once.
        codes, values = pd.factorize(column)
        return np.array([*(safe_cell(str(value)) for value in values), ""], object)[codes].tolist()
    if not pd.api.types.is_numeric_dtype(column):
        text = column.astype("string[pyarrow]").fillna("")
        # `contains` runs in Arrow, where `match` would call Python for every cell.
        risky = text.str.contains(r"^[^!-~]*[=+@\t\r-]") & ~text.str.fullmatch(_HARMLESS)
        cells, places = text.to_numpy(dtype=object), risky.to_numpy(dtype=bool)
        cells[places] = [safe_cell(cell) for cell in cells[places]]
        return cells.tolist()
    if column.dtype == np.float64:
        numbers = _decimals(column.to_numpy())
    else:
        numbers = column.to_numpy(dtype=object, na_value="").tolist()
    return numbers if decimal == "." else [str(value).replace(".", decimal) for value in numbers]


def _decimals(values: np.ndarray) -> list[Any]:
    """Floats as Python prints them. Arrow, which is faster, does those that it prints alike."""
    import pyarrow as pa

    cells = pa.array(values).cast(pa.string()).to_numpy(zero_copy_only=False)
    is_alike = (np.abs(values) >= 1e-4) & (np.abs(values) < 1e9) & (values != values.round())
    cells[~is_alike] = values[~is_alike].astype(object)
    cells[np.isnan(values)] = ""
    return cells.tolist()
