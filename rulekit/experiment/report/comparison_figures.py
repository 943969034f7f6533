"""Figures of the statistical tests: the critical-difference diagram and Bayesian posteriors."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox
from scipy import special

from rulekit.errors import InputError, suggest
from rulekit.experiment.report.notation import format_chance, stated_p
from rulekit.experiment.report.stats_sections import bayesian_title
from rulekit.experiment.report.verdict import TEST_NAMES, direction, extent
from rulekit.presentation.document import Folded, Part, Picture
from rulekit.presentation.plotting import (
    COLOURS,
    FONT_SIZE,
    GREY,
    INK,
    PAGE_WIDTH,
    name_lines,
    panel_title,
    style,
)
from rulekit.presentation.wording import joined
from rulekit.stats import Comparison
from rulekit.stats.bayesian import MOST_PAIRS_DRAWN, Chances, CorrelatedTChances, SignedRankChances
from rulekit.stats.multiplicity import Cliques


def comparison_picture(comparison: Comparison, test: str | None = None) -> Picture:
    """One test's picture: by default the Bayesian one if asked for, else that of the verdict."""
    if test != "bayesian" and (test or comparison.rope is None):
        return Picture(cd_diagram(comparison, test), cd_caption(comparison, test), "cd")
    if comparison.rope is None:
        raise InputError("the Bayesian test needs a rope; add --rope, such as --rope 1.")
    if comparison.bayesian is None:
        need = "2 methods, and 2 data sets or the folds of one"
        raise InputError(f"the Bayesian test needs at least {need}.")
    if not can_be_drawn(comparison):
        limit = f"up to {MOST_PAIRS_DRAWN} pairs"
        raise InputError(
            f"the Bayesian test is drawn for {limit}; name a control, or fewer methods."
        )
    return bayesian_picture(comparison)


def diagram_parts(comparison: Comparison) -> Iterator[Part]:
    """The critical-difference diagram behind the verdict, and the others folded."""
    for place, test in enumerate(diagram_tests(comparison)):
        name = f"cd-{test.replace('_', '-')}" if place else "cd"
        picture = Picture(cd_diagram(comparison, test), cd_caption(comparison, test), name)
        yield Folded(f"The diagram of the {TEST_NAMES[test]}", [picture]) if place else picture


# The critical-difference diagram (Demšar 2006)

LINE = 0.155  # inches, like the next three
BAR_SPACING = 0.09
OVERHANG = 0.035
MARGIN = 0.08
RULER_HEIGHT = -0.36


def diagram_tests(comparison: Comparison) -> tuple[str, ...]:
    """The tests that can be drawn, the one behind the verdict first. Maybe empty."""
    if comparison.nemenyi is None:
        return ()
    if len(comparison.methods) == 2:
        return ("wilcoxon",)
    if comparison.control is None:
        return ("nemenyi", "wilcoxon")
    return ("bonferroni_dunn", "nemenyi", "wilcoxon")


@style()
def cd_diagram(comparison: Comparison, test: str | None = None) -> Figure:
    """Draw one of `diagram_tests(comparison)`: by default, the test that gives the verdict.

    The x coordinate is the mean rank. The y coordinate counts inches down from the axis, so that
    text and spacing keep their size however many methods there are.
    """
    test = _chosen_test(comparison, test)
    k = len(comparison.methods)
    inches_per_rank = min(2.6 + 0.15 * k, 4.4) / (k - 1)
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    axes.set(
        xlim=(1, 1 + figure.get_figwidth() / inches_per_rank), ylim=(figure.get_figheight(), 0)
    )

    _draw_axis(axes, k)
    if test == "nemenyi":
        _draw_ruler(axes, comparison)
    elif test == "bonferroni_dunn" and not comparison.nothing_shown:
        _draw_interval(axes, comparison)
    depth = _draw_bars(axes, comparison, _cliques(comparison, test), OVERHANG / inches_per_rank)
    control = comparison.control if test == "bonferroni_dunn" else None
    _draw_methods(axes, comparison, control, depth + 0.1, 0.12 / inches_per_rank)
    _fit_to_content(figure, axes)
    return figure


