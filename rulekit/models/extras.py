"""The columns that `predict` adds to a row: its answer, and whatever else is asked for."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from rulekit.errors import InputError
from rulekit.models.applying import Part
from rulekit.models.fitted_model import FittedModel
from rulekit.rules.card.reasons import Details
from rulekit.rules.features import encode
from rulekit.uncertainty import set_rule

# So that 68% is 0.68, whatever 1 - 0.32 leaves in a float.
_DECIMALS = 12
_BETWEEN_CLASSES = " | "


class Extras:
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
    # Few sets are distinct, and each is worded once.
    packed = np.ascontiguousarray(np.packbits(members, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first_rows, set_of_row = np.unique(keys, return_index=True, return_inverse=True)
    words = [_BETWEEN_CLASSES.join(compress(classes, members[row])) for row in first_rows]
    flags = zip((f"in_set_{label}" for label in classes), members.T.astype(int), strict=True)
    return {"set": np.array(words, dtype=object)[set_of_row], **dict(flags)}
