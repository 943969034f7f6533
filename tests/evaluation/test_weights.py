"""Whoever shows a figure, it honours the rows' weights."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

import rulekit

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    x = rng.normal(size=300).round(2)
    late = rng.random(300) < 1 / (1 + np.exp(1.5 - x))
    frame = pd.DataFrame(
        {"x": x, "w": np.where(x > 0, 0.5, 4.5), "y": np.where(late, "late", "paid")}
    )
    frame.to_csv("t.csv", index=False)
    return frame


def cost(rows, predicted):
    late, flagged = rows["y"].to_numpy() == "late", np.asarray(predicted) == "late"
    return rows["w"] @ (10 * (late & ~flagged) + (flagged & ~late))


def test_predict_and_evaluate(table, cli):
    cli("fit", "t.csv", "--weights", "w", "--miss-cost", "10", "--out", "m.json")
    model = rulekit.load("m.json")

    done = cli("predict", "m.json", "t.csv", "--out", "p.csv")

    expected = cost(table, model.predict(table))
    assert f"Cost {expected:,.10g}," in done.out and "with their weights" in done.out
    scores = model.evaluate(table).scores
    assert scores["cost"] == pytest.approx(expected / table["w"].sum())
    risks = model.predict_proba(table)["late"]
    area = sk.roc_auc_score(table["y"] == "late", risks, sample_weight=table["w"])
    assert scores["roc_auc"] == pytest.approx(area)


def test_the_page(table):
    model = rulekit.fit(table[:150], "cart", weights="w", miss_cost=10, params={"max_depth": 2})

    page = model.report(table[:150], test=table[150:])

    expected = cost(table[150:], model.predict(table[150:])) / table["w"][150:].sum()
    assert page.scores["cost"] == pytest.approx(expected)
    assert f"costs {100 * expected:.1f} for every 100 rows" in page.html


def test_a_run(table, no_workers, tmp_path):
    (tmp_path / "c.yaml").write_text(
        "{datasets: [{path: t.csv, weights: w}], methods: [c45], keep: predictions, cv: {folds: 2}}"
    )

    results = rulekit.run("c.yaml")

    kept = results.predictions("t").assign(right=lambda t: t["actual"] == t["prediction"])
    each = [np.average(own["right"], weights=own["weight"]) for _, own in kept.groupby("fold")]
    assert results.folds["accuracy"].tolist() == pytest.approx(each)
    assert kept["weight"].tolist() == table["w"][kept["row"] - 1].tolist()
    assert results.confusion("t", "c45").to_numpy().sum() == table["w"].sum()


def test_tuning(no_workers, tmp_path):
    # Most rows are a, and most of the weight is b.
    rows = pd.DataFrame({"x": range(100), "w": [1, 1, 1, 9] * 25, "y": list("aaab") * 25})
    rows.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "c.yaml").write_text(
        "datasets: [{path: t.csv, weights: w, weights_are: relative, keep: x}]\n"
        "cv: {folds: 2}\nmethods:\n"
        "- {method: sklearn.dummy.DummyClassifier, params: {strategy: constant},"
        " tune: {constant: [a, b]}}"
    )

    assert set(rulekit.run(tmp_path / "c.yaml", tmp_path / "out").tuning["value"]) == {"b"}
