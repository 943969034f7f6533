"""Where the table lies among the rows of a text file or a sheet: title, header and margins."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile, zip_longest
from typing import NamedTuple

import pyarrow as pa

from rulekit.data import table as limits
from rulekit.data.notation import is_number, number
from rulekit.data.spec import ReadOptions
from rulekit.data.table import Declared, Expected, Table, shown
from rulekit.data.values import NO_NUMBER, key, tidy
from rulekit.errors import InputError
from rulekit.presentation.wording import counted

SAMPLE_ROWS = 200
_SAMPLE_COLUMNS = 60
_MOST_TITLE_ROWS = 30
_MOST_DESCRIPTIONS = 8
# In a column where fewer cells than this share stand alone, such a cell is out of place.
_RARE = 0.2
_MISTYPED = re.compile(r"[-<>~≤≥ ]*\d")
_UNNAMED = re.compile(r"column \d+")
# The line under the header of a Markdown table.
_RULE = re.compile(r"\s*(:?-{3,}:?\s*)?")
_ORANGE_TYPES: dict[str, Declared] = {
    **dict.fromkeys(["d", "discrete", "categorical"], "nominal"),
    **dict.fromkeys(["c", "continuous", "numeric"], "numeric"),
    **dict.fromkeys(["s", "string", "text"], "string"),
    **dict.fromkeys(["t", "time"], "date"),
}
_ORANGE_ROLES = {"c", "class", "m", "meta", "i", "ignore", "w", "weight"}


class Record(NamedTuple):
    """One row's cells. `line` and `last_line` differ where a cell holds a line break."""

    line: int
    last_line: int
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    """The data start after line `skip`. `places` are the positions of the named columns.

    `typed` is the header as it stands, or empty if there is none. `descriptions` are the rows
    between it and the data. Both are cut to those columns.
    """

    names: list[str]
    places: list[int]
    skip: int
    notes: list[str]
    typed: list[str]
    descriptions: list[list[str]]

    def table(self, source: str, chunks: Callable[[], Iterator[pa.Table]]) -> Table:
        table = Table(source, self.names, chunks, notes=self.notes)
        table.decide(
            header=bool(self.typed),
            headers={n: t for n, t in zip(self.names, self.typed, strict=False) if n != t},
            places=() if self.typed else tuple(self.places),
            descriptions=len(self.descriptions),
        )
        if _is_orange(self.descriptions):
            _declare_as_orange(table, self.descriptions)
        return table

    def require_empty(self, margins: list[int], cells: list[str], place: str) -> None:
        """Refuse a row that has a value in one of the columns without a name."""
        for margin in margins:
            if cells[margin].strip():
                raise InputError(
                    f"{place}: {shown(cells[margin])} is in column {margin + 1}, which has no "
                    "name; name it or empty it."
                )


def is_filled(cells: Sequence[str]) -> bool:
    return any(map(str.strip, cells))


def unnamed(place: int) -> str:
    return f"column {place + 1}"


def find_layout(
    sample: list[Record], source: str, options: ReadOptions, usually_bare: bool, expected: Expected
) -> Layout:
    """Find the header, the columns and the first row of data.

    `sample` holds the first rows that are not blank. `usually_bare` is for files that seldom have a
    header, such as UCI's .data.
    """
    if not sample:
        raise InputError(f"{source}: it is empty.")
    limits.require_shape(0, max(len(row.cells) for row in sample), source)
    if (header := options.header) is None:
        start, named = _as_trained(sample, expected) or _guess(sample, source, usually_bare)
    else:
        start, named = 0, header > 0
        if named:
            start = next((n for n, row in enumerate(sample) if row.line == header), -1)
        if start < 0:
            raise InputError(f"{source}: line {header} holds no column names; correct --header.")
    first, notes = sample[start], []
    if start and header is None:
        notes.append(
            f"the table starts on line {first.line}; the text above it, "
            f"{shown(next(filter(str.strip, sample[0].cells)))}, is left out."
        )
    if not named and header is None:
        notes.append("it has no header, so its columns are named by their positions.")
    body = [row.cells for row in sample[start:]]
    width = len(first.cells) if named else Counter(map(len, body)).most_common(1)[0][0]
    columns = list(zip_longest(*body, fillvalue=""))[:width]
    places = [place for place, cells in enumerate(columns) if is_filled(cells)]
    if not named and len(places) < len(trained := expected.reading.places):
        # A column that happens to be empty here must not shift the names of the later ones.
        places = [place for place in trained if place < width] or places
    typed = [first.cells[place] for place in places] if named else []
    names = [unnamed(position) for position in range(len(places))]
    if named:
        names = [tidy(cell) or default for cell, default in zip(typed, names, strict=True)]
    require_distinct(names, f"{source}, line {first.line}")
    below = sample[start + 1 :] if named else sample[start:]
    skip = first.last_line if named else first.line - 1
    if named and below and all(_RULE.fullmatch(cell) for cell in below[0].cells):
        skip = below.pop(0).last_line
    rows = [[row.cells[p].strip() if p < len(row.cells) else "" for p in places] for row in below]
    count = 0  # of the rows that describe the columns
    if options.data_from:
        if options.data_from <= skip:
            raise InputError(f"{source}: the rows start below line {skip}; correct --data-from.")
        count = sum(row.line < options.data_from for row in below)
        skip = options.data_from - 1
    elif named and (count := _descriptions(rows, below, source, expected)):
        skip = below[count - 1].last_line
        notes.append(f"what describes the columns, on {_lines(below[:count])}, is left out.")
    return Layout(names, places, skip, notes, typed, rows[:count])


