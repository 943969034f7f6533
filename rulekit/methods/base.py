"""The base classes of the estimators.

TableEstimator             checks its parameters, and turns X and y into a `Training` table
  OwnEstimator             one of rulekit's methods: it predicts through `answer`, and can be saved
    ProbabilityClassifier  adds probabilities, bounds and sets of classes
    RuleEstimator          answers from `rules_`; RuleClassifier and RuleRegressor derive from it
"""

import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Protocol, Self, get_origin, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from rulekit.data.values import as_pandas, label
from rulekit.data.weights import decided_weights
from rulekit.errors import InputError
from rulekit.evaluation.uncertainty import HeldOutFit, no_bounds_for, set_rule
from rulekit.methods.parameters import check_values, checked_sets, document, hide_annotations
from rulekit.methods.saved.base import Answer, SavedForm, TrainingRows
from rulekit.methods.saved.rules import RulePredictor, SavedRules
from rulekit.methods.training import (
    Fill,
    Training,
    learn_features,
    squeezed_columns,
    wild_targets,
    wild_values_text,
)
from rulekit.presentation.wording import listed
from rulekit.rules import Feature, RuleSet
from rulekit.rules.features import encode


@runtime_checkable
class Sweepable(Protocol):
    """A method whose fit does not depend on `sweep_parameters`, so one fit serves a whole sweep."""

    sweep_parameters: ClassVar[tuple[str, ...]]

    def answer_sweep(self, X: ArrayLike, parameter: str, values: Sequence[Any]) -> list[Answer]:
        """What a separate fit with each of the values would answer."""


class TableEstimator(BaseEstimator):
    """Takes a DataFrame of numeric, nominal and missing values, or an array.

    A subclass declares each parameter as an `Annotated` attribute with a default, and gets from
    that its `__init__`, its checks and its help.
    """

    # scikit-learn's estimator checks that the algorithm can't meet, each with its reason.
    expected_failed_checks: ClassVar[dict[str, str]] = {}
    # Whether a regressor leaves out the rows whose target is a gross outlier (`wild_targets`).
    drops_wild_targets: ClassVar[bool] = False
    # For a method that divides a column's range evenly: the share of it that the middle half of
    # the values must span, for the method to tell them apart.
    least_spread: ClassVar[float] = 0.0
    # Whether the probabilities change with the number of training rows, so that a calibration
    # learned on a sample of the rows would not hold for a fit on all of them.
    depends_on_density: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if _declares_parameters(cls):
            dataclass(cls, kw_only=True, eq=False, repr=False)  # writes `__init__`
            hide_annotations(cls.__init__)
        document(cls)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def check_params(self) -> None:
        """Refuse bad parameters. A run calls this before any work; extend it for joint limits."""
        check_values(type(self), self.get_params(deep=False))

    def users_sets(self: Any, X: ArrayLike) -> np.ndarray:
        """The result of a `predict_sets` that a user wrote, as a mask of rows by classes."""
        return checked_sets(self.predict_sets(X), self.classes_)

    def _training(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        fill: Fill = "median",
        unseen_is_missing: bool = False,
        empty_is_value: bool = False,
        pool_rare: bool = False,
        given: Mapping[str, Feature] | None = None,
    ) -> Training:
        """The first step of `fit`. Sets `features_` and `classes_`, and drops rows of weight 0.

        The keywords are those of `learn_features`.
        """
        self.check_params()
        self.__dict__.pop("held_out_fit_", None)  # A new fit voids `calibrate_sets`.
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None")
        frame = self._frame(X, reset=True)
        target, classes = self._target(y)
        check_consistent_length(frame, target)
        weights = decided_weights(_checked_weights(sample_weight, len(frame)), frame, target)
        name = str(getattr(y, "name", None) or ("class" if classes else "target"))

        def training_from(kept: np.ndarray) -> Training:
            rows = frame if kept.all() else frame[kept]
            self.features_, matrix = learn_features(
                rows,
                weights[kept],
                fill=fill,
                unseen_is_missing=unseen_is_missing,
                empty_is_value=empty_is_value,
                pool_rare=pool_rare,
                given=given,
            )
            return Training(matrix, self.features_, target[kept], weights[kept], classes, name)

        training = training_from(weights > 0)
        if self.least_spread:
            _warn_of_squeezed_columns(training, self.least_spread)
        if self.drops_wild_targets and not classes:
            wild = wild_targets(training.y, training.matrix, training.counts)
            self.wild_targets_ = np.unique(training.y[wild])
            if wild.any():
                warnings.warn(
                    f"{name} holds {wild_values_text(self.wild_targets_)}, far from all its other "
                    "values; such rows are left out of the fit. Correct the cells, or empty them.",
                    stacklevel=3,
                )
                training = training_from((weights > 0) & ~np.isin(target, self.wild_targets_))
        return training

    def _encoded(self, X: ArrayLike) -> np.ndarray:
        """X as a matrix of rows by `features_`, encoded as the training rows were."""
        return encode(self._fitted_frame(X), self.features_)

    def _fitted_frame(self, X: ArrayLike) -> pd.DataFrame:
        """The first step of any prediction."""
        check_is_fitted(self)
        return self._frame(X, reset=False)

    def _frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        """X as a DataFrame. With `reset` its columns are recorded; otherwise they are checked."""
        X = as_pandas(X)
        if isinstance(X, pd.DataFrame) and not reset:
            names = list(getattr(self, "feature_names_in_", ()))
            if len(names) == X.shape[1] and set(names) == set(X.columns):
                X = X[names]  # The fit's columns may come in any order.
        if not isinstance(X, pd.DataFrame) or X.empty:
            # A list of mixed rows would otherwise become all text.
            dtype = object if isinstance(X, list) else None
            X = check_array(X, dtype=dtype, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, copy=False)
        default_names = [f"x{column}" for column in range(frame.shape[1])]
        frame = frame.set_axis(getattr(self, "feature_names_in_", default_names), axis="columns")
        if frame.columns.has_duplicates:
            repeated = frame.columns[frame.columns.duplicated()][0]
            raise InputError(f"two columns are named {repeated!r}; rename one.")
        return frame

    def _target(self, y: Any) -> tuple[np.ndarray, tuple[str, ...]]:
        """Class positions and class names, setting `classes_`; or numbers, and no names."""
        y = column_or_1d(y if hasattr(y, "shape") and y.ndim > 1 else np.asarray(y), warn=True)
        if not is_classifier(self):
            return check_array(y, ensure_2d=False, dtype=float, input_name="y"), ()
        codes, labels = pd.factorize(y, sort=True)
        if (codes < 0).any():
            raise InputError("y contains NaN; drop the rows that have no class.")
        # Checking the distinct labels is as good as checking all, and far quicker on text.
        check_classification_targets(labels[:20] if labels.dtype.kind in "OU" else y)
        self.classes_ = np.asarray(labels, dtype=y.dtype)
        return codes, tuple(map(label, self.classes_))


