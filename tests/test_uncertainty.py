"""Bounds, sets and their scores, against Dempster's rule on explicit sets and brute force."""

from collections import defaultdict
from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import rulekit
from rulekit.data import load_dataset
from rulekit.evaluation.calibration import conformal_cutoffs
from rulekit.evaluation.predictions import Predictions
from rulekit.evaluation.scores import RejectionCurve, set_scores
from rulekit.evaluation.uncertainty import LEVELS, Bounds, HeldOutFit, rows_needed, set_rule
from rulekit.rules.evidence import CAP
from rulekit.rules.features import encode

IRIS = load_dataset("iris")
X, Y = IRIS.X[::2], IRIS.y[::2]
NEW_X, NEW_Y = IRIS.X[1::2], IRIS.y[1::2]


def unnormalised_dempster(votes, consequents):
    """The mass on each explicit set, the empty one too."""
    frame = frozenset(range(consequents.shape[1]))
    joined = {frame: 1.0}
    for vote, shares in zip(np.minimum(votes, CAP), consequents, strict=True):
        rule = {frozenset([k]): vote * share for k, share in enumerate(shares)}
        rule[frame] = 1 - sum(rule.values())
        pairs, joined = product(joined.items(), rule.items()), defaultdict(float)
        for (first, a), (second, b) in pairs:
            joined[first & second] += a * b
    return joined


@pytest.mark.parametrize("method", ["cbrbcs", "brbcs", "cbrbcs-refined"])
def test_beliefs_are_those_of_dempsters_rule_on_explicit_sets(method):
    model = rulekit.make_method(method).fit(X, Y)
    rules, rows = model.rules_, NEW_X[::4]
    degrees, _ = rules.activations(encode(rows, rules.features))

    found = model.predict_bounds(rows)

    assert found["conflict"].max() > 0.01 and found.index.equals(rows.index)
    for row_degrees, (_, row) in zip(degrees.T, found.iterrows(), strict=True):
        masses = unnormalised_dempster(row_degrees * rules.weights, rules.consequents)
        conflict = masses.pop(frozenset(), 0)
        total = sum(masses.values())
        wanted = {"conflict": conflict, "ignorance": masses[frozenset(range(3))] / total}
        for k, name in enumerate(model.classes_):
            wanted[f"lower_{name}"] = masses[frozenset([k])] / total
            wanted[f"upper_{name}"] = sum(m for focal, m in masses.items() if k in focal) / total
        assert dict(row) == pytest.approx(wanted, abs=1e-7)


@pytest.mark.parametrize("method", ["frnn-frs", "frnn-vqrs", "frnn-owa"])
def test_a_fuzzy_rough_methods_bounds_are_its_approximations(method):
    model = rulekit.make_method(method).fit(X, Y)
    lower, upper = model.approximations(NEW_X)

    found = model.predict_bounds(NEW_X)

    assert_allclose(found.filter(like="lower_"), lower)
    assert_allclose(found.filter(like="upper_"), upper)
    assert_allclose(found["ignorance"], 1 - upper.max(axis=1))
    assert "conflict" not in found


def test_dominance_caps_each_lower_bound_at_its_upper():
    lower, upper = np.array([[[0.5, 0.1, 0], [0.9, 0, 0]], [[0.8, 0.5, 0.4], [0.6, 0.7, 0.5]]])

    found = HeldOutFit().sets("dominance", np.zeros(2, int), None, Bounds(lower, upper, lower[0]))

    assert found.tolist() == [[True, True, False]] * 2


def test_utility_gives_the_best_of_all_sets_that_hold_the_prediction():
    probabilities = np.random.default_rng(0).dirichlet([0.8] * 5, 100)
    predicted = np.where(np.arange(100) < 70, probabilities.argmax(axis=1), 0)
    subsets = [list(s) for size in range(1, 6) for s in combinations(range(5), size)]

    found = HeldOutFit().sets("utility", predicted, probabilities, None)

    for shares, chosen, members in zip(probabilities, predicted, found, strict=True):
        worth = [shares[s].sum() * (1.6 - 0.6 / len(s)) / len(s) * (chosen in s) for s in subsets]
        assert np.flatnonzero(members).tolist() == subsets[np.argmax(worth)]


