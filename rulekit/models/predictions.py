"""The user's table with a prediction in each row, as CSV or as a workbook."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rulekit.atomic import atomic_write
from rulekit.data.spelling import Vocabulary
from rulekit.data.writing import PLAIN, write_csv
from rulekit.errors import InputError
from rulekit.models.applying import Application, Part
from rulekit.models.extras import Extras
from rulekit.models.outcomes import Evaluation, Gatherer
from rulekit.wording import counted, listed


class Written(NamedTuple):
    """`evaluation` is None unless the table holds outcomes."""

    rows: int
    columns: int
    evaluation: Evaluation | None


def write_predictions(
    application: Application,
    extras: Extras,
    out: Path | None,
    like_input: bool,
    weights: str | None,
) -> Written:
    """To the file `out`, or else to standard output."""
    parts = application.parts()
    first, tally = next(parts), _Tally(application, weights)
    tables = _with_predictions(map(tally.add, chain([first], parts)), extras)
    if out and out.suffix.lower() == ".xlsx":
        from rulekit.data.workbook_writing import write_workbook

        with atomic_write(out, "wb") as stream:
            write_workbook(tables, stream, first.block.style.decimal)
    else:
        with atomic_write(out) if out else nullcontext(sys.stdout) as stream:
            for place, table in enumerate(tables):
                write_csv(table, stream, not place, first.block.style if like_input else PLAIN)
            stream.flush()
    return tally.written()


class _Tally:
    """The predictions need neither outcomes nor weights, so a fault in those does not stop them."""

    def __init__(self, application: Application, weights: str | None) -> None:
        self._application, self._weights = application, weights
        self._gatherer: Gatherer | None = Gatherer(application, weights)
        self._rows = self._unfired = 0

    def add(self, part: Part) -> Part:
        self._rows += len(part.typed)
        self._unfired += round(part.answer.measures.get("unfired", 0) * len(part.typed))
        if self._weights:
            part.block.columns([self._weights])
        if not Vocabulary(part.block.table.names).find(self._application.file.target):
            self._gatherer = None
        if self._gatherer:
            try:
                self._gatherer.add(part)
            except InputError as error:
                warnings.warn(f"The predictions are not scored: {error}", stacklevel=2)
                self._gatherer = None
        return part

    def written(self) -> Written:
        if self._unfired:
            share = f"{counted(self._unfired, 'row')} ({self._unfired / self._rows:.1%})"
            warnings.warn(f"No rule fired on {share}, so the fallback decided there.", stacklevel=2)
        evaluation = None
        if self._gatherer and (held := self._gatherer.predictions()).weights.any():
            evaluation = Evaluation(self._application.model, held.at(held.weights > 0))
        return Written(self._rows, len(self._application.columns), evaluation)


def _with_predictions(parts: Iterator[Part], extras: Extras) -> Iterator[pd.DataFrame]:
    for place, part in enumerate(parts):
        cells, added = part.cells, extras.columns(part)
        if not place:
            names = out_of_the_way(list(cells.columns), list(added))
        answers = pd.DataFrame(added, cells.index)
        yield pd.concat([cells.set_axis(names, axis="columns"), answers], axis="columns")


def out_of_the_way(names: list[str], added: list[str]) -> list[str]:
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
