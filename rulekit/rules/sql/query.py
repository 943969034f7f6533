"""A query as a chain of steps, each of which computes named values from the earlier ones.

`Query` builds the chain, and a `Dialect` writes it as one database needs it.
"""

import csv
import string
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.generator import Generator

from rulekit.data.values import INNER_BLANKS, NUMBER, OUTER_BLANKS
from rulekit.errors import InputError
from rulekit.rules.sql.terms import Column, Operand, Term, as_real, call, case, identifier, node

# sqlglot's Select for each step, by name. The first reads the user's row, and the last is unnamed.
Steps = dict[str, Any]


class Dialect(ABC):
    """What differs between the databases. A new one is a subclass and a line in DIALECTS."""

    name: ClassVar[str]
    title: ClassVar[str]
    # The most values that one step may hold.
    widest: ClassVar[int]
    # The bytes of a name that count.
    longest_name: ClassVar[int | None] = None
    row = "t"

    @abstractmethod
    def select(self, table: Any, steps: Steps, answer: Any) -> Any:
        """The columns of `table`, and beside them those that the Select `answer` computes."""

    def rewritten(self, tree: Any, *, faint: bool) -> Any:
        """An expression, as this database must have it. `faint` says that values can be tiny."""
        return tree

    def column(self, name: str) -> Term:
        # Without the table's alias, SQLite would take an absent column's name for a string.
        return Term(exp.column(identifier(name), self.row))

    def characters(self, text: str) -> Term:
        """By their codes, since they are invisible."""
        parts: list[Any] = [exp.Chr(expressions=[node(ord(character))]) for character in text]
        return Term(reduce(lambda a, b: exp.DPipe(this=a, expression=b), parts))

    def text(self, column: Term) -> Term:
        return call("TRIM", call("COALESCE", _as_text(column), ""), self.characters(OUTER_BLANKS))

    def lowered(self, text: Term) -> Term:
        """Only the letters A to Z, whatever the database's locale."""
        return call("TRANSLATE", text, string.ascii_uppercase, string.ascii_lowercase)

    def folded(self, text: Term) -> Term:
        """`data.values.folded` in SQL."""
        for blank in INNER_BLANKS:
            text = call("REPLACE", text, blank if blank == " " else self.characters(blank), "")
        return call("RTRIM", self.lowered(text), ".")

    def has_number(self, column: Term) -> Term:
        pattern = node(f"^ *{NUMBER} *$")
        return Term(exp.RegexpLike(this=_as_text(column).node, expression=pattern))

    def number(self, column: Term) -> Term:
        """NULL unless the cell is a finite number."""
        # Through its text, a 4-byte 0.1 becomes 0.1, and not 0.10000000149.
        return case((self.has_number(column), as_real(_as_text(column))), otherwise=None)


class SQLite(Dialect):
    name, title, widest = "sqlite", "SQLite 3.35 or later", 2000

    def select(self, table: Any, steps: Steps, answer: Any) -> Any:
        outputs = answer.expressions
        for name, step in steps.items():
            # The offset stops SQLite from pasting a step into the next, to compute it at every use.
            answer.with_(name, step.limit(1, copy=False).offset(0, copy=False), copy=False)
        whole = exp.select(f"{self.row}.*").from_(table)
        values = [Term(output.this) for output in outputs]
        if len(values) == 1:
            answer.set("expressions", [values[0].node])
            return whole.select(answer.subquery(outputs[0].alias, copy=False), copy=False)
        # A subquery gives one value, and SQLite has no lateral join, so they travel as JSON.
        groups = (call("JSON_ARRAY", *values[at : at + 100]) for at in range(0, len(values), 100))
        answer.set("expressions", [call("JSON_ARRAY", call("JSON_ARRAY", *groups)).node])
        each = call("JSON_EACH", Term(answer.subquery(copy=False))).node
        for n, output in enumerate(outputs):
            value = call(
                "JSON_EXTRACT", Term(exp.column("value", "answer")), f"$[{n // 100}][{n % 100}]"
            )
            whole.select(exp.Alias(this=value.node, alias=output.args["alias"]), copy=False)
        return whole.join(
            exp.Table(this=each).as_("answer", copy=False), join_type="cross", copy=False
        )

    def rewritten(self, tree: Any, *, faint: bool) -> Any:
        for function in tree.find_all(exp.Anonymous):
            function.set(
                "this", {"LEAST": "MIN", "GREATEST": "MAX"}.get(function.name, function.name)
            )
        return tree

    def characters(self, text: str) -> Term:
        return call("CHAR", *map(ord, text))

    def lowered(self, text: Term) -> Term:
        return call("LOWER", text)

    def has_number(self, column: Term) -> Term:
        """Beside a number, text is compared as a number only if it spells one."""
        text = call("TRIM", column)
        return as_real(text).equals(text)

    def number(self, column: Term) -> Term:
        return case((self.has_number(column), as_real(column)), otherwise=None)


