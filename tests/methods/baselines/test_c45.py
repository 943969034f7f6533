import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rulekit.data import load_dataset
from rulekit.methods.baselines import c45
from rulekit.methods.baselines.c45 import C45, Cases, SplitChooser

# Quinlan (1993), figure 2-2.
GOLF = pd.DataFrame(
    {
        "outlook": ["sunny"] * 5 + ["overcast"] * 4 + ["rain"] * 5,
        "temperature": [75, 80, 85, 72, 69, 72, 83, 64, 81, 71, 65, 75, 68, 70],
        "humidity": [70, 90, 85, 95, 70, 90, 78, 65, 75, 80, 70, 80, 80, 96],
        "windy": [c == "t" for c in "ttffftftfttfff"],
    }
)
PLAY = pd.Series([{"y": "yes", "n": "no"}[c] for c in "ynnnyyyyynnyyy"], name="play")


def texts(model):
    return [model.rules_.rule_text(rule) for rule in model.rules_]


def test_the_golf_tree_is_quinlans_and_splits_outlook_three_ways():
    assert texts(C45().fit(GOLF, PLAY)) == [
        "IF outlook is overcast THEN play is yes",
        "IF outlook is rain AND windy is False THEN play is yes",
        "IF outlook is rain AND windy is True THEN play is no",
        "IF outlook is sunny AND humidity <= 75 THEN play is yes",
        "IF outlook is sunny AND humidity > 75 THEN play is no",
    ]


def test_an_empty_cell_goes_down_every_branch_as_in_quinlans_chapter_3():
    X = GOLF.copy()
    X.loc[5, "outlook"] = None
    model = C45(prune=False).fit(X, PLAY)
    row = pd.DataFrame([["sunny", 70, np.nan, False]], columns=X.columns)

    assert [round(rule.measures["cases"], 1) for rule in model.rules_] == [3.2, 3, 2.4, 2, 3.4]
    assert_allclose(model.predict_proba(row), [[3 / (5 + 5 / 13), 1 - 3 / (5 + 5 / 13)]], atol=1e-3)


def test_a_row_of_empty_or_unseen_cells_gets_the_shares_of_the_classes():
    iris = load_dataset("iris")
    X = iris.X.assign(kind=["a", "b"] * 75)[20:]
    model = C45().fit(X, iris.y[20:])
    row = pd.DataFrame([[np.nan] * 4 + ["new"]], columns=X.columns)

    assert_allclose(model.predict_proba(row), [[30 / 130, 50 / 130, 50 / 130]], atol=1e-3)


def test_tests_of_one_column_merge_into_one_condition():
    x = np.arange(1, 31)
    model = C45().fit(pd.DataFrame({"x": x}), np.searchsorted([5, 10, 20], x) % 2)

    premises = [text[3:].split(" THEN")[0] for text in texts(model)]

    assert premises == ["x <= 5", "5 < x <= 10", "10 < x <= 20", "x > 20"]
    assert sum(rule.size for rule in model.rules_) == 4


def entropy(labels):
    return -sum(n / len(labels) * math.log2(n / len(labels)) for n in Counter(labels).values())


def gain_and_ratio(column, y, numeric):
    known = [(value, label) for value, label in zip(column, y, strict=True) if value == value]
    values = sorted({value for value, _ in known})
    keys = [lambda v, cut=cut: v > cut for cut in values[:-1]] if numeric else [lambda v: v]
    options = []
    for key in keys:
        parts = [[c for v, c in known if key(v) == side] for side in set(map(key, values))]
        if sum(len(part) >= 2 for part in parts) >= 2:
            saved = len(known) * entropy([c for _, c in known])
            saved -= sum(len(part) * entropy(part) for part in parts)
            spread = entropy([key(v) if v == v else "empty" for v in column])
            options.append((round(saved, 9), spread))
    saved, spread = max(options, key=lambda option: option[0])
    gain = (saved - math.log2(len(options))) / len(y)
    return (gain, gain / spread) if gain > 0 else None


@pytest.mark.parametrize("seed", range(15))
def test_the_chosen_column_is_that_of_a_plain_search(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, 50)
    X = pd.DataFrame((y[:, None] + rng.normal(0, 1, (50, 6))).round()).add_prefix("c")
    X = X.mask(rng.random(X.shape) < 0.15)
    scores = {i: gain_and_ratio(X[name], y, numeric=i < 3) for i, name in enumerate(X)}
    scores = {i: score for i, score in scores.items() if score}
    bar = np.mean([gain for gain, _ in scores.values()]) - 1e-3
    expected = max((ratio, i) for i, (gain, ratio) in scores.items() if gain >= bar)[1]
    training = C45()._training(X.astype(dict.fromkeys(X.columns[3:], "category")), y, fill=None)

    (split,) = SplitChooser(training, 2).best(Cases.at_root(np.ones(50)))

    assert split.column == expected


@pytest.mark.parametrize("seed", range(4))
def test_nodes_taken_one_at_a_time_give_the_same_tree(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 3, 200)
    X = pd.DataFrame((y[:, None] + rng.normal(0, 1.5, (200, 4))).round()).add_prefix("c")
    X = X.mask(rng.random(X.shape) < 0.1 * (seed % 2)).astype({"c0": "category"})
    weights = rng.uniform(0.5, 2, 200)
    together = C45(confidence=0.5).fit(X, y, weights).rules_
    monkeypatch.setattr(c45, "BATCH_CASES", 1)
    monkeypatch.setattr(c45, "BLOCK_VALUES", 1)

    assert len(together) > 10
    assert C45(confidence=0.5).fit(X, y, weights).rules_ == together


@pytest.mark.parametrize(("cases", "limit"), [(6, 0.206), (9, 0.143), (1, 0.75)])
def test_predicted_error_rates_are_those_of_quinlans_chapter_4(cases, limit):
    predicted = c45.predicted_errors(np.array([cases, 0.0]), 0.25)

    assert predicted / cases == pytest.approx(limit, abs=5e-4)


def test_pruning_removes_a_test_that_saves_one_error_in_sixteen():
    X = pd.DataFrame({"spending": ["n"] * 6 + ["y"] * 9 + ["u"]})
    y = ["democrat"] * 15 + ["republican"]

    assert len(C45(prune=False).fit(X, y).rules_) == 3
    assert len(C45().fit(X, y).rules_) == 0


def test_a_long_threshold_is_shortened_without_moving_a_training_row():
    X = pd.DataFrame({"x": np.arange(1, 21) / 7})
    y = np.arange(20) >= 10

    model = C45().fit(X, y)

    assert texts(model)[0].startswith("IF x <= 1.43 THEN")
    assert_array_equal(model.predict(X), y)


def test_a_tree_that_is_too_deep_is_cut_with_a_notice(monkeypatch):
    monkeypatch.setattr(c45, "MAX_DEPTH", 1)

    with pytest.warns(UserWarning, match="cut at depth 1"):
        assert len(C45(prune=False).fit(GOLF, PLAY).rules_) == 3


def test_weights_that_sum_to_one_are_relative():
    shares = C45().fit(GOLF, PLAY, np.full(14, 1 / 14))

    assert str(shares.rules_) == str(C45().fit(GOLF, PLAY).rules_)
