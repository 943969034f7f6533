"""Estimators from outside rulekit, made to work on a table with nominal and missing values.

`foreign_estimator` builds one from its class and a config's parameters, and wraps it in `Prepared`.
"""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from rulekit.data.dataset import Dataset
from rulekit.data.weights import are_counts, fit_weighted
from rulekit.errors import InputError
from rulekit.evaluation.folds import rows_of
from rulekit.methods.base import TableEstimator
from rulekit.methods.parameters import checked_sets, require_parameters
from rulekit.methods.training import one_hot
from rulekit.rules.features import labelled_codes, with_positions

# Counts may add so many rows to the table of an estimator that takes no weights.
MOST_ADDED_COPIES = 100_000
# The kinds of NumPy array that hold numbers or truth values.
_NUMBERS = "biuf"
# The categories, in order, of each column that a method gets as numbers.
Positions = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class _FitArguments:
    X: Any
    y: Any
    weights: ArrayLike | None

    def fit(self, estimator: Any) -> None:
        if self.weights is None:  # It may have no `sample_weight`.
            estimator.fit(self.X, self.y)
        else:
            estimator.fit(self.X, self.y, sample_weight=self.weights)


class Prepared(TableEstimator):
    """An estimator from elsewhere, with the table and the labels in a form that it takes.

    With `prepare`, empty cells are filled (median or commonest value) and categories are one-hot
    encoded; nothing is scaled. It gets the labels as they are or, if it refuses them, as numbers.
    """

    # Whether the estimator gets the table as it is in spite of `prepare`: see `_refit_on_typed`.
    _gets_typed_table = False

    def __init__(self, estimator: Any, prepare: bool = True) -> None:
        self.estimator = estimator
        self.prepare = prepare

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self._gets_typed_table = False
        # The number that stands for each label, if the estimator needs numbered classes.
        self._codes: np.ndarray | None = None
        # Kept until the first prediction, which may show that it needs them after all.
        self._pending_fit: _FitArguments | None = None

        given = arguments = _FitArguments(X, y, sample_weight)
        if self.prepare:
            training = self._training(X, y, sample_weight)
            arguments = _FitArguments(
                X=self._as_numbers(training.matrix),
                y=self.classes_[training.y] if is_classifier(self) else training.y,
                weights=None if sample_weight is None else training.weights,
            )
        try:
            self.estimator_ = clone(self.estimator, safe=False)
            arguments.fit(self.estimator_)
        except (MemoryError, OSError):
            raise
        except Exception as refusal:
            if not is_classifier(self):
                raise
            self._fit_on_codes(arguments, refusal)
            return self
        if self.prepare and _wraps_rulekit_method(self.estimator_) and not training.is_plain(X):
            self._refit_on_typed(given)
        if is_classifier(self):
            self.classes_ = getattr(self.estimator_, "classes_", np.unique(arguments.y))
            if np.asarray(arguments.y).dtype.kind not in _NUMBERS:
                self._pending_fit = arguments
        return self

    def _refit_on_typed(self, given: _FitArguments) -> None:
        """Fit a wrapper of a rulekit method on the table as it was given, if it accepts that.

        rulekit's methods learn other rules from 0/1 columns than from categories.
        """
        refitted = clone(self.estimator, safe=False)
        lead = "it wraps a method of rulekit's"
        try:
            given.fit(refitted)
            refitted.predict(given.X[:1])
        except Exception:
            notice = f"{lead} but takes only numbers, so that gets a 0/1 column for each category."
        else:
            self.estimator_, self._gets_typed_table = refitted, True
            notice = (
                f"{lead}, so it gets the typed table; `prepare: false` spares a fit on numbers."
            )
        warnings.warn(notice, stacklevel=3)

    def _fit_on_codes(self, arguments: _FitArguments, refusal: Exception) -> None:
        """Fit with the sorted classes numbered from 0 or, failing that, two of them -1 and 1.

        If the estimator takes neither, raise `refusal`, its objection to the labels themselves.
        """
        labels, positions = np.unique(arguments.y, return_inverse=True)
        self._pending_fit = None
        numberings = [np.arange(len(labels))]
        if len(labels) == 2:
            numberings.append(np.array([-1, 1]))
        for codes in numberings:
            self.estimator_ = clone(self.estimator, safe=False)
            class_weight = getattr(self.estimator_, "class_weight", None)
            if isinstance(class_weight, dict):
                code_of = dict(zip(labels.tolist(), codes.tolist(), strict=True))
                self.estimator_.class_weight = {
                    code_of.get(label, label): weight for label, weight in class_weight.items()
                }
            try:
                replace(arguments, y=codes[positions]).fit(self.estimator_)
            except Exception as error:
                if codes is numberings[0] and str(error) != str(refusal):
                    refusal.add_note(f"With numbered classes: {type(error).__name__}: {error}")
                continue
            self._labels, self._codes = labels, codes
            self.classes_ = self._as_labels(getattr(self.estimator_, "classes_", codes))
            return
        raise refusal

    def predict(self, X: ArrayLike) -> np.ndarray:
        prediction = np.asarray(self._call("predict", X))
        if self._pending_fit and prediction.dtype.kind in _NUMBERS:
            # It was fitted on text labels, yet predicts numbers. Which class a number means is
            # known only if we chose the numbers, so fit it again on those.
            refusal = InputError("predict must return y's own labels.")
            self._fit_on_codes(self._pending_fit, refusal)
            prediction = np.asarray(self._call("predict", X))
        self._pending_fit = None
        return prediction if self._codes is None else self._as_labels(prediction)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return self._call("predict_proba", X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: ArrayLike) -> np.ndarray:
        return self._call("decision_function", X)

    def users_sets(self, X: ArrayLike) -> np.ndarray:
        classes = getattr(self.estimator_, "classes_", self._codes)
        found = self._call("predict_sets", X)
        return checked_sets(found, self.classes_ if classes is None else classes)

    @property
    def rules_(self) -> Any:
        return self.estimator_.rules_

    def _call(self, method: str, X: ArrayLike) -> np.ndarray:
        """Call a method of the fitted estimator, with X in the form that it was fitted on."""
        if self.prepare and not self._gets_typed_table:
            X = self._as_numbers(self._encoded(X))
        return getattr(self.estimator_, method)(X)

    def _as_labels(self, answers: Any) -> np.ndarray:
        matches = np.ravel(answers)[:, None] == self._codes
        if not (known := matches.any(axis=1)).all():
            stray = np.ravel(answers)[~known].tolist()[0]
            raise InputError(f"{stray!r} is no class of y; predict must return y's own labels.")
        return self._labels[matches.argmax(axis=1)]

    def _as_numbers(self, matrix: np.ndarray) -> np.ndarray:
        # scikit-learn refuses a table without columns, which is what constant ones leave.
        return one_hot(matrix, self.features_) if self.features_ else np.zeros((len(matrix), 1))


