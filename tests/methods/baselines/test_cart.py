import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rulekit import InputError, make_method


@pytest.mark.parametrize("params", [{}, {"max_leaf_nodes": 9}, {"ccp_alpha": 0.01}])
@pytest.mark.parametrize(
    ("task", "peer"),
    [("classification", DecisionTreeClassifier), ("regression", DecisionTreeRegressor)],
)
def test_it_answers_new_rows_as_scikit_learns_tree(task, peer, params):
    rng = np.random.default_rng(0)
    X, weights = rng.integers(0, 40, (300, 4)) / 4, rng.integers(1, 4, 300)
    # As rulekit sorts them, since rounding decides between equally good tests.
    X = X[np.lexsort(X.T)]
    y = X[:, 0] - X[:, 1] / 2 + rng.normal(size=300)
    y = np.digitize(y, [1, 4]) if task == "classification" else y
    queries = rng.uniform(-1, 11, (500, 4))

    ours = make_method("cart", task, random_state=0, **params).fit(X, y, weights)
    theirs = peer(random_state=0, **params).fit(X.repeat(weights, axis=0), y.repeat(weights))

    assert_allclose(ours.predict(queries), theirs.predict(queries), rtol=1e-6)
    assert len(ours.rules_) == theirs.get_n_leaves()


def test_it_parts_values_that_single_precision_would_merge():
    X, y = 1.7e9 + np.arange(20.0)[:, None], np.arange(20) % 2

    assert_array_equal(make_method("cart").fit(X, y).predict(X), y)


def test_a_new_category_reaches_the_leaf_that_names_none():
    X = pd.DataFrame({"ward": list("aabbccdd")})
    model = make_method("cart").fit(X, list("xxyyzzzz"))

    assert "ward is neither a nor b THEN class is z" in str(model.rules_).replace(
        "b nor a", "a nor b"
    )
    assert model.predict(pd.DataFrame({"ward": ["new"]})).tolist() == ["z"]


def test_a_tree_past_the_limit_is_refused_unless_its_size_is_bounded():
    X = np.arange(50_001.0)[:, None]

    with pytest.raises(InputError, match="set max_leaf_nodes, or use rule-list"):
        make_method("cart", "regression").fit(X, X[:, 0])
    assert len(make_method("cart", "regression", max_depth=2).fit(X, X[:, 0]).rules_) == 4
