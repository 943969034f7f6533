"""rulekit report"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rulekit.cli.comparison_options import (
    Alpha,
    Also,
    Control,
    Datasets,
    LowerIsBetter,
    Methods,
    Metric,
    Rope,
    further_tests,
)
from rulekit.cli.console import notify, text_width, working
from rulekit.cli.model_options import check_out
from rulekit.cli.table_options import (
    GROUPING,
    READING,
    Choices,
    read_options,
    table_options,
    table_spec,
)
from rulekit.errors import InputError

if TYPE_CHECKING:
    from rulekit.experiment.results import Results
    from rulekit.stats import Comparison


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
    from rulekit.experiment.comparing import chosen_runs, compare_each, inputs_of, lone_folder
    from rulekit.experiment.joining import join_scores
    from rulekit.report.files.contents import joined_document
    from rulekit.report.files.writing import page_in, write_report
    from rulekit.report.terminal.stats_text import verdict_text

    further = further_tests(also, rope)
    if folder := lone_folder(paths):
        found = chosen_runs(folder, methods or (), datasets or ())
        tested = compare_each(found, metric, control, alpha, lower_is_better, further)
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
    from rulekit.model import load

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
    from rulekit.report.claims.judging import judge_claims
    from rulekit.report.files.writing import write_reports
    from rulekit.report.terminal.stats_text import summary_text

    runs = [(r, c, judge_claims(r, c.alpha)) for r, c in zip(found, tested, strict=True)]
    pages = write_reports(folder, runs, out, full)
    print("\n\n".join(summary_text(*run, text_width()) for run in runs))
    for page in pages[: len(runs)]:
        _announce(page)
    for overview in pages[len(runs) :]:
        notify(f"Wrote {overview}")


def _announce(page: Path) -> None:
    notify(f"Wrote {page}, with tables and figures in {page.with_suffix('')}")