class PreparedClassifier(ClassifierMixin, Prepared):
    pass


class PreparedRegressor(RegressorMixin, Prepared):
    pass


def _wraps_rulekit_method(value: Any, depth: int = 3) -> bool:
    """Whether a rulekit estimator is among its attributes or list items, at most `depth` deep."""
    if isinstance(value, TableEstimator):
        return True
    if depth == 0:
        return False
    parts: Iterable[Any] = ()
    if isinstance(value, list | tuple):
        parts = value[:10]  # The members of a large ensemble are all alike.
    elif hasattr(value, "fit") and hasattr(value, "__dict__"):
        parts = vars(value).values()
    return any(_wraps_rulekit_method(part, depth - 1) for part in parts)


def foreign_instance(kind: type, params: Mapping[str, Any]) -> Any:
    """An instance of a class from elsewhere, after every check that can be made before a fit."""
    signature = inspect.signature(kind).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.values()):
        require_parameters(params, signature)
    # A Pipeline, a vote or a stack is made of estimators, and a config can give only words.
    parts = next((key for key in ("steps", "estimators", "transformers") if key in signature), None)
    if (
        parts
        and signature[parts].default is inspect.Parameter.empty
        and not _has_fit(params.get(parts))
    ):
        raise InputError(
            f"a {kind.__name__} needs estimators for `{parts}`; write {{method: NAME, steps: "
            "[sklearn.preprocessing.StandardScaler]}, or build it in a class of your own."
        )
    try:
        instance = kind(**params)
        # scikit-learn would object to a bad value only in `fit`, once for every job.
        if hasattr(instance, "_parameter_constraints"):
            instance._validate_params()
    except Exception as error:
        raise InputError(f"can't make a {kind.__name__}: {' '.join(str(error).split())}") from None
    return instance


