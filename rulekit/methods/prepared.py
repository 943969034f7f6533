"""Any scikit-learn estimator, on a table with nominal and missing values."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from rulekit.errors import InputError
from rulekit.methods.base import TableEstimator
from rulekit.methods.parameters import checked_sets, require_parameters
from rulekit.methods.training import one_hot
from rulekit.rules.features import labelled_codes, with_positions

# The kinds of NumPy array that hold numbers or truth values.
_NUMBERS = "biuf"
# The categories, in order, of each column that a method gets as numbers.
Positions = dict[str, tuple[str, ...]]


class Prepared(TableEstimator):
    """An estimator from elsewhere, with the table and the labels in a form that it takes.

    With `prepare`, empty cells are filled (median or commonest value) and categories are one-hot
    encoded; nothing is scaled. It gets the labels as they are or, if it refuses them, as numbers.
    """

    _typed = False

    def __init__(self, estimator: Any, prepare: bool = True) -> None:
        self.estimator = estimator
        self.prepare = prepare

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        self._typed = False
        if self.prepare:
            table, labels = X, y
            training = self._training(X, y, sample_weight)
            weights = dict.fromkeys(weights, training.weights)
            X = self._numbers(training.matrix)
            y = self.classes_[training.y] if is_classifier(self) else training.y
        self._codes: np.ndarray | None = None
        self._refit = None
        try:
            self.estimator_ = clone(self.estimator, safe=False)
            self.estimator_.fit(X, y, **weights)
        except (MemoryError, OSError):
            raise
        except Exception as refusal:
            if not is_classifier(self):
                raise
            self._fit_on_codes(X, y, weights, refusal)
            return self
        if self.prepare and _holds_own_method(self.estimator_) and not training.is_plain(table):
            self._fit_on_typed(table, labels, sample_weight)
        if is_classifier(self):
            self.classes_ = getattr(self.estimator_, "classes_", np.unique(y))
            if np.asarray(y).dtype.kind not in _NUMBERS:
                self._refit = X, y, weights
        return self

    def _fit_on_typed(self, X: Any, y: Any, weights: ArrayLike | None) -> None:
        """A method of rulekit's learns other rules from 0/1 columns than from categories."""
        again, lead = clone(self.estimator, safe=False), "it wraps a method of rulekit's"
        try:
            again.fit(X, y, **{} if weights is None else {"sample_weight": weights})
            again.predict(X[:1])
        except Exception:
            notice = f"{lead} but takes only numbers, so that gets a 0/1 column for each category."
        else:
            self.estimator_, self._typed = again, True
            notice = (
                f"{lead}, so it gets the typed table; `prepare: false` spares a fit on numbers."
            )
        warnings.warn(notice, stacklevel=3)

    def _fit_on_codes(self, X: Any, y: Any, weights: dict[str, Any], refusal: Exception) -> None:
        """Number the classes in sorted order: from 0 or, failing that, two of them -1 and 1."""
        labels, positions = np.unique(y, return_inverse=True)
        self._refit = None
        for codes in [np.arange(len(labels)), *[np.array([-1, 1])] * (len(labels) == 2)]:
            self.estimator_ = clone(self.estimator, safe=False)
            if isinstance(by_label := getattr(self.estimator_, "class_weight", None), dict):
                code_of = dict(zip(labels.tolist(), codes.tolist(), strict=True))
                self.estimator_.class_weight = {code_of.get(k, k): v for k, v in by_label.items()}
            try:
                self.estimator_.fit(X, codes[positions], **weights)
            except Exception as error:
                if codes[0] == 0 and str(error) != str(refusal):
                    refusal.add_note(f"With numbered classes: {type(error).__name__}: {error}")
                continue
            self._labels, self._codes = labels, codes
            self.classes_ = self._as_labels(getattr(self.estimator_, "classes_", codes))
            return
        raise refusal

    def predict(self, X: ArrayLike) -> np.ndarray:
        prediction = np.asarray(self._ask("predict", X))
        if self._refit and prediction.dtype.kind in _NUMBERS:
            # It took text, yet answers with numbers. Only codes of ours have a sure meaning.
            self._fit_on_codes(*self._refit, InputError("predict must return y's own labels."))
            prediction = np.asarray(self._ask("predict", X))
        self._refit = None
        return prediction if self._codes is None else self._as_labels(prediction)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return self._ask("predict_proba", X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: ArrayLike) -> np.ndarray:
        return self._ask("decision_function", X)

    def users_sets(self, X: ArrayLike) -> np.ndarray:
        classes = getattr(self.estimator_, "classes_", self._codes)
        found = self._ask("predict_sets", X)
        return checked_sets(found, self.classes_ if classes is None else classes)

    @property
    def rules_(self) -> Any:
        return self.estimator_.rules_

    def _ask(self, question: str, X: ArrayLike) -> np.ndarray:
        rows = self._numbers(self._encoded(X)) if self.prepare and not self._typed else X
        return getattr(self.estimator_, question)(rows)

    def _as_labels(self, answers: Any) -> np.ndarray:
        matches = np.ravel(answers)[:, None] == self._codes
        if not (known := matches.any(axis=1)).all():
            stray = np.ravel(answers)[~known].tolist()[0]
            raise InputError(f"{stray!r} is no class of y; predict must return y's own labels.")
        return self._labels[matches.argmax(axis=1)]

    def _numbers(self, matrix: np.ndarray) -> np.ndarray:
        # scikit-learn refuses a table without columns, which is what constant ones leave.
        return one_hot(matrix, self.features_) if self.features_ else np.zeros((len(matrix), 1))


