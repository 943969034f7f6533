"""rulekit reducts"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from rulekit.cli.console import notify, working
from rulekit.cli.model_options import check_out
from rulekit.cli.table_options import COLUMNS, READING, Choices, Data, table_options, table_spec


@table_options(COLUMNS, READING)
def reducts(
    data: Data,
    columns: Annotated[
        list[str] | None, typer.Option(metavar="COLS", help="Analyse only these columns.")
    ] = None,
    discretise: Annotated[
        Literal["mdlp", "caim", "none"],
        typer.Option(
            metavar="HOW",
            case_sensitive=False,
            help="Cut numbers by mdlp or caim; with none, each value is a category.",
        ),
    ] = "mdlp",
    max_reducts: Annotated[
        int, typer.Option(metavar="N", min=1, help="Stop the search at this many reducts.")
    ] = 250_000,
    in_full: Annotated[
        bool, typer.Option("--all", help="List every reduct, column and cut.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the table with each row's region: .csv or .xlsx."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    *,
    table: Choices,
) -> None:
    """Analyse a table by rough sets: its consistency, core and reducts."""
    from rulekit.report.rough_analysis import DecisionTable, RoughAnalysis

    spec = table_spec(data, table)
    if out:
        check_out(out, ".xlsx" if out.suffix.lower() == ".xlsx" else ".csv", spec.path)
    with working(f"Reading {data}"):
        # --columns names columns just as --keep does.
        chosen = table_spec(data, table | {"keep": columns}).keep if columns else None
        decisions = DecisionTable(data, chosen, spec.model_dump(include=set(table)))
    for line in (*decisions.dataset.summary().splitlines(), *decisions.dataset.notes):
        notify(line)
    found = 0

    def count(so_far: int) -> None:
        nonlocal found
        found = so_far

    with working(lambda: f"Searching for reducts, {found:,} so far"):
        analysis = RoughAnalysis(decisions, discretise, max_reducts, count)
    if out:
        analysis.save_regions(out)
        notify(f"Wrote {out}, with each row's region and granule.")
    if as_json and not analysis.is_complete:
        notify("The search stopped at its limit, so reduct_count is a lower bound.")
    print(analysis.to_json(all_reducts=in_full) if as_json else analysis.to_text(in_full=in_full))
