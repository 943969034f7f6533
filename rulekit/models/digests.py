"""Digests by which a model knows its own training table, and whether it was edited since."""

import hashlib

import pandas as pd

from rulekit.data import Dataset
from rulekit.data.hashes import row_hashes
from rulekit.models.model_file import ModelFile

_FITTED = {"method", "params", "steps", "share_factors", "target", "classes", "features", "body"}
_FITTED |= {"calibration"}


def table_digest(file: ModelFile, table: Dataset) -> str:
    """Of the model's columns, the target and the weights, in any order of the rows."""
    columns = [table.X[feature.name] for feature in file.features]
    weights = [] if table.weights is None else [pd.Series(table.given_weights)]
    return f"{row_hashes([*columns, table.y, *weights]).sum():016x}"


def fitted_digest(file: ModelFile) -> str:
    """Fields at their defaults are left out, so that a later release can add some."""
    text = file.model_dump_json(include=_FITTED, exclude_defaults=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
