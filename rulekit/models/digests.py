"""Digests by which a model knows its own training table, and whether it was edited since."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from rulekit.data import Dataset
from rulekit.data.dataset import is_nominal
from rulekit.models.model_file import ModelFile

_FITTED = {"method", "params", "steps", "share_factors", "target", "classes", "features", "body"}


def row_hashes(columns: Iterable[pd.Series]) -> np.ndarray:
    """Numbers count in single precision, since CSV readers differ in the last bit of a double."""
    hashes = np.zeros(1, np.uint64)
    for column in columns:
        if is_nominal(column):
            labels = pd.util.hash_array(column.cat.categories.to_numpy(object))
            own = np.append(labels, np.uint64(0))[column.array.codes]
        else:
            with np.errstate(over="ignore"):
                own = pd.util.hash_array(column.fillna(-np.inf).to_numpy(np.float32) + 0)
        hashes = pd.util.hash_array(hashes + own)
    return hashes


def table_digest(file: ModelFile, table: Dataset) -> str:
    """Of the model's columns, the target and the weights, in any order of the rows."""
    columns = [table.X[feature.name] for feature in file.features]
    weights = [] if table.weights is None else [pd.Series(table.given_weights)]
    return f"{row_hashes([*columns, table.y, *weights]).sum():016x}"


def fitted_digest(file: ModelFile) -> str:
    """Fields at their defaults are left out, so that a later release can add some."""
    text = file.model_dump_json(include=_FITTED, exclude_defaults=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
