"""Reading a card that the user gives, and checking it against the training table.

`GivenCard` turns the lines of a card file into blocks and extra lines. The parser of a band's text
is at the end; docs/methods/scorecard.md lists the forms that it accepts.
"""

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulekit.data.values import CategoryTables, label
from rulekit.errors import InputError, suggest
from rulekit.methods.extensions.scorecard.block_search import ranges_around
from rulekit.methods.extensions.scorecard.problem import WIDEST_COUNT
from rulekit.methods.extensions.scorecard.steering import column_named, levels_of
from rulekit.methods.training import holds_numbers
from rulekit.presentation.wording import counted
from rulekit.rules import Feature
from rulekit.rules.features import labelled_codes
from rulekit.rules.scorecard.blocks import Band, Block, ExtraLine, Holds, LookUps, closed_at
from rulekit.rules.scorecard.card_file import BOTH, LOG_ODDS, PERCENT, SPECIAL

MOST_POINTS = 1e15

_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "−": "-", "–": "-", "—": "-", "\xa0": " "})
# Patterns of words, and the signs that replace them before a range is parsed.
_WORDS = {
    f"^{SPECIAL} ": "= ",
    r"(?:under|below|less than) ": "< ",
    r"(?:over|above|more than) ": "> ",
    r"(?:at most|up to|=<) ?": "<= ",
    r"(?:at least|=>) ?": ">= ",
    r"^(\S+?) ?(?:or (?:more|over|above|older)|and (?:over|above)|\+)$": r">= \1",
    r"^(\S+) or (?:less|fewer|under|below)$": r"<= \1",
}
_NUMBER = r"([-+]?(?:\d[\d.,]*|\.\d+)(?:e[-+]?\d+)?)"
_ONE_END = re.compile(rf"(<=?|>=?|=|) ?{_NUMBER}")
_TWO_ENDS = re.compile(rf"(>=?|) ?{_NUMBER} ?(?:to|-|and) ?(<=?|) ?{_NUMBER}")
_KNOT = re.compile(rf"at {_NUMBER}(?: or less| or more)?")
_MONTH = "(?:jan|feb|m[aä]r|mrz|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
_DATE = re.compile(rf"\d+\.?[-/ ]?{_MONTH}.*|{_MONTH}[-/ ]\d+|\d+([-/.])\d+\1\d+.*|\d+/\d+", re.I)


@dataclass(frozen=True)
class Line:
    """One line of a card file."""

    place: str  # how a message refers to it
    column: str
    band: str
    points: float
    class_name: str  # the class that the points are for, or ""
    decimal: str  # the file's decimal mark

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Start the message of any InputError with this line's place, column and band."""
        try:
            yield
        except InputError as error:
            problem = str(error)
            if not problem.endswith((".", "?")):
                problem += "."
            raise InputError(
                f"{self.place} ({self.column:.40}, {self.band:.40}): {problem}"
            ) from None


class Entry(NamedTuple):
    """One band without its points, and the first line that names it."""

    band: Band
    knot: float | None
    line: Line


