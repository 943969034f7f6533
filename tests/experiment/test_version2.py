"""Version 2 of the config and the results folder: studies, costs, and a user's own metrics."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import rulekit


@pytest.fixture(autouse=True)
def stored(in_an_empty_folder):
    shutil.copytree(Path(__file__).parent / "version2", ".", dirs_exist_ok=True)


def test_its_results_folder_opens_without_the_users_code(cli):
    Path("own.py").unlink()
    results, levels = rulekit.Results("folder"), pd.read_csv("folder/levels.csv")

    assert (results.metric, results.varied) == ("cost", "class_noise")
    noisy = results.at_level(0.3).scores("errors").iloc[0]
    assert list(noisy) == list(levels.query("level == 0.3")["errors"])
    assert results.metric_info("errors").lower_is_better
    stored = json.loads(Path("folder/stats.json").read_text())["levels"]
    fresh = json.loads(cli("stats", "folder", "--json").out)["levels"]
    assert [tests["average_ranks"] for tests in fresh] == [t["average_ranks"] for t in stored]


def test_its_config_runs_into_its_folder(cli, no_workers):
    before = rulekit.Results("folder").levels

    assert cli("run", "stored.yaml", "--out", "folder").status == 0

    after = rulekit.Results("folder").levels
    assert set(before) <= set(after)
    # Its cost now acts on calibrated probabilities, which moves the scores and not the models.
    unmoved = ["dataset", "method", "level", "rules"]
    pd.testing.assert_frame_equal(after[unmoved], before[unmoved])
    assert list(after["cost"]) == pytest.approx(list(before["cost"]), abs=0.05)
    assert json.loads(Path("folder/manifest.json").read_text())["format_version"] == 4
