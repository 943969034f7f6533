"""The table of methods by name, and how to make an estimator from a name and parameters."""
# ruff: noqa: E501

import inspect
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rulekit.errors import InputError, suggest
from rulekit.methods.parameters import converted, require_parameters


@dataclass(frozen=True)
class Method:
    """`classifier` and `regressor` name classes in `module`, which is imported only when used."""

    paper: str
    module: str
    classifier: str | None
    regressor: str | None = None

    @property
    def tasks(self) -> dict[str, str]:
        """The class's name for each task that the method can do."""
        classes = {"classification": self.classifier, "regression": self.regressor}
        return {task: name for task, name in classes.items() if name}

    def estimator_class(self, task: str) -> type:
        return pkgutil.resolve_name(f"rulekit.methods.{self.module}:{self.tasks[task]}")


_CBRBCS = "Jiao, Geng and Pan (2019)"
_FRNN = "Jensen and Cornelis (2008)"

# fmt: off
METHODS = {
    "scorecard": Method("rulekit's own", "extensions.scorecard.estimator", "ScorecardClassifier", "ScorecardRegressor"),
    "rule-list": Method("rulekit's own", "extensions.rule_list.estimator", "RuleListClassifier", "RuleListRegressor"),
    "cbrbcs": Method(_CBRBCS, "belief.cbrbcs", "CBRBCS"),
    "cbrbcs-refined": Method(f"rulekit's own, from {_CBRBCS}", "extensions.refined.estimator", "RefinedCBRBCS"),
    "brbcs": Method("Jiao, Pan, Denoeux, Liang and Feng (2015)", "belief.brbcs", "BRBCS"),
    "frbcs": Method("Chi, Yan and Pham (1996)", "belief.brbcs", "FRBCS"),
    "hlem2": Method("Li and Liu (2019)", "rough.hlem2", "HLEM2"),
    "lem2": Method("Grzymala-Busse (1992)", "rough.lem2", "LEM2"),
    "mlem2": Method("Grzymala-Busse (2002)", "baselines.mlem2", "MLEM2"),
    "datasqueezer": Method("Kurgan, Cios and Dick (2006)", "baselines.datasqueezer", "DataSqueezer"),
    "effective-restrictions": Method("Kropotov and Vetrov (2004)", "restrictions.effective_restrictions", "RestrictionsClassifier", "RestrictionsRegressor"),
    "frnn-frs": Method(_FRNN, "neighbours.frnn_frs", "FRSClassifier", "FRSRegressor"),
    "frnn-vqrs": Method(_FRNN, "neighbours.frnn_vqrs", "VQRSClassifier"),
    "frnn-o": Method(f"Sarkar (2007), as in {_FRNN}", "neighbours.frnn_o", "OwnershipClassifier"),
    "frnn-owa": Method("Cornelis, Verbiest and Jensen (2010)", "baselines.frnn_owa", "OWAClassifier"),
    "fnn": Method("Keller, Gray and Givens (1985)", "neighbours.fnn", "FNNClassifier"),
    "ripper": Method("Cohen (1995)", "baselines.ripper", "RIPPER"),
    "furia": Method("Hühn and Hüllermeier (2009)", "baselines.furia", "FURIA"),
    "knn": Method("Cover and Hart (1967)", "baselines.knn", "KNNClassifier", "KNNRegressor"),
    "c45": Method("Quinlan (1993)", "baselines.c45", "C45"),
    "cart": Method("Breiman, Friedman, Olshen and Stone (1984)", "baselines.cart", "CARTClassifier", "CARTRegressor"),
    "farc-hd": Method("Alcalá-Fdez, Alcalá and Herrera (2011)", "baselines.farc_hd", "FARCHD"),
    "svm": Method("Cortes and Vapnik (1995)", "baselines.vector_models", "SVMClassifier", "SVMRegressor"),
    "lm": Method("after Ablow and Kaylor (1965) and Nilsson (1965)", "baselines.lm", "LinearCommittee"),
    "ta": Method("after Dmitriev, Zhuravlev and Krendelev (1966)", "baselines.ta", "IrreducibleTestsClassifier"),
    "lda": Method("Fisher (1936)", "baselines.vector_models", "LDA"),
    "mlp": Method("Rumelhart, Hinton and Williams (1986)", "baselines.vector_models", "MLPClassifier", "MLPRegressor"),
    "linear": Method("least squares; logistic regression", "baselines.vector_models", "LinearClassifier", "LinearRegressor"),
}
# fmt: on

