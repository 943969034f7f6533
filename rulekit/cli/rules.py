"""rulekit rules"""

from typing import Annotated

import typer

from rulekit.cli.decision_options import MissCost, Positive, Threshold
from rulekit.cli.model_options import ModelPath, Points, Reasons
from rulekit.errors import InputError
from rulekit.rule_format import RuleFormat


def rules(
    model: ModelPath,
    form: Annotated[
        RuleFormat,
        typer.Option(
            "--format",
            metavar="FORM",
            case_sensitive=False,
            help=f"One of: {', '.join(RuleFormat)}.",
        ),
    ] = RuleFormat.text,
    top: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only the N rules that cover most rows.")
    ] = None,
    table: Annotated[
        str, typer.Option(metavar="NAME", help="The table that the SQL query reads.")
    ] = "data",
    dialect: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The database: sqlite (default), duckdb or postgresql."),
    ] = None,
    proba: Annotated[
        bool, typer.Option("--proba", help="The SQL query adds each class's probability.")
    ] = False,
    points: Points = False,
    reasons: Reasons = None,
    positive: Positive = None,
    miss_cost: MissCost = None,
    threshold: Threshold = None,
) -> None:
    """Print a model's rules, or an SQL query that applies them."""
    from rulekit.model import load

    loaded = load(model).with_decision(positive=positive, miss_cost=miss_cost, threshold=threshold)
    try:
        more = {"proba": proba, "points": points, "reasons": reasons}
        print(loaded.rules_as(form.value, top=top, table=table, dialect=dialect, **more))  # type: ignore[arg-type]
    except InputError as error:
        raise InputError(f"{model}: {error}") from None
