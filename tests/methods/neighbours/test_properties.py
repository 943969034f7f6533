"""What must hold on any table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rulekit.methods import make_method
from rulekit.methods.base import Sweepable
from rulekit.methods.neighbours import search
from tests.methods.neighbours.tables import (
    AGGREGATIONS,
    CLASSIFIERS,
    VARIANTS,
    frame,
    tied_table,
    variant_id,
)

every_variant = pytest.mark.parametrize(("name", "task", "params"), VARIANTS, ids=variant_id)


def table(seed=0, rows=60):
    training, y, queries = tied_table(seed, rows, queries=12)
    return frame(training), np.array(y), frame(queries)


def assert_same(answer, expected, tolerance=1e-9):
    assert_allclose(answer.prediction, expected.prediction, rtol=0, atol=tolerance)
    if expected.probabilities is not None:
        assert_allclose(answer.probabilities, expected.probabilities, rtol=0, atol=tolerance)


@every_variant
@pytest.mark.parametrize(
    ("parameter", "values"), [("k", [9, 1, None, 2, 1000, 9]), ("k_fraction", [1, 1 / 30, 0.5])]
)
def test_a_sweep_equals_separate_fits_to_the_last_bit(name, task, params, parameter, values):
    X, y, queries = table(rows=120)
    model = make_method(name, task, **params).fit(X, y)

    answers = model.answer_sweep(queries, parameter, values)

    assert isinstance(model, Sweepable)
    for value, answer in zip(values, answers, strict=True):
        alone = make_method(name, task, **params, **{parameter: value}).fit(X, y)
        assert_same(answer, alone.answer(queries), tolerance=0)


@every_variant
def test_row_order_units_and_a_constant_column_change_nothing(name, task, params):
    def restated(X):
        return X.assign(x0=1000 * X["x0"] + 7, x1=0.3 - 0.1 * X["x1"], constant=4.2)

    X, y, queries = table()
    order = np.random.default_rng(0).permutation(len(y))
    model = make_method(name, task, k=4, **params)

    expected = model.fit(X, y).answer(queries)

    assert_same(model.fit(restated(X).iloc[order], y[order]).answer(restated(queries)), expected)


@every_variant
def test_a_query_does_not_depend_on_the_others(name, task, params, monkeypatch):
    X, y, queries = table()
    model = make_method(name, task, k=4, **params).fit(X, y)
    together = model.answer(queries)

    monkeypatch.setattr(search, "DISTANCES_PER_BATCH", 1)

    assert_same(model.answer(queries), together, tolerance=1e-12)


@every_variant
def test_a_refit_gives_identical_answers_and_neighbours(name, task, params):
    X, y, queries = table()

    first = make_method(name, task, **params).fit(X, y)
    second = make_method(name, task, **params).fit(*table(3)[:2]).fit(X.copy(), y.copy())

    assert_same(second.answer(queries), first.answer(queries), tolerance=0)
    assert_array_equal(second.neighbours(queries), first.neighbours(queries))


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_declared_order_of_categories_changes_nothing(name):
    colours = ["red", "red", "blue", "blue", None, "green"]
    queries = pd.DataFrame({"colour": ["red", "blue", "green"]})

    def scores(order):
        X = pd.DataFrame({"colour": pd.Categorical(colours, order)})
        return make_method(name).fit(X, list("aabbcb")).class_scores(queries)

    assert_allclose(scores(["red", "green", "blue"]), scores(["blue", "green", "red"]))


@pytest.mark.parametrize("aggregation", AGGREGATIONS)
def test_owa_with_one_neighbour_is_frs_with_all(aggregation):
    X, y, queries = table()

    owa = make_method("frnn-owa", k=1, aggregation=aggregation).fit(X, y)
    frs = make_method("frnn-frs", aggregation=aggregation).fit(X, y)

    assert_allclose(owa.approximations(queries), frs.approximations(queries), atol=1e-12)


@pytest.mark.parametrize("similarity", ["linear", "gaussian"])
@pytest.mark.parametrize("aggregation", AGGREGATIONS)
def test_similarity_is_a_fuzzy_tolerance_relation(similarity, aggregation):
    X, y, _ = table()
    X, y = X.dropna(), y[X.notna().all(axis=1)]
    model = make_method("frnn-frs", similarity=similarity, aggregation=aggregation).fit(X, y)

    rows, similarities = model.neighbours(X, count=len(X))
    relation = np.take_along_axis(similarities, rows.argsort(axis=1), axis=1)

    assert 0 <= relation.min() < relation.max() <= 1
    assert_allclose(relation.diagonal(), 1)
    assert_allclose(relation, relation.T, atol=1e-12)


def test_the_vaguely_quantified_lower_approximation_is_within_the_upper():
    X, y, queries = table()

    lower, upper = make_method("frnn-vqrs").fit(X, y).approximations(queries)

    assert (lower <= upper).all() and (lower < upper).any()


def test_a_forecast_lies_among_its_neighbours_and_follows_the_targets_units():
    rng = np.random.default_rng(0)
    X, y, queries = rng.random((80, 3)), rng.normal(size=80), rng.random((30, 3))
    model = make_method("frnn-frs", "regression", k=5).fit(X, y)

    forecast, targets = model.predict(queries), y[model.neighbours(queries, 5)[0]]

    assert (targets.min(axis=1) < forecast).all() and (forecast < targets.max(axis=1)).all()
    assert_allclose(model.fit(X, 32 - 1.8 * y).predict(queries), 32 - 1.8 * forecast)
