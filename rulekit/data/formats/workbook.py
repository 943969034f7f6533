"""Workbooks: Excel's .xlsx, .xlsb and .xls, and OpenDocument's .ods."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice
from typing import IO, Any

import pyarrow as pa

from rulekit.data import table as limits
from rulekit.data.formats.layout import SAMPLE_ROWS, Record, find_layout, is_filled
from rulekit.data.formats.text import File
from rulekit.data.notation import duration_text
from rulekit.data.spec import ReadOptions
from rulekit.data.table import Expected, Table, text_chunks
from rulekit.data.values import Vocabulary, label
from rulekit.errors import InputError, suggest
from rulekit.presentation.wording import listed

# calamine tells nothing of formulas, so they are looked for in the sheet's XML.
_FORMULA = re.compile(
    rb'<c r="(?P<cell>\w+)"(?P<type>[^>]*)><f(?: t="array" ref="(?P<array>[\w:]+)")?[^<]*(?:</f>)?'
    rb"(?:<v>(?P<value>[^<]*)</v>|<v ?/>)?</c>"
)
_ASKS_FOR_CALCULATION = re.compile(rb'fullCalcOnLoad="(1|true)"|calcOnSave="(0|false)"')


def open_workbook(file: File, options: ReadOptions, expected: Expected) -> Table:
    with _opened(file) as (book, stream):
        sheet = _choose(book, options, file.source)
        uncomputed = _uncomputed(
            stream, [each.name for each in _worksheets(book)].index(sheet.name)
        )
        several = len(book.sheet_names) > 1
    merged, mark = sheet.merged_cell_ranges or [], options.decimal or "."
    limits.require_shape(0, sheet.width, file.source)
    # Beside a name for a group of columns, one that is merged downwards belongs to the lower row.
    grouped = {top for (top, left), (_, right) in merged if left < right}
    merged_names = [
        ((top, left), (bottom, right))
        for (top, left), (bottom, right) in merged
        if top in grouped and left == right
    ]
    rows = _records(sheet, mark, merged_names, keep_top=False)
    sample = list(islice(rows, SAMPLE_ROWS + (options.header or 0)))
    layout = find_layout(sample, file.source, options, False, expected)
    # A heading or a remark across the table is one cell still.
    merged_data = [
        ((top, left), (bottom, right if left > layout.places[0] else left))
        for (top, left), (bottom, right) in merged
        if top >= layout.skip
    ]

    def data_rows() -> Iterator[list[str]]:
        margins, above = set(range(len(sample[0].cells))) - set(layout.places), layout.skip
        for line, _, cells in _records(sheet, mark, merged_data, keep_top=True):
            if line > layout.skip:
                for place, lines in uncomputed.items():
                    if line in lines and place < len(cells):
                        cells[place] = ""
                layout.require_empty(sorted(margins), cells, f"{file.source}, line {line}")
                yield from [[""] * len(layout.places)] * (line - above - 1)
                yield [cells[place] for place in layout.places] if margins else cells
                above = line

    def chunks() -> Iterator[pa.Table]:
        return text_chunks(data_rows(), layout.names)

    table = layout.table(file.source, chunks)
    if several and options.sheet is None:
        table.notes.insert(0, f"read the sheet {sheet.name!r}.")
    if any(first != last for first, last in merged_data):
        table.note("each of the cells that are merged holds their value.")
    values = sheet.to_python(skip_empty_area=False, nrows=sample[-1].line)
    for name, place in zip(layout.names, layout.places, strict=True):
        if any(isinstance(row[place], timedelta) for row in values):
            table.declared[name] = "duration"
        if max(uncomputed.get(place, [0])) > layout.skip:
            table.why_empty[name] = "formulas without values"
    if table.why_empty:
        table.note(
            f"formulas in {listed(map(repr, table.why_empty), 4)} were never computed, and count "
            "as missing; open the workbook in a spreadsheet and save it."
        )
    return table


@contextmanager
def _opened(file: File) -> Iterator[tuple[Any, IO[bytes]]]:
    import python_calamine as calamine

    with file.seekable() as stream:
        try:
            if zipfile.is_zipfile(stream):
                members = zipfile.ZipFile(stream).infolist()
                limits.require_bytes(sum(member.file_size for member in members), file.source)
                if not any(m.filename.startswith(("xl/", "content.xml")) for m in members):
                    raise InputError(f"{file.source}: it is a zip file but no workbook; unpack it.")
            stream.seek(0)
            with calamine.CalamineWorkbook.from_filelike(stream) as book:
                yield book, stream
        except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in calamine is no Exception
            fault = f"is damaged or has a password ({error}); save it again, without one"
            if "Cell limit" in str(error):
                fault = "has too large a sheet; clear any stray cells far from the table"
            raise InputError(f"{file.source}: this workbook {fault}.") from None


def _worksheets(book: Any) -> list[Any]:
    return [sheet for sheet in book.sheets_metadata if str(sheet.typ).endswith("WorkSheet")]


def _choose(book: Any, options: ReadOptions, source: str) -> Any:
    """The sheet that the user names, or else the only visible one that holds a table."""
    sheets = _worksheets(book)
    titles = [sheet.name for sheet in sheets]
    if options.sheet is not None:
        word = str(options.sheet)
        title = None if isinstance(options.sheet, int) else Vocabulary(titles).find(word)
        if title is None and word.isdecimal() and 1 <= int(word) <= len(titles):
            title = titles[int(word) - 1]
        if (title or word) not in titles:
            raise InputError(f"{source}: no sheet {word!r}; {suggest(word, titles)}")
        return book.get_sheet_by_name(title or word)
    visible = [
        book.get_sheet_by_name(s.name) for s in sheets if str(s.visible).endswith(".Visible")
    ]
    filled = [sheet for sheet in visible if sheet.end]
    tables = [
        sheet
        for sheet in filled
        if sum(sum(map(bool, row.cells)) > 1 for row in islice(_records(sheet), 20)) > 1
    ] or filled
    if len(tables) > 1:
        raise InputError(
            f"{source}: the sheets {listed(repr(sheet.name) for sheet in tables)} each hold a "
            "table; choose one with --sheet."
        )
    return tables[0] if tables else book.get_sheet_by_name(titles[0])


def _uncomputed(stream: IO[bytes], sheet: int) -> dict[int, set[int]]:
    """By column, the lines whose formulas a library wrote and no spreadsheet has computed.

    openpyxl stores no value. XlsxWriter stores 0, unless it was given the values: so zeros are
    believed only in a column where some formula has another value.
    """
    member = f"xl/worksheets/sheet{sheet + 1}.xml"  # libraries number these in order
    if not zipfile.is_zipfile(stream) or member not in (book := zipfile.ZipFile(stream)).namelist():
        return {}
    if b"<f" not in (xml := book.read(member)):
        return {}
    from openpyxl.utils import range_boundaries

    zero = b"0" if _ASKS_FOR_CALCULATION.search(book.read("xl/workbook.xml")) else None
    lines: defaultdict[int, set[int]] = defaultdict(set)
    computed = set()
    for formula in _FORMULA.finditer(xml):
        left, top, right, bottom = range_boundaries((formula["array"] or formula["cell"]).decode())
        value = formula["value"] or b""
        for place in range(left - 1, right):
            # A formula whose value is "" has the type str.
            if value == zero or not (value or b'"str"' in formula["type"]):
                lines[place].update(range(top, bottom + 1))
            elif zero:
                computed.add(place)
    return {place: found for place, found in lines.items() if place not in computed}


def _records(
    sheet: Any, mark: str = ".", merged: Any = (), keep_top: bool = True
) -> Iterator[Record]:
    """The rows that are not blank.

    The cells of each `merged` range get its first one's value. Without `keep_top`, only its bottom
    row does.
    """
    waiting, spans = sorted(merged, reverse=True), []
    for row, values in enumerate(sheet.iter_rows() if sheet.end else ()):
        cells = [""] * (sheet.end[1] + 1 - len(values))
        cells += [value if type(value) is str else _text(value, mark) for value in values]
        while waiting and waiting[-1][0][0] <= row:
            (_, left), (bottom, right) = waiting.pop()
            spans += [(bottom, slice(left, right + 1), text) for text in cells[left : left + 1]]
        for bottom, span, text in spans:
            cells[span] = [text if keep_top or row == bottom else ""] * len(cells[span])
        spans = [span for span in spans if span[0] > row]
        if is_filled(cells):
            yield Record(row + 1, row + 1, cells)


def _text(value: object, mark: str) -> str:
    if isinstance(value, float):
        return label(value).replace(".", mark)
    if isinstance(value, timedelta):
        return duration_text(value)
    return str(value).upper() if isinstance(value, bool) else str(value)
