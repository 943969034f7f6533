"""rulekit predict"""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from rulekit.cli.console import notify, output, working
from rulekit.cli.decision_options import MissCost, Positive, Threshold
from rulekit.cli.model_options import ModelPath, NewRows, Points, Reasons, Weights, check_out
from rulekit.cli.table_options import READING, Choices, read_options, table_options


@table_options(READING)
def predict(
    model: ModelPath,
    data: NewRows,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv or .xlsx file; by default standard output."),
    ] = None,
    proba: Annotated[
        bool, typer.Option("--proba", help="Add a column for each class's probability.")
    ] = False,
    bounds: Annotated[
        bool,
        typer.Option("--bounds", help="Add each class's lower and upper support, and `ignorance`."),
    ] = False,
    sets: Annotated[
        str | None,
        typer.Option(
            metavar="RULE", help="Add a set of classes: by utility, dominance, or a level as 0.9."
        ),
    ] = None,
    points: Points = False,
    reasons: Reasons = None,
    interval: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="Add `lower` and `upper`, to hold this share, such as 0.9."
        ),
    ] = None,
    top: Annotated[
        str | None,
        typer.Option(metavar="N|P%", help="Flag just so many rows, those of the highest risk."),
    ] = None,
    like_input: Annotated[
        bool, typer.Option("--like-input", help="Write DATA's own separator and decimal mark.")
    ] = False,
    positive: Positive = None,
    miss_cost: MissCost = None,
    threshold: Threshold = None,
    weights: Weights = None,
    *,
    table: Choices,
) -> None:
    """Add a column `prediction` to a table, and score it if the target is there."""
    from rulekit.models.applying import Application
    from rulekit.models.extras import Extras
    from rulekit.models.fitted_model import FittedModel
    from rulekit.models.predictions import write_predictions
    from rulekit.models.ranking import TopApplication, require_one_border
    from rulekit.report.terminal.confusion import confusion_view
    from rulekit.wording import counted, escaped

    if out:
        endings = (".xlsx", ".tsv") if like_input else (".xlsx",)
        check_out(out, out.suffix.lower() if out.suffix.lower() in endings else ".csv", data, model)
    deciding = FittedModel.read(model).deciding(positive, threshold, miss_cost)
    extras = Extras(
        deciding,
        proba=proba,
        interval=interval,
        points=points,
        reasons=reasons,
        bounds=bounds,
        sets=sets,
    )
    require_one_border(top, threshold or miss_cost)
    given = deciding, data, read_options(table).model_dump()
    application = Application(*given) if top is None else TopApplication(*given, top)
    with working(f"Predicting {data}") if out else nullcontext():
        rows, columns, evaluation = write_predictions(application, extras, out, like_input, weights)
    written = f", written to {out}" if out else ""
    notify(f"{data}: predicted {counted(rows, 'row')} from {counted(columns, 'column')}{written}.")
    if evaluation:
        # The scores are a result, but must not end up among the rows.
        console = output()
        console.stderr = not (out and out.is_file() and not out.is_symlink())
        for line in str(evaluation).split("\n"):
            console.print(escaped(line), soft_wrap=True)
        if (counts := evaluation.confusion) is not None:
            console.print(confusion_view(counts))
