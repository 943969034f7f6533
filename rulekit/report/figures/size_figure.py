"""Score against the number of rules, and the methods that no other beats on both."""

from dataclasses import dataclass

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from rulekit.experiment.results import Results
from rulekit.report.figures.plotting import (
    GREY,
    PAGE_WIDTH,
    legend_below,
    logarithmic,
    series_look,
    style,
)
from rulekit.report.notation import score_format
from rulekit.report.sections.document import Entry, ReportRow, ReportTable
from rulekit.report.sections.score_sections import IN_TARGET_UNITS
from rulekit.stats import ranks
from rulekit.stats.table import complete_part


@dataclass(frozen=True)
class TradeOff:
    """Each method's means over the same data sets.

    `rules` counts a tree's leaves too, as `unit` says, and lacks the methods with neither.
    """

    heading: str
    style: str
    lower_is_better: bool
    scores: pd.Series
    rules: pd.Series
    datasets: int
    unit: str

    @property
    def front(self) -> list[str]:
        """The Pareto front, from the fewest rules to the most."""
        # Ranks, since they take scores that differ by rounding alone as equal.
        size = ranks(self.rules.to_frame().T, lower_is_better=True).iloc[0]
        loss = ranks(self.scores[size.index].to_frame().T, self.lower_is_better).iloc[0]
        beaten = {
            m: ((size <= size[m]) & (loss <= loss[m]) & (size + loss < size[m] + loss[m])).any()
            for m in size.index
        }
        return [method for method in size.sort_values(kind="stable").index if not beaten[method]]


def trade_off(results: Results, metric: str) -> TradeOff | None:
    """None unless there are two methods, and one of them has rules."""
    scores, _ = complete_part(results.scores(metric))
    rules = results.sizes().loc[scores.index, scores.columns].mean(skipna=False).dropna()
    if rules.empty or len(scores.columns) < 2:
        return None
    known, datasets = results.metric_info(metric), len(scores)
    counts_leaves = results.scores("rules")[rules.index].isna().all().any()
    unit = "rules or leaves" if counts_leaves else "rules"
    if metric in IN_TARGET_UNITS and datasets > 1:
        places = ranks(scores, known.lower_is_better).mean()
        return TradeOff(f"Rank by {known.title}", ".3f", True, places, rules, datasets, unit)
    means = scores.mean()
    style = score_format(metric, means)
    return TradeOff(known.heading, style, known.lower_is_better, means, rules, datasets, unit)


def size_table(trade: TradeOff) -> ReportTable:
    front = trade.front
    rows: list[ReportRow] = [
        [
            Entry(str(method), bold=method in front),
            f"{rules:.1f}",
            f"{trade.scores[method]:{trade.style}}",
        ]
        for method, rules in trade.rules.sort_values(kind="stable").items()
    ]
    caption = (
        "The Pareto front is in bold: no other method is as good on both counts and better on one."
    )
    caption += f" Means over {trade.datasets} data sets." * (trade.datasets > 1)
    return ReportTable(["method", trade.unit, trade.heading], rows, caption=caption, file="size")


@style()
def size_figure(trade: TradeOff, methods: list[str]) -> Figure:
    """`methods` are all of the run's, so that each looks as it does in the other figures."""
    figure = Figure(figsize=(PAGE_WIDTH, 3.1), layout="constrained")
    unread = [method for method in trade.scores.index if method not in trade.rules]
    if unread:
        ratios = [1, 0.1 + 0.02 * len(unread)]
        axes, aside = figure.subplots(1, 2, sharey=True, width_ratios=ratios)
        aside.set(xticks=[], xlim=(-1, len(unread)), xlabel="No rules")
        aside.grid(axis="y")
    else:
        axes = aside = figure.subplots()
    handles = []
    for method, score in trade.scores.items():
        look = series_look(methods.index(method)) | {"linestyle": "", "markersize": 7, "zorder": 3}
        if method in unread:
            handles += aside.plot(unread.index(method), score, **look)
        else:
            handles += axes.plot(trade.rules[method], score, label=method, **look)
    _scale(axes, trade.rules)
    axes.set_xlabel(trade.unit.capitalize())
    axes.set_ylabel(trade.heading + " (lower is better)" * trade.lower_is_better)
    axes.yaxis.set_inverted(trade.lower_is_better)
    axes.margins(0.08)
    axes.grid(axis="y")
    line = _draw_front(axes, trade)
    legend_below(figure, [*handles, line], [*trade.scores.index, "Pareto front"])
    return figure


def _scale(axes: Axes, rules: pd.Series) -> None:
    if rules.max() <= 20 * max(rules.min(), 1):
        return
    if rules.min() > 0:
        logarithmic(axes.xaxis, rules.max() / rules.min())
    else:
        axes.set_xscale("symlog", linthresh=1, linscale=0.4)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))


def _draw_front(axes: Axes, trade: TradeOff) -> Line2D:
    """The best score to be had with at most so many rules."""
    front = trade.front
    x = [*trade.rules[front], axes.get_xlim()[1]]
    y = [*trade.scores[front], trade.scores[front[-1]]]
    return axes.step(
        x, y, "--", where="post", color=GREY, linewidth=1, scalex=False, label="front"
    )[0]
