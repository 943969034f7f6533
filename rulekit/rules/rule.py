"""The one rule type."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from rulekit.rules.conditions import Condition


@dataclass(frozen=True)
class Covers:
    """Some training rows: their number, and the share of each class or else their mean.

    If most are there only because an empty cell was filled, `filled_rows` counts those.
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
        return sum(map(len, self.premise))

    @property
    def leading_outcome(self) -> int:
        return self.consequent.index(max(self.consequent))

    @property
    def rough_kind(self) -> str | None:
        """A rough-set rule is certain if no training row contradicts it, and else possible."""
        if "certainty" not in self.measures:
            return None
        return "certain" if self.measures["certainty"] == 1 else "possible"


def distinct_conditions(rules: Iterable[Rule]) -> list[Condition]:
    # Hashing a condition is slow, and large rule bases repeat a few objects.
    return list(dict.fromkeys({id(c): c for rule in rules for c in rule.conditions}.values()))


def only(outcome: int, outcomes: int) -> tuple[float, ...]:
    """The consequent that gives everything to one outcome."""
    return tuple(float(other == outcome) for other in range(outcomes))
