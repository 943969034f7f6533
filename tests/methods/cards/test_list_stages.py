"""The rule list's choice of a condition and its pruning, against brute force on the rows."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import expit

from rulekit.methods.binning import Cut
from rulekit.methods.extensions.rule_list.conditions import (
    NEW_CUT_PENALTY,
    OR_EMPTY_PENALTY,
    BinnedColumn,
    Candidates,
    Term,
)
from rulekit.methods.extensions.rule_list.problem import Limits, Sample
from rulekit.methods.extensions.rule_list.search import (
    RULE_PENALTY,
    ClassShares,
    ListSearch,
    Means,
    without_redundant_terms,
)
from rulekit.rules import Feature

ROWS, BINS, COLUMNS = 300, 6, 3  # bin BINS holds the empty cells
PENALTY, FEWEST = 2.0, 10


class Table:
    """Random bins and targets, with a list's search and the plain definition of its loss."""

    def __init__(self, kind, seed, effects=None, *, max_rules=8):
        rng = np.random.default_rng(seed)
        self.bins = rng.integers(0, BINS + 1, (COLUMNS, ROWS))
        if effects is None:
            effects = rng.normal(size=(COLUMNS, BINS + 1))
        signal = np.take_along_axis(np.array(effects, float), self.bins, axis=1).sum(axis=0)
        self.kind, self.weights = kind, rng.uniform(0.5, 1.5, ROWS)
        self.y = np.c_[expit(-signal), expit(signal)] if kind == "classes" else signal[:, None]
        cuts = tuple(Cut(float(n), True, 0) for n in range(1, BINS))
        columns = [BinnedColumn(Feature(f"x{n}"), n, BINS, 0, cuts=cuts) for n in range(COLUMNS)]
        problem = SimpleNamespace(
            candidates=Candidates(columns, self.bins),
            limits=Limits(rules=max_rules, conditions=1, rows=FEWEST, penalty=PENALTY),
            sample=Sample(np.arange(ROWS), self.weights, self.y, self.y),
        )
        leaves = ClassShares(np.array([0.5, 0.5])) if kind == "classes" else Means()
        self.search = ListSearch(problem, leaves, output=0)

    def groups(self, rules):
        """The rows that each rule decides, and then those of the ELSE."""
        left = np.ones(ROWS, bool)
        for premise in (*rules, ()):
            decided = left.copy()
            for term in premise:
                decided &= np.isin(self.bins[term.column], term.bins)
            left &= ~decided
            yield decided

    def loss(self, rules):
        total = 0
        for rows in filter(np.any, self.groups(rules)):
            y, weights = self.y[rows], self.weights[rows]
            if self.kind == "classes":
                total -= weights @ y @ np.log((weights @ y + 0.5) / (weights.sum() + 1))
            else:
                total += weights @ (y[:, 0] - np.average(y[:, 0], weights=weights)) ** 2 / 2
        return total


def rule(column, *bins):
    """A premise of one term, whose threshold has no penalty."""
    return (Term(column, bins, sign=0, cut=-1, penalty=1.0),)


def all_conditions():
    """Each as a premise, with its penalty."""
    for column in range(COLUMNS):
        yield rule(column, BINS), 1
        yield rule(column, *range(BINS)), 1
        for split in range(1, BINS):
            for bins in range(split), range(split, BINS):
                yield rule(column, *bins), 1 + NEW_CUT_PENALTY
                yield rule(column, *bins, BINS), 1 + NEW_CUT_PENALTY + OR_EMPTY_PENALTY


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("kind", ["classes", "number"])
@pytest.mark.parametrize("seed", range(3))
def test_the_chosen_condition_is_the_best_at_its_place(seed, kind, place):
    table, rules = Table(kind, seed), (rule(0, 0, 1), rule(1, 5))
    reaching = list(table.groups(rules[:place]))[-1].sum()
    net_gains = {}
    for premise, penalty in all_conditions():
        longer = (*rules[:place], premise, *rules[place:])
        if FEWEST <= list(table.groups(longer))[place].sum() < reaching:
            net_gains[premise] = table.loss(rules) - table.loss(longer) - PENALTY * penalty

    net_gain, (term,) = table.search._search(rules, place)._extended(())

    assert net_gain == pytest.approx(max(net_gains.values()), abs=0.02)
    assert net_gain == pytest.approx(net_gains[rule(term.column, *term.bins)], abs=0.02)


@pytest.mark.parametrize("kind", ["classes", "number"])
def test_the_search_finds_both_ends_of_a_range(kind):
    effects = np.zeros((COLUMNS, BINS + 1))
    effects[1, 2:4] = 3
    table = Table(kind, 0, effects)

    (premise,) = table.search.best()

    decided, _ = table.groups([premise])
    assert decided.tolist() == np.isin(table.bins[1], [2, 3]).tolist()


@pytest.mark.parametrize("max_rules", [1, 2, 8])
@pytest.mark.parametrize("kind", ["classes", "number"])
def test_pruning_keeps_the_best_subset_of_rules(kind, max_rules):
    effects = np.zeros((COLUMNS, BINS + 1))
    effects[0, :2], effects[1, 5], effects[2, 0] = 4, -2.5, 1.7
    table = Table(kind, 0, effects, max_rules=max_rules)
    rules = rule(0, 0, 1), rule(1, 5), rule(2, 0), rule(0, 4), rule(1, 2)  # the last two are noise
    costs = {
        subset: table.loss(subset) + PENALTY * (1 + RULE_PENALTY) * size
        for size in range(max_rules + 1)
        for subset in combinations(rules, size)
    }

    pruned = table.search._pruned(rules)

    assert pruned == min(costs, key=costs.get)
    assert len(pruned) == min(max_rules, 3)
    saved = table.search.cost(()) - table.search.cost(pruned)
    assert saved == pytest.approx(costs[()] - costs[pruned], abs=0.02)


def test_a_term_is_dropped_if_another_implies_it():
    table = Table("number", 0)
    narrow, wide, other = rule(0, 0, 1), rule(0, 0, 1, 2), rule(1, 3, 4)

    kept = without_redundant_terms(narrow + wide + other, lambda p: next(table.groups([p])).sum())

    assert kept == narrow + other
