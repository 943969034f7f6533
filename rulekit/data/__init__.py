"""From a file, a DataFrame or a data set's name to a typed table. Start at `loading.py`.

`sources/` finds and downloads the named data sets, and `formats/` reads any file into a `Table` of
cells. `columns/` then types each column and gives it a role, which makes a `Dataset`.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rulekit.data.columns.batches import Batch, parse_numbers, read_batches, read_cells
    from rulekit.data.dataset import Dataset, Split, Unavailable
    from rulekit.data.loading import expand, from_frame, load_dataset
    from rulekit.data.spec import DatasetSpec, Reading, ReadOptions, Task
    from rulekit.data.writing import safe_cell, write_csv

# Imported when first used, so that a command that reads no table starts quickly.
_HOMES = {
    "columns.batches": ("Batch", "parse_numbers", "read_batches", "read_cells"),
    "dataset": ("Dataset", "Split", "Unavailable"),
    "loading": ("expand", "from_frame", "load_dataset"),
    "spec": ("DatasetSpec", "ReadOptions", "Reading", "Task"),
    "writing": ("safe_cell", "write_csv"),
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
