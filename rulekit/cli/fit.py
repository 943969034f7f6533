"""rulekit fit"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from rulekit.cli.console import notify
from rulekit.cli.model_options import check_out
from rulekit.cli.table_options import (
    COLUMNS,
    READING,
    Choices,
    Data,
    Task,
    TaskOption,
    table_options,
    table_spec,
)


@table_options(COLUMNS, READING)
def fit(
    data: Data,
    method: Annotated[str, typer.Option(metavar="NAME", help="A name from `rulekit methods`.")],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The JSON file to write.")],
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A parameter of the method; repeatable."),
    ] = None,
    task: TaskOption = Task.classification,
    *,
    table: Choices,
) -> None:
    """Fit one method on a whole table, and save the model."""
    from rulekit.cli.settings import read_settings
    from rulekit.data import load_dataset
    from rulekit.models.fitting import fitted, unfitted

    estimator = unfitted(method, task.value, read_settings(settings or []))
    spec = table_spec(data, table)
    check_out(out, ".json", spec.path)
    training = load_dataset(spec, task=task.value)
    for line in (*training.summary().splitlines(), *training.notes):
        notify(line)
    model = fitted(estimator, method, training)
    model.save(out)
    notify(f"Saved {out}: {model}.")
    if held := model._file.body.training_rows_held():
        notify(f"The file holds {held}, so share it only as you would them.")
    elif model._predictor.rules is not None:
        notify(f"Read it with: {shlex.join(['rulekit', 'rules', str(out)])}")
