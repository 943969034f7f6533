"""A query as a chain of steps, each of which computes named values from the earlier ones."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlglot import exp

from rulekit.rules.sql.columns import SOURCE
from rulekit.rules.sql.terms import Operand, Term, checked_text, node


class Query:
    """A value that nothing uses is left out, and the others are carried as far as needed."""

    def __init__(self, columns: Mapping[str, Term]) -> None:
        self._steps: list[dict[str, Any]] = []
        self.columns = dict(zip(columns, self.step("cell", columns.values()), strict=True))

    def step(self, name: str, terms: Iterable[Operand]) -> list[Term]:
        values = {f"{name}{len(self._steps)}_{n}": node(term) for n, term in enumerate(terms, 1)}
        self._steps.append(values)
        return [Term(exp.column(alias)) for alias in values]

    def value(self, name: str, term: Operand) -> Term:
        return self.step(name, [term])[0]

    def text(self, table: str, prediction: Term) -> str:
        selects = [exp.Select(expressions=[prediction.node])]
        for values in reversed(self._steps):
            needed = dict.fromkeys(column.name for column in selects[0].find_all(exp.Column))
            if not needed.keys().isdisjoint(values):
                own = (values[n].as_(n, copy=False) if n in values else n for n in needed)
                selects.insert(0, exp.select(*own, copy=False))
        answer = selects[-1]
        for n, select in enumerate(selects[:-1], 1):
            selects[n].from_(f"step{n}", copy=False)
            # The offset stops SQLite from pasting a step into the next, to compute it at every use.
            fenced = select.limit(1, copy=False).offset(0, copy=False)
            answer.with_(f"step{n}", fenced, copy=False)
        source = exp.table_(exp.to_identifier(checked_text(table), quoted=True), alias=SOURCE)
        whole = exp.select(f"{SOURCE}.*", answer.subquery("prediction")).from_(source, copy=False)
        return whole.sql("sqlite", pretty=True) + ";"
