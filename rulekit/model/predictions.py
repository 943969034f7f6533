"""What `predict` gives: the user's table with a prediction in each row.

`Extras` makes the new columns, `write_predictions` writes them as CSV or as a workbook, and
`TopApplication` flags a fixed number of rows.
"""

import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import replace
from fractions import Fraction
from itertools import chain, compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulekit.data.atomic import atomic_write
from rulekit.data.dataset import row_hashes
from rulekit.data.values import Vocabulary
from rulekit.data.writing import PLAIN, write_csv
from rulekit.errors import InputError
from rulekit.evaluation.uncertainty import set_rule
from rulekit.model.applying import Application, Evaluation, Gatherer, Part
from rulekit.model.arguments import TableSource
from rulekit.model.fitted_model import FittedModel
from rulekit.presentation.wording import counted, listed
from rulekit.rules.features import encode
from rulekit.rules.scorecard.reasons import Details

# So that 68% is 0.68, whatever 1 - 0.32 leaves in a float.
_DECIMALS = 12
_BETWEEN_CLASSES = " | "


class Extras:
    """The columns that `predict` adds: each row's prediction, and whatever else is asked for."""

    def __init__(
        self,
        model: FittedModel,
        *,
        proba: bool = False,
        interval: float | None = None,
        points: bool = False,
        reasons: int | None = None,
        bounds: bool = False,
        sets: str | float | None = None,
    ) -> None:
        """Refuses at once what this model can't give."""
        self._model, self._proba, self._interval = model, proba, interval
        self._details = Details.asked(model.predictor.rules, points, reasons)
        if proba:
            model.require_probabilities()
        self._bounds, self._set_rule = bounds, None if sets is None else set_rule(sets)
        if bounds:
            model.require_bounds()
        if self._set_rule is not None:
            model.require_sets(self._set_rule)
        if interval is not None and model.predictor.rules is None:
            raise InputError("intervals come with a scorecard for a number; fit one.")
        if interval is not None:
            model.rules.interval(np.empty(0), interval)

    def columns(self, part: Part) -> dict[str, Any]:
        """The new columns for one part, by name."""
        classes, chosen = self._model.file.classes, part.answer.prediction
        added = {"prediction": pd.Categorical.from_codes(chosen, classes) if classes else chosen}
        if self._proba and (shares := part.answer.probabilities) is not None:
            shares = np.where(shares > 1e-4, shares.round(_DECIMALS), shares)
            added |= zip((f"probability_{label}" for label in classes), shares.T, strict=True)
        bounds = part.answer.bounds
        if bounds is None and (self._bounds or self._set_rule == "dominance"):
            raise InputError("the model's rules are not its method's own; fit it again.")
        if self._bounds and bounds is not None:
            added |= {name: each.round(_DECIMALS) for name, each in bounds.columns(classes).items()}
        if self._set_rule is not None:
            fit, probabilities = self._model.held_out_fit, part.undecided.probabilities
            added |= _set_columns(fit.sets(self._set_rule, chosen, probabilities, bounds), classes)
        if self._interval is not None:
            added["lower"], added["upper"] = self._model.rules.interval(chosen, self._interval)
        if self._details:
            added |= self._details.columns(encode(part.typed, self._model.rules.features))
        return added


