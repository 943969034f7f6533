"""The look that all figures share, and saving them so that equal figures give equal bytes."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from rulekit.data.atomic import atomic_write
from rulekit.errors import InputError
from rulekit.presentation.wording import printable

INK = "#1a1a1a"
GREY = "#666666"
# Okabe and Ito's colours, which colour-blind readers can tell apart, without their faint yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
# With 7 colours, 10 markers and 4 dashes, no two series look alike, in greyscale either.
_MARKERS = "os^DvPX<>*"
_DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)))
FONT_SIZE = 9
PAGE_WIDTH = 6.5  # inches
NAME_WIDTH = 26  # letters

_STYLE = {
    "font.size": FONT_SIZE,
    "text.color": INK,
    # Users' names stay text, `$` and all.
    "text.parse_math": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": FONT_SIZE,
    "axes.axisbelow": True,
    "grid.color": "#e3e3e3",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "xtick.labelsize": FONT_SIZE - 1,
    "ytick.labelsize": FONT_SIZE - 1,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "savefig.dpi": 200,
    # Publishers refuse the default, Type 3 fonts.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "rulekit",
}
_WITHOUT_DATES: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None, "Creator": None, "Producer": None},
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "png": {"Software": None},
}


@contextmanager
def style() -> Iterator[None]:
    """Build figures inside this, as a context or a decorator. It overrides any matplotlibrc."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # `missing_letters` reports these once, instead of a warning for each.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def name_lines(name: str, width: int = NAME_WIDTH) -> list[str]:
    """Wrap a name between words. Only a word of twice the width is cut."""
    name = printable(name)
    longest = max(map(len, name.split()), default=0)
    return textwrap.wrap(name, min(max(width, longest), 2 * width), break_on_hyphens=False) or [""]


def panel_title(axes: Axes, name: str, columns: int) -> None:
    """Title a panel, wrapped to its width in a figure that is `columns` panels wide."""
    lines = textwrap.wrap(printable(name), 66 // max(columns, 2), break_on_hyphens=False)
    axes.set_title("\n".join(lines), weight="bold")


def series_look(place: int) -> dict[str, Any]:
    colour = COLOURS[place % len(COLOURS)]
    return {
        "color": colour,
        "linestyle": _DASHES[place % len(_DASHES)],
        "linewidth": 1.1,
        "marker": _MARKERS[place % len(_MARKERS)],
        "markersize": 4,
        "markeredgewidth": 0.8,
        "markerfacecolor": "white" if place % 2 else colour,
    }


def legend_below(figure: Figure, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """Add a legend in as many columns as fit. The figure grows to make room."""
    labels = ["\n".join(name_lines(name)) for name in names]
    longest = max(len(line) for label in labels for line in label.split("\n"))
    rows = math.ceil(len(labels) / max(int(PAGE_WIDTH / (0.7 + 0.07 * longest)), 1))
    across = math.ceil(len(labels) / rows)
    legend = figure.legend(
        handles, labels, loc="outside lower center", ncols=across, handlelength=3
    )
    figure.set_figheight(figure.get_figheight() + legend.get_window_extent().height / figure.dpi)


def logarithmic(axis: Axis, ratio: float) -> None:
    """Give an axis a log scale, for values up to `ratio` times apart.

    It sets the labels too, since the usual ones are mathtext, which is turned off.
    """
    if axis is axis.axes.xaxis:
        axis.axes.set_xscale("log")
    else:
        axis.axes.set_yscale("log")
    if ratio < 100:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def figure_format(path: Path) -> str:
    """The format that a file's name asks for."""
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in _WITHOUT_DATES:
        raise InputError(f"{path}: a figure's name must end in .pdf, .svg or .png.")
    return suffix


@style()
def figure_bytes(figure: Figure, file_format: str) -> bytes:
    """The figure as "pdf", "svg" or "png"."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, metadata=_WITHOUT_DATES[file_format])
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    """Write the figure in the format that the name asks for, making its folder if need be."""
    file_format = figure_format(path)
    content = figure_bytes(figure, file_format)
    with atomic_write(path, "wb") as stream:
        stream.write(content)
    if file_format != "svg" and (letters := missing_letters(figure)):
        warnings.warn(f"the figures' font lacks {letters}; only SVG shows them.", stacklevel=2)


@style()
def missing_letters(figure: Figure) -> str:
    """The letters that PDF and PNG would show as boxes. SVG leaves them to the viewer's fonts."""
    known = font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap()
    text = "".join(label.get_text() for label in figure.findobj(Text))
    return "".join(sorted({c for c in text if c.isprintable() and ord(c) not in known}))
