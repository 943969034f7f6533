"""Figures of a run's scores: by data set, level, swept value and model size."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator

from rulekit.experiment.metrics import REJECTED, Metric
from rulekit.experiment.report.claims import UnderReading, Untestable, search_curve
from rulekit.experiment.report.level_sections import Study
from rulekit.experiment.report.notation import score_format, score_text, short_value
from rulekit.experiment.report.published_sections import SideBySide
from rulekit.experiment.report.score_sections import IN_TARGET_UNITS
from rulekit.experiment.results import Results, drawn_in_a_plane
from rulekit.presentation.document import Entry, Picture, ReportRow, ReportTable
from rulekit.presentation.plotting import (
    COLOURS,
    FONT_SIZE,
    GREY,
    INK,
    PAGE_WIDTH,
    legend_below,
    logarithmic,
    name_lines,
    panel_title,
    series_look,
    style,
)
from rulekit.presentation.wording import counted
from rulekit.stats import ranks
from rulekit.stats.table import complete_part

# Panels of curves, which sweeps, studies and searches share

MOST_PANELS = 20
MOST_PANELS_WITH_HEAT_MAPS = 8
MARKS_ON_A_CURVE = 6
# In inches, by the number of panels across.
_PANEL_HEIGHTS = {1: 3.2, 2: 2.4, 3: 1.9, 4: 1.55}


@dataclass(frozen=True)
class Panel:
    """By method: `curves`, each indexed by its x values as text, and `constants`."""

    title: str
    x_label: str
    curves: dict[str, pd.Series]
    constants: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class HeatMap:
    """The axes of `scores` are named after the parameters, and hold their values as text."""

    title: str
    scores: pd.DataFrame
    lower_is_better: bool
    score_format: str


def curve_pictures(
    panels: Sequence[Panel | HeatMap], methods: list[str], y_label: str, caption: str, file: str
) -> Iterator[Picture]:
    """The panels, in as many figures as they need.

    `methods` are all of the run's, so that each looks the same in every figure.
    """
    most = MOST_PANELS_WITH_HEAT_MAPS if _has_heat_map(panels) else MOST_PANELS
    for number, start in enumerate(range(0, len(panels), most), 1):
        shown = panels[start : start + most]
        extent = f" Panels {start + 1} to {start + len(shown)} of {len(panels)}."
        yield Picture(
            _figure(shown, methods, y_label),
            caption + extent if len(panels) > most else caption,
            f"{file}-{number}" if start else file,
        )


def _has_heat_map(panels: Sequence[Panel | HeatMap]) -> bool:
    return any(isinstance(panel, HeatMap) for panel in panels)


@style()
def _figure(panels: Sequence[Panel | HeatMap], methods: list[str], y_label: str) -> Figure:
    count = len(panels)
    has_heat_map = _has_heat_map(panels)
    if has_heat_map or count == 4:
        columns = min(count, 2)
    elif count <= 12:
        columns = min(count, 3)
    else:
        columns = 4
    rows = math.ceil(count / columns)
    height = rows * _PANEL_HEIGHTS[columns] + 0.1
    figure = Figure(figsize=(PAGE_WIDTH, height), layout="constrained")
    looks: dict[str, dict[str, Any]] = {}
    for place, panel in enumerate(panels):
        axes = figure.add_subplot(rows, columns, place + 1)
        panel_title(axes, panel.title, columns)
        if isinstance(panel, HeatMap):
            draw_heat_map(axes, panel, y_label, columns)
            continue
        looks |= _draw(axes, panel, methods)
        if has_heat_map:
            axes.set_ylabel(y_label)
        axes.set_xlabel(panel.x_label, labelpad=1)
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.grid(axis="y")
    if not has_heat_map:
        figure.supylabel(y_label, size=FONT_SIZE)
    if drawn := [method for method in methods if method in looks]:
        legend_below(figure, [Line2D([], [], **looks[method]) for method in drawn], drawn)
    return figure


def _draw(axes: Axes, panel: Panel, methods: list[str]) -> dict[str, dict[str, Any]]:
    """Draw a panel's curves, and return the look of each method that was drawn."""
    values = dict.fromkeys(x for curve in panel.curves.values() for x in curve.index)
    positions, looks = _lay_out(axes, list(values)), {}
    for method, scores in panel.curves.items():
        curve, place = scores.rename(positions).sort_index(), methods.index(method)
        # Each curve starts its marks elsewhere, so that equal curves don't hide one another.
        step = 1 if curve.isna().any() else max(len(curve) // MARKS_ON_A_CURVE, 1)
        looks[method] = series_look(place)
        axes.plot(curve.index, curve, label=method, markevery=(place % step, step), **looks[method])
    for method, constant in panel.constants.items():
        # A mark would read as a measurement at that value.
        looks[method] = series_look(methods.index(method)) | {"marker": ""}
        axes.axhline(constant, label=method, **looks[method])
    return looks


def _crowded(numbers: pd.Series) -> bool:
    """Whether a label at each would touch the next."""
    return bool(numbers.sort_values().diff().min() < (numbers.max() - numbers.min()) / 6)


def _lay_out(axes: Axes, values: list[str]) -> dict[str, float]:
    """Set up the x axis, and give each value's place on it."""
    numbers = pd.to_numeric(pd.Series(values), errors="coerce").astype(float)
    if not np.isfinite(numbers).all():
        step = math.ceil(len(values) / 12)
        labels = ["\n".join(name_lines(value, 10)) for value in values[::step]]
        slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(0, len(values), step), labels, **slant)
        return {value: place for place, value in enumerate(values)}
    spans_decades = numbers.min() > 0 and numbers.max() >= 100 * numbers.min()
    if spans_decades and numbers.median() < numbers.max() / 4:
        logarithmic(axes.xaxis, numbers.max() / numbers.min())
    elif len(values) <= MARKS_ON_A_CURVE and not _crowded(numbers):
        axes.set_xticks(numbers, [f"{number:g}" for number in numbers])
    else:
        whole = bool((numbers % 1 == 0).all())
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=whole, steps=[1, 2, 5, 10]))
    return dict(zip(values, numbers, strict=True))


