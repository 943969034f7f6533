"""A data set's options as the keyword arguments of a public function.

`DatasetSpec` declares each option once, with its default and its meaning. Functions such as `fit`
collect them in `**choices`, and `takes_options` spells them out for `help()` and for editors.
"""

import inspect
import textwrap
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from rulekit.data.spec import DatasetSpec, ReadOptions

Function = TypeVar("Function", bound=Callable[..., Any])

# How a file is written.
READING = tuple(ReadOptions.model_fields)
# Which columns are used, and as what.
COLUMNS = ("ignore", "keep", "nominal", "numeric", "order", "weights", "weights_are")
# Which rows must stay on one side of a split.
SPLITTING = ("groups", "time", "independent_rows")
# A single test part, in place of cross-validation.
HELD_OUT = ("test", "train_rows")


def takes_options(*names: str) -> Callable[[Function], Function]:
    """Show these fields of `DatasetSpec` in a function's signature and numpydoc docstring.

    They take the place of its `**` parameter, and are described under "Other Parameters", before
    "Returns". The function itself is unchanged: it still checks what it is given.
    """

    def decorate(function: Any) -> Any:
        signature = inspect.signature(function)
        *named, _collected = signature.parameters.values()
        function.__signature__ = signature.replace(parameters=[*named, *map(_parameter, names)])

        section = "\n".join(["Other Parameters", "----------------", *map(_description, names)])
        docstring = inspect.getdoc(function) or ""
        function.__doc__ = docstring.replace("\nReturns\n-", f"\n{section}\n\nReturns\n-", 1)
        return function

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    default = DatasetSpec.model_fields[name].default
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)


def _description(name: str) -> str:
    field = DatasetSpec.model_fields[name]
    default = "default=False" if field.default is False else "optional"
    meaning = textwrap.indent(textwrap.fill(field.description or "", 88), "    ")
    return f"{name} : {_type_in_words(field.annotation)}, {default}\n{meaning}"


def _type_in_words(annotation: Any) -> str:
    """A type as numpydoc writes it, such as "list of str or int"."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type_in_words(arguments[0])
    if origin in (Union, UnionType):
        return " or ".join(_type_in_words(option) for option in arguments if option is not NoneType)
    if origin is Literal:
        return "{" + ", ".join(f'"{choice}"' for choice in arguments) + "}"
    if origin is tuple:
        return f"list of {_type_in_words(arguments[0])}"
    return (origin or annotation).__name__
