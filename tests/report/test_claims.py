"""Each verdict is worked out from the scores, and changes when they do."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from rulekit.data import shipped
from rulekit.experiment.config.claims import Claim
from rulekit.experiment.config.file import read_config
from rulekit.experiment.report.claims import judge_claims
from rulekit.experiment.results import Results
from tests.report.pages import page_text
from tests.report.runs import made_up_run, write_config, write_scores
from tests.stats.tables import T_ROWS, published, table

HOLDS, FAILS, UNTESTABLE = "holds", "fails", "can't be tested here"
CURVES = {"A": {1: 1, 2: 0, 10: -1}, "B": {10: -9, 2: 18, 1: -9}}
SEARCH = [{"clusters": 2, "cost": 0.5}, {"clusters": 3, "cost": 0.2}, {"clusters": 4, "cost": 0.3}]


def judged(results, level=0.05, **keys):
    """One claim, with its names spelt as in the run, and the command's alpha at `level`."""
    claim = Claim(says="So it is.", **keys)
    paper = results.config.published.model_copy(update={"claims": [claim]})
    results.manifest.config = results.config.model_copy(update={"published": paper})
    (judgement,) = judge_claims(results, level)
    return judgement


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Table T, whose means are 88.33, 76.67 and 75. The paper's A is 4 off, up and down."""
    home = tmp_path_factory.mktemp("claims")
    paper = table(T_ROWS).assign(A=lambda scores: scores["A"] + [4, -4] * 3)
    paper.to_csv(home / "paper.csv")
    keys = {"published": {"tables": "paper.csv"}, "curves": CURVES, "search": SEARCH}
    return made_up_run(home, table(T_ROWS), rules={"A": 10, "B": 100, "C": 100}, **keys)


@pytest.fixture(scope="module")
def run_with_a_gap(tmp_path_factory):
    scores = table(T_ROWS).astype(float)
    scores.loc["d6", "A"] = np.nan
    return made_up_run(tmp_path_factory.mktemp("gap"), scores, published={"paper": "X"})


@pytest.mark.parametrize(
    ("claim", "true", "false"),
    [
        ({"check": "figure", "methods": "C", "value": 77}, {"within": 2}, {"within": 1.9}),
        # Gaps of +4 and -4 do not cancel.
        ({"check": "figure", "methods": "A"}, {"within": 4}, {"within": 3.9}),
        ({"check": "figure", "within": 0}, {"methods": ["B", "C"]}, {"methods": ["A", "B"]}),
        # On 100 rows, 50% has a standard error of 5 points.
        (
            {"check": "figure", "methods": "C", "value": 50},
            {"within": "5 se"},
            {"within": "4.9 se"},
        ),
        (
            {"check": "figure", "methods": "B", "metric": "rules", "value": 80},
            {"within": "25%"},
            {"within": "24%"},
        ),
        ({"check": "at-most", "methods": "A", "metric": "rules"}, {"value": 10}, {"value": 9}),
        ({"check": "order"}, {"methods": ["A", "B", "C"]}, {"methods": ["A", "C", "B"]}),
        ({"check": "order", "metric": "rules"}, {"methods": ["A", "B"]}, {"methods": ["B", "C"]}),
        ({"check": "best", "methods": "A"}, {"over": "most"}, {"over": "each"}),
        ({"check": "best", "over": "each"}, {"methods": ["A", "B"]}, {"methods": ["A", "C"]}),
        ({"check": "best", "methods": "B"}, {"datasets": "d6"}, {}),
        ({"check": "best", "methods": "B"}, {"sweep": "best"}, {"sweep": "mean"}),
        ({"check": "best", "methods": "B", "against": "C"}, {}, {"over": "most"}),  # 3 of 6
        ({"check": "best", "methods": "A", "metric": "rules"}, {"by": "89%"}, {"by": "90%"}),
        ({"check": "worst", "methods": "C"}, {}, {"metric": "f1"}),
        ({"check": "worst", "methods": "B", "metric": "rules"}, {"against": "A"}, {}),  # a tie
        ({"check": "similar", "methods": "B", "within": 2}, {"against": "C"}, {}),
        ({"check": "similar", "methods": "C", "against": "B"}, {"within": 1.7}, {"within": 1.6}),
        # A spans 2 points, and B 27.
        ({"check": "flatter"}, {"methods": "A", "against": "B"}, {"methods": "B", "against": "A"}),
        ({"check": "no-winner"}, {"methods": ["A", "B"]}, {"methods": ["A", "C"]}),
        ({"check": "methods-differ"}, {}, {"alpha": 0.02}),
        ({"check": "significant", "methods": "A"}, {"against": "C"}, {"against": "B"}),
        ({"check": "significant", "methods": "A"}, {"alpha": 0.1}, {}),
        ({"check": "significant", "against": "A", "methods": "C"}, {"metric": "f1"}, {}),
        ({"check": "not-significant", "methods": "C"}, {"against": "B"}, {"against": "A"}),
        ({"check": "flat", "methods": "A"}, {"within": 2}, {"within": 1.9}),
        ({"check": "falls"}, {"methods": "A"}, {"methods": ["A", "B"]}),
        ({"methods": "C", "search": "cost"}, {"check": "falls"}, {"check": "rises"}),
        ({"check": "highest-at", "value": 2}, {"methods": "B"}, {"methods": "A"}),
        ({"check": "lowest-at", "methods": "C", "search": "cost"}, {"value": 3}, {"value": 4}),
    ],
)
def test_each_check_can_hold_and_can_fail(run, claim, true, false):
    assert judged(run, **claim | true).outcome == HOLDS
    assert judged(run, **claim | false).outcome == FAILS


