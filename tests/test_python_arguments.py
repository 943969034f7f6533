"""What Python callers get wrong is refused as it would be on the command line."""

import inspect

import numpy as np
import pandas as pd
import pytest

import rulekit
from rulekit.data import DatasetSpec, ReadOptions
from rulekit.model.fitting import CARD_PARAMETERS
from scripts import reference

TABLE = pd.DataFrame({"x": np.arange(20.0), "y": [0, 1] * 10})


@pytest.fixture(autouse=True)
def leaves_nothing_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("call", [rulekit.compare, lambda d, **k: rulekit.fit(d, "knn", **k)])
@pytest.mark.parametrize(
    ("data", "keys", "message"),
    [
        (TABLE.to_numpy(), {}, "a DataFrame or a path, not a ndarray"),
        ("", {}, "data is empty"),
        (TABLE, {"task": "regresion"}, "did you mean 'regression'"),
        (TABLE, {"target": TABLE.y}, "^target can't be of type Series; give the name"),
        (TABLE, {"weights": np.ones(20)}, "^weights can't be of type ndarray; give the name"),
        (TABLE, {"targte": "y"}, "did you mean 'target'"),
        (TABLE, {"path": "other.csv"}, "give the file as `data`"),
        (TABLE, {"test": "t.csv", "train_rows": 5}, "keep one"),
    ],
)
def test_fit_and_compare_refuse_alike(call, data, keys, message):
    with pytest.raises(rulekit.InputError, match=message):
        call(data, **keys)


@pytest.mark.parametrize("keys", [{"train_rows": 10}, {"test": "test.csv"}])
def test_fit_never_learns_from_rows_that_were_meant_to_be_held_out(keys):
    with pytest.raises(rulekit.InputError, match="learns from every row"):
        rulekit.fit(TABLE, "knn", **keys)


def test_help_shows_every_option_that_fit_and_predict_take():
    refused_or_idle = {"name", "dataset", "path", "optional", "test", "train_rows"}
    of_fit = {*DatasetSpec.model_fields, *CARD_PARAMETERS} - refused_or_idle

    assert inspect.signature(rulekit.fit).parameters.keys() >= of_fit
    assert inspect.signature(rulekit.Model.predict).parameters.keys() >= {*ReadOptions.model_fields}


METHODS_OF_A_MODEL = [
    method
    for name, method in inspect.getmembers(rulekit.Model, inspect.isfunction)
    if not name.startswith("_")
]


@pytest.mark.parametrize(
    "function", [rulekit.fit, rulekit.load, rulekit.run, rulekit.compare, *METHODS_OF_A_MODEL]
)
def test_the_docstring_describes_exactly_the_parameters(function):
    sections = reference.sections(function)
    text = sections["Parameters"] + sections.get("Other Parameters", "")
    described = {name for entry in reference.parameter_entries(text) for name in entry.split(", ")}

    assert described == inspect.signature(function).parameters.keys() - {"self"}


def test_params_and_configs_of_the_wrong_type_are_named():
    with pytest.raises(rulekit.InputError, match="`params` as a dict"):
        rulekit.fit(TABLE, "knn", params=["k=3"])
    with pytest.raises(rulekit.InputError, match="a YAML file's path, not a dict"):
        rulekit.run({"datasets": ["iris"]})
