"""A column of dates as points in time, in seconds since 1970."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from rulekit.data.columns.numbers import NumberReader
from rulekit.data.table import Column
from rulekit.data.values import label, tidy
from rulekit.errors import InputError

# In English and German.
_MONTHS = "jan feb m[aä]r apr ma[yi] jun jul aug sep o[ck]t nov de[cz]"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
_CLOCK = (
    r"(?:(?:t|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?"
    r"(?P<half>[ap])?(?:\.?m\.?)? ?(?:z|utc|gmt|(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_CELL = re.compile(rf"^(?:{_WEEKDAY})?(?P<day>.*?){_CLOCK}$")
_TIME_WITH_OFFSET = re.compile(
    r"(?i)((?:\dt\d+|:\d\d)(?:[.,]\d+)?(?: ?[ap]\.?m\.?)?) ?[-+]\d\d(?::?\d\d)?$"
)
# A spreadsheet counts days from the end of 1899.
_DAY, _SERIAL_OF_1970 = 86_400, 25_569
# A year of two digits up to this is of the 21st century.
_LAST_SHORT_YEAR = 49


def read_times(column: Column, numbers: NumberReader, *, calendar: bool = False) -> np.ndarray:
    """Each row's time in seconds, or NaN for an empty cell.

    Numbers that are no dates, such as a visit's number, are returned as they are, since they still
    order the rows. With `calendar` they are refused, and a time keeps the day that is written,
    whatever its time zone.
    """
    distinct, codes = column.encoded
    texts = pd.Series([label(cell) for cell in distinct.to_pylist()], dtype=object).str.strip()
    filled = np.array([len(t) > 7 or not numbers.is_gap(t, column.name) for t in texts], dtype=bool)
    seconds, texts = np.full(len(texts), np.nan), texts[filled]

    def refusal(place: int, problem: str) -> InputError:
        return InputError(f"{column.cell(int(np.argmax(codes == place)))} {problem}.")

    values = pd.to_numeric(texts, errors="coerce")
    if len(texts) and values.notna().all():
        found = _of_numbers(values)
        if found is None and calendar:
            raise refusal(texts.index[0], "is no date; name a column of dates or of years")
        found = values if found is None else found
    else:
        if calendar:
            texts = texts.str.replace(_TIME_WITH_OFFSET, r"\1", regex=True)
        found = _seconds(pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce"))
        if found.isna().any():
            try:
                found = found.fillna(_of_texts(texts[found.isna()]))
            except _Ambiguous as doubt:
                raise refusal(*doubt.args) from None
    if found.isna().any():
        raise refusal(found.isna().idxmax(), "is no date; write it like 2024-01-31, or empty it")
    seconds[filled] = found
    return seconds[codes]


class _Ambiguous(Exception):
    """Day and month can't be told apart. The arguments are the cell's place and the problem."""


def _seconds(dates: pd.Series) -> pd.Series:
    return (dates - pd.Timestamp(0, unit="s", tz=dates.dt.tz)).dt.total_seconds()


def _of_numbers(values: pd.Series) -> pd.Series | None:
    """Digits as in 20240131, a spreadsheet's day numbers or Unix times, as seconds; else None."""
    low, high = values.min(), values.max()
    digits = values.map("{:.0f}".format)
    forms = {4: "%Y", 6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
    form = forms.get(len(digits.iloc[0]))
    if form and not (values % 1).any() and digits.str.match("1[89]|2[01]").all():
        dates = pd.to_datetime(digits, format=form, errors="coerce")
        if dates.notna().all():
            return _seconds(dates)
    if low > 10_000 and high < 80_000:
        return (values - _SERIAL_OF_1970) * _DAY
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 * per_second <= low and high <= 5e9 * per_second:
            return values / per_second
    return None


def _of_texts(texts: pd.Series) -> pd.Series:
    """Dates in other forms than ISO 8601, as seconds. NaN for a cell that is no date."""
    parts = texts.map(tidy).str.casefold().str.extract(_CELL)
    days = parts["day"].drop_duplicates()
    day_first = _is_day_first(days.items())
    iso = {day: _iso_day(day, day_first) for day in days}
    start = _seconds(pd.to_datetime(parts["day"].map(iso), format="%Y-%m-%d", errors="coerce"))
    clock = (
        parts.drop(columns=["day", "half"])
        .fillna("0")
        .map(lambda text: float(text.replace(",", ".")))
    )
    hours_of_am_or_pm = clock["hour"] % 12 + np.where(parts["half"] == "p", 12, 0)
    hours = clock["hour"].where(parts["half"].isna(), hours_of_am_or_pm)
    zone = 60 * clock["zone"] + np.sign(clock["zone"]) * clock["zone_minute"]
    return start + 3600 * hours + 60 * (clock["minute"] - zone) + clock["second"]


def _numeric_date(text: str) -> tuple[int, int, str] | None:
    """The parts of a date such as 3/4/2024: day and month in either order, and the year."""
    found = re.fullmatch(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d\d|\d{4})", text)
    return (int(found[1]), int(found[2]), found[3]) if found else None


def _is_day_first(days: Iterable[tuple[int, str]]) -> bool:
    """Whether 3/4/2024 is the third of April. Some cell must settle it, by a number over 12."""
    dates = {place: parts for place, day in days if (parts := _numeric_date(day))}
    day_first = [place for place, (first, _, _) in dates.items() if first > 12]
    month_first = [place for place, (_, second, _) in dates.items() if second > 12]
    remedy = "write the dates like 2024-01-31"
    if day_first and month_first:
        problem = f"has day and month in another order than an earlier row; {remedy}"
        raise _Ambiguous(max(day_first[0], month_first[0]), problem)
    if not day_first and not month_first:
        for place, (first, second, _) in dates.items():
            if first != second:
                raise _Ambiguous(place, f"may have the day or the month first; {remedy}")
    return bool(day_first)


def _iso_day(text: str, day_first: bool) -> str | None:
    """A day as 2024-01-31, or None. A month or a quarter stands for its first day."""
    year: str | int
    if parts := _numeric_date(text):
        first, second, year = parts
        day, month = (first, second) if day_first else (second, first)
    elif quarter := re.fullmatch(r"(\d{4})[- ]?q([1-4])|q([1-4])[- /]?(\d{4})", text):
        year = quarter[1] or quarter[4]
        month, day = 3 * int(quarter[2] or quarter[3]) - 2, 1
    else:
        numbers = re.findall(r"\d+", text)
        months = enumerate(_MONTHS.split(), 1)
        named_month = next((number for number, name in months if re.search(name, text)), None)
        if len(numbers) not in ((1, 2) if named_month else (2, 3)):
            return None
        year = numbers.pop(0 if len(numbers[0]) == 4 else -1)
        if len(year) != 4 and not (named_month and len(year) == 2):
            return None
        month = named_month or int(numbers.pop(0))
        day = int(numbers[0]) if numbers else 1
    if len(year) == 2:
        year = int(year) + (2000 if int(year) <= _LAST_SHORT_YEAR else 1900)
    return f"{year}-{month:02}-{day:02}"
