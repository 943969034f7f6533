import json
import shutil
import subprocess

import pytest

from rulekit.errors import InputError
from scripts.update_docs import ROOT, Blocks, pages, update
from tests.report.runs import made_up_run
from tests.stats.tables import T_ROWS, table


def block(request):
    return f"<!-- results: {request} -->\nstale\n<!-- /results -->\n"


@pytest.fixture
def root(tmp_path):
    claims = {"paper": "P", "claims": {"says": "A wins.", "check": "best", "methods": "A"}}
    results = made_up_run(tmp_path / "home", table(T_ROWS), published=claims)
    (tmp_path / "results").mkdir()
    results.folder.rename(tmp_path / "results" / "t")
    return tmp_path


def test_blocks_are_filled_and_the_rest_is_kept(root):
    blocks = map(block, ["summary", "run t", "verdict t", "table t accuracy-means", "picture t cd"])
    (root / "README.md").write_text("Before\n" + "Between\n".join(blocks))
    update(root)
    text = (root / "README.md").read_text()
    assert text.startswith("Before\n") and text.count("Between") == 4 and "stale" not in text
    assert "| P | trial | 1 | 0 | 0 |" in text and "| d6 | 80.00 | **90.00** | 70.00 |" in text
    assert "p = 0.0235" in text and "90.00(1)" in text
    assert "](docs/images/t-cd.svg)" in text and (root / "docs/images/t-cd.svg").exists()


def test_claims_and_means_have_blocks_of_their_own(root):
    (root / "README.md").write_text(block("claims t") + block("means t accuracy f1"))
    update(root)
    text = (root / "README.md").read_text()
    assert "- **Holds:** A wins." in text and "| A | 88.33 | 11.67 |" in text


@pytest.mark.parametrize(
    "text",
    [block("tabel t"), block("verdict u"), f"<!-- results: run t -->\nx\n{block('summary')}"],
)
def test_a_faulty_block_changes_nothing(root, text):
    (root / "README.md").write_text(text)
    with pytest.raises(InputError):
        update(root)
    assert (root / "README.md").read_text() == text


def rerun_here():
    """Whether `make table4` or its like has replaced the tables that came with the repository."""
    if shutil.which("git") and (ROOT / ".git").exists():
        changed = ["git", "diff", "--quiet", "HEAD", "--", "results"]
        return subprocess.run(changed, cwd=ROOT, check=False).returncode == 1
    manifests = (ROOT / "results").glob("*/manifest.json")
    return any(json.loads(path.read_bytes())["left_out"] for path in manifests)


def test_the_docs_show_what_results_holds():
    if rerun_here():
        pytest.skip("results/ differs from what was committed")
    blocks = Blocks(ROOT)
    for page in pages(ROOT):
        assert blocks.updated(page) == page.read_text("utf-8"), "run python -m scripts.update_docs"
    assert all(path.exists() for path in blocks.pictures)
