"""The critical-difference diagram (Demšar 2006).

The x coordinate is the mean rank. The y coordinate counts inches down from the axis, so that
text and spacing keep their size however many methods there are.
"""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from rulekit.errors import InputError, suggest
from rulekit.report.figures.plotting import COLOURS, FONT_SIZE, GREY, INK, name_lines, style
from rulekit.report.notation import stated_p
from rulekit.report.verdict import TEST_NAMES, direction, extent
from rulekit.stats import Comparison
from rulekit.stats.multiplicity import Cliques
from rulekit.wording import joined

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
    return ("bonferroni_dunn",) * (comparison.control is not None) + ("nemenyi", "wilcoxon")


@style()
def cd_diagram(comparison: Comparison, test: str | None = None) -> Figure:
    """Draw one of `diagram_tests(comparison)`: by default, the test that gives the verdict."""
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
    size = f"N = {len(comparison.datasets)} data sets" + f" ({left_out} left out)" * bool(left_out)
    return (
        f"Mean ranks by the {name}, at α = {comparison.alpha:g}. "
        f"{size}; {direction(comparison)}. {_reading(comparison, test)}"
    )


def _reading(comparison: Comparison, test: str) -> str:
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
    """Wilcoxon's undecided pairs need not be neighbours in rank, so a bar cannot show them all."""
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
