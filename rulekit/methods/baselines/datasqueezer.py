"""DataSqueezer (Kurgan, Cios and Dick 2006), which generalises the cases before it seeks rules.

For each class, its cases (the positives) and all others (the negatives) are first *squeezed* into
fewer rows. Rules are then grown on those rows, until every positive row is matched.
"""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.methods.base import RuleClassifier
from rulekit.methods.binning import tally
from rulekit.methods.rough.cases import CaseSet, MeasuredPremise
from rulekit.methods.rough.discretisation import Levels, caim_cuts
from rulekit.methods.training import Training
from rulekit.rules import Reasoning
from rulekit.rules.numbers import significant


class DataSqueezer(RuleClassifier):
    """A few short crisp rules from merged neighbouring rows.

    Numeric columns are first cut by CAIM. The rules depend on the order of the rows. Of the rules
    that match, the most precise decides. On a tie, or if none matches, the largest class does.
    """

    deciding_rule: Annotated[
        Literal["precise", "widest"],
        Field(
            description="Of the rules that match, the most precise by Laplace's estimate decides, "
            "or the one that covers the largest share of its class."
        ),
    ] = "precise"
    blanks_meet: Annotated[
        Literal["any", "none"],
        Field(description="Which conditions a blank meets in a squeezed row of another class."),
    ] = "any"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        training = self._training(X, y, fill="mean")
        levels = Levels(training, caim_cuts)
        rules = []
        # The first of tied rules wins, so the larger classes come first.
        for outcome in np.argsort(-training.priors, kind="stable").tolist():
            for premise in class_premises(levels, outcome, self.blanks_meet):
                rules.append(premise.rule(significant(self._weight(premise, training), 6)))
        self.rules_ = training.rule_set(rules, Reasoning(combination="winner"))
        return self

    def _weight(self, premise: MeasuredPremise, training: Training) -> float:
        if self.deciding_rule == "precise":
            return premise.laplace_precision
        return premise.strength / np.count_nonzero(training.y == premise.outcome)


def class_premises(levels: Levels, outcome: int, blanks_meet: str) -> Iterator[MeasuredPremise]:
    """Grows a premise, removes the positive rows that it matches, and repeats."""
    table, members = levels.table.matrix, levels.table.y == outcome
    positives = squeeze(table[members], levels)
    negatives = squeeze(table[~members], levels)
    while levels.count and len(positives.rows):
        chosen, matched = grow_premise(levels, positives, negatives, blanks_meet)
        positives = positives.without(matched)
        pairs = [(level, level + 1) for level in chosen]
        meets_all = np.all([levels.between(*pair) for pair in pairs], axis=0)
        block = CaseSet.crisp(np.flatnonzero(meets_all))
        yield MeasuredPremise.of(levels.premise(pairs), outcome, block, levels.cases)


class Squeezed(NamedTuple):
    """`rows` by columns, in levels, and the `counts` of the cases merged into each row.

    A blank is the level after the last, `Levels.count`.
    """

    rows: np.ndarray
    counts: np.ndarray

    def without(self, places: np.ndarray) -> "Squeezed":
        return Squeezed(np.delete(self.rows, places, axis=0), np.delete(self.counts, places))


def squeeze(cases: np.ndarray, levels: Levels) -> Squeezed:
    """Merges each case into the current row while two values agree, and blanks those that don't."""
    rows: list[set[int]] = []
    counts: list[int] = []
    for case in cases:
        values = set(case.tolist())
        if rows and len(shared := rows[-1] & values) >= 2:
            rows[-1] = shared
            counts[-1] += 1
        else:
            rows.append(values)
            counts.append(1)
    filled = np.array([level for row in rows for level in row], dtype=np.intp)
    row_of_filled = np.arange(len(rows)).repeat([len(row) for row in rows])
    squeezed = np.full((len(rows), cases.shape[1]), levels.count)
    squeezed[row_of_filled, levels.columns[filled]] = filled
    return Squeezed(squeezed, np.array(counts, dtype=float))


def grow_premise(
    levels: Levels, positives: Squeezed, negatives: Squeezed, blanks_meet: str
) -> tuple[list[int], np.ndarray]:
    """Adds the best level until no negative row matches, or no level scores.

    A level scores the positive cases that match and hold it, times its column's number of levels.
    Returns the levels, and the places of the positive rows that match them.
    """
    blank = levels.count
    chosen: list[int] = []
    matched, matched_negatives = np.arange(len(positives.rows)), np.arange(len(negatives.rows))
    while not chosen or len(matched_negatives):
        counts = tally(positives.rows[matched], positives.counts[matched], blank + 1)[:blank]
        # The other levels of a used column have no matched row left, so they score 0 too.
        counts[chosen] = 0
        if not counts.any():
            break
        level = int((counts * levels.widths[levels.columns]).argmax())
        chosen.append(level)
        column = levels.columns[level]
        matched = matched[positives.rows[matched, column] == level]
        negative_values = negatives.rows[matched_negatives, column]
        meets = negative_values == level
        if blanks_meet == "any":
            meets |= negative_values == blank
        matched_negatives = matched_negatives[meets]
    return chosen, matched
