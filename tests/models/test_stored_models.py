"""Files of each format version keep their predictions. Add to `versionN/`; never rewrite it."""

import json
from pathlib import Path

import pandas as pd
import pytest

from rulekit.rules.combinations import COMBINATIONS
from tests.models.tables import as_text_cells

MODELS = sorted(Path(__file__).parent.glob("version*/*.json"))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_gives_its_stored_answers(model, cli):
    expected = pd.read_csv(model.with_suffix(".csv"))
    flags = ["--proba"] if expected.columns.str.startswith("probability_").any() else []
    flags += ["--points"] if "total" in expected else []
    flags += ["--interval", "0.9"] if "lower" in expected else []
    flags += ["--bounds", "--sets", "0.9"] if "set" in expected else []

    done = cli("predict", model, model.with_name("rows.csv"), *flags)

    answers = as_text_cells(done.out)[expected.columns].astype(expected.dtypes)
    pd.testing.assert_frame_equal(answers, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    "kind",
    [
        *("is", "interval", "fuzzy-set", "bell", "soft-range", "grades"),
        *("one-of", "empty", "units", "ramp"),
        *("rules", "neighbours", "vectors", "network", "kernel"),
        *("card", "risks", "score", "class-weights", "amount"),
    ],
)
def test_a_stored_model_has_this_kind_of_part(kind):
    assert any(f'"kind":"{kind}"' in model.read_text("utf-8") for model in MODELS)


def test_a_stored_profile_still_gives_drift(cli):
    folder = Path(__file__).with_name("version3")

    done = cli("validate", folder / "scorecard.json", folder / "rows.csv", "--json")

    stored = json.loads((folder / "validation.txt").read_text("utf-8"))["models"][0]["drift"]
    drift = json.loads(done.out)["models"][0]["drift"]
    assert drift["prediction"]["psi"] == pytest.approx(stored["prediction"]["psi"])
    assert drift["columns"].keys() == stored["columns"].keys()


@pytest.mark.parametrize("name", COMBINATIONS)
def test_a_stored_model_has_this_combination(name):
    assert any(f'"combination":"{name}"' in model.read_text("utf-8") for model in MODELS)
