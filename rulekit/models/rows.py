"""The table that a model learnt from, read again to judge the model."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rulekit.data import Dataset
from rulekit.data.spelling import Vocabulary
from rulekit.errors import InputError
from rulekit.models.arguments import TableSource, dataset_of
from rulekit.models.digests import table_digest
from rulekit.models.fitted_model import FittedModel
from rulekit.weights import UnclearWeights
from rulekit.wording import counted, listed

# The choices that say how rows are split, and not how a file is read.
SPLITTING = {"groups", "independent_rows", "time"}


def training_table(model: FittedModel, data: TableSource, given: Mapping[str, Any]) -> Dataset:
    """As `fit` read it, with every column that the method chose from. `given` keys come first."""
    file = model.file
    choices: dict[str, Any] = {str(k): v for k, v in (file.choices or file.trained_with).items()}
    if file.choices is None:
        choices |= {"missing": file.reading.missing, "numeric": file.reading.lenient}
        choices |= {"header": 0} if file.reading.header is False else {}
    if given.keys() & {"groups", "independent_rows"}:
        choices = {k: v for k, v in choices.items() if k not in ("groups", "independent_rows")}
    choices |= {**given, "missing": [*choices.get("missing", ()), *given.get("missing", ())]}
    offered = file.offered or [feature.name for feature in file.features]
    if file.choices is None:
        # What an earlier release used keeps its type, whatever would be decided of it today.
        choices["nominal"] = [f.name for f in file.features if f.nominal]
        choices["nominal"] += [file.target] * bool(file.classes)
        choices["keep"] = [f.name for f in file.features if not f.nominal]
    # A column that the method had stays, although it now splits the rows too.
    splitting = (Vocabulary(offered).find(str(given.get(role))) for role in ("groups", "time"))
    choices["keep"] = [*choices.get("keep", ()), *filter(None, splitting)]
    choices["target"] = file.target
    try:
        table = dataset_of(data, file.task, choices)
    except UnclearWeights:
        # An earlier release did not ask. This reading claims no more rows than there are.
        choices["weights_are"] = "relative"
        table = dataset_of(data, file.task, choices)
    if once_used := [name for name, _ in table.set_aside if name in offered]:
        # An earlier release had other rules for what to set aside.
        table = dataset_of(data, file.task, choices | {"keep": [*choices["keep"], *once_used]})
    spelt = Vocabulary(table.X.columns)
    columns = {name: table.X[own] for name in offered if (own := spelt.find(name))}
    table = replace(table, X=pd.DataFrame(columns, table.y.index))
    if difference := _difference(model, table, [name for name in offered if name not in columns]):
        raise InputError(
            f"{table.source}: it is not the table that the model learnt from, since {difference}; "
            "give that one as --data, and new rows as --test."
        )
    return table


def _difference(model: FittedModel, table: Dataset, absent: list[str]) -> str | None:
    file = model.file
    if len(table.y) != file.training_rows:
        return f"it has {counted(len(table.y), 'row')} and not {file.training_rows:,}"
    if absent:
        return f"it lacks {listed(map(repr, absent), 3)}"
    if "table" in file.digests:
        return None if table_digest(file, table) == file.digests["table"] else "its values differ"
    weights, base = table.class_weights(), model.rules.base
    shares = np.array([weights.get(name, 0) for name in file.classes]) / sum(
        weights.values() or [1]
    )
    if base and base.mean is not None:
        same = np.isclose(np.average(table.y, weights=table.weights), base.mean)
    else:
        same = np.allclose(shares, base.shares if base else model.rules.priors, atol=1e-4)
    return None if same else "its outcomes differ"
