"""A card that the user gives, as the lines of a card file, set against the training table."""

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

# The bands of a card file, as people type them. docs/methods/scorecard.md lists the forms.


_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "−": "-", "–": "-", "—": "-", "\xa0": " "})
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


def split(text: str, separator: str) -> list[str]:
    """At each match of `separator` that stands outside quotes."""
    outside = rf'(?:{separator})(?=(?:[^"]*"[^"]*")*[^"]*$)'
    return [part.strip() for part in re.split(outside, text)]


def unquoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] == '"':
        return text[1:-1].replace('""', '"')
    # The apostrophe that keeps a spreadsheet from running a cell.
    return re.sub(r"^'(?=[-+=@<>\d])", "", text)


def read_band(text: str) -> tuple[list[str], Band]:
    """The values or ranges that a band names, and a band that has only its `other` and `empty`."""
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
    found = _KNOT.fullmatch(_tidy(text))
    return _number(found[1], decimal) if found else None


def read_range(text: str, decimal: str) -> Band:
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
    """`decimal` is the mark of the file's own numbers. A band is text, and may keep either."""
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


MOST_POINTS = 1e15


@dataclass(frozen=True)
class Line:
    """`place` names it in a message. `decimal` is its file's decimal mark."""

    place: str
    column: str
    band: str
    points: float
    whose: str
    decimal: str

    @contextmanager
    def blamed(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            problem = str(error) + "." * (str(error)[-1] not in ".?")
            raise InputError(
                f"{self.place} ({self.column:.40}, {self.band:.40}): {problem}"
            ) from None


class Entry(NamedTuple):
    """One band without its points, and the first line that names it."""

    band: Band
    knot: float | None
    line: Line


class GivenCard:
    """`log_odds` and `percent` are what a point is worth, if the card says so."""

    def __init__(self, lines: Sequence[Mapping[str, Any]], frame: pd.DataFrame) -> None:
        self._lines = [_line(number, line) for number, line in enumerate(lines, 1)]
        self._frame = frame
        self.log_odds, self.percent = (self._shared(lines, name) for name in (LOG_ODDS, PERCENT))
        self._entries: dict[str, list[Entry]] = defaultdict(list)
        # For each line, the bands that get its points: of one column, or one each of two.
        self._named = []
        for line in sorted(self._lines, key=lambda line: len(self._parts(line))):
            with line.blamed():
                self._named.append((line, self._bands_of(line)))
        for name, entries in self._entries.items():
            _refuse_overlaps(entries)
            if not holds_numbers(name, frame[name]):
                self._check_categories(name)

    @property
    def features(self) -> dict[str, Feature]:
        def categories(name: str) -> tuple[str, ...] | None:
            if holds_numbers(name, self._frame[name]):
                return None
            # A feature lists at least one.
            return tuple(c for own in self._entries[name] for c in own.band.categories) or ("",)

        return {name: Feature(name, categories(name)) for name in self._entries}

    def positive(self, classes: Sequence[str]) -> str | None:
        """Of two classes, the one that the card says its points are for."""
        named = {self._class(line, classes) for line in self._lines if line.whose}
        if len(named) > 1:
            raise InputError(f"{self._lines[0].place}: of two classes, give points to one alone.")
        return classes[named.pop()] if named else None

    def look_ups(self, classes: Sequence[str], totals: int) -> LookUps:
        points: dict[Any, list[float]] = defaultdict(lambda: [0.0] * totals)
        seen = set()
        for line, named in self._named:
            total = self._class(line, classes) if totals > 1 else 0
            with line.blamed():
                if totals > 1 and line.points % 1:
                    raise InputError("with a total for each class, points are whole; scale them")
                if line.whose and len(classes) > 2 and totals == 1:
                    raise InputError("ordered classes share one total; remove the column `class`")
                if classes and any(entry.knot is not None for key in named for _, entry in key):
                    raise InputError("knots are for a numeric target; write bands like 65 to < 75")
                for key in (tuple((name, entry.band) for name, entry in own) for own in named):
                    if (key, total) in seen:
                        raise InputError("an earlier row has that band; keep one")
                    seen.add((key, total))
                    points[key][total] = line.points
        blocks = []
        places: dict[tuple[str, Band], tuple[str, int]] = {}
        for name, entries in self._entries.items():
            bands = [replace(e.band, points=tuple(points[(name, e.band),])) for e in entries]
            knots = tuple(sorted(own.knot for own in entries if own.knot is not None))
            blocks.append(block := self._block(name, bands, knots))
            pairs = zip(entries, bands, strict=True)
            places |= {(name, e.band): _place(band, block) for e, band in pairs if not knots}
        lines = (
            ExtraLine((places[key[0]], places[key[1]]), tuple(own))
            for key, own in points.items()
            if len(key) == 2
        )
        return LookUps(tuple(blocks), tuple(lines))

    def _shared(self, lines: Sequence[Mapping[str, Any]], name: str) -> float | None:
        first = None
        for line, given in zip(self._lines, lines, strict=True):
            with line.blamed():
                value = _finite(given[name], name) if given.get(name) is not None else first
                if first is not None and value != first:
                    raise InputError(f"{name} holds for the whole card; give it one value")
                if name == PERCENT and not 0 <= (value or 0) <= 1000:
                    raise InputError(f"{name} is from 0 to 1000")
            first = value
        return first

    def _class(self, line: Line, classes: Sequence[str]) -> int:
        with line.blamed():
            found = CategoryTables(classes, {}, (), ()).find(line.whose, "")
            if not line.whose:
                raise InputError(
                    f"the target has {len(classes)} classes; add a column `class` that says whose "
                    "the points are, or give the classes an --order"
                )
            if found not in classes:
                raise InputError(f"no class {line.whose!r}; {suggest(line.whose, classes)}")
        return classes.index(found)

    def _parts(self, line: Line) -> list[str]:
        return [line.column] if line.column in self._frame else split(line.column, BOTH)

    def _bands_of(self, line: Line) -> list[tuple[tuple[str, Entry], ...]]:
        parts = self._parts(line)
        names = [column_named(unquoted(part), list(self._frame)) for part in parts]
        if len(names) == 1:
            return [((names[0], self._entered(names[0], e)),) for e in self._read(names[0], line)]
        texts = split(line.band, BOTH)
        if not len(names) == len(set(names)) == len(texts) == 2:
            raise InputError("an extra line joins two columns; write `a AND b` and a band of each")
        both = []
        for name, text in zip(names, texts, strict=True):
            entry, *more = self._read(name, replace(line, band=text))
            if more or any(own.knot is not None for own in (entry, *self._entries[name])):
                raise InputError("an extra line joins one band of each column, and no knots")
            both.append((name, self._entered(name, entry._replace(line=line))))
        return [tuple(both)]

    def _entered(self, name: str, entry: Entry) -> Entry:
        if all(own[:2] != entry[:2] for own in self._entries[name]):
            self._entries[name].append(entry)
        return entry

    def _read(self, name: str, line: Line) -> list[Entry]:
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
        """One that the table lacks may be a slip, or belong to another population."""
        present = labelled_codes(self._frame[name])[1]
        named = {c: entry.line for entry in self._entries[name] for c in entry.band.categories}
        for category in (own for own in named if own not in present):
            remedy = suggest(category, [own for own in present if own not in named])
            with named[category].blamed():
                if is_date(category):
                    raise InputError(
                        'a spreadsheet has made a date of it; write it in quotes: "1-3"'
                    )
                if remedy.endswith("?") or named.keys().isdisjoint(present):
                    raise InputError(f"{name} has no category {category!r}; {remedy}")
            warnings.warn(f"{named[category].place}: no row has {name} {category!r}.", stacklevel=2)

    def _block(self, name: str, bands: list[Band], knots: tuple[float, ...]) -> Block:
        """With a band of no points for whatever the given ones leave out."""
        column, nothing = self._frame[name], (0.0,) * len(bands[0].points)
        bands = sorted(bands, key=partial(_rank, bands=bands))
        for place, fields in enumerate(ranges_around(knots) if knots else ()):
            bands[place] = replace(bands[place], **fields)
        has_numbers = holds_numbers(name, column)
        rest = [Band(nothing, other=True)] * (not any(band.other for band in bands))
        if rest and has_numbers:
            gaps = _gaps(bands)
            _note_rows_between(name, column, gaps)
            rest = [replace(gap, points=nothing) for gap in gaps] if len(gaps) < 2 else rest
        if not any(band.empty for band in bands):
            rest = [replace(rest[0], empty=True)] if rest else [Band(nothing, empty=True)]
        bands = sorted(bands + rest, key=partial(_rank, bands=bands))
        holds: Holds = "ordered categories" if levels_of(column) else "categories"
        return Block(name, _kind(column, bands) if has_numbers else holds, tuple(bands), knots)


def _place(band: Band, block: Block) -> tuple[str, int]:
    return block.column, block.bands.index(band)


def _line(number: int, given: Mapping[str, Any]) -> Line:
    column, band, whose = (label(given.get(key)).strip() for key in ("column", "band", "class"))
    place, decimal = given.get("place", f"the card, row {number}"), given.get("decimal", ".")
    line = Line(place, column, band, 0.0, unquoted(whose), decimal)
    with line.blamed():
        return replace(line, points=_finite(given.get("points"), "points"))


def _finite(value: Any, name: str) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float)
        or not abs(value) < MOST_POINTS
    ):
        raise InputError(f"give a number for {name}")
    return float(value)


