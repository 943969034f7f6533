"""Why one row got its answer, as text, JSON or a DataFrame."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import pandas as pd

from rulekit.evaluation.decision import Calibration, Decision
from rulekit.evaluation.uncertainty import Bounds
from rulekit.methods.saved.base import Answer, Predictor, plain_cell
from rulekit.model.file import ModelFile
from rulekit.presentation.wording import escaped, listed
from rulekit.rules.numbers import number, significant
from rulekit.rules.quoting import quoted

FORMAT_VERSION = 1
MOST_PRINTED = 10
_LEAST_PRINTED_VOTE = 0.01  # of the strongest
_CLASSES_PRINTED = 5

Record = dict[str, Any]


class Explanation:
    """Print it, or take `to_frame()` for every rule that fired, or `to_json()` for everything."""

    def __init__(
        self, content: Record, *, in_full: bool = False, table: list[list[str]] | None = None
    ) -> None:
        """`content` is the JSON form. A `table`, such as a card's, is printed for the rules."""
        self._content, self._table = content, table
        self._records: list[Record] = content[content["basis"]]
        self._printed = self._records if in_full else self._records[:MOST_PRINTED]
        if content["basis"] == "rules" and self._records and not in_full:
            least = abs(self._records[0]["vote"]) * _LEAST_PRINTED_VOTE
            self._printed = [rule for rule in self._printed if abs(rule["vote"]) >= least]

    def to_json(self) -> str:
        return json.dumps(self._content, indent=2, allow_nan=False)

    def to_frame(self) -> pd.DataFrame:
        """A row for each rule, neighbour or column; the strongest or nearest first."""
        return pd.json_normalize(self._records).drop(
            columns=["conditions", "role"], errors="ignore"
        )

    def __repr__(self) -> str:
        details = {"rules": self._rules, "neighbours": self._neighbours, "columns": self._columns}
        lines = [*self._answer(), "", self._content["summary"], *details[self._content["basis"]]()]
        if rest := len(self._records) - len(self._printed):
            lines += ["", f"The JSON form lists {rest:,} more."]
        return "\n".join(map(escaped, lines))

    def _answer(self) -> Iterator[str]:
        """The opening lines: the prediction, how sure it is, and what was odd about the row."""
        content = self._content
        prediction = content["prediction"]
        target = quoted(content["target"])
        if isinstance(prediction, str):
            yield f"Row {content['row']}: {target} is {quoted(prediction)}"
        else:
            yield f"Row {content['row']}: {target} = {_short(prediction, 6)}"
        if shares := content["probabilities"]:
            likeliest = sorted(shares, key=shares.get, reverse=True)
            parts = (f"{quoted(label)} {shares[label]:.3f}" for label in likeliest)
            yield f"Probabilities: {listed(parts, _CLASSES_PRINTED)}"
        if bounds := content.get("bounds"):
            lower, upper = bounds["lower"], bounds["upper"]
            parts = (f"{quoted(c)} {lower[c]:.3f} to {upper[c]:.3f}" for c in likeliest)
            is_belief = bounds["conflict"] is not None
            title = "Belief to plausibility" if is_belief else "Lower to upper approximation"
            yield f"{title}: {listed(parts, _CLASSES_PRINTED)}"
            conflict = f"; the rules' conflict: {bounds['conflict']:.3f}" if is_belief else ""
            yield f"Ignorance: {bounds['ignorance']:.3f}{conflict}"
        if decision := content.get("decision"):
            yield Decision(**decision).sentence(target, quoted(decision["positive"]))
        if calibration := content.get("calibration"):
            before = content["uncalibrated_probabilities"]
            positive = content["decision"]["positive"]
            yield Calibration(**calibration).sentence(list(map(quoted, before)), quoted(positive))
            parts = (f"{quoted(label)} {before[label]:.4f}" for label in likeliest)
            yield f"Before calibration: {listed(parts, _CLASSES_PRINTED)}"
        if empty := [name for name, value in content["cells"].items() if value is None]:
            fills = content["filled"]
            cells = (f"{n} (taken as {_cell(fills[n])})" if n in fills else n for n in empty)
            yield f"Empty cells: {listed(cells)}"
        if unseen := content["unseen"]:
            cells = (f"{name} = {content['cells'][name]}" for name in unseen)
            yield f"Not seen in training: {listed(cells)}"

    def _rules(self) -> Iterator[str]:
        if self._table:
            yield from _aligned(self._table)
            return
        for rule in self._printed:
            yield ""
            yield f"Rule {rule['rule']}, {rule['role']}"
            yield f"  {rule['text']}"
            yield from _aligned(
                [f"degree {_short(c['degree'])}", f"{c['text']} (here {_cell(c['value'])})"]
                for c in rule["conditions"]
            )

    def _neighbours(self) -> Iterator[str]:
        here = self._content["cells"]
        grid = [["training row", self._content["target"], "similarity", "where it differs"]]
        for near in self._printed:
            cells = near["cells"].items()
            differs = [f"{name} = {_cell(value)}" for name, value in cells if value != here[name]]
            figures = [str(near["training_row"]), _cell(near["target"]), _short(near["similarity"])]
            grid.append([*figures, listed(differs, 4) or "nowhere"])
        yield from _aligned(grid)
        yield ""
        yield f"This row: {listed((f'{name} = {_cell(here[name])}' for name in here), 30)}"

    def _columns(self) -> Iterator[str]:
        grid = [
            [cell["column"], _cell(cell["value"]), _cell(cell["typical"]), f"{cell['effect']:+.4g}"]
            for cell in self._printed
        ]
        yield from _aligned([["column", "here", "typical", "effect"], *grid])


