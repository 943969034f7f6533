"""What `rulekit run` and `rulekit compare` print."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd
from rich.console import Group, RenderableType
from rich.text import Text

from rulekit.evaluation.decision import Decision
from rulekit.experiment.config.keys import Config
from rulekit.experiment.line_up import BY_HAND, GUESSES
from rulekit.experiment.metrics import OF_SETS
from rulekit.experiment.report.notation import format_p, score_format
from rulekit.experiment.report.score_sections import best_values_table, score_table
from rulekit.experiment.results import Results
from rulekit.methods.table import METHODS
from rulekit.presentation.document import ReportTable
from rulekit.presentation.terminal import confusion_view, titled_table
from rulekit.presentation.wording import counted
from rulekit.stats import compare_methods
from rulekit.stats.t_test import TTestPair

# `rulekit run`: scores with ranks, model sizes, sweeps and failures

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
    levels = list(map(results.at_level, results.levels_scored_by(results.metric))) or [results]
    details = [*_search(results, width), *_sweeps(results, width), *_sizes(results, width)]
    details += _sets_and_novelty(results, width)
    # The scores come last, so that they stay in view.
    overlaps = [
        f"In {data.name}, {data.overlap}" for data in results.manifest.datasets if data.overlap
    ]
    return Group(*details, *(_scores(each, width) for each in levels), *map(Text, overlaps))


def preview_view(jobs: pd.DataFrame, width: int) -> Group:
    """What `--dry-run` prints, from a frame with the columns dataset, method, stored and to_do."""
    text = jobs["to_do"].astype(str) + " / " + jobs["stored"].astype(str)
    table = jobs.assign(text=text).pivot_table("text", "dataset", "method", "first", sort=False)
    total = f"{counted(int(jobs['to_do'].sum()), 'job')} to do, {jobs['stored'].sum()} stored."
    return Group(_frame_view("Jobs to do / already stored", table.fillna("-"), width), Text(total))


def failure_lines(results: Results) -> list[str]:
    if results.failures.empty:
        return []
    causes = results.failures.groupby(["method", "status", "error"], sort=False, dropna=False)
    lines = []
    for (method, status, error), jobs in causes:
        first, *others = jobs["dataset"].unique()
        where = f"{first} and {counted(len(others), 'more data set')}" if others else first
        lines.append(f"  {method} on {where}, {counted(len(jobs), 'job')}, {status}: {error}")
    if len(lines) > MAX_FAILURE_LINES:
        lines[MAX_FAILURE_LINES:] = ["  folds.csv gives the other causes."]
    heading = f"{counted(len(results.failures), 'job')} failed; the next run tries again:"
    return [heading, *lines, "For a traceback, give `rulekit run` the config and --debug."]


def _scores(results: Results, width: int) -> Group:
    table = score_table(results, results.metric, rank_style=".2f")
    assert table
    swept = "; a sweep counts with its mean over all values" if results.swept else ""
    title = f"{results.metric_info().heading} and rank{_at(results)}{swept}"
    return _by_dataset(title, table, width)


def _by_dataset(title: str, table: ReportTable, width: int) -> Group:
    return titled_table(title, replace(table, headers=["dataset", *table.headers[1:]]), width)


def _frame_view(title: str, frame: pd.DataFrame, width: int) -> Group:
    headers = [str(frame.index.name or ""), *map(str, frame.columns)]
    rows = [list(map(str, row)) for row in frame.itertuples()]
    return titled_table(title, ReportTable(headers, rows), width)


def _at(results: Results) -> str:
    """The level of a study as words to end a title; empty for any other run."""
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
        texts = table.T.map("{:,.1f}".format, na_action="ignore").astype(object).fillna("-")
        count = len(results.datasets)
        over = f", mean of {count} data sets" if count > 1 else ""
        yield _frame_view(f"Model size{_at(results)}{over}", texts, width)


def _sets_and_novelty(results: Results, width: int) -> Iterator[RenderableType]:
    """The means of the scores that the config asked for, whichever one is ranked."""
    config, means = results.config, {}
    for name in (name for name in results.metrics if config.has_sets and name in OF_SETS):
        means[results.metric_info(name).heading] = results.scores(name).mean(skipna=False)
    for count in filter(None, sorted(config.vary.unseen_classes) if config.vary else ()):
        scores = results.at_level(count).scores("novelty_auc")
        means[f"Novelty AUC, {count} unseen"] = scores.mean(skipna=False)
    if means:
        texts = pd.DataFrame(means).T.map("{:.2f}".format, na_action="ignore").astype(object)
        title = f"Sets{_at(results)}" if config.has_sets else "Unseen classes"
        over = counted(len(results.datasets), "data set")
        yield _frame_view(f"{title}, mean of {over}", texts.fillna("-"), width)


def _sweeps(results: Results, width: int) -> Iterator[RenderableType]:
    if results.sweeps is not None and (table := best_values_table(results)).rows:
        caution = "picked on the test folds: optimistic, and in no test (see sweeps.csv)"
        yield _by_dataset(f"Best value{_at(results)}, {caution}", table, width)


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
            yield _frame_view(title, means.map("{:.4g}".format), width)


# `rulekit compare`: which method to take

# Nobody applies more rules than this with a pencil.
MAX_RULES_BY_HAND = 20


@dataclass(frozen=True)
class Advice:
    """Which method to take on one table.

    `order` runs from the best score down, and `tests` set each other method against the best.
    `method` is None if no method that can be saved has a score. It is in `worse` only if all such
    methods are.
    """

    order: list[str]
    tests: dict[str, TTestPair]
    worse: set[str]
    method: str | None


def recommend(results: Results) -> Advice:
    """Of the methods that can be saved, choose the simplest that is not shown to be worse."""
    lower_is_better = results.metric_info().lower_is_better
    scores = results.scores().iloc[0].dropna().sort_values(ascending=lower_is_better, kind="stable")
    order = list(scores.index)
    if not order:
        return Advice([], {}, set(), None)
    family = compare_methods(
        results.scores()[order],
        lower_is_better=lower_is_better,
        control=order[0],
        folds=results.fold_scores()[order].droplevel(0).dropna(),
        test_train_ratio=results.test_train_ratio(results.datasets[0]),
    ).corrected_t_test
    tests = {
        pair.a if pair.b == order[0] else pair.b: pair for pair in (family.pairs if family else ())
    }
    # Without a test, as when the gap is the same on every fold, the scores decide.
    tested = {name: test for name, test in tests.items() if test.p_holm is not None}
    worse = {
        name
        for name in order
        if (tested[name].better if name in tested else scores[name] != scores.iloc[0])
    }
    savable = {spec.name for spec in results.config.methods if spec.method in METHODS}
    candidates = [name for name in order if name in savable and name not in GUESSES]
    if not (not_worse := [name for name in candidates if name not in worse]):
        return Advice(order, tests, worse, next(iter(candidates), None))
    simplest = min(not_worse, key=lambda name: (not by_hand(results, name), _size(results, name)))
    return Advice(order, tests, worse, simplest)


def by_hand(results: Results, method: str) -> bool:
    """Whether its model can be applied by hand."""
    spec = results.config.methods[results.methods.index(method)]
    return spec.method in BY_HAND and _size(results, method)[0] <= MAX_RULES_BY_HAND


def _size(results: Results, method: str) -> tuple[float, float]:
    """Rules, then conditions. A model without rules can't be read, and so counts as the largest."""
    rules, conditions = (results.scores(size).iloc[0][method] for size in ("rules", "conditions"))
    return (math.inf, math.inf) if math.isnan(rules) else (rules, conditions)


