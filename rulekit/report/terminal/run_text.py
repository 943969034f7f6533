"""What `rulekit run` prints: scores with ranks, model sizes, sweeps and failures."""

from collections.abc import Iterator

import pandas as pd
from rich.console import Group, RenderableType
from rich.text import Text

from rulekit.experiment.metrics import OF_SETS
from rulekit.experiment.results import Results
from rulekit.report.sections.score_sections import best_values_table, score_table
from rulekit.report.terminal.tables import text_report_table, text_table
from rulekit.wording import counted

MAX_FAILURE_LINES = 8
MAX_SEARCH_ROWS = 20
_SIZES = {
    "rules": "rules that can fire",
    "nominal_rules": "nominal rules",
    "leaves": "leaves",
    "columns_kept": "columns kept",
    "rows_kept": "rows kept",
    "unfired": "% rows unfired",
}


def run_view(results: Results, width: int) -> Group:
    vary = results.config.vary
    levels = [results.at_level(level) for level in vary.levels] if vary else [results]
    details = [*_search(results, width), *_sweeps(results, width), *_sizes(results, width)]
    if vary and vary.unseen_classes and results.metric == "novelty_auc":
        levels = levels[1:]  # no class is unseen at the first
    details += _sets_and_novelty(results, width)
    # The scores come last, so that they stay in view.
    overlaps = [
        f"In {data.name}, {data.overlap}" for data in results.manifest.datasets if data.overlap
    ]
    return Group(*details, *(_scores(each, width) for each in levels), *map(Text, overlaps))


def preview_view(cells: pd.DataFrame, width: int) -> Group:
    """From the columns dataset, method, stored and to_do."""
    text = cells["to_do"].astype(str) + " / " + cells["stored"].astype(str)
    table = cells.assign(text=text).pivot_table("text", "dataset", "method", "first", sort=False)
    total = f"{counted(int(cells['to_do'].sum()), 'cell')} to do, {cells['stored'].sum()} stored."
    return Group(text_table("Cells to do / already stored", table.fillna("-"), width), Text(total))


def failure_lines(results: Results) -> list[str]:
    if results.failures.empty:
        return []
    causes = results.failures.groupby(["method", "status", "error"], sort=False, dropna=False)
    lines = []
    for (method, status, error), cells in causes:
        first, *others = cells["dataset"].unique()
        where = f"{first} and {counted(len(others), 'more data set')}" if others else first
        lines.append(f"  {method} on {where}, {counted(len(cells), 'cell')}, {status}: {error}")
    if len(lines) > MAX_FAILURE_LINES:
        lines[MAX_FAILURE_LINES:] = ["  folds.csv gives the other causes."]
    heading = f"{counted(len(results.failures), 'cell')} failed; the next run tries again:"
    return [heading, *lines, "For a traceback, give `rulekit run` the config and --debug."]


def _scores(results: Results, width: int) -> Group:
    table = score_table(results, results.metric, rank_style=".2f")
    assert table
    swept = "; a sweep counts with its mean over all values" if results.swept else ""
    title = f"{results.metric_info().heading} and rank{_at(results)}{swept}"
    return text_report_table(title, table, width)


def _at(results: Results) -> str:
    return f" at {results.varied} {results.level:g}" if results.varied else ""


def _sizes(results: Results, width: int) -> Iterator[RenderableType]:
    """A line for each measure of size. The folder's tables have every data set's figures."""
    shown = [name for name in _SIZES if name in results.metrics]
    means = {}
    for name in shown:
        table = results.scores(name).dropna(axis="columns", how="all")
        if table.any(axis=None):
            # Empty where a data set is lacking, since such a mean could not be compared.
            means[_SIZES[name]] = table.mean(skipna=False)
    table = pd.DataFrame(means, index=results.methods).dropna(how="all").dropna(axis=1, how="all")
    if not table.empty:
        cells = table.T.map("{:,.1f}".format, na_action="ignore").astype(object).fillna("-")
        count = len(results.datasets)
        over = f", mean of {count} data sets" if count > 1 else ""
        yield text_table(f"Model size{_at(results)}{over}", cells, width)


def _sets_and_novelty(results: Results, width: int) -> Iterator[RenderableType]:
    """The means of the scores that the config asked for, whichever one is ranked."""
    config, means = results.config, {}
    for name in (name for name in results.metrics if config.has_sets and name in OF_SETS):
        means[results.metric_info(name).heading] = results.scores(name).mean(skipna=False)
    for count in filter(None, sorted(config.vary.unseen_classes) if config.vary else ()):
        scores = results.at_level(count).scores("novelty_auc")
        means[f"Novelty AUC, {count} unseen"] = scores.mean(skipna=False)
    if means:
        cells = pd.DataFrame(means).T.map("{:.2f}".format, na_action="ignore").astype(object)
        title = f"Sets{_at(results)}" if config.has_sets else "Unseen classes"
        over = counted(len(results.datasets), "data set")
        yield text_table(f"{title}, mean of {over}", cells.fillna("-"), width)


def _sweeps(results: Results, width: int) -> Iterator[RenderableType]:
    if results.sweeps is not None and (table := best_values_table(results)).rows:
        caution = "picked on the test folds: optimistic, and in no test (see sweeps.csv)"
        yield text_report_table(f"Best value{_at(results)}, {caution}", table, width)


def _search(results: Results, width: int) -> Iterator[RenderableType]:
    """On a single data set, the steps that a method tried within each fit."""
    if results.search is None or len(results.datasets) > 1:
        return
    for method, steps in results.search.groupby("method", sort=False):
        steps = steps.dropna(axis="columns", how="all").drop(
            columns=["dataset", "method", "repeat", "fold"]
        )
        steps = steps.infer_objects().select_dtypes(["number", "bool"])
        means = steps.groupby(steps.columns[0]).mean()
        if method not in results.swept and 1 < len(means) <= MAX_SEARCH_ROWS:
            title = f"The search within {method}'s fits{_at(results)} (means over the folds)"
            yield text_table(title, means.map("{:.4g}".format), width)