def _rank(band: Band, bands: list[Band]) -> tuple[Any, ...]:
    """Ranges from the lowest, codes, the others as they came, and the empty cells."""
    if band.is_range:
        return 0, band.is_code_among(bands), band.ends
    return (1 + band.only_empty,)


def _refuse_overlaps(entries: list[Entry]) -> None:
    knots = [own for own in entries if own.knot is not None]
    if knots and (len(knots) < 2 or any(e.knot is None and not e.band.only_empty for e in entries)):
        with knots[0].line.blamed():
            raise InputError("a column with knots has two or more, and no band but `empty`")
    for first, second in combinations(entries, 2):
        one, other = first.band, second.band
        shared = (one.empty and other.empty) or (one.other and other.other)
        shared = shared or bool(set(one.categories) & set(other.categories))
        if one.is_range and other.is_range:
            (start, end), (other_start, other_end) = one.ends, other.ends
            excused = any(
                own.band.is_code_among([one, other]) and SPECIAL in own.line.band.casefold()
                for own in (first, second)
            )
            shared = shared or (start <= other_end and other_start <= end and not excused)
        if shared:
            with second.line.blamed():
                raise InputError(
                    f"it overlaps {first.line.band!r} in {first.line.place.rpartition(', ')[2]}; "
                    "give each value one band, as in < 75 and >= 75"
                )


