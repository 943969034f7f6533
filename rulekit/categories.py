"""Which category a cell means. `predict` and the SQL form both follow these three look-ups."""

import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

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
    return text.strip(OUTER_BLANKS).translate(_FOLDING).rstrip(".")


def plain_number(text: str) -> float | None:
    text = text.strip(OUTER_BLANKS)
    return float(text) if re.fullmatch(NUMBER, text) else None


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
        """`spellings` are those met in training. `missing` and `gaps` mean an empty cell: the
        first in any spelling, the second only as they are and unless they are categories."""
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
    for marks in (text, text.translate(_PLAIN), text.translate(_TYPESET)):
        cases = marks, marks.lower(), marks.upper(), marks.title(), marks.capitalize()
        yield from (unicodedata.normalize(form, own) for own in cases for form in ("NFC", "NFD"))
    if re.fullmatch(r"-?[0-9]+", text):
        yield from (f"{text},0", f"{text},00")
    elif text.startswith(tuple("=+-@")):
        yield f"'{text}"  # as `predict` writes it for a spreadsheet


def _numbers(meanings: Mapping[str, str | None]) -> Iterator[tuple[float, str | None]]:
    """Longer codes could be equal as numbers by rounding alone."""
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
    names = {folded(name): name for name in categories}
    for yes, no in _TRUTH_WORDS:
        if names.keys() <= {yes, no} and len(names) == len(categories):
            stored = {"true": yes, "1": yes, "false": no, "0": no}
            return {text: names[word] for text, word in stored.items() if word in names}
    return {}


def _unique(pairs: Iterable[tuple[Key, str | None]]) -> dict[Key, str | None]:
    meanings = defaultdict(set)
    for key, meaning in pairs:
        meanings[key].add(meaning)
    return {key: own.pop() for key, own in meanings.items() if len(own) == 1}