class PostgreSQL(Dialect):
    name, title, widest, longest_name = "postgres", "PostgreSQL 12 or later", 1600, 63

    def __init__(self) -> None:
        self._either_case: dict[str, None] = {}

    def column(self, name: str) -> Term:
        """A table that was made without quotes has its names in lower case."""
        if name.encode().islower() or name.encode().lower() == name.encode().upper():
            return super().column(name)
        self._either_case[name] = None
        return Term(exp.column(identifier(name), "named"))

    def _named_cells(self) -> Any:
        """Reads each column under its name as typed, or else in lower case.

        Only through JSON can a query try two names. If neither is there, a cast fails on a text
        that names the column.
        """
        row, cells = Term(exp.column("cells")), []
        for name in self._either_case:
            typed = name.encode()[: self.longest_name]
            keys = (spelling.decode(errors="ignore") for spelling in (typed, typed.lower()))
            found = [
                (call("JSONB_EXISTS", row, key), call("JSONB_EXTRACT_PATH_TEXT", row, key))
                for key in keys
            ]
            absent = call("CONCAT", f"no column {name} in the ", call("JSONB_TYPEOF", row))
            cell = case(*found, otherwise=_as_text(as_real(absent)))
            cells.append(exp.Alias(this=cell.node, alias=identifier(name)))
        as_json = exp.select(f"TO_JSONB({self.row}.*) AS cells").offset(0).subquery("as_json")
        return exp.Select(expressions=cells).from_(as_json).offset(0)

    def select(self, table: Any, steps: Steps, answer: Any) -> Any:
        for name, step in steps.items():
            # As in SQLite, the offset keeps each step from being computed at every use.
            answer.with_(name, step.offset(0, copy=False), copy=False)
        whole = exp.select(f"{self.row}.*", "answer.*").from_(table)
        parts = {"named": self._named_cells()} if self._either_case else {}
        for name, part in (parts | {"answer": answer}).items():
            alias = exp.TableAlias(this=exp.to_identifier(name))
            lateral = exp.Lateral(this=part.subquery(copy=False), alias=alias)
            whole.join(lateral, join_type="cross", copy=False)
        return whole

    def rewritten(self, tree: Any, *, faint: bool) -> Any:
        """PostgreSQL stops with an error where a result is too small to hold; it should be 0."""
        root = exp.Paren(this=tree)
        for part in reversed(list(root.find_all(exp.Anonymous, exp.Mul))):
            if isinstance(part, exp.Anonymous) and part.name == "EXP":
                large_enough = Term(part.expressions[0].copy()) > -745
            elif faint and isinstance(part, exp.Mul) and 0 < _literal(part.expression) < 1:
                least = 1e-322 / _literal(part.expression)
                large_enough = call("ABS", Term(part.this.copy())) > least
            else:
                continue
            part.replace(case((large_enough, Term(part.copy())), otherwise=0.0).node)
        return root.this


class DuckDB(Dialect):
    """Its lateral joins shuffle the rows, so each step carries the user's row as one value."""

    name, title, widest = "duckdb", "DuckDB 1.1 or later", 1_000_000
    row = "rulekit_input_row"

    def select(self, table: Any, steps: Steps, answer: Any) -> Any:
        answer.set("expressions", [exp.column(exp.Star(), self.row), *answer.expressions])
        if not steps:
            return answer.from_(table, copy=False)
        next(iter(steps.values())).from_(table, copy=False)
        for name, step in steps.items():
            answer.with_(name, step.select(self.row, copy=False), copy=False)
        return answer

    def rewritten(self, tree: Any, *, faint: bool) -> Any:
        """A number without an exponent is a decimal, and a long one loses its last digit."""
        for literal in tree.find_all(exp.Literal):
            if not literal.is_string and len(literal.name) > 15 and "e" not in literal.name.lower():
                literal.set("this", f"{literal.name}e0")
        return tree


DIALECTS: dict[str, type[Dialect]] = {"sqlite": SQLite, "duckdb": DuckDB, "postgresql": PostgreSQL}