def _chosen_test(comparison: Comparison, test: str | None) -> str:
    tests = diagram_tests(comparison)
    if not tests:
        raise InputError(
            "a critical-difference diagram needs at least 2 methods on 2 data sets, "
            f"not {extent(comparison)}."
        )
    if test is None or test in tests:
        return test or tests[0]
    if test not in ("bonferroni_dunn", "nemenyi"):
        raise InputError(f"no diagram for the test {test!r}; {suggest(test, tests)}")
    need = "3 or more methods" if len(comparison.methods) == 2 else "a control"
    raise InputError(f"the diagram of the {TEST_NAMES[test]} needs {need}.")


def _cliques(comparison: Comparison, test: str) -> Cliques:
    assert comparison.nemenyi and comparison.wilcoxon_all_pairs
    if test == "bonferroni_dunn":
        return (comparison.order,) if comparison.nothing_shown else ()
    return (comparison.nemenyi if test == "nemenyi" else comparison.wilcoxon_all_pairs).cliques


def _line(axes: Axes, x: Sequence[float], y: Sequence[float], **look: Any) -> None:
    axes.add_line(Line2D(x, y, **{"color": INK, "linewidth": 0.9, "clip_on": False, **look}))


def _draw_axis(axes: Axes, k: int) -> None:
    _line(axes, [1, k], [0, 0])
    step = 1 if k <= 20 else 5 * math.ceil(k / 75)
    for rank in range(1, k + 1):
        numbered = rank in (1, k) or (rank % step == 0 and k - rank >= step / 2)
        _line(axes, [rank, rank], [0, -0.06 if numbered else -0.03])
        if numbered:
            axes.text(rank, -0.08, str(rank), ha="center", va="bottom", size=FONT_SIZE - 1)
    words: dict[str, Any] = {"textcoords": "offset points", "va": "center", "color": GREY}
    axes.annotate("← better", (1, 0), (-10, 2), ha="right", annotation_clip=False, **words)
    axes.annotate("mean rank", (k, 0), (10, 2), ha="left", annotation_clip=False, **words)


def _draw_ruler(axes: Axes, comparison: Comparison) -> None:
    assert comparison.nemenyi
    length = comparison.nemenyi.critical_difference
    _line(axes, [1, 1 + length], [RULER_HEIGHT] * 2, marker="|", markersize=6, label="ruler")
    axes.text(1 + length / 2, RULER_HEIGHT - 0.06, f"CD = {length:.3f}", ha="center", va="bottom")


def _draw_interval(axes: Axes, comparison: Comparison) -> None:
    assert comparison.bonferroni_dunn
    test, k = comparison.bonferroni_dunn, len(comparison.methods)
    centre, reach = comparison.average_ranks[test.control], test.critical_difference
    ends = [max(centre - reach, 1), min(centre + reach, k)]
    colour = COLOURS[0]
    _line(axes, ends, [RULER_HEIGHT] * 2, color=colour, linewidth=2, label="interval")
    _line(axes, [centre], [RULER_HEIGHT], color=colour, marker="o", markersize=5)
    for end in (centre - reach, centre + reach):
        if 1 <= end <= k:
            _line(axes, [end], [RULER_HEIGHT], color=colour, marker="|", markersize=8)
    axes.fill_between(ends, RULER_HEIGHT, 0, color=colour, alpha=0.13, linewidth=0, clip_on=False)
    label = f"control ± CD, with CD = {reach:.3f}"
    axes.text(sum(ends) / 2, RULER_HEIGHT - 0.07, label, ha="center", va="bottom")


def _draw_bars(axes: Axes, comparison: Comparison, cliques: Cliques, overhang: float) -> float:
    """Put each bar on the first level where it touches no other. Returns the depth reached."""
    level_ends: list[float] = []
    for clique in cliques:
        members = [comparison.average_ranks[method] for method in clique]
        start, end = members[0] - overhang, members[-1] + overhang
        free = (level for level, taken in enumerate(level_ends) if taken + 2 * overhang < start)
        level = next(free, len(level_ends))
        level_ends[level : level + 1] = [end]
        y = 0.03 + BAR_SPACING * (level + 1)
        look = {"color": COLOURS[0], "linewidth": 3.4, "solid_capstyle": "butt", "zorder": 3}
        _line(axes, [start, end], [y, y], label="clique", **look)
        # The overhang may touch a close neighbour's line, so dots mark the members.
        dots = {"color": "white", "marker": "o", "markersize": 1, "linestyle": "", "zorder": 4}
        _line(axes, members, [y] * len(members), **dots)
    return 0.03 + BAR_SPACING * len(level_ends)


