"""`rulekit reducts`: a table's approximations, core and reducts (Pawlak 1991), and their report.

The search for the reducts is in reducts.py.
"""

import json
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from rulekit.analysis.reducts import MOST_STEPS, find_reducts
from rulekit.data import Dataset, write_csv
from rulekit.data.atomic import atomic_write
from rulekit.data.columns.batches import whole_batch
from rulekit.data.dataset import is_nominal
from rulekit.data.keywords import COLUMNS, READING, takes_options
from rulekit.data.loading import source_table
from rulekit.data.values import Vocabulary
from rulekit.errors import InputError, suggest
from rulekit.methods.bitsets import Bitset
from rulekit.methods.rough.approximations import (
    approximate,
    granule_ids,
    positive_region,
    refined,
)
from rulekit.model.arguments import TableSource, as_table, dataset_of, spec_of
from rulekit.presentation.wording import counted, escaped, listed
from rulekit.rules.features import as_intervals
from rulekit.rules.numbers import number, significant
from rulekit.rules.quoting import quoted

FORMAT_VERSION = 1
MOST_REDUCTS = 250_000
# What fits on one screen.
PRINTED_COLUMNS, PRINTED_REDUCTS, PRINTED_CUTS = 15, 5, 8
# A numeric column with at most this many values may hold the codes of categories.
MOST_CODES = 10

Discretise = Literal["mdlp", "caim", "none"]
Columns = Sequence[str | int] | str | int | None


@takes_options(*COLUMNS, *READING)
def reducts(
    data: TableSource,
    *,
    target: str | int | None = None,
    columns: Columns = None,
    discretise: Discretise = "mdlp",
    max_reducts: int = MOST_REDUCTS,
    **choices: Any,
) -> "RoughAnalysis":
    """Find a table's approximations, core and reducts, as `rulekit reducts` does.

    Parameters
    ----------
    data : DataFrame, path or str
        A table of pandas, polars or Arrow, a file, or a data set's name.
    target : str or int, optional
        The decision column: its name, or its position from 1. By default the last.
    columns : list of str or int, optional
        Analyse only these columns.
    discretise : {"mdlp", "caim", "none"}, default="mdlp"
        How numbers are cut into intervals. With "none", each value is a category.
    max_reducts : int, default=250000
        The search stops at this many reducts.

    Returns
    -------
    RoughAnalysis
        It prints as the command does, and has the `dependency`, the `core` and the `reducts`.

    Examples
    --------
    >>> import rulekit
    >>> analysis = rulekit.reducts("zoo", discretise="none")
    >>> analysis.dependency, analysis.core, len(analysis.reducts)
    (1.0, ['aquatic', 'legs'], 33)
    """
    table = DecisionTable(as_table(data), columns, {"target": target, **choices})
    aside = [f"Set aside {name!r} ({reason})." for name, reason in table.dataset.set_aside]
    for note in (*table.dataset.notes, *aside):
        warnings.warn(note, stacklevel=2)
    return RoughAnalysis(table, discretise, max_reducts)


