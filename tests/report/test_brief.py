"""By default, `stats` and `report` give what a reader needs and no more."""

from pathlib import Path

import pytest

from rulekit.experiment.results import Results, find_results
from tests.report.runs import made_up_run
from tests.stats.tables import T_ROWS, table

RESULTS = Path(__file__).parents[2] / "results"


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def test_all_shipped_experiments_fit_one_screen_with_the_papers_first(cli):
    lines = cli("stats", RESULTS).out.splitlines()

    has_paper = {each.name: bool(each.config.published) for each in find_results(RESULTS)}
    shown = [name for line in lines if (name := line.partition(":")[0]) in has_paper]
    assert len(lines) <= 40 and max(map(len, lines)) <= 80
    assert shown == sorted(shown, key=has_paper.get, reverse=True) and set(shown) == set(has_paper)


def test_table4_opens_with_its_verdict_and_lists_every_claim(cli):
    brief, full = (cli("stats", RESULTS / "table4", *flags).out for flags in ([], ["--full"]))

    assert len(brief.splitlines()) <= 70 and brief.splitlines()[2] == "Verdict"
    for claim in Results(RESULTS / "table4").config.published.claims:
        assert claim.says in " ".join(brief.split())
    assert "Wilcoxon p" in full and "apart cell by cell" in full


def test_a_report_writes_an_articles_files_and_names_only_those(tmp_path, cli, quick_pdfs):
    folder = made_up_run(tmp_path, table(T_ROWS)).folder

    assert cli("report", folder).status == 0

    tables = ["accuracy", "accuracy-means", "ranks", "tests", "settings", "datasets"]
    written = {path.name for path in (folder / "report").iterdir()}
    assert written == {"all.tex", "cd.pdf", *(f"{name}.tex" for name in tables)}
    assert (folder / "report.html").read_text("utf-8").count('class="files"') == len(written) - 1