class GivenCard:
    """A user's card, parsed and checked against the columns of `frame`.

    `log_odds` and `percent` are the effect of one point, or None if the card does not state it.
    """

    def __init__(self, lines: Sequence[Mapping[str, Any]], frame: pd.DataFrame) -> None:
        self._lines = [_line(number, line) for number, line in enumerate(lines, 1)]
        self._frame = frame
        self.log_odds = self._card_wide_value(lines, LOG_ODDS)
        self.percent = self._card_wide_value(lines, PERCENT)
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        # For each line, the bands that get its points: of one column, or one each of two.
        # Extra lines are read last, so that the bands of their columns are known.
        self._named = []
        for line in sorted(self._lines, key=lambda line: len(self._column_names(line))):
            with line.named_in_errors():
                self._named.append((line, self._bands_of(line)))
        for name, entries in self._entries.items():
            _refuse_overlaps(entries)
            if not holds_numbers(name, frame[name]):
                self._check_categories(name)

    @property
    def features(self) -> dict[str, Feature]:
        """The features of the card's columns. A nominal one has only the categories on the card."""

        def categories(name: str) -> tuple[str, ...] | None:
            if holds_numbers(name, self._frame[name]):
                return None
            # A nominal feature needs at least one category.
            return tuple(
                category for entry in self._entries[name] for category in entry.band.categories
            ) or ("",)

        return {name: Feature(name, categories(name)) for name in self._entries}

    def positive(self, classes: Sequence[str]) -> str | None:
        """Of two classes, the one that the card says its points are for."""
        named = {self._class(line, classes) for line in self._lines if line.class_name}
        if len(named) > 1:
            raise InputError(f"{self._lines[0].place}: of two classes, give points to one alone.")
        return classes[named.pop()] if named else None

    def look_ups(self, classes: Sequence[str], totals: int) -> LookUps:
        """The blocks and extra lines, with points for `totals` totals: 1, or one per class."""
        points = self._points(classes, totals)
        blocks = []
        places: dict[tuple[str, Band], tuple[str, int]] = {}
        for name, entries in self._entries.items():
            bands = [replace(e.band, points=tuple(points[((name, e.band),)])) for e in entries]
            knots = tuple(sorted(entry.knot for entry in entries if entry.knot is not None))
            block = self._block(name, bands, knots)
            blocks.append(block)
            if not knots:
                for entry, band in zip(entries, bands, strict=True):
                    places[name, entry.band] = block.column, block.bands.index(band)
        extra_lines = tuple(
            ExtraLine((places[key[0]], places[key[1]]), tuple(line_points))
            for key, line_points in points.items()
            if len(key) == 2
        )
        return LookUps(tuple(blocks), extra_lines)

    def _points(self, classes: Sequence[str], totals: int) -> dict[Any, list[float]]:
        """The points for each total, keyed by one (column, band) pair, or an extra line's two."""
        points: dict[Any, list[float]] = defaultdict(lambda: [0.0] * totals)
        seen = set()
        for line, named in self._named:
            total = self._class(line, classes) if totals > 1 else 0
            with line.named_in_errors():
                if totals > 1 and line.points % 1:
                    raise InputError("with a total for each class, points are whole; scale them")
                if line.class_name and len(classes) > 2 and totals == 1:
                    raise InputError("ordered classes share one total; remove the column `class`")
                if classes and any(entry.knot is not None for pairs in named for _, entry in pairs):
                    raise InputError("knots are for a numeric target; write bands like 65 to < 75")
                for pairs in named:
                    key = tuple((name, entry.band) for name, entry in pairs)
                    if (key, total) in seen:
                        raise InputError("an earlier row has that band; keep one")
                    seen.add((key, total))
                    points[key][total] = line.points
        return points

    def _card_wide_value(self, lines: Sequence[Mapping[str, Any]], name: str) -> float | None:
        """The number in the field `name`, on which all lines that give one must agree."""
        first = None
        for line, given in zip(self._lines, lines, strict=True):
            with line.named_in_errors():
                value = _finite(given[name], name) if given.get(name) is not None else first
                if first is not None and value != first:
                    raise InputError(f"{name} holds for the whole card; give it one value")
                if name == PERCENT and not 0 <= (value or 0) <= 1000:
                    raise InputError(f"{name} is from 0 to 1000")
            first = value
        return first

    def _class(self, line: Line, classes: Sequence[str]) -> int:
        """The index of the class that the line's points are for."""
        with line.named_in_errors():
            found = CategoryTables(classes, {}, (), ()).find(line.class_name, "")
            if not line.class_name:
                raise InputError(
                    f"the target has {len(classes)} classes; add a column `class` that says whose "
                    "the points are, or give the classes an --order"
                )
            if found not in classes:
                remedy = suggest(line.class_name, classes)
                raise InputError(f"no class {line.class_name!r}; {remedy}")
        return classes.index(found)

    def _column_names(self, line: Line) -> list[str]:
        return [line.column] if line.column in self._frame else split(line.column, BOTH)

    def _bands_of(self, line: Line) -> list[tuple[tuple[str, Entry], ...]]:
        """The line's bands, each as one (column, entry) pair, or as two for an extra line."""
        parts = self._column_names(line)
        names = [column_named(unquoted(part), list(self._frame)) for part in parts]
        if len(names) == 1:
            return [
                ((names[0], self._registered(names[0], e)),) for e in self._read(names[0], line)
            ]
        texts = split(line.band, BOTH)
        if not len(names) == len(set(names)) == len(texts) == 2:
            raise InputError("an extra line joins two columns; write `a AND b` and a band of each")
        both = []
        for name, text in zip(names, texts, strict=True):
            entry, *more = self._read(name, replace(line, band=text))
            if more or any(other.knot is not None for other in (entry, *self._entries[name])):
                raise InputError("an extra line joins one band of each column, and no knots")
            both.append((name, self._registered(name, entry._replace(line=line))))
        return [tuple(both)]

    def _registered(self, name: str, entry: Entry) -> Entry:
        """Add the entry to its column's, unless an earlier line named the same band."""
        known = self._entries[name]
        if not any(other.band == entry.band and other.knot == entry.knot for other in known):
            known.append(entry)
        return entry

    def _read(self, name: str, line: Line) -> list[Entry]:
        """The bands in a line's text: one group of categories, or a band for each range or knot."""
        texts, rest = read_band(line.band)
        if not holds_numbers(name, self._frame[name]):
            tables = CategoryTables(labelled_codes(self._frame[name])[1], {}, (), ())
            names = dict.fromkeys(tables.find(text, text) or text for text in texts)
            return [Entry(replace(rest, categories=tuple(names)), None, line)]
        entries: list[Entry] = []
        for text in texts:
            knot = read_knot(text, line.decimal)
            at_knot = Band((), knot, knot, "both")
            band = read_range(text, line.decimal) if knot is None else at_knot
            entries.append(Entry(replace(band, empty=rest.empty and not entries), knot, line))
        if rest.other or not entries:
            entries.append(Entry(replace(rest, empty=rest.empty and not entries), None, line))
        return entries

    def _check_categories(self, name: str) -> None:
        """Refuse a category that the table lacks if it looks like a typo, and otherwise warn.

        The card may come from another population, which had that category.
        """
        present = labelled_codes(self._frame[name])[1]
        named = {c: entry.line for entry in self._entries[name] for c in entry.band.categories}
        for category in named:
            if category in present:
                continue
            remedy = suggest(category, [other for other in present if other not in named])
            with named[category].named_in_errors():
                if is_date(category):
                    raise InputError(
                        'a spreadsheet has made a date of it; write it in quotes: "1-3"'
                    )
                if remedy.endswith("?") or named.keys().isdisjoint(present):
                    raise InputError(f"{name} has no category {category!r}; {remedy}")
            warnings.warn(f"{named[category].place}: no row has {name} {category!r}.", stacklevel=2)

    def _block(self, name: str, bands: list[Band], knots: tuple[float, ...]) -> Block:
        """A column's block, completed by a band of 0 points for the values that it leaves out."""
        column, nothing = self._frame[name], (0.0,) * len(bands[0].points)
        bands = sorted(bands, key=partial(_sort_key, bands=bands))
        for place, fields in enumerate(ranges_around(knots) if knots else ()):
            bands[place] = replace(bands[place], **fields)
        has_numbers = holds_numbers(name, column)
        rest = [] if any(band.other for band in bands) else [Band(nothing, other=True)]
        if rest and has_numbers:
            gaps = _gaps(bands)
            _warn_of_rows_in_gaps(name, column, gaps)
            if len(gaps) < 2:
                rest = [replace(gap, points=nothing) for gap in gaps]
        if not any(band.empty for band in bands):
            rest = [replace(rest[0], empty=True)] if rest else [Band(nothing, empty=True)]
        bands = sorted(bands + rest, key=partial(_sort_key, bands=bands))
        holds: Holds = "ordered categories" if levels_of(column) else "categories"
        return Block(
            name, _kind_of_numbers(column, bands) if has_numbers else holds, tuple(bands), knots
        )


