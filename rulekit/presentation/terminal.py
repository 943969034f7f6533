"""Sections, tables and confusion matrices as text for a terminal or a pipe."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import pandas as pd
from rich import box
from rich.align import AlignMethod
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from rulekit.presentation.document import Entry, Part, ReportTable, Section, as_entries
from rulekit.presentation.wording import escaped, printable

_INDENT = "  "
_GAP = 2  # spaces between columns

# A table's header and then its entries, all padded to one width.
_Column = list[Text]


def sections_text(sections: Iterable[Section], width: int) -> str:
    """Each title, with its paragraphs and tables indented below it."""
    texts = []
    for section in sections:
        title = wrapped(section.title, width)
        texts.append("\n".join([title, *(_indented(part, width) for part in section.parts)]))
    return "\n\n".join(texts)


def titled_table(title: str, table: ReportTable, width: int) -> Group:
    """A table that stands alone, with a rule below its header and above its foot.

    It saves room where it can: columns close up before they go on below, and none takes more than
    half of the line.
    """
    columns = _columns(table, widest_name=width // 2, widest_figure=width // 2 - _GAP)
    gap = _GAP if _span(columns, _GAP) <= width else 1
    lines = [Text(title, "bold")]
    for header, *rows in _laid_out(columns, table.names, width, gap):
        rule = Text("-" * header.cell_len, "dim")
        if table.foot:
            rows.insert(-len(table.foot), rule)
        lines += [header, rule, *rows, Text()]
    for line in lines:
        line.rstrip()
    return Group(*lines)


def wrapped(text: str, width: int, first: str = "", further: str = "") -> str:
    """Wrap text at spaces only, so that no name is split. `first` and `further` begin the lines."""
    wrapper = textwrap.TextWrapper(
        width, first, further, break_on_hyphens=False, break_long_words=False
    )
    # A figure stays on the line of its name, as in "p = 0.01".
    unbroken = printable(text).replace(" = ", "\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}")
    return wrapper.fill(unbroken).replace("\N{NO-BREAK SPACE}", " ")


def _indented(part: Part, width: int) -> str:
    if isinstance(part, str):
        return wrapped(part, width, _INDENT, 2 * _INDENT)
    assert isinstance(part, ReportTable)
    lines = [(_INDENT + line).rstrip() for line in _plain_lines(part, width - len(_INDENT))]
    if part.caption:
        lines.append(_indented(part.caption, width))
    return "\n".join(lines)


def _plain_lines(table: ReportTable, width: int) -> Iterator[str]:
    columns = _columns(table)
    widest_figure = max((column[0].cell_len for column in columns[table.names :]), default=0)
    if table.names > 1 and _span(columns[: table.names], _GAP) + _GAP + widest_figure > width:
        yield from _grouped_by_first_column(table, width)
    else:
        for lines in _laid_out(columns, table.names, width, _GAP):
            yield from (line.plain for line in lines)


def _grouped_by_first_column(table: ReportTable, width: int) -> Iterator[str]:
    """For names that fill the line: each value of the first column heads a table of its rows."""
    first, *headers = table.flat_headers
    for name, rows in groupby(map(as_entries, table.rows), key=lambda row: row[0].text):
        yield f"{printable(first)} {printable(name)}"
        rest = ReportTable(headers, [row[1:] for row in rows], table.names - 1)
        yield from (_INDENT + line for line in _plain_lines(rest, width - len(_INDENT)))


# Laying out a table


def _columns(
    table: ReportTable, widest_name: int | None = None, widest_figure: int | None = None
) -> list[_Column]:
    """Names are aligned left, and figures right. Spreads and intervals are left out."""
    rows = [as_entries(row) for row in (*table.rows, *table.foot)]
    rank_width = max((len(_rank(entry)) for row in rows for entry in row), default=0)
    columns = []
    for place, header in enumerate(table.flat_headers):
        entries = [row[place] for row in rows]
        if place < table.names:
            texts = [Text(printable(text)) for text in (header, *(e.text for e in entries))]
            columns.append(_aligned(texts, "left", widest_name))
        else:
            columns.append(_aligned(_figures(header, entries, rank_width), "right", widest_figure))
    return columns


def _figures(header: str, entries: Sequence[Entry], rank_width: int) -> list[Text]:
    """Spaces stand in for a lacking star or rank, so that the digits stay in line."""
    no_star = " " if any(entry.significant for entry in entries) else ""
    texts = [Text(printable(header) + no_star)]
    for entry in entries:
        text = Text()
        text.append(printable(entry.text), "bold" if entry.bold else None)
        text.append("*" if entry.significant else no_star)
        text.append(_rank(entry).ljust(rank_width), "dim")
        texts.append(text)
    return texts


def _rank(entry: Entry) -> str:
    return f"({entry.rank})" if entry.rank else ""


def _aligned(texts: list[Text], side: AlignMethod, widest: int | None) -> _Column:
    width = max(text.cell_len for text in texts)
    if widest is not None:
        width = min(width, widest)
    for text in texts:
        text.truncate(width, overflow="ellipsis")
        text.align(side, width)
    return texts


def _laid_out(columns: list[_Column], names: int, width: int, gap: int) -> Iterator[list[Text]]:
    """The lines of each piece of a table. Figures that don't fit go on below, beside the names."""
    pieces = [columns[:names]]
    for column in columns[names:]:
        if len(pieces[-1]) > names and _span([*pieces[-1], column], gap) > width:
            pieces.append(columns[:names])
        pieces[-1].append(column)
    for piece in pieces:
        yield [Text(" " * gap).join(row) for row in zip(*piece, strict=True)]


