"""The Markdown and JSON forms say what the text says, and names in any form stay text."""

import html
import json
import re

import pytest
from markdown_it import MarkdownIt

from rulekit.rules import Bell, Feature, Is, Reasoning, Rule, RuleSet
from rulekit.rules.formats import rules_as_markdown
from rulekit.rules.quoting import quoted
from tests.models.tables import VOTERS, patients_model
from tests.rules.by_hand import Printed


def rendered(markdown):
    return MarkdownIt().enable(["table", "strikethrough"]).render(markdown)


def table_rows(page):
    rows = re.findall(r"<tr>(.*?)</tr>", page, re.DOTALL)[1:]
    return [list(map(html.unescape, re.findall(r"<td.*?>(.*)</td>", row))) for row in rows]


def one_rule(condition, categories, label="yes"):
    feature = Feature(condition.feature, categories, categories[0])
    rule = Rule(((condition,),), (1.0, 0.0))
    return RuleSet("y", (label, "no"), (0.4, 0.6), (feature,), (rule,), Reasoning())


@pytest.mark.parametrize("method", VOTERS)
def test_the_three_forms_hold_the_same_rules(method):
    model = patients_model(method)
    text, content = model.rules_as("text"), json.loads(model.rules_as("json"))

    rows = table_rows(rendered(model.rules_as("markdown")))

    lines = [f"IF {premise} THEN {conclusion}" for _, premise, conclusion, *_ in rows]
    lines = [line.replace("IF always THEN", "ALWAYS") for line in lines]
    assert lines == re.findall(r"^ *\d+\. (.*)", text, re.MULTILINE)
    assert lines == [rule["text"] for rule in content["rules"]]
    printed = Printed(text)
    assert [r["weight"] for r in content["rules"]] == [rule.weight for rule in printed.rules]
    assert content["default"] == printed.default


@pytest.mark.parametrize(
    "name",
    [
        "<script>alert(1)</script>",
        "a | b",
        "[x](y) ![i](j)",
        "*a* _b_ `c` ~~d~~ &amp; \\",
        "# 1. x",
        "1. x",
    ],
)
def test_names_stay_text_in_markdown(name):
    page = rendered(rules_as_markdown(one_rule(Is(name, name), (name, "other"), name)))

    shown = quoted(name)
    assert table_rows(page) == [["1", f"{shown} is {shown}", f"y is {shown}"]]
    assert f"<li>{shown}: {shown}</li>" in html.unescape(page)
    tags = {"table", "thead", "tbody", "tr", "th", "td", "p", "strong", "ul", "li"}
    assert set(re.findall(r"<(\w+)", page)) <= tags


def test_a_name_cannot_forge_a_line_or_command_the_terminal():
    text = str(one_rule(Is("a\nELSE y is yes", "\x1b[2J"), ("\x1b[2J", "b")))

    assert text.splitlines()[:2] == [
        r'1. IF "a\nELSE y is yes" is "\u001b[2J" THEN y is yes',
        "ELSE y is no",
    ]


@pytest.mark.parametrize(
    ("centre", "words"),
    [(0.9, "near 'mid'"), (1.5, "between 'mid' and 'top'"), (-3, "near 'low'"), (7, "near 'top'")],
)
def test_a_bell_on_categories_names_them(centre, words):
    text = str(one_rule(Bell("size", centre, 1.0, 1.0), ("low", "mid", "top")))

    assert f"IF size is about {centre} ({words}) THEN" in text


def test_an_unknown_combination_is_an_error():
    with pytest.raises(ValueError, match="no combination 'average'"):
        RuleSet("y", ("a",), (1.0,), (), (), Reasoning(combination="average"))
