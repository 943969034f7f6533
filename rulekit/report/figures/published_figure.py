"""Measured against published figures, with a panel for each method and a dot for each data set."""

import math

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rulekit.report.figures.plotting import (
    COLOURS,
    FONT_SIZE,
    GREY,
    PAGE_WIDTH,
    logarithmic,
    name_lines,
    panel_title,
    style,
)
from rulekit.report.sections.published_sections import SideBySide


@style()
def published_figure(pair: SideBySide) -> Figure:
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
