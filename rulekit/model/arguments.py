"""Checking the arguments of Python calls, so that a mistake gets the one line that a flag would."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias, TypeVar, get_args

import pandas as pd
from pydantic import ValidationError

from rulekit.data import Dataset, DatasetSpec, ReadOptions, Task, from_frame, load_dataset
from rulekit.data.values import as_pandas
from rulekit.errors import InputError, suggest

TableSource: TypeAlias = pd.DataFrame | str | os.PathLike[str]
Options = TypeVar("Options", bound=ReadOptions)


def require_task(task: str) -> None:
    if task not in get_args(Task):
        raise InputError(f"no task {task!r}; {suggest(task, get_args(Task))}")


def as_table(data: Any) -> TableSource:
    """A pandas DataFrame, or the path or name that was given."""
    data = as_pandas(data)
    if not isinstance(data, pd.DataFrame | str | os.PathLike):
        raise InputError(f"data must be a DataFrame or a path, not a {type(data).__name__}.")
    if isinstance(data, str) and not data.strip():
        raise InputError("data is empty; give a DataFrame, or the name of a file.")
    return data


def spec_of(data: TableSource, choices: Mapping[str, Any]) -> DatasetSpec:
    """The data set that `data` and a call's keywords describe."""
    if "path" in choices:
        raise InputError("no option 'path'; give the file as `data`.")
    if isinstance(data, pd.DataFrame):
        return checked(DatasetSpec, {"name": "table", **choices})
    return checked(DatasetSpec, {**choices, "path" if is_file(data) else "name": data})


def dataset_of(data: TableSource, task: Task | None, choices: Mapping[str, Any]) -> Dataset:
    spec = spec_of(data, choices)
    if isinstance(data, pd.DataFrame):
        return from_frame(data, task=task, **choices)
    return load_dataset(spec, task=task)


def checked(kind: type[Options], choices: Mapping[str, Any]) -> Options:
    """Keyword arguments as the options that they stand for."""
    try:
        return kind.model_validate(choices)
    except ValidationError as error:
        fault = error.errors()[0]
        if not fault["loc"]:
            raise InputError(f"{fault['ctx']['error']}.") from None
        name, given = str(fault["loc"][0]), fault["input"]
        if fault["type"] == "extra_forbidden":
            remedy = suggest(name, kind.model_fields)
            if kind is DatasetSpec and not remedy.endswith("?"):
                remedy = "`fit` takes a method's parameters in `params`."
            raise InputError(f"no option {name!r}; {remedy}") from None
        if name in ("target", "weights", "groups"):
            remedy = "give the name of one of the table's columns"
            raise InputError(f"{name} can't be of type {type(given).__name__}; {remedy}.") from None
        raise InputError(f"{name} can't be {given!r:.60}: {fault['msg']}.") from None


def is_file(data: str | os.PathLike[str]) -> bool:
    """Whether this means a file, there or not. Otherwise it is a data set's name."""
    if not isinstance(data, str):
        return True
    return os.path.isfile(data) or bool(DatasetSpec.model_validate(data).path)  # noqa: PTH113
