"""The catalogue's data sets, split as an experiment splits them."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

from rulekit.data import Dataset, Unavailable, load_dataset
from rulekit.data.shipped import PUBLISHED


class Fold(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    queries: pd.DataFrame
    truth: pd.Series


def splits_of(data: Dataset) -> list[tuple[np.ndarray, np.ndarray]]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        return list(StratifiedKFold(10, shuffle=True, random_state=0).split(data.X, data.y))


def folds_of(name: str) -> list[Fold]:
    data = load_dataset(name)
    return [_fold(data, train, test) for train, test in splits_of(data)]


def table4_folds() -> list[tuple[str, Fold]]:
    """Each fold of Table 4, with its data set's name."""
    folds = []
    for name in pd.read_csv(PUBLISHED / "table4.csv")["dataset"]:
        try:
            folds += [(name, fold) for fold in folds_of(name)]
        except Unavailable as error:
            print(f"left out: {error}")
    return folds


def _fold(data: Dataset, train: np.ndarray, test: np.ndarray) -> Fold:
    return Fold(data.X.iloc[train], data.y.iloc[train], data.X.iloc[test], data.y.iloc[test])
