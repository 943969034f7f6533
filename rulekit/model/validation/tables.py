"""A validation's figures as tables, the same for the terminal and the page."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from rulekit.evaluation.validation import Figures
from rulekit.model.validation.verdict import FEWEST_SHOWN, drifted, moved_text
from rulekit.presentation.document import Entry, ReportRow, ReportTable, Section
from rulekit.presentation.wording import counted
from rulekit.rules.phrases import mean_text, percent
from rulekit.rules.quoting import quoted


class Titles(NamedTuple):
    """What a figure is called in a row and above a column, and its value for a perfect model."""

    full: str
    short: str
    ideal: str


TITLES = {
    "rate": Titles("rate of the outcome", "rate", ""),
    "mean_risk": Titles("mean risk", "risk", "the rate"),
    "auc": Titles("AUC", "AUC", "1"),
    "gini": Titles("Gini", "Gini", "1"),
    "ks": Titles("KS", "KS", "1"),
    "brier": Titles("Brier score", "Brier", "0"),
    "observed_over_expected": Titles("observed over expected", "O/E", "1"),
    "calibration_intercept": Titles("calibration intercept", "intercept", "0"),
    "calibration_slope": Titles("calibration slope", "slope", "1"),
    "accuracy": Titles("accuracy", "right", "100%"),
    "flagged_rate": Titles("rows flagged", "flagged", ""),
    "miss_rate": Titles("events missed", "missed", "0%"),
    "false_alarm_rate": Titles("false alarms among the others", "false alarms", "0%"),
    "mean_outcome": Titles("mean outcome", "outcome", ""),
    "mean_prediction": Titles("mean prediction", "predicted", "the outcome"),
    "rmse": Titles("RMSE", "RMSE", "0"),
    "mae": Titles("MAE", "MAE", "0"),
    "r2": Titles("R²", "R²", "1"),
    "bias": Titles("bias (predicted - actual)", "bias", "0"),
    "coverage": Titles("within the 90% intervals", "within", "90%"),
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


def sections(content: Figures, model: Figures) -> Iterator[Section]:
    """A section for each table of one model. The anchors say which charts belong with them."""
    overall = model["overall"]
    if overall["rows"]:
        yield Section("Performance", [_overall(overall)], "performance")
    if classes := overall.get("classes"):
        common = dict(sorted(classes.items(), key=lambda pair: -pair[1]["events"])[:MOST_CLASSES])
        table = _by_part(
            "class", common, ["rate", "mean_risk", "auc", "calibration_slope", "miss_rate"]
        )
        yield Section("Each class against the rest", [table])
    if quarters := overall.get("quarters"):
        named = {str(number): quarter for number, quarter in enumerate(quarters, 1)}
        yield Section("By quarter of the predictions", [_by_part("quarter", named, _OF_NUMBERS)])
    if model["classes_seen"] is None:
        scores = _OF_NUMBERS
    elif model["positive"]:
        scores = _OF_RISKS
    else:
        scores = ["accuracy", "auc"]
    if period := content["period"]:
        table = _by_part(period["unit"], model["periods"], scores)
        yield Section(f"By {period['unit']} of {quoted(period['column'])}", [table], "periods")
    for column, groups in model["by"].items():
        if overall["rows"]:
            yield Section(f"By {quoted(column)}", [_by_part("group", groups, scores)])
        if model["positive"]:
            yield Section(
                f"Decisions by {quoted(column)}", [_by_part("group", groups, _OF_DECISIONS)]
            )
    if model["drift"]:
        yield Section("Drift", [_drift(model["drift"])], "drift")


def difference_table(differences: list[Figures]) -> ReportTable:
    rows: list[ReportRow] = [
        [pair["model"], pair["minus"], TITLES[name].full, *_signed(name, pair[name])]
        for pair in differences
        for name in TITLES
        if pair.get(name)
    ]
    headers = ["model", "minus", "figure", "difference", "95% interval"]
    return ReportTable(headers, rows, names=3, caption="Paired, on the same rows.")


def _signed(name: str, difference: Figures) -> list[str]:
    value, low, high = (
        mean_text(x) if name in _AMOUNTS else f"{x:+.4f}" for x in difference.values()
    )
    return [value, f"{low} to {high}"]


def _figure_text(name: str, value: float) -> str:
    if name in _SHARES:
        return percent(min(max(value, 0), 1))
    if name in _AMOUNTS:
        return mean_text(value)
    return f"{value:.3f}" if name in ("auc", "gini", "ks", "brier") else f"{value:.2f}"


def _starred(text: str, is_flagged: bool) -> Entry:
    return Entry(text, significant=is_flagged, tone="flagged" if is_flagged else "")


def _entry(name: str, figures: Figures) -> Entry:
    """The named figure with its interval, and a star if it is flagged."""
    if not (estimate := figures.get(name)):
        return Entry("-")
    ends = [
        _figure_text(name, estimate[end]) for end in ("low", "high") if estimate[end] is not None
    ]
    flagged = set(figures.get("flagged_figures", ()))
    if "calibration_intercept" in flagged:
        flagged |= {"mean_risk", "observed_over_expected"}
    entry = _starred(_figure_text(name, estimate["value"]), name in flagged)
    return replace(entry, interval=" to ".join(ends))


def _overall(overall: Figures) -> ReportTable:
    rows: list[ReportRow] = []
    for name, titles in TITLES.items():
        if overall.get(name):
            entry = _entry(name, overall)
            rows.append([titles.full, replace(entry, interval=""), entry.interval, titles.ideal])
    undefined: dict[str, list[str]] = {}
    for name, reason in overall["undefined"].items():
        undefined.setdefault(reason, []).append(TITLES[name].full)
    notes = ["* flagged."] if overall.get("flagged_figures") else []
    notes += [f"Undefined, since {why}: {', '.join(names)}." for why, names in undefined.items()]
    headers = ["figure", "value", "95% interval", "at best"]
    return ReportTable(headers, rows, caption=" ".join(notes))


def _by_part(kind: str, parts: Mapping[str, Figures], names: list[str]) -> ReportTable:
    """A row for each part of this `kind`, such as each group or year, with the named figures."""
    names = [name for name in names if any(part.get(name) for part in parts.values())]
    has_drift = any(part.get("drift") for part in parts.values())
    rows = []
    for title, part in parts.items():
        size = part["rows"] + part.get("rows_without_outcome", 0)
        if size < FEWEST_SHOWN:
            continue
        # With few outcomes, only the figure that needs none is shown.
        shown = part if part["rows"] >= FEWEST_SHOWN else {"flagged_rate": part.get("flagged_rate")}
        if part["too_small"]:
            title += " †"
        elif part.get("inconclusive"):
            title += " ‡"
        row = [Entry(title), Entry(f"{size:,}"), *(_entry(name, shown) for name in names)]
        if has_drift:
            psi = f"{part['drift']['prediction']['psi']:.2f}" if part["drift"] else "-"
            row.append(_starred(psi, bool(drifted(part["drift"]))))
        rows.append(row)

    headers = [kind, "rows", *(TITLES[name].short for name in names)]
    notes = []
    if any(entry.significant for row in rows for entry in row):
        notes.append("* flagged.")
    if any(row[0].text.endswith("†") for row in rows):
        notes.append("† too small to judge.")
    if any(row[0].text.endswith("‡") for row in rows):
        notes.append("‡ too many outcomes are missing to judge.")
    if has_drift:
        headers.append("PSI")
        notes.append("PSI is the prediction's; its star is for drift in any column too.")
    if hidden := len(parts) - len(rows):
        notes.append(f"Not shown: {counted(hidden, kind, 'more')} with under {FEWEST_SHOWN} rows.")
    return ReportTable(headers, rows, caption=" ".join(notes))


def _drift(drift: Figures) -> ReportTable:
    def row(name: str, shift: Figures) -> ReportRow:
        moved = moved_text(shift["moved_score"], drift["unit"]) if shift.get("moved_score") else "-"
        return [name, _starred(f"{shift['psi']:.3f}", shift["flagged"]), moved]

    columns = sorted(drift["columns"].items(), key=lambda pair: -pair[1]["psi"])
    rows = [row("(prediction)", drift["prediction"])]
    rows += [row(quoted(name), shift) for name, shift in columns]
    caption = "* flagged: a PSI over 0.1, and beyond chance. Rows without an outcome count too."
    if drift["unit"] != "points":
        caption += " Each column's move is taken alone, so those of related columns overlap."
    return ReportTable(["column", "PSI", "moved the mean score by"], rows, caption=caption)