# Heat maps, for sweeps of two parameters

MOST_TICKS = 8
MOST_ROWS_WITH_FIGURES = 8
LETTERS_PER_INCH = 14


def draw_heat_map(axes: Axes, panel: HeatMap, heading: str, columns: int) -> None:
    """Draw one panel of a figure that is `columns` panels wide. Cells show scores that fit."""
    scores = panel.scores.to_numpy(float)
    colours = colormaps["Blues_r" if panel.lower_is_better else "Blues"]
    image = axes.imshow(
        scores,
        cmap=colours.with_extremes(bad="#cccccc"),
        origin="lower",
        aspect="auto",
        interpolation="none",
    )
    letters = (PAGE_WIDTH / columns - 1.2) * LETTERS_PER_INCH
    _label(axes.xaxis, panel.scores.columns, letters)
    _label(axes.yaxis, panel.scores.index, math.inf)
    if np.isnan(scores).all():
        return
    axes.figure.colorbar(image, ax=axes, label=heading, pad=0.02)
    texts = {place: score_text(x, panel.score_format) for place, x in np.ndenumerate(scores)}
    fits_across = (max(map(len, texts.values())) + 1) * scores.shape[1] <= letters
    if fits_across and len(scores) <= MOST_ROWS_WITH_FIGURES:
        is_dark = image.to_rgba(scores)[..., :3].mean(axis=2) < 0.55
        for (row, column), text in texts.items():
            colour = "white" if is_dark[row, column] else INK
            axes.text(column, row, text, ha="center", va="center", size=FONT_SIZE - 2, c=colour)
    # Of equal scores, the first in sweeps.csv, where the rows' parameter changes fastest.
    pick = np.nanargmin if panel.lower_is_better else np.nanargmax
    column, row = divmod(int(pick(scores.T)), len(scores))
    corner = column - 0.5, row - 0.5
    axes.add_patch(
        Rectangle(corner, 1, 1, fill=False, ec=COLOURS[4], lw=2, clip_on=False, zorder=3)
    )


