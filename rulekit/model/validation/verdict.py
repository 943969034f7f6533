"""Whether a model still holds, in a few sentences."""

from collections.abc import Callable, Iterator

from rulekit.evaluation.intervals import LARGE_SHIFT
from rulekit.evaluation.validation import FEWEST_EVENTS, FEWEST_ROWS, Figures
from rulekit.model.validation.figures import EMPTY
from rulekit.presentation.wording import counted, joined, listed
from rulekit.rules.phrases import mean_text, percent
from rulekit.rules.quoting import quoted

# A smaller group's figures, or its very name, could point to a person.
FEWEST_SHOWN = 10


def headline(model: Figures) -> str:
    """The verdict in a sentence or two."""
    overall, faults = model["overall"], list(_faults(model))
    flagged = f"Flagged: {', and '.join(faults)}." if faults else ""
    if overall["inconclusive"]:
        missing = overall["rows_without_outcome"]
        share = percent(missing / (missing + overall["rows"]))
        doubt = f"These rows can't tell whether the model holds, since {share} have no outcome."
        return f"{doubt} {flagged}".strip()
    if flagged:
        return flagged
    if note := next(_notes(model), None):
        return f"Note: {note}."
    if overall["too_small"] and overall["rows"]:
        return "These rows are too few to tell whether the model holds."
    checked = {"calibration": _has_calibration(overall), "drift": model["drift"]}
    unchecked = [name for name, is_checked in checked.items() if not is_checked]
    but = f", but {joined(unchecked)} could not be checked" if unchecked else ""
    return f"Nothing is flagged{but}."


def findings(model: Figures) -> Iterator[str]:
    """The sentences below the headline: on the rows, performance, periods, drift and groups."""
    overall = model["overall"]
    if model["is_training_table"]:
        yield "These are the rows that the model learnt from, so its figures flatter it."
    yield _rows(model)
    if overall["rows"]:
        yield from _performance(overall, model["positive"])
    yield from _over_time(model)
    yield from _drift(model)
    for column, groups in model["by"].items():
        yield _groups(column, groups)


def difference_text(found: Figures) -> str:
    name = next((name for name in ("auc", "rmse", "accuracy") if found.get(name)), None)
    if name is None:
        reason = next(iter(found["undefined"].values()))
        return f"{found['model']} and {found['minus']} can't be compared, since {reason}."
    difference, title = found[name], {"auc": "AUC", "rmse": "RMSE"}.get(name, name)
    interval = f"from {difference['low']:+.3g} to {difference['high']:+.3g}"
    figures = f"{title} differs by {difference['value']:+.3g}, {interval}"
    if difference["low"] <= 0 <= difference["high"]:
        return f"{found['model']} and {found['minus']} are not shown to differ ({figures})."
    is_better = difference["value"] < 0 if name == "rmse" else difference["value"] > 0
    verb = "better" if is_better else "worse"
    return f"{found['model']} does {verb} than {found['minus']} ({figures})."


def is_flagged(model: Figures) -> bool:
    return any(_faults(model))


def drifted(drift: Figures | None) -> list[str]:
    """The flagged columns from the furthest moved, and then the prediction."""
    if not drift:
        return []
    columns = sorted(drift["columns"].items(), key=lambda pair: -pair[1]["psi"])
    names = [quoted(name) for name, shift in columns if shift["flagged"]]
    if drift["prediction"]["flagged"]:
        names.append("the prediction")
    return names


def _faults(model: Figures) -> Iterator[str]:
    """What is flagged on all rows, in the latest periods or in a group."""
    overall = model["overall"]
    latest = _latest(model, lambda period: not (period["too_small"] or period["inconclusive"]))
    if overall["no_better_than_guessing"]:
        yield "the model does no better than guessing"
    elif flagged := _having("no_better_than_guessing", latest):
        yield f"the model does no better than guessing in {listed(flagged, 3)}"
    groups = [name for name, parts in model["by"].items() if _having("miscalibrated", parts)]
    if overall["miscalibrated"]:
        yield "the model is not calibrated on these rows"
    elif flagged := _having("miscalibrated", latest):
        yield f"the model is not calibrated in {listed(flagged, 3)}"
    elif groups:
        yield f"the model is not calibrated within groups of {listed(map(quoted, groups), 3)}"
    latest = _latest(model, lambda part: part["rows"] + part["rows_without_outcome"] >= FEWEST_ROWS)
    if drifted(model["drift"]):
        yield "the rows differ from those that it learnt from"
    elif any(drifted(period["drift"]) for period in latest.values()):
        yield "the latest rows differ from those that the model learnt from"


