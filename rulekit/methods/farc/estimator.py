"""FARC-HD as a rule learner, and its labels: triangles on numbers, or single values."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier
from rulekit.methods.farc.mining import mine, screen
from rulekit.methods.farc.tuning import Fitness, Population, Screened, evolve
from rulekit.methods.parameters import Seed, warn_if_set
from rulekit.methods.training import Training
from rulekit.rules import Condition, Feature, FuzzySet, Interval, Is, Reasoning, Rule
from rulekit.rules.conditions.fuzzy_set import NEGLIGIBLE, set_names
from rulekit.rules.numbers import number, round_to_scale, significant
from rulekit.rules.rule import only

MOST_ROWS = 100_000
# Rows times labels: a few tables of this size are held at once.
MOST_CELLS = 25_000_000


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


Sets = Annotated[int, Field(ge=2, le=15, description="Triangular sets on each numeric column.")]
Support = Annotated[
    float, Field(gt=0, le=1, description="Share of its class that a rule must cover.")
]
Confidence = Annotated[
    float, Field(gt=0, le=1, description="A rule with more confidence gets no further condition.")
]
Depth = Annotated[int, Field(ge=1, le=10, description="The most conditions in a rule.")]
K = Annotated[int, Field(ge=1, description="How often screening covers each row.")]
Evaluations = Annotated[
    int, Field(ge=0, description="Rule sets that the genetic search scores; 0 skips it.")
]
Size = Annotated[int, Field(ge=2, le=10_000, description="Individuals in the genetic search.")]
Alpha = Annotated[float, Field(ge=0, description="Weight of the penalty for the number of rules.")]


class FARCHD(RuleClassifier):
    """Short fuzzy association rules, selected and tuned by a genetic search.

    Rules of up to `depth` conditions are mined for each class, screened by weighted covering, and
    selected while their triangles slide. Each votes with its degree times its confidence. On a
    tie, or if no rule fires, the largest class wins. It takes up to 100,000 rows.
    """

    least_spread = 0.06

    n_sets: Sets = 5
    min_support: Support = 0.05
    max_confidence: Confidence = 0.8
    depth: Depth = 3
    k: K = 2
    evaluations: Evaluations = 15_000
    population: Size = 50
    alpha: Alpha = 0.15
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        training = self._training(X, y)
        labels = Labels.learn(training, self.n_sets, self.min_support)
        _check_size(len(training.y), len(labels))
        offsets = labels.offsets()
        screened = list(self._screened(training, labels, offsets)) if len(labels) else []
        rules = self._tuned(screened, training, labels, offsets) if screened else []
        self.rules_ = training.rule_set(rules, Reasoning(conjunction="product"))
        ruleless = [
            name
            for outcome, name in enumerate(training.classes)
            if training.priors[outcome] < training.priors.max()
            and not any(rule.consequent[outcome] for rule in rules)
        ]
        if ruleless:
            warnings.warn(
                f"farc-hd has no rule for {', '.join(map(repr, ruleless))}, and never answers so; "
                "raise n_sets or lower min_support.",
                stacklevel=2,
            )
        return self

    def _screened(
        self, training: Training, labels: Labels, offsets: np.ndarray
    ) -> Iterator[Screened]:
        degrees = 1 - np.abs(offsets)
        degrees[degrees <= NEGLIGIBLE] = 0
        for outcome in range(len(training.classes)):
            members = training.y == outcome
            candidates = mine(
                degrees,
                labels.columns,
                members,
                depth=self.depth,
                min_support=self.min_support,
                max_confidence=self.max_confidence,
            )
            for chosen, confidence in screen(candidates, degrees, members, self.k):
                yield Screened(chosen, outcome, significant(confidence))

    def _tuned(
        self, screened: list[Screened], training: Training, labels: Labels, offsets: np.ndarray
    ) -> list[Rule]:
        if not self.evaluations:
            warn_if_set(self, ["population", "alpha"], "without the genetic search")
        best = evolve(
            Fitness(screened, offsets, labels.triangles, training.y),
            Population(np.ones((1, len(screened)), bool), np.zeros((1, len(labels.triangles)))),
            np.random.default_rng(self.random_state),
            size=self.population,
            evaluations=self.evaluations,
            alpha=self.alpha,
        )
        shifts = np.zeros(len(labels))
        shifts[labels.triangles] = best.shifts[0]
        conditions = [
            label.condition(training.features[label.column], shift)
            for label, shift in zip(labels.each, shifts.tolist(), strict=True)
        ]
        return [
            Rule(
                (tuple(conditions[label] for label in rule.labels),),
                only(rule.outcome, len(training.classes)),
                rule.confidence,
            )
            for rule in compress(screened, best.selected[0])
        ]


def _check_size(rows: int, labels: int) -> None:
    most = min(MOST_ROWS, MOST_CELLS // max(labels, 1))
    if rows > most:
        raise InputError(
            f"farc-hd takes up to {most:,} rows of these columns, and the table has {rows:,}; "
            "use a sample of the rows, or rule-list."
        )
