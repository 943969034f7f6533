"""A text file, gzipped or not, as lines and as cells."""

import gzip
import io
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from rulekit.data import table
from rulekit.data.formats.layout import Record
from rulekit.data.table import holds
from rulekit.errors import InputError
from rulekit.presentation.wording import counted

BLOCK_CHARACTERS = 1 << 22
# A wide table needs larger blocks, since each column of each block has a fixed cost.
COLUMN_CHARACTERS = 2000


@dataclass(frozen=True)
class File:
    """A file to read, gzipped or not. `source` is its name in messages."""

    path: Path
    source: str
    encoding: str | None = None

    @contextmanager
    def binary(self) -> Iterator[Any]:
        try:
            with self.path.open("rb") as stream:
                table.require_bytes(self.path.stat().st_size, self.source)
                yield gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise InputError(
                f"{self.source}: this gzip file is damaged or cut short; get it again."
            ) from None
        except OSError as error:
            raise InputError(f"{self.source}: cannot read it: {error.strerror or error}.") from None

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """For formats that are read out of order."""
        with self.binary() as stream:
            if isinstance(stream, gzip.GzipFile):
                table.require_bytes(stream.seek(table.BYTES + 1), self.source)
                stream.seek(0)
                yield io.BytesIO(stream.read())
            else:
                yield stream

    def lines(self) -> Iterator[str]:
        return self._text(skip=0, size=0)

    def blocks(self, skip: int, columns: int) -> Iterator[tuple[int, str]]:
        """Many whole lines at a time, from below line `skip`, and the number of the first."""
        line = skip + 1
        for text in self._text(skip, max(BLOCK_CHARACTERS, COLUMN_CHARACTERS * columns)):
            yield line, text
            # Several times as fast as `str.count`.
            line += int(np.count_nonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n")))

    def _text(self, skip: int, size: int) -> Iterator[str]:
        """Pieces of `size` characters and the rest of the line."""
        advice = "name its encoding with --encoding, such as cp1252 or utf-16."
        not_text = f"{self.source}: it is not {self.encoding or 'UTF-8'} text"
        try:
            with self.binary() as raw, io.TextIOWrapper(raw, self.encoding or "utf-8-sig") as text:
                for _ in islice(text, skip):
                    pass
                total = 0
                while piece := text.read(size) + (rest := text.readline(table.LINE_CHARACTERS)):
                    if "\0" in piece:
                        raise InputError(f"{not_text} (it holds NUL characters); {advice}")
                    if len(rest) == table.LINE_CHARACTERS:
                        raise InputError(
                            f"{self.source}: a line is longer than the limit of "
                            f"{table.LINE_CHARACTERS:,} characters; is it a table?"
                        )
                    table.require_bytes(total := total + len(piece), self.source)
                    yield piece
        except LookupError:
            raise InputError(f"{self.source}: no encoding {self.encoding!r}; {advice}") from None
        except UnicodeError:
            raise InputError(f"{not_text}; save it as UTF-8, or {advice}") from None


# Splitting lines into cells. Arrow's CSV parser does it all, and types nothing.


_QUOTED = r"""(?:"[^"]*(?:"|\Z))+"""
# No file that is read holds this. Put after the last line, it shows whether a quote is still open.
_END = "\0"
_ASCII_SEPARATOR = "\x1f"


def split_block(text: str, separator: str, width: int) -> pa.Table | None:
    """The cells of lines that are blank or have `width` of them. None if any line is otherwise."""
    quoted, spaced_quote = '"' in text, rf'(^|[\n{re.escape(separator)}]) +"'
    if separator == " " or (quoted and ' "' in text and re.search(spaced_quote, text)):
        text = _without_padding(text, separator)
    try:
        chunk = _parse(text, separator, width)
    except pa.ArrowInvalid:
        return None
    return None if quoted and any(holds(cells, b"\n") for cells in chunk.columns) else chunk


def row_widths(text: str, separator: str) -> list[int]:
    """The number of cells in each row that is not blank."""
    rows = _rows(_without_padding(text, separator), separator)
    return [width for row, width in rows if row.strip(f'{separator}" \t\n')]


def split_records(
    line: int, text: str, more: Iterator[str], separator: str, source: str
) -> Iterator[Record]:
    """The rows of `text`, which starts on `line`, whatever their widths. A blank line has no cell.

    While it ends inside quotes, it goes on into the lines of `more`.
    """
    while True:
        text = _without_padding(text.removesuffix("\n"), separator)
        *rows, (last, _) = _rows(f"{text}\n{_END}", separator)
        table.require_shape(0, max((width for _, width in rows), default=0), source)
        lines, done = text.split("\n"), 0
        for (row, _), cells in zip(rows, _cells(rows, separator), strict=True):
            start, done = done, done + 1 + row.count("\n")
            if done - start > 1 and _has_stray_quote(lines[start:done], cells, separator):
                raise _open_quote(source, line + start)
            yield Record(line + start, line + done - 1, cells if lines[start] else [])
        if last == _END:
            return
        line, text = line + done, "\n".join(lines[done:])
        if len(text) > table.LINE_CHARACTERS or not (following := next(more, "")):
            raise _open_quote(source, line)
        text += f"\n{following}"


def wrong_width(source: str, line: int, found: int, expected: int, remedy: str) -> InputError:
    return InputError(
        f"{source}, line {line}: it has {counted(found, 'value')} where {expected:,} "
        f"{'is' if expected == 1 else 'are'} expected; {remedy}."
    )


def _parse(text: str, separator: str, width: int, **options: object) -> pa.Table:
    if not separator.isascii():  # Arrow takes a separator of one byte
        chunk = _parse(
            text.replace(separator, _ASCII_SEPARATOR), _ASCII_SEPARATOR, width, **options
        )
        columns = [pc.replace_substring(c, _ASCII_SEPARATOR, separator) for c in chunk.columns]
        return pa.table(columns, chunk.column_names)
    names, content = [str(place) for place in range(width)], text.encode()
    return csv.read_csv(
        pa.BufferReader(content if content.endswith(b"\n") else content + b"\n"),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(content) + 2),
        csv.ParseOptions(delimiter=separator, **options),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )


