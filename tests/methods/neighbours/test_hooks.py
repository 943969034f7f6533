"""Feature weights in a subclass, and parameters that can have no effect."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rulekit.errors import InputError
from rulekit.methods import make_method
from rulekit.model.fitting import why_unsavable
from rulekit.variants import FRNN_FRS, FRNN_VQRS

X = pd.DataFrame({"ward": ["a", "b"], "constant": [1, 1], "age": [0.0, 10.0]})
QUERIES = pd.DataFrame({"ward": ["a", None], "constant": [1, 1], "age": [8.0, 8.0]})


class Weighted(FRNN_FRS):
    def fit(self, X, y):
        self.weights_ = {"ward": 0.2, "age": 0.5}
        return super().fit(X, y)

    def weigh_similarity(self, similarities, column):
        return 1 - self.weights_[column] * (1 - similarities)


# Weighted, the first query has 1 and 0.6 to one row, and 0.8 and 0.9 to the other.
@pytest.mark.parametrize(
    ("aggregation", "expected"),
    [
        ("min", [[0.6, 0.8], [0.6, 0.9]]),
        ("product", [[0.6, 0.72], [0.6, 0.9]]),
        ("lukasiewicz", [[0.6, 0.7], [0.6, 0.9]]),
        ("mean", [[0.8, 0.85], [0.6, 0.9]]),
        ("mean-square", [[0.68, 0.725], [0.36, 0.81]]),
    ],
)
def test_weights_act_on_numbers_and_categories(aggregation, expected):
    model = Weighted(aggregation=aggregation).fit(X, ["x", "y"])

    assert_allclose(model.approximations(QUERIES).upper, expected)
    assert "code of your class" in why_unsavable(model)


def test_an_empty_cell_stays_out_whatever_the_hook_gives():
    class Halved(FRNN_FRS):
        def weigh_similarity(self, similarities, column):
            return similarities / 2

    model = Halved(aggregation="product").fit(X, ["x", "y"])

    assert_allclose(model.approximations(QUERIES).upper[1], [0.1, 0.4])


def test_a_weight_above_one_is_refused_by_name():
    class Doubled(FRNN_VQRS):
        def weigh_similarity(self, similarities, column):
            return similarities * 2

    with pytest.raises(InputError, match="weigh_similarity"):
        Doubled().fit(X, ["x", "y"]).predict(X)


def test_a_parameter_that_can_have_no_effect_is_named():
    class Sharp(FRNN_FRS):
        def column_similarity(self, gaps):
            return np.exp(-gaps)

    with pytest.warns(UserWarning, match="tnorm has no effect"):
        make_method("frnn-frs", tnorm="product").fit(X, ["x", "y"])
    with pytest.warns(UserWarning, match="implicator has no effect"):
        make_method("frnn-frs", implicator="reichenbach").fit(X, ["x", "y"])
    with pytest.warns(UserWarning, match="confidence has no effect"):
        make_method("c45", prune=False, confidence=0.1).fit(X, ["x", "y"])
    with pytest.warns(UserWarning, match="population has no effect"):
        make_method("farc-hd", evaluations=0, population=10).fit(X, ["x", "y"])
    with pytest.warns(UserWarning, match="similarity has no effect"):
        Sharp(similarity="gaussian").fit(X, ["x", "y"])
