"""Support, certainty and coverage are those of a rule's printed words, on the user's own rows."""

import json

import numpy as np
import pandas as pd
import pytest

import rulekit
from tests.methods.rough.tables import random_table
from tests.rules.by_hand import Printed

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("lem2", {}),
        ("lem2", {"params": {"missing": "do-not-care"}}),
        ("lem2", {"params": {"approximation": "lower"}, "steps": ["fris"]}),
        ("mlem2", {"params": {"missing": "lost", "vote": "fitted"}}),
        ("hlem2", {"weights": "w", "weights_are": "counts"}),
        ("hlem2", {"params": {"variant": "compact"}, "weights": "w", "weights_are": "relative"}),
    ],
)
def test_the_figures_are_true_of_the_printed_rule(method, options):
    X, y = random_table(3, rows=90, nominal=2, numeric=1)
    rng = np.random.default_rng(0)
    X, y = X.mask(rng.random(X.shape) < 0.05), np.array(["low", "mid", "high"])[y]
    weights = rng.integers(1, 4, len(y)) if "weights" in options else np.ones(len(y))
    counts = weights if options.get("weights_are") == "counts" else np.ones(len(y))

    model = rulekit.fit(X.assign(w=weights, y=y), method, **options)

    printed, rules = Printed(model.rules_as("text")), json.loads(model.rules_as("json"))["rules"]
    assert rules
    for place, rule in enumerate(rules):
        covered, members = np.array(printed.words_hold(place, X)), y == rule["class"]
        expected = {
            "support": counts @ (covered & members),
            "certainty": weights @ (covered & members) / (weights @ covered or 1),
            "coverage": weights @ (covered & members) / (weights @ members),
        }
        assert {name: rule["measures"][name] for name in expected} == pytest.approx(expected, 1e-5)
        assert rule["kind"] == ("certain" if expected["certainty"] == 1 else "possible")


def test_each_format_shows_them_and_one_exception_makes_a_rule_possible():
    rows = [("p", "yes")] * 3000 + [("p", "no"), ("q", "no"), ("q", "no"), ("r", "yes")]
    model = rulekit.fit(pd.DataFrame(rows, columns=["a", "y"]), "lem2")

    possible = "possible rule, support 3000, certainty over 99.9%, coverage over 99.9%"
    certain = "certain rule, support 2, certainty 100%, coverage 67%"
    assert all(words in model.rules_as("text") for words in (possible, certain))
    assert certain.replace("%", r"\%") in model.rules_as("latex")
    assert "| certain | 2 | 100% | 67% |" in model.rules_as("markdown")
    assert model.rules.to_frame()["kind"].value_counts().to_dict() == {"certain": 2, "possible": 2}
