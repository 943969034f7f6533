"""Text with a separator between the cells: CSV, TSV and UCI's .data."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from rulekit.data.formats.layout import SAMPLE_ROWS, Layout, Record, find_layout, is_filled
from rulekit.data.formats.streams import File, Lines
from rulekit.data.notation import is_number
from rulekit.data.spec import ReadOptions
from rulekit.data.table import Expected, Table, holds, shown, text_chunks
from rulekit.errors import InputError
from rulekit.wording import counted

# On a tie the earlier wins: 1,5;2,5 has two cells, not three.
_SEPARATORS = "\t;|,"
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_BARE_ENDINGS = {".data", ".dat", ".test", ".trn", ".tst", ".all-data"}
_SAMPLE_CHARACTERS = 1 << 20


def open_delimited(file: File, options: ReadOptions, expected: Expected) -> Table:
    endings = {ending.lower() for ending in file.path.suffixes[-2:]}
    with file.lines() as lines:
        head = _head(lines)
    declared = _DECLARED_SEPARATOR.fullmatch(head[0]) if head else None
    separator = options.separator or (declared and declared[1]) or _separator(head, endings)
    if separator in '"\r\n':
        raise InputError(f"{file.source}: {separator!r} can't separate cells; correct --separator.")
    with file.lines() as lines:
        if declared:
            next(lines)
        end = len(head) + (options.header or 0)
        records = _records(lines, separator, file.source, lambda: lines.number < end)
        sample = [row for row in records if is_filled(row.cells)]
    if not options.header:
        sample = _without_comments(sample)
    if row_names := _has_row_names(head, sample):
        sample[0].cells.insert(0, "")
    layout = find_layout(sample, file.source, options, bool(endings & _BARE_ENDINGS), expected)
    width = Counter(len(row.cells) for row in sample).most_common(1)[0][0] if sample else 0

    def chunks() -> Iterator[pa.Table]:
        with file.lines() as lines:
            yield from _DataRows(table, layout, separator, width, expected).chunks(lines)

    table = layout.table(file.source, chunks)
    table.unused |= dict.fromkeys(layout.names[:row_names], "row names")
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


def split_block(block: str, separator: str, width: int) -> pa.Table | None:
    """The cells of a block of lines, by Arrow's fast parser. None if they need a closer look."""
    if not separator.isascii():
        return None
    names, content = [str(place) for place in range(width)], block.encode()
    try:
        chunk = arrow_csv.read_csv(
            pa.BufferReader(content if content.endswith(b"\n") else content + b"\n"),
            arrow_csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(content) + 2
            ),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    if '"' in block and any(map(_has_doubtful_quotes, chunk.columns)):
        return None
    return chunk


def wrong_width(source: str, line: int, found: int, expected: int, remedy: str) -> InputError:
    return InputError(
        f"{source}, line {line}: it has {counted(found, 'value')} where {expected:,} "
        f"{'is' if expected == 1 else 'are'} expected; {remedy}."
    )


def _has_doubtful_quotes(cells: pa.ChunkedArray) -> bool:
    spaced = holds(cells, b'"') and pc.any(pc.match_substring_regex(cells, '^ +"')).as_py()
    return spaced or holds(cells, b"\n")


