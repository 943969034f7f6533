"""The page's figures, against SciPy, scikit-learn and plain counting."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

import rulekit
from rulekit.page.judging import judge
from rulekit.page.lines import mean, rate
from tests.methods.crisp.tables import customers, fitted
from tests.rules.plain_words import holds


def saved(table, path):
    table.to_csv(path, index=False)
    return str(path)


@pytest.mark.parametrize(("hits", "rows"), [(0, 7), (3, 10), (250, 900), (5, 5)])
def test_a_rate_has_wilsons_interval(hits, rows):
    found = rate(np.arange(rows) < hits, np.full(rows, 0.3))

    expected = stats.binomtest(hits, rows).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-6)


def test_a_mean_has_students_interval():
    values = np.random.default_rng(0).normal(50, 9, 12)

    found = mean(values, np.ones(12))

    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected)


def test_the_lines_count_the_training_rows_and_the_findings_the_test_rows(tmp_path):
    train, test = customers(rows=300).drop(index=range(3)), customers(seed=1, rows=400)
    model = fitted("scorecard", "two", train, {"max_rules": 3}, miss_cost=5)

    judged = judge(model, saved(train, tmp_path / "a.csv"), saved(test, tmp_path / "b.csv"), {})

    for line in judged.lines:
        covered = np.all([holds(words, train) for words in line.premise.split(" AND ")], axis=0)
        assert line.rows == covered.sum()
        assert line.estimate.value == pytest.approx((train["outcome"][covered] == "leaves").mean())
    leaves, called = test["outcome"] == "leaves", model.predict(test) == "leaves"
    cost = (5 * (leaves & ~called).sum() + (called & ~leaves).sum()) / 4
    auc = roc_auc_score(leaves, model.predict_proba(test)["leaves"])
    said = " ".join(judged.findings)
    assert f"costs {cost:.1f} for every 100 rows" in said and f"AUC {auc:.3f}" in said
    assert judged.basis == ["Measured on the 400 rows of the test table b.csv."]


def test_a_model_of_noise_is_at_chance_and_only_a_true_line_comes_back(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((300, 4)).round(3), columns=list("abcd"))
    noise = table.assign(y=rng.choice(["no", "yes"], 300))
    step = table.assign(y=np.where(table["a"] > 0.6, "yes", "no"))

    of_noise, of_step = (
        judge(rulekit.fit(own, "mlem2"), saved(own, tmp_path / "a.csv"), None, {})
        for own in (noise, step)
    )

    # On its training rows this model is perfect.
    auc = float(" ".join(of_noise.findings).split("AUC ")[1][:5])
    assert 0.4 < auc < 0.6 and "cross-validation" in of_noise.basis[0]
    assert np.median(of_noise.stability.returns) < 5
    assert of_step.stability.returns.tolist() == [20, 20]
