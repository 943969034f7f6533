"""An experiment runner for classifiers that people can read."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Model",
    "Results",
    "as_counts",
    "compare",
    "fit",
    "load",
    "make_method",
    "reducts",
    "run",
]

if TYPE_CHECKING:
    from rulekit.analysis.rough_sets import reducts
    from rulekit.api import compare, run
    from rulekit.data.weights import as_counts
    from rulekit.errors import InputError
    from rulekit.experiment.results import Results
    from rulekit.model.api import Model, fit, load, make_method

# Imported when first used, so that the command line starts quickly.
_HOMES = {
    "InputError": "errors",
    "Model": "model.api",
    "Results": "experiment.results",
    "as_counts": "data.weights",
    "compare": "api",
    "fit": "model.api",
    "load": "model.api",
    "make_method": "model.api",
    "reducts": "analysis.rough_sets",
    "run": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rulekit' has no attribute {name!r}")
    return getattr(importlib.import_module(f"rulekit.{_HOMES[name]}"), name)
