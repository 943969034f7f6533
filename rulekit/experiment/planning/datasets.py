"""A config's data sets: each is loaded, given its splits, and told how it is to be scored."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from rulekit.data import Dataset, DatasetSpec, Unavailable, expand, load_dataset
from rulekit.data.columns.grouping import of_new_groups
from rulekit.data.columns.held_out import with_drawn_split
from rulekit.data.dataset import is_nominal
from rulekit.errors import InputError, suggest
from rulekit.evaluation.decision import Decision, rarer_class
from rulekit.experiment.config.file import ConfigFile
from rulekit.experiment.config.keys import LEAVE_ONE_OUT, Config, CrossValidation, DatasetEntry
from rulekit.experiment.jobs.scoring import Scoring
from rulekit.experiment.jobs.source_code import UserFunction
from rulekit.experiment.metrics import METRICS, OF_SETS, REJECTED, TIMES, implied_task
from rulekit.experiment.planning.splits import (
    SplitFile,
    make_splits,
    parted_group,
    rare_classes,
    thinned,
    without_recurrences,
)
from rulekit.presentation.wording import counted, listed

_KEEL_PARTITION = re.compile(r"([^/\\]+-\d+[a-z]*)-\d+(?:tra|tst)\.dat$", re.IGNORECASE)


@dataclass
class Gathered:
    """A config's data sets, and what is to be said about them.

    `scoring` is by data set. `left_out` gives the reason for each optional one that is absent.
    `cautions` put scores in doubt, `notices` say how a user's table was read, and `background`
    describes the named data sets.
    """

    datasets: list[Dataset] = field(default_factory=list)
    scoring: dict[str, Scoring] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    cautions: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    background: list[str] = field(default_factory=list)

    def add(self, dataset: Dataset, entry: DatasetEntry, *, is_users_table: bool) -> None:
        """Add the data set, and each of its notes to the list where it belongs."""
        self.datasets.append(dataset)
        if is_users_table:
            self.notices.append(dataset.summary())
        for note in filter(None, [*dataset.notes, dataset.overlap]):
            is_named = note.startswith((dataset.name, entry.path or dataset.name))
            line = note if is_named else f"{dataset.name}: {note}"
            if note in (*dataset.cautions, dataset.overlap):
                self.cautions.append(line)
            elif is_users_table:
                self.notices.append(line)
            else:
                self.background.append(line)


def with_task(file: ConfigFile) -> tuple[ConfigFile, Dataset | None]:
    """The config with its `task` settled: if it names none, that of its first data set.

    A table that had to be read for this is returned too, so that it is not read twice.
    """
    config, first = file.config, file.config.datasets[0]
    is_open = "task" not in config.model_fields_set and not config.class_keys
    # Versions 1 and 2 meant classification.
    if not is_open or config.format_version < 3:
        return file, None
    # Of the named data sets, only diabetes is taken for a regression unasked.
    if not first.path and first.source_name != "diabetes":
        return file, None
    task, loaded = implied_task(None, Decision(), config.metric), None
    if not task:
        with suppress(InputError):  # it is raised again in its turn
            loaded = load_dataset(first, base=file.folder, seed=config.cv.seed)
            task = loaded.task
    settled = config.model_copy(update={"task": task or config.task})
    return replace(file, config=settled), loaded if first.path else None


def gather(
    file: ConfigFile, user_metrics: dict[str, UserFunction], loaded: Dataset | None
) -> Gathered:
    """Load and split every data set. `loaded` is the first, if it has been read already."""
    config, found = file.config, Gathered()
    with file.at("cv", "splits"):
        given = SplitFile(file.path_of(config.cv.splits)) if config.cv.splits else None
    for place, entry in enumerate(config.datasets):
        with file.at("datasets", place):
            at_hand = [loaded] if loaded and place == 0 else []
            for dataset in at_hand or _load(file, entry, found.left_out):
                if dataset.name.casefold() in map(str.casefold, found.scoring):
                    source = f"path: {entry.path}" if entry.path else f"dataset: {dataset.name}"
                    remedy = f"name one anew, as in {{{source}, name: {dataset.name}-2}}"
                    raise InputError(f"{dataset.name!r} is listed twice; {remedy}.")
                scoring = found.scoring[dataset.name] = scoring_for(
                    dataset, entry, config, user_metrics
                )
                if (positive := scoring.decision.positive) and not config.has_positive:
                    note = f"the cost is for missing {positive!r}; `positive` chooses the class."
                    dataset = replace(dataset, notes=(*dataset.notes, note))
                has_own_splits = bool(dataset.splits)
                dataset = _with_splits(_drawn_again(dataset, entry, config.cv), config.cv, given)
                protocol = _protocol(dataset, entry, config.cv, has_own_splits)
                dataset = replace(dataset, protocol=protocol)
                found.add(dataset, entry, is_users_table=bool(entry.path or at_hand))
    if not found.datasets:
        raise file.error(["datasets"], f"none can be had: {next(iter(found.left_out.values()))}")
    found.cautions += _partitions_listed_singly(config.datasets)
    return found


def _partitions_listed_singly(entries: list[DatasetEntry]) -> Iterator[str]:
    matches = (_KEEL_PARTITION.search(entry.path or "") for entry in entries)
    for name, count in Counter(match[1] for match in matches if match).items():
        if count > 1:
            yield (
                f"Beware: {count} partitions of {name} are listed as separate data sets. They "
                "share rows, so the tests will overstate every difference; list their folder or "
                "zip file instead, which is one data set with its own folds."
            )


def _drawn_again(dataset: Dataset, entry: DatasetEntry, cv: CrossValidation) -> Dataset:
    """The data set with a new draw of its `train_rows` for each repeat."""
    if not entry.train_rows or cv.repeats == 1 or dataset.times is not None:
        return dataset
    splits = []
    for repeat in range(cv.repeats):
        drawn = with_drawn_split(dataset, entry.train_rows, cv.seed + repeat)
        splits += [split._replace(repeat=repeat) for split in drawn.splits or ()]
    return replace(dataset, splits=tuple(splits))


def _load(file: ConfigFile, entry: DatasetEntry, left_out: dict[str, str]) -> Iterator[Dataset]:
    config = file.config

    def leave_out(spec: DatasetSpec, error: Unavailable) -> None:
        if not entry.optional:
            raise error
        left_out[spec.label] = str(error)

    try:
        specs = expand(entry)
    except Unavailable as error:
        return leave_out(entry, error)
    for spec in specs:
        try:
            yield load_dataset(spec, task=config.task, base=file.folder, seed=config.cv.seed)
        except Unavailable as error:
            leave_out(spec, error)


def _with_splits(dataset: Dataset, cv: CrossValidation, given: SplitFile | None) -> Dataset:
    """The data set with its splits, and notes on them: the `given`, its own, or new ones."""
    notes = [*dataset.notes]
    if given or dataset.splits:
        fixed = given.splits_for(dataset) if given else list(dataset.splits or ())
        splits = [thinned(split, dataset.y, cv) for split in fixed]
        if (found := dataset.grouping) and parted_group(dataset, splits):
            notes = [note for note in notes if not note.startswith(found)]
            new = sum(len(of_new_groups(dataset, split.train, split.test)) for split in splits)
            tested = sum(len(split.test) for split in splits)
            overlap = (
                f"the given splits stand, although {tested - new:,} of their {tested:,} test rows "
                "belong together with a training row, so the scores are too good for new cases."
            )
            dataset = replace(dataset, groups=None, grouping=None, overlap=overlap)
        if cv.max_rows and any(len(split.train) > cv.max_rows for split in fixed):
            notes.append(f"training uses a sample of {cv.max_rows:,} rows.")
        if cv.folds == LEAVE_ONE_OUT:
            notes.append(f"it has splits of its own, which take the place of {LEAVE_ONE_OUT}.")
    else:
        splits = make_splits(dataset, cv)
        if dataset.times is not None:
            note = f"{counted(len(splits), 'fold')} in time order."
            if dataset.groups is not None:
                tested = sum(len(split.test) for split in splits)
                note += f" They test {tested:,} rows, of new groups."
            if cv.repeats > 1:
                note += " Time has one order, so there is one repeat."
            notes.append(note)
        elif cv.folds != LEAVE_ONE_OUT:
            if (folds := len(splits) // cv.repeats) < cv.folds:
                notes.append(f"its {folds} groups make {folds} folds, and not {cv.folds}.")
            notes += filter(None, [rare_classes(dataset, folds)])
        if cv.max_rows and len(dataset.y) > cv.max_rows:
            notes.append(f"using a sample of {cv.max_rows:,} of its {len(dataset.y):,} rows.")
    if parted := parted_group(dataset, splits):
        raise InputError(f"{dataset.name}: {parted}; correct the split or drop `groups`.")
    distinct = without_recurrences(splits)
    if len(distinct) < len(splits):
        notes.append(
            f"only {len(distinct):,} of its {len(splits):,} splits differ, and each counts once."
        )
    return replace(dataset, splits=tuple(distinct), notes=tuple(notes))


def _protocol(
    dataset: Dataset, entry: DatasetEntry, cv: CrossValidation, has_own_splits: bool
) -> str:
    """How the data set has been split, in the words of an article."""
    splits = dataset.splits or ()
    if cv.splits:
        scheme = "splits from a file"
    elif entry.train_rows:
        scheme = "held-out rows, " + ("drawn at random" if dataset.times is None else "the latest")
    elif has_own_splits:
        scheme = "its own training and test rows"
    elif dataset.times is not None:
        scheme = f"{counted(len(splits), 'fold')} in time order"
    elif cv.folds == LEAVE_ONE_OUT:
        scheme = "leave-one-out" if dataset.groups is None else "leave-one-group-out"
    else:
        scheme = f"{len({split.fold for split in splits})}-fold"
        if (repeats := len({split.repeat for split in splits})) > 1:
            scheme = f"{repeats} × {scheme}"
        if is_nominal(dataset.y) and dataset.groups is None:
            scheme = f"stratified {scheme}"
    parts = [scheme]
    if dataset.groups is not None:
        parts.append(dataset.grouping or f"{len(set(dataset.groups)):,} given groups stay whole")
    if cv.max_rows and len(dataset.y) > cv.max_rows:
        parts.append(f"samples of at most {cv.max_rows:,} rows")
    return "; ".join(parts)


# What is measured: the config's metric, the user's functions, and each positive class.


# A user's metric gets a column and a file, so it can't take the name of another column or file.
_COLUMNS = {"dataset", "method", "level", "repeat", "fold", "status", "error", "failed"}
_COLUMNS |= {"parameter", "value", "parameter2", "value2", "best_on_test_folds"}
_COLUMNS |= {"fit_seconds", "predict_seconds", *TIMES, *REJECTED}
_FILES = {"folds", "levels", "timings", "sweeps", "tuning", "search", "splits", "steps"}
_FILES |= {"columns", "rejection"}
# Users' functions often have these names, and then take the place of the built-in ones.
_REPLACEABLE = {*OF_SETS, "aurc", "novelty_auc"}
_TAKEN = {*METRICS, *_COLUMNS, *_FILES} - _REPLACEABLE


def read_user_metrics(file: ConfigFile) -> dict[str, UserFunction]:
    """The user's metrics by name. It also checks that the config's `metric` will have values."""
    config, functions = file.config, {}
    for name, entry in config.user_metrics:
        with file.at("metrics" if entry in config.metrics else "metric"):
            function = UserFunction.read(entry.function, file.path_of, "actual, predicted")
            if name in _TAKEN or name in functions:
                raise InputError(f"the name {name!r} is taken; rename the function.")
        functions[name] = function
    with file.at("threshold"):
        Decision.asked(None, config.miss_cost, config.threshold)
    built_in = [name for name, metric in METRICS.items() if metric.task == config.task]
    named = [entry.function.casefold() for entry in config.metrics if not entry.is_users]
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
    dataset: Dataset, entry: DatasetEntry, config: Config, user_metrics: dict[str, UserFunction]
) -> Scoring:
    """How to score `dataset`, as it was loaded: with splits only if they came with it."""
    pooled = config.cv.folds == LEAVE_ONE_OUT and not (dataset.splits or config.cv.splits)
    if not is_nominal(dataset.y):
        return Scoring(user_metrics=user_metrics, pooled=pooled)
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
    return Scoring(decision, rarer, user_metrics, pooled)
