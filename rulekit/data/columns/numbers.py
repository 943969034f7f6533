"""A column of cells as numbers.

Arrow reads the plain cells, which is fast. Only the rest, such as $1,200 or 12%, go through
`notation.number`, once for each distinct cell.
"""

from collections import Counter
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.notation import HOURS, evident_mark, is_ambiguous, is_number, notations, number
from rulekit.data.spec import Notation, ReadOptions
from rulekit.data.table import Column, Table, holds
from rulekit.data.values import MISSING, NO_NUMBER, Vocabulary, key, tidy
from rulekit.errors import InputError, suggest


class Missing(NamedTuple):
    """The user's own spellings of "missing": in every column, as -999, or in one, as income=0."""

    everywhere: tuple[str, ...]
    by_column: dict[str, tuple[str, ...]]

    def of(self, column: str) -> tuple[str, ...]:
        return *self.everywhere, *self.by_column.get(column, ())


def missing_values(table: Table, given: Iterable[str]) -> Missing:
    """Those of the training table, if this is a later one, and those that the user gives."""
    names, trained = Vocabulary(table.names), table.trained
    everywhere = list(trained.missing)
    by_column = {names.find(name) or name: words for name, words in trained.missing_in.items()}
    for word in given:
        name, equals, text = word.rpartition("=")
        if equals and (column := names.find(name)):
            by_column[column] = (*by_column.get(column, ()), text.strip())
        elif any(map(str.isalpha, name)):
            remedy = suggest(name, table.names)
            raise InputError(f"{table.source}: no column {name!r} for `missing`; {remedy}")
        else:
            everywhere.append(word)
    return Missing(tuple(dict.fromkeys(everywhere)), by_column)


_PLAIN = r"^-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
# A cell such as 1,234 or 1.234, which is another number with each decimal mark.
_AMBIGUOUS = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"
_MISSING = pa.array(sorted(MISSING))
# So many cells at the top of a column are tried before the whole of it.
_HEAD = 200
_ZEROS = str.maketrans("123456789", "0" * 9)


class Numbers(NamedTuple):
    """A column that was read as numbers.

    `strays` are the positions of the cells that are neither numbers nor missing. `values` is NaN
    there and for missing cells. `gaps` are the spellings of its missing cells, and `mark` is the
    decimal mark, if any cell has one.
    """

    values: np.ndarray
    strays: np.ndarray
    unit: str = ""
    gaps: tuple[str, ...] = ()
    mark: str | None = None
    notations: frozenset[Notation] = frozenset()

    @property
    def gap_words(self) -> list[str]:
        """The spellings of a missing value that would be labels elsewhere."""
        return sorted(set(map(tidy, self.gaps)) - MISSING)


