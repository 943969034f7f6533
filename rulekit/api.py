"""`rulekit.run` and `rulekit.compare`, and the parts of them that the commands share.

The code for experiments never imports that for saved models. This module joins the two.
"""

import io
import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from rulekit.data import Dataset, DatasetSpec, ReadOptions, Task, from_frame, load_dataset
from rulekit.data.dataset import is_nominal
from rulekit.data.keywords import COLUMNS, HELD_OUT, READING, SPLITTING, takes_options
from rulekit.errors import InputError
from rulekit.evaluation.decision import Decision
from rulekit.experiment.config.file import ConfigFile, read_config
from rulekit.experiment.jobs.configured_method import SavedModel
from rulekit.experiment.line_up import GIVEN_CARD, comparison_plan, default_folder
from rulekit.experiment.metrics import implied_task
from rulekit.experiment.notices import Notices, Notify
from rulekit.experiment.planning.plan import SAVED_DATA, Plan, make_plan
from rulekit.experiment.repeating import (
    config_of,
    differences,
    folder_holding,
    is_results_folder,
    with_data_found,
)
from rulekit.experiment.results import Results
from rulekit.experiment.runner import Progress, run_plan
from rulekit.experiment.selection import Names
from rulekit.methods.table import canonical_name, make_method

PathLike = str | os.PathLike[str]


def run(
    config: PathLike,
    out: PathLike | None = None,
    *,
    jobs: int | None = None,
    force: bool = False,
    scheduler: str | None = None,
    methods: Names = (),
    datasets: Names = (),
) -> Results:
    """Cross-validate a config's methods on its data sets, as `rulekit run` does.

    Jobs that are stored already are not computed again. Notices come as warnings.

    Parameters
    ----------
    config : path or str
        A YAML file, the name of a shipped config such as "table4", or a results folder to repeat.
    out : path, optional
        The results folder. By default results/NAME, or FOLDER-repeat for a repeat.
    jobs : int, optional
        The number of worker processes. By default one for each core.
    force : bool, default=False
        Compute every job anew, and take over a folder that holds another config's results.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then compute the jobs.
    methods, datasets : str or list of str, optional
        Compute only these. The folder's other scores are kept.

    Returns
    -------
    Results
        The folder's tables. A job that fails raises nothing, and is listed in `failures`.

    Examples
    --------
    >>> import pathlib, rulekit
    >>> _ = pathlib.Path("two.yaml").write_text("{datasets: [iris, wine], methods: [c45, knn]}")
    >>> rulekit.run("two.yaml").scores().shape
    (2, 2)
    """
    if not isinstance(config, str | os.PathLike):
        raise InputError(f"config must be a YAML file's path, not a {type(config).__name__}.")
    plan = planned(config).chosen(methods, datasets)
    folder = folder_for(config, plan, out)
    results = _quietly(plan, folder, jobs=jobs, force=force, scheduler=scheduler)
    if is_results_folder(config):
        for line in differences(Results(config), results):
            warnings.warn(line, stacklevel=2)
    return results


@takes_options("target", "name", *COLUMNS, *SPLITTING, *HELD_OUT, *READING)
def compare(
    data: PathLike | pd.DataFrame,
    out: PathLike | None = None,
    *,
    task: Task | None = None,
    metric: str | None = None,
    positive: object = None,
    miss_cost: float | None = None,
    threshold: float | None = None,
    card: Any = None,
    jobs: int | None = None,
    force: bool = False,
    **choices: Any,
) -> Results:
    """Cross-validate a standard list of methods on one table, as `rulekit compare` does.

    Parameters
    ----------
    data : DataFrame, path or str
        A table, a file, or a data set's name. A DataFrame is saved in the results folder, so that
        the config there can repeat the run.
    out : path, optional
        The results folder. By default results/compare-NAME.
    task : {"classification", "regression"}, optional
        By default regression for a target of many numbers, and else classification.
    metric : str, optional
        What to judge by. By default accuracy, cost or rmse.
    positive : label, optional
        The class to find. By default 1, yes or true, or else the rarer of two.
    miss_cost : float, optional
        What a missed positive costs, in false alarms. It sets the threshold.
    threshold : float, optional
        Predict the positive class from this probability up.
    card : path, Model or DataFrame, optional
        A scorecard, such as a published one, to set beside the methods.
    jobs : int, optional
        The number of worker processes. By default one for each core.
    force : bool, default=False
        Compute every job anew, and take over a folder that holds another config's results.

    Returns
    -------
    Results
        The scores of every method.

    Examples
    --------
    >>> import rulekit
    >>> scores = rulekit.compare("iris", train_rows=100).scores()
    >>> bool(scores.loc["iris", "scorecard"] > scores.loc["iris", "majority"])
    True
    """
    from rulekit.model.arguments import as_table, require_task, spec_of

    data = as_table(data)
    if task is not None:
        require_task(task)
    decision = Decision.asked(positive, miss_cost, threshold)
    task = implied_task(task, decision, metric)
    spec = spec_of(data, choices)
    folder = Path(out or default_folder(spec))
    if isinstance(data, pd.DataFrame):
        dataset = from_frame(data, task=task, **choices)
        saved, spec = _as_file(dataset, spec, folder / SAVED_DATA)
        attachments = {SAVED_DATA: saved}
    else:
        dataset, attachments = load_dataset(spec, task=task), {}
    plan = comparison_plan(spec, dataset, folder, metric, decision, card_entries(card, dataset))
    plan = replace(plan, attachments=plan.attachments | attachments)
    return _quietly(plan, folder, jobs=jobs, force=force)


