"""Ties, odd tables and bad parameters."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris

from rulekit.errors import InputError
from rulekit.methods import make_method
from tests.methods.neighbours.tables import CLASSIFIERS, VARIANTS, frame, variant_id

pytestmark = pytest.mark.filterwarnings("error")

every_variant = pytest.mark.parametrize(("name", "task", "params"), VARIANTS, ids=variant_id)


def column(*values):
    return np.array(values, dtype=float)[:, None]


@pytest.mark.parametrize(
    ("values", "labels", "winner"),
    [
        pytest.param([4, 6, 6, 0], "abba", "b", id="most rows in the nearest shell"),
        pytest.param([4, 6, 7, 0], "abba", "b", id="then in the next"),
        pytest.param([4, 6, 3, 7, 9], "ababb", "b", id="through to the last"),
        pytest.param([4, 6, 3, 7], "baba", "a", id="then the first class"),
        pytest.param([4, 6, 7, 7, 9], "abccb", "b", id="among the tied classes only"),
    ],
)
def test_the_tie_rule(values, labels, winner):
    model = make_method("frnn-frs").fit(column(*values), list(labels))

    assert model.predict(column(5)).tolist() == [winner]
    assert model.classes_[model.predict_proba(column(5)).argmax()] == winner


def test_rows_as_near_as_the_last_neighbour_all_vote():
    model = make_method("fnn", k=1).fit(column(0.1, 0.3, 0.3, 0.9), list("abba"))

    assert_allclose(model.class_scores(column(0.2)), [[1 / 3, 2 / 3]])


def test_where_min_finds_no_similar_row_the_mean_decides():
    X = frame([["red", 0], ["red", 1], ["blue", 10]])
    model = make_method("frnn-frs", aggregation="min").fit(X, list("aab"))
    query = frame([["pink", 9]])

    assert model.predict(query).tolist() == ["b"]
    assert_array_equal(model.approximations(query), [[[1, 1]], [[0, 0]]])


def test_equally_near_neighbours_come_in_table_order_and_stop_at_the_last_row():
    model = make_method("frnn-owa").fit(column(8, 6, 0, 2, 6), list("ccbba"))

    rows, similarities = model.neighbours(column(4), count=9)

    assert rows.tolist() == [[1, 3, 4, 0, 2]]
    assert_allclose(similarities, [[0.75, 0.75, 0.75, 0.5, 0.5]])


def test_ownership_shows_the_weight_of_each_neighbour():
    model = make_method("frnn-o").fit(column(2, 0, 1), list("abc"))

    rows, similarities = model.neighbours(column(0))

    assert rows.tolist() == [[1, 2, 0]]
    assert_allclose(similarities, np.exp(-3 / (2 * 5) * np.array([[0, 1, 4]])))


@pytest.mark.parametrize(
    ("rows", "fraction", "k"), [(160, 29 / 30, 155), (160, 1 / 30, 6), (25, 0.28, 7), (9, 1e-9, 1)]
)
def test_a_fraction_is_rounded_up_but_float_noise_is_not(rows, fraction, k):
    X, y = column(*range(rows)), np.arange(rows) % 3

    by_fraction = make_method("fnn", k_fraction=fraction).fit(X, y).class_scores(column(-1))

    assert_array_equal(by_fraction, make_method("fnn", k=k).fit(X, y).class_scores(column(-1)))


def test_a_k_of_one_point_zero_is_one_row():
    assert repr(make_method("fnn", k=1.0)) == repr(make_method("fnn", k=1))


def test_iris_in_other_units_gives_the_same_classes():
    X, y = load_iris(return_X_y=True)

    def classes(X):
        return make_method("frnn-frs").fit(X[::2], y[::2]).predict(X[1::2])

    assert_array_equal(classes(1000 * X), classes(X))
    assert np.mean(classes(X) == y[1::2]) > 0.9


@every_variant
@pytest.mark.parametrize("values", [[3], [1, 2, 3]], ids=["one row", "one class"])
def test_a_single_outcome_is_predicted(name, task, params, values):
    model = make_method(name, task, **params).fit(column(*values), [7] * len(values))

    assert model.predict(column(2, np.nan, 50)).tolist() == [7, 7, 7]


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_an_empty_query_gets_the_largest_class(name):
    model = make_method(name).fit(frame([[0, "x"], [1, "y"], [2, "y"]]), list("abb"))

    assert model.predict(frame([[None, None]])).tolist() == ["b"]


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_2500_features_do_not_underflow(name):
    rng = np.random.default_rng(0)
    y = np.arange(24) % 2
    X = rng.normal(size=(24, 2500)) + 0.5 * y[:, None]

    probabilities = make_method(name).fit(X[:20], y[:20]).predict_proba(X[20:])

    assert (probabilities[range(4), y[20:]] > 0.501).all()


@pytest.mark.parametrize("name", CLASSIFIERS[:2])
@pytest.mark.parametrize("m", [1.0001, 1000])
def test_an_extreme_fuzzifier_does_not_overflow(name, m):
    model = make_method(name, m=m).fit(column(0, 1, 9, 10), list("aabb"))

    assert model.predict(column(0, 10)).tolist() == ["a", "b"]
    assert_allclose(model.predict_proba(column(0.001, 5, 1e9)).sum(axis=1), 1)


@every_variant
@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_extreme_magnitudes_do_not_overflow(name, task, params, unit):
    model = make_method(name, task, k=1, **params).fit(unit * column(0, 1, 9, 10), [0, 0, 1, 1])

    assert model.predict(unit * column(2, 8)).tolist() == [0, 1]
    assert np.isfinite(model.predict(column(-1.7e308, 1.7e308))).all()


def test_frnn_o_is_not_drawn_to_a_large_class_that_lies_farther_off():
    X, y = column(*[0] * 10, *[1] * 200, *[9] * 100), ["few"] * 10 + ["many"] * 300

    default, as_printed = make_method("frnn-o"), make_method("frnn-o", k=None)

    assert default.fit(X, y).predict(column(0)) == "few"
    assert as_printed.fit(X, y).predict(column(0)) == "many"


def test_a_share_of_the_rows_goes_with_a_null_k_as_older_model_files_hold_it():
    X, y = column(0, 1, 2, 3), list("aabb")

    model = make_method("frnn-o", k=None, k_fraction=0.5).fit(X, y)

    assert model.predict(column(0, 3)).tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("fnn", {"k": 0}, "k can't be 0"),
        ("fnn", {"k": 0.5}, "k can't be 0.5"),
        ("fnn", {"m": 1}, "m can't be 1"),
        ("frnn-o", {"k_fraction": 0}, "k_fraction can't be 0"),
        ("frnn-o", {"k_fraction": 30}, "k_fraction can't be 30"),
        ("frnn-owa", {"k": 5, "k_fraction": 0.5}, "keep one"),
        ("frnn-frs", {"implicator": "goedel"}, "kleene-dienes"),
        ("frnn-frs", {"aggregation": "mean_square"}, "mean-square"),
        ("frnn-vqrs", {"most": [0.6, 0.6]}, "alpha < beta"),
        ("frnn-vqrs", {"some": [0.1, 1.5]}, "alpha < beta"),
        ("frnn-vqrs", {"some": [0.1]}, "alpha < beta"),
        ("frnn-vqrs", {"some": 0.1}, "alpha < beta"),
    ],
)
def test_bad_parameters_are_refused(name, params, message):
    with pytest.raises(InputError, match=message):
        make_method(name, **params)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.answer_sweep(column(0), "m", [2, 3]), "can't sweep 'm'"),
        (lambda model: model.answer_sweep(column(0), "k", [1, 0]), "k can't be 0"),
        (lambda model: model.neighbours(column(0), count=0), "count can't be 0"),
    ],
)
def test_bad_requests_are_refused(ask, message):
    with pytest.raises(InputError, match=message):
        ask(make_method("fnn").fit(column(0, 1), [0, 1]))


def test_regression_refuses_more_neighbours_than_it_can_weigh():
    X = column(*range(5001))

    with pytest.raises(InputError, match=r"5,001 neighbours .* 5,000 or less"):
        make_method("frnn-frs", "regression", k=None).fit(X, X[:, 0])
