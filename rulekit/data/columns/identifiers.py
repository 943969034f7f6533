"""Finding the columns that name people, accounts or records.

Such a column is set aside, and rows that share its value stay on one side of a split. There are
three ways to find one: `by_header`, `by_text`, and for whole numbers `are_ids`.
"""

import re
import unicodedata
from enum import Enum, auto

import numpy as np
import pandas as pd

from rulekit.data.columns.guessing import (
    AMOUNT,
    CATEGORY,
    are_round,
    counts_rows,
    filled_sample,
    header_says,
    header_words,
    holds_codes,
    is_flat,
    is_sorted,
)
from rulekit.data.columns.numbers import NumberReader
from rulekit.data.table import Column

# Fewer different values than this are categories, unless they are plainly people's.
MANY = 21


class Identifier(Enum):
    """What a column identifies, in the order in which its repeated values matter to a split."""

    ACCOUNT = auto()
    PERSON = auto()
    PART_OF_NAME = auto()
    RECORD = auto()

    @property
    def reason(self) -> str:
        return "an id" if self in (Identifier.ACCOUNT, Identifier.RECORD) else "personal details"


# Words in headers: for those who have an account, for any person, and for any other record.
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
# The first that matches decides.
_HEADERS = {
    _PART_OF_NAME: Identifier.PART_OF_NAME,
    _WHOLE_NAME: Identifier.PERSON,
    _ACCOUNT_ID: Identifier.ACCOUNT,
    _CONTACT: Identifier.PERSON,
    _ACCOUNT_NUMBER: Identifier.ACCOUNT,
    _RECORD_ID: Identifier.RECORD,
    _RECORD_NUMBER: Identifier.RECORD,
}
# Headers under which distinct whole numbers are probably row numbers.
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
    """What the header says that the column identifies, if its cells agree.

    They have to, since `phone` may be yes or no, and `employee_num` a head count.
    """
    parts = header_words(unicodedata.normalize("NFKD", column.name.replace("#", " no"))).split()
    forms = ["=" + " ".join(parts), *("".join(parts[start:]) for start in range(len(parts)))]
    header = next((pattern for pattern in _HEADERS if any(map(pattern.fullmatch, forms))), None)
    if header is None:
        return None
    if reader.may_be_numeric(column) and not holds_codes(column):
        found = reader.read(column)
        known = found.values[~np.isnan(found.values)]
        if len(known) > 9 * len(found.strays):
            return _HEADERS[header] if _numbers_agree(header, known) else None
    return _HEADERS[header] if _text_agrees(header, column) else None


def _text_agrees(header: re.Pattern[str], column: Column) -> bool:
    """Whether a text column's cells look like what its header names."""
    cells = filled_sample(column)
    if header is _CONTACT:  # a phone number, or a street with its house number
        return _most_match(cells, r"(?:\D*\d){7,15}|\d+\w?,? \D+ \D.*")
    if header is _ACCOUNT_NUMBER:
        coded = len(cells) >= 5 and _most_match(cells, r"[A-Za-z]*[ _#-]?\d[\w-]*")
        # A school subject is no person.
        return coded or (len(cells) >= MANY and header_words(column.name) != "subject")
    if _HEADERS[header] is Identifier.RECORD and len(cells) < len(column.cells):
        return len(cells) >= MANY and not header_says(column.name, CATEGORY)
    return len(cells) > 2


def _numbers_agree(header: re.Pattern[str], values: np.ndarray) -> bool:
    """Whether these numbers look like what their header names, and not like counts or amounts."""
    distinct = np.unique(values)
    if len(distinct) < 3 or (distinct % 1).any() or header in (_WHOLE_NAME, _PART_OF_NAME):
        return False
    if header in (_ACCOUNT_ID, _RECORD_ID):
        return header is _ACCOUNT_ID or len(distinct) >= min(MANY, len(values))
    values, distinct = values[values > 0], distinct[distinct > 0]
    if len(distinct) < 3 or are_round(distinct):
        return False
    width = _common_width(distinct)
    if distinct[0] >= 1e8 or (width >= 5 and is_flat(distinct)):
        return True
    if header is _CONTACT or (header is _RECORD_NUMBER and distinct[0] < 1000):
        return False
    is_numbering = (width >= 3 or distinct[0] <= 3) and _are_consecutive(values)
    is_patterned = is_numbering or is_sorted(values) or _recur_beyond_chance(values)
    return is_patterned and (len(distinct) >= 10 or width >= 3)


