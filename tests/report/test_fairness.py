"""Our own choices decide nothing about a paper: neither extra methods nor stand-in data."""

import json

import numpy as np
import pytest
from pytest import approx

from rulekit.experiment.config.claims import Claim, Published
from rulekit.experiment.report.claims import judge_claims
from rulekit.experiment.report.published_sections import evidence_text
from rulekit.experiment.results import Results
from tests.report.pages import page_text
from tests.report.runs import made_up_run, write_config
from tests.stats.tables import T_ROWS, table

HOLDS, FAILS, UNTESTABLE = "holds", "fails", "can't be tested here"
T_RANKS = approx({"A": 7 / 6, "B": 7 / 3, "C": 2.5})


@pytest.fixture(scope="module")
def with_extras(tmp_path_factory):
    """Table T, a method that beats it nearly throughout, and one that fails on a data set."""
    scores = table(T_ROWS).assign(ours=[95, 95, 95, 95, 90, 60], frail=[np.nan, *[50] * 5])
    claims = [
        {"says": "They differ.", "check": "methods-differ"},
        {"says": "A is best.", "check": "best", "methods": "A", "over": "most"},
        {"says": "Ours beats C.", "check": "significant", "methods": "ours", "against": "C"},
    ]
    paper = {"methods": ["a", "b", "c"], "claims": claims}
    return made_up_run(tmp_path_factory.mktemp("extras"), scores, control="A", published=paper)


def test_every_output_tests_the_papers_methods_alone(with_extras, cli, quick_pdfs):
    folder = with_extras.folder
    stored = json.loads((folder / "stats.json").read_text("utf-8"))
    assert cli("report", folder).status == 0

    assert stored == json.loads(cli("stats", folder, "--json").out)
    assert stored["average_ranks"] == T_RANKS and len(stored["datasets"]) == 6
    for text in (" ".join(cli("stats", folder).out.split()), page_text(folder)):
        assert "p = 0.0235" in text
        assert "ours 88.33 +0.00 4/1/1 frail 50.00 -38.00 0/0/5" in text
    assert "d2 90.00 ± 0.00 (1) 80.00 ± 0.00 (2) 70.00 ± 0.00 (3) 95.00 ± 0.00 50.00" in text
    assert "mean rank 1.167 2.333 2.500 - -" in text


def test_an_extra_enters_only_a_claim_that_names_it(with_extras):
    differ, best, ours = judge_claims(with_extras)

    assert "F = 5.588" in differ.evidence and best.outcome == HOLDS
    assert "(mean rank 1.583 against 3.333, CD = 1.784)" in ours.evidence


@pytest.mark.parametrize(
    ("flags", "ranked"),
    [
        (["--methods", "A,ours"], ["A", "ours"]),
        (["--control", "ours"], ["A", "B", "C", "ours"]),
        (["--datasets", "d2,d3,d4"], ["A", "B", "C"]),
        (["other.csv"], ["A", "B", "C", "D"]),
        (["other.csv", "--methods", "ours,D"], ["ours", "D"]),
    ],
)
def test_only_naming_an_extra_ranks_it(with_extras, cli, tmp_path, monkeypatch, flags, ranked):
    monkeypatch.chdir(tmp_path)
    table(T_ROWS)[["A"]].set_axis(["D"], axis=1).to_csv("other.csv")

    assert json.loads(cli("stats", with_extras.folder, *flags, "--json").out)["methods"] == ranked


def test_a_readings_stand_in_is_an_extra_by_default(tmp_path):
    paper = {"readings": {"says": "kindly", "use": {"C": "high"}}}
    results = made_up_run(tmp_path, table(T_ROWS).assign(high=95), published=paper)

    assert dict(results.compare().average_ranks) == T_RANKS


# In table T, A wins on d1 to d5, and B on d6.
@pytest.mark.parametrize(
    ("claim", "stand_ins", "outcome", "seen"),
    [
        ({"methods": "A", "over": "each"}, ["d6"], UNTESTABLE, FAILS),
        ({"methods": "A", "over": "each"}, ["d1"], FAILS, FAILS),
        ({"methods": "A", "against": "C", "over": "each"}, ["d1"], UNTESTABLE, HOLDS),
        ({"methods": "A", "over": "most"}, ["d1"], HOLDS, HOLDS),
        ({"methods": "A", "over": "most"}, ["d1", "d2"], UNTESTABLE, HOLDS),
        ({"methods": "A"}, ["d1", "d2"], HOLDS, HOLDS),
        ({"methods": "A"}, ["d1", "d2", "d3", "d4", "d5"], UNTESTABLE, HOLDS),
        ({"methods": "B", "datasets": "d1"}, ["d1"], UNTESTABLE, FAILS),
        ({"methods": "B", "datasets": "d1"}, ["d2"], FAILS, FAILS),
        ({"check": "no-winner", "methods": ["A", "B"]}, ["d1"], HOLDS, HOLDS),
        ({"check": "no-winner", "methods": ["A", "B"]}, ["d6"], UNTESTABLE, HOLDS),
        ({"check": "no-winner", "methods": ["A", "C"]}, ["d6"], UNTESTABLE, FAILS),
        ({"check": "methods-differ"}, ["d1"], UNTESTABLE, HOLDS),
    ],
)
def test_stand_in_data_alone_decide_nothing(with_extras, claim, stand_ins, outcome, seen):
    results = Results(with_extras.folder)
    claims = [Claim(**{"says": "So.", "check": "best"} | claim)]
    paper = Published(methods=["A", "B", "C"], claims=claims, stand_in_data=stand_ins)
    results.manifest.config = results.config.model_copy(update={"published": paper})

    (judgement,) = judge_claims(results)

    assert (judgement.outcome, judgement.seen) == (outcome, seen)
    assert (f"with them it {seen}" in evidence_text(judgement)) == (outcome == UNTESTABLE)


def test_the_nearest_reading_gives_its_figure(tmp_path, cli):
    scores = table(T_ROWS).assign(near=87, nearish=80, far=50)
    readings = [{"says": name, "use": {"C": name}} for name in ("far", "near", "nearish")]
    claim = {"says": "C beats A.", "check": "best", "methods": "C", "against": "A"}
    results = made_up_run(tmp_path, scores, published={"claims": claim, "readings": readings})

    for flags in ([], ["--full"]):
        text = " ".join(cli("stats", results.folder, *flags).out.split())
        assert "nearest with: near. Accuracy (%), mean of 6 data sets: C 87.00 against A" in text


@pytest.mark.parametrize(
    ("published", "message"),
    [
        ({"methods": ["A", "Z"]}, "'Z' is not among the methods"),
        ({"stand_in_data": "irs"}, "did you mean 'iris'"),
        ({"methods": ["A", "B"], "readings": {"says": "x", "use": {"A": "B"}}}, "leave it out"),
        ({"methods": "A", "claims": {"says": "x", "check": "best", "methods": "A"}}, "no method"),
    ],
)
def test_a_bad_list_is_one_line_with_its_place(tmp_path, cli, published, message):
    path = write_config(tmp_path, ["iris"], ["A", "B"], published=published)

    done = cli("run", path, "--out", tmp_path / "out")

    assert done.status == 2 and done.err.count("\n") == 1
    assert message in done.err and "line" in done.err
