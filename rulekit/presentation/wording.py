"""Counts, lists and users' names within a line of text."""

import re
from collections.abc import Iterable, Sequence

# Control characters, line separators, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Left alone are `<` as a comparison and `_` within a word, which no renderer reads as markup.
_MARKDOWN = re.compile(r"[\\`*\[\]|&~$]|<(?![ =])|(?<![^\W_])_|_(?![^\W_])")
_MARKDOWN_BLOCK = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[#>+=-]))")


def counted(number: int, one: str, many: str = "") -> str:
    """Such as "1 row" or "1,200 rows". `many` is an irregular plural."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def listed(words: Iterable[str], most: int = 10) -> str:
    """The words with commas, cut short as in "a, b and 3 more"."""
    words = list(words)
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def joined(words: Sequence[str], conjunction: str = "and") -> str:
    """All of them, as in "a, b and c"."""
    *first, last = words
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def printable(text: str) -> str:
    """Line breaks and escape codes become spaces."""
    return "".join(character if character.isprintable() else " " for character in text)


def escaped(text: str) -> str:
    """Line breaks and escape codes are spelt out, so that two names never look alike."""
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)


def markdown_text(text: str, *, starts_line: bool = False) -> str:
    """Text that no renderer reads as markup. At a line's start, it opens no heading or list."""
    plain = _MARKDOWN.sub(r"\\\g<0>", escaped(text).strip())
    return _MARKDOWN_BLOCK.sub(r"\1\\", plain) if starts_line else plain


def markdown_row(texts: Iterable[str]) -> str:
    return f"| {' | '.join(map(markdown_text, texts))} |"
