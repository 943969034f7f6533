"""A card's page: its table of totals, its constraints and its calculator."""

import re
from pathlib import Path

import numpy as np
import pytest

from rulekit.model.page import figures
from tests.browser import opened
from tests.methods.cards.tables import customers, default_model, fitted, with_extra_line


@pytest.fixture(autouse=True)
def few_refits(monkeypatch, tmp_path):
    monkeypatch.setattr(figures, "REPEATS", {})
    monkeypatch.chdir(tmp_path)


def test_a_card_for_ordered_classes_gives_each_total_its_probabilities(cli):
    customers("three", rows=200).to_csv("train.csv", index=False)
    fit = cli("fit", "train.csv", "--order", "outcome=low,middle,high", "--out", "model.json")

    done = cli("report", "model.json", "--data", "train.csv")

    assert (fit.status, done.status) == (0, 0)
    html = Path("model.html").read_text("utf-8")
    table = html[html.index('id="totals"') :].partition("</table>")[0]
    assert re.findall(r"<th\b[^>]*>(\w+)", table.partition("</thead>")[0]) == [
        "total",
        "low",
        "middle",
        "high",
    ]
    shares = np.array(re.findall(r"([\d.]+)%", table), dtype=float).reshape(-1, 3)
    assert len(shares) > 3 and shares.sum(axis=1) == pytest.approx(100)
    assert "The order of outcome was given: low, middle, high." in html


def test_the_page_lists_the_constraints_and_judges_only_the_cuts_that_were_learnt():
    table = customers(rows=300)
    steering = {"cuts": "TENURE=11,12,40", "require": ["senior,debt"], "empty_worst": "all"}
    params = {"monotone": {"bill": "increasing"}, "max_bands": 4}

    html = fitted("scorecard", "two", table, params, **steering).report(table).html

    listed = html[html.index('id="constraints"') :].partition("</ul>")[0]
    assert re.findall("<li>(.*)</li>", listed) == [
        "As bill rises, the risk of leaves may only rise.",
        "The cuts of tenure were given: 11, 12 and 40.",
        "It had to use senior and debt.",
        "An empty cell in any column gets the points of the highest risk.",
        "Settings other than the defaults: max_bands = 4.",
    ]
    stability = html[html.index('id="stability"') :]
    assert "senior" in stability and "tenure" not in stability


def shown_points(page):
    """A row for each line of the calculator, the last being the total."""
    texts = page.locator("#calculator > output, [name=total]").all_inner_texts()
    return np.array([re.findall(r"-?[\d.]+", text) for text in texts], dtype=float)


@pytest.mark.parametrize("kind", ["two", "three"])
def test_the_calculator_adds_up_and_stays_true_after_back_and_on_a_phone(kind):
    model = with_extra_line() if kind == "two" else default_model("scorecard", kind)
    look_ups, path = model.rules.fitted.look_ups, Path("page.html").resolve()
    model.report(customers(kind, rows=model.rules.base.rows), path)

    with opened(path, pictures=3 if kind == "two" else 2, scripts=1, visits=2) as page:
        for field in page.locator("#calculator select").all():
            field.select_option(index=0)
        for line in look_ups.extra_lines[:1]:
            for column, band in line.bands:
                page.get_by_label(column, exact=True).select_option(index=band)
            assert page.locator("[name=line0]").inner_text() != "0"
        *parts, total = shown_points(page)
        assert np.sum(parts, axis=0).tolist() == total.tolist()

        page.goto("about:blank")
        page.go_back()
        page.wait_for_timeout(100)
        after_back = shown_points(page)
        page.locator("#calculator").dispatch_event("input")
        assert shown_points(page).tolist() == after_back.tolist()

        page.set_viewport_size({"width": 360, "height": 800})
        assert all(field.bounding_box()["width"] > 240 for field in page.locator("select").all())
