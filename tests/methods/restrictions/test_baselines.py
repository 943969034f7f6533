"""LM and TA, against brute force and examples worked by hand."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rulekit.errors import InputError
from rulekit.methods.baselines import ta
from rulekit.methods.baselines.lm import LinearCommittee, correct, voting_network
from rulekit.methods.baselines.ta import IrreducibleTestsClassifier


def test_a_wrong_vote_corrects_the_member_that_is_nearest_to_right():
    # On this row the members lead for class 0 by 3, 1 and -2.
    weights = np.array([[[3.0, 0], [0, 0]], [[1, 0], [0, 0]], [[0, 0], [2, 0]]])
    row, expected = np.array([1.0, 1.0]), weights.copy()
    expected[1] = [[0.5, -0.5], [0.5, 0.5]]

    correct(weights, row, 0, step=0.5)
    correct(weights, row, 1, step=0.5)

    assert_array_equal(weights, expected)


def test_the_saved_network_counts_the_members_votes():
    rng = np.random.default_rng(0)
    weights, rows = rng.normal(size=(5, 4, 3)), rng.normal(size=(200, 2))
    rows[:20] *= 1e12
    choices = [[(member @ [*row, 1]).argmax() for member in weights] for row in rows]

    votes = voting_network(weights).outputs(rows)

    assert_array_equal(votes, [np.bincount(own, minlength=4) for own in choices])


def test_a_committee_learns_a_stripe_which_one_machine_cannot():
    X = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    y = np.abs(X[:, 0]) < 0.5

    alone, five = (LinearCommittee(members=n, random_state=0).fit(X, y) for n in (1, 5))

    assert alone.score(X, y) < 0.8 and five.score(X, y) > 0.95


@pytest.mark.parametrize("seed", range(6))
def test_tests_and_votes_equal_brute_force(seed, monkeypatch):
    monkeypatch.setattr(ta, "BLOCK_SIZE", 20)
    rng = np.random.default_rng(seed)
    X, queries, y = rng.random((12, 5)), rng.random((30, 5)), np.repeat([0, 1, 2], [3, 5, 4])
    X[0] = X[-1]  # which no feature parts

    def alike(a, b, features):
        return all(abs(a[f] - b[f]) <= 0.5 * X[:, f].std() for f in features)

    pairs = [(X[i], X[j]) for i, j in combinations(range(12), 2) if y[i] != y[j]]
    pairs = [pair for pair in pairs if not alike(*pair, range(5))]
    subsets = [features for size in range(1, 6) for features in combinations(range(5), size)]
    tests = [t for t in subsets if not any(alike(*pair, t) for pair in pairs)]
    tests = [t for t in tests if not any(set(other) < set(t) for other in tests)]
    votes = np.array([[sum(alike(q, row, t) for t in tests) for row in X] for q in queries])
    scores = np.column_stack([votes[:, y == k].mean(axis=1) for k in range(3)])
    scores[~scores.any(axis=1)] = [3, 5, 4]

    model = IrreducibleTestsClassifier(draws=500).fit(X, y)

    assert model.tests_ == sorted(tests)
    assert_allclose(model.predict_proba(queries), scores / scores.sum(axis=1)[:, None], atol=1e-7)
    assert_allclose(model.neighbours(queries)[1][:, 0], votes.max(axis=1) / len(tests))


@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_tables_past_the_limits_are_refused():
    X = np.arange(100_000.0)[:, None]

    with pytest.raises(InputError, match="use fewer rows"):
        IrreducibleTestsClassifier().fit(X, X[:, 0] % 2)
    with pytest.raises(InputError, match="too large for 100 classes"):
        LinearCommittee().fit(X[:400], X[:400, 0] % 100)
