"""A sweep over two parameters: its table, its heat map and its claims."""

import pytest

import rulekit
from rulekit.experiment.report.claims import judge_claims
from rulekit.experiment.report.score_figures import sweep_figure
from rulekit.experiment.report.score_sections import best_values_table

CONFIG = """
datasets: [iris]
cv: {folds: 2}
methods:
  - {method: frnn-vqrs, name: grid, sweep: {k: [40, 1, 9], aggregation: [min, lukasiewicz]}}
  - {method: frnn-vqrs, name: line, params: {aggregation: lukasiewicz}, sweep: {k: [40, 1, 9]}}
published:
  claims: [{says: No worse., check: %s, methods: [grid], %s}]
"""


def run(folder, *claim):
    (folder / "grid.yaml").write_text(CONFIG % claim)
    return rulekit.run(folder / "grid.yaml", folder / "out", jobs=1)


def test_each_pair_is_scored_as_alone_and_drawn_in_its_place(tmp_path, no_workers):
    results = run(tmp_path, "similar", "sweep: best, against: [line], within: 50")
    grid, line = (lines for _, lines in results.sweeps.groupby("method"))
    best = grid.loc[grid["accuracy"].idxmax()]

    assert grid["accuracy"][1::2].tolist() == line["accuracy"].tolist()
    assert grid["value2"].tolist() == ["min", "lukasiewicz"] * 3
    assert grid.index[grid["best_on_test_folds"]].tolist() == [best.name]
    assert results.scores().loc["iris", "grid"] == pytest.approx(grid["accuracy"].mean())
    shown = best_values_table(results).rows[0][1]
    assert shown.endswith(f"at k={best['value']}, aggregation={best['value2']}")
    heat_map = sweep_figure(results).axes[0]
    assert heat_map.images[0].get_array()[1].tolist() == line["accuracy"].tolist()
    assert (heat_map.get_xlabel(), heat_map.get_ylabel()) == ("k", "aggregation")
    assert [judgement.seen for judgement in judge_claims(results, 0.05)] == ["holds"]


def test_a_claim_about_a_curve_is_refused(tmp_path):
    with pytest.raises(rulekit.InputError, match="no one curve"):
        run(tmp_path, "rises", "note: x")
