"""Weka's ARFF and KEEL's .dat, which is ARFF with ranges, @inputs and @outputs.

liac-arff splits quoted and sparse rows. The header is read here, since that library refuses
dates, tabs and KEEL's additions, and truncates what is declared `integer`.
"""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import arff
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data import limits
from rulekit.data.formats.delimited import split_block, wrong_width
from rulekit.data.formats.layout import require_distinct
from rulekit.data.formats.streams import File, Lines
from rulekit.data.table import Declared, Table, shown, text_chunks
from rulekit.errors import InputError, suggest

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]+)\s*(.*)")
_UP_TO_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%]|(?<=[^\s}}])%)*")
_VALUE = re.compile(rf"""\s*({_QUOTED}|[^,]*?)\s*(?:,|$)""")
_TYPES: dict[str, Declared] = {
    **dict.fromkeys(["numeric", "real", "integer"], "numeric"),
    "string": "string",
    "date": "date",
}
_MOST_LEADING_COMMENTS = 100_000
_GAPS = ("", "?", "<null>")


def is_arff(file: File) -> bool:
    with file.lines() as lines:
        top = map(str.strip, islice(lines, _MOST_LEADING_COMMENTS))
        first = next((line for line in top if line[:1] not in ("", "%")), "")
    return bool(re.match(r"@(relation|attribute)(\s|$)", first, re.IGNORECASE))


def open_arff(file: File) -> Table:
    with file.lines() as lines:
        declared, roles = _header(lines, file.source)
        skip = lines.number
    names = list(declared)

    def chunks() -> Iterator[pa.Table]:
        with file.lines() as lines:
            for _ in islice(lines, skip):
                pass
            while block := lines.block(len(names)):
                if (chunk := _plain_chunk(block, names)) is not None:
                    yield chunk
                else:
                    lines.take_back(block)
                    yield from text_chunks(_rows(lines, declared, file.source), names)

    table, inputs = Table(file.source, names, chunks, declared), set(roles.get("input", names))
    table.unused = {name: "not in @inputs" for name in names if name not in inputs}
    table.declare_targets(roles.get("output", []))
    return table


def _header(lines: Lines, source: str) -> tuple[dict[str, Declared], dict[str, list[str]]]:
    declared: dict[str, Declared] = {}
    roles: dict[str, list[str]] = {}
    for line in filter(None, map(_content, lines)):
        place = f"{source}, line {lines.number}"
        word, rest = [*line.split(maxsplit=1), ""][:2]
        word = word.lower()
        if word == "@data":
            if not declared:
                raise InputError(f"{place}: no @attribute comes before @data; declare the columns.")
            return declared, roles
        if word == "@attribute" and (found := _ATTRIBUTE.fullmatch(rest)):
            name, kind = _unquoted(found[1], place), found[2]
            while kind.startswith("{") and not kind.endswith("}"):
                if (more := _content(next(lines, "@"))).startswith("@"):
                    raise InputError(f"{place}: the labels of {name!r} lack their closing brace.")
                kind += more
            require_distinct([name] * (1 + (name in declared)), place)
            declared[name] = _type(name, kind, place)
            limits.require_shape(0, len(declared), source)
        elif word in ("@input", "@inputs", "@output", "@outputs"):
            roles[word[1:].removesuffix("s")] = names = _values(rest, place)
            for name in (name for name in names if name not in declared):
                raise InputError(f"{place}: no attribute {name!r}; {suggest(name, declared)}")
        elif word != "@relation":
            raise InputError(f"{place}: expected @attribute or @data, not {shown(line)}.")
    raise InputError(f"{source}: it has no @data line; is it cut short?")


def _type(name: str, text: str, place: str) -> Declared:
    if text.startswith("{"):
        return tuple(dict.fromkeys(v for v in _values(text[1:-1], place) if v not in _GAPS))
    word = re.split(r"[\s\[]", text)[0].lower()
    if word not in _TYPES:
        raise InputError(
            f"{place}: the attribute {name!r} is {shown(word)}, but only a flat table of numeric, "
            "nominal, string and date attributes can be read."
        )
    return _TYPES[word]


def _content(line: str) -> str:
    """The line without its comment."""
    line = line.strip()
    found = _UP_TO_COMMENT.match(line) if "%" in line else None
    return found[0].strip() if found else line


def _values(text: str, place: str) -> list[str]:
    return [_unquoted(value, place) for value in _VALUE.findall(text) if value]


def _unquoted(word: str, place: str) -> str:
    if word[0] not in "'\"":
        return word
    if "\\" not in word and len(word) > 1 and word[-1] == word[0]:
        return word[1:-1]
    return _Splitter(1, arff.DENSE_GEN).split(word, place)[0]


class _Splitter:
    """liac-arff, fed one row at a time, and told that every column is text."""

    def __init__(self, width: int, kind: int) -> None:
        self._line = ""
        header = ["@relation r", *(f"@attribute a{n} string" for n in range(width)), "@data"]
        lines = chain(header, iter(lambda: self._line, None))
        self._rows = arff.load(lines, return_type=kind)["data"]

    def split(self, line: str, place: str) -> Any:
        self._line = line
        try:
            return next(self._rows)
        except (arff.ArffException, ValueError, NameError, IndexError):
            raise InputError(
                f"{place}: {shown(line)} is not valid ARFF; check its quotes, escapes and indices."
            ) from None


def _plain_chunk(block: str, names: list[str]) -> pa.Table | None:
    plain = not any(character in block for character in "'\"{%")
    chunk = split_block(block, ",", len(names)) if plain else None
    if chunk is None:
        return None
    columns, gaps = chunk.columns, pa.array(_GAPS)
    if " " in block or "\t" in block:
        columns = map(pc.ascii_trim_whitespace, columns)
    return pa.table([pc.if_else(pc.is_in(c, gaps), None, c) for c in columns], names=names)


def _rows(lines: Lines, declared: dict[str, Declared], source: str) -> Iterator[list[str | None]]:
    width = len(declared)
    dense, sparse = _Splitter(width, arff.DENSE_GEN), _Splitter(width, arff.LOD_GEN)
    # What a sparse row leaves out is 0, or the first label.
    omitted = [next(iter(k), None) if isinstance(k, tuple) else "0" for k in declared.values()]
    while lines.within_block:
        if not (line := _content(next(lines))):
            continue
        place = f"{source}, line {lines.number}"
        if re.search(r",\s*\{[^{}]*\}$", line):
            raise InputError(f"{place}: it ends in a weight; put weights in a column (--weights).")
        if line.startswith("{"):
            given = sparse.split(line, place)
            yield [given.get(index, value) for index, value in enumerate(omitted)]
            continue
        quoted = "'" in line or '"' in line
        cells = _VALUE.findall(line) if quoted else [cell.strip() for cell in line.split(",")]
        if quoted and not line.endswith(","):
            cells.pop()  # the empty match at the end of the line
        elif len(cells) == 1 and width > 1:
            cells = line.split()
        if len(cells) != width:
            raise wrong_width(source, lines.number, len(cells), width, "complete or correct it")
        if "\\" in line:
            cells = dense.split(line, place)
            yield [None if cell in _GAPS else cell for cell in cells]
        else:
            yield [None if cell in _GAPS else _unquoted(cell, place) for cell in cells]
