"""A rule set as one SQL query, which reads the user's cells as `rulekit predict` does."""

import textwrap
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from rulekit.data.values import CategoryTables, folded, plain_number
from rulekit.errors import InputError, suggest
from rulekit.evaluation.decision import SLACK, Calibration
from rulekit.presentation.wording import escaped
from rulekit.rules.combinations.base import SqlAnswer
from rulekit.rules.conditions import Condition
from rulekit.rules.features import UNSEEN, Feature, interval_names
from rulekit.rules.rule_set import RuleSet
from rulekit.rules.scorecard.reasons import Details
from rulekit.rules.sql.query import DIALECTS, Dialect, Query
from rulekit.rules.sql.terms import (
    Column,
    Operand,
    Term,
    as_real,
    call,
    case,
    every,
    greatest,
    total,
)


@dataclass(frozen=True)
class Source:
    """The table that a query reads, and how its cells may be spelt."""

    table: str = "data"
    # Texts that mean an empty cell, exactly as they are spelt.
    gaps: Sequence[str] = ("",)
    # Texts that mean an empty cell in a numeric column, in any letter case.
    no_number: Sequence[str] = ("",)
    # For each column, the user's further words for an empty cell.
    missing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # For each column, its name in the table if that differs.
    headers: Mapping[str, str] = field(default_factory=dict)
    # For each column, the texts that stand for a category or (None) for an empty cell.
    spellings: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    # The numeric columns in which any text counts as an empty cell.
    lenient: Collection[str] = ()
    # Sentences on what the table must hold, for the comment above the query.
    demands: Sequence[str] = ()
    # The names of the table's columns, as far as they are known.
    taken: Collection[str] = ()


class ColumnReader:
    """`Feature.encode` in SQL, for a column that may hold numbers, text or truth values."""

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
            if code is not None:
                value = call("NULLIF", value, code)
        return value if feature.fill is None else call("COALESCE", value, feature.fill)

    def is_readable(self) -> Term | None:
        """False for a cell that `predict` refuses, such as infinity. None if it refuses none."""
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
        """`CategoryTables.find` in SQL: a cell is looked up as typed, then folded, then as a
        number.

        To keep the query short, a key is left out where the next look-up gives the same value.
        """
        tables = CategoryTables(
            self._feature.cell_categories or (), self._spellings, self._missing, self._source.gaps
        )

        def value(name: str | None) -> Operand:
            return empty if name is None else values.get(name, unseen)

        numbers = {key: value(name) for key, name in tables.numbers.items()}
        numbers = {key: result for key, result in numbers.items() if result != unseen}
        folds = {key: value(name) for key, name in tables.folded.items()}
        folds = {key: result for key, result in folds.items() if result != unseen or numbers}
        exact = {key: value(name) for key, name in tables.exact.items() if name is not None}
        gaps = [key for key, name in tables.exact.items() if name is None]

        dialect, text = self._dialect, self._dialect.text(self._column)
        found = case(*numbers.items(), of=dialect.number(self._column), otherwise=unseen)
        found = case(*folds.items(), of=dialect.folded(text), otherwise=found)
        shadowed = {key for key in exact if numbers or folded(key) in folds}
        exact = {
            key: result for key, result in exact.items() if result != unseen or key in shadowed
        }
        found = case(*exact.items(), of=text, otherwise=found)
        if empty == unseen and not any(folded(gap) in folds for gap in gaps):
            return found
        return case((text.among(gaps), empty), otherwise=found)


# A step has a column for each rule, condition or class, and SQLite allows 2,000.
MOST_COLUMNS = 1_900
MOST_TERMS = 50_000

_ASSUMPTIONS = (
    "Numeric columns must hold plain numbers, such as -12.5, or text that spells them so. "
    "A row with anything else there gets NULL for its answer. NULL is an empty cell."
)


def rules_as_sql(
    rules: RuleSet,
    source: Source | None = None,
    dialect: str = "sqlite",
    *,
    proba: bool = False,
    details: Details | None = None,
) -> str:
    """All columns of the table, `prediction` and, with `proba`, `probability_CLASS`."""
    source = source or Source()
    dialect = str(dialect).casefold()
    if dialect not in DIALECTS:
        raise InputError(f"no SQL dialect {dialect!r}; {suggest(dialect, DIALECTS)}")
    if proba and not rules.priors:
        raise InputError("a regression has no probabilities; ask for its predictions alone.")
    database = DIALECTS[dialect]()
    _require_small_enough(rules)
    _require_distinct(rules.features_by_name, database)
    query, readable = _reading(rules, source, database)
    answer = rules.combination.sql(rules, query)
    if rules.share_factors:
        pairs = zip(answer.probabilities, rules.share_factors, strict=True)
        products = query.step("corrected", (share * factor for share, factor in pairs))
        answer = answer._replace(probabilities=[share / total(products) for share in products])
    if rules.calibration:
        calibrated = _calibrated(rules.calibration, query, answer.probabilities)
        answer = answer._replace(probabilities=calibrated)
    outputs = {"prediction": _decided(rules, query, answer)}
    if proba:
        for name, probability in zip(rules.outcomes, answer.probabilities, strict=True):
            outputs[f"probability_{name}"] = as_real(probability)
    if details:
        outputs |= details.sql(query)
    notes = [f"For {database.title}. {_ASSUMPTIONS}", *source.demands, rules.calibration_sentence]
    taken = {name.casefold() for name in source.taken}
    for name in [name for name in outputs if name.casefold() in taken]:
        outputs = {f"model_{name}" if key == name else key: term for key, term in outputs.items()}
        notes.append(f"The table has its own {name!r}, so the query's is 'model_{name}'.")
        warnings.warn(notes[-1], stacklevel=2)
    _require_distinct(outputs, database)
    if readable:
        outputs = {name: case((readable, term), otherwise=None) for name, term in outputs.items()}
    lines = (line for note in notes for line in textwrap.wrap(escaped(note), 97))
    return "".join(f"-- {line}\n" for line in lines) + query.text(outputs)