def _rows(text: str, separator: str) -> list[tuple[str, int]]:
    """Each row's text and width. Asked for one column, Arrow reports all the wider rows."""
    wider = {}

    def keep(row: csv.InvalidRow) -> str:
        wider[row.number - 1] = row.text, row.actual_columns
        return "skip"

    single = _parse(text, separator, 1, ignore_empty_lines=False, invalid_row_handler=keep)
    cells = iter(single[0].to_pylist())
    return [wider.get(place) or (next(cells), 1) for place in range(len(single) + len(wider))]


def _cells(rows: list[tuple[str, int]], separator: str) -> list[list[str]]:
    """Arrow needs rows of one width, so each is padded, at most to twice its own."""
    cells, by_size = [[text] for text, _ in rows], defaultdict(list)
    widest = max((width for _, width in rows), default=0)
    for place, (text, width) in enumerate(rows):
        if width > 1:
            size = min(widest, 1 << (width - 1).bit_length())
            by_size[size].append((place, width, text + separator * (size - width)))
    for size, group in by_size.items():
        chunk = _parse("\n".join(text for *_, text in group), separator, size)
        split = zip(*chunk.to_pydict().values(), strict=True)
        for (place, width, _), row in zip(group, split, strict=True):
            cells[place] = list(row[:width])
    return cells


def _without_padding(text: str, separator: str) -> str:
    """Drop the spaces that start a cell. If spaces separate, also those that end a line."""
    if separator == " ":
        text = re.sub(r"(?m)(?<! ) +$", "", text.replace("\t", " "))
    if not (text.startswith(" ") or "\n " in text or f"{separator} " in text):
        return text
    start = rf"([\n{re.escape(separator)}])"
    return re.sub(rf"{start}(?: *({_QUOTED})| +)", r"\1\2", f"\n{text}")[1:]


def _has_stray_quote(lines: list[str], cells: list[str], separator: str) -> bool:
    """A stray quote swallows whole rows into one cell, up to the next quote."""
    quoted = ('"' + cell.replace('"', '""') + '"' for cell in cells if "\n" in cell)
    if not all(map("\n".join(lines).__contains__, quoted)):
        return True
    return len(cells) > 2 and all(line.count(separator) == len(cells) - 1 for line in lines)


def _open_quote(source: str, line: int) -> InputError:
    return InputError(
        f"{source}, line {line}: a quote opens here and is not closed; close or remove it."
    )
