"""What `rulekit methods` prints."""

import json

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from rulekit.errors import InputError, suggest
from rulekit.methods.parameters import declared_parameters, summary
from rulekit.methods.steps.table import STEPS
from rulekit.methods.table import METHODS, canonical_name


def listing() -> Group:
    table = Table("method", "regression", "paper", box=None, pad_edge=False)
    table.columns[0].no_wrap = True
    for name, method in METHODS.items():
        table.add_row(name, "too" if method.regressor else "", method.paper)
    steps = Table("step", "paper", box=None, pad_edge=False)
    for name, step in STEPS.items():
        steps.add_row(name, step.paper)
    more = (
        "\n`rulekit methods NAME` shows the parameters. A config also takes the import path of any "
        "scikit-learn estimator, or FILE.py:CLASS."
    )
    return Group(table, Text(), steps, Text(more))


def method_page(asked: str) -> Group:
    name = canonical_name(asked)
    if step := STEPS.get(name.casefold()):
        paper, classes = step.paper, {"classification": step.kind}
    elif method := METHODS.get(name):
        paper, classes = method.paper, {t: method.estimator_class(t) for t in method.tasks}
    else:
        raise InputError(f"no method {asked!r}; {suggest(asked, [*METHODS, *STEPS])}")
    parts: list[RenderableType] = [Text.assemble((name, "bold"), f": {paper}")]
    for task, estimator_class in classes.items():
        parts.append(Text(f"\nFor {task}", "bold"))
        for paragraph in summary(estimator_class).split("\n\n"):
            parts.append(Text(" ".join(paragraph.split()) + "\n"))
        for key, parameter in declared_parameters(estimator_class).items():
            default = parameter.default
            shown = default if isinstance(default, str) else json.dumps(default)
            parts.append(Text.assemble("  ", (key, "bold"), f" = {shown}"))
            parts.append(Padding.indent(Text(parameter.help), 6))
    return Group(*parts)
