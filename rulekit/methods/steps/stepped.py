"""Steps and a method as one estimator, like a Pipeline, so that every fit refits the steps."""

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
    """An estimator after its `steps`, which are pairs of a name and a step.

    `kept_` records the rows and columns that each step left. After a sampler, the predicted class
    is the estimator's, which is what resampling is for. The probabilities are corrected to the
    classes' true shares: each is multiplied by its entry in `share_factors_`.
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
        if weights is not None:
            rows = subset(rows, np.flatnonzero(weights))
        self.steps_ = [clone(step) for _, step in self.steps]
        self.kept_: list[dict[str, Any]] = []
        factors_by_step = []
        for (name, _), step in zip(self.steps, self.steps_, strict=True):
            before = rows
            rows = step.fitted_on(rows if step.takes_counts else with_copies(rows))
            if step.resamples:
                factors_by_step.append(_class_shares(before) / _class_shares(rows))
            columns = [column for column in rows.X if column in before.X or not step.keeps_units]
            self.kept_.append({"step": name, "rows": len(rows.y), "columns": columns})
        self._rows, self.estimator_ = rows, clone(self.estimator, safe=False)
        fit_weighted(self.estimator_, rows.X, rows.y, rows.weights)
        self.share_factors_: tuple[float, ...] = ()
        if hasattr(self.estimator_, "classes_"):
            self.classes_ = self.estimator_.classes_
        if factors_by_step and hasattr(self, "classes_"):
            labels = list(map(label, self.classes_))
            combined = np.prod([factors[labels] for factors in factors_by_step], axis=0)
            self.share_factors_ = tuple(float(f"{factor:.6g}") for factor in combined)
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
        cuts = {name: points for step in self.steps_ for name, points in step.cuts.items()}
        return tuple(
            replace(feature, cuts=cuts.get(feature.name)) for feature in self.estimator_.features_
        )

    @property
    def rules_(self) -> RuleSet:
        rules = self.estimator_.rules_
        cuts = {feature.name: feature.cuts for feature in self.features_}
        features = tuple(replace(feature, cuts=cuts[feature.name]) for feature in rules.features)
        return replace(rules, features=features, share_factors=self.share_factors_)

    @property
    def search_(self) -> list[dict[str, Any]]:
        if not isinstance(self.estimator_, OwnEstimator):
            return []
        return getattr(self.estimator_, "search_", [])

    def saved_form(self, rows: TrainingRows) -> SavedForm:
        """Rules are measured on the user's rows. Other methods keep the rows after the steps."""
        if isinstance(self.estimator_, RuleEstimator):
            return self.estimator_.saved_form(rows._replace(X=self._applied(rows.X)))
        positions = self._rows.numbers
        if positions is None:  # a sampler has made rows that the user's table lacks
            numbers = None
        elif rows.numbers is None:
            numbers = positions + 1
        else:
            numbers = rows.numbers[positions]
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
    """The estimator after these steps, if any. Each part that has no seed gets this one."""
    estimator = seeded(estimator, seed)
    _refuse_named_columns(estimator, steps)
    if not steps:
        return estimator
    kind = SteppedClassifier if is_classifier(estimator) else SteppedRegressor
    return kind(estimator, [(name, seeded(step, seed)) for name, step in steps])


def _refuse_named_columns(estimator: Any, steps: Sequence[tuple[str, Step]]) -> None:
    """Refuse a parameter that names columns beside a step that selects or discretises them.

    The column would be there in some folds, and gone or cut into intervals in others.
    """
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
    """The estimator without its steps: the fitted one, once they have been fitted."""
    if isinstance(estimator, Stepped):
        return getattr(estimator, "estimator_", estimator.estimator)
    return estimator


def _class_shares(rows: TrainingRows) -> pd.Series:
    weights = row_weights(rows)
    return pd.Series(weights / weights.sum()).groupby([label(value) for value in rows.y]).sum()
