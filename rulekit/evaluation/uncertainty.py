"""What a model does not know: bounds on its support for each class, and sets of classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from rulekit.errors import InputError
from rulekit.evaluation.decision import Calibration

SetRule = Literal["utility", "dominance"] | float
# A model keeps a cutoff for each of these levels, and not the held-out rows that they come from.
LEVELS = tuple(sorted([*(percent / 100 for percent in range(50, 100)), 0.975, 0.995, 0.999]))
# The u65 and u80 of a set of two classes that holds the true one.
U65, U80 = 0.65, 0.8
_FLOAT_NOISE = 1e-9


class Bounds(NamedTuple):
    """Bounds on a model's support for each class, and its ignorance of each row.

    `lower` and `upper` are rows by classes. Only belief rules have a `conflict`.
    """

    lower: np.ndarray
    upper: np.ndarray
    ignorance: np.ndarray
    conflict: np.ndarray | None = None

    def columns(self, classes: Sequence[str]) -> dict[str, np.ndarray]:
        columns = {}
        for place, name in enumerate(classes):
            columns[f"lower_{name}"] = self.lower[:, place]
            columns[f"upper_{name}"] = self.upper[:, place]
        columns["ignorance"] = self.ignorance
        return columns if self.conflict is None else columns | {"conflict": self.conflict}


def no_bounds_for(method: str) -> InputError:
    return InputError(
        f"{method} has no bounds; they come with frnn-frs, frnn-vqrs, frnn-owa, cbrbcs-refined, "
        "and cbrbcs and brbcs with vote=plain. For sets, choose utility or a level."
    )


def set_rule(given: object) -> SetRule:
    """The rule for sets of classes that a user typed. A level is written as 0.9 or 90%."""
    text = str(given).strip().casefold()
    if text == "utility":
        return "utility"
    if text == "dominance":
        return "dominance"
    try:
        number = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        number = np.nan
    level = round(number / 100, 10) if text.endswith("%") else number
    if not LEVELS[0] <= level <= LEVELS[-1]:
        raise InputError(
            f"the rule for sets can't be {given!r:.60}; give utility, dominance, or the share of "
            f"sets that should hold the true class, from {LEVELS[0]} to {LEVELS[-1]}, such as 0.9."
        )
    return level


@dataclass(frozen=True)
class HeldOutFit:
    """What was learnt from a method's probabilities for held-out rows.

    `calibration` is None if the method needs none. `cutoffs` has, for each of the LEVELS that the
    rows support, the calibrated probability from which a class is in the set.
    """

    calibration: Calibration | None = None
    cutoffs: Mapping[float, float] = field(default_factory=dict)

    def calibrated(self, probabilities: np.ndarray) -> np.ndarray:
        return self.calibration.apply(probabilities) if self.calibration else probabilities

    def cutoff(self, level: float) -> float | None:
        """A level between two of the LEVELS takes the higher, which errs towards larger sets."""
        enough = [kept for kept in self.cutoffs if kept >= level]
        return self.cutoffs[min(enough)] if enough else None

    def require_level(self, level: float) -> None:
        if self.cutoff(level) is None:
            lower = f"ask for {max(self.cutoffs):g} or less, or " if self.cutoffs else ""
            raise InputError(
                f"a level of {level:g} takes {rows_needed(level):,} held-out rows or more, and the "
                f"model had fewer; {lower}fit it on more rows."
            )

    def sets(
        self,
        rule: SetRule,
        predicted: np.ndarray,
        probabilities: np.ndarray | None,
        bounds: Bounds | None,
    ) -> np.ndarray:
        """Rows by classes, true for a member. A set always holds the row's `predicted` class.

        `probabilities` are the method's own. A level that has no cutoff gives every class.
        """
        if rule == "dominance":
            assert bounds is not None
            members = undominated(bounds)
        else:
            assert probabilities is not None
            calibrated = self.calibrated(probabilities)
            if rule == "utility":
                members = best_utility_sets(calibrated, predicted)
            else:
                members = conformal_sets(calibrated, self.cutoff(rule) or 0.0)
        members[np.arange(len(members)), predicted] = True
        return members


def rows_needed(level: float) -> int:
    """The fewest held-out rows with which a conformal set can leave a class out."""
    kept = min(each for each in LEVELS if each >= level)
    return int(np.ceil(kept / (1 - kept) - _FLOAT_NOISE))


def utility(discounted_accuracy: np.ndarray, of_a_pair: float) -> np.ndarray:
    """The utility of a set (Zaffalon, Corani and Mauá 2012), such as u65 if `of_a_pair` is 0.65.

    It is the parabola through (0, 0), (1/2, `of_a_pair`) and (1, 1).
    """
    bend = 4 * of_a_pair - 2
    return (1 + bend) * discounted_accuracy - bend * discounted_accuracy**2


def undominated(bounds: Bounds) -> np.ndarray:
    """Interval dominance: each class whose upper bound reaches the highest lower one."""
    # Vague quantifiers can put a class's lower approximation above its upper.
    highest_lower = np.minimum(bounds.lower, bounds.upper).max(axis=1, keepdims=True)
    return bounds.upper >= highest_lower - _FLOAT_NOISE


def best_utility_sets(probabilities: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Of the sets that hold the predicted class, that of the highest expected u65.

    It is made of the likeliest classes, so only its size is in question (Mortier and others 2021).
    """
    places = np.arange(probabilities.shape[1])
    priority = np.where(places == predicted[:, None], np.inf, probabilities)
    order = np.argsort(-priority, axis=1, kind="stable")
    chances = np.take_along_axis(probabilities, order, axis=1).cumsum(axis=1)
    last = (chances * utility(1 / (places + 1), U65)).argmax(axis=1)
    return order.argsort(axis=1) <= last[:, None]


def conformal_sets(probabilities: np.ndarray, cutoff: float) -> np.ndarray:
    """The likeliest class, and each that reaches the cutoff (Sadinle, Lei and Wasserman 2019)."""
    least = np.minimum(probabilities.max(axis=1, keepdims=True), cutoff)
    return probabilities >= least * (1 - _FLOAT_NOISE)
