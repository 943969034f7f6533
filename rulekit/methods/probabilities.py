"""What any estimator offers beside a prediction: calibrated probabilities, bounds or sets."""

from typing import Any

from rulekit.methods.base import TableEstimator, is_unchanged
from rulekit.methods.prepared import Prepared
from rulekit.methods.steps.stepped import method_behind
from rulekit.methods.table import (
    built_in_behind,
    gives_bounds,
    is_trained_for_probabilities,
)

# scikit-learn's classifiers that are fitted by their likelihood, or are calibrated already.
_TRAINED_IN_SKLEARN = frozenset(
    {
        "CalibratedClassifierCV",
        "DummyClassifier",
        "GradientBoostingClassifier",
        "HistGradientBoostingClassifier",
        "LinearDiscriminantAnalysis",
        "LogisticRegression",
        "LogisticRegressionCV",
        "MLPClassifier",
    }
)


def depends_on_density(estimator: Any) -> bool:
    """Whether a calibration from a sample of the rows would not hold for a fit on all of them."""
    method = method_behind(estimator)
    return isinstance(method, TableEstimator) and method.depends_on_density


def has_bounds(estimator: Any) -> bool:
    """Whether its answers have a lower and an upper bound for each class."""
    method = method_behind(estimator)
    if not is_unchanged(method, "predict", "predict_proba"):
        return False
    return gives_bounds(built_in_behind(method), method.get_params())


def has_users_sets(estimator: Any) -> bool:
    """Whether it has a `predict_sets` that is not rulekit's."""
    method = method_behind(estimator)
    if isinstance(method, Prepared):
        method = method.estimator
    return hasattr(method, "predict_sets") and not is_unchanged(method, "predict_sets")


def needs_calibration(estimator: Any) -> bool:
    """Whether its probabilities must be calibrated before a cost or a threshold acts on them."""
    if not hasattr(estimator, "predict_proba"):
        return False
    method = method_behind(estimator)
    if method is not estimator and any(step.changes_rows for _, step in estimator.steps):
        return True  # Resampling changes the classes' shares.
    if isinstance(method, Prepared):
        method = method.estimator
    if hasattr(method, "trained_for_probabilities"):
        return not method.trained_for_probabilities
    if type(method).__module__.startswith("sklearn."):
        is_trained = type(method).__name__ in _TRAINED_IN_SKLEARN
        return not is_trained or bool(getattr(method, "class_weight", None))
    if not is_unchanged(method, "answer", "predict_proba"):
        return True
    name = built_in_behind(method)
    # A scorecard's table of risks is the model, and its exports have no room for a calibration.
    return name != "scorecard" and not is_trained_for_probabilities(name, method.get_params())
