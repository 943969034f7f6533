"""rulekit stats"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulekit.cli.comparison_options import (
    Alpha,
    Also,
    Control,
    Datasets,
    LowerIsBetter,
    Methods,
    Metric,
    Paths,
    Rope,
    further_tests,
)
from rulekit.cli.console import notify, text_width
from rulekit.cli.table_options import READING, Choices, read_options, table_options
from rulekit.errors import InputError

if TYPE_CHECKING:
    from rulekit.experiment.results import Results
    from rulekit.stats import Comparison

# By name. That of a single results folder is empty.
Runs = dict[str, tuple["Results", "Comparison"]]


@table_options(READING)
def stats(
    paths: Paths,
    control: Control = None,
    metric: Metric = None,
    methods: Methods = None,
    datasets: Datasets = None,
    alpha: Alpha = 0.05,
    lower_is_better: LowerIsBetter = False,
    also: Also = None,
    rope: Rope = None,
    full: Annotated[
        bool,
        typer.Option(
            "--full", help="Print every test of every experiment, and the evidence for each claim."
        ),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure, as JSON.")] = False,
    plot: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Draw the critical-difference diagram or, with --rope, the Bayesian test: "
            "PDF, SVG or PNG.",
        ),
    ] = None,
    plot_test: Annotated[
        str | None,
        typer.Option(metavar="TEST", help="Draw bonferroni-dunn, nemenyi, wilcoxon or bayesian."),
    ] = None,
    *,
    table: Choices,
) -> None:
    """Test whether methods differ, and say which."""
    from rulekit.experiment.comparing import chosen_runs, compare_each, inputs_of, lone_folder
    from rulekit.experiment.joining import join_scores
    from rulekit.report.terminal.stats_text import stats_text

    if plot_test and not plot:
        raise InputError("--plot-test chooses what --plot draws; add --plot FILE.")
    further = further_tests(also, rope)
    if folder := lone_folder(paths):
        found = chosen_runs(folder, methods or (), datasets or ())
        tested = compare_each(found, metric, control, alpha, lower_is_better, further)
        runs = dict(zip(_names(found, folder), zip(found, tested, strict=True), strict=True))
        if plot:
            _plot(_with_levels(runs), plot, plot_test)
        print(_as_json(_statistics(runs)) if as_json else _as_text(runs, full))
        return
    scores = join_scores(
        inputs_of(paths), read_options(table), metric=metric, lower_is_better=lower_is_better
    ).only(methods or (), datasets or ())
    comparison = scores.compare(control, alpha, **further)
    if plot:
        _plot({"": comparison}, plot, plot_test)
    content = comparison.to_dict()
    if len(scores.sources) > 1:
        content["sources"] = list(map(asdict, scores.sources))
    print(_as_json(content) if as_json else stats_text(comparison, text_width()))


def _names(found: "list[Results]", folder: Path) -> list[str]:
    if found[0].folder == folder:
        return [""]
    names = [results.name for results in found]
    return names if len(set(names)) == len(names) else [each.folder.name for each in found]


def _with_levels(runs: Runs) -> "dict[str, Comparison]":
    """By what its file's name gains: the experiment's name among several, and a study's level."""
    from rulekit.report.sections.level_sections import level_comparisons

    comparisons = {}
    for name, (results, comparison) in runs.items():
        stem = name if len(runs) > 1 else ""
        comparisons[stem] = comparison
        for level, own in level_comparisons(results, comparison).items():
            if level != results.level:
                comparisons[f"{stem}-{level:g}".removeprefix("-")] = own
    return comparisons


def _plot(comparisons: "dict[str, Comparison]", file: Path, test: str | None) -> None:
    from rulekit.experiment.config.keys import file_safe
    from rulekit.report.figures.comparison_pictures import comparison_picture
    from rulekit.report.figures.plotting import figure_format, save_figure

    figure_format(file)
    test = test and test.casefold().replace("-", "_")
    drawn = {}
    for name, comparison in comparisons.items():
        own = file.with_stem(f"{file.stem}-{file_safe(name)}") if name else file
        try:
            drawn[own] = comparison_picture(comparison, test)
        except InputError as error:
            if len(comparisons) == 1:
                raise
            notify(f"{name or file}: {error}")
    if not drawn:
        raise InputError(f"{file}: not written, since no experiment allows that diagram.")
    for own, picture in drawn.items():
        save_figure(picture.figure, own)
        notify(f"Wrote {own}. Its caption: {picture.caption}")


def _statistics(runs: Runs) -> dict[str, Any]:
    content: dict[str, Any] = {
        name: results.statistics(c.metric, c.control, c.alpha, also=c.also, rope=c.rope)
        for name, (results, c) in runs.items()
    }
    return content.get("", content)


def _as_json(content: dict[str, Any]) -> str:
    return json.dumps(content, indent=2, allow_nan=False)


def _as_text(runs: Runs, full: bool) -> str:
    from rulekit.report.claims.judging import judge_claims
    from rulekit.report.terminal.brief_text import overview_text, paper_text
    from rulekit.report.terminal.stats_text import published_text, stats_text, study_text
    from rulekit.wording import printable

    blocks, width = [], text_width()
    # A test that was asked for by name is shown, even where the text is otherwise brief.
    has_further_tests = any(tests.also or tests.rope is not None for _, tests in runs.values())
    if len(runs) > 1 and not (full or has_further_tests):
        return overview_text(runs, width)
    for name, (results, comparison) in runs.items():
        title = f"== {printable(name)} ==\n" if name else ""
        judgements = judge_claims(results, comparison.alpha)
        if results.varied:
            blocks.append(title + study_text(results, comparison, width, full or has_further_tests))
        elif judgements and not full:
            blocks.append(title + paper_text(results, comparison, judgements, width))
            continue
        else:
            blocks.append(title + stats_text(comparison, width))
        blocks.append(published_text(results, judgements, width))
    return "\n\n".join(filter(None, blocks))
