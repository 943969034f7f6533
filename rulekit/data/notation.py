"""How people write one number: marks, thousands, signs, currencies, percentages, durations."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from rulekit.data.spec import Notation
from rulekit.data.values import PLAIN_CHARACTERS

_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|JPY)"
# A number with all that may stand round it: brackets, a sign, a currency, a percent sign.
_DRESSED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?P<before>{_CURRENCY})? ?(?P<late_sign>[-(])?"
    r"(?P<digits>[0-9.,]+(?:[ '][0-9][0-9.,]*)*)(?:[eE](?P<power>[-+]?[0-9]{1,4}))?"
    rf" ?(?P<after>{_CURRENCY}|%)?(?P<close>[-)])?"
)
# For each decimal mark, digits that are plain, in thousands (1,234,567) or Indian (12,34,567).
_DIGITS = {
    mark: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|[1-9]\d?(?:{indian}\d\d)+,\d{{3}})"
        rf"(?:[{mark}](?P<fraction>\d*))?"
    )
    for mark, other, indian in ((".", ",", ","), (",", ".", "(?!)"))
}
# Shortcuts for the usual cell, which count in a table of thousands of columns.
_PLAIN = re.compile(r"-?[0-9]{1,20}([.,][0-9]+)?")
_PLAIN_MARK = re.compile(r"-?(?:0(?=[.,])|[0-9]+(?![.,][0-9]{3}$))([.,])[0-9]+")
_DURATION = re.compile(r"(-?)([0-9]{1,9}):([0-5][0-9]):([0-5][0-9](?:[.,][0-9]+)?)")
HOURS = "hours"
_DIGIT = re.compile(r"\d")
_LONGEST = 400


class Number(NamedTuple):
    value: float
    unit: str


def number(text: str, mark: str) -> Number | None:
    """The finite number that `text` spells with this decimal mark. 12% is 0.12, 1:30:00 is 1.5."""
    if len(text := text.strip()) > _LONGEST or not _DIGIT.search(text):
        return None
    if ":" in text and (time := _DURATION.fullmatch(text)):
        seconds = int(time[2]) * 3600 + int(time[3]) * 60 + float(time[4].replace(",", "."))
        return Number(seconds / (-3600 if time[1] else 3600), HOURS)
    found = _DRESSED.fullmatch(text.translate(PLAIN_CHARACTERS).removeprefix("'"))
    digits = found and _DIGITS[mark].fullmatch(found["digits"])
    if not found or not digits or not (digits["whole"] or digits["fraction"]):
        return None
    signs = "".join(filter(None, found.group("open", "sign", "late_sign", "close")))
    if signs not in ("", "+", "-", "()"):  # accountants put a negative amount in brackets
        return None
    unit = (found["before"] or "") + (found["after"] or "")
    power = int(found["power"] or 0)
    if unit == "%":
        power -= 2
    whole = "".join(filter(str.isdigit, digits["whole"]))
    value = float(f"{whole}.{digits['fraction'] or ''}e{power}")
    return Number(value if signs in ("", "+") else -value, unit) if math.isfinite(value) else None


def notations(text: str, mark: str) -> set[Notation]:
    """How a number that `number` reads differs from a plain one, its decimal mark aside."""
    thousands = rf"\d[{',' if mark == '.' else '.'}\s'\u2019]\d"
    signs: dict[Notation, str] = {
        "percent": "%",
        "duration": ":",
        "currency": _CURRENCY,
        "thousands separators": thousands,
        "accounting sign": r"\(|-\s*$",
        "special characters": r"[^\x00-\x7f€£¥₹₩₽₺]|^\s*'|[-+] ",
    }
    return {name for name, sign in signs.items() if re.search(sign, text)}


def duration_text(duration: timedelta) -> str:
    """As a spreadsheet shows it, such as 29:15:00."""
    minutes, rest = divmod(abs(duration), timedelta(minutes=1))
    seconds = f"{rest.total_seconds():09.6f}".rstrip("0").removesuffix(".")
    sign = "-" if duration < timedelta() else ""
    return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds}"


def is_number(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text) or number(text, ".") or number(text, ","))


def is_ambiguous(text: str) -> bool:
    """Whether it is another number with each decimal mark, as 1,234 is."""
    point, comma = number(text, "."), number(text, ",")
    return bool(point and comma and point != comma)


def evident_mark(cells: Iterable[str | None]) -> str | None:
    """The decimal mark that the cells show, where most of those that show one agree."""
    votes: Counter[str] = Counter()
    for cell in cells:
        if cell and ("." in cell or "," in cell):
            plain = _PLAIN_MARK.fullmatch(cell)
            marks = [plain[1]] if plain else [mark for mark in ".," if number(cell, mark)]
            if len(marks) == 1:
                votes[marks[0]] += 1
                if votes[marks[0]] == 10:
                    break
    return max(votes, key=votes.__getitem__, default=None)
