"""Writing a workbook, in which numbers are numbers and text is never a formula."""

import re
from collections.abc import Iterable
from typing import IO, Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from rulekit.errors import InputError

# Excel's limits, with a row for the header.
MOST_ROWS, MOST_COLUMNS, MOST_LETTERS = 1_048_575, 16_384, 32_767
_MOST_DIGITS = 15


def write_workbook(parts: Iterable[pd.DataFrame], stream: IO[bytes], decimal: str) -> None:
    """The parts below each other. Text that is a plain number, with this mark, becomes one.

    A code such as 007, or one too long for Excel's precision, stays text.
    """
    book, rows = Workbook(write_only=True), 0
    sheet = book.create_sheet("predictions")
    plain = re.compile(rf"-?(0|[1-9][0-9]*)({re.escape(decimal)}[0-9]+)?")

    def as_text(text: str) -> Any:
        if len(text) > MOST_LETTERS:
            raise InputError(f"a workbook's cell holds {MOST_LETTERS:,} letters; write a .csv.")
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(_escape, text))
        cell.data_type = "s"
        return cell

    def as_cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if (number := plain.fullmatch(value)) and len(number[1]) <= _MOST_DIGITS:
            return float(value.replace(",", ".")) if number[2] else int(value)
        return as_text(value) if value else None

    try:
        for place, part in enumerate(parts):
            if (rows := rows + len(part)) > MOST_ROWS or part.shape[1] > MOST_COLUMNS:
                raise InputError(
                    f"a workbook holds {MOST_ROWS:,} rows of {MOST_COLUMNS:,} columns, and the "
                    "table has more; write a .csv."
                )
            if not place:
                sheet.append([as_text(str(name)) for name in part.columns])
            for row in part.itertuples(index=False, name=None):
                sheet.append(list(map(as_cell, row)))
    finally:
        # Only saving removes openpyxl's own temporary file.
        book.save(stream)


def _escape(control: re.Match[str]) -> str:
    return f"_x{ord(control[0]):04X}_"