class NumberReader:
    """Reads the columns of one table. A column gives the same numbers whole or in batches."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self._table, self._decimal = table, options.decimal
        self.missing = missing_values(table, options.missing)

    @cached_property
    def decimal_mark(self) -> str:
        """The table's own, or else the one that goes with its separator."""
        marks, trained = set(self._marks.values()), self._table.trained
        if self._decimal or len(marks) == 1:
            return self._decimal or marks.pop()
        if trained.decimal and trained.separator == self._table.reading.separator:
            return trained.decimal
        return "," if self._table.point_is_decimal is False else "."

    def is_gap(self, cell: str | None, column: str) -> bool:
        if cell is None:
            return True
        return (word := key(cell)) in NO_NUMBER or word in map(key, self.missing.of(column))

    def may_be_numeric(self, column: Column) -> bool:
        """False for a column that is plainly text, at a cost that does not grow with it."""
        if not column.is_text or not len(column.cells) or is_number(column.cells[0].as_py() or ""):
            return True
        cells = (cell for cell in column.sample(60) if not self.is_gap(cell, column.name))
        numbers = others = 0
        for cell in cells:
            numbers, others = (numbers + 1, others) if is_number(cell) else (numbers, others + 1)
            if numbers == 6:
                return True
        return numbers > 0 or others < 20

    def read(self, column: Column) -> Numbers:
        """The column's numbers. The caller decides what to do about any `strays`."""
        if column.is_text:
            found = self._parse(column, self._mark(column))
        else:
            values = np.array(pc.cast(column.cells, pa.float64(), safe=False).to_numpy())
            found = Numbers(values, np.flatnonzero(np.isinf(values)))
        found.values[found.strays] = np.nan
        codes = (number(word, ".") or number(word, ",") for word in self.missing.of(column.name))
        if missing := [code.value for code in codes if code]:
            found.values[np.isin(found.values, missing)] = np.nan
        return found

    def require(self, column: Column, remedy: str = "correct or empty it") -> np.ndarray:
        """The column's numbers. A cell that is neither a number nor missing is refused."""
        found = self.read(column)
        if len(found.strays):
            raise InputError(f"{stray_cell(column, found)}; {remedy}.")
        return found.values

    def as_in_training(self, column: Column, feature: str) -> Numbers:
        """Read a later table's column as the model's `feature` was read, or refuse it.

        Text among the numbers is allowed only if the user called that feature `numeric`.
        """
        found, trained = self.read(column), self._table.trained
        if len(found.strays) and feature not in trained.lenient:
            remedy = "correct or empty it, or name it with --missing"
            raise InputError(f"{stray_cell(column, found)}; {remedy}.")
        if trained.notations is None:
            return found
        for notation, example in (("percent", "12% is 0.12"), ("duration", "1:30:00 is 1.5")):
            in_training = notation in trained.notations.get(feature, ())
            if in_training == (notation in found.notations):
                continue
            # Plain numbers are what training made of such cells, unless they are 12 for 12%.
            sizes = np.abs(found.values)
            lacks_sign = notation == "percent" and np.sum(sizes > 1) > np.sum(sizes < 1) / 20
            if not in_training or lacks_sign:
                where = "in training but not here" if in_training else "here but not in training"
                raise InputError(
                    f"{column.source}: {column.name!r} is written as a {notation} {where}, and "
                    f"{example}; write it as the training table did."
                )
        return found

    def _parse(self, column: Column, mark: str) -> Numbers:
        """Read a text column with this decimal mark."""
        values, done = _plain_numbers(column.cells, mark)
        rest = np.flatnonzero(~done)
        used_mark = mark if _has_marks(column.cells) else None
        if not len(rest):
            return Numbers(values, strays=rest, mark=used_mark)

        distinct, codes = Column("", "", column.cells.take(rest), rest).encoded
        texts = distinct.to_pylist()
        parsed = [number(tidy(text), mark) for text in texts]
        pairs = zip(texts, parsed, strict=True)
        is_gap = np.array([not found and self.is_gap(text, column.name) for text, found in pairs])
        values[rest] = np.array([found.value if found else np.nan for found in parsed])[codes]
        is_stray = np.zeros(len(values), bool)
        is_stray[rest] = np.isnan(values[rest]) & ~is_gap[codes]

        # The commonest unit is the column's, and a cell with another one is a stray.
        unit, distinct_units = "", [found.unit if found else "" for found in parsed]
        if any(distinct_units):
            units = np.full(len(values), "", object)
            units[rest] = np.array(distinct_units, object)[codes]
            # A bare 12 may be $12, but among percentages it may be 12% or 1200%.
            is_scaled = "%" in distinct_units or HOURS in distinct_units
            unit_matters = (np.abs(values) > 0) & ((units != "") | is_scaled)
            tally = Counter(units[unit_matters])
            unit = max(tally, key=tally.__getitem__, default="")
            is_stray |= unit_matters & (units != unit)

        # Cells that differ only in their digits are written alike.
        shapes = {text.translate(_ZEROS) for text in compress(texts, parsed)}
        return Numbers(
            values,
            strays=np.flatnonzero(is_stray),
            unit=unit,
            gaps=tuple(sorted(compress(texts, is_gap))),
            mark=used_mark,
            notations=frozenset(name for shape in shapes for name in notations(shape, mark)),
        )

    def _mark(self, column: Column) -> str:
        """The column's decimal mark.

        It comes from the user, the column's own cells, the table's other columns or the training
        table, in that order. A cell such as 1,234 that none of these settles is refused.
        """
        mark = self._decimal or _mark_in(column.cells)
        if mark or not _has_marks(column.cells):
            return mark or "."
        doubtful = pc.match_substring_regex(column.cells, _AMBIGUOUS)
        texts = pc.unique(column.cells.filter(doubtful)).to_pylist()
        # A comma leaves more doubt than a point.
        text = min(filter(is_ambiguous, texts), key=lambda t: "," not in t, default=None)
        point_is_decimal = self._table.point_is_decimal
        if text is None or (point_is_decimal and "." in text):
            return "."
        marks = set(self._marks.values())
        if mark := self._marks.get(column.name) or (marks.pop() if len(marks) == 1 else None):
            return mark
        trained = self._table.trained
        if trained.decimal and trained.separator == self._table.reading.separator:
            return trained.decimal
        if point_is_decimal is None and "." in text:
            return "."
        point, comma = (getattr(number(text, mark), "value", 0) for mark in ".,")
        raise InputError(
            f"{column.cell(pc.index(column.cells, text).as_py())} may be {point:g} or {comma:g}; "
            "give --decimal . for the first, or --decimal , for the second."
        )

    @cached_property
    def _marks(self) -> dict[str, str]:
        """The mark of each column, in the first chunk of the table that shows any."""
        chunks: Any = self._table.chunks()
        with closing(chunks):
            for chunk in chunks:
                marks = {
                    name: mark
                    for name, cells in zip(chunk.column_names, chunk.columns, strict=True)
                    if (column := Column("", name, cells, np.empty(0))).is_text
                    and self.may_be_numeric(column)
                    and (mark := _mark_in(cells))
                }
                if marks:
                    return marks
        return {}