def _label(axis: Axis, values: pd.Index, letters: float) -> None:
    """Label an axis, slanted if the labels side by side would be longer than `letters`."""
    step = math.ceil(len(values) / MOST_TICKS)
    labels = ["\n".join(name_lines(short_value(value), 12)) for value in values[::step]]
    axis.set_ticks(range(0, len(values), step), labels)
    axis.set_label_text(str(values.name))
    if (max(map(len, labels)) + 1) * len(labels) > letters:
        for label in axis.get_ticklabels():
            label.set(rotation=40, ha="right", rotation_mode="anchor")


# Sweeps


def sweep_figure(results: Results) -> Figure | None:
    """The first of `sweep_pictures`, which is the only one unless there are very many panels."""
    return next((picture.figure for picture in sweep_pictures(results, results.metric)), None)


def sweep_pictures(results: Results, metric: str) -> Iterator[Picture]:
    """For each data set, curves over one swept parameter and heat maps over two.

    A method without a sweep is a flat line. Yields nothing if no method has one.
    """
    results = UnderReading(results)  # a reading's stand-ins would crowd the paper's curves
    if results.sweeps is None or not results.swept:
        return
    unswept = results.scores(metric).drop(columns=list(results.swept))
    lines = results.sweeps.fillna({"value": "", "value2": ""})
    is_pair = lines.reindex(columns=["parameter2"])["parameter2"].notna()
    info = results.metric_info(metric)
    maps = [
        _heat_map(f"{dataset}: {method}", grid, metric, info)
        for (dataset, method), grid in lines[is_pair].groupby(["dataset", "method"], sort=False)
    ]
    points, panels = lines[~is_pair].set_index("value"), []
    for parameter in dict.fromkeys(points["parameter"]):
        for dataset in results.datasets:
            of_panel = points[(points["parameter"] == parameter) & (points["dataset"] == dataset)]
            curves = dict(list(of_panel.groupby("method", sort=False)[metric]))
            panels.append(Panel(dataset, parameter, curves, dict(unswept.loc[dataset].dropna())))
    caption = f"{info.heading} at each value."
    if panels and not unswept.empty:
        caption += " A line without marks is a method that is not swept."
    if maps:
        caption += (
            " Each heat map has its own scale, on which darker is better. Its best pair is framed, "
            "and is picked on the test folds."
        )
    yield from curve_pictures([*maps, *panels], results.methods, info.heading, caption, "sweeps")


def _heat_map(title: str, lines: pd.DataFrame, metric: str, info: Metric) -> HeatMap:
    """The values keep the config's order, as the lines have it."""
    scores = lines.pivot_table(metric, "value2", "value", dropna=False).reindex(
        index=lines["value2"].unique(), columns=lines["value"].unique()
    )
    first = lines.iloc[0]
    scores = scores.rename_axis(index=first["parameter2"], columns=first["parameter"])
    return HeatMap(title, scores, info.lower_is_better, score_format(metric, lines[metric]))


# Studies


def level_pictures(study: Study) -> Iterator[Picture]:
    """Score against level: the means if there are any, and then a panel for each data set.

    Whichever comes first has the file name "levels".
    """

    def panel(title: str, by_level: pd.DataFrame) -> Panel:
        curves = by_level.dropna(how="all").rename(columns=str)
        return Panel(title, study.title, dict(curves.iterrows()))

    results, file = study.results, "levels"
    caption = f"{study.heading} at each level of {study.title.lower()}."
    if study.has_means and len(results.datasets) > 1:
        means, of_means = [panel("", study.means)], f"{caption} {study.extent}."
        yield from curve_pictures(means, results.methods, study.heading, of_means, file)
        file = "levels-by-dataset"
    panels = [
        panel(
            name, pd.DataFrame({level: scores.loc[name] for level, scores in study.scores.items()})
        )
        for name in results.datasets
    ]
    yield from curve_pictures(panels, results.methods, study.heading, caption, file)


# Accuracy against the share of rows rejected


