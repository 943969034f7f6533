"""Sections of sentences and tables as plain text for the terminal."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text

from rulekit.presentation.document import Entry, Part, ReportTable, Section, as_entries
from rulekit.presentation.wording import escaped, printable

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


# Tables of text for a terminal or a pipe. Columns that don't fit go on below.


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


# A confusion matrix with each class's recall, for a terminal of any width.


MOST_LISTED = 30
_LONGEST_LABEL = 24
_MISTAKES_SHOWN = 3
_CONFUSION_GAP = 2


def confusion_view(counts: pd.DataFrame) -> RenderableType:
    """`counts` has a row for each true class and a column for each predicted one.

    It shows as a matrix if that fits, with numbers in place of the columns' names if need be, and
    otherwise as a list of each class's commonest mistakes.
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
                if sum(widths) + _CONFUSION_GAP * (len(widths) - 1) <= options.max_width:
                    yield _table(grid)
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
            others = [o for o in (-row).argsort(kind="stable") if row[o] and o != place]
            taken = [f"{_short(self.labels[o])} ({row[o]:,})" for o in others[:_MISTAKES_SHOWN]]
            name, total = _short(self.labels[place]), f"{self.totals[place]:,}"
            grid.append([name, total, self._recall(place), ", ".join(taken)])
        yield _table(grid, last_is_text=True)
        if rest := worst[MOST_LISTED:]:
            yield Text(f"and {len(rest):,} more, with a recall of {self._recall(rest[0])} or above")

    def _recall(self, place: int) -> str:
        total = self.totals[place]
        return f"{self.counts[place, place] / total:.1%}" if total else "-"


def _short(label: str) -> str:
    """Long labels often differ only at their end, so the middle goes."""
    half = (_LONGEST_LABEL - 2) // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[:half]}..{label[-half:]}"


def _table(grid: list[list[str]], *, last_is_text: bool = False) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for place, heading in enumerate(grid[0]):
        wraps = last_is_text and place == len(grid[0]) - 1
        justify = "left" if wraps or not place else "right"
        table.add_column(Text(heading), justify=justify, no_wrap=not wraps)  # type: ignore[arg-type]
    for row in grid[1:]:
        table.add_row(*map(Text, row))
    return table
