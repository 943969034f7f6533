"""Each figure of a run can be had by hand, with scikit-learn's own splits and searches."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import model_selection as sk
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import rulekit
from rulekit.data import load_dataset
from rulekit.evaluation.folds import k_folds

pytestmark = pytest.mark.usefixtures("no_workers")

BAYES = "sklearn.naive_bayes.GaussianNB"


def arrays(name, **options):
    data = load_dataset(name, **options)
    return data.X.to_numpy(), np.asarray(data.y)


def stratified(folds, seed):
    return sk.StratifiedKFold(folds, shuffle=True, random_state=seed)


@pytest.fixture
def patients():
    """Twenty patients with six visits each. Only the patient decides the outcome."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(20), 6)
    frame = pd.DataFrame(rng.normal(size=(20, 2))[patient], columns=["a", "b"])
    frame += rng.normal(scale=0.01, size=frame.shape)
    frame = frame.round(6).assign(
        patient=[f"p{n:02}" for n in patient],
        weight=rng.integers(1, 9, 120),
        outcome=np.array(["ill", "well"])[patient % 2],
    )
    frame.to_csv("patients.csv", index=False)
    return frame


def test_folds_equal_cross_validate(run, table):
    done = run(f"datasets: [wine]\nmethods: [{BAYES}]\ncv: {{folds: 4, repeats: 2, seed: 7}}")

    scorers = {"accuracy": "accuracy", "f1": "f1_macro", "roc_auc": "roc_auc_ovr"}
    for repeat, folds in table("folds").groupby("repeat"):
        cv = stratified(4, 7 + repeat)
        by_hand = sk.cross_validate(GaussianNB(), *arrays("wine"), cv=cv, scoring=scorers)
        for metric in scorers:
            assert_allclose(folds[metric], by_hand[f"test_{metric}"])
    assert done.status == 0
    assert table("accuracy")["GaussianNB"][0] == pytest.approx(100 * table("folds").accuracy.mean())


def test_regression_uses_plain_folds_and_ranks_the_least_error_first(run, table):
    run("task: regression\ndatasets: [diabetes]\nmethods: [knn, linear]\ncv: {folds: 5}")

    cv, scorer = sk.KFold(5, shuffle=True, random_state=0), "neg_root_mean_squared_error"
    X, y = arrays("diabetes", task="regression")
    by_hand = -sk.cross_val_score(LinearRegression(), X, y, cv=cv, scoring=scorer)
    assert table("rmse")["linear"][0] == pytest.approx(by_hand.mean(), rel=1e-6)
    stats = json.loads(Path("results/mine/stats.json").read_text())
    assert stats["average_ranks"] == {"linear": 1, "knn": 2}


def test_tuning_equals_a_nested_grid_search(run, table):
    run("""
        datasets: [wine]
        methods: [{method: sklearn.neighbors.KNeighborsClassifier, tune: {n_neighbors: [9, 1, 25]}}]
        cv: {folds: 4, inner_folds: 3}
    """)

    search = sk.GridSearchCV(
        KNeighborsClassifier(), {"n_neighbors": [9, 1, 25]}, cv=stratified(3, 0)
    )
    nested = sk.cross_validate(search, *arrays("wine"), cv=stratified(4, 0), return_estimator=True)
    assert_allclose(table("folds")["accuracy"], nested["test_score"])
    assert list(table("tuning")["value"]) == [
        fit.best_params_["n_neighbors"] for fit in nested["estimator"]
    ]


def test_groups_stay_whole_in_outer_and_inner_splits(run, write, table, patients):
    write(
        "spy.py",
        """
        from sklearn.dummy import DummyClassifier

        class Spy(DummyClassifier):
            def fit(self, X, y):
                self.seen_ = set(X.index // 6)
                return super().fit(X, y)

            def predict(self, X):
                assert self.seen_.isdisjoint(X.index // 6), "leak"
                return super().predict(X)
        """,
    )
    methods = "methods: [{method: 'spy.py:Spy', prepare: false, tune: {random_state: [1, 2]}}]"

    assert run(f"datasets: [{{path: patients.csv, groups: patient}}]\n{methods}").status == 0
    found = run(f"datasets: [{{path: patients.csv, ignore: patient}}]\n{methods}")
    assert (found.status, "the same 'patient' stay on one side" in found.err) == (0, True)
    assert run(f"datasets: [{{path: patients.csv, independent_rows: true}}]\n{methods}").status == 1
    assert table("folds")["error"].str.contains("leak").all()


def test_grouped_folds_are_stratified_too():
    """Before scikit-learn 1.8, shuffling undid this."""
    groups = np.repeat(np.arange(50), 2)
    y = pd.Series(np.where(groups < 5, "ill", "well"), dtype="category")

    folds = [test for seed in range(5) for _, test in k_folds(y, groups, 5, seed)]

    assert [(y[test] == "ill").sum() for test in folds] == [2] * 25


