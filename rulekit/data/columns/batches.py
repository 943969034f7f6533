"""A table's rows as cells, for all that reads a table without building a Dataset from it.

`read_batches` goes through a file of any length, to apply a model to it. `read_cells` gives a small
file whole, such as one of scores or splits.
"""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.columns.categories import match_labels
from rulekit.data.columns.numbers import NumberReader
from rulekit.data.formats.files import open_table
from rulekit.data.formats.typed_tables import frame_table
from rulekit.data.spec import Reading, ReadOptions
from rulekit.data.table import Column, Expected, Table, text_chunk
from rulekit.data.values import Vocabulary, key
from rulekit.data.writing import Style
from rulekit.errors import InputError, suggest
from rulekit.presentation.wording import listed


@dataclass(frozen=True, eq=False)
class Batch:
    """Consecutive rows of a table, whose columns can be read as a model needs them.

    `chunk` holds their cells, and `first` is the number of the first row, from 1.
    """

    table: Table
    numbers: NumberReader
    chunk: pa.Table
    first: int = 1

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The rows as the user typed them, indexed by row number from 1."""
        text = [pc.fill_null(pc.cast(cells, pa.string()), "") for cells in self.chunk.columns]
        frame = pa.table(text, names=self.chunk.column_names).to_pandas()
        return frame.set_axis(pd.RangeIndex(self.first, self.first + len(frame)))

    @cached_property
    def rows(self) -> np.ndarray:
        """Each row's number in the table."""
        return np.arange(self.first, self.first + len(self.chunk))

    @property
    def style(self) -> Style:
        """How its file is written."""
        return Style(self.table.reading.separator or ",", self.numbers.decimal_mark)

    def column(self, name: str) -> Column:
        return Column(self.table.source, name, self.chunk[name], self.rows)

    def columns(self, names: Iterable[str]) -> dict[str, Column]:
        """These columns, found by name whatever their order and letter case."""
        found = _find(list(names), self.table.names, self.table.source)
        return {name: self.column(spelling) for name, spelling in found.items()}

    def labels(self, column: Column, name: str, known: Sequence[str]) -> pd.Categorical:
        """Read like the training column `name`: its `known` categories, then unseen ones."""
        spellings = (self.table.trained.spellings or {}).get(name)
        return match_labels(column, known, self.numbers.missing.of(column.name), spellings)

    def typed(self, columns: Mapping[str, Sequence[str] | None]) -> "Typed":
        """Type these columns as in training, which gave each its categories, or None."""
        values: dict[str, object] = {}
        strays = {}
        for name, column in self.columns(columns).items():
            if (known := columns[name]) is not None:
                values[name] = self.labels(column, name, known)
            else:
                found = self.numbers.as_in_training(column, name)
                values[name], strays[name] = found.values, len(found.strays)
        index = pd.RangeIndex(self.first, self.first + len(self.chunk))
        return Typed(pd.DataFrame(values, index, copy=False), strays)


class Typed(NamedTuple):
    """`strays` counts, by column, the cells that are no numbers and count as missing."""

    frame: pd.DataFrame
    strays: dict[str, int]


def whole_batch(table: Table, options: ReadOptions) -> Batch:
    return Batch(table, NumberReader(table, options), table.whole())


def read_batches(
    path: str | Path,
    options: ReadOptions | None = None,
    reading: Reading | None = None,
    columns: Mapping[str, Sequence[str] | None] | None = None,
) -> Iterator[Batch]:
    """Every row of a file in any format that training reads, in order, in at least one batch.

    `reading` is the training table's. `columns` maps each of the model's features to its
    categories, or to None. Text that was left out, such as a title, is a warning at the end.
    """
    options, reading = options or ReadOptions(), reading or Reading()
    table = open_table(path, options, expected=Expected(reading, columns or {}, every_row=True))
    numbers, first = NumberReader(table, options), 1
    for chunk in table.chunks():
        yield Batch(table, numbers, chunk, first)
        first += len(chunk)
    if first == 1:
        yield Batch(table, numbers, text_chunk([], table.names))
    warn_of_notes(table)


def frame_batch(
    frame: pd.DataFrame,
    options: ReadOptions,
    reading: Reading,
    needed: Sequence[str],
    optional: Iterable[str],
) -> Batch:
    """A DataFrame as one batch, of only the columns that may be asked for."""
    _find(list(needed), list(map(str, frame.columns)), "the table")
    named_in_missing = (word.rpartition("=")[0] for word in options.missing)
    keys = set(map(key, (*needed, *optional, *named_in_missing)))
    used = [key(str(name)) in keys for name in frame.columns]
    # A table without columns would lose its number of rows.
    table = frame_table(frame.loc[:, used] if any(used) else frame[[]].assign(row=0), "the table")
    table.trained = reading
    return Batch(table, NumberReader(table, options), next(table.chunks()))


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
    attributes, rows = cells.attrs, cells.index.to_numpy()
    chunk = pa.table({name: pa.array(cells[name].tolist(), pa.string()) for name in columns})
    table = Table(attributes["source"], chunk.column_names, lambda: (each for each in [chunk]))
    table.point_is_decimal = attributes["point_is_decimal"]
    numbers = NumberReader(table, attributes["options"])
    values = {n: numbers.require(Column(table.source, n, chunk[n], rows)) for n in table.names}
    return pd.DataFrame(values, index=cells.index)


def warn_of_notes(table: Table) -> None:
    for note in table.notes:
        warnings.warn(f"{table.source}: {note}", stacklevel=3)


def _find(wanted: list[str], present: list[str], source: str) -> dict[str, str]:
    """How the table spells each wanted name. Absent columns are refused."""
    exact = set(wanted) & set(present)
    spare = [name for name in present if name not in exact]
    vocabulary = Vocabulary(spare)
    found = {name: name if name in exact else vocabulary.find(name) for name in wanted}
    absent = [name for name, spelling in found.items() if spelling is None]
    if absent:
        hint = suggest(absent[0], spare)
        if len(absent) > 1 or not hint.endswith("?"):
            hint = f"the columns here are {listed(map(repr, present), 6)}."
        word = "columns" if len(absent) > 1 else "column"
        raise InputError(f"{source}: no {word} {listed(map(repr, absent), 6)}; {hint}")
    return {name: spelling for name, spelling in found.items() if spelling is not None}
