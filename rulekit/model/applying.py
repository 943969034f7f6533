"""Applying a model to a table, and scoring its answers.

An `Application` reads the table a batch of rows at a time, so that a file of any length fits in
memory. A `Gatherer` keeps its answers beside the table's outcomes, and an `Evaluation` scores them.
"""

import os
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rulekit.data import Batch, ReadOptions, load_dataset, read_batches
from rulekit.data.columns.batches import frame_batch
from rulekit.data.columns.building import read_weights
from rulekit.data.values import Vocabulary
from rulekit.errors import InputError
from rulekit.evaluation import curves
from rulekit.evaluation.predictions import Predictions
from rulekit.evaluation.scores import all_scores, auc, regression_scores
from rulekit.evaluation.uncertainty import Bounds
from rulekit.methods.saved.base import Answer
from rulekit.model.arguments import TableSource, as_table, checked, is_file
from rulekit.model.explanation import Explanation, explanation
from rulekit.model.fitted_model import FittedModel
from rulekit.model.profile import Watch
from rulekit.presentation.wording import counted, listed

# The most probabilities, rows times classes, that are held at a time.
PART_SIZE = 1 << 21
_EXAMPLES = 3


class Part(NamedTuple):
    """Some `rows` of a batch, as the model reads them and with its answers.

    `undecided` are the answers before any calibration and threshold, as drift compares them.
    """

    batch: Batch
    rows: slice
    typed: pd.DataFrame
    answer: Answer
    undecided: Answer

    @property
    def cells(self) -> pd.DataFrame:
        """As the user gave them."""
        return self.batch.cells.iloc[self.rows]


