"""A table as any format's reader hands it over: named columns of cells, not yet typed."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.dataset import Split
from rulekit.data.spec import Reading
from rulekit.data.values import key
from rulekit.errors import InputError

# The largest table that is read. docs/data.md states these limits.
ROWS = 10_000_000
COLUMNS = 50_000
CELLS = 250_000_000
CLASSES = 1_000
BYTES = 2_000_000_000
LINE_CHARACTERS = 10_000_000


# What a format says of a column. A tuple lists its categories.
Declared = Literal["numeric", "duration", "nominal", "string", "date"] | tuple[str, ...]
CHUNK_CELLS = 500_000


@dataclass(frozen=True)
class Expected:
    """What training tells of a new table. `columns` maps a name to its categories, or to None.

    With `every_row`, nothing that may be a row is left out on a guess.
    """

    reading: Reading = field(default_factory=Reading)
    columns: Mapping[str, Iterable[str] | None] = field(default_factory=dict)
    every_row: bool = False

    def is_category(self, text: str) -> bool:
        return any(key(text) in map(key, known) for known in self.columns.values() if known)


UNKNOWN = Expected()


@dataclass
class Table:
    """An open table, and what its source says of its columns.

    Attributes
    ----------
    source
        Its name in messages.
    chunks
        Gives the rows in pieces, from the first at each call. Their columns hold text or numbers.
    declared, nominal, ordered
        The types that the format declares, the columns that the source calls categories, and
        those whose declared categories are in order.
    target, rival_targets
        The declared target, or the several of which the user must choose one.
    unused, why_empty
        By column, why the source rules it out, and why it has no values.
    point_is_decimal
        True where 1.234 can't mean 1234, and False where it may. None where it does not unless
        other cells show decimal commas.
    reading, trained
        What the reader decided for this table and, if a model reads it, for the training table.
    """

    source: str
    names: list[str]
    chunks: Callable[[], Iterator[pa.Table]]
    declared: dict[str, Declared] = field(default_factory=dict)
    nominal: set[str] = field(default_factory=set)
    ordered: set[str] = field(default_factory=set)
    target: str | None = None
    rival_targets: list[str] = field(default_factory=list)
    unused: dict[str, str] = field(default_factory=dict)
    why_empty: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    splits: tuple[Split, ...] = ()
    point_is_decimal: bool | None = True
    reading: Reading = field(default_factory=Reading)
    trained: Reading = field(default_factory=Reading)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def decide(self, **fields: object) -> None:
        """Record in `reading` how the table is read."""
        self.reading = self.reading.model_copy(update=fields)

    def declare_targets(self, names: list[str]) -> None:
        """Of several targets, the user has to choose one, and the others are no features."""
        self.target, self.rival_targets = (names[0], []) if len(names) == 1 else (None, names)
        self.unused |= dict.fromkeys(names, "a declared target")

    def whole(self) -> pa.Table:
        chunks, rows = [], 0
        for chunk in self.chunks():
            rows += len(chunk)
            require_shape(rows, len(self.names), self.source)
            chunks.append(chunk)
        return pa.concat_tables(chunks) if chunks else text_chunk([], self.names)


@dataclass(frozen=True, eq=False)
class Column:
    """One column's cells, and the number of each one's row."""

    source: str
    name: str
    cells: pa.ChunkedArray
    rows: np.ndarray

    @property
    def is_text(self) -> bool:
        return pa.types.is_string(self.cells.type)

    @cached_property
    def encoded(self) -> tuple[pa.Array, np.ndarray]:
        """The distinct cells, and each row's place among them."""
        if not len(self.cells):
            return pa.array([], self.cells.type), np.empty(0, np.int32)
        chunks = pc.dictionary_encode(self.cells, null_encoding="encode").chunks
        return chunks[-1].dictionary, np.concatenate([c.indices.to_numpy() for c in chunks])

    def sample(self, size: int) -> list:
        """Cells from all over the column."""
        places = np.linspace(0, len(self.cells) - 1, min(size, len(self.cells)))
        return [self.cells[int(place)].as_py() for place in places]

    def cell(self, position: int) -> str:
        """The start of a message about one cell."""
        text = shown(str(self.cells[int(position)].as_py() or ""))
        return f"{self.source}: row {self.rows[position]}, column {self.name!r}: {text}"


def shown(text: str) -> str:
    """A cell as a message quotes it."""
    text = text.strip()
    return repr(text if len(text) <= 40 else f"{text[:37]}...")


def text_chunk(rows: Sequence[Sequence[str | None]], names: Sequence[str]) -> pa.Table:
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pa.table([pa.array(column, pa.string()) for column in columns], names=list(names))


def text_chunks(rows: Iterable[Sequence[str | None]], names: Sequence[str]) -> Iterator[pa.Table]:
    rows, size = iter(rows), max(200, CHUNK_CELLS // len(names))
    while batch := list(islice(rows, size)):
        yield text_chunk(batch, names)


def holds(cells: pa.ChunkedArray, character: bytes) -> bool:
    """Whether any cell may hold this character; far quicker than asking each cell."""
    buffers = (chunk.buffers()[2] for chunk in cells.chunks)
    return any(buffer is not None and character in buffer.to_pybytes() for buffer in buffers)


def require_bytes(size: int, source: str) -> None:
    if size > BYTES:
        raise InputError(
            f"{source}: it holds more than the limit of {BYTES / 1e9:g} GB, unpacked; "
            "split it or take a sample."
        )


def require_shape(rows: int, columns: int, source: str) -> None:
    for count, limit, unit in (
        (columns, COLUMNS, "columns"),
        (rows, ROWS, "rows"),
        (rows * columns, CELLS, "cells"),
    ):
        if count > limit:
            raise InputError(
                f"{source}: it has more than the limit of {limit:,} {unit}; use a part of it."
            )
