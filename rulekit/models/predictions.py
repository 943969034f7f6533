"""The user's table with a prediction in each row, as CSV."""

import warnings
from typing import IO

import pandas as pd

from rulekit.data import write_csv
from rulekit.models.applying import Application
from rulekit.models.tally import Tally
from rulekit.wording import listed


def write_predictions(application: Application, stream: IO[str], *, proba: bool) -> Tally:
    classes = application.file.classes
    added = ["prediction", *(f"probability_{label}" for label in classes if proba)]
    tally = Tally(application.file)
    for place, part in enumerate(application.parts(with_truth=True)):
        if not place:
            names = _out_of_the_way(list(part.cells.columns), added)
        chosen, probabilities = part.answer.prediction, part.answer.probabilities
        columns = [pd.Categorical.from_codes(chosen, classes) if classes else chosen]
        columns += list(probabilities.T) if proba and probabilities is not None else []
        answers = pd.DataFrame(dict(zip(added, columns, strict=True)), index=part.cells.index)
        table = pd.concat([part.cells.set_axis(names, axis="columns"), answers], axis="columns")
        write_csv(table, stream, header=not place)
        tally.add(part)
    return tally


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
