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

# Rows are matched in batches of about this many degrees, so that memory does not grow with rows
# times rules.
BATCH_SIZE = 1 << 20


class Fallback(NamedTuple):
    """What replaces the rules' degrees on a row where none fires, and the words for that."""

    degrees: Callable[[Matcher, np.ndarray], np.ndarray]
    sql: Callable[[SqlMatcher, Term], list[Term]]
    before_else: str  # printed above the ELSE line
    formula: str  # printed in the legend
    outcome: str  # ends the explanation of such a row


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

    A `Combination` gets one of these, which keeps it independent of `RuleSet`.

    `outcomes` are the classes or, in a forecast, the fuzzy sets of the target. `priors` are the
    classes' shares in training, and are empty if the target is a number. Methods that take a
    `matrix` expect `encode(frame, features)`.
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
    # Applied to the probabilities before the threshold of `decision`, if they need calibrating.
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
        """The rules' degrees (rules by rows), and each row's highest degree.

        Where no rule fires, the degrees are those of the fallback and the highest degree stays 0.
        """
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
            degrees = [case((unfired, stand_in), otherwise=degree) for degree, stand_in in pairs]
        return query.step("degree", degrees), top_degree

    def corrected(self, probabilities: np.ndarray) -> np.ndarray:
        """The rules' probabilities, corrected for any resampling and then calibrated."""
        if self.share_factors:
            probabilities = rescaled(probabilities, self.share_factors)
        return self.calibration.apply(probabilities) if self.calibration else probabilities

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's class as a position, from uncorrected probabilities and `decision`."""
        shares = self.corrected(probabilities) if self.decides_on_corrected else probabilities
        return self.decision.choose(shares, self.outcomes)

    @property
    def decides_on_corrected(self) -> bool:
        """Whether `decide` corrects the probabilities first, which only a threshold calls for.

        Without one, the class is the rules' answer as it is printed, even after resampling.
        """
        return self.decision.threshold is not None and bool(self.share_factors or self.calibration)

    @property
    def calibration_sentence(self) -> str:
        if self.calibration is None:
            return ""
        positive = quoted(str(self.decision.positive))
        return self.calibration.sentence(list(map(quoted, self.outcomes)), positive)

    def blocks(self, rows: int) -> Iterator[slice]:
        """Slices that split so many rows into batches small enough to match at once."""
        step = max(16, BATCH_SIZE // self.matcher.width)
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
        if self.decision.positive is not None:
            return self.outcomes.index(self.decision.positive)
        return 1 if self.priors[1] <= self.priors[0] else 0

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
