"""`--top`: flag as many rows as can be handled, those of the highest risk."""

import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from rulekit.data.hashes import row_hashes
from rulekit.errors import InputError
from rulekit.models.applying import Application, Part
from rulekit.models.arguments import TableSource
from rulekit.models.fitted_model import FittedModel
from rulekit.rules.features import encode
from rulekit.wording import counted

Top = int | float | str


class TopApplication(Application):
    """Reads the table twice: first to find the border, and then to answer."""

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
            own = flagged[done : (done := done + len(shares))]
            chosen = np.where(own, place, shares.argmax(axis=1))
            yield part._replace(answer=replace(part.answer, prediction=chosen))

    def _keys(self, part: Part, place: int) -> np.ndarray:
        """What ranks a row: its risk, a card's total, and then two lots drawn from its cells."""
        assert part.answer.probabilities is not None
        keys = np.zeros((4, len(part.typed)))
        keys[0] = part.answer.probabilities[:, place].round(7)
        if (card := self.model.card) and len(self.file.classes) == 2:
            rules = self.model.rules
            toward = 1 if card.scale.rated_classes(rules) == [place] else -1
            keys[1] = (
                toward
                * card.scale.worse
                * rules.vote(encode(part.typed, rules.features)).scores[:, 0]
            )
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