def _as_text(column: Term) -> Term:
    return Term(exp.cast(column.node, "TEXT"))


def _literal(value: Any) -> float:
    """The number, or 0 for anything else."""
    return float(value.name) if isinstance(value, exp.Literal) and not value.is_string else 0.0


# PostgreSQL cuts a name at 63 bytes.
_LONGEST_NAME = 48


class Query:
    """Collects the steps of one query, and writes it out with `text`.

    The first step reads the user's row, and `columns` has what it read, by the features' names. A
    value that nothing uses is left out, and the others are carried as far as they are needed.
    """

    def __init__(self, table: str, dialect: Dialect, *, faint: bool = False) -> None:
        self.columns: dict[str, Column] = {}
        self._table, self._dialect, self._faint = table, dialect, faint
        self._taken = {table.casefold(), dialect.row, "prediction", "named"}
        self._cells: dict[str, Any] = {}
        self._steps = {self._fresh("cells"): self._cells}

    def read(self, feature: str, number: Term, category: Term | None = None) -> None:
        """Add a column to the first step: a number or, for categories, a position and a name."""
        if category is None:
            self.columns[feature] = Column(self.cell(feature, number))
        else:
            name = self.cell(feature, category)
            self.columns[feature] = Column(self.cell(f"{feature} position", number), name)

    def step(self, name: str, terms: Iterable[Operand]) -> list[Term]:
        """Adds a step that computes the terms, and gives a reference to each for later steps."""
        values = {self._fresh(f"{name}{n}"): node(term) for n, term in enumerate(terms, 1)}
        self._steps[self._fresh(f"{name}_step")] = values
        return [Term(exp.column(alias)) for alias in values]

    def value(self, name: str, term: Operand) -> Term:
        """A step of one value."""
        alias = self._fresh(name)
        self._steps[self._fresh(f"{name}_step")] = {alias: node(term)}
        return Term(exp.column(alias))

    def text(self, outputs: Mapping[str, Term]) -> str:
        """The SQL that selects the table's columns, and then `outputs` under their names."""
        answers = [
            exp.Alias(this=self._rewritten(term.node), alias=identifier(name))
            for name, term in outputs.items()
        ]
        answer = later = exp.Select(expressions=answers)
        steps: dict[str, Any] = {}
        for name, values in reversed(self._steps.items()):
            needed = dict.fromkeys(column.name for column in later.find_all(exp.Column, bfs=False))
            if not needed.keys().isdisjoint(values):
                later.from_(name, copy=False)
                steps[name] = later = self._select(values, needed)
        parts = next(csv.reader([self._table], delimiter="."))
        if not 1 <= len(parts) <= 3 or not all(parts):
            raise InputError(f"no table {self._table!r}; write NAME or SCHEMA.NAME.")
        catalog, schema, table_name = [None] * (3 - len(parts)) + list(map(identifier, parts))
        table = exp.table_(table_name, schema, catalog, alias=self._dialect.row)
        whole = self._dialect.select(table, dict(reversed(steps.items())), answer)
        return whole.sql(self._dialect.name, pretty=True, copy=False, max_text_width=90) + ";"

    def _select(self, values: Mapping[str, Any], names: Iterable[str]) -> Any:
        """Those of `names` that are not among `values` come from the step before."""
        columns = [
            exp.Alias(this=self._rewritten(values[name]), alias=identifier(name))
            if name in values
            else exp.column(identifier(name))
            for name in names
        ]
        if len(columns) > self._dialect.widest:
            raise InputError(
                f"the query would hold {len(columns):,} values at a time, and this database takes "
                f"{self._dialect.widest:,}; use `rulekit predict`, or fit a smaller model."
            )
        return exp.Select(expressions=columns)

    def _rewritten(self, tree: Any) -> Any:
        return self._dialect.rewritten(tree.copy(), faint=self._faint)

    def cell(self, name: str, term: Term) -> Term:
        """One more value of the first step."""
        alias = self._fresh(name.encode()[:_LONGEST_NAME].decode(errors="ignore"))
        # On one line, so that reading the cells does not bury the rules.
        line = self._rewritten(term.node).sql(self._dialect.name)
        # A line break within a name must not be indented with the query.
        self._cells[alias] = exp.var(line.replace("\n", Generator.SENTINEL_LINE_BREAK))
        return Term(exp.column(identifier(alias)))

    def _fresh(self, name: str) -> str:
        """The name, with underscores added until nothing else in the query has it."""
        while name.casefold() in self._taken:
            name += "_"
        self._taken.add(name.casefold())
        return name
