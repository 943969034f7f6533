"""The one rule type."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from rulekit.rules.conditions import Condition


@dataclass(frozen=True)
class Rule:
    """IF all conditions of any one alternative in `premise` hold THEN `consequent`.

    The consequent gives a share to each outcome of the rule set. `measures`, such as a rule's
    confidence, inform the reader and play no part in a prediction.
    """

    premise: tuple[tuple[Condition, ...], ...]
    consequent: tuple[float, ...]
    weight: float = 1.0
    measures: dict[str, float] = field(default_factory=dict)

    @property
    def conditions(self) -> Iterable[Condition]:
        return (condition for alternative in self.premise for condition in alternative)

    @property
    def size(self) -> int:
        return sum(map(len, self.premise))

    @property
    def leading_outcome(self) -> int:
        return self.consequent.index(max(self.consequent))


def distinct_conditions(rules: Iterable[Rule]) -> list[Condition]:
    # Hashing a condition is slow, and large rule bases repeat a few objects.
    return list(dict.fromkeys({id(c): c for rule in rules for c in rule.conditions}.values()))


def only(outcome: int, outcomes: int) -> tuple[float, ...]:
    """The consequent that gives everything to one outcome."""
    return tuple(float(other == outcome) for other in range(outcomes))
