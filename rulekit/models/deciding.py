"""Whether a method's probabilities can bear a threshold."""

import warnings
from collections.abc import Mapping
from typing import Any

from rulekit.errors import InputError
from rulekit.methods.table import CALIBRATED


def check_threshold(method: str, params: Mapping[str, Any], *, has_probabilities: bool) -> None:
    if not has_probabilities:
        raise InputError(
            f"{method} gives no probabilities, so it takes no cost or threshold; "
            "fit another method, such as scorecard."
        )
    if method not in CALIBRATED:
        cause, remedy = "", "prefer scorecard or rule-list"
    elif params.get("class_weight"):
        cause, remedy = " with class_weight", "leave that out"
    else:
        return
    warnings.warn(
        f"The probabilities of {method}{cause} are not calibrated, so the threshold may not mean "
        f"what it says; check the cost on new rows, or {remedy}.",
        stacklevel=4,
    )