def _draw_methods(
    axes: Axes, comparison: Comparison, control: str | None, top: float, gap: float
) -> None:
    """The better half on the left, the rest on the right."""
    order = comparison.order
    half = math.ceil(len(order) / 2)
    sides = [(order[:half], 1 - gap, "right"), (order[: half - 1 : -1], len(order) + gap, "left")]
    for methods, edge, align in sides:
        depth = top
        for method in methods:
            rank = comparison.average_ranks[method]
            lines = name_lines(method)
            lines[-1] += f" ({rank:.3f})"
            y = depth + LINE * len(lines) / 2
            _line(axes, [rank, rank, edge], [0, y, y], color=GREY, linewidth=0.8)
            _line(axes, [rank], [0], marker="o", markersize=2.5)
            x = edge + (gap if align == "left" else -gap) / 3
            weight = "bold" if method == control else "normal"
            axes.text(x, y, "\n".join(lines), ha=align, va="center", weight=weight, label="method")
            depth += LINE * len(lines) + 0.05


def cd_caption(comparison: Comparison, test: str | None = None) -> str:
    test = _chosen_test(comparison, test)
    name = TEST_NAMES[test]
    if test == "bonferroni_dunn":
        name += f" against {comparison.control}"
    elif test == "wilcoxon" and len(comparison.methods) > 2:
        name += ", Holm-adjusted over all pairs"
    left_out = len(comparison.left_out.datasets)
    size = f"N = {len(comparison.datasets)} data sets"
    if left_out:
        size += f" ({left_out} left out)"
    return (
        f"Mean ranks by the {name}, at α = {comparison.alpha:g}. "
        f"{size}; {direction(comparison)}. {_how_to_read(comparison, test)}"
    )


def _how_to_read(comparison: Comparison, test: str) -> str:
    assert comparison.iman_davenport and comparison.wilcoxon_all_pairs
    if comparison.nothing_shown:
        p_value = stated_p(comparison.iman_davenport.p_value)
        return f"No difference was shown (Iman-Davenport {p_value})."
    if test == "bonferroni_dunn":
        assert comparison.bonferroni_dunn
        outside = [m for m in comparison.order if m in comparison.bonferroni_dunn.different]
        if not outside:
            return "No method lies outside the interval, so none was shown to differ."
        return f"Outside the interval, and so different from the control: {joined(outside)}."
    cliques = _cliques(comparison, test)
    reading = "A bar joins methods that were not shown to differ."
    if not cliques:
        reading = "There is no bar, since neighbours in rank differ."
    if test == "wilcoxon" and (unjoined := _unjoined(comparison)):
        reading += f" Not shown to differ, though no bar joins them: {'; '.join(unjoined)}."
    return reading


def _unjoined(comparison: Comparison) -> list[str]:
    """The pairs that Wilcoxon's test does not separate, and yet no bar joins.

    Such pairs need not be neighbours in rank, so bars cannot show them all.
    """
    assert comparison.wilcoxon_all_pairs
    test = comparison.wilcoxon_all_pairs
    shown = {frozenset(pair) for pair in test.different}
    shown |= {frozenset(pair) for clique in test.cliques for pair in combinations(clique, 2)}
    return [
        joined(pair) for pair in combinations(comparison.order, 2) if frozenset(pair) not in shown
    ]


def _fit_to_content(figure: Figure, axes: Axes) -> None:
    """Resize the figure and the axes' limits together, which keeps the scale."""
    drawn = [artist.get_window_extent() for artist in (*axes.lines, *axes.texts)]
    box = Bbox.union(drawn).padded(MARGIN * figure.dpi)
    (left, bottom), (right, top) = axes.transData.inverted().transform(box.get_points())
    axes.set(xlim=(left, right), ylim=(bottom, top))
    figure.set_size_inches(box.width / figure.dpi, box.height / figure.dpi)


# The posteriors of a Bayesian test, with a panel for each pair (Benavoli and others 2017)

# Of the triangle: better, equivalent and worse.
_CORNERS = np.array([(1, 0), (0.5, math.sqrt(3) / 2), (0, 0)])
_STANDARD_ERRORS_SHOWN = 4.5
_HOW_TO_READ = {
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
        f"or worse. {_HOW_TO_READ[test.test]}"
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
        t = np.linspace(-_STANDARD_ERRORS_SHOWN, _STANDARD_ERRORS_SHOWN, 121)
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
