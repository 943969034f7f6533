"""Columns that name people, accounts or records, told by their headers and their cells."""

import re
import unicodedata
from enum import Enum, auto

import numpy as np
import pandas as pd

from rulekit.data.columns import roles
from rulekit.data.columns.headers import AMOUNT, CATEGORY, says, words
from rulekit.data.columns.numbers import NumberReader
from rulekit.data.columns.personal_names import is_personal_name
from rulekit.data.columns.roles import filled_sample
from rulekit.data.table import Column

# Fewer different values than this are categories, unless they are plainly people's.
MANY = 21


class Identifier(Enum):
    """In the order in which their repeats matter to a split."""

    ACCOUNT = auto()
    PERSON = auto()
    PART_OF_NAME = auto()
    RECORD = auto()

    @property
    def reason(self) -> str:
        return "an id" if self in (Identifier.ACCOUNT, Identifier.RECORD) else "personal details"


_HOLDER = (
    "customer|cust|client|patient|user|member|account|acct|employee|person|subject|subj"
    "|participant|respondent|student|applicant|borrower|subscriber|card ?holder|policy ?holder"
    "|kunden?|cliente|paciente|patienten|konto"
)
_PERSON = (
    f"{_HOLDER}|acc|pat|pt|emp|staff|owner|holder|buyer|seller|driver|doctor|physician|nurse|agent"
    "|manager|rep|salesperson|teacher|author|player|passenger|guest|visitor|donor|candidate|tenant"
    "|contact|household|hh|family|child|mother|father|parent|spouse|worker|card|policy|passport"
)
_RECORD = (
    "row|record|case|order|invoice|transaction|trans|txn|loan|claim|ticket|visit|encounter|session"
    "|device|booking|contract|application|sample|event|item|product|store|shop|unique|u|p|c"
)
_NUMBER = "no|nr|num|number|nummer|key|code|ref|reference"
# These match a header's last words run together or, after a `=`, the whole header.
_ACCOUNT_ID = re.compile(rf"(?:{_PERSON})(?:id|uuid|guid|identifier)|ssn|mrn|iban|id(?:{_PERSON})")
_ACCOUNT_NUMBER = re.compile(
    rf"(?:{_PERSON}|socialsecurity|nhs|medicalrecord)(?:{_NUMBER})|=(?:{_HOLDER})"
)
_RECORD_ID = re.compile(rf"(?:{_RECORD})?(?:id|uuid|guid|identifier)(?:{_NUMBER})?")
_RECORD_NUMBER = re.compile(rf"(?:{_RECORD}|serial)(?:{_NUMBER})|=id .*")
_WHOLE_NAME = re.compile(
    rf"(?:{_PERSON}|full|nick|display|screen|login)name|login|=(?:names?|nom|nombre)"
)
_PART_OF_NAME = re.compile(
    rf"(?:{_PERSON})?(?:(?:first|last|given|family|middle|maiden|sur|fore|vor|nach|f|l)name|prenom)"
)
_CONTACT = re.compile(
    rf"(?:{_PERSON}|home|work)?(?:(?:tele|cell|mobile)?phone|mobile|cell|tel|telefon|fax|contact"
    rf"|address|street)(?:{_NUMBER})?\d?"
)
_HEADERS = {
    _PART_OF_NAME: Identifier.PART_OF_NAME,
    _WHOLE_NAME: Identifier.PERSON,
    _ACCOUNT_ID: Identifier.ACCOUNT,
    _CONTACT: Identifier.PERSON,
    _ACCOUNT_NUMBER: Identifier.ACCOUNT,
    _RECORD_ID: Identifier.RECORD,
    _RECORD_NUMBER: Identifier.RECORD,
}
_COUNTER = re.compile(
    r"|column 1|unnamed \d+|index|idx|key|row|rowid|row ?names|obs|observation|case|record|sample"
    r"|patient|subject|customer|serial|(.* )?(no|nr|num|number|code)"
)

_PERSONAL_CELL = re.compile(
    r"[^@]*[^@\s]@[^@\s]+\.\w+>?"  # an e-mail address
    r"|(?:\+\d{1,3}[ .-]?)?(?:\(\d{2,5}\) ?|\d{3}[ .-])\d{3,4}[ .-]\d{4}(?: ?x\d+)?"  # phones
    r"|\+\d[\d ()./-]{8,18}|0\d{2,4}[ /-]\d[\d -]{5,10}|0\d(?:[ .]\d\d){4}"
    r"|\d{3}-\d\d-\d{4}|(?:\d{1,3}\.){3}\d{1,3}"  # a social security number, an IP address
    r"|[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7} ?\d{0,3}|(?:[\d*Xx]{4}[ -]){3}\d{4}"  # an IBAN, a card
)
_NUMBERED_PERSON = re.compile(rf"(?:{_HOLDER}|acc|pat|emp|(?:first)?name)[ _#-]?\d+(?: \w+)?", re.I)
# Four digits in a row, or a hash.
_TOKEN = re.compile(
    r"[A-Za-z]{1,6}[_#-]?\d{4,}[A-Z]?|\d{4,}-[A-Z]+|(?=.*\d)[\da-fA-F-]{8,}|0\d{5,}"
)
_RANGE = re.compile(r"\d+-\d+")


def by_header(column: Column, reader: NumberReader) -> Identifier | None:
    """The cells have to agree, since `phone` may be yes or no, and `employee_num` a head count."""
    parts = words(unicodedata.normalize("NFKD", column.name.replace("#", " no"))).split()
    forms = ["=" + " ".join(parts), *("".join(parts[start:]) for start in range(len(parts)))]
    if not (header := next((h for h in _HEADERS if any(map(h.fullmatch, forms))), None)):
        return None
    if reader.may_be_numeric(column) and not roles.holds_codes(column):
        found = reader.read(column)
        if len(known := found.values[~np.isnan(found.values)]) > 9 * len(found.strays):
            return _HEADERS[header] if _numbers_agree(header, known) else None
    return _HEADERS[header] if _text_agrees(header, column) else None


