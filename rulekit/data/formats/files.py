"""The one way into a file, whatever its format and whichever command reads it."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.dataset import Unavailable
from rulekit.data.formats.arff import is_arff, open_arff, open_partitions
from rulekit.data.formats.delimited import open_delimited
from rulekit.data.formats.text import File
from rulekit.data.formats.typed_tables import open_parquet
from rulekit.data.formats.workbook import open_workbook
from rulekit.data.notation import is_number
from rulekit.data.spec import ReadOptions
from rulekit.data.table import UNKNOWN, Expected, Table, shown
from rulekit.errors import InputError, suggest
from rulekit.presentation.wording import counted

_OTHER_FORMATS = {
    rb"%PDF": "a PDF",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!|\x1f\x9d": "an archive other than gzip",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": "a web page or XML",
    rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"': "JSON",
}
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|median):?", re.I)
_MOST_FOOTER_ROWS = 10
_SPACES = " \t\xa0\ufeff"


def open_table(
    path: str | Path, options: ReadOptions, source: str | None = None, expected: Expected = UNKNOWN
) -> Table:
    """Open a file in any format, which is told from its content.

    `source` is the file's name in messages. `expected` is what a model knows of its training table.
    """
    table = _open(File(Path(path), source or str(path), options.encoding), options, expected)
    table.trained = expected.reading
    return table


def _open(file: File, options: ReadOptions, expected: Expected) -> Table:
    if table := open_partitions(file):
        return table
    _require_file(file)
    with file.binary() as stream:
        start = stream.read(256)
    for pattern, name in _OTHER_FORMATS.items():
        if re.match(pattern, start):
            raise InputError(f"{file.source}: it is {name}; save the table as CSV or .xlsx.")
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        table = open_workbook(file, options, expected)
    elif re.match(rb"PAR1[\x00-\x08\x15]", start):
        return open_parquet(file)
    elif is_arff(file):
        return open_arff(file)
    else:
        table = open_delimited(file, options, expected)
    raw = table.chunks

    def chunks() -> Iterator[pa.Table]:
        rows: Iterator[pa.Table] = (_without_header(chunk, table, expected) for chunk in raw())
        rows = _without_empty_rows(rows, table, expected.every_row)
        yield from _without_footer(filter(len, rows), table, expected)

    table.chunks = chunks
    return table


def _require_file(file: File) -> None:
    path = file.path
    try:
        if path.is_file():
            return
        if path.exists():
            kind = "a folder" if path.is_dir() else "no regular file"
            raise InputError(
                f"{file.source}: it is {kind}; name a table, or a folder of KEEL's partitions."
            )
        beside = [other.name for other in path.parent.glob("*.*")]
    except OSError as error:
        raise InputError(f"{file.source}: cannot read it: {error.strerror}.") from None
    remedy = suggest(path.name, beside)
    raise Unavailable(
        f"{file.source}: no such file; {remedy if remedy.endswith('?') else 'check the path.'}"
    )


def _rows_like(chunk: pa.Table, row: list[str]) -> np.ndarray:
    """A mask of the rows that equal this one, but for spaces."""
    places = None
    for cells, text in zip(chunk.columns, row, strict=True):
        cells = cells if places is None else cells.take(places)
        equal = np.flatnonzero(pc.equal(pc.utf8_trim(cells, _SPACES), text).to_numpy())
        places = equal if places is None else places[equal]
        if not len(places):
            break
    return np.isin(np.arange(len(chunk)), np.asarray(places))


def _without_header(chunk: pa.Table, table: Table, expected: Expected) -> pa.Table:
    """Drop the header where it comes again, as in files joined end to end."""
    typed = [table.reading.headers.get(name, name).strip(_SPACES) for name in table.names]
    again = _rows_like(chunk, typed)
    if not again.any() or all(is_number(n) or expected.is_category(n) for n in table.names):
        return chunk
    table.note("the header comes again among the rows, and is left out there.")
    return chunk.filter(~again)


def _without_empty_rows(
    chunks: Iterator[pa.Table], table: Table, every_row: bool
) -> Iterator[pa.Table]:
    """Drop empty rows. With `every_row`, only those below the table, which spreadsheets leave."""
    below: list[pa.Table] = []
    for chunk in chunks:
        filled = ~_rows_like(chunk, [""] * len(table.names))
        if not every_row:
            yield chunk if filled.all() else chunk.filter(filled)
        elif len(table.names) == 1:
            yield chunk
        elif filled.any():
            end = len(chunk) - int(filled[::-1].argmax())
            yield from [*below, chunk.slice(0, end)]
            below = [chunk.slice(end)]
        else:
            below.append(chunk)
    if count := sum(map(len, below)):
        table.note(f"left out {counted(count, 'empty row')} below the table.")


def _without_footer(
    chunks: Iterator[pa.Table], table: Table, expected: Expected
) -> Iterator[pa.Table]:
    """Drop totals and remarks at the foot of the table."""
    last = next(chunks, None)
    if last is None:
        return
    for chunk in chunks:
        if len(chunk) > _MOST_FOOTER_ROWS:
            yield last
            last = chunk
        else:
            last = pa.concat_tables([last, chunk])
    end = len(last)
    for row in range(len(last) - 1, max(1, len(last) - _MOST_FOOTER_ROWS - 1), -1):
        cells = [cells[row].as_py().strip() for cells in last.columns]
        if not any(cells):
            continue
        place, word = next((place, cell) for place, cell in enumerate(cells) if cell)
        rest = list(filter(None, cells[place + 1 :]))
        remark = len(cells) > 2 and not rest and place == 0 and " " in word
        total = _TOTAL.fullmatch(word) and all(map(is_number, rest))
        if not (remark or total) or expected.is_category(word):
            break
        above = last.column(place).slice(0, row)
        if pc.any(pc.equal(pc.utf8_trim_whitespace(above), word)).as_py():
            break  # a label like any other
        if expected.every_row and not expected.reading.ended_in(word):
            if expected.columns:
                table.note(f"the row {shown(word)} at the foot is taken as a row like any other.")
            break
        table.note(f"the row {shown(word)} at the foot of the table is left out.")
        table.decide(footer=tuple(dict.fromkeys([*table.reading.footer, word])))
        end = row
    yield from _without_empty_rows(iter([last.slice(0, end)]), table, expected.every_row)
