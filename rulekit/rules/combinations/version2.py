"""Opens the point models that model files of version 2 hold. No method makes these now.

Such a model is a list of lines that may overlap, and every line that holds adds to a total. It
still predicts, prints, explains and exports as it did. Today's scorecard, in which one band of each
column holds, is in `rules/scorecard`.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from rulekit.presentation.wording import markdown_text
from rulekit.rules.combinations.base import Account, Combination, Lookup, SqlAnswer, Votes
from rulekit.rules.conditions import Condition
from rulekit.rules.features import Feature
from rulekit.rules.matching import sql_premise
from rulekit.rules.numbers import are_shares, exact_percent, number, signed, significant
from rulekit.rules.phrases import condition_text, crisp_notes, filled_text, mean_text, percent
from rulekit.rules.quoting import quoted
from rulekit.rules.rule import Rule, break_ties
from rulekit.rules.rule_base import RuleBase
from rulekit.rules.scorecard.scales import REWEIGHTED, ClassWeights, check_whole, for_each
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import Column, Term, as_real, call, case, greatest, least, total

# The characters of a line's conditions that fit on one line of text.
WIDEST_CONDITIONS = 68
# Larger points could overflow when they are added.
LARGEST = 1e200


class OverlappingLines(Combination):
    """Each rule is a line. Its consequent holds its points for each class, or its one amount."""

    explains_all = True

    @abstractmethod
    def starts(self, rules: RuleBase) -> Sequence[float]:
        """The totals before any line."""

    @abstractmethod
    def opening(self, rules: RuleBase) -> str:
        """The sentence above the lines, on what to do with
        them.
        """

    @abstractmethod
    def verdict(self, rules: RuleBase) -> list[str]:
        """How the answer follows from the totals."""

    @abstractmethod
    def summary(self, rules: RuleBase, totals: np.ndarray) -> str:
        """One row's totals in words."""

    def vote(self, rules: RuleBase, matrix: np.ndarray) -> Votes:
        totals = np.tile(np.array(self.starts(rules), dtype=float), (len(matrix), 1))
        for rule in rules:
            totals += _multiples(rule, rules, matrix)[:, None] * rule.consequent
        # A row that meets no line has a total like any other, so none is left to a fallback.
        return Votes(totals, np.ones(len(matrix)))

    def explain(self, rules: RuleBase, row: np.ndarray) -> Account:
        counts = {place: float(_multiples(rule, rules, row)[0]) for place, rule in enumerate(rules)}
        totals = self.vote(rules, row).scores[0]
        return Account(self.summary(rules, totals), {p: n for p, n in counts.items() if n})

    def role(self, rule: Rule, rules: RuleBase, degree: float) -> dict[str, Any]:
        figures = {"degree": degree, "vote": degree * max(rule.consequent, key=abs)}
        role = f"which gives {self.conclusion(rule, rules)}"
        return {"class": self.outcome(rule, rules), **figures, "role": role}

    def sql_totals(self, rules: RuleBase, query: Query, output: int) -> Term:
        """The total of the class at position `output`, or of the number at 0."""
        terms: list[Any] = [start] if (start := self.starts(rules)[output]) else []
        for rule in rules:
            points: Any = rule.consequent[output]
            if not points:
                continue
            if units := _units_of(rule):
                x, feature = query.columns[units.feature], rules.features_by_name[units.feature]
                points = units.sql_count(x, feature) * points
            plain = _without_units(rule)
            holds = sql_premise(plain, rules.features_by_name, query)
            terms.append(case((holds, points), otherwise=0) if plain.size else points)
        return total(terms)

    def check(self, rules: RuleBase) -> None:
        starts = self.starts(rules)
        if len(starts) != (len(rules.priors) or 1) or not all(abs(s) < LARGEST for s in starts):
            raise ValueError("a card starts each class, or its one number, at a finite total")
        most_units = 0 if rules.priors else 1
        for rule in rules:
            sound = len(rule.consequent) == len(starts) and len(rule.premise) == 1
            if not sound or not all(abs(points) < LARGEST for points in rule.consequent):
                raise ValueError("each line must have one premise, and points for each total")
            if sum(isinstance(c, Units) for c in rule.conditions) > most_units:
                raise ValueError("only a line for a number counts units, and of one column")

    def heading(self, rules: RuleBase) -> list[str]:
        return [*super().heading(rules), self.opening(rules)]

    def directions(self, rules: RuleBase) -> list[str]:
        return [self.opening(rules), *self.verdict(rules)]

    def closing(self, rules: RuleBase) -> list[str]:
        table = self.lookup(rules)
        return [*(table.sideways() if table else []), *self.verdict(rules)]

    def closing_markdown(self, rules: RuleBase) -> Iterator[str]:
        if table := self.lookup(rules):
            yield from table.markdown()
        yield from map(markdown_text, self.verdict(rules))

    def arithmetic(self, rules: RuleBase) -> dict[str, list[str]]:
        return {"Empty cells and new categories": crisp_notes(rules)}

    def as_columns(self, rules: RuleBase, output: int, titles: Sequence[str]) -> Iterator[str]:
        """The text of a model with one total. `titles` head the columns of points and of rates."""
        table = [("", titles[0], "if", *(("rows", titles[1]) if rules.base else ("", "")))]
        for position, rule in rules.numbered:
            first, *more = _wrapped(rule, rules)
            points = signed(rule.consequent[output])
            table.append((f"{position}.", points, first, *_figures(rule, output)))
            table += [("", "", f"  {line}", "", "") for line in more]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        yield from self.heading(rules)
        if rules:
            yield ""
            for row in table:
                cells = zip(row, ">><>>", widths, strict=True)
                yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip()
        for position, rule in rules.numbered:
            if rule.covers and (filled := filled_text(rule.covers, rules)):
                yield f"Of line {position}'s rows: {filled}."
        if closing := self.closing(rules):
            yield from ("", *closing)
        yield from self.legend_text(rules)


