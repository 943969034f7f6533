"""rulekit fit"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from rulekit.cli.console import notify, working
from rulekit.cli.decision_options import MissCost, Positive, Threshold
from rulekit.cli.model_options import check_out
from rulekit.cli.table_options import (
    COLUMNS,
    GROUPING,
    READING,
    STEERING,
    Choices,
    Data,
    TaskOption,
    table_options,
    table_spec,
)


@table_options(COLUMNS, READING, GROUPING, STEERING)
def fit(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The JSON file to write.")],
    method: Annotated[
        str, typer.Option(metavar="NAME", help="A name from `rulekit methods`.")
    ] = "scorecard",
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A parameter of the method; repeatable."),
    ] = None,
    steps: Annotated[
        list[str] | None,
        typer.Option(
            "--step",
            metavar="NAME",
            help="A step before the method, such as quickreduct; --set takes STEP.KEY=VALUE.",
        ),
    ] = None,
    task: TaskOption = None,
    positive: Positive = None,
    miss_cost: MissCost = None,
    threshold: Threshold = None,
    *,
    table: Choices,
) -> None:
    """Fit one method on a whole table, and save the model."""
    from rulekit.cli.settings import read_settings
    from rulekit.decision import Decision
    from rulekit.errors import InputError
    from rulekit.model import Model
    from rulekit.models.fitting import Fitting
    from rulekit.rules.quoting import quoted
    from rulekit.wording import counted, listed

    params = read_settings(settings or [])
    for name in table.keys() & STEERING.flags:
        if name in params:
            raise InputError(f"--set and a flag both give {name}; keep one.")
        params[name] = table.pop(name)
    decision = Decision.asked(positive, miss_cost, threshold)
    spec = table_spec(data, table)
    check_out(
        out, ".json", spec.path, card if isinstance(card := params.get("card"), str) else None
    )
    with working(f"Reading {data}"):
        choices = spec.model_dump(include=set(table))
        names = [name for word in steps or () for name in word.split(",")]
        fitting = Fitting(data, method, task, params, decision, choices, names)
    for line in (*fitting.training.summary().splitlines(), *fitting.notes):
        notify(line)
    with working(f"Fitting {method}"):
        model = Model(fitting.fit())
    model.save(out)
    notify(f"Saved {out}: {model}.")
    file = model.fitted.file
    for own in file.steps:
        columns = f"{counted(len(own.columns), 'column')}: {listed(own.columns)}"
        notify(f"{own.step} left {counted(own.rows, 'row')} and {columns}.")
    if file.decision.threshold:
        notify(file.decision.sentence(quoted(file.target), quoted(str(file.decision.positive))))
        if file.calibration:
            notify("The probabilities that this acts on were calibrated on inner folds.")
    elif len(file.classes) == 2 and "positive" in file.params:
        taken = quoted(str(model.fitted.positive))
        notify(f"The positive class, whose risk the model gives, is {taken}; see --positive.")
    if held := file.body.training_rows_held():
        notify(f"The file holds {held}, so share it only as you would them.")
    elif model.fitted.predictor.rules is not None:
        notify(f"Read it with: {shlex.join(['rulekit', 'rules', str(out)])}")
