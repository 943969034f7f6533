"""The commands for one table and its model: `fit`, `rules`, `predict` and the rest."""

import shlex
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from rulekit.cli.console import notify, output, text_width, while_read, working
from rulekit.cli.options import (
    COLUMNS,
    GROUPING,
    READING,
    STEERING,
    Choices,
    Data,
    MissCost,
    ModelPath,
    NewRows,
    Points,
    Positive,
    Reasons,
    TaskOption,
    Threshold,
    Weights,
    check_out,
    read_options,
    table_options,
    table_spec,
)
from rulekit.errors import InputError
from rulekit.model.rule_format import RuleFormat

# The exit status of `validate --check` for a model that is flagged.
FLAGGED = 1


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
    from rulekit.evaluation.decision import Decision
    from rulekit.model.api import Model
    from rulekit.model.fitting import Fitting
    from rulekit.presentation.wording import counted, listed
    from rulekit.rules.quoting import quoted

    params = read_settings(settings or [])
    for name in table.keys() & STEERING.flags:
        if name in params:
            raise InputError(f"--set and a flag both give {name}; keep one.")
        params[name] = table.pop(name)
    decision = Decision.asked(positive, miss_cost, threshold)
    spec = table_spec(data, table)
    card = params.get("card")
    check_out(out, ".json", spec.path, card if isinstance(card, str) else None)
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
    for step in file.steps:
        columns = f"{counted(len(step.columns), 'column')}: {listed(step.columns)}"
        notify(f"{step.step} left {counted(step.rows, 'row')} and {columns}.")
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


def rules(
    model: ModelPath,
    form: Annotated[
        RuleFormat,
        typer.Option(
            "--format",
            metavar="FORM",
            case_sensitive=False,
            help=f"One of: {', '.join(RuleFormat)}.",
        ),
    ] = RuleFormat.text,
    top: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only the N rules that cover most rows.")
    ] = None,
    table: Annotated[
        str, typer.Option(metavar="NAME", help="The table that the SQL query reads.")
    ] = "data",
    dialect: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The database: sqlite (default), duckdb or postgresql."),
    ] = None,
    proba: Annotated[
        bool, typer.Option("--proba", help="The SQL query adds each class's probability.")
    ] = False,
    points: Points = False,
    reasons: Reasons = None,
    positive: Positive = None,
    miss_cost: MissCost = None,
    threshold: Threshold = None,
) -> None:
    """Print a model's rules, or an SQL query that applies them."""
    from rulekit.model.api import load

    loaded = load(model).with_decision(positive=positive, miss_cost=miss_cost, threshold=threshold)
    try:
        more = {"proba": proba, "points": points, "reasons": reasons}
        print(loaded.rules_as(form.value, top=top, table=table, dialect=dialect, **more))  # type: ignore[arg-type]
    except InputError as error:
        raise InputError(f"{model}: {error}") from None


