"""The printed rules are the model."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rulekit.rules.phrases import measure_texts
from tests.models.tables import (
    RULE_LEARNERS,
    VOTERS,
    fitted,
    new_patients,
    patients,
    patients_model,
)
from tests.rules.by_hand import Printed, bounds_of, column_of

pytestmark = pytest.mark.filterwarnings("ignore:Categories not seen")

every_rule_learner = pytest.mark.parametrize("method", RULE_LEARNERS)
every_voter = pytest.mark.parametrize("method", VOTERS)


@every_voter
def test_the_text_applied_by_hand_gives_the_predictions(method):
    model, rows = patients_model(method), new_patients()

    by_hand = Printed(model.rules_as("text")).predict(rows, seen=patients())

    assert by_hand == model.predict(rows).tolist()
    assert len(set(by_hand)) > 1


def test_the_text_applied_by_hand_gives_the_forecasts():
    model, rows = patients_model("effective-restrictions", "regression"), new_patients()

    by_hand = Printed(model.rules_as("text")).predict(rows, seen=patients())

    assert_allclose(model.predict(rows), by_hand, atol=1e-9)
    assert np.std(by_hand) > 0.1


@every_voter
def test_every_condition_bears_a_name_from_the_header(method):
    printed = Printed(patients_model(method).rules_as("text"))

    names = set(map(column_of, printed.conditions))

    assert {"Opto(F99)_Q", "body mass"} <= names <= {"Opto(F99)_Q", "body mass", "ward"}


@every_voter
def test_tiny_numbers_are_printed_in_full(method):
    table = pd.DataFrame(
        {"dose": np.linspace(1e-6, 2e-5, 200), "y": np.repeat(["low", "high"], 100)}
    )
    rows = pd.DataFrame({"dose": np.linspace(1.1e-6, 1.99e-5, 57)})
    model = fitted(table, method)

    by_hand = Printed(model.rules_as("text")).predict(rows, seen=table)

    assert by_hand == model.predict(rows).tolist()
    assert (by_hand[0], by_hand[-1]) == ("low", "high")


@every_rule_learner
@pytest.mark.parametrize("form", ["text", "markdown"])
@pytest.mark.filterwarnings("ignore")
def test_a_lone_default_rule_names_the_predicted_class(method, form):
    table = pd.DataFrame({"x": 1.0, "y": ["no"] + ["yes"] * 39})
    model = fitted(table, method)

    assert re.search("(ELSE|Predict that) y is yes", model.rules_as(form))
    assert "is no" not in model.rules_as(form)
    assert set(model.predict(table)) == {"yes"}


@every_voter
def test_no_rule_repeats_a_column_and_the_count_matches_the_text(method):
    x = np.arange(1.0, 31).repeat(10)
    table = pd.DataFrame({"x": x, "y": np.take(list("abab"), np.digitize(x, [5, 10, 20]))})
    model = fitted(table, method)

    printed = Printed(model.rules_as("text"))

    assert printed.rules
    assert all(len(part) == 1 for rule in printed.rules for part in rule.premise)
    assert all(low < high for low, high in map(bounds_of, printed.conditions))
    assert f"{len(printed.rules)} rule" in str(model)
    assert f"with {len(printed.conditions)} condition" in str(model)
    assert printed.predict(table[["x"]], seen=table) == model.predict(table).tolist()


@every_rule_learner
def test_every_figure_beside_a_rule_is_explained(method):
    model = patients_model(method)

    for name in {name for rule in model.rules for name in measure_texts(rule)}:
        assert f"\n  {name}: " in model.rules_as("text")
