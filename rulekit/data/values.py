"""How a table's values are named and matched, whichever library or file they came from.

`label` gives the text of a category, and `key` is equal for spellings of one word. `CategoryTables`
finds a new cell's category, by steps that an SQL query can repeat.
"""

import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

# Past this no integer column has the number, and its digits would be noise.
_LARGEST_WHOLE = 2.0**64


def label(value: object) -> str:
    """The text by which a category or class is known, whatever type its cell has.

    1 and 1.0 agree, since one empty cell turns a column of the first into the second.
    """
    if not isinstance(value, float | np.floating):
        return "" if value is None else str(value)
    if float(value).is_integer() and abs(float(value)) < _LARGEST_WHOLE:
        return str(int(value))
    return "" if np.isnan(value) else str(value)


# Spellings of "missing", and of one word


BLANK = frozenset({"", "?"})
# Letter case counts, since Na and Nan can be labels. None is a label too.
MISSING = BLANK | {
    *("NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NaT", "<NA>"),
    *("NULL", "null", "Null", "(null)", "<null>", "\\N"),
    *("#N/A", "#NA", "#NV", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"),
}
# Among numbers these are missing too, in any letter case.
NO_NUMBER = {word.casefold() for word in MISSING} | {
    *("-", "--", "---", "–", "—", ".", "..", "...", "n.a", "n/d", "n.d.", "k.a."),
    *("none", "nil", "missing", "unknown"),
}

_INVISIBLE = dict.fromkeys([0xAD, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF])
# What word processors and East Asian keyboards put for plain characters.
PLAIN_CHARACTERS = {
    **str.maketrans("\u2018\u2019“”–—−\u00a0\u202f\u2009", "''\"\"---   "),
    **{code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)},
}
_POINT_ZERO = re.compile(r"(-?\d+)(?:\.0+|,0{1,2})")
_GUARDED_FORMULA = re.compile(r"^'(?=[=+\-@])")


def tidy(text: str) -> str:
    """Without stray spaces and invisible characters, and with accents in one form."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def key(text: str) -> str:
    """Equal for spellings of one word, such as `Yes` and `yes. `, or `1` and `1.0`."""
    text = _GUARDED_FORMULA.sub("", tidy(text).translate(PLAIN_CHARACTERS).casefold())
    if text.endswith(".") and text[-2:-1].isalnum():
        text = text[:-1]
    whole = _POINT_ZERO.fullmatch(text)
    return whole[1] if whole else text


class Vocabulary:
    """Finds a word as it is spelt or, failing that, as the only one with its key."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = dict.fromkeys(words)
        self._by_key: dict[str, str | None] = {}

    def find(self, text: str) -> str | None:
        if text in self._words:
            return text
        if (tidied := tidy(text)) in self._words:
            return tidied
        if not self._by_key:
            for word in self._words:
                self._by_key[key(word)] = None if key(word) in self._by_key else word
        return self._by_key.get(key(text))


# A cell's category, as `predict` and the SQL form both look it up


# Every database can drop these characters, and lower the letters A to Z.
OUTER_BLANKS, INNER_BLANKS = " \t\r\n\xa0\u200b\ufeff", " \t\n\xa0"
NUMBER = r"[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?([0-2]?[0-9]{1,2}|30[0-7]))?"
_EXACT_DIGITS = 15
_FOLDING = str.maketrans(string.ascii_uppercase, string.ascii_lowercase, INNER_BLANKS)
_PLAIN = str.maketrans("\u2018\u2019“”–—", "''\"\"--")
_TYPESET = str.maketrans("'-", "\u2019–")
# What a database may hold as BOOLEAN.
_TRUTH_WORDS = [("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f"), ("on", "off"), ("1", "0")]

Key = TypeVar("Key", bound=Hashable)


def folded(text: str) -> str:
    """The text without blanks, capitals A to Z and final full stops, as SQL can make it."""
    return text.strip(OUTER_BLANKS).translate(_FOLDING).rstrip(".")


def plain_number(text: str) -> float | None:
    text = text.strip(OUTER_BLANKS)
    return float(text) if re.fullmatch(NUMBER, text) else None


def by_value_if_numbers(categories: Iterable[str]) -> list[str]:
    """The categories by value if all are numbers, so that 2 comes before 10; else as they are."""
    numbers = {category: plain_number(category) for category in categories}
    return list(numbers) if None in numbers.values() else sorted(numbers, key=float)


