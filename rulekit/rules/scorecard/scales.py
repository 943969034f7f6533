"""From a card's totals to its answer: a table of risks, weights for the classes, or an amount."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from rulekit.presentation.wording import joined
from rulekit.rules.combinations.base import Lookup, SqlAnswer
from rulekit.rules.numbers import are_shares, exact_percent, number, signed, significant
from rulekit.rules.phrases import mean_text, percent
from rulekit.rules.quoting import quoted
from rulekit.rules.rule import best_class, break_ties
from rulekit.rules.rule_base import RuleBase
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import Term, as_real, call, case, constant, greatest, total


@dataclass(frozen=True)
class Residuals:
    """Saved quantiles of the residuals, from which a number gets its prediction interval.

    For rows predicted near each of `centres`, `quantiles` has the residuals' quantiles at `levels`.
    A residual is the outcome minus the prediction or, if `relative`, that divided by the
    prediction.
    """

    levels: tuple[float, ...]
    centres: tuple[float, ...]
    quantiles: tuple[tuple[float, ...], ...]
    relative: bool = False

    def interval(self, predictions: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """It leaves out equally many rows on each side, but always holds the prediction."""
        lower, upper = (self._bound(predictions, (1 + side * level) / 2) for side in (-1, 1))
        return np.minimum(lower, predictions), np.maximum(upper, predictions)

    def highest_level(self, rows: int) -> float:
        """The highest level of an interval that so many training rows support.

        The outermost two of n residuals enclose a new one in n - 1 of n + 1 cases.
        """
        in_a_group = rows / len(self.centres)
        level = min((in_a_group - 1) / (in_a_group + 1), 1 - 2 * self.levels[0])
        return math.floor(round(100 * level, 6)) / 100

    def check(self) -> None:
        rising = all(a < b for a, b in pairwise([0, *self.levels, 1]))
        rising &= all(a <= b for row in (self.centres, *self.quantiles) for a, b in pairwise(row))
        one_row_for_each_centre = 0 < len(self.quantiles) == len(self.centres)
        rows_are_whole = all(0 < len(row) == len(self.levels) for row in self.quantiles)
        if not (rising and one_row_for_each_centre and rows_are_whole):
            raise ValueError("the residuals need rising quantiles for each centre")

    def _bound(self, predictions: np.ndarray, share: float) -> np.ndarray:
        at_centres = [np.interp(share, self.levels, row) for row in self.quantiles]
        residuals = np.interp(predictions, self.centres, at_centres)
        return predictions * (1 + residuals) if self.relative else predictions + residuals


REWEIGHTED = "The classes were weighted, so the probabilities are not the rates to expect."
# Fractional points that add up to a step of the table must reach it, whatever floats make of them.
_SLACK = 1e-9
_MOST_AMOUNTS_SHOWN = 16


class Scale(ABC):
    """Turns a card's totals into its answer, and says in words how.

    `totals` has a row for each row of data, and a column for each of the card's totals. Only a card
    for unordered classes has more than one.
    """

    @abstractmethod
    def choose(self, rules: RuleBase, totals: np.ndarray) -> np.ndarray:
        """Each row's position among the classes, or its number."""

    @abstractmethod
    def probabilities(self, rules: RuleBase, totals: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def sql(self, rules: RuleBase, query: Query, totals: Sequence[Term]) -> SqlAnswer: ...

    @abstractmethod
    def opening(self, rules: RuleBase) -> str:
        """What to do with the points."""

    @abstractmethod
    def lookup(self, rules: RuleBase, reach: tuple[float, float]) -> Lookup | None:
        """The printed table from a total to an answer, if the scale has one.

        `reach` has the lowest and the highest total that a row can get.
        """

    @abstractmethod
    def verdict(self, rules: RuleBase) -> list[str]:
        """How the answer follows from the totals."""

    @abstractmethod
    def summary(self, rules: RuleBase, totals: np.ndarray) -> str:
        """One row's totals in words."""

    @abstractmethod
    def check(self, rules: RuleBase) -> None:
        """Raises ValueError if a scale from a file does not
        suit the model.
        """

    @property
    def worse(self) -> int:
        """1 if a higher total means more risk or a larger number, -1 if less, and else 0."""
        return 1

    def titles(self, rules: RuleBase) -> list[str]:
        """A heading for each total's points."""
        return ["points"]

    def rated_classes(self, rules: RuleBase) -> list[int]:
        """The classes whose rates stand beside a band."""
        return list(range(len(rules.priors)))

    def decided(self, rules: RuleBase, totals: np.ndarray) -> np.ndarray:
        """Each row's class under the model's threshold, if it has one."""
        return rules.decision.choose(self.probabilities(rules, totals), rules.outcomes)


@dataclass(frozen=True)
class Risks(Scale):
    """One total, for two classes or for ordered ones. `order` has the classes from the lowest.

    Of two, the later is the one whose risk is printed. `shares[i]` has the probabilities of the
    model's classes from a total of `totals[i - 1]` up to the next; `shares[0]` is for all lower.
    `whole` says that only whole totals occur, and `worth` is the log-odds of a point.
    """

    order: tuple[int, ...]
    totals: tuple[float, ...]
    shares: tuple[tuple[float, ...], ...]
    whole: bool = True
    reweighted: bool = False
    worth: float = 0.0
    kind: Literal["risks"] = "risks"

    def probabilities(self, rules: RuleBase, totals: np.ndarray) -> np.ndarray:
        return np.array(self.shares)[np.searchsorted(self.totals, totals[:, 0] + _SLACK, "right")]

    def choose(self, rules: RuleBase, totals: np.ndarray) -> np.ndarray:
        return self.probabilities(rules, totals).argmax(axis=1)

    def sql(self, rules: RuleBase, query: Query, totals: Sequence[Term]) -> SqlAnswer:
        def looked_up(values: Sequence[float | str]) -> Term:
            steps = zip(self.totals, values, values[1:], strict=False)
            branches = [(points < step, below) for step, below, above in steps if below != above]
            return case(*branches, otherwise=values[-1])

        points = totals[0] if self.whole else totals[0] + _SLACK
        answers = [rules.outcomes[place] for place in self._answers(rules)]
        shares = [as_real(looked_up(column)) for column in zip(*self.shares, strict=True)]
        return SqlAnswer(looked_up(answers), shares, decided=True)

    def opening(self, rules: RuleBase) -> str:
        target, names = quoted(rules.target), self._names(rules)
        if len(names) == 2:
            return f"The total gives the risk that {target} is {names[1]}."
        return f"The total gives the probability of each {target}, from {names[0]} to {names[-1]}."

    def lookup(self, rules: RuleBase, reach: tuple[float, float]) -> Lookup:
        two, shown = len(self.order) == 2, self.rated_classes(rules)
        spans = pairwise([None, *self.totals, None])
        rows = [
            (self._span(*span), *(exact_percent(shares[place]) for place in shown))
            for span, shares in zip(spans, self.shares, strict=True)
        ]
        flagged = (self._answers(rules) == self.order[-1]).tolist() if two else ()
        return Lookup(("total", *(["risk"] if two else self._names(rules))), rows, flagged)

    def verdict(self, rules: RuleBase) -> list[str]:
        answers = self._answers(rules)
        # Neighbouring totals that have the same answer form a run.
        starts = [0, *(np.flatnonzero(np.diff(answers)) + 1).tolist()]
        spans = pairwise([None, *(self.totals[start - 1] for start in starts[1:]), None])
        runs = [(answers[start], span) for start, span in zip(starts, spans, strict=True)]
        if len(self.order) == 2:
            runs.sort(key=lambda run: run[0] != self.order[-1])  # the positive class first
        parts = [
            f"{quoted(rules.outcomes[place])} at a total of {self._span(*span)}"
            for place, span in runs[:-1]
        ]
        answer = quoted(rules.outcomes[runs[-1][0]])
        if parts:
            answer = f"{', '.join(parts)}, and else {answer}"
        elif rules:
            answer += " at any total"
        lines = [f"Predict that {quoted(rules.target)} is {answer}."]
        return [*lines, REWEIGHTED] if self.reweighted else lines

    def summary(self, rules: RuleBase, totals: np.ndarray) -> str:
        added = f"The points add up to {number(round(totals[0], 9))}"
        if len(self.order) != 2:
            return f"{added}."
        risk = exact_percent(self.probabilities(rules, totals[None])[0, self.order[1]])
        return f"{added}: a risk of {self._names(rules)[1]} of {risk}."

    @property
    def worse(self) -> int:
        return -1 if self.worth < 0 else 1

    def rated_classes(self, rules: RuleBase) -> list[int]:
        return list(self.order[1:] if len(self.order) == 2 else self.order)

    def check(self, rules: RuleBase) -> None:
        classes = len(rules.priors)
        if not classes or sorted(self.order) != list(range(classes)):
            raise ValueError("the order must name each class once")
        sound = all(
            len(row) == classes and are_shares(*row) and abs(sum(row) - 1) < 1e-6
            for row in self.shares
        )
        rising = all(a < b for a, b in pairwise(self.totals))
        if not (sound and rising and len(self.shares) == len(self.totals) + 1):
            raise ValueError("the totals must rise, each with probabilities that add up to 1")

    def _answers(self, rules: RuleBase) -> np.ndarray:
        return rules.decision.choose(np.array(self.shares), rules.outcomes)

    def _names(self, rules: RuleBase) -> list[str]:
        return [quoted(rules.outcomes[place]) for place in self.order]

    def _span(self, low: float | None, high: float | None) -> str:
        if high is None:
            return "any" if low is None else f"{number(low)} or more"
        last = number(high - 1) if self.whole else f"under {number(high)}"
        if low is None:
            return f"{last} or less" if self.whole else last
        return last if last == number(low) else f"{number(low)} to {last}"


@dataclass(frozen=True)
class Scaling:
    """A lender's scale: at `base_score` the odds against the positive class are `base_odds`.

    Every `pdo` further points double those odds.
    """

    pdo: float
    base_score: float
    base_odds: float

    @property
    def factor(self) -> float:
        return self.pdo / math.log(2)

    def score(self, log_odds: float) -> float:
        return self.base_score + self.factor * (log_odds - math.log(self.base_odds))

    def log_odds(self, score: Any) -> Any:
        """The inverse of `score`, for a number, an array or an SQL term."""
        return (score - self.base_score) / self.factor + math.log(self.base_odds)


@dataclass(frozen=True)
class Score(Scale):
    """A lender's score for two classes, where higher is safer. An empty card has a `start`."""

    positive: int
    scaling: Scaling
    start: int = 0
    reweighted: bool = False
    kind: Literal["score"] = "score"

    def probabilities(self, rules: RuleBase, totals: np.ndarray) -> np.ndarray:
        risks = 1 / (1 + np.exp(self.scaling.log_odds(totals).clip(-500, 500)))
        return np.where(np.arange(2) == self.positive, risks, 1 - risks)

    def choose(self, rules: RuleBase, totals: np.ndarray) -> np.ndarray:
        return self.probabilities(rules, totals).argmax(axis=1)

    def sql(self, rules: RuleBase, query: Query, totals: Sequence[Term]) -> SqlAnswer:
        risk = query.value(
            "risk", constant(1) / (1 + call("EXP", self.scaling.log_odds(as_real(totals[0]))))
        )
        flagged = totals[0] <= self.cut_off(rules), rules.outcomes[self.positive]
        shares = [risk if place == self.positive else 1 - risk for place in range(2)]
        prediction = case(flagged, otherwise=rules.outcomes[1 - self.positive])
        return SqlAnswer(prediction, shares, decided=True)

    def opening(self, rules: RuleBase) -> str:
        scaling, name = self.scaling, quoted(rules.outcomes[self.positive])
        return (
            f"A higher total is safer: at {number(scaling.base_score)} the odds against "
            f"{quoted(rules.target)} being {name} are {number(scaling.base_odds)} to 1, and every "
            f"{number(scaling.pdo)} points double them."
        )

    def lookup(self, rules: RuleBase, reach: tuple[float, float]) -> Lookup:
        scaling = self.scaling
        low, high = ((end + self.start - scaling.base_score) / scaling.pdo for end in reach)
        # Ten doublings from even odds, the risk is within 0.1% of an end.
        even = round(-math.log2(scaling.base_odds))
        first, last = np.clip([math.floor(low), math.ceil(high)], even - 10, even + 10)
        totals = scaling.base_score + scaling.pdo * np.arange(first, last + 1)
        risks = self.probabilities(rules, totals[:, None])[:, self.positive]
        rows = list(zip(map(number, totals), map(percent, risks), strict=True))
        return Lookup(("total", "risk"), rows, (totals <= self.cut_off(rules)).tolist())

    def verdict(self, rules: RuleBase) -> list[str]:
        scaling = self.scaling
        positive = quoted(rules.outcomes[self.positive])
        negative = quoted(rules.outcomes[1 - self.positive])
        doublings = f"(total - {number(scaling.base_score)}) / {number(scaling.pdo)}"
        odds = f"{number(scaling.base_odds)} x 2 ^ ({doublings})"
        lines = [f"The risk is 1 / (1 + {odds}), which the table gives for a few totals."]
        if self.start:
            lines.append(f"The total is {self.start}.")
        lines.append(
            f"Predict that {quoted(rules.target)} is {positive} at a total of "
            f"{self.cut_off(rules)} or less, and else {negative}."
        )
        return [*lines, REWEIGHTED] if self.reweighted else lines

    def summary(self, rules: RuleBase, totals: np.ndarray) -> str:
        risk = percent(self.probabilities(rules, totals[None])[0, self.positive])
        name = quoted(rules.outcomes[self.positive])
        return f"The points add up to {number(totals[0])}: a risk of {name} of {risk}."

    @property
    def worth(self) -> float:
        """The log odds that one point adds, named like the stored field of the other scales."""
        return -1 / self.scaling.factor

    @property
    def worse(self) -> int:
        return -1

    def rated_classes(self, rules: RuleBase) -> list[int]:
        return [self.positive]

    def check(self, rules: RuleBase) -> None:
        scaling = self.scaling
        if (
            len(rules.priors) != 2
            or self.positive not in (0, 1)
            or min(scaling.pdo, scaling.base_odds) <= 0
        ):
            raise ValueError("a score is for one of two classes, with a pdo and odds above 0")
        if max(scaling.pdo, scaling.base_odds, abs(scaling.base_score), abs(self.start)) > 1e12:
            raise ValueError("the numbers of a score are too large")
        check_whole(rules)

    def cut_off(self, rules: RuleBase) -> int:
        """The highest total at which the positive class is predicted."""
        least = rules.decision.threshold or 0.5
        if rules.decision.threshold and rules.decision.positive != rules.outcomes[self.positive]:
            least = 1 - least
        near = round(self.scaling.score(math.log((1 - least) / least))) + np.arange(-3.0, 4.0)
        flagged = self.decided(rules, near[:, None]) == self.positive
        return int(near[flagged].max(initial=near[0] - 1))


@dataclass(frozen=True)
class ClassWeights(Scale):
    """Each class has a total, from its `start`, and the highest wins.

    A class that is i points behind has the weight `odds[i]`, or the last if it is further behind.
    """

    start: tuple[int, ...]
    odds: tuple[float, ...]
    reweighted: bool = False
    worth: float = 0.0
    kind: Literal["class-weights"] = "class-weights"

    def choose(self, rules: RuleBase, totals: np.ndarray) -> np.ndarray:
        return best_class(self._weights(totals), np.array(rules.priors))

    def probabilities(self, rules: RuleBase, totals: np.ndarray) -> np.ndarray:
        odds = self._weights(totals)
        return break_ties(odds / odds.sum(axis=1, keepdims=True), self.choose(rules, totals))

    def sql(self, rules: RuleBase, query: Query, totals: Sequence[Term]) -> SqlAnswer:
        highest = query.value("highest", greatest(totals))
        *first, last = _by_size(rules)
        wins = ((totals[k] >= highest, rules.outcomes[k]) for k in first)
        table = list(enumerate(self.odds[:-1]))
        looked_up = (
            case(*table, of=highest - points, otherwise=self.odds[-1]) for points in totals
        )
        odds = query.step("weight", map(as_real, looked_up))
        shares = [weight / total(odds) for weight in odds]
        return SqlAnswer(case(*wins, otherwise=rules.outcomes[last]), shares)

    def opening(self, rules: RuleBase) -> str:
        started = [k for k in _by_size(rules) if self.start[k]]
        start = for_each(self.start, started, rules) + ", and 0 for the rest" if started else "0"
        return f"Each class has a total. Start with {start}."

    def lookup(self, rules: RuleBase, reach: tuple[float, float]) -> Lookup:
        behind = [*map(str, range(len(self.odds) - 1)), f"{len(self.odds) - 1} or more"]
        rows = list(zip(behind, map(number, self.odds), strict=True))
        return Lookup(("points behind the highest", "weight"), rows)

    def verdict(self, rules: RuleBase) -> list[str]:
        order = joined([quoted(rules.outcomes[k]) for k in _by_size(rules)])
        wins = "The highest total wins"
        if rules.decision.threshold is not None:
            wins = "Below the threshold, the other class with the highest weight wins"
        lines = [
            f"{wins}; a tie goes to the first of {order}.",
            "A class's probability is its weight, divided by the sum of all classes' weights.",
        ]
        return [*lines, REWEIGHTED] if self.reweighted else lines

    def summary(self, rules: RuleBase, totals: np.ndarray) -> str:
        order = sorted(_by_size(rules), key=lambda k: -totals[k])
        return f"The totals, with the starting points: {for_each(totals.tolist(), order, rules)}."

    @property
    def worse(self) -> int:
        return 0

    def titles(self, rules: RuleBase) -> list[str]:
        return list(map(quoted, rules.outcomes))

    def check(self, rules: RuleBase) -> None:
        falling = all(a > b for a, b in pairwise([1e9, *self.odds, 0]))
        if len(self.start) != len(rules.priors) or len(self.odds) < 2 or not falling:
            raise ValueError("the weights of the classes behind must fall, and stay above 0")
        check_whole(rules)

    def _weights(self, totals: np.ndarray) -> np.ndarray:
        behind = np.minimum(totals.max(axis=1, keepdims=True) - totals, len(self.odds) - 1)
        return np.array(self.odds)[behind.astype(np.intp)]


@dataclass(frozen=True)
class Amount(Scale):
    """A number: `base` plus the total or, with `percent`, `base` x (1 + percent / 100) ^ total."""

    base: float
    percent: float | None = None
    never_negative: bool = False
    residuals: Residuals | None = None
    kind: Literal["amount"] = "amount"

    def amounts(self, totals: np.ndarray) -> np.ndarray:
        if self.percent:
            return self.base * self._factor ** totals[:, 0]
        return self._floored(self.base + totals[:, 0])

    def interval(self, predictions: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        assert self.residuals
        lower, upper = self.residuals.interval(predictions, level)
        return self._floored(lower), upper

    def choose(self, rules: RuleBase, totals: np.ndarray) -> np.ndarray:
        return self.amounts(totals)

    def probabilities(self, rules: RuleBase, totals: np.ndarray) -> np.ndarray:
        raise TypeError("a number has no probabilities")

    def sql(self, rules: RuleBase, query: Query, totals: Sequence[Term]) -> SqlAnswer:
        if self.percent:
            return SqlAnswer(call("POWER", as_real(self._factor), as_real(totals[0])) * self.base)
        amount = as_real(totals[0]) + self.base
        return SqlAnswer(greatest([amount, 0.0]) if self._needs_floor(rules) else amount)

    def opening(self, rules: RuleBase) -> str:
        if self.percent:
            return f"Each point adds {number(self.percent)}% to {quoted(rules.target)}."
        return f"The points are in the units of {quoted(rules.target)}."

    def lookup(self, rules: RuleBase, reach: tuple[float, float]) -> Lookup | None:
        if not self.percent:
            return None
        steps = (size * 10**power for power in range(300) for size in (1, 2, 5))
        step = next(s for s in steps if (reach[1] - reach[0]) / s < _MOST_AMOUNTS_SHOWN)
        totals = step * np.arange(np.floor(reach[0] / step), np.ceil(reach[1] / step) + 1)
        amounts = (mean_text(significant(x, 3)) for x in self.amounts(totals[:, None]))
        rows = list(zip(map(number, totals), amounts, strict=True))
        return Lookup(("total", quoted(rules.target)), rows)

    def verdict(self, rules: RuleBase) -> list[str]:
        amount = number(self.base)
        if rules and self.percent:
            amount += f" x {number(self._factor)} ^ total, which the table gives roughly"
        elif rules:
            amount += " + total"
            if self._needs_floor(rules):
                amount += ", or 0 if that is negative"
        return [f"Predict that {quoted(rules.target)} = {amount}."]

    def summary(self, rules: RuleBase, totals: np.ndarray) -> str:
        points, base = number(significant(totals[0], 6)), number(self.base)
        if self.percent:
            working = f"{base} x {number(self._factor)} ^ {points}"
        else:
            working = f"{base} + {points}"
            if self._needs_floor(rules):
                working += ", but at least 0"
        return f"The points add up to {points}, so {quoted(rules.target)} = {working}."

    def check(self, rules: RuleBase) -> None:
        if rules.priors or not 0 <= (self.percent or 0) <= 1000:
            raise ValueError("an amount is for a number, and a point adds at most 1000%")
        if self.residuals:
            self.residuals.check()

    @property
    def _factor(self) -> float:
        return round(1 + (self.percent or 0) / 100, 12)

    def _needs_floor(self, rules: RuleBase) -> bool:
        lowest = self.base + sum(min(0, *rule.consequent) for rule in rules)
        return self.never_negative and lowest < 0

    def _floored(self, amounts: np.ndarray) -> np.ndarray:
        return np.maximum(amounts, 0.0) if self.never_negative else amounts


def for_each(points: Sequence[float], classes: Sequence[int], rules: RuleBase) -> str:
    """As in "+3 for a, -1 for b"."""
    return ", ".join(f"{signed(points[k])} for {quoted(rules.outcomes[k])}" for k in classes)


def check_whole(rules: RuleBase) -> None:
    if any(points != round(points) for rule in rules for points in rule.consequent):
        raise ValueError("points must be whole numbers")


def _by_size(rules: RuleBase) -> list[int]:
    """The classes' positions, from the largest in training down."""
    return sorted(range(len(rules.priors)), key=lambda k: -rules.priors[k])
