"""From a method's probabilities to a class: a calibration, and then a cost or a threshold."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from rulekit.data.values import label, yes_among
from rulekit.errors import InputError, suggest

# A probability this near the threshold has reached it, so that rounding never decides.
SLACK = 1e-7


@dataclass(frozen=True)
class Decision:
    """How probabilities become a class. Without a `threshold`, the likeliest class is chosen.

    With one, `positive` is chosen wherever its probability reaches that, and else the likeliest
    other class. `miss_cost` is what a missed positive costs, in false alarms.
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
        """The decision for these classes, with `positive` spelt as it is among them.

        If none was named and there are two classes, it is their `default_positive`.
        """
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
            return replace(self, positive=default_positive(classes, sizes))
        alike = [name for name in classes if name.casefold() == self.positive.strip().casefold()]
        if self.positive not in classes and len(alike) != 1:
            raise InputError(f"no class {self.positive!r}; {suggest(self.positive, classes)}")
        return self if self.positive in classes else replace(self, positive=alike[0])

    def at(self, threshold: float | None, miss_cost: float | None = None) -> "Decision":
        """The decision with another threshold or cost, if one is given.

        A new cost sets the threshold. A new threshold leaves the cost as it was.
        """
        asked = self.asked(None, miss_cost, threshold)
        if asked.threshold is None:
            return self
        return replace(self, threshold=asked.threshold, miss_cost=asked.miss_cost or self.miss_cost)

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


@dataclass(frozen=True)
class Calibration:
    """A class's probability p becomes exp(slope * ln(p + smoothing) + its intercept), normalised.

    For two classes that is Platt's logistic curve on the log odds. For more it is temperature
    scaling, with an intercept for each class.
    """

    slope: float
    smoothing: float
    intercepts: tuple[float, ...]

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        """Rows by classes."""
        scores = self.slope * np.log(np.clip(probabilities, 0, 1) + self.smoothing)
        scores += self.intercepts
        powers = np.exp(scores - scores.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)

    def sentence(self, classes: Sequence[str], positive: str) -> str:
        """How to apply it by hand, with the classes' names as the caller prints them."""
        opening = "As a last step, the probabilities are calibrated on held-out rows"
        slope, smoothing = _plain(self.slope), _plain(self.smoothing)
        if len(classes) == 2:
            place = list(classes).index(positive)
            intercept = self.intercepts[place] - self.intercepts[1 - place]
            return (
                f"{opening}: a probability p of {positive} gets the log odds "
                f"{_plain(intercept)} + {slope} x "
                f"ln((p + {smoothing}) / (1 - p + {smoothing}))."
            )
        pairs = zip(classes, self.intercepts, strict=True)
        intercepts = ", ".join(f"{_plain(intercept)} for {name}" for name, intercept in pairs)
        return (
            f"{opening}: each class's probability p becomes "
            f"exp({slope} x ln(p + {smoothing}) + b), divided by the sum of these, where b is "
            f"{intercepts}."
        )


def _plain(value: float) -> str:
    return np.format_float_positional(value, trim="-")


def default_positive(classes: Sequence[str], sizes: Sequence[float]) -> str:
    """Of two classes, the one that reads as 1, yes or true, and else the rarer."""
    return yes_among(classes) or rarer_class(classes, sizes)


def rarer_class(classes: Sequence[str], sizes: Sequence[float]) -> str:
    return classes[int(sizes[1] <= sizes[0])]


def _checked(name: str, value: object, limit: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < limit:
        valid = "above 0" if limit > 1 else "between 0 and 1, such as 0.2"
        raise InputError(f"the {name} can't be {value!r}; give a number {valid}.")
    return float(value)