def stray_cell(column: Column, found: Numbers) -> str:
    """The start of a message about the first cell that is no number."""
    first, more = found.strays[0], len(found.strays) - 1
    text = column.cells[int(first)].as_py()
    unlike = isinstance(text, str) and is_number(text)
    fault = "is not written like the column's other numbers" if unlike else "is not a number"
    return f"{column.cell(first)} {fault}" + (f" ({more:,} more like it)" if more else "")


def _has_marks(cells: pa.ChunkedArray) -> bool:
    return holds(cells, b".") or holds(cells, b",")


def _mark_in(cells: pa.ChunkedArray) -> str | None:
    """The decimal mark that these cells show, if any does."""
    if mark := evident_mark(cell.as_py() for cell in cells.slice(0, _HEAD)):
        return mark
    if len(cells) <= _HEAD or not _has_marks(cells):
        return None
    marked = cells.filter(pc.match_substring_regex(cells, r"[0-9][.,]|[.,][0-9]"))
    telling = marked.filter(pc.invert(pc.match_substring_regex(marked, _AMBIGUOUS)))
    return evident_mark(pc.unique(telling).slice(0, 1000).to_pylist())


def _plain_numbers(cells: pa.ChunkedArray, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """The values that Arrow can read by itself, and the cells that need no second look."""
    values, done, start = np.empty(len(cells)), np.empty(len(cells), bool), 0
    for chunk in cells.chunks:
        part = slice(start, start + len(chunk))
        start += len(chunk)
        chunk = _with_empty_as_null(_with_decimal_points(chunk) if mark == "," else chunk)
        empty = chunk.is_null().to_numpy(zero_copy_only=False) if chunk.null_count else False
        if (numbers := _cast(chunk)) is None:
            chunk = pc.ascii_trim_whitespace(chunk)
            chunk = _with_nulls(chunk, pc.invert(pc.is_in(chunk, _MISSING)))
            numbers = _cast(chunk)
        if numbers is None:
            plain = pc.if_else(pc.match_substring_regex(chunk, _PLAIN), chunk, None)
            numbers = pc.cast(plain, pa.float64())
        values[part] = numbers.to_numpy(zero_copy_only=False)
        done[part] = np.isfinite(values[part]) | empty
    return values, done


def _with_empty_as_null(cells: pa.Array) -> pa.Array:
    return _with_nulls(cells, pc.cast(pc.binary_length(cells), pa.bool_()))


def _with_nulls(cells: pa.Array, valid: pa.Array) -> pa.Array:
    """The cells, with null where not `valid`. The text is not copied if the buffers allow it."""
    if cells.offset or valid.offset or cells.null_count:
        return pc.if_else(valid, cells, None)
    return pa.Array.from_buffers(cells.type, len(cells), [valid.buffers()[1], *cells.buffers()[1:]])


def _with_decimal_points(cells: pa.Array) -> pa.Array:
    """Turn decimal commas into points, in all the bytes at once.

    Points become something that Arrow can't read, so that 1.234 gets a second look.
    """
    valid, offsets, text = cells.buffers()
    text = text and pa.py_buffer(text.to_pybytes().translate(bytes.maketrans(b",.", b".!")))
    return pa.Array.from_buffers(
        cells.type, len(cells), [valid, offsets, text], offset=cells.offset
    )


def _cast(cells: pa.Array) -> pa.Array | None:
    """The cells as floats, or None if Arrow can't read them all."""
    with suppress(pa.ArrowInvalid):
        # A cast that fails on many cells is slow, so a few go first.
        if len(cells) > _HEAD:
            pc.cast(cells.slice(0, _HEAD), pa.float64())
        return pc.cast(cells, pa.float64())
    return None
