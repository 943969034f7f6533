"""The figures of a run that one claim is about."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from rulekit.errors import suggest
from rulekit.experiment.config.claims import CURVE_CHECKS, Claim, amount_and_unit
from rulekit.experiment.results import Results

_NOT_STEPS = ["dataset", "method", "level", "repeat", "fold", "parameter", "value"]


class Untestable(Exception):
    """The run lacks what the claim is about. The message is a sentence."""


@dataclass(frozen=True)
class Facts:
    """On one data set, or in the mean of several. Each series has an entry for each method.

    For a claim about curves, `measured` has one for each method and place on its curve. `allowed`
    is the tolerance or the lead to exceed, and `gap` the distance from a table's figure.
    """

    measured: pd.Series
    allowed: pd.Series
    published: pd.Series
    gap: pd.Series


def rivals(results: Results, claim: Claim) -> list[str]:
    return claim.against or [method for method in results.methods if method not in claim.methods]


def metric_of(results: Results, claim: Claim) -> str:
    metric = claim.metric or results.metric
    if metric not in results.metrics:
        raise Untestable(f"No method of this run has {metric}.")
    return metric


def facts_by_dataset(results: Results, claim: Claim) -> dict[str, Facts | None]:
    """None where a data set was left out, or one of the claim's methods has no score on it."""
    metric = metric_of(results, claim)
    methods = claim.methods + rivals(results, claim) * (claim.check in ("best", "worst"))
    scores = _scores(results, metric, claim.sweep)[methods]
    table = pd.DataFrame(results.manifest.published.get(metric, {}), columns=methods, dtype=float)
    from_table = claim.check == "figure" and claim.value is None
    rows = {record.name: record.tested_rows or record.rows for record in results.manifest.datasets}
    facts: dict[str, Facts | None] = {}
    for dataset in claim.datasets or [*results.datasets, *results.manifest.left_out]:
        measured = scores.reindex([dataset]).iloc[0]
        published = pd.Series(claim.value, measured.index, float)
        if from_table:
            published = table.reindex([dataset]).iloc[0].dropna()
            if (measured := measured[published.index]).empty:
                continue
        if measured.isna().any():
            facts[dataset] = None
            continue
        gap = (measured - published).abs() if from_table else published * math.nan
        reference = published if claim.check == "figure" else measured
        if claim.check in CURVE_CHECKS:
            measured = pd.concat({m: _curve(results, claim, dataset, m) for m in methods})
            reference = measured.groupby(level=0).mean()
        allowed = _allowed(claim.within or claim.by or 0, reference, rows[dataset])
        facts[dataset] = Facts(measured, allowed, published, gap)
    return facts


def mean_facts(facts: Sequence[Facts], curves: bool) -> Facts:
    """Curves keep only the places that every data set has."""
    fields = zip(*(vars(each).values() for each in facts), strict=True)
    return Facts(*(pd.concat(field, axis=1).mean(axis=1, skipna=not curves) for field in fields))


def _scores(results: Results, metric: str, sweep: str) -> pd.DataFrame:
    scores = results.scores(metric)
    if sweep == "best" and results.sweeps is not None:
        best = "min" if results.metric_info(metric).lower_is_better else "max"
        peaks = results.sweeps.groupby(["dataset", "method"])[metric].agg(best).unstack()
        return peaks.reindex_like(scores).fillna(scores).where(scores.notna())
    return scores


def _allowed(margin: float | str, reference: pd.Series, rows: int) -> pd.Series:
    amount, unit = amount_and_unit(margin)
    if unit == "%":
        return amount / 100 * reference.abs()
    if unit == "se":  # of a binomial share, in percent
        return amount * ((reference * (100 - reference)).clip(lower=0) / rows) ** 0.5
    return pd.Series(amount, reference.index)


def _curve(results: Results, claim: Claim, dataset: str, method: str) -> pd.Series:
    if claim.search:
        return search_curve(results, claim.search, dataset, method)
    own = _own_rows(results.sweeps, "sweeps.csv", dataset, method)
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
