"""Version 4 of the config and the results folder: `categories`, kept scores and config.yaml."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import rulekit


@pytest.fixture(autouse=True)
def stored(in_an_empty_folder):
    shutil.copytree(Path(__file__).parent / "version4", ".", dirs_exist_ok=True)


def test_its_results_folder_opens():
    results = rulekit.Results("folder")

    written = pd.read_csv("folder/accuracy.csv", index_col=0)
    assert results.scores().to_numpy() == pytest.approx(written.to_numpy())
    assert [kept.method for kept in results.manifest.kept] == ["c45-nominal", "Bayes"]


def test_a_kept_model_that_reads_categories_as_numbers_keeps_its_predictions():
    model = rulekit.load("folder/models/visits/c45/repeat0-fold1.json")
    kept = pd.read_csv("folder/predictions/visits.csv").query("method == 'c45' and fold == 1")

    predictions = model.predict(pd.read_csv("visits.csv").iloc[kept["row"] - 1])

    assert "north = 0, south = 1, east = 2" in str(model.rules)
    assert list(predictions) == kept["prediction"].tolist()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("source", ["stored.yaml", "folder", "folder/config.yaml"])
def test_its_configs_and_its_folder_give_the_same_scores_again(source, no_workers):
    if source != "stored.yaml":
        Path("own.py").unlink()

    again = rulekit.run(source, "again")

    pd.testing.assert_frame_equal(again.scores(), rulekit.Results("folder").scores())


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_folder_with_a_model_file_and_a_sweep_of_two_opens_and_repeats(no_workers):
    stored, again = rulekit.Results("sweep-and-model"), rulekit.run("sweep-and-model", "again")

    assert stored.latex_labels == {"expert": "$E_0$"}
    assert stored.sweeps["value2"].tolist() == ["product", "lukasiewicz"] * 2
    assert again.sweeps["accuracy"].tolist() == stored.sweeps["accuracy"].tolist()
    pd.testing.assert_frame_equal(again.scores(), stored.scores())


def test_a_kept_model_still_knows_the_data_set_of_its_run(run):
    result = run("{datasets: [iris], methods: [kept-with-digests.json]}")

    assert "fitted on rows that would test it" in result.err
