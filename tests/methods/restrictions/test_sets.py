"""Borders, shapes, and the fitting of shapes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rulekit.errors import InputError
from rulekit.methods import make_method
from rulekit.methods.restrictions.fuzzy_sets import Shape, fuzzy_sets, quantile_borders
from rulekit.rules import Feature
from tests.methods.restrictions.plain_vote import PlainClassifier, PlainRegressor

SHAPES = [Shape(core, edge) for core in (0, 0.4, 0.8) for edge in (0.25, 0.5, 0.75)]


@pytest.mark.parametrize(
    ("values", "n_sets", "borders"),
    [
        (range(1, 11), 5, [2.5, 4.5, 6.5, 8.5]),
        ([0] * 97 + [1, 2, 10], 4, [0.5, 1.5, 6]),  # few values: every gap
        ([0] * 95 + [1, 2, 3, 4, 5], 5, [0.5]),  # repeats merge
        ([1, 2, 3], 2, [1.5]),  # a tie goes to the lower gap
        ([7, 7], 5, []),
    ],
)
def test_borders_share_the_rows_out(values, n_sets, borders):
    assert quantile_borders(np.array(values, dtype=float), n_sets) == borders


@pytest.mark.parametrize("shape", SHAPES)
def test_degrees_follow_the_formula_and_cover_every_value(shape):
    ends, x = np.array([0.0, 1, 4, 10]), np.linspace(-20, 30, 501)
    middles, half_widths = (ends[:-1] + ends[1:])[:, None] / 2, np.diff(ends)[:, None] / 2
    d = np.abs(x - middles) / half_widths
    expected = np.clip(1 - (1 - shape.edge) * (d - shape.core) / (1 - shape.core), 0, 1)
    expected[0, x < middles[0]] = expected[-1, x > middles[-1]] = 1

    degrees = np.array([s.degree(x, Feature("x")) for s in fuzzy_sets("x", ends, shape)])

    assert_allclose(degrees, expected, atol=1e-3)
    assert degrees.max(axis=0).min() > shape.edge - 1e-3


def patients():
    age = np.tile(np.arange(0.0, 101), 3)
    X = pd.DataFrame({"age": age, "sex": np.resize(["f", "m"], len(age)), "ward": 1})
    return X, pd.Series(np.where((age < 18) | (age > 65), "high", "low"), name="risk")


def test_an_experts_borders_are_in_the_columns_units():
    text = str(PlainClassifier(borders={"age": [18, 65]}).fit(*patients()).rules_)

    assert "IF age is medium THEN risk is low" in text
    assert "age is low: 1 up to 9, 0 at 27" in text
    assert "age is medium: 0 at -5.5, 1 at 41.5, 0 at 88.5" in text
    assert "age is high: 0 at 47.5, 1 from 82.5 up" in text


def test_borders_outside_a_folds_values_keep_the_names_of_the_sets():
    X, y = patients()
    adults = X["age"] >= 20
    model = PlainClassifier(borders={"age": [18, 65], "ward": [2]})

    assert "IF age is high THEN risk is high" in str(model.fit(X[adults], y[adults]).rules_)


@pytest.mark.parametrize(
    ("borders", "message"),
    [
        ({"agee": [18]}, "no column 'agee'; did you mean 'age'"),
        ({"sex": [1]}, "'sex' holds categories"),
        ({"age": [65, 18]}, "each larger than the one before"),
        ({"age": []}, "one or more numbers"),
        ({"age": ["old"]}, "valid number"),
        ({"age": [float("inf")]}, "finite"),
    ],
)
def test_bad_borders_are_refused(borders, message):
    with pytest.raises(InputError, match=message):
        make_method("effective-restrictions", borders=borders).fit(*patients())


def training_error(model, X, y):
    return np.sum((model.predict(X) - y) ** 2)


@pytest.mark.parametrize("estimator", [PlainClassifier, PlainRegressor])
def test_fitted_shapes_keep_the_premises_and_lower_the_training_error(estimator):
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(300, 4))
    y = (X[:, 0] + X[:, 1] * X[:, 2] > 1.5).astype(int)

    plain, fitted = estimator().fit(X, y), estimator(fit_shapes=True).fit(X, y)

    premises = [[[c.text() for c in r.conditions] for r in m.rules_] for m in (plain, fitted)]
    assert premises[0] == premises[1]
    assert training_error(fitted, X, y) < training_error(plain, X, y)


def test_the_fitted_shape_is_the_best_of_the_nine():
    rng = np.random.default_rng(0)
    X = rng.random((600, 1))
    y = (X[:, 0] > 0.5) + rng.normal(0, 0.05, 600)
    few = {"n_sets": 2, "n_result_sets": 2}
    # Each shape finds the same two rules here, so a fit from scratch is an oracle.
    models = [PlainRegressor(**few, **shape._asdict()).fit(X, y) for shape in SHAPES]
    best = min(models, key=lambda model: training_error(model, X, y))

    fitted = PlainRegressor(**few, fit_shapes=True).fit(X, y)

    assert (best.core, best.edge) != (0, 0.5)
    assert fitted.rules_ == best.rules_
