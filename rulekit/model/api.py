"""A model as a user holds it: `fit` one or `load` one, and then ask it."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rulekit.data.atomic import atomic_write
from rulekit.errors import InputError, suggest
from rulekit.evaluation.decision import Decision
from rulekit.model.file import LABEL_READERS
from rulekit.model.fitted_model import FittedModel, sql_source
from rulekit.presentation.rule_format import RuleFormat
from rulekit.presentation.wording import counted
from rulekit.rules import RuleSet
from rulekit.rules.scorecard.reasons import Details

if TYPE_CHECKING:
    import pandas as pd

    from rulekit.data import Task
    from rulekit.data.weights import Meaning
    from rulekit.model.applying import Application, Evaluation
    from rulekit.model.arguments import TableSource
    from rulekit.model.difference import Difference
    from rulekit.model.explanation import Explanation
    from rulekit.model.page.page import ModelPage
    from rulekit.model.validation.result import Validation

PathLike = str | os.PathLike[str]


class Model:
    """A fitted method. Get one from `fit` or `load`.

    Wherever it takes `data`, that is a file or a table of pandas, polars or Arrow, whose columns
    are matched by name. `reading` says how a file is written, such as `sheet="new"`.

    >>> import rulekit
    >>> model = rulekit.fit("iris", "c45")
    >>> model.predict("iris").nunique()
    3
    >>> model.evaluate("iris").scores["accuracy"]
    0.98
    """

    def __init__(self, fitted: FittedModel) -> None:
        self.fitted = fitted

    def __repr__(self) -> str:
        file = self.fitted.file
        if card := self.fitted.card:
            bands = sum(len(block.bands) for block in card.look_ups.blocks)
            size = f"{counted(len(self.rules), 'look-up')} with {counted(bands, 'band')}"
        elif self.fitted.predictor.rules is not None:
            conditions = sum(rule.size for rule in self.rules)
            size = f"{counted(len(self.rules), 'rule')} with {counted(conditions, 'condition')}"
        else:
            size = file.body.holds
        rows = counted(file.training_rows, "row")
        name = "+".join([file.variant or file.method, *(own.step for own in file.steps)])
        return f"{name} model of {file.target!r}, fitted on {rows}: {size}"

    @property
    def rules(self) -> RuleSet:
        """The rules of a rule learner: print them, count them or iterate over them."""
        return self.fitted.rules

    def with_decision(
        self,
        *,
        positive: object = None,
        miss_cost: float | None = None,
        threshold: float | None = None,
    ) -> Model:
        """The same model with another cost or threshold: to print, export, ask or save."""
        return Model(self.fitted.deciding(positive, threshold, miss_cost))

    def rules_as(
        self,
        format: str = "text",
        *,
        top: int | None = None,
        table: str = "data",
        dialect: str | None = None,
        proba: bool = False,
        points: bool = False,
        reasons: int | None = None,
    ) -> str:
        """The rules as text, markdown, latex or json: all, or the `top` ones with most rows.

        Or an SQL query that reads `table` in SQLite, or in the `dialect` "duckdb" or
        "postgresql", and can add `proba`, `points` and `reasons`. A scorecard can also be a card
        file (csv) or pmml.
        """
        if format not in list(RuleFormat):
            raise InputError(f"no format {format!r}; {suggest(format, map(str, RuleFormat))}")
        if top is not None and format in (RuleFormat.sql, RuleFormat.csv, RuleFormat.pmml):
            raise InputError(f"{format} needs all rules to give the model's answers; drop --top.")
        if format == RuleFormat.pmml:
            if dialect or proba or points:
                raise InputError(
                    "--dialect, --proba and --points are for SQL, and PMML always gives the total "
                    "and any probabilities; drop them, or give --format sql."
                )
            details = Details.asked(self.rules, False, reasons)
            source = sql_source(self.fitted.file, self.rules, table)
            document = RuleFormat.pmml.write(
                self.rules, source=source, reasons=details.reasons if details else 4
            )
            for demand in source.demands:
                warnings.warn(demand, stacklevel=2)
            return document
        if format != RuleFormat.sql:
            if dialect or proba or points or reasons is not None:
                raise InputError(
                    "a dialect, probabilities, points and reasons belong to SQL; give --format sql."
                )
            return RuleFormat(format).write(self.rules if top is None else self.rules.excerpt(top))
        source = sql_source(self.fitted.file, self.rules, table)
        more = {"proba": proba, "details": Details.asked(self.rules, points, reasons)}
        query = RuleFormat.sql.write(self.rules, source=source, dialect=dialect or "sqlite", **more)
        for demand in source.demands:
            warnings.warn(demand, stacklevel=2)
        return query

    def predict(
        self,
        data: TableSource,
        *,
        positive: object = None,
        threshold: float | None = None,
        miss_cost: float | None = None,
        top: int | float | str | None = None,
        interval: float | None = None,
        points: bool = False,
        reasons: int | None = None,
        bounds: bool = False,
        sets: str | float | None = None,
        **reading: Any,
    ) -> pd.Series | pd.DataFrame:
        """Each row's class or number, with a DataFrame's own index.

        A `miss_cost`, or a `threshold` on the probability of the `positive` class, overrides the
        model's own, and `top`, such as 350 or "10%", flags just so many rows. With a scorecard's
        `interval`, `points` or `reasons`, the result is a DataFrame of `prediction` and those.

        So it is with `bounds`, which adds each class's lower and upper support and the ignorance,
        and with `sets` of classes by a rule: "utility", "dominance", or a level such as 0.9.
        """
        import pandas as pd

        from rulekit.model.applying import Application
        from rulekit.model.predictions import Extras, TopApplication, require_one_border

        require_one_border(top, threshold or miss_cost)
        given = self.fitted.deciding(positive, threshold, miss_cost), data, reading
        application = Application(*given) if top is None else TopApplication(*given, top)
        extras = Extras(
            self.fitted, interval=interval, points=points, reasons=reasons, bounds=bounds, sets=sets
        )
        table = pd.concat([pd.DataFrame(extras.columns(part)) for part in application.parts()])
        chosen = table["prediction"].array
        table["prediction"] = (
            self._labels()[chosen.codes] if self.fitted.file.classes else chosen.astype(float)
        )
        table.index = pd.RangeIndex(len(table)) if (index := _index(application)) is None else index
        return table if table.shape[1] > 1 else table["prediction"]

    def predict_proba(self, data: TableSource, **reading: Any) -> pd.DataFrame:
        """A column for each class. A model with a cost or a threshold gives calibrated ones."""
        import pandas as pd

        application = self._application(data, reading)
        self.fitted.require_probabilities()
        shares: list[Any] = [part.answer.probabilities for part in application.parts()]
        return pd.DataFrame(np.vstack(shares), _index(application), self._labels())

    def explain(
        self,
        data: TableSource,
        row: int = 1,
        *,
        positive: object = None,
        threshold: float | None = None,
        miss_cost: float | None = None,
        **reading: Any,
    ) -> Explanation:
        """Why one row gets its answer. `row` counts from 1, without the header."""
        return self._application(data, reading, positive, threshold, miss_cost).explain(row)

    def evaluate(
        self,
        data: TableSource,
        *,
        weights: str | None = None,
        positive: object = None,
        threshold: float | None = None,
        miss_cost: float | None = None,
        **reading: Any,
    ) -> Evaluation:
        """The figures that `rulekit predict` prints for a table with outcomes.

        `weights` names a column; by default it is the one that weighted the training rows.
        """
        from rulekit.model.applying import Evaluation, gathered

        application = self._application(data, reading, positive, threshold, miss_cost, weights)
        return Evaluation(application.model, gathered(application, weights).labelled())

    def validate(
        self,
        data: TableSource,
        *,
        against: Model | Mapping[str, Model] | None = None,
        by: str | Sequence[str] = (),
        period: str | None = None,
        weights: str | None = None,
        weights_are: Meaning | None = None,
        groups: str | None = None,
        positive: object = None,
        threshold: float | None = None,
        miss_cost: float | None = None,
        **reading: Any,
    ) -> Validation:
        """What `rulekit validate` does. `against` is another model, or several by their names.

        `by` names columns of groups, and `period` is such as "approved:year". Rows that agree in
        the column `groups` count as one case in the intervals.
        """
        from rulekit.model.validation.figures import Questions
        from rulekit.model.validation.result import Validation

        others = against if isinstance(against, Mapping) else {"other": against} if against else {}
        if not all(isinstance(own, Model) for own in others.values()) or "model" in others:
            raise InputError(
                '`against` takes a model, or a dict of them by names other than "model".'
            )
        models = {
            n: own.fitted.deciding(positive, threshold, miss_cost)
            for n, own in {"model": self, **others}.items()
        }
        asked = Questions(
            [by] if isinstance(by, str) else list(by), period, weights, groups, weights_are
        )
        return Validation(models, data, asked, reading)

    def report(
        self,
        data: TableSource,
        out: PathLike | None = None,
        *,
        test: TableSource | None = None,
        **choices: Any,
    ) -> ModelPage:
        """The page of `rulekit report MODEL`, written to `out` if that is given.

        `data` is the training table. Without `test` rows, the page cross-validates. `choices`
        say how to read and split the table, such as `groups="customer"`.
        """
        from rulekit.model.page.figures import judge
        from rulekit.model.page.page import ModelPage

        page = ModelPage(judge(self.fitted, data, test, choices))
        if out is not None:
            page.save(out)
        return page

    def diff(self, new: Model, data: TableSource | None = None, **reading: Any) -> Difference:
        """What changes from this card to the `new` one and, with `data`, whose decision does."""
        from rulekit.model.difference import Difference

        if not isinstance(new, Model):
            raise InputError("`diff` takes another model; get one from `fit` or `load`.")
        return Difference(self.fitted, new.fitted, data, reading)

    def save(self, path: PathLike) -> None:
        """Write the model as JSON. The file is whole or, if anything fails, untouched."""
        with atomic_write(path) as stream:
            stream.write(self.fitted.file.text())

    def _repr_html_(self) -> str | None:
        rules = self.fitted.predictor.rules
        return None if rules is None else rules._repr_html_()

    def _application(
        self,
        data: TableSource,
        reading: dict[str, Any],
        positive: object = None,
        threshold: float | None = None,
        miss_cost: float | None = None,
        weights: str | None = None,
    ) -> Application:
        from rulekit.model.applying import Application

        deciding = self.fitted.deciding(positive, threshold, miss_cost)
        return Application(deciding, data, reading, [weights] if weights else [])

    def _labels(self) -> np.ndarray:
        import pandas as pd

        read = LABEL_READERS[self.fitted.file.label_type]
        return pd.Index([read(label) for label in self.fitted.file.classes]).to_numpy()


def _index(application: Application) -> pd.Index | None:
    return None if isinstance(application.data, str | os.PathLike) else application.data.index


def fit(
    data: TableSource,
    method: str = "scorecard",
    *,
    target: str | int | None = None,
    task: Task | None = None,
    params: Mapping[str, Any] | None = None,
    steps: Sequence[str | Mapping[str, Any]] = (),
    positive: object = None,
    miss_cost: float | None = None,
    threshold: float | None = None,
    **choices: Any,
) -> Model:
    """Fit a method of `rulekit methods` on a table, a file or a data set of the catalogue.

    The target is by default the last column, and decides the `task`. `choices` are the flags of
    `rulekit fit` that say how to read the table or steer a card, such as `ignore=["id"]` or
    `cuts={"age": [40, 65]}`. Notices come as warnings.

    With `miss_cost` (what a missed `positive` costs, in false alarms) or
    `threshold`, the model predicts that class wherever its probability is high enough.

    >>> import rulekit
    >>> rulekit.fit("iris", "rule-list", params={"max_rules": 2})
    rule-list model of 'class', fitted on 150 rows: 2 rules with ... conditions
    """
    from rulekit.model.arguments import as_table
    from rulekit.model.fitting import CARD_PARAMETERS, Fitting

    decision = Decision.asked(positive, miss_cost, threshold)
    if steering := {name: choices.pop(name) for name in CARD_PARAMETERS if name in choices}:
        params = {**(params or {}), **{k: v for k, v in steering.items() if v is not None}}
    choices = {"target": target, **choices}
    fitting = Fitting(as_table(data), method, task, params or {}, decision, choices, steps)
    aside = [f"Set aside {name!r} ({reason})." for name, reason in fitting.training.set_aside]
    for note in (*fitting.notes, *aside):
        warnings.warn(note, stacklevel=2)
    return Model(fitting.fit())


def load(path: PathLike) -> Model:
    """Read a model file. It is plain data, so no code in it can run.

    >>> import rulekit
    >>> rulekit.fit("iris", "c45").save("iris.json")
    >>> len(rulekit.load("iris.json").rules)
    5
    """
    return Model(FittedModel.read(Path(path)))


def make_method(method: str, task: str = "classification", /, **params: Any) -> Any:
    """An unfitted scikit-learn estimator, from a method's name or the import path of a class.

    >>> import rulekit
    >>> knn = rulekit.make_method("knn", k=1).fit([[0], [10]], ["low", "high"])
    >>> knn.predict([[8]]).tolist()
    ['high']
    """
    from rulekit.methods import table
    from rulekit.model.card_source import with_card_read

    is_card = table.canonical_name(method) == "scorecard"
    return table.make_method(method, task, **with_card_read(params) if is_card else params)
