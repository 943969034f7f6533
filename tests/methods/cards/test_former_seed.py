"""`scorecard` has no `random_state`, but files of format version 3 that name one still work."""

import json
import shutil
from pathlib import Path

import pytest

import rulekit
from rulekit.errors import InputError
from rulekit.experiment.config.file import read_config
from rulekit.experiment.manifest import read_manifest
from rulekit.experiment.repeating import config_of
from rulekit.experiment.results import Results
from rulekit.model.file import read_model_file

TESTS = Path(__file__).parents[2]


def config(folder, header, methods):
    path = folder / "seeded.yaml"
    path.write_text(f"{header}\ndatasets: [iris]\ncv: {{folds: 2}}\nmethods: [{methods}]\n")
    return path


def test_the_estimator_refuses_a_seed():
    with pytest.raises(InputError, match="no parameter 'random_state'"):
        rulekit.make_method("scorecard", random_state=0)


def test_a_stored_model_gives_an_estimator_and_keeps_its_record():
    file = read_model_file(TESTS / "models/version3/scorecard.json")

    rulekit.make_method(file.method, file.task, **file.params_as_fitted)

    assert "random_state" in file.params  # the file's digest covers it


@pytest.mark.parametrize("header", ["", "format_version: 3"])
@pytest.mark.parametrize(("key", "value"), [("params", 7), ("tune", [1, 2]), ("sweep", [1, 2])])
def test_an_older_config_loses_only_the_scorecards_seed(tmp_path, header, key, value):
    methods = (
        f"{{method: Scorecard, {key}: &seed {{random_state: {value}}}}}, "
        f"{{method: rule-list, {key}: *seed}}"
    )

    card, rule_list = read_config(config(tmp_path, header, methods)).config.methods

    assert getattr(card, key) == {}
    assert getattr(rule_list, key) == {"random_state": value}


@pytest.mark.parametrize(("version", "runs"), [(3, True), (4, False)])
def test_only_an_older_config_runs_with_the_seed(tmp_path, monkeypatch, cli, version, runs):
    monkeypatch.chdir(tmp_path)
    method = "{method: scorecard, params: {random_state: 7}}"

    done = cli("run", config(tmp_path, f"format_version: {version}", method), "--jobs", 1)

    assert (done.status == 0) == runs
    assert ("random_state" in done.err) != runs


def test_an_older_folder_has_the_settings_of_its_migrated_config(tmp_path):
    shutil.copytree(TESTS / "experiment/version3/folder", tmp_path, dirs_exist_ok=True)
    expected, path = read_manifest(tmp_path).config, tmp_path / "manifest.json"
    content = json.loads(path.read_text())
    content["config"]["methods"][-1]["params"]["random_state"] = 7
    path.write_text(json.dumps(content))

    assert read_manifest(tmp_path).config == expected


@pytest.mark.parametrize("key", ["tune", "sweep"])
def test_an_older_folder_is_repeated_without_a_searched_seed(tmp_path, key):
    shutil.copytree(TESTS / "experiment/version3", tmp_path, dirs_exist_ok=True)
    path = tmp_path / "folder/manifest.json"
    content = json.loads(path.read_text())
    content["config"]["methods"][-1][key] = {"random_state": [1, 2]}
    path.write_text(json.dumps(content))

    card = config_of(Results(path.parent)).config.methods[-1]

    assert getattr(card, key) == {}
