"""rulekit validate"""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from rulekit.cli.console import notify, text_width, while_read, working
from rulekit.cli.decision_options import MissCost, Positive, Threshold
from rulekit.cli.model_options import Weights, check_out
from rulekit.cli.table_options import READING, Choices, read_options, table_options
from rulekit.errors import InputError

FLAGGED = 1


@table_options(READING)
def validate(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="MODEL... TABLE", help="One or more model files, then new rows."),
    ],
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLS", help="The figures for each group in these columns."),
    ] = None,
    period: Annotated[
        str | None,
        typer.Option(metavar="COL:UNIT", help="The figures by year, quarter or month of a date."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if the verdict is Flagged.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure, as JSON.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="PAGE", help="Write an HTML page.")] = None,
    positive: Positive = None,
    miss_cost: MissCost = None,
    threshold: Threshold = None,
    weights: Weights = None,
    weights_are: Annotated[
        Literal["counts", "relative"] | None,
        typer.Option(metavar="KIND", help="counts of identical rows, or relative, like exposures."),
    ] = None,
    groups: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Rows that agree here are one case, in the intervals."),
    ] = None,
    *,
    table: Choices,
) -> None:
    """Check whether a model still holds: on later rows, elsewhere, and for every group."""
    from rulekit.models.fitted_model import FittedModel
    from rulekit.models.validating import Questions
    from rulekit.report.validation.result import Validation

    *names, data = paths
    if not names or data.lower().endswith(".json") or len(set(names)) < len(names):
        raise InputError("give each model once and then a table, as in: validate m.json new.csv")
    if out:
        check_out(out, ".html", *paths)
        if out.suffix.lower() == ".pdf":
            raise InputError(f"--out {out} would hold HTML; name it .html, and print it to a PDF.")
    models = {
        name: FittedModel.read(Path(name)).deciding(positive, threshold, miss_cost)
        for name in names
    }
    columns = [part.strip() for word in by or () for part in word.split(",") if part.strip()]
    asked = Questions(list(dict.fromkeys(columns)), period, weights, groups, weights_are)
    with working(f"Validating on {data}"):
        found = Validation(models, data, asked, read_options(table).model_dump())
        if out:
            found.save(out)
    with while_read(sys.stdout):  # the exit status holds even if the reader has gone
        print(found.to_json() if as_json else found.text(text_width()), flush=True)
    if out:
        notify(f"Wrote {out}")
    if check and found.flagged:
        raise typer.Exit(FLAGGED)
