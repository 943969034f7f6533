"""A quick part of each table in results/, against a fresh run of its config."""

from pathlib import Path

import pandas as pd
import pytest
import yaml

import rulekit
from rulekit.experiment.config.file import read_config

RESULTS = Path(__file__).parent.parent / "results"
QUICK_PART = {
    "table4": ["iris", "zoo"],
    "synthetic": ["four-gaussians"],
    "hlem2": ["tae"],
    "restrictions": ["iris"],
    "forecasting": ["diabetes"],
    "frnn": ["wine"],
    "frontier": ["iris"],
    "baselines": ["iris"],
    "noise": ["iris"],
}
# Their searches magnify the last bits in which processors and libraries differ.
SENSITIVE = {"cbrbcs-refined", "mlp", "scorecard", "rule-list", "farc-hd"}


def test_every_shipped_config_has_its_results():
    configs = {path.stem for path in (RESULTS.parent / "configs").glob("*.yaml")}

    assert configs == set(QUICK_PART)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("name", "datasets"), QUICK_PART.items())
def test_a_fresh_run_gives_the_shipped_figures(name, datasets, no_workers, tmp_path):
    shipped = rulekit.Results(RESULTS / name)
    part = read_config(name).config.plain() | {"datasets": datasets, "published": None}
    for method in part["methods"]:
        method.pop("skip", None)
    (tmp_path / "part.yaml").write_text(yaml.safe_dump(part))

    fresh = rulekit.run(tmp_path / "part.yaml", tmp_path / "out")

    assert fresh.methods == shipped.methods
    for metric, leeway in ((shipped.metric, 0.03), ("rules", 0.25)):
        for spec in fresh.config.methods:
            pd.testing.assert_series_equal(
                fresh.scores(metric)[spec.name],
                shipped.scores(metric).loc[datasets, spec.name],
                rtol=leeway if spec.method in SENSITIVE else 1e-5,
                obj=f"{metric} of {spec.name} (if it was meant to change, run `make reproduce`)",
            )