def rejection_pictures(results: Results) -> Iterator[Picture]:
    """Means over the data sets that all drawn methods have. Methods with one curve share a line."""
    if (table := results.rejection) is None:
        return
    table = table[table["method"].isin(UnderReading(results).methods)]
    table = table[table.groupby("dataset")["method"].transform("size") == table["method"].nunique()]
    if table.empty:
        return
    means = table.groupby("method", sort=False)[list(REJECTED)].mean()
    means = means.rename(columns={name: f"{100 * share:g}" for name, share in REJECTED.items()})
    panel = Panel("", "Rows rejected (%)", dict(means.drop_duplicates().iterrows()))
    caption = (
        "Accuracy on the rows that are kept, when the least sure are rejected first. "
        f"Means over the folds of {counted(table['dataset'].nunique(), 'data set')}."
    )
    if means.duplicated().any():
        caption += " Of methods with the same curve, only the first is drawn."
    yield from curve_pictures([panel], results.methods, "Accuracy (%)", caption, "rejection")


# Score against the number of rules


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
    """Each method's score and size. None unless there are two methods, and one has rules."""
    scores, _ = complete_part(results.scores(metric))
    rules = results.sizes().loc[scores.index, scores.columns].mean(skipna=False).dropna()
    if rules.empty or len(scores.columns) < 2:
        return None
    info, datasets = results.metric_info(metric), len(scores)
    counts_leaves = results.scores("rules")[rules.index].isna().all().any()
    unit = "rules or leaves" if counts_leaves else "rules"
    if metric in IN_TARGET_UNITS and datasets > 1:
        places = ranks(scores, info.lower_is_better).mean()
        return TradeOff(
            heading=f"Rank by {info.title}",
            style=".3f",
            lower_is_better=True,
            scores=places,
            rules=rules,
            datasets=datasets,
            unit=unit,
        )
    means = scores.mean()
    style = score_format(metric, means)
    return TradeOff(info.heading, style, info.lower_is_better, means, rules, datasets, unit)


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
    if trade.datasets > 1:
        caption += f" Means over {trade.datasets} data sets."
    return ReportTable(["method", trade.unit, trade.heading], rows, caption=caption, file="size")


@style()
def size_figure(trade: TradeOff, methods: list[str]) -> Figure:
    """Score against size. `methods` are all of the run's, so that each keeps its look."""
    figure = Figure(figsize=(PAGE_WIDTH, 3.1), layout="constrained")
    without_rules = [method for method in trade.scores.index if method not in trade.rules]
    if without_rules:
        ratios = [1, 0.1 + 0.02 * len(without_rules)]
        axes, aside = figure.subplots(1, 2, sharey=True, width_ratios=ratios)
        aside.set(xticks=[], xlim=(-1, len(without_rules)), xlabel="No rules")
        aside.grid(axis="y")
    else:
        axes = aside = figure.subplots()
    handles = []
    for method, score in trade.scores.items():
        look = series_look(methods.index(method)) | {"linestyle": "", "markersize": 7, "zorder": 3}
        if method in without_rules:
            handles += aside.plot(without_rules.index(method), score, **look)
        else:
            handles += axes.plot(trade.rules[method], score, label=method, **look)
    _scale(axes, trade.rules)
    axes.set_xlabel(trade.unit.capitalize())
    axes.set_ylabel(
        f"{trade.heading} (lower is better)" if trade.lower_is_better else trade.heading
    )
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


# Measured against published figures


@style()
def published_figure(pair: SideBySide) -> Figure:
    """A panel for each method, with a dot for each data set."""
    methods = list(pair.published)
    columns = min(len(methods), 3 if len(methods) <= 9 else 4)
    rows = math.ceil(len(methods) / columns)
    side = PAGE_WIDTH / max(columns, 2.2)
    figure = Figure(figsize=(columns * side, rows * side * 0.92 + 0.35), layout="constrained")
    figures = pd.concat([pair.published, pair.measured]).stack()
    low, high = figures.min(), figures.max()
    margin = 0.05 * (high - low) or 1
    spans_decades = not pair.metric_info.percent and 0 < 50 * low < high
    limits = (low / 1.4, high * 1.4) if spans_decades else (low - margin, high + margin)
    for place, method in enumerate(methods):
        axes = figure.add_subplot(rows, columns, place + 1, xlim=limits, ylim=limits, aspect=1)
        axes.plot(limits, limits, color=GREY, linewidth=0.7)
        points = pair.published[method], pair.measured[method]
        axes.scatter(*points, s=16, color=COLOURS[0], edgecolor="white", linewidth=0.4, zorder=3)
        panel_title(axes, method, columns)
        for axis in (axes.xaxis, axes.yaxis):
            if spans_decades:
                logarithmic(axis, high / low)
            else:
                axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    figure.supxlabel("\n".join(name_lines(f"Published ({pair.title})", 45)), size=FONT_SIZE)
    figure.supylabel("Measured here", size=FONT_SIZE)
    return figure


