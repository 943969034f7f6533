"""The degree of every rule on every row: `Matcher` in NumPy, and `SqlMatcher` in SQL.

Each distinct condition is evaluated once. A rule's premise is one or more alternatives, joined by
OR, and an alternative is some conditions, joined by AND.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from rulekit.rules.conditions import Condition
from rulekit.rules.features import Feature
from rulekit.rules.rule import TIE, Rule, distinct_conditions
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

# The most pairs of a rule and a row that `firing` looks at in one go.
_FIRING_PAIRS = 1 << 22
# About so many degrees fit in the processor's cache.
_CACHED_PAIRS = 1 << 16


class Matcher:
    """Takes an encoded matrix (rows by features) and gives arrays of rules by rows."""

    def __init__(self, rules: Sequence[Rule], features: Sequence[Feature]) -> None:
        from scipy import sparse

        alternatives = [alternative for rule in rules for alternative in rule.premise]
        # Hashing a condition is slow, and large rule bases repeat a few objects.
        objects = {id(c): c for alternative in alternatives for c in alternative}
        distinct: dict[Condition, int] = {}
        index = {key: distinct.setdefault(c, len(distinct)) for key, c in objects.items()}
        columns = {feature.name: (column, feature) for column, feature in enumerate(features)}
        self._names = list(columns)
        self._conditions = [(c, *columns[c.feature]) for c in distinct]
        self._lengths = np.array([len(alternative) for alternative in alternatives], dtype=np.intp)
        self._divisors = np.maximum(self._lengths, 1)
        members = np.array([index[id(c)] for a in alternatives for c in a], dtype=np.intp)
        # Alternatives by conditions, with 1 where the alternative has the condition.
        self._incidence = sparse.csr_array(
            (np.ones(len(members)), members, np.concatenate([[0], self._lengths.cumsum()])),
            shape=(len(alternatives), len(distinct)),
        )
        counts = np.array([len(rule.premise) for rule in rules], dtype=np.intp)
        self._first_alternatives = counts.cumsum() - counts

    @property
    def width(self) -> int:
        """How many numbers the matcher holds at a time for each row."""
        return max(1, *self._incidence.shape)

    def degrees(self, matrix: np.ndarray, conjunction: str) -> np.ndarray:
        """Each rule's degree under `conjunction`: "min", "product" or "geometric-mean"."""
        if conjunction == "min":
            return self._best_alternative(self._minima(matrix))
        logs = self._incidence @ self._logs(matrix)
        if conjunction == "geometric-mean":
            logs /= self._divisors[:, None]
        return self._best_alternative(np.exp(logs, out=np.zeros_like(logs), where=logs > -np.inf))

    def firing(
        self, matrix: np.ndarray, conjunction: str = "product"
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The pairs of an alternative and a row whose degree is above 0, in batches.

        A batch has three arrays: the alternatives, the rows, and the logarithms of the degrees. If
        no rule has an OR, an alternative's position is its rule's.

        Where few rules fire on a row this is far quicker than `degrees`, as it rules out 64 rows
        with each operation. It does not support the conjunction "min".
        """
        step = 64 * max(1, _FIRING_PAIRS // (64 * self.width))
        for start in range(0, len(matrix), step):
            batch = matrix[start : start + step]
            logs = np.vstack([self._logs(batch), np.zeros(len(batch))])
            alternatives, rows = _common_columns(logs > -np.inf, self._members)
            totals = np.zeros(len(rows))
            for conditions in self._members:
                totals += logs.take(conditions[alternatives] * len(batch) + rows)
            if conjunction == "geometric-mean":
                totals /= self._divisors[alternatives]
            yield alternatives, start + rows, totals

    def partial(self, matrix: np.ndarray) -> np.ndarray:
        """The mean degree of each rule's conditions."""
        sums = self._sums((c.degree(matrix[:, i], f) for c, i, f in self._conditions), matrix)
        return self._best_alternative(sums / self._divisors[:, None])

    def nearest(self, matrix: np.ndarray) -> np.ndarray:
        """1 for the rules whose fuzzy sets lie nearest to the row, else 0."""
        matrix = matrix.clip(*self._outermost_tops)
        squares = (c.distance(matrix[:, i]) ** 2 for c, i, _ in self._conditions)
        squared = self._sums(squares, matrix)
        limit = (np.sqrt(squared.min(axis=0, initial=np.inf)) + TIE) ** 2
        return self._best_alternative((squared <= limit).astype(float))

    @cached_property
    def _outermost_tops(self) -> np.ndarray:
        tops = outermost_tops(condition for condition, _, _ in self._conditions)
        return np.array([tops.get(name, (-np.inf, np.inf)) for name in self._names]).T

    @cached_property
    def _members(self) -> np.ndarray:
        """Row p has each alternative's p-th condition.

        Short alternatives are padded with one past the last condition, which `firing` gives degree
        1.
        """
        places = np.arange(self._lengths.max(initial=1))
        members = np.full((len(self._lengths), len(places)), len(self._conditions))
        members[places < self._lengths[:, None]] = self._incidence.indices
        return np.ascontiguousarray(members.T)

    def _logs(self, matrix: np.ndarray) -> np.ndarray:
        return self._stack((c.log_degree(matrix[:, i], f) for c, i, f in self._conditions), matrix)

    def _stack(self, values: Iterable[np.ndarray], matrix: np.ndarray) -> np.ndarray:
        return np.array(list(values)).reshape(len(self._conditions), len(matrix))

    def _sums(self, values: Iterable[np.ndarray], matrix: np.ndarray) -> np.ndarray:
        return self._incidence @ self._stack(values, matrix)

    def _minima(self, matrix: np.ndarray) -> np.ndarray:
        """The lowest degree among each alternative's conditions."""
        degrees = self._stack((c.degree(matrix[:, i], f) for c, i, f in self._conditions), matrix)
        order, places = self._longest_first
        minima = np.empty((len(order), len(matrix)))
        # A few rows at a time stay in the processor's cache.
        step = max(16, _CACHED_PAIRS // max(1, len(order)))
        for start in range(0, len(matrix), step):
            batch = np.ascontiguousarray(degrees[:, start : start + step])
            lowest = np.ones((len(order), batch.shape[1]))
            for conditions in places:
                longer = lowest[: len(conditions)]
                np.minimum(longer, batch.take(conditions, axis=0), out=longer)
            minima[order, start : start + step] = lowest
        return minima

    @cached_property
    def _longest_first(self) -> tuple[np.ndarray, list[np.ndarray]]:
        """The alternatives from the longest down, and their first, second, ... conditions.

        In this order, the alternatives that have a p-th condition are always the leading ones.
        """
        order = np.argsort(-self._lengths, kind="stable")
        lengths, starts = self._lengths[order], self._incidence.indptr[order]
        places = range(lengths.max(initial=0))
        return order, [self._incidence.indices[starts[lengths > p] + p] for p in places]

    def _best_alternative(self, degrees: np.ndarray) -> np.ndarray:
        """From the degrees of alternatives to those of rules: OR is the maximum."""
        if len(degrees) == len(self._first_alternatives):
            return degrees
        return np.maximum.reduceat(degrees, self._first_alternatives, axis=0)


def outermost_tops(conditions: Iterable[Condition]) -> dict[str, tuple[float, float]]:
    """For each column, the lowest and the highest value at which a set reaches degree 1.

    The fallback `nearest` clips values to these, or one far value would outweigh all other columns.
    """
    tops: dict[str, list[float]] = {}
    for condition in conditions:
        tops.setdefault(condition.feature, []).extend(condition.tops)
    return {name: (min(values), max(values)) for name, values in tops.items() if values}


def _common_columns(holds: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs (j, column) for which `holds[members[:, j], column]` is all true."""
    padded = np.pad(holds, [(0, 0), (0, -holds.shape[1] % 64)])
    words = np.packbits(padded, axis=1).view(np.uint64)
    common = words.take(members[0], axis=0)
    for conditions in members[1:]:
        common &= words.take(conditions, axis=0)
    occupied = np.flatnonzero(common != 0)
    bits = np.flatnonzero(np.unpackbits(common.take(occupied).view(np.uint8)).view(bool))
    groups, word = np.divmod(occupied[bits >> 6], words.shape[1])
    return groups, 64 * word + (bits & 63)


# The degree of every rule, in SQL. Each method mirrors one of `Matcher`.


def sql_premise(rule: Rule, features: Mapping[str, Feature], query: Query) -> Term:
    """Whether the rule's conditions hold as printed, in SQL."""
    return some(
        every(c.sql_holds(query.columns[c.feature], features[c.feature]) for c in alternative)
        for alternative in rule.premise
    )


class SqlMatcher:
    """Adds the conditions' degrees to a query, and gives a term for each rule."""

    def __init__(self, query: Query, rules: Sequence[Rule], features: Sequence[Feature]) -> None:
        self._query, self._rules = query, rules
        by_name = {feature.name: feature for feature in features}
        self._conditions = [
            (c, query.columns[c.feature], by_name[c.feature]) for c in distinct_conditions(rules)
        ]
        degrees = (as_real(c.sql(x, f)) for c, x, f in self._conditions)
        self._degrees = query.step("condition", degrees)

    def degrees(self, conjunction: str) -> list[Term]:
        takes_root = conjunction == "geometric-mean"
        if conjunction == "min" or not (
            takes_root or any(c.has_tails for c, _, _ in self._conditions)
        ):
            return self._best(self._degrees, least if conjunction == "min" else product)

        def combined(logs: list[Term]) -> Term:
            log = total(logs) / len(logs) if takes_root and logs else total(logs)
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
        """For each rule, the `best` of its alternatives, each of which `combine`s its conditions.

        `terms` has one term for each distinct condition.
        """
        term_of = {c: term for (c, _, _), term in zip(self._conditions, terms, strict=True)}
        return [
            best(combine([term_of[c] for c in alternative]) for alternative in rule.premise)
            for rule in self._rules
        ]
