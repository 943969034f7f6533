"""A model as a user holds it."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rulekit.atomic import atomic_write
from rulekit.decision import Decision
from rulekit.errors import InputError, suggest
from rulekit.models.deciding import check_threshold
from rulekit.models.model_file import LABEL_READERS, ModelFile, damaged, read_model_file
from rulekit.models.sql_source import sql_source
from rulekit.rule_format import RuleFormat
from rulekit.rules import RuleSet
from rulekit.wording import counted

if TYPE_CHECKING:
    import pandas as pd

    from rulekit.models.applying import Application
    from rulekit.models.arguments import TableSource
    from rulekit.models.explanation import Explanation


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

    def rules_as(
        self,
        format: str = "text",
        *,
        top: int | None = None,
        table: str = "data",
        dialect: str | None = None,
        proba: bool = False,
    ) -> str:
        """The rules as text, Markdown or JSON: all, or the `top` ones that cover most rows.

        Or an SQL query that reads `table` in SQLite, or in the `dialect` "duckdb" or
        "postgresql", and with `proba` gives probabilities too.
        """
        if format not in list(RuleFormat):
            raise InputError(f"no format {format!r}; {suggest(format, map(str, RuleFormat))}")
        if format != RuleFormat.sql:
            if dialect or proba:
                raise InputError("a dialect and probabilities belong to SQL; give --format sql.")
            return RuleFormat(format).write(self.rules if top is None else self.rules.excerpt(top))
        if top is not None:
            raise InputError("a query needs all the rules to give the model's answers; drop --top.")
        source = sql_source(self._file.reading, self.rules, table)
        query = RuleFormat.sql.write(
            self.rules, source=source, dialect=dialect or "sqlite", proba=proba
        )
        for demand in source.demands:
            warnings.warn(demand, stacklevel=2)
        return query

    def predict(
        self,
        data: TableSource,
        *,
        positive: object = None,
        threshold: float | None = None,
        **reading: Any,
    ) -> pd.Series:
        """Each row's class or number, with a DataFrame's own index.

        A `threshold` on the probability of the `positive` class overrides the model's own.
        """
        import pandas as pd

        parts = self._deciding(positive, threshold)._application(data, reading).parts()
        chosen = [part.answer.prediction for part in parts]
        if self._file.classes:
            values = self._labels()[np.concatenate([np.empty(0, np.intp), *chosen])]
        else:
            values = np.concatenate([np.empty(0), *chosen])
        return pd.Series(values, _index(data), name="prediction")

    def predict_proba(self, data: TableSource, **reading: Any) -> pd.DataFrame:
        """A column for each class. No cost or threshold changes them."""
        import pandas as pd

        application = self._application(data, reading)
        application.require_probabilities()
        shares: list[Any] = [part.answer.probabilities for part in application.parts()]
        values = np.vstack([np.empty((0, len(self._file.classes))), *shares])
        return pd.DataFrame(values, _index(data), self._labels())

    def explain(
        self,
        data: TableSource,
        row: int = 1,
        *,
        positive: object = None,
        threshold: float | None = None,
        **reading: Any,
    ) -> Explanation:
        """Why one row gets its answer. `row` counts from 1, without the header."""
        return self._deciding(positive, threshold)._application(data, reading).explain(row)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. The file is whole or, if anything fails, untouched."""
        with atomic_write(path) as stream:
            stream.write(self._file.text())

    def _repr_html_(self) -> str | None:
        rules = self._predictor.rules
        return None if rules is None else rules._repr_html_()

    def _deciding(self, positive: object, threshold: float | None) -> Model:
        """The same model with another positive class or threshold."""
        if positive is None and threshold is None:
            return self
        file, rules = self._file, self._predictor.rules
        sizes = file.class_sizes or (() if rules is None else rules.priors)
        decision = file.decision
        if positive is not None:
            named = Decision.asked(positive).among(file.classes, sizes)
            # The model's cost and threshold were for its own positive class.
            decision = decision if named.positive == decision.positive else named
        decision = decision.at(threshold).among(file.classes, sizes)
        if threshold is not None:
            able = self._predictor.gives_probabilities
            check_threshold(file.method, file.params, has_probabilities=able)
        return Model(file.model_copy(update={"decision": decision}))

    def _application(self, data: TableSource, reading: dict[str, Any]) -> Application:
        from rulekit.models.applying import Application

        return Application(self._file, self._predictor, data, reading)

    def _labels(self) -> np.ndarray:
        import pandas as pd

        read = LABEL_READERS[self._file.label_type]
        return pd.Index([read(label) for label in self._file.classes]).to_numpy()


def _index(data: TableSource) -> pd.Index | None:
    return None if isinstance(data, str | os.PathLike) else data.index


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file. It is plain data, so no code in it can run."""
    file = read_model_file(Path(path))
    try:
        return Model(file)
    except ValueError as error:
        raise damaged(Path(path), str(error)) from None
