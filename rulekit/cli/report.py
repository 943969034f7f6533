"""rulekit report"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rulekit.cli import comparing
from rulekit.cli.comparing import Alpha, Also, Control, LowerIsBetter, Metric, Paths, Rope
from rulekit.cli.console import notify
from rulekit.cli.table_options import READING, Choices, table_options

if TYPE_CHECKING:
    from rulekit.experiment.results import Results
    from rulekit.stats import Comparison


@table_options(READING)
def report(
    paths: Paths,
    control: Control = None,
    metric: Metric = None,
    alpha: Alpha = 0.05,
    lower_is_better: LowerIsBetter = False,
    also: Also = None,
    rope: Rope = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="A folder for the report, or the page's name. By default a run's own folder, "
            "NAME-report for a CSV, or joined-report.",
        ),
    ] = None,
    *,
    table: Choices,
) -> None:
    """Write an HTML page of results, with its tables and figures as files for an article."""
    from rulekit.experiment.results import find_results
    from rulekit.report.files.contents import joined_document
    from rulekit.report.files.writing import page_in, write_report
    from rulekit.report.terminal.stats_text import verdict_text

    further = comparing.further_tests(also, rope)
    if folder := comparing.lone_folder(paths):
        found = find_results(folder)
        tested = comparing.compare_each(found, metric, control, alpha, lower_is_better, further)
        _report_runs(folder, found, tested, out)
        return
    scores = comparing.join_paths(paths, table, metric, lower_is_better)
    comparison = scores.compare(control, alpha, **further)
    name = Path(scores.name).name.split(".")[0] if len(scores.sources) == 1 else "joined"
    page = page_in(out or Path(f"{name}-report"))
    write_report(joined_document(scores, comparison), page)
    print(verdict_text(scores.name, comparison, comparing.text_width()))
    _announce(page)


def _report_runs(
    folder: Path, found: "list[Results]", tested: "list[Comparison]", out: Path | None
) -> None:
    from rulekit.report.claims.judging import judge_claims
    from rulekit.report.files.writing import write_reports
    from rulekit.report.terminal.stats_text import summary_text

    runs = [(r, c, judge_claims(r, c.alpha)) for r, c in zip(found, tested, strict=True)]
    pages = write_reports(folder, runs, out)
    print("\n\n".join(summary_text(*run, comparing.text_width()) for run in runs))
    for page in pages[: len(runs)]:
        _announce(page)
    for overview in pages[len(runs) :]:
        notify(f"Wrote {overview}")


def _announce(page: Path) -> None:
    notify(f"Wrote {page}, with its tables and figures in {page.with_suffix('')}")
