"""A model applied to one table, a block of rows at a time."""

import os
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from rulekit.data import Block, ReadOptions, load_dataset, read_blocks, typed_frame
from rulekit.data.columns.blocks import whole_block
from rulekit.data.columns.numbers import Numbers
from rulekit.data.formats.typed_tables import frame_table
from rulekit.data.spelling import Vocabulary
from rulekit.data.writing import PLAIN, Style
from rulekit.errors import InputError
from rulekit.methods.saved.base import Answer, Predictor
from rulekit.models.arguments import TableSource, checked, is_file, require_table
from rulekit.models.explanation import Explanation, explanation
from rulekit.models.model_file import ModelFile
from rulekit.wording import counted, listed

Batch: TypeAlias = Block | pd.DataFrame

# The most probabilities, rows times classes, that are held at a time.
PART_SIZE = 1 << 21
_EXAMPLES = 3


class Part(NamedTuple):
    """Some rows as the user gave them, with their answers and, if asked for, their targets."""

    cells: pd.DataFrame
    answer: Answer
    truth: pd.Series | None


class Application:
    def __init__(
        self, file: ModelFile, predictor: Predictor, data: TableSource, reading: Mapping[str, Any]
    ) -> None:
        require_table(data)
        options = checked(ReadOptions, reading)
        # What meant "missing" in training must not be read as a value now.
        missing = tuple(dict.fromkeys([*file.reading.missing, *options.missing]))
        self._options = options.model_copy(update={"missing": missing})
        self.file, self._predictor, self._data = file, predictor, data
        self.source = "the table" if isinstance(data, pd.DataFrame) else os.fspath(data)
        numeric = [f.name for f in file.features if f.categories is None]
        lenient = set(file.reading.lenient)
        self._numeric = [name for name in numeric if name not in lenient]
        self._lenient = [name for name in numeric if name in lenient]
        self._first: Batch | None = None
        self._strays: Counter[str] = Counter()
        self._nominal = {f.name: f.categories for f in file.features if f.categories is not None}
        self._unseen_cells: Counter[str] = Counter()
        self._unseen_examples: dict[str, list[str]] = {}

    def require_probabilities(self) -> None:
        if not self.file.classes:
            raise InputError("a regression has no probabilities; ask for its predictions alone.")
        if not self._predictor.gives_probabilities:
            raise InputError(
                f"{self.file.method} gives no probabilities; ask for its predictions alone, "
                "or fit another method."
            )

    def style(self) -> Style:
        """The separator and the decimal mark of the table's file. Ask once `parts` has begun."""
        return self._first.style if isinstance(self._first, Block) else PLAIN

    def parts(self, *, with_truth: bool = False) -> Iterator[Part]:
        step = max(1, PART_SIZE // max(1, len(self.file.classes)))
        done = 0
        for rows in self._blocks():
            self._first = self._first if done else rows
            cells, typed = _cells(rows), self._typed(rows)
            self._count_unseen(typed)
            truth = None
            if with_truth and Vocabulary(map(str, cells.columns)).find(self.file.target):
                truth = self._truth(rows)
                with_truth = truth is not None
            for start in range(0, max(1, len(cells)), step):
                part = slice(start, start + step)
                answer = self._answer(typed.iloc[part], done + start)
                yield Part(cells.iloc[part], answer, None if truth is None else truth.iloc[part])
            done += len(cells)
        self._warn_of_unseen()
        if strays := [f"{name} ({counted(n, 'row')})" for name, n in self._strays.items() if n]:
            notice = f"Cells that are no numbers count as missing in: {listed(strays, 5)}."
            warnings.warn(notice, stacklevel=3)

    def explain(self, row: int) -> Explanation:
        if not isinstance(row, int | np.integer) or row < 1:
            raise InputError(f"no row {row!r}; rows count from 1, without the header.")
        row, done = int(row), 0
        for rows in self._blocks():
            if row <= done + len(_cells(rows)):
                typed = self._typed(rows).iloc[[row - done - 1]]
                answer = self._answer(typed, row - 1)
                return explanation(self.file, self._predictor, row, typed, answer)
            done += len(_cells(rows))
        raise InputError(
            f"{self.source}: no row {row}; it has {counted(done, 'row')}, without the header."
        )

    def labelled(
        self, roles: Mapping[Any, str | int]
    ) -> tuple[pd.DataFrame, pd.Series, pd.DataFrame]:
        """The whole table as the model reads it, its target, and its columns for these `roles`."""
        target, classes = self.file.target, self.file.classes
        parts: list[tuple[pd.DataFrame, ...]] = []
        for rows in self._blocks():
            extra = {role: _column(rows, name, role) for role, name in roles.items()}
            numeric, nominal = ([], {target: classes}) if classes else ([target], {})
            truth = typed_frame(rows, numeric=numeric, nominal=nominal)
            parts.append((self._typed(rows), truth, pd.DataFrame(extra, truth.index)))
        X, truth, columns = map(_joined, zip(*parts, strict=True))
        return X, truth[target], columns

    def _blocks(self) -> Iterator[Batch]:
        frame = self._data
        if not isinstance(frame, pd.DataFrame):
            if is_file(frame):
                columns = {feature.name: feature.categories for feature in self.file.features}
                return read_blocks(self.source, self._options, self.file.reading, columns)
            named = load_dataset(self.source, task=self.file.task)
            frame = named.X.assign(**{str(named.y.name): named.y})
        return iter([_without(frame, self._options.missing)])

    def _typed(self, rows: Batch) -> pd.DataFrame:
        if not self.file.features:
            return pd.DataFrame(index=_cells(rows).index)
        typed = typed_frame(rows, numeric=self._numeric, nominal=self._nominal)
        for name, numbers in self._lenient_numbers(rows).items():
            typed[name] = numbers.values
            self._strays[name] += len(numbers.strays)
        return typed

    def _lenient_numbers(self, rows: Batch) -> dict[str, Numbers]:
        """The columns that `--numeric` named, in which any other cell counts as missing."""
        if not self._lenient:
            return {}
        if not isinstance(rows, Block):
            rows = whole_block(frame_table(rows, self.source), self._options)
        columns = rows.columns(self._lenient)
        return {name: rows.numbers.read(column) for name, column in columns.items()}

    def _truth(self, rows: Batch) -> pd.Series | None:
        target, classes = self.file.target, self.file.classes
        try:
            if classes:
                return typed_frame(rows, numeric=(), nominal={target: classes})[target]
            return typed_frame(rows, numeric=[target], nominal={})[target]
        except InputError as error:
            # The predictions do not need this column, so a fault in it does not stop them.
            warnings.warn(f"The predictions are not scored: {error}", stacklevel=2)
            return None

    def _answer(self, typed: pd.DataFrame, rows_before: int) -> Answer:
        if not len(typed):
            return Answer(np.empty(0, np.intp), np.empty((0, len(self.file.classes))))
        with np.errstate(all="ignore"):
            answer = self._predictor.answer(typed)
        sound = np.isfinite(answer.prediction)
        if answer.probabilities is not None:
            sound &= np.isfinite(answer.probabilities).all(axis=1)
        if not sound.all():
            raise InputError(
                f"{self.source}, row {rows_before + sound.argmin() + 1}: its numbers are too "
                "large for this model; correct or empty them."
            )
        if self.file.decision.threshold is None or answer.probabilities is None:
            return answer
        decided = self.file.decision.choose(answer.probabilities, self.file.classes)
        return replace(answer, prediction=decided)

    def _count_unseen(self, typed: pd.DataFrame) -> None:
        for name, known in self._nominal.items():
            unseen = typed[name][typed[name].cat.codes >= len(known)]
            if len(unseen) and name not in self._predictor.unused:
                self._unseen_cells[name] += len(unseen)
                self._unseen_examples.setdefault(name, unseen.unique()[:_EXAMPLES].tolist())

    def _warn_of_unseen(self) -> None:
        columns = [
            f"{name} ({counted(cells, 'row')}, such as "
            f"{', '.join(repr(example[:40]) for example in self._unseen_examples[name])})"
            for name, cells in self._unseen_cells.most_common()
        ]
        if columns:
            warnings.warn(f"Categories not seen in training: {listed(columns, 5)}.", stacklevel=4)


def _cells(rows: Batch) -> pd.DataFrame:
    return rows.cells if isinstance(rows, Block) else rows


def _column(rows: Batch, given: str | int, role: str) -> pd.Series:
    """Weights as numbers, or groups as text. A number is `given` as a position from 1."""
    by_position: dict[str | int, str] = dict(enumerate(_cells(rows).columns, 1))
    name = by_position.get(given, str(given))
    numeric, nominal = ([name], {}) if role == "weights" else ([], {name: ()})
    return typed_frame(rows, numeric=numeric, nominal=nominal)[name]


def _joined(blocks: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Blocks differ in their unseen categories, which makes those columns plain text."""
    nominal = dict.fromkeys(blocks[0].select_dtypes("category"), "category")
    return pd.concat(blocks, ignore_index=True).astype(nominal)


def _without(frame: pd.DataFrame, missing: tuple[str, ...]) -> pd.DataFrame:
    if not missing:
        return frame
    numbers = pd.to_numeric(pd.Series(missing), errors="coerce").dropna().tolist()
    return frame.mask(frame.isin([*missing, *numbers]).to_numpy())