def _reading(rules: RuleSet, source: Source, dialect: Dialect) -> tuple[Query, Term | None]:
    """A query that has read the columns, and whether a row's numbers could be read."""
    checks: list[Term] = []
    query = Query(source.table, dialect, faint=any(c.has_tails for c in rules.conditions))
    conditions = defaultdict(list)
    for condition in rules.conditions:
        conditions[condition.feature].append(condition)
    for feature in rules.used_features:
        if feature.cuts is None:
            reader = ColumnReader(feature, source, dialect)
            category = reader.category(conditions[feature.name]) if feature.nominal else None
            query.read(feature.name, reader.number(), category)
        else:
            uncut = Feature(feature.name, positions=feature.positions)
            reader = ColumnReader(uncut, source, dialect)
            query.columns[feature.name] = _in_intervals(feature, reader.number(), query)
        if check := reader.is_readable():
            checks.append(check)
    return query, query.cell("readable", every(checks)) if checks else None


def _in_intervals(feature: Feature, cell: Term, query: Query) -> Column:
    """`as_intervals` in SQL: the position and the name of the interval that holds the cell."""
    x, names = Column(query.cell(feature.name, cell)), interval_names(feature.cuts or ())
    if feature.unseen_is_missing:
        names = [name if name in feature.codes else str(feature.fill) for name in names]

    def chosen(values: list[Operand], empty: Operand) -> Term:
        below = zip((x <= cut for cut in feature.cuts or ()), values, strict=False)
        return case((x.is_empty, empty), *below, otherwise=values[-1])

    positions: list[Operand] = [feature.codes.get(name, UNSEEN) for name in names]
    both = chosen(positions, feature.codes.get(str(feature.fill))), chosen([*names], feature.fill)
    return Column(*query.step("interval", both))


def _calibrated(
    calibration: Calibration, query: Query, probabilities: Sequence[Term]
) -> list[Term]:
    """`Calibration.apply` in SQL."""
    logs = (call("LN", as_real(share) + calibration.smoothing) for share in probabilities)
    pairs = zip(logs, calibration.intercepts, strict=True)
    scores = query.step("calibrated_score", (log * calibration.slope + b for log, b in pairs))
    best = query.value("best_calibrated_score", greatest(scores))
    powers = query.step("calibrated", (call("EXP", score - best) for score in scores))
    whole = query.value("all_calibrated", total(powers))
    return [power / whole for power in powers]


def _decided(rules: RuleSet, query: Query, answer: SqlAnswer) -> Term:
    """`Decision.choose` in SQL."""
    positive, threshold = rules.decision.positive, rules.decision.threshold
    if not rules.priors:
        return as_real(answer.prediction)
    if threshold is None or answer.decided:
        return answer.prediction
    shares = dict(zip(rules.outcomes, query.step("probability", answer.probabilities), strict=True))
    reached = shares.pop(str(positive)) >= threshold - SLACK
    if len(shares) < 2:
        return case((reached, positive), otherwise=next(iter(shares), positive))
    # The rules' own answer settles ties, unless corrected probabilities favour another class.
    rules_answer = positive if rules.decides_on_corrected else answer.prediction
    likeliest = query.value("likeliest", rules_answer)
    best = query.value("best_other", greatest(shares.values()))
    others = ((share >= best, name) for name, share in shares.items())
    return case(
        (reached, positive), (~likeliest.equals(positive), likeliest), *others, otherwise=None
    )


def _require_small_enough(rules: RuleSet) -> None:
    terms = sum(rule.size + sum(map(bool, rule.consequent)) for rule in rules)
    for count, what, limit in (
        (len(rules), "rules", MOST_COLUMNS),
        (len(rules.conditions), "different conditions", MOST_COLUMNS),
        (len(rules.outcomes), "classes", MOST_COLUMNS),
        (terms, "conditions and class shares in all", MOST_TERMS),
    ):
        if count > limit:
            raise InputError(
                f"the model has {count:,} {what}, and the SQL form takes {limit:,}; "
                "use `rulekit predict`, or fit a smaller model."
            )


def _require_distinct(names: Iterable[str], dialect: Dialect) -> None:
    seen: dict[bytes, str] = {}
    for name in names:
        # Like SQLite, bytes.lower folds ASCII letters alone.
        other = seen.setdefault(name.encode().lower()[: dialect.longest_name], name)
        if other != name:
            raise InputError(
                f"SQL can't tell column {other!r} from {name!r}; rename one and fit again."
            )