class _DataRows:
    """The rows below the header."""

    def __init__(
        self, table: Table, layout: Layout, separator: str, width: int, expected: Expected
    ) -> None:
        self._table, self._layout, self._separator = table, layout, separator
        self._width = max(width, layout.places[-1] + 1)
        self._margins = sorted(set(range(self._width)) - set(layout.places))
        self._expected, self._blank_lines = expected, 0
        self._remark: Record | None = None
        self._comment: Record | None = None

    def chunks(self, lines: Lines) -> Iterator[pa.Table]:
        names = self._layout.names
        for _ in islice(lines, self._layout.skip):
            pass
        while block := lines.block(self._width):
            if (chunk := self._quickly(block)) is not None:
                yield chunk.select(self._layout.places).rename_columns(names)
            else:
                lines.take_back(block)
                yield from text_chunks(self._carefully(lines), names)
        if self._comment:
            self._table.note(f"comments, such as line {self._comment.line}, are left out.")
        if self._remark:
            self._table.note(
                f"the text below the table, {shown(self._remark.cells[0])} on line "
                f"{self._remark.line}, is left out."
            )

    def _quickly(self, block: str) -> pa.Table | None:
        if self._remark or self._separator == " " or self._width == 1:
            return None
        chunk = split_block(block, self._separator, self._width)
        if chunk is None or any(pc.any(pc.not_equal(chunk[p], "")).as_py() for p in self._margins):
            return None
        return chunk

    def _carefully(self, lines: Lines) -> Iterator[list[str]]:
        places = self._layout.places
        needed, lead = places[-1] + 1, [p for p in self._margins if p < places[-1]]
        for row in _records(lines, self._separator, self._table.source, lambda: lines.within_block):
            cells = row.cells
            if not is_filled(cells) and (len(cells) < needed or self._remark):
                self._blank_lines += 1
            elif len(cells) >= needed and not is_filled(cells[needed:]):
                if self._remark:
                    raise self._misfit(self._remark)
                if self._width == 1:  # where a blank line is an empty cell
                    yield from [[""]] * self._blank_lines
                    self._blank_lines = 0
                if lead:
                    self._layout.require_empty(
                        lead, cells, f"{self._table.source}, line {row.line}"
                    )
                yield [cells[place] for place in places] if lead else cells[:needed]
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
        spaced = len(cells) == 1 or cells[0].lstrip().startswith(("# ", "// "))
        return self._expected.every_row and (not spaced or self._expected.is_category(cells[0]))

    def _misfit(self, row: Record) -> InputError:
        expected = self._layout.places[-1] + 1
        if len(row.cells) < expected:
            remedy = "complete or remove the line"
        elif row.line == self._layout.skip + 1:
            remedy = "give each column a name, and put quotes round a cell that holds the separator"
        else:
            remedy = "put quotes round a cell that holds the separator, or correct the line"
        return wrong_width(self._table.source, row.line, len(row.cells), expected, remedy)


def _is_prose(cells: list[str]) -> bool:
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


def _head(lines: Lines) -> list[str]:
    head, size, filled = [], 0, 0
    for line in lines:
        head.append(line)
        size += len(line)
        filled += not line.isspace()
        if filled >= SAMPLE_ROWS or (size > _SAMPLE_CHARACTERS and len(head) > 20):
            break
    return head


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _separator(head: list[str], endings: set[str]) -> str:
    def split(separator: str) -> list[list[str]]:
        try:
            rows = _reader([line for line in head if not line.startswith("#")] or head, separator)
            return [row for row in rows if is_filled(row)]
        except csv.Error:
            return []

    def regularity(separator: str) -> float:
        """The share of rows that have the usual number of cells, if that is more than one."""
        rows = split(separator)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        # The wrong separator can open a quote that makes one row of all lines.
        return max(widths.values(), default=0) / max(len(rows), 2 if several else 1)

    text, several = "".join(head), sum(not line.isspace() for line in head) > 1
    shares = {separator: regularity(separator) for separator in _SEPARATORS if separator in text}
    best = max(shares, key=shares.__getitem__, default=",")
    # Decimal commas can be more regular than the semicolons between them, by a title or a slip.
    if best == "," and (rival := next((s for s in "\t;" if shares.get(s, 0) > 0.9), None)):
        first = next(line for line in head if line.strip())
        best = rival if rival in first or "," not in first else best
    if shares.get(best, 0) <= 0.5 and regularity(" ") > 0.8:
        cells = [cell for row in split(" ")[:20] for cell in row]
        if ".csv" not in endings or '" "' in head[0] or 2 * sum(map(is_number, cells)) > len(cells):
            return " "
    return best


def _records(
    lines: Lines, separator: str, source: str, go_on: Callable[[], bool]
) -> Iterator[Record]:
    raw: list[str] = []

    def recorded() -> Iterator[str]:
        for line in lines:
            raw.append(line if line.endswith("\n") else f"{line}\n")
            yield raw[-1]

    try:
        for cells in _reader(recorded(), separator):
            if '"' in raw[0] and any("\n" in cell for cell in cells):
                _require_closed_quotes(raw, cells, separator)
            yield Record(lines.number - len(raw) + 1, lines.number, cells)
            raw.clear()
            if not go_on():
                return
    except csv.Error:
        fault = (
            "a quote opens here and is not closed; close or remove it"
            if '"' in raw[0]
            else f"a cell is longer than the limit of {csv.field_size_limit():,} characters"
        )
        raise InputError(f"{source}, line {lines.number - len(raw) + 1}: {fault}.") from None


def _require_closed_quotes(raw: list[str], cells: list[str], separator: str) -> None:
    """A stray quote swallows whole rows into one cell, up to the next quote or the end."""
    next(_reader(raw, separator, strict=True))
    if len(cells) > 2 and all(line.count(separator) == len(cells) - 1 for line in raw):
        raise csv.Error
