"""Weka's ARFF and KEEL's .dat, which is ARFF with ranges, @inputs and @outputs.

Weka parts values at commas and spaces alike, and a % starts a comment. Where that gives no valid
row, as in KEEL's files with `very low` or an empty cell, they are parted at commas alone.
"""

import os
import re
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data import table as limits
from rulekit.data.dataset import Split
from rulekit.data.formats.layout import require_distinct
from rulekit.data.formats.text import File, split_block, wrong_width
from rulekit.data.table import Declared, Table, shown, text_chunks
from rulekit.errors import InputError, suggest
from rulekit.presentation.wording import counted, listed

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"({_QUOTED}|[^\s{{]+)\s*(.*)")
_UP_TO_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%]|(?<=[^\s}}])%)*")
_VALUE = re.compile(rf"""\s*({_QUOTED}|[^,]*?)\s*(?:,|$)""")
_WEKA_VALUE = re.compile(rf"""{_QUOTED}|%.*|[^\s,'"%]+|['"]""")
_QUOTED_CELL = re.compile(rf"(?<![^\s,{{])(?:{_QUOTED})")
_OPEN_QUOTE = re.compile(r"""(['"])(?!.*\1)""")
_CACHED_WORDS = 10_000
_ESCAPE = re.compile(r"\\([0-3]?[0-7]{1,2}|u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|.)")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_TYPES: dict[str, Declared] = {
    **dict.fromkeys(["numeric", "real", "integer"], "numeric"),
    "string": "string",
    "date": "date",
}
_MOST_LEADING_COMMENTS = 100_000
Cell = str | None
_UNLABELED = "unlabeled"
_GAPS = ("", "?", "<null>")


def is_arff(file: File) -> bool:
    top = map(str.strip, islice(file.lines(), _MOST_LEADING_COMMENTS))
    first = next((line for line in top if line[:1] not in ("", "%")), "")
    return bool(re.match(r"@(relation|attribute)(\s|$)", first, re.IGNORECASE))


def open_arff(file: File) -> Table:
    header = _header(file)
    names = list(header.types)
    first_rows = header.rest_of_line + next(file.blocks(header.data_line, 0), (0, ""))[1]
    labels = {
        name: _labels(kind[0], first_rows)
        for name, kind in header.types.items()
        if isinstance(kind, tuple)
    }
    # What a sparse row leaves out is 0, or the first label.
    omitted = [labels[name][0] if labels.get(name) else "0" for name in names]
    allowed = {place: {None, *labels[name]} for place, name in enumerate(names) if name in labels}

    def chunks() -> Iterator[pa.Table]:
        blocks = file.blocks(header.data_line, len(names))
        for line, text in chain([(header.data_line, header.rest_of_line)], blocks):
            if (chunk := _plain_chunk(text, names)) is None:
                yield from text_chunks(_rows(line, text, omitted, allowed, file.source), names)
            else:
                yield chunk

    declared = dict(header.types)
    for name, listed_labels in labels.items():
        declared[name] = tuple(label for label in listed_labels if label is not None)
    table = Table(file.source, names, chunks, declared)
    inputs = set(header.roles.get("input", names))
    table.unused = {name: "not in @inputs" for name in names if name not in inputs}
    table.declare_targets(header.roles.get("output", []))
    if header.roles or ".dat" in file.path.suffixes:
        _blank_unlabeled(table, table.target or names[-1])
    return table


def _blank_unlabeled(table: Table, target: str) -> None:
    """KEEL's semi-supervised sets write `unlabeled` for a class that is not known."""
    if not isinstance(labels := table.declared[target], tuple):
        return
    table.declared[target] = tuple(label for label in labels if label != _UNLABELED)
    chunks, place = table.chunks, table.names.index(target)

    def blanked(chunk: pa.Table) -> pa.Table:
        cells = pc.if_else(pc.equal(chunk[place], _UNLABELED), None, chunk[place])
        return chunk.set_column(place, target, cells)

    table.chunks = lambda: (blanked(chunk) for chunk in chunks())


class _Header(NamedTuple):
    types: dict[str, Declared]  # of a nominal attribute, a tuple of the text between its braces
    roles: dict[str, list[str]]  # KEEL's "input" and "output" attributes
    data_line: int
    rest_of_line: str  # what follows @data on its line, which may be a row


