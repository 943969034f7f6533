"""What the report of a run, or of joined scores, says, and in which order."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from rulekit.experiment.config.keys import file_safe
from rulekit.experiment.config.values import yaml_text
from rulekit.experiment.joining import JoinedScores
from rulekit.experiment.report import level_sections, score_sections, stats_sections
from rulekit.experiment.report import published_sections as published
from rulekit.experiment.report.claims import Judgement
from rulekit.experiment.report.comparison_figures import (
    bayesian_picture,
    can_be_drawn,
    diagram_parts,
)
from rulekit.experiment.report.notation import short_value
from rulekit.experiment.report.score_figures import (
    bar_pictures,
    data_picture,
    level_pictures,
    published_figure,
    rejection_pictures,
    search_pictures,
    size_figure,
    size_table,
    sweep_pictures,
    trade_off,
)
from rulekit.experiment.report.score_sections import Marks, marks_of, score_table
from rulekit.experiment.report.stats_sections import further_sections
from rulekit.experiment.report.verdict import direction, extent, verdict_sentences
from rulekit.experiment.results import Results
from rulekit.presentation.document import (
    RANK_LEGEND,
    Callout,
    Document,
    Folded,
    Heading,
    Link,
    Listing,
    Part,
    Picture,
    ReportRow,
    ReportTable,
    Section,
)
from rulekit.presentation.wording import counted, listed
from rulekit.stats import Comparison

# A longer table of scores would push the tests out of sight.
MOST_ROWS_UNFOLDED = 40
# The tables and figures that an article needs, beside the scores on the tested metric. The
# tests on request are among them, since they are there only if someone asked.
FOR_ARTICLE = {
    *("scores", "ranks", "extras", "tests", "cd", "size", "settings", "datasets"),
    *("claims", "published", "sweeps", "levels", "loss", "novelty"),
    *("aligned-ranks", "quade", "corrections", "bayesian"),
}

Judgements = Sequence[Judgement]


def run_document(results: Results, comparison: Comparison, judgements: Judgements) -> Document:
    """The report of one run. A section with nothing to show is left out."""
    order = list(dict.fromkeys([*comparison.order, *results.methods]))
    vary = results.config.vary
    at_main = f", at level {results.level:g}" if vary else ""
    parts = {
        "Verdict": _verdict(results, comparison, judgements),
        "Published against measured": _published(results, judgements),
        "Other readings": _readings(results, comparison.metric, judgements),
        vary.title if vary else "": _study(results, comparison, order) if vary else [],
        f"Scores{at_main}": _scores(results, comparison, order),
        f"Confusion matrices{at_main}": score_sections.confusion_parts(results, order),
        f"Tests{at_main}": _tests(comparison),
        f"Score against size{at_main}": _size(results, comparison.metric),
        f"Rejecting the least sure rows{at_main}": rejection_pictures(results),
        f"Sweeps{at_main}": _sweeps(results, comparison.metric),
        f"Tuned values{at_main}": _tuning(results),
        f"Columns chosen{at_main}": column_parts(results),
        "Settings": [settings_table(results)],
        f"Timings{at_main}": timing_parts(results),
        "Warnings of the fits": [warning_table(results)] if results.manifest.warnings else [],
        "Failed jobs": [failure_table(results)] if len(results.failures) else [],
        "To repeat the run": repeat_parts(results),
    }
    lead = [results.config.description, _extent(results.scores(), comparison)]
    document = _document(results.name, lead, parts, comparison.metric)
    charts = results.config.published.figures if results.config.published else ()
    for_article = {*document.for_article, *(f"{chart.metric}-bars" for chart in charts)}
    if results.config.has_sets or comparison.metric in ("aurc", "novelty_auc"):
        for_article.add("rejection")
    return replace(document, for_article=for_article, cautions=results.cautions())


def joined_document(joined: JoinedScores, comparison: Comparison) -> Document:
    """The report of scores that were joined from several files or runs."""
    caveats = [Callout(comparison.notes, warning=True)] if comparison.notes else []
    parts: dict[str, Iterable[Part]] = {
        "Verdict": [Callout(verdict_sentences(comparison)), *caveats],
        "Scores": _joined_scores(joined, comparison),
        "Tests": _tests(comparison),
    }
    lead = [_extent(joined.scores, comparison)]
    return replace(_document(joined.name, lead, parts, comparison.metric), cautions=joined.cautions)


def _document(
    title: str, lead: list[str], parts: Mapping[str, Iterable[Part]], metric: str
) -> Document:
    sections = [Section(heading, list(contents)) for heading, contents in parts.items()]
    for_article = FOR_ARTICLE | {file_safe(metric), f"{file_safe(metric)}-means"}
    return Document(title, list(filter(None, lead)), [s for s in sections if s.parts], for_article)


def overview_section(
    results: Results, comparison: Comparison, judgements: Judgements, page: str
) -> Section:
    """One experiment on the page of a folder of them. `page` is the way to its own."""
    parts = [results.config.description, *_verdict(results, comparison, ())]
    if judgements:
        parts.append(published.claims_table(results, judgements))
    return Section(results.name, [*filter(None, parts), Link("The full report", page)])


def _extent(scores: pd.DataFrame, comparison: Comparison) -> str:
    datasets, methods = scores.shape
    extras = len(comparison.extras)
    beside = f", and {extras} more beside their ranking," if extras else ""
    return (
        f"{counted(methods - extras, 'method')}{beside} on {counted(datasets, 'data set')} "
        f"({direction(comparison)}), alpha = {comparison.alpha:g}."
    )


def _verdict(results: Results, comparison: Comparison, judgements: Judgements) -> Iterator[Part]:
    yield from map(Callout, level_sections.level_verdicts(results, comparison))
    if judgements:
        yield Callout([published.tally(results, judgements)])
    levels = level_sections.level_comparisons(results, comparison)
    failed = len(results.failures)
    all_levels = results.config.vary.levels if results.config.vary else ()
    jobs = sum(len(results.at_level(level).folds) for level in all_levels) or len(results.folds)
    caveats = [f"{failed} of {jobs} jobs failed."] if failed else []
    if warned := dict.fromkeys(warning.method for warning in results.manifest.warnings):
        caveats.append(f"The fits of {listed(warned, 5)} gave warnings, which the report lists.")
    caveats += comparison.notes
    for level, tests in levels.items():
        name = level_sections.level_name(results, level)
        caveats += [f"{name}: {note}" for note in tests.notes if note not in comparison.notes]
    if caveats:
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
    if reduction := published.reduction_table(results):
        yield from (Heading("Reduction rates"), reduction)
    if judgements and (data := data_picture(results)):
        yield data
    yield from _first_open(search_pictures(results))
    yield from bar_pictures(results)


def _readings(results: Results, metric: str, judgements: Judgements) -> Iterator[Part]:
    if not (results.config.published and results.config.published.readings):
        return
    yield published.readings_table(results, metric)
    if agreement := published.agreement_table(results, metric):
        yield agreement
    if any(judgement.seen == "fails" for judgement in judgements):
        yield published.failures_table(judgements)
        yield from published.readings_by_claim(judgements)


def _study(results: Results, comparison: Comparison, order: list[str]) -> Iterator[Part]:
    """The levels side by side, and then each but the plain one, which the other sections show."""
    study = level_sections.study_of(results, comparison.metric)
    yield from _first_open(level_pictures(study))
    yield from level_sections.level_tables(study)
    for level, tests in level_sections.level_comparisons(results, comparison).items():
        if level != results.level:
            name, at_level = level_sections.level_name(results, level), results.at_level(level)
            parts = [
                *_scores(at_level, tests, order, all_metrics=False),
                *_tests(tests),
                *_tuning(at_level),
            ]
            yield Folded(
                f"{name}: scores and tests", [_of_level(part, name, level) for part in parts]
            )


def _of_level(part: Part, name: str, level: float) -> Part:
    """The part, with the level in its caption and in the name of its file."""
    if isinstance(part, Folded):
        return replace(part, parts=[_of_level(inner, name, level) for inner in part.parts])
    if isinstance(part, ReportTable | Picture):
        # LaTeX takes all that follows a point in a figure's name for its type.
        file = part.file and f"{part.file}-level-{level:g}".replace(".", "_")
        return replace(part, caption=f"{name}. {part.caption}", file=file)
    return part


def _scores(
    results: Results, comparison: Comparison, order: list[str], all_metrics: bool = True
) -> Iterator[Part]:
    if len(results.datasets) == 1:
        extras = [extra.method for extra in comparison.extras]
        yield from score_sections.one_dataset_tables(results, comparison.metric, order, extras)
        return
    yield from _ranks(comparison)
    for metric in dict.fromkeys([comparison.metric, *(results.metrics if all_metrics else ())]):
        heading = results.metric_info(metric).heading
        table = score_sections.score_table(results, metric, control=comparison.control)
        if table is None:
            continue
        if metric == comparison.metric:
            yield from _tested_scores(table, heading, marks_of(results, comparison))
        else:
            yield Folded(f"{heading}, by data set", [table])


def _joined_scores(joined: JoinedScores, comparison: Comparison) -> Iterator[Part]:
    info, sources = joined.metric_info, joined.sources
    extras = [extra.method for extra in comparison.extras]
    table = score_sections.ranked_table(
        joined.scores, joined.spread, joined.metric, info, extras=extras
    )
    has_spread = joined.spread.count().any()
    spread = ": mean ± standard deviation over the test folds" if has_spread else ""
    caption = f"{info.heading}{spread}, with {RANK_LEGEND}the best in bold."
    table = replace(table, caption=caption + score_sections.extras_legend(extras))
    # Without a run, the first file is what the others are set beside.
    others = sources if any(source.is_comparable for source in sources) else sources[1:]
    apart = {method for source in others if not source.is_comparable for method in source.methods}
    legend = "† From another source, on folds or data that may differ." if apart else ""
    yield from _ranks(comparison)
    yield from _tested_scores(table, info.heading, Marks(legend, daggers=apart))


def _ranks(comparison: Comparison) -> Iterator[Part]:
    if comparison.average_ranks:
        caption = f"Means of {extent(comparison)} ({direction(comparison)})."
        yield replace(stats_sections.ranking_table(comparison), caption=caption, file="ranks")
    if comparison.extras:
        yield stats_sections.extras_table(comparison)


def _tested_scores(table: ReportTable, heading: str, marks: Marks) -> Iterator[Part]:
    """The table of the metric that was tested, in full and then as means alone."""
    full, means = marks.on(table), marks.on(score_sections.means_alone(table, heading))
    yield (
        full if len(full.rows) <= MOST_ROWS_UNFOLDED else Folded(f"{heading}, by data set", [full])
    )
    yield Folded("The same, without spread and ranks", [means])


def _tests(comparison: Comparison) -> Iterator[Part]:
    yield from diagram_parts(comparison)
    for section in stats_sections.statistics_sections(comparison):
        yield from _under_its_heading(section)
    if comparison.nemenyi:
        if len(comparison.methods) > 2 and not stats_sections.pairs_are_tabulated(comparison):
            table = _for_an_article(stats_sections.pair_table(comparison), "All pairs")
            yield Folded("Every pair", [table])
        yield Folded("The overall tests, as a table", [stats_sections.overall_table(comparison)])
        yield Folded("Wilcoxon's rank sums", [stats_sections.wilcoxon_table(comparison)])
    if comparison.effect_sizes:
        effects, title = stats_sections.effect_table(comparison), "Effect sizes"
        if len(effects.rows) <= MOST_ROWS_UNFOLDED:
            yield from (Heading(title), effects)
        else:
            yield Folded(title, [effects])
    for section in further_sections(comparison):
        yield from _under_its_heading(section)
    if can_be_drawn(comparison):
        yield bayesian_picture(comparison)


def _under_its_heading(section: Section) -> Iterator[Part]:
    yield Heading(section.title)
    yield from (_for_an_article(part, section.title) for part in section.parts)


def _for_an_article(part: Part, title: str) -> Part:
    """A test's table, with a caption that stands without the page's heading."""
    if isinstance(part, ReportTable):
        return replace(part, caption=f"{title}. {part.caption}", file=part.file or "tests")
    return part


def _size(results: Results, metric: str) -> Iterator[Part]:
    score = metric if results.metric_info(metric).task else results.metric
    if trade := trade_off(results, score):
        caption = (
            f"{trade.heading} against the number of {trade.unit}. Up and to the left is better."
        )
        without_rules = _without_rules(results)
        yield Picture(size_figure(trade, results.methods), caption + without_rules, "size")
        table = size_table(trade)
        yield replace(table, caption=table.caption + without_rules)


def _without_rules(results: Results) -> str:
    """A sentence on the methods that found no rule, since nothing is smaller than they are."""
    cases = [
        f"{method} on {listed(sizes.index[sizes == 0], 3)}"
        for method, sizes in results.sizes().items()
        if (sizes == 0).any()
    ]
    if not cases:
        return ""
    return f" These found no rule, and give all rows one answer: {'; '.join(cases)}."


def _sweeps(results: Results, metric: str) -> Iterator[Part]:
    yield from _first_open(sweep_pictures(results, metric))
    if results.sweeps is not None:
        yield score_sections.best_values_table(results)


def _tuning(results: Results) -> Iterator[Part]:
    if results.tuning is not None and len(results.tuning):
        yield score_sections.tuning_table(results)


def _first_open(pictures: Iterable[Picture]) -> Iterator[Part]:
    """The first picture, and each further one folded."""
    for number, picture in enumerate(pictures, 1):
        yield picture if number == 1 else Folded(f"More curves, figure {number}", [picture])


def _numbered(name: str, number: int) -> str:
    return name if number == 1 else f"{name}-{number}"


# How the run went, and what it takes to repeat it

MOST_DATASETS_UNFOLDED = 25


def timing_parts(results: Results) -> Iterator[Part]:
    if results.timings is None:
        yield "This folder has no timings.csv. Running the config writes one."
        return
    timed = results.timings.dropna(subset="fit_seconds")
    if timed.empty:
        yield "No job finished."
        return
    clock = timed["fit_seconds"] + timed["predict_seconds"]
    means = timed.groupby("method", sort=False)[results.time_metrics].mean()
    on_the_clock = clock.groupby(timed["method"], sort=False).agg(["size", "max", "sum"])
    rows: list[ReportRow] = [
        [str(method), f"{jobs:.0f}", *map(_seconds, [*means.loc[method], *seconds])]
        for method, (jobs, *seconds) in on_the_clock.iterrows()
    ]
    cpu = [f"CPU to {name.removesuffix('_cpu')}" for name in results.time_metrics]
    caption = (
        "Seconds, of the jobs that finished. CPU times are means for one fold, with tuning apart "
        "from the fit; the clock includes it. A sweep counts with all of its values."
    )
    headers = ["method", "jobs", *cpu, "clock, slowest job", "clock, in all"]
    yield ReportTable(headers, rows, caption=caption, file="timings")
    for metric in results.time_metrics if len(results.datasets) > 1 else ():
        if timed[metric].any() and (table := score_table(results, metric)):
            yield Folded(f"{results.metric_info(metric).title}, by data set", [table])


def settings_table(results: Results) -> ReportTable:
    def words(values: Any) -> str:
        return values if isinstance(values, str) else json.dumps(values, ensure_ascii=False)

    rows: list[ReportRow] = []
    for label, spec in zip(results.methods, results.config.methods, strict=True):
        fixed = results.manifest.parameters.get(label, {}) | spec.params
        if spec.gets_positions(results.config.categories):
            fixed["categories"] = "positions"
        if not spec.prepare:
            fixed["prepare"] = False
        sets = results.manifest.sets.get(label) or spec.sets or results.config.sets
        fixed["sets"] = "its prediction alone" if sets == "prediction" else sets
        if fixed.get("card"):
            fixed["card"] = f"given, in {len(fixed['card'])} lines"
        parts = [f"{name} = {words(value)}" for name, value in fixed.items() if value is not None]
        for verb, grid in (("tuned over", spec.tune), ("swept over", spec.sweep)):
            for name, values in grid.items():
                shown = [short_value(words(value)) for value in values]
                shown = shown if len(shown) < 9 else [*shown[:2], "…", shown[-1]]
                parts.append(f"{name} {verb} {', '.join(shown)}")
        chain = " then ".join([*(step.step for step in spec.steps), spec.method])
        rows.append([label, chain, "; ".join(parts) or "-"])
    which = "Every setting, defaults included, but for those left unset"
    caption = f"{which if results.manifest.parameters else 'The settings that the config gives'}."
    shared = results.config.model_dump(include={"positive", "miss_cost", "threshold"})
    shared["seed"] = results.config.cv.seed
    for_all = [f"{name} = {words(value)}" for name, value in shared.items() if value is not None]
    caption += f" For all methods: {'; '.join(for_all)}."
    return ReportTable(
        ["method", "is", "settings"], rows, names=3, caption=caption, file="settings"
    )


def column_parts(results: Results) -> Iterator[Part]:
    """The columns that were kept, for each method whose steps drop any."""
    if (table := results.columns) is None:
        return
    rows: list[ReportRow] = []
    for (dataset, method), columns in table.groupby(["dataset", "method"], sort=False):
        if (columns["chosen"] < columns["fits"]).any():
            kept = columns[columns["chosen"] > 0].sort_values(
                "chosen", ascending=False, kind="stable"
            )
            names = listed((f"{row.column} ({row.chosen})" for row in kept.itertuples()), 15)
            rows.append([dataset, method, names or "none", str(columns["fits"].max())])
    caption = "The columns that the steps kept, and in how many of the fits."
    if rows:
        yield ReportTable(
            ["data set", "method", "columns", "fits"],
            rows,
            names=3,
            caption=caption,
            file="columns",
        )


def warning_table(results: Results) -> ReportTable:
    rows: list[ReportRow] = [
        [warning.method, listed(warning.datasets), warning.text]
        for warning in results.manifest.warnings
    ]
    caption = "Each was given in at least one fold of these data sets."
    return ReportTable(["method", "data sets", "warning"], rows, names=3, caption=caption)


def failure_table(results: Results) -> ReportTable:
    causes = results.failures.fillna("").groupby(["method", "status", "error"], sort=False)
    rows: list[ReportRow] = [
        [method, listed(jobs["dataset"].unique()), f"{len(jobs)} × {status}", error]
        for (method, status, error), jobs in causes
    ]
    caption = "One failed job leaves a method without a score on that data set."
    return ReportTable(["method", "data sets", "jobs", "cause"], rows, names=4, caption=caption)


def repeat_parts(results: Results) -> Iterator[Part]:
    manifest = results.stored_manifest
    yield (
        "Give the results folder to rulekit run, which repeats it and says what differs. This is "
        "its config; the folder's config.yaml is the one to edit and run."
    )
    keys = manifest.config.plain()
    yield Listing(yaml_text({key: value for key, value in keys.items() if value}))
    yield Heading("Data")
    table = _data_table(results)
    yield table if len(table.rows) <= MOST_DATASETS_UNFOLDED else Folded("All data sets", [table])
    yield from (f"Left out: {reason}" for reason in manifest.left_out.values())
    yield Heading("Versions")
    yield ", ".join(f"{name} {version}" for name, version in manifest.versions.items()) + "."
    if kept := sum(len(scores.datasets) for scores in manifest.kept):
        yield f"Scores kept from earlier runs: {kept:,}. The manifest says what made them."
    code = ReportTable(["method", "hash of its code"], list(manifest.code.items()), names=2)
    yield Folded("The methods' code", [code])


def _data_table(results: Results) -> ReportTable:
    records = results.manifest.datasets
    rows: list[ReportRow] = [
        [
            record.name,
            record.source,
            record.target,
            record.content_hash[:12],
            record.protocol or "not recorded",
            *(str(n or "-") for n in (record.rows, record.features, len(record.classes))),
            str(record.splits),
        ]
        for record in records
    ]
    headers = ["data set", "source", "target", "hash", "protocol"]
    headers += ["rows", "features", "classes", "splits"]
    return ReportTable(headers, rows, names=5, caption="The data sets.", file="datasets")


def _seconds(seconds: float) -> str:
    if seconds >= 100:
        return f"{seconds:.0f}"
    return f"{seconds:.1f}" if seconds >= 10 else f"{seconds:.3f}"
