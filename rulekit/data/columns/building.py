"""From a table's cells to a Dataset: each column typed, or set aside with the reason.

`resolve_choices` matches what the user said to the table's columns. `Builder.dataset` then reads
the target, the features, the groups, the times and the weights, in that order.
"""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations
from typing import TypeAlias

import numpy as np
import pandas as pd

from rulekit.data.columns import guessing, identifiers, target
from rulekit.data.columns.batches import Batch, whole_batch
from rulekit.data.columns.categories import find_labels, match_labels, other_spellings
from rulekit.data.columns.dates import read_times
from rulekit.data.columns.grouping import Grouping, Tie, find_groups, with_the_same
from rulekit.data.columns.guessing import CODE, header_says
from rulekit.data.columns.identifiers import Identifier
from rulekit.data.columns.leaks import is_filled_afterwards, leak_note
from rulekit.data.columns.numbers import Numbers, stray_cell
from rulekit.data.dataset import Dataset
from rulekit.data.formats.layout import unnamed
from rulekit.data.notation import HOURS
from rulekit.data.spec import DatasetSpec, Notation, Reading, Task
from rulekit.data.table import Column, Declared, Table, holds, shown
from rulekit.data.values import Vocabulary, by_value_if_numbers
from rulekit.data.weights import are_counts, meaning_of_column, unit_of
from rulekit.errors import InputError, suggest
from rulekit.presentation.wording import counted, listed

# Pairs of roles that one column can't both have.
_CONTRADICTIONS = [
    *combinations(["target", "weights", "groups"], 2),
    *(("time", other) for other in ("target", "weights")),
    *(("ignore", other) for other in ("target", "keep", "nominal", "numeric", "order")),
    *(("order", other) for other in ("numeric", "weights")),
    ("nominal", "numeric"),
]


@dataclass(frozen=True)
class Choices:
    """The role that the user gave to each column, by the table's own spelling of its name."""

    target: str
    target_is_default: bool
    weights: str | None
    groups: str | None
    time: str | None
    ignore: set[str]
    keep: set[str]
    nominal: set[str]
    numeric: set[str]
    order: dict[str, tuple[str, ...]]

    @property
    def wanted(self) -> set[str]:
        """The columns that are never set aside."""
        return self.keep | self.nominal | self.numeric


def resolve_choices(spec: DatasetSpec, table: Table) -> Choices:
    """Find each column that `spec` names, and refuse roles that contradict each other."""
    names, vocabulary = table.names, Vocabulary(table.names)

    def find(word: str | int, role: str) -> str:
        if isinstance(word, int) and 1 <= word <= len(names) and str(word) not in names:
            return names[word - 1]
        if (name := vocabulary.find(str(word))) is not None:
            return name
        if isinstance(word, int):
            remedy = f"positions run from 1 to {len(names):,}."
        else:
            remedy = suggest(word, names)
        raise InputError(f"{table.source}: no column {word!r} for `{role}`; {remedy}")

    roles: dict[str, set[str]] = {}
    for role in ("target", "weights", "groups", "time"):
        word = getattr(spec, role)
        roles[role] = set() if word is None else {find(word, role)}
    for role in ("ignore", "keep", "nominal", "numeric"):
        roles[role] = {find(word, role) for word in getattr(spec, role)}
    order = {
        find(int(word) if word.isdecimal() else word, "order"): levels
        for word, levels in spec.order.items()
    }
    roles["order"] = set(order)
    target_is_default = not roles["target"] and not table.target
    if not roles["target"]:
        taken = roles["ignore"] | roles["weights"] | roles["groups"] | roles["time"]
        roles["target"] = {_default_target(table, taken)}
    for one, other in _CONTRADICTIONS:
        if both := roles[one] & roles[other]:
            raise InputError(
                f"{table.source}: the column {min(both)!r} is under both `{one}` and `{other}`; "
                "choose one."
            )
    return Choices(
        target=roles["target"].pop(),
        target_is_default=target_is_default,
        weights=next(iter(roles["weights"]), None),
        groups=next(iter(roles["groups"]), None),
        time=next(iter(roles["time"]), None),
        ignore=roles["ignore"],
        keep=roles["keep"],
        nominal=roles["nominal"] | roles["order"],
        numeric=roles["numeric"],
        order=order,
    )


