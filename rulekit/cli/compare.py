"""`rulekit compare`."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rulekit.cli import table_options as flags
from rulekit.cli.console import notify, output, progress_display, show, working
from rulekit.cli.decision_options import MissCost, Positive, Threshold
from rulekit.cli.run import Force, Jobs, finish

if TYPE_CHECKING:
    from rulekit.experiment.config.keys import Config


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
    jobs: Jobs = None,
    force: Force = False,
    *,
    table: flags.Choices,
) -> None:
    """Find the method that suits your own table."""
    from rulekit import api
    from rulekit.data import load_dataset
    from rulekit.decision import Decision
    from rulekit.experiment.line_up import comparison_plan, default_folder
    from rulekit.experiment.metrics import implied_task
    from rulekit.experiment.notices import Notices
    from rulekit.experiment.recommendation import recommend
    from rulekit.report.terminal.comparison_text import comparison_view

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
            data, table, results.config, advice.method, bool(task or metric), card
        )
        show(f"\nTo fit it on all rows:\n  {command}")
    finish(results, f"for a page with figures, run: rulekit report {shlex.quote(str(folder))}")


def _fit_command(
    data: str,
    table: flags.Choices,
    config: "Config",
    label: str,
    task_was_given: bool,
    card: str | None,
) -> str:
    method = next(spec for spec in config.methods if spec.name == label)
    words = ["rulekit", "fit", data, "--method", method.method]
    for key, value in method.params.items():
        setting = f"{key}={value if isinstance(value, str) else json.dumps(value)}"
        words += ["--card", str(card)] if key == "card" else ["--set", setting]
    choices = {key: value for key, value in table.items() if key not in flags.SPLITTING.flags}
    if task_was_given or config.task == "regression":
        choices["task"] = config.task
    choices |= config.model_dump(include={"positive"}, exclude_defaults=True)
    numbers = config.model_dump(include={"miss_cost", "threshold"}, exclude_none=True)
    words += flags.as_flags(choices | {key: f"{value:.15g}" for key, value in numbers.items()})
    return shlex.join([*words, "--out", "model.json"])