def _notes(model: Figures) -> Iterator[str]:
    """Doubts too slight to be flagged, which still rule out the headline "Nothing is flagged"."""
    overall, periods = model["overall"], model["periods"]
    area, r2 = overall.get("auc"), overall.get("r2")
    if area and not overall["too_small"]:
        lowest_area = area["value"] if area["low"] is None else area["low"]
        if lowest_area <= 0.5:
            yield "the model is not shown to do better than guessing"
    if r2 and r2["value"] <= 0:
        yield "the model does no better than guessing, though the rows are too few to be sure"
    if flagged := _having("no_better_than_guessing", periods):
        yield f"the model does no better than guessing in {listed(flagged, 3)}"
    if flagged := _having("miscalibrated", periods):
        yield f"the model is not calibrated in {listed(flagged, 3)}"
    if flagged := _having("miscalibrated", overall.get("classes", {})):
        yield f"the model is not calibrated for {listed(map(quoted, flagged), 3)}"
    if any(quarter["miscalibrated"] for quarter in overall.get("quarters", ())):
        yield "the model is not calibrated in every quarter of its predictions"
    if moved := [name for name, period in periods.items() if drifted(period["drift"])]:
        yield f"the rows of {listed(moved, 3)} differ from those that the model learnt from"


def _latest(model: Figures, can_be_judged: Callable[[Figures], bool]) -> dict[str, Figures]:
    """The last period that can be judged and all after it, so that a stray row hides nothing."""
    periods = list(_dated(model).items())
    judged = (place for place, (_, period) in enumerate(periods) if can_be_judged(period))
    return dict(periods[max(judged, default=0) :])


def _having(flag: str, parts: dict[str, Figures]) -> list[str]:
    """The names of the parts that have this flag and are large enough to be shown."""
    return [name for name, part in parts.items() if part[flag] and part["rows"] >= FEWEST_SHOWN]


def _dated(model: Figures) -> dict[str, Figures]:
    return {name: period for name, period in model["periods"].items() if name != EMPTY}


def _has_calibration(overall: Figures) -> bool:
    parts = [overall, *overall.get("classes", {}).values()]
    return any(part.get("mean_risk") or part.get("bias") for part in parts)


def _rows(model: Figures) -> str:
    overall, target = model["overall"], quoted(model["target"])
    rows, lacking = overall["rows"], overall["rows_without_outcome"]
    if not rows:
        return f"None of the {counted(lacking, 'row')} has a {target}, so only drift is judged."
    events = (
        f", of which {overall['events']:,} are {quoted(model['positive'])}"
        if model["positive"]
        else ""
    )
    if not lacking:
        return f"It is judged on {counted(rows, 'row')}{events}."
    advice = ""
    if overall["inconclusive"]:
        advice = (
            " Short follow-up does that (censoring). Do not recalibrate on these rows; validate "
            "on all cases that began long enough ago for every outcome to be known."
        )
    return (
        f"{lacking:,} of the {rows + lacking:,} rows ({percent(lacking / (rows + lacking))}) "
        "have no outcome, and count for drift alone. "
        f"The other figures are of {counted(rows, 'row')}{events}; "
        f"they mislead if the outcome is more often missing for one kind of row.{advice}"
    )


def _performance(overall: Figures, positive: str | None) -> Iterator[str]:
    if "rmse" in overall:
        rmse, bias = (overall[name]["value"] for name in ("rmse", "bias"))
        side = f"{mean_text(abs(bias))} too {'high' if bias > 0 else 'low'} on average"
        beyond = ", which is flagged" if "bias" in overall["flagged_figures"] else ""
        yield f"Its RMSE is {mean_text(rmse)}, and its predictions are {side}{beyond}."
        if (r2 := overall["r2"]) and r2["value"] <= 0:
            yield f"Its R² is {r2['value']:.2f}: the outcomes' mean is at least as near."
        if coverage := overall["coverage"]:
            few = ", which is too few" if "coverage" in overall["flagged_figures"] else ""
            yield f"Its 90% intervals hold {percent(coverage['value'])} of the outcomes{few}."
        return
    if (area := overall["auc"]) and positive:
        reach, chance = "the rows allow no interval", ""
        if area["low"] is not None:
            reach = f"{area['low']:.3f} to {area['high']:.3f}"
            chance = ", no better than chance" if area["low"] <= 0.5 else ""
        yield f"It ranks the rows with an AUC of {area['value']:.3f} ({reach}){chance}."
    else:
        mean = f", with a mean AUC of {area['value']:.3f}" if area else ""
        yield f"It is right in {percent(overall['accuracy']['value'])} of the rows{mean}."
    classes = overall.get("classes", {}) | ({positive: overall} if positive else {})
    mentioned = {
        name: figures
        for name, figures in classes.items()
        if figures["miscalibrated"] or name == positive
    }
    for name, figures in list(mentioned.items())[:4]:
        yield _calibration(name, figures)


def _calibration(label: str, figures: Figures) -> str:
    if not figures["mean_risk"]:
        return "It gives no probabilities, so it has no calibration to check."
    risk, rate = figures["mean_risk"]["value"], figures["rate"]["value"]
    text = f"It expected {percent(risk)} to be {quoted(label)}, and {percent(rate)} were"
    if "calibration_intercept" in figures["flagged_figures"]:
        text += f": its risks are too {'low' if rate > risk else 'high'}"
    if "calibration_slope" in figures["flagged_figures"]:
        slope = figures["calibration_slope"]["value"]
        text += f". Its risks are too {'extreme' if slope < 1 else 'timid'} (slope {slope:.2f})"
    return f"{text}."


