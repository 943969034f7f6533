"""The commands that read results: `stats` and `report`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rulekit.cli.console import notify, text_width, working
from rulekit.cli.options import (
    GROUPING,
    READING,
    Choices,
    check_out,
    read_options,
    table_options,
    table_spec,
)
from rulekit.errors import InputError

if TYPE_CHECKING:
    from rulekit.experiment.results import Results
    from rulekit.stats import Comparison


# The flags that `stats` and `report` share.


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
        metavar="M", help="What to compare, such as f1, rules or fit_cpu; by default the config's."
    ),
]
Methods = Annotated[
    list[str] | None,
    typer.Option(metavar="NAMES", help="Only these, with commas; NAME=SHOWN renames one."),
]
Datasets = Annotated[
    list[str] | None, typer.Option(metavar="NAMES", help="Only these data sets, likewise.")
]
Alpha = Annotated[float, typer.Option(metavar="A", help="The significance level.")]
LowerIsBetter = Annotated[
    bool, typer.Option("--lower-is-better", help="The file holds errors, sizes or times.")
]
Also = Annotated[
    list[str] | None,
    typer.Option(metavar="TESTS", help="Add aligned-ranks, quade, finner, shaffer or 5x2cv."),
]
Rope = Annotated[
    float | None,
    typer.Option(
        metavar="R",
        help="Add the Bayesian test, which takes differences up to R as none, such as 1 point.",
    ),
]


def _further_tests(also: list[str] | None, rope: float | None) -> dict[str, Any]:
    """--also and --rope, as keywords of `compare_methods`."""
    names = [name for word in also or () for name in word.split(",") if name.strip()]
    return {"also": names, "rope": rope}


# Each experiment with its tests, by its name. The name is "" for a single results folder.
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
    from rulekit.experiment.joining import (
        chosen_runs,
        compare_each,
        inputs_of,
        join_scores,
        lone_folder,
    )
    from rulekit.experiment.report.stats_text import stats_text

    if plot_test and not plot:
        raise InputError("--plot-test chooses what --plot draws; add --plot FILE.")
    further = _further_tests(also, rope)
    if folder := lone_folder(paths):
        found = chosen_runs(folder, methods or (), datasets or ())
        tested = compare_each(found, metric, control, alpha, lower_is_better, further)
        found = _at_tested_levels(found, tested)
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


def _at_tested_levels(found: "list[Results]", tested: "list[Comparison]") -> "list[Results]":
    return [run.at_main_level(tests.metric) for run, tests in zip(found, tested, strict=True)]


def _names(found: "list[Results]", folder: Path) -> list[str]:
    """The keys of `Runs`: the configs' names or, if two are equal, those of their folders."""
    if found[0].folder == folder:
        return [""]
    names = [results.name for results in found]
    return names if len(set(names)) == len(names) else [each.folder.name for each in found]


def _with_levels(runs: Runs) -> "dict[str, Comparison]":
    """The tests to plot, each by what its file's name gains: an experiment's name and a level."""
    from rulekit.experiment.report.level_sections import level_comparisons

    comparisons = {}
    for name, (results, comparison) in runs.items():
        stem = name if len(runs) > 1 else ""
        comparisons[stem] = comparison
        for level, at_level in level_comparisons(results, comparison).items():
            if level != results.level:
                comparisons[f"{stem}-{level:g}".removeprefix("-")] = at_level
    return comparisons


def _plot(comparisons: "dict[str, Comparison]", file: Path, test: str | None) -> None:
    from rulekit.experiment.config.keys import file_safe
    from rulekit.experiment.report.comparison_figures import comparison_picture
    from rulekit.presentation.plotting import figure_format, save_figure

    figure_format(file)
    test = test and test.casefold().replace("-", "_")
    drawn = {}
    for name, comparison in comparisons.items():
        path = file.with_stem(f"{file.stem}-{file_safe(name)}") if name else file
        try:
            drawn[path] = comparison_picture(comparison, test)
        except InputError as error:
            if len(comparisons) == 1:
                raise
            notify(f"{name or file}: {error}")
    if not drawn:
        raise InputError(f"{file}: not written, since no experiment allows that diagram.")
    for path, picture in drawn.items():
        save_figure(picture.figure, path)
        notify(f"Wrote {path}. Its caption: {picture.caption}")


def _statistics(runs: Runs) -> dict[str, Any]:
    content: dict[str, Any] = {
        name: results.statistics(
            tests.metric, tests.control, tests.alpha, also=tests.also, rope=tests.rope
        )
        for name, (results, tests) in runs.items()
    }
    return content.get("", content)


def _as_json(content: dict[str, Any]) -> str:
    return json.dumps(content, indent=2, allow_nan=False)