def _set_columns(members: np.ndarray, classes: tuple[str, ...]) -> dict[str, np.ndarray]:
    """`set` in words, and a column of 0 and 1 for each class. `members` is rows by classes."""
    # Few sets are distinct, and each is worded once.
    packed = np.ascontiguousarray(np.packbits(members, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first_rows, set_of_row = np.unique(keys, return_index=True, return_inverse=True)
    words = [_BETWEEN_CLASSES.join(compress(classes, members[row])) for row in first_rows]
    flags = zip((f"in_set_{label}" for label in classes), members.T.astype(int), strict=True)
    return {"set": np.array(words, dtype=object)[set_of_row], **dict(flags)}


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
    """Write the table with its new columns to the file `out`, or else to standard output.

    With `like_input`, a CSV file gets the separator and decimal mark of the table that was read.
    """
    parts = application.parts()
    first, tally = next(parts), _Tally(application, weights)
    tables = _with_predictions(map(tally.add, chain([first], parts)), extras)
    if out and out.suffix.lower() == ".xlsx":
        from rulekit.data.workbook_writing import write_workbook

        with atomic_write(out, "wb") as stream:
            write_workbook(tables, stream, first.batch.style.decimal)
    else:
        with atomic_write(out) if out else nullcontext(sys.stdout) as stream:
            for place, table in enumerate(tables):
                style = first.batch.style if like_input else PLAIN
                write_csv(table, stream, header=place == 0, style=style)
            stream.flush()
    return tally.written()


class _Tally:
    """Counts and scores the rows as they are written.

    The predictions need neither outcomes nor weights, so a fault in those only ends the scoring.
    """

    def __init__(self, application: Application, weights: str | None) -> None:
        self._application, self._weights = application, weights
        self._gatherer: Gatherer | None = Gatherer(application, weights)
        self._rows = self._unfired = 0

    def add(self, part: Part) -> Part:
        self._rows += len(part.typed)
        self._unfired += round(part.answer.measures.get("unfired", 0) * len(part.typed))
        if self._weights:
            part.batch.columns([self._weights])  # refuses a column that is not there
        if not Vocabulary(part.batch.table.names).find(self._application.file.target):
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
        if place == 0:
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


# Flagging a fixed number of rows


Top = int | float | str


class TopApplication(Application):
    """Flags a fixed number or share of the rows, those of the highest risk.

    It reads the table twice: first to rank the rows, and then to answer.
    """

    def __init__(
        self, model: FittedModel, data: TableSource, reading: Mapping[str, Any], top: Top
    ) -> None:
        super().__init__(model, data, reading)
        model.require_probabilities()
        if model.positive is None:
            raise InputError("name the class that --top is to find, with --positive.")
        self._positive, self._amount = model.positive, _amount(top)

    def parts(self, *, watch: bool = True) -> Iterator[Part]:
        place = self.file.classes.index(self._positive)
        with warnings.catch_warnings(action="ignore"):
            keys = np.hstack([self._keys(part, place) for part in super().parts(watch=False)])
        flagged, done = self._flagged(keys), 0
        for part in super().parts(watch=watch):
            shares = np.array(part.answer.probabilities)
            shares[:, place] = -1
            # A row that is not flagged gets the likeliest of the other classes.
            chosen = np.where(flagged[done : done + len(shares)], place, shares.argmax(axis=1))
            done += len(shares)
            yield part._replace(answer=replace(part.answer, prediction=chosen))

    def _keys(self, part: Part, place: int) -> np.ndarray:
        """Four numbers that rank each row, each of which breaks the ties of those before it.

        They are its risk, a card's total, a hash of the model's columns and a hash of all its
        cells. The hashes draw lots that do not depend on the order of the rows.
        """
        assert part.answer.probabilities is not None
        keys = np.zeros((4, len(part.typed)))
        keys[0] = part.answer.probabilities[:, place].round(7)
        if (card := self.model.card) and len(self.file.classes) == 2:
            rules = self.model.rules
            toward = 1 if card.scale.rated_classes(rules) == [place] else -1
            totals = rules.vote(encode(part.typed, rules.features)).scores[:, 0]
            keys[1] = toward * card.scale.worse * totals
        keys[2] = row_hashes(part.typed[name] for name in sorted(self.columns))
        cells = part.cells
        if isinstance(self.data, pd.DataFrame):
            cells = self.data.iloc[part.rows].astype(str)
        # The outcome, where the table has it, must play no part.
        others = [name for name in cells if str(name).casefold() != self.file.target.casefold()]
        if others:
            keys[3] = pd.util.hash_pandas_object(cells[others], index=False)
        return keys

    def _flagged(self, keys: np.ndarray) -> np.ndarray:
        """A mask of the rows that rank highest. A warning says where the border lies."""
        rows, amount, positive = keys.shape[1], self._amount, self._positive
        count = min(rows, int(amount * rows if isinstance(amount, Fraction) else amount))
        order = np.lexsort(-keys[::-1])[:count]
        flagged = np.isin(np.arange(rows), order)
        notice = f"Flagged the {counted(count, 'row')} likeliest to be {positive!r}"
        if count:
            border = keys[:2, order[-1:]]
            tied = (keys[:2] == border).all(axis=0)
            notice += f", down to a probability of {border[0, 0]:.3g}"
            if not flagged[tied].all():
                notice += (
                    f". Of the {tied.sum():,} rows tied there, {flagged[tied].sum():,} were chosen "
                    "by a lot drawn from their own cells, whatever their order"
                )
        warnings.warn(f"{notice}.", stacklevel=2)
        return flagged


def require_one_border(top: Top | None, threshold: float | None) -> None:
    if top is not None and threshold is not None:
        raise InputError("`top` sets the threshold; give one of the two.")


def _amount(top: Top) -> int | Fraction:
    """A number of rows, or a share of them."""
    text = str(top).strip()
    if re.fullmatch(r"[1-9]\d*|[1-9]\d{0,2}(,\d{3})+", text):
        return int(text.replace(",", ""))
    if found := re.fullmatch(r"(\d+(?:[.,]\d+)?) ?%|(0[.,]\d+)", text):
        share = Fraction((found[1] or found[2]).replace(",", ".")) / (100 if found[1] else 1)
        if 0 < share <= 1:
            return share
    raise InputError(
        f"top can't be {top!r}; give a number of rows such as 350, or a share such as 10%."
    )