def _descriptions(
    rows: list[list[str]], below: list[Record], source: str, expected: Expected
) -> int:
    """How many of the rows below the header hold units, types or questions, and so are no data."""
    if _is_orange(rows):
        return 2
    lead = list(takewhile(lambda row: not any(map(is_number, row)), rows[:_MOST_DESCRIPTIONS]))
    if expected.every_row or not lead:
        lead = lead[: expected.reading.descriptions]
        return len(list(takewhile(lambda row: not any(map(expected.is_category, row)), lead)))
    evidence = _Evidence([row[:_SAMPLE_COLUMNS] for row in rows], len(lead))
    verdicts = list(takewhile(lambda verdict: verdict is not None, map(evidence.describes, lead)))
    count = len(verdicts)
    if not all(verdicts):
        raise InputError(
            f"{source}: {_lines(below[:count])} may describe the columns, with "
            f"cells such as {shown(next(filter(None, rows[0]), ''))}; if so give --data-from "
            f"{below[count - 1].last_line + 1}, or else --data-from {below[0].line}."
        )
    return count


def _is_orange(rows: list[list[str]]) -> bool:
    """Whether Orange's rows of types and of roles come first. A type may be a list of labels."""
    return (
        len(rows) > 1
        and all(kind in _ORANGE_TYPES or " " in kind for kind in rows[0])
        and any(rows[1])
        and all(word in _ORANGE_ROLES or "=" in word for cell in rows[1] for word in cell.split())
        # Single letters may be data, as grades are, unless some column has no role.
        and (not all(rows[1]) or any(kind in _ORANGE_TYPES and len(kind) > 1 for kind in rows[0]))
    )


def _declare_as_orange(table: Table, rows: list[list[str]]) -> None:
    targets = []
    for name, kind, cell in zip(table.names, rows[0], rows[1], strict=True):
        table.declared[name] = _ORANGE_TYPES.get(kind, "nominal")
        if (roles := _ORANGE_ROLES.intersection(cell.split())) & {"c", "class"}:
            targets.append(name)
        elif roles:
            table.unused[name] = f"marked {min(roles)!r}"
    table.declare_targets(targets)


def _lines(rows: list[Record]) -> str:
    first, last = rows[0].line, rows[-1].last_line
    return f"line {first}" if first == last else f"lines {first} to {last}"


def _as_trained(sample: list[Record], expected: Expected) -> tuple[int, bool] | None:
    """The first row and whether it holds names, where the training table's columns tell."""
    if not (names := set(map(key, expected.columns))):
        return None
    sizes = [sum(map(bool, row.cells)) for row in sample]
    for place, row in enumerate(sample[:_MOST_TITLE_ROWS]):
        if 2 * sizes[place] > max(sizes) and names <= set(map(key, row.cells)):
            return place, True
    if expected.reading.header or not all(map(_UNNAMED.fullmatch, names)):
        return None
    return next((place for place, row in enumerate(sample) if len(row.cells) > 1), 0), False