# A paper's own figures: bar charts, its data, and the steps of a search

# They keep the bars apart in greyscale.
_HATCHES = ("", "////", "....", "\\\\\\\\", "xxxx")
_MOST_UPRIGHT_NAMES = 7


def bar_pictures(results: Results) -> Iterator[Picture]:
    """The paper's bar charts: one metric, with a bar for each method on each data set."""
    drawn: Counter[str] = Counter()
    for chart in results.config.published.figures if results.config.published else ():
        if (metric := str(chart.metric)) not in results.metrics:
            continue
        scores = results.scores(metric)
        scores = scores[chart.methods] if chart.methods else scores.drop(columns=results.extras)
        heading = results.metric_info(metric).heading
        caption = f"{heading} of each method on each data set, as in the paper's {chart.name}."
        drawn[metric] += 1
        file = f"{metric}-bars-{drawn[metric]}" if drawn[metric] > 1 else f"{metric}-bars"
        yield Picture(bar_figure(scores, heading), caption, file)


@style()
def bar_figure(scores: pd.DataFrame, heading: str) -> Figure:
    figure = Figure(figsize=(PAGE_WIDTH, 2.8), layout="constrained")
    axes = figure.add_subplot(ylabel=heading)
    places, width = np.arange(len(scores)), 0.8 / scores.shape[1]
    bars = [
        axes.bar(
            places - 0.4 + (place + 0.5) * width,
            scores[method],
            width,
            color=COLOURS[place % len(COLOURS)],
            hatch=_HATCHES[place % len(_HATCHES)],
            edgecolor="white",
            linewidth=0.4,
        )
        for place, method in enumerate(scores)
    ]
    names = ["\n".join(name_lines(name, 14)) for name in scores.index]
    axes.set_xticks(places, names, rotation=90 if len(names) > _MOST_UPRIGHT_NAMES else 0)
    axes.grid(axis="y")
    legend_below(figure, [series[0] for series in bars], list(scores))
    return figure


@style()
def data_picture(results: Results) -> Picture | None:
    """The rows of a data set with two features, by class."""
    if (dataset := drawn_in_a_plane(results)) is None:
        return None
    figure = Figure(figsize=(0.65 * PAGE_WIDTH, 3.2), layout="constrained")
    x, y = dataset.X.columns
    axes = figure.add_subplot(xlabel=x, ylabel=y, aspect=1)
    for place, (label, rows) in enumerate(dataset.X.groupby(dataset.y, observed=True)):
        look = series_look(place)
        look.update(linestyle="", markersize=3)
        axes.plot(rows[x], rows[y], label=label, **look)
    figure.legend(title=dataset.y.name, loc="outside right center")
    return Picture(figure, f"The {len(dataset.y):,} rows of {dataset.name}, by class.", "data")


def search_pictures(results: Results) -> Iterator[Picture]:
    """A panel for each data set and column of search.csv that a claim is about."""
    claims = results.config.published.claims if results.config.published else []
    panels: dict[tuple[str, str], Panel] = {}
    for claim in claims:
        if not (column := claim.search):
            continue
        for dataset in claim.datasets or results.datasets:
            for method in claim.methods:
                with suppress(Untestable):
                    curve = search_curve(results, column, dataset, method)
                    title = f"{column}, {dataset}" if len(results.datasets) > 1 else column
                    empty = Panel(title, str(curve.index.name), {})
                    panels.setdefault((dataset, column), empty).curves[method] = curve.rename(str)
    caption = "What the methods record at each step of their search, as means over the folds."
    return curve_pictures(list(panels.values()), results.methods, "", caption, "search")
