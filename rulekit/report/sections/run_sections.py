"""How a run went, and what it takes to repeat it: timings, failures, data, config, versions."""

from collections.abc import Iterator

from rulekit.experiment.config.yaml_values import yaml_text
from rulekit.experiment.results import Results
from rulekit.report.sections.document import Folded, Heading, Listing, Part, ReportRow, ReportTable
from rulekit.wording import listed

MOST_DATASETS_UNFOLDED = 25


def timing_parts(results: Results) -> Iterator[Part]:
    if results.timings is None:
        yield "This folder has no timings.csv. Running the config writes one."
        return
    seconds = ["fit_seconds", "predict_seconds"]
    timed = results.timings.dropna(subset=seconds)
    if timed.empty:
        yield "No cell finished."
        return
    timed = timed.assign(both=timed[seconds].sum(axis=1))
    methods = dict(list(timed.groupby("method", sort=False)))
    rows: list[ReportRow] = [
        [
            method,
            str(len(cells)),
            *map(_seconds, [*cells[seconds].mean(), cells["both"].max(), cells["both"].sum()]),
        ]
        for method, cells in methods.items()
    ]
    yield ReportTable(
        ["method", "cells", "mean fit", "mean predict", "slowest cell", "in all"],
        rows,
        caption="Seconds, of the cells that finished. A sweep counts with all of its values.",
        file="timings",
    )
    if len(results.datasets) > 1:
        means = timed.pivot_table("both", "dataset", "method", sort=False)
        means = means.reindex(columns=list(methods))
        cells = means.map(_seconds, na_action="ignore").astype(object).fillna("-")
        caption = "Mean seconds to fit and predict one fold."
        table = ReportTable(
            ["data set", *cells], cells.reset_index().to_numpy().tolist(), caption=caption
        )
        yield Folded("By data set", [table])


def failure_table(results: Results) -> ReportTable:
    causes = results.failures.fillna("").groupby(["method", "status", "error"], sort=False)
    rows: list[ReportRow] = [
        [method, listed(cells["dataset"].unique()), f"{len(cells)} × {status}", error]
        for (method, status, error), cells in causes
    ]
    caption = "One failed cell leaves a method without a score on that data set."
    return ReportTable(["method", "data sets", "cells", "cause"], rows, names=4, caption=caption)


def repeat_parts(results: Results) -> Iterator[Part]:
    manifest = results.manifest
    yield (
        "Save this config and give it to rulekit run. Any paths in it are relative to the folder "
        "of the original config."
    )
    keys = results.config.plain()
    yield Listing(yaml_text({key: value for key, value in keys.items() if value}))
    yield Heading("Data")
    table = _data_table(results)
    yield table if len(table.rows) <= MOST_DATASETS_UNFOLDED else Folded("All data sets", [table])
    yield from (f"Left out: {reason}" for reason in manifest.left_out.values())
    yield Heading("Versions")
    yield ", ".join(f"{name} {version}" for name, version in manifest.versions.items()) + "."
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
