import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import TransformedTargetRegressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC, SVR

from rulekit.methods import make_method
from rulekit.methods.baselines.machines import MOST_CATEGORIES

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, QUERIES = np.random.default_rng(0).normal(size=(2, 120, 3)) * [1, 10, 0.1]
# In the order in which rulekit hands rows to a solver, so that a peer stops at the same point.
X = X[X[:, -1].argsort()]
SIGNAL = X @ [1, 0.1, 10] + np.random.default_rng(1).normal(size=120)
MLP = {"hidden_layer_sizes": (32,), "solver": "lbfgs", "alpha": 1, "max_iter": 5, "random_state": 0}
FEW_STEPS = {"steps": 5, "random_state": 0}


def z_scored(estimator):
    return make_pipeline(StandardScaler(), estimator)


@pytest.mark.parametrize("cuts", [[0], [-1, 0, 1.5]])
@pytest.mark.parametrize(
    ("name", "params", "peer"),
    [
        ("svm", {}, z_scored(SVC(C=100, gamma=0.01, break_ties=True))),
        ("svm", {"scale": False}, SVC(C=100, gamma=0.01, break_ties=True)),
        ("lda", {}, LinearDiscriminantAnalysis(solver="lsqr")),
        ("linear", {}, z_scored(LogisticRegression())),
        ("mlp", FEW_STEPS, z_scored(MLPClassifier(**MLP))),
        ("knn", {}, make_pipeline(MinMaxScaler(), KNeighborsClassifier(3))),
    ],
)
def test_scores_equal_scikit_learns(name, params, peer, cuts):
    y = np.digitize(SIGNAL, cuts)
    scores = "decision_function" if name == "svm" else "predict_proba"

    ours = getattr(make_method(name, **params).fit(X, y), scores)(QUERIES)

    assert_allclose(ours, getattr(peer.fit(X, y), scores)(QUERIES), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "params", "peer"),
    [
        ("svm", {}, z_scored(SVR(C=100, gamma=0.01))),
        ("linear", {}, LinearRegression()),
        ("mlp", FEW_STEPS, z_scored(MLPRegressor(**MLP))),
        ("knn", {}, make_pipeline(MinMaxScaler(), KNeighborsRegressor(3))),
    ],
)
def test_forecasts_equal_scikit_learns_on_a_standardised_target(name, params, peer):
    y = 1000 * SIGNAL + 5e4
    peer = TransformedTargetRegressor(peer, transformer=StandardScaler()).fit(X, y)

    model = make_method(name, "regression", **params).fit(X, y)

    assert_allclose(model.predict(QUERIES), peer.predict(QUERIES), rtol=1e-3)


def test_lda_uses_a_column_that_is_constant_within_each_class():
    y = np.arange(120) % 2

    assert make_method("lda").fit(np.c_[X, y], y).score(np.c_[QUERIES, y], y) == 1


def test_only_the_commonest_categories_get_a_column():
    table = pd.DataFrame({"town": [f"t{i}" for i in range(500)] + ["t499"] * 20})
    y = table["town"] == "t499"

    model = make_method("linear").fit(table, y)

    assert len(model.predictor_.coding.columns) == MOST_CATEGORIES
    assert model.score(table, y) == 1
