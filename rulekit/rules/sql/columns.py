"""A column of the user's table, read in SQL as `Feature.encode` reads it."""

import math
from collections.abc import Iterable, Sequence

from sqlglot import exp

from rulekit.rules.features import UNSEEN, Feature
from rulekit.rules.numbers import number
from rulekit.rules.sql.terms import Term, call, case, checked_text

SOURCE = "t"


def encoded(feature: Feature, missing: Sequence[str]) -> Term:
    """The number, or the category's position. The column may hold numbers or text."""
    # Without the table's alias, SQLite would take an absent column's name for a string.
    column = Term(exp.column(exp.to_identifier(checked_text(feature.name), quoted=True), SOURCE))
    text = call("TRIM", call("COALESCE", column, ""), " \t\xa0")
    fill = feature.code(feature.fill) if isinstance(feature.fill, str) else feature.fill
    if feature.categories is None:
        known = call("GLOB", "*[0-9]*", text) & ~text.among(_spellings(missing))
        return case((known, Term(exp.cast(column.node, "DOUBLE"))), otherwise=fill)
    codes = dict(feature.codes)
    for category, code in feature.codes.items():
        codes = dict.fromkeys(_spellings([category]), code) | codes
    gaps = text.among(s for s in _spellings(["", *missing]) if s not in codes)
    if len({category.casefold() for category in feature.codes}) == len(feature.codes):
        text = Term(exp.Collate(this=text.node, expression=exp.var("NOCASE")))
    unseen = fill if feature.unseen_is_missing else UNSEEN
    return case((gaps, fill), otherwise=case(*codes.items(), of=text, otherwise=unseen))


def _spellings(labels: Iterable[str]) -> list[str]:
    """The labels, and what a database makes of those that are numbers or truth values."""
    spellings = []
    for label in labels:
        spellings.append(label)
        stored = {"true": "1", "false": "0"}.get(label.lower(), label)
        try:
            value = float(stored)
        except ValueError:
            continue
        spellings += [number(value), repr(value)] if math.isfinite(value) else []
    return list(dict.fromkeys(spellings))
