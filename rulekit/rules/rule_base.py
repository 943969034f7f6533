"""Rules over a table's features, and the degree to which each fires on a row."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rulekit.evaluation.decision import Calibration, Decision
from rulekit.rules.conditions import Condition
from rulekit.rules.features import Feature
from rulekit.rules.matching import Matcher, SqlMatcher
from rulekit.rules.quoting import quoted
from rulekit.rules.rule import Covers, Reasoning, Rule, distinct_conditions, rescaled
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import Term, case, greatest

# Rows are matched in blocks, so that memory does not grow with rows times rules.
BLOCK_SIZE = 1 << 20


class Fallback(NamedTuple):
    """What stands in for the rules' degrees where none fires, and its words."""

    degrees: Callable[[Matcher, np.ndarray], np.ndarray]
    sql: Callable[[SqlMatcher, Term], list[Term]]
    before_else: str
    formula: str
    outcome: str


FALLBACKS = {
    "partial": Fallback(
        Matcher.partial,
        SqlMatcher.partial,
        "Where no rule fires, those that match in part vote. Only if there are none:",
        "If no rule fires, each rule's degree is the mean of its conditions' degrees.",
        "the rules that match in part voted",
    ),
    "nearest": Fallback(
        Matcher.nearest,
        SqlMatcher.nearest,
        "Where no rule fires, the nearest ones stand in. Only if they have no weight:",
        "If no rule fires, the nearest rules get degree 1 (Euclidean distance from the tops of "
        "their sets, in lengths of a set's slope; a value past the outer tops is clipped to them).",
        "the nearest rules stood in",
    ),
}


@dataclass(frozen=True)
class RuleBase:
    """A sequence of rules: all of a `RuleSet` but the way in which they combine.

    `outcomes` are the classes or, in a forecast, the fuzzy sets of the target; `priors` are the
    classes' shares in training. Methods that take a `matrix` expect `encode(frame, features)`.
    """

    target: str
    outcomes: tuple[str, ...]
    priors: tuple[float, ...]
    features: tuple[Feature, ...]
    rules: tuple[Rule, ...]
    reasoning: Reasoning
    _: KW_ONLY
    # The ELSE rule of a list, which is not counted among the rules.
    otherwise: Rule | None = None
    # All training rows, if the rules have their `covers`.
    base: Covers | None = None
    decision: Decision = Decision()  # noqa: RUF009 (it is frozen)
    # If the training rows were resampled: each class's true share, over its share among them.
    share_factors: tuple[float, ...] = ()
    # What `decision` acts on, if it has a threshold and the rules' probabilities need it.
    calibration: Calibration | None = None
    # In an excerpt, each rule's number in the whole model.
    numbers: tuple[int, ...] | None = None

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self.rules)

    def __getitem__(self, position: int) -> Rule:
        return self.rules[position]

    def activations(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rules' degrees (rules by rows) after the fallback, and each row's top one before."""
        degrees = self.matcher.degrees(matrix, self.reasoning.conjunction)
        top_degree = degrees.max(axis=0, initial=0.0)
        if self.fallback and (unfired := top_degree == 0).any():
            degrees[:, unfired] = self.fallback.degrees(self.matcher, matrix[unfired])
        return degrees, top_degree

    def sql_activations(self, query: Query) -> tuple[list[Term], Term]:
        """`activations` in SQL."""
        matcher = SqlMatcher(query, self.rules, self.features)
        degrees = matcher.degrees(self.reasoning.conjunction)
        top_degree = query.value("top_degree", greatest(degrees))
        if self.fallback:
            unfired = top_degree.equals(0)
            pairs = zip(degrees, self.fallback.sql(matcher, unfired), strict=True)
            degrees = [case((unfired, stand_in), otherwise=own) for own, stand_in in pairs]
        return query.step("degree", degrees), top_degree

    def corrected(self, probabilities: np.ndarray) -> np.ndarray:
        """The rules' own probabilities, at the classes' true shares and then calibrated."""
        if self.share_factors:
            probabilities = rescaled(probabilities, self.share_factors)
        return self.calibration.apply(probabilities) if self.calibration else probabilities

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's position among the classes, from the rules' own probabilities."""
        shares = self.corrected(probabilities) if self.decides_on_corrected else probabilities
        return self.decision.choose(shares, self.outcomes)

    @property
    def decides_on_corrected(self) -> bool:
        """Without a threshold, the class is the rules' own answer, even after a sampler."""
        return self.decision.threshold is not None and bool(self.share_factors or self.calibration)

    @property
    def calibration_sentence(self) -> str:
        if self.calibration is None:
            return ""
        positive = quoted(str(self.decision.positive))
        return self.calibration.sentence(list(map(quoted, self.outcomes)), positive)

    def blocks(self, rows: int) -> Iterator[slice]:
        step = max(16, BLOCK_SIZE // self.matcher.width)
        return (slice(start, start + step) for start in range(0, rows, step))

    @property
    def fallback(self) -> Fallback | None:
        return FALLBACKS.get(self.reasoning.fallback) if self.rules else None

    @property
    def numbered(self) -> Iterator[tuple[int, Rule]]:
        return zip(self.numbers or range(1, len(self) + 1), self.rules, strict=True)

    @property
    def focus(self) -> int | None:
        """Of two classes, the one whose rate a reader follows: the positive, or else the rarer."""
        if len(self.priors) != 2:
            return None
        positive = self.decision.positive
        return (
            int(self.priors[1] <= self.priors[0])
            if positive is None
            else self.outcomes.index(positive)
        )

    @property
    def largest_class(self) -> int:
        return self.priors.index(max(self.priors))

    @cached_property
    def conditions(self) -> list[Condition]:
        return distinct_conditions(self.rules)

    @cached_property
    def used_features(self) -> list[Feature]:
        used = {condition.feature for condition in self.conditions}
        return [feature for feature in self.features if feature.name in used]

    @cached_property
    def features_by_name(self) -> dict[str, Feature]:
        return {feature.name: feature for feature in self.features}

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.rules, self.features)

    @cached_property
    def weights(self) -> np.ndarray:
        return np.array([rule.weight for rule in self.rules], dtype=float)

    @cached_property
    def consequents(self) -> np.ndarray:
        """Rules by outcomes."""
        shares = np.array([rule.consequent for rule in self.rules], dtype=float)
        return shares.reshape(len(self.rules), len(self.outcomes))