def _as_text(runs: Runs, full: bool) -> str:
    from rulekit.experiment.report.claims import judge_claims
    from rulekit.experiment.report.stats_text import (
        overview_text,
        paper_text,
        published_text,
        stats_text,
        study_text,
    )
    from rulekit.presentation.wording import printable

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


@table_options(READING, GROUPING)
def report(
    paths: Annotated[
        list[str],
        typer.Argument(
            metavar="PATH...", help="Results or score files, as for `stats`; or one model file."
        ),
    ],
    control: Control = None,
    metric: Metric = None,
    methods: Methods = None,
    datasets: Datasets = None,
    alpha: Alpha = 0.05,
    lower_is_better: LowerIsBetter = False,
    also: Also = None,
    rope: Rope = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="A folder for the report, or the page's name. By default a run's own folder, "
            "NAME-report for a CSV, or joined-report; for a model, its name with .html.",
        ),
    ] = None,
    full: Annotated[
        bool,
        typer.Option(
            "--full",
            help="Write every table and figure, also as Markdown and SVG; by default only those "
            "that an article needs.",
        ),
    ] = False,
    data: Annotated[
        str | None,
        typer.Option(metavar="TABLE", help="For a model: the table that it learnt from."),
    ] = None,
    test: Annotated[
        str | None,
        typer.Option(
            metavar="TABLE", help="For a model: new labelled rows; by default it cross-validates."
        ),
    ] = None,
    *,
    table: Choices,
) -> None:
    """Write an HTML page about results, with files for an article, or about a model."""
    is_model = paths[0].lower().endswith(".json") and not Path(paths[0]).is_dir()
    if is_model or data is not None or test is not None:
        comparing = (control, metric, methods, datasets, lower_is_better, also, rope, full)
        if len(paths) > 1 or any(comparing):
            raise InputError("a model's page takes one MODEL, and no flag for comparing methods.")
        _report_model(Path(paths[0]), data, test, out, table)
        return
    if table.keys() & GROUPING.flags:
        raise InputError("--groups, --time and --independent-rows are for a model's page.")
    from rulekit.experiment.joining import (
        chosen_runs,
        compare_each,
        inputs_of,
        join_scores,
        lone_folder,
    )
    from rulekit.experiment.report.contents import joined_document
    from rulekit.experiment.report.stats_text import verdict_text
    from rulekit.experiment.report.writing import page_in, write_report

    further = _further_tests(also, rope)
    if folder := lone_folder(paths):
        found = chosen_runs(folder, methods or (), datasets or ())
        tested = compare_each(found, metric, control, alpha, lower_is_better, further)
        found = _at_tested_levels(found, tested)
        _report_runs(folder, found, tested, out, full)
        return
    scores = join_scores(
        inputs_of(paths), read_options(table), metric=metric, lower_is_better=lower_is_better
    ).only(methods or (), datasets or ())
    comparison = scores.compare(control, alpha, **further)
    name = Path(scores.name).name.split(".")[0] if len(scores.sources) == 1 else "joined"
    page = page_in(out or Path(f"{name}-report"))
    write_report(joined_document(scores, comparison), page, full, scores.latex_labels)
    print(verdict_text(scores.name, comparison, text_width()))
    _announce(page)


def _report_model(
    path: Path, data: str | None, test: str | None, out: Path | None, table: Choices
) -> None:
    from rulekit.model.api import load

    model, out = load(path), out or path.with_suffix(".html")
    if data is None:
        raise InputError(f"{path} is a model; add --data with the table that it learnt from.")
    check_out(out, ".html", path, data, test)
    if out.suffix.lower() == ".pdf":
        raise InputError(f"--out {out} would hold HTML; name it .html, and print it to a PDF.")
    with working("Fitting the method again, to see how good and how stable the model is"):
        model.report(data, out, test=test, **table_spec(data, table).model_dump(include=set(table)))
    notify(f"Wrote {out}")


def _report_runs(
    folder: Path, found: "list[Results]", tested: "list[Comparison]", out: Path | None, full: bool
) -> None:
    from rulekit.experiment.report.claims import judge_claims
    from rulekit.experiment.report.stats_text import summary_text
    from rulekit.experiment.report.writing import write_reports

    runs = [
        (results, tests, judge_claims(results, tests.alpha))
        for results, tests in zip(found, tested, strict=True)
    ]
    pages = write_reports(folder, runs, out, full)
    print("\n\n".join(summary_text(*run, text_width()) for run in runs))
    for page in pages[: len(runs)]:
        _announce(page)
    for overview in pages[len(runs) :]:
        notify(f"Wrote {overview}")


def _announce(page: Path) -> None:
    notify(f"Wrote {page}, with tables and figures in {page.with_suffix('')}")