def _header(file: File) -> _Header:
    declared: dict[str, Declared] = {}
    roles: dict[str, list[str]] = {}
    lines, source = enumerate(map(_content, file.lines()), 1), file.source
    for number, line in filter(itemgetter(1), lines):
        place = f"{source}, line {number}"
        word, rest = [*line.split(maxsplit=1), ""][:2]
        word = word.lower()
        if re.match(r"@data\b", word):
            if not declared:
                raise InputError(f"{place}: no @attribute comes before @data; declare the columns.")
            return _Header(declared, roles, number, line[len("@data") :] + "\n")
        if word == "@attribute" and (found := _ATTRIBUTE.fullmatch(rest)):
            name, kind = _unquoted(found[1]), found[2]
            while kind.startswith("{") and not kind.endswith("}"):
                if (more := next(lines, (0, "@"))[1]).startswith("@"):
                    raise InputError(f"{place}: the labels of {name!r} lack their closing brace.")
                kind += f" {more}"
            if name in declared:
                require_distinct([name, name], place)
            declared[name] = _type(name, kind, place)
            limits.require_shape(0, len(declared), source)
        elif word in ("@input", "@inputs", "@output", "@outputs"):
            names = [_unquoted(name) for name in _by_commas(rest) if name]
            for name in names:
                if name not in declared:
                    raise InputError(f"{place}: no attribute {name!r}; {suggest(name, declared)}")
            roles[word[1:].removesuffix("s")] = names
        elif word != "@relation":
            raise InputError(f"{place}: expected @attribute or @data, not {shown(line)}.")
    raise InputError(f"{source}: it has no @data line; is it cut short?")


def _labels(text: str, data: str) -> tuple[Cell, ...]:
    """The labels in the text between an attribute's braces.

    `data` are the first rows, which show whether {very low, high} has two labels or three.
    """
    words, as_weka = list(filter(None, _by_commas(text))), _as_weka(text)
    if joined := [word for word in set(words) - set(as_weka) if word in data]:
        data = _QUOTED_CELL.sub("?", data)
    is_cell = any(re.search(rf"(?m)(^|,) *{re.escape(word)} *(,|$)", data) for word in joined)
    return tuple(dict.fromkeys(map(_cell, words if is_cell else as_weka)))


def _type(name: str, text: str, place: str) -> Declared:
    if text.startswith("{"):
        return (text[1:-1],)
    word = re.split(r"""[\s\[%'"]""", text)[0].lower()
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


def _as_weka(text: str) -> list[str]:
    """The values as Weka parts them, at commas and spaces alike."""
    return [word for word in _WEKA_VALUE.findall(text) if word[0] != "%"]


def _by_commas(text: str) -> list[str]:
    """The values as KEEL parts them, at commas alone."""
    words = _VALUE.findall(text)
    return words if text.endswith(",") else words[:-1]


def _cell(word: str) -> Cell:
    return None if word in _GAPS else _unquoted(word)