class PreparedClassifier(ClassifierMixin, Prepared):
    pass


class PreparedRegressor(RegressorMixin, Prepared):
    pass


def _holds_own_method(value: Any, depth: int = 3) -> bool:
    if isinstance(value, TableEstimator) or not depth:
        return isinstance(value, TableEstimator)
    parts = vars(value).values() if hasattr(value, "fit") and hasattr(value, "__dict__") else ()
    parts = value[:10] if isinstance(value, list | tuple) else parts
    return any(_holds_own_method(part, depth - 1) for part in parts)


def foreign_instance(kind: type, params: Mapping[str, Any]) -> Any:
    """Of a class from elsewhere, with every check that can be made before a fit."""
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
        # scikit-learn would object to a bad value only in `fit`, once for every cell.
        if hasattr(instance, "_parameter_constraints"):
            instance._validate_params()
    except Exception as error:
        raise InputError(f"can't make a {kind.__name__}: {' '.join(str(error).split())}") from None
    return instance


def _has_fit(value: Any) -> bool:
    return any(map(_has_fit, value)) if isinstance(value, list | tuple) else hasattr(value, "fit")


def foreign_estimator(
    estimator_class: type, task: str, params: Mapping[str, Any], *, prepare: bool
) -> Any:
    estimator, name = foreign_instance(estimator_class, params), estimator_class.__name__
    regression = task == "regression"
    if isinstance(estimator, ClassifierMixin if regression else RegressorMixin):
        raise InputError(f"{name} can't do {task}; change the task or the method.")
    wrapper = PreparedRegressor if regression else PreparedClassifier
    return wrapper(estimator, prepare)


def with_numbered_categories(
    training: pd.DataFrame, test: pd.DataFrame
) -> tuple[Positions, pd.DataFrame, pd.DataFrame]:
    """Only the categories of the training rows count, so that a test row shifts no position."""
    positions = {
        str(name): tuple(labelled_codes(column.cat.remove_unused_categories())[1])
        for name, column in training.select_dtypes("category").items()
    }
    return positions, with_positions(training, positions), with_positions(test, positions)


def takes_weights(estimator: Any) -> bool:
    if isinstance(estimator, TableEstimator) and hasattr(estimator, "estimator"):
        return takes_weights(estimator.estimator)
    return has_fit_parameter(estimator, "sample_weight")
