"""A model file as an estimator that learns nothing, to be tested beside those that do."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.metaestimators import available_if

from rulekit.data import Dataset
from rulekit.data.dataset import is_nominal
from rulekit.data.values import Vocabulary, key
from rulekit.errors import InputError
from rulekit.evaluation.folds import rows_of
from rulekit.methods.table import is_trained_for_probabilities
from rulekit.model.applying import Application
from rulekit.model.file import source_digest, table_digest
from rulekit.model.fitted_model import FittedModel
from rulekit.presentation.wording import listed
from rulekit.rules import RuleSet


class FixedModel:
    """Predicts as `rulekit predict` does. It holds the file's content, so a
    worker needs no disk.
    """

    def __init__(self, path: Path) -> None:
        self._model = FittedModel.read(path)
        self.content = path.read_bytes()

    def fit(self, X: pd.DataFrame, y: pd.Series, sample_weight: Any = None) -> Self:
        """Learn nothing but how the table spells the model's classes."""
        if is_nominal(y):
            spelt = Vocabulary(y.cat.categories)
            names = [spelt.find(name) or name for name in self._model.file.classes]
            self.classes_ = np.array(names, dtype=object)
        return self

    def predict(self, X: pd.DataFrame) -> np.ndarray:
        parts = Application(self._model, X, {}).parts(watch=False)
        prediction = np.concatenate([part.answer.prediction for part in parts])
        return self.classes_[prediction] if self._model.file.classes else prediction

    @available_if(
        lambda self: self._model.file.classes and self._model.predictor.gives_probabilities
    )
    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        parts = Application(self._model, X, {}).parts(watch=False)
        return np.vstack([np.asarray(part.answer.probabilities) for part in parts])

    @property
    def rules_(self) -> RuleSet | None:
        return self._model.predictor.rules

    @property
    def trained_for_probabilities(self) -> bool:
        """If not, a run with a cost calibrates it on the training rows, as it does any method."""
        file = self._model.file
        is_calibrated = file.calibration is not None and file.decision.threshold is not None
        return is_calibrated or is_trained_for_probabilities(file.method, file.params)

    def check(self, dataset: Dataset) -> str | None:
        """Refuse a data set on which the model can't be tested, or that it was trained on.

        Returns a warning if its scores may be unfair, and else None.
        """
        self._check_target(dataset)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the folds will give them
            application = Application(self._model, dataset.X, {})
            X = self._typed(application, dataset)
        learnt = self._model.file
        y = dataset.y
        if is_nominal(y):
            spelt = Vocabulary(learnt.classes)
            y = y.map(lambda name: spelt.find(name) or name).astype("category")
        table, splits = replace(dataset, X=X, y=y), dataset.splits or ()
        tests = [split.test for split in splits]

        def parts_of_size(size: int) -> list[np.ndarray]:
            """The test parts, and both ends of the table: a table grows, or is cut in two."""
            every = np.arange(len(y))
            return [rows for rows in (every[:size], every[-size:], *tests) if len(rows) == size]

        known = [
            rows for rows in parts_of_size(learnt.training_rows) if self._learnt_from(table, rows)
        ]
        has_the_same_split = all(self._learnt_from(table, split.train) for split in splits)
        # A model that a run kept may have learnt from any row of that run's data set.
        source = learnt.digests.get("source", "")
        source_rows = source.partition(":")[0]
        if source_rows.isdecimal() and not has_the_same_split and self._has_columns(table):
            known += [
                rows
                for rows in parts_of_size(int(source_rows[:12]))
                if source_digest(learnt, rows_of(table, rows)) == source
            ]
        if any(np.isin(rows, np.concatenate(tests)).any() for rows in known):
            raise InputError(
                "it was fitted on rows that would test it; test it on others, or list "
                f"{learnt.method} to be fitted in each fold. If its rules owe nothing to these "
                "rows, delete its `digests`."
            )
        if has_the_same_split:
            return None
        doubt = "its scores are fair only if it was made without the rows that test it"
        if learnt.training_rows == len(y):
            return f"{doubt}, and it records just as many training rows, {len(y):,}."
        return f"{doubt}, which rulekit can't tell."

    def _check_target(self, dataset: Dataset) -> None:
        file, target = self._model.file, str(dataset.y.name)
        if file.task != dataset.task:
            raise InputError(f"it is for {file.task}; set that as the `task`.")
        if key(file.target) != key(target):
            raise InputError(
                f"it predicts {file.target!r}, and not {target!r}; set the data set's `target`, "
                "or edit the file's."
            )
        classes = list(dataset.y.cat.categories) if file.classes else []
        if absent := [name for name in file.classes if Vocabulary(classes).find(name) is None]:
            raise InputError(
                f"its class {absent[0]!r} is not among {listed(map(repr, classes), 6)}; name the "
                "classes alike in both."
            )

    def _typed(self, application: Application, dataset: Dataset) -> pd.DataFrame:
        """The model's columns as it reads them. Those that no rule uses may be absent."""
        present = Vocabulary(dataset.X.columns)
        for name in application.columns:
            if present.find(name) is None:
                raise InputError(
                    f"it needs the column {name!r}; add that to the table or, if it was set "
                    "aside, to the data set's `keep`."
                )
        features = (f for f in self._model.file.features if present.find(f.name))
        application.columns = {feature.name: feature.cell_categories for feature in features}
        X = application.typed(next(application.batches())).set_axis(dataset.X.index)
        for name, known in application.columns.items():
            cells = dataset.X[present.find(name)].dropna()
            is_read = X[name].isin(known) if known else X[name].notna()
            # A file may leave out rare categories, and then need not know any of these.
            may_be_unread = name in (*self._model.predictor.unused, *self._model.file.pooled)
            if len(cells) and not is_read.any() and not may_be_unread:
                expected = listed(map(repr, known), 4) if known else "numbers"
                raise InputError(
                    f"it expects {expected} in {name!r}, which holds values such as "
                    f"{str(cells.iloc[0])!r:.40}; code the column alike in both."
                )
        return X

    def _has_columns(self, table: Dataset) -> bool:
        return table.X.shape[1] == len(self._model.file.features)

    def _learnt_from(self, table: Dataset, rows: np.ndarray) -> bool:
        """Whether just these rows were its training table."""
        file = self._model.file
        if len(rows) != file.training_rows or not self._has_columns(table):
            return False
        part = replace(table, X=table.X.iloc[rows], y=table.y.iloc[rows], weights=None)
        parts = [part]
        if table.weights is not None:
            parts.append(replace(part, weights=table.weights[rows]))
        return file.digests.get("table") in [table_digest(file, each) for each in parts]
