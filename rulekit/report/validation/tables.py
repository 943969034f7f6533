"""A validation's figures as tables, the same for the terminal and the page."""

from collections.abc import Iterator, Mapping

from rulekit.evaluation.validation import Figures
from rulekit.report.sections.document import Entry, ReportRow, ReportTable, Section
from rulekit.report.validation.verdict import FEWEST_SHOWN, drifted, moved_text
from rulekit.rules.phrases import mean_text, percent
from rulekit.rules.quoting import quoted
from rulekit.wording import counted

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
