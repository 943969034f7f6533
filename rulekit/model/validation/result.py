"""A validation as a user holds it."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from rulekit.data.atomic import atomic_write
from rulekit.errors import InputError
from rulekit.evaluation.validation import Figures
from rulekit.model.arguments import TableSource
from rulekit.model.fitted_model import FittedModel
from rulekit.model.validation import page, verdict
from rulekit.model.validation.figures import Questions, validated
from rulekit.presentation.document import Section
from rulekit.presentation.terminal import sections_text

MOST_RULES_SHOWN = 40


class Validation:
    """Print it, `save` its page, or take its DataFrames, each of which has a column `model`."""

    def __init__(
        self,
        models: Mapping[str, FittedModel],
        data: TableSource,
        asked: Questions,
        reading: Mapping[str, Any],
    ) -> None:
        self._models, self._content = models, validated(models, data, asked, reading)
        first = self._content["models"][0]
        if len(seen := first["classes_seen"] or []) == 1:
            raise InputError(
                f"{self._content['table']}: every {first['target']!r} is {seen[0]!r}, and a model "
                "can't be judged on one class; add rows or, for drift alone, drop that column."
            )
        if not first["overall"]["rows"] and not any(
            own["drift"] for own in self._content["models"]
        ):
            raise InputError(
                f"{self._content['table']}: no row has a {first['target']!r}, and the model was "
                "saved without the training shares that drift needs; fit it again."
            )

    def __repr__(self) -> str:
        return self.text()

    @property
    def flagged(self) -> bool:
        """Whether anything is flagged: on all rows, in a group or in the latest periods."""
        return any(map(verdict.is_flagged, self._content["models"]))

    @property
    def overall(self) -> pd.DataFrame:
        """A row for each figure, with its `value`, `low` and `high`."""
        return self._frame(lambda model: _figures(model["overall"]))

    @property
    def classes(self) -> pd.DataFrame:
        """Of more than two, each against the rest."""
        return self._frame(lambda model: _by_part("class", model["overall"].get("classes", {})))

    @property
    def by(self) -> pd.DataFrame:
        return self._frame(
            lambda model: (
                {"column": column} | row
                for column, groups in model["by"].items()
                for row in _by_part("group", groups)
            )
        )

    @property
    def periods(self) -> pd.DataFrame:
        return self._frame(lambda model: _by_part("period", model["periods"]))

    @property
    def drift(self) -> pd.DataFrame:
        """A row for the prediction, whose `column` is empty, and one for each column in use."""

        def rows(model: Figures) -> Iterable[Figures]:
            drift = model["drift"]
            for name, own in (
                {None: drift["prediction"]} | drift["columns"] if drift else {}
            ).items():
                yield {"column": name} | {
                    key: own.get(key) for key in ("psi", "flagged", "moved_score")
                }

        return self._frame(rows)

    @property
    def calibration(self) -> pd.DataFrame:
        """The bands of risk or, for a number, the quarters of the predictions."""
        return self._frame(lambda model: map(_flat, _curve(model, "calibration", "quarters")))

    @property
    def decision_curve(self) -> pd.DataFrame:
        return self._frame(lambda model: _curve(model, "decision_curve"))

    @property
    def differences(self) -> pd.DataFrame:
        pairs = self._content["differences"]
        return pd.DataFrame(
            {"model": p["model"], "minus": p["minus"]} | row for p in pairs for row in _figures(p)
        )

    def to_json(self) -> str:
        return json.dumps(self._content, indent=2, allow_nan=False, default=lambda own: own.item())

    def text(self, width: int = 100) -> str:
        """The verdicts, and then the figures."""
        content, models = self._content, self._content["models"]
        parts = [
            Section(
                f"{own['model']} on {content['table']}",
                [verdict.headline(own), *verdict.findings(own)],
            )
            for own in models
        ]
        if pairs := content["differences"]:
            sentences, table = map(verdict.difference_text, pairs), page.difference_table(pairs)
            parts.append(Section("Side by side", [*sentences, *([table] if table.rows else [])]))
        for own in models:
            lead = f"{own['model']}: " * (len(models) > 1)
            parts += [
                Section(lead + part.title, part.parts) for part in page.sections(content, own)
            ]
        return sections_text(parts, width)

    @property
    def html(self) -> str:
        from rulekit.model.validation.page import page_text

        rules = {name: model.predictor.rules for name, model in self._models.items()}
        short = {
            n: str(own)
            for n, own in rules.items()
            if own is not None and len(own) <= MOST_RULES_SHOWN
        }
        return page_text(self._content, short)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page."""
        with atomic_write(path) as stream:
            stream.write(self.html)

    def _frame(self, rows_of: Any) -> pd.DataFrame:
        models = self._content["models"]
        return pd.DataFrame({"model": own["model"]} | row for own in models for row in rows_of(own))


def _figures(figures: Figures) -> Iterable[Figures]:
    return ({"figure": name} | (figures[name] or {}) for name in page.TITLES if name in figures)


def _flat(figures: Figures) -> Figures:
    """Each figure under its name, and its interval under NAME_low and NAME_high."""
    flat = {name: own for name, own in figures.items() if isinstance(own, int | float)}
    for name in (name for name in page.TITLES if isinstance(figures.get(name), dict)):
        ends = {f"{name}_{end}": figures[name][end] for end in ("low", "high")}
        flat |= {name: figures[name]["value"]} | {
            key: x for key, x in ends.items() if x is not None
        }
    return flat | ({"psi": drift["prediction"]["psi"]} if (drift := figures.get("drift")) else {})


def _by_part(key: str, parts: Mapping[str, Figures]) -> Iterable[Figures]:
    return ({key: name} | _flat(own) for name, own in parts.items())


def _curve(model: Figures, *keys: str) -> Iterable[Figures]:
    overall = model["overall"]
    for label, own in (overall.get("classes") or {model["positive"]: overall}).items():
        yield from ({"class": label} | point for key in keys for point in own.get(key, ()))
