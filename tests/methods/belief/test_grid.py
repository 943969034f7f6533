"""brbcs and frbcs against plain loops and small cases worked by hand."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rulekit.data import load_dataset
from rulekit.errors import InputError
from rulekit.experiment.jobs.scoring import Scoring
from rulekit.methods import make_method
from rulekit.methods.belief import brbcs
from rulekit.rules import Feature, Interval, Rule, matching
from tests.methods.belief import plain

both = pytest.mark.parametrize("name", ["brbcs", "frbcs"])
grids = pytest.mark.parametrize(("n_sets", "width"), [(2, 3), (3, 1), (3, 4), (5, 2), (5, 5)])


def table(width, n_sets):
    """Rows and queries, some out of range. The first column lies on peaks, or midway."""
    rng = np.random.default_rng(width)
    X, queries = rng.random((70, width)), rng.uniform(-0.2, 1.2, (40, width))
    X[:, 0] = rng.integers(9, size=70) / 8
    y = (3 * X.mean(axis=1) + rng.normal(0, 0.7, 70)).clip(0, 2).astype(int)
    rows, asked = plain.positions(X, X, n_sets), plain.positions(queries, X, n_sets)
    return X, y, queries, rows, asked, sorted(set(map(plain.cell_of, rows)))


@grids
def test_brbcs_equals_plain_loops(n_sets, width):
    X, y, queries, rows, asked, cells = table(width, n_sets)
    groups = {cell: [] for cell in cells}
    for row, label in zip(rows, y, strict=True):
        cell = plain.cell_of(row)
        groups[cell].append((plain.product(row, cell) ** (1 / width), label))
    expected_beliefs, expected_weights = plain.consequents_and_weights(groups.values(), 3)

    model = make_method("brbcs", n_sets=n_sets).fit(X, y)

    beliefs = np.array([rule.consequent for rule in model.rules_])
    weights = [rule.weight for rule in model.rules_]
    assert_allclose(beliefs, expected_beliefs, atol=2e-6)
    assert_allclose(weights, expected_weights, atol=1e-6)
    degrees = [plain.grid_matching(query, cells, 1 / width) for query in asked]
    expected = [plain.pignistic(degree, beliefs, weights) for degree in degrees]
    assert_allclose(model.predict_proba(queries), expected, atol=1e-6)


@grids
def test_frbcs_equals_plain_loops(n_sets, width):
    X, y, queries, rows, asked, cells = table(width, n_sets)
    labels, weights = np.array([plain.certainty_grade(cell, rows, y, 3) for cell in cells]).T
    winners = [np.argmax(plain.grid_matching(query, cells, 1) * weights) for query in asked]
    unfired = [not any(plain.product(query, cell) for cell in cells) for query in asked]

    model = make_method("frbcs", n_sets=n_sets).fit(X, y)

    assert_array_equal([rule.consequent for rule in model.rules_], np.eye(3)[labels.astype(int)])
    assert_allclose([rule.weight for rule in model.rules_], weights, atol=1e-6)
    assert_array_equal(model.predict(queries), labels[winners])
    assert model.answer(queries).measures == {"unfired": np.mean(unfired)}


def test_the_penalised_factor_takes_off_all_other_classes_and_drops_a_rule_without_a_majority():
    X, y = [[0]] * 6 + [[1]] * 4, list("aaaabc") + list("abbc")

    graded = make_method("frbcs", n_sets=2).fit(X, y)
    penalised = make_method("frbcs", n_sets=2, certainty="penalised").fit(X, y)

    assert_allclose([rule.weight for rule in graded.rules_], [(4 - 1) / 6, (2 - 1) / 4])
    assert_allclose([rule.weight for rule in penalised.rules_], [(4 - 2) / 6], atol=1e-6)


def test_a_run_can_count_the_rows_that_fire_no_rule_as_wrong():
    iris = load_dataset("iris")
    model = make_method("frbcs", n_sets=9, unfired="wrong").fit(iris.X[::5], iris.y[::5])
    answer = model.answer(iris.X)

    scored = Scoring().of_answer(model, answer, iris)

    right = answer.prediction == iris.y
    assert answer.abstained.mean() == answer.measures["unfired"]
    assert (right & answer.abstained).any()
    assert scored.scores["accuracy"] == pytest.approx(np.mean(right & ~answer.abstained))


@both
def test_the_nearest_cell_answers_where_no_rule_fires(name):
    model = make_method(name).fit([[0, 0]] * 3 + [[4, 4]], ["many"] * 3 + ["few"])

    answer = model.answer([[0, 0.5], [3, 2], [1, 2], [50, 50]])

    assert answer.prediction.tolist() == ["many", "few", "many", "few"]
    assert answer.measures["unfired"] == 0.5


@both
@pytest.mark.parametrize("far", [4, 50, 1e200])
def test_a_value_beyond_the_range_counts_as_its_end_in_the_nearest_cell_too(name, far):
    model = make_method(name).fit([[0, 4], [3, 0], [4, 4]], list("abc"))

    assert model.predict([[far, 0]]) == "b"


@both
@pytest.mark.parametrize("unit", [1, 0.1, 3e-7, 7e9])
def test_a_value_midway_goes_to_the_lower_set_in_any_unit(name, unit):
    X = pd.DataFrame({"x": unit * np.array([1, 2, 4, 6, 8, 9])})

    model = make_method(name).fit(X, [0, 0, 0, 1, 1, 1])

    assert [rule.measures["rows"] for rule in model.rules_] == [2, 1, 1, 1, 1]


@both
def test_sets_on_a_nominal_column_bear_its_categories_in_their_declared_order(name):
    sizes = ["small", "medium", "large", "huge"]
    X = pd.DataFrame({"size": pd.Categorical(sizes, sizes)})

    text = str(make_method(name, n_sets=2).fit(X, list("aabb")).rules_)

    assert "IF size is small or medium THEN class is a" in text
    assert "IF size is large or huge THEN class is b" in text


@both
def test_thousands_of_columns_do_not_underflow_into_a_guess(name):
    X = np.random.default_rng(0).random((12, 4000))
    y = np.arange(12) % 3

    assert_array_equal(make_method(name, n_sets=3).fit(X, y).predict(X), y)


@both
@pytest.mark.parametrize("limit", ["MOST_RULES", "MOST_CONDITIONS"])
def test_too_large_a_rule_base_is_refused(name, limit, monkeypatch):
    monkeypatch.setattr(brbcs, limit, 4)

    with pytest.raises(InputError, match=r"5 rules of 1 condition.*n_sets"):
        make_method(name).fit(np.arange(5)[:, None], [0, 0, 1, 1, 1])


@pytest.mark.parametrize("rows", [1, 64, 150])
def test_firing_lists_the_degrees_above_zero(rows, monkeypatch):
    monkeypatch.setattr(matching, "_FIRING_PAIRS", 1)
    a, b = Interval("a", 0.3, None, 0.25), Interval("b", None, 0.6, 0.5)
    rules = [Rule((conditions,), ()) for conditions in [(a, b), (), (b,), (b, a), (a,)]]
    matcher = matching.Matcher(rules, [Feature("a"), Feature("b")])
    matrix = np.random.default_rng(0).choice([0, 0.5, 1, np.nan], (rows, 2))

    degrees = np.zeros((len(rules), rows))
    for rule, row, logs in matcher.firing(matrix):
        np.add.at(degrees, (rule, row), np.exp(logs))

    assert_allclose(degrees, matcher.degrees(matrix, "product"))


@both
@pytest.mark.parametrize("width", [2, 6, 200])
def test_voting_by_the_rules_that_fire_equals_voting_by_all(name, width, monkeypatch):
    monkeypatch.setattr(matching, "_FIRING_PAIRS", 1)
    rng = np.random.default_rng(0)
    X = rng.random((40, width))
    queries = np.vstack([X, rng.uniform(-0.2, 1.2, (100, width))])
    rules = make_method(name, n_sets=3).fit(X, np.arange(40) % 3).rules_
    degrees, top_degree = rules.activations(queries)
    weights, beliefs = (np.array([getattr(r, a) for r in rules]) for a in ("weight", "consequent"))

    votes = rules.vote(queries)

    assert_allclose(votes.top_degree, top_degree)
    assert_allclose(votes.scores, rules.combination.scores(degrees * weights[:, None], beliefs))