@dataclass(frozen=True, slots=True)
class Units(Condition):
    """A condition that counts the steps from `low` to the cell's number, as far as `high`.

    It holds where there is anything to count. An empty cell that is not filled counts as `empty`.
    """

    feature: str
    low: float
    high: float
    step: float = 1.0
    empty: float = 0.0
    kind: Literal["units"] = "units"

    def count(self, values: np.ndarray) -> np.ndarray:
        filled = np.where(np.isnan(values), self.empty, values)
        return (filled.clip(self.low, self.high) - self.low) / self.step

    def sql_count(self, x: Column, feature: Feature) -> Term:
        within = least([greatest([self._sql_filled(x, feature), self.low]), self.high])
        above = within - self.low if self.low else within
        return above if self.step == 1 else above / self.step

    def degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        return (self.count(values) > 0).astype(float)

    def sql_holds(self, x: Column, feature: Feature) -> Term:
        return self._sql_filled(x, feature) > self.low

    def sql(self, x: Column, feature: Feature) -> Term:
        return call("SIGN", self.sql_count(x, feature))

    def text(self) -> str:
        return f"{quoted(self.feature)} > {number(self.low)}"

    def text_on(self, feature: Feature) -> str:
        empty_counts = feature.fill is None and self.empty > self.low
        return f"{self.text()} (or is empty)" if empty_counts else self.text()

    def words(self, feature: Feature) -> str:
        """What follows the amount."""
        each = "unit" if self.step == 1 else number(self.step)
        stretch = f"above {number(self.low)}, up to {number(self.high)}"
        empty = f" (empty counts as {number(self.empty)})" if feature.fill is None else ""
        return f"for each {each} of {quoted(self.feature)} {stretch}{empty}"

    def suits(self, feature: Feature) -> bool:
        return (
            not feature.nominal
            and self.step > 0
            and 0 < (self.high - self.low) / self.step < math.inf
        )

    def _sql_filled(self, x: Column, feature: Feature) -> Term:
        return call("COALESCE", x, self.empty) if feature.fill is None else x


