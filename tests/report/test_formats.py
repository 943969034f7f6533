"""Names stay text in every format, as real readers of those formats see them."""

import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from rulekit.experiment.report.writing import html_page
from rulekit.presentation.document import Document, Entry, ReportTable, Section, markdown_table
from rulekit.presentation.latex import latex_document, latex_table
from rulekit.presentation.terminal import sections_text, titled_table
from tests.browser import opened
from tests.report.pages import page_pictures, page_text
from tests.report.runs import AWKWARD


@pytest.fixture(params=["onecolumn", "twocolumn"])
def layout(request):
    return request.param


def pdflatex(folder, out, layout):
    """The text of all.tex once it is typeset, without spaces."""
    if not shutil.which("pdflatex") or not shutil.which("pdftotext"):
        pytest.skip("needs pdflatex and pdftotext")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", f"-output-directory={out}"]
    start = rf"\PassOptionsToClass{{{layout}}}{{article}}\input{{all.tex}}"
    log = subprocess.run(
        [*command, "-jobname=all", start], cwd=folder, capture_output=True, check=False
    )
    assert log.returncode == 0, log.stdout[-1000:]
    assert not re.search(rb"Overfull|Float too large|multiply defined", log.stdout)
    text = subprocess.check_output(["pdftotext", "-raw", out / "all.pdf", "-"], encoding="utf-8")
    return "".join(text.split())


def test_the_page_shows_each_name_as_typed(awkward):
    text = page_text(awkward)
    assert all(name in text for name in AWKWARD)
    assert "ValueError: <b>no</b> 100% luck" in text and "2 of 48 jobs failed." in text
    assert all(AWKWARD[0] in picture for picture in page_pictures(awkward))


def test_the_page_renders_without_errors_or_requests(awkward):
    with opened(awkward / "report.html", pictures=6) as page:
        assert page.locator("h1").inner_text() == AWKWARD[0]
        assert page.locator("h2").first.inner_text() == "Verdict"


def test_the_latex_compiles_and_prints_the_names(awkward, tmp_path, layout):
    text = pdflatex(awkward / "report", tmp_path, layout)
    assert all(name in text for name in (AWKWARD[0], AWKWARD[2], "50%&$x", "[U+51B3]", "-->"))


def test_a_long_wide_table_loses_no_cell_in_latex(tmp_path, layout):
    rows = [[f"[{r}]", *(Entry(f"{r}.{c}7", spread="1.25") for c in range(15))] for r in range(70)]
    signs = "".join(map(chr, [*range(33, 127), *range(161, 400), *range(945, 970)]))
    tex = latex_table(
        ReportTable(["data set", *(f"method {c}" for c in range(15))], rows), "scores"
    )
    tex += latex_table(
        ReportTable(["signs"], [[three] for three in re.findall("...", signs)]), "signs"
    )
    (tmp_path / "t.tex").write_text(tex, "utf-8")
    (tmp_path / "all.tex").write_text(latex_document("T", ["t"], []))
    text = pdflatex(tmp_path, tmp_path, layout)
    assert all(f"{r}.{c}7" in text for r in range(70) for c in range(15))
    assert text.count("±1.25") == 70 * 15 and "Table1:Continued" in text


def test_twelve_methods_stay_in_one_legible_table(tmp_path, layout):
    entry = Entry("100.00", spread="12.34", rank="10.5", mark="•")
    names = [f"effective-restrictions-{n}" for n in range(12)]
    tex = latex_table(
        ReportTable(["data set", *names], [["contraceptive", *[entry] * 12]] * 18), "a"
    )
    narrow = latex_table(ReportTable(["method", "rank"], [["knn", "1.5"]]), "b")
    assert tex.count(r"\begin{table*}") == narrow.count(r"\begin{table}") == 1
    (tmp_path / "t.tex").write_text(tex + narrow, "utf-8")
    (tmp_path / "all.tex").write_text(latex_document("T", ["t"], []))
    assert pdflatex(tmp_path, tmp_path, layout).count("100.00•") == 12 * 18
    boxes = subprocess.check_output(["pdftotext", "-bbox", tmp_path / "all.pdf", "-"], text=True)
    left, right = re.search(r'xMin="([\d.]+)".*xMax="([\d.]+)".*>contraceptive<', boxes).groups()
    full_size = 49.3  # points, in \footnotesize
    assert (float(right) - float(left)) / full_size > {"onecolumn": 0.65, "twocolumn": 0.9}[layout]


@pytest.mark.parametrize("name", [*AWKWARD, "# a", "1. b", "- c", "__init__", "a_b", "![x](y)"])
def test_markdown_renders_a_name_as_typed(name):
    text = markdown_table(ReportTable([name, "x"], [[name, Entry(name, bold=True)]], caption=name))
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    inlines = [token.children for token in tokens if token.type == "inline"]
    assert ["".join(t.content for t in inline) for inline in inlines] == [name, "x", *[name] * 3]
    assert {t.type for inline in inlines for t in inline} == {"text", "strong_open", "strong_close"}
    assert tokens[-1].type == "paragraph_close"


def test_latex_keeps_names_whole_and_editable():
    path = "data/" + "/".join(["a_long_folder"] * 4) + ".csv"
    rows = [["effective-restrictions", "catalogue", path, "0123456789ab", *"1234"]]
    headers = ["data set", "source", "target", "hash", "rows", "features", "classes", "splits"]

    tex = latex_table(ReportTable(headers, rows, names=4), "datasets")

    assert "effective-restrictions & catalogue &" in tex and "& 0123456789ab &" in tex
    assert r"data/\allowbreak{}a\_\allowbreak{}long" in tex and r"\penalty" not in tex


def test_a_wide_table_loses_no_column_on_paper_and_marks_touch_their_figures(tmp_path):
    names = [f"effective-restrictions-{n}" for n in range(14)]
    cells = [Entry(f"{n}.50", spread="1.25", rank="10.5", mark="•") for n in range(14)]
    table = ReportTable(["data set", *names], [["contraceptive", *cells]])
    page_file = tmp_path / "wide.html"
    page_file.write_bytes(html_page(Document("T", [], [Section("Scores", [table])])))

    with opened(page_file, pictures=0) as page:
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 700, "height": 1000})  # A4, less its margins
        headers = page.locator("thead th:visible").all()
        assert [th.inner_text() for th in headers if th.inner_text() != "data set"] == names
        boxes = [th.bounding_box() for th in headers]
        assert all(box["x"] + box["width"] <= 700 and box["height"] < 30 for box in boxes)
        assert page.locator("td:visible").first.inner_text().startswith("0.50•")
        page.emulate_media(media="screen")


def test_wide_letters_keep_the_columns_of_both_terminal_tables_in_line():
    table = ReportTable(["data set", "決定木"], [["iris", "95.3"]])

    plain = sections_text([Section("Scores", [table])], 80).splitlines()
    titled = [line.plain for line in titled_table("Scores", table, 80).renderables]

    assert plain == ["Scores", "  data set  決定木", "  iris        95.3"]
    assert titled == ["Scores", "data set  決定木", "-" * 16, "iris        95.3", ""]