def _gaps(bands: list[Band]) -> list[Band]:
    spans = sorted(own.ends for own in bands if own.is_range and not own.is_code_among(bands))
    outer = [((-math.inf, 0),) * 2, *spans, ((math.inf, 0),) * 2]
    gaps = []
    for (_, (low, within)), ((high, beyond), _) in pairwise(outer):
        if low < high or (within, beyond) == (-1, 1):
            ends = (end if math.isfinite(end) else None for end in (low, high))
            has_low = within < 0 or math.isinf(low)
            gaps.append(ranged(*ends, has_low=has_low, has_high=beyond > 0))
    return gaps if spans else [Band((), other=True)]


def _note_rows_between(name: str, column: pd.Series, gaps: list[Band]) -> None:
    """Such as an age of 74.5, between `65 to 74` and `>= 75`."""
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


def _kind(column: pd.Series, bands: list[Band]) -> Holds:
    """It changes only the words of the bands."""
    values = column.dropna().to_numpy(float)
    ranges = [band for band in bands if band.is_range and band.low != band.high]
    cuts = {end for band in ranges for end in (band.low, band.high) if end is not None}
    is_plain = bool(ranges) and all(band.closed == "left" for band in ranges)
    if not (is_plain and len(values)) or (np.r_[values, [*cuts]] % 1).any():
        return "numbers"
    if cuts == {1} and set(np.unique(values)) == {0, 1}:
        return "0 or 1"
    return "whole numbers" if np.ptp(values) <= WIDEST_COUNT else "numbers"
