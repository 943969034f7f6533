"""A panel of scores over two swept parameters."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Rectangle

from rulekit.report.figures.plotting import COLOURS, FONT_SIZE, INK, PAGE_WIDTH, name_lines
from rulekit.report.notation import score_text, short_value

MOST_TICKS = 8
MOST_ROWS_WITH_FIGURES = 8
LETTERS_PER_INCH = 14


@dataclass(frozen=True)
class HeatMap:
    """The axes of `scores` are named after the parameters, and hold their values as text."""

    title: str
    scores: pd.DataFrame
    lower_is_better: bool
    score_format: str


def draw_heat_map(axes: Axes, panel: HeatMap, heading: str, columns: int) -> None:
    """In a figure with so many `columns` of panels. The cells show their scores, if those fit."""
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
    """The labels slant if, side by side, they would take more than so many `letters`."""
    step = math.ceil(len(values) / MOST_TICKS)
    labels = ["\n".join(name_lines(short_value(value), 12)) for value in values[::step]]
    axis.set_ticks(range(0, len(values), step), labels)
    axis.set_label_text(str(values.name))
    if (max(map(len, labels)) + 1) * len(labels) > letters:
        for label in axis.get_ticklabels():
            label.set(rotation=40, ha="right", rotation_mode="anchor")
