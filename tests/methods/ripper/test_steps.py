"""Each step of RIPPER and FURIA against a plain version that loops over rows and values."""

import math

import numpy as np
import pandas as pd
import pytest

from rulekit.methods.baselines.furia import outer_points
from rulekit.methods.baselines.ripper import (
    BinnedRows,
    Bound,
    Covering,
    Grower,
    Selector,
    Settings,
    error_bits,
    laplace_precision,
    net_correct,
    rule_bits,
)
from rulekit.methods.bitsets import to_bitset
from rulekit.methods.training import Training, learn_features
from tests.methods.ripper.tables import random_table, random_weights

seeds = pytest.mark.parametrize("seed", range(8))


def training_of(X, y, weights=None):
    weights = np.ones(len(X)) if weights is None else weights
    features, matrix = learn_features(X, weights, None, False, False)
    codes, classes = pd.factorize(pd.Series(y), sort=True)
    return Training(matrix, features, codes, weights, tuple(classes), "class")


def covering_of(training, *, early_pruning=True, passes=2):
    rows = BinnedRows(training)
    settings = Settings(3, 2, passes, early_pruning, np.random.default_rng(0))
    return rows, Covering(rows, training.y == 1, rows.all, training.priors[1], settings)


def plainly_grown(training, positive):
    """The rows that each added condition holds on."""
    weights, inside, conditions = training.weights, np.ones(len(positive), dtype=bool), []
    while (inside & ~positive).any():
        before = (weights[inside & positive].sum() + 1) / (weights[inside].sum() + 1)
        best, best_gain = None, 0
        for x, nominal in zip(training.matrix.T, training.nominal, strict=True):
            for v in np.unique(x[inside & ~np.isnan(x)]):
                for holds in [x == v] if nominal else [x <= v, x >= v]:
                    p, t = weights[inside & holds & positive].sum(), weights[inside & holds].sum()
                    gain = p * math.log2((p + 1) / (t + 1) / before)
                    if gain > best_gain + 1e-7:
                        best, best_gain = holds, gain
        if best is None or weights[inside & best & positive].sum() < 2:
            break
        conditions.append(best)
        inside = inside & best
    return conditions


@seeds
def test_grows_the_conditions_that_trying_every_one_gives(seed):
    training = training_of(*random_table(seed), random_weights(seed))
    rows, positive = BinnedRows(training), training.y == 0

    premise = Grower(rows, positive, 2).grow((), rows.all)

    expected = plainly_grown(training, positive)
    assert expected and [rows.matching(s) for s in premise] == [to_bitset(e) for e in expected]


def test_possible_conditions_count_a_number_twice_and_a_category_once():
    X = pd.DataFrame({"x": [1, 2, 2, 5, np.nan], "c": ["a", "b", "a", None, "b"]})

    assert BinnedRows(training_of(X, [0, 1, 0, 1, 0])).possible_conditions == 2 * 3 + 2


def test_description_lengths_of_worked_examples():
    # Half of 2 + 2 bits for the length and 8 for 4 of 8 conditions, each with probability 1/2.
    assert rule_bits(4, 8) == pytest.approx(6)
    assert rule_bits(1, 2) == pytest.approx(1)
    # No errors cost only their count; 4 of 8 uncovered rows cost a bit each.
    assert error_bits(7, 8, 0, 0, 0.5) == pytest.approx(4)
    assert error_bits(7, 8, 0, 4, 0.0) == pytest.approx(4 + 8)
    # More rows covered than not: 4 errors, of which half are expected among the 8 covered.
    assert error_bits(8, 7, 4, 0, 0.5) == pytest.approx(4 + 4 * 2 + 4 * math.log2(4 / 3))


@pytest.mark.parametrize(
    ("labels", "measure", "length"),
    [
        ("11110000", laplace_precision, 2),
        ("11000000", laplace_precision, 3),
        ("00001111", laplace_precision, 0),
        ("11100000", laplace_precision, 3),  # 3/4 beats 4/6
        ("11100000", net_correct, 2),  # 2 - 0 ties with 3 - 1, and the shorter wins
    ],
)
def test_pruning_keeps_the_best_prefix(labels, measure, length):
    rows, covering = covering_of(training_of(pd.DataFrame({"x": range(8)}), list(labels)))
    first_six_four_two = tuple(Selector(0, 0, stop) for stop in (6, 4, 2))

    assert len(covering._pruned(first_six_four_two, rows.all, measure)) == length