# `rulekit compare`: the table of methods, and the advice in words

_SHOWN = {"classification": ["accuracy", "balanced_accuracy"], "regression": ["rmse", "mae", "r2"]}
# Accuracy this many points above balanced accuracy means that small classes are being missed.
_MOST_ABOVE_BALANCED = 15


def comparison_view(results: Results, advice: Advice, width: int) -> Group:
    parts: list[RenderableType] = [_table(results, advice, width)]
    if results.config.positive:
        parts.append(Text(_on_the_positive_class(results.config)))
    if advice.tests:
        legend = (
            f"p: corrected t-test against {advice.order[0]}, with Holm's adjustment; "
            "* marks those shown to be worse, at 0.05."
        )
        if any(test.p_holm is None for test in advice.tests.values()):
            legend += " A gap that is the same on every fold allows no test, and counts as worse."
        parts.append(Text(f"{legend}\n"))
    parts.append(Text(" ".join(_sentences(results, advice))))
    counts = results.confusion(results.datasets[0], advice.method) if advice.method else None
    if counts is not None:
        parts += [Text(f"\n{advice.method} on the test rows", "bold"), confusion_view(counts)]
    return Group(*parts)


def _table(results: Results, advice: Advice, width: int) -> Group:
    order = [*advice.order, *(name for name in results.methods if name not in advice.order)]
    columns = {}
    for metric in dict.fromkeys([*_shown(results), results.metric]):
        scores = results.scores(metric).iloc[0]
        heading = metric.replace("balanced_accuracy", "balanced")
        columns[heading] = _written(metric, scores)
    for size in ("rules", "conditions", "leaves"):
        if size in results.metrics:
            columns[size] = results.scores(size).iloc[0].map("{:,.0f}".format, na_action="ignore")
    if advice.tests:
        marks = {name: "*" if name in advice.worse else " " for name in advice.tests}
        p_values = {
            name: format_p(test.p_holm) + marks[name] for name, test in advice.tests.items()
        }
        columns["p "] = pd.Series({advice.order[0]: "best "} | p_values)
    table = pd.DataFrame(columns, dtype=object).reindex(order).fillna("-").rename_axis("method")
    splits = results.manifest.datasets[0].splits
    how = f"mean of {splits} test folds" if splits > 1 else "one held-out test part"
    name = re.sub(r"^[A-Z](?=[a-z])", lambda first: first[0].lower(), results.metric_info().title)
    best = f"{'lowest' if results.metric == 'cost' else 'best'} {name}"
    return _frame_view(f"{results.datasets[0]}: {best} first ({how})", table, width)


