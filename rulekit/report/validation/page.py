"""The page for a validator. A model's own page, given test rows, shows its `figures` too."""

from collections.abc import Callable
from typing import Any

from rulekit.evaluation.validation import Figures
from rulekit.report.model_page.rendering import render
from rulekit.report.sections.document import as_entries
from rulekit.report.validation import charts, tables, verdict


def model_view(
    content: Figures, model: Figures, *, draws_performance: bool = True
) -> dict[str, Any]:
    """What validated.html needs."""
    parts = list(tables.sections(content, model))
    drawn = {
        "Performance": charts.performance_charts(model) if draws_performance else [],
        "Drift": list(charts.drift_charts(model)),
    }
    if period := content["period"]:
        title = next(own.title for own in parts if own.title.startswith(f"By {period['unit']} of"))
        drawn[title] = charts.period_charts(model)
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
        differences=tables.difference_table(differences),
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
        tables.TITLES[name][0]
        for name in needed
        if any(not part[name] or part[name]["low"] is None for part in parts)
    ]
    if undefined:
        return f"undefined, or without an interval: {', '.join(undefined)}"
    return "too few rows to judge" if found["too_small"] else ""
