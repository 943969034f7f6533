"""The text, the JSON and the diagram tell one story."""

import re
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from pytest import approx
from rich.cells import cell_len

from rulekit.errors import InputError
from rulekit.experiment.report.comparison_figures import cd_caption, cd_diagram
from rulekit.experiment.report.stats_text import stats_text
from rulekit.experiment.report.verdict import verdict_sentences
from rulekit.presentation.plotting import figure_bytes, missing_letters, save_figure
from rulekit.stats import compare_methods
from tests.stats.tables import ONLY_POST_HOC_REJECTS, T_ROWS, graded, one_data_set, published, table

ODD_NAMES = ["$5 or $10", "[bold]x[/] :smile:", "<b>&amp;", "\\alpha_1", "a\x1b[31m\nb", "决策树"]
LONG_NAMES = [f"sklearn.ensemble.HistGradientBoostingClassifier{number}" for number in range(4)]
GAPS = np.array([2, 1, -1, 3, 2, 0, 4, 1, 2, 1])

CASES = {
    "control": {"scores": published("table4"), "control": "cbrbcs"},
    "all pairs": {"scores": published("table4")},
    "two": {"scores": graded(12, 2, step=2)},
    "twenty": {"scores": graded(30, 20)},
    "ruler beyond the axis": {"scores": graded(2, 3, step=9), "alpha": 0.001},
    "long names": {"scores": graded(9, 4, step=1).set_axis(LONG_NAMES, axis=1)},
    "odd names": {"scores": graded(9, 6, step=1).set_axis(ODD_NAMES, axis=1)},
    "all tied": {"scores": table([[1, 1, 1]] * 3), "control": "B"},
}
UNDRAWABLE = {
    "one method": {"scores": table([[1], [2]])},
    "one data set": {"scores": table([[1, 2]])},
    "folds": one_data_set(A=80 + 2 * GAPS, B=[80] * 10, C=[79] * 10),
    "nothing complete": {"scores": table([[1, None], [None, 1]])},
}


def verdict(scores, **options):
    return " ".join(verdict_sentences(compare_methods(scores, **options)))


def lines(figure, label):
    return [line.get_xydata() for line in figure.axes[0].lines if line.get_label() == label]


def texts(figure, label):
    found = [text for text in figure.axes[0].texts if text.get_label() == label]
    return [" ".join(text.get_text().split()) for text in found]


def spanned(line, comparison):
    start, end = line[:, 0]
    return [m for m in comparison.order if start <= comparison.average_ranks[m] <= end]


@pytest.mark.parametrize("case", CASES | UNDRAWABLE)
def test_text_fits_80_columns_and_opens_with_the_verdict(case):
    comparison = compare_methods(**(CASES | UNDRAWABLE)[case])
    text = stats_text(comparison)
    assert max(map(cell_len, text.splitlines())) <= 80
    assert not re.search(r"\x1b|…|nan|None", text)
    verdict = " ".join(["Verdict", *verdict_sentences(comparison)])
    assert text.split("\n\n")[1].split()[:5] == verdict.split()[:5]


@pytest.mark.parametrize("width", [60, 80])
@pytest.mark.parametrize("control", [None, "effective-restrictions"])
def test_no_name_is_broken_across_lines(width, control):
    names = ["effective-restrictions", "effective-restrictions+quickreduct", "cbrbcs-refined"]
    scores = table(T_ROWS).set_axis(names, axis=1)
    text = stats_text(compare_methods(scores, control=control, also="shaffer"), width)
    pieces = re.findall(r"[\w+-]*(?:effect|ictions|duct|cbrb|fined)[\w+-]*", text)
    assert set(pieces) == set(names) and max(map(len, text.splitlines())) <= width


def test_text_gives_the_papers_figures():
    text = stats_text(compare_methods(**CASES["control"]))
    assert "F = 4.990 on 5 and 95 df (critical 2.310), p = 0.000422" in text
    assert "(CD = 1.524), cbrbcs is better than frbcs." in text
    assert re.search(r"frbcs +\+1\.950\* +3\.296 +0\.00490\* +2/0/18 ", text)


def test_names_are_not_markup():
    text = stats_text(compare_methods(**CASES["odd names"]))
    assert all(f"\n  {name} " in text for name in ODD_NAMES[:4])


@pytest.mark.parametrize("columns", ["ABC", "CAB"])
@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.parametrize(
    ("alpha", "cd", "worse"), [(0.05, "1.294", ["C"]), (0.1, "1.132", ["B", "C"])]
)
def test_all_outputs_name_the_same_methods(columns, lower_is_better, alpha, cd, worse):
    scores = (100 - table(T_ROWS) if lower_is_better else table(T_ROWS))[list(columns)]
    comparison = compare_methods(scores, control="A", alpha=alpha, lower_is_better=lower_is_better)
    text, figure = stats_text(comparison), cd_diagram(comparison)
    caption, (interval,) = cd_caption(comparison), lines(figure, "interval")

    assert sorted(comparison.to_dict()["bonferroni_dunn"]["different"]) == worse
    assert f"(CD = {cd}), A is better than {' and '.join(worse)}." in text
    assert caption.endswith(f"control: {' and '.join(worse)}.")
    assert sorted(set(columns) - set(spanned(interval, comparison))) == worse
    assert interval[:, 0] == approx([1, 7 / 6 + float(cd)], abs=5e-4)
    assert sorted(texts(figure, "method")) == ["A (1.167)", "B (2.333)", "C (2.500)"]
    assert f"alpha = {alpha}" in text and f"α = {alpha}." in caption
    stated = f"{'lower' if lower_is_better else 'higher'} is better"
    assert stated in text and stated in caption
    assert not lines(figure, "clique")
    assert not any("data sets" in text.get_text() for text in figure.axes[0].texts)