def _declares_parameters(cls: type) -> bool:
    """Whether the class body has `Annotated` attributes or, in a user's subclass, typed ones."""
    hints = inspect.get_annotations(cls)
    if any(get_origin(hint) is Annotated for hint in hints.values()):
        return True
    if cls.__module__.startswith("rulekit.") or "__init__" in vars(cls):
        return False
    return any(name in vars(cls) for name in hints)


def _warn_of_squeezed_columns(training: Training, least_spread: float) -> None:
    if squeezed := squeezed_columns(training, least_spread):
        warnings.warn(
            f"a few far values take up most of the range of {listed(map(repr, squeezed), 3)}, "
            "so this method can hardly tell the others apart; correct or empty those cells, "
            "take logarithms, or use scorecard or rule-list.",
            stacklevel=4,
        )


def _checked_weights(sample_weight: ArrayLike | None, rows: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(rows)
    weights = np.array(np.asarray(sample_weight), dtype=float)
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}; give one weight for each row.")
    if not np.isfinite(weights).all() or weights.min() < 0 or not weights.any():
        raise InputError("sample weights must be finite, not negative and not all zero.")
    return weights


class OwnEstimator(TableEstimator, ABC):
    """One of rulekit's own methods. Every prediction comes from `answer`."""

    @abstractmethod
    def answer(self, X: ArrayLike) -> Answer:
        """The predictions, with whatever else the same pass gives: probabilities, bounds..."""

    @abstractmethod
    def saved_form(self, rows: TrainingRows) -> SavedForm:
        """The fitted method as plain data."""

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.answer(X).prediction

    def _labelled(self, answer: Answer) -> Answer:
        """The answer, with each predicted class position replaced by its label."""
        labels = self.classes_[answer.prediction] if is_classifier(self) else answer.prediction
        return replace(answer, prediction=labels)