def _default_target(table: Table, taken: set[str]) -> str:
    """The target that the source declares, or else the last column that has no other role."""
    if table.rival_targets:
        raise InputError(
            f"{table.source}: it has the targets {listed(map(repr, table.rival_targets))}; "
            "choose one with --target (`target` in a config)."
        )
    if table.target:
        return table.target
    free = {
        place: name
        for place, name in enumerate(table.names)
        if name not in taken and name not in table.unused
    }
    # Remarks typed beside a table make a last column without a name.
    named = [name for place, name in free.items() if name != unnamed(place)]
    candidates = named or list(free.values())
    if not candidates:
        raise InputError(f"{table.source}: no column is left to predict; ignore fewer.")
    return candidates[-1]


Values: TypeAlias = np.ndarray | pd.Categorical


class Builder:
    """Builds one Dataset, and collects the notes for the user and the `Reading` on the way.

    A `curated` table is a published benchmark, whose columns are used as they stand.
    """

    def __init__(
        self, table: Table, spec: DatasetSpec, task: Task | None, curated: bool = False
    ) -> None:
        self._table, self._spec, self._task, self._curated = table, spec, task, curated
        self.choices = resolve_choices(spec, table)
        self.batch = whole_batch(table, spec)
        self._missing = self.batch.numbers.missing
        self._notes = list(table.notes)
        # A mask of the rows that have a target (None for all), and their numbers.
        self._kept: np.ndarray | None = None
        self._rows = self.batch.rows
        self._marks: set[str | None] = {spec.decimal}  # the decimal marks that were met
        self._notations: dict[str, tuple[Notation, ...]] = {}
        self._spellings: dict[str, dict[str, str | None]] = {}
        self._ids: dict[Column, Identifier] = {}

    def dataset(self) -> Dataset:
        if not len(self._rows):
            raise InputError(f"{self._table.source}: it has no rows of data.")
        choices, y = self.choices, self._target()
        X, aside = self._features(y)
        cautions: list[str] = []
        if not self._curated:
            if guessing.ends_in_totals(X):
                raise InputError(
                    f"{self._table.source}: the last row, {self._rows[-1]}, holds the sums of the "
                    "rows above it; remove it."
                )
            if leak := leak_note(X, y):
                cautions.append(leak)
        grouping, times = self._grouping(X, y), self._times()
        weights, weight_unit = self._weights(X, y)
        return Dataset(
            self._spec.label,
            X,
            y,
            weights,
            grouping.groups,
            source=self._table.source,
            notes=(*self._notes, *grouping.notes, *cautions),
            grouping=grouping.sentence,
            group_keys=grouping.keys,
            weights_column=choices.weights,
            weight_unit=weight_unit,
            times=times,
            cautions=tuple(cautions),
            set_aside=tuple(aside.items()),
            row_numbers=None if self._rows[-1] == len(self._rows) else self._rows,
            reading=self._reading(list(X)),
        )

    def _weights(self, X: pd.DataFrame, y: pd.Series) -> tuple[np.ndarray | None, float]:
        """The `weights` and the `weight_unit` of the Dataset."""
        if not (name := self.choices.weights):
            return None, 1.0
        given, stated = read_weights(self.batch, self.column(name)), self._spec.weights_are
        meaning = meaning_of_column(given, X, y, stated, self._table.source, name)
        if not stated and are_counts(given) and given.max() > 1:
            if meaning == "counts":
                self._notes.append(
                    f"{name!r} is taken as counts of identical rows; for exposures or survey "
                    "weights, give --weights-are relative."
                )
            else:
                self._notes.append(
                    f"{name!r} is taken as relative weights, like exposures; if it counts "
                    "identical rows, give --weights-are counts."
                )
        unit = unit_of(given, meaning)
        return given / unit, unit

    def _times(self) -> np.ndarray | None:
        if not (name := self.choices.time):
            return None
        times = read_times(self.column(name), self.batch.numbers)
        if (gaps := int(np.isnan(times).sum())) > len(times) / 2:
            raise InputError(
                f"{self._table.source}: most rows have no {name!r}; choose another time."
            )
        if gaps:
            self._notes.append(f"{counted(gaps, 'row')} with no {name!r} can be in no fold.")
        return times

    def _grouping(self, X: pd.DataFrame, y: pd.Series) -> Grouping:
        choices = self.choices
        given = None
        if choices.groups:
            codes = read_groups(self.batch, self.column(choices.groups)).codes.astype(np.int64)
            given = Tie((choices.groups,), with_the_same((choices.groups,)), codes)
        if self._curated or self._table.splits or self._spec.independent_rows:
            return Grouping(given.codes, keys=(given.key,)) if given else Grouping()
        self._find_ids_among_named_columns()
        return find_groups(X, y, self._ids, given, self._table.source)

    def _find_ids_among_named_columns(self) -> None:
        """An id ties rows together whether the user keeps it or ignores it, so screen those too."""
        choices = self.choices
        named = {*choices.ignore, *choices.wanted, choices.groups}
        named -= {choices.target, choices.weights}
        # The copy shares `_ids` with this builder. All else that it records is thrown away.
        trial = copy.copy(self)
        trial._notes, trial._marks, trial._notations, trial._spellings = [], set(), {}, {}
        for name in self._table.names:
            if name in named:
                with suppress(InputError):
                    trial._feature(self.column(name), wanted=False)

    def _reading(self, features: list[str]) -> Reading:
        """What a model must remember to read new tables as this one was read."""
        marks, headers = self._marks - {None}, self._table.reading.headers
        self._table.decide(
            missing=self._missing.everywhere,
            missing_in=self._missing.by_column,
            headers={name: typed for name, typed in headers.items() if name in features},
            lenient=tuple(name for name in features if name in self.choices.numeric),
            decimal=marks.pop() if len(marks) == 1 else None,
            notations={name: found for name in features if (found := self._notations.get(name))},
            spellings={
                name: spellings
                for name in (*features, self.choices.target)
                if (spellings := self._spellings.get(name))
            },
        )
        return self._table.reading

    def group_names(self) -> list[str]:
        column = self.column(self.choices.groups or "")
        return list(read_groups(self.batch, column).categories)

    def column(self, name: str) -> Column:
        """Its cells in the rows that have a target."""
        column = self.batch.column(name)
        if self._kept is None:
            return column
        return replace(column, cells=column.cells.filter(self._kept), rows=self._rows)

    def _target(self) -> pd.Series:
        """Read the target, and from here on leave out the rows that have none."""
        choices, column = self.choices, self.column(self.choices.target)
        name, declared = column.name, self._table.declared.get(column.name)
        stated_nominal = name in choices.nominal or _is_nominal(declared)
        values: Values
        earlier_notes = len(self._notes)
        task = self._task or ("classification" if stated_nominal else self._task_for(column))
        if task == "classification":
            if choices.target_is_default and not stated_nominal:
                target.require_declared_class(column, declared)
            target.require_few_values(column)
            values = self._labels(column, is_target=True)
            # Labels that were merged or taken as missing, such as NA beside EU, are the cause.
            if len(values.categories) == 1 and (causes := self._notes[earlier_notes:]):
                raise InputError(f"{column.source}: only one class is left, since {causes[0]}")
        elif name in choices.order:
            raise InputError(
                f"{column.source}: the target {name!r} has an order, so it holds classes; "
                "leave out --task regression, or its --order."
            )
        elif name in choices.numeric:
            values = self._lenient_numbers(column)
        else:
            remedy = "regression needs numbers: correct it, or choose another --target or --task"
            values = self.batch.numbers.require(column, remedy)
        known = ~pd.isna(values)
        if not known.all():
            if not known.any() or (choices.target_is_default and known.mean() < 0.5):
                start = 0 if name in self._table.why_empty else earlier_notes
                why = "".join(f" Note that {note}" for note in self._notes[start:])
                raise InputError(
                    f"{column.source}: the target {name!r} is missing in {(~known).sum():,} of "
                    f"{counted(len(known), 'row')}; name the column to predict with --target.{why}"
                )
            self._notes.append(dropped_note(name, self._rows[~known]))
            self._kept, self._rows, values = known, self._rows[known], values[known]
        if isinstance(values, pd.Categorical):
            values = values.set_categories(values.categories[np.unique(pd.unique(values.codes))])
            target.require_classes(column, values, stated_nominal)
            if not (stated_nominal or self._curated) and (slip := target.typo_note(name, values)):
                self._notes.append(slip)
        else:
            target.require_spread(column, values)
        return pd.Series(values, name=name)

    def _task_for(self, column: Column) -> Task:
        """Regression for a target of many numbers, and else classification."""
        if not self.batch.numbers.may_be_numeric(column) or guessing.holds_codes(column):
            return "classification"
        found = self.batch.numbers.read(column)
        known = found.values[~np.isnan(found.values)]
        if len(found.strays) > len(known) / 9 or not target.is_quantity(column.name, known):
            return "classification"
        count = len(np.unique(known))
        if not (known % 1).any() and count <= target.MOST_NUMERIC_CLASSES:
            self._notes.append(
                f"{column.name!r} has {count} different numbers, so this is a regression; if they "
                "stand for classes, give --task classification."
            )
        return "regression"

    def _features(self, y: pd.Series) -> tuple[pd.DataFrame, dict[str, str]]:
        """The typed features, and the reason for each column that is set aside."""
        choices = self.choices
        others = {choices.target, choices.weights, *choices.ignore}
        others |= {choices.groups, choices.time} - choices.keep
        wanted = choices.wanted
        features: dict[str, Values] = {}
        constants: dict[str, Values] = {}
        aside: dict[str, str] = {}
        for name in (name for name in self._table.names if name not in others):
            earlier_notes = len(self._notes)
            found = self._feature(self.column(name), name in wanted)
            screened = not (name in wanted or self._curated)
            if screened and not isinstance(found, str) and is_filled_afterwards(found, y):
                found = "known only after the outcome"
            if isinstance(found, str):
                aside[name] = found
                # Notes on this column may quote its cells, which may be personal.
                del self._notes[earlier_notes:]
            elif not screened or not (reason := guessing.why_uninformative(found)):
                features[name] = found
            else:
                aside[name] = self._table.why_empty.get(name, reason)
                if reason == guessing.CONSTANT:
                    constants[name] = found
        if not features:
            # A model of the commonest class alone is a fair answer to such a table.
            features, aside = constants, {n: why for n, why in aside.items() if n not in constants}
        if not features:
            raise self._no_features(aside)
        self._note_row_counters(features)
        return pd.DataFrame(features, copy=False), aside

    def _no_features(self, aside: dict[str, str]) -> InputError:
        reasons = listed((f"{name} ({reason})" for name, reason in aside.items()), 5)
        if aside:
            remedy = f"it sets aside {reasons}, which --keep overrides"
        elif len(self._table.names) == 1:
            remedy = "it has only one column, so check --separator and --header"
        else:
            remedy = "ignore fewer"
        return InputError(f"{self._table.source}: no column is left to learn from; {remedy}.")

    def _feature(self, column: Column, wanted: bool) -> Values | str:
        """The column's values or, unless the user `wanted` it, a reason to set it aside."""
        name, table = column.name, self._table
        declared = table.declared.get(name)
        if not wanted and name in table.unused:
            return table.unused[name]
        if not wanted and declared == "date":
            return "dates"
        screened = not (wanted or self._curated)
        if screened and (kind := identifiers.by_header(column, self.batch.numbers)):
            return self._identified(column, kind)
        if name in self.choices.numeric:
            return self._lenient_numbers(column)
        if name in self.choices.nominal | table.nominal or _is_nominal(declared):
            kind = identifiers.by_text(column) if screened else None
            return self._identified(column, kind) if kind else self._labels(column)
        as_text = declared == "string"
        values = None if as_text else self._numbers(column, declared in ("numeric", "duration"))
        if values is not None:
            return self._screened_numbers(column, values) if screened else values
        if screened and not guessing.holds_dates(column) and (kind := identifiers.by_text(column)):
            return self._identified(column, kind)
        if not wanted and (reason := guessing.why_text_is_unusable(column)):
            if guessing.has_units(column) and reason != "dates":
                return "numbers mixed with text"
            return reason
        labels = self._labels(column)
        if wanted and (declared == "date" or guessing.holds_dates(column)):
            self._notes.append(
                f"in {name!r}, each date becomes a category, which says nothing of other dates; "
                "to learn from time, add a column of numbers, such as an age."
            )
        elif len(labels.categories) > 10 and guessing.has_units(column):
            self._notes.append(
                f"{name!r} is taken as categories, since its cells, such as "
                f"{shown(labels.categories[0])}, hold more than a number."
            )
        return labels

    def _identified(self, column: Column, kind: Identifier) -> str:
        """Remember an id for the grouping, and give the reason to set it aside."""
        self._ids[column] = kind
        return kind.reason

    def _screened_numbers(self, column: Column, values: np.ndarray) -> Values | str:
        """The values, unless the numbers are really dates, ids or codes."""
        name = column.name
        if guessing.are_dates(name, values):
            return "dates"
        are_labels = header_says(name, CODE) and not (values % 1 > 0).any()
        if are_labels and (count := len(column.encoded[0])) > 2:
            self._notations.pop(name)
            are_few = count <= min(guessing.MOST_CATEGORIES, max(20, len(values) / 2))
            return self._labels(column) if are_few else "an id"
        # A lone column is what the user means to learn from.
        is_id = identifiers.are_ids(name, values, needs_header=len(self._table.names) <= 2)
        return self._identified(column, Identifier.RECORD) if is_id else values

    def _numbers(self, column: Column, declared: bool) -> np.ndarray | None:
        """The column as numbers, or None if it holds categories.

        A column that would be numeric but for a few cells is refused, since those are mistakes.
        """
        if not declared and not self.batch.numbers.may_be_numeric(column):
            return None
        found = self.batch.numbers.read(column)
        numbers, strays = int(np.count_nonzero(~np.isnan(found.values))), len(found.strays)
        if not strays:
            if found.gap_words and not numbers:
                return None
            if not (declared or self._curated) and self._is_no_amount(column, found):
                return None
            self._note_notation(column, found)
            return found.values
        if found.unit == HOURS and not declared and guessing.holds_dates(column):
            return None
        if declared or not column.is_text or guessing.are_typos(column, found, numbers):
            name = repr(column.name)
            in_first_row = column.rows[found.strays[0]] == 1
            units = " (if it is a row of units, remove it)" if in_first_row else ""
            raise InputError(
                f"{stray_cell(column, found)}; correct it{units}, or give --numeric {name} to "
                f"count such cells as missing, or --nominal {name} for categories."
            )
        if numbers >= strays:
            self._notes.append(
                f"{column.name!r} is not numeric, since it holds text such as "
                f"{shown(column.cells[int(found.strays[0])].as_py())} (row "
                f"{column.rows[found.strays[0]]}); --numeric counts that as missing."
            )
        return None

    def _is_no_amount(self, column: Column, found: Numbers) -> bool:
        """Whether the numbers are really times of day, or codes with leading zeros."""
        if found.unit == HOURS:
            return bool(np.nanmin(found.values) >= 0 and np.nanmax(found.values) <= 24)
        if code := guessing.padded_code(column):
            name = column.name
            self._notes.append(
                f"{name!r} holds codes, such as {shown(code)}; "
                f"--numeric {name!r} makes them numbers."
            )
        return bool(code)

    def _lenient_numbers(self, column: Column) -> np.ndarray:
        """For a column that the user calls `numeric`: any other cell in it counts as missing."""
        found = self.batch.numbers.read(column)
        if len(found.strays):
            if np.isnan(found.values).all():
                raise InputError(f"{stray_cell(column, found)}; the column can't be `numeric`.")
            cell = stray_cell(column, found).removeprefix(f"{column.source}: ")
            self._notes.append(f"{cell}, and counts as missing.")
        self._note_notation(column, found)
        return found.values

    def _note_notation(self, column: Column, found: Numbers) -> None:
        """Record how the column's numbers are written, and tell the user what may surprise."""
        notations = set(found.notations)
        if found.mark == "," and holds(column.cells, b","):
            notations.add("decimal comma")
        if len(found.strays):
            notations.add("text")
        self._marks.add(found.mark)
        self._notations[column.name] = tuple(sorted(notations))
        self._spellings[column.name] = dict.fromkeys(found.gaps)
        if found.unit == "%":
            self._notes.append(f"in {column.name!r}, percentages are fractions: 12% is 0.12.")
        if found.unit == HOURS:
            self._notes.append(f"in {column.name!r}, durations are in hours: 1:30:00 is 1.5.")
        if found.gap_words:
            words = listed(map(shown, found.gap_words), 3)
            self._notes.append(f"among the numbers of {column.name!r}, {words} counts as missing.")

    def _note_row_counters(self, features: dict[str, Values]) -> None:
        if self._curated or len(features) < 2 or len(self._rows) < 10:
            return
        for name, values in features.items():
            is_numeric = isinstance(values, np.ndarray)
            if name not in self.choices.keep and is_numeric and guessing.counts_rows(values):
                self._notes.append(f"{name!r} counts the rows; if it is an id, give --ignore.")

    def _labels(self, column: Column, is_target: bool = False) -> pd.Categorical:
        """The column as categories: in the user's order, as declared, or as found."""
        declared, missing = self._table.declared.get(column.name), self._missing.of(column.name)
        if levels := self.choices.order.get(column.name):
            values = self._in_order(column, levels)
        elif not isinstance(declared, tuple):
            as_typed = column.name in self.choices.keep or declared == "nominal"
            are_codes = not self._curated and guessing.holds_codes(column)
            values, notes = find_labels(column, missing, as_typed, are_codes)
            if not is_target:  # some methods read a category as its position
                values = values.reorder_categories(by_value_if_numbers(values.categories))
            self._notes += notes
        else:
            values = match_labels(column, declared, missing)
            if len(values.categories) > len(declared):
                first = int(np.argmax(values.codes >= len(declared)))
                remedy = suggest(values[first], declared)
                raise InputError(f"{column.cell(first)} is not among the declared labels; {remedy}")
            values = values.as_ordered() if column.name in self._table.ordered else values
        self._spellings[column.name] = other_spellings(column, values)
        return values

    def _in_order(self, column: Column, levels: tuple[str, ...]) -> pd.Categorical:
        """The column as ordered categories, which keep the table's spelling and not the user's."""
        spelt = Vocabulary(find_labels(column, (), as_typed=True).values.categories)
        known = list(dict.fromkeys(spelt.find(level) or level for level in levels))
        return ordered_labels(column, known, self._missing.of(column.name))


