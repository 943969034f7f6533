"""A saved model that learnt from resampled rows."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from rulekit.methods.saved.base import Answer, Predictor, Reasons
from rulekit.rules.reasoning import rescaled

if TYPE_CHECKING:
    import pandas as pd


class ResampledPredictor(Predictor):
    """The same answers, with the probabilities at the classes' true shares."""

    def __init__(self, inner: Predictor, factors: tuple[float, ...]) -> None:
        self._inner, self._factors = inner, factors
        self.gives_probabilities, self.unused = inner.gives_probabilities, inner.unused
        self.rules = inner.rules

    def answer(self, frame: pd.DataFrame) -> Answer:
        answer = self._inner.answer(frame)
        if answer.probabilities is None:
            return answer
        return replace(answer, probabilities=rescaled(answer.probabilities, self._factors))

    def reasons(self, row: pd.DataFrame) -> Reasons:
        return self._inner.reasons(row)