def _units_of(rule: Rule) -> Units | None:
    return next((c for c in rule.conditions if isinstance(c, Units)), None)


def _without_units(rule: Rule) -> Rule:
    return Rule((tuple(c for c in rule.conditions if not isinstance(c, Units)),), rule.consequent)


def _multiples(rule: Rule, rules: RuleBase, matrix: np.ndarray) -> np.ndarray:
    """How many times each row gets the line's points: 0 or 1, or its number of units."""
    columns = dict(zip(rules.features_by_name, matrix.T, strict=True))
    held = np.ones(len(matrix), dtype=bool)
    for condition in _without_units(rule).conditions:
        name = condition.feature
        held &= condition.holds(columns[name], rules.features_by_name[name])
    if units := _units_of(rule):
        return held * units.count(columns[units.feature])
    return held.astype(float)


def _wrapped(rule: Rule, rules: RuleBase) -> list[str]:
    """The line's words, broken between conditions."""
    texts = [condition_text(c, rules) for c in _without_units(rule).conditions]
    further = [f"AND {text}" for text in texts[1:]]
    if units := _units_of(rule):
        lines = [units.words(rules.features_by_name[units.feature])]
        if texts:
            further.insert(0, f"if {texts[0]}")
    else:
        lines = [texts[0] if texts else "always"]
    for part in further:
        if len(lines[-1]) + len(part) < WIDEST_CONDITIONS:
            lines[-1] += f" {part}"
        else:
            lines.append(part)
    return lines


def _figures(rule: Rule, output: int) -> tuple[str, str]:
    """The cells beside a line: its number of rows, and their rate or mean."""
    if not (covers := rule.covers) or not covers.rows:
        return "0" if covers else "", ""
    rate = percent(covers.shares[output]) if covers.mean is None else mean_text(covers.mean)
    return f"{covers.rows:,}", rate


_UNITS = (
    "Count from the first bound to the row's number, or to the second bound if that is less. "
    "Parts of a unit count too."
)