def by_text(column: Column) -> Identifier | None:
    """What the cells alone show that the column identifies: addresses, names or serial codes."""
    cells = filled_sample(column)
    if _most_match(cells, _PERSONAL_CELL):
        return Identifier.PERSON
    if len(cells) < 3 or header_says(column.name, CATEGORY):
        return None
    names = sum(map(is_personal_name, cells))
    # Many a town or brand is called like a person, but not half of them.
    under_role = re.fullmatch(rf"(?:.* )?(?:{_PERSON}|by|to)", header_words(column.name))
    if names >= max(3, len(cells) / (5 if under_role else 2)):
        return Identifier.PERSON
    if (
        len(cells) >= 10
        and _most_match(cells, _NUMBERED_PERSON)
        and not header_says(column.name, AMOUNT)
    ):
        return Identifier.ACCOUNT
    if len(cells) >= MANY and _most_match(cells, _TOKEN) and not _most_match(cells, _RANGE):
        return Identifier.RECORD
    return None


def are_ids(name: str, values: np.ndarray, *, needs_header: bool) -> bool:
    """Whether these numbers are ids, and not measurements.

    Whole numbers are ids if they are all distinct where measurements would have had ties, if they
    are large and nearly consecutive, or if they are long and single values recur. With
    `needs_header`, only the first holds, and only under a header such as `index` or `no`.
    """
    known = values[~np.isnan(values)]
    if len(known) < 3 or (known % 1).any() or known.min() < 0:
        return False
    distinct, low, span = np.unique(known), known.min(), np.ptp(known)
    all_distinct, in_order = len(distinct) == len(known), is_sorted(known)
    # The birthday problem: so many pairs of measurements in this range would be equal.
    expected_ties = len(known) ** 2 / (2 * max(span, 1))
    if all_distinct and _COUNTER.fullmatch(header_words(name)):
        return counts_rows(known) or (len(known) >= 10 and (in_order or expected_ties > 3))
    if needs_header or header_says(name, AMOUNT) or name in ("x", "y", "z") or len(distinct) < MANY:
        return False
    if all_distinct:
        are_years = low >= 1500 and low + span <= 2200
        are_ranks = low <= span / 10 and span < 3 * len(known) and not in_order
        has_equal_steps = np.ptp(np.diff(known)) == 0
        is_numbering = (expected_ties > 7 and not are_ranks) or has_equal_steps
        return bool(is_numbering and len(known) >= 50 and not are_years)
    if low >= max(10_000, 5 * span) and _are_consecutive(known):
        return True
    is_long = _common_width(distinct) >= 8 and not are_round(distinct)
    return is_long and _recur_beyond_chance(known)


def _common_width(distinct: np.ndarray) -> int:
    """How many digits all of these sorted numbers have, or 0 if their lengths differ."""
    shortest, longest = len(f"{distinct[0]:.0f}"), len(f"{distinct[-1]:.0f}")
    return shortest if shortest == longest else 0


def _are_consecutive(values: np.ndarray) -> bool:
    """Whether the values fill most of their range, and are not heaped as counts are."""
    # A start such as 1 or 1001 is a sign in itself, and so allows more gaps.
    filled = 0.5 if values.min() % 1000 <= 3 else 0.75
    span = np.ptp(values)
    return bool(len(np.unique(values)) > filled * span and values.std() > span / 4)


def _recur_beyond_chance(values: np.ndarray) -> bool:
    """Whether rows share a value far more often than they have neighbouring values.

    A measurement of 70 is about as common as one of 69 or 71. An id can recur on its own.
    """
    counts = pd.Series(values).value_counts()
    if counts.min() == counts.max() > 1:
        return True
    below, above = (counts.reindex(counts.index + step, fill_value=0).array for step in (-1, 1))
    # The commonest value comes first, and is left out: it may be a cap or a placeholder.
    equal_pairs = counts.iloc[1:] @ (counts.array - 1)[1:]
    neighbouring_pairs = counts.iloc[1:] @ np.maximum(below, above)[1:]
    return bool(equal_pairs > neighbouring_pairs + 4 * np.sqrt(equal_pairs))