def _has_fit(value: Any) -> bool:
    """Whether it is an estimator, or a list that holds one."""
    return any(map(_has_fit, value)) if isinstance(value, list | tuple) else hasattr(value, "fit")


def foreign_estimator(
    estimator_class: type, task: str, params: Mapping[str, Any], *, prepare: bool
) -> Any:
    """An instance of a class from elsewhere, wrapped in `Prepared`."""
    estimator = foreign_instance(estimator_class, params)
    name = estimator_class.__name__
    regression = task == "regression"
    if isinstance(estimator, ClassifierMixin if regression else RegressorMixin):
        raise InputError(f"{name} can't do {task}; change the task or the method.")
    wrapper = PreparedRegressor if regression else PreparedClassifier
    return wrapper(estimator, prepare)


def with_numbered_categories(
    training: pd.DataFrame, test: pd.DataFrame
) -> tuple[Positions, pd.DataFrame, pd.DataFrame]:
    """The order of each column's categories, and both tables with positions in place of them.

    Only the categories of the training rows count, so that a test row shifts no position.
    """
    positions = {
        str(name): tuple(labelled_codes(column.cat.remove_unused_categories())[1])
        for name, column in training.select_dtypes("category").items()
    }
    return positions, with_positions(training, positions), with_positions(test, positions)


def takes_weights(estimator: Any) -> bool:
    """Whether its `fit`, or that of the estimator that it wraps, has `sample_weight`."""
    if isinstance(estimator, TableEstimator) and hasattr(estimator, "estimator"):
        return takes_weights(estimator.estimator)
    return has_fit_parameter(estimator, "sample_weight")


def ignores_weights(estimator: Any, training: Dataset) -> bool:
    """Whether the rows have relative weights that it can't take. Counts reach every estimator."""
    weights = training.weights
    return weights is not None and not are_counts(weights) and not takes_weights(estimator)


def rows_for(estimator: Any, training: Dataset) -> Dataset:
    """The training rows, with counts as copies of their rows if the estimator takes no weights."""
    counts = training.weights
    if counts is None or not are_counts(counts) or takes_weights(estimator):
        return training
    if counts.sum() - len(counts) > MOST_ADDED_COPIES:
        raise InputError(
            f"{training.name}: this method takes no weights, and the counts would add over "
            f"{MOST_ADDED_COPIES:,} copies of rows; scale them down, or choose one that takes "
            "weights, such as c45."
        )
    copies = rows_of(training, np.repeat(np.arange(len(counts)), counts.astype(np.intp)))
    X, y = copies.X.reset_index(drop=True), copies.y.reset_index(drop=True)
    return replace(copies, X=X, y=y, weights=None)


def fit_on(estimator: Any, training: Dataset) -> Any:
    """The estimator, fitted on the rows with their weights as far as it can take them."""
    rows = rows_for(estimator, training)
    fit_weighted(
        estimator, rows.X, rows.y, None if ignores_weights(estimator, rows) else rows.weights
    )
    return estimator
