"""How well a whole population of rule selections and label shifts classifies the training rows."""

from typing import NamedTuple

import numpy as np

# Points of accuracy that an uncovered row costs, and a class with no rule.
PENALTY = 5.0
# Individuals are scored in blocks of about this many degrees, which stay in the processor's cache.
BLOCK_CELLS = 1 << 17
# Tied votes go to the larger class: each smaller one's votes shrink by this share.
TIE_BREAK = 1e-6


class Screened(NamedTuple):
    labels: tuple[int, ...]
    outcome: int
    confidence: float


class Population(NamedTuple):
    """`selected` is individuals by rules. `shifts`, within ±0.5, is individuals by triangles."""

    selected: np.ndarray
    shifts: np.ndarray

    def take(self, places: np.ndarray | slice) -> "Population":
        return Population(self.selected[places], self.shifts[places])

    def joined(self, other: "Population") -> "Population":
        return Population(*map(np.concatenate, zip(self, other, strict=True)))


class Fitness:
    """`offsets` is labels by rows, as `Labels` gives it, and `triangles` those that can slide."""

    def __init__(
        self, rules: list[Screened], offsets: np.ndarray, triangles: np.ndarray, y: np.ndarray
    ) -> None:
        used = sorted({label for rule in rules for label in rule.labels})
        # Equal rows are scored once.
        table = np.vstack([y, offsets[used]]).astype(np.float32)
        table, self._copies = np.unique(table, axis=1, return_counts=True)
        self._y, self._offsets = table[0].astype(np.intp), np.ascontiguousarray(table[1:])
        self._sliding = np.flatnonzero(np.isin(used, triangles))
        self._genes = np.flatnonzero(np.isin(triangles, used))
        # Places in a rule by rules. A short rule is filled up with an extra label that is always 1.
        self._labels = np.full((max(len(rule.labels) for rule in rules), len(rules)), len(used))
        for place, rule in enumerate(rules):
            self._labels[: len(rule.labels), place] = np.searchsorted(used, rule.labels)
        by_size = np.argsort(-np.bincount(y), kind="stable")
        self._classes, self._in_largest = len(by_size), self._y == by_size[0]
        self._outcomes = np.array([rule.outcome for rule in rules])
        handicaps = 1 - TIE_BREAK * by_size.argsort()[self._outcomes]
        self._weights = (handicaps * [rule.confidence for rule in rules]).astype(np.float32)
        self._own_votes = self._y * len(self._y) + np.arange(len(self._y))

    def __call__(self, population: Population, alpha: float) -> np.ndarray:
        """Accuracy in percent, less penalties for rules, uncovered rows and ruleless classes."""
        selected = population.selected
        counts = selected.sum(axis=1)
        cells = (counts.max() + len(self._offsets) + self._classes) * len(self._y)
        step = max(1, BLOCK_CELLS // cells)
        blocks = (population.take(slice(at, at + step)) for at in range(0, len(counts), step))
        points = np.concatenate([self._points(block) for block in blocks])
        return points - alpha * selected.shape[1] / (selected.shape[1] - counts + 1)

    def _points(self, population: Population) -> np.ndarray:
        individuals, rules = population.selected.nonzero()
        size = len(population.selected)
        degrees = self._label_degrees(population.shifts)
        first, *others = self._labels[:, rules] * size + individuals
        firing = degrees.take(first, axis=0)
        for labels in others:
            firing *= degrees.take(labels, axis=0)
        ballots = np.zeros((size, self._classes, len(rules)), dtype=np.float32)
        ballots[individuals, self._outcomes[rules], np.arange(len(rules))] = self._weights[rules]
        votes = (ballots.reshape(size * self._classes, -1) @ firing).reshape(
            size, self._classes, -1
        )
        best = votes.max(axis=1)
        uncovered = best == 0
        right = votes.reshape(size, -1).take(self._own_votes, axis=1) == best
        right &= self._in_largest | ~uncovered
        ruleless = self._classes - ballots.any(axis=2).sum(axis=1)
        accuracy = 100 * (right @ self._copies) / self._copies.sum()
        return accuracy - PENALTY * (uncovered @ self._copies + ruleless)

    def _label_degrees(self, shifts: np.ndarray) -> np.ndarray:
        """Each label for each individual, by rows."""
        moves = np.zeros((len(self._offsets), len(shifts), 1), dtype=np.float32)
        moves[self._sliding, :, 0] = shifts.T[self._genes]
        degrees = np.empty((len(moves) + 1, len(shifts), len(self._y)), dtype=np.float32)
        degrees[-1] = 1
        sloped = np.subtract(self._offsets[:, None], moves, out=degrees[:-1])
        np.subtract(1, np.abs(sloped, out=sloped), out=sloped).clip(0, 1, out=sloped)
        return degrees.reshape(-1, len(self._y))
