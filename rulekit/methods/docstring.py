"""What `help()` shows for an estimator: its docstring, then its parameters and its paper."""

import inspect
import pkgutil
import re
import textwrap
from collections.abc import Callable

from rulekit.methods.parameters import declared_parameters

_SECTION = re.compile(r"\n\s*(?:Parameters|References)\n\s*-{10}")


def summary(estimator_class: type) -> str:
    """The class's docstring, or the one that it inherits, without the two sections."""
    return _SECTION.split(inspect.getdoc(estimator_class) or "")[0]


def document(estimator_class: type) -> None:
    """Add the sections to a new class's docstring, unless its author has written them."""
    if _SECTION.search(estimator_class.__doc__ or ""):
        return
    try:
        parameters = declared_parameters(estimator_class)
    except NameError:  # an annotation names what is defined further down
        return
    lines = [summary(estimator_class), *(["\nParameters\n----------"] if parameters else [])]
    for name, parameter in parameters.items():
        lines.append(f"{name} : default={parameter.default!r}")
        lines += textwrap.wrap(parameter.help, initial_indent="    ", subsequent_indent="    ")
    # An import would put the table, and so each new method, into every method's fingerprint.
    for name, method in pkgutil.resolve_name("rulekit.methods.table:METHODS").items():
        in_module = estimator_class.__module__ == f"rulekit.methods.{method.module}"
        if in_module and estimator_class.__name__ in method.tasks.values():
            lines.append(f"\nReferences\n----------\n`{name}`: {method.paper}")
    estimator_class.__doc__ = "\n".join(lines)


def hide_annotations(function: Callable[..., None]) -> None:
    """`help()` would spell each one out in the signature, with all its checks."""
    parameters = inspect.signature(function).parameters.values()
    plain = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
    vars(function)["__signature__"] = inspect.Signature(plain)