class Application:
    """One model applied to one table."""

    def __init__(
        self,
        model: FittedModel,
        data: TableSource,
        reading: Mapping[str, Any],
        also: Sequence[str] = (),
    ) -> None:
        """`reading` are ReadOptions, and `also` names columns to read beside the model's own."""
        self.model, self.file, self.data = model, model.file, as_table(data)
        self.source = "the table" if isinstance(self.data, pd.DataFrame) else os.fspath(self.data)
        self._options, self._also = checked(ReadOptions, reading), also
        features = (f for f in self.file.features if f.name not in model.predictor.unused)
        # The columns that the model needs, each with its categories, or None for numbers.
        self.columns = {feature.name: feature.cell_categories for feature in features}
        # By column: cells of text among numbers, and cells of categories that training lacked.
        self._strays: Counter[str] = Counter()
        self._unseen_cells: Counter[str] = Counter()
        self._unseen_examples: dict[str, list[str]] = {}

    def parts(self, *, watch: bool = True) -> Iterator[Part]:
        """The answers, in at least one part.

        At the end it warns of cells that could not be read as in training and, with `watch`, of
        columns that have drifted far from the training rows.
        """
        profile = self.file.profile
        watching = Watch(profile, self.file.training_rows) if profile and watch else None
        step = max(1, PART_SIZE // max(1, len(self.file.classes)))
        self._strays.clear()
        self._unseen_cells.clear()
        for batch in self.batches():
            typed = self.typed(batch)
            if watching:
                watching.add(typed)
            for start in range(0, max(1, len(typed)), step):
                rows = slice(start, start + step)
                answer = self._answer(typed.iloc[rows])
                yield Part(batch, rows, typed.iloc[rows], self._decided(answer), undecided=answer)
        self._warn_of_cells()
        if watching and (found := list(watching.findings())):
            more = f"; and {counted(len(found) - 3, 'more column')}" if len(found) > 3 else ""
            warnings.warn(
                f"These rows are far from those that the model learnt from: {'; '.join(found[:3])}"
                f"{more}. Check the units and the source; `rulekit validate` shows more.",
                stacklevel=3,
            )

    def explain(self, row: int) -> Explanation:
        if not isinstance(row, int | np.integer) or row < 1:
            raise InputError(f"no row {row!r}; rows count from 1, without the header.")
        for batch in self.batches():
            if row < (end := batch.first + len(batch.chunk)):
                typed = self.typed(batch).loc[[row]]
                predictor, answer = self.model.predictor, self._answer(typed)
                return explanation(
                    self.file, predictor, int(row), typed, self._decided(answer), answer
                )
        raise InputError(
            f"{self.source}: no row {row}; it has {counted(end - 1, 'row')}, without the header."
        )

    def batches(self) -> Iterator[Batch]:
        frame, reading, needed = self.data, self.file.reading, list(self.columns)
        others = [self.file.target, *self._also, *map(str, self.file.trained_with.values())]
        if not isinstance(frame, pd.DataFrame):
            if is_file(frame):
                return read_batches(self.source, self._options, reading, self.columns)
            named = load_dataset(self.source, task=self.file.task)
            frame = named.X.assign(**{str(named.y.name): named.y})
            others = list(frame.columns)
        return iter([frame_batch(frame, self._options, reading, needed, others)])

    def typed(self, batch: Batch) -> pd.DataFrame:
        """The model's columns as numbers and categories. It counts the odd
        cells for the warnings.
        """
        typed, strays = batch.typed(self.columns)
        self._strays.update(strays)
        for name, known in self.columns.items():
            if known and len(unseen := typed[name][typed[name].cat.codes >= len(known)]):
                self._unseen_cells[name] += len(unseen)
                self._unseen_examples.setdefault(name, unseen.unique()[:_EXAMPLES].tolist())
        return typed

    def outcomes(self, batch: Batch) -> pd.Categorical | np.ndarray | None:
        """The target's classes or numbers, if the table has that column."""
        target, classes = self.file.target, self.file.classes
        if not Vocabulary(batch.table.names).find(target):
            return None
        column = batch.columns([target])[target]
        if classes:
            return batch.labels(column, target, classes)
        return batch.numbers.require(column, "correct or empty it, or name it with --missing")

    def weights(self, batch: Batch, column: str | None) -> np.ndarray | None:
        """The rows' weights, from this column or else from the one that
        weighted the training rows.
        """
        trained = self.file.trained_with.get("weights")
        if column is None and trained is not None:
            column = Vocabulary(batch.table.names).find(str(trained))
            if column is None and batch.first == 1:
                notice = f"There is no column {trained!r}, so each row counts alike in the figures."
                warnings.warn(notice, stacklevel=2)
        return read_weights(batch, batch.columns([column])[column]) if column else None

    def _answer(self, typed: pd.DataFrame) -> Answer:
        """The predictor's answer, before any calibration and threshold."""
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
        """The answer after the model's threshold, if it has one, on calibrated probabilities."""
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
            may_be_rare = any(name in self._unseen_cells for name in self.file.pooled)
            rare = " (or too rare there to be saved)" if may_be_rare else ""
            warnings.warn(
                f"Categories not seen in training{rare}: {listed(unseen, 5)}.", stacklevel=4
            )
        if strays := [f"{name} ({counted(n, 'row')})" for name, n in self._strays.items() if n]:
            notice = f"Cells that are no numbers count as missing in: {listed(strays, 5)}."
            warnings.warn(notice, stacklevel=4)


# Scoring the answers


# Further unknown classes are pooled. Otherwise a column of ids under the target's name would give
# a confusion matrix with a line for each row.
MOST_UNKNOWN_CLASSES = 100
OTHER_CLASSES = "(other classes)"
# With more classes, every row's probabilities would take more memory than the table.
MOST_RANKED_CLASSES = 30


class Gatherer:
    """Keeps each row's outcome, answer and weight. A row without an outcome has weight 0."""

    def __init__(self, application: Application, weights: str | None = None) -> None:
        self._application, self._weights_column = application, weights
        self._classes = application.file.classes
        self._places = {label: place for place, label in enumerate(self._classes)}
        self._parts: list[Predictions] = []
        self._row_weights: list[np.ndarray] = []

    def add(self, part: Part) -> None:
        if part.rows.start == 0:  # a new batch
            self._outcomes = self._application.outcomes(part.batch)
            self._weights = self._application.weights(part.batch, self._weights_column)
        size, shares = len(part.typed), part.answer.probabilities
        weights = np.ones(size) if self._weights is None else self._weights[part.rows]
        outcomes, known = np.zeros(size, np.intp), np.zeros(size, bool)
        if self._outcomes is not None:
            outcomes, known = self._outcomes[part.rows], ~pd.isna(self._outcomes[part.rows])
        if isinstance(outcomes, pd.Categorical):
            used = outcomes.remove_unused_categories()
            outcomes = np.array([*map(self._place, used.categories), 0])[used.codes]
        if not 0 < len(self._classes) <= MOST_RANKED_CLASSES:
            shares = None
        self._row_weights.append(weights)
        scored_weights = weights * known
        self._parts.append(
            Predictions(outcomes, part.answer.prediction, scored_weights, self._classes, shares)
        )

    @property
    def last_weights(self) -> np.ndarray:
        """The row weights of the part that was added last."""
        return self._row_weights[-1]

    @property
    def row_weights(self) -> np.ndarray:
        """The weights of all rows, with an outcome or not."""
        return np.concatenate(self._row_weights)

    def predictions(self) -> Predictions:
        """Those of all rows. Classes that the model never saw come after its
        own, with a warning.
        """
        held = replace(Predictions.of_folds(self._parts), classes=tuple(self._places), folds=None)
        if not (unknown := held.classes[len(self._classes) :]):
            return held
        labels = listed((repr(label[:40]) for label in unknown), 5)
        target = self._application.file.target
        warnings.warn(f"{target!r} has classes that the model never saw: {labels}.", stacklevel=3)
        if held.probabilities is None:
            return held
        return replace(held, probabilities=np.pad(held.probabilities, [(0, 0), (0, len(unknown))]))

    def labelled(self) -> Predictions:
        """The predictions of the rows with an outcome and a weight. There must be some."""
        held, file, source = self.predictions(), self._application.file, self._application.source
        held = held.at(held.weights > 0)
        if not len(held):
            raise InputError(
                f"{source}: no row has a value for {file.target!r}; give labelled rows."
            )
        if file.classes and held.outcomes.min() >= len(file.classes):
            raise InputError(
                f"{source}: {file.target!r} holds none of the model's classes; "
                "spell them as the training table did."
            )
        return held

    def _place(self, label: str) -> int:
        """A class's number. One that the model never saw gets the next."""
        full = len(self._places) >= len(self._classes) + MOST_UNKNOWN_CLASSES
        name = OTHER_CLASSES if full and label not in self._places else label
        return self._places.setdefault(name, len(self._places))


def gathered(application: Application, weights: str | None = None) -> Gatherer:
    """Apply the model to the whole table, and keep what scoring needs."""
    gatherer = Gatherer(application, weights)
    for part in application.parts():
        gatherer.add(part)
    return gatherer


class Evaluation:
    """How good a model's answers are on one table. Print it, or take `scores` and `confusion`."""

    def __init__(self, model: FittedModel, held: Predictions) -> None:
        self._held, self._target = held, model.file.target
        self._decision = replace(model.file.decision, positive=model.positive)
        self._named = model.file.decision

    @property
    def rows(self) -> int:
        return len(self._held)

    @property
    def scores(self) -> dict[str, float]:
        """Under the names of a run's metrics, as fractions."""
        scores = all_scores(self._held, self._named, self._decision.positive)
        return {name: float(value) for name, value in scores.items()}

    @property
    def confusion(self) -> pd.DataFrame | None:
        """Summed weights, true classes by predicted ones."""
        return self._held.confusion() if self._held.classes else None

    def __repr__(self) -> str:
        held = self._held
        if held.classes:
            accuracy = np.average(held.outcomes == held.predicted, weights=held.weights)
            scores = f"Accuracy {accuracy:.2%}"
        else:
            rmse, mae, r2 = regression_scores(held).values()
            scores = f"RMSE {rmse:.5g}, MAE {mae:.5g}"
            if np.isfinite(r2):
                scores += f", R² {r2:.3f}"
        rows = f"the {counted(len(held), 'row')} where {self._target!r} is known"
        if (held.weights != 1).any():
            rows += ", with their weights"
        lines = [f"{scores} on {rows}."]
        if positive := self._decision.positive:
            lines += self._about(positive)
        return "\n".join(lines)

    def _about(self, positive: str) -> list[str]:
        """The lines on how well the positive class is found, and at what cost."""
        found = self._held.detection(positive)
        figures = [
            f"{name} {found.hits / rows:.1%} ({_sum(found.hits)} of {_sum(rows)})"
            if rows
            else f"no {name}"
            for name, rows in (("precision", found.flagged), ("recall", found.present))
        ]
        if np.isfinite(area := auc(self._held, positive)):
            lift = curves.lift(self._held, positive)
            figures += [f"AUC {area:.3f}", f"lift in the top tenth {lift:.2f}"]
        lines = [f"For {positive!r}: {', '.join(figures)}."]
        if ratio := self._decision.cost_ratio:
            cost, of_none, of_all = found.costs(ratio)
            misses = _weight_of(found.misses, "miss", "misses")
            alarms = _weight_of(found.false_alarms, "false alarm", "false alarms")
            lines.append(
                f"Cost {_sum(cost)}, or {cost / found.total:.3f} a row: {misses} at {ratio:.4g} "
                f"each, and {alarms} at 1. Flagging no row would cost {_sum(of_none)}, and every "
                f"row {_sum(of_all)}."
            )
        return lines


def _sum(weights: float) -> str:
    """A sum of weights, which need not be whole, as text."""
    return f"{round(weights, 1):,.10g}" if weights >= 1 else f"{weights:.3g}"


def _weight_of(weights: float, singular: str, plural: str) -> str:
    return f"{_sum(weights)} {singular if weights == 1 else plural}"
