"""The commands that run experiments: `init`, `run` and `compare`."""

import json
import shlex
import traceback
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rulekit.cli import options as flags
from rulekit.cli.console import notify, output, progress_display, show, working
from rulekit.cli.options import MissCost, Positive, Threshold
from rulekit.errors import InputError
from rulekit.presentation.wording import counted

if TYPE_CHECKING:
    from rulekit.experiment.config.keys import Config
    from rulekit.experiment.planning.plan import Plan
    from rulekit.experiment.results import Results


MOST_NOTICE_LINES = 5

Workers = Annotated[
    int | None,
    typer.Option(
        "--jobs", "-j", metavar="N", help="Worker processes; by default one for each core."
    ),
]
Force = Annotated[
    bool,
    typer.Option("--force", help="Compute all jobs anew; take over another config's folder."),
]


def init(
    config: Annotated[Path, typer.Argument(help="The file to write.")] = Path("experiment.yaml"),
) -> None:
    """Write a commented config that runs as it is."""
    from rulekit.data.atomic import atomic_write

    if config.suffix.lower() not in (".yaml", ".yml"):
        config = Path(f"{config}.yaml")
    if config.exists():
        raise InputError(f"{config} is there already; name another file.")
    with atomic_write(config) as stream:
        stream.write(resources.files(__package__).joinpath("starter.yaml").read_text("utf-8"))
    notify(f"Wrote {config}. Edit it, and then: {shlex.join(['rulekit', 'run', str(config)])}")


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
    jobs: Workers = None,
    force: Force = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the jobs to do and those stored.")
    ] = False,
    debug: Annotated[
        bool, typer.Option("--debug", help="Rerun a failed job here, and show its traceback.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the jobs on this Dask cluster.")
    ] = None,
) -> None:
    """Cross-validate a config's methods on its data sets."""
    from rulekit import api
    from rulekit.experiment.notices import FILE_NAME, Notices
    from rulekit.experiment.repeating import differences, is_results_folder
    from rulekit.experiment.report.run_text import preview_view, run_view
    from rulekit.experiment.results import Results
    from rulekit.experiment.runner import preview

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
    _finish(shown, next_step)


def _debug(plan: "Plan", folder: Path) -> None:
    """Compute the failed jobs in this process, and show the first traceback."""
    from rulekit.experiment.runner import run_in_foreground

    try:
        passed = run_in_foreground(plan, folder, notify)
    # Ctrl-C shows where a job hangs.
    except (Exception, SystemExit, KeyboardInterrupt):
        traceback.print_exc()
        raise typer.Exit(1) from None
    notify(f"No job failed, of {counted(passed, 'job')} run here. None was stored.")


def _finish(results: "Results", next_step: str) -> None:
    """Say where the results are and what failed, with exit status 1 if anything did."""
    from rulekit.experiment.report.run_text import failure_lines

    notify(f"Results are in {results.folder}; {next_step}")
    for line in failure_lines(results):
        notify(line)
    if len(results.failures):
        raise typer.Exit(1)


@flags.table_options(flags.COLUMNS, flags.READING, flags.GROUPING, flags.SPLITTING)
def compare(
    data: flags.Data,
    task: flags.TaskOption = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="What to judge by; by default accuracy, cost or rmse."),
    ] = None,
    positive: Positive = None,
    miss_cost: MissCost = None,
    threshold: Threshold = None,
    card: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A card file or saved card to set beside the methods."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The results folder; by default results/compare-NAME."),
    ] = None,
    jobs: Workers = None,
    force: Force = False,
    *,
    table: flags.Choices,
) -> None:
    """Find the method that suits your own table."""
    from rulekit import api
    from rulekit.data import load_dataset
    from rulekit.evaluation.decision import Decision
    from rulekit.experiment.line_up import comparison_plan, default_folder
    from rulekit.experiment.metrics import implied_task
    from rulekit.experiment.notices import Notices
    from rulekit.experiment.report.run_text import comparison_view, recommend

    decision = Decision.asked(positive, miss_cost, threshold)
    with working("Reading the data"):
        spec = flags.table_spec(data, table)
        dataset = load_dataset(spec, task=implied_task(task, decision, metric))
        folder = out or default_folder(spec)
        given = api.card_entries(card, dataset)
        plan = comparison_plan(spec, dataset, folder, metric, decision, given)
    with progress_display() as progress:
        results = api.execute(
            plan,
            folder,
            notices=Notices(notify),
            status=notify,
            progress=progress,
            jobs=jobs,
            force=force,
        )
    advice = recommend(results)
    show(comparison_view(results, advice, output().width))
    if advice.method:
        command = _fit_command(
            data, table, results.config, advice.method, card, task_was_given=bool(task or metric)
        )
        show(f"\nTo fit it on all rows:\n  {command}")
    _finish(results, f"for a page with figures, run: rulekit report {shlex.quote(str(folder))}")


def _fit_command(
    data: str,
    table: flags.Choices,
    config: "Config",
    label: str,
    card: str | None,
    *,
    task_was_given: bool,
) -> str:
    """The `rulekit fit` command that fits the method `label` as `compare` has just run it."""
    method = next(spec for spec in config.methods if spec.name == label)
    words = ["rulekit", "fit", data, "--method", method.method]
    for key, value in method.params.items():
        if key == "card":
            words += ["--card", str(card)]
        else:
            words += ["--set", f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
    choices = {key: value for key, value in table.items() if key not in flags.SPLITTING.flags}
    if task_was_given or config.task == "regression":
        choices["task"] = config.task
    choices |= config.model_dump(include={"positive"}, exclude_defaults=True)
    numbers = config.model_dump(include={"miss_cost", "threshold"}, exclude_none=True)
    words += flags.as_flags(choices | {key: f"{value:.15g}" for key, value in numbers.items()})
    return shlex.join([*words, "--out", "model.json"])