def _shown(results: Results) -> list[str]:
    config = results.config
    if config.positive:
        return ["cost" if config.has_cost else "accuracy", "precision", "recall"]
    return _SHOWN[config.task]


def _on_the_positive_class(config: Config) -> str:
    words = f"Precision and recall are those of {config.positive!r}"
    decision = Decision.asked(config.positive, config.miss_cost, config.threshold)
    if not decision.threshold:
        return f"{words}."
    return (
        f"{words}, predicted from a probability of {100 * decision.threshold:.3g}%. Cost is in "
        f"false alarms per row, and a miss counts as {decision.cost_ratio:.4g}."
    )


def _written(metric: str, scores: pd.Series) -> pd.Series:
    style = score_format(metric, scores)
    return scores.map(lambda score: f"{score:{style}}", na_action="ignore")


def _sentences(results: Results, advice: Advice) -> Iterator[str]:
    if not advice.method:
        yield "No method that can be saved has finished, so none is recommended."
        return
    best, method = advice.order[0], advice.method
    scores = results.scores().iloc[0]
    written = _written(results.metric, scores)
    gap = f"{written[method]} against {written[best]}"
    is_by_hand = by_hand(results, method)
    readable = pd.notna(results.scores("rules").iloc[0][method])
    if not advice.tests:
        yield f"One split allows no test. Of the methods that can be saved, {method} scores best."
    elif method in advice.worse:
        yield f"All that can be saved are worse than {best}; the nearest is {method} ({gap})."
    elif method == best:
        reason = (
            "can be applied by hand" if is_by_hand else "every smaller model is shown to be worse"
        )
        yield f"Take {method}: it scores best, and {reason}."
    else:
        reason = "it can be applied by hand, and is" if is_by_hand else "the smallest model"
        yield f"Take {method}: {reason} not shown to be worse than {best} ({gap})."
        if scores[method] != scores[best]:
            yield "That does not show the two to be equal."
    if not readable:
        rules = results.scores("rules").iloc[0]
        rule_model = next((name for name in advice.order if rules[name] > 0), None)
        instead = f"; the best with rules is {rule_model}" if rule_model else ""
        yield f"It has no rules to read{instead}."
    for guess in set(GUESSES).intersection(advice.order).difference(advice.worse):
        answer = "the cheapest class" if results.config.has_cost else f"the {guess}"
        yield f"Beware: no model is shown to beat always answering with {answer}."
    if results.metric == "accuracy":
        balanced = results.scores("balanced_accuracy").iloc[0][method]
        if scores[method] - balanced > _MOST_ABOVE_BALANCED:
            yield "It often misses small classes; if they matter, add --metric balanced_accuracy."
