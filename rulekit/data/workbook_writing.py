"""Writing a workbook, in which numbers are numbers and text is never a formula."""

import re
from collections.abc import Collection, Iterable
from decimal import Decimal
from typing import IO, Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from rulekit.errors import InputError

# Excel's limits, with a row for the header.
MOST_ROWS, MOST_COLUMNS, MOST_LETTERS = 1_048_575, 16_384, 32_767
# What XML can't hold or would change, and an underscore that would be read as such an escape.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def write_workbook(
    parts: Iterable[pd.DataFrame],
    stream: IO[bytes],
    decimal: str,
    amounts: Collection[str] = (),
    title: str = "predictions",
) -> None:
    """Write the parts below each other, in one sheet.

    Text becomes a number only if that loses no digit, so 007 and 1.10 stay text. In the columns
    `amounts`, 1.10 is a number shown with two decimals.
    """
    book, rows = Workbook(write_only=True), 0
    sheet = book.create_sheet(title)
    plain = re.compile(
        rf"(?!-0$)-?(?:0|[1-9][0-9]{{0,14}})(?:{re.escape(decimal)}([0-9]{{1,30}}))?"
    )

    def typed(text: str, data_type: str) -> Any:
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = data_type
        return cell

    def as_text(text: str, column: str) -> Any:
        text = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
        if len(text.encode("utf-16-le")) > 2 * MOST_LETTERS:
            raise InputError(
                f"row {rows:,}, column {column[:40]!r}: it is too long for a workbook, whose cells "
                f"hold {MOST_LETTERS:,} characters; write a .csv."
            )
        return typed(text, "s")

    def as_cell(value: Any, column: str) -> Any:
        if not isinstance(value, str):
            return value
        if not (number := plain.fullmatch(value)):
            return as_text(value, column) if value else None
        digits, padded = value.replace(",", "."), (number[1] or "").endswith("0")
        if Decimal(digits) != Decimal(repr(float(digits))) or (padded and column not in amounts):
            return as_text(value, column)
        cell = typed(digits, "n")  # openpyxl would round a float to 16 digits
        if padded:
            cell.number_format = f"0.{'0' * len(number[1])}"
        return cell

    try:
        for place, part in enumerate(parts):
            if rows + len(part) > MOST_ROWS or part.shape[1] > MOST_COLUMNS:
                raise InputError(
                    f"a workbook holds {MOST_ROWS:,} rows of {MOST_COLUMNS:,} columns, and the "
                    "table has more; write a .csv."
                )
            names = list(map(str, part.columns))
            if not place:
                sheet.append(list(map(as_text, names, names)))
            for row in part.itertuples(index=False, name=None):
                rows += 1
                sheet.append(list(map(as_cell, row, names)))
    finally:
        # Only saving removes openpyxl's own temporary file.
        book.save(stream)
