"""What a config asks to be measured: its metric, its own functions, and each positive class."""

from rulekit.data import Dataset
from rulekit.data.dataset import is_nominal
from rulekit.decision import Decision, rarer_class
from rulekit.errors import InputError, suggest
from rulekit.experiment.cells.scoring import Scoring
from rulekit.experiment.cells.user_files import UserFunction
from rulekit.experiment.config.file import ConfigFile
from rulekit.experiment.config.keys import LEAVE_ONE_OUT, Config, DatasetEntry
from rulekit.experiment.metrics import METRICS, OF_SETS, REJECTED, TIMES
from rulekit.wording import listed

# A metric has a column in folds.csv and levels.csv, and a file, beside those of these names.
_TAKEN = {*METRICS, "dataset", "method", "level", "repeat", "fold", "status", "error", "failed"}
_TAKEN |= {"parameter", "value", "folds", "levels", "timings", "sweeps", "tuning", "search"}
_TAKEN |= {"parameter2", "value2"}
_TAKEN |= {"splits", "fit_seconds", "predict_seconds", "best_on_test_folds", "steps", "columns"}
_TAKEN |= {*TIMES, *REJECTED, "rejection"}
# Users' functions often have these names, and then take the place of the built-in ones.
_TAKEN -= {*OF_SETS, "aurc", "novelty_auc"}


def own_metrics(file: ConfigFile) -> dict[str, UserFunction]:
    """The user's own metrics by name. Checks that the config's `metric` will have values."""
    config, functions = file.config, {}
    for name, entry in config.own_metrics:
        with file.at("metrics" if entry in config.metrics else "metric"):
            function = UserFunction.read(entry.function, file.path_of, "actual, predicted")
            if name in _TAKEN or name in functions:
                raise InputError(f"the name {name!r} is taken; rename the function.")
        functions[name] = function
    with file.at("threshold"):
        Decision.asked(None, config.miss_cost, config.threshold)
    built_in = [name for name, metric in METRICS.items() if metric.task == config.task]
    named = [entry.function.casefold() for entry in config.metrics if not entry.is_own]
    for key, name in [("metric", config.chosen_metric), *(("metrics", name) for name in named)]:
        if name not in (known := [*built_in, *functions]):
            raise file.error([key], f"{config.task} has no score {name!r}; {suggest(name, known)}")
        if name in config.unscored:
            raise file.error([key], f"`{name}` needs {config.unscored[name]}; add one.")
    if config.most_unseen_classes:
        with file.at("vary"):
            _check_unseen_classes(config)
    return functions


def _check_unseen_classes(config: Config) -> None:
    if config.has_positive or config.has_cost:
        raise InputError(
            "`unseen_classes` could keep the positive class out of training; remove it, or "
            "`positive` and any cost."
        )
    if config.cv.folds == LEAVE_ONE_OUT:
        raise InputError(f"{LEAVE_ONE_OUT} can't score unseen classes; set `folds` to a number.")
    tunes = any(spec.flattened().tune for spec in config.methods)
    if tunes and config.chosen_metric == "novelty_auc":
        raise InputError("`tune` never sees the unseen classes; choose another `metric`.")


def scoring_for(
    dataset: Dataset, entry: DatasetEntry, config: Config, own: dict[str, UserFunction]
) -> Scoring:
    """`dataset` is as it was loaded: it has splits only if they came with it."""
    pooled = config.cv.folds == LEAVE_ONE_OUT and not (dataset.splits or config.cv.splits)
    if not is_nominal(dataset.y):
        return Scoring(own=own, pooled=pooled)
    positive = entry.positive or config.positive
    if not positive and config.has_positive:
        raise InputError("another data set has a `positive` class; give this one its own.")
    weights = dataset.class_weights()
    classes, sizes = list(weights), list(weights.values())
    if config.most_unseen_classes and len(classes) < config.most_unseen_classes + 2:
        raise InputError(
            f"{dataset.name} has {len(classes)} classes, so `unseen_classes` would leave fewer "
            "than two to learn; lower the level, or remove the data set."
        )
    if config.has_cost and not positive and len(classes) != 2:
        remedy = f"name it with `positive` or --positive: {listed(map(repr, classes))}"
        raise InputError(f"a cost is for one of {dataset.name}'s classes; {remedy}.")
    decision = Decision.asked(positive, config.miss_cost, config.threshold).among(classes, sizes)
    rarer = rarer_class(classes, sizes) if len(classes) == 2 else None
    return Scoring(decision, rarer, own, pooled)
