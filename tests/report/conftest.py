import numpy as np
import pytest

from rulekit.cli import exit_status
from rulekit.presentation import plotting
from tests.report.runs import AWKWARD, made_up_run
from tests.stats.tables import graded


@pytest.fixture
def quick_pdfs(monkeypatch):
    """Embedding TrueType fonts takes most of a report's time."""
    monkeypatch.setitem(plotting._STYLE, "pdf.fonttype", 3)


@pytest.fixture(scope="session")
def awkward(tmp_path_factory):
    """A reported run with every kind of section, in which each name means something to a format."""
    home = tmp_path_factory.mktemp("awkward")
    scores = graded(3, 8, step=1).set_axis(AWKWARD, axis=1).set_axis(AWKWARD[:3], axis=0)
    scores.iloc[:, :2].to_csv(home / "paper.csv", index_label="dataset")
    scores.iloc[2, 1] = np.nan
    claims = [{"says": name, "check": "best", "methods": name, "over": "most"} for name in AWKWARD]
    results = made_up_run(
        home,
        scores,
        wobble=2,
        rules={name: place**3 for place, name in enumerate(AWKWARD[:6])},
        curves={AWKWARD[0]: {1: 0, 2: 1, 5: -1}},
        name=AWKWARD[0],
        description=AWKWARD[1],
        control=AWKWARD[3],
        published={"paper": AWKWARD[2], "tables": "paper.csv", "claims": claims[:3]},
    )
    assert exit_status(["report", str(results.folder), "--also=quade,shaffer", "--full"]) == 0
    return results.folder
