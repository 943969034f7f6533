"""The column to predict, and the mistakes that people make in choosing it."""

import difflib
import re

import numpy as np
import pandas as pd

from rulekit.data import table
from rulekit.data.columns.guessing import holds_dates
from rulekit.data.notation import is_number
from rulekit.data.table import Column, Declared, shown
from rulekit.errors import InputError
from rulekit.presentation.wording import counted

MOST_NUMERIC_CLASSES = 100
_OTHER_TARGET = "choose another with --target"
_CLASS_NAME = re.compile(
    r"(class|label|category|code|type|letter|digit|cluster|species)[ _]?(id)?$"
)


def is_quantity(name: str, values: np.ndarray) -> bool:
    """Whether a numeric target has many values, which are not the codes of classes."""
    distinct, counts = np.unique(values, return_counts=True)
    mostly_distinct = len(distinct) > max(5, len(values) / 2)
    if len(distinct) <= 10:
        return mostly_distinct and bool((distinct % 1).any() or distinct[-1] > 20)
    if mostly_distinct or (distinct % 1).any() or len(distinct) > MOST_NUMERIC_CLASSES:
        return True
    if _CLASS_NAME.search(name.lower()):
        return False
    # Codes run from 0 or 1 without a gap. So do counts, but those thin out towards one end.
    numbered = distinct[0] in (0, 1) and np.ptp(distinct) == len(distinct) - 1
    even = len(distinct) <= 50 and counts.min() >= counts.mean() / 4
    return not (numbered and even)


def require_declared_class(column: Column, declared: Declared | None) -> None:
    """Refuse to take the last column as classes if its file declares another type for it."""
    if isinstance(declared, str):
        regression = ", or give --task regression" if declared in ("numeric", "duration") else ""
        raise InputError(
            f"{column.source}: the last column, {column.name!r}, is declared {declared}, so it is "
            f"no class; name the class with --target{regression}."
        )


def require_few_values(column: Column) -> None:
    """Refuse far too many classes early, before a million distinct cells are made into labels."""
    count = len(column.encoded[0])
    if count > 10 * table.CLASSES:
        _refuse_many(column, count, all(is_number(str(cell)) for cell in column.sample(20) if cell))


def require_classes(column: Column, classes: pd.Categorical, stated_nominal: bool) -> None:
    """Refuse a target with one class, too many, or dates for classes.

    `stated_nominal` means that the user or the format says it is nominal, so only the limit holds.
    """
    names, place = list(classes.categories), f"{column.source}: the target {column.name!r}"
    count, rows = len(names), len(classes)
    if count < 2:
        raise InputError(f"{place} has only the class {names[0]!r}; {_OTHER_TARGET}.")
    numeric = sum(map(is_number, names)) > 0.9 * count
    if count > table.CLASSES:
        _refuse_many(column, count, numeric)
    if stated_nominal:
        return
    fractions = numeric and sum("." in name or "," in name for name in names) > count / 2
    if fractions:
        most = 10
    elif numeric:
        most = MOST_NUMERIC_CLASSES
    else:
        most = table.CLASSES
    if count > min(most, max(20, rows // 2)):
        _refuse_many(column, count, numeric)
    if holds_dates(column):
        raise InputError(f"{place} holds dates; {_OTHER_TARGET}.")


def typo_note(name: str, classes: pd.Categorical) -> str | None:
    """A note on a class of a row or two whose name is nearly that of a common class."""
    counts = classes.value_counts()
    common = {_letters(label): label for label in counts.index[counts > 4]}
    for label in counts.index[counts <= 2][:20]:
        letters = _letters(label)
        # Class 1 and Class 2 are alike on purpose.
        if letters and re.findall(r"\d", label) == re.findall(r"\d", common.get(letters, label)):
            for close in difflib.get_close_matches(letters, common, n=1, cutoff=0.8):
                return (
                    f"in {name!r}, {shown(label)} ({counted(counts[label], 'row')}) is a class of "
                    f"its own; correct it if it means {shown(common[close])}."
                )
    return None


def _letters(label: str) -> str:
    return "".join(filter(str.isalpha, label[:100].casefold()))


def require_spread(column: Column, values: np.ndarray) -> None:
    """Refuse a numeric target that is constant."""
    if values.min() == values.max():
        raise InputError(
            f"{column.source}: the target {column.name!r} is always {values[0]:g}; {_OTHER_TARGET}."
        )


def _refuse_many(column: Column, count: int, numeric: bool) -> None:
    remedy = _OTHER_TARGET
    if numeric:
        regression = "to predict a number give --task regression (`task: regression` in a config)"
        remedy = f"{regression}, or {remedy}"
    if count > table.CLASSES:
        last = f"the limit is {table.CLASSES:,} classes"
    else:
        last = "--nominal takes them as classes"
    raise InputError(
        f"{column.source}: the target {column.name!r} has {count:,} different "
        f"{'numbers' if numeric else 'values'}, too many for classes; {remedy} ({last})."
    )
