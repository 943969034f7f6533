"""A column of the user's table, read in SQL as `Feature.encode` reads it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rulekit.rules.conditions import Condition
from rulekit.rules.features import UNSEEN, Feature
from rulekit.rules.numbers import number
from rulekit.rules.sql.dialects import BLANKS, Dialect
from rulekit.rules.sql.terms import Operand, Term, call, case


@dataclass(frozen=True)
class Source:
    """The table that a query reads, and how its cells may be spelt.

    `gaps` mean an empty cell as they are spelt, and `missing` in any letter case. For a column,
    `headers` has its name in the table if that differs, `spellings` the cells that stand for a
    category or (None) for an empty cell, and `demands` what it must hold for the query to be right.
    """

    table: str = "data"
    gaps: Sequence[str] = ("",)
    missing: Sequence[str] = ()
    headers: Mapping[str, str] = field(default_factory=dict)
    spellings: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    demands: Sequence[str] = ()


class ColumnReader:
    """The column may hold numbers or text."""

    def __init__(self, feature: Feature, source: Source, dialect: Dialect) -> None:
        self._feature, self._source, self._dialect = feature, source, dialect
        self._column = dialect.column(source.headers.get(feature.name, feature.name))
        self._spellings = source.spellings.get(feature.name, {})

    def number(self) -> Term:
        """The number, or the category's position."""
        feature = self._feature
        if isinstance(feature.fill, str) or feature.nominal:
            fill = feature.codes.get(str(feature.fill)) if feature.fill is not None else None
            unseen = fill if feature.unseen_is_missing else UNSEEN
            return self._by_category(feature.codes, fill, unseen)
        known = self._dialect.has_number(self._column)
        missing = [s for s in self._source.missing if any(map(str.isdigit, s))]
        if words := [spelling for spelling in missing if _number_in(spelling) is None]:
            known &= ~call("LOWER", self._dialect.text(self._column)).among(_lowered(words))
        value = self._dialect.number(self._column)
        for code in dict.fromkeys(map(_number_in, missing)):
            value = value if code is None else call("NULLIF", value, code)
        value = case((known, value), otherwise=None)
        return value if feature.fill is None else call("COALESCE", value, feature.fill)

    def category(self, conditions: Sequence[Condition]) -> Term:
        """The category's name, as far as `conditions` tell it from a new one."""
        feature = self._feature
        empty = np.nan if feature.fill is None else feature.code(str(feature.fill))
        codes = np.array([*feature.codes.values(), empty, UNSEEN], dtype=float)
        if feature.unseen_is_missing:
            codes[-1] = empty
        degrees = np.array([condition.degree(codes, feature) for condition in conditions])
        *named, empty_differs, _ = (degrees != degrees[:, -1:]).any(axis=0)
        other = "(other)"
        while other in feature.codes:
            other = f"({other})"
        unseen = feature.fill if feature.unseen_is_missing else other
        names = {name: name for name, differs in zip(feature.codes, named, strict=True) if differs}
        return self._by_category(names, feature.fill if empty_differs else unseen, unseen)

    def _by_category(self, values: Mapping[str, Operand], empty: Operand, unseen: Operand) -> Term:
        codes, text = self._feature.codes, self._dialect.text(self._column)
        any_case = len({category.casefold() for category in codes}) == len(codes)
        meanings: dict[str, str | None] = dict.fromkeys(_stored(self._source.missing))
        meanings |= {spelling: name for name in codes for spelling in _stored([name])}
        meanings |= {raw.strip(BLANKS): name for raw, name in self._spellings.items()}
        meanings |= {name: name for name in codes}
        branches: dict[str, Operand] = {}
        gaps = [gap for gap in self._source.gaps if gap not in codes]
        for spelling, name in meanings.items():
            value = empty if name is None else values.get(name, unseen)
            if value != unseen and spelling not in gaps:
                branches |= dict.fromkeys(_lowered([spelling]) if any_case else [spelling], value)
        key = call("LOWER", text) if any_case else text
        known = case(*branches.items(), of=key, otherwise=unseen)
        shadowed = any(gap.lower() in branches for gap in gaps)
        if empty == unseen and not shadowed:
            return known
        return case((text.among(gaps), empty), otherwise=known)


def _lowered(texts: Iterable[str]) -> list[str]:
    """Some databases lower ASCII letters alone, and others all."""
    forms = ((text.lower(), text.encode().lower().decode()) for text in texts)
    return list(dict.fromkeys(form for both in forms for form in both))


def _stored(labels: Iterable[str]) -> list[str]:
    """The labels, and what a database makes of those that are numbers or truth values."""
    spellings = []
    for label in labels:
        value = _number_in({"true": "1", "false": "0"}.get(label.lower(), label))
        spellings += [label] if value is None else [label, number(value), repr(value)]
    return list(dict.fromkeys(spellings))


def _number_in(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None
