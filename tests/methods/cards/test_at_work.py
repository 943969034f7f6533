"""Points and reasons are the same in `predict`, SQL, PMML and the page's calculator."""

import os
import shutil
import zipfile
from functools import cache
from importlib import resources

import numpy as np
import pandas as pd
import pytest
from lxml import etree

from tests.browser import opened
from tests.methods.cards import pencil
from tests.methods.cards.tables import customers, default_model, fitted, strangers, with_extra_line
from tests.rules.databases import every_dialect, in_database

pytestmark = pytest.mark.filterwarnings("ignore:Categories not seen")
CARDS = {
    "extra line": with_extra_line,
    "scaled": cache(lambda: fitted("scorecard", "two", pdo=20, miss_cost=3, special="tenure=0")),
    **{
        kind: (lambda k=kind: default_model("scorecard", k))
        for kind in ("ordered", "number", "price")
    },
}
every_card = pytest.mark.parametrize("card", CARDS)


def expected(model, rows):
    found = model.predict(rows, points=True, reasons=4)
    return (
        found.join(model.predict_proba(rows).add_prefix("probability_"))
        if model.rules.priors
        else found
    )


def assert_same(found, wanted):
    for name, column in wanted.items():
        if pd.api.types.is_numeric_dtype(column):
            assert found[name].to_numpy(float) == pytest.approx(column.to_numpy(), abs=1e-6), name
        else:
            texts = [own.astype(object).fillna("").tolist() for own in (found[name], column)]
            assert texts[0] == texts[1], name


@pytest.mark.parametrize(("card", "worse"), [("extra line", 1), ("scaled", -1)])
def test_the_reasons_are_the_blocks_furthest_on_the_bad_side_of_the_mean(card, worse):
    model, rows = CARDS[card](), strangers()
    training = customers(rows=model.rules.base.rows)
    means = model.predict(training, points=True).filter(regex="^points_(?!extra)").mean()

    found = model.predict(rows, points=True, reasons=4)

    assert found["total"].equals(found.filter(like="points_").sum(axis=1).astype(int))
    for _, row in found.iterrows():
        excess = (worse * (row[means.index].astype(float) - means)).nlargest(4)
        named = [f"points_{text.split()[0]}" for text in row.filter(like="reason_").dropna()]
        assert named == excess.index[excess > 0].tolist()


def test_each_reason_is_true_of_its_row():
    model, rows = with_extra_line(), strangers()
    reasons = model.predict(rows, reasons=2)["reason_1"].dropna()

    for text, own in reasons.groupby(reasons, observed=True):
        assert pencil.in_band(*text.split(" is "), model.rules_as(), rows)[own.index].all(), text
    assert reasons.nunique() > 3


@every_dialect
@every_card
def test_sql_gives_the_same_points_and_reasons(card, dialect):
    model, rows = CARDS[card](), strangers()
    query = model.rules_as(
        "sql", dialect=dialect, proba=bool(model.rules.priors), points=True, reasons=4
    )

    assert_same(in_database(dialect, query, rows), expected(model, rows))


@pytest.fixture(scope="module")
def jpmml():
    if not shutil.which("java") and os.environ.get("CI") != "true":
        pytest.skip("needs java")
    return pytest.importorskip("jpmml_evaluator")


@every_card
def test_pmml_is_valid_and_jpmml_gives_the_same_answers(card, jpmml, tmp_path):
    model, rows = CARDS[card](), strangers()
    (path := tmp_path / "card.pmml").write_text(model.rules_as("pmml"), "utf-8")
    jar = next(resources.files(jpmml).joinpath("dependencies").glob("pmml-model-[0-9]*.jar"))

    schema = etree.XMLSchema(etree.fromstring(zipfile.ZipFile(jar).read("pmml.xsd")))
    schema.assertValid(etree.parse(path))
    found = jpmml.make_evaluator(str(path)).evaluateAll(rows)

    assert_same(found, expected(model, rows).filter(regex="^(?!points_)"))


@pytest.mark.parametrize("card", ["extra line", "scaled", "price"])
def test_the_calculator_agrees_with_predict(card, tmp_path):
    model, rows = CARDS[card](), strangers().iloc[20:60:4]
    training = customers("price" if card == "price" else "two", rows=model.rules.base.rows)
    model.report(training, tmp_path / "page.html")
    text, wanted = model.rules_as(), expected(model, rows)

    with opened(tmp_path / "page.html", pictures=1 if card == "price" else 3, scripts=1) as page:
        for place, (_, own) in enumerate(wanted.iterrows()):
            for block in model.rules.fitted.look_ups.blocks:
                field, value = (
                    page.get_by_label(block.column, exact=True),
                    rows[block.column].iloc[place],
                )
                if block.knots:
                    field.fill("" if pd.isna(value) else str(value))
                    continue
                options = field.locator("option").all_inner_texts()
                fitting = [o for o in options if pencil.in_band(block.column, o, text, rows)[place]]
                field.select_option(label=value if value in options else fitting[-1])
            assert float(page.locator("[name=total]").inner_text()) == pytest.approx(
                own["total"], 1e-5
            )
            reasons = page.locator("#reasons li").all_inner_texts()
            assert reasons == own.filter(like="reason_").dropna().tolist()
            answer = page.locator("[name=prediction]").inner_text()
            if model.rules.priors:
                risk = float(page.locator("[name=risk]").inner_text().split()[1][:-1]) / 100
                assert (answer, risk) == (
                    own["prediction"],
                    pytest.approx(own["probability_leaves"], 0.01),
                )
            else:
                assert float(answer) == pytest.approx(own["prediction"], 1e-5)


@pytest.mark.parametrize(("top", "count"), [("10%", 90), (35, 35), ("1,000", 900)])
def test_top_flags_so_many_of_the_riskiest_rows_in_any_order(top, count):
    model, rows = default_model("scorecard", "two"), customers()
    risks = model.predict_proba(rows)["leaves"]

    with pytest.warns(UserWarning, match=f"Flagged the {count} rows"):
        flagged = model.predict(rows, top=top) == "leaves"
        shuffled = model.predict(rows.sample(frac=1, random_state=0), top=top) == "leaves"

    assert flagged.sum() == count and shuffled.sort_index().equals(flagged)
    assert risks[flagged].min() >= np.max(risks[~flagged].to_numpy(), initial=0)