def _text_agrees(header: re.Pattern[str], column: Column) -> bool:
    cells = filled_sample(column)
    if header is _CONTACT:
        return _most(cells, r"(?:\D*\d){7,15}|\d+\w?,? \D+ \D.*")
    if header is _ACCOUNT_NUMBER:
        coded = len(cells) >= 5 and _most(cells, r"[A-Za-z]*[ _#-]?\d[\w-]*")
        # A school subject is no person.
        return coded or (len(cells) >= MANY and words(column.name) != "subject")
    if _HEADERS[header] is Identifier.RECORD and len(cells) < len(column.cells):
        return len(cells) >= MANY and not says(column.name, CATEGORY)
    return len(cells) > 2


def _numbers_agree(header: re.Pattern[str], values: np.ndarray) -> bool:
    distinct = np.unique(values)
    if len(distinct) < 3 or (distinct % 1).any() or header in (_WHOLE_NAME, _PART_OF_NAME):
        return False
    if header in (_ACCOUNT_ID, _RECORD_ID):
        return header is _ACCOUNT_ID or len(distinct) >= min(MANY, len(values))
    values, distinct = values[values > 0], distinct[distinct > 0]
    if len(distinct) < 3 or roles.are_round(distinct):
        return False
    width = _common_width(distinct)
    if distinct[0] >= 1e8 or (width >= 5 and roles.is_flat(distinct)):
        return True
    if header is _CONTACT or (header is _RECORD_NUMBER and distinct[0] < 1000):
        return False
    is_numbering = (width >= 3 or distinct[0] <= 3) and _are_consecutive(values)
    is_patterned = is_numbering or roles.is_sorted(values) or _recur_beyond_chance(values)
    return is_patterned and (len(distinct) >= 10 or width >= 3)


def by_text(column: Column) -> Identifier | None:
    cells = filled_sample(column)
    if _most(cells, _PERSONAL_CELL):
        return Identifier.PERSON
    if len(cells) < 3 or says(column.name, CATEGORY):
        return None
    names = sum(map(is_personal_name, cells))
    # Many a town or brand is called like a person, but not half of them.
    under_role = re.fullmatch(rf"(?:.* )?(?:{_PERSON}|by|to)", words(column.name))
    if names >= max(3, len(cells) / (5 if under_role else 2)):
        return Identifier.PERSON
    if len(cells) >= 10 and _most(cells, _NUMBERED_PERSON) and not says(column.name, AMOUNT):
        return Identifier.ACCOUNT
    if len(cells) >= MANY and _most(cells, _TOKEN) and not _most(cells, _RANGE):
        return Identifier.RECORD
    return None


def are_ids(name: str, values: np.ndarray, *, needs_header: bool) -> bool:
    """Whether these are whole numbers in a pattern that no measurement has."""
    known = values[~np.isnan(values)]
    if len(known) < 3 or (known % 1).any() or known.min() < 0:
        return False
    distinct, low, span = np.unique(known), known.min(), np.ptp(known)
    # The birthday problem: so many pairs of measurements in this range would be equal.
    ties, is_sorted = len(known) ** 2 / (2 * max(span, 1)), roles.is_sorted(known)
    if len(distinct) == len(known) and _COUNTER.fullmatch(words(name)):
        return roles.counts_rows(known) or (len(known) >= 10 and (is_sorted or ties > 3))
    if needs_header or says(name, AMOUNT) or name in ("x", "y", "z") or len(distinct) < MANY:
        return False
    if len(distinct) == len(known):
        are_years = low >= 1500 and low + span <= 2200
        are_ranks = low <= span / 10 and span < 3 * len(known) and not is_sorted
        is_numbering = (ties > 7 and not are_ranks) or np.ptp(np.diff(known)) == 0
        return bool(is_numbering and len(known) >= 50 and not are_years)
    if low >= max(10_000, 5 * span) and _are_consecutive(known):
        return True
    is_long = _common_width(distinct) >= 8 and not roles.are_round(distinct)
    return is_long and _recur_beyond_chance(known)


def _common_width(distinct: np.ndarray) -> int:
    """The digits that all of these sorted numbers have, or 0 if they differ."""
    shortest, longest = len(f"{distinct[0]:.0f}"), len(f"{distinct[-1]:.0f}")
    return shortest if shortest == longest else 0


def _are_consecutive(values: np.ndarray) -> bool:
    """With few gaps, and without the heap that counts have."""
    # A start such as 1 or 1001 is a sign in itself, and so allows more gaps.
    span, filled = np.ptp(values), 0.5 if values.min() % 1000 <= 3 else 0.75
    return bool(len(np.unique(values)) > filled * span and values.std() > span / 4)


def _recur_beyond_chance(values: np.ndarray) -> bool:
    """A measurement's value is about as common as one of the two next to it. An id need not be."""
    counts = pd.Series(values).value_counts()
    if counts.min() == counts.max() > 1:
        return True
    below, above = (counts.reindex(counts.index + step, fill_value=0).array for step in (-1, 1))
    # The commonest value may be a cap or a placeholder.
    equal, near = (counts.iloc[1:] @ n[1:] for n in (counts.array - 1, np.maximum(below, above)))
    return bool(equal > near + 4 * np.sqrt(equal))


def _most(cells: list[str], pattern: str | re.Pattern[str]) -> bool:
    return sum(len(c) < 100 and bool(re.fullmatch(pattern, c)) for c in cells) > 0.7 * len(cells)
