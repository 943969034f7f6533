"""rulekit rules"""

from typing import Annotated

import typer

from rulekit.cli.model_options import ModelPath
from rulekit.errors import InputError
from rulekit.rule_format import RuleFormat


def rules(
    model: ModelPath,
    form: Annotated[
        RuleFormat, typer.Option("--format", case_sensitive=False, help="The form of the output.")
    ] = RuleFormat.text,
    table: Annotated[
        str, typer.Option(metavar="NAME", help="The table that the SQL query reads.")
    ] = "data",
) -> None:
    """Print a model's rules, or an SQL query that applies them."""
    from rulekit.models import load

    loaded = load(model)
    try:
        print(loaded.rules_as(form.value, table=table))
    except InputError as error:
        raise InputError(f"{model}: {error}") from None