def _line(number: int, given: Mapping[str, Any]) -> Line:
    column, band, class_name = (
        label(given.get(key)).strip() for key in ("column", "band", "class")
    )
    place, decimal = given.get("place", f"the card, row {number}"), given.get("decimal", ".")
    line = Line(place, column, band, 0.0, unquoted(class_name), decimal)
    with line.named_in_errors():
        return replace(line, points=_finite(given.get("points"), "points"))


def _finite(value: Any, name: str) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or not abs(value) < MOST_POINTS
    ):
        raise InputError(f"give a number for {name}")
    return float(value)


def _sort_key(band: Band, bands: list[Band]) -> tuple[Any, ...]:
    """Ranges from the lowest, then special codes, other bands as given, and last empty cells."""
    if band.is_range:
        return 0, band.is_code_among(bands), band.ends
    return (2,) if band.only_empty else (1,)


def _refuse_overlaps(entries: list[Entry]) -> None:
    knots = [entry for entry in entries if entry.knot is not None]
    if knots and (len(knots) < 2 or any(e.knot is None and not e.band.only_empty for e in entries)):
        with knots[0].line.named_in_errors():
            raise InputError("a column with knots has two or more, and no band but `empty`")
    for first, second in combinations(entries, 2):
        one, other = first.band, second.band
        shared = (one.empty and other.empty) or (one.other and other.other)
        shared = shared or bool(set(one.categories) & set(other.categories))
        if one.is_range and other.is_range:
            (start, end), (other_start, other_end) = one.ends, other.ends
            excused = any(
                entry.band.is_code_among([one, other]) and SPECIAL in entry.line.band.casefold()
                for entry in (first, second)
            )
            shared = shared or (start <= other_end and other_start <= end and not excused)
        if shared:
            with second.line.named_in_errors():
                raise InputError(
                    f"it overlaps {first.line.band!r} in {first.line.place.rpartition(', ')[2]}; "
                    "give each value one band, as in < 75 and >= 75"
                )


