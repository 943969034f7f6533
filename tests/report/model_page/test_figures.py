"""The page's figures, against SciPy, scikit-learn and plain counting."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import rulekit
from rulekit.evaluation.scores import auc
from rulekit.model.page.figures import judge
from tests.methods.cards.tables import customers, fitted
from tests.rules.plain_words import holds


def saved(table, path):
    table.to_csv(path, index=False)
    return str(path)


def test_the_lines_count_the_training_rows_and_the_findings_the_test_rows(tmp_path):
    train, test = customers(rows=300).drop(index=range(3)), customers(seed=1, rows=400)
    model = fitted("ripper", "two", train, miss_cost=5)
    files = saved(train, tmp_path / "a.csv"), saved(test, tmp_path / "b.csv")

    judged = judge(model.fitted, *files, {})

    for line in judged.lines[:1]:
        covered = np.all([holds(words, train) for words in line.premise.split(" AND ")], axis=0)
        assert line.rows == covered.sum()
        assert line.estimate.value == pytest.approx((train["outcome"][covered] == "leaves").mean())
    leaves, called = test["outcome"] == "leaves", model.predict(test) == "leaves"
    cost = (5 * (leaves & ~called).sum() + (called & ~leaves).sum()) / 4
    auc = roc_auc_score(leaves, model.predict_proba(test)["leaves"])
    said = model.report(train, test=test).html
    assert f"costs {cost:.1f} for every 100 rows" in said and f"AUC {auc:.3f}" in said
    assert judged.basis == ["Measured on the 400 rows of the test table b.csv."]


def test_a_model_of_noise_is_at_chance_and_only_a_true_line_comes_back(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((300, 4)).round(3), columns=list("abcd"))
    noise = table.assign(y=rng.choice(["no", "yes"], 300))
    step = table.assign(y=np.where(table["a"] > 0.6, "yes", "no"))

    of_noise, of_step = (
        judge(rulekit.fit(table, "mlem2").fitted, saved(table, tmp_path / "a.csv"), None, {})
        for table in (noise, step)
    )

    # On its training rows this model is perfect.
    assert 0.4 < auc(of_noise.held, "yes") < 0.6 and "cross-validation" in of_noise.basis[0]
    assert np.median(of_noise.stability.returns) < 5
    assert of_step.stability.returns.tolist() == [20, 20]


def test_an_empty_model_has_an_auc_of_one_half():
    table = pd.DataFrame({"x": np.arange(103) % 2, "y": ["no"] * 80 + ["yes"] * 23})

    page = rulekit.fit(table, "c45").report(table)

    assert page.scores["roc_auc"] == 0.5


def test_only_the_training_table_serves_but_in_any_order():
    train = customers(rows=200)
    model = fitted("c45", "two", train)
    relabelled = train.assign(outcome=train["outcome"].to_numpy()[::-1])

    assert model.report(train.iloc[::-1, ::-1]).scores["accuracy"] > 0.5
    for other in (relabelled, customers(seed=1, rows=200), train.drop(columns="noise")):
        with pytest.raises(rulekit.InputError, match="not the table that the model learnt from"):
            model.report(other)


@pytest.mark.parametrize("keeps_digests", [True, False])
def test_an_edited_model_is_judged_itself_or_not_at_all(keeps_digests, tmp_path):
    train, test = customers(rows=200), customers(seed=1, rows=200)
    model = fitted("c45", "two", train)
    content = json.loads(model.fitted.file.text())
    if not keeps_digests:
        del content["digests"]
    for rule in content["body"]["rules"]:
        rule["consequent"].reverse()
    (tmp_path / "m.json").write_text(json.dumps(content))
    edited = rulekit.load(tmp_path / "m.json")

    with pytest.raises(rulekit.InputError, match="would judge another model"):
        edited.report(train)
    right = (edited.predict(test) == test["outcome"]).mean()
    assert edited.report(train, test=test).scores["accuracy"] == pytest.approx(right)
    assert right < 0.5
