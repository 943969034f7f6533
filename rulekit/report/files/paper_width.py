"""A wide table in parts that each fit a sheet of paper, on which nothing scrolls."""

import math
from dataclasses import replace

from rulekit.report.sections.document import Entry, ReportRow, ReportTable, as_entries

# In digits of the page's printed tables, on A4 or letter paper.
SHEET_WIDTH = 108
PADDING = 3
# Longer words in the first columns wrap.
WIDEST_NAMES = 25


def parts_on_paper(table: ReportTable) -> list[ReportTable]:
    """Each has the names and an even share of the figures. None, if the table fits as it is."""
    lines = [as_entries(row) for row in (table.headers, *table.rows, *table.foot)]
    widths = [max(map(_width, column)) + PADDING for column in zip(*lines, strict=True)]
    widths[: table.names] = [min(width, WIDEST_NAMES) for width in widths[: table.names]]
    figures, size = widths[table.names :], table.group_size
    if sum(widths) <= SHEET_WIDTH or len(figures) <= size:
        return []
    room = max(SHEET_WIDTH - sum(widths[: table.names]), SHEET_WIDTH // 3)
    groups = len(figures) // size
    for count in range(1, groups + 1):
        step = size * math.ceil(groups / count)
        starts = range(0, len(figures), step)
        if all(sum(figures[start : start + step]) <= room for start in starts):
            break
    return [_part(table, start, start + step) for start in starts] if len(starts) > 1 else []


def _width(entry: Entry) -> int:
    spread = len(entry.spread) + 1 if entry.spread else 0  # in smaller type, like the rank
    return len(entry.text) + spread + (4 if entry.rank else 0) + len(entry.mark)


def _part(table: ReportTable, start: int, stop: int) -> ReportTable:
    """With those of the figures' columns."""
    names, size = table.names, table.group_size

    def cut(row: ReportRow) -> ReportRow:
        return [*row[:names], *row[names + start : names + stop]]

    return replace(
        table,
        headers=list(map(str, cut(table.headers))),
        rows=list(map(cut, table.rows)),
        foot=list(map(cut, table.foot)),
        groups=table.groups[start // size : stop // size],
    )
