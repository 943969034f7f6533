"""How scores, p-values and swept values are written."""

import math
import statistics
from collections.abc import Iterable

import pandas as pd

from rulekit.experiment.metrics import METRICS


def format_p(p_value: float | None) -> str:
    """Three significant digits, or a dash where there is no test."""
    if p_value == 0:  # too small for the distribution's code to tell
        return "< 1e-12"
    return "-" if p_value is None else f"{p_value:#.3g}"


def stated_p(p_value: float | None) -> str:
    return f"p {'' if p_value == 0 else '= '}{format_p(p_value)}"


def stated_f(statistic: float | None) -> str:
    return "F is infinite" if statistic is None else f"F = {statistic:.3f}"


def format_chance(chance: float) -> str:
    """In percent. Rounding never makes it read as certain."""
    if chance < 0.0005:
        return "< 0.1%"
    return "> 99.9%" if chance > 0.9995 else f"{chance:.1%}"


def score_format(metric: str, scores: Iterable[float]) -> str:
    """One format for scores that stand side by side, with the digits that tell them apart."""
    sizes = [abs(score) for score in scores if math.isfinite(score) and score]
    if info := METRICS.get(metric):
        if info.percent or metric == "rule_length":
            return ".2f"
        if info.task is None:
            return ".1f"
    if not sizes:
        return ".3f"
    if max(sizes) >= 1e9 or min(sizes) < 1e-4:
        return ".3e"
    # Four significant digits for the median.
    magnitude = math.floor(math.log10(statistics.median_low(sizes)))
    return f".{max(3 - magnitude, 0)}f"


def score_text(score: float | None, style: str) -> str:
    return "-" if score is None or math.isnan(score) else f"{score:{style}}"


def short_value(value: str) -> str:
    """A swept value, with three digits if it is a fraction."""
    number = pd.to_numeric(value, errors="coerce")
    return f"{number:.3g}" if isinstance(number, float) and 0 < number < 1 else value
