"""On table T, the terminal, the JSON, the diagram and the page tell one story."""

import json
import re

import pytest
from pytest import approx

from tests.report.pages import page_pictures, page_text, svg_text
from tests.report.runs import made_up_run
from tests.stats.tables import T_ROWS, table

pytestmark = pytest.mark.usefixtures("quick_pdfs")


def outputs(cli, home, scores, *flags, lower_is_better=False):
    """The two texts, the JSON and the two diagrams: from a CSV, and from a results folder."""
    task = "regression" if lower_is_better else "classification"
    folder = made_up_run(home, scores, task=task).folder
    scores.to_csv(home / "t.csv")
    stats = ["stats", home / "t.csv", *flags, *["--lower-is-better"] * lower_is_better]
    _, text, caption = cli(*stats, "--plot", home / "t.svg")
    assert cli("report", folder, *flags).status == 0
    texts = [" ".join(text.split()), page_text(folder)]
    on_the_page = re.search(r"Mean ranks by the .*? report/cd.pdf", texts[1])[0]
    diagrams = [
        f"{svg_text((home / 't.svg').read_bytes())} {caption}",
        f"{page_pictures(folder)[0]} {on_the_page}",
    ]
    stored, of_folder = (
        json.loads(cli(*c, "--json").out) for c in (stats, ["stats", folder, *flags])
    )
    assert stored | {"metric": ""} == of_folder | {"metric": ""}
    return texts, stored, diagrams


@pytest.mark.parametrize(
    ("columns", "lower_is_better", "alpha", "cd", "worse"),
    [
        ("ABC", False, 0.05, "1.294", ["C"]),
        ("ABC", True, 0.05, "1.294", ["C"]),
        ("CAB", False, 0.05, "1.294", ["C"]),
        ("ABC", False, 0.1, "1.132", ["B", "C"]),
    ],
)
def test_all_name_the_same_methods(cli, tmp_path, columns, lower_is_better, alpha, cd, worse):
    scores = (100 - table(T_ROWS) if lower_is_better else table(T_ROWS))[list(columns)]
    flags = ["--control", "A", "--alpha", alpha]
    texts, stored, diagrams = outputs(
        cli, tmp_path, scores, *flags, lower_is_better=lower_is_better
    )
    ranks, named = {"A": 1.167, "B": 2.333, "C": 2.5}, " and ".join(worse)

    assert stored["average_ranks"] == approx(ranks, abs=5e-4)
    assert stored["bonferroni_dunn"]["critical_difference"] == approx(float(cd), abs=5e-4)
    assert sorted(stored["bonferroni_dunn"]["different"]) == worse and stored["alpha"] == alpha
    for text in texts:
        assert "chi-square = 6.333 on 2 df, p = 0.0421" in text
        assert re.search(r"F = 5\.588 [^=]*, p = 0\.0235", text)
        assert f"(CD = {cd}), A is better than {named}." in text
        assert set(re.findall(r"alpha = ([\d.]*\d)", text)) == {str(alpha)}
        assert all(f"{method} {rank:.3f}" in text for method, rank in ranks.items())
    for diagram in diagrams:
        assert f"different from the control: {named}." in diagram
        assert f"CD = {cd}" in diagram and f"α = {alpha}." in diagram
        assert all(f"{method} ({rank:.3f})" in diagram for method, rank in ranks.items())


def test_with_a_tie_all_show_one_p_value(cli, tmp_path):
    texts, stored, diagrams = outputs(cli, tmp_path, table([*T_ROWS, [80, 80, 70]]))
    # By hand: the rank sums are 8.5, 15.5 and 18, so chi-square is 97/14 and p is exp(-97/28).
    assert stored["friedman"]["p_value"] == approx(0.031296, abs=1e-6)
    for text in texts:
        assert re.findall(r"Friedman: [^,]*, p = ([\d.]*\d)", text) == ["0.0313"]
        shown = set(re.findall(r"Iman-Davenport.{1,60}?p = ([\d.]*\d)", text))
        assert shown == {f"{stored['iman_davenport']['p_value']:.3g}"}
    assert "d7 80.00 ± 0.00 (1.5) 80.00 ± 0.00 (1.5) 70.00 ± 0.00 (3)" in texts[1]
    assert all("A (1.214)" in diagram and "B (2.214)" in diagram for diagram in diagrams)