def test_with_ties_text_and_json_show_the_same_p():
    comparison = compare_methods(table([*T_ROWS, [80, 80, 70]]))
    shown = re.findall(r"(?:Friedman|Iman-Davenport).* p = ([\d.]+\d)", stats_text(comparison))
    stored = comparison.to_dict()
    expected = [
        stored[test]["p_value"] for test in ("iman_davenport", "friedman", "iman_davenport")
    ]
    assert list(map(float, shown)) == approx(expected, rel=5e-3)


@pytest.mark.parametrize("control", [None, "A"])
def test_no_winner_is_named_unless_the_overall_test_rejects(control):
    comparison = compare_methods(table(ONLY_POST_HOC_REJECTS), control=control)
    text = stats_text(comparison)
    assert "better than" not in text and "*" not in text
    figure = cd_diagram(comparison)
    assert [spanned(bar, comparison) for bar in lines(figure, "clique")] == [list(comparison.order)]
    assert not lines(figure, "interval")


def test_verdicts_in_words():
    assert "A and B are better than C." in verdict(table([[3, 3, 1]] * 9), control="C")
    assert "does separate A from B." in verdict(table(T_ROWS), control="A")
    assert "no method was shown to differ from B." in verdict(table(T_ROWS), control="B")
    assert "no difference was shown between any two methods." in verdict(table(T_ROWS))
    assert verdict(table([[1, 2]] * 6)).endswith("alpha = 0.05), B is better than A.")
    assert "not make them equivalent" in verdict(table([[1, 2]] * 5))
    assert "A is better than B and C." in verdict(**UNDRAWABLE["folds"])
    assert "cannot judge 1 pair" in verdict(**UNDRAWABLE["folds"])
    in_order = table([list(range(20, 0, -1))] * 20)
    assert "A is better than H and the 12 methods ranked after it." in verdict(in_order)


def test_nemenyi_diagram_has_a_ruler_and_wilcoxons_lists_what_bars_cannot_show():
    comparison = compare_methods(published("table4"))
    nemenyi, wilcoxon = cd_diagram(comparison), cd_diagram(comparison, "wilcoxon")
    best = ["svm", "c45", "brbcs", "cbrbcs", "knn"]
    assert np.ptp(lines(nemenyi, "ruler")[0][:, 0]) == approx(1.6859, abs=1e-4)
    assert [spanned(bar, comparison) for bar in lines(nemenyi, "clique")] == [best]
    bars = lines(wilcoxon, "clique")
    assert [spanned(bar, comparison) for bar in bars] == [best, ["knn", "frbcs"]]
    assert not lines(wilcoxon, "ruler")
    assert cd_caption(comparison, "wilcoxon").endswith("no bar joins them: svm and frbcs.")


@pytest.mark.parametrize("case", CASES)
@pytest.mark.filterwarnings("ignore:Glyph")
def test_nothing_in_the_diagram_overlaps_or_is_cut_off(case):
    figure = cd_diagram(compare_methods(**CASES[case]))
    axes = figure.axes[0]
    for artist in (*axes.texts, *axes.lines):
        assert all(figure.bbox.contains(*corner) for corner in artist.get_window_extent().corners())
    boxes = [text.get_window_extent() for text in axes.texts]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    for left, right in combinations(lines(figure, "clique"), 2):
        assert left[0, 1] != right[0, 1] or left[1, 0] < right[0, 0]


@pytest.mark.filterwarnings("error::UserWarning")
def test_names_stay_text_in_figures():
    figure = cd_diagram(compare_methods(**CASES["odd names"]))
    shown = "".join(ElementTree.fromstring(figure_bytes(figure, "svg")).itertext())
    assert all(name in shown for name in ODD_NAMES if name.isprintable())
    assert set(missing_letters(figure)) == set("决策树")


@pytest.mark.parametrize(
    ("suffix", "start"), [("pdf", b"%PDF"), ("SVG", b"<?xml"), ("png", b"\x89PNG")]
)
def test_files_depend_on_neither_the_clock_nor_the_users_style(
    tmp_path, monkeypatch, suffix, start
):
    comparison = compare_methods(table(T_ROWS))
    first, second = tmp_path / f"first.{suffix}", tmp_path / "new" / f"second.{suffix}"
    save_figure(cd_diagram(comparison), first)
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1")
    with matplotlib.rc_context({"font.family": "serif", "savefig.bbox": "tight"}):
        save_figure(cd_diagram(comparison), second)
    assert first.read_bytes().startswith(start)
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize(
    ("case", "test", "message"),
    [
        ("one method", None, "not 1 method on 2 data sets"),
        ("folds", None, "not 3 methods on 1 data set"),
        ("all pairs", "bonferroni_dunn", "needs a control"),
        ("two", "nemenyi", "needs 3 or more methods"),
        ("all pairs", "nemeny", "did you mean 'nemenyi'"),
    ],
)
def test_a_diagram_that_cannot_be_drawn_says_why(case, test, message):
    with pytest.raises(InputError, match=message):
        cd_diagram(compare_methods(**(CASES | UNDRAWABLE)[case]), test)
