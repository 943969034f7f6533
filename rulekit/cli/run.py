"""`rulekit run`."""

import shlex
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rulekit.cli.console import notify, output, progress_display, show, working
from rulekit.wording import counted

if TYPE_CHECKING:
    from rulekit.experiment.planning.plan import Plan
    from rulekit.experiment.results import Results

MOST_NOTICE_LINES = 5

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
        Path,
        typer.Argument(
            help="A YAML file, a shipped config such as table4, or a results folder to repeat."
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The results folder; by default results/NAME."),
    ] = None,
    methods: Annotated[
        list[str] | None, typer.Option(metavar="NAMES", help="Compute only these, with commas.")
    ] = None,
    datasets: Annotated[
        list[str] | None, typer.Option(metavar="NAMES", help="Compute only on these.")
    ] = None,
    jobs: Jobs = None,
    force: Force = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the cells to do and those stored.")
    ] = False,
    debug: Annotated[
        bool, typer.Option("--debug", help="Rerun a failed cell here, and show its traceback.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the cells on this Dask cluster.")
    ] = None,
) -> None:
    """Cross-validate a config's methods on its data sets."""
    from rulekit import api
    from rulekit.experiment.notices import FILE_NAME, Notices
    from rulekit.experiment.repeating import differences, is_results_folder
    from rulekit.experiment.results import Results
    from rulekit.experiment.runner import preview
    from rulekit.report.terminal.run_text import preview_view, run_view

    with working("Reading the data"):
        plan = api.planned(config).chosen(methods or (), datasets or ())
    folder = api.folder_for(config, plan, out)
    if debug:
        _debug(plan.narrowed(), folder)
        return
    if dry_run:
        show(preview_view(preview(plan, folder, force=force, notify=notify), output().width))
        return
    notices = Notices(notify, MOST_NOTICE_LINES)
    with progress_display() as progress:
        results = api.execute(
            plan,
            folder,
            notices=notices,
            status=notify,
            progress=progress,
            jobs=jobs,
            force=force,
            scheduler=scheduler,
        )
    shown = results.only(methods or (), datasets or ())
    show(run_view(shown, output().width))
    if is_results_folder(config):
        show("\n".join(differences(Results(config), results)))
    for note in results.manifest.outdated_notes():
        notify(note)
    next_step = f"for the tests, run: rulekit stats {shlex.quote(str(folder))}"
    if notices.unsaid:
        next_step = f"its {FILE_NAME} has {counted(notices.unsaid, 'more notice')}; {next_step}"
    finish(shown, next_step)


def _debug(plan: "Plan", folder: Path) -> None:
    from rulekit.experiment.runner import run_in_foreground

    try:
        passed = run_in_foreground(plan, folder, notify)
    # Ctrl-C shows where a cell hangs.
    except (Exception, SystemExit, KeyboardInterrupt):
        traceback.print_exc()
        raise typer.Exit(1) from None
    notify(f"No cell failed, of {counted(passed, 'cell')} run here. None was stored.")


def finish(results: "Results", next_step: str) -> None:
    """Say where the results are and what failed, with exit status 1 if anything did."""
    from rulekit.report.terminal.run_text import failure_lines

    notify(f"Results are in {results.folder}; {next_step}")
    for line in failure_lines(results):
        notify(line)
    if len(results.failures):
        raise typer.Exit(1)
