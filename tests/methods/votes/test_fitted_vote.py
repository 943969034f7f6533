"""The fitted vote: its weights beside other solvers', its inner folds, and every form it takes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax, softmax
from sklearn.linear_model import ElasticNet

import rulekit
from rulekit.data.weights import as_counts
from rulekit.errors import InputError
from rulekit.methods import fitted_vote as solver
from rulekit.methods import make_method
from rulekit.methods.fitted_vote import DistinctRows, LogLoss, SquaredLoss, WeightProblem
from rulekit.methods.training import Training
from rulekit.rules import Feature
from tests.models.tables import new_patients, patients, patients_model
from tests.rules.by_hand import Printed
from tests.rules.databases import in_database

pytestmark = pytest.mark.filterwarnings("ignore:Categories not seen")

RESTRICTIONS = "effective-restrictions"
OFFERED = ["hlem2", "lem2", "mlem2", "brbcs", "cbrbcs"]


def with_fitted_vote(method, **params):
    quick = {"random_state": 0, "clusters": 4} if method == "cbrbcs" else {}
    return {"vote": "fitted", **quick, **params}


def split(table):
    return table.drop(columns="outcome"), table["outcome"]


def noise(rows, seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 6)), rng.integers(2, size=rows)


def random_degrees(rng):
    return rng.random((30, 200)) * (rng.random((30, 200)) < 0.3)


@pytest.mark.parametrize("most_moved", [300, 6])
def test_the_weights_for_classes_are_those_of_a_general_solver(most_moved, monkeypatch):
    monkeypatch.setattr(solver, "MOST_MOVED", most_moved)
    monkeypatch.setattr(solver, "TOLERANCE", 1e-8)
    monkeypatch.setattr(solver, "_BLOCK_ROWS", 64)
    rng = np.random.default_rng(0)
    degrees, shares = random_degrees(rng), rng.dirichlet([0.3] * 3, size=30)
    y = (degrees[:10].T @ shares[:10] * 4 + rng.gumbel(size=(200, 3))).argmax(axis=1)
    row_weights, prices = rng.integers(1, 4, size=200).astype(float), rng.uniform(0.5, 2, 30)

    def objective(w):
        logs = log_softmax(degrees.T @ (w[:, None] * shares), axis=1)
        return -row_weights @ logs[np.arange(200), y] + prices @ w + 0.05 * w @ w

    loss = LogLoss(np.eye(3)[y].T, row_weights)
    problem = WeightProblem(sparse.csr_array(degrees), shares, loss, np.full(30, 0.05), np.ones(30))
    ours = problem.solve(prices, np.zeros(30))

    theirs = minimize(objective, np.zeros(30), bounds=[(0, None)] * 30, tol=1e-13).x
    assert 5 < np.count_nonzero(ours) < 25
    assert_allclose(ours, theirs, atol=2e-3)


def test_the_weights_for_a_number_are_those_of_a_non_negative_elastic_net():
    rng = np.random.default_rng(1)
    degrees, signs = random_degrees(rng), rng.choice([-1.0, 1.0], size=(30, 1))
    y = (degrees * signs)[:8].sum(axis=0) + rng.normal(0, 0.5, 200)
    loss = SquaredLoss(y[None], np.ones(200))
    problem = WeightProblem(sparse.csr_array(degrees), signs, loss, np.full(30, 0.5), np.ones(30))

    ours = problem.solve(np.full(30, 3.0), np.zeros(30))

    peer = ElasticNet(4 / 200, l1_ratio=0.75, positive=True, fit_intercept=False, tol=1e-10)
    assert_allclose(ours, peer.fit((degrees * signs).T, y).coef_, atol=1e-6)
    assert 5 < np.count_nonzero(ours) < 25


@pytest.mark.parametrize("seed", range(5))
def test_a_step_through_the_dual_problem_is_that_of_non_negative_least_squares(seed):
    rng = np.random.default_rng(seed)
    matrix, target, start = rng.random((60, 40)), rng.normal(3, 1, 60), rng.random(40)
    gradient = matrix.T @ (matrix @ start - target)

    ours = solver._non_negative_minimum(matrix.T @ matrix, gradient, start)

    theirs = nnls(matrix, target)[0]
    assert_allclose(ours, theirs, atol=1e-9)
    assert 0 < np.count_nonzero(ours) == np.count_nonzero(theirs) < 40


@pytest.mark.parametrize(("loss", "outputs"), [(LogLoss, 3), (SquaredLoss, 1)])
def test_sparse_and_dense_degrees_give_the_same_hessian(loss, outputs):
    rng = np.random.default_rng(0)
    degrees, shares = random_degrees(rng), rng.random((30, outputs))
    shares[:, 1:2] = 0  # a class without rules
    fit = rng.dirichlet([1] * outputs, size=200).T
    hessian = loss(fit, rng.random(200)).hessian

    from_sparse = hessian(sparse.csr_array(degrees), shares, fit, slice(None))

    assert_allclose(from_sparse, hessian(degrees, shares, fit, slice(None)), atol=1e-12)


def test_one_flag_gives_one_rule_with_the_log_odds_ratio():
    X = pd.DataFrame({"smoker": np.repeat([0, 0, 1, 1], [4800, 1200, 1000, 3000])})
    y = np.repeat(["well", "ill", "well", "ill"], [4800, 1200, 1000, 3000])

    model = make_method(RESTRICTIONS).fit(X, y)

    assert "1. IF smoker is 1 THEN +2.48 for ill" in str(model.rules_)  # ln(3 / 0.25) = 2.485
    assert len(model.rules_) == 1
    assert_allclose(model.predict_proba(X[5999:6001])[:, 0], [0.2, 0.75], atol=0.003)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("copies", [1, 4])
def test_noise_gives_no_rule_even_if_its_rows_are_repeated(task, copies):
    X, y = (np.repeat(part, copies, axis=0) for part in noise(400, seed=0))

    with pytest.warns(UserWarning, match="no rule predicts .* better than chance.*vote=plain"):
        model = make_method(RESTRICTIONS, task).fit(X, y)

    assert not model.rules_
    answers = model.predict(X) if task == "regression" else model.predict_proba(X)[:, 1]
    assert_allclose(answers, y.mean(), atol=0.005)


def folds_of(matrix, y):
    features = tuple(Feature(f"x{column}") for column in range(matrix.shape[1]))
    return list(
        DistinctRows.of(Training(matrix, features, y, np.ones(len(y)), ("a", "b"), "y")).folds()
    )


def test_copies_of_a_row_share_an_inner_fold():
    X, y = (np.repeat(part, 3, axis=0) for part in noise(60, seed=0))

    folds = folds_of(X, y)

    assert [held_out.table.weights.sum() for _, held_out in folds] == [60, 60, 60]
    for learning, held_out in folds:
        assert not np.isin(held_out.table.matrix, learning.table.matrix).any()


def test_equal_rows_of_a_coarse_table_are_dealt_out():
    X = np.repeat([[0.0, 0], [0, 1], [1, 0], [1, 1]], 30, axis=0)
    y = (X[:, 0] != X[:, 1]).astype(int)

    assert [list(held_out.table.weights) for _, held_out in folds_of(X, y)] == [[10] * 4] * 3
    assert make_method("lem2", vote="fitted").fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    ("method", "task"),
    [(RESTRICTIONS, "classification"), (RESTRICTIONS, "regression"), ("hlem2", "classification")],
)
def test_the_order_of_the_rows_plays_no_part(method, task):
    table = patients(task=task)

    one, other = (
        make_method(method, task, vote="fitted").fit(*split(rows))
        for rows in (table, table.sample(frac=1, random_state=0))
    )

    assert one.rules_ and str(one.rules_) == str(other.rules_)


@pytest.mark.parametrize("variant", ["paper", "compact"])
def test_counts_act_as_the_expanded_table(variant):
    table = patients()
    counts = np.random.default_rng(0).integers(0, 4, len(table))
    model = make_method("hlem2", vote="fitted", variant=variant)

    expanded = str(model.fit(*split(table.loc[table.index.repeat(counts)])).rules_)
    with as_counts():
        model.fit(*split(table), sample_weight=counts)

    assert model.rules_ and str(model.rules_) == expanded


@pytest.mark.parametrize("method", OFFERED)
def test_another_learner_keeps_some_of_its_rules_and_every_form_agrees(method, tmp_path):
    table, rows = patients(), new_patients()
    params = with_fitted_vote(method)
    plain = rulekit.fit(table, method, params=params | {"vote": "plain"})
    rulekit.fit(table, method, params=params).save(tmp_path / "model.json")

    model = rulekit.load(tmp_path / "model.json")

    assert make_method(method).vote == "plain"
    kept, found = ({(rule.premise, rule.consequent) for rule in m.rules} for m in (model, plain))
    assert kept and kept <= found
    weights = [rule.weight for rule in model.rules]
    assert weights == sorted(weights, reverse=True) and weights[-1] > 0
    assert Printed(model.rules_as("text")).predict(rows, table) == model.predict(rows).tolist()
    in_sql = in_database("sqlite", model.rules_as("sql", proba=True), rows)
    assert in_sql["prediction"].tolist() == model.predict(rows).tolist()
    assert_allclose(in_sql.filter(like="probability_"), model.predict_proba(rows), atol=1e-7)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", [RESTRICTIONS, *OFFERED])
def test_an_inner_fold_may_lack_a_category_or_all_that_a_column_varies_by(method):
    table = patients(rows=60).assign(flag=np.arange(60) == 3, dose=np.arange(60) // 59)
    table.loc[5, ["ward", "outcome"]] = "annex", "Unique"
    X, y = split(table)

    model = make_method(method, **with_fitted_vote(method)).fit(X, y)

    assert model.predict_proba(X).min() > 0
    assert model.score(X, y) >= y.value_counts(normalize=True).max()


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_parts_of_an_explanation_add_up_to_the_answer(task):
    model, rows = patients_model(RESTRICTIONS, task), new_patients()
    start = json.loads(model.rules_as("json"))["combination"]["start"]

    told = json.loads(model.explain(rows, 14).to_json())

    assert len(told["rules"]) > 1
    if task == "regression":
        assert told["prediction"] == pytest.approx(start + sum(r["vote"] for r in told["rules"]))
    else:
        votes = sum(r["vote"] * np.array([*r["shares"].values()]) for r in told["rules"])
        assert_allclose([*told["probabilities"].values()], softmax(start + votes))


def test_a_forecast_stays_in_the_training_range_and_ignores_a_wild_target():
    X, _ = noise(300, seed=0)
    y = np.exp(X[:, 0] + X[:, 1] / 2).clip(0.5, 6)

    with pytest.warns(UserWarning, match="left out of the fit"):
        model = make_method(RESTRICTIONS, "regression").fit(X, np.append(y[:-1], 1e9))

    forecasts = model.predict(np.vstack([X, 100 * X]))
    assert forecasts.min() >= 0.5 and forecasts.max() <= 6
    assert model.score(X, y) > 0.8


@pytest.mark.filterwarnings("error")
def test_on_a_skewed_column_a_rule_acts_only_where_its_words_are_true():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"claims": np.append(rng.exponential(size=999), 20)})
    y = (X["claims"] > 2).rename("refused")

    model = make_method(RESTRICTIONS).fit(X, y)

    assert "1. IF claims is very high THEN" in str(model.rules_)
    degrees, _ = model.rules_.activations(np.array([[0.0], [X["claims"].median()], [5.0]]))
    assert list(degrees[0]) == [0, 0, 1]
    assert model.score(X, y) > 0.98


@pytest.mark.parametrize(
    ("task", "damage", "message"),
    [
        ("classification", {"start": [0.0]}, "a starting score for each class"),
        ("regression", {"low": 9.0, "high": 1.0}, "lowest forecast"),
    ],
)
def test_a_damaged_file_is_refused(task, damage, message, tmp_path):
    content = json.loads(patients_model(RESTRICTIONS, task).fitted.file.text())
    content["body"]["combination"] |= damage
    (tmp_path / "model.json").write_text(json.dumps(content))

    with pytest.raises(InputError, match=message):
        rulekit.load(tmp_path / "model.json")


def test_a_file_from_before_the_parameter_is_refitted_with_the_plain_vote():
    model = rulekit.load(
        Path(__file__).parents[2] / "models/version1" / f"{RESTRICTIONS}-regression.json"
    )

    assert model.fitted.file.params_as_fitted["vote"] == "plain"
