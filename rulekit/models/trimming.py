"""A model file cut down to what its predictions need, since it may leave the machine."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rulekit.categories import CategoryTables
from rulekit.data.spelling import MISSING, Vocabulary
from rulekit.models.model_file import ModelFile
from rulekit.rules import Feature
from rulekit.rules.card.model import card_of
from rulekit.rules.conditions import Condition
from rulekit.rules.features import UNSEEN

# A category of fewer training rows may point to a person.
FEWEST_ROWS = 10


def trimmed(file: ModelFile, X: pd.DataFrame) -> ModelFile:
    """Without unused columns, and without the rare categories that change no answer."""
    features = file.features
    if (rules := file.predictor().rules) is not None:
        conditions: dict[str, list[Condition]] = {}
        for condition in rules.conditions:
            conditions.setdefault(condition.feature, []).append(condition)
        used = (feature for feature in features if feature.name in conditions)
        is_pooled = card_of(rules) is not None
        features = tuple(
            f if is_pooled else _without_rare(f, conditions[f.name], X[f.name]) for f in used
        )
    pooled = [
        f.name
        for f in features
        if f.cell_categories and X[f.name].nunique() > len(f.cell_categories)
    ]
    columns = {f.name: f.positions or f.categories for f in features} | {file.target: file.classes}
    update = {"features": features, "pooled": tuple(pooled), "reading": file.reading.only(columns)}
    return file.model_copy(update=update | {"choices": _needed_choices(file, columns)})


def _needed_choices(file: ModelFile, used: Collection[str]) -> dict[str, Any] | None:
    """The order of an unused column lists its categories."""
    if not file.choices or not isinstance(orders := file.choices.get("order"), dict):
        return file.choices
    names = Vocabulary(used)
    return file.choices | {"order": {name: own for name, own in orders.items() if names.find(name)}}


def _without_rare(feature: Feature, conditions: list[Condition], column: pd.Series) -> Feature:
    """A category can go if every condition treats it like a new one."""
    by_position = any(condition.reads_positions for condition in conditions)
    if not feature.categories or feature.cuts or feature.unseen_is_missing or by_position:
        return feature
    codes = np.array([*feature.codes.values(), UNSEEN])
    degrees = np.array([condition.degree(codes, feature) for condition in conditions])
    named, rows = (degrees != degrees[:, -1:]).any(axis=0), column.value_counts().to_dict()
    needed = [
        name
        for name, code in feature.codes.items()
        if named[code] or rows.get(name, 0) >= FEWEST_ROWS or name == feature.fill
    ]
    # A rare one stays if it would else be read as an empty cell, or as one of the others.
    tables = CategoryTables(needed, {}, (), MISSING)
    kept = tuple(name for name in feature.categories if tables.find(name, "") != "")
    return replace(feature, categories=kept or feature.categories[:1])
