"""Figures of curves, one for each method in each panel: what sweeps, studies and searches share."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from rulekit.report.figures.heat_map import HeatMap, draw_heat_map
from rulekit.report.figures.plotting import (
    FONT_SIZE,
    PAGE_WIDTH,
    legend_below,
    logarithmic,
    name_lines,
    panel_title,
    series_look,
    style,
)
from rulekit.report.sections.document import Picture

MOST_PANELS = 20
MOST_PANELS_WITH_HEAT_MAPS = 8
MARKS_ON_A_CURVE = 6


@dataclass(frozen=True)
class Panel:
    """By method: `curves`, each indexed by its x values as text, and `constants`."""

    title: str
    x_label: str
    curves: dict[str, pd.Series]
    constants: dict[str, float] = field(default_factory=dict)


def curve_pictures(
    panels: Sequence[Panel | HeatMap], methods: list[str], y_label: str, caption: str, file: str
) -> Iterator[Picture]:
    """`methods` are all of the run's, so that each looks the same in every figure."""
    most = MOST_PANELS_WITH_HEAT_MAPS if _has_heat_map(panels) else MOST_PANELS
    for number, start in enumerate(range(0, len(panels), most), 1):
        shown = panels[start : start + most]
        extent = f" Panels {start + 1} to {start + len(shown)} of {len(panels)}."
        yield Picture(
            _figure(shown, methods, y_label),
            caption + extent * (len(panels) > most),
            f"{file}-{number}" if start else file,
        )


def _has_heat_map(panels: Sequence[Panel | HeatMap]) -> bool:
    return any(isinstance(panel, HeatMap) for panel in panels)


@style()
def _figure(panels: Sequence[Panel | HeatMap], methods: list[str], y_label: str) -> Figure:
    count = len(panels)
    columns = 2 if count == 4 else count if count < 4 else 3 if count <= 12 else 4
    if has_heat_map := _has_heat_map(panels):
        columns = min(count, 2)
    rows = math.ceil(count / columns)
    height = rows * (3.2, 2.4, 1.9, 1.55)[columns - 1] + 0.1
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
    """Returns the look of each method that it drew."""
    values = dict.fromkeys(x for curve in panel.curves.values() for x in curve.index)
    positions, looks = _lay_out(axes, list(values)), {}
    for method, own in panel.curves.items():
        curve, place = own.rename(positions).sort_index(), methods.index(method)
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
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=whole, steps=[1, 2, 5, 10]))
    return dict(zip(values, numbers, strict=True))
