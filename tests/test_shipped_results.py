"""The first fold of one data set in each of results/, against a fresh run of its config."""

from pathlib import Path

import pandas as pd
import pytest
import yaml
from sklearn.model_selection import KFold, StratifiedKFold

import rulekit
from rulekit.data import load_dataset
from rulekit.experiment.config.file import read_config

RESULTS = Path(__file__).parent.parent / "results"
QUICK_PART = {
    "table4": "glass",
    "sensitivity": "wine",
    "synthetic": "four-gaussians",
    "hlem2": "tae",
    "restrictions": "iris",
    "forecasting": "diabetes",
    "frnn": "wine",
    "frontier": "iris",
    "baselines": "iris",
    "noise": "iris",
    "reducts": "wine",
    "uncertainty": "iris",
}
# Their searches magnify the last bits in which processors and libraries differ.
SENSITIVE = {"cbrbcs-refined", "mlp", "scorecard", "rule-list", "farc-hd"}


def first_fold(config, dataset):
    y = load_dataset(dataset, task=config.task).y
    kind = KFold if config.task == "regression" else StratifiedKFold
    _, test = next(kind(config.cv.folds, shuffle=True, random_state=config.cv.seed).split(y, y))
    return pd.DataFrame({"fold": 0, "row": test + 1})


def test_every_shipped_config_has_its_results():
    configs = {path.stem for path in (RESULTS.parent / "configs").glob("*.yaml")}

    assert configs == set(QUICK_PART)


def test_the_note_on_table4_quotes_what_bells_scores():
    note = read_config("table4").config.published.claims[0].note
    accuracy = rulekit.Results(RESULTS / "sensitivity").scores()["bells"].mean()

    assert f"reach {accuracy:.0f}%" in note


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("name", "dataset"), QUICK_PART.items())
def test_a_fresh_run_gives_the_shipped_figures(name, dataset, no_workers, tmp_path):
    shipped, config = rulekit.Results(RESULTS / name), read_config(name).config
    first_fold(config, dataset).to_csv(tmp_path / "fold.csv", index=False)
    part = config.plain() | {"datasets": [dataset], "published": None, "control": None}
    part["cv"] = {"splits": "fold.csv", "seed": config.cv.seed}
    # Leaving each row out takes a clustering for every row; its own tests use smaller tables.
    part["methods"] = [
        {key: value for key, value in method.items() if key != "skip"}
        for method in part["methods"]
        if not method.get("params", {}).get("leave_one_out")
    ]
    (tmp_path / "part.yaml").write_text(yaml.safe_dump(part))

    fresh = rulekit.run(tmp_path / "part.yaml", tmp_path / "out")

    assert len(config.methods) == len(shipped.methods)
    for metric, leeway in ((shipped.metric, 0.08), ("rules", 0.5)):
        for spec in fresh.config.methods if metric in shipped.metrics else ():
            now, then = (
                own.fold_scores(metric).loc[(dataset, 0, 0), spec.name] for own in (fresh, shipped)
            )
            assert now == pytest.approx(
                then, rel=leeway if spec.method in SENSITIVE else 1e-5, nan_ok=True
            ), f"{metric} of {spec.name} (if it was meant to change, run `make reproduce`)"
