"""Reading the scorecard's `card` parameter: a card file, a DataFrame or a saved card."""

import os
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from rulekit.data import parse_numbers, read_cells
from rulekit.data.values import key
from rulekit.errors import InputError
from rulekit.evaluation.decision import Decision
from rulekit.methods.extensions.scorecard.steering import MOST_LINES, as_names
from rulekit.model.fitted_model import FittedModel
from rulekit.presentation.wording import listed
from rulekit.rules.scorecard.card_file import LOG_ODDS, PERCENT, card_lines
from rulekit.rules.scorecard.scales import Score

_NEEDED, _NUMBERS = ("column", "band", "points"), ("points", LOG_ODDS, PERCENT)
_READ = {*_NEEDED, *_NUMBERS, "class"}


def saved_card(card: Any, folder: Path = Path()) -> FittedModel | None:
    """The model, if `card` is one or names its file."""
    if isinstance(card, str | os.PathLike) and Path(card).suffix.lower() == ".json":
        return FittedModel.read(folder / Path(card).expanduser())
    model = getattr(card, "fitted", None)
    return model if isinstance(model, FittedModel) else None


def with_card_read(params: Mapping[str, Any], folder: Path = Path()) -> dict[str, Any]:
    """The parameters, with any `card` replaced by its lines.

    The lines, and no path, then go into the model file, the store's keys and any worker.
    """
    card = params.get("card")
    path = folder / Path(card).expanduser() if isinstance(card, str | os.PathLike) else None
    if model := saved_card(card, folder):
        try:
            lines = _of_model(model, path.name if path else "the card")
        except InputError as error:
            raise InputError(f"{path or 'the card'}: {error}") from None
        return {**_inherited(model, params.get("refit")), **params, "card": lines}
    if path:
        card = _typed(path)
    elif isinstance(card, pd.DataFrame):
        card = _records(card.filter(_READ))
    return dict(params) if card is None else {**params, "card": card}


def inherited_decision(asked: Decision, card: Any) -> Decision:
    """A saved card's positive class, cost and threshold hold, unless the user gives others."""
    if not (model := saved_card(card)) or not model.file.classes:
        return asked
    saved = model.file.decision
    if asked.positive is not None and key(asked.positive) != key(model.positive or ""):
        return asked
    return replace(asked, positive=model.positive) if asked.threshold else saved


def _inherited(model: FittedModel, refit: str | None) -> dict[str, Any]:
    """The parameters that say what a saved card's totals mean."""
    assert model.card
    params = {"class_weight": model.file.params.get("class_weight")}
    if words := model.file.params.get("empty_worst"):
        # The new table need not have the columns that did not get on the card.
        named = {key(part) for word in as_names(words) for part in (word, *word.split(","))}
        columns = (block.column for block in model.card.look_ups.blocks)
        params["empty_worst"] = [name for name in columns if named & {"all", key(name)}]
    # `risks` keeps the points, which a scale would have to change.
    if isinstance(model.card.scale, Score) and refit in ("base", "points"):
        params |= asdict(model.card.scale.scaling)
    return {name: value for name, value in params.items() if value}


def _of_model(model: FittedModel, name: str) -> list[dict[str, Any]]:
    """A saved card's lines, as a card file would give them."""
    lines = enumerate(card_lines(model.rules), 1)
    return [
        {field: line[field] for field in line if field in _READ}
        | {"place": f"{name}, row {number}"}
        for number, line in lines
    ]


def _typed(path: Path) -> list[dict[str, Any]]:
    """The lines of a card file that someone typed."""
    try:
        cells = read_cells(path)
    except InputError as error:
        cause, _, remedy = str(error).rpartition("; ")
        if "--" not in remedy:
            raise
        # The reader's flags are for the table, and do not reach the card.
        raise InputError(f"{cause}; save the card alone, as a workbook or as CSV UTF-8.") from None
    cells.columns = cells.columns.str.strip().str.casefold()
    absent = [name for name in _NEEDED if name not in cells]
    if absent or cells.columns[cells.columns.duplicated()].isin(_READ).any():
        raise InputError(
            f"{path}: a card file has the columns column, band and points, each once; this one "
            f"has {listed(map(repr, cells.columns), 6)}."
        )
    if not 0 < len(cells) <= MOST_LINES:
        raise InputError(f"{path}: it has {len(cells):,} rows; a card has 1 to {MOST_LINES:,}.")
    numbers = parse_numbers(cells, [name for name in _NUMBERS if name in cells])
    lines = cells[[name for name in cells if name in _READ]].assign(**numbers)
    # As on a printed card, a column may be named only beside its first band.
    lines["column"] = lines["column"].mask(lines["column"] == "").ffill()
    lines["place"] = [f"{path.name}, row {number}" for number in lines.index]
    if cells.attrs["point_is_decimal"] is False:
        lines["decimal"] = ","
    return _records(lines)


def _records(lines: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row as a dict, without its empty cells."""
    return [
        {str(field): value for field, value in line.items() if not pd.isna(value)}
        for line in lines.to_dict("records")
    ]
