"""knn on tables where many rows are equally near."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rulekit
from rulekit.methods import make_method
from rulekit.methods.baselines import knn

RANDOM = np.random.default_rng(0)
GRID, QUERIES = RANDOM.integers(7, size=(2, 80, 2))
LABELS = RANDOM.integers(3, size=80)


@pytest.mark.parametrize("k", [1, 3, 200])
@pytest.mark.parametrize(("unit", "origin"), [(1, 0), (0.1, 0), (0.01, 2020), (3e9, -1)])
def test_all_rows_that_tie_for_the_last_place_vote_in_any_unit(k, unit, origin, monkeypatch):
    monkeypatch.setattr(knn, "BLOCK_SIZE", 1000)
    # In whole numbers, ties are exact.
    squares = ((QUERIES[:, None] - GRID) ** 2).sum(axis=2)
    voters = [LABELS[row <= sorted(row)[:k][-1]] for row in squares]
    X, queries = origin + unit * GRID, origin + unit * QUERIES

    shares = make_method("knn", k=k).fit(X, LABELS).predict_proba(queries)
    means = make_method("knn", "regression", k=k).fit(X, LABELS).predict(queries)

    assert_allclose(shares, [np.bincount(v, minlength=3) / len(v) for v in voters], atol=1e-7)
    assert_allclose(means, [labels.mean() for labels in voters])


def test_the_order_of_the_rows_changes_no_answer():
    forward, backward = (
        make_method("knn").fit(GRID[::step] / 10, LABELS[::step]).predict_proba(QUERIES / 10)
        for step in (1, -1)
    )

    assert_array_equal(forward, backward)


def test_knn_puts_two_categories_as_far_apart_as_a_whole_range():
    table = pd.DataFrame({"x": [0, 50, 0], "colour": ["red", "red", "blue"]})

    rows, closeness = make_method("knn").fit(table, list("abc")).neighbours(table[:1])

    assert_array_equal(rows, [[0, 1, 2]])
    assert_allclose(closeness, [[1, 0.5, 0.5]])


def test_a_tied_vote_of_knn_goes_to_the_nearest():
    model = make_method("knn").fit([[0], [1], [2]], list("abc"))

    assert list(model.predict([[0.1], [1.1], [1.9]])) == list("abc")


def test_a_tie_of_votes_and_of_distance_goes_to_the_larger_class():
    model = make_method("knn", k=1).fit([[0.1], [0.3], [1]], list("abb"))

    assert model.predict([[0.2]]) == "b"


def test_the_neighbours_shown_are_all_that_vote():
    model = make_method("knn", k=1).fit([[0], [2], [2], [8]], list("abbc"))

    assert_array_equal(model.neighbours([[1]])[0], [[0, 1, 2]])


def test_a_model_saved_without_the_parameter_lets_the_earliest_row_win(tmp_path):
    table = pd.DataFrame({"x": list("pqrs") * 3, "y": list("abbb") * 3})
    path, new = tmp_path / "knn.json", pd.DataFrame({"x": ["unseen"]})
    rulekit.fit(table, "knn", params={"k": 1}).save(path)
    today = rulekit.load(path)
    content = json.loads(path.read_text("utf-8"))
    path.write_text(json.dumps(content | {"format_version": 3, "params": {"k": 1}}), "utf-8")

    with pytest.warns(UserWarning, match="unseen"):
        answers = [model.predict(new)[0] for model in (today, rulekit.load(path))]

    assert answers == ["b", "a"]
