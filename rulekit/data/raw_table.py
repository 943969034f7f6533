"""A small table as text cells, for files that are not data sets: scores and splits."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from rulekit.data.columns.batches import warn_of_notes, whole_batch
from rulekit.data.columns.numbers import NumberReader
from rulekit.data.formats.files import open_table
from rulekit.data.spec import ReadOptions
from rulekit.data.table import Column, Expected, Table


def read_cells(path: str | Path, options: ReadOptions | None = None) -> pd.DataFrame:
    """Every cell as text without outer spaces ("" if empty), indexed by row number from 1."""
    options = options or ReadOptions()
    table = open_table(path, options, expected=Expected(every_row=True))
    cells = whole_batch(table, options).cells
    cells = cells.assign(**{name: column.str.strip() for name, column in cells.items()})
    if not (filled := cells.ne("").any(axis="columns")).all():
        cells = cells[filled].set_axis(pd.RangeIndex(1, filled.sum() + 1))
    warn_of_notes(table)
    cells.attrs |= {
        "source": table.source,
        "options": options,
        "point_is_decimal": table.point_is_decimal,
    }
    return cells


def parse_numbers(cells: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    """Those columns of `read_cells`' result as float64, read with the file's decimal mark.

    A missing value is NaN. Any other cell that is no finite number is an InputError that names
    the file, row and column.
    """
    about, rows = cells.attrs, cells.index.to_numpy()
    chunk = pa.table({name: pa.array(cells[name].tolist(), pa.string()) for name in columns})
    table = Table(about["source"], chunk.column_names, lambda: (each for each in [chunk]))
    table.point_is_decimal = about["point_is_decimal"]
    numbers = NumberReader(table, about["options"])
    values = {n: numbers.require(Column(table.source, n, chunk[n], rows)) for n in table.names}
    return pd.DataFrame(values, index=cells.index)
