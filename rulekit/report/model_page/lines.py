"""Each rule as the page shows it: its words, and the rate or mean of its rows."""

from dataclasses import dataclass

import numpy as np

from rulekit.data import Dataset
from rulekit.evaluation.intervals import Estimate, mean, rate
from rulekit.rules import Rule, RuleSet
from rulekit.rules.covering import covered_rows
from rulekit.rules.features import encode
from rulekit.rules.phrases import filled_text, measures_text
from rulekit.weights import are_counts

MOST_LINES = 40


@dataclass(frozen=True)
class Line:
    """`number` is None for ELSE. `measured` is the class whose rate is given, if it is a rate."""

    number: int | None
    premise: str
    conclusion: str
    rows: int
    measured: str | None
    estimate: Estimate | None
    base: float
    note: str


def lines_of(rules: RuleSet, rows: Dataset) -> list[Line]:
    """In the model's order. Of more than MOST_LINES rules, those that cover most rows."""
    each = [*rules, *filter(None, [rules.otherwise])]
    matrix = encode(rows.X, rules.features)
    sizes = [len(covered) for covered in covered_rows(rules, each, matrix)]
    shown = set(sorted(range(len(rules)), key=lambda place: -sizes[place])[:MOST_LINES])
    if rules.otherwise and (rules.combination.ordered or not rules):
        shown.add(len(rules))
    return [
        _line(place + 1 if place < len(rules) else None, each[place], covered, rules, rows)
        for place, covered in enumerate(covered_rows(rules, each, matrix))
        if place in shown
    ]


def _line(
    number: int | None, rule: Rule, covered: np.ndarray, rules: RuleSet, rows: Dataset
) -> Line:
    measured = None
    if rules.priors:
        measured = rules.outcomes[rules.combination.quoted_classes(rule, rules)[0]]
    values = (rows.y if measured is None else rows.y == measured).to_numpy(dtype=float)
    weights = np.ones(len(values)) if rows.weights is None else rows.weights
    estimate, interval = None, rate if rules.priors else mean
    if len(covered):
        estimate = interval(values[covered], weights[covered], are_counts(weights))
    premise, conclusion = rules.combination.words(rule, rules)
    return Line(
        number,
        premise or ("always" if number or not rules else "none of the above"),
        conclusion,
        len(covered),
        measured,
        estimate,
        float(np.average(values, weights=weights)),
        _note(rule, rules),
    )


def _note(rule: Rule, rules: RuleSet) -> str:
    parts = [f"a {measures_text(rule)}"] if rule.rough_kind else []
    if rule.covers and (filled := filled_text(rule.covers, rules)):
        parts.append(filled)
    return f"In training, {'; '.join(parts)}." if parts else ""
