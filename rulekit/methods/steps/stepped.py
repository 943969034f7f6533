"""A method behind its steps, as one estimator, so that every fit has its own steps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.utils.metaestimators import available_if

from rulekit.data.values import label
from rulekit.data.weights import decided_weights, fit_weighted
from rulekit.errors import InputError
from rulekit.methods.base import OwnEstimator, RuleEstimator, ask
from rulekit.methods.saved.base import Answer, SavedForm, TrainingRows
from rulekit.methods.steps.base import Step, row_weights, subset, with_copies
from rulekit.methods.table import seeded
from rulekit.rules import Feature, RuleSet
from rulekit.rules.rule import rescaled


class Stepped(OwnEstimator):
    """`steps` pairs each with its name. `kept_` has the rows and columns that each one left.

    After a sampler the class is the method's own answer, which is what resampling is for. The
    probabilities are those at the classes' true shares: each times its `share_factors_`.
    """

    def __init__(self, estimator: Any, steps: Sequence[tuple[str, Step]]) -> None:
        self.estimator = estimator
        self.steps = steps

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        target = y if isinstance(y, pd.Series) else pd.Series(np.asarray(y))
        frame, weights = self._frame(X, reset=True), None
        if sample_weight is not None:
            weights = decided_weights(np.asarray(sample_weight, dtype=float), frame, target)
        rows = TrainingRows(frame, target, weights, np.arange(len(target)))
        rows = rows if weights is None else subset(rows, np.flatnonzero(weights))
        self.steps_ = [clone(step) for _, step in self.steps]
        self.kept_: list[dict[str, Any]] = []
        factors = []
        for (name, _), step in zip(self.steps, self.steps_, strict=True):
            before, rows = rows, step.fitted_on(rows if step.takes_counts else with_copies(rows))
            factors += [_shares(before) / _shares(rows)] if step.resamples else []
            columns = [own for own in rows.X if own in before.X or not step.keeps_units]
            self.kept_.append({"step": name, "rows": len(rows.y), "columns": columns})
        self._rows, self.estimator_ = rows, clone(self.estimator, safe=False)
        fit_weighted(self.estimator_, rows.X, rows.y, rows.weights)
        self.share_factors_: tuple[float, ...] = ()
        if hasattr(self.estimator_, "classes_"):
            self.classes_ = self.estimator_.classes_
        if factors and hasattr(self, "classes_"):
            each = np.prod([own[list(map(label, self.classes_))] for own in factors], axis=0)
            self.share_factors_ = tuple(float(f"{own:.6g}") for own in each)
        return self

    def answer(self, X: ArrayLike) -> Answer:
        answer = ask(self.estimator_, self._applied(self._fitted_frame(X)))
        if not self.share_factors_ or answer.probabilities is None:
            return answer
        return replace(answer, probabilities=rescaled(answer.probabilities, self.share_factors_))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return np.asarray(self.answer(X).probabilities)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: ArrayLike) -> np.ndarray:
        return self.estimator_.decision_function(self._applied(self._fitted_frame(X)))

    def users_sets(self, X: ArrayLike) -> np.ndarray:
        return self.estimator_.users_sets(self._applied(self._fitted_frame(X)))

    @property
    def features_(self) -> tuple[Feature, ...]:  # type: ignore[override]
        cuts = {name: own for step in self.steps_ for name, own in step.cuts.items()}
        return tuple(replace(own, cuts=cuts.get(own.name)) for own in self.estimator_.features_)

    @property
    def rules_(self) -> RuleSet:
        rules, features = self.estimator_.rules_, {own.name: own for own in self.features_}
        own = tuple(replace(f, cuts=features[f.name].cuts) for f in rules.features)
        return replace(rules, features=own, share_factors=self.share_factors_)

    @property
    def search_(self) -> list[dict[str, Any]]:
        is_own = isinstance(self.estimator_, OwnEstimator)
        return getattr(self.estimator_, "search_", []) if is_own else []

    def saved_form(self, rows: TrainingRows) -> SavedForm:
        """A rule's figures count the user's rows. A neighbour method keeps those that it got."""
        if isinstance(self.estimator_, RuleEstimator):
            return self.estimator_.saved_form(rows._replace(X=self._applied(rows.X)))
        kept, numbers = self._rows.numbers, rows.numbers
        numbers = None if kept is None else kept + 1 if numbers is None else numbers[kept]
        return self.estimator_.saved_form(self._rows._replace(numbers=numbers))

    def _applied(self, X: pd.DataFrame) -> pd.DataFrame:
        for step in self.steps_:
            X = step.applied(X)
        return X


class SteppedClassifier(ClassifierMixin, Stepped):
    pass


class SteppedRegressor(RegressorMixin, Stepped):
    pass


def with_steps(estimator: Any, steps: Sequence[tuple[str, Step]], seed: int) -> Any:
    """The estimator itself, if there are none. Whatever has no seed gets this one."""
    estimator = seeded(estimator, seed)
    _refuse_steering(estimator, steps)
    kind = SteppedClassifier if is_classifier(estimator) else SteppedRegressor
    return (
        kind(estimator, [(name, seeded(own, seed)) for name, own in steps]) if steps else estimator
    )


def _refuse_steering(estimator: Any, steps: Sequence[tuple[str, Step]]) -> None:
    """A column that is named would be there in some folds, and gone or cut up in others."""
    selecting = [name for name, step in steps if step.keeps_units and not step.changes_rows]
    if not selecting or not isinstance(estimator, OwnEstimator):
        return
    params = estimator.get_params()
    for name in ("monotone", "cuts", "special", "require", "empty_worst", "card"):
        if params.get(name) and params[name] not in ("all", ["all"]):
            raise InputError(
                f"{name} names columns, which the step {selecting[0]} may drop or cut into "
                "ranges; leave out one of the two."
            )


def method_behind(estimator: Any) -> Any:
    """Without its steps; fitted, if they are."""
    if isinstance(estimator, Stepped):
        return getattr(estimator, "estimator_", estimator.estimator)
    return estimator


def _shares(rows: TrainingRows) -> pd.Series:
    weights = row_weights(rows)
    return pd.Series(weights / weights.sum()).groupby([label(own) for own in rows.y]).sum()