def _gaps(bands: list[Band]) -> list[Band]:
    """The ranges of numbers that no band covers."""
    spans = sorted(band.ends for band in bands if band.is_range and not band.is_code_among(bands))
    # Each end is (value, side): the side is 1 or -1 if the band starts just above the value or
    # stops just below it, and 0 if it includes the value.
    outer = [((-math.inf, 0),) * 2, *spans, ((math.inf, 0),) * 2]
    gaps = []
    for (_, (low, low_side)), ((high, high_side), _) in pairwise(outer):
        if low < high or (low_side, high_side) == (-1, 1):
            ends = (end if math.isfinite(end) else None for end in (low, high))
            has_low = low_side < 0 or math.isinf(low)
            gaps.append(ranged(*ends, has_low=has_low, has_high=high_side > 0))
    return gaps if spans else [Band((), other=True)]


def _warn_of_rows_in_gaps(name: str, column: pd.Series, gaps: list[Band]) -> None:
    """Warn of values in a narrow gap, such as an age of 74.5 between `65 to 74` and `>= 75`."""
    narrow = tuple(
        g for g in gaps if g.low is not None and g.high is not None and g.high - g.low <= 1
    )
    feature = Feature(name)
    places = Block(name, "numbers", narrow).locate(feature.encode(column), feature)
    if rows := int((places >= 0).sum()):
        warnings.warn(
            f"In {counted(rows, 'row')}, {name} lies between two bands and gets no points; if "
            "that is not meant, close the gap, as in 65 to < 75.",
            stacklevel=2,
        )


