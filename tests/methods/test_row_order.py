"""Where rounding could decide a tie, the order of the training rows must not."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from rulekit.methods import make_method
from rulekit.methods.table import seeded


@pytest.mark.parametrize("name", ["cart", "svm", "mlp"])
def test_shuffled_rows_give_the_same_forecasts(name):
    random = np.random.default_rng(0)
    X, queries = random.integers(4, size=(2, 60, 5)) / 10
    y, order = random.integers(4, size=60) / 10 + 0.3, random.permutation(60)
    model = seeded(make_method(name, "regression"), 0)

    forecasts = model.fit(X, y).predict(queries)

    assert_array_equal(model.fit(X[order], y[order]).predict(queries), forecasts)


def test_weights_that_tie_give_the_same_fill_and_largest_class_in_any_order():
    # 0.1 + 0.2 + 0.3 is more than 0.3 + 0.2 + 0.1 in floats.
    X, y = pd.DataFrame({"ward": list("aaabbb")}), np.array(list("xxxyyy"))
    weights = np.array([0.1, 0.2, 0.3, 0.3, 0.2, 0.1])

    forward, backward = (
        make_method("hlem2").fit(X[::step], y[::step], weights[::step]).rules_ for step in (1, -1)
    )

    assert forward.features[0].fill == backward.features[0].fill == "a"
    assert forward.priors == backward.priors == (0.5, 0.5)
