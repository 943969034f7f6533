"""What a partial run keeps of the results that its folder already holds.

A run is partial if it computes only some methods or data sets, or if an optional data set can't
be had. The other scores are carried over from the folder's tables, so that they need no store.
The manifest records what they were made with, and whether that is known to be out of date.
"""

from collections import defaultdict
from collections.abc import Collection
from itertools import product
from pathlib import Path

import pandas as pd

from rulekit.data.writing import safe_cell
from rulekit.errors import InputError
from rulekit.experiment.config.file import COPIES
from rulekit.experiment.manifest import DatasetRecord, KeptScores, Manifest, Outdated, Pair
from rulekit.experiment.planning.plan import Plan
from rulekit.experiment.repeating import moved_scores
from rulekit.experiment.results import Results
from rulekit.presentation.wording import counted, listed


class CannotKeep(InputError):
    """The folder's other scores can't stand in one table with this run's."""


class Kept:
    """The scores that a run carries over, and the means to merge them with its own.

    `pairs` are the data sets and methods whose scores come from `earlier`, not from `plan`.
    `current` is the manifest that the plan would have alone. Without `earlier`, nothing is kept.
    """

    def __init__(self, plan: Plan, current: Manifest, earlier: Results | None) -> None:
        self._plan, self._current, self._earlier = plan, current, earlier
        self._planned = {job.place[:2] for job in plan.jobs}
        self._methods = [method.label for method in plan.methods]
        self._new_records = {record.name: record for record in current.datasets}
        self._old_records = {r.name: r for r in earlier.manifest.datasets} if earlier else {}
        self._tables: dict[str, pd.DataFrame] = {}
        self.pairs: set[Pair] = set()
        if earlier and (plan.selection or plan.left_out):
            self.pairs = self._pairs_to_keep(earlier)
        if earlier and self.pairs:
            self._require_one_table(earlier.manifest)
            self._read_tables(earlier)
        self.records = self._records()

    def _pairs_to_keep(self, earlier: Results) -> set[Pair]:
        folds = _as_text(earlier.folder / "folds.csv", earlier, ["dataset", "method", "status"])
        folds = folds[folds["status"] == "ok"]
        others = set(zip(folds["dataset"], folds["method"], strict=True)) - self._planned
        datasets = {*self._new_records, *self._unavailable(earlier.manifest)}
        skipped = {(name, spec.name) for spec in self._plan.config.methods for name in spec.skip}
        kept = others & (set(product(datasets, self._methods)) - skipped)
        # Only a run of the whole config takes out what the config no longer lists.
        if self._plan.selection and (dropped := sorted(others - kept)):
            scores = listed((f"{method} on {dataset}" for dataset, method in dropped), 3)
            raise CannotKeep(f"the config no longer has {scores}")
        return kept

    def _unavailable(self, old: Manifest) -> Collection[str]:
        """The data sets that may be missing from the plan only because they can't be had.

        If a whole suite can't be had, its members are unknown, so any earlier one may be a member.
        """
        if self._plan.left_out.keys() <= {*self._old_records, *old.left_out}:
            return self._plan.left_out
        return self._old_records

    def _require_one_table(self, old: Manifest) -> None:
        """Refuse earlier scores that could not be compared with this run's."""
        before, now = old.config, self._current.config
        for key in ("task", "vary", "sets"):
            if getattr(before, key) != getattr(now, key):
                raise CannotKeep(f"the config's `{key}` has changed")
        if gone := sorted(before.metric_table.keys() - now.metric_table.keys()):
            raise CannotKeep(f"the config no longer has the metric {gone[0]}")
        # The tests pair the methods' scores on a data set, so these must share their rows.
        for name in sorted({name for name, _ in self.pairs} & {name for name, _ in self._planned}):
            if change := self._change_of_data(name):
                raise CannotKeep(f"the {change} of {name} have changed")

    def _change_of_data(self, dataset: str) -> Outdated | None:
        old, new = self._old_records[dataset], self._new_records.get(dataset)
        if new is None:
            return None
        if old.content_hash != new.content_hash:
            return "data"
        # An older folder has no hash of its splits.
        if old.splits != new.splits or (old.splits_hash and old.splits_hash != new.splits_hash):
            return "folds"
        return None

    def _read_tables(self, earlier: Results) -> None:
        """Read the earlier tables at once, so that a damaged one stops the run before its work."""
        for file in earlier.manifest.files:
            is_table = file.endswith(".csv") and not file.startswith(f"{COPIES}/")
            is_scores = file.removesuffix(".csv") in earlier.metrics
            if is_scores:
                earlier.scores(file.removesuffix(".csv"))
            # A repository may hold the scores without the timings or predictions.
            if is_table and (earlier.folder / file).exists():
                self._tables[file] = _as_text(earlier.folder / file, earlier, ["dataset"])

    def _untouched_datasets(self) -> set[str]:
        """Those that have kept scores, and no job in this run."""
        return {name for name, _ in self.pairs} - {name for name, _ in self._planned}

    def _records(self) -> list[DatasetRecord]:
        """A data set on which nothing is computed keeps its earlier record, and its place."""
        untouched = self._untouched_datasets()
        names, place = list(self._new_records), 0
        for name in self._old_records:
            if name in untouched and name not in names:
                names.insert(place, name)
            if name in names:
                place = names.index(name) + 1
        records = self._new_records | {name: self._old_records[name] for name in untouched}
        return [records[name] for name in names]

    def merged(self, tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        """The run's tables, by file name, with the kept scores added to them."""
        if not self.pairs:
            return tables
        merged = {}
        for file in dict.fromkeys([*tables, *self._tables]):
            new, old = tables.get(file), self._tables.get(file)
            if file.removesuffix(".csv") in self._plan.config.metric_table:
                merged[file] = self._merged_means(new, old)
            elif (lines := self.merged_lines(file, new)) is not None:
                merged[file] = lines
        return merged

    def _merged_means(self, new: pd.DataFrame | None, old: pd.DataFrame | None) -> pd.DataFrame:
        names = pd.Index([record.name for record in self.records], name="dataset")
        table = pd.DataFrame(index=names, columns=self._methods, dtype=object)
        for source, pairs in ((new, self._planned), (old, self.pairs)):
            if source is not None:
                scores = source.set_index("dataset")
                for pair in pairs:
                    table.at[pair] = scores.at[pair]
        return table.reset_index()

    def merged_lines(self, file: str, new: pd.DataFrame | None) -> pd.DataFrame | None:
        """Merge a table that has a line for each fold or row, in the order of a whole run."""
        if (old := self._tables.get(file)) is None:
            return new
        if "method" in old:
            old = old[pd.MultiIndex.from_frame(old[["dataset", "method"]]).isin(self.pairs)]
        else:  # splits.csv
            untouched = self._untouched_datasets()
            old = old[old["dataset"].isin(untouched)]
            new = None if new is None else new[~new["dataset"].isin(untouched)]
        if old.empty or new is None:
            return new if old.empty else old
        lines = pd.concat([old, new.astype(object)])
        if "error" in lines:
            lines["error"] = lines.pop("error")
        orders = {"dataset": [record.name for record in self.records], "method": self._methods}
        return lines.sort_values(
            [column for column in orders if column in lines],
            key=lambda column: pd.Categorical(column, orders[column.name]).codes,
            kind="stable",
        )

    def provenance(self, changed_methods: Collection[str]) -> list[KeptScores]:
        """What the kept scores were made with, for the manifest; those alike are listed together.

        `changed_methods` are those whose recomputed scores differ from their earlier ones.
        """
        groups: dict[str, list[str]] = defaultdict(list)
        for method, record in product(self._methods, self.records):
            if (pair := (record.name, method)) in self.pairs:
                origin = self._origin(pair)
                outdated = self.outdated(pair)
                has_changed = method in changed_methods or origin.outdated == "code"
                if not outdated and has_changed and not self._has_same_code(origin):
                    outdated = "code"
                origin = origin.model_copy(update={"datasets": [], "outdated": outdated})
                groups[origin.model_dump_json()].append(record.name)
        return [
            KeptScores.model_validate_json(origin).model_copy(update={"datasets": datasets})
            for origin, datasets in groups.items()
        ]

    def _origin(self, pair: Pair) -> KeptScores:
        assert self._earlier
        return self._earlier.manifest.origin_of(*pair)

    def _has_same_code(self, origin: KeptScores) -> bool:
        now = self._current
        return (origin.code, origin.versions) == (now.code[origin.method], now.versions)

    def outdated(self, pair: Pair) -> Outdated | None:
        """What is known to have changed since this earlier score was made."""
        dataset, _ = pair
        return self._change_of_data(dataset) or self._origin(pair).change_in(self._current)

    def checked_against(self, means: pd.DataFrame) -> tuple[int, pd.Series]:
        """How many of the run's `means` repeat an earlier score, and the gaps of those that moved.

        `means` is the table of the config's metric, as it is to be written.
        """
        earlier, metric = self._earlier, self._plan.config.chosen_metric
        try:
            before = earlier.scores(metric) if earlier else pd.DataFrame()
        except InputError:  # a whole run replaces a damaged table
            before = pd.DataFrame()
        after = means.set_index("dataset").astype(float).reindex_like(before)
        for dataset, method in product(before.index, before.columns):
            if (dataset, method) not in self._planned or self.outdated((dataset, method)):
                after.at[dataset, method] = float("nan")
        return moved_scores(before, after)

    def summary(self, checked: int, moved: pd.Series, kept: list[KeptScores]) -> str:
        """One line that compares the new scores with the folder's earlier ones."""
        parts = []
        if len(moved):
            methods = listed(moved.index.unique(1), 3)
            parts.append(f"{len(moved)} of {checked} repeated scores changed ({methods})")
        elif checked and self.pairs:
            parts.append(f"{counted(checked, 'score')} came out as before")
        if kept:
            parts.append(f"{counted(len(self.pairs), 'score')} kept from earlier, unchecked")
        return f"{'; '.join(parts)}." if parts else ""


def _as_text(path: Path, results: Results, columns: list[str]) -> pd.DataFrame:
    """Every cell as it was written, but for the apostrophe before a name like a formula."""
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False).astype(object)
        table[columns]  # a KeyError if one is missing
    except (OSError, ValueError, KeyError):
        raise CannotKeep(f"its {path.name} is missing or damaged") from None
    names = {safe_cell(name): name for name in (*results.datasets, *results.methods)}
    table = table.rename(columns=names)
    for column in table.columns.intersection(["dataset", "method"]):
        table[column] = table[column].map(lambda name: names.get(name, name))
    return table
