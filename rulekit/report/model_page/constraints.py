"""What the user asked of a scorecard or a rule list, and which it therefore did not learn."""

from collections.abc import Iterator, Mapping
from typing import Any

from rulekit.data.spelling import Vocabulary
from rulekit.methods.parameters import converted, declared_parameters
from rulekit.methods.table import METHODS
from rulekit.models.fitted_model import FittedModel
from rulekit.rules.numbers import number
from rulekit.rules.quoting import quoted
from rulekit.wording import joined

_STEERED = ("scorecard", "rule-list")
_SETTINGS = ("max_rules", "max_bands", "max_conditions", "sparsity", "class_weight")


class Constraints:
    """`cuts` and `special` hold the numbers that were given for each column."""

    def __init__(self, model: FittedModel) -> None:
        file = model.file
        self._model, self._asked = model, _changed_parameters(model)
        self._columns = Vocabulary(file.offered or [feature.name for feature in file.features])
        self.cuts, self.special = self._by_column("cuts"), self._by_column("special")

    def sentences(self) -> Iterator[str]:
        file, positive = self._model.file, self._model.positive
        subject = quoted(file.target)
        if positive is not None and len(file.classes) == 2:
            subject = f"the risk of {quoted(positive)}"
        for column, direction in self._by_column("monotone").items():
            verb = "rise" if direction == "increasing" else "fall"
            yield f"As {quoted(column)} rises, {subject} may only {verb}."
        for column, cuts in self.cuts.items():
            yield f"The cuts of {quoted(column)} were given: {joined([*map(number, cuts)])}."
        for column, codes in self.special.items():
            yield f"Codes outside the order of {quoted(column)}: {joined([*map(number, codes)])}."
        if required := self._asked.get("require"):
            yield f"It had to use {self._names(required)}."
        if worst := self._asked.get("empty_worst"):
            is_all = worst == ["all"] and not self._columns.find("all")
            columns = "any column" if is_all else self._names(worst)
            yield f"An empty cell in {columns} gets the points of the highest risk."
        orders: Any = (file.choices or {}).get("order") or {}
        for column, levels in orders.items():
            yield f"The order of {quoted(column)} was given: {', '.join(map(quoted, levels))}."
        if "card" in self._asked:
            given = "bands" if self._asked.get("refit") == "points" else "bands and points"
            yield f"Its {given} were given."
        if settings := [
            f"{name} = {self._asked[name]}" for name in _SETTINGS if name in self._asked
        ]:
            yield f"Settings other than the defaults: {', '.join(settings)}."

    def _by_column(self, parameter: str) -> dict[str, Any]:
        given: Mapping[str, Any] = self._asked.get(parameter, {})
        return {self._columns.find(name) or name: value for name, value in given.items()}

    def _names(self, words: list[str]) -> str:
        """A word is a column, or several with commas between them."""
        names = (n for w in words for n in ([w] if self._columns.find(w) else w.split(",")))
        return joined([quoted(self._columns.find(name) or name.strip()) for name in names])


def _changed_parameters(model: FittedModel) -> dict[str, Any]:
    file = model.file
    if file.method not in _STEERED:
        return {}
    method = METHODS[file.method].estimator_class(file.task)
    return {
        name: value
        for name, parameter in declared_parameters(method).items()
        if name in file.params
        and (value := converted(method, name, file.params[name])) != parameter.default
    }
