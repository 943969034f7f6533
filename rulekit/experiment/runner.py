"""Running a plan: find the stored jobs, compute the others, and write the results folder."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import joblib
import pandas as pd

from rulekit.experiment.config.file import SAVED_CONFIG
from rulekit.experiment.jobs.job import JobGroup, Outcome
from rulekit.experiment.jobs.job import compute as compute_here
from rulekit.experiment.manifest import FitWarning, changes
from rulekit.experiment.notices import Notices, Notify
from rulekit.experiment.planning.plan import Plan
from rulekit.experiment.repeating import is_results_folder
from rulekit.experiment.results import Results
from rulekit.experiment.saving import store as stores
from rulekit.experiment.saving.folder import DrawSweeps, Folder, locked
from rulekit.experiment.workers.local import Finished, run_locally
from rulekit.methods.table import METHODS
from rulekit.presentation.wording import counted, listed

# So many of each method's warnings are printed. All are in the results folder.
MAX_WARNINGS = 3

# Takes the number of jobs done, and the number to do in all.
Progress = Callable[[int, int], None]


def run_plan(
    plan: Plan,
    out: Path,
    *,
    workers: int | None,
    scheduler: str | None,
    force: bool,
    notices: Notices,
    status: Notify,
    progress: Progress,
    draw_sweeps: DrawSweeps,
) -> Results:
    """Compute what `out` lacks of the plan, on local `workers` or a `scheduler`'s cluster.

    `notices` gets what a user should know about the data and methods, and `status` gets a line
    before the work and perhaps one after it. With `force`, stored jobs are computed anew.
    """
    with ExitStack() as stack:
        # An unreachable scheduler is bad input, and so leaves no folder behind.
        compute = stack.enter_context(_computer(plan, workers, scheduler, notices.add))
        stack.enter_context(locked(out))
        store = stack.enter_context(stores.open_store(out))
        asked = plan.narrowed()
        if plan.selection:
            plan = plan.narrowed(store.find(plan).outcomes)
        folder = Folder(out, plan, store, force=force)
        # Notices wait until all is known to be good, so that an error stands alone.
        for notice in _first_notices(plan, folder):
            notices.add(notice)
        store.set_note("name", plan.config.name)

        if force:
            store.forget(asked.keys)
        outcomes = _stored(plan, out, store, notices.add)
        stored = f"{len(outcomes):,} already stored"
        if not force and (sources := _take_from_beside(plan, out, store, outcomes)):
            stored += f", {_taken_text(sources)}"
        at_start, total = len(outcomes), len(plan.keys) - len(outcomes)
        work = f"{plan.config.name}: {counted(total, 'job')} to compute, {stored}."
        status(f"{work} {_since_the_last_run(folder)}".rstrip())
        if total:
            groups = plan.job_groups(outcomes)
            progress(0, total)
            with closing(compute(groups)) as finished:
                for group, found in finished:
                    pairs = list(zip(group.keys, found, strict=True))
                    store.add((key, outcome) for key, outcome in pairs if outcome.status == "ok")
                    outcomes.update((key, outcome.without_bulk()) for key, outcome in pairs)
                    progress(len(outcomes) - at_start, total)

        # A reproduction's methods and data sets are the paper's, so advice on them is no use.
        is_reproduction = plan.config.published is not None
        _add_warnings(plan, folder.warnings(outcomes), notices, prints_built_in=not is_reproduction)
        for note in plan.background:
            notices.add(note, aloud=not is_reproduction)
        results = folder.write(outcomes, notices.text(), draw_sweeps)
        if folder.summary:
            status(folder.summary)
        return results


def preview(plan: Plan, out: Path, *, force: bool, notify: Notify) -> pd.DataFrame:
    """For each data set and method, how many jobs are stored and how many are to do."""
    asked = plan.narrowed()
    with stores.open_store(out, create=False) as store:
        plan = plan.narrowed(store.find(plan).outcomes)
        folder = Folder(out, plan, store, force=force)
        for line in (*_first_notices(plan, folder), *plan.background, _since_the_last_run(folder)):
            if line:
                notify(line)
        stored = set() if force else set(_stored(asked, out, store, notify))
    if not force:
        beside = {key: source for source, key, _ in stores.finished_beside(out, asked, stored)}
        if beside:
            notify(f"Counted as stored: {_taken_text(Counter(beside.values()))}.")
        stored.update(beside)
    lines = [(job.dataset.name, job.method.label, job.key in stored) for job in asked.jobs]
    table = pd.DataFrame(lines, columns=["dataset", "method", "stored"])
    table["to_do"] = ~table["stored"]
    return table.groupby(["dataset", "method"], sort=False, as_index=False).sum()


def run_in_foreground(plan: Plan, out: Path, notify: Notify) -> int:
    """Compute the jobs that failed, in this process, so that an exception reaches the caller.

    If none failed, it computes those that are not stored. It returns how many passed, and stores
    none.
    """
    with stores.open_store(out, create=False) as store:
        groups = plan.job_groups(store.find(plan).outcomes)
    datasets = {dataset.content_hash: dataset for dataset in plan.datasets}
    failures = Results(out).failures if is_results_folder(out) else pd.DataFrame()
    failed = set(map(tuple, failures.filter(["dataset", "method", "repeat", "fold"]).to_numpy()))

    def place_of(group: JobGroup) -> tuple[str, str, int, int]:
        name = datasets[group.data_hash].name
        return name, group.method.label, group.split.repeat, group.split.fold

    chosen = [group for group in groups if place_of(group) in failed] or groups
    for group in chosen:
        name, label, repeat, fold = place_of(group)
        notify(f"Running {label} on {name}, repeat {repeat}, fold {fold}.")
        compute_here(group, datasets[group.data_hash])
    return len(chosen)


@contextmanager
def _computer(
    plan: Plan, workers: int | None, scheduler: str | None, notify: Notify
) -> Iterator[Callable[[list[JobGroup]], Finished]]:
    """A function that computes groups of jobs, on this machine or on the cluster."""
    datasets = {dataset.content_hash: dataset for dataset in plan.datasets}
    if not scheduler:
        yield lambda groups: run_locally(groups, datasets, workers or joblib.cpu_count())
        return
    from rulekit.experiment.workers.cluster import connected, run_on_cluster

    with connected(scheduler) as client:
        yield lambda groups: run_on_cluster(client, groups, datasets, notify)


def _first_notices(plan: Plan, folder: Folder) -> Iterator[str]:
    kept = {dataset for dataset, _ in folder.kept.pairs}
    for name, reason in plan.left_out.items():
        if not plan.selection or name in plan.selection.datasets:
            yield f"{'Not run, so its scores stay' if name in kept else 'Left out'}: {reason}"
    if folder.holds_edited_config:
        yield f"{SAVED_CONFIG} in the results folder has edits, so it stays, but was not run."
    yield from plan.notices


def _since_the_last_run(folder: Folder) -> str:
    """A line on what has changed since the folder was last written, or ""."""
    if not folder.previous:
        return ""
    # A data set whose scores are kept has not been removed.
    now = folder.manifest
    absent = [record for record in folder.kept.records if record not in now.datasets]
    now = now.model_copy(update={"datasets": [*absent, *now.datasets]})
    if not (found := changes(folder.previous, now)):
        return ""
    line = f"Since the last run in {folder.path}: {'; '.join(found)}."
    if (folder.path / "report.html").exists():
        line += f" Its report will be out of date until you run `rulekit report {folder.path}`."
    return line


def _stored(plan: Plan, out: Path, store: stores.Store, notify: Notify) -> dict[str, Outcome]:
    outcomes, damaged = store.find(plan)
    if damaged:
        jobs = counted(len(damaged), "damaged job")
        notify(f"{out / stores.FILE_NAME} has {jobs}, to be computed anew.")
    return outcomes


def _take_from_beside(
    plan: Plan, out: Path, store: stores.Store, outcomes: dict[str, Outcome]
) -> Counter[Path]:
    """Add what other folders have finished to `store` and `outcomes`; count it by folder."""
    sources: Counter[Path] = Counter()
    for source, key, outcome in stores.finished_beside(out, plan, outcomes):
        store.add([(key, outcome)])
        outcomes[key] = outcome.without_bulk()
        sources[source] += 1
    return sources


def _taken_text(sources: Counter[Path]) -> str:
    names = listed((source.name for source in sources), 3)
    return f"{sources.total():,} taken from the results of {names}"


def _add_warnings(
    plan: Plan, warnings: list[FitWarning], notices: Notices, *, prints_built_in: bool
) -> None:
    """Add each distinct warning of the fits once, with the methods and data sets that gave it.

    Without `prints_built_in`, those of rulekit's methods go only to the results folder.
    """
    not_built_in = {method.label for method in plan.methods if method.spec.method not in METHODS}
    said: Counter[str] = Counter()
    by_text: dict[str, list[FitWarning]] = defaultdict(list)
    for warning in warnings:
        by_text[warning.text].append(warning)
    for text, alike in by_text.items():
        methods = listed((each.method for each in alike), 5)
        datasets = listed(dict.fromkeys(name for each in alike for name in each.datasets), 5)
        aloud = prints_built_in or any(each.method in not_built_in for each in alike)
        if aloud:
            said[methods] += 1
        aloud = aloud and said[methods] <= MAX_WARNINGS
        notices.add(f"{methods} on {datasets}: {text}", aloud=aloud)
    for methods, count in said.items():
        if count > MAX_WARNINGS:
            notices.add(f"{methods} gave {counted(count - MAX_WARNINGS, 'more warning')}.")
