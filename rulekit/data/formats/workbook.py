"""Excel workbooks."""

import datetime
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

import pyarrow as pa

from rulekit.data import limits
from rulekit.data.formats.layout import SAMPLE_ROWS, Layout, Record, find_layout, is_filled
from rulekit.data.formats.streams import File
from rulekit.data.spec import ReadOptions
from rulekit.data.spelling import Vocabulary
from rulekit.data.table import Expected, Table, shown, text_chunks
from rulekit.errors import InputError, suggest
from rulekit.labels import label
from rulekit.wording import listed

_SHEET_ROWS = 1 << 20


def open_workbook(file: File, options: ReadOptions, expected: Expected) -> Table:
    with _opened(file) as book:
        sheet = _choose(book.worksheets, options, file.source)
        title, several = sheet.title, len(book.worksheets) > 1
        sample = list(islice(_records(sheet, options), SAMPLE_ROWS + (options.header or 0)))
    width = max((len(row.cells) for row in sample), default=0)
    sample = [row._replace(cells=row.cells + [""] * (width - len(row.cells))) for row in sample]
    layout = find_layout(sample, file.source, options.header, usually_bare=False, expected=expected)
    if several and options.sheet is None:
        layout = replace(layout, notes=[f"read the sheet {title!r}.", *layout.notes])

    def chunks() -> Iterator[pa.Table]:
        with _opened(file) as book:
            body = _data_rows(_records(book[title], options), layout, file.source)
            yield from text_chunks(body, layout.names)

    return layout.table(file.source, chunks)


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    import openpyxl

    with file.seekable() as stream:
        try:
            members = zipfile.ZipFile(stream).infolist()
            limits.require_bytes(sum(member.file_size for member in members), file.source)
            if not any(member.filename == "xl/workbook.xml" for member in members):
                raise InputError(
                    f"{file.source}: it is a zip file but no .xlsx workbook; unpack it, or save "
                    "the table as .xlsx or CSV."
                )
            with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            with closing(book):
                yield book
        except (InputError, MemoryError):
            raise
        except Exception as error:  # openpyxl lets through whatever its parsers raise
            raise InputError(
                f"{file.source}: this workbook is damaged ({error}); save it again."
            ) from None


def _choose(sheets: list[Any], options: ReadOptions, source: str) -> Any:
    by_title = {sheet.title: sheet for sheet in sheets}
    if options.sheet is not None:
        word = str(options.sheet)
        title = None if isinstance(options.sheet, int) else Vocabulary(by_title).find(word)
        if title is None and word.isdecimal() and 1 <= int(word) <= len(sheets):
            return sheets[int(word) - 1]
        if (title := title or word) not in by_title:
            raise InputError(f"{source}: no sheet {word!r}; {suggest(word, by_title)}")
        return by_title[title]
    sizes = {
        sheet.title: [sum(map(bool, row.cells)) for row in islice(_records(sheet, options), 20)]
        for sheet in sheets
        if sheet.sheet_state == "visible"
    }
    tables = [title for title, filled in sizes.items() if sum(n > 1 for n in filled) > 1]
    tables = tables or [title for title, filled in sizes.items() if filled]
    if len(tables) > 1:
        raise InputError(
            f"{source}: the sheets {listed(map(repr, tables))} each hold a table; "
            "choose one with --sheet."
        )
    return by_title[tables[0]] if tables else sheets[0]


def _records(sheet: Any, options: ReadOptions) -> Iterator[Record]:
    sheet.reset_dimensions()  # some programs write wrong ones
    for line, values in enumerate(islice(sheet.iter_rows(values_only=True), _SHEET_ROWS), 1):
        cells = [_text(value, options.decimal or ".") for value in values]
        if is_filled(cells):
            while not cells[-1].strip():
                cells.pop()
            yield Record(line, line, cells)


def _text(value: object, mark: str) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    return label(value).replace(".", mark) if isinstance(value, float) else label(value)


def _data_rows(rows: Iterator[Record], layout: Layout, source: str) -> Iterator[list[str]]:
    inside, above = set(layout.places), layout.skip
    for line, _, cells in rows:
        if line <= layout.skip:
            continue
        yield from [[""] * len(inside)] * (line - above - 1)
        above = line
        for place, cell in enumerate(cells):
            if place not in inside and cell.strip():
                raise InputError(
                    f"{source}, line {line}: {shown(cell)} is in column {place + 1}, which has "
                    "no name; name it or empty it."
                )
        yield [cells[place] if place < len(cells) else "" for place in layout.places]
