"""A validation as a page. A model's own page, given test rows, has the same sections."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

import rulekit
from rulekit.evaluation.curves import Band
from rulekit.evaluation.intervals import Estimate
from rulekit.evaluation.validation import Figures
from rulekit.model.page.charts import SIZE, bands_chart, new_axes
from rulekit.model.validation import tables, verdict
from rulekit.model.validation.figures import EMPTY
from rulekit.model.validation.verdict import FEWEST_SHOWN
from rulekit.presentation.document import (
    Bullets,
    Callout,
    Document,
    Entry,
    Gallery,
    Listing,
    Note,
    Part,
    Picture,
    ReportRow,
    ReportTable,
    Section,
)
from rulekit.presentation.html import render
from rulekit.presentation.plotting import COLOURS, GREY, name_lines, style
from rulekit.presentation.wording import counted
from rulekit.rules.phrases import mean_text
from rulekit.rules.quoting import quoted

FOOTER = (
    f"Made with rulekit {rulekit.__version__}. This page holds figures about groups of rows, and "
    "no row of the table."
)


def page_text(content: Figures, printouts: dict[str, str]) -> str:
    """The page's HTML. `printouts` has the rules of each model that is short enough to show."""
    models = content["models"]

    def titled(name: str, title: str) -> str:
        return f"{name}: {title}" if len(models) > 1 else title

    sections = [
        Section(model["model"], [Note(_description(model)), *verdict_parts(model)])
        for model in models
    ]
    if differences := content["differences"]:
        parts: list[Part] = [Bullets([verdict.difference_text(pair) for pair in differences])]
        if (table := tables.difference_table(differences)).rows:
            parts.append(table)
        sections.append(Section("Side by side", parts, "differences"))
    for model in models:
        for section in figure_sections(content, model):
            sections.append(Section(titled(model["model"], section.title), section.parts))
    for name, printout in printouts.items():
        sections.append(Section(titled(name, "The model"), [Listing(printout)]))
    sections.append(_tripod_section(models, shows_models=len(printouts) == len(models)))

    lead = f"Predicting {quoted(models[0]['target'])} on {content['table']}."
    if content["weighted"]:
        lead += " Each row counts with its weight."
    document = Document("Does the model still hold?", [lead], sections, footer=FOOTER)
    return render(document, f"Validation on {content['table']}")


def verdict_parts(model: Figures) -> list[Part]:
    is_doubtful = verdict.is_flagged(model) or model["overall"]["inconclusive"]
    headline = Callout([verdict.headline(model)], warning=is_doubtful)
    return [headline, Bullets(list(verdict.findings(model)))]


def figure_sections(
    content: Figures, model: Figures, *, draws_performance: bool = True
) -> Iterator[Section]:
    """The tables that the terminal shows, each below its charts."""
    charts = {"periods": _period_charts(model), "drift": list(_drift_charts(model))}
    if draws_performance:
        charts["performance"] = _performance_charts(model)
    for section in tables.sections(content, model):
        if pictures := charts.get(section.anchor):
            yield replace(section, parts=[Gallery(pictures), *section.parts])
        else:
            yield section


def _description(model: Figures) -> str:
    text = f"A model of {model['method']}, learnt from {counted(model['training_rows'], 'row')}."
    if model["positive"] is None:
        return text
    when = "where that is the likeliest class"
    if model["threshold"]:
        when = f"from a probability of {100 * model['threshold']:.3g}%"
    return f"{text} It flags a row as {quoted(model['positive'])} {when}."


# The TRIPOD+AI checklist

_TRIPOD_SOURCE = (
    "Items on data, model and performance from the checklist of Collins et al. (2024). The others "
    "are for your own report."
)
_WHAT_IS_FLAGGED = (
    "Calibration is flagged where the odds are off by over a quarter or the slope by over 0.2; for "
    "a number, where the bias is over a fifth of the RMSE or the intervals hold under 85%. Each "
    "must also be beyond chance, at 1%. A model does no better than guessing with an AUC of 0.5 or "
    "less, or an R² of 0 or less. Differences between groups are figures, and no finding on "
    "fairness or on the law."
)