class CategoryTables:
    """A cell is looked up as typed, then `folded`, then as a number. None means an empty cell.

    Databases disagree on the case of letters beyond A to Z, so the tables list each usual way to
    write a category. A key that two categories share stands for neither.
    """

    def __init__(
        self,
        categories: Collection[str],
        spellings: Mapping[str, str | None],
        missing: Collection[str],
        gaps: Iterable[str],
    ) -> None:
        """Build the three look-ups: `exact`, `folded` and `numbers`.

        `spellings` are those met in training. The user's `missing` words mean an empty cell in any
        spelling. The usual `gaps` do so only as they are, and unless they are categories.
        """
        typed = dict(spellings) | {name: name for name in categories}
        self.folded = _unique(
            (folded(form), to) for text, to in typed.items() for form in _forms(text)
        )
        self.folded = _truth_values(categories) | self.folded
        self.numbers = _unique(_numbers(typed))
        self.exact: dict[str, str | None] = dict.fromkeys(gaps)
        for text, meaning in typed.items():
            text = text.strip(OUTER_BLANKS)
            if text in self.exact or self.folded.get(folded(text), ()) != meaning:
                self.exact[text] = meaning
        words = {folded(form) for word in missing for form in _forms(word)}
        self.exact |= {text: None for text in self.exact if folded(text) in words}
        self.folded |= dict.fromkeys(sorted(words))
        self.folded.pop("", None)
        self.numbers |= dict(_numbers(dict.fromkeys(missing)))

    def find(self, cell: str, new: str) -> str | None:
        """The cell's category, None if it is empty, and else `new`."""
        text = cell.strip(OUTER_BLANKS)
        if text in self.exact:
            return self.exact[text]
        if (key := folded(text)) in self.folded:
            return self.folded[key]
        return new if (value := plain_number(text)) is None else self.numbers.get(value, new)


def _forms(text: str) -> Iterator[str]:
    """The usual ways to write a text: in each letter case, kind of quotes and Unicode form."""
    for marked in (text, text.translate(_PLAIN), text.translate(_TYPESET)):
        for cased in (marked, marked.lower(), marked.upper(), marked.title(), marked.capitalize()):
            yield unicodedata.normalize("NFC", cased)
            yield unicodedata.normalize("NFD", cased)
    if re.fullmatch(r"-?[0-9]+", text):
        yield from (f"{text},0", f"{text},00")
    elif text.startswith(tuple("=+-@")):
        yield f"'{text}"  # as `predict` writes it for a spreadsheet


def _numbers(meanings: Mapping[str, str | None]) -> Iterator[tuple[float, str | None]]:
    """The texts that are numbers, with their meanings. Long codes are left out, since rounding
    could make two of them equal.
    """
    for text, meaning in meanings.items():
        value = plain_number(text)
        if value is not None and (abs(value) < 10**_EXACT_DIGITS or "e" in text):
            yield value, meaning


def are_yes_and_no(categories: Collection[str]) -> bool:
    """Whether these are the two truth values, in any of their usual spellings."""
    return len(categories) == 2 and bool(_truth_values(categories))


def yes_among(categories: Collection[str]) -> str | None:
    """Of two truth values, such as 0 and 1, the true one."""
    return _truth_values(categories)["true"] if are_yes_and_no(categories) else None


def _truth_values(categories: Collection[str]) -> dict[str, str | None]:
    """For categories such as yes and no: which one each BOOLEAN of a database stands for."""
    names = {folded(name): name for name in categories}
    for yes, no in _TRUTH_WORDS:
        if names.keys() <= {yes, no} and len(names) == len(categories):
            stored = {"true": yes, "1": yes, "false": no, "0": no}
            return {text: names[word] for text, word in stored.items() if word in names}
    return {}


def _unique(pairs: Iterable[tuple[Key, str | None]]) -> dict[Key, str | None]:
    """The keys that have just one meaning."""
    meanings = defaultdict(set)
    for key, meaning in pairs:
        meanings[key].add(meaning)
    return {key: found.pop() for key, found in meanings.items() if len(found) == 1}


# Tables from other libraries


def as_pandas(data: Any) -> Any:
    """A polars, Arrow or DuckDB table as pandas has it. Anything else is returned as it is."""
    import pandas as pd
    import pyarrow as pa

    is_table = hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns")
    if not is_table or isinstance(data, pd.DataFrame):
        return data
    # Whole numbers stay whole beside an empty cell, since a long code does not fit a float.
    types = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    table = pa.table(data)
    for place, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type) and not field.type.ordered:
            plain = table[place].cast(pa.dictionary(pa.int32(), pa.large_string()))
            table = table.set_column(place, field.name, plain.cast(pa.large_string()))
    return table.to_pandas(types_mapper=types.get, date_as_object=False)


def as_doubles(numbers: Any) -> Any:
    """An Arrow array as float64, by way of text, so that a 32-bit 5.1 is not 5.099999904."""
    return numbers.cast("string").cast("float64")
