"""A document as one HTML page, which asks for no other file.

Every page is `templates/base.html` with `templates/page.css`, and `templates/parts.html` writes a
document's parts. A page that needs more extends the base, in a template beside its own code.
"""

import base64
import math
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import jinja2

import rulekit
from rulekit.presentation.document import (
    Document,
    Entry,
    Picture,
    ReportRow,
    ReportTable,
    as_entries,
)
from rulekit.presentation.wording import counted, printable

# This makes the letters of a figure about as large as those of the page.
_PIXELS_PER_POINT = 1.6
# A name that a browser would break at its hyphen.
_HYPHENATED = re.compile(r"((?<!\S)(?=\S{1,40}(?!\S))\S*\w-\w\S*)")


def render(
    document: Document,
    tab_title: str,
    *,
    template: str = "presentation/templates/base.html",
    files_of: Callable[[ReportTable | Picture], str] = lambda part: "",
    script_hash: str | None = None,
    **content: Any,
) -> str:
    """Fill `template`, a path within the package, with the document and any further `content`.

    `files_of` names the files in which a table or picture is also saved. The browser runs no script
    but the one whose hash is `script_hash`.
    """
    page = (
        _environment()
        .get_template(template)
        .render(
            document=document,
            tab_title=tab_title,
            files_of=files_of,
            script_hash=script_hash,
            **content,
        )
    )
    return page + "\n"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rulekit", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=counted, printable=printable)
    environment.globals.update(
        version=rulekit.__version__,
        as_entries=as_entries,
        data_url=_data_url,
        kind=lambda part: type(part).__name__,
        name_pieces=_HYPHENATED.split,
        parts_on_paper=_parts_on_paper,
        pixels=lambda inches: round(inches * 72 * _PIXELS_PER_POINT),
    )
    return environment


def _data_url(picture: Picture) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.svg).decode()}"


# Splitting a wide table for print, where nothing scrolls

# In digits of the page's printed tables, on A4 or letter paper.
SHEET_WIDTH = 108
PADDING = 3
# Longer words in the first columns wrap.
WIDEST_NAMES = 25


def _parts_on_paper(table: ReportTable) -> list[ReportTable]:
    """Parts that each have the names and an even share of the figures; none, if the table fits."""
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
    return (
        [_with_figures(table, start, start + step) for start in starts] if len(starts) > 1 else []
    )


def _width(entry: Entry) -> int:
    spread = len(entry.spread) + 1 if entry.spread else 0  # in smaller type, like the rank
    rank = 4 if entry.rank else 0
    # The interval stands on a line of its own.
    return max(len(entry.text) + spread + rank + len(entry.mark), len(entry.interval))


def _with_figures(table: ReportTable, start: int, stop: int) -> ReportTable:
    """The table with its names, and only the columns of figures from `start` to `stop`."""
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
