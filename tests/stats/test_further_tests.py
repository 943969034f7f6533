"""The tests that come on request, against peers, a published example and brute force."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from rulekit.errors import InputError
from rulekit.experiment.report.comparison_figures import comparison_picture
from rulekit.experiment.report.stats_text import stats_text
from rulekit.stats import bayesian, compare_methods
from rulekit.stats.multiplicity import finner, holm, shaffer
from tests.stats.tables import PUBLISHED, T_ROWS, graded, one_data_set, published, table

ALL = ["aligned-ranks", "quade", "finner", "shaffer"]
GAPS = np.array([2, 1, -1, 3, 2, 0, 4, 1, 2, 1])


def chances(comparison):
    return np.array([[p.p_better, p.p_equivalent, p.p_worse] for p in comparison.bayesian.pairs])


def adjusted(tests):
    return [pair.p_adjusted for pair in tests.pairs]


@pytest.mark.parametrize("sign", [1, -1])
def test_rank_tests_equal_statds(oracle, sign):
    expected = oracle("stats_further")
    scores = sign * published("table4")
    found = compare_methods(scores, control="cbrbcs", also=ALL, lower_is_better=sign < 0)
    families = {"friedman": {"finner": found.finner, "shaffer": found.shaffer}}
    for name in ("aligned_ranks", "quade"):
        ranking = getattr(found, name)
        assert ranking.statistic == approx(expected[name]["statistic"])
        assert dict(ranking.average_ranks) == approx(expected[name]["average_ranks"])
        families[name] = ranking.corrections
    for name, own in families.items():
        assert sorted(adjusted(own["finner"])) == approx(expected[name]["finner"])
        assert adjusted(own["shaffer"]) == approx(expected[name]["shaffer"])


def test_the_case_study_of_garcia_and_others(oracle):
    case = oracle("stats_further")["garcia2010"]
    found = compare_methods(table(case["scores"], case["methods"]), control="PDFC", also=ALL)
    assert adjusted(found.finner) == approx([0.08477, 0.08477, 1.7097e-4], rel=1e-4)
    assert list(found.quade.average_ranks.values()) == approx(
        [1.388, 2.538, 2.592, 3.482], abs=5e-4
    )
    assert (found.quade.statistic, found.quade.p_value) == approx((11.7671, 2.57984e-6), rel=1e-5)
    assert found.aligned_ranks.corrections["holm"].pairs[2].p_value == approx(2.36027e-7, rel=1e-5)


@pytest.mark.parametrize("k", [3, 4, 5, 6])
def test_shaffers_factors_count_the_pairs_that_can_be_equal(k):
    groupings = np.array(list(product(range(k), repeat=k)))
    equal = ((groupings[:, :, None] == groupings[:, None]).sum(axis=(1, 2)) - k) // 2
    m = k * (k - 1) // 2
    raw = 20.0 ** np.arange(-m - 1, -1)
    assert shaffer(raw) / raw == approx([equal[equal <= m - i].max() for i in range(m)])
    assert (finner(raw) <= holm(raw) * (1 + 1e-12)).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("row", "quade_p"), [([1, 1, 1], 1), ([3, 2, 1], 6**-3), ([2, 2, 1], 3**-3)]
)
def test_degenerate_tables_give_strict_json_and_text(row, quade_p):
    found = compare_methods(table([row] * 4), also=ALL, rope=0)
    json.dumps(found.to_dict(), allow_nan=False)
    assert found.quade.p_value == approx(quade_p) and "nan" not in stats_text(found)
    assert chances(found).sum(axis=1) == approx(1)


def test_only_what_is_asked_for_joins_the_json():
    plain = compare_methods(table(T_ROWS)).to_dict()
    assert list(plain)[-1] == "notes"
    more = compare_methods(table(T_ROWS), also="Quade", rope=1).to_dict()
    assert [key for key in more if key not in plain] == ["quade", "bayesian"]
    assert {key: more[key] for key in plain} == plain
    two = compare_methods(table([[1, 2]] * 6), also="quade")
    assert two.to_dict()["quade"] is None and "need at least 3 methods" in two.notes[0]


def test_the_signed_rank_test_gives_baycomps_stored_chances(oracle):
    found = compare_methods(published("table4"), control="cbrbcs", rope=1)
    expected = oracle("stats_further")["bayesian"]
    # Each side's Monte Carlo error is up to 0.0022.
    assert chances(found) == approx(np.array(list(expected.values())), abs=0.01)


@pytest.mark.parametrize(
    ("repeats", "expected"),
    [(1, [0.76637178, 0.23150351, 0.00212471]), (2, [0.71498148, 0.27687392, 0.00814460])],
)
@pytest.mark.parametrize("lower_is_better", [False, True])
def test_the_correlated_t_test_gives_baycomps_stored_chances(repeats, expected, lower_is_better):
    case = one_data_set(repeats, A=80 + GAPS, B=[80] * 10)
    (found,) = chances(compare_methods(**case, rope=1, lower_is_better=lower_is_better))
    assert found == approx(expected[:: -1 if lower_is_better else 1], abs=1e-8)


@pytest.mark.parametrize("rope", [0, 1])
def test_both_agree_with_baycomp_itself(rope):
    baycomp = pytest.importorskip("baycomp")
    a, b = 80.0 + GAPS, np.full(10, 80.0)
    across = baycomp.SignedRankTest(a, b, rope, nsamples=20_000, random_state=0).probs()
    shown = [0, 1, 2] if rope else [0, 2]
    (ours,) = chances(compare_methods(table(np.c_[a, b]), rope=rope))
    assert ours == approx(across, abs=0.015)
    (ours,) = chances(compare_methods(**one_data_set(A=a, B=b), rope=rope))
    assert ours[shown] == approx(baycomp.two_on_single(a, b, rope))


def test_each_draw_is_the_double_sum_with_borders_at_half():
    leads = np.sort(GAPS)
    (pair,) = compare_methods(table(np.c_[GAPS, 0 * GAPS]), rope=1).bayesian.pairs
    weights = np.random.default_rng(0).dirichlet([0.5, *[1] * 10], len(pair.draws))
    sums = np.add.outer(*[np.append(0, leads)] * 2)
    for column, side in ((0, 1), (2, -1)):
        beyond = np.heaviside(side * sums - 2, 0.5)
        assert pair.draws[:, column] == approx(np.einsum("di,ij,dj->d", weights, beyond, weights))


def test_chances_depend_on_neither_order_nor_units():
    scores = published("demsar2006_table6").iloc[:, :2]
    expected = chances(compare_methods(scores, rope=0.01))
    assert (chances(compare_methods(100 * scores[::-1], rope=1)) == expected).all()
    assert (chances(compare_methods(scores.iloc[:, ::-1], rope=0.01)) == expected[:, ::-1]).all()
    assert (chances(compare_methods(-scores, rope=0.01, lower_is_better=True)) == expected).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rope": -1}, "rope can't be -1"),
        ({"rope": np.nan}, "rope can't be nan"),
        ({"also": "quad"}, "did you mean 'quade'"),
    ],
)
def test_a_bad_request_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        compare_methods(table(T_ROWS), **options)


def test_too_many_differences_are_refused(monkeypatch):
    monkeypatch.setattr(bayesian, "MOST_DIFFERENCES", 17)
    with pytest.raises(InputError, match="not 3 times 6; name a control"):
        compare_methods(table(T_ROWS), rope=1)


def test_a_rope_in_percent_beside_fractions_gets_a_note():
    assert "as large as every score" in compare_methods(graded(6, 2) / 100, rope=1).notes[0]


def test_the_plots_show_the_chances_on_the_right_side():
    for case in ({"scores": table(np.c_[GAPS + 2, 0 * GAPS])}, one_data_set(A=GAPS, B=0 * GAPS)):
        found = compare_methods(**case, rope=1)
        (axes,) = comparison_picture(found).figure.axes
        labels = {text.get_text().split()[0]: text for text in axes.texts}
        assert labels["better"].get_position()[0] > labels["worse"].get_position()[0]
        assert axes.lines[0].get_xdata().mean() > np.mean(axes.get_xlim()) + 0.2
    assert labels["better"].get_text() == "better\n76.6%"


def test_the_command_prints_stores_and_draws_them(cli, tmp_path):
    flags = ["--control", "cbrbcs", "--rope", 1, "--also", "quade,finner", "--also", "shaffer"]
    text = cli("stats", PUBLISHED / "table4.csv", *flags, "--plot", tmp_path / "b.svg").out
    stored = json.loads(cli("stats", PUBLISHED / "table4.csv", *flags, "--json").out)
    svm = pd.DataFrame(stored["bayesian"]["pairs"]).set_index("b").loc["svm"]
    assert list(svm.index) == ["a", "p_better", "p_equivalent", "p_worse"]
    assert (
        f"{svm['p_worse']:.1%}" in text
        and f"{svm['p_worse']:.1%}" in (tmp_path / "b.svg").read_text()
    )
    assert "F = 4.678 on 5 and 95 df" in text and "Shaffer p" in text
    assert (
        "add --rope"
        in cli("stats", PUBLISHED / "table4.csv", "--plot=x.svg", "--plot-test=bayesian").err
    )
