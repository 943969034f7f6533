"""What `stats` and `report` share: their flags, and the tests on what their paths name."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulekit.cli.console import notify
from rulekit.cli.table_options import Choices, read_options
from rulekit.errors import InputError, suggest

if TYPE_CHECKING:
    from rulekit.experiment.joining import JoinedScores
    from rulekit.experiment.results import Results
    from rulekit.stats import Comparison

Paths = Annotated[
    list[str],
    typer.Argument(
        metavar="PATH...",
        help="A results folder, a folder of them, or a CSV with a row for each data set and a "
        "column for each method. Several are joined by data set; LABEL=PATH marks one's methods.",
    ),
]
Control = Annotated[
    str | None,
    typer.Option(metavar="M", help="Test each method against this one; by default the config's."),
]
Metric = Annotated[
    str | None,
    typer.Option(
        metavar="M", help="What to compare, such as f1 or rules; by default the config's."
    ),
]
Alpha = Annotated[float, typer.Option(metavar="A", help="The significance level.")]
LowerIsBetter = Annotated[
    bool, typer.Option("--lower-is-better", help="The file holds errors, sizes or times.")
]
Also = Annotated[
    list[str] | None,
    typer.Option(metavar="TESTS", help="Add aligned-ranks, quade, finner or shaffer, with commas."),
]
Rope = Annotated[
    float | None,
    typer.Option(
        metavar="R",
        help="Add the Bayesian test, which takes differences up to R as none, such as 1 point.",
    ),
]


def further_tests(also: list[str] | None, rope: float | None) -> dict[str, Any]:
    """As keywords of `compare_methods`."""
    names = [name for word in also or () for name in word.split(",") if name.strip()]
    return {"also": names, "rope": rope}


def lone_folder(paths: list[str]) -> Path | None:
    """The one folder that is named, whose experiments are each tested on their own."""
    return Path(paths[0]) if len(paths) == 1 and Path(paths[0]).is_dir() else None


def join_paths(
    paths: list[str], table: Choices, metric: str | None, lower_is_better: bool
) -> "JoinedScores":
    from rulekit.experiment.joining import Input, join_scores

    inputs = []
    for word in paths:
        label, _, rest = word.partition("=")
        each = Input(Path(rest), label) if rest and not Path(word).exists() else Input(Path(word))
        if not each.path.exists():
            remedy = "name a results folder or a CSV"
            raise InputError(f"{each.path}: no such file or folder; {remedy}.")
        inputs.append(each)
    return join_scores(inputs, read_options(table), metric=metric, lower_is_better=lower_is_better)


def compare_each(
    found: "list[Results]",
    metric: str | None,
    control: str | None,
    alpha: float,
    lower_is_better: bool,
    further: dict[str, Any],
) -> "list[Comparison]":
    """An experiment that lacks the metric or the control keeps its own, unless all lack it."""
    from rulekit.stats.table import find_method, require_control

    if control is not None and not any(find_method(control, each.methods) for each in found):
        require_control(control, [method for each in found for method in each.methods])
    if len(found) == 1:
        found[0].metric_named(metric)
    elif metric is not None and not any(_has_metric(each, metric) for each in found):
        known = [name for each in found for name in each.metrics]
        raise InputError(f"no experiment has the metric {metric!r}; {suggest(metric, known)}")
    comparisons = []
    for results in found:
        own_metric = metric if _has_metric(results, metric) else None
        own_control = control and find_method(control, results.methods)
        if metric and not own_metric:
            notify(f"{results.name} has no metric {metric!r}, so it keeps {results.metric}.")
        if control and not own_control:
            notify(f"{results.name} has no method {control!r}, so --control does not apply to it.")
        comparison = results.compare(own_metric, own_control, alpha, **further)
        if lower_is_better:
            from rulekit.experiment.joining import require_lower_is_better

            require_lower_is_better(results, comparison.metric)
        comparisons.append(comparison)
    return comparisons


def text_width() -> int:
    return min(max(shutil.get_terminal_size().columns, 60), 100)


def _has_metric(results: "Results", metric: str | None) -> bool:
    try:
        results.metric_named(metric)
    except InputError:
        return False
    return True
