import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gmean
from sklearn import metrics as sk

import rulekit
from rulekit.experiment import metrics

pytestmark = pytest.mark.filterwarnings("ignore")


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4)), min_size=1, max_size=30))
def test_label_scores_equal_scikit_learns(pairs):
    truth, predicted = np.array(pairs).T
    macro = {"average": "macro", "zero_division": 0}

    assert metrics.label_scores(truth, predicted, 6) == pytest.approx(
        {
            "accuracy": sk.accuracy_score(truth, predicted),
            "balanced_accuracy": sk.balanced_accuracy_score(truth, predicted),
            "precision": sk.precision_score(truth, predicted, **macro),
            "recall": sk.recall_score(truth, predicted, **macro),
            "f1": sk.f1_score(truth, predicted, **macro),
            "kappa": sk.cohen_kappa_score(truth, predicted),
            "gmean": gmean(sk.recall_score(truth, predicted, labels=[*{*truth}], average=None)),
            "mcc": sk.matthews_corrcoef(truth, predicted),
        },
        nan_ok=True,
    )


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_probability_scores_equal_scikit_learns_despite_ties_and_zeros(classes):
    rng = np.random.default_rng(classes)
    truth = np.arange(60) % classes
    probabilities = rng.multinomial(4, np.full(classes, 1 / classes), size=60) / 4
    scores = probabilities[:, 1] if classes == 2 else probabilities

    assert metrics.log_loss(truth, probabilities) == pytest.approx(sk.log_loss(truth, scores))
    assert metrics.roc_auc(truth, probabilities) == pytest.approx(
        sk.roc_auc_score(truth, scores, multi_class="ovr")
    )
    indicators = np.eye(classes)[truth]
    assert metrics.average_precision(truth, probabilities, None) == pytest.approx(
        sk.average_precision_score(indicators, probabilities)
    )
    assert metrics.brier(truth, probabilities) == pytest.approx(sk.brier_score_loss(truth, scores))


def test_regression_scores_equal_scikit_learns():
    truth, predicted = np.random.default_rng(0).normal(size=(2, 40))

    assert metrics.regression_scores(truth, predicted) == pytest.approx(
        {
            "rmse": sk.root_mean_squared_error(truth, predicted),
            "mae": sk.mean_absolute_error(truth, predicted),
            "r2": sk.r2_score(truth, predicted),
        }
    )


def test_scores_that_a_fold_leaves_undefined_are_nan():
    assert np.isnan(metrics.roc_auc(np.zeros(3, int), np.eye(3)))
    assert np.isnan(metrics.regression_scores(np.ones(3), np.arange(3.0))["r2"])


BAYES = "cv: {folds: 2}\nkeep: predictions\nmethods: [sklearn.naive_bayes.GaussianNB]\n"
OWN = """
    def Misses(actual, predicted):
        return (actual != predicted).sum()

    def doubt(actual, predicted, probabilities):
        return 1 - probabilities.max(axis=1).mean()

    def folds(actual, predicted):
        return 0

    def each(actual, predicted):
        return actual == predicted
"""


@pytest.mark.parametrize("keys", ["[iris]\npositive: %s", "{name: iris, positive: %s}"])
def test_with_a_positive_class_the_scores_are_its_own(run, table, no_workers, keys):
    done = run(f"{BAYES}metric: f1\ndatasets: {keys % 'Iris-virginica'}")

    kept = table("predictions/iris").query("fold == 1")
    actual, claimed = (kept[name] == "Iris-virginica" for name in ("actual", "prediction"))
    by_hand = {
        "precision": sk.precision_score(actual, claimed),
        "recall": sk.recall_score(actual, claimed),
        "f1": sk.f1_score(actual, claimed),
        "average_precision": sk.average_precision_score(actual, kept["p(Iris-virginica)"]),
    }
    assert table("folds").loc[1, list(by_hand)].to_dict() == pytest.approx(by_hand)
    assert "f1 of 'iris-virginica'" in done.out.lower()


def test_a_users_metric_is_reported_tested_and_tuned_for(run, cli, write, table, no_workers):
    write("own.py", OWN)
    text = """
        datasets: [iris]
        methods:
          - sklearn.dummy.DummyClassifier
          - method: sklearn.neighbors.KNeighborsClassifier
            name: knn
            tune: {n_neighbors: [37, 1]}
        cv: {folds: 2, inner_folds: 2}
        keep: predictions
        metric: own.py:Misses
        metrics: [{function: 'own.py:Misses', lower_is_better: true}, 'own.py:doubt', mcc]
    """

    assert run(text).status == 0

    kept, results = table("predictions/iris"), rulekit.Results("results/mine")
    by_method = kept.assign(
        misses=kept["actual"] != kept["prediction"], doubt=1 - kept.filter(like="p(").max(axis=1)
    ).groupby("method", sort=False)
    assert list(results.scores().iloc[0]) == list(by_method["misses"].sum() / 2)
    assert list(results.scores("doubt").iloc[0]) == pytest.approx(list(by_method["doubt"].mean()))
    assert results.compare().order == ("knn", "DummyClassifier")
    assert set(table("tuning")["value"]) == {1}
    assert cli("stats", "results/mine", "--metric", "doubt").status == 0

    write("own.py", OWN.replace(".sum()", ".sum() + 100"))
    run(text)
    assert table("misses")["knn"][0] > 100


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [("Mises", 2, "'Misses'"), ("folds", 2, "is taken"), ("each", 1, "returns one number")],
)
def test_a_faulty_metric_is_named(run, write, no_workers, name, status, words):
    write("own.py", OWN)

    done = run(f"{BAYES}datasets: [iris]\nmetric: own.py:{name}")

    assert (done.status, words in done.err) == (status, True)
