"""An experiment runner for classifiers that people can read."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Model",
    "Results",
    "compare",
    "fit",
    "load",
    "make_method",
    "reducts",
    "run",
]

if TYPE_CHECKING:
    from rulekit.api import compare, run
    from rulekit.errors import InputError
    from rulekit.experiment.results import Results
    from rulekit.model import Model, fit, load, make_method
    from rulekit.report.rough_analysis import reducts

# Imported when first used, so that the command line starts quickly.
_HOMES = {
    "InputError": "errors",
    "Model": "model",
    "Results": "experiment.results",
    "compare": "api",
    "fit": "model",
    "load": "model",
    "make_method": "model",
    "reducts": "report.rough_analysis",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rulekit' has no attribute {name!r}")
    return getattr(importlib.import_module(f"rulekit.{_HOMES[name]}"), name)
