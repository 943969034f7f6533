"""A config's data sets, each loaded and given its splits."""

from collections.abc import Iterator
from dataclasses import replace

from rulekit.data import Dataset, DatasetSpec, Unavailable, expand, load_dataset
from rulekit.errors import InputError
from rulekit.experiment.cells.splits import make_splits, rare_classes, require_whole_groups, thinned
from rulekit.experiment.config.file import ConfigFile
from rulekit.experiment.config.keys import CrossValidation
from rulekit.experiment.planning.split_file import SplitFile

# Why each optional data set was left out.
Reasons = dict[str, str]


def gather(file: ConfigFile, loaded: Dataset | None) -> tuple[list[Dataset], Reasons, list[str]]:
    """The data sets, those left out, and notices."""
    cv, notices = file.config.cv, []
    datasets: list[Dataset] = []
    left_out: Reasons = {}
    with file.at("cv", "splits"):
        given = SplitFile(file.folder / cv.splits) if cv.splits else None
    for place, entry in enumerate(file.config.datasets):
        with file.at("datasets", place):
            for dataset in [loaded] if loaded else _load(file, entry, left_out):
                if any(dataset.name.casefold() == d.name.casefold() for d in datasets):
                    raise InputError(f"{dataset.name!r} is listed twice; give one another `name`.")
                dataset = _with_splits(dataset, cv, given)
                datasets.append(dataset)
                if entry.path or loaded:
                    notices.append(dataset.summary())
                for note in dataset.notes:
                    named = note.startswith((dataset.name, entry.path or dataset.name))
                    notices.append(note if named else f"{dataset.name}: {note}")
    if not datasets:
        raise file.error(["datasets"], f"none can be had: {next(iter(left_out.values()))}")
    return datasets, left_out, notices + [f"Left out: {why}" for why in left_out.values()]


def _load(file: ConfigFile, entry: DatasetSpec, left_out: Reasons) -> Iterator[Dataset]:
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
    notes = [*dataset.notes]
    if given or dataset.splits:
        fixed = given.splits_for(dataset) if given else list(dataset.splits or ())
        splits = [thinned(split, dataset.y, cv) for split in fixed]
        if cv.max_rows and any(len(split.train) > cv.max_rows for split in fixed):
            notes.append(f"training uses a sample of {cv.max_rows:,} rows.")
    else:
        splits = make_splits(dataset, cv)
        notes += filter(None, [rare_classes(dataset, cv.folds)])
        if cv.max_rows and len(dataset.y) > cv.max_rows:
            notes.append(f"using a sample of {cv.max_rows:,} of its {len(dataset.y):,} rows.")
    require_whole_groups(dataset, splits)
    return replace(dataset, splits=tuple(splits), notes=tuple(notes))
