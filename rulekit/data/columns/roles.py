"""What a column's cells give away: ids, free text, dates, constants, slips and sums."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulekit.data.columns.headers import AMOUNT, DATE, MOMENT, says
from rulekit.data.columns.numbers import Numbers
from rulekit.data.dataset import is_nominal
from rulekit.data.notation import is_number
from rulekit.data.spelling import MISSING, tidy
from rulekit.data.table import Column, holds
from rulekit.labels import label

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
