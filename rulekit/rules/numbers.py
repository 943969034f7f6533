"""Rounding numbers, and printing them short and exact.

Methods round as they build a rule. Printing never does, so a printed rule is the rule that
predicts.
"""

import math


def number(value: float) -> str:
    """The shortest text that reads back as `value`."""
    return repr(float(value) + 0.0).removesuffix(".0")


def signed(value: float) -> str:
    """`number`, with a plus sign if it is above 0."""
    return f"+{number(value)}" if value > 0 else number(value)


def exact_percent(share: float) -> str:
    return f"{number(round(100 * share, 10))}%"


def significant(value: float, digits: int = 4) -> float:
    return float(f"{value:.{digits}g}")


def round_to_scale(value: float, scale: float, digits: int = 4) -> float:
    """Round at the `digits`-th significant digit of `scale`, such as the column's range."""
    if scale <= 0:
        return float(value)
    return round(float(value), digits - 1 - math.floor(math.log10(scale)))


def midpoint(low: float, high: float) -> float:
    """A cut with low <= cut < high: the middle, without the noise of float arithmetic."""
    cut = round_to_scale(low / 2 + high / 2, high - low, digits=3)
    return cut if low <= cut < high else float(low)


def are_shares(*values: float) -> bool:
    """Whether all the values lie from 0 to 1."""
    return all(0 <= value <= 1 for value in values)
