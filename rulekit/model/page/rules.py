"""A model's rules, or a scorecard's blocks, as its page shows them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulekit.data import Dataset
from rulekit.data.values import Vocabulary
from rulekit.data.weights import are_counts, row_counts
from rulekit.evaluation.intervals import Estimate, mean, rate
from rulekit.methods.parameters import converted, declared_parameters
from rulekit.methods.table import METHODS
from rulekit.model.fitted_model import FittedModel
from rulekit.presentation.wording import joined
from rulekit.rules import Feature, Rule, RuleSet
from rulekit.rules.covering import covered_rows
from rulekit.rules.features import encode
from rulekit.rules.numbers import number
from rulekit.rules.phrases import filled_text, measures_text, premise_text
from rulekit.rules.quoting import quoted
from rulekit.rules.scorecard import statistics
from rulekit.rules.scorecard.blocks import Block, cells_of
from rulekit.rules.scorecard.model import Scorecard
from rulekit.rules.scorecard.printing import EXTRA
from rulekit.rules.scorecard.statistics import LEAST_CORRELATION

# Rules: their words, and the rate or mean of their rows

MOST_LINES = 40


@dataclass(frozen=True)
class Line:
    """A rule on the page. `number` is None for ELSE.

    `estimate` is the rate of the class `measured` among its rows or, for a numeric target, their
    mean. `base` is the same figure for the whole table.
    """

    number: int | None
    premise: str
    conclusion: str
    rows: int
    measured: str | None
    estimate: Estimate | None
    base: float
    note: str


def lines_of(rules: RuleSet, rows: Dataset) -> list[Line]:
    """The rules in the model's order. Of more than MOST_LINES, those that cover most rows."""
    with_else = [*rules, *filter(None, [rules.otherwise])]
    matrix = encode(rows.X, rules.features)
    sizes = [len(covered) for covered in covered_rows(rules, with_else, matrix)]
    shown = set(sorted(range(len(rules)), key=lambda place: -sizes[place])[:MOST_LINES])
    if rules.otherwise and (rules.combination.ordered or not rules):
        shown.add(len(rules))
    return [
        _line(place + 1 if place < len(rules) else None, with_else[place], covered, rules, rows)
        for place, covered in enumerate(covered_rows(rules, with_else, matrix))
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
    interval = rate if rules.priors else mean
    estimate = None
    if len(covered):
        estimate = interval(values[covered], weights[covered], are_counts(weights))
    premise, conclusion = rules.combination.words(rule, rules)
    return Line(
        number=number,
        premise=premise or ("always" if number or not rules else "none of the above"),
        conclusion=conclusion,
        rows=len(covered),
        measured=measured,
        estimate=estimate,
        base=float(np.average(values, weights=weights)),
        note=_note(rule, rules),
    )


def _note(rule: Rule, rules: RuleSet) -> str:
    parts = [f"a {measures_text(rule)}"] if rule.rough_kind else []
    if rule.covers and (filled := filled_text(rule.covers, rules)):
        parts.append(filled)
    return f"In training, {'; '.join(parts)}." if parts else ""


# A scorecard's blocks: their bands, rates and weights of evidence


class BandView(NamedTuple):
    """A band on the page.

    `reach` is the length of its bar: its points as a share of the card's widest range. `estimate`
    is the rate or mean of its rows, and `base` that of the whole table.
    """

    words: str
    points: str
    reach: float
    rows: int
    estimate: Estimate | None
    base: float
    weight_of_evidence: float | None


@dataclass(frozen=True)
class BlockView:
    title: str
    bands: list[BandView]
    information_value: float | None


def rated_class(card: Scorecard, rules: RuleSet) -> int | None:
    """The class whose share is drawn: the one at risk, the highest, or else the commonest."""
    if not rules.priors:
        return None
    return card.scale.rated_classes(rules)[-1] if card.scale.worse else rules.largest_class


def block_views(card: Scorecard, rules: RuleSet, table: Dataset) -> list[BlockView]:
    """The card's blocks. Their rows are counted afresh, since the card may have been edited."""
    cells = cells_of(encode(table.X, rules.features), rules.features)
    rated = rated_class(card, rules)
    weights = np.ones(len(table.y)) if table.weights is None else table.weights
    y = Feature("", rules.outcomes or None).encode(table.y)
    values, interval = (y, mean) if rated is None else (y == rated, rate)
    counts, base = row_counts(weights), float(np.average(values, weights=weights))
    outcomes = y if rated is None else y.astype(np.intp)
    look_ups = card.look_ups.counted(cells, outcomes, len(rules.priors), weights, counts)
    widest = max((np.ptp(block.points) for block in look_ups.blocks), default=0) or 1

    def view(
        words: str, points: tuple[float, ...], lowest: float, rows: np.ndarray, woe: float | None
    ) -> BandView:
        estimate = (
            interval(values[rows], weights[rows], are_counts(weights)) if rows.any() else None
        )
        reach = (max(points) - lowest) / widest
        text = card.points_text(points, rules)
        return BandView(words, text, reach, round(counts @ rows), estimate, base, woe)

    def of_block(block: Block) -> BlockView:
        has_evidence = rated is not None and len(rules.priors) == 2
        found = statistics.evidence(block, rated or 0) if has_evidence else None
        evidence = found.weights_of_evidence if found else [None] * len(block.bands)
        places, lowest = block.locate(*cells[block.column]), block.points.min()
        bands = [
            view(block.words(n), band.points, lowest, places == n, evidence[n])
            for n, band in enumerate(block.bands)
        ]
        return BlockView(quoted(block.column), bands, found.information_value if found else None)

    views = list(map(of_block, look_ups.blocks))
    lines = [
        view(
            look_ups.line_words(line),
            line.points,
            max(line.points),
            look_ups.holds(line, cells),
            None,
        )
        for line in look_ups.extra_lines
    ]
    return [*views, BlockView(f"{EXTRA}s", lines, None)] if lines else views


# Stability: how often a rule or a cut comes back in other fits

MOST_ROWS = 20_000


def rows_to_compare_on(table: Dataset) -> pd.DataFrame:
    drawn = np.random.default_rng(0).permutation(len(table.y))[:MOST_ROWS]
    return table.X.take(np.sort(drawn))


class Stability:
    """How often each rule comes back when the method is fitted again.

    `returns` counts, for each of the rules with these `numbers`, the fits that had the same premise
    or a rule that covers nearly the same rows.
    """

    def __init__(self, rules: RuleSet, numbers: Sequence[int], rows: Dataset) -> None:
        self._X = rows_to_compare_on(rows)
        shown = [
            _standardised(coverage)
            for number, coverage in enumerate(self._coverage(rules), 1)
            if number in numbers
        ]
        self._shown = np.reshape(shown, (len(numbers), len(self._X)))
        self._premises = [_premise(rules, number - 1) for number in numbers]
        self.subjects = [
            (str(number), premise_text(rules[number - 1], rules) or "always") for number in numbers
        ]
        self.fits = 0
        self.returns = np.zeros(len(numbers), dtype=int)

    def add(self, other: RuleSet) -> None:
        premises = {_premise(other, place) for place in range(len(other))}
        found = np.array([premise in premises for premise in self._premises], dtype=bool)
        for coverage in self._coverage(other):
            # A rule for just the other rows makes the same split, so the sign does not count.
            found |= np.abs(self._shown @ _standardised(coverage)) >= LEAST_CORRELATION
        self.fits += 1
        self.returns += found

    def _coverage(self, rules: RuleSet) -> Iterator[np.ndarray]:
        """For each rule, 1 in its rows and else 0."""
        for covered in covered_rows(rules, list(rules), encode(self._X, rules.features)):
            yield np.bincount(covered, minlength=len(self._X)).astype(float)


def _premise(rules: RuleSet, place: int) -> frozenset[frozenset[object]]:
    return frozenset(map(frozenset, rules[place].premise))


def _standardised(coverage: np.ndarray) -> np.ndarray:
    """Centred and of length 1, so that a dot product is a correlation."""
    centred = coverage - coverage.mean()
    return centred / (np.linalg.norm(centred) or 1)


class CutStability:
    """How often each of a scorecard's cuts comes back when the method is fitted again.

    `returns` counts, for each of its `steps`, the fits that had a similar one. Cuts that the user
    gave are no findings, and are left out.
    """

    def __init__(self, rules: RuleSet, table: Dataset, constraints: "Constraints") -> None:
        self._X, self._constraints = rows_to_compare_on(table), constraints
        self.has_given_cuts = bool(constraints.cuts or constraints.special)
        self.steps = self._steps_of(rules)
        self.returns = np.zeros(len(self.steps), dtype=int)
        self._others: list[list[statistics.Step]] = []

    @property
    def fits(self) -> int:
        return len(self._others)

    @property
    def steadiness(self) -> float:
        return statistics.steadiness(self._others[:5])

    @property
    def subjects(self) -> list[tuple[str, str]]:
        return [(quoted(step.column) if step.column else EXTRA, step.words) for step in self.steps]

    def add(self, other: RuleSet) -> None:
        self._others.append(self._steps_of(other))
        self.returns += statistics.matched(self.steps, self._others[-1])

    def _steps_of(self, rules: RuleSet) -> list[statistics.Step]:
        steps = statistics.steps(rules, encode(self._X, rules.features))
        return [step for step in steps if not self._is_given(step)]

    def _is_given(self, step: statistics.Step) -> bool:
        if step.column is None or not step.between:
            return False
        codes = self._constraints.special.get(step.column, ())
        is_beside_code = any(band.low == band.high and band.low in codes for band in step.between)
        return is_beside_code or step.column in self._constraints.cuts


# Constraints: what the user asked for, and the method therefore did not learn

_TAKE_CONSTRAINTS = ("scorecard", "rule-list")
_SETTINGS = ("max_rules", "max_bands", "max_conditions", "sparsity", "class_weight")


class Constraints:
    """The constraints of a fit. `cuts` and `special` hold the numbers given for each column."""

    def __init__(self, model: FittedModel) -> None:
        file = model.file
        self._model, self._asked = model, _changed_parameters(model)
        self._columns = Vocabulary(file.offered or [feature.name for feature in file.features])
        self.cuts, self.special = self._by_column("cuts"), self._by_column("special")

    def sentences(self) -> Iterator[str]:
        file, positive = self._model.file, self._model.positive
        subject = quoted(file.target)
        if positive is not None and len(file.classes) == 2:
            subject = f"the risk of {quoted(positive)}"
        for column, direction in self._by_column("monotone").items():
            verb = "rise" if direction == "increasing" else "fall"
            yield f"As {quoted(column)} rises, {subject} may only {verb}."
        for column, cuts in self.cuts.items():
            yield f"The cuts of {quoted(column)} were given: {joined([*map(number, cuts)])}."
        for column, codes in self.special.items():
            yield f"Codes outside the order of {quoted(column)}: {joined([*map(number, codes)])}."
        if required := self._asked.get("require"):
            yield f"It had to use {self._names(required)}."
        if worst := self._asked.get("empty_worst"):
            is_all = worst == ["all"] and not self._columns.find("all")
            columns = "any column" if is_all else self._names(worst)
            yield f"An empty cell in {columns} gets the points of the highest risk."
        orders: Any = (file.choices or {}).get("order") or {}
        for column, levels in orders.items():
            yield f"The order of {quoted(column)} was given: {', '.join(map(quoted, levels))}."
        if "card" in self._asked:
            given = "bands" if self._asked.get("refit") == "points" else "bands and points"
            yield f"Its {given} were given."
        if settings := [
            f"{name} = {self._asked[name]}" for name in _SETTINGS if name in self._asked
        ]:
            yield f"Settings other than the defaults: {', '.join(settings)}."

    def _by_column(self, parameter: str) -> dict[str, Any]:
        given: Mapping[str, Any] = self._asked.get(parameter, {})
        return {self._columns.find(name) or name: value for name, value in given.items()}

    def _names(self, words: list[str]) -> str:
        """The columns in a phrase. Each word names one, or several with commas between them."""
        names = []
        for word in words:
            names += [word] if self._columns.find(word) else word.split(",")
        return joined([quoted(self._columns.find(name) or name.strip()) for name in names])


def _changed_parameters(model: FittedModel) -> dict[str, Any]:
    file = model.file
    if file.method not in _TAKE_CONSTRAINTS:
        return {}
    method = METHODS[file.method].estimator_class(file.task)
    changed = {}
    for name, parameter in declared_parameters(method).items():
        if name in file.params:
            value = converted(method, name, file.params[name])
            if value != parameter.default:
                changed[name] = value
    return changed