@table_options(READING)
def predict(
    model: ModelPath,
    data: NewRows,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A .csv or .xlsx file; by default standard output."),
    ] = None,
    proba: Annotated[
        bool, typer.Option("--proba", help="Add a column for each class's probability.")
    ] = False,
    bounds: Annotated[
        bool,
        typer.Option("--bounds", help="Add each class's lower and upper support, and `ignorance`."),
    ] = False,
    sets: Annotated[
        str | None,
        typer.Option(
            metavar="RULE", help="Add a set of classes: by utility, dominance, or a level as 0.9."
        ),
    ] = None,
    points: Points = False,
    reasons: Reasons = None,
    interval: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="Add `lower` and `upper`, to hold this share, such as 0.9."
        ),
    ] = None,
    top: Annotated[
        str | None,
        typer.Option(metavar="N|P%", help="Flag just so many rows, those of the highest risk."),
    ] = None,
    like_input: Annotated[
        bool, typer.Option("--like-input", help="Write DATA's own separator and decimal mark.")
    ] = False,
    positive: Positive = None,
    miss_cost: MissCost = None,
    threshold: Threshold = None,
    weights: Weights = None,
    *,
    table: Choices,
) -> None:
    """Add a column `prediction` to a table, and score it if the target is there."""
    from rulekit.model.applying import Application
    from rulekit.model.fitted_model import FittedModel
    from rulekit.model.predictions import (
        Extras,
        TopApplication,
        require_one_border,
        write_predictions,
    )
    from rulekit.presentation.terminal import confusion_view
    from rulekit.presentation.wording import counted, escaped

    if out:
        endings = (".xlsx", ".tsv") if like_input else (".xlsx",)
        check_out(out, out.suffix.lower() if out.suffix.lower() in endings else ".csv", data, model)
    deciding = FittedModel.read(model).deciding(positive, threshold, miss_cost)
    extras = Extras(
        deciding,
        proba=proba,
        interval=interval,
        points=points,
        reasons=reasons,
        bounds=bounds,
        sets=sets,
    )
    require_one_border(top, threshold or miss_cost)
    reading = read_options(table).model_dump()
    if top is None:
        application = Application(deciding, data, reading)
    else:
        application = TopApplication(deciding, data, reading, top)
    with working(f"Predicting {data}") if out else nullcontext():
        rows, columns, evaluation = write_predictions(application, extras, out, like_input, weights)
    written = f", written to {out}" if out else ""
    notify(f"{data}: predicted {counted(rows, 'row')} from {counted(columns, 'column')}{written}.")
    if evaluation:
        # The scores are a result, but must not end up among the rows.
        console = output()
        console.stderr = not (out and out.is_file() and not out.is_symlink())
        for line in str(evaluation).split("\n"):
            console.print(escaped(line), soft_wrap=True)
        if (counts := evaluation.confusion) is not None:
            console.print(confusion_view(counts))


@table_options(READING)
def explain(
    model: ModelPath,
    data: NewRows,
    row: Annotated[int, typer.Option(metavar="N", help="The row, from 1, without the header.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print everything, as JSON.")] = False,
    positive: Positive = None,
    miss_cost: MissCost = None,
    threshold: Threshold = None,
    *,
    table: Choices,
) -> None:
    """Show why one row gets its answer: the rules that fired, or the nearest rows."""
    from rulekit.model.api import load

    reading = read_options(table).model_dump()
    deciding = load(model).with_decision(
        positive=positive, miss_cost=miss_cost, threshold=threshold
    )
    explanation = deciding.explain(data, row, **reading)
    print(explanation.to_json() if as_json else explanation)


@table_options(READING)
def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="A model file.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The model that is to replace it.")],
    data: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Rows on which to compare the decisions.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV of all rows whose decision changes.")
    ] = None,
    *,
    table: Choices,
) -> None:
    """Show the columns, cuts and points that changed between two cards, and whose decision does."""
    from rulekit.data import write_csv
    from rulekit.model.api import load

    for path in (old, new):
        if path.suffix.lower() in (".csv", ".xlsx"):
            remedy = f"make one with `rulekit fit TABLE --card {path}`"
            raise InputError(f"{path} is no model; {remedy}.")
    if out:
        if data is None:
            raise InputError("--out lists the rows whose decision changes; add --data.")
        check_out(out, ".csv", old, new, data)
    difference = load(old).diff(load(new), data, **read_options(table).model_dump())
    print(difference)
    if out and difference.rows is not None:
        write_csv(difference.rows.reset_index(), out)
        notify(f"Wrote {out}")