def test_counts_reach_a_method_as_weights_or_as_copies(run, table, patients):
    done = run(f"""
        datasets: [{{path: patients.csv, weights: weight, weights_are: counts,
                     independent_rows: true}}]
        methods: [{BAYES}, sklearn.neighbors.KNeighborsClassifier]
    """)

    X, y, weights = patients[["a", "b"]].to_numpy(), patients["outcome"], patients["weight"]
    by_hand = [
        log_loss(y[test], fit.predict_proba(X[test]), sample_weight=weights[test])
        for train, test in stratified(10, 0).split(X, y)
        for fit in [GaussianNB().fit(X[train], y[train], weights[train])]
    ]
    assert_allclose(table("folds")["log_loss"][:10], by_hand)
    copied = [
        log_loss(y[test], fit.predict_proba(X[test]), sample_weight=weights[test])
        for train, test in stratified(10, 0).split(X, y)
        for copies in [train.repeat(weights[train])]
        for fit in [KNeighborsClassifier().fit(X[copies], y[copies])]
    ]
    assert_allclose(table("folds")["log_loss"][10:], copied)
    assert "can't take" not in done.err


def test_a_run_names_the_methods_that_cannot_take_relative_weights(run, patients):
    done = run("""
        datasets: [{path: patients.csv, weights: weight, weights_are: relative}]
        methods: [c45, knn]
        cv: {folds: 2}
    """)

    assert "can't take: knn." in done.err


def test_a_held_out_file_is_the_only_test_part(run, table, patients):
    columns = ["a", "b", "outcome"]
    patients[columns][:84].to_csv("train.csv", index=False)
    patients[columns[::-1]][84:].to_csv("test.csv", index=False)

    run(f"datasets: [{{path: train.csv, test: test.csv}}]\nmethods: [{BAYES}]")

    X, y = patients[["a", "b"]], patients["outcome"]
    by_hand = GaussianNB().fit(X[:84], y[:84]).score(X[84:], y[84:])
    assert list(table("folds")["accuracy"]) == [pytest.approx(by_hand)]


def test_a_class_of_one_row_gets_one_notice_and_counts_as_an_error(run, table):
    x = [*range(20), *range(100, 120), 500]
    labels = ["a"] * 20 + ["b"] * 20 + ["lone"]
    pd.DataFrame({"x": np.array(x) + 0.5, "y": labels}).to_csv("rare.csv", index=False)

    done = run("datasets: [rare.csv]\nmethods: [knn, lem2]\nkeep: predictions")

    assert (done.status, done.err.count("'lone'")) == (0, 1)
    wrong = table("predictions/rare").query("actual != prediction")
    assert list(wrong["row"]) == [41, 41]


def test_an_unset_random_state_takes_the_seed(run, table):
    dummy = "method: sklearn.dummy.DummyClassifier, params: {strategy: uniform"
    run(f"""
        datasets: [iris]
        methods:
          - {{name: unset, {dummy}}}}}
          - {{name: same, {dummy}, random_state: 5}}}}
          - {{name: other, {dummy}, random_state: 6}}}}
        cv: {{seed: 5}}
    """)

    scores = table("accuracy").iloc[0]
    assert scores["unset"] == scores["same"] != scores["other"]


@pytest.mark.parametrize(("method", "fits"), [("frnn-vqrs", 3), ("sklearn.svm.SVC", 9)])
def test_a_sweep_equals_separate_runs(run, table, no_workers, method, fits):
    key = "k" if method == "frnn-vqrs" else "C"
    head = "datasets: [glass]\ncv: {folds: 3}\nmethods:\n"
    run(head + f"- {{method: {method}, name: swept, sweep: {{{key}: [1, 5, 40]}}}}")
    swept, mean, sweep_fits = table("sweeps"), table("accuracy")["swept"][0], len(no_workers)

    entries = [f"- {{method: {method}, name: m{v}, params: {{{key}: {v}}}}}" for v in (1, 5, 40)]
    run(head + "\n".join(entries), "--force")

    separate = table("accuracy").iloc[0, 1:].astype(float)
    assert_allclose(swept["accuracy"], separate)
    assert sweep_fits == fits
    assert list(swept["best_on_test_folds"]) == list(separate.index == separate.idxmax())
    assert mean == pytest.approx(separate.mean())


def test_kept_predictions_and_models_bear_out_the_tables(run, cli, table):
    run("datasets: [heart]\nmethods: [c45]\ncv: {folds: 3}\nkeep: [predictions, models]")

    kept = table("predictions/heart")
    right = (kept["actual"] == kept["prediction"]).groupby(kept["fold"]).mean()
    assert_allclose(right, table("folds")["accuracy"])
    assert sorted(kept["row"]) == list(range(1, 271))
    path, fold = "results/mine/models/heart/c45/repeat0-fold2.json", kept[kept["fold"] == 2]
    again = rulekit.load(path).predict(load_dataset("heart").X.take(fold["row"] - 1))
    assert list(again.astype(str)) == list(fold["prediction"].astype(str))
    assert cli("rules", path).out.count("IF ") == table("folds")["rules"][2]