@dataclass(frozen=True)
class Amounts(OverlappingLines):
    """For a number: a starting value, and an amount for each line."""

    start: float

    def starts(self, rules: RuleBase) -> Sequence[float]:
        return (self.start,)

    def choose(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        return votes.scores[:, 0]

    def probabilities(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        raise TypeError("a number has no probabilities")

    def default(self, rules: RuleBase) -> float:
        return self.start

    def sql(self, rules: RuleBase, query: Query) -> SqlAnswer:
        return SqlAnswer(self.sql_totals(rules, query, 0))

    def check(self, rules: RuleBase) -> None:
        if rules.priors:
            raise ValueError("amounts are for a number, not for classes")
        super().check(rules)

    def outcome(self, rule: Rule, rules: RuleBase) -> None:
        return None

    def role(self, rule: Rule, rules: RuleBase, degree: float) -> dict[str, Any]:
        amount = rule.consequent[0]
        words = signed(significant(degree * amount, 10))
        if _units_of(rule):
            words += f" ({number(significant(degree, 10))} x {number(amount)})"
        return super().role(rule, rules, degree) | {"role": f"which gives {words}"}

    def conclusion(self, rule: Rule, rules: RuleBase) -> str:
        amount, units = signed(rule.consequent[0]), _units_of(rule)
        return f"{amount} {units.words(rules.features_by_name[units.feature])}" if units else amount

    def opening(self, rules: RuleBase) -> str:
        target, start = quoted(rules.target), number(self.start)
        if not rules:
            return f"No line is worth its place, so {target} = {start} for every row."
        return f"To predict {target}, start at {start} and add the amount of every line that holds."

    def verdict(self, rules: RuleBase) -> list[str]:
        return []

    def summary(self, rules: RuleBase, totals: np.ndarray) -> str:
        whole = number(significant(totals[0], 10))
        return f"From a start of {number(self.start)}, the amounts add up to {whole}."

    def arithmetic(self, rules: RuleBase) -> dict[str, list[str]]:
        counted = [_UNITS] if any(map(_units_of, rules)) else []
        return {'A line with "for each"': counted, **super().arithmetic(rules)}

    def text(self, rules: RuleBase) -> Iterator[str]:
        return self.as_columns(rules, 0, ("amount", "mean"))


@dataclass(frozen=True)
class Points(OverlappingLines):
    """For two classes. All points are for the class at `positive`, and the others are 0.

    `risks[i]` is its probability from a total of `totals[i - 1]` up to the next. The first risk
    is that of all lower totals.
    """

    positive: int
    totals: tuple[int, ...]
    risks: tuple[float, ...]
    reweighted: bool = False

    def starts(self, rules: RuleBase) -> Sequence[float]:
        return 0, 0

    def choose(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        return self.probabilities(rules, votes).argmax(axis=1)

    def probabilities(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        return self._shares[self._bands(votes.scores[:, self.positive])]

    def _bands(self, totals: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.totals, totals, side="right")

    @property
    def _shares(self) -> np.ndarray:
        """The probabilities, as bands of totals by classes. A tie goes to the positive class."""
        risks = np.array(self.risks)
        shares = np.where(np.arange(2) == self.positive, risks[:, None], 1 - risks[:, None])
        return break_ties(shares, np.where(risks >= 0.5, self.positive, 1 - self.positive))

    def _predicts_positive(self, rules: RuleBase) -> np.ndarray:
        """In each band, whether the class that the points are for is predicted."""
        return rules.decision.choose(self._shares, rules.outcomes) == self.positive

    def _least_total(self, rules: RuleBase) -> int | None:
        """The lowest total that predicts the positive class; None if the total never matters."""
        is_positive = self._predicts_positive(rules)
        return (
            self.totals[int(is_positive.argmax()) - 1]
            if is_positive.any() and not is_positive[0]
            else None
        )

    def default(self, rules: RuleBase) -> str:
        is_positive = self._predicts_positive(rules)[self._bands(np.zeros(1))[0]]
        return rules.outcomes[self.positive if is_positive else 1 - self.positive]

    def sql(self, rules: RuleBase, query: Query) -> SqlAnswer:
        points = query.value("total", self.sql_totals(rules, query, self.positive))
        least, names = self._least_total(rules), rules.outcomes
        prediction = case(otherwise=self.default(rules))
        if least is not None:
            prediction = case(
                (points >= least, names[self.positive]), otherwise=names[1 - self.positive]
            )
        bands = zip((points < next_total for next_total in self.totals), self.risks, strict=False)
        risk = query.value("risk", as_real(case(*bands, otherwise=self.risks[-1])))
        shares = [risk if place == self.positive else 1 - risk for place in range(2)]
        return SqlAnswer(prediction, shares, decided=True)

    def check(self, rules: RuleBase) -> None:
        super().check(rules)
        if self.positive not in (0, 1) or any(rule.consequent[1 - self.positive] for rule in rules):
            raise ValueError("all points must be for one of the two classes")
        rising = all(a < b for a, b in pairwise(self.totals)) and (
            all(a <= b for a, b in pairwise(self.risks))
        )
        if not rising or len(self.risks) != len(self.totals) + 1 or not are_shares(*self.risks):
            raise ValueError("the totals and their risks must rise, with a risk for each band")
        check_whole(rules)

    def outcome(self, rule: Rule, rules: RuleBase) -> str:
        raises = rule.consequent[self.positive] > 0
        return rules.outcomes[self.positive if raises else 1 - self.positive]

    def quoted_classes(self, rule: Rule, rules: RuleBase) -> list[int]:
        return [self.positive]

    def conclusion(self, rule: Rule, rules: RuleBase) -> str:
        return f"{signed(rule.consequent[self.positive])} for {self._name(rules)}"

    def _name(self, rules: RuleBase) -> str:
        return quoted(rules.outcomes[self.positive])

    def opening(self, rules: RuleBase) -> str:
        if not rules:
            return "No line is worth its place, so every row gets the same answer."
        whose = f"{quoted(rules.target)} is {self._name(rules)}"
        return f"Add up the points of every line that holds. The total gives the risk that {whose}."

    def lookup(self, rules: RuleBase) -> Lookup | None:
        if not rules:
            return None
        bands = ["any"]
        if self.totals:
            middle = (f"{a}" if b == a + 1 else f"{a} to {b - 1}" for a, b in pairwise(self.totals))
            bands = [f"{self.totals[0] - 1} or less", *middle, f"{self.totals[-1]} or more"]
        rows = list(zip(bands, map(exact_percent, self.risks), strict=True))
        return Lookup(("total", "risk"), rows, self._predicts_positive(rules).tolist())

    def verdict(self, rules: RuleBase) -> list[str]:
        answer = f"{quoted(self.default(rules))} at any total"
        if not rules:
            risk = exact_percent(self.risks[self._bands(np.zeros(1))[0]])
            answer = f"{quoted(self.default(rules))}, with a risk of {self._name(rules)} of {risk}"
        elif (least := self._least_total(rules)) is not None:
            other = quoted(rules.outcomes[1 - self.positive])
            answer = f"{self._name(rules)} at a total of {least} or more, and else {other}"
        lines = [f"Predict that {quoted(rules.target)} is {answer}."]
        return [*lines, REWEIGHTED] if self.reweighted else lines

    def summary(self, rules: RuleBase, totals: np.ndarray) -> str:
        points = totals[self.positive]
        risk = exact_percent(self.risks[self._bands(np.array([points]))[0]])
        return f"The points add up to {number(points)}: a risk of {self._name(rules)} of {risk}."

    def text(self, rules: RuleBase) -> Iterator[str]:
        return self.as_columns(rules, self.positive, ("points", self._name(rules)))


@dataclass(frozen=True)
class ClassPoints(OverlappingLines):
    """For any number of classes. Its fields are those of `ClassWeights`."""

    start: tuple[int, ...]
    odds: tuple[float, ...]
    reweighted: bool = False

    @property
    def _scale(self) -> ClassWeights:
        return ClassWeights(self.start, self.odds, self.reweighted)

    def starts(self, rules: RuleBase) -> Sequence[float]:
        return self.start

    def choose(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        return self._scale.choose(rules, votes.scores)

    def probabilities(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        return self._scale.probabilities(rules, votes.scores)

    def default(self, rules: RuleBase) -> str:
        return rules.outcomes[self._scale.decided(rules, np.array([self.start], dtype=float))[0]]

    def sql(self, rules: RuleBase, query: Query) -> SqlAnswer:
        places = range(len(self.start))
        totals = query.step("total", (self.sql_totals(rules, query, k) for k in places))
        return self._scale.sql(rules, query, totals)

    def check(self, rules: RuleBase) -> None:
        super().check(rules)
        self._scale.check(rules)

    def outcome(self, rule: Rule, rules: RuleBase) -> str | None:
        return super().outcome(rule, rules) if max(rule.consequent) > 0 else None

    def quoted_classes(self, rule: Rule, rules: RuleBase) -> list[int]:
        scored = [k for k, points in enumerate(rule.consequent) if points]
        return sorted(scored, key=lambda k: -rule.consequent[k]) or [0]

    def conclusion(self, rule: Rule, rules: RuleBase) -> str:
        return for_each(rule.consequent, self.quoted_classes(rule, rules), rules)

    def opening(self, rules: RuleBase) -> str:
        return f"{self._scale.opening(rules)} Add every line that holds."

    def lookup(self, rules: RuleBase) -> Lookup:
        return self._scale.lookup(rules, (0, 0))

    def closing(self, rules: RuleBase) -> list[str]:
        return ["", *super().closing(rules)]

    def verdict(self, rules: RuleBase) -> list[str]:
        return self._scale.verdict(rules)

    def summary(self, rules: RuleBase, totals: np.ndarray) -> str:
        return self._scale.summary(rules, totals)
