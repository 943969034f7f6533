"""DataSqueezer, which generalises the cases before it looks for rules."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.methods.base import RuleClassifier
from rulekit.methods.binning import tally
from rulekit.methods.rough.approximations import Cover, Draft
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
        # The first of tied rules wins, so the larger classes come first.
        outcomes = np.argsort(-training.priors, kind="stable").tolist()
        rules = [
            draft.rule(significant(self._weight(draft, training), 6))
            for outcome in outcomes
            for draft in _class_rules(levels, outcome, blanks_meet_any=self.blanks_meet == "any")
        ]
        self.rules_ = training.rule_set(rules, Reasoning(combination="winner"))
        return self

    def _weight(self, draft: Draft, training: Training) -> float:
        if self.deciding_rule == "precise":
            return (draft.strength + 1) / (draft.matched + draft.classes)
        return draft.strength / np.count_nonzero(training.y == draft.outcome)


class Squeezed(NamedTuple):
    cells: np.ndarray
    counts: np.ndarray  # of the cases merged into each row


def squeeze(cells: np.ndarray, columns: np.ndarray) -> Squeezed:
    """Merge each case into the current row while two cells agree, and blank those that don't.

    `columns` gives each level's column. A blank is the level after the last.
    """
    rows: list[set[int]] = []
    counts: list[int] = []
    for case in cells:
        held = case.tolist()
        if rows and len(shared := rows[-1].intersection(held)) >= 2:
            rows[-1] = shared
            counts[-1] += 1
        else:
            rows.append(set(held))
            counts.append(1)
    squeezed = np.full((len(rows), cells.shape[1]), len(columns))
    filled = np.array([level for row in rows for level in row], dtype=np.intp)
    squeezed[np.arange(len(rows)).repeat([len(row) for row in rows]), columns[filled]] = filled
    return Squeezed(squeezed, np.array(counts, dtype=float))


def _class_rules(levels: Levels, outcome: int, *, blanks_meet_any: bool) -> Iterator[Draft]:
    cells, members = levels.table.matrix, levels.table.y == outcome
    positive = squeeze(cells[members], levels.columns)
    negative = squeeze(cells[~members], levels.columns)
    while levels.count and len(positive.cells):
        chosen, matched = _grow(levels, positive, negative, blanks_meet_any=blanks_meet_any)
        positive = Squeezed(*(np.delete(part, matched, axis=0) for part in positive))
        spans = [(level, level + 1) for level in chosen]
        rows = np.flatnonzero(np.all([levels.between(*span) for span in spans], axis=0))
        yield Draft.measured(levels.premise(spans), outcome, Cover.crisp(rows), levels.cases)


def _grow(
    levels: Levels, positive: Squeezed, negative: Squeezed, *, blanks_meet_any: bool
) -> tuple[list[int], np.ndarray]:
    """A rule's levels, and the positive rows that it matches."""
    chosen: list[int] = []
    matched, rivals = np.arange(len(positive.cells)), np.arange(len(negative.cells))
    while not chosen or len(rivals):
        counts = tally(positive.cells[matched], positive.counts[matched], levels.count + 1)[:-1]
        # The other levels of a used column have no matched row left, so they score 0 too.
        counts[chosen] = 0
        if not counts.any():
            break
        level = int((counts * levels.widths[levels.columns]).argmax())
        chosen.append(level)
        matched = matched[positive.cells[matched, levels.columns[level]] == level]
        rival_cells = negative.cells[rivals, levels.columns[level]]
        meets = rival_cells == level
        if blanks_meet_any:
            meets |= rival_cells == levels.count
        rivals = rivals[meets]
    return chosen, matched
