"""A file of any length, a block of rows at a time, for applying a model to it."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.columns.categories import match_labels
from rulekit.data.columns.numbers import NumberReader
from rulekit.data.formats.files import open_table
from rulekit.data.formats.typed_tables import frame_table
from rulekit.data.reading import Reading
from rulekit.data.spec import ReadOptions
from rulekit.data.spelling import Vocabulary
from rulekit.data.table import Column, Expected, Table, text_chunk
from rulekit.data.writing import Style
from rulekit.errors import InputError, suggest
from rulekit.wording import listed


@dataclass(frozen=True, eq=False)
class Block:
    """Some rows of a table. `first` is the number of the first of them."""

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
        return np.arange(self.first, self.first + len(self.chunk))

    @property
    def style(self) -> Style:
        """How its file is written."""
        return Style(self.table.reading.separator or ",", self.numbers.decimal_mark)

    def column(self, name: str) -> Column:
        return Column(self.table.source, name, self.chunk[name], self.rows)

    def columns(self, names: Iterable[str]) -> dict[str, Column]:
        """By name, whatever their order and letter case."""
        found = _find(list(names), self.table.names, self.table.source)
        return {name: self.column(own) for name, own in found.items()}


def whole_block(table: Table, options: ReadOptions) -> Block:
    return Block(table, NumberReader(table, options), table.whole())


def read_blocks(
    path: str | Path,
    options: ReadOptions | None = None,
    reading: Reading | None = None,
    columns: Mapping[str, Sequence[str] | None] | None = None,
) -> Iterator[Block]:
    """Every row of a file in any format that training reads, in order, in at least one block.

    `reading` is the training table's. `columns` maps each of the model's features to its
    categories, or to None. Text that was left out, such as a title, is a warning at the end.
    """
    options, reading = options or ReadOptions(), reading or Reading()
    options = options.model_copy(update={"missing": (*reading.missing, *options.missing)})
    table = open_table(path, options, expected=Expected(reading, columns or {}, every_row=True))
    numbers, first = NumberReader(table, options), 1
    for chunk in table.chunks():
        yield Block(table, numbers, chunk, first)
        first += len(chunk)
    if first == 1:
        yield Block(table, numbers, text_chunk([], table.names))
    warn_of_notes(table)


def warn_of_notes(table: Table) -> None:
    for note in table.notes:
        warnings.warn(f"{table.source}: {note}", stacklevel=3)


def typed_frame(
    rows: Block | pd.DataFrame, *, numeric: Iterable[str], nominal: Mapping[str, Sequence[str]]
) -> pd.DataFrame:
    """The named columns, typed as in training, with the index of `rows`.

    `nominal` gives each column's categories in training. They keep their order, and unseen ones
    follow them. An absent column, or a cell that should be a number and is not, is an InputError.
    """
    numeric = list(numeric)
    if isinstance(rows, Block):
        block, index = rows, pd.RangeIndex(rows.first, rows.first + len(rows.chunk))
    else:
        names = [str(name) for name in rows.columns]
        used = set(_find([*numeric, *nominal], names, "the table").values())
        table = frame_table(rows.loc[:, [name in used for name in names]], "the table")
        options = ReadOptions()
        block, index = Block(table, NumberReader(table, options), next(table.chunks())), rows.index
    columns = block.columns([*numeric, *nominal])
    remedy = "correct or empty it, or name it with --missing"
    typed: dict[str, object] = {n: block.numbers.require(columns[n], remedy, n) for n in numeric}
    for name, known in nominal.items():
        typed[name] = match_labels(columns[name], known, block.numbers.missing)
    return pd.DataFrame(typed, index=index, copy=False)


def _find(wanted: list[str], present: list[str], source: str) -> dict[str, str]:
    exact = set(wanted) & set(present)
    spare = [name for name in present if name not in exact]
    vocabulary = Vocabulary(spare)
    found = {name: name if name in exact else vocabulary.find(name) for name in wanted}
    absent = [name for name, own in found.items() if own is None]
    if absent:
        hint = suggest(absent[0], spare)
        if len(absent) > 1 or not hint.endswith("?"):
            hint = f"the columns here are {listed(map(repr, present), 6)}."
        plural = "s" * (len(absent) > 1)
        raise InputError(f"{source}: no column{plural} {listed(map(repr, absent), 6)}; {hint}")
    return {name: own for name, own in found.items() if own is not None}
