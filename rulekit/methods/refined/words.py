"""What a rule's words say of the training rows. They hold where a degree is at least 1/2.

A rule's parts are its bounds, and then the nominal inputs on which it has costs.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulekit.methods.refined.encoding import Encoding
from rulekit.methods.refined.thresholds import ThresholdRules
from rulekit.methods.training import Training

# A part is idle unless it excludes this share of the rows that the rest of its rule covers.
MIN_EXCLUDED = 0.02
HALF_COST = math.log(2)


@dataclass(frozen=True)
class Reading:
    """One rule's words on the training rows.

    bounds: the positions of its bounds. graded: those of its nominal inputs.
    holds: (parts, rows).
    excludes: (parts, rows), the opposite, except that a bound gets no credit for empty cells.
    """

    bounds: np.ndarray
    graded: np.ndarray
    holds: np.ndarray
    excludes: np.ndarray

    @property
    def covered(self) -> np.ndarray:
        return np.logical_and.reduce(self.holds)

    def rest(self, part: int) -> np.ndarray:
        """(rows,) true where all the other parts hold."""
        return np.logical_and.reduce(np.delete(self.holds, part, axis=0))

    def idle(self, kept: np.ndarray) -> np.ndarray:
        """(parts,) true for those of the `kept` parts that would be idle without the others."""
        failures = (~self.holds[kept]).sum(axis=0, dtype=np.int16)
        rests = failures == ~self.holds
        excluded = np.array([np.count_nonzero(rows) for rows in rests & self.excludes])
        least = MIN_EXCLUDED * np.array([np.count_nonzero(rows) for rows in rests])
        return kept & (excluded < np.maximum(least, 1))


@dataclass(frozen=True)
class Words:
    """Reads rules on all rows of `inputs`, in the user's units."""

    inputs: Training
    encoding: Encoding

    def read(self, rules: ThresholdRules, rule: int) -> Reading:
        encoding, bounds = self.encoding, np.flatnonzero(rules.bounds["rule"] == rule)
        graded = np.unique(encoding.feature_of[encoding.numeric :][rules.costs[rule] > 0])
        holds, excludes = np.empty((2, len(bounds) + len(graded), len(self.inputs.y)), bool)
        for part, bound in enumerate(rules.bounds[bounds]):
            values, cut = self.values(bound), self.cut(bound)
            excludes[part] = values < cut if bound["slope"] > 0 else values > cut
            holds[part] = ~excludes[part]
            if bound["if_empty"] > 0:
                holds[part] &= ~np.isnan(values)
        for part, feature in enumerate(graded, len(bounds)):
            failing = rules.costs[rule, encoding.indicators[feature]] > HALF_COST
            excludes[part] = failing.take(self.codes[feature])
            holds[part] = ~excludes[part]
        return Reading(bounds, graded, holds, excludes)

    def classes(self, rules: ThresholdRules) -> np.ndarray:
        """(rules,) of the classes that are commoner in a rule's rows than in the table, the one in
        which it believes most. It is -1 where there is none."""
        y, weights, priors = self.inputs.y, self.inputs.weights, self.inputs.priors
        found = np.full(len(rules), -1)
        for rule, logits in enumerate(rules.belief_logits):
            covered = self.read(rules, rule).covered
            counts = np.bincount(y[covered], weights[covered], len(priors))
            if (favoured := counts > counts.sum() * priors * (1 + 1e-6)).any():
                found[rule] = np.where(favoured, logits, -np.inf).argmax()
        return found

    def values(self, bound: np.void) -> np.ndarray:
        """(rows,) the column that a bound reads."""
        return self.inputs.matrix[:, self.encoding.feature_of[bound["column"]]]

    def cut(self, bound: np.void) -> float:
        if not np.isnan(bound["cut"]):
            return bound["cut"]
        column = bound["column"]
        return self.encoding.centre[column] + self.encoding.scale[column] * bound["threshold"]

    def width(self, bound: np.void) -> float:
        return self.encoding.scale[bound["column"]] / abs(bound["slope"])

    def threshold(self, bound: np.void, cut: float) -> float:
        """The inverse of `cut`."""
        return (cut - self.encoding.centre[bound["column"]]) / self.encoding.scale[bound["column"]]

    @cached_property
    def codes(self) -> dict[int, np.ndarray]:
        """The rows' categories, for each nominal input."""
        matrix = self.inputs.matrix
        return {place: matrix[:, place].astype(np.int32) for place in self.encoding.indicators}

    @cached_property
    def distinct(self) -> list[np.ndarray]:
        """The sorted values of each numeric column."""
        numeric = self.encoding.feature_of[: self.encoding.numeric]
        columns = (self.inputs.matrix[:, feature] for feature in numeric)
        return [np.unique(values[~np.isnan(values)]) for values in columns]
