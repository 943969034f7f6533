"""What a config asks to be measured: its metric, its own functions, and each positive class."""

from rulekit.data import Dataset
from rulekit.data.dataset import is_nominal
from rulekit.decision import Decision, rarer_class
from rulekit.errors import InputError, suggest
from rulekit.experiment.cells.scoring import Scoring
from rulekit.experiment.cells.user_files import UserFunction
from rulekit.experiment.config.file import ConfigFile
from rulekit.experiment.config.keys import LEAVE_ONE_OUT, Config, DatasetEntry
from rulekit.experiment.metrics import METRICS, TIMES
from rulekit.wording import listed

# A metric has a column in folds.csv and levels.csv, and a file, beside those of these names.
_TAKEN = {*METRICS, "dataset", "method", "level", "repeat", "fold", "status", "error", "failed"}
_TAKEN |= {"parameter", "value", "folds", "levels", "timings", "sweeps", "tuning", "search"}
_TAKEN |= {"splits", "fit_seconds", "predict_seconds", "best_on_test_folds", "steps", "columns"}
_TAKEN |= set(TIMES)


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
        if name == "cost" and not config.has_cost:
            raise file.error([key], "`cost` needs a `miss_cost` or a `threshold`; add one.")
    return functions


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
    if config.has_cost and not positive and len(classes) != 2:
        remedy = f"name it with `positive` or --positive: {listed(map(repr, classes))}"
        raise InputError(f"a cost is for one of {dataset.name}'s classes; {remedy}.")
    decision = Decision.asked(positive, config.miss_cost, config.threshold).among(classes, sizes)
    rarer = rarer_class(classes, sizes) if len(classes) == 2 else None
    return Scoring(decision, rarer, own, pooled)
