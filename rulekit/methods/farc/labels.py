"""The labels that FARC-HD's conditions choose from: triangles on numbers, or single values."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rulekit.methods.training import Training
from rulekit.rules import Condition, Feature, FuzzySet, Interval, Is
from rulekit.rules.conditions.fuzzy_set import set_names
from rulekit.rules.numbers import number, round_to_scale


class Label(NamedTuple):
    """A triangle from `centre - gap` to `centre + gap` or, with no gap, the one value `centre`."""

    column: int
    centre: float
    gap: float = 0.0
    name: str = ""

    def condition(self, feature: Feature, shift: float) -> Condition:
        """In the user's terms. A triangle is first slid by `shift` gaps."""
        if feature.categories:
            return Is(feature.name, feature.categories[int(self.centre)])
        if not self.gap:
            return Interval(feature.name, self.centre, self.centre, closed="both")
        start, top, end = (
            round_to_scale(self.centre + (shift + side) * self.gap, self.gap) for side in (-1, 0, 1)
        )
        about = number(round_to_scale(top, self.gap, digits=2))
        return FuzzySet(feature.name, f"{self.name} (about {about})", (start, top), (top, end))


@dataclass(frozen=True, eq=False)
class Labels:
    """All columns' labels, in column order, with the table that they describe."""

    each: list[Label]
    matrix: np.ndarray

    @classmethod
    def learn(cls, training: Training, count: int, min_support: float) -> Self:
        """`count` triangles on each range. A value too rare in every class for a rule gets none."""
        labels = []
        least = min_support * np.bincount(training.y)[training.y]
        for column, feature in enumerate(training.features):
            values = training.matrix[:, column]
            if feature.nominal or _is_discrete(values, count):
                cells = (values - values.min()).astype(np.intp) * len(training.classes) + training.y
                frequent = np.unique(values[np.bincount(cells)[cells] >= least])
                labels += [Label(column, value) for value in frequent.tolist()]
            else:
                low, gap = float(values.min()), float(np.ptp(values)) / (count - 1)
                names = enumerate(set_names(count))
                labels += [Label(column, low + place * gap, gap, name) for place, name in names]
        return cls(labels, training.matrix)

    def __len__(self) -> int:
        return len(self.each)

    @property
    def columns(self) -> np.ndarray:
        return np.array([label.column for label in self.each], dtype=np.intp)

    @property
    def triangles(self) -> np.ndarray:
        """The positions of the labels that can slide."""
        return np.flatnonzero([label.gap for label in self.each])

    def offsets(self) -> np.ndarray:
        """Labels by rows: how many gaps the row lies above the centre. Another value lies 1 off."""
        offsets = np.empty((len(self), len(self.matrix)))
        for place, (column, centre, gap, _) in enumerate(self.each):
            values = self.matrix[:, column]
            offsets[place] = (values - centre) / gap if gap else values != centre
        return offsets


def _is_discrete(values: np.ndarray, count: int) -> bool:
    """Whether they are whole numbers that span at most `count` values."""
    return bool(np.ptp(values) < count and (values == values.round()).all())