def test_a_third_of_each_stratum_is_held_out():
    training = training_of(pd.DataFrame({"x": range(40)}), [1] * 10 + [0] * 30)
    rows, covering = covering_of(training)

    growing, pruning = covering._split(rows.all)

    assert growing | pruning == rows.all and not growing & pruning
    assert np.bincount(training.y[rows.mask(pruning)]).tolist() == [10, 3]


def plain_length(training, rows, premises):
    covered = np.any([rows.mask(rows.covered(p)) for p in premises] or [rows.mask(0)], axis=0)
    positive = training.y == 1
    groups = covered, ~covered, covered & ~positive, ~covered & positive
    errors = error_bits(*(training.weights[g].sum() for g in groups), training.priors[1])
    return errors + sum(rule_bits(len(p), rows.possible_conditions) for p in premises)


@seeds
def test_deletes_from_last_to_first_each_rule_that_saves_no_bits(seed):
    training = training_of(*random_table(seed, 300), random_weights(seed, 300))
    rows, covering = covering_of(training, early_pruning=False, passes=0)
    built = covering.learn()
    expected = list(built)
    for premise in reversed(built):
        without = [other for other in expected if other != premise]
        if plain_length(training, rows, without) <= plain_length(training, rows, expected):
            expected = without

    kept, length = covering._reduced([covering._candidate(premise) for premise in built])

    assert [rule.premise for rule in kept] == expected != built
    assert length == pytest.approx(plain_length(training, rows, expected))


@pytest.mark.parametrize("early_pruning", [True, False])
def test_optimising_shortens_the_description(early_pruning):
    savings = []
    for seed in range(5):
        training = training_of(*random_table(seed, 300))
        lengths = []
        for passes in (0, 2):
            rows, covering = covering_of(training, early_pruning=early_pruning, passes=passes)
            lengths.append(plain_length(training, rows, covering.learn()))
        savings.append(lengths[0] - lengths[1])

    assert np.mean(savings) > 5


def plain_outer_points(bounds, matrix, positive, weights):
    def degree(place, point):
        x, bound = matrix[:, bounds[place].column], bounds[place]
        if point is None:
            return 1.0 * (x <= bound.value if bound.upper else x >= bound.value)
        return np.nan_to_num(np.clip((point - x) / (point - bound.value), 0, 1))

    points, last = [None] * len(bounds), 0
    while True:
        best = None
        for place in (place for place, point in enumerate(points) if point is None):
            others = [degree(i, point) > 0 for i, point in enumerate(points) if i != place]
            rows, x = np.all(others, axis=0), matrix[:, bounds[place].column]
            beyond = np.unique(x[rows & (degree(place, None) == 0) & ~np.isnan(x)])
            for point in beyond[::-1] if bounds[place].upper else beyond:
                mass = weights * degree(place, point) * rows
                if best is None or mass[positive].sum() / mass.sum() > best[0] + 1e-9:
                    best = mass[positive].sum() / mass.sum(), place, point
        if best is None or best[0] < last - 1e-9:
            return points
        last, place, points[place] = best


@seeds
def test_fuzzifies_as_trying_every_outer_point_does(seed):
    training = training_of(*random_table(seed), random_weights(seed))
    bounds = [Bound(0, 0.3, True), Bound(1, 2.0, True), Bound(0, -0.3, False), Bound(3, 0.5, False)]
    arguments = bounds, training.matrix, training.y == 0, training.weights

    points = outer_points(*arguments)

    assert points == plain_outer_points(*arguments) != [None] * 4


def test_a_bound_fades_over_the_positives_beyond_it():
    x = np.arange(1.0, 9.0)

    assert outer_points([Bound(0, 2.0, True)], x[:, None], x <= 5, np.ones(8)) == [6.0]
