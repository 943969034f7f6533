"""A model as a user holds it."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rulekit.atomic import atomic_write
from rulekit.data.spelling import MISSING
from rulekit.errors import InputError, suggest
from rulekit.models.applying import Application
from rulekit.models.arguments import TableSource
from rulekit.models.explanation import Explanation
from rulekit.models.model_file import LABEL_READERS, ModelFile, damaged, read_model_file
from rulekit.rule_format import RuleFormat
from rulekit.rules import RuleSet
from rulekit.rules.sql.columns import Source
from rulekit.wording import counted


class Model:
    """A fitted method. Get one from `fit` or `load`.

    Wherever it takes `data`, that is a DataFrame or a file, whose columns are matched by name.
    `reading` says how a file is written, such as `sheet="new"` or `missing=[-999]`.
    """

    def __init__(self, file: ModelFile) -> None:
        self._file = file
        self._predictor = file.predictor()

    def __repr__(self) -> str:
        file = self._file
        if self._predictor.rules is not None:
            conditions = sum(rule.size for rule in self.rules)
            size = f"{counted(len(self.rules), 'rule')} with {counted(conditions, 'condition')}"
        else:
            size = file.body.holds
        rows = counted(file.training_rows, "row")
        return f"{file.method} model of {file.target!r}, fitted on {rows}: {size}"

    @property
    def rules(self) -> RuleSet:
        """The rules of a rule learner: print them, count them or iterate over them."""
        if self._predictor.rules is None:
            raise InputError(
                f"this {self._file.method} model holds {self._file.body.holds}, not rules; "
                "use `explain` on a row, or fit a rule learner such as cbrbcs-refined or c45."
            )
        return self._predictor.rules

    def rules_as(self, format: str = "text", *, table: str = "data") -> str:
        """The rules as text, Markdown, JSON, or an SQL query that reads `table`."""
        if format not in list(RuleFormat):
            raise InputError(f"no format {format!r}; {suggest(format, map(str, RuleFormat))}")
        sql = {"source": Source(table, sorted(MISSING), self._file.reading.missing)}
        return RuleFormat(format).write(self.rules, **sql if format == RuleFormat.sql else {})

    def predict(self, data: TableSource, **reading: Any) -> pd.Series:
        """Each row's class or number, with a DataFrame's own index."""
        parts = self._application(data, reading).parts()
        chosen = [part.answer.prediction for part in parts]
        if self._file.classes:
            values = self._labels()[np.concatenate([np.empty(0, np.intp), *chosen])]
        else:
            values = np.concatenate([np.empty(0), *chosen])
        return pd.Series(values, _index(data), name="prediction")

    def predict_proba(self, data: TableSource, **reading: Any) -> pd.DataFrame:
        """A column for each class. In each row the predicted class has the highest value."""
        application = self._application(data, reading)
        application.require_probabilities()
        shares: list[Any] = [part.answer.probabilities for part in application.parts()]
        values = np.vstack([np.empty((0, len(self._file.classes))), *shares])
        return pd.DataFrame(values, _index(data), self._labels())

    def explain(self, data: TableSource, row: int = 1, **reading: Any) -> Explanation:
        """Why one row gets its answer. `row` counts from 1, without the header."""
        return self._application(data, reading).explain(row)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. The file is whole or, if anything fails, untouched."""
        with atomic_write(path) as stream:
            stream.write(self._file.text())

    def _application(self, data: TableSource, reading: dict[str, Any]) -> Application:
        return Application(self._file, self._predictor, data, reading)

    def _labels(self) -> np.ndarray:
        read = LABEL_READERS[self._file.label_type]
        return pd.Index([read(label) for label in self._file.classes]).to_numpy()


def _index(data: TableSource) -> pd.Index | None:
    return data.index if isinstance(data, pd.DataFrame) else None


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file. It is plain data, so no code in it can run."""
    file = read_model_file(Path(path))
    try:
        return Model(file)
    except ValueError as error:
        raise damaged(Path(path), str(error)) from None
