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

# What the user asked of a scorecard or a rule list, and which it therefore did not learn.


_STEERED = ("scorecard", "rule-list")
_SETTINGS = ("max_rules", "max_bands", "max_conditions", "sparsity", "class_weight")


class Constraints:
    """`cuts` and `special` hold the numbers that were given for each column."""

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
        """A word is a column, or several with commas between them."""
        names = (n for w in words for n in ([w] if self._columns.find(w) else w.split(",")))
        return joined([quoted(self._columns.find(name) or name.strip()) for name in names])


def _changed_parameters(model: FittedModel) -> dict[str, Any]:
    file = model.file
    if file.method not in _STEERED:
        return {}
    method = METHODS[file.method].estimator_class(file.task)
    return {
        name: value
        for name, parameter in declared_parameters(method).items()
        if name in file.params
        and (value := converted(method, name, file.params[name])) != parameter.default
    }


# How often each line, or one that covers nearly the same rows, comes back in other fits.


MOST_ROWS = 20_000


def rows_to_compare_on(table: Dataset) -> pd.DataFrame:
    drawn = np.random.default_rng(0).permutation(len(table.y))[:MOST_ROWS]
    return table.X.take(np.sort(drawn))


class Stability:
    """`returns` counts, for each of the rules with these `numbers`, the fits that had its like."""

    def __init__(self, rules: RuleSet, numbers: Sequence[int], rows: Dataset) -> None:
        self._X = rows_to_compare_on(rows)
        shown = [
            _standardised(profile)
            for number, profile in enumerate(self._profiles(rules), 1)
            if number in numbers
        ]
        self._shown = np.reshape(shown, (len(numbers), len(self._X)))
        self._premises = [_premise(rules, number - 1) for number in numbers]
        self.subjects = [
            (str(number), premise_text(rules[number - 1], rules) or "always") for number in numbers
        ]
        self.fits, self.steadiness = 0, None
        self.returns = np.zeros(len(numbers), dtype=int)

    def add(self, other: RuleSet) -> None:
        premises = {_premise(other, place) for place in range(len(other))}
        found = np.array([premise in premises for premise in self._premises], dtype=bool)
        for profile in self._profiles(other):
            # Points against all the other rows say the same, so the sign does not count.
            found |= np.abs(self._shown @ _standardised(profile)) >= LEAST_CORRELATION
        self.fits += 1
        self.returns += found

    def _profiles(self, rules: RuleSet) -> Iterator[np.ndarray]:
        """For each rule, 1 in its rows and else 0."""
        for covered in covered_rows(rules, list(rules), encode(self._X, rules.features)):
            yield np.bincount(covered, minlength=len(self._X)).astype(float)


def _premise(rules: RuleSet, place: int) -> frozenset[frozenset[object]]:
    return frozenset(map(frozenset, rules[place].premise))


def _standardised(profile: np.ndarray) -> np.ndarray:
    centred = profile - profile.mean()
    return centred / (np.linalg.norm(centred) or 1)


# A scorecard as its page shows it: each block's bands, evidence and steadiness.


class BandView(NamedTuple):
    """`reach` is its points as a share of the widest on the card, and `base` the whole table's."""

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
    """Counted afresh, so that they hold for a card that was edited."""
    cells, rated = (
        cells_of(encode(table.X, rules.features), rules.features),
        rated_class(card, rules),
    )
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
        weights = found.weights_of_evidence if found else [None] * len(block.bands)
        places, lowest = block.locate(*cells[block.column]), block.points.min()
        bands = [
            view(block.words(n), band.points, lowest, places == n, weights[n])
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


class CutStability:
    """`returns` counts, for each of the card's `steps`, the fits that had its like.

    Cuts that the user gave are no findings, and are left out.
    """

    def __init__(self, rules: RuleSet, table: Dataset, constraints: Constraints) -> None:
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


# Each rule as the page shows it: its words, and the rate or mean of its rows.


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
