"""The page as HTML, which runs no script and asks for no other file."""

import base64
from collections.abc import Callable
from importlib import resources

import jinja2

import rulekit
from rulekit.page.charts import Chart
from rulekit.page.judging import Judged
from rulekit.page.refits import FOLDS
from rulekit.report.figures.plotting import figure_bytes
from rulekit.rules.legend import legend
from rulekit.rules.phrases import mean_text, percent
from rulekit.rules.quoting import quoted
from rulekit.wording import counted, printable

# The shares of the fits in which a line must come back to be called steady, or fairly so.
STEADY, FAIRLY_STEADY = 0.75, 0.4


def page_text(judged: Judged) -> str:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(quoted=quoted, counted=counted, printable=printable, image=_image)
    rules, files, fits = judged.rules, resources.files(__package__), judged.stability.fits
    numbered = [line for line in judged.lines if line.number]
    returns = judged.stability.returns.tolist()
    page = environment.from_string(files.joinpath("page.html").read_text("utf-8")).render(
        **vars(judged),
        css=files.joinpath("page.css").read_text("utf-8"),
        version=rulekit.__version__,
        figure=percent if rules.priors else mean_text,
        place=_scale(judged),
        directions=rules.combination.directions(rules),
        lookup=rules.combination.lookup(rules),
        legend=legend(rules, rules.combination.arithmetic(rules)),
        returns=[
            (line, n, _steadiness(n / fits)) for line, n in zip(numbered, returns, strict=True)
        ],
        folds=FOLDS,
    )
    return f"{page}\n"


def _image(chart: Chart) -> str:
    return (
        f"data:image/svg+xml;base64,{base64.b64encode(figure_bytes(chart.figure, 'svg')).decode()}"
    )


def _steadiness(share: float) -> str:
    return "steady" if share >= STEADY else "fairly steady" if share >= FAIRLY_STEADY else "shaky"


def _scale(judged: Judged) -> Callable[[float], float]:
    """From a rate or a mean to its place across a bar, in percent."""
    measured = [(line.estimate, line.base) for line in judged.lines if line.estimate]
    ends = [end for own, base in measured for end in (own.low, own.high, base)] or [0.0]
    low, high = 0 if judged.rules.priors else min(ends), max(ends)
    return lambda value: round(1 + 98 * (value - low) / (high - low or 1), 2)