def _over_time(model: Figures) -> Iterator[str]:
    periods = {
        name: period for name, period in _dated(model).items() if period["rows"] >= FEWEST_SHOWN
    }
    flagged = [name for name, period in periods.items() if period["miscalibrated"]]
    if periods and not flagged:
        small = sum(part["too_small"] or part["inconclusive"] for part in periods.values())
        few = f", though {small} of {len(periods)} have too few outcomes to judge" if small else ""
        yield f"Calibration is flagged in no period{few}."
    elif flagged:
        names = list(periods)
        first = names.index(flagged[0])
        lead = f"It is not calibrated in {listed(flagged, 8)}"
        # It has stopped if it began well, and most periods are flagged from then on.
        if first > 0 and len(flagged) > len(names[first:]) / 2:
            lead = (
                f"It stops being calibrated in {flagged[0]}, and is flagged in {listed(flagged, 8)}"
            )
        worst = max(flagged, key=lambda name: _gap(periods[name]))
        yield f"{lead}.{_gap_sentence(worst, periods[worst])}"
    if moved := [name for name, period in _dated(model).items() if drifted(period["drift"])]:
        yield f"Drift is flagged in {listed(moved, 8)}."


def _gap(period: Figures) -> float:
    pair = _expected_and_actual(period)
    return abs(pair[0] - pair[1]) if pair else 0


def _expected_and_actual(period: Figures) -> tuple[float, float] | None:
    for names in ("mean_risk", "rate"), ("mean_prediction", "mean_outcome"):
        if period.get(names[0]):
            return period[names[0]]["value"], period[names[1]]["value"]
    return None


def _gap_sentence(name: str, period: Figures) -> str:
    if not (pair := _expected_and_actual(period)):
        return ""
    expected, found = map(percent if "rate" in period else mean_text, pair)
    return f" In {name} it expected {expected}, and the outcome was {found}."


def _drift(model: Figures) -> Iterator[str]:
    if not (drift := model["drift"]):
        yield "Drift can't be measured: the model has no training shares, so fit it again."
        return
    if not (names := drifted(drift)):
        yield "Neither the prediction nor any column in use has drifted."
        return
    yield f"Drift is flagged in {joined(names) if len(names) < 9 else listed(names, 8)}."
    flagged = {name: shift for name, shift in drift["columns"].items() if shift["flagged"]}
    for name in sorted(flagged, key=lambda name: -flagged[name]["psi"])[:3]:
        size = "a large shift" if flagged[name]["psi"] > LARGE_SHIFT else "a shift"
        change, psi = flagged[name]["change"], flagged[name]["psi"]
        yield f"In {quoted(name)}, {change} (PSI {psi:.2f}, {size})."
    moves = {
        name: shift["moved_score"]
        for name, shift in drift["columns"].items()
        if shift["moved_score"]
    }
    if most := sorted(moves, key=lambda name: -abs(moves[name]))[:3]:
        parts = [f"{quoted(name)} ({moved_text(moves[name], drift['unit'])})" for name in most]
        yield f"What moved the mean score most: {joined(parts)}."


def moved_text(change: float, unit: str) -> str:
    if unit == "risk":
        return f"{100 * change:+z.1f} percentage points"
    size = mean_text(float(f"{abs(change):.2g}"))
    return f"{'-' if change < 0 else '+'}{size}{' points' if unit == 'points' else ''}"


def _groups(column: str, groups: dict[str, Figures]) -> str:
    shown = {name: group for name, group in groups.items() if group["rows"] >= FEWEST_SHOWN}
    judged = {name: group for name, group in shown.items() if not group["too_small"]}
    parts = []
    for figure, words in (
        ("flagged_rate", "it flags"),
        ("miss_rate", "it misses"),
        ("false_alarm_rate", "its false alarms are"),
    ):
        rates = {
            quoted(name): group[figure]["value"]
            for name, group in judged.items()
            if group.get(figure)
        }
        if len(rates) > 1:
            low, high = (pick(rates, key=rates.__getitem__) for pick in (min, max))
            parts.append(
                f"{words} {percent(rates[low])} ({low}) to {percent(rates[high])} ({high})"
            )
    if flagged := [quoted(name) for name, group in shown.items() if group["miscalibrated"]]:
        parts.append(f"it is not calibrated for {listed(flagged, 5)}")
    if unknown := [quoted(name) for name in _having("inconclusive", groups)]:
        parts.append(f"too many outcomes are missing to judge {listed(unknown, 5)}")
    if not any(group["rows"] for group in groups.values()):
        return f"By {quoted(column)}, only the rates of being flagged can be given."
    if small := len(groups) - len(judged):
        least = (
            f"{FEWEST_EVENTS} rows of each kind"
            if any("events" in g for g in groups.values())
            else f"{FEWEST_ROWS} rows"
        )
        parts.append(
            f"{small} of {counted(len(groups), 'group')} {'is' if small == 1 else 'are'} "
            f"too small to judge, with under {least}"
        )
    return f"By {quoted(column)}: {'; '.join(parts) or 'no group is flagged'}."
