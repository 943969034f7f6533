"""The degree of every rule, in SQL. Each method mirrors one of `Matcher`."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from rulekit.rules.features import Feature
from rulekit.rules.matching import outermost_tops
from rulekit.rules.reasoning import TIE
from rulekit.rules.rule import Rule, distinct_conditions
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import (
    Term,
    as_real,
    call,
    case,
    every,
    greatest,
    least,
    product,
    some,
    total,
)


def sql_premise(rule: Rule, features: Mapping[str, Feature], query: Query) -> Term:
    """Whether the rule's words hold."""
    return some(
        every(c.sql_holds(query.columns[c.feature], features[c.feature]) for c in alternative)
        for alternative in rule.premise
    )


class SqlMatcher:
    def __init__(self, query: Query, rules: Sequence[Rule], features: Sequence[Feature]) -> None:
        self._query, self._rules = query, rules
        by_name = {feature.name: feature for feature in features}
        self._conditions = [
            (c, query.columns[c.feature], by_name[c.feature]) for c in distinct_conditions(rules)
        ]
        degrees = (as_real(c.sql(x, f)) for c, x, f in self._conditions)
        self._degrees = query.step("condition", degrees)

    def degrees(self, conjunction: str) -> list[Term]:
        root = conjunction == "geometric-mean"
        if conjunction == "min" or not (root or any(c.has_tails for c, _, _ in self._conditions)):
            return self._best(self._degrees, least if conjunction == "min" else product)

        def combined(logs: list[Term]) -> Term:
            log = total(logs) / len(logs) if root and logs else total(logs)
            return call("COALESCE", call("EXP", log), 0.0)

        logs = self._query.step("log", (c.sql_log(x, f) for c, x, f in self._conditions))
        return self._best(logs, combined)

    def partial(self, unfired: Term) -> list[Term]:
        return self._best(self._degrees, lambda degrees: total(degrees) / max(1, len(degrees)))

    def nearest(self, unfired: Term) -> list[Term]:
        squares = self._best(self._query.step("square", self._squares()), total, least)
        limit = call("POWER", call("SQRT", least(squares)) + TIE, 2)
        reach = self._query.value("reach", case((unfired, limit), otherwise=None))
        return [case((square <= reach, 1.0), otherwise=0.0) for square in squares]

    def _squares(self) -> Iterator[Term]:
        tops = outermost_tops(c for c, _, _ in self._conditions)
        for condition, x, feature in self._conditions:
            ends = tops.get(feature.name)
            clipped = least([greatest([x, ends[0]]), ends[1]]) if ends else x
            yield call("POWER", condition.sql_distance(clipped), 2)

    def _best(
        self, terms: list[Term], combine: Callable[..., Term], best: Callable[..., Term] = greatest
    ) -> list[Term]:
        """For each rule, the best of its alternatives. `terms` has one for each condition."""
        own = {c: term for (c, _, _), term in zip(self._conditions, terms, strict=True)}
        return [best(combine([own[c] for c in part]) for part in r.premise) for r in self._rules]
