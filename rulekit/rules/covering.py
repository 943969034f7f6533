"""Counting the training rows that each rule covers, so that a reader can judge it alone.

A rule covers a row if its conditions hold as printed. A fuzzy one holds from degree 0.5.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rulekit.data.weights import row_counts
from rulekit.rules.numbers import significant
from rulekit.rules.rule import Covers, Rule
from rulekit.rules.rule_set import RuleSet

# The most bits, conditions times rows, that are held at a time.
_BATCH_BITS = 1 << 29
# A column is named for its filled cells if they are this share of the rule's rows.
_NOTABLE_FILLED_SHARE = 0.1


def with_covers(
    rules: RuleSet,
    matrix: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    empty: dict[str, np.ndarray] | None = None,
) -> RuleSet:
    """The rule set with `covers` on every rule, and `base` for the whole table.

    `y` holds positions among the classes, or numbers. Rates and means are weighted; the numbers of
    rows follow the weights only if those are counts. `empty` marks, for each feature that has any,
    the cells that were filled.
    """
    all_rules = [*rules, rules.otherwise] if rules.otherwise else list(rules)
    tallies, base = _tallies(rules, all_rules, matrix, y, weights, empty or {})
    done = []
    for rule, tally in zip(all_rules, tallies, strict=True):
        # These rows may not be those that the learner got, as after a sampler.
        recounted = tally.rough_measures(rule.leading_outcome, base) if rule.rough_kind else {}
        done.append(replace(rule, covers=tally.covers(), measures=rule.measures | recounted))
    otherwise = done.pop() if rules.otherwise else None
    return replace(rules, rules=tuple(done), otherwise=otherwise, base=base.covers())


def with_rough_measures(
    rules: RuleSet, matrix: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> RuleSet:
    """With each rule's support, certainty and coverage, on the rows that its words cover."""
    tallies, base = _tallies(rules, list(rules), matrix, y, weights, {})
    measured = (
        replace(rule, measures=tally.rough_measures(rule.leading_outcome, base) | rule.measures)
        for rule, tally in zip(rules, tallies, strict=True)
    )
    return replace(rules, rules=tuple(measured))


def _tallies(
    rules: RuleSet,
    counted_rules: list[Rule],
    matrix: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    empty: dict[str, np.ndarray],
) -> tuple[list["_Tally"], "_Tally"]:
    """A tally of the rows that each of `counted_rules` covers, and one of the whole table."""
    tallies = [_Tally(rule, len(rules.priors), empty) for rule in counted_rules]
    counts = row_counts(weights)
    step = 8 * max(1, _BATCH_BITS // (8 * max(1, len(rules.conditions))))
    for start in range(0, len(matrix), step):
        covered = covered_rows(rules, counted_rules, matrix[start : start + step])
        for tally, rows in zip(tallies, covered, strict=True):
            tally.add(start + rows, y, weights, counts)
    base = _Tally(Rule(((),), ()), len(rules.priors), {})
    base.add(np.arange(len(y)), y, weights, counts)
    return tallies, base


def covered_rows(
    rules: RuleSet, counted_rules: list[Rule], matrix: np.ndarray
) -> Iterator[np.ndarray]:
    """For each of `counted_rules`, the positions of the rows that it covers.

    In an ordered list, a rule covers only rows that no earlier one took. Rows are packed as bits,
    so that one operation tests eight of them.
    """
    columns = dict(zip(rules.features_by_name, matrix.T, strict=True))
    features = rules.features_by_name
    bits = {
        c: np.packbits(c.holds(columns[c.feature], features[c.feature])) for c in rules.conditions
    }
    reaching = np.packbits(np.ones(len(matrix), dtype=bool))
    for rule in counted_rules:
        parts = (
            np.bitwise_and.reduce([reaching, *(bits[c] for c in part)]) for part in rule.premise
        )
        covered = np.bitwise_or.reduce(list(parts))
        if rules.combination.ordered:
            reaching = reaching & ~covered
        # Only the bytes that hold a covered row are unpacked.
        occupied = np.flatnonzero(covered)
        ones = np.flatnonzero(np.unpackbits(covered[occupied]))
        yield 8 * occupied[ones >> 3] + (ones & 7)


def _share(part: float, whole: float) -> float:
    """`part / whole` to six digits, so that the rows' order can't change it.

    It is never rounded up to 1, which would make a possible rule look certain.
    """
    if math.isclose(part, whole, rel_tol=1e-14):
        return 1.0 if part else 0.0
    return min(significant(float(part / whole), 6), 0.999999)


class _Tally:
    """Running sums over the rows that one rule covers, added batch by batch."""

    def __init__(self, rule: Rule, classes: int, empty: dict[str, np.ndarray]) -> None:
        names = (condition.feature for condition in rule.conditions) if empty else ()
        self._empty = {name: empty[name] for name in names if name in empty}
        self._classes = classes
        self._rows = self._filled_rows = 0
        self._weight = 0.0
        self._sums = np.zeros(classes or 1)
        self._rows_by_class = np.zeros(classes)
        self._filled = np.zeros(len(self._empty))

    def add(self, rows: np.ndarray, y: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> None:
        y, weights, counts = y[rows], weights[rows], counts[rows]
        self._rows += int(counts.sum())
        self._weight += weights.sum()
        self._sums += np.bincount(y, weights, self._classes) if self._classes else y @ weights
        if self._classes:
            self._rows_by_class += np.bincount(y, counts, self._classes)
        if self._empty:
            filled = np.array([cells[rows] for cells in self._empty.values()])
            self._filled += filled @ counts
            self._filled_rows += int(filled.any(axis=0) @ counts)

    def rough_measures(self, outcome: int, base: "_Tally") -> dict[str, float]:
        weight = float(self._sums[outcome])
        return {
            "support": float(self._rows_by_class[outcome]),
            "certainty": _share(weight, self._sums.sum()),
            "coverage": _share(weight, base._sums[outcome]),
        }

    def covers(self) -> Covers:
        whole = self._sums.sum() if self._classes else self._weight
        means = (self._sums / (whole or 1)).tolist()
        if self._classes:
            covers = Covers(self._rows, shares=tuple(means))
        else:
            covers = Covers(self._rows, mean=means[0] if self._rows else None)
        if self._filled_rows <= self._rows / 2:
            return covers
        least = min(_NOTABLE_FILLED_SHARE * self._rows, self._filled.max())
        names = (name for name, n in zip(self._empty, self._filled, strict=True) if n >= least)
        return replace(covers, filled_rows=self._filled_rows, filled_columns=tuple(names))
