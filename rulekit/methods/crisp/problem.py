"""From a training table to what both searches work on: a sample, its bins and its targets."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulekit.methods.crisp.candidates import Candidates, Premise
from rulekit.methods.crisp.columns import Column, learn_column
from rulekit.methods.crisp.premises import Limits
from rulekit.methods.crisp.teacher import teach
from rulekit.methods.training import Training

SEARCHED_ROWS = 40_000
# A condition's price in nats, up to PRICED_ROWS rows; beyond, it grows with their square root.
PRICE_FOR_CLASSES, PRICE_FOR_NUMBERS = 0.4, 0.7
PRICED_ROWS = 1000
# A condition must also bring this share of all that there is to gain.
LEAST_SHARE_OF_GAIN = 0.001
# Below this many standard errors, the teachers may have found nothing but noise.
CONVINCING = 3.0
LEAST_UNEXPLAINED = 0.001


@dataclass(frozen=True)
class Sample:
    """The rows that are searched. `labels` and `targets` are rows by classes, or by 1."""

    rows: np.ndarray
    weights: np.ndarray  # with the classes' weights, and a mean of 1
    counts: np.ndarray  # how many rows of the table each one stands for, by its own weight
    labels: np.ndarray
    targets: np.ndarray


@dataclass(frozen=True)
class Problem:
    """A number is searched as its distance from `centre` in units of `noise`."""

    training: Training
    weights: np.ndarray  # of all rows, with the classes' weights, and a mean of 1
    sample: Sample
    candidates: Candidates
    limits: Limits
    centre: float = 0.0
    noise: float = 1.0

    @property
    def columns(self) -> list[Column]:
        return list(self.candidates.columns)

    def holds(self, premise: Premise) -> np.ndarray:
        """Whether each row of the whole table meets the premise."""
        held = np.ones(len(self.weights), dtype=bool)
        for term in premise:
            column = self.candidates.columns[term.column]
            if term.column not in self._bins:
                self._bins[term.column] = column.bins(self.training.matrix)
            held &= column.holds(term.bins, self._bins[term.column])
        return held

    @cached_property
    def _bins(self) -> dict[int, np.ndarray]:
        return {}


def pose(
    training: Training,
    weights: np.ndarray,
    directions: dict[str, int],
    *,
    rules: int,
    conditions: int,
    sparsity: float,
    seed: int,
) -> Problem:
    """The problem for these rows. `weights` include the classes' weights."""
    weights = weights / weights.mean()
    rows, stands_for = _sampled(training, np.random.default_rng(seed))
    searched = weights[rows] * stands_for
    searched /= searched.mean()
    centre, noise = 0.0, 1.0
    if training.classes:
        labels = np.eye(len(training.classes))[training.y[rows]]
    else:
        centre = float(np.average(training.y, weights=weights))
        reach = float(np.abs(training.y - centre).max()) or 1.0
        labels = ((training.y[rows] - centre) / reach)[:, None]
        spread = float(np.sqrt(searched @ labels[:, 0] ** 2 / len(rows))) or 1.0
        labels, noise = labels / spread, reach * spread

    matrix = training.matrix if len(rows) == len(weights) else training.matrix[rows]
    order = _canonical_order(matrix, training)
    lesson = teach(matrix[:, order], training.nominal[order], labels, searched, seed)
    columns = [
        learn_column(
            feature := training.features[order[n]],
            int(order[n]),
            matrix[:, order[n]],
            directions.get(feature.name, 0),
            lesson.thresholds[n],
        )
        for n in lesson.columns
    ]
    bins = np.array([column.bins(matrix) for column in columns]).reshape(len(columns), len(rows))
    candidates = Candidates(columns, bins)

    targets = lesson.targets
    if training.classes:
        price = PRICE_FOR_CLASSES
        mean = searched @ targets / len(rows)
        gain = searched @ (targets * np.log(np.maximum(targets, 1e-12) / np.maximum(mean, 1e-12))).sum(axis=1)
    else:
        # In units of the noise, half a squared error is in nats too.
        unit = np.sqrt(max(lesson.unexplained, LEAST_UNEXPLAINED))
        labels, targets, noise = labels / unit, targets / unit, noise * unit
        price, gain = PRICE_FOR_NUMBERS, searched @ targets[:, 0] ** 2 / 2
    price = max(price * max(1, np.sqrt(len(rows) / PRICED_ROWS)), LEAST_SHARE_OF_GAIN * gain)
    if lesson.evidence < CONVINCING:
        # The labels alone must then justify a rule, against the best of so many by chance.
        targets, price = labels, max(price, np.log(len(candidates) + 1) / 2)
    fewest = int(np.clip(len(rows) / 50, 2, max(10, len(rows) / 200)))
    sample = Sample(rows, searched, training.weights[rows] * stands_for, labels, targets)
    limits = Limits(rules, conditions, fewest, float(price * sparsity))
    return Problem(training, weights, sample, candidates, limits, centre, noise)


def _sampled(training: Training, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """At most SEARCHED_ROWS rows, and how many each stands for. Rare classes are kept whole."""
    total = len(training.y)
    if total <= SEARCHED_ROWS:
        return np.arange(total), np.ones(total)
    groups = training.y if training.classes else np.zeros(total, dtype=np.intp)
    sizes = np.bincount(groups)
    # Half of the sample follows the classes' sizes, and half is shared equally.
    quotas = np.minimum(sizes, np.ceil(SEARCHED_ROWS * (sizes / total + 1 / len(sizes)) / 2))
    drawn = [
        rng.choice(np.flatnonzero(groups == group), int(quota), replace=False)
        for group, quota in enumerate(quotas)
    ]
    rows = np.sort(np.concatenate(drawn))
    return rows, sizes[groups[rows]] / quotas[groups[rows]]


def _canonical_order(matrix: np.ndarray, training: Training) -> np.ndarray:
    """The columns by their contents, so that their order in the table can't matter."""
    keys = [
        (zlib.crc32(np.nan_to_num(values, nan=np.inf).tobytes()), feature.name)
        for values, feature in zip(matrix.T, training.features, strict=True)
    ]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), dtype=np.intp)
