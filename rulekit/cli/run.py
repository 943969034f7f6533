"""`rulekit run`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rulekit.cli.console import notify, output, progress_display, show, working

if TYPE_CHECKING:
    from rulekit.experiment.results import Results

Jobs = Annotated[
    int | None,
    typer.Option(
        "--jobs", "-j", metavar="N", help="Worker processes; by default one for each core."
    ),
]
Force = Annotated[
    bool,
    typer.Option("--force", help="Compute all cells anew; take over another config's folder."),
]


def run(
    config: Annotated[
        Path, typer.Argument(help="A YAML file, or the name of a shipped config such as table4.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The results folder; by default results/NAME."),
    ] = None,
    jobs: Jobs = None,
    force: Force = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the cells to do and those stored.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the cells on this Dask cluster.")
    ] = None,
) -> None:
    """Cross-validate a config's methods on its data sets."""
    from rulekit import api
    from rulekit.experiment.runner import preview
    from rulekit.report.terminal.run_text import preview_view, run_view

    with working("Reading the data"):
        plan = api.planned(config)
    folder = api.folder_for(plan, out)
    if dry_run:
        show(preview_view(preview(plan, folder, force=force, notify=notify), output().width))
        return
    with progress_display() as progress:
        results = api.execute(
            plan,
            folder,
            notify=notify,
            progress=progress,
            jobs=jobs,
            force=force,
            scheduler=scheduler,
        )
    show(run_view(results, output().width))
    finish(results, f"for the tests, run: rulekit stats {shlex.quote(str(folder))}")


def finish(results: "Results", next_step: str) -> None:
    """Say where the results are and what failed, with exit status 1 if anything did."""
    from rulekit.report.terminal.run_text import failure_lines

    notify(f"Results are in {results.folder}; {next_step}")
    for line in failure_lines(results):
        notify(line)
    if len(results.failures):
        raise typer.Exit(1)
