"""A column of the user's table, read in SQL as `Feature.encode` reads it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rulekit.categories import CategoryTables, folded, plain_number
from rulekit.rules.conditions import Condition
from rulekit.rules.features import UNSEEN, Feature
from rulekit.rules.sql.dialects import Dialect
from rulekit.rules.sql.terms import Operand, Term, call, case


@dataclass(frozen=True)
class Source:
    """The table that a query reads, and how its cells may be spelt.

    `gaps` mean an empty cell as they are spelt, and `no_number` among numbers in any letter case.
    For a column, `missing` has the user's further words for that, `headers` its name in the table
    if that differs, and `spellings` the cells that stand for a category or (None) for an empty
    cell. In the `lenient` ones any text counts as empty. `demands` say what the table must hold,
    and `taken` names its columns, as far as they are known.
    """

    table: str = "data"
    gaps: Sequence[str] = ("",)
    no_number: Sequence[str] = ("",)
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    spellings: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    lenient: Collection[str] = ()
    demands: Sequence[str] = ()
    taken: Collection[str] = ()


class ColumnReader:
    """The column may hold numbers, text or truth values."""

    def __init__(self, feature: Feature, source: Source, dialect: Dialect) -> None:
        self._feature, self._source, self._dialect = feature, source, dialect
        self._column = dialect.column(source.headers.get(feature.name, feature.name))
        self._spellings = source.spellings.get(feature.name, {})
        self._missing = source.missing.get(feature.name, ())

    def number(self) -> Term:
        """The number, or the category's position."""
        feature = self._feature
        if feature.positions:
            positions = {name: position for position, name in enumerate(feature.positions)}
            return self._by_category(positions, feature.fill, feature.fill)
        if isinstance(feature.fill, str) or feature.nominal:
            fill = feature.codes.get(str(feature.fill)) if feature.fill is not None else None
            unseen = fill if feature.unseen_is_missing else UNSEEN
            return self._by_category(feature.codes, fill, unseen)
        value = self._dialect.number(self._column)
        for code in dict.fromkeys(plain_number(word.replace(",", ".")) for word in self._missing):
            value = value if code is None else call("NULLIF", value, code)
        return value if feature.fill is None else call("COALESCE", value, feature.fill)

    def is_readable(self) -> Term | None:
        """False for a cell that `predict` refuses, such as infinity. None if there is no such."""
        if self._feature.cell_categories or self._feature.name in self._source.lenient:
            return None
        typed = (word.encode().lower().decode() for word in (*self._missing, *self._spellings))
        gaps = dict.fromkeys([*self._source.no_number, *map(str.strip, typed)])
        text = self._dialect.lowered(self._dialect.text(self._column))
        return case((self._dialect.has_number(self._column), True), otherwise=text.among(gaps))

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
        """`CategoryTables.find` in SQL, without the keys on which the next look-up agrees."""
        tables = CategoryTables(
            self._feature.cell_categories or (), self._spellings, self._missing, self._source.gaps
        )

        def value(name: str | None) -> Operand:
            return empty if name is None else values.get(name, unseen)

        numbers = {key: value(name) for key, name in tables.numbers.items()}
        numbers = {key: own for key, own in numbers.items() if own != unseen}
        folds = {key: value(name) for key, name in tables.folded.items()}
        folds = {key: own for key, own in folds.items() if own != unseen or numbers}
        exact = {key: value(name) for key, name in tables.exact.items() if name is not None}
        gaps = [key for key, name in tables.exact.items() if name is None]

        dialect, text = self._dialect, self._dialect.text(self._column)
        found = case(*numbers.items(), of=dialect.number(self._column), otherwise=unseen)
        found = case(*folds.items(), of=dialect.folded(text), otherwise=found)
        shadowed = {key for key in exact if numbers or folded(key) in folds}
        exact = {key: own for key, own in exact.items() if own != unseen or key in shadowed}
        found = case(*exact.items(), of=text, otherwise=found)
        if empty == unseen and not any(folded(gap) in folds for gap in gaps):
            return found
        return case((text.among(gaps), empty), otherwise=found)
