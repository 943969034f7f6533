"""The methods against worked examples, plain loops and scikit-learn."""

import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neighbors import KNeighborsClassifier

from rulekit.methods import make_method
from rulekit.methods.neighbours import search
from tests.methods.neighbours import plain
from tests.methods.neighbours.tables import VARIANTS, frame, tied_table, variant_id


@pytest.mark.parametrize(
    ("table", "position"),
    [*(("numeric", i) for i in range(36)), *(("awkward", i) for i in range(10))],
)
def test_worked_example(oracle, table, position):
    examples = oracle("neighbours_small")
    data, case = examples[table], examples[table]["cases"][position]
    tolerance = {"rtol": examples["relative_tolerance"], "atol": examples["absolute_tolerance"]}
    regression = case["task"] == "regression"
    model = make_method(case["method"], case["task"], **case["params"])
    model.fit(frame(data["rows"]), data["target" if regression else "labels"])
    queries = frame(data["queries"])

    if regression:
        assert_allclose(model.predict(queries), case["prediction"], **tolerance)
        return
    assert model.predict(queries).tolist() == case["prediction"]
    assert_allclose(model.class_scores(queries), case["score"], **tolerance)
    if "lower" in case:
        assert_allclose(model.approximations(queries), [case["lower"], case["upper"]], **tolerance)


def assert_equals_plain_loops(name, task, params, rows, y, queries):
    model = make_method(name, task, **params).fit(frame(rows), y)
    params, asked = model.get_params(), frame(queries)
    if task == "regression":
        expected = [plain.regress(rows, y, query, params) for query in queries]
        assert_allclose(model.predict(asked), expected, atol=1e-10)
        return
    classes, scores = zip(*(plain.classify(name, rows, y, q, params) for q in queries), strict=True)
    assert_allclose(model.class_scores(asked), scores, atol=1e-9)
    assert_array_equal(model.predict(asked), classes)


@pytest.mark.parametrize(("name", "task", "params"), VARIANTS, ids=variant_id)
def test_equals_plain_loops_on_tables_full_of_ties(name, task, params, monkeypatch):
    for seed, k in enumerate([3, 1, 5, 2, None, 9]):
        monkeypatch.setattr(search, "DISTANCES_PER_BATCH", [1, 50, 10_000][seed % 3])

        assert_equals_plain_loops(name, task, params | {"k": k}, *tied_table(seed, rows=16))


@pytest.mark.parametrize(
    ("name", "params"), [("fnn", {}), ("frnn-vqrs", {"aggregation": "min"}), ("frnn-owa", {})]
)
@pytest.mark.parametrize("seed", [0, 3])
def test_shells_are_whole_when_only_the_nearest_rows_are_sorted(name, params, seed, monkeypatch):
    monkeypatch.setattr(search, "DISTANCES_PER_BATCH", 1)
    table = tied_table(seed, rows=600, queries=4)

    assert_equals_plain_loops(name, "classification", params | {"k": 3}, *table)


@pytest.mark.parametrize("similarity", ["linear", "gaussian"])
@pytest.mark.parametrize("aggregation", ["product", "lukasiewicz"])
def test_t_norms_of_the_columns_equal_plain_loops(aggregation, similarity):
    params = {"k": 3, "aggregation": aggregation, "similarity": similarity}
    for seed, name in enumerate(["frnn-frs", "frnn-vqrs", "frnn-owa"]):
        rows, labels, queries = tied_table(seed, rows=16)
        assert_equals_plain_loops(name, "classification", params, rows, labels, queries)
    assert_equals_plain_loops("frnn-frs", "regression", params, rows, list(range(16)), queries)


@pytest.mark.filterwarnings("ignore:.* has no effect on crisp classes")
@pytest.mark.parametrize(
    ("tnorm", "implicator"), list(itertools.product(plain.T_NORMS, plain.IMPLICATORS))
)
def test_every_pair_of_connectives_equals_plain_loops(tnorm, implicator):
    rows, labels, queries = tied_table(3)
    params = {"k": 4, "tnorm": tnorm, "implicator": implicator}
    targets = np.random.default_rng(0).normal(size=len(rows)).tolist()

    assert_equals_plain_loops("frnn-frs", "classification", params, rows, labels, queries)
    assert_equals_plain_loops("frnn-frs", "regression", params, rows, targets, queries)


def test_other_quantifiers_equal_plain_loops():
    params = {"k": 6, "most": [0.5, 0.9], "some": [0, 0.3]}

    assert_equals_plain_loops("frnn-vqrs", "classification", params, *tied_table(0))


