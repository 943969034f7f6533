"""The page for a validator. A model's own page, given test rows, shows its `figures` too."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from rulekit.evaluation.curves import Band
from rulekit.evaluation.intervals import Estimate
from rulekit.evaluation.validation import Figures
from rulekit.model.page.charts import SIZE, Chart, bands_chart, new_axes
from rulekit.model.validation import verdict
from rulekit.model.validation.figures import EMPTY
from rulekit.model.validation.verdict import FEWEST_SHOWN, drifted, moved_text
from rulekit.presentation.document import Entry, ReportRow, ReportTable, Section, as_entries
from rulekit.presentation.html import render
from rulekit.presentation.plotting import COLOURS, GREY, name_lines, style
from rulekit.presentation.wording import counted
from rulekit.rules.phrases import mean_text, percent
from rulekit.rules.quoting import quoted

# A validation's charts, from its figures. They draw groups of rows, and never a single one.


MOST_CLASSES_DRAWN, MOST_COLUMNS = 6, 6


def performance_charts(model: Figures) -> list[Chart]:
    overall, positive = model["overall"], model["positive"]
    each = {positive: overall} if positive else overall.get("classes", {})
    drawn = sorted(
        (n for n in each if each[n].get("calibration")), key=lambda n: -each[n]["events"]
    )
    bands = {
        name: [Band(own["mean_risk"], Estimate(**own["rate"])) for own in each[name]["calibration"]]
        for name in drawn[:MOST_CLASSES_DRAWN]
    }
    if not bands or overall["rows"] < FEWEST_SHOWN:
        return []
    return [bands_chart(bands), *(_decision_chart(name, each[name]) for name in bands)]


@style()
def _decision_chart(label: str, own: Figures) -> Chart:
    figure, axes = new_axes("probability from which you act", "net benefit for every 100 rows")
    thresholds, benefits, of_all = np.array(
        [[*point.values()] for point in own["decision_curve"]]
    ).T
    axes.plot(thresholds, 100 * benefits, color=COLOURS[0], label="the model")
    axes.plot(thresholds, 100 * of_all, color=COLOURS[1], linestyle="--", label="act on all")
    axes.axhline(0, color=GREY, linestyle=":", label="act on none")
    top = 110 * own["rate"]["value"] or 1
    axes.set(xlim=(0, 1), ylim=(-top / 4, top))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(fontsize=8)
    return Chart(
        f"Does it pay to act on its risk of {quoted(label)}?",
        figure,
        "The decision curve: rows rightly acted on, less the false alarms at the price that each "
        "threshold implies. The model helps where it is above both other lines.",
    )


@style()
def period_charts(model: Figures) -> list[Chart]:
    periods = {name: own for name, own in model["periods"].items() if name != EMPTY}
    names, charts = list(periods), []

    def series(name: str, end: str = "value") -> np.ndarray:
        each = (own.get(name) if own["rows"] >= FEWEST_SHOWN else None for own in periods.values())
        return np.array([own and own[end] for own in each], dtype=float)

    pairs = [
        ("rate", "mean_risk", "Does it stay calibrated?", "rate"),
        ("mean_outcome", "mean_prediction", "Does it stay on the mark?", "mean"),
        ("auc", "", "Does it keep ranking the rows?", "AUC"),
    ]
    for found, expected, title, unit in (own for own in pairs if np.isfinite(series(own[0])).any()):
        figure, axes = new_axes("", unit)
        places = np.arange(len(names))
        axes.plot(places, series(found), "o-", color=COLOURS[0], markersize=3, label="came true")
        axes.vlines(
            places, series(found, "low"), series(found, "high"), color=COLOURS[0], alpha=0.4
        )
        if expected:
            axes.plot(
                places, series(expected), "s--", color=COLOURS[1], markersize=3, label="expected"
            )
            axes.legend(fontsize=8)
            text = (
                PercentFormatter(1) if unit == "rate" else FuncFormatter(lambda y, _: mean_text(y))
            )
            axes.yaxis.set_major_formatter(text)
        step = -(-len(names) // (6 if len(names[0]) < 5 else 4))
        axes.set_xticks(places[::step], names[::step])
        axes.yaxis.set_major_locator(MaxNLocator(5))
        charts.append(Chart(title, figure, "For each period, with its 95% interval."))
    return charts


def drift_charts(model: Figures) -> Iterator[Chart]:
    """Of the flagged columns that moved furthest."""
    columns = model["drift"]["columns"] if model["drift"] else {}
    flagged = (name for name in columns if columns[name]["flagged"])
    for name in sorted(flagged, key=lambda name: -columns[name]["psi"])[:MOST_COLUMNS]:
        yield _shares_chart(name, columns[name])


@style()
def _shares_chart(name: str, own: Figures) -> Chart:
    bands = sorted(own["bands"], key=lambda band: -max(band["training"], band["new"]))[:14]
    bands = [band for band in own["bands"] if band in bands]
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
    return Chart(f"How {quoted(name)} has moved", figure, f"Here {own['change']}.")


# A validation's figures as tables, the same for the terminal and the page.


# Each figure's title, its heading in a wide table, and what a perfect model has.
TITLES = {
    "rate": ("rate of the outcome", "rate", ""),
    "mean_risk": ("mean risk", "risk", "the rate"),
    "auc": ("AUC", "AUC", "1"),
    "gini": ("Gini", "Gini", "1"),
    "ks": ("KS", "KS", "1"),
    "brier": ("Brier score", "Brier", "0"),
    "observed_over_expected": ("observed over expected", "O/E", "1"),
    "calibration_intercept": ("calibration intercept", "intercept", "0"),
    "calibration_slope": ("calibration slope", "slope", "1"),
    "accuracy": ("accuracy", "right", "100%"),
    "flagged_rate": ("rows flagged", "flagged", ""),
    "miss_rate": ("events missed", "missed", "0%"),
    "false_alarm_rate": ("false alarms among the others", "false alarms", "0%"),
    "mean_outcome": ("mean outcome", "outcome", ""),
    "mean_prediction": ("mean prediction", "predicted", "the outcome"),
    "rmse": ("RMSE", "RMSE", "0"),
    "mae": ("MAE", "MAE", "0"),
    "r2": ("R²", "R²", "1"),
    "bias": ("bias (predicted - actual)", "bias", "0"),
    "coverage": ("within the 90% intervals", "within", "90%"),
}
_SHARES = {
    "rate",
    "mean_risk",
    "accuracy",
    "flagged_rate",
    "miss_rate",
    "false_alarm_rate",
    "coverage",
}
_AMOUNTS = {"mean_outcome", "mean_prediction", "rmse", "mae", "bias"}
_OF_NUMBERS = ["mean_outcome", "mean_prediction", "rmse", "bias", "coverage"]
_OF_RISKS = ["rate", "mean_risk", "auc", "calibration_slope"]
_OF_DECISIONS = ["flagged_rate", "miss_rate", "false_alarm_rate"]
MOST_CLASSES = 30


def figure_text(name: str, value: float) -> str:
    if name in _SHARES:
        return percent(min(max(value, 0), 1))
    return (
        mean_text(value)
        if name in _AMOUNTS
        else f"{value:.{3 if name in ('auc', 'gini', 'ks', 'brier') else 2}f}"
    )


def sections(content: Figures, model: Figures) -> Iterator[Section]:
    overall = model["overall"]
    if overall["rows"]:
        yield Section("Performance", [_overall(overall)])
    if classes := overall.get("classes"):
        common = dict(sorted(classes.items(), key=lambda pair: -pair[1]["events"])[:MOST_CLASSES])
        table = _by_part(
            "class", common, ["rate", "mean_risk", "auc", "calibration_slope", "miss_rate"]
        )
        yield Section("Each class against the rest", [table])
    if quarters := overall.get("quarters"):
        named = {str(number): own for number, own in enumerate(quarters, 1)}
        yield Section("By quarter of the predictions", [_by_part("quarter", named, _OF_NUMBERS)])
    is_number = model["classes_seen"] is None
    scores = _OF_NUMBERS if is_number else _OF_RISKS if model["positive"] else ["accuracy", "auc"]
    if period := content["period"]:
        table = _by_part(period["unit"], model["periods"], scores)
        yield Section(f"By {period['unit']} of {quoted(period['column'])}", [table])
    for column, groups in model["by"].items():
        if overall["rows"]:
            yield Section(f"By {quoted(column)}", [_by_part("group", groups, scores)])
        if model["positive"]:
            yield Section(
                f"Decisions by {quoted(column)}", [_by_part("group", groups, _OF_DECISIONS)]
            )
    if model["drift"]:
        yield Section("Drift", [_drift(model["drift"])])


def difference_table(differences: list[Figures]) -> ReportTable:
    rows: list[ReportRow] = [
        [own["model"], own["minus"], TITLES[name][0], *_signed(name, own[name])]
        for own in differences
        for name in TITLES
        if own.get(name)
    ]
    headers = ["model", "minus", "figure", "difference", "95% interval"]
    return ReportTable(headers, rows, names=3, caption="Paired, on the same rows.")


def _signed(name: str, own: Figures) -> list[str]:
    value, low, high = (mean_text(x) if name in _AMOUNTS else f"{x:+.4f}" for x in own.values())
    return [value, f"{low} to {high}"]


def _entry(name: str, figures: Figures) -> Entry:
    if not (own := figures.get(name)):
        return Entry("-")
    ends = (figure_text(name, own[end]) for end in ("low", "high") if own[end] is not None)
    off = set(figures.get("flagged_figures", ()))
    off |= {"mean_risk", "observed_over_expected"} if "calibration_intercept" in off else set()
    return Entry(figure_text(name, own["value"]), significant=name in off, spread=" to ".join(ends))


def _overall(overall: Figures) -> ReportTable:
    rows: list[ReportRow] = [
        [title, entry, entry.spread, ideal]
        for name, (title, _, ideal) in TITLES.items()
        if overall.get(name)
        for entry in [_entry(name, overall)]
    ]
    reasons: dict[str, list[str]] = {}
    for name, reason in overall["undefined"].items():
        reasons.setdefault(reason, []).append(TITLES[name][0])
    notes = ["* flagged."] * bool(overall.get("flagged_figures"))
    notes += [f"Undefined, since {reason}: {', '.join(own)}." for reason, own in reasons.items()]
    return ReportTable(
        ["figure", "value", "95% interval", "at best"], rows, caption=" ".join(notes)
    )


def _by_part(corner: str, parts: Mapping[str, Figures], names: list[str]) -> ReportTable:
    names = [name for name in names if any(own.get(name) for own in parts.values())]
    rows: list[ReportRow] = []
    has_drift = any(own.get("drift") for own in parts.values())
    for title, own in parts.items():
        size = own["rows"] + own.get("rows_without_outcome", 0)
        if size >= FEWEST_SHOWN:
            shown = (
                own if own["rows"] >= FEWEST_SHOWN else {"flagged_rate": own.get("flagged_rate")}
            )
            mark = " †" if own["too_small"] else " ‡" if own.get("inconclusive") else ""
            row: list[Entry | str] = [title + mark, f"{size:,}", *(_entry(n, shown) for n in names)]
            if has_drift:
                psi = f"{own['drift']['prediction']['psi']:.2f}" if own["drift"] else "-"
                row.append(Entry(psi, significant=bool(drifted(own["drift"]))))
            rows.append(row)
    notes = ["* flagged."] * any(
        getattr(entry, "significant", False) for row in rows for entry in row
    )
    notes += ["† too small to judge."] * any(str(row[0]).endswith("†") for row in rows)
    if any(str(row[0]).endswith("‡") for row in rows):
        notes.append("‡ too many outcomes are missing to judge.")
    notes += ["PSI is the prediction's; its star is for drift in any column too."] * has_drift
    if hidden := len(parts) - len(rows):
        notes.append(
            f"Not shown: {counted(hidden, corner, 'more')} with under {FEWEST_SHOWN} rows."
        )
    headers = [corner, "rows", *(TITLES[name][1] for name in names), *["PSI"] * has_drift]
    return ReportTable(headers, rows, caption=" ".join(notes))


def _drift(drift: Figures) -> ReportTable:
    columns = sorted(drift["columns"].items(), key=lambda pair: -pair[1]["psi"])
    rows: list[ReportRow] = [
        [
            name,
            Entry(f"{own['psi']:.3f}", significant=own["flagged"]),
            moved_text(own["moved_score"], drift["unit"]) if own.get("moved_score") else "-",
        ]
        for name, own in [
            ("(prediction)", drift["prediction"]),
            *((quoted(n), c) for n, c in columns),
        ]
    ]
    caption = "* flagged: a PSI over 0.1, and beyond chance. Rows without an outcome count too."
    if drift["unit"] != "points":
        caption += " Each column's move is taken alone, so those of related columns overlap."
    return ReportTable(["column", "PSI", "moved the mean score by"], rows, caption=caption)


def model_view(
    content: Figures, model: Figures, *, draws_performance: bool = True
) -> dict[str, Any]:
    """What validated.html needs."""
    parts = list(sections(content, model))
    drawn = {
        "Performance": performance_charts(model) if draws_performance else [],
        "Drift": list(drift_charts(model)),
    }
    if period := content["period"]:
        title = next(own.title for own in parts if own.title.startswith(f"By {period['unit']} of"))
        drawn[title] = period_charts(model)
    return {
        "name": model["model"],
        "is_flagged": verdict.is_flagged(model) or model["overall"]["inconclusive"],
        "headline": verdict.headline(model),
        "findings": list(verdict.findings(model)),
        "sections": [(own.title, own.parts, drawn.get(own.title, [])) for own in parts],
        "entries": as_entries,
    }


def page_text(content: Figures, cards: dict[str, str]) -> str:
    """`cards` has the printout of each model that is short enough to show."""
    differences = content["differences"]
    return render(
        "validation.html",
        content=content,
        first=content["models"][0],
        views=[model_view(content, model) for model in content["models"]],
        compared=list(map(verdict.difference_text, differences)),
        differences=difference_table(differences),
        cards=cards,
        tripod=_tripod_items(content["models"], shows_models=len(cards) == len(content["models"])),
    )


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
        TITLES[name][0]
        for name in needed
        if any(not part[name] or part[name]["low"] is None for part in parts)
    ]
    if undefined:
        return f"undefined, or without an interval: {', '.join(undefined)}"
    return "too few rows to judge" if found["too_small"] else ""