def require_distinct(names: list[str], place: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(
                f"{place}: {counted(count, 'column')} are named {shown(name)}; rename all but one."
            )


class _Evidence:
    """What the columns usually hold, which tells a row of data from a row of names."""

    def __init__(self, rows: list[list[str]], doubtful: int = 1) -> None:
        """Count the cells of the `numeric` columns, and of those with `repeating` labels.

        The first `doubtful` rows have no say in whether a column is numeric.
        """
        self._rows = rows
        self.numeric: dict[int, Counter[str]] = {}
        self.repeating: dict[int, Counter[str]] = {}
        for place, column in enumerate(zip(*rows, strict=True)):
            cells = [cell for cell in column if cell.casefold() not in NO_NUMBER]
            below = cells[doubtful:] or cells[-1:]
            if below and 2 * sum(map(is_number, below)) > len(below):
                self.numeric[place] = Counter(cells)
            elif 2 * len(counts := Counter(cells)) <= len(cells) + 1:
                self.repeating[place] = counts

    def words_for_numbers(self, row: list[str]) -> int:
        """How many words the row has in numeric columns.

        A word that recurs, like `more` among 2 and 4, is no name and does not count.
        """
        cells = (row[place] for place, counts in self.numeric.items() if counts[row[place]] < 2)
        return sum(not is_number(cell) and cell.casefold() not in NO_NUMBER for cell in cells)

    def numbers(self, row: list[str]) -> list[float]:
        found = (number(row[place], ".") or number(row[place], ",") for place in self.numeric)
        return [each.value for each in found if each]

    def usual_labels(self, row: list[str]) -> int:
        """How many of the row's cells are labels that recur in their columns."""
        return sum(counts[row[place]] > 1 for place, counts in self.repeating.items())

    def is_data(self, row: list[str]) -> bool:
        numbers, words = len(self.numbers(row)), self.words_for_numbers(row)
        labels = self.usual_labels(row)
        return numbers > words or (2 * labels > len(self.repeating) and labels > words)

    def describes(self, row: list[str]) -> bool | None:
        """Whether a row without numbers holds units or the like, and so is no data.

        True if it surely does, False if it may, and None if it is data.
        """
        rare = 0
        for place, counts in self.repeating.items():
            cell, total = row[place], counts.total()
            if counts[cell] > 1:
                return None
            if cell in counts and sum(n == 1 for n in counts.values()) <= _RARE * total:
                rare += 1
        words = [row[place] for place in self.numeric if row[place].casefold() not in NO_NUMBER]
        alone = len(words) == sum(map(bool, row))
        if (len(words) > 1 or (words and alone)) and not any(map(_MISTYPED.match, words)):
            return True
        return False if len(words) + rare > 1 else None

    def may_be_names(self, row: list[str]) -> bool:
        """Whether a row of numbers is a header, as years, wavelengths or pandas' 0, 1, 2 can be."""
        numbers = self.numbers(row)
        if self.usual_labels(row):
            return False
        if self.words_for_numbers(row) or numbers == list(range(len(row))):
            return True
        steps = list(pairwise(numbers))
        in_order = all(a < b for a, b in steps) or all(a > b for a, b in steps)
        if len(numbers) == sum(map(bool, row)) or not (steps and in_order):
            return False
        if len(numbers) >= 10:
            return True
        others = (self.numbers(other) for other in self._rows if other != row)
        columns = zip(*(other for other in others if len(other) == len(numbers)), strict=True)
        return all(
            value.is_integer() and not min(column) <= value <= max(column)
            for value, column in zip(numbers, columns, strict=False)
        )


def _guess(sample: list[Record], source: str, usually_bare: bool) -> tuple[int, bool]:
    """The table's first row, and whether it holds names."""
    width = max(len(row.cells) for row in sample)
    half = _SAMPLE_COLUMNS // 2
    places = [place for place in range(width) if place < half or place >= width - half]
    rows = [[row.cells[p].strip() if p < len(row.cells) else "" for p in places] for row in sample]
    filled = [sum(map(bool, row)) for row in rows]
    # pandas leaves the first of two columns unnamed, which looks like a title but for its place.
    titles = [
        count == 1 and max(filled) > 1 and not (width == 2 and row[1])
        for count, row in zip(filled, rows, strict=True)
    ]
    first = titles.index(False)
    # A header that comes again further down must not pass for a usual row.
    evidence = _Evidence([rows[first], *(row for row in rows[first + 1 :] if row != rows[first])])
    data = [
        n
        for n in range(first, len(rows))
        if 2 * filled[n] > max(filled) and evidence.is_data(rows[n])
    ]
    lead = range(first, data[0] if data else min(len(rows), first + 10))
    sparse_lead = all(2 * filled[n] <= max(filled) for n in lead)
    if data and sparse_lead and not usually_bare and evidence.may_be_names(rows[data[0]]):
        return data[0], True
    if lead:
        # Of equally full rows, one that a blank row sets apart is part of the title.
        joined = {a.line for a, b in pairwise(sample) if b.line == a.last_line + 1}
        start = max(lead, key=lambda n: (filled[n], sample[n].line in joined))
        if not data and 2 * filled[first] > max(filled):
            start = first
        if not usually_bare or (data and not evidence.usual_labels(rows[start])):
            return start, True
    if usually_bare:
        return first, False
    line = sample[first].line
    raise InputError(
        f"{source}: line {line} looks like data, not like column names; give --header 0 if there "
        f"are no names, or --header {line} if these are they."
    )
