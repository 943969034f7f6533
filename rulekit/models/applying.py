"""A model applied to one table, a block of rows at a time."""

import os
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulekit.data import Block, ReadOptions, load_dataset, read_blocks
from rulekit.data.columns.blocks import frame_block
from rulekit.data.columns.building import read_weights
from rulekit.data.spelling import Vocabulary
from rulekit.errors import InputError
from rulekit.methods.saved.base import Answer
from rulekit.models.arguments import TableSource, as_table, checked, is_file
from rulekit.models.explanation import Explanation, explanation
from rulekit.models.fitted_model import FittedModel
from rulekit.models.profile import Watch
from rulekit.uncertainty import Bounds
from rulekit.wording import counted, listed

# The most probabilities, rows times classes, that are held at a time.
PART_SIZE = 1 << 21
_EXAMPLES = 3


class Part(NamedTuple):
    """Some `rows` of a block, as the model reads them and with its answers.

    `undecided` are the answers before any calibration and threshold, as drift compares them.
    """

    block: Block
    rows: slice
    typed: pd.DataFrame
    answer: Answer
    undecided: Answer

    @property
    def cells(self) -> pd.DataFrame:
        """As the user gave them."""
        return self.block.cells.iloc[self.rows]


class Application:
    def __init__(
        self,
        model: FittedModel,
        data: TableSource,
        reading: Mapping[str, Any],
        also: Sequence[str] = (),
    ) -> None:
        """`also` names columns that will be read beside the model's own."""
        self.model, self.file, self.data = model, model.file, as_table(data)
        self.source = "the table" if isinstance(self.data, pd.DataFrame) else os.fspath(self.data)
        self._options, self._also = checked(ReadOptions, reading), also
        features = (f for f in self.file.features if f.name not in model.predictor.unused)
        self.columns = {feature.name: feature.cell_categories for feature in features}
        self._strays: Counter[str] = Counter()
        self._unseen_cells: Counter[str] = Counter()
        self._unseen_examples: dict[str, list[str]] = {}

    def parts(self, *, watch: bool = True) -> Iterator[Part]:
        """At least one. What is amiss with the cells, and with `watch` any drift, is a warning."""
        profile = self.file.profile
        watching = Watch(profile, self.file.training_rows) if profile and watch else None
        step = max(1, PART_SIZE // max(1, len(self.file.classes)))
        self._strays.clear()
        self._unseen_cells.clear()
        for block in self.blocks():
            typed = self.typed(block)
            if watching:
                watching.add(typed)
            for start in range(0, max(1, len(typed)), step):
                rows = slice(start, start + step)
                answer = self._answer(typed.iloc[rows])
                yield Part(block, rows, typed.iloc[rows], self._decided(answer), answer)
        self._warn_of_cells()
        if watching and (found := list(watching.findings())):
            more = f"; and {counted(len(found) - 3, 'more column')}" * (len(found) > 3)
            warnings.warn(
                f"These rows are far from those that the model learnt from: {'; '.join(found[:3])}"
                f"{more}. Check the units and the source; `rulekit validate` shows more.",
                stacklevel=3,
            )

    def explain(self, row: int) -> Explanation:
        if not isinstance(row, int | np.integer) or row < 1:
            raise InputError(f"no row {row!r}; rows count from 1, without the header.")
        for block in self.blocks():
            if row < (end := block.first + len(block.chunk)):
                typed = self.typed(block).loc[[row]]
                predictor, answer = self.model.predictor, self._answer(typed)
                return explanation(
                    self.file, predictor, int(row), typed, self._decided(answer), answer
                )
        raise InputError(
            f"{self.source}: no row {row}; it has {counted(end - 1, 'row')}, without the header."
        )

    def blocks(self) -> Iterator[Block]:
        frame, reading, needed = self.data, self.file.reading, list(self.columns)
        others = [self.file.target, *self._also, *map(str, self.file.trained_with.values())]
        if not isinstance(frame, pd.DataFrame):
            if is_file(frame):
                return read_blocks(self.source, self._options, reading, self.columns)
            named = load_dataset(self.source, task=self.file.task)
            frame = named.X.assign(**{str(named.y.name): named.y})
            others = list(frame.columns)
        return iter([frame_block(frame, self._options, reading, needed, others)])

    def typed(self, block: Block) -> pd.DataFrame:
        typed, strays = block.typed(self.columns)
        self._strays.update(strays)
        for name, known in self.columns.items():
            if known and len(unseen := typed[name][typed[name].cat.codes >= len(known)]):
                self._unseen_cells[name] += len(unseen)
                self._unseen_examples.setdefault(name, unseen.unique()[:_EXAMPLES].tolist())
        return typed

    def outcomes(self, block: Block) -> pd.Categorical | np.ndarray | None:
        """The target's classes or numbers, if the table has that column."""
        target, classes = self.file.target, self.file.classes
        if not Vocabulary(block.table.names).find(target):
            return None
        column = block.columns([target])[target]
        if classes:
            return block.labels(column, target, classes)
        return block.numbers.require(column, "correct or empty it, or name it with --missing")

    def weights(self, block: Block, column: str | None) -> np.ndarray | None:
        """From this column or, if the table has that, from the one that weighted the training."""
        trained = self.file.trained_with.get("weights")
        if column is None and trained is not None:
            column = Vocabulary(block.table.names).find(str(trained))
            if column is None and block.first == 1:
                notice = f"There is no column {trained!r}, so each row counts alike in the figures."
                warnings.warn(notice, stacklevel=2)
        return read_weights(block, block.columns([column])[column]) if column else None

    def _answer(self, typed: pd.DataFrame) -> Answer:
        if not len(typed):
            by_class, by_row = np.empty((0, len(self.file.classes))), np.empty(0)
            conflict = None if self.model.predictor.rules is None else by_row
            bounds = Bounds(by_class, by_class, by_row, conflict)
            return Answer(np.empty(0, np.intp), by_class, bounds=bounds)
        with np.errstate(all="ignore"):
            answer = self.model.predictor.answer(typed)
        sound = np.isfinite(answer.prediction)
        if answer.probabilities is not None:
            sound &= np.isfinite(answer.probabilities).all(axis=1)
        if not sound.all():
            raise InputError(
                f"{self.source}, row {typed.index[sound.argmin()]}: its numbers are too "
                "large for this model; correct or empty them."
            )
        return answer

    def _decided(self, answer: Answer) -> Answer:
        file, probabilities = self.file, answer.probabilities
        if file.decision.threshold is None or probabilities is None:
            return answer
        if file.calibration:
            probabilities = file.calibration.apply(probabilities)
        decided = file.decision.choose(probabilities, file.classes)
        return replace(answer, prediction=decided, probabilities=probabilities)

    def _warn_of_cells(self) -> None:
        unseen = [
            f"{name} ({counted(cells, 'row')}, such as "
            f"{', '.join(repr(example[:40]) for example in self._unseen_examples[name])})"
            for name, cells in self._unseen_cells.most_common()
        ]
        if unseen:
            rare = " (or too rare there to be saved)" * any(
                map(self._unseen_cells.get, self.file.pooled)
            )
            warnings.warn(
                f"Categories not seen in training{rare}: {listed(unseen, 5)}.", stacklevel=4
            )
        if strays := [f"{name} ({counted(n, 'row')})" for name, n in self._strays.items() if n]:
            notice = f"Cells that are no numbers count as missing in: {listed(strays, 5)}."
            warnings.warn(notice, stacklevel=4)
