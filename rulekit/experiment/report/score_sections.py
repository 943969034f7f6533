"""A run's scores as tables: with ranks and spread, by swept value, and by class."""

import math
from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from rulekit.experiment.config.keys import file_safe
from rulekit.experiment.metrics import Metric
from rulekit.experiment.report.notation import score_format, score_text, short_value
from rulekit.experiment.results import Results
from rulekit.presentation.document import (
    RANK_LEGEND,
    Entry,
    Folded,
    Part,
    ReportRow,
    ReportTable,
    as_entries,
)
from rulekit.presentation.wording import counted, listed
from rulekit.stats import Comparison, ranks
from rulekit.stats.t_test import t_test_family
from rulekit.stats.table import complete_part

# Their units are each data set's own, so a mean over data sets says little.
IN_TARGET_UNITS = ("rmse", "mae")
MOST_CLASSES_IN_A_MATRIX = 30
MOST_DATASETS_WITH_MATRICES = 10


def score_table(
    results: Results, metric: str, rank_style: str = ".3f", control: str | None = None
) -> ReportTable | None:
    """Data sets by methods. None if no method has this metric.

    As in the tests, the run's extras get no rank, unless one is the `control`.
    """
    extras = [method for method in results.extras if method != (control or results.config.control)]
    scores, spread = results.scores(metric), results.spread(metric)
    info = results.metric_info(metric)
    if info.task is None:
        scores = scores.dropna(axis="columns", how="all")
    if scores.empty or (metric != results.metric and scores.isna().all(axis=None)):
        return None
    table = ranked_table(scores, spread, metric, info, _failed(results), rank_style, extras)
    legend = _legend(results, spread, len(scores.columns) > 1)
    return replace(table, caption=f"{info.heading}: {legend}{extras_legend(extras)}")


def extras_legend(extras: Collection[str]) -> str:
    return f" Not the paper's, and so not ranked: {listed(extras)}." if extras else ""


def ranked_table(
    scores: pd.DataFrame,
    spread: pd.DataFrame,
    metric: str,
    info: Metric,
    failed: Collection[tuple[str, str]] = (),
    rank_style: str = ".3f",
    extras: Collection[str] = (),
) -> ReportTable:
    """Data sets by methods, with spreads and ranks, but as yet no caption."""
    places = _ranks_without(extras, scores, info.lower_is_better)
    rows: list[ReportRow] = []
    for dataset, means in scores.iterrows():
        has_failed = [(dataset, method) in failed for method in scores]
        entries = _score_entries(
            metric, means, spread.loc[dataset], places.loc[dataset], has_failed
        )
        rows.append([str(dataset), *entries])
    foot = _foot(metric, info.lower_is_better, scores, rank_style, extras)
    return ReportTable(["data set", *scores], rows, foot=foot, file=file_safe(metric))


def _ranks_without(
    extras: Collection[str], scores: pd.DataFrame, lower_is_better: bool
) -> pd.DataFrame:
    ranked = scores.drop(columns=list(extras), errors="ignore")
    return ranks(ranked, lower_is_better).reindex(columns=scores.columns)


def means_alone(table: ReportTable, heading: str) -> ReportTable:
    """A `score_table` that is narrow enough for the body of an article."""
    rows = [[replace(entry, spread="", rank="") for entry in as_entries(row)] for row in table.rows]
    caption = f"{heading}, with the best in bold."
    return replace(table, rows=rows, caption=caption, file=f"{table.file}-means")


def tuning_table(results: Results) -> ReportTable:
    """Each tuned parameter's commonest value on each data set."""
    assert results.tuning is not None
    tuned = results.tuning.fillna({"value": "none"})
    columns = list(dict.fromkeys(zip(tuned["method"], tuned["parameter"], strict=True)))
    picks = {}
    for key, values in tuned.groupby(["dataset", "method", "parameter"], sort=False)["value"]:
        value, times = Counter(values).most_common(1)[0]
        picks[key] = f"{short_value(value)} ({times}/{len(values)})"
    rows = [
        [name, *(picks.get((name, *column), "-") for column in columns)]
        for name in results.datasets
    ]
    headers = ["data set", *(f"{method}: {parameter}" for method, parameter in columns)]
    caption = (
        "Tuned values: the one that the inner cross-validation picked most often, and in how "
        "many of the fits."
    )
    return ReportTable(headers, rows, caption=caption, file="tuning")