def unit_cube():
    rng = np.random.default_rng(0)
    X = np.vstack([np.zeros(3), np.ones(3), rng.random((200, 3))])
    return X, rng.choice(["low", "mid", "high"], len(X)), rng.random((40, 3))


@pytest.mark.parametrize(("m", "power"), [(1.5, 4), (2, 2), (3, 1)])
def test_fnn_is_distance_weighted_knn(m, power):
    X, y, queries = unit_cube()
    peer = KNeighborsClassifier(5, weights=lambda distances: distances**-power).fit(X, y)

    model = make_method("fnn", k=5, m=m).fit(X, y)

    assert_allclose(model.class_scores(queries), peer.predict_proba(queries))


@pytest.mark.parametrize(("aggregation", "metric"), [("min", "chebyshev"), ("mean", "manhattan")])
@pytest.mark.parametrize("k", [1, 7, None])
def test_frs_is_one_nearest_neighbour_for_every_k(aggregation, metric, k):
    X, y, queries = unit_cube()
    peer = KNeighborsClassifier(1, metric=metric).fit(X, y)

    model = make_method("frnn-frs", k=k, aggregation=aggregation).fit(X, y)

    assert_array_equal(model.predict(queries), peer.predict(queries))


@pytest.mark.parametrize(
    ("name", "task", "params", "metric"),
    [
        ("fnn", "classification", {}, "euclidean"),
        ("frnn-owa", "classification", {}, "manhattan"),
        ("frnn-frs", "regression", {"aggregation": "mean"}, "manhattan"),
    ],
)
def test_neighbours_are_those_of_scikit_learn(name, task, params, metric):
    X, labels, queries = unit_cube()
    distances, rows = KNeighborsClassifier(5, metric=metric).fit(X, labels).kneighbors(queries)
    model = make_method(name, task, k=2, **params).fit(X, pd.factorize(labels)[0])

    found, similarities = model.neighbours(queries)

    assert_array_equal(found, rows)
    assert_allclose(similarities, 1 / (1 + distances) if name == "fnn" else 1 - distances / 3)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("frnn-frs", {"aggregation": "min", "decision": "both"}),
        ("frnn-vqrs", {"aggregation": "min", "decision": "both"}),
        ("frnn-vqrs", {"decision": "both"}),
        ("fnn", {"scale": False}),
    ],
    ids=variant_id,
)
def test_the_printed_forms_equal_plain_loops(name, params):
    for seed, k in enumerate([3, 1, 5, 2, None, 9]):
        assert_equals_plain_loops(name, "classification", params | {"k": k}, *tied_table(seed))


@pytest.mark.parametrize("name", ["frnn-frs", "frnn-vqrs"])
def test_figure_3_gives_a_tie_to_the_last_class(name):
    X, y = [[0], [2], [-1], [9]], ["a", "b", "a", "b"]

    def answer(decision):
        return make_method(name, k=2, decision=decision).fit(X, y).predict([[1]]).item()

    assert (answer("mean"), answer("both")) == ("a", "b")


@pytest.mark.parametrize("name", ["fnn", "frnn-o", "frnn-frs", "frnn-vqrs"])
def test_categories_as_positions_are_a_column_of_numbers(name):
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame({"x": rng.random(60), "grade": rng.integers(4, size=60)})
    words, y = numbers.assign(grade=numbers["grade"].map("abcd".__getitem__)), np.arange(40) % 3

    def scores(X, **params):
        return make_method(name, **params).fit(X[:40], y).class_scores(X[40:])

    assert_allclose(scores(words, categories="positions"), scores(numbers))
    assert not np.allclose(scores(words), scores(numbers))


@pytest.mark.parametrize("rows", [3200, 3215])
@pytest.mark.parametrize("distinct", [40, 10**9])
def test_the_search_by_groups_finds_the_rows_that_a_full_sort_does(rows, distinct):
    distances = np.random.default_rng(0).integers(distinct, size=(20, rows)).astype(float)
    distances[0, -1] = -1  # in no group, if the rows don't divide evenly
    distances[1, :: rows // search.ROWS_PER_GROUP] = -1  # all in one group

    found = search._nearest_rows(distances, 42)

    assert all(len(set(of_query)) == 42 for of_query in found.tolist())
    nearest = np.sort(np.take_along_axis(distances, found, axis=1))
    assert nearest.tolist() == np.sort(distances)[:, :42].tolist()