@table_options(READING)
def validate(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="MODEL... TABLE", help="One or more model files, then new rows."),
    ],
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLS", help="The figures for each group in these columns."),
    ] = None,
    period: Annotated[
        str | None,
        typer.Option(metavar="COL:UNIT", help="The figures by year, quarter or month of a date."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Exit with 1 if the verdict is Flagged.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure, as JSON.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="PAGE", help="Write an HTML page.")] = None,
    positive: Positive = None,
    miss_cost: MissCost = None,
    threshold: Threshold = None,
    weights: Weights = None,
    weights_are: Annotated[
        Literal["counts", "relative"] | None,
        typer.Option(metavar="KIND", help="counts of identical rows, or relative, like exposures."),
    ] = None,
    groups: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Rows that agree here are one case, in the intervals."),
    ] = None,
    *,
    table: Choices,
) -> None:
    """Check whether a model still holds: on later rows, elsewhere, and for every group."""
    from rulekit.model.fitted_model import FittedModel
    from rulekit.model.validation.figures import Questions
    from rulekit.model.validation.result import Validation

    *names, data = paths
    if not names or data.lower().endswith(".json") or len(set(names)) < len(names):
        raise InputError("give each model once and then a table, as in: validate m.json new.csv")
    if out:
        check_out(out, ".html", *paths)
        if out.suffix.lower() == ".pdf":
            raise InputError(f"--out {out} would hold HTML; name it .html, and print it to a PDF.")
    models = {
        name: FittedModel.read(Path(name)).deciding(positive, threshold, miss_cost)
        for name in names
    }
    columns = [part.strip() for word in by or () for part in word.split(",") if part.strip()]
    asked = Questions(list(dict.fromkeys(columns)), period, weights, groups, weights_are)
    with working(f"Validating on {data}"):
        found = Validation(models, data, asked, read_options(table).model_dump())
        if out:
            found.save(out)
    with while_read(sys.stdout):  # the exit status holds even if the reader has gone
        print(found.to_json() if as_json else found.text(text_width()), flush=True)
    if out:
        notify(f"Wrote {out}")
    if check and found.flagged:
        raise typer.Exit(FLAGGED)


@table_options(COLUMNS, READING)
def reducts(
    data: Data,
    columns: Annotated[
        list[str] | None, typer.Option(metavar="COLS", help="Analyse only these columns.")
    ] = None,
    discretise: Annotated[
        Literal["mdlp", "caim", "none"],
        typer.Option(
            metavar="HOW",
            case_sensitive=False,
            help="Cut numbers by mdlp or caim; with none, each value is a category.",
        ),
    ] = "mdlp",
    max_reducts: Annotated[
        int, typer.Option(metavar="N", min=1, help="Stop the search at this many reducts.")
    ] = 250_000,
    in_full: Annotated[
        bool, typer.Option("--all", help="List every reduct, column and cut.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the table with each row's region: .csv or .xlsx."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    *,
    table: Choices,
) -> None:
    """Analyse a table by rough sets: its consistency, core and reducts."""
    from rulekit.analysis.rough_sets import DecisionTable, RoughAnalysis

    spec = table_spec(data, table)
    if out:
        check_out(out, ".xlsx" if out.suffix.lower() == ".xlsx" else ".csv", spec.path)
    with working(f"Reading {data}"):
        # --columns names columns just as --keep does.
        chosen = table_spec(data, table | {"keep": columns}).keep if columns else None
        decisions = DecisionTable(data, chosen, spec.model_dump(include=set(table)))
    for line in (*decisions.dataset.summary().splitlines(), *decisions.dataset.notes):
        notify(line)
    found = 0

    def count(so_far: int) -> None:
        nonlocal found
        found = so_far

    with working(lambda: f"Searching for reducts, {found:,} so far"):
        analysis = RoughAnalysis(decisions, discretise, max_reducts, count)
    if out:
        analysis.save_regions(out)
        notify(f"Wrote {out}, with each row's region and granule.")
    if as_json and not analysis.is_complete:
        notify("The search stopped at its limit, so reduct_count is a lower bound.")
    print(analysis.to_json(all_reducts=in_full) if as_json else analysis.to_text(in_full=in_full))