def _unquoted(word: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if len(code := escape[1]) > 1 or code in "01234567":
            return chr(int(code.lstrip("u"), 16 if code[0] == "u" else 8))
        return _CONTROLS.get(code, code)

    if len(word) < 2 or word[0] not in "'\"" or word[-1] != word[0]:
        return word
    return _ESCAPE.sub(character, word[1:-1]) if "\\" in word else word[1:-1]


def _plain_chunk(block: str, names: list[str]) -> pa.Table | None:
    """The fast way, for lines without quotes, comments or sparse rows. None for any others."""
    plain = not block.isspace() and not any(character in block for character in "'\"{%")
    chunk = split_block(block, ",", len(names)) if plain else None
    if chunk is None:
        return None
    columns, gaps = chunk.columns, pa.array(_GAPS)
    if " " in block or "\t" in block:
        columns = map(pc.ascii_trim_whitespace, columns)
    return pa.table([pc.if_else(pc.is_in(c, gaps), None, c) for c in columns], names=names)


def _rows(
    first: int, text: str, omitted: list[Cell], labels: dict[int, set[Cell]], source: str
) -> Iterator[list[Cell]]:
    """The slow way, line by line. `first` is the number of the first line of `text`.

    `omitted` has each column's value where a sparse row leaves it out, and `labels` the cells that
    each nominal column allows.
    """
    width, cell = len(omitted), lru_cache(_CACHED_WORDS)(_cell)
    for number, line in filter(itemgetter(1), enumerate(map(_content, text.split("\n")), first)):
        place = f"{source}, line {number}"
        if line.endswith("}") and re.search(r"[,\s}]\{[^{}]*\}$", line):
            raise InputError(f"{place}: it ends in a weight; put weights in a column (--weights).")
        if line.startswith("{"):
            line = line.rstrip(", \t")
            words = _as_weka(line[1:].removesuffix("}"))
            at = [
                int(word) if word.isdecimal() and len(word) < 10 else width for word in words[::2]
            ]
            if len(words) % 2 or max(at, default=0) >= width or not line.endswith("}"):
                raise InputError(f"{place}: {shown(line)} is not valid ARFF; check its indices.")
            given = dict(zip(at, map(cell, words[1::2]), strict=True))
            yield [given.get(index, value) for index, value in enumerate(omitted)]
            continue
        cells = list(map(cell, _as_weka(line)))
        if len(cells) != width or any(cells[n] not in known for n, known in labels.items()):
            if any(_OPEN_QUOTE.match(word) for word in _by_commas(line)):
                raise InputError(f"{place}: {shown(line)} is not valid ARFF; check its quotes.")
            if len(words := _by_commas(line)) == width:
                cells = list(map(cell, words))
            elif len(cells) != width:
                raise wrong_width(source, number, len(cells), width, "complete or correct it")
        yield cells


# A folder or zip of KEEL's partitions, as one table with its folds


PARTITION = re.compile(r"(?P<set>[^.].*-(?P<folds>[1-9]\d{0,2})(?:dobscv)?)-\d+(?:tra|tst)\.dat")


def open_partitions(file: File) -> Table | None:
    """The partitions as one table, or None if the file is no folder or zip that holds some."""
    if os.path.isdir(file.path):  # noqa: PTH112 (it raises no OSError)
        found = [*file.path.glob("*.dat")] or [*file.path.glob("*/*.dat")]
        paths = [path for path in found if PARTITION.fullmatch(path.name)]
        return _joined(paths, file) if paths else None
    if file.path.suffix.lower() != ".zip" or not zipfile.is_zipfile(file.path):
        return None
    try:
        with zipfile.ZipFile(file.path) as archive:
            members = [m for m in archive.infolist() if PARTITION.fullmatch(Path(m.filename).name)]
            if not members:
                return None
            limits.require_bytes(sum(member.file_size for member in members), file.source)
            with TemporaryDirectory() as folder:
                return _joined([Path(archive.extract(m, folder)) for m in members], file)
    except (zipfile.BadZipFile, zlib.error, OSError, RuntimeError) as error:
        raise InputError(f"{file.source}: cannot unpack it ({error}); get it again.") from None


def _parts(paths: list[Path], file: File) -> Iterator[Table]:
    """The test files in the order of their folds, and then the training files."""
    found = list(filter(None, (PARTITION.fullmatch(path.name) for path in paths)))
    by_name = {path.name: path for path in paths}
    if len(sets := sorted({each["set"] for each in found})) > 1 or len(by_name) < len(paths):
        raise InputError(
            f"{file.source}: it holds several sets of partitions ({listed(sets, 4)}); "
            "give each a folder of its own, and list those."
        )
    folds = range(1, int(found[0]["folds"]) + 1)
    names = [f"{sets[0]}-{fold}{part}.dat" for part in ("tst", "tra") for fold in folds]
    if mismatches := by_name.keys() ^ names:
        name = min(mismatches)
        fault = "is one too many" if name in by_name else "is missing"
        raise InputError(f"{file.source}: of {len(folds)} folds, {name} {fault}; get them again.")
    return (open_arff(File(by_name[n], f"{file.source}, {n}", file.encoding)) for n in names)


def _joined(paths: list[Path], file: File) -> Table:
    """One table of the test files' rows. A training row is found among them, or else added."""
    places: defaultdict[str, list[int]] = defaultdict(list)  # in the table, by a row's text
    parts: list[np.ndarray] = []  # the places of each file's rows
    counts: list[Counter[str]] = []  # how often each file holds each row
    chunks, size, folds = [], 0, len(paths) // 2
    for number, part in enumerate(_parts(paths, file)):
        if not number:
            table = part
        if part.names != table.names or not len(chunk := part.whole()):
            raise InputError(f"{part.source}: it has no rows, or other columns than the others.")
        for name, labels in part.declared.items():
            if isinstance(labels, tuple) and isinstance(known := table.declared[name], tuple):
                table.declared[name] = tuple(dict.fromkeys(known + labels))
        texts = pc.binary_join_element_wise(*chunk.columns, "\n", null_handling="replace")
        texts = texts.to_pylist()
        counts.append(Counter(texts))
        # Equal rows are interchangeable, but a fold must not train on its own test row. Each row
        # of a test file is a new one.
        is_training = number >= folds
        taken = set(parts[number - folds] if is_training else range(size))
        rows, start = [], size
        free: dict[str, Iterator[int]] = {}
        for text in texts:
            equal = free.setdefault(text, iter(places[text]))
            row = next((row for row in equal if row not in taken), size)
            if row == size:
                places[text].append(row)
                size += 1
            taken.add(row)
            rows.append(row)
        chunks.append(chunk.filter(np.array(rows) >= start))
        parts.append(np.array(rows))
    _note_overlaps(table, tests=counts[:folds], trainings=counts[folds:])
    if added := size - sum(map(len, parts[:folds])):
        table.note(f"its training files add {counted(added, 'row')} that no test file holds.")
    table.source, table.chunks = file.source, lambda: (chunk for chunk in chunks if len(chunk))
    table.splits = tuple(Split(0, n, parts[folds + n], parts[n]) for n in range(folds))
    return table


def _note_overlaps(table: Table, tests: list[Counter[str]], trainings: list[Counter[str]]) -> None:
    """In true partitions, each fold's two files hold a row as often as all test files do."""
    tested = sum(tests, Counter[str]())
    folds = [test + training for test, training in zip(tests, trainings, strict=True)]
    leaked = sum(((fold - tested) & test).total() for fold, test in zip(folds, tests, strict=True))
    if leaked:
        table.note(
            f"its partitions overlap: the training files hold {counted(leaked, 'row')} of their "
            "own folds' test files, which flatters the scores."
        )
    if repeated := sum(count > max(fold[row] for fold in folds) for row, count in tested.items()):
        table.note(f"its partitions overlap: several test files share {counted(repeated, 'row')}.")
