"""The printout is the whole model, and each line of it is true."""

import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.methods.crisp import pencil
from tests.methods.crisp.tables import KINDS, customers, default_model, fitted, strangers
from tests.rules.plain_words import holds

pytestmark = pytest.mark.filterwarnings("ignore:Categories not seen")

every_model = pytest.mark.parametrize(
    ("method", "kind"), [(method, kind) for method in ("scorecard", "rule-list") for kind in KINDS]
)


@pytest.mark.parametrize("choices", [{}, {"miss_cost": 5}, {"positive": "stays", "threshold": 0.8}])
def test_a_card_gives_every_risk_and_answer(choices):
    model, rows = fitted("scorecard", "two", **choices), strangers()

    risks, answers = pencil.risks_and_answers(model.rules_as(), rows)

    assert risks.name == choices.get("positive", "leaves")
    assert_allclose(model.predict_proba(rows)[risks.name], risks, atol=1e-7)
    assert_array_equal(model.predict(rows), answers)
    assert risks.nunique() > 5


def test_a_card_gives_every_probability_of_three_classes():
    model, rows = default_model("scorecard", "three"), strangers()

    shares, answers = pencil.class_probabilities_and_answers(model.rules_as(), rows)

    assert_allclose(model.predict_proba(rows)[shares.columns], shares, atol=1e-7)
    assert_array_equal(model.predict(rows), answers)


def test_a_card_gives_every_number():
    model, rows = default_model("scorecard", "number"), strangers()

    assert "for each unit of tenure" in model.rules_as()
    assert_allclose(model.predict(rows), pencil.amounts(model.rules_as(), rows))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", ["rule-list", "ripper", "cart"])
def test_a_list_or_a_tree_gives_every_answer(method, kind):
    if (method, kind) == ("ripper", "number"):
        pytest.skip("ripper takes classes only")
    model = fitted(method, kind, params={"max_leaf_nodes": 12} if method == "cart" else None)
    rows, text = strangers(), model.rules_as()
    lines = pencil.deciding_lines(text, rows)

    if kind == "number":
        assert_allclose(model.predict(rows), [float(then.split(" = ")[1]) for _, then in lines])
        return
    shares = model.predict_proba(rows).to_dict("records")
    for (number, then), answer, row in zip(lines, model.predict(rows), shares, strict=True):
        said, whose, share = re.search(
            r"is (\w+) \(probability (?:of (\w+) )?(\S+)%", then
        ).groups()
        assert (said, row[whose or said]) == (answer, pytest.approx(float(share) / 100, abs=2e-4))
        if kind == "three":
            listed = re.search(rf"  {f'rule {number}' if number else 'ELSE'}: (.*)", text)[1]
            for name, percent in re.findall(r"(\w+) (\S+)%", listed):
                assert row[name] == pytest.approx(float(percent) / 100, abs=2e-4)


def lines_with_rows(model, table):
    """Each line's JSON and conditions, and the table's rows that reach it."""
    text = model.rules_as()
    left = pencil.filled(text, table)
    for rule in json.loads(model.rules_as("json"))["rules"]:
        premise = re.sub(r"^IF | THEN .*", "", rule["text"])
        pairs = zip(premise.split(" AND "), rule["premise"][0], strict=True)
        yield rule, [(words, saved["kind"]) for words, saved in pairs], left
        if "first rule that holds" in text:
            left = left[~holds(premise, left)]


@every_model
def test_each_condition_is_short_round_and_excludes_rows(method, kind):
    for _, conditions, rows in lines_with_rows(default_model(method, kind), customers(kind)):
        assert 1 <= len(conditions) <= 3
        for words in (words for words, saved in conditions if saved != "units"):
            rest = holds(" AND ".join(w for w, _ in conditions if w != words), rows)
            assert 1 - holds(words, rows[rest]).mean() >= 0.02
            assert len(re.findall(r"\b[A-K]\b", words)) <= 4
            assert all(
                len(n.replace(".", "").strip("0")) <= 3 for n in re.findall(r"[\d.]+", words)
            )
            assert "senior" not in words or words in ("senior is 1", "senior is 0")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_points_never_go_against_a_lines_own_rows(kind, seed):
    table = customers(kind, seed, rows=400)
    model = fitted("scorecard", kind, table)
    outcomes = table["outcome"].to_numpy()[:, None]
    outcomes = outcomes if kind == "number" else outcomes == np.array(model.rules.outcomes)

    for rule, conditions, rows in lines_with_rows(model, table):
        covered = holds(" AND ".join(words for words, _ in conditions), rows)
        lean = outcomes[covered].mean(axis=0) - outcomes.mean(axis=0)
        if all(saved != "units" for _, saved in conditions):
            assert (lean * rule["consequent"] >= 0).all(), rule["text"]
    assert len(model.rules) > 2


@every_model
def test_empty_cells_that_tell_are_named_and_each_column_has_its_note(method, kind):
    model = default_model(method, kind)
    lines, _, notes = model.rules_as().partition("Empty cells and new categories:")

    assert re.search(r"debt is (not )?empty|debt [^A]*\(or is empty\)", lines)
    assert all(feature.name in notes for feature in model.rules.used_features)


def test_the_figures_beside_a_line_are_those_of_its_rows():
    table, text = customers(), default_model("scorecard", "two").rules_as()

    for _, words, rows, rate in pencil.card_lines(text):
        own = table["outcome"][holds(words, pencil.filled(text, table))]
        assert rows == len(own)
        assert float(rate[:-1]) == pytest.approx(100 * (own == "leaves").mean(), abs=0.5)


def test_an_explanation_has_every_line_that_adds_to_the_total():
    model, rows = default_model("scorecard", "two"), customers()

    for row in range(1, 6):
        text = str(model.explain(rows, row))
        points = re.findall(r"which gives ([+-]\d+) for", text)
        assert f"add up to {sum(map(int, points))}:" in text
