from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_validate

from rulekit.data import load_dataset
from rulekit.errors import InputError
from rulekit.methods.baselines import farc_hd
from rulekit.methods.baselines.farc_hd import FARCHD

ORACLE = Path(__file__).parents[2] / "oracles" / "rule_baselines.csv"


def premises(model):
    return {condition.text() for rule in model.rules_ for condition in rule.conditions}


def test_iris_gives_about_keels_accuracy_and_number_of_rules():
    iris, keel = load_dataset("iris"), pd.read_csv(ORACLE, index_col=0).loc["iris"]
    folds = StratifiedKFold(10, shuffle=True, random_state=0)

    run = cross_validate(FARCHD(random_state=0), iris.X, iris.y, cv=folds, return_estimator=True)

    assert 100 * run["test_score"].mean() == pytest.approx(keel["farc-hd accuracy"], abs=3)
    rules = np.mean([len(model.rules_) for model in run["estimator"]])
    assert rules == pytest.approx(keel["farc-hd rules"], rel=0.25)


def test_without_the_search_the_triangles_are_evenly_spaced_and_weights_are_confidences():
    X = pd.DataFrame({"x": np.arange(41.0)})

    model = FARCHD(evaluations=0).fit(X, X["x"] > 27)

    rules = {rule.premise[0][0].label: rule for rule in model.rules_}
    (high,) = rules["high (about 30)"].conditions
    assert (high.rise, high.fall) == ((20, 30), (30, 40))
    # Of the triangle's summed degree of 10, the rows 21 to 27 hold 2.8.
    assert rules["high (about 30)"].weight == 0.72


def test_the_search_slides_a_triangle_to_the_class_boundary_and_a_seed_repeats_it():
    X = pd.DataFrame({"x": np.arange(41.0)})
    y = X["x"] > 27

    model, again = (FARCHD(evaluations=500, random_state=1).fit(X, y) for _ in range(2))

    assert FARCHD(evaluations=0).fit(X, y).score(X, y) < model.score(X, y) == 1
    assert model.rules_ == again.rules_


def test_categories_and_a_few_whole_numbers_get_plain_conditions():
    X = pd.DataFrame({"rooms": [1, 2, 5] * 20, "town": ["a", "b"] * 30, "id": range(60)})
    y = (X["rooms"] == 2) & (X["town"] == "a")

    model = FARCHD(evaluations=0).fit(X.astype({"id": str}), y)

    assert premises(model) == {"rooms is 1", "rooms is 2", "rooms is 5", "town is a", "town is b"}
    assert model.score(X.astype({"id": str}), y) == 1


def test_a_class_that_gets_no_rule_is_named():
    X = pd.DataFrame({"x": np.arange(100.0)})

    with pytest.warns(UserWarning, match="no rule for 'rare'"):
        FARCHD(evaluations=0).fit(X, np.where(X["x"] % 20, "usual", "rare"))


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (farc_hd, "MOST_ROWS", "up to 100 rows.* has 150; .* rule-list"),
        (farc_hd, "MOST_ITEMSETS", "rules of 2 conditions.* is 100; set depth=1"),
    ],
)
def test_a_table_past_a_limit_is_refused(module, limit, message, monkeypatch):
    monkeypatch.setattr(module, limit, 100)
    iris = load_dataset("iris")

    with pytest.raises(InputError, match=message):
        FARCHD().fit(iris.X, iris.y)
