"""From probabilities to a class. A cost or a threshold changes this step, and nothing before it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from rulekit.errors import InputError, suggest
from rulekit.labels import label

# A probability this near the threshold has reached it, so that rounding never decides.
SLACK = 1e-7


@dataclass(frozen=True)
class Decision:
    """Without a `threshold`, the likeliest class.

    With one, `positive` wherever its probability reaches that, and else the likeliest other
    class. `miss_cost` is what a missed positive costs, in false alarms.
    """

    positive: str | None = None
    threshold: float | None = None
    miss_cost: float | None = None

    @classmethod
    def asked(
        cls, positive: object = None, miss_cost: float | None = None, threshold: float | None = None
    ) -> "Decision":
        """From a user's keywords or flags."""
        name = None if positive is None else label(positive)
        if miss_cost is None:
            return cls(name, None if threshold is None else _checked("threshold", threshold, 1))
        if threshold is not None:
            raise InputError("a miss cost sets the threshold; give one of the two.")
        cost = _checked("miss cost", miss_cost, math.inf)
        return cls(name, 1 / (1 + cost), cost)

    def among(self, classes: Sequence[str], sizes: Sequence[float]) -> "Decision":
        """With `positive` spelt as one of `classes`. Of two, it is by default the rarer."""
        if self == Decision():
            return self
        if not classes:
            raise InputError("a positive class, cost or threshold needs classes, not a regression.")
        if self.positive is None:
            if len(classes) != 2 or len(sizes) != 2:
                raise InputError(
                    f"name the class that the cost or threshold is for with --positive; "
                    f"{suggest('', classes)}"
                )
            return replace(self, positive=classes[int(sizes[1] <= sizes[0])])
        alike = [name for name in classes if name.casefold() == self.positive.strip().casefold()]
        if self.positive not in classes and len(alike) != 1:
            raise InputError(f"no class {self.positive!r}; {suggest(self.positive, classes)}")
        return self if self.positive in classes else replace(self, positive=alike[0])

    def at(self, threshold: float | None) -> "Decision":
        """With another threshold, if one is given. The cost of a miss stays."""
        if threshold is None:
            return self
        return replace(self, threshold=_checked("threshold", threshold, 1))

    def choose(self, probabilities: np.ndarray, classes: Sequence[str]) -> np.ndarray:
        """Each row's position among `classes`, from probabilities (rows by classes)."""
        if self.threshold is None or self.positive is None or self.positive not in classes:
            return probabilities.argmax(axis=1)
        place = list(classes).index(self.positive)
        others = np.where(np.arange(len(classes)) == place, -1.0, probabilities).argmax(axis=1)
        return np.where(probabilities[:, place] >= self.threshold - SLACK, place, others)

    @property
    def cost_ratio(self) -> float | None:
        """The cost of a miss, or the one for which the threshold is best."""
        return self.miss_cost or (self.threshold and 1 / self.threshold - 1)

    def sentence(self, target: str, positive: str) -> str:
        """The decision in words, with the two names as the caller prints them."""
        why = ""
        if self.miss_cost and self.threshold == 1 / (1 + self.miss_cost):
            why = f", since a miss costs {self.miss_cost:g} false alarms"
        least = f"{100 * (self.threshold or 0.5):.4g}%"
        return (
            f"Predict that {target} is {positive} wherever its probability is {least} or more{why}."
        )


def _checked(name: str, value: object, limit: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < limit:
        valid = "above 0" if limit > 1 else "between 0 and 1, such as 0.2"
        raise InputError(f"the {name} can't be {value!r}; give a number {valid}.")
    return float(value)