def _span(columns: Sequence[_Column], gap: int) -> int:
    return sum(column[0].cell_len for column in columns) + gap * (len(columns) - 1)


# Confusion matrices

MOST_LISTED = 30
_LONGEST_LABEL = 24
_MISTAKES_SHOWN = 3


def confusion_view(counts: pd.DataFrame) -> RenderableType:
    """A confusion matrix with each class's recall, for a terminal of any width.

    `counts` has a row for each true class and a column for each predicted one. It shows as a matrix
    if that fits, with numbers in place of the columns' names if need be, and otherwise as a list of
    each class's commonest mistakes.
    """
    labels = list(dict.fromkeys([*counts.index, *counts.columns]))
    square = counts.reindex(index=labels, columns=labels, fill_value=0).round().astype(int)
    used = (square.sum(axis=0) + square.sum(axis=1) > 0).to_numpy()
    return _Confusion(square.loc[used, used])


class _Confusion:
    def __init__(self, square: pd.DataFrame) -> None:
        self.labels = [escaped(str(label)) for label in square.index]
        self.counts = square.to_numpy()
        self.totals = self.counts.sum(axis=1)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if len(self.labels) <= MOST_LISTED:
            numbers = [str(place) for place in range(1, len(self.labels) + 1)]
            numbered = [f"{n} {_short(x)}" for n, x in zip(numbers, self.labels, strict=True)]
            for names, headings in ((self.labels, self.labels), (numbered, numbers)):
                grid = self._matrix(names, headings)
                widths = [max(map(cell_len, column)) for column in zip(*grid, strict=True)]
                if sum(widths) + _GAP * (len(widths) - 1) <= options.max_width:
                    yield _confusion_table(grid)
                    return
        yield from self._mistakes()

    def _matrix(self, names: list[str], headings: list[str]) -> list[list[str]]:
        rows = [
            [name, *(f"{count:,}" for count in self.counts[place]), self._recall(place)]
            for place, name in enumerate(names)
        ]
        return [["true \\ predicted", *headings, "recall"], *rows]

    def _mistakes(self) -> RenderResult:
        present = self.totals.nonzero()[0].tolist()
        worst = sorted(present, key=lambda place: self.counts[place, place] / self.totals[place])
        grid = [["true class", "rows", "recall", "most often taken for"]]
        for place in worst[:MOST_LISTED]:
            row = self.counts[place]
            others = [
                other for other in (-row).argsort(kind="stable") if row[other] and other != place
            ]
            taken = [
                f"{_short(self.labels[other])} ({row[other]:,})"
                for other in others[:_MISTAKES_SHOWN]
            ]
            name, total = _short(self.labels[place]), f"{self.totals[place]:,}"
            grid.append([name, total, self._recall(place), ", ".join(taken)])
        yield _confusion_table(grid, last_is_text=True)
        if rest := worst[MOST_LISTED:]:
            yield Text(f"and {len(rest):,} more, with a recall of {self._recall(rest[0])} or above")

    def _recall(self, place: int) -> str:
        total = self.totals[place]
        return f"{self.counts[place, place] / total:.1%}" if total else "-"


def _short(label: str) -> str:
    """Cut the middle out of a long label, since such labels often differ only at their end."""
    half = (_LONGEST_LABEL - 2) // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[:half]}..{label[-half:]}"


def _confusion_table(grid: list[list[str]], *, last_is_text: bool = False) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for place, heading in enumerate(grid[0]):
        wraps = last_is_text and place == len(grid[0]) - 1
        justify = "left" if wraps or not place else "right"
        table.add_column(Text(heading), justify=justify, no_wrap=not wraps)  # type: ignore[arg-type]
    for row in grid[1:]:
        table.add_row(*map(Text, row))
    return table
