"""How a run went, and what it takes to repeat it: timings, failures, data, config, versions."""

import json
from collections.abc import Iterator
from typing import Any

from rulekit.experiment.config.yaml_values import yaml_text
from rulekit.experiment.results import Results
from rulekit.report.notation import short_value
from rulekit.report.sections.document import Folded, Heading, Listing, Part, ReportRow, ReportTable
from rulekit.report.sections.score_sections import score_table
from rulekit.wording import listed

MOST_DATASETS_UNFOLDED = 25


def timing_parts(results: Results) -> Iterator[Part]:
    if results.timings is None:
        yield "This folder has no timings.csv. Running the config writes one."
        return
    timed = results.timings.dropna(subset="fit_seconds")
    if timed.empty:
        yield "No cell finished."
        return
    clock = timed["fit_seconds"] + timed["predict_seconds"]
    means = timed.groupby("method", sort=False)[results.time_metrics].mean()
    on_the_clock = clock.groupby(timed["method"], sort=False).agg(["size", "max", "sum"])
    rows: list[ReportRow] = [
        [str(method), f"{cells:.0f}", *map(_seconds, [*means.loc[method], *seconds])]
        for method, (cells, *seconds) in on_the_clock.iterrows()
    ]
    cpu = [f"CPU to {name.removesuffix('_cpu')}" for name in results.time_metrics]
    caption = (
        "Seconds, of the cells that finished. CPU times are means for one fold, with tuning apart "
        "from the fit; the clock includes it. A sweep counts with all of its values."
    )
    headers = ["method", "cells", *cpu, "clock, slowest cell", "clock, in all"]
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
        if fixed.get("card"):
            fixed["card"] = f"given, in {len(fixed['card'])} lines"
        parts = [f"{name} = {words(value)}" for name, value in fixed.items() if value is not None]
        for verb, grid in (("tuned over", spec.tune), ("swept over", spec.sweep)):
            for name, values in grid.items():
                shown = [short_value(words(value)) for value in values]
                shown = shown if len(shown) < 9 else [*shown[:2], "…", shown[-1]]
                parts.append(f"{name} {verb} {', '.join(shown)}")
        chain = " then ".join([*(own.step for own in spec.steps), spec.method])
        rows.append([label, chain, "; ".join(parts) or "-"])
    which = "Every setting, defaults included, but for those left unset"
    caption = f"{which if results.manifest.parameters else 'The settings that the config gives'}."
    return ReportTable(
        ["method", "is", "settings"], rows, names=3, caption=caption, file="settings"
    )


def column_parts(results: Results) -> Iterator[Part]:
    """For the methods whose steps drop any."""
    if (table := results.columns) is None:
        return
    rows: list[ReportRow] = []
    for (dataset, method), own in table.groupby(["dataset", "method"], sort=False):
        if (own["chosen"] < own["fits"]).any():
            kept = own[own["chosen"] > 0].sort_values("chosen", ascending=False, kind="stable")
            names = listed((f"{row.column} ({row.chosen})" for row in kept.itertuples()), 15)
            rows.append([dataset, method, names or "none", str(own["fits"].max())])
    caption = "The columns that the steps kept, and in how many of the fits."
    if rows:
        yield ReportTable(
            ["data set", "method", "columns", "fits"], rows, 3, (), caption, "columns"
        )


def failure_table(results: Results) -> ReportTable:
    causes = results.failures.fillna("").groupby(["method", "status", "error"], sort=False)
    rows: list[ReportRow] = [
        [method, listed(cells["dataset"].unique()), f"{len(cells)} × {status}", error]
        for (method, status, error), cells in causes
    ]
    caption = "One failed cell leaves a method without a score on that data set."
    return ReportTable(["method", "data sets", "cells", "cause"], rows, names=4, caption=caption)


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
            *(str(n or "-") for n in (record.rows, record.features, len(record.classes))),
            str(record.splits),
        ]
        for record in records
    ]
    headers = ["data set", "source", "target", "hash", "rows", "features", "classes", "splits"]
    return ReportTable(headers, rows, names=4, caption="The data sets.", file="datasets")


def _seconds(seconds: float) -> str:
    return f"{seconds:.{0 if seconds >= 100 else 1 if seconds >= 10 else 3}f}"
