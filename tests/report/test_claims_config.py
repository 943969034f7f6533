"""A paper's tables and claims are checked before any work is done."""

import pytest

from rulekit import api
from tests.report.runs import write_config

TABLE = "dataset,A,B\niris,90,80\nwine,70,60\n"


def config(home, table=TABLE, **published):
    path = write_config(home, ["iris", "wine"], ["A", "B"], published=published)
    (home / "paper.csv").write_text(table)
    return path


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({"check": "bets"}, "did you mean 'best'"),
        ({"check": "best"}, "needs the key 'methods'"),
        ({"check": "best", "method": "A"}, "did you mean 'methods'"),
        ({"check": "best", "methods": "Z"}, "'Z' is not among the methods"),
        ({"check": "best", "methods": "A", "datasets": "irs"}, "did you mean 'iris'"),
        ({"check": "best", "methods": "A", "against": "a"}, "names 'A' twice"),
        ({"check": "best", "methods": ["A", "B"]}, "no method is left"),
        ({"check": "best", "methods": "A", "within": 1}, "no use for 'within'"),
        ({"check": "best", "methods": "A", "metric": "rmse"}, "has no metric 'rmse'"),
        ({"check": "best", "methods": "A", "by": "2%"}, "write 2 for that many points"),
        ({"check": "best", "methods": "A", "by": "2 se", "metric": "f1"}, "accuracy alone"),
        ({"check": "order", "methods": "A"}, "two or more"),
        ({"check": "figure", "methods": "A", "within": -1}, "such as 2.5"),
        ({"check": "figure", "methods": "A", "within": 1}, "no table gives the accuracy of 'A'"),
        ({"check": "figure", "methods": "A", "within": 1, "value": 0.9}, "in percent"),
        ({"check": "falls", "methods": "A"}, "give it a `sweep`"),
        ({"check": "untestable"}, "needs the key 'note'"),
    ],
)
def test_a_bad_claim_is_one_line_with_its_place(tmp_path, cli, claim, message):
    path = config(tmp_path, claims=[{"says": "So."} | claim])
    done = cli("run", path, "--out", tmp_path / "out")
    assert done.status == 2 and done.err.count("\n") == 1
    assert message in done.err and "line" in done.err and "published.claims[0]" in done.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "tables", "message"),
    [
        (TABLE, "papr.csv", "did you mean 'paper.csv'"),
        (TABLE, ["paper.csv", "paper.csv"], "an earlier table gives"),
        (TABLE, {"path": "paper.csv", "columns": {"A": "Z"}}, "'Z' is not among the table's"),
        (TABLE.replace("A,B", "X,Y"), "paper.csv", "columns: {A: X}"),
        (TABLE.replace("i", "o"), "paper.csv", "rows: {iris: oros}"),
        (TABLE.replace("60", "sixty"), "paper.csv", "sixty"),
    ],
)
def test_a_bad_table_is_one_line(tmp_path, cli, text, tables, message):
    done = cli("run", config(tmp_path, text, tables=tables), "--out", tmp_path / "out")
    assert done.status == 2 and done.err.count("\n") == 1 and message in done.err


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("Data set;a;b\nIris;90,0 ± 1,5;80,0 (2)\nWINE;70,0*;60,0\nAverage;80,0;70,0\n", {}),
        ("dataset,B,A\nwine,0.6,0.7\niris,0.8,0.9\n", {}),
        (
            "dataset,X,Y\nI,90,80\nwine,70,60\n",
            {"columns": {"A": "X", "B": "Y"}, "rows": {"iris": "I"}},
        ),
    ],
)
def test_a_table_as_printed_gives_the_same_figures(tmp_path, text, keys):
    plan = api.planned(config(tmp_path, text, tables={"path": "paper.csv"} | keys))
    assert plan.published == {
        "accuracy": {"A": {"iris": 90, "wine": 70}, "B": {"iris": 80, "wine": 60}}
    }


def test_names_left_over_on_both_sides_get_a_notice(tmp_path):
    plan = api.planned(config(tmp_path, TABLE.replace("wine", "vino"), tables="paper.csv"))
    assert "no figures for wine, and its rows vino are not used" in " ".join(plan.notices)


def test_changing_the_claims_recomputes_no_job(tmp_path):
    claim = {"says": "So.", "check": "best", "methods": "a"}
    plain, claimed = (
        config(tmp_path / "a"),
        config(tmp_path / "b", tables="paper.csv", claims=claim),
    )
    assert api.planned(plain).keys == api.planned(claimed).keys
