"""The learner's own view of the table, in which the order of the columns plays no part."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rulekit.methods.training import Training
from rulekit.rules import Feature


@dataclass(frozen=True)
class NumberInput(Feature):
    """A nominal input from a numeric column, whose `levels` stand for categories."""

    levels: tuple[float, ...] = ()


def as_inputs(training: Training) -> Training:
    """The table as numeric and nominal inputs, each named after its column, in canonical order.

    A numeric column with two values is a nominal input. One that keeps its empty cells is a numeric
    input with NaN, and also a nominal one without levels, which is 1 where the cell is empty.
    In every nominal input an empty cell has the code after the last.
    """
    pairs = zip(training.features, training.matrix.T, strict=True)
    features, values = zip(*(each for pair in pairs for each in _inputs(*pair)), strict=True)
    inputs = replace(training, features=features, matrix=np.array(values, dtype=float).T)
    return inputs.in_canonical_order()


def _inputs(feature: Feature, values: np.ndarray) -> Iterator[tuple[Feature, np.ndarray]]:
    empty = np.isnan(values)
    if feature.categories:
        yield feature, np.where(empty, len(feature.categories), values)
    elif len(levels := np.unique(values[~empty])) <= 2:
        # NaN sorts after all numbers.
        yield (
            NumberInput(feature.name, (), feature.fill, levels=tuple(levels.tolist())),
            levels.searchsorted(values),
        )
    else:
        yield feature, values
        if empty.any():
            yield NumberInput(feature.name, ()), empty