def explanation(
    file: ModelFile,
    predictor: Predictor,
    row: int,
    typed: pd.DataFrame,
    answer: Answer,
    undecided: Answer,
) -> Explanation:
    """Explain the one row in `typed`. `undecided` is its answer before any threshold."""
    reasons, values = predictor.reasons(typed), typed.iloc[0]
    features = [feature for feature in file.features if feature.name not in predictor.unused]
    cells = {feature.name: plain_cell(values[feature.name]) for feature in features}
    chosen, probabilities = answer.prediction[0], None
    if answer.probabilities is not None:
        probabilities = dict(zip(file.classes, answer.probabilities[0].tolist(), strict=True))
    decided: Record = {"decision": asdict(file.decision)} if file.decision.threshold else {}
    if decided and file.calibration and undecided.probabilities is not None:
        before = zip(file.classes, undecided.probabilities[0].tolist(), strict=True)
        decided["calibration"] = asdict(file.calibration)
        decided["uncalibrated_probabilities"] = dict(before)
    nominal = (feature for feature in features if feature.cell_categories)
    return Explanation(
        {
            "format_version": FORMAT_VERSION,
            "row": row,
            "method": file.method,
            "target": file.target,
            "prediction": file.classes[chosen] if file.classes else float(chosen),
            "probabilities": probabilities,
            **({} if answer.bounds is None else {"bounds": _of_row(answer.bounds, file.classes)}),
            **decided,
            "cells": cells,
            "filled": {
                f.name: f.fill for f in features if cells[f.name] is None and f.fill is not None
            },
            "unseen": [
                f.name for f in nominal if cells[f.name] not in (None, *(f.cell_categories or ()))
            ],
            "fallback": reasons.fallback,
            "summary": reasons.summary,
            "basis": reasons.subject,
            reasons.subject: reasons.records,
        },
        in_full=predictor.rules is not None and predictor.rules.combination.explains_all,
        table=reasons.table,
    )


def _of_row(bounds: Bounds, classes: tuple[str, ...]) -> Record:
    return {
        "lower": dict(zip(classes, bounds.lower[0].tolist(), strict=True)),
        "upper": dict(zip(classes, bounds.upper[0].tolist(), strict=True)),
        "ignorance": float(bounds.ignorance[0]),
        "conflict": None if bounds.conflict is None else float(bounds.conflict[0]),
    }


def _short(value: float, digits: int = 3) -> str:
    return number(significant(value, digits))


def _cell(value: float | str | None) -> str:
    if value is None:
        return "empty"
    return value if isinstance(value, str) else number(value)


def _aligned(rows: Iterable[list[str]]) -> Iterator[str]:
    grid = [list(map(escaped, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    for row in grid:
        yield "    " + "  ".join(map(str.ljust, row, widths)).rstrip()
