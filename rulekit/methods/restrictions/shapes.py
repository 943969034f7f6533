"""Fitting the two shape parameters of each numeric feature (section 3), with the premises fixed."""

from collections.abc import Mapping, Sequence

import numpy as np

from rulekit.methods.restrictions.sets import Shape, fuzzy_sets
from rulekit.methods.restrictions.weighing import Found
from rulekit.rules import RuleSet
from rulekit.rules.combinations import Votes
from rulekit.rules.reasoning import TIE

SHAPES = [Shape(core, edge) for core in (0.0, 0.4, 0.8) for edge in (0.25, 0.5, 0.75)]


def fit_shapes(
    found: Found, ends: Mapping[int, Sequence[float]], start: Shape, model: RuleSet, y: np.ndarray
) -> None:
    """Give each column in `ends`, in turn, the shape with the least training error.

    The sets change in `found.table`. `model` only turns votes into answers.
    """
    table, votes = found.table, found.votes()
    least = _error(model, votes, y)
    for column, column_ends in ends.items():
        uses = (table.column[found.premises] == column).any(axis=(1, 2))
        if not uses.any():
            continue
        name, affected, best = model.features[column].name, found.subset(uses), start
        rest = _without(votes, affected, found.subset(~uses) if model.forecast else None)
        for shape in SHAPES:
            table.replace(column, fuzzy_sets(name, column_ends, shape))
            scores, top_degree = affected.votes()
            trial = Votes(rest.scores + scores, np.maximum(rest.top_degree, top_degree))
            if (error := _error(model, trial, y)) < least * (1 - TIE):
                best, least, votes = shape, error, trial
        table.replace(column, fuzzy_sets(name, column_ends, best))


def _without(votes: Votes, affected: Found, others: Found | None) -> Votes:
    """The votes less those of some rules. Only a forecast needs the others' top degree."""
    own = affected.votes()
    scores, top_degree = votes.scores - own.scores, votes.top_degree.copy()
    # What the subtraction leaves of a vote must not count as a rule that fires.
    scores[scores < TIE] = 0
    if others is not None:
        held = np.flatnonzero((own.top_degree >= top_degree) & (top_degree > 0))
        top_degree[held] = others.top_degree(held)
    return Votes(scores, top_degree)


def _error(model: RuleSet, votes: Votes, y: np.ndarray) -> float:
    answers = model.choose(votes)
    return float(np.sum((answers - y) ** 2 if model.forecast else answers != y))
