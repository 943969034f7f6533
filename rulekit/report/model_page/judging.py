"""From a model and its tables to all that its page says."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rulekit.data import Dataset
from rulekit.data.columns.grouping import overlap_note
from rulekit.data.hashes import row_hashes
from rulekit.data.spelling import Vocabulary
from rulekit.data.table import Column
from rulekit.errors import InputError
from rulekit.evaluation import Predictions
from rulekit.evaluation.folds import rows_of
from rulekit.evaluation.validation import Figures
from rulekit.models.applying import Application
from rulekit.models.arguments import TableSource, as_table
from rulekit.models.fitted_model import FittedModel
from rulekit.models.outcomes import Gatherer
from rulekit.models.rows import SPLITTING, training_table
from rulekit.models.validating import Questions, validated
from rulekit.report.model_page.blocks import CutStability
from rulekit.report.model_page.constraints import Constraints
from rulekit.report.model_page.lines import Line, lines_of
from rulekit.report.model_page.refits import FOLDS, answers, answers_in_time, refits, why_no_refits
from rulekit.report.model_page.stability import Stability
from rulekit.report.model_page.time_order import dated_tables, side_by_side
from rulekit.rules.card.model import card_of
from rulekit.rules.quoting import quoted
from rulekit.weights import Meaning, are_counts, unit_of
from rulekit.wording import counted

_IN_TIME_ORDER = (
    "Measured in the order of {}: each of {} later periods was predicted by a model that the "
    "method, with the same settings, learnt from all earlier rows."
)
_GIVEN_CARD = [
    f"The card's {kept} were given, and are the same in each part. If they were chosen with these "
    "rows in view, the figures are too good; test the card on new rows."
    for kept in ("bands and points", "bands")
]


@dataclass(frozen=True)
class Judged:
    """`held` are answers for rows that were not learnt from, and `basis` says which those are.

    `stability` is None for a model that its method would not give again. `over_time` sets folds in
    time order beside random ones, and `validation` is that of the test rows, if any.
    """

    model: FittedModel
    table: Dataset
    lines: list[Line]
    held: Predictions
    basis: list[str]
    stability: Stability | CutStability | None
    over_time: list[str]
    validation: Figures | None


def judge(
    model: FittedModel, data: TableSource, test: TableSource | None, choices: Mapping[str, Any]
) -> Judged:
    """`data` is the table that the model learnt from. `choices` say how to read and split it."""
    rules, table = model.rules, training_table(model, as_table(data), choices)
    if table.weights is not None:
        table = rows_of(table, np.flatnonzero(table.weights))
    obstacle, over_time, validation = why_no_refits(model, table), [], None
    if obstacle and test is None:
        raise InputError(
            f"cross-validation would judge another model than this one, since {obstacle}; "
            "give new rows with --test."
        )
    if test is not None:
        reading = {key: value for key, value in choices.items() if key not in SPLITTING}
        held, basis = _tested(Application(model, test, reading), table)
        if ids := [name for names in table.group_keys for name in names]:
            new, learnt = (_id_columns(model, rows, reading, ids) for rows in (test, data))
            overlap = overlap_note(table.group_keys, new, learnt)
            basis += filter(None, [overlap])
        # The test rows' weights mean what the training rows' do.
        are_whole = are_counts(held.weights) and (
            table.weights is None or are_counts(table.weights)
        )
        meaning: Meaning = "counts" if are_whole else "relative"
        held = replace(held, weights=held.weights / unit_of(held.weights, meaning))
        asked = Questions(weights_are=meaning)
        with warnings.catch_warnings(action="ignore"):
            validation = validated({"the model": model}, test, asked, reading)
    lines = [] if card_of(rules) else lines_of(rules, table)
    stability: Stability | CutStability | None = None
    folds = []
    if not obstacle:
        numbers = [line.number for line in lines if line.number]
        if card_of(rules):
            stability = CutStability(rules, table, Constraints(model))
        else:
            stability = Stability(rules, numbers, table)
        for refit in refits(model.file, table):
            stability.add(refit.rules)
            if test is None and refit.repeat == 0:
                folds.append(answers(refit.rules, rows_of(table, refit.unseen)))
    if test is None:
        held, basis = Predictions.of_folds(folds), [_cross_validated(model, table)]
        if table.times is None:
            over_time = list(_unasked(model, as_table(data), choices, table, held))
        else:
            column = str({**(model.file.choices or {}), **choices}["time"])
            random, held = held, answers_in_time(model.file, table)
            over_time = [side_by_side(column, held, random, model.positive)]
            basis = [_IN_TIME_ORDER.format(quoted(column), len(held.rows_by_fold()))]
    if model.file.params.get("card") is not None:
        stability = None
        basis += [_GIVEN_CARD[str(model.file.params["refit"]) == "points"]] * (test is None)
    basis += ["Each row counts with its weight."] * bool((held.weights != 1).any())
    return Judged(model, table, lines, held, basis, stability, over_time, validation)


def _unasked(
    model: FittedModel,
    data: TableSource,
    choices: Mapping[str, Any],
    table: Dataset,
    random: Predictions,
) -> Iterator[str]:
    for column, dated in dated_tables(model, data, choices, table):
        try:
            if isinstance(dated, InputError):
                raise dated
            later = answers_in_time(model.file, dated)
        except InputError as error:
            # The message itself may quote a cell.
            warnings.warn(f"The page has no figure in time order: {error}", stacklevel=2)
            yield f"The rows can't be split by {quoted(column)}, so no later ones are tested."
        else:
            both = side_by_side(column, later, random, model.positive)
            yield f"The outcome moves with time. {both}"


def _cross_validated(model: FittedModel, table: Dataset) -> str:
    groups = " Rows of one group stayed together." * (table.groups is not None)
    if table.grouping:
        groups = f" The {table.grouping}."
    return (
        f"Measured by cross-validation: the table was split into {FOLDS} parts, and each was "
        f"predicted by a model that {model.file.method}, with the same settings, learnt from the "
        f"other {FOLDS - 1}.{groups} So these figures are of models like this one, on rows new "
        "to them."
    )


def _id_columns(
    model: FittedModel, data: TableSource, reading: Mapping[str, Any], names: list[str]
) -> dict[str, Column]:
    """Those of these columns that the table has, each in one piece."""
    application = Application(model, data, reading, names)
    chunks: dict[str, list[pa.Array]] = {}
    for block in application.blocks():
        present = filter(Vocabulary(block.table.names).find, names)
        for name, column in block.columns(present).items():
            chunks.setdefault(name, []).extend(column.cells.chunks)
    whole = {name: pa.chunked_array(parts) for name, parts in chunks.items() if parts}
    return {
        name: Column(application.source, name, cells, np.arange(1, len(cells) + 1))
        for name, cells in whole.items()
    }


def _tested(application: Application, table: Dataset) -> tuple[Predictions, list[str]]:
    gatherer, hashes = Gatherer(application), []
    for part in application.parts(watch=False):
        gatherer.add(part)
        hashes.append(row_hashes(part.typed[name] for name in application.columns))
    held, source = gatherer.labelled(), application.source
    basis = [f"Measured on the {counted(len(held), 'row')} of the test table {Path(source).name}."]
    if not application.columns:
        return held, basis
    own, learnt = np.concatenate(hashes), row_hashes(table.X[name] for name in application.columns)
    if np.array_equal(np.sort(own), np.sort(learnt)):
        raise InputError(
            f"--test {source} holds the same rows as --data; give rows that the model did not "
            "learn from, or leave out --test to cross-validate."
        )
    repeated, are_distinct = (
        int(np.isin(own, learnt).sum()),
        len(np.unique(learnt)) > 0.9 * len(learnt),
    )
    if are_distinct and repeated > len(own) / 2:
        basis.append(
            f"{repeated:,} of them equal a training row. If they are the same cases, these "
            "figures are too good."
        )
    return held, basis
