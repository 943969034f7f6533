"""A cost or a threshold changes the decision, and no probability that was trained as one."""

import json
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import rulekit
from tests.models.tables import as_text_cells, patients


def churn(seed=0, rows=300):
    table = patients(seed, rows)
    return table.assign(outcome=np.where(table["outcome"] == "Fatal", "left", "stayed"))


@cache
def model_of(method, **decision):
    return rulekit.fit(churn(), method, **decision)


@pytest.mark.parametrize("method", ["linear", "rule-list", "cbrbcs-refined"])
def test_a_cost_moves_the_threshold_alone(method, tmp_path):
    rows = churn(1)
    model_of(method, miss_cost=5).save(tmp_path / "model.json")
    costly, shares = rulekit.load(tmp_path / "model.json"), model_of(method).predict_proba(rows)

    prediction = costly.predict(rows)

    pd.testing.assert_frame_equal(costly.predict_proba(rows), shares)
    assert (prediction == "left").equals(shares["left"] >= 1 / 6 - 1e-9)
    moved = int(np.flatnonzero(prediction != shares.idxmax(axis=1))[0])
    explanation = costly.explain(rows, moved + 1)
    assert json.loads(explanation.to_json())["prediction"] == "left"
    assert "16.67% or more, since a miss costs 5" in str(explanation)


@pytest.mark.parametrize("decision", [{}, {"miss_cost": 5}, {"positive": "LEFT"}])
def test_a_threshold_given_to_predict_overrides(decision):
    model, rows = model_of("linear", **decision), churn(1)

    flagged = model.predict(rows, threshold=0.8) == "left"

    assert flagged.equals(model.predict_proba(rows)["left"] >= 0.8)


def test_of_three_classes_the_others_keep_their_order():
    model, rows = rulekit.fit(patients(), "linear", positive="Severe", threshold=0.7), patients(1)
    shares = model.predict_proba(rows)

    others = shares.drop(columns="Severe").idxmax(axis=1)

    assert model.predict(rows).tolist() == others.mask(shares["Severe"] >= 0.7, "Severe").tolist()


def test_predict_scores_the_positive_class_as_scikit_learn_does(cli, tmp_path):
    model, rows = tmp_path / "model.json", tmp_path / "rows.csv"
    churn().to_csv(rows, index=False)
    cli("fit", rows, "--method", "linear", "--miss-cost", 5, "--out", model)

    done = cli("predict", model, rows, "--proba")

    table = as_text_cells(done.out)
    truth, said = table["outcome"] == "left", table["prediction"] == "left"
    share = table["probability_left"].astype(float)
    assert f"precision {metrics.precision_score(truth, said):.1%}" in done.err
    assert f"recall {metrics.recall_score(truth, said):.1%}" in done.err
    assert f"AUC {metrics.roc_auc_score(truth, share):.3f}" in done.err
    assert f"tenth {truth[share.nlargest(30).index].mean() / truth.mean():.2f}" in done.err
    assert f"Cost {5 * (truth & ~said).sum() + (said & ~truth).sum()}," in done.err


@pytest.mark.parametrize(
    ("table", "keywords", "words"),
    [
        (churn, {"miss_cost": 5, "threshold": 0.2}, "give one of the two"),
        (churn, {"miss_cost": 0}, "above 0"),
        (churn, {"miss_cost": float("nan")}, "above 0"),
        (churn, {"threshold": 20}, "between 0 and 1"),
        (churn, {"positive": "lef"}, "did you mean 'left'?"),
        (churn, {"method": "svm", "threshold": 0.2}, "svm gives no probabilities"),
        (patients, {"miss_cost": 5}, "with --positive"),
        (lambda: patients(task="regression"), {"task": "regression", "miss_cost": 5}, "regression"),
    ],
)
def test_a_decision_that_cannot_be(table, keywords, words):
    with pytest.raises(rulekit.InputError, match=re.escape(words)):
        rulekit.fit(table(), **{"method": "linear"} | keywords)