class DecisionTable:
    """The table to analyse: `dataset` has its typed values, and `columns` the names to use."""

    def __init__(self, data: TableSource, columns: Columns, choices: Mapping[str, Any]) -> None:
        self._data, self._spec = data, spec_of(data, choices)
        if self._spec.test or self._spec.train_rows:
            raise InputError("`reducts` analyses every row, so it takes no `test` or `train_rows`.")
        wanted = [] if columns is None else self._names_of(columns)
        # Nothing is split, and a column that is asked for by name is never set aside.
        choices = {**choices, "independent_rows": True}
        self.dataset = _with_classes(data, choices)
        if aside := [name for name, _ in self.dataset.set_aside if name in wanted]:
            choices["keep"] = [*self._spec.keep, *aside]
            self.dataset = _with_classes(data, choices)
        if unusable := [name for name in wanted if name not in self.dataset.X]:
            raise InputError(
                f"{self.dataset.source}: {unusable[0]!r} is the target, the weights or ignored; "
                "leave it out of --columns."
            )
        self.columns = [name for name in self.dataset.X if not wanted or name in wanted]

    @cached_property
    def as_given(self) -> pd.DataFrame:
        """Every row and column. A file's cells are text, as they were typed."""
        if isinstance(self._data, pd.DataFrame):
            return self._data
        return whole_batch(source_table(self._spec), self._spec).cells

    def _names_of(self, columns: Sequence[str | int] | str | int) -> list[str]:
        """The header's names for columns that are given by name, or by position from 1."""
        header = list(map(str, self.as_given.columns))
        vocabulary, names = Vocabulary(header), []
        for column in [columns] if isinstance(columns, str | int) else columns:
            name = str(column) if str(column) in header else vocabulary.find(str(column))
            if name is None and isinstance(column, int) and 1 <= column <= len(header):
                name = header[column - 1]
            if name is None:
                remedy = suggest(str(column), header)
                raise InputError(f"{self._spec.label}: no column {column!r} to analyse; {remedy}")
            names.append(name)
        if not names:
            raise InputError("--columns names no column; name some, or leave it out for all.")
        return names


