"""Guessing what a column holds, from its header and its cells.

These checks find dates, free text, codes and constants, which would mislead a method if they were
read as plain numbers or categories. Ids are found in `identifiers.py`, and leaks in `leaks.py`.
"""

import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.columns.numbers import Numbers
from rulekit.data.dataset import is_nominal
from rulekit.data.notation import is_number
from rulekit.data.table import Column, holds
from rulekit.data.values import MISSING, label, tidy

# Headers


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


def header_words(name: str) -> str:
    """A header in lower case with spaces between its words, as from snake_case or camelCase."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"[\u0300-\u036f]", "", name))
    return " ".join(re.findall(r"[^\W_]+", parted.lower()))


def header_says(name: str, meaning: re.Pattern[str]) -> bool:
    return bool(meaning.search(header_words(name)))


# Cells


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


def why_text_is_unusable(column: Column) -> str | None:
    """The reason to set a text column aside, or None if it can serve as categories."""
    if holds_dates(column):
        return "dates"
    distinct, codes = column.encoded
    is_gap = pc.is_in(distinct, pc.cast(sorted(MISSING), distinct.type)).to_numpy(False)
    gaps = np.flatnonzero(is_gap | distinct.is_null().to_numpy(False))
    categories = len(distinct) - len(gaps)
    filled_rows = len(codes) - sum(np.count_nonzero(codes == gap) for gap in gaps.tolist())
    # A first column without a name usually holds row names, however few the rows are.
    fewest_rows = 3 if column.name == "column 1" else 10
    mostly_distinct = categories > 20 and 2 * categories > filled_rows
    all_distinct = categories == filled_rows and filled_rows >= fewest_rows
    if mostly_distinct or all_distinct:
        word_counts = [len(cell.split()) for cell in filled_sample(column)]
        return "free text" if word_counts and np.mean(word_counts) >= 3.5 else "an id"
    return f"over {MOST_CATEGORIES:,} categories" if categories > MOST_CATEGORIES else None


def are_dates(name: str, values: np.ndarray) -> bool:
    """Whether these numbers are dates.

    Digits such as 20240131 are. A spreadsheet's day numbers and Unix times lie in a range that
    amounts can have too, so they need a second sign: a header that speaks of time, sorted rows, or
    whole minutes.
    """
    known = values[np.isfinite(values) & (values > 0)]
    says_date = header_says(name, DATE)
    if not len(known) or known.min() <= 10_000 or (header_says(name, AMOUNT) and not says_date):
        return False
    distinct, is_named = np.unique(known), says_date or header_says(name, MOMENT)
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
    for second in (1, 1e3, 1e6, 1e9):  # seconds, milliseconds, microseconds, nanoseconds
        if first * second <= low and high < _SECOND_2040 * second:
            return is_named or is_sorted(known) or not (known % (60 * second)).any()
    return False


def is_sorted(values: np.ndarray) -> bool:
    """Whether nearly all steps from row to row go one way."""
    steps = np.sign(np.diff(values))
    return bool(abs(steps.sum()) > 0.9 * np.count_nonzero(steps))


def are_round(distinct: np.ndarray) -> bool:
    """Whether most of these numbers are multiples of 5, as prices and salaries are."""
    return bool(np.mean(distinct % 5 == 0) > 0.7)


def is_flat(values: np.ndarray) -> bool:
    """Whether the values are spread evenly, and not heaped about their mean.

    The middle half of uniform values spans half their range, and that of normal ones a quarter.
    """
    low, lower, upper, high = np.quantile(values, [0, 0.25, 0.75, 1])
    return bool(upper - lower > 0.36 * (high - low))


def counts_rows(values: np.ndarray) -> bool:
    """Whether the values are 0, 1, 2, ... or 1, 2, 3, ..."""
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def holds_dates(column: Column) -> bool:
    """Whether most cells are dates or times of day, written as text."""
    cells = filled_sample(column) if column.is_text else []
    return sum(len(c) < 50 and bool(_DATE.fullmatch(c)) for c in cells) > 0.8 * len(cells)


def are_typos(column: Column, found: Numbers, numbers: int) -> bool:
    """Whether the text among a column's numbers is a mistake, and not a category.

    It is if such cells are few, or if a few words stand among many different numbers. `more` among
    2 and 4 seats is a category. `numbers` counts the cells that are numbers.
    """
    strays = len(found.strays)
    if 9 * strays <= numbers or (strays <= 2 and numbers > strays):
        return True
    texts = len(np.unique(column.encoded[1][found.strays]))
    return numbers >= strays and texts <= 5 and len(pd.unique(found.values)) > 20


def ends_in_totals(X: pd.DataFrame) -> bool:
    """Whether the last row holds the sums of the rows above it, in the first 20 columns."""
    sums = 0
    for _, column in islice(X.items(), 20):
        if is_nominal(column) or np.isnan(last := column.iloc[-1]):
            continue
        above = column.to_numpy()[:-1]
        if not np.isclose(last, np.nansum(above), rtol=1e-6, atol=0):
            return False
        # A sum of few terms, or a zero, may match by chance.
        if last != 0 and np.count_nonzero(np.abs(above) > 0) > 3:
            sums += 1
    return sums > 1


def has_units(column: Column) -> bool:
    """Whether most cells are a number with a unit, such as `12 kg`."""
    cells = [cell for cell in column.sample(30) if cell]
    units = [found[1] for cell in cells if (found := _NUMBER_WITH_UNIT.fullmatch(cell[:50]))]
    # Unlike a unit, the letters of an id such as 7590-VHVEG differ from row to row.
    return len(units) > 0.8 * len(cells) and len(set(units)) <= max(1, len(units) // 3)


def holds_codes(column: Column) -> bool:
    """Whether some cell is a number with a leading zero, which makes the column's numbers codes."""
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


def why_uninformative(values: np.ndarray | pd.Categorical) -> str | None:
    """Gives "empty" or "constant" for such a column, and else None.

    A column with one value in some rows and nothing in the others is not constant.
    """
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
