"""Tables of text for a terminal or a pipe. Columns that don't fit go on below."""

from collections.abc import Iterator, Sequence

import pandas as pd
from rich.console import Group
from rich.text import Text

from rulekit.report.sections.document import Entry, ReportTable, as_entries
from rulekit.wording import printable


def text_table(title: str, entries: pd.DataFrame, width: int, footer_rows: int = 0) -> Group:
    """`entries` under their title, with the index at the left and a line above the footer."""
    names = _column(str(entries.index.name or ""), entries.index, "left", width // 2)
    columns = [_column(str(n), c, "right", width // 2 - 2) for n, c in entries.items()]
    room = width - names[0].cell_len
    gap = 2 if sum(column[0].cell_len + 2 for column in columns) <= room else 1
    lines = [Text(title, "bold")]
    for block in _blocks(columns, room, gap):
        rows = [Text(" " * gap).join(row) for row in zip(names, *block, strict=True)]
        rule = Text("-" * rows[0].cell_len, "dim")
        if footer_rows:
            rows.insert(-footer_rows, rule)
        lines += [rows[0], rule, *rows[1:], Text()]
    for line in lines:
        line.rstrip()
    return Group(*lines)


def text_report_table(title: str, table: ReportTable, width: int) -> Group:
    """A report's table of figures by data set, with its ranks but not its spreads."""
    rows = [as_entries(row) for row in (*table.rows, *table.foot)]
    room = max(len(f"({entry.rank})") * bool(entry.rank) for row in rows for entry in row)

    def text(entry: Entry) -> Text:
        rank = f"({entry.rank})" if entry.rank else ""
        style = "bold" if entry.bold else ""
        return Text.assemble((entry.text, style), (rank.ljust(room), "dim"))

    names = pd.Index([row[0].text for row in rows], name="dataset")
    texts = pd.DataFrame([[*map(text, row[1:])] for row in rows], names, table.headers[1:], object)
    return text_table(title, texts, width, len(table.foot))


def _column(header: str, entries: Sequence[str | Text], align: str, most: int) -> list[Text]:
    texts = [
        c.copy() if isinstance(c, Text) else Text(printable(str(c))) for c in (header, *entries)
    ]
    width = min(most, max(text.cell_len for text in texts))
    for text in texts:
        text.truncate(width, overflow="ellipsis")
        text.align("left" if align == "left" else "right", width)
    return texts


def _blocks(columns: list[list[Text]], room: int, gap: int) -> Iterator[list[list[Text]]]:
    block: list[list[Text]] = []
    for column in columns:
        if block and sum(c[0].cell_len + gap for c in (*block, column)) > room:
            yield block
            block = []
        block.append(column)
    yield block