class RoughAnalysis:
    """What `reducts` returns. Print it, or take its figures.

    `classes`, `columns`, `reducts` and `regions` are DataFrames.

    `dependency` is the positive region's share of the rows, `core` lists the columns that are in
    every reduct, and `cuts` has those of each numeric column. Unless `is_complete`, the search
    stopped at its limit, and `reduct_count` is a lower bound.
    """

    def __init__(
        self,
        table: DecisionTable,
        discretise: Discretise,
        max_reducts: int,
        progress: Callable[[int], None] = lambda found: None,
    ) -> None:
        if discretise not in get_args(Discretise):
            remedy = suggest(str(discretise), get_args(Discretise))
            raise InputError(f"discretise can't be {discretise!r}; {remedy}")
        if not isinstance(max_reducts, int | np.integer) or max_reducts < 1:
            raise InputError(f"max_reducts can't be {max_reducts!r}; give a number from 1 up.")
        self._table, self._discretise = table, discretise
        dataset = table.dataset
        weights = np.ones(len(dataset.y)) if dataset.weights is None else dataset.given_weights
        assert weights is not None
        self._rows = np.flatnonzero(weights)
        weights, y = weights[self._rows], dataset.y.array.codes[self._rows].astype(np.intp)
        X = dataset.X[table.columns].iloc[self._rows]
        self._incomplete = [name for name in table.columns if X[name].isna().any()]
        self.cuts = _cuts(dataset, table.columns, discretise)
        X = X.assign(**{name: as_intervals(X[name], cuts) for name, cuts in self.cuts.items()})
        codes = np.array([pd.factorize(X[name], use_na_sentinel=False)[0] for name in X]).T

        self._granules = granule_ids(codes)
        self._is_positive = positive_region(self._granules, y)
        self.dependency = float(weights[self._is_positive].sum() / weights.sum())
        self.classes = _approximations(dataset.y.cat.categories, y, weights, self._granules)
        # Columns by rows: the rows that leave the positive region when the column is dropped.
        lost = self._is_positive & ~_positive_regions_without_each(codes, y)
        in_core = lost.any(axis=1)
        self.core = sorted(compress(table.columns, in_core))
        self._significance = [float(weights[rows].sum() / weights.sum()) for rows in lost]

        # Asking for more reducts than the default also allows a longer search.
        steps = MOST_STEPS * max(1, max_reducts / MOST_REDUCTS)
        found = find_reducts(codes, y, in_core, max_reducts, steps, progress)
        self._reducts, self.is_complete = found.found, found.is_complete
        self.reduct_count = len(self._reducts)

    @cached_property
    def columns(self) -> pd.DataFrame:
        """Each column's `significance`, whether it is in the `core`, and in how many `reducts`."""
        names = self._table.columns
        figures = {
            "significance": self._significance,
            "core": [name in self.core for name in names],
            "reducts": self._membership(self._reducts).sum(axis=0),
        }
        return pd.DataFrame(figures, pd.Index(names, name="column"))

    @cached_property
    def reducts(self) -> pd.DataFrame:
        """A row for each reduct, the shortest first: its `size` and its `columns`."""
        named = self._named(self._reducts)
        index = pd.RangeIndex(1, len(named) + 1, name="reduct")
        return pd.DataFrame({"size": list(map(len, named)), "columns": named}, index)

    @cached_property
    def shortest_reducts(self) -> list[list[str]]:
        least = min(reduct.bit_count() for reduct in self._reducts)
        return self._named([reduct for reduct in self._reducts if reduct.bit_count() == least])

    @cached_property
    def regions(self) -> pd.DataFrame:
        """The whole table, with each row's `region` (positive or boundary) and `granule`.

        Both are empty for a row that has no class, or weight 0.
        """
        from rulekit.model.predictions import out_of_the_way

        given = self._table.as_given
        added = pd.DataFrame(
            {
                "region": np.where(self._is_positive, "positive", "boundary"),
                "granule": pd.array(self._granules + 1, dtype="Int64"),
            },
            index=self._table.dataset.numbers_of(self._rows) - 1,
        ).reindex(range(len(given)))
        names = out_of_the_way(list(given.columns), list(added.columns))
        renamed = given.set_axis(names, axis="columns")
        return renamed.assign(**{str(name): column.array for name, column in added.items()})

    def save_regions(self, path: str | os.PathLike[str]) -> None:
        """Write `regions` as CSV or, if the name ends in .xlsx, as a workbook."""
        if Path(path).suffix.lower() != ".xlsx":
            write_csv(self.regions, path)
            return
        from rulekit.data.workbook_writing import write_workbook

        cells = self.regions.astype(object).where(self.regions.notna(), None)
        decimal = self._table.dataset.reading.decimal or "."
        with atomic_write(path, "wb") as stream:
            write_workbook([cells], stream, decimal, title="regions")

    def to_json(self, *, all_reducts: bool = False) -> str:
        content = {
            "format_version": FORMAT_VERSION,
            "target": str(self._table.dataset.y.name),
            "rows": len(self._rows),
            "granules": int(self._granules.max()) + 1,
            "discretise": self._discretise,
            "cuts": self.cuts,
            "dependency": self.dependency,
            **self.classes[["lower", "upper", "boundary", "accuracy"]].to_dict(),
            "core": self.core,
            "significance": self.columns["significance"].to_dict(),
            "reduct_count": self.reduct_count,
            "complete": self.is_complete,
            "shortest_reducts": self.shortest_reducts,
        }
        if all_reducts:
            content["reducts"] = self._named(self._reducts)
        return json.dumps(content, indent=2, allow_nan=False)

    def to_text(self, *, in_full: bool = False) -> str:
        """One screen or, `in_full`, every column, cut and reduct."""
        parts = self._regions_text(), self._columns_text(in_full), self._reducts_text(in_full)
        return "\n\n".join("\n".join(map(escaped, lines)) for lines in parts)

    def __repr__(self) -> str:
        return self.to_text()

    def _regions_text(self) -> Iterator[str]:
        dataset, outside = self._table.dataset, int((~self._is_positive).sum())
        columns = counted(len(self._table.columns), "column")
        by_weight = "" if dataset.weights is None else ", by weight"
        yield (
            f"Dependency of {quoted(str(dataset.y.name))} on {columns}{by_weight}: "
            f"{_share(self.dependency)}"
        )
        granules = counted(int(self._granules.max()) + 1, "granule")
        if outside:
            mixed = len(np.unique(self._granules[~self._is_positive]))
            rows = counted(outside, "row")
            yield f"The table is inconsistent: classes mix in {mixed:,} of its {granules} ({rows})."
        else:
            yield f"The table is consistent: classes mix in none of its {granules}."
        if self._incomplete:
            names = listed(map(quoted, self._incomplete), 5)
            yield f"An empty cell counts as a value of its own, in: {names}."
        yield ""
        grid = [
            ["class", "rows" if dataset.weights is None else "weight", *self.classes.columns[1:]]
        ]
        for name, *sizes, accuracy in self.classes.itertuples():
            grid.append([quoted(name), *map(_size, sizes), _share(accuracy)])
        yield from _aligned(grid)

    def _columns_text(self, in_full: bool) -> Iterator[str]:
        yield f"Core: {', '.join(map(quoted, self.core)) or 'none; no column is in every reduct'}"
        yield ""
        ranked = self.columns.sort_values(["significance", "reducts"], ascending=False)
        shown = ranked if in_full else ranked.head(PRINTED_COLUMNS)
        grid = [["column", "significance", "in reducts" if self.is_complete else "in those found"]]
        cuts = [f"cuts by {self._discretise}" if self.cuts else ""]
        for name, significance, _, count in shown.itertuples():
            grid.append([quoted(name), _share(significance), f"{count:,}"])
            texts = list(map(number, self.cuts.get(name, ())))
            most = len(texts) if in_full else PRINTED_CUTS
            if texts:
                cuts.append(listed(texts, most))
            elif name in self.cuts:
                cuts.append("none: its numbers all count alike")
            else:
                cuts.append("")
        for line, text in zip(_aligned(grid), cuts, strict=True):
            yield f"{line}  {text}".rstrip()
        if rest := len(ranked) - len(shown):
            yield f"and {counted(rest, 'more column')}, which --all lists"
        X = self._table.dataset.X
        uncut = (name for name, found in self.cuts.items() if not found)
        if codes := [quoted(name) for name in uncut if 1 < X[name].nunique() <= MOST_CODES]:
            names = listed(codes, 3)
            yield f"If the numbers of {names} are codes, give --nominal or --discretise none."

    def _reducts_text(self, in_full: bool) -> Iterator[str]:
        shortest = self.shortest_reducts
        count, size = counted(self.reduct_count, "reduct"), counted(len(shortest[0]), "column")
        which = "shortest has" if len(shortest) == 1 else f"{len(shortest):,} shortest have"
        if shortest == [[]]:
            yield "1 reduct, the empty set: the dependency is the same without any column."
            return
        if not self.is_complete:
            yield (
                f"At least {count}: the search stopped at its limit, so this is a lower bound. "
                "Raise --max-reducts, or choose --columns."
            )
            yield f"The core is exact. Of the reducts found, the {which} {size}:"
        elif len(shortest) == self.reduct_count:
            yield f"{count}, of {size}:"
        else:
            yield f"{count}. The {which} {size}:"
        shown = shortest if in_full else shortest[:PRINTED_REDUCTS]
        yield from (f"  {', '.join(map(quoted, reduct))}" for reduct in shown)
        if rest := len(shortest) - len(shown):
            yield f"  and {rest:,} more, which --all lists"
        if in_full and (longer := self._named(self._reducts)[len(shortest) :]):
            yield "The others:"
            yield from (f"  {', '.join(map(quoted, reduct))}" for reduct in longer)

    def _membership(self, reducts: list[Bitset]) -> np.ndarray:
        """Reducts by columns: whether the reduct has the column."""
        count = len(self._table.columns)
        packed = b"".join(reduct.to_bytes((count + 7) // 8, "little") for reduct in reducts)
        rows = np.frombuffer(packed, dtype=np.uint8).reshape(len(reducts), -1)
        return np.unpackbits(rows, axis=1, count=count, bitorder="little").view(bool)

    def _named(self, reducts: list[Bitset]) -> list[list[str]]:
        """Each reduct's column names. The shortest reducts come first, then alphabetical order."""
        names = np.array(self._table.columns, dtype=object)
        named = (sorted(names[row]) for row in self._membership(reducts))
        return sorted(named, key=lambda reduct: (len(reduct), reduct))


def _with_classes(data: TableSource, choices: Mapping[str, Any]) -> Dataset:
    """The table read for classification, or an error that says how to get classes."""
    try:
        return dataset_of(data, "classification", choices)
    except InputError:
        # If the target has many numbers, the reader suggests a regression, which is no help here.
        dataset = dataset_of(data, None, choices)
        if dataset.task == "classification":
            raise
    raise InputError(
        f"{dataset.source}: the target {dataset.y.name!r} holds many numbers, and rough sets need "
        "classes; choose another with --target, or take them as classes with --nominal."
    )


def _cuts(dataset: Dataset, columns: list[str], discretise: str) -> dict[str, tuple[float, ...]]:
    """The cuts of each numeric column, found on the rows whose weight is not 0."""
    numeric = [name for name in columns if not is_nominal(dataset.X[name])]
    if discretise == "none" or not numeric:
        return {}
    # Imported here, since scikit-learn is slow to import.
    from rulekit.methods.saved.base import TrainingRows
    from rulekit.methods.steps.base import subset
    from rulekit.methods.steps.discretisers import CAIM, MDLP

    rows = TrainingRows(dataset.X[numeric], dataset.y, dataset.weights, None)
    step = MDLP() if discretise == "mdlp" else CAIM()
    step.fitted_on(rows if rows.weights is None else subset(rows, np.flatnonzero(rows.weights)))
    return {name: step.cuts.get(name, ()) for name in numeric}


def _positive_regions_without_each(codes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Columns by rows: the positive region of all the other columns.

    Their granules are those of the earlier columns refined by those of the later ones, so the time
    is linear in the number of columns.
    """
    one_granule = np.zeros(len(y), dtype=np.int32)
    by_later_columns = [one_granule]
    for column in reversed(codes.T[1:]):
        by_later_columns.append(refined(by_later_columns[-1], column).astype(np.int32))
    regions = np.empty(codes.T.shape, dtype=bool)
    by_earlier_columns = one_granule
    for place, column in enumerate(codes.T):
        regions[place] = positive_region(refined(by_earlier_columns, by_later_columns.pop()), y)
        by_earlier_columns = refined(by_earlier_columns, column)
    return regions


def _approximations(
    classes: pd.Index, y: np.ndarray, weights: np.ndarray, granules: np.ndarray
) -> pd.DataFrame:
    """For each class, the weight of its rows and of its approximations, and its accuracy."""
    sizes = {}
    for code in np.unique(y):
        members = y == code
        lower, upper = (approximate(members, granules, kind) for kind in ("lower", "upper"))
        parts = members, lower, upper, upper & ~lower
        sizes[str(classes[code])] = [weights[rows].sum() for rows in parts]
    table = pd.DataFrame.from_dict(sizes, "index", columns=["rows", "lower", "upper", "boundary"])
    if ((table % 1 == 0) & (table < 2**53)).all(axis=None):  # counts are shown as integers
        table = table.astype(np.int64)
    return table.assign(accuracy=table["lower"] / table["upper"]).rename_axis("class")


def _share(value: float) -> str:
    """A share to four decimals, which never shows as 0 or 1 unless it is exactly that."""
    if value in (0, 1):
        return str(int(value))
    if value < 0.00005 or value >= 0.99995:
        return "<0.0001" if value < 0.5 else ">0.9999"
    return f"{value:.4f}"


def _size(weight: float) -> str:
    return f"{weight:,.0f}" if weight >= 1000 else number(significant(weight, 4))


def _aligned(grid: list[list[str]]) -> Iterator[str]:
    """Names at the left, and figures at the right."""
    grid = [list(map(escaped, row)) for row in grid]
    name_width, *widths = (max(map(len, column)) for column in zip(*grid, strict=True))
    for name, *figures in grid:
        yield "  ".join([name.ljust(name_width), *map(str.rjust, figures, widths)])
