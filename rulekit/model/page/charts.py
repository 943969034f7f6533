"""The charts of a model's page. They draw groups of rows, and never a single one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from rulekit.data import Dataset
from rulekit.evaluation import curves
from rulekit.evaluation.curves import Band
from rulekit.evaluation.decision import Decision
from rulekit.evaluation.predictions import Predictions
from rulekit.presentation.document import Picture
from rulekit.presentation.plotting import COLOURS, GREY, name_lines, series_look, style
from rulekit.presentation.wording import listed
from rulekit.rules import Bell, Condition, Feature, FuzzySet, RuleSet, SoftRange
from rulekit.rules.phrases import mean_text, percent
from rulekit.rules.quoting import quoted

SIZE = 3.1, 2.7  # inches, of which two fit across A4 and one across a phone
# The gains are drawn at whole percents, so that no step shows one row.
SHARES = np.linspace(0, 1, 101)


def charts_of(held: Predictions, labels: Sequence[str], decision: Decision) -> list[Picture]:
    """The charts of held-out predictions, for the classes in `labels`."""
    if not held.classes:
        return [spread_chart(held)]
    bands = {label: curves.calibration(held, label) for label in labels}
    drawn = [bands_chart(bands), gains_chart(held, labels)]
    if len(labels) == 1 and (decision.threshold or len(held.classes) == 2):
        threshold, ratio = decision.threshold or 0.5, decision.cost_ratio or 1
        drawn.append(cost_chart(held, labels[0], threshold, ratio))
    return drawn


@style()
def bands_chart(bands: Mapping[str, list[Band]]) -> Picture:
    """The calibration curve of each class."""
    figure, axes = new_axes("probability that the model gave", "share that came true")
    labels = list(bands)
    reach = max(max(band.predicted, band.actual.high) for curve in bands.values() for band in curve)
    _draw_bands(axes, bands, 0, min(1, 1.1 * reach), whiskers=len(labels) == 1)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    whose = f" of {quoted(labels[0])}" if len(labels) == 1 else ""
    return Picture(
        _with_legend(figure, axes, labels),
        title="Can you take its probabilities at their word?",
        caption=f"Each dot is a group of rows with about the same probability{whose}. On the "
        "dotted line, what the model said came true just as often.",
    )


@style()
def gains_chart(held: Predictions, labels: Sequence[str]) -> Picture:
    """The cumulative gains curve of each class."""
    figure, axes = new_axes("share of rows, likeliest first", "share found")
    _diagonal(axes, 0, 1)
    each = {label: curves.gains(held, label, SHARES) for label in labels}
    drawn = {label: found for label, found in each.items() if found is not None}
    for place, found in enumerate(drawn.values()):
        axes.plot(SHARES, found, markevery=10, **_look(place))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    what = f"the rows that are {quoted(labels[0])}" if len(labels) == 1 else "each class"
    return Picture(
        _with_legend(figure, axes, list(drawn)),
        title="How many do you find by starting at the top?",
        caption=f"Go through the rows from the likeliest down: the curve shows how much of "
        f"{what} you have then found. The dotted line is picking at random.",
    )


@style()
def cost_chart(held: Predictions, label: str, threshold: float, ratio: float) -> Picture:
    """The cost at each threshold, where a miss costs `ratio` false alarms."""
    unit = "mistakes" if ratio == 1 else "cost"
    figure, axes = new_axes("probability from which you act", f"{unit} for every 100 rows")
    thresholds = np.union1d(SHARES, [threshold])
    costs = 100 * curves.costs(held, label, ratio, thresholds)
    chosen = costs[thresholds.searchsorted(threshold)]
    axes.plot(thresholds, costs, color=COLOURS[0], linewidth=1.4)
    axes.axvline(threshold, color=COLOURS[1], linewidth=1, linestyle="--")
    axes.plot(threshold, chosen, "o", color=COLOURS[1])
    side = 1 if threshold < 0.6 else -1
    axes.annotate(
        f"chosen: {percent(threshold)}",
        (threshold, 0),
        (4 * side, 4),
        textcoords="offset points",
        color=COLOURS[1],
        ha="left" if side > 0 else "right",
    )
    axes.set(xlim=(0, 1), ylim=(0, 1.05 * costs.max() or 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    price = "as much as a false alarm" if ratio == 1 else f"{ratio:.4g} false alarms"
    return Picture(
        figure,
        title="Where should you draw the line?",
        caption=f"Further left you act on more rows, and further right you miss more that are "
        f"{quoted(label)}. A miss costs {price}. Lower is better.",
    )


@style()
def spread_chart(held: Predictions) -> Picture:
    """Actual against predicted values of a numeric target."""
    figure, axes = new_axes("predicted", "actual")
    bands = curves.spread(held)
    ends = [end for band in bands for end in (band.predicted, *band.actual)]
    margin = 0.05 * np.ptp(ends) or 1
    _draw_bands(axes, {"": bands}, min(ends) - margin, max(ends) + margin, whiskers=True)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(4))
        axis.set_major_formatter(FuncFormatter(lambda value, _: mean_text(value)))
    return Picture(
        figure,
        title="How near do its predictions come?",
        caption="Each dot is the mean of a group of rows with about the same prediction, and its "
        "bar spans eight in ten of them. On the dotted line, the prediction is right on average.",
    )


def new_axes(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(SIZE, layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.grid()
    return figure, axes


def _diagonal(axes: Axes, low: float, high: float) -> None:
    axes.axline((low, low), (high, high), color=GREY, linewidth=0.9, linestyle=":")
    axes.set(xlim=(low, high), ylim=(low, high))


def _look(place: int) -> dict[str, Any]:
    return series_look(place) | {"clip_on": False, "gid": "series"}


def _draw_bands(
    axes: Axes, series: Mapping[str, list[Band]], low: float, high: float, *, whiskers: bool
) -> None:
    _diagonal(axes, low, high)
    for place, bands in enumerate(series.values()):
        predicted, actual = zip(*bands, strict=True)
        axes.plot(predicted, [estimate.value for estimate in actual], **_look(place))
        if whiskers:
            ends = [estimate.low for estimate in actual], [estimate.high for estimate in actual]
            axes.vlines(predicted, *ends, color=COLOURS[place], linewidth=1, alpha=0.5)


def _with_legend(figure: Figure, axes: Axes, labels: Sequence[str]) -> Figure:
    if len(labels) > 1:
        handles = [line for line in axes.lines if line.get_gid() == "series"]
        names = ["\n".join(name_lines(label, 14)[:3]) for label in labels]
        legend = figure.legend(handles, names, loc="outside lower center", ncols=2, fontsize=8)
        figure.set_figheight(SIZE[1] + legend.get_window_extent().height / figure.dpi)
    return figure


# Membership functions of a fuzzy or belief model

MOST_COLUMNS, MOST_CURVES = 12, 7
BARS = 20
# A lower bar could show a single row.
FEWEST_IN_A_BAR = 3


def membership_charts(rules: RuleSet, table: Dataset) -> list[Picture]:
    """A chart for each of the numeric columns that most rules use."""
    rules_with: dict[str, dict[Condition, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, rule in rules.numbered:
        for condition in rule.conditions:
            is_numeric = not rules.features_by_name[condition.feature].nominal
            if is_numeric and isinstance(condition, FuzzySet | Bell | SoftRange):
                rules_with[condition.feature][condition].append(number)
    names = sorted(rules_with, key=lambda name: -sum(map(len, rules_with[name].values())))[
        :MOST_COLUMNS
    ]
    charts = []
    for name in names:
        values = table.X[name].dropna().to_numpy()
        if len(values):
            charts.append(_membership_chart(rules.features_by_name[name], rules_with[name], values))
    return charts


@style()
def _membership_chart(
    feature: Feature, rules_with: dict[Condition, list[int]], values: np.ndarray
) -> Picture:
    """A column's commonest conditions, drawn over a histogram of its values.

    `rules_with` holds the numbers of the rules that have each condition.
    """
    low, high = np.quantile(values, [0.005, 0.995])
    margin = 0.05 * (high - low) or 1
    grid = np.linspace(low - margin, high + margin, 301)
    figure = Figure(SIZE, layout="constrained")
    title = "\n".join(name_lines(feature.name)[:2])
    axes = figure.add_subplot(xlabel=title, ylabel="degree", ylim=(0, 1.04), xlim=grid[[0, -1]])
    rows, edges = np.histogram(values, BARS, (grid[0], grid[-1]))
    axes.stairs(0.6 * rows * (rows >= FEWEST_IN_A_BAR) / rows.max(), edges, fill=True, color="#ddd")
    drawn = sorted(rules_with, key=lambda condition: -len(rules_with[condition]))[:MOST_CURVES]
    degrees = {condition: condition.degree(grid, feature) for condition in drawn}

    def place_in_legend(condition: Condition) -> float:
        """Named sets from left to right; others by rule, so that a rule keeps its colour."""
        if not isinstance(condition, FuzzySet):
            return rules_with[condition][0]
        curve = degrees[condition]
        return grid @ curve / (curve.sum() or 1)  # its centre of gravity

    for place, condition in enumerate(sorted(drawn, key=place_in_legend)):
        noun = "rules" if len(rules_with[condition]) > 1 else "rule"
        numbers = f"{noun} {listed(map(str, rules_with[condition]), 2)}"
        name = condition.label if isinstance(condition, FuzzySet) else numbers
        look = series_look(place)
        axes.plot(
            grid,
            degrees[condition],
            label=name_lines(name)[0],
            color=look["color"],
            linestyle=look["linestyle"],
        )
    axes.xaxis.set_major_locator(MaxNLocator(4))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: mean_text(value)))
    legend = figure.legend(loc="outside lower center", ncols=2, fontsize=8)
    figure.set_figheight(SIZE[1] - 0.7 + legend.get_window_extent().height / figure.dpi)
    caption = ""
    if len(rules_with) > len(drawn):
        caption = f"The {len(drawn)} commonest of its {len(rules_with)} conditions."
    return Picture(figure, title=f"Membership functions of {quoted(feature.name)}", caption=caption)