def one_dataset_tables(
    results: Results, first: str, order: list[str], extras: Collection[str] = ()
) -> Iterator[ReportTable]:
    """Methods by metrics, with ranks on the `first`: the scores, then the models' sizes."""
    failed = {method for _, method in _failed(results)}
    has_failed = [method in failed for method in order]
    columns: dict[str, dict[str, list[Entry]]] = {}
    for metric in dict.fromkeys([first, *results.metrics]):
        info, scores = results.metric_info(metric), results.scores(metric)[order]
        if metric == first or scores.notna().any(axis=None):
            places = _ranks_without(extras, scores, info.lower_is_better).iloc[0]
            means, spread = scores.iloc[0], results.spread(metric).iloc[0]
            entries = _score_entries(
                metric, means, spread, places, has_failed, ranked=metric == first
            )
            columns.setdefault("Scores" if info.task else "Sizes", {})[info.heading] = entries
    for place, (subject, table) in enumerate(columns.items()):
        legend = _legend(results, results.spread(first), ranked=not place and len(order) > 1)
        rows = list(zip(order, *table.values(), strict=True))
        caption = f"{subject} on {results.datasets[0]}: {legend}{extras_legend(extras)}"
        yield ReportTable(["method", *table], rows, caption=caption, file="scores")


def _swept_setting(line: Mapping[Hashable, Any]) -> str:
    """The value on a line of sweeps.csv or, for two parameters, each name and value."""
    if pd.isna(line.get("parameter2")):
        return short_value(line["value"])
    first, second = short_value(line["value"]), short_value(line["value2"])
    return f"{line['parameter']}={first}, {line['parameter2']}={second}"


def best_values_table(results: Results) -> ReportTable:
    assert results.sweeps is not None
    best = results.sweeps[results.sweeps["best_on_test_folds"]]
    rows: list[ReportRow] = []
    for dataset, lines in best.groupby("dataset", sort=False):
        style = score_format(results.metric, lines[results.metric])
        entries = {
            line["method"]: f"{line[results.metric]:{style}} at {_swept_setting(line)}"
            for line in lines.to_dict("records")
        }
        rows.append([str(dataset), *(entries.get(method, "-") for method in results.swept)])
    caption = (
        f"{results.metric_info(results.metric).heading} at the best value. That value is picked on "
        "the test folds, so the figure is optimistic and enters no test."
    )
    return ReportTable(["data set", *results.swept], rows, caption=caption, file="sweeps")


def confusion_parts(results: Results, order: list[str]) -> Iterator[Part]:
    """The confusion matrices, if predicted classes were kept. All but the first are folded."""
    kept = [r.name for r in results.manifest.datasets if r.predictions and r.classes]
    if len(kept) > MOST_DATASETS_WITH_MATRICES:
        yield f"They are shown for up to {MOST_DATASETS_WITH_MATRICES} data sets; see predictions/."
        return
    for dataset in kept:
        matrices = [
            (method, _confusion_table(counts, f"{method} on {dataset}"))
            for method in order
            if (counts := results.confusion(dataset, method)) is not None
        ]
        if len(kept) == 1:
            yield from (table for _, table in matrices[:1])
            yield from (Folded(method, [table]) for method, table in matrices[1:])
        elif matrices:
            yield Folded(dataset, [table for _, table in matrices])


def _failed(results: Results) -> set[tuple[str, str]]:
    failures = results.folds[results.folds["status"] != "ok"]  # of a study, at this level alone
    return set(zip(failures["dataset"], failures["method"], strict=True))


def _score_entries(
    metric: str,
    scores: pd.Series,
    spread: pd.Series,
    places: pd.Series,
    failed: list[bool],
    ranked: bool = True,
) -> list[Entry]:
    style, best = score_format(metric, scores), places.min()
    has_rivals = places.count() > 1
    entries = []
    for score, deviation, place, has_failed in zip(
        scores, spread[scores.index], places, failed, strict=True
    ):
        if not math.isfinite(score):
            entries.append(Entry("failed", tone="bad") if has_failed else Entry("-"))
            continue
        entry = Entry(
            f"{score:{style}}",
            bold=has_rivals and place == best,
            spread="" if pd.isna(deviation) else f"{deviation:{style}}",
            rank=f"{place:g}" if ranked and has_rivals and pd.notna(place) else "",
        )
        entries.append(entry)
    return entries


def _foot(
    metric: str,
    lower_is_better: bool,
    scores: pd.DataFrame,
    rank_style: str,
    extras: Collection[str],
) -> list[ReportRow]:
    """The rows of means and mean ranks, over the data sets that enter the tests."""
    complete, _ = complete_part(scores.drop(columns=list(extras), errors="ignore"))
    if len(complete) < 2:
        return []
    over = "" if len(complete) == len(scores) else f" of {len(complete)}"

    def row(name: str, means: pd.Series, style: str, lowest_wins: bool) -> ReportRow:
        line = means.reindex(scores.columns).to_frame().T
        places = _ranks_without(extras, line, lowest_wins).iloc[0]
        best = places.min() if places.count() > 1 else None
        entries = [Entry(score_text(means.get(m), style), bold=places[m] == best) for m in scores]
        return [name + over, *entries]

    means, rows = scores.loc[complete.index].mean(skipna=False), []
    if metric not in IN_TARGET_UNITS:
        rows.append(row("mean", means, score_format(metric, means), lower_is_better))
    if len(complete.columns) > 1:
        rows.append(
            row("mean rank", ranks(complete, lower_is_better).mean(), rank_style, lowest_wins=True)
        )
    return rows