@pytest.mark.parametrize("rows", [1, 8, 9, 19, 99, 250])
def test_a_cutoff_is_the_order_statistic_and_exists_only_with_enough_rows(rows):
    values = np.random.default_rng(rows).integers(0, 1000, rows) / 1000

    found = conformal_cutoffs(values, np.ones(rows))

    ranks = {level: (1000 - round(1000 * level)) * (rows + 1) // 1000 for level in LEVELS}
    assert found == {level: np.sort(values)[rank - 1] for level, rank in ranks.items() if rank}
    assert list(found) == [level for level in LEVELS if rows >= rows_needed(level)]


def test_counts_give_the_cutoffs_of_the_expanded_rows():
    rng = np.random.default_rng(0)
    values, counts = rng.random(40), rng.integers(1, 5, 40)

    found = conformal_cutoffs(values, counts.astype(float))

    assert found == conformal_cutoffs(values.repeat(counts), np.ones(counts.sum()))


def test_conformal_sets_reach_their_level_though_the_probabilities_are_wrong():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([1] * 6, 8000)
    outcomes = (truth.cumsum(axis=1) < rng.random((8000, 1))).sum(axis=1)
    said = truth**3 / (truth**3).sum(axis=1, keepdims=True)
    fit = HeldOutFit(None, conformal_cutoffs(said[range(4000), outcomes[:4000]], np.ones(4000)))

    members = fit.sets(0.9, said[4000:].argmax(axis=1), said[4000:], None)

    assert members[range(4000), outcomes[4000:]].mean() == pytest.approx(0.9, abs=0.015)
    assert fit.cutoff(0.905) == fit.cutoff(0.91) < fit.cutoff(0.9)


def test_the_scores_of_sets_by_hand():
    members = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 1], [0, 0, 0]], bool)

    found = set_scores(members, np.zeros(4, int), np.array([1.0, 2, 1, 1]))

    wanted = {"u65": 2.3, "u80": 2.6, "coverage": 3, "set_size": 7, "determinacy": 1}
    assert found == pytest.approx({name: total / 5 for name, total in wanted.items()})


def test_the_aurc_rejects_tied_rows_together():
    rng = np.random.default_rng(0)
    sureness, outcomes = rng.choice([0.5, 0.6, 0.8, 0.95], 50), rng.integers(0, 2, 50)
    weights, probabilities = rng.random(50), np.column_stack([sureness, 1 - sureness])

    curve = RejectionCurve(
        Predictions(outcomes, np.zeros(50, int), weights, ("a", "b"), probabilities)
    )

    errors = [np.average(outcomes, weights=weights * (sureness >= least)) for least in sureness]
    assert curve.area == pytest.approx(np.average(errors, weights=weights))
    rejected = np.average(sureness < 0.8, weights=weights)
    assert curve.accuracy(rejected) == pytest.approx(1 - errors[list(sureness).index(0.8)])


def test_a_rule_is_read_as_people_type_it():
    assert list(map(set_rule, [" Utility", "90%", "0,9", 0.9])) == ["utility", 0.9, 0.9, 0.9]
    for wrong in (0.1, 1, 90, True, "nan", "conformal", None):
        with pytest.raises(rulekit.InputError, match="give utility, dominance"):
            set_rule(wrong)


def test_an_estimator_gives_sets_once_it_is_calibrated_and_until_it_is_refitted():
    model = rulekit.make_method("frnn-owa").fit(X, Y)
    before = model.predict_proba(NEW_X)

    found = model.calibrate_sets(NEW_X, NEW_Y).predict_sets(NEW_X, 0.98)

    assert np.mean([found.at[row] for row in NEW_Y.items()]) >= 0.98
    assert 1 < found.sum(axis=1).mean() < 2
    assert_array_equal(model.predict_proba(NEW_X), before)
    with pytest.raises(rulekit.InputError, match="takes 99 held-out rows"):
        model.predict_sets(NEW_X, 0.99)
    with pytest.raises(rulekit.InputError, match="call calibrate_sets"):
        model.fit(X, Y).predict_sets(NEW_X)
    with pytest.raises(rulekit.InputError, match="has no bounds"):
        clone(rulekit.make_method("c45")).fit(X, Y).predict_sets(NEW_X, "dominance")


def test_the_credal_partition_is_that_behind_the_rules():
    model = rulekit.make_method("cbrbcs", clusters=4, random_state=0).fit(X, Y)

    found = model.credal_partition()

    assert found.index.equals(X.index) and found.shape[1] == 1 + 4 + 6 + 1
    assert list(found.columns[[0, 1, 5, -1]]) == ["{}", "{1}", "{1, 2}", "{1, 2, 3, 4}"]
    assert_allclose(found.sum(axis=1), 1)
    rows_of_rules = [rule.measures["rows"] for rule in model.rules_]
    assert sorted(found.idxmax(axis=1).value_counts()) == sorted(rows_of_rules)