def _kind_of_numbers(column: pd.Series, bands: list[Band]) -> Holds:
    """Whether the bands are worded as amounts, as counts or as a flag. No points depend on it."""
    values = column.dropna().to_numpy(float)
    ranges = [band for band in bands if band.is_range and band.low != band.high]
    cuts = {end for band in ranges for end in (band.low, band.high) if end is not None}
    is_plain = bool(ranges) and all(band.closed == "left" for band in ranges)
    if not (is_plain and len(values)) or (np.r_[values, [*cuts]] % 1).any():
        return "numbers"
    if cuts == {1} and set(np.unique(values)) == {0, 1}:
        return "0 or 1"
    return "whole numbers" if np.ptp(values) <= WIDEST_COUNT else "numbers"


# The text of a band


def split(text: str, separator: str) -> list[str]:
    """Split at each match of the pattern `separator` that is outside double quotes."""
    outside = rf'(?:{separator})(?=(?:[^"]*"[^"]*")*[^"]*$)'
    return [part.strip() for part in re.split(outside, text)]


def unquoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] == '"':
        return text[1:-1].replace('""', '"')
    # Remove the apostrophe that stops a spreadsheet from reading the text as a formula.
    return re.sub(r"^'(?=[-+=@<>\d])", "", text)


def read_band(text: str) -> tuple[list[str], Band]:
    """Split a band's text into the values or ranges that it names, and the words beside them.

    The words `other` and `empty` come back as a band with only those two flags.
    """
    parts = split(text, r"\||(?i:,? or (?=empty$))")
    if not all(parts):
        raise InputError("the band is empty, or has an empty part; write one such as >= 75")
    words = [part.casefold().replace("any value", "other") for part in parts]
    named = [
        part for part, word in zip(parts, words, strict=True) if word not in ("other", "empty")
    ]
    return list(map(unquoted, named)), Band((), other="other" in words, empty="empty" in words)


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def read_knot(text: str, decimal: str) -> float | None:
    """The number in a text such as "at 30", or None if it is not a knot."""
    found = _KNOT.fullmatch(_tidy(text))
    return _number(found[1], decimal) if found else None


def read_range(text: str, decimal: str) -> Band:
    """The band for a text such as "< 100", "75 or more" or "65 to < 75"."""
    if is_date(text):
        raise InputError("a spreadsheet has made a date of the band; write it like 1 to 3")
    text = _tidy(text)
    for words, signs in _WORDS.items():
        text = re.sub(words, signs, text)
    if found := _ONE_END.fullmatch(text):
        sign, value = found[1], _number(found[2], decimal)
        low, high = None if "<" in sign else value, None if ">" in sign else value
        return ranged(low, high, has_low=sign != ">", has_high=sign not in ("<", ">", ">="))
    if not (found := _TWO_ENDS.fullmatch(text)):
        raise InputError("the column holds numbers; write a band like < 100, >= 75 or 65 to < 75")
    low, high = _number(found[2], decimal), _number(found[4], decimal)
    if low >= high:
        raise InputError("the band holds no value; put the lower number first")
    return ranged(low, high, has_low=found[1] != ">", has_high=found[3] != "<")


def ranged(low: float | None, high: float | None, *, has_low: bool, has_high: bool) -> Band:
    return Band((), low, high, closed_at(low=has_low, high=has_high))


def _tidy(text: str) -> str:
    return " ".join(text.translate(_SIGNS).casefold().split())


def _number(text: str, decimal: str) -> float:
    """Parse a number with either decimal mark, and refuse an ambiguous one such as 1.200.

    `decimal` is the mark that the file uses for its points. A band is text, which a spreadsheet
    does not convert, so it may have the other mark.
    """
    if decimal == "," and re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", text):
        raise InputError(f"{text} can be read in two ways; drop the separator, or add a 0")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text):
        text = text.replace(",", "")
    try:
        if abs(value := float(text.replace(",", "."))) < 1e300:
            return value
    except ValueError:
        pass
    raise InputError(f"{text} is no number; write one like 1200.5")
