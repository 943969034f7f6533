"""What the report of a run says, and in which order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rulekit.experiment.metrics import METRICS
from rulekit.experiment.results import Results
from rulekit.report.claims.judging import Judgement
from rulekit.report.figures.cd_diagram import cd_diagram, diagram_tests
from rulekit.report.figures.published_figure import published_figure
from rulekit.report.figures.size_figure import size_figure, size_table, trade_off
from rulekit.report.figures.sweep_figure import sweep_figures
from rulekit.report.sections import published_sections as published
from rulekit.report.sections import run_sections, score_sections, stats_sections
from rulekit.report.sections.document import (
    Callout,
    Document,
    Folded,
    Heading,
    Link,
    Part,
    Picture,
    ReportTable,
    Section,
)
from rulekit.report.verdict import TEST_NAMES, direction, extent, verdict_sentences
from rulekit.stats import Comparison
from rulekit.wording import counted

# A longer table of scores would push the tests out of sight.
MOST_ROWS_UNFOLDED = 40

Judgements = Sequence[Judgement]


def run_document(results: Results, comparison: Comparison, judgements: Judgements) -> Document:
    order = list(dict.fromkeys([*comparison.order, *results.methods]))
    parts = {
        "Verdict": _verdict(results, comparison, judgements),
        "Published against measured": _published(results, judgements),
        "Scores": _scores(results, comparison, order),
        "Confusion matrices": score_sections.confusion_parts(results, order),
        "Tests": _tests(comparison),
        "Score against size": _size(results, comparison.metric),
        "Sweeps": _sweeps(results, comparison.metric),
        "Timings": run_sections.timing_parts(results),
        "Failed cells": [run_sections.failure_table(results)] if len(results.failures) else [],
        "To repeat the run": run_sections.repeat_parts(results),
    }
    sections = [Section(title, list(own)) for title, own in parts.items()]
    lead = [results.config.description, _extent(results, comparison)]
    return Document(results.name, list(filter(None, lead)), [s for s in sections if s.parts])


def overview_section(
    results: Results, comparison: Comparison, judgements: Judgements, page: str
) -> Section:
    """One experiment on the page of a folder of them. `page` is the way to its own."""
    parts = [results.config.description, *_verdict(results, comparison, ())]
    if judgements:
        parts.append(published.claims_table(results, judgements))
    return Section(results.name, [*filter(None, parts), Link("The full report", page)])


def _extent(results: Results, comparison: Comparison) -> str:
    methods, datasets = len(results.methods), len(results.datasets)
    return (
        f"{counted(methods, 'method')} on {counted(datasets, 'data set')} "
        f"({direction(comparison)}), alpha = {comparison.alpha:g}."
    )


def _verdict(results: Results, comparison: Comparison, judgements: Judgements) -> Iterator[Part]:
    yield Callout(verdict_sentences(comparison))
    if judgements:
        yield Callout([published.tally(results, judgements)])
    failed = len(results.failures)
    caveats = [f"{failed} of {len(results.folds)} cells failed."] if failed else []
    if caveats := [*caveats, *comparison.notes]:
        yield Callout(caveats, warning=True)


def _published(results: Results, judgements: Judgements) -> Iterator[Part]:
    if judgements:
        yield published.claims_table(results, judgements)
        yield from published.cases_by_claim(judgements)
    for number, pair in enumerate(published.side_by_side(results), 1):
        yield Heading(pair.title)
        yield "The darker a cell, the further it lies from the published figure."
        yield published.side_by_side_table(pair)
        if len(pair.published) > 2 and pair.gaps.notna().any(axis=None):
            caption = "A dot for each data set. On the line, the run matches the paper."
            yield Picture(published_figure(pair), caption, _numbered("published", number))


def _scores(results: Results, comparison: Comparison, order: list[str]) -> Iterator[Part]:
    if len(results.datasets) == 1:
        yield from score_sections.one_dataset_tables(results, comparison.metric, order)
        return
    if comparison.average_ranks:
        caption = f"Means of {extent(comparison)} ({direction(comparison)})."
        yield replace(stats_sections.ranking_table(comparison), caption=caption, file="ranks")
    for metric in dict.fromkeys([comparison.metric, *results.metrics]):
        if table := score_sections.score_table(results, metric):
            is_open = metric == comparison.metric and len(table.rows) <= MOST_ROWS_UNFOLDED
            yield table if is_open else Folded(f"{METRICS[metric].heading}, by data set", [table])
            if metric == comparison.metric:
                means = score_sections.means_alone(table, metric)
                yield Folded("The same, without spread and ranks", [means])


def _tests(comparison: Comparison) -> Iterator[Part]:
    for place, test in enumerate(diagram_tests(comparison)):
        caption = f"The critical-difference diagram, by the {TEST_NAMES[test]}."
        name = f"cd-{test.replace('_', '-')}" if place else "cd"
        picture = Picture(cd_diagram(comparison, test), caption, name)
        yield Folded(f"The diagram of the {TEST_NAMES[test]}", [picture]) if place else picture
    for section in stats_sections.statistics_sections(comparison):
        yield Heading(section.title)
        yield from (_for_an_article(part, section.title) for part in section.parts)
    many = comparison.nemenyi and len(comparison.methods) > 2
    if many and not stats_sections.pairs_are_tabulated(comparison):
        table = _for_an_article(stats_sections.pair_table(comparison), "All pairs")
        yield Folded("Every pair", [table])


def _for_an_article(part: Part, title: str) -> Part:
    """A test's table, with a caption that stands without the page's heading."""
    if isinstance(part, ReportTable):
        return replace(part, caption=f"{title}. {part.caption}", file="tests")
    return part


def _size(results: Results, metric: str) -> Iterator[Part]:
    score = metric if METRICS[metric].task else results.metric
    if trade := trade_off(results, score):
        caption = f"{trade.heading} against the number of rules. Up and to the left is better."
        yield Picture(size_figure(trade, results.methods), caption, "size")
        yield size_table(trade)


def _sweeps(results: Results, metric: str) -> Iterator[Part]:
    caption = f"{METRICS[metric].heading} at each value. A method without a sweep is a level line."
    for number, figure in enumerate(sweep_figures(results, metric), 1):
        picture = Picture(figure, caption, _numbered("sweeps", number))
        yield picture if number == 1 else Folded(f"More data sets, part {number}", [picture])
    if results.sweeps is not None:
        yield score_sections.best_values_table(results)


def _numbered(name: str, number: int) -> str:
    return name if number == 1 else f"{name}-{number}"
