"""The labelled rows on which a page judges its model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulekit.errors import InputError
from rulekit.models.applying import Application
from rulekit.rules import RuleSet
from rulekit.rules.features import encode


@dataclass(frozen=True)
class Rows:
    X: pd.DataFrame
    y: pd.Series
    weights: np.ndarray
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.y)

    def at(self, positions: np.ndarray) -> "Rows":
        groups = None if self.groups is None else self.groups[positions]
        return Rows(self.X.iloc[positions], self.y.iloc[positions], self.weights[positions], groups)

    def matrix(self, rules: RuleSet) -> np.ndarray:
        return encode(self.X, rules.features)

    def values(self, label: str | None) -> np.ndarray:
        """1 for the rows of this class and else 0; without a class, the target's numbers."""
        return (self.y if label is None else self.y == label).to_numpy(dtype=float)

    def fingerprints(self) -> pd.Series:
        return pd.util.hash_pandas_object(pd.concat([self.X, self.y], axis=1), index=False)


def read_rows(application: Application, *, as_trained: bool) -> Rows:
    """The rows that have a target. `as_trained` reads the model's weights and groups too."""
    file = application.file
    X, y, roles = application.labelled(file.trained_with if as_trained else {})
    weights = roles["weights"].to_numpy() if "weights" in roles else np.ones(len(y))
    if not (weights >= 0).all():
        raise InputError(f"{application.source}: a weight is empty or negative; correct it.")
    groups = pd.factorize(roles["groups"], use_na_sentinel=False)[0] if "groups" in roles else None
    rows = Rows(X, y, weights, groups).at(np.flatnonzero(y.notna() & (weights > 0)))
    if not len(rows):
        raise InputError(
            f"{application.source}: no row has a value for {file.target!r}; give labelled rows."
        )
    if file.classes and not rows.y.isin(file.classes).any():
        raise InputError(
            f"{application.source}: {file.target!r} holds none of the model's classes; "
            "spell them as the training table did."
        )
    return rows