def _tripod_section(models: list[Figures], *, shows_models: bool) -> Section:
    rows: list[ReportRow] = [
        [item, subject, lacking or Entry("covered", bold=True)]
        for item, subject, lacking in _tripod_items(models, shows_models=shows_models)
    ]
    table = ReportTable(["Item", "About", "Here"], rows, names=3, caption=_WHAT_IS_FLAGGED)
    return Section("What this page covers of TRIPOD+AI", [Note(_TRIPOD_SOURCE), table], "tripod")


def _tripod_items(models: list[Figures], *, shows_models: bool) -> list[tuple[str, str, str]]:
    """Each item's number, its subject, and what the page lacks of it for any model, if anything."""

    def lacking(has: Callable[[Figures], object], words: str) -> str:
        return "" if all(map(has, models)) else words

    def in_several(parts: dict[str, Figures]) -> bool:
        return sum(not _performance_lacks(part) for part in parts.values()) > 1

    def in_groups(model: Figures) -> bool:
        return any(map(in_several, model["by"].values()))

    lacks = (_performance_lacks(model["overall"]) for model in models)
    return [
        ("5, 6", "source, dates and setting of the data", "for you to state"),
        (
            "7 to 9",
            "how the data were prepared; how outcome and predictors are defined",
            "for you to state",
        ),
        ("10", "why the sample is large enough", "for you to argue"),
        ("11", "missing data", "for you to state; rows without an outcome are counted"),
        (
            "12e, 23a",
            "discrimination, calibration and utility, with intervals",
            next(filter(None, lacks), ""),
        ),
        ("14", "fairness", "for you to argue: which groups matter, and what was done for them"),
        (
            "23a",
            "performance in groups",
            lacking(in_groups, "needs --by, with two groups that can be judged"),
        ),
        ("15", "the model's output and threshold", ""),
        (
            "16, 20c",
            "how these rows differ from the training rows",
            lacking(lambda model: model["drift"], "needs a model with training shares"),
        ),
        (
            "20a, 21",
            "the numbers of rows, events and rows without an outcome",
            lacking(lambda model: model["overall"]["rows"], "needs outcomes"),
        ),
        ("22", "the full model", "" if shows_models else "give the model file"),
        (
            "23b",
            "variation over periods",
            lacking(
                lambda model: in_several(model["periods"]),
                "needs --period, with two periods that can be judged; for sites, see the groups",
            ),
        ),
        ("12f, 24", "updating the model", "none is done; see fit --refit"),
    ]


def _performance_lacks(found: Figures) -> str:
    """Why these figures are no full account of performance; empty if they are."""
    if not found["rows"]:
        return "needs outcomes"
    if found["inconclusive"]:
        return "too many outcomes are missing"
    if "rmse" in found:
        needed, parts = ["rmse", "bias"], [found]
    else:
        needed = ["auc", "calibration_intercept", "calibration_slope"]
        parts = [found] if "class" in found else list(found["classes"].values())
    undefined = [
        tables.TITLES[name].full
        for name in needed
        if any(not part[name] or part[name]["low"] is None for part in parts)
    ]
    if undefined:
        return f"undefined, or without an interval: {', '.join(undefined)}"
    return "too few rows to judge" if found["too_small"] else ""


# Charts, which draw groups of rows and never a single one

MOST_CLASSES_DRAWN = 6
MOST_COLUMNS_DRAWN = 6
MOST_BANDS_DRAWN = 14


def _performance_charts(model: Figures) -> list[Picture]:
    """The calibration curves of the commonest classes, and a decision curve for each."""
    overall, positive = model["overall"], model["positive"]
    classes = {positive: overall} if positive else overall.get("classes", {})
    drawn = sorted(
        (name for name in classes if classes[name].get("calibration")),
        key=lambda name: -classes[name]["events"],
    )
    bands = {
        name: [
            Band(band["mean_risk"], Estimate(**band["rate"]))
            for band in classes[name]["calibration"]
        ]
        for name in drawn[:MOST_CLASSES_DRAWN]
    }
    if not bands or overall["rows"] < FEWEST_SHOWN:
        return []
    return [bands_chart(bands), *(_decision_chart(name, classes[name]) for name in bands)]


