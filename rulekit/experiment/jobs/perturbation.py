"""What a robustness study does to the rows of one split, at one level.

The random draws depend on the seed and the split alone. So all methods get the same rows, and
the changes at a higher level include those at every lower one.
"""

import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulekit.data import Dataset, Split
from rulekit.data.dataset import is_nominal
from rulekit.evaluation.folds import rows_of

# From a name, such as a column's, to a separate random stream.
Streams = Callable[[object], np.random.Generator]


class Perturbation(NamedTuple):
    """One level of a `factor` of the config's `vary`. With `test_rows`, those are changed too."""

    factor: str
    level: float
    test_rows: bool

    def parts(self, dataset: Dataset, split: Split, seed: int) -> tuple[Dataset, Dataset]:
        """The rows to train on and to test on."""
        training, test = rows_of(dataset, split.train), rows_of(dataset, split.test)

        def perturbed(rows: Dataset, positions: np.ndarray) -> Dataset:
            split_seed = [seed, zlib.crc32(positions.astype("<i8").tobytes())]

            def streams(name: object) -> np.random.Generator:
                return np.random.default_rng([*split_seed, zlib.crc32(ascii(name).encode())])

            return _FACTORS[self.factor](rows, training, self.level, streams)

        if self.test_rows:
            test = perturbed(test, split.test)
        return perturbed(training, split.train), test


def _drawn(rows: int, share: float, random: np.random.Generator) -> np.ndarray:
    """A mask of that share of the rows. A fraction of a row is rounded up with that chance."""
    return random.permutation(rows) < int(share * rows + random.random())


def _class_noise(rows: Dataset, training: Dataset, level: float, streams: Streams) -> Dataset:
    """Each drawn row gets one of the other classes, all equally likely."""
    random = streams(rows.y.name)
    classes, places = np.unique(rows.y.array.codes, return_inverse=True)
    steps = random.integers(1, max(len(classes), 2), len(places))
    codes = classes[(places + steps * _drawn(len(places), level, random)) % len(classes)]
    noisy = pd.Categorical.from_codes(codes, dtype=rows.y.dtype)
    return replace(rows, y=pd.Series(noisy, rows.y.index, name=rows.y.name))


def _attribute_noise(rows: Dataset, training: Dataset, level: float, streams: Streams) -> Dataset:
    """Drawn values become uniform over the training rows' range or categories. NaN stays."""

    def noisy(column: pd.Series) -> pd.Series:
        known, random = training.X[column.name].dropna(), streams(column.name)
        if known.empty:
            return column
        if is_nominal(column):
            codes = random.choice(np.unique(known.array.codes), len(column))
            values = pd.Categorical.from_codes(codes, dtype=column.dtype)
        else:
            values = random.uniform(known.min(), known.max(), len(column))
        return column.mask(_drawn(len(column), level, random) & column.notna(), values)

    return replace(rows, X=pd.DataFrame({name: noisy(column) for name, column in rows.X.items()}))


def _missing(rows: Dataset, training: Dataset, level: float, streams: Streams) -> Dataset:
    """Missing completely at random, in each column independently."""
    X = {name: c.mask(_drawn(len(c), level, streams(name))) for name, c in rows.X.items()}
    return replace(rows, X=pd.DataFrame(X))


def _train_share(rows: Dataset, training: Dataset, level: float, streams: Streams) -> Dataset:
    """A stratified sample, which keeps at least one row of each class."""
    order = streams(rows.y.name).permutation(len(rows.y))
    strata = rows.y.array.codes[order] if is_nominal(rows.y) else np.zeros(len(order))
    by_class = pd.Series(strata).groupby(strata)
    # How far into its class each row comes, from 0 to 1. Taking the lowest keeps the shares.
    depth = (by_class.cumcount() / by_class.transform("size")).to_numpy()
    count = max(round(level * len(order)), by_class.ngroups)
    return rows_of(rows, np.sort(order[np.argsort(depth, kind="stable")[:count]]))


def _unseen_classes(rows: Dataset, training: Dataset, level: float, streams: Streams) -> Dataset:
    """Without the rows of `level` classes, which are drawn with equal chances."""
    codes = rows.y.array.codes
    unseen = streams(rows.y.name).permutation(np.unique(codes))[: int(level)]
    return rows_of(rows, np.flatnonzero(~np.isin(codes, unseen)))


_FACTORS = {
    "class_noise": _class_noise,
    "attribute_noise": _attribute_noise,
    "missing": _missing,
    "train_share": _train_share,
    "unseen_classes": _unseen_classes,
}
