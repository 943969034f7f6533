"""Text with a separator between the cells: CSV, TSV and UCI's .data."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice, takewhile

import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.formats.layout import SAMPLE_ROWS, Layout, Record, find_layout, is_filled
from rulekit.data.formats.text import File, row_widths, split_block, split_records, wrong_width
from rulekit.data.notation import is_number
from rulekit.data.spec import ReadOptions
from rulekit.data.table import Expected, Table, shown, text_chunks
from rulekit.errors import InputError

# On a tie the earlier wins: 1,5;2,5 has two cells, not three.
_SEPARATORS = "\t;|,"
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_BARE_ENDINGS = {".data", ".dat", ".test", ".trn", ".tst", ".all-data"}
_SAMPLE_CHARACTERS = 1 << 20


def open_delimited(file: File, options: ReadOptions, expected: Expected) -> Table:
    """Find the separator and the header from the first lines. The rows are read when asked for."""
    endings = {ending.lower() for ending in file.path.suffixes[-2:]}
    lines = file.lines()
    head = _head(lines, options.header or 0)
    declared = _DECLARED_SEPARATOR.fullmatch(head[0]) if head else None
    separator = options.separator or (declared and declared[1]) or _separator(head, endings)
    if separator in '"\r\n':
        raise InputError(f"{file.source}: {separator!r} can't separate cells; correct --separator.")
    # For a quoted cell that goes on below the head, in growing steps since each is parsed anew.
    more = ("".join(islice(lines, 8**step)) for step in count(1))
    skip = 1 if declared else 0
    records = split_records(skip + 1, "".join(head[skip:]), more, separator, file.source)
    records = takewhile(lambda row: row.line <= len(head), records)
    sample = [row for row in records if is_filled(row.cells)]
    if not options.header:
        sample = _without_comments(sample)
    if row_names := _has_row_names(head, sample):
        sample[0].cells.insert(0, "")
    layout = find_layout(sample, file.source, options, bool(endings & _BARE_ENDINGS), expected)
    width = Counter(len(row.cells) for row in sample).most_common(1)[0][0] if sample else 0

    def chunks() -> Iterator[pa.Table]:
        return _DataRows(table, layout, separator, width, expected).chunks(file)

    table = layout.table(file.source, chunks)
    if row_names:
        table.unused[layout.names[0]] = "row names"
    table.decide(separator=separator)
    table.point_is_decimal = False if separator == ";" else None
    return table


def _has_row_names(head: list[str], sample: list[Record]) -> bool:
    """R's write.table starts each row with its name in quotes, and gives that column no name."""
    rows = [row.cells for row in sample[1:]]
    return (
        len({row[0] for row in rows}) == len(rows) > 0
        and all(len(row) == len(sample[0].cells) + 1 for row in rows)
        and all(head[row.line - 1].startswith('"') for row in sample[:2])
        and is_filled([row[-1] for row in rows])
    )


