"""What a column's cells show it to be: an id, personal details, free text or a leak."""

import re
import unicodedata
from dataclasses import replace
from enum import Enum, auto
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.columns.numbers import NumberReader, Numbers
from rulekit.data.dataset import is_nominal
from rulekit.data.notation import is_number
from rulekit.data.table import Column, holds
from rulekit.data.values import MISSING, label, tidy
from rulekit.presentation.wording import listed

# What the words of a header say that a column holds.


AMOUNT = re.compile(
    r"price|salary|salaries|income|wage|cost|amount|amnt|revenue|sales|balance|turnover|profit"
    r"|budget|earning|population|mileage|odometer|volume|weight|height|length|pressure|distance"
    r"|duration|northing|easting|gehalt|einkommen|preis|betrag|umsatz"
    r"|\b(?:amt|pay|payment|inc|pop|gdp|value|worth|cap|assets?|debt|spend|spent|limit|fees?|rent"
    r"|tax|total|sum|count|size|bytes|area|views|usd|eur|gbp|km|miles|kg|age|years?|rank|ranking"
    r"|score|rating|percentile|dose|depth|level|temp|temperature)\b"
)
CATEGORY = re.compile(
    r"city|town|county|country|state|province|region|district|borough|neighbou?rhood|suburb|village"
    r"|location|place|station|airport|origin|destination|zip|postal|postcode|product|brand|category"
    r"|model|occupation|department|school|hospital|branch|store|company|species|variety|diagnos"
    r"|\b(?:item|sku|make|type|class|group|job|title|team|site|area|icd\d*|drug|plan|colou?r)\b"
)
MOMENT = re.compile(
    r"date|datum|timestamp|signup|\b(?:time|ts|dt|dob|day|when|since|until|at|on|sign up|start|end"
    r"|due|birth|birthday|born|expiry|expires|deadline|login|seen|sold|paid|sent|left|hire|visit"
    r"|opened|closed|created|updated|modified|joined|started|ended|hired|registered|registration"
    r"|enrolled|admitted|admission|discharged?|ordered|shipped|delivered|issued|approved|posted)\b"
)
DATE = re.compile(r"\b(?:date|datum|timestamp|datetime|dob|born|birthday)\b")
# Numbers under such a header are labels.
CODE = re.compile(r"\b(?:id|zip(?: ?code)?|post(?:al)? ?code|plz)$")


