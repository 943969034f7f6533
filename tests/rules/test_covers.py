"""The figures beside each rule are those of the rows for which its printed words hold."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulekit
from tests.models.tables import RULE_TASKS, VOTERS, fitted, patients, patients_model
from tests.rules.by_hand import Printed
from tests.rules.plain_words import holds

VERSION_1 = Path(__file__).parent.parent / "models" / "version1"
GRADED = {"bell", "fuzzy-set", "soft-range", "grades"}


def covered_rows(model, table):
    """For each printed rule, the rows that its words cover."""
    text = model.rules_as("text")
    content = json.loads(model.rules_as("json"))
    printed = Printed(text) if "How the rules combine:" in text else None
    fills = {f["name"]: f["fill"] for f in content["features"] if f["fill"] is not None}
    filled, reaching = table.fillna(fills), np.ones(len(table), dtype=bool)
    for place, rule in enumerate(content["rules"]):
        if any(c["kind"] in GRADED for part in rule["premise"] for c in part):
            rows = np.array(printed.words_hold(place, table))
        else:
            rows = holds(re.sub(r"^IF | THEN .*|^ALWAYS .*", "", rule["text"]), filled)
        yield rule, rows & reaching
        if "first rule that holds decides" in text:
            reaching &= ~rows


# A card's bands are counted, and its categories read, in tests/methods/cards.
IF_THEN = [(name, task) for name, task in RULE_TASKS if name != "scorecard"]


@pytest.mark.parametrize(("method", "task"), IF_THEN)
@pytest.mark.parametrize("seed", [0, 5])
def test_each_rule_counts_the_rows_of_its_words(method, task, seed):
    table = patients(seed, task=task)
    model = fitted(table, method, task) if seed else patients_model(method, task)
    checked = 0

    for rule, rows in covered_rows(model, table):
        covers, outcome = rule["covers"], table["outcome"][rows]
        assert covers["rows"] == rows.sum(), rule["text"]
        if rows.any() and task == "regression":
            assert covers["mean"] == pytest.approx(outcome.mean())
        elif rows.any():
            shares = {name: (outcome == name).mean() for name in covers["shares"]}
            assert covers["shares"] == pytest.approx(shares)
            if claim := re.search(r"THEN outcome is (\w+)(?: \(prob.*)?$", rule["text"]):
                assert shares[claim[1]] >= 0.5, rule["text"]
            if claim := re.search(r"raises the odds that outcome is (\w+)$", rule["text"]):
                assert 0.5 > shares[claim[1]] > (table["outcome"] == claim[1]).mean()
        checked += rows.any()

    assert checked


@pytest.mark.parametrize("method", VOTERS)
def test_the_text_has_the_base_rate_and_each_rules_rows(method):
    model = patients_model(method)

    text = model.rules_as("text")

    assert text.startswith("outcome in all 150 training rows: Mild 34%, Fatal 33%, Severe 33%.\n")
    assert re.findall(r"\(covers (\d+) row", text) == [str(r.covers.rows) for r in model.rules]


@pytest.mark.parametrize("method", ["brbcs", "lem2", "effective-restrictions"])
def test_a_rule_that_found_the_filled_cells_says_so(method):
    rng = np.random.default_rng(0)
    debt = np.where(np.arange(400) < 160, np.nan, rng.uniform(0, 100, 400).round())
    table = pd.DataFrame({"debt": debt, "y": np.where(np.isnan(debt), "yes", "no")})

    model = fitted(table, method, keep="debt")

    assert "in 160 of them debt is empty, and counts as " in model.rules_as("text")
    assert "in 160 of them debt is empty" in model.rules_as("markdown")
    rules = json.loads(model.rules_as("json"))["rules"]
    covers = [rule["covers"] for rule in rules]
    assert all(("filled" in own) == (own["shares"]["yes"] > 0.5) for own in covers)


@pytest.mark.parametrize("method", [name for name, task in IF_THEN if task != "regression"])
@pytest.mark.filterwarnings("ignore")
def test_awkward_categories_read_in_one_way_only(method):
    jobs = ["arts or crafts", "sales, retail", "not working", "empty"] * 30
    table = pd.DataFrame({"job AND title": jobs, "y": ["a or b", "a or b", "c", "c"] * 30})
    model = fitted(table, method)

    for form in ("text", "markdown"):
        unquoted = re.sub(r""""[^"\n]*"|'[^'\n]*'""", "", model.rules_as(form))
        assert '"job AND title"' in model.rules_as(form)
        assert not re.search("arts|sales|working|title|a or b", unquoted)


def test_top_keeps_the_numbers_of_the_rules_with_most_rows(cli, tmp_path):
    model = patients_model("mlem2")
    model.save(tmp_path / "model.json")
    rows = model.rules.to_frame()["rows"]

    text = cli("rules", tmp_path / "model.json", "--top", 3).out

    assert re.findall(r"^ *(\d+)\. IF", text, re.MULTILINE) == list(
        map(str, rows.nlargest(3).index)
    )
    assert "predictions need the others too" in text
    assert cli("rules", tmp_path / "model.json", "--top", 3, "--format", "sql").status == 2


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
@pytest.mark.parametrize("name", ["c45", "cbrbcs-refined", "effective-restrictions-regression"])
def test_a_model_of_version_1_prints_without_the_figures(name, form):
    text = rulekit.load(VERSION_1 / f"{name}.json").rules_as(form)

    assert "IF" in text
    assert not re.search(r'\(covers|"covers"|Among them', text)


def test_a_notebook_shows_a_table_in_which_names_stay_text():
    table = patients().rename(columns={"body mass": "<b>mass</b>", "outcome": "<i>y</i>"})
    model = fitted(table, "c45")

    page = model._repr_html_()

    assert page.count("<tr>") >= len(model.rules)
    assert "&lt;b&gt;mass" in page
    assert not re.search("<[bi]>", page)
