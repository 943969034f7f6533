"""Each figure against scikit-learn's, with row weights."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

from rulekit.evaluation import curves
from rulekit.evaluation.decision import Decision
from rulekit.evaluation.intervals import mean, rate
from rulekit.evaluation.predictions import Predictions
from rulekit.evaluation.scores import all_scores, auc, label_scores

pytestmark = pytest.mark.filterwarnings("ignore")
ROWS = st.tuples(st.integers(0, 3), st.integers(0, 4), st.integers(1, 5))


def of_risks(risks, outcomes, weights=None):
    shares = np.c_[1 - risks, risks]
    weights = np.ones(len(risks)) if weights is None else weights
    return Predictions(outcomes * 1, shares.argmax(axis=1), weights, ("no", "yes"), shares)


@given(st.lists(ROWS, min_size=1, max_size=30))
def test_label_scores(rows):
    truth, predicted, weights = np.array(rows).T
    given = {"y_true": truth, "y_pred": predicted, "sample_weight": weights}
    macro = {**given, "average": "macro", "zero_division": 0}

    assert label_scores(Predictions(truth, predicted, weights, tuple("abcdef"))) == pytest.approx(
        {
            "accuracy": sk.accuracy_score(**given),
            "balanced_accuracy": sk.balanced_accuracy_score(**given),
            "precision": sk.precision_score(**macro),
            "recall": sk.recall_score(**macro),
            "f1": sk.f1_score(**macro),
            "kappa": sk.cohen_kappa_score(truth, predicted, sample_weight=weights),
            "gmean": stats.gmean(sk.recall_score(**given, labels=[*{*truth}], average=None)),
            "mcc": sk.matthews_corrcoef(**given),
        },
        nan_ok=True,
    )


@pytest.mark.parametrize("classes", [2, 3, 5])
def test_probability_scores_despite_ties_and_zeros(classes):
    rng = np.random.default_rng(classes)
    truth, weights = np.arange(60) % classes, rng.random(60)
    shares = rng.multinomial(4, np.full(classes, 1 / classes), size=60) / 4
    given = truth, shares[:, 1] if classes == 2 else shares
    held = Predictions(truth, truth, weights, tuple("abcde"[:classes]), shares)

    found = all_scores(held, Decision())

    indicators = np.eye(classes)[truth]
    expected = {
        "log_loss": sk.log_loss(*given, sample_weight=weights),
        "roc_auc": sk.roc_auc_score(*given, multi_class="ovr", sample_weight=weights),
        "average_precision": sk.average_precision_score(indicators, shares, sample_weight=weights),
        "brier": sk.brier_score_loss(*given, sample_weight=weights),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_regression_scores():
    truth, predicted, weights = np.random.default_rng(0).random((3, 40))

    assert all_scores(Predictions(truth, predicted, weights), Decision()) == pytest.approx(
        {
            "rmse": sk.root_mean_squared_error(truth, predicted, sample_weight=weights),
            "mae": sk.mean_absolute_error(truth, predicted, sample_weight=weights),
            "r2": sk.r2_score(truth, predicted, sample_weight=weights),
        }
    )


def test_figures_that_the_rows_leave_undefined_are_nan():
    constant = Predictions(np.ones(3), np.arange(3.0), np.ones(3))

    assert np.isnan(auc(of_risks(np.array([0.1, 0.2]), np.array([1, 1])), "yes"))
    assert np.isnan(all_scores(constant, Decision())["r2"])


def test_tied_rows_share_their_places():
    held = of_risks(np.repeat([0.9, 0.1], [20, 80]), np.arange(100) < 10)

    assert curves.lift(held, "yes") == pytest.approx(5)


def test_rows_are_ranked_only_within_their_fold():
    # Each fold's model knows only the rate of the other, which is what misleads a pooled AUC.
    folds = [of_risks(np.full(10, 1 - share), np.arange(10) < 10 * share) for share in (0.3, 0.7)]

    assert auc(Predictions.of_folds(folds), "yes") == 0.5


def test_the_cost_curve_equals_plain_counting():
    rng = np.random.default_rng(0)
    risks, outcomes, weights = rng.random(50).round(1), rng.random(50) < 0.3, rng.random(50)
    thresholds = np.array([0.1, 0.3, 0.75])

    found = curves.costs(of_risks(risks, outcomes, weights), "yes", 4, thresholds)

    each = [4 * (outcomes & (risks < t)) + (~outcomes & (risks >= t)) for t in thresholds]
    assert found == pytest.approx(np.average(each, axis=1, weights=weights))


@pytest.mark.parametrize(("hits", "rows"), [(0, 7), (3, 10), (250, 900), (5, 5)])
def test_a_rate_has_wilsons_interval(hits, rows):
    found = rate(np.arange(rows) < hits, np.full(rows, 0.3))

    expected = stats.binomtest(hits, rows).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(expected, abs=1e-6)


def test_a_mean_has_students_interval():
    values = np.random.default_rng(0).normal(50, 9, 12)

    found = mean(values, np.ones(12))

    assert found[1:] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
