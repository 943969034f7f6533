"""The result of validating models on a table, as text, a page, JSON or DataFrames."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

from rulekit.data.atomic import atomic_write
from rulekit.errors import InputError
from rulekit.evaluation.validation import Figures
from rulekit.model.arguments import TableSource
from rulekit.model.fitted_model import FittedModel
from rulekit.model.validation import tables, verdict
from rulekit.model.validation.figures import Questions, validated
from rulekit.presentation.document import Part, Section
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
            model["drift"] for model in self._content["models"]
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
        """For more than two classes, the figures of each against the rest."""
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
            if not drift:
                return
            for name, shift in [(None, drift["prediction"]), *drift["columns"].items()]:
                figures = {key: shift.get(key) for key in ("psi", "flagged", "moved_score")}
                yield {"column": name} | figures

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
            {"model": pair["model"], "minus": pair["minus"]} | row
            for pair in pairs
            for row in _figures(pair)
        )

    def to_json(self) -> str:
        return json.dumps(
            self._content, indent=2, allow_nan=False, default=lambda scalar: scalar.item()
        )

    def text(self, width: int = 100) -> str:
        """The verdicts, and then the figures."""
        content, models = self._content, self._content["models"]
        sections = []
        for model in models:
            sentences = [verdict.headline(model), *verdict.findings(model)]
            sections.append(Section(f"{model['model']} on {content['table']}", sentences))
        if pairs := content["differences"]:
            parts: list[Part] = [verdict.difference_text(pair) for pair in pairs]
            if (table := tables.difference_table(pairs)).rows:
                parts.append(table)
            sections.append(Section("Side by side", parts))
        for model in models:
            prefix = f"{model['model']}: " if len(models) > 1 else ""
            for section in tables.sections(content, model):
                sections.append(Section(prefix + section.title, section.parts))
        return sections_text(sections, width)

    @property
    def html(self) -> str:
        from rulekit.model.validation.page import page_text

        printouts = {}
        for name, model in self._models.items():
            rules = model.predictor.rules
            if rules is not None and len(rules) <= MOST_RULES_SHOWN:
                printouts[name] = str(rules)
        return page_text(self._content, printouts)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page."""
        with atomic_write(path) as stream:
            stream.write(self.html)

    def _frame(self, rows_of: Callable[[Figures], Iterable[Figures]]) -> pd.DataFrame:
        models = self._content["models"]
        return pd.DataFrame(
            {"model": model["model"]} | row for model in models for row in rows_of(model)
        )


def _figures(figures: Figures) -> Iterable[Figures]:
    return ({"figure": name} | (figures[name] or {}) for name in tables.TITLES if name in figures)


def _flat(figures: Figures) -> Figures:
    """Each figure under its name, and its interval under NAME_low and NAME_high."""
    flat = {name: value for name, value in figures.items() if isinstance(value, int | float)}
    for name in tables.TITLES:
        if isinstance(estimate := figures.get(name), dict):
            flat[name] = estimate["value"]
            for end in ("low", "high"):
                if estimate[end] is not None:
                    flat[f"{name}_{end}"] = estimate[end]
    if drift := figures.get("drift"):
        flat["psi"] = drift["prediction"]["psi"]
    return flat


def _by_part(key: str, parts: Mapping[str, Figures]) -> Iterable[Figures]:
    return ({key: name} | _flat(part) for name, part in parts.items())


def _curve(model: Figures, *keys: str) -> Iterable[Figures]:
    overall = model["overall"]
    for label, figures in (overall.get("classes") or {model["positive"]: overall}).items():
        yield from ({"class": label} | point for key in keys for point in figures.get(key, ()))
