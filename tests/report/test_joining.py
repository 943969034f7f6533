"""Several runs and files enter one set of tests, and say where they come from."""

import json

import pytest

from rulekit.stats import compare_methods
from tests.report.pages import page_text
from tests.report.runs import made_up_run
from tests.stats.tables import T_ROWS, table

SCORES = table(T_ROWS).astype(float)
pytestmark = pytest.mark.usefixtures("quick_pdfs")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return made_up_run(tmp_path_factory.mktemp("run"), SCORES[["A", "B"]], control="A").folder


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def saved(scores, name="paper.csv"):
        scores.to_csv(name)
        return name

    return saved


@pytest.mark.parametrize("factor", [1, 0.01])
def test_a_published_column_joins_by_name_not_by_position(cli, run, saved, factor):
    paper = (factor * SCORES[["C"]][::-1]).rename(index=lambda name: f"D-{name[1:]}")
    stored = json.loads(cli("stats", run, saved(paper), "--json").out)
    expected = compare_methods(SCORES, metric="accuracy", control="A").to_dict()
    assert stored | {"notes": 0, "sources": 0} == expected | {"notes": 0, "sources": 0}
    assert [(s["methods"], s["other_folds"]) for s in stored["sources"]] == [
        (["A", "B"], []),
        (["C"], None),
    ]
    notes = " ".join(stored["notes"])
    assert "From paper.csv: C. Its folds" in notes and ("fractions" in notes) == (factor < 1)


def test_a_data_set_that_one_side_lacks_is_left_out_and_named(cli, run, saved):
    stored = json.loads(cli("stats", run, saved(SCORES[["C"]][1:]), "--json").out)
    assert stored["left_out"]["datasets"] == [{"dataset": "d1", "methods": ["C"]}]


def test_a_clash_of_names_is_refused_and_its_advice_works(cli, run, saved):
    done = cli("stats", run, saved(SCORES.rename(columns=str.lower)))
    assert done.status == 2 and "'A', 'B' too" in done.err and "paper=paper.csv" in done.err
    stored = json.loads(cli("stats", run, "paper=paper.csv", "--json").out)
    assert stored["methods"] == ["A", "B", "a (paper)", "b (paper)", "c (paper)"]


def test_what_cannot_stand_side_by_side_is_refused(cli, run, saved):
    other = SCORES[["C"]]
    for paths, message in [
        ([run, saved(other.rename(index="x{}".format), "x.csv")], "none of its data sets"),
        ([run, saved(other, "rmse.csv")], "holds rmse, but accuracy is compared"),
        ([saved(SCORES[["A"]], "a.csv"), saved(other / 100, "c.csv")], "in one unit"),
        ([run, saved(other), "--lower-is-better"], "drop --lower-is-better"),
        ([run, "paper=nowhere.csv"], "nowhere.csv: no such file"),
    ]:
        done = cli("stats", *paths)
        assert done.status == 2 and message in done.err and done.err.count("\n") == 1


def test_runs_say_whether_they_share_folds_and_data(cli, run, tmp_path):
    def note(name, scores, **keys):
        other = made_up_run(tmp_path / name, scores, **keys).folder
        return json.loads(cli("stats", run, other, "--json").out)["notes"][1]

    assert "the same data and folds" in note("same", SCORES[["C"]])
    assert "other folds" in note("seed", SCORES[["C"]], cv={"folds": 2, "seed": 1})
    # The made-up files differ by their place in the list.
    assert note("data", SCORES[["C"]].iloc[[1, 0, 2, 3, 4, 5]]).endswith("for d2, d1.")


@pytest.mark.parametrize(("seed", "paired"), [(0, True), (1, False)])
def test_one_data_set_gets_a_t_test_only_on_shared_folds(cli, tmp_path, seed, paired):
    first = made_up_run(tmp_path / "a", SCORES[["A"]][:1], wobble=1).folder
    second = made_up_run(tmp_path / "b", SCORES[["B"]][:1], cv={"folds": 2, "seed": seed}).folder
    stored = json.loads(cli("stats", first, second, "--json").out)
    assert bool(stored["corrected_t_test"]) == paired


def test_the_report_marks_the_foreign_columns(cli, run, saved, tmp_path):
    assert cli("report", run, saved(SCORES[["C"]]), "--out", "both.html", "--full").status == 0
    lines = (tmp_path / "both" / "accuracy.md").read_text("utf-8").splitlines()
    assert lines[0] == "| data set | A | B | C† |"
    assert lines[2] == "| d1 | **90.00** ± 0.00 (1) | 80.00 ± 0.00 (2) | 70.00 (3) |"
    assert "both/accuracy.tex" in (tmp_path / "both.html").read_text("utf-8")


def test_a_plain_csv_gets_a_report(cli, saved, tmp_path):
    flags = "--lower-is-better", "--control", "A", "--full"
    assert cli("report", saved(100 - SCORES, "t.csv"), *flags).status == 0
    text = page_text(tmp_path / "t-report")
    assert "(CD = 1.294), A is better than C." in text and "†" not in text
    # By hand: the rank sums are 7, 14 and 15, and A loses to B by one of the three smallest gaps.
    friedman, wilcoxon = (
        (tmp_path / "t-report" / "report" / name).read_text()
        for name in ("friedman.tex", "wilcoxon.tex")
    )
    assert "& 6.333 & 2 & 0.0421" in friedman and "F & 5.588 & 2, 10 & 0.0235" in friedman
    assert "Bonferroni-Dunn CD & 1.294" in friedman and "Nemenyi CD & 1.353" in friedman
    assert "B & A & 1/0/5 & 2.0 & 19.0 & 0.125" in wilcoxon
