"""An estimator's parameters, which are declared once, as annotated class attributes.

From those declarations this module checks and converts values, and writes the text for `help()`.
It also checks the results of hooks, the methods that a user's subclass may replace.
"""

import inspect
import pkgutil
import re
import textwrap
import typing
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from rulekit.errors import InputError, suggest

Seed = Annotated[
    int | None, Field(ge=0, lt=2**32, description="Seed; a run fills it in from its own.")
]


class Parameter(NamedTuple):
    """One declared parameter. `hint` is its annotation, and `choices` the words that it takes."""

    default: Any
    description: str
    choices: tuple[str, ...]
    hint: Any

    @property
    def help(self) -> str:
        choices = f" One of: {', '.join(self.choices)}." if self.choices else ""
        return self.description + choices


@cache
def declared_parameters(estimator_class: Any) -> dict[str, Parameter]:
    hints = typing.get_type_hints(estimator_class.__init__, include_extras=True)
    declared = {}
    for name, parameter in inspect.signature(estimator_class).parameters.items():
        hint = hints.get(name, Any)
        description = FieldInfo.from_annotation(hint).description or ""
        declared[name] = Parameter(parameter.default, description, _choices(hint), hint)
    return declared


@cache
def _validator(estimator_class: type, name: str) -> TypeAdapter:
    hint = declared_parameters(estimator_class)[name].hint
    return TypeAdapter(hint, config={"allow_inf_nan": False})


def _choices(hint: Any) -> tuple[str, ...]:
    """The strings of every `Literal` within the annotation."""
    if typing.get_origin(hint) is typing.Literal:
        return tuple(choice for choice in typing.get_args(hint) if isinstance(choice, str))
    return tuple(choice for part in typing.get_args(hint) for choice in _choices(part))


def require_parameters(given: Iterable[str], valid: Iterable[str]) -> None:
    """Refuse a name that is not among the valid ones."""
    for name in given:
        if name not in valid:
            raise InputError(f"no parameter {name!r}; {suggest(name, valid)}")


def converted(estimator_class: type, name: str, value: Any) -> Any:
    """The value in the parameter's own type, so that 10, 10.0 and "10" mean the same."""
    parameter = declared_parameters(estimator_class)[name]
    # YAML and Python spell "none" in several ways; the parameter's type says which is meant.
    if value is None and "none" in parameter.choices:
        value = "none"
    elif isinstance(value, str) and value.casefold() == "none" and parameter.default is None:
        value = None
    if isinstance(value, str):
        matches = (choice for choice in parameter.choices if choice.casefold() == value.casefold())
        value = next(matches, value)
    try:
        result = _validator(estimator_class, name).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
        remedy = suggest(value, parameter.choices) if parameter.choices else f"{problem}."
        raise InputError(f"{name} can't be {value!r}; {remedy}") from None
    if isinstance(value, bool) and not isinstance(result, bool):
        raise InputError(f"{name} can't be {value!r}; it should be a number.")
    return result


def warn_if_set(estimator: Any, names: Iterable[str], circumstance: str) -> None:
    """Warn of each named parameter that is not at its default, since it can have no effect.

    It is not an error, because stored models that set the parameter must still open.
    """
    estimator_class: type = type(estimator)
    declared = declared_parameters(estimator_class)
    for name in names:
        if getattr(estimator, name) != declared[name].default:
            warnings.warn(f"{name} has no effect {circumstance}; leave it out.", stacklevel=1)


def check_values(estimator_class: type, values: Mapping[str, Any]) -> None:
    """Refuse a value that `converted` would refuse, or would have to change.

    scikit-learn forbids an estimator to alter its parameters, so `fit` uses them as they are.
    """
    for name, value in values.items():
        result = converted(estimator_class, name, value)
        reworded = isinstance(value, str | None) and result != value
        not_whole = isinstance(result, int) and isinstance(value, float | np.floating)
        if reworded or not_whole:
            raise InputError(f"{name} can't be {value!r}; write {result!r}.")


# What `help()` shows for an estimator: its docstring, then its parameters and its paper.


_SECTION = re.compile(r"\n\s*(?:Parameters|References)\n\s*-{10}")


def summary(estimator_class: type) -> str:
    """The class's docstring, perhaps inherited, without its Parameters and References."""
    return _SECTION.split(inspect.getdoc(estimator_class) or "")[0]


def document(estimator_class: type) -> None:
    """Add Parameters and References to a class's docstring, unless its author wrote them."""
    if _SECTION.search(estimator_class.__doc__ or ""):
        return
    try:
        parameters = declared_parameters(estimator_class)
    except NameError:  # an annotation names what is defined further down
        return
    lines = [summary(estimator_class)]
    if parameters:
        lines.append("\nParameters\n----------")
    for name, parameter in parameters.items():
        lines.append(f"{name} : default={parameter.default!r}")
        lines += textwrap.wrap(parameter.help, initial_indent="    ", subsequent_indent="    ")
    # Stored results are reused while the modules that a method imports are unchanged. Were the
    # table imported, adding one method would make the results of all the others stale.
    for name, method in pkgutil.resolve_name("rulekit.methods.table:METHODS").items():
        in_module = estimator_class.__module__ == f"rulekit.methods.{method.module}"
        if in_module and estimator_class.__name__ in method.tasks.values():
            lines.append(f"\nReferences\n----------\n`{name}`: {method.paper}")
    estimator_class.__doc__ = "\n".join(lines)


def hide_annotations(function: Callable[..., None]) -> None:
    """Take the annotations out of a signature, where `help()` would spell out all their checks."""
    parameters = inspect.signature(function).parameters.values()
    plain = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    vars(function)["__signature__"] = inspect.Signature(plain)


# Checks on the results of hooks


def checked(hook: str, result: Any, shape: tuple[int, ...], low: float, high: float) -> np.ndarray:
    """A hook's result as an array, refused unless it has this shape and lies in [low, high].

    Otherwise a wrong result would fail far from its cause, or not at all.
    """
    values = np.asarray(result, dtype=float)
    if values.shape != shape:
        raise InputError(f"{hook} gave the shape {values.shape}; return one of {shape}.")
    if not (np.isfinite(values) & (values >= low - 1e-9) & (values <= high + 1e-9)).all():
        raise InputError(f"{hook} gave a number that is not finite, or not in [{low:g}, {high:g}].")
    return values.clip(low, high)


def checked_sets(result: Any, classes: Any) -> np.ndarray:
    """The result of a user's `predict_sets`, as a mask of rows by classes.

    It may be such a mask already, or a collection of labels for each row.
    """
    labels = np.asarray(classes).tolist()
    fault = InputError(
        "predict_sets must return a set of y's labels for each row, or an array of true and "
        "false with a column for each of `classes_`."
    )
    if isinstance(result, pd.DataFrame):
        if set(result.columns) == set(labels):
            result = result[labels]
        result = result.to_numpy()
    if isinstance(result, np.ndarray) and result.ndim == 2:
        if result.shape[1] != len(labels) or not np.isin(result, (0, 1)).all():
            raise fault
        return result.astype(bool)
    try:
        sets = [{row} if isinstance(row, str) else set(row) for row in result]
    except TypeError:
        raise fault from None
    if set().union(*sets) - set(labels):
        raise fault
    return np.array([[label in members for label in labels] for members in sets], dtype=bool)
