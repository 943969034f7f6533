"""Robustness studies, leave-one-out and repeated draws."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict, train_test_split
from sklearn.naive_bayes import GaussianNB

import rulekit
from rulekit.data import Dataset, Split, load_dataset
from rulekit.experiment.jobs.perturbation import Perturbation

pytestmark = pytest.mark.usefixtures("no_workers")

BAYES = "{method: sklearn.naive_bayes.GaussianNB, name: bayes}"
PLAIN = f"datasets: [iris, wine]\nmethods: [{BAYES}, knn]\ncv: {{folds: 2}}\n"


def parts(factor, level, test_rows=False, seed=0, columns=("size", "kind")):
    """Of 200 rows to train on and 100 to test on. The test rows alone are large, or of kind z."""
    X = pd.DataFrame({"size": np.arange(300.0), "kind": [*"xy" * 100, *"z" * 100]})
    y = pd.Series([*"aaaaaabbbc" * 30], dtype="category", name="y")
    data = Dataset("t", X.astype({"kind": "category"})[list(columns)], y)
    return Perturbation(factor, level, test_rows).parts(
        data, Split(0, 0, *np.split(y.index.values, [200])), seed
    )


CLEAN, TEST = parts("missing", 0)


def test_class_noise_gives_that_share_of_training_rows_another_class():
    (low, _), (high, test) = parts("class_noise", 0.1), parts("class_noise", 0.5)

    changed = low.y != CLEAN.y
    assert (changed.sum(), (high.y != CLEAN.y).sum()) == (20, 100)
    assert low.y[changed].equals(high.y[changed])
    assert set(high.y[CLEAN.y == "a"]) == {"a", "b", "c"}
    assert high.X.equals(CLEAN.X) and test.y.equals(TEST.y)
    assert not low.y.equals(parts("class_noise", 0.1, seed=1)[0].y)


def test_attribute_noise_draws_from_what_the_training_rows_hold():
    training, test = parts("attribute_noise", 0.3, test_rows=True)

    sizes, kinds = (test.X[name][test.X[name] != TEST.X[name]] for name in ("size", "kind"))
    assert (training.X["size"] != CLEAN.X["size"]).sum() == 60
    assert (len(sizes), len(kinds), set(kinds)) == (30, 30, {"x", "y"})
    assert 0 <= sizes.min() < 50 < 150 < sizes.max() <= 199
    assert training.y.equals(CLEAN.y) and test.y.equals(TEST.y)
    assert parts("attribute_noise", 0.3)[1].X.equals(TEST.X)


def test_each_column_loses_its_own_values_whatever_their_order():
    X = parts("missing", 0.25)[0].X

    assert list(X.isna().sum()) == [50, 50]
    assert X.isna().all(axis=1).sum() < 25
    assert parts("missing", 0.25, columns=("kind", "size"))[0].X[["size", "kind"]].equals(X)


def test_smaller_training_sets_are_stratified_and_nested():
    tiny, small, half = (parts("train_share", share)[0].y for share in (0.001, 0.1, 0.5))

    assert [list(y.value_counts()) for y in (tiny, small, half)] == [
        [1] * 3,
        [12, 6, 2],
        [60, 30, 10],
    ]
    assert set(tiny.index) < set(small.index) < set(half.index)


def test_level_0_is_the_plain_run_and_each_level_is_tested_alone(run, table, no_workers):
    run(PLAIN)
    plain, plain_folds = rulekit.Results("results/mine").statistics(), table("folds")
    accuracy = Path("results/mine/accuracy.csv").read_bytes()
    no_workers.clear()

    done = run(PLAIN + "vary: {class_noise: [40%, 0.7]}")

    results, levels = rulekit.Results("results/mine"), table("levels")
    assert (len(no_workers), "class_noise 0 is run too" in done.err) == (16, True)
    assert Path("results/mine/accuracy.csv").read_bytes() == accuracy
    assert results.folds.drop(columns="error").equals(plain_folds.drop(columns="error"))
    assert list(levels)[:4] == ["dataset", "method", "level", "accuracy"]
    means = table("folds").groupby(["dataset", "method", "level"], sort=False)["accuracy"].mean()
    assert list(levels["accuracy"]) == pytest.approx(list(100 * means))
    noisy = results.at_level(0.7).scores()
    assert noisy.loc["wine", "knn"] == pytest.approx(100 * means["wine", "knn", 0.7])
    assert noisy.max().max() < 60
    stats = json.loads(Path("results/mine/stats.json").read_text())["levels"]
    assert [tests["level"] for tests in stats] == [0, 0.4, 0.7]
    assert stats[0] == {"level": 0} | plain
    assert stats[2]["mean_scores"] == pytest.approx(noisy.mean().to_dict())
    assert "and rank at class_noise 0.7" in done.out


def test_all_methods_get_the_same_damage_in_any_run(run, table):
    twin = "{method: sklearn.naive_bayes.GaussianNB, name: twin, params: {var_smoothing: 2e-9}}"
    study = "datasets: [iris]\ncv: {folds: 2}\nkeep: predictions\nvary: {attribute_noise: %s}\n"
    run(study % "[0, 0.5]" + f"methods: [{BAYES}]")
    first = table("predictions/iris").query("level == 0.5")["p(Iris-setosa)"]

    run(study % "[0.2, 0.5]" + f"methods: [knn, {twin}]")

    again = table("predictions/iris").query("level == 0.5 and method == 'twin'")
    assert list(again["p(Iris-setosa)"]) == pytest.approx(list(first), abs=1e-6)


def test_a_study_keeps_sweeps_tuning_and_models_apart_by_level(run, table):
    run("""
        datasets: [iris]
        methods: [{method: fnn, sweep: {k: [1, 9]}}, {method: knn, tune: {k: [1, 3]}}]
        cv: {folds: 2, inner_folds: 2}
        vary: {train_share: [0.2, 1]}
        keep: [models, predictions]
    """)

    small = rulekit.Results("results/mine").at_level(0.2)
    assert list(table("sweeps").groupby("level")["best_on_test_folds"].sum()) == [1, 1]
    assert (len(small.sweeps), len(small.tuning), len(small.timings)) == (2, 2, 4)
    assert small.confusion("iris", "knn").to_numpy().sum() == 150
    assert len(list(Path("results/mine/models/iris/knn").iterdir())) == 4


def test_leave_one_out_scores_all_predictions_together(run, table):
    data = load_dataset("iris")
    X, y = data.X[::3].to_numpy(), np.asarray(data.y[::3])
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("few.csv", index=False)

    run(f"datasets: [few.csv]\nmethods: [{BAYES}]\ncv: {{folds: Leave-One-Out}}")

    shares = cross_val_predict(GaussianNB(), X, y, cv=LeaveOneOut(), method="predict_proba")
    predicted = np.unique(y)[shares.argmax(axis=1)]
    by_hand = {
        "accuracy": 100 * sk.accuracy_score(y, predicted),
        "f1": 100 * sk.f1_score(y, predicted, average="macro"),
        "kappa": sk.cohen_kappa_score(y, predicted),
        "roc_auc": sk.roc_auc_score(y, shares, multi_class="ovr"),
    }
    assert {name: table(name)["bayes"][0] for name in by_hand} == pytest.approx(by_hand)
    assert (len(table("folds")), table("folds")["f1"].count()) == (50, 0)
    assert not Path("results/mine/predictions").exists()


def test_leave_one_out_gives_the_rmse_and_not_the_mean_absolute_error(run, cli, table):
    x, y = np.random.default_rng(0).normal(size=(2, 12)).round(3)
    pd.DataFrame({"x": x, "y": y}).to_csv("few.csv", index=False)
    methods = "methods: [sklearn.linear_model.LinearRegression, knn]"

    run(f"task: regression\ndatasets: [few.csv]\n{methods}\ncv: {{folds: leave-one-out}}")

    predicted = cross_val_predict(LinearRegression(), x[:, None], y, cv=LeaveOneOut())
    found = [table(name)["LinearRegression"][0] for name in ("rmse", "r2")]
    assert found == pytest.approx(
        [sk.root_mean_squared_error(y, predicted), sk.r2_score(y, predicted)]
    )
    assert cli("stats", "results/mine").status == 0


def test_train_rows_are_drawn_anew_for_each_repeat(run, table):
    cv = "cv: {repeats: 3, seed: 4}"
    run(f"datasets: [{{name: wine, train_rows: 15}}]\nmethods: [{BAYES}]\n{cv}")

    data, by_hand = load_dataset("wine"), []
    for seed in (4, 5, 6):
        X, held, y, truth = train_test_split(
            data.X, data.y, train_size=15, stratify=data.y, random_state=seed
        )
        by_hand.append(GaussianNB().fit(X, y).score(held, truth))
    assert list(table("folds")["repeat"]) == [0, 1, 2]
    assert list(table("folds")["accuracy"]) == pytest.approx(by_hand)


def test_partitions_listed_one_by_one_get_a_warning(run, write):
    head = "@relation t\n@attribute x real [0, 9]\n@attribute y {a, b}\n@data\n"
    for name in ("t-5-1tra", "t-5-1tst", "t-5-2tra", "t-5-2tst"):
        write(f"{name}.dat", head + "".join(f"{n}.5, {'ab'[n > 4]}\n" for n in range(9)))
    entries = [f"{{path: t-5-{n}tra.dat, test: t-5-{n}tst.dat}}" for n in (1, 2)]

    done = run(f"datasets: [{', '.join(entries)}]\nmethods: [knn]")

    assert (done.status, "2 partitions of t-5 are listed as separate" in done.err) == (0, True)


def test_the_advice_for_a_set_that_is_listed_twice_can_be_followed(run, table):
    rest = "]\nmethods: [knn]\ncv: {folds: 2}"
    entry = re.search(r"\{.*\}", run(f"datasets: [iris, iris{rest}").err)[0]

    assert run(f"datasets: [iris, {entry}{rest}").status == 0
    assert list(table("accuracy")["dataset"]) == ["iris", "iris-2"]


def test_a_folder_of_partitions_is_one_data_set_with_its_own_folds(run, write, table):
    Path("t").mkdir()
    head = "@relation t\n@attribute x real [0, 9]\n@attribute y {a, b}\n@data\n"
    lines = [f"{n}.5, {'ab'[n > 4]}\n" for n in range(9)]
    for fold in range(3):
        held = lines[fold::3]
        write(f"t/t-3-{fold + 1}tst.dat", head + "".join(held))
        write(f"t/t-3-{fold + 1}tra.dat", head + "".join(n for n in lines if n not in held))

    done = run("datasets: [t/]\nmethods: [knn]\nkeep: predictions")

    actual = table("predictions/t").groupby("fold")["actual"].sum()
    assert (done.status, list(actual)) == (0, ["aab", "aab", "abb"])
