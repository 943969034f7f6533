"""Sections of sentences and tables as plain text for the terminal."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from rich.cells import cell_len

from rulekit.report.sections.document import Entry, Part, ReportTable, Section, as_entries
from rulekit.wording import printable

_GAP = "  "


def sections_text(sections: Iterable[Section], width: int) -> str:
    blocks = []
    for section in sections:
        title = wrapped(section.title, width)
        blocks.append("\n".join([title, *(_indented(part, width) for part in section.parts)]))
    return "\n\n".join(blocks)


def wrapped(text: str, width: int, first: str = "", further: str = "") -> str:
    """Broken at spaces only, so that no name is. `first` and `further` begin the lines."""
    wrapper = textwrap.TextWrapper(
        width, first, further, break_on_hyphens=False, break_long_words=False
    )
    # A figure stays on the line of its name, as in "p = 0.01".
    unbroken = printable(text).replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    return wrapper.fill(unbroken).replace("\N{NO-BREAK SPACE}", " ")


def _indented(part: Part, width: int) -> str:
    if isinstance(part, str):
        return wrapped(part, width, "  ", "    ")
    assert isinstance(part, ReportTable)
    lines = list(_table_lines(part, width))
    return "\n".join([*lines, _indented(part.caption, width)] if part.caption else lines)


def _table_lines(table: ReportTable, width: int) -> Iterator[str]:
    """Columns of figures that don't fit go on below, beside the names again."""
    entries = zip(*map(as_entries, [table.flat_headers, *table.rows]), strict=True)
    columns = [
        _left_aligned(column) if place < table.names else _right_aligned(column)
        for place, column in enumerate(entries)
    ]
    names = columns[: table.names]
    widest_figure = max((cell_len(column[0]) for column in columns[table.names :]), default=0)
    if len(names) > 1 and _span(names) + len(_GAP) + widest_figure > width:
        yield from _under_first_names(table, width)
        return
    blocks = [list(names)]
    for column in columns[table.names :]:
        if _span([*blocks[-1], column]) > width and len(blocks[-1]) > len(names):
            blocks.append(list(names))
        blocks[-1].append(column)
    for block in blocks:
        yield from (_GAP.join(["", *row]).rstrip() for row in zip(*block, strict=True))


def _under_first_names(table: ReportTable, width: int) -> Iterator[str]:
    """Where the names alone fill a line, each of the first column heads a table of its rows."""
    first, *headers = table.flat_headers
    for name, rows in groupby(map(as_entries, table.rows), key=lambda row: row[0].text):
        yield f"{_GAP}{printable(first)} {printable(name)}"
        rest = ReportTable(headers, [row[1:] for row in rows], table.names - 1)
        yield from (_GAP + line for line in _table_lines(rest, width - len(_GAP)))


def _span(columns: Sequence[Sequence[str]]) -> int:
    return sum(len(_GAP) + cell_len(column[0]) for column in columns)


def _left_aligned(entries: Sequence[Entry]) -> list[str]:
    texts = [printable(entry.text) for entry in entries]
    width = max(map(cell_len, texts))
    return [text + " " * (width - cell_len(text)) for text in texts]


def _right_aligned(entries: Sequence[Entry]) -> list[str]:
    """Where some figures have a star, a space keeps the others in line with them."""
    no_star = " " if any(entry.significant for entry in entries) else ""
    texts = [printable(entry.text) + ("*" if entry.significant else no_star) for entry in entries]
    return [text.rjust(max(map(len, texts))) for text in texts]