# The methods that are trained to give probabilities. The others give shares of a vote.
CALIBRATED = frozenset({"scorecard", "rule-list", "cbrbcs-refined", "linear", "lda", "mlp"})


def is_trained_for_probabilities(method: str | None, params: Mapping[str, Any]) -> bool:
    """Whether the named method's probabilities need no calibration, with these parameters.

    Class weights undo such training, since they change the classes' shares.
    """
    is_trained = method in CALIBRATED or params.get("vote") == "fitted"
    return is_trained and not params.get("class_weight")


def gives_bounds(method: str | None, params: Mapping[str, Any]) -> bool:
    """Whether the named method gives rough approximations, or belief and plausibility.

    A fitted vote replaces Dempster's rule, and so has no belief or plausibility.
    """
    is_rough = method in ("frnn-frs", "frnn-vqrs", "frnn-owa")
    is_belief = method in ("cbrbcs", "cbrbcs-refined", "brbcs")
    return is_rough or (is_belief and params.get("vote") != "fitted")


def canonical_name(name: str) -> str:
    """A name from the table, in any letter case; `C4.5` and `frnn_frs` are understood."""
    folded = name.strip().casefold().replace("_", "-").replace("c4.5", "c45")
    return folded if folded in METHODS else name.strip()


def make_method(method: str, task: str = "classification", /, **params: Any) -> Any:
    """An unfitted estimator, from a name in the table or the import path of a class."""
    return configure(find_class(method, task), task, params)


def find_class(method: str, task: str) -> type:
    """The estimator class for a name in the table, or for an import path."""
    name = canonical_name(method)
    if name in METHODS:
        if task not in METHODS[name].tasks:
            able = ", ".join(other for other, entry in METHODS.items() if task in entry.tasks)
            raise InputError(f"{name} can't do {task}; change the task, or choose from {able}.")
        return METHODS[name].estimator_class(task)
    if "." not in name:
        raise InputError(f"no method {name!r}; {suggest(name, METHODS)}")
    module_name, _, class_name = name.replace(":", ".").rpartition(".")
    try:
        module = pkgutil.resolve_name(f"{module_name}:")
    except (ImportError, ValueError) as error:
        raise InputError(f"can't import {name!r}: {error}; correct or install it.") from None
    # A module that imports lazily gives the class only to `getattr`.
    namespace = vars(module) | {class_name: getattr(module, class_name, None)}
    return class_in(namespace, class_name)


def class_in(namespace: Mapping[str, Any], name: str) -> type:
    """The estimator class of that name among a module's contents."""
    estimators = {
        key: value
        for key, value in namespace.items()
        if inspect.isclass(value) and hasattr(value, "fit") and hasattr(value, "predict")
    }
    if name not in estimators:
        raise InputError(f"no class {name!r} with fit and predict; {suggest(name, estimators)}")
    return estimators[name]


def built_in_behind(estimator: Any) -> str | None:
    """The name of the built-in method that the estimator is, or is a subclass of."""
    names = {
        (f"rulekit.methods.{method.module}", class_name): name
        for name, method in METHODS.items()
        for class_name in method.tasks.values()
    }
    for parent in type(estimator).__mro__:
        if name := names.get((parent.__module__, parent.__name__)):
            return name
    return None


def with_checked_params(kind: type, params: Mapping[str, Any]) -> Any:
    """An instance of one of rulekit's own classes, or of a subclass."""
    require_parameters(params, inspect.signature(kind).parameters)
    estimator = kind(**{name: converted(kind, name, value) for name, value in params.items()})
    estimator.check_params()
    return estimator


def configure(
    estimator_class: type, task: str, params: Mapping[str, Any], *, prepare: bool = True
) -> Any:
    """An estimator with checked parameters.

    With `prepare`, a class from outside rulekit gets its table filled and one-hot encoded.
    """
    from rulekit.methods.base import TableEstimator
    from rulekit.methods.prepared import foreign_estimator

    if not issubclass(estimator_class, TableEstimator):
        return foreign_estimator(estimator_class, task, params, prepare=prepare)
    return with_checked_params(estimator_class, params)


def seeded(estimator: Any, seed: int) -> Any:
    """The estimator, with each `random_state` that is unset now `seed`."""
    params = estimator.get_params() if hasattr(estimator, "get_params") else {}
    unset = [
        name
        for name, value in params.items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return estimator.set_params(**dict.fromkeys(unset, seed)) if unset else estimator
