"""The figures of a run that one claim is about."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

import pandas as pd

from rulekit.errors import suggest
from rulekit.experiment.config.claims import (
    CHECKS_WITH_RIVALS,
    CURVE_CHECKS,
    Claim,
    amount_and_unit,
)
from rulekit.experiment.results import Results

_NOT_STEPS = ["dataset", "method", "level", "repeat", "fold", "parameter", "value"]
_NOT_STEPS += ["parameter2", "value2"]


class Untestable(Exception):
    """The run lacks what the claim is about. The message is a sentence."""


@dataclass(frozen=True)
class Facts:
    """On one data set, or in the mean of several, by method.

    `allowed` is the tolerance or the lead to exceed, and `gap` the distance from a table's figure.
    For a claim about `curves`, `measured` holds their means or, for `flatter`, their spans.
    """

    measured: dict[str, float]
    allowed: dict[str, float]
    published: dict[str, float]
    gap: dict[str, float]
    curves: dict[str, pd.Series] = field(default_factory=dict)


def rivals(results: Results, claim: Claim) -> list[str]:
    """By default the paper's other methods. A check that compares nothing has none."""
    if claim.check not in CHECKS_WITH_RIVALS:
        return []
    left_aside = {*claim.methods, *results.extras}
    return claim.against or [method for method in results.methods if method not in left_aside]


def datasets_of(results: Results, claim: Claim) -> list[str]:
    return claim.datasets or [*results.datasets, *results.manifest.left_out]


def metric_of(results: Results, claim: Claim) -> str:
    metric = claim.metric or results.metric
    if metric not in results.metrics:
        raise Untestable(f"No method of this run has {metric}.")
    return metric


def facts_by_dataset(results: Results, claim: Claim) -> dict[str, Facts | None]:
    """None where a data set was left out, or one of the claim's methods has no score on it."""
    metric = metric_of(results, claim)
    methods = claim.methods + rivals(results, claim)
    scores = _scores(results, metric, claim.sweep).to_dict()
    table = results.manifest.published.get(metric, {})
    rows = {record.name: record.tested_rows or record.rows for record in results.manifest.datasets}
    facts: dict[str, Facts | None] = {}
    for dataset in datasets_of(results, claim):
        published = dict.fromkeys(methods, math.nan if claim.value is None else claim.value)
        if claim.check == "figure" and claim.value is None:
            published = {m: table[m][dataset] for m in methods if dataset in table.get(m, {})}
            if not published:
                continue
        measured = {m: scores[m].get(dataset, math.nan) for m in published}
        if any(map(math.isnan, measured.values())):
            facts[dataset] = None
            continue
        curves = {}
        if claim.check in CURVE_CHECKS:
            curves = {m: _curve(results, claim, dataset, m) for m in methods}
            measured = {m: curve.mean() for m, curve in curves.items()}
        if claim.check == "flatter":
            if unswept := [method for method, curve in curves.items() if curve.count() < 2]:
                raise Untestable(f"The curve of {unswept[0]} has fewer than two points.")
            measured = {m: curve.max() - curve.min() for m, curve in curves.items()}
        reference = published if claim.check == "figure" else measured
        margin = claim.within or claim.by or 0
        allowed = {m: _allowed(margin, figure, rows[dataset]) for m, figure in reference.items()}
        gap = {m: abs(measured[m] - published[m]) for m in measured}
        facts[dataset] = Facts(measured, allowed, published, gap, curves)
    return facts


def mean_facts(facts: Sequence[Facts]) -> Facts:
    """Curves keep only the places that every data set has."""

    def means(tables: list[dict[str, float]]) -> dict[str, float]:
        methods = dict.fromkeys(method for table in tables for method in table)
        return {m: fmean(table[m] for table in tables if m in table) for m in methods}

    curves = {
        method: pd.concat([each.curves[method] for each in facts], axis=1).mean(
            axis=1, skipna=False
        )
        for method in facts[0].curves
    }
    return Facts(
        means([each.measured for each in facts]),
        means([each.allowed for each in facts]),
        means([each.published for each in facts]),
        means([each.gap for each in facts]),
        curves,
    )


def _scores(results: Results, metric: str, sweep: str) -> pd.DataFrame:
    scores = results.scores(metric)
    if sweep == "best" and results.sweeps is not None:
        best = "min" if results.metric_info(metric).lower_is_better else "max"
        peaks = results.sweeps.groupby(["dataset", "method"])[metric].agg(best).unstack()
        return peaks.reindex_like(scores).fillna(scores).where(scores.notna())
    return scores


def _allowed(margin: float | str, reference: float, rows: int) -> float:
    amount, unit = amount_and_unit(margin)
    if unit == "%":
        return amount / 100 * abs(reference)
    if unit == "se":  # of a binomial share, in percent
        return amount * math.sqrt(max(reference * (100 - reference), 0) / rows)
    return amount


def _curve(results: Results, claim: Claim, dataset: str, method: str) -> pd.Series:
    if claim.search:
        return search_curve(results, claim.search, dataset, method)
    own = _own_rows(results.sweeps, "sweeps.csv", dataset, method)
    if "parameter2" in own and own["parameter2"].notna().any():
        raise Untestable(f"{method} sweeps two parameters, and so has no one curve.")
    return _means_along(own, "value", metric_of(results, claim))


def search_curve(results: Results, column: str, dataset: str, method: str) -> pd.Series:
    """The mean of a column of search.csv, against the first that the method records."""
    own = _own_rows(results.search, "search.csv", dataset, method)
    own = own.drop(columns=_NOT_STEPS, errors="ignore").dropna(axis="columns", how="all")
    heights = list(own.iloc[:, 1:].select_dtypes("number"))
    if column not in heights:
        remedy = suggest(column, heights)
        raise Untestable(f"search.csv has no column {column!r} for {method}; {remedy}")
    return _means_along(own, own.columns[0], column)


def _own_rows(table: pd.DataFrame | None, name: str, dataset: str, method: str) -> pd.DataFrame:
    if table is None:
        raise Untestable(f"The run has no {name}.")
    return table[(table["dataset"] == dataset) & (table["method"] == method)]


def _means_along(rows: pd.DataFrame, place: str, height: str) -> pd.Series:
    """In the order of the places if they are numbers, and otherwise as listed."""
    curve = rows.groupby(place, sort=False)[height].mean()
    numbers = pd.to_numeric(curve.index, errors="coerce")
    return curve if numbers.isna().any() else curve.set_axis(numbers.astype(float)).sort_index()
