"""The Python interface to one model: `fit` one or `load` one, and then use the `Model`.

Each call imports what only it needs, so that the commands start quickly.
"""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rulekit.data.atomic import atomic_write
from rulekit.data.keywords import COLUMNS, READING, SPLITTING, takes_options
from rulekit.errors import InputError, suggest
from rulekit.evaluation.decision import Decision
from rulekit.model.file import LABEL_READERS
from rulekit.model.fitted_model import FittedModel, sql_source
from rulekit.model.rule_format import RuleFormat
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
DEFAULT_PMML_REASONS = 4


@takes_options(*COLUMNS, *SPLITTING, *READING)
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
    cuts: Mapping[str, Sequence[float]] | None = None,
    require: str | Sequence[str] | None = None,
    special: Mapping[str, Sequence[float]] | None = None,
    empty_worst: str | Sequence[str] | None = None,
    card: PathLike | Model | pd.DataFrame | None = None,
    refit: str | None = None,
    pdo: float | None = None,
    base_score: float | None = None,
    base_odds: float | None = None,
    **choices: Any,
) -> Model:
    """Fit one method on a whole table, as `rulekit fit` does. Notices come as warnings.

    Parameters
    ----------
    data : DataFrame, path or str
        A table of pandas, polars or Arrow, a file, or a data set's name.
    method : str, default="scorecard"
        A name from `rulekit methods`.
    target : str or int, optional
        The column to predict: its name, or its position from 1. By default the last.
    task : {"classification", "regression"}, optional
        By default regression for a target of many numbers, and else classification.
    params : dict, optional
        The method's parameters, and those of its steps as "STEP.KEY".
    steps : list of str or dict, optional
        Steps before the method, each a name or `{"step": NAME, "params": {...}}`.
    positive : label, optional
        The class to find. By default 1, yes or true, or else the rarer of two.
    miss_cost : float, optional
        What a missed positive costs, in false alarms. It sets the threshold.
    threshold : float, optional
        Predict the positive class from this probability up.
    cuts : dict, optional
        For a scorecard: the bands of some columns, as in `{"age": [40, 65]}`.
    require : list of str, optional
        For a scorecard: columns to put on it in any case.
    special : dict, optional
        For a scorecard: each column's codes, such as -9, which get bands outside its order.
    empty_worst : list of str or "all", optional
        For a scorecard: columns whose empty cells get the points of the highest risk.
    card : path, Model or DataFrame, optional
        For a scorecard: a card file or a saved card to use in place of the search.
    refit : {"risks", "points", "base"}, optional
        What is fitted of that `card`: its table of risks (the default), its points or its level.
    pdo : float, optional
        For a scorecard scaled as lenders do: so many points double the odds (20).
    base_score : float, optional
        On that scale, the score at the base odds (600).
    base_odds : float, optional
        On that scale, the odds against the positive class at the base score (50).

    Returns
    -------
    Model
        Ready to print, apply and save.

    Examples
    --------
    >>> import rulekit
    >>> rulekit.fit("iris", "rule-list", params={"max_rules": 2})
    rule-list model of 'class', fitted on 150 rows: 2 rules with ... conditions
    """
    from rulekit.model.arguments import as_table
    from rulekit.model.fitting import Fitting

    decision = Decision.asked(positive, miss_cost, threshold)
    card_params = {
        "cuts": cuts,
        "require": require,
        "special": special,
        "empty_worst": empty_worst,
        "card": card,
        "refit": refit,
        "pdo": pdo,
        "base_score": base_score,
        "base_odds": base_odds,
    }
    if given := {name: value for name, value in card_params.items() if value is not None}:
        params = {**(params or {}), **given}
    choices = {"target": target, **choices}
    fitting = Fitting(as_table(data), method, task, params or {}, decision, choices, steps)
    aside = [f"Set aside {name!r} ({reason})." for name, reason in fitting.training.set_aside]
    for note in (*fitting.notes, *aside):
        warnings.warn(note, stacklevel=2)
    return Model(fitting.fit())


def load(path: PathLike) -> Model:
    """Read a model file. It is plain data, so no code in it can run.

    Parameters
    ----------
    path : path
        A file that `Model.save` or `rulekit fit` wrote, in this release or an earlier one.

    Returns
    -------
    Model
        The model as it was saved.

    Examples
    --------
    >>> import rulekit
    >>> rulekit.fit("iris", "c45").save("iris.json")
    >>> len(rulekit.load("iris.json").rules)
    5
    """
    return Model(FittedModel.read(Path(path)))