def words(name: str) -> str:
    """In lower case and parted by spaces, from snake_case, camelCase or anything else."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"[\u0300-\u036f]", "", name))
    return " ".join(re.findall(r"[^\W_]+", parted.lower()))


def says(name: str, meaning: re.Pattern[str]) -> bool:
    return bool(meaning.search(words(name)))


# What a column's cells give away: ids, free text, dates, constants, slips and sums.


CONSTANT = "constant"
MOST_CATEGORIES = 1_000
_SAMPLE = 60
# The start of these years, as a spreadsheet counts days and as Unix counts seconds.
_DAY_1990, _DAY_2040 = 32_874, 51_136
_SECOND_1990, _SECOND_2040 = 631_152_000, 2_208_988_800

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mär|mai|okt|dez)[a-z]*\.?"
_DAY = r"[0-3]?\d(?:st|nd|rd|th|\.)?"
_TIME = r"[0-2]?\d:[0-5]\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]\.?m\.?)? ?(?:z|utc|gmt|[-+]\d\d:?\d*)?"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?:\d{4}[-/.][01]?\d[-/.][0-3]?\d|[0-3]?\d[-/.] ?[0-3]?\d[-/.] ?(?:\d\d){1,2}"
    r"|(?:1[6-9]|2[01])\d\d[-/][01]\d|[01]?\d/(?:19|20)\d\d|\d{4}年\d\d?月\d\d?日"
    rf"|(?:{_DAY}[- /]?)?{_MONTH},?[- /]?(?:\d\d){{1,2}}|{_MONTH} {_DAY},? \d{{4}}"
    rf"|\d{{4}}[- ]{_MONTH}[- ]{_DAY}|\d{{8}}t\d{{4,6}}z?)(?:(?:t|,? ){_TIME})?|{_TIME}",
    re.IGNORECASE,
)
_NUMBER_WITH_UNIT = re.compile(r"\s*[<>~]?-?\d[\d.,]* ?([^\W\d_°]*[^\d]{1,8})")
_DATE_DIGITS = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(([0-2]\d|3[01])([0-2]\d([0-5]\d){0,2})?)?")


def aside_as_text(column: Column) -> str | None:
    """Why a column that is not numeric should be no feature."""
    if holds_dates(column):
        return "dates"
    distinct, codes = column.encoded
    gaps = pc.is_in(distinct, pc.cast(sorted(MISSING), distinct.type)).to_numpy(False)
    gaps = np.flatnonzero(gaps | distinct.is_null().to_numpy(False))
    values = len(distinct) - len(gaps)
    cells = len(codes) - sum(np.count_nonzero(codes == gap) for gap in gaps.tolist())
    fewest = 3 if column.name == "column 1" else 10
    if (values > 20 and 2 * values > cells) or values == cells >= fewest:
        lengths = [len(cell.split()) for cell in filled_sample(column)]
        return "free text" if lengths and np.mean(lengths) >= 3.5 else "an id"
    return f"over {MOST_CATEGORIES:,} categories" if values > MOST_CATEGORIES else None


def are_dates(name: str, values: np.ndarray) -> bool:
    """Digits as in 20240131, or a count since an epoch with one more sign than its range."""
    known = values[np.isfinite(values) & (values > 0)]
    says_date = says(name, DATE)
    if not len(known) or known.min() <= 10_000 or (says(name, AMOUNT) and not says_date):
        return False
    distinct, is_named = np.unique(known), says_date or says(name, MOMENT)
    if len(distinct) < (2 if is_named else 6):
        return False
    sample = distinct[:: max(1, len(distinct) // _SAMPLE)]
    if np.mean([bool(_DATE_DIGITS.fullmatch(f"{value:.15g}")) for value in sample]) > 0.9:
        return True
    low, high = np.quantile(distinct, [0.01, 0.99])
    if high < _DAY_2040:
        # Salaries lie in this range too, but are round or heaped about a mean.
        has_sign = (is_named or (len(distinct) > 20 and is_sorted(known))) and is_flat(known)
        return not are_round(distinct) and bool(says_date or (has_sign and low >= _DAY_1990))
    first = 1e8 if says_date else _SECOND_1990
    for second in (1, 1e3, 1e6, 1e9):
        if first * second <= low and high < _SECOND_2040 * second:
            return is_named or is_sorted(known) or not (known % (60 * second)).any()
    return False


def is_sorted(values: np.ndarray) -> bool:
    """Whether nearly all steps from row to row go one way."""
    steps = np.sign(np.diff(values))
    return bool(abs(steps.sum()) > 0.9 * np.count_nonzero(steps))


def are_round(distinct: np.ndarray) -> bool:
    return bool(np.mean(distinct % 5 == 0) > 0.7)


def is_flat(values: np.ndarray) -> bool:
    """The middle half spans half the range of uniform values, and a quarter of normal ones."""
    low, lower, upper, high = np.quantile(values, [0, 0.25, 0.75, 1])
    return bool(upper - lower > 0.36 * (high - low))


def counts_rows(values: np.ndarray) -> bool:
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def holds_dates(column: Column) -> bool:
    cells = filled_sample(column) if column.is_text else []
    return sum(len(c) < 50 and bool(_DATE.fullmatch(c)) for c in cells) > 0.8 * len(cells)


def are_slips(column: Column, found: Numbers, numbers: int) -> bool:
    """Whether the text among these numbers is a fault, unlike `more` among 2 and 4 seats."""
    strays = len(found.strays)
    if 9 * strays <= numbers or (strays <= 2 and numbers > strays):
        return True
    texts = len(np.unique(column.encoded[1][found.strays]))
    return numbers >= strays and texts <= 5 and len(pd.unique(found.values)) > 20


def ends_in_totals(X: pd.DataFrame) -> bool:
    sums = 0
    for _, column in islice(X.items(), 20):
        if not is_nominal(column) and not np.isnan(last := column.iloc[-1]):
            above = column.to_numpy()[:-1]
            if not np.isclose(last, np.nansum(above), rtol=1e-6, atol=0):
                return False
            sums += bool(last != 0 and np.count_nonzero(np.abs(above) > 0) > 3)
    return sums > 1


def has_units(column: Column) -> bool:
    cells = [cell for cell in column.sample(30) if cell]
    units = [found[1] for cell in cells if (found := _NUMBER_WITH_UNIT.fullmatch(cell[:50]))]
    # Unlike a unit, the letters of an id such as 7590-VHVEG differ from row to row.
    return len(units) > 0.8 * len(cells) and len(set(units)) <= max(1, len(units) // 3)


def holds_codes(column: Column) -> bool:
    distinct = replace(column, cells=pa.chunked_array([column.encoded[0]]))
    return is_number(padded_code(distinct) or "")


def padded_code(column: Column) -> str | None:
    """The first cell with a zero before its digits, such as 008.45, which no measurement has."""
    if not column.is_text:
        return None
    cells = pc.ascii_ltrim_whitespace(column.cells) if holds(column.cells, b" ") else column.cells
    zeros = cells.filter(pc.starts_with(cells, "0"))
    zeros = zeros.filter(pc.and_(pc.greater_equal(zeros, "00"), pc.less(zeros, "0:")))
    return zeros[0].as_py() if len(zeros) else None


def without_variety(values: np.ndarray | pd.Categorical) -> str | None:
    """A mark in some rows and nothing in the others is no constant."""
    numbers = values if isinstance(values, np.ndarray) else values.codes
    gaps = np.isnan(numbers) if isinstance(values, np.ndarray) else numbers < 0
    if gaps.all():
        return "empty"
    return CONSTANT if (numbers == numbers[0]).all() else None


def filled_sample(column: Column) -> list[str]:
    """Different cells from all over the column, as text."""
    distinct = column.encoded[0]
    step = max(1, len(distinct) // _SAMPLE)
    cells = distinct.take(np.arange(0, len(distinct), step)).to_pylist()
    return [
        text for cell in cells if cell is not None and (text := tidy(label(cell))) not in MISSING
    ]


# Enough common names to tell a column of people from one of places or products.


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
    """As in `Anna`, `Anna Berg`, `BERG, ANNA`, `anna.berg`, `A. Smith` or `Dr Berg`."""
    plain = unicodedata.normalize("NFKD", text[:100]).encode("ascii", "ignore").decode()
    parts = re.findall(r"[a-z]+", plain.lower())
    if not 1 <= len(parts) <= 4:
        return False
    has_family_name = len(parts) > 1 and (parts[0] in _TITLES or not _FAMILY.isdisjoint(parts))
    return has_family_name or parts[0] in _GIVEN or ("," in text and parts[-1] in _GIVEN)


# Columns that name people, accounts or records, told by their headers and their cells.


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
    if reader.may_be_numeric(column) and not holds_codes(column):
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
    ties, in_order = len(known) ** 2 / (2 * max(span, 1)), is_sorted(known)
    if len(distinct) == len(known) and _COUNTER.fullmatch(words(name)):
        return counts_rows(known) or (len(known) >= 10 and (in_order or ties > 3))
    if needs_header or says(name, AMOUNT) or name in ("x", "y", "z") or len(distinct) < MANY:
        return False
    if len(distinct) == len(known):
        are_years = low >= 1500 and low + span <= 2200
        are_ranks = low <= span / 10 and span < 3 * len(known) and not in_order
        is_numbering = (ties > 7 and not are_ranks) or np.ptp(np.diff(known)) == 0
        return bool(is_numbering and len(known) >= 50 and not are_years)
    if low >= max(10_000, 5 * span) and _are_consecutive(known):
        return True
    is_long = _common_width(distinct) >= 8 and not are_round(distinct)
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


# Columns that give the target away.


_SAMPLE_ROWS = 4_000
_FEWEST_ROWS = 12
# A column that makes under this share of the errors of a constant guess.
_NEARLY_NONE = 0.02
# Above 0 in fewer of an outcome's rows, a column may just be a sure sign of it.
_COMMON, _COMMON_IN_THE_RARER = 0.5, 0.25


def is_filled_afterwards(values: np.ndarray | pd.Categorical, y: pd.Series) -> bool:
    """Whether the column is filled for some outcomes and, far beyond chance, empty for others.

    A numeric target has two outcomes here: zero, as for no claim, and anything else.
    """
    filled = ~pd.isna(values)
    if filled.all() or not filled.any():
        return False
    outcomes = y.array.codes if is_nominal(y) else (y.to_numpy() != 0).astype(int)
    sizes = np.bincount(outcomes)
    rates = np.bincount(outcomes, filled) / np.maximum(sizes, 1)
    is_empty = (rates <= _NEARLY_NONE * rates.max()) & (sizes >= 5)
    share = sizes[is_empty].sum() / len(y)
    # Among many classes, one small class may well lack a measurement that the others have.
    if rates.max() < 0.1 or (len(sizes) > 2 and share < 0.25 and 2 * is_empty.sum() < len(sizes)):
        return False
    log_chance = np.count_nonzero(~is_empty[outcomes] & filled) * np.log1p(-share)
    log_chance_of_gaps = sizes[is_empty].sum() * np.log1p(-filled.mean())
    return bool(min(log_chance, log_chance_of_gaps) < np.log(1e-5))


def leak_note(X: pd.DataFrame, y: pd.Series) -> str | None:
    if X.shape[1] < 2 or len(y) < _FEWEST_ROWS:
        return None
    rng = np.random.default_rng(0)
    rows = rng.choice(len(y), min(len(y), _SAMPLE_ROWS), replace=False)
    target = _values(y)[rows]
    gives_away = _gives_class if is_nominal(y) else _gives_number
    leaks = [
        repr(name)
        for name, column in X.items()
        if gives_away(_values(column)[rows], is_nominal(column), target)
        or is_filled_afterwards(column.array, y)
    ]
    of_zeros = _note_of_zeros(X[[name for name in X if repr(name) not in leaks]], y)
    if not leaks:
        return of_zeros
    subject = f"{leaks[0]} alone" if len(leaks) == 1 else f"each of {listed(leaks, 4)}"
    note = (
        f"{subject} gives the target {y.name!r} away; if it is not known before the outcome, "
        "leave it out with --ignore."
    )
    return f"{note} Also, {of_zeros}" if of_zeros else note


def _note_of_zeros(X: pd.DataFrame, y: pd.Series) -> str | None:
    """An amount that is 0 until the outcome, such as a fee that only defaulters pay."""
    if is_nominal(y) and y.nunique() > 2:
        return None
    outcomes = y.array.codes if is_nominal(y) else y.to_numpy() != 0
    names = []
    for name, column in X.items():
        if not is_nominal(column) and column.min() == 0:
            is_above = column.to_numpy() > 0
            rates = pd.Series(is_above).groupby(outcomes).mean()
            is_rarer = np.mean(outcomes == rates.idxmax()) < 0.5
            is_common = rates.max() >= (_COMMON_IN_THE_RARER if is_rarer else _COMMON)
            if is_common and is_filled_afterwards(np.where(is_above, 1, np.nan), y):
                names.append(repr(name))
    if not names:
        return None
    subject = names[0] if len(names) == 1 else f"each of {listed(names, 4)}"
    return (
        f"{subject} is above 0 for one outcome alone, so it probably gives the target {y.name!r} "
        "away; if it is not known before the outcome, leave it out with --ignore."
    )


def _values(column: pd.Series) -> np.ndarray:
    return column.array.codes if is_nominal(column) else column.to_numpy()


def _gives_class(values: np.ndarray, nominal: bool, classes: np.ndarray) -> bool:
    """Whether each row has the class of its neighbour in the column's order."""
    counts = np.bincount(classes)
    guess_errors = len(classes) - counts.max()
    if guess_errors < _FEWEST_ROWS // 3:
        return False
    order = np.argsort(values, kind="stable")
    values, classes = values[order], classes[order]
    changes = classes[1:] != classes[:-1]
    tied = (values[1:] == values[:-1]) | (np.isnan(values[1:]) & np.isnan(values[:-1]))
    # One wrong row changes the class twice.
    allowed = 2 * _NEARLY_NONE * guess_errors
    if tied.mean() > 0.75 and changes[tied].sum() <= allowed * tied.mean():
        return bool(len(np.unique(values)) > 1)
    borders = min(np.count_nonzero(counts) - 1, changes[~tied].sum())
    return bool(not nominal and 4 * borders < len(classes) and changes.sum() - borders <= allowed)


def _gives_number(values: np.ndarray, nominal: bool, target: np.ndarray) -> bool:
    known = ~np.isnan(values)
    if nominal or known.mean() < 0.9 or np.ptp(values[known]) == 0 or np.ptp(target[known]) == 0:
        return False
    ranks = pd.DataFrame({"x": values[known], "y": target[known]}).rank().to_numpy()
    return bool(abs(np.corrcoef(ranks.T)[0, 1]) > 0.999)