def _most_match(cells: list[str], pattern: str | re.Pattern[str]) -> bool:
    return sum(len(c) < 100 and bool(re.fullmatch(pattern, c)) for c in cells) > 0.7 * len(cells)


# People's names. These lists need only tell a column of people from one of places or products.


_GIVEN_NAMES = """
    aaron adam ahmed aisha alan albert alex alexander ali alice amanda amelia amir amit amy ana
    andrea andreas andrew angela anil ann anna anne anthony antonio arjun ashley barbara ben
    benjamin beth betty bill bob brandon brenda brian bruno camille carl carla carlos carmen carol
    carolyn catherine charles chen chloe chris christian christina christine christopher claire
    clara claudia cynthia dan dana daniel dave david deborah debra dennis diana diane diego dmitri
    donald donna dorothy douglas edward elena elizabeth ella emily emma eric erik erin ethan eva eve
    fatima felix fiona francesco francisco frank gary george giovanni giulia giuseppe grace greg
    gregory hana hannah hans harry hassan heather heidi helen henry hiroshi hugo ian ibrahim ines
    ingrid irene isabel isabella ivan jack jacob jacqueline james jan jane janet jason javier jean
    jeffrey jennifer jeremy jerry jessica jim joan joao joe johann john jonas jonathan jorge jose
    joseph joshua joyce juan judith judy julia julie jurgen justin karen karl kate katherine
    kathleen kelly kenji kenneth kevin kim kimberly klaus kyle larry lars laura lauren lea lena leo
    liam linda lisa luca lucas lucia lucy luis lukas manuel marco margaret maria marie mario mark
    marta martha martin mary matthew max megan mehmet mei melissa mia michael michelle miguel mike
    mohamed mohammed monica muhammad nancy natalia nathan nicholas nicole nina noah nora olga oliver
    olivia omar oscar pablo pamela patricia patrick paul paula pedro peter petra pierre priya rachel
    rahul raj ravi raymond rebecca richard rita robert ronald rosa ruth ryan sabine sam samantha
    samuel sandra sara sarah scott sean sergei sharon shirley simon sofia sophia sophie stefan
    stephanie stephen steve steven susan sven thomas tim timothy tina tom tyler ursula victor walter
    wei william wolfgang yuki yusuf zoe
"""
_FAMILY_NAMES = """
    adams ahmed ali allen anderson baker becker bernard bianchi brown campbell carter chen clark
    cohen davies davis dubois evans fernandez fischer flores garcia gomez gonzalez gupta harris
    hernandez hoffmann huang ivanov jackson jensen johnson jones khan kim kowalski kumar lee lewis
    li liu lopez martin martinez meyer miller mitchell moore muller murphy nelson nguyen novak
    okafor patel perez ramirez rivera roberts robinson rodriguez rossi sanchez santos sato schmidt
    schneider scott sharma silva singh smith suzuki tanaka taylor thomas thompson torres wagner
    walker wang weber williams wilson wright wu yang yilmaz zhang
"""
_GIVEN, _FAMILY = frozenset(_GIVEN_NAMES.split()), frozenset(_FAMILY_NAMES.split())
_TITLES = frozenset({"mr", "mrs", "ms", "miss", "dr", "herr", "frau", "mme"})


def is_personal_name(text: str) -> bool:
    """Whether it reads like `Anna`, `BERG, ANNA`, `anna.berg`, `A. Smith` or `Dr Berg`."""
    plain = unicodedata.normalize("NFKD", text[:100]).encode("ascii", "ignore").decode()
    parts = re.findall(r"[a-z]+", plain.lower())
    if not 1 <= len(parts) <= 4:
        return False
    has_family_name = len(parts) > 1 and (parts[0] in _TITLES or not _FAMILY.isdisjoint(parts))
    return has_family_name or parts[0] in _GIVEN or ("," in text and parts[-1] in _GIVEN)
