"""Parameters are declared once, as annotations, and checked and shown from there."""

import inspect
import typing
import warnings
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from rulekit.errors import InputError, suggest

Seed = Annotated[
    int | None, Field(ge=0, lt=2**32, description="Seed; a run fills it in from its own.")
]


class Parameter(NamedTuple):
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
    if typing.get_origin(hint) is typing.Literal:
        return tuple(choice for choice in typing.get_args(hint) if isinstance(choice, str))
    return tuple(choice for part in typing.get_args(hint) for choice in _choices(part))


def require_parameters(given: Iterable[str], valid: Iterable[str]) -> None:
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
        value = next((c for c in parameter.choices if c.casefold() == value.casefold()), value)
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
    """For parameters that can have no effect. A refusal would shut out stored models."""
    estimator_class: type = type(estimator)
    declared = declared_parameters(estimator_class)
    for name in names:
        if getattr(estimator, name) != declared[name].default:
            warnings.warn(f"{name} has no effect {circumstance}; leave it out.", stacklevel=1)


def check_values(estimator_class: type, values: Mapping[str, Any]) -> None:
    """Refuse what `converted` would refuse or change: `fit` uses the values as they are."""
    for name, value in values.items():
        result = converted(estimator_class, name, value)
        reworded = isinstance(value, str | None) and result != value
        not_whole = isinstance(result, int) and isinstance(value, float | np.floating)
        if reworded or not_whole:
            raise InputError(f"{name} can't be {value!r}; write {result!r}.")
