"""The posteriors of a Bayesian test, with a panel for each pair (Benavoli and others 2017)."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator
from scipy import special

from rulekit.report.figures.plotting import (
    COLOURS,
    FONT_SIZE,
    GREY,
    PAGE_WIDTH,
    panel_title,
    style,
)
from rulekit.report.notation import format_chance
from rulekit.report.sections.document import Picture
from rulekit.report.sections.further_sections import bayesian_title
from rulekit.stats import Comparison
from rulekit.stats.bayesian import MOST_PAIRS_DRAWN, Chances, CorrelatedTChances, SignedRankChances

# Of the triangle: better, equivalent and worse.
_CORNERS = np.array([(1, 0), (0.5, math.sqrt(3) / 2), (0, 0)])
_ERRORS_SHOWN = 4.5
_READINGS = {
    "signed_rank": "Each dot is a draw from the posterior, and lies nearest the corner that it "
    "finds likeliest.",
    "correlated_t": "The curve is the posterior of the first method's lead, and the band is the "
    "rope.",
}


def can_be_drawn(comparison: Comparison) -> bool:
    return comparison.bayesian is not None and len(comparison.bayesian.pairs) <= MOST_PAIRS_DRAWN


@style()
def bayesian_picture(comparison: Comparison) -> Picture:
    test = comparison.bayesian
    assert test
    columns = min(len(test.pairs), 3 if len(test.pairs) <= 9 else 4)
    rows, side = math.ceil(len(test.pairs) / columns), PAGE_WIDTH / max(columns, 2)
    figure = Figure(
        figsize=(columns * side, rows * (0.7 * side + 0.65)),
        layout=ConstrainedLayoutEngine(wspace=0.08),
    )
    for place, pair in enumerate(test.pairs):
        axes = figure.add_subplot(rows, columns, place + 1)
        panel_title(axes, f"{pair.a} against {pair.b}", columns)
        if isinstance(pair, SignedRankChances):
            _draw_triangle(axes, pair)
        elif isinstance(pair, CorrelatedTChances):
            _draw_density(axes, pair, test.rope)
    caption = (
        f"{bayesian_title(comparison)}: the chances that the first method is better, equivalent "
        f"or worse. {_READINGS[test.test]}"
    )
    return Picture(figure, caption, "bayesian")


def _labels(pair: Chances) -> list[str]:
    chances = {"better": pair.p_better, "equivalent": pair.p_equivalent, "worse": pair.p_worse}
    return [f"{outcome}\n{format_chance(chance)}" for outcome, chance in chances.items()]


def _draw_triangle(axes: Axes, pair: SignedRankChances) -> None:
    axes.set(xlim=(-0.04, 1.04), ylim=(-0.24, 1.1), aspect=1)
    axes.set_axis_off()
    x, y = (pair.draws @ _CORNERS).T
    axes.plot(x, y, "o", color=COLOURS[0], alpha=0.25, markersize=1.6, markeredgewidth=0)
    axes.fill(*_CORNERS.T, fill=False, edgecolor=GREY, linewidth=0.8)
    for middle in (_CORNERS + np.roll(_CORNERS, 1, axis=0)) / 2:
        axes.plot(*zip(middle, _CORNERS.mean(axis=0), strict=True), color=GREY, linewidth=0.6)
    sides = [("right", "top", -0.03), ("center", "bottom", 0.02), ("left", "top", -0.03)]
    for (x, y), label, (across, up, gap) in zip(_CORNERS, _labels(pair), sides, strict=True):
        axes.text(x, y + gap, label, ha=across, va=up, size=FONT_SIZE - 1)


def _draw_density(axes: Axes, pair: CorrelatedTChances, rope: float) -> None:
    axes.axvspan(-rope, rope, facecolor="#e3e3e3", edgecolor=GREY, linewidth=0.6, ymax=0.76)
    if pair.scale:
        t = np.linspace(-_ERRORS_SHOWN, _ERRORS_SHOWN, 121)
        density = np.gradient(special.stdtr(pair.df, t))
        x, y = pair.mean_lead + pair.scale * t, density / density.max()
        axes.fill_between(x, y, color=COLOURS[0], alpha=0.2, linewidth=0)
    else:
        x, y = np.full(2, pair.mean_lead), np.arange(2)
    axes.plot(x, y, color=COLOURS[0], linewidth=1.2, label="posterior")
    reach = 1.08 * max(np.abs(x).max(), rope) or 1
    axes.set(xlim=(-reach, reach), ylim=(0, 1.4), yticks=[], xlabel="Lead")
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    for x_share, side, label in zip(
        (1, 0.5, 0), ("right", "center", "left"), _labels(pair), strict=True
    ):
        axes.text(
            x_share, 1, label, ha=side, va="top", size=FONT_SIZE - 1, transform=axes.transAxes
        )
