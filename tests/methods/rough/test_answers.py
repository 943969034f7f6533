"""How the rules vote and print, and tables that leave little to learn."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rulekit.data import load_dataset
from tests.methods.rough import plain
from tests.methods.rough.tables import LEARNERS, fitted, listed, random_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
every_learner = pytest.mark.parametrize("learner", LEARNERS)


@pytest.mark.parametrize("learner", ["lem2", "mlem2", "hlem2"])
def test_votes_are_strength_times_length_with_partial_matching(learner):
    table, classes = random_table(3, rows=120, nominal=3, numeric=2)
    X, y, queries, w = table[:50], classes[:50], table[50:].copy(), np.ones(50)
    queries.loc[::2, ["c0", "c1"]] = "unseen"
    model = fitted(learner, X, y)

    votes, unfired = plain.lers_votes(listed(model), X, y, w, queries)

    assert 0 < unfired.mean() == model.answer(queries).measures["unfired"]
    assert (model.predict(queries) == plain.winners(votes, y, w)).all()
    assert_allclose(model.predict_proba(queries), votes / votes.sum(axis=1)[:, None], atol=1e-7)


@every_learner
def test_strength_and_confidence_are_those_of_the_training_rows(learner):
    X, y = random_table(0, rows=80, nominal=2, numeric=2)
    model = fitted(learner, X, y)

    assert len(model.rules_)
    for (c, premise), rule in zip(listed(model), model.rules_, strict=True):
        degrees = plain.block(premise, X)
        expected = {"strength": degrees @ (y == c), "confidence": np.average(y == c, 0, degrees)}
        assert {name: rule.measures[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_rules_print_with_column_names_centres_and_measures():
    iris = load_dataset("iris")

    text = str(fitted("hlem2", iris.X, iris.y).rules_)

    assert "IF petal_length is low (about 1.5) AND petal_width is low (about 0.2)" in text
    assert "petal_length is low (about 1.5): 1 up to 1.48, 0 at 4.36" in text
    assert "strength" in text and "confidence" in text


@every_learner
def test_tiny_units_are_learned(learner):
    X = pd.DataFrame({"dose": np.linspace(1e-6, 2e-5, 40)})
    y = np.arange(40) >= 20

    assert fitted(learner, X, y).predict(X[::13]).tolist() == [False, False, True, True]


@every_learner
def test_rows_that_all_conflict_give_the_largest_class(learner):
    X = pd.DataFrame({"x": [1.0, 2.0] * 6, "kind": ["a", "b"] * 6})
    y = ["no"] * 4 + ["yes"] * 8

    assert set(fitted(learner, X, y).predict(X)) == {"yes"}


@every_learner
@pytest.mark.parametrize("rows", [1, 20])
def test_one_class_is_always_the_answer(learner, rows):
    X, _ = random_table(0, rows=20, numeric=1)

    assert set(fitted(learner, X[:rows], ["only"] * rows).predict(X)) == {"only"}


@every_learner
def test_a_row_of_unseen_categories_gets_the_class_shares(learner):
    X, y = random_table(0, rows=40)
    model = fitted(learner, X, y)

    shares = model.predict_proba(pd.DataFrame("unseen", index=[0], columns=X.columns))

    assert_allclose(shares[0], np.bincount(y) / 40)


@every_learner
def test_empty_cells_count_as_the_training_mean_or_commonest_category(learner):
    X, y = random_table(1, rows=55, nominal=2, numeric=1)
    holed = X.copy()
    holed.loc[::11, ["c0", "c2"]] = None
    filled = holed.fillna({"c0": holed["c0"].mode()[0], "c2": round(holed["c2"].mean(), 4)})

    model = fitted(learner, holed, y)

    assert listed(model) == listed(fitted(learner, filled, y))
    assert_allclose(model.predict_proba(holed), model.predict_proba(filled))