@style()
def _decision_chart(label: str, figures: Figures) -> Picture:
    figure, axes = new_axes("probability from which you act", "net benefit for every 100 rows")
    thresholds, benefits, of_all = np.array(
        [[*point.values()] for point in figures["decision_curve"]]
    ).T
    axes.plot(thresholds, 100 * benefits, color=COLOURS[0], label="the model")
    axes.plot(thresholds, 100 * of_all, color=COLOURS[1], linestyle="--", label="act on all")
    axes.axhline(0, color=GREY, linestyle=":", label="act on none")
    top = 110 * figures["rate"]["value"] or 1
    axes.set(xlim=(0, 1), ylim=(-top / 4, top))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(fontsize=8)
    return Picture(
        figure,
        title=f"Does it pay to act on its risk of {quoted(label)}?",
        caption="The decision curve: rows rightly acted on, less the false alarms at the price "
        "that each threshold implies. The model helps where it is above both other lines.",
    )


@style()
def _period_charts(model: Figures) -> list[Picture]:
    periods = {name: period for name, period in model["periods"].items() if name != EMPTY}
    names, places = list(periods), np.arange(len(periods))

    def series(name: str, end: str = "value") -> np.ndarray:
        """The figure in each period, or NaN where it is undefined or the rows are too few."""
        values = [
            period[name][end] if period["rows"] >= FEWEST_SHOWN and period.get(name) else None
            for period in periods.values()
        ]
        return np.array(values, dtype=float)

    charts = []
    for found, expected, title, unit in (
        ("rate", "mean_risk", "Does it stay calibrated?", "rate"),
        ("mean_outcome", "mean_prediction", "Does it stay on the mark?", "mean"),
        ("auc", None, "Does it keep ranking the rows?", "AUC"),
    ):
        if not np.isfinite(series(found)).any():
            continue
        figure, axes = new_axes("", unit)
        axes.plot(places, series(found), "o-", color=COLOURS[0], markersize=3, label="came true")
        axes.vlines(
            places, series(found, "low"), series(found, "high"), color=COLOURS[0], alpha=0.4
        )
        if expected:
            axes.plot(
                places, series(expected), "s--", color=COLOURS[1], markersize=3, label="expected"
            )
            axes.legend(fontsize=8)
            if unit == "rate":
                axes.yaxis.set_major_formatter(PercentFormatter(1))
            else:
                axes.yaxis.set_major_formatter(FuncFormatter(lambda y, _: mean_text(y)))
        most_ticks = 6 if len(names[0]) < 5 else 4
        step = math.ceil(len(names) / most_ticks)
        axes.set_xticks(places[::step], names[::step])
        axes.yaxis.set_major_locator(MaxNLocator(5))
        charts.append(Picture(figure, "For each period, with its 95% interval.", title=title))
    return charts


def _drift_charts(model: Figures) -> Iterator[Picture]:
    """A chart for each of the flagged columns that moved furthest."""
    columns = model["drift"]["columns"] if model["drift"] else {}
    flagged = (name for name in columns if columns[name]["flagged"])
    for name in sorted(flagged, key=lambda name: -columns[name]["psi"])[:MOST_COLUMNS_DRAWN]:
        yield _shares_chart(name, columns[name])


@style()
def _shares_chart(name: str, shift: Figures) -> Picture:
    """Each band's share of a column's rows, in training and here."""
    bands = sorted(shift["bands"], key=lambda band: -max(band["training"], band["new"]))[
        :MOST_BANDS_DRAWN
    ]
    bands = [band for band in shift["bands"] if band in bands]
    figure = Figure((SIZE[0], 0.9 + 0.2 * len(bands)), layout="constrained")
    axes, places = figure.add_subplot(), np.arange(len(bands))
    for offset, key, colour, label in (
        (-0.2, "training", "#b0b0b0", "training"),
        (0.2, "new", COLOURS[0], "here"),
    ):
        axes.barh(places + offset, [band[key] for band in bands], 0.4, color=colour, label=label)
    axes.set_yticks(places, [name_lines(band["band"], 24)[0] for band in bands])
    axes.invert_yaxis()
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    figure.legend(loc="outside lower center", ncols=2, fontsize=8)
    return Picture(
        figure, title=f"How {quoted(name)} has moved", caption=f"Here {shift['change']}."
    )