def is_unchanged(estimator: Any, *methods: str) -> bool:
    """Whether it is one of rulekit's estimators, with none of these methods overridden."""
    if not isinstance(estimator, OwnEstimator):
        return False
    found = (getattr(estimator, name) for name in methods if hasattr(estimator, name))
    return all(getattr(method, "__module__", "").startswith("rulekit.") for method in found)


def ask(estimator: Any, X: ArrayLike) -> Answer:
    """Any estimator's predictions and probabilities.

    rulekit's estimators give both in one pass, unless a subclass overrides how either is made.
    """
    if is_unchanged(estimator, "predict", "predict_proba"):
        return estimator.answer(X)
    prediction = estimator.predict(X)
    probabilities = estimator.predict_proba(X) if hasattr(estimator, "predict_proba") else None
    return Answer(prediction, probabilities)


class ProbabilityClassifier(ClassifierMixin, OwnEstimator):
    """A classifier whose `answer` has probabilities."""

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return np.asarray(self.answer(X).probabilities)

    def predict_bounds(self, X: ArrayLike) -> pd.DataFrame:
        """`lower_CLASS`, `upper_CLASS`, `ignorance` and, for belief rules, `conflict`."""
        if (bounds := ask(self, X).bounds) is None:
            raise no_bounds_for(f"this {type(self).__name__}")
        return pd.DataFrame(bounds.columns(list(map(label, self.classes_))), _index_of(X))

    def calibrate_sets(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Prepare `predict_sets` on rows that `fit` has not seen. No other answer changes."""
        from rulekit.evaluation.calibration import held_out_fit
        from rulekit.evaluation.predictions import Predictions

        probabilities, outcomes = self.predict_proba(X), self._positions(y)
        check_consistent_length(probabilities, outcomes)
        weights = _checked_weights(sample_weight, len(outcomes))
        classes = tuple(map(label, self.classes_))
        predicted = probabilities.argmax(axis=1)
        held_out = Predictions(outcomes, predicted, weights, classes, probabilities)
        if len(np.unique(outcomes[weights > 0])) < 2:
            raise InputError("these rows have one class; calibrate on rows of two or more.")
        self.held_out_fit_ = held_out_fit(held_out.at(weights > 0), calibrate=True)
        return self

    def predict_sets(self, X: ArrayLike, rule: str | float = "utility") -> pd.DataFrame:
        """A column for each class, true where the row's set holds it.

        `rule` is "dominance" or, after `calibrate_sets`, "utility" or a level such as 0.9.
        """
        asked, answer = set_rule(rule), ask(self, X)
        fit = getattr(self, "held_out_fit_", HeldOutFit())
        if asked == "dominance" and answer.bounds is None:
            raise no_bounds_for(f"this {type(self).__name__}")
        if asked != "dominance" and fit.calibration is None:
            raise InputError(
                f"sets by {asked} need calibrated probabilities; call calibrate_sets(X, y) with "
                "held-out rows, or use rulekit.fit, which holds some out itself."
            )
        if isinstance(asked, float):
            fit.require_level(asked)
        predicted = self._positions(answer.prediction)
        members = fit.sets(asked, predicted, answer.probabilities, answer.bounds)
        return pd.DataFrame(members, _index_of(X), self.classes_)

    def _positions(self, y: ArrayLike) -> np.ndarray:
        """Each label's position in `classes_`."""
        labels = np.asarray(y).ravel()
        positions = pd.Index(self.classes_).get_indexer(labels)
        if (positions < 0).any():
            stray = labels[positions < 0].tolist()[0]
            raise InputError(f"{stray!r} is no class of the fit; drop those rows.")
        return positions


def _index_of(X: ArrayLike) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame) else None


class RuleEstimator(OwnEstimator):
    """A subclass's `fit` sets `rules_`, which then makes every prediction."""

    rules_: RuleSet

    def answer(self, X: ArrayLike) -> Answer:
        frame = self._fitted_frame(X)
        return self._labelled(RulePredictor(self.rules_).answer(frame))

    def saved_form(self, rows: TrainingRows) -> SavedForm:
        if len(wild := getattr(self, "wild_targets_", ())):
            # The fit left these rows out, so the saved rules must not count them.
            is_wild = rows.y.isin(wild).to_numpy()
            weights = np.where(is_wild, 0, 1 if rows.weights is None else rows.weights)
            rows = rows._replace(weights=weights.astype(float))
        return SavedRules.of(self.rules_, rows)


class RuleClassifier(ProbabilityClassifier, RuleEstimator):
    pass


class RuleRegressor(RegressorMixin, RuleEstimator):
    pass
