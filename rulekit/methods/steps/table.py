"""The table of steps, and how a name or a class becomes one."""

import inspect
import pkgutil
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from rulekit.errors import InputError, suggest
from rulekit.methods.prepared import foreign_instance
from rulekit.methods.steps import foreign
from rulekit.methods.steps.base import Step, shared_out
from rulekit.methods.steps.discretisers import CAIM, MDLP
from rulekit.methods.steps.fuzzy_rough import InstanceSelection, QuickReduct
from rulekit.methods.steps.stepped import with_steps
from rulekit.methods.table import configure, with_checked_params


class BuiltInStep(NamedTuple):
    paper: str
    kind: type[Step]


STEPS = {
    "quickreduct": BuiltInStep("Jensen and Shen (2009)", QuickReduct),
    "fris": BuiltInStep("Jensen and Cornelis (2010)", InstanceSelection),
    "mdlp": BuiltInStep("Fayyad and Irani (1993)", MDLP),
    "caim": BuiltInStep("Kurgan and Cios (2004)", CAIM),
}


def find_step(name: str) -> type:
    """The class of a built-in step's name, or of an import path."""
    if known := STEPS.get(name.strip().casefold()):
        return known.kind
    if "." not in name:
        remedy = suggest(name, STEPS)
        raise InputError(
            f"no step {name!r}; {remedy} A class from elsewhere takes its import path."
        )
    try:
        return pkgutil.resolve_name(name.strip())
    except (ImportError, ValueError, AttributeError) as error:
        raise InputError(f"can't import {name!r}: {error}; correct or install it.") from None


def make_step(kind: Any, task: str, params: Mapping[str, Any]) -> Step:
    """An unfitted step. A class from another library is wrapped according to its methods."""
    name = getattr(kind, "__name__", repr(kind))
    wrappers = {
        "fit_resample": foreign.Sampler,
        "get_support": foreign.Selector,
        "transform": foreign.Transformer,
    }
    wrapper = next((wrappers[method] for method in wrappers if hasattr(kind, method)), None)
    if not inspect.isclass(kind) or not (wrapper or issubclass(kind, Step)):
        raise InputError(f"{name} is no step; name a class with `transform` or `fit_resample`.")
    if wrapper:
        step = wrapper(foreign_instance(kind, params), task)
    else:
        step = with_checked_params(kind, params)
    if step.needs_classes and task != "classification":
        raise InputError(f"{name} needs classes; remove it from a regression.")
    return step


def make_with_steps(
    estimator_class: type,
    steps: Sequence[tuple[str, type]],
    task: str,
    params: Mapping[str, Any],
    *,
    seed: int,
    prepare: bool = True,
) -> Any:
    """An unfitted estimator after its steps, if any, for `fit` and for a config alike.

    `steps` pairs each name with its class. `params` has the steps' parameters too, as STEP.NAME.
    """
    *params_of_steps, method_params = shared_out(params, [name for name, _ in steps])
    estimator = configure(estimator_class, task, method_params, prepare=prepare)
    made = [
        (name, make_step(kind, task, given))
        for (name, kind), given in zip(steps, params_of_steps, strict=True)
    ]
    return with_steps(estimator, made, seed)
