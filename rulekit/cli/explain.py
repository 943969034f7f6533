"""rulekit explain"""

from typing import Annotated

import typer

from rulekit.cli.decision_options import MissCost, Positive, Threshold
from rulekit.cli.model_options import ModelPath, NewRows
from rulekit.cli.table_options import READING, Choices, read_options, table_options


@table_options(READING)
def explain(
    model: ModelPath,
    data: NewRows,
    row: Annotated[int, typer.Option(metavar="N", help="The row, from 1, without the header.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print everything, as JSON.")] = False,
    positive: Positive = None,
    miss_cost: MissCost = None,
    threshold: Threshold = None,
    *,
    table: Choices,
) -> None:
    """Show why one row gets its answer: the rules that fired, or the nearest rows."""
    from rulekit.model import load

    reading = read_options(table).model_dump()
    deciding = load(model).with_decision(
        positive=positive, miss_cost=miss_cost, threshold=threshold
    )
    explanation = deciding.explain(data, row, **reading)
    print(explanation.to_json() if as_json else explanation)