def test_evidence_gives_the_figures(run):
    evidence = judged(run, check="best", methods="A", over="each").evidence
    assert "true on 5 of 6 data sets, 6 needed. Not on d6: A 80.00 against B 90.00." in evidence
    evidence = judged(run, check="significant", methods="A", against="C").evidence
    assert "A is better than C (mean rank 1.167 against 2.500, CD = 1.294)" in evidence


def test_a_claims_own_level_outranks_the_commands(run):
    assert [judged(run, a, check="methods-differ").outcome for a in (0.05, 0.01)] == [HOLDS, FAILS]
    assert judged(run, 0.01, check="methods-differ", alpha=0.05).outcome == HOLDS


@pytest.mark.parametrize(
    ("claim", "outcome"),
    [
        ({"check": "best", "methods": "A"}, UNTESTABLE),
        ({"check": "best", "methods": "A", "over": "each"}, UNTESTABLE),
        ({"check": "best", "methods": "A", "over": "most"}, HOLDS),
        ({"check": "best", "methods": "B", "over": "each"}, FAILS),
        ({"check": "best", "methods": "B", "against": "C"}, HOLDS),
        ({"check": "no-winner", "methods": ["A", "B"]}, UNTESTABLE),
        ({"check": "significant", "methods": "A"}, UNTESTABLE),
        ({"check": "at-most", "methods": "B", "metric": "rules", "value": 5}, UNTESTABLE),
        ({"check": "at-most", "methods": "B", "metric": "leaves", "value": 5}, UNTESTABLE),
        ({"check": "falls", "methods": "B", "search": "cost"}, UNTESTABLE),
        ({"check": "untestable", "note": "No data."}, UNTESTABLE),
    ],
)
def test_a_missing_score_never_decides(run_with_a_gap, claim, outcome):
    assert judged(run_with_a_gap, **claim).outcome == outcome


def test_a_point_or_column_that_the_curve_lacks_is_named(run):
    assert "no point at 7" in judged(run, check="lowest-at", methods="A", value=7).evidence
    assert "did you mean 'cost'" in judged(run, check="falls", methods="A", search="cots").evidence


def test_means_go_on_without_an_optional_data_set_and_say_so(tmp_path, cli):
    keys = {"datasets": ["iris", {"name": "thyroid", "optional": True}], "methods": ["knn", "c45"]}
    path = write_config(tmp_path, [], [], published={"tables": "table4.csv"}, **keys)
    results = write_scores(path, pd.DataFrame({"knn": [94], "c45": [90]}, ["iris"]))
    mean = judged(results, check="best", methods="knn")
    assert mean.outcome == HOLDS and "(without thyroid)" in mean.evidence
    assert judged(results, check="best", methods="knn", over="each").outcome == UNTESTABLE
    assert judged(results, check="best", methods="knn", datasets="thyroid").outcome == UNTESTABLE
    assert cli("report", results.folder).status == 0
    assert "thyroid 93.89 - 99.63 - mean 94.00 94.00 96.00 90.00" in page_text(results.folder)


def test_on_one_data_set_the_t_test_decides(tmp_path):
    keys = {"cv": {"folds": 10}, "published": {"paper": "X"}}
    results = made_up_run(tmp_path, table([[90, 70, 89.9]]), wobble=2, **keys)
    assert judged(results, check="significant", methods="A", against="B").outcome == HOLDS
    assert judged(results, check="significant", methods="A", against="C").outcome == FAILS
    assert judged(results, check="methods-differ").outcome == UNTESTABLE


def test_the_papers_own_figures_bear_out_its_claims_until_they_are_changed(tmp_path, cli):
    shipped_claims = read_config("table4").config.plain()["published"]
    scores = published("table4")
    results = made_up_run(tmp_path / "home", scores, published=shipped_claims)
    folder = shutil.move(results.folder, tmp_path / "moved")
    shutil.rmtree(tmp_path / "home")
    about_accuracy = slice(9)
    before = [each.outcome for each in judge_claims(Results(folder))[about_accuracy]]
    assert before == [HOLDS] * 9
    assert "[holds] CBRBCS scores as in Table 4." in cli("stats", folder).out

    scores.assign(cbrbcs=scores["cbrbcs"] - 10).to_csv(folder / "accuracy.csv")

    after = [each.outcome for each in judge_claims(Results(folder))[about_accuracy]]
    assert after == [FAILS, HOLDS, HOLDS, HOLDS, HOLDS, FAILS, FAILS, FAILS, HOLDS]
    text = cli("stats", folder).out
    assert "[fails] CBRBCS scores as in Table 4." in text
    assert "cbrbcs 83.71 73.71 10.00" in " ".join(text.split())
    stored = json.loads((folder / "manifest.json").read_text("utf-8"))["published"]
    assert stored["accuracy"]["cbrbcs"]["vowel"] == approx(92.10)


@pytest.mark.parametrize("path", sorted(shipped.CONFIGS.glob("*.yaml")), ids=lambda p: p.stem)
def test_shipped_tolerances_follow_one_rule(path):
    paper = read_config(path).config.published
    for claim in paper.claims if paper else ():
        assert claim.within in (None, "10%" if claim.metric else "2 se")
