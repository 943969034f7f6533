"""The user's table with a prediction in each row, as CSV or as a workbook."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

import pandas as pd

from rulekit.atomic import atomic_write
from rulekit.data.writing import PLAIN, write_csv
from rulekit.models.applying import Application
from rulekit.models.tally import Tally
from rulekit.wording import listed


def write_predictions(
    application: Application, out: Path | None, *, proba: bool, like_input: bool
) -> Tally:
    """To the file `out`, or else to standard output."""
    tally = Tally(application.file)
    tables = _with_predictions(application, tally, proba=proba)
    tables = chain([next(tables)], tables)  # The first read tells the style.
    if out and out.suffix.lower() == ".xlsx":
        from rulekit.data.workbook_writing import write_workbook

        with atomic_write(out, "wb") as stream:
            write_workbook(tables, stream, application.style().decimal)
        return tally
    style = application.style() if like_input else PLAIN
    with atomic_write(out) if out else nullcontext(sys.stdout) as stream:
        for place, table in enumerate(tables):
            write_csv(table, stream, not place, style)
        stream.flush()
    return tally


def _with_predictions(
    application: Application, tally: Tally, *, proba: bool
) -> Iterator[pd.DataFrame]:
    classes = application.file.classes
    added = ["prediction", *(f"probability_{label}" for label in classes if proba)]
    for place, part in enumerate(application.parts(with_truth=True)):
        if not place:
            names = _out_of_the_way(list(part.cells.columns), added)
        chosen, probabilities = part.answer.prediction, part.answer.probabilities
        columns = [pd.Categorical.from_codes(chosen, classes) if classes else chosen]
        columns += list(probabilities.T) if proba and probabilities is not None else []
        answers = pd.DataFrame(dict(zip(added, columns, strict=True)), index=part.cells.index)
        tally.add(part)
        yield pd.concat([part.cells.set_axis(names, axis="columns"), answers], axis="columns")


def _out_of_the_way(names: list[str], added: list[str]) -> list[str]:
    """The user's column names, with a suffix on those that the new columns need."""
    needed, taken = set(added), {*names, *added}
    renamed = []
    for name in names:
        new, attempt = name, 0
        while name in needed and new in taken:
            attempt += 1
            new = f"{name}_input{attempt if attempt > 1 else ''}"
        taken.add(new)
        renamed.append(new)
    if moved := [f"{old} as {new}" for old, new in zip(names, renamed, strict=True) if old != new]:
        warnings.warn(f"The table's own columns are kept: {listed(moved, 3)}.", stacklevel=2)
    return renamed