class _DataRows:
    """One pass over the rows below the header. Comments, and remarks below the table, are left out.

    Margins are the columns that have no name and must stay empty.
    """

    def __init__(
        self, table: Table, layout: Layout, separator: str, width: int, expected: Expected
    ) -> None:
        self._table, self._layout, self._separator = table, layout, separator
        self._width = max(width, layout.places[-1] + 1)
        self._margins = sorted(set(range(self._width)) - set(layout.places))
        self._expected, self._blank_lines = expected, 0
        self._remark: Record | None = None
        self._comment: Record | None = None

    def chunks(self, file: File) -> Iterator[pa.Table]:
        names, blocks = self._layout.names, file.blocks(self._layout.skip, self._width)
        for line, text in blocks:
            if (chunk := self._regular_rows(text)) is not None:
                yield chunk.select(self._layout.places).rename_columns(names)
            else:
                more = (following for _, following in blocks)
                records = split_records(line, text, more, self._separator, file.source)
                yield from text_chunks(self._checked_rows(records), names)
        if self._comment:
            self._table.note(f"comments, such as line {self._comment.line}, are left out.")
        if self._remark:
            self._table.note(
                f"the text below the table, {shown(self._remark.cells[0])} on line "
                f"{self._remark.line}, is left out."
            )

    def _regular_rows(self, block: str) -> pa.Table | None:
        """The fast way: the rows of a block whose lines are all regular, or else None."""
        if self._remark or self._width == 1:
            return None
        chunk = split_block(block, self._separator, self._width)
        if chunk is None or any(pc.any(pc.not_equal(chunk[p], "")).as_py() for p in self._margins):
            return None
        return chunk

    def _checked_rows(self, records: Iterator[Record]) -> Iterator[list[str]]:
        """The slow way: tell each line as a row, a blank, a comment or a remark, or refuse it."""
        places = self._layout.places
        needed = places[-1] + 1
        margins = [place for place in self._margins if place < places[-1]]
        for row in records:
            cells = row.cells
            if not is_filled(cells) and (len(cells) < needed or self._remark):
                self._blank_lines += 1
            elif len(cells) >= needed and not is_filled(cells[needed:]):
                if self._remark:
                    raise self._misfit(self._remark)
                if self._width == 1:  # where a blank line is an empty cell
                    yield from [[""]] * self._blank_lines
                    self._blank_lines = 0
                if margins:
                    where = f"{self._table.source}, line {row.line}"
                    self._layout.require_empty(margins, cells, where)
                yield [cells[place] for place in places] if margins else cells[:needed]
            elif self._may_be_cut_row(cells):
                raise self._misfit(row)
            elif _is_comment(row):
                self._comment = self._comment or row
            elif len(cells) < needed and (self._remark or _is_prose(cells)):
                self._remark = self._remark or row
                if not _is_prose(cells):
                    raise self._misfit(row)
            else:
                raise self._misfit(row)

    def _may_be_cut_row(self, cells: list[str]) -> bool:
        """Whether a line of the wrong width may be a row, which predicting must never drop."""
        reads_as_text = len(cells) == 1 or cells[0].lstrip().startswith(("# ", "// "))
        expected = self._expected
        return expected.every_row and (not reads_as_text or expected.is_category(cells[0]))

    def _misfit(self, row: Record) -> InputError:
        """The error for a line with too few or too many cells."""
        expected = self._layout.places[-1] + 1
        if len(row.cells) < expected:
            remedy = "complete or remove the line"
        elif row.line == self._layout.skip + 1:
            remedy = "give each column a name, and put quotes round a cell that holds the separator"
        else:
            remedy = "put quotes round a cell that holds the separator, or correct the line"
        return wrong_width(self._table.source, row.line, len(row.cells), expected, remedy)


def _is_prose(cells: list[str]) -> bool:
    """Whether a line is a sentence, or the end-of-file mark of DOS."""
    return len(cells) == 1 and (" " in cells[0].strip() or cells[0].strip() == "\x1a")


def _is_comment(row: Record) -> bool:
    return row.cells[0].lstrip().startswith(("#", "//", "```"))


def _without_comments(sample: list[Record]) -> list[Record]:
    """A line that starts with # and is as wide as the others may be a header, as NumPy's is."""
    widths = Counter(len(row.cells) for row in sample if not _is_comment(row))
    if not widths:
        return sample
    usual = max(widths, key=widths.__getitem__)
    return [row for row in sample if len(row.cells) == usual or not _is_comment(row)]


def _head(lines: Iterator[str], header: int) -> list[str]:
    """The lines down to `header`, and a sample of those below."""
    head, size, filled = list(islice(lines, header)), 0, 0
    for line in lines:
        head.append(line)
        size += len(line)
        filled += not line.isspace()
        if filled >= SAMPLE_ROWS or (size > _SAMPLE_CHARACTERS and len(head) > header + 20):
            break
    return head


def _separator(head: list[str], endings: set[str]) -> str:
    """The separator that gives most lines the same number of cells."""

    def regularity(separator: str) -> float:
        """The share of rows that have the usual number of cells, if that is more than one."""
        widths = row_widths(text, separator)
        usual = max(Counter(width for width in widths if width > 1).values(), default=0)
        # The wrong separator can open a quote that makes one row of all lines.
        return usual / max(len(widths), 2 if len(filled) > 1 else 1)

    filled = [line for line in head if line.strip()]
    lines = [line for line in filled if not line.startswith("#")] or filled
    text = "".join(lines)
    shares = {separator: regularity(separator) for separator in _SEPARATORS if separator in text}
    best = max(shares, key=shares.__getitem__, default=",")
    # Decimal commas can be more regular than the semicolons between them, by a title or a slip.
    if best == "," and (rival := next((s for s in "\t;" if shares.get(s, 0) > 0.9), None)):
        best = rival if rival in filled[0] or "," not in filled[0] else best
    if shares.get(best, 0) <= 0.5 and regularity(" ") > 0.8:
        cells = "".join(lines[:20]).split()
        if ".csv" not in endings or '" "' in head[0] or 2 * sum(map(is_number, cells)) > len(cells):
            return " "
    return best