def planned(config: PathLike) -> Plan:
    """The plan of a config file, or the one that repeats a results folder."""
    if is_results_folder(config):
        return make_plan(config_of(Results(config)), _saved_text, read_model=_fixed_model)
    file = read_config(Path(config))
    if folder := folder_holding(file):
        file = replace(file, config=with_data_found(file.config, folder, folder))
    return make_plan(_with_cards_read(file), _saved_text, read_model=_fixed_model)


def folder_for(config: PathLike, plan: Plan, out: PathLike | None) -> Path:
    """The results folder to write. A repeat never gets that of the run which it checks."""
    if not is_results_folder(config):
        return Path(out or folder_holding(plan.source) or Path("results", plan.config.folder_name))
    original = Path(config).resolve()
    folder = Path(out or os.path.relpath(original.with_name(f"{original.name}-repeat")))
    if folder.resolve() == original:
        raise InputError(f"{config} is what the repeat is set beside; choose another --out.")
    return folder


def _with_cards_read(file: ConfigFile) -> ConfigFile:
    """The config with each scorecard's `card` file replaced by what that holds."""
    methods = list(file.config.methods)
    for place, spec in enumerate(methods):
        if canonical_name(spec.method) == "scorecard" and "card" in spec.params:
            with file.at("methods", place, "params", "card"):
                params = _card_params(spec.params, file.folder)
            methods[place] = spec.model_copy(update={"params": params})
    return replace(file, config=file.config.model_copy(update={"methods": methods}))


def _card_params(params: dict[str, Any], folder: Path = Path()) -> dict[str, Any]:
    from rulekit.model.card_source import with_card_read

    return with_card_read(params, folder)


def card_entries(card: Any, dataset: Dataset) -> list[dict[str, Any]]:
    """A given card as one more method for `compare`. A mistake in it shows before any work."""
    if card is None:
        return []
    params = _card_params({"card": card})
    make_method("scorecard", dataset.task, **params).fit(dataset.X, dataset.y)
    return [{"method": "scorecard", "name": GIVEN_CARD, "params": params}]


def execute(
    plan: Plan,
    out: Path,
    *,
    notices: Notices,
    status: Notify,
    progress: Progress = lambda *_: None,
    jobs: int | None = None,
    force: bool = False,
    scheduler: str | None = None,
) -> Results:
    """Run a plan into `out`. `jobs` is the number of workers: None or -1 for one on each core."""
    if jobs is not None and jobs < 1 and jobs != -1:
        raise InputError(f"jobs can't be {jobs}; give 1 or more, or leave it out for all cores.")
    return run_plan(
        plan,
        out,
        workers=None if jobs == -1 else jobs,
        scheduler=scheduler,
        force=force,
        notices=notices,
        status=status,
        progress=progress,
        draw_sweeps=_draw_sweeps,
    )


def _quietly(plan: Plan, out: Path, **options: Any) -> Results:
    """Run a plan for a Python caller: with notices as warnings, and no progress."""
    results = execute(
        plan, out, notices=Notices(warnings.warn), status=lambda line: None, **options
    )
    for note in results.manifest.outdated_notes():
        warnings.warn(note, stacklevel=3)
    return results


def _as_file(dataset: Dataset, spec: DatasetSpec, path: Path) -> tuple[bytes, DatasetSpec]:
    """A DataFrame's data set as Parquet, and the spec that reads it back with the same splits."""
    target = str(dataset.y.name)
    frame = dataset.X.assign(**{target: dataset.y})
    keys: dict[str, Any] = {"name": dataset.name, "path": path, "target": target}
    keys |= {"keep": list(frame.columns), "train_rows": spec.train_rows}
    if is_nominal(dataset.y):
        keys["nominal"] = [target]
    ordered = {name: c.cat for name, c in frame.items() if is_nominal(c) and c.cat.ordered}
    keys["order"] = {name: c.categories for name, c in ordered.items() if len(c.categories) > 1}
    if dataset.weights is not None:
        keys["weights"] = str(spec.weights)
        frame[keys["weights"]] = dataset.given_weights
        keys["weights_are"] = spec.weights_are
    if spec.test and dataset.splits:
        # The test rows stay in their own file, which is read as it was this time.
        frame = frame.iloc[dataset.splits[0].train]
        keys |= spec.model_dump(include={"test", *ReadOptions.model_fields})
        keys["numeric"] = [name for name in spec.numeric if name in frame.columns]
    elif dataset.groups is not None:
        # Groups are numbered in the order of their names as text, and the splits depend on that.
        name = str(spec.groups or "group")
        while name in frame.columns:
            name += "_"
        keys["groups"] = name
        frame[name] = [f"group {number:08}" for number in dataset.groups]
    if dataset.times is not None:
        keys["time"] = f"{spec.time} in seconds" if spec.time in frame.columns else str(spec.time)
        frame[keys["time"]] = dataset.times[: len(frame)]
    keys["independent_rows"] = dataset.groups is None
    content = io.BytesIO()
    frame.to_parquet(content, index=False)
    return content.getvalue(), DatasetSpec.model_validate(keys)


# These are handed to the engine. Each imports its part only if a run needs it.


def _saved_text(*arguments: Any) -> str | None:
    from rulekit.model.fitting import saved_text

    return saved_text(*arguments)


def _fixed_model(path: Path) -> SavedModel:
    from rulekit.model.fixed_model import FixedModel

    return FixedModel(path)


def _draw_sweeps(results: Results, path: Path) -> None:
    from rulekit.experiment.report.score_figures import sweep_figure
    from rulekit.presentation.plotting import save_figure

    if figure := sweep_figure(results):
        save_figure(figure, path)
