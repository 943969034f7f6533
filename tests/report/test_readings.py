"""A failed claim is judged again under each other reading, from that reading's own scores."""

import pytest
import yaml

from rulekit.experiment.report.claims import judge_claims
from rulekit.experiment.report.published_sections import agreement_table
from tests.report.pages import page_pictures, page_text
from tests.report.runs import made_up_run, write_config
from tests.stats.tables import T_ROWS, table

READINGS = [
    {"says": "kindly", "use": {"C": "high"}},
    {"says": "harshly", "use": {"c": "LOW"}},
    {"says": "another B", "use": {"B": "low"}},
]
CLAIMS = [
    {"says": "A is best.", "check": "best", "methods": "A"},
    {"says": "C is best.", "check": "best", "methods": "C"},
    {"says": "C beats A.", "check": "best", "methods": "C", "against": "A"},
    {"says": "C is clearly ahead of B.", "check": "significant", "methods": "C", "against": "B"},
]
SCORES = table(T_ROWS).assign(high=95, low=50)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    figures = {"name": "Figure 1", "metric": "F1"}
    paper = {"claims": CLAIMS, "readings": READINGS, "figures": figures, "note": "Step 2 loops."}
    return made_up_run(tmp_path_factory.mktemp("readings"), SCORES, published=paper)


def test_only_failed_claims_are_tried_and_only_under_readings_that_bear_on_them(run):
    found = [
        (each.outcome, {reading.says: again.outcome for reading, again in each.readings})
        for each in judge_claims(run)
    ]

    all_three = {"kindly": "holds", "harshly": "fails", "another B": "fails"}
    assert found == [
        ("holds", {}),  # although a stand-in beats A
        ("fails", all_three),
        ("fails", {"kindly": "holds", "harshly": "fails"}),
        ("fails", all_three),
    ]


def test_a_reading_is_judged_as_a_run_of_its_methods_alone(run, tmp_path):
    alone = made_up_run(tmp_path, table(T_ROWS).assign(C=95), published={"claims": CLAIMS})

    kindly = [each.readings[0][1].evidence for each in judge_claims(run)[1:]]

    assert kindly == [each.evidence for each in judge_claims(alone)[1:]]


def test_the_report_and_the_terminal_show_the_readings(run, cli):
    assert cli("report", run.folder, "--full").status == 0

    text, printed = page_text(run.folder), " ".join(cli("stats", run.folder, "--full").out.split())
    assert "2 It holds with: kindly." in cli("stats", run.folder).out
    for shown in (text, printed):
        assert "Of 3 other readings tried, it holds with: kindly." in shown
        assert "Step 2 loops." in shown
    assert "kindly C d1: 70.00 to 95.00 75.00 95.00 6 / 0" in text
    assert any("d6" in svg and svg.endswith("(%) A B C") for svg in page_pictures(run.folder))
    assert (run.folder / "report" / "f1-bars.pdf").exists()


def test_each_reading_is_set_against_the_papers_scores(tmp_path):
    tmp_path.joinpath("paper.csv").write_text("dataset,C\nd1,94\nd2,92\nd3,80\n")
    paper = {"tables": "paper.csv", "readings": READINGS}
    results = made_up_run(tmp_path, SCORES, published=paper)

    assert agreement_table(results, "accuracy").rows == [
        ["C", "ours", "15.33", "1 of 3"],  # 70, 70 and 80
        ["C", "kindly", "6.33", "1 of 3"],
        ["C", "harshly", "38.67", "0 of 3"],
    ]


def test_claims_and_tables_can_come_from_another_config(tmp_path):
    (tmp_path / "other").mkdir()
    table(T_ROWS).to_csv(tmp_path / "other" / "paper.csv")
    claim = {"says": "As printed.", "check": "figure", "methods": "A", "within": 0}
    paper = {"paper": "P", "tables": "paper.csv", "claims": claim}
    content = {"datasets": "iris", "methods": "knn", "published": paper}
    (tmp_path / "other" / "main.yaml").write_text(yaml.safe_dump(content))

    results = made_up_run(tmp_path, SCORES, published={"claims_of": "other/main"})

    assert results.config.published.paper == "P"
    assert [each.outcome for each in judge_claims(results)] == ["holds"]


@pytest.mark.parametrize(
    ("published", "message"),
    [
        ({"readings": {"says": "x", "use": {"A": "Z"}}}, "'Z' is not among the methods"),
        ({"readings": {"says": "x", "use": {"A": "a"}}}, "stands in for itself"),
        ({"readings": {"says": "x", "use": {"A": "B", "B": "A"}}}, "is a stand-in itself"),
        ({"figures": {"name": "Figure 1", "metric": "f2"}}, "has no metric 'f2'"),
        ({"claims_of": "noise"}, "lists no claims"),
        ({"claims_of": "tabel4"}, "did you mean 'table4'"),
    ],
)
def test_a_bad_entry_is_one_line_with_its_place(tmp_path, cli, published, message):
    path = write_config(tmp_path, ["iris"], ["A", "B"], published=published)

    done = cli("run", path, "--out", tmp_path / "out")

    assert done.status == 2 and done.err.count("\n") == 1
    assert message in done.err and "line" in done.err
