"""`vote: fitted`: a learner's rules get weights that are fitted together, and most are dropped.

1. Choose: minimise the loss, with a price on each weight of z standard errors of what a useless
   rule would gain by chance. The rules whose weight stays 0 go.
2. Refit the others without that price or, for a number, at half of it.
3. Set z by inner folds that repeat the search for rules. Folds that only refitted the weights
   could not see that the rules were picked by chance.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from rulekit.methods.training import Training
from rulekit.methods.votes.ballot import Ballot
from rulekit.methods.votes.folds import DistinctRows
from rulekit.rules import RuleSet

Vote = Annotated[
    Literal["plain", "fitted"],
    Field(description="fitted weighs the rules together, and drops those that add nothing."),
]
Learner = Callable[[Training], RuleSet]

# The values of z, from the one that keeps fewest rules.
STRICTNESS = (4.5, 3.0, 2.0, 1.0, 0.5)


def with_vote(vote: str, found: RuleSet, training: Training, learn: Learner) -> RuleSet:
    """The rules that `learn` has `found` in `training`, with their own vote or a fitted one."""
    if vote == "plain":
        return found
    rows = DistinctRows.of(training)
    weighted = bool((training.weights != 1).any())
    best = _best_strictness(learn, rows, weighted=weighted) if found else 0
    ballot = Ballot(found, rows)
    *_, chosen = ballot.choices(STRICTNESS[: best + 1])
    model = ballot.rule_set(ballot.refitted(chosen, STRICTNESS[best], start=chosen))
    if found and not model:
        fallback = "the largest class" if training.classes else "the mean"
        warnings.warn(
            f"no rule predicts {training.target} better than chance, so every answer is "
            f"{fallback}; add rows or other columns, or set vote=plain to see the rules found.",
            stacklevel=3,
        )
    return training.covered(replace(model, features=training.features))


def _best_strictness(learn: Learner, rows: DistinctRows, *, weighted: bool) -> int:
    """The place of the highest z whose held-out loss is within one standard error of the least."""
    losses, weights, squared_weights = [], [], []
    for learning, held_out in rows.folds():
        ballot = Ballot(learn(learning.for_learner(weighted=weighted)), learning)
        losses.append(ballot.held_out_losses(STRICTNESS, held_out.table))
        weights.append(held_out.table.weights)
        squared_weights.append(held_out.squared_weights)
    if not losses:
        return 0
    by_row, row_weights = np.hstack(losses), np.concatenate(weights)
    excess = by_row - by_row[(by_row @ row_weights).argmin()]
    totals = excess @ row_weights
    deviations = excess - totals[:, None] / row_weights.sum()
    errors = np.sqrt(deviations**2 @ np.concatenate(squared_weights))
    return int(np.argmax(totals <= errors))