def make_method(method: str, task: str = "classification", /, **params: Any) -> Any:
    """Make an unfitted scikit-learn estimator.

    Parameters
    ----------
    method : str
        A name from `rulekit methods`, or the import path of a class.
    task : {"classification", "regression"}, default="classification"
        Which of the method's estimators to make.
    **params
        The method's parameters, which `rulekit methods NAME` lists.

    Returns
    -------
    estimator
        It has `fit` and `predict`, and works in pipelines and grid searches.

    Examples
    --------
    >>> import rulekit
    >>> knn = rulekit.make_method("knn", k=1).fit([[0], [10]], ["low", "high"])
    >>> knn.predict([[8]]).tolist()
    ['high']
    """
    from rulekit.methods import table
    from rulekit.model.card_source import with_card_read

    if table.canonical_name(method) == "scorecard":
        params = with_card_read(params)
    return table.make_method(method, task, **params)


class Model:
    """A fitted method. Get one from `fit` or `load`.

    Wherever it takes `data`, that is a file, a data set's name, or a table of pandas, polars or
    Arrow. Columns are matched by name, and are read as those of the training table were.

    Examples
    --------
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
        name = "+".join([file.variant or file.method, *(record.step for record in file.steps)])
        return f"{name} model of {file.target!r}, fitted on {rows}: {size}"

    @property
    def rules(self) -> RuleSet:
        """The rules of a rule learner: print them, count them or iterate over them."""
        return self.fitted.rules

    @takes_options(*READING)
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
        """Predict each row's class or number.

        Parameters
        ----------
        data : DataFrame, path or str
            A table with the model's columns.
        positive, threshold, miss_cost : optional
            Another decision for this call, as in `with_decision`.
        top : int, float or str, optional
            Flag just so many rows, those of the highest risk: a number, or a share such as "10%".
        interval : float, optional
            For a scorecard of a number: add `lower` and `upper`, to hold this share, such as 0.9.
        points : bool, default=False
            For a scorecard: add its `total`, and the points of each block.
        reasons : int, optional
            For a scorecard: add so many blocks that raise the row's risk most, in words.
        bounds : bool, default=False
            Add each class's lower and upper support, and the `ignorance`.
        sets : {"utility", "dominance"} or float, optional
            Add a set of classes, chosen by this rule or at a level such as 0.9.

        Returns
        -------
        Series or DataFrame
            The predictions, with the index of `data` if it has one. If anything is added, a
            DataFrame whose first column is `prediction`.

        Examples
        --------
        >>> import rulekit
        >>> rulekit.fit("iris", "c45").predict("iris").shape
        (150,)
        """
        import pandas as pd

        from rulekit.model.applying import Application
        from rulekit.model.predictions import Extras, TopApplication, require_one_border

        require_one_border(top, threshold or miss_cost)
        deciding = self.fitted.deciding(positive, threshold, miss_cost)
        if top is None:
            application = Application(deciding, data, reading)
        else:
            application = TopApplication(deciding, data, reading, top)
        extras = Extras(
            self.fitted, interval=interval, points=points, reasons=reasons, bounds=bounds, sets=sets
        )
        table = pd.concat([pd.DataFrame(extras.columns(part)) for part in application.parts()])
        predicted = table["prediction"].array
        if self.fitted.file.classes:
            table["prediction"] = self._labels()[predicted.codes]
        else:
            table["prediction"] = predicted.astype(float)
        index = _index_of_frame(application)
        table.index = pd.RangeIndex(len(table)) if index is None else index
        return table if table.shape[1] > 1 else table["prediction"]

    @takes_options(*READING)
    def predict_proba(self, data: TableSource, **reading: Any) -> pd.DataFrame:
        """Predict each class's probability. A model with a cost or a threshold calibrates them.

        Parameters
        ----------
        data : DataFrame, path or str
            A table with the model's columns.

        Returns
        -------
        DataFrame
            A row for each row of `data`, and a column for each class.

        Examples
        --------
        >>> import rulekit
        >>> rulekit.fit("iris", "c45").predict_proba("iris").shape
        (150, 3)
        """
        import pandas as pd

        from rulekit.model.applying import Application

        application = Application(self.fitted, data, reading)
        self.fitted.require_probabilities()
        parts: list[Any] = [part.answer.probabilities for part in application.parts()]
        return pd.DataFrame(np.vstack(parts), _index_of_frame(application), self._labels())

    @takes_options(*READING)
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
        """Say why one row gets its prediction.

        Parameters
        ----------
        data : DataFrame, path or str
            A table with the model's columns.
        row : int, default=1
            The row's number, from 1 and without the header.
        positive, threshold, miss_cost : optional
            Another decision for this call, as in `with_decision`.

        Returns
        -------
        Explanation
            It prints as `rulekit explain` does.

        Examples
        --------
        >>> import rulekit
        >>> "setosa" in str(rulekit.fit("iris", "c45").explain("iris", row=1))
        True
        """
        from rulekit.model.applying import Application

        deciding = self.fitted.deciding(positive, threshold, miss_cost)
        return Application(deciding, data, reading).explain(row)

    @takes_options(*READING)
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
        """Score the predictions on a table with outcomes.

        Parameters
        ----------
        data : DataFrame, path or str
            A table with the model's columns and its target.
        weights : str, optional
            The column of row weights. By default the one that weighted the training rows.
        positive, threshold, miss_cost : optional
            Another decision for this call, as in `with_decision`.

        Returns
        -------
        Evaluation
            It prints the figures of `rulekit predict`, and has `scores` and `confusion`.

        Examples
        --------
        >>> import rulekit
        >>> rulekit.fit("iris", "c45").evaluate("iris").confusion.shape
        (3, 3)
        """
        from rulekit.model.applying import Application, Evaluation, gathered

        deciding = self.fitted.deciding(positive, threshold, miss_cost)
        application = Application(deciding, data, reading, [weights] if weights else [])
        return Evaluation(deciding, gathered(application, weights).labelled())

    @takes_options(*READING)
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
        """Check the model on new rows, as `rulekit validate` does.

        Parameters
        ----------
        data : DataFrame, path or str
            A table with the model's columns and, if it is known, the target.
        against : Model or dict of Model, optional
            Another model to compare with, or several by their names.
        by : str or list of str, optional
            Columns whose groups get figures of their own.
        period : str, optional
            A column of dates and a unit, such as "approved:year", for figures over time.
        weights : str, optional
            The column of row weights. By default the one that weighted the training rows.
        weights_are : {"counts", "relative"}, optional
            What whole weights mean, where the table does not show it.
        groups : str, optional
            Rows that agree in this column count as one case in the intervals.
        positive, threshold, miss_cost : optional
            Another decision for this call, as in `with_decision`.

        Returns
        -------
        Validation
            It prints as the command does, and holds the figures.
        """
        from rulekit.model.validation.figures import Questions
        from rulekit.model.validation.result import Validation

        others = against or {}
        if not isinstance(others, Mapping):
            others = {"other": others}
        if "model" in others or not all(isinstance(other, Model) for other in others.values()):
            raise InputError(
                '`against` takes a model, or a dict of them by names other than "model".'
            )
        models = {
            name: model.fitted.deciding(positive, threshold, miss_cost)
            for name, model in {"model": self, **others}.items()
        }
        by = [by] if isinstance(by, str) else list(by)
        asked = Questions(by, period, weights, groups, weights_are)
        return Validation(models, data, asked, reading)

    @takes_options(*SPLITTING, *READING)
    def report(
        self,
        data: TableSource,
        out: PathLike | None = None,
        *,
        test: TableSource | None = None,
        **choices: Any,
    ) -> ModelPage:
        """Make the model's page, as `rulekit report MODEL` does.

        Parameters
        ----------
        data : DataFrame, path or str
            The training table. It is read and split as `fit` did, unless keywords say otherwise.
        out : path, optional
            A file to write the page to.
        test : DataFrame, path or str, optional
            New rows to judge the model on. Without them, the page cross-validates.

        Returns
        -------
        ModelPage
            The page, which `save` writes to a file.
        """
        from rulekit.model.page.figures import judge
        from rulekit.model.page.page import ModelPage

        page = ModelPage(judge(self.fitted, data, test, choices))
        if out is not None:
            page.save(out)
        return page

    @takes_options(*READING)
    def diff(self, new: Model, data: TableSource | None = None, **reading: Any) -> Difference:
        """Show what changes from this model to a new one.

        Parameters
        ----------
        new : Model
            The model that would replace this one.
        data : DataFrame, path or str, optional
            Rows to apply both to. Only two scorecards can be compared without.

        Returns
        -------
        Difference
            It prints as `rulekit diff` does, and has the `bands` and the `rows` that change.
        """
        from rulekit.model.difference import Difference

        if not isinstance(new, Model):
            raise InputError("`diff` takes another model; get one from `fit` or `load`.")
        return Difference(self.fitted, new.fitted, data, reading)

    def with_decision(
        self,
        *,
        positive: object = None,
        miss_cost: float | None = None,
        threshold: float | None = None,
    ) -> Model:
        """Give the same model another cost or threshold.

        Parameters
        ----------
        positive : label, optional
            The class to find. By default the model's own.
        miss_cost : float, optional
            What a missed positive costs, in false alarms. It sets the threshold.
        threshold : float, optional
            Predict the positive class from this probability up.

        Returns
        -------
        Model
            A copy to print, export, apply or save.
        """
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
        """Write the rules out, as `rulekit rules` does.

        Parameters
        ----------
        format : {"text", "markdown", "latex", "json", "sql", "csv", "pmml"}, default="text"
            The last two are for a scorecard; "csv" is its card file.
        top : int, optional
            Only so many rules, those that cover most rows.
        table : str, default="data"
            The table that the SQL query reads.
        dialect : {"sqlite", "duckdb", "postgresql"}, optional
            The database that runs the query. By default SQLite.
        proba : bool, default=False
            The query adds each class's probability.
        points : bool, default=False
            The query adds a scorecard's `total`, and the points of each block.
        reasons : int, optional
            The query or the PMML adds so many blocks that raise the row's risk most.

        Returns
        -------
        str
            The rules in that format.

        Examples
        --------
        >>> import rulekit
        >>> "SELECT" in rulekit.fit("iris", "c45").rules_as("sql", table="flowers")
        True
        """
        if format not in list(RuleFormat):
            raise InputError(f"no format {format!r}; {suggest(format, map(str, RuleFormat))}")
        if top is not None and format in (RuleFormat.sql, RuleFormat.csv, RuleFormat.pmml):
            raise InputError(f"{format} needs all rules to give the model's answers; drop --top.")
        if format not in (RuleFormat.sql, RuleFormat.pmml):
            if dialect or proba or points or reasons is not None:
                raise InputError(
                    "a dialect, probabilities, points and reasons belong to SQL; give --format sql."
                )
            return RuleFormat(format).write(self.rules if top is None else self.rules.excerpt(top))
        if format == RuleFormat.pmml and (dialect or proba or points):
            raise InputError(
                "--dialect, --proba and --points are for SQL, and PMML always gives the total "
                "and any probabilities; drop them, or give --format sql."
            )

        details = Details.asked(self.rules, points, reasons)
        source = sql_source(self.fitted.file, self.rules, table)
        if format == RuleFormat.pmml:
            reasons = details.reasons if details else DEFAULT_PMML_REASONS
            text = RuleFormat.pmml.write(self.rules, source=source, reasons=reasons)
        else:
            text = RuleFormat.sql.write(
                self.rules, source=source, dialect=dialect or "sqlite", proba=proba, details=details
            )
        for demand in source.demands:
            warnings.warn(demand, stacklevel=2)
        return text

    def save(self, path: PathLike) -> None:
        """Write the model as JSON, for `load` and the commands.

        Parameters
        ----------
        path : path
            The file is written whole or, if anything fails, left untouched.
        """
        with atomic_write(path) as stream:
            stream.write(self.fitted.file.text())

    def _repr_html_(self) -> str | None:
        rules = self.fitted.predictor.rules
        return None if rules is None else rules._repr_html_()

    def _labels(self) -> np.ndarray:
        """The classes, in the type that the training table gave them."""
        import pandas as pd

        read = LABEL_READERS[self.fitted.file.label_type]
        return pd.Index([read(label) for label in self.fitted.file.classes]).to_numpy()


def _index_of_frame(application: Application) -> pd.Index | None:
    """The index of the user's DataFrame, or None if the rows come from a file."""
    return None if isinstance(application.data, str | os.PathLike) else application.data.index
