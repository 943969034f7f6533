"""Any class with fit and predict runs, whatever labels it insists on, and can state its size."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score

import rulekit
from rulekit.data import load_dataset

pytestmark = [pytest.mark.usefixtures("no_workers"), pytest.mark.filterwarnings("ignore")]

PICKY = """
    import numpy as np
    from sklearn.linear_model import LogisticRegression

    class Text(LogisticRegression):
        def fit(self, X, y):
            assert all(isinstance(label, str) for label in y)
            return super().fit(X, y)

    class FromZero(LogisticRegression):
        def fit(self, X, y):
            if set(y) != {0, 1}:
                raise ValueError("classes must be 0 and 1")
            assert self.tol < 100, "tol is too large"
            return super().fit(X, y)

    class Signed(LogisticRegression):
        def fit(self, X, y):
            assert set(y) == {-1, 1}
            return super().fit(X, y)

    class Positions(LogisticRegression):
        def fit(self, X, y):
            return super().fit(X, np.unique(y, return_inverse=True)[1])
"""

SIZED = """
    from types import SimpleNamespace
    from sklearn.dummy import DummyClassifier

    class Listed(DummyClassifier):
        rules_ = [SimpleNamespace(premise="x > 1")] * 3

    class LikeOurs(DummyClassifier):
        rules_ = [SimpleNamespace(premise="x > 1 and y > 2", size=2)] * 4

    class Counted(Listed):
        def model_size(self):
            return {"rules": 2, "conditions": 5}

    def splits(tree):
        return {"rules": tree.get_n_leaves(), "conditions": tree.tree_.node_count}

    def wrong(tree):
        return "many"
"""


def config(*methods, dataset="two.csv"):
    return f"datasets: [{dataset}]\ncv: {{folds: 2}}\nmethods: [{', '.join(methods)}]"


@pytest.fixture(autouse=True)
def two_classes(in_an_empty_folder):
    """Their names are numbers, but not those of their positions."""
    x = np.random.default_rng(0).normal(size=(3, 120)).round(3)
    frame = pd.DataFrame({"a": x[0], "b": x[1], "y": np.where(x[0] + x[2] / 3 > 0.3, "1", "2")})
    frame.to_csv("two.csv", index=False)


@pytest.mark.parametrize("prepare", ["true", "false"])
def test_each_spelling_of_the_labels_gives_the_same_scores(run, write, table, prepare):
    write("picky.py", PICKY)
    keys = f"params: {{class_weight: {{ill: 9}}}}, prepare: {prepare}"
    pd.read_csv("two.csv").replace({"y": {1: "ill", 2: "well"}}).to_csv("named.csv", index=False)
    names = ("Text", "FromZero", "Signed")

    run(config(*(f"{{method: 'picky.py:{name}', {keys}}}" for name in names), dataset="named.csv"))
    weighted = table("log_loss").iloc[0]
    run(config("picky.py:Text", f"{{method: 'picky.py:Positions', prepare: {prepare}}}"))

    assert [weighted[name] for name in names] == pytest.approx([weighted["Text"]] * 3)
    assert weighted["Text"] > 1.2 * table("log_loss")["Text"][0]
    for metric in ("accuracy", "log_loss"):
        assert table(metric)["Positions"][0] == pytest.approx(table(metric)["Text"][0])


def test_a_fault_behind_the_refusal_of_text_is_named_too(run, write):
    write("picky.py", PICKY)

    done = run(config("{method: 'picky.py:FromZero', params: {tol: 500}}"))

    assert (done.status, "must be 0 and 1" in done.err, "too large" in done.err) == (1, 1, 1)


def test_sizes_come_from_the_method_or_the_config(run, write, table):
    write("sized.py", SIZED)
    stump = "method: sklearn.tree.DecisionTreeClassifier, params: {max_depth: 1}"
    methods = [f"{{{stump}, name: tree}}", f"{{{stump}, name: sized, size: 'sized.py:splits'}}"]

    done = run(config("sized.py:Listed", "sized.py:LikeOurs", "sized.py:Counted", *methods))

    assert done.status == 0
    assert list(rulekit.Results("results/mine").sizes().iloc[0]) == [3, 4, 2, 2, 2]
    assert list(table("conditions").iloc[0, 1:].fillna(-1)) == [-1, 8, 5, -1, 3]
    assert "return {'rules'" in run(config(f"{{{stump}, size: 'sized.py:wrong'}}")).err
    assert "did you mean 'splits'" in run(config(f"{{{stump}, size: 'sized.py:split'}}")).err


@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("xgboost.XGBClassifier", "{n_estimators: 10}"),
        ("lightgbm.LGBMClassifier", "{n_estimators: 20, verbose: -1, class_weight: {'1': 2}}"),
        ("imodels.FIGSClassifier", "{max_rules: 3}"),
        (
            "interpret.glassbox.ExplainableBoostingClassifier",
            "{outer_bags: 1, interactions: 0, max_rounds: 200, n_jobs: 1}",
        ),
        ("wittgenstein.RIPPER", "{}"),
    ],
)
def test_a_peer_learns(run, table, method, params):
    pytest.importorskip(method.rpartition(".")[0])

    done = run(config(f"{{method: {method}, name: peer, params: {params}}}"))

    assert done.status == 0, done.err
    assert table("accuracy")["peer"][0] > 75
    assert table("roc_auc")["peer"][0] > 0.75


def test_xgboost_scores_as_it_does_by_hand(run, table):
    xgboost, data = pytest.importorskip("xgboost"), load_dataset("wine")

    run(config("{method: xgboost.XGBClassifier, params: {n_estimators: 5}}", dataset="wine"))

    codes, cv = (
        np.unique(data.y, return_inverse=True)[1],
        StratifiedKFold(2, shuffle=True, random_state=0),
    )
    peer = xgboost.XGBClassifier(n_estimators=5)
    by_hand = -cross_val_score(peer, data.X.to_numpy(), codes, cv=cv, scoring="neg_log_loss")
    assert list(table("folds")["log_loss"]) == pytest.approx(list(by_hand), rel=1e-5)
    fitted = rulekit.make_method("xgboost.XGBClassifier", n_estimators=5).fit(data.X, data.y)
    assert fitted.score(data.X, data.y) > 0.95