def _legend(results: Results, spread: pd.DataFrame, ranked: bool) -> str:
    folds = spread.notna().any(axis=None)
    legend = "mean ± standard deviation over the test folds" if folds else "on the held-out rows"
    legend += f", with {RANK_LEGEND}the best in bold." if ranked else "."
    if results.swept:
        legend += " A swept method counts with its mean over all values."
    return legend


def _confusion_table(counts: pd.DataFrame, subject: str) -> ReportTable:
    total = counted(int(counts.to_numpy().sum()), "prediction")
    if len(counts) > MOST_CLASSES_IN_A_MATRIX:
        pairs = counts.stack()
        wrong = pairs[(pairs > 0) & (pairs.index.codes[0] != pairs.index.codes[1])]
        commonest = wrong.nlargest(MOST_CLASSES_IN_A_MATRIX)
        return ReportTable(
            ["true class", "taken for", "times"],
            [[actual, taken, str(count)] for (actual, taken), count in commonest.items()],
            names=2,
            caption=f"{subject}: the commonest of {wrong.sum()} mistakes in {total}.",
            file="confusion",
        )
    rows: list[ReportRow] = []
    for label, row in counts.iterrows():
        shares = row / max(row.sum(), 1)
        entries = [
            Entry(str(row[other]), bold=other == label, shade=shares[other]) for other in counts
        ]
        rows.append([str(label), *entries, f"{shares[label]:.1%}" if row.sum() else "-"])
    caption = f"{subject}: true classes by predicted ones, over all {total} on test rows."
    return ReportTable(["true class", *counts, "recall"], rows, caption=caption, file="confusion")


# Marks on a table of scores

# As in Weka's tables.
WIN, LOSS = "◦", "•"


@dataclass(frozen=True)
class Marks:
    """Signs for a table of scores.

    `outcomes` has WIN, LOSS or an empty string for each method, on each data set where it was
    tested. The methods in `daggers` have scores from another source.
    """

    legend: str = ""
    outcomes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    daggers: Collection[str] = ()

    def on(self, table: ReportTable) -> ReportTable:
        """Mark a table of data sets by methods. Its foot gains each method's count of marks."""
        corner, *methods = table.headers
        rows: list[ReportRow] = []
        for name, *entries in map(as_entries, table.rows):
            signs = [self.outcomes.get(method, {}).get(name.text, "") for method in methods]
            rows.append([name, *(replace(e, mark=s) for e, s in zip(entries, signs, strict=True))])
        tally = ["win/tie/loss", *map(self._tally, methods)]
        return replace(
            table,
            headers=[corner, *(f"{name}†" if name in self.daggers else name for name in methods)],
            rows=rows,
            foot=[*table.foot, tally] if self.outcomes else table.foot,
            caption=f"{table.caption} {self.legend}".strip(),
        )

    def _tally(self, method: str) -> str:
        outcomes = list(self.outcomes.get(method, {}).values())
        return "/".join(str(outcomes.count(sign)) for sign in (WIN, "", LOSS)) if outcomes else ""


def marks_of(results: Results, comparison: Comparison) -> Marks:
    """Test each method on each data set against the control, or else the config's first method."""
    reference = comparison.control or next(iter(comparison.methods), "")
    scored = results.scores(comparison.metric).notna()
    # Extras would enlarge Holm's family, and so change the marks of the paper's methods.
    scored[[method for method in results.extras if method != reference]] = False
    outcomes: dict[str, dict[str, str]] = {}
    for dataset, fold_scores in results.fold_scores(comparison.metric).groupby("dataset"):
        folds = fold_scores.droplevel(0).loc[:, scored.loc[dataset]].dropna(axis="columns")
        ratio = results.test_train_ratio(str(dataset))
        if reference in folds and len(folds) > 1 and not math.isnan(ratio):
            tests = t_test_family(
                folds, ratio, reference, comparison.lower_is_better, comparison.alpha
            )
            for pair in tests.pairs:
                sign = {pair.b: WIN, reference: LOSS}.get(pair.better or "", "")
                if pair.p_value is not None:
                    outcomes.setdefault(pair.b, {})[str(dataset)] = sign
    legend = (
        f"{WIN} better and {LOSS} worse than {reference} on that data set, by the corrected "
        f"resampled t-test at {comparison.alpha:g}, Holm-adjusted within the row. "
        "A tie is any other outcome."
    )
    return Marks(legend, outcomes) if outcomes else Marks()
