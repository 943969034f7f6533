"""A rule, the choices that make a model of some rules, and how ties between classes are broken."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from rulekit.rules.conditions import Condition


@dataclass(frozen=True)
class Covers:
    """The training rows that a rule covers: their number, and their class shares or their mean.

    If most of them are covered only because an empty cell was filled, `filled_rows` counts those
    rows and `filled_columns` names the columns.
    """

    rows: int
    shares: tuple[float, ...] = ()
    mean: float | None = None
    filled_rows: int = 0
    filled_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rule:
    """IF all conditions of any one alternative in `premise` hold THEN `consequent`.

    The combination says what the consequent means; mostly it gives each outcome a share.
    `covers` and `measures`, such as a rule's confidence, inform the reader and play no part in a
    prediction.
    """

    premise: tuple[tuple[Condition, ...], ...]
    consequent: tuple[float, ...]
    weight: float = 1.0
    measures: dict[str, float] = field(default_factory=dict)
    covers: Covers | None = None

    @property
    def conditions(self) -> Iterable[Condition]:
        return (condition for alternative in self.premise for condition in alternative)

    @property
    def size(self) -> int:
        """The number of conditions, over all alternatives."""
        return sum(map(len, self.premise))

    @property
    def leading_outcome(self) -> int:
        """The position of the outcome with the largest share; of equal ones, the first."""
        return self.consequent.index(max(self.consequent))

    @property
    def main_outcomes(self) -> list[int]:
        """Up to three outcomes that have over a third of the largest share, the largest first."""
        shares = self.consequent
        backed = [k for k, share in enumerate(shares) if share > max(shares) / 3] or [0]
        return sorted(backed, key=lambda k: -shares[k])[:3]

    @property
    def rough_kind(self) -> str | None:
        """A rough-set rule is certain if no training row contradicts it, and else possible."""
        if "certainty" not in self.measures:
            return None
        return "certain" if self.measures["certainty"] == 1 else "possible"


def distinct_conditions(rules: Iterable[Rule]) -> list[Condition]:
    """Each condition of the rules once, in the order of first use."""
    # Hashing a condition is slow, and large rule bases repeat a few objects.
    return list(dict.fromkeys({id(c): c for rule in rules for c in rule.conditions}.values()))


def only(outcome: int, outcomes: int) -> tuple[float, ...]:
    """The consequent that gives everything to one outcome."""
    return tuple(float(other == outcome) for other in range(outcomes))


# Scores that agree to this relative tolerance are tied, so that float noise never decides.
TIE = 1e-9


@dataclass(frozen=True, slots=True)
class Reasoning:
    """The choices that, with the rules, make a model.

    conjunction: how a rule's conditions combine. Alternatives always combine by their maximum.
    combination: how the rules combine, by its name in COMBINATIONS.
    fallback: if no rule fires, `default` answers with the largest class or the mean; `partial`
        first gives each rule the mean degree of its conditions; `nearest` first gives degree 1 to
        the rules whose fuzzy sets lie nearest.
    ties: of classes whose scores agree to a relative TIE, take the `first`, or the `largest` in
        training.
    """

    conjunction: Literal["min", "product", "geometric-mean"] = "min"
    combination: str = "sum"
    fallback: Literal["default", "partial", "nearest"] = "default"
    ties: Literal["first", "largest"] = "largest"


def best_class(scores: np.ndarray, preference: np.ndarray) -> np.ndarray:
    """For each row, the class with the highest score; of tied ones, the most preferred."""
    tied = scores >= scores.max(axis=1, keepdims=True) * (1 - TIE)
    return np.where(tied, preference, -np.inf).argmax(axis=1)


def break_ties(probabilities: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Where the largest probabilities of a row tie, lift that of the `chosen` class by 1e-8.

    The argmax of the probabilities is then the method's answer, even where it has a tie rule.
    Thresholds and costs play no part here: a `Decision` applies them to the result.
    """
    rows = np.arange(len(chosen))
    rivals = probabilities >= probabilities[rows, chosen][:, None]
    unclear = np.flatnonzero(rivals.sum(axis=1) > 1)
    nudged = probabilities.copy()
    nudged[unclear, chosen[unclear]] = probabilities[unclear].max(axis=1) + 1e-8
    nudged[unclear] /= nudged[unclear].sum(axis=1, keepdims=True)
    return nudged


def rescaled(probabilities: np.ndarray, factors: tuple[float, ...]) -> np.ndarray:
    """The probabilities times a factor for each class, and normalised again.

    This corrects them for class shares that differ from those in training (Saerens et al. 2002).
    """
    products = np.asarray(probabilities) * factors
    return products / products.sum(axis=1, keepdims=True)