def _is_nominal(declared: Declared | None) -> bool:
    return declared == "nominal" or isinstance(declared, tuple)


def dropped_note(target_name: str, rows: np.ndarray) -> str:
    word = "rows" if len(rows) > 1 else "row"
    return (
        f"left out {counted(len(rows), 'row')} with no {target_name!r} "
        f"({word} {listed(map(str, rows), 5)})."
    )


def ordered_labels(column: Column, levels: list[str], missing: Sequence[str]) -> pd.Categorical:
    values = match_labels(column, levels, missing)
    if len(others := values.categories[len(levels) :]):
        first = int(np.argmax(values.codes >= len(levels)))
        raise InputError(
            f"{column.cell(first)} has no place in the column's order; add "
            f"{listed(map(shown, others))} to --order (`order` in Python and configs)."
        )
    return values.as_ordered()


def read_weights(batch: Batch, column: Column) -> np.ndarray:
    weights = batch.numbers.require(column, "a weight is a number, 0 or more")
    if not (sound := weights >= 0).all():
        raise InputError(f"{column.cell(int(sound.argmin()))} is no weight; give 0 or more.")
    if not weights.any():
        raise InputError(f"{column.source}: every weight in {column.name!r} is 0; choose another.")
    return weights


def read_groups(batch: Batch, column: Column) -> pd.Categorical:
    groups = find_labels(column, batch.numbers.missing.of(column.name)).values
    if (gaps := groups.codes < 0).any():
        raise InputError(f"{column.cell(int(gaps.argmax()))} names no group; give each row one.")
    return groups
