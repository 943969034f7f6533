"""svm, lda, mlp and linear are saved as their plain numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field

from rulekit.methods.baselines.machines import NUMERIC, Coding, KernelMachine, Machine, Network
from rulekit.methods.saved.base import (
    Answer,
    Context,
    Many,
    Predictor,
    Reasons,
    SavedForm,
    Stored,
    plain_cell,
    require,
)
from rulekit.rules.features import Feature, encode

if TYPE_CHECKING:
    import pandas as pd

# Rows are scored in blocks that need about this many numbers.
BLOCK_SIZE = 1 << 21

Count = Annotated[int, Field(ge=0, lt=2**31)]
Positive = Annotated[float, Field(gt=0)]
Matrix = Many[Many[float]]


class Input(Stored):
    """(value - centre) / scale of one feature. With a `category`, the value is 1 or 0."""

    feature: Count
    category: Count | None
    centre: float
    scale: Positive


class Layer(Stored):
    weights: Matrix
    biases: Annotated[Many[float], Field(min_length=1)]


class StoredNetwork(Stored):
    kind: Literal["network"] = "network"
    layers: Annotated[Many[Layer], Field(min_length=1, max_length=100)]

    def machine(self, inputs: int) -> tuple[Machine, int]:
        """The machine, and its number of outputs."""
        sizes = [inputs, *(len(layer.biases) for layer in self.layers)]
        weights = (_array(layer.weights, *sizes[i : i + 2]) for i, layer in enumerate(self.layers))
        biases = (np.array(layer.biases) for layer in self.layers)
        return Network(tuple(weights), tuple(biases)), sizes[-1]


class StoredKernel(Stored):
    kind: Literal["kernel"] = "kernel"
    gamma: Positive
    counts: Annotated[Many[Count], Field(min_length=1)]
    intercepts: Many[float]
    coefficients: Matrix
    support: Matrix

    def machine(self, inputs: int) -> tuple[Machine, int]:
        classes, vectors = len(self.counts), sum(self.counts)
        pairs = max(1, classes * (classes - 1) // 2)
        require(len(self.intercepts) == pairs, "each pair of classes needs an intercept")
        machine = KernelMachine(
            self.gamma,
            _array(self.support, vectors, inputs),
            np.array(self.counts),
            _array(self.coefficients, max(1, classes - 1), vectors),
            np.array(self.intercepts),
        )
        return machine, classes


def _array(matrix: Matrix, rows: int, columns: int) -> np.ndarray:
    fits = len(matrix) == rows and all(len(row) == columns for row in matrix)
    require(fits, f"a matrix should be {rows} by {columns}")
    return np.array(matrix, dtype=float).reshape(rows, columns)


class SavedVectors(SavedForm):
    """A forecast is `target_mean` plus `target_scale` times the machine's output."""

    holds = "plain numbers"

    kind: Literal["vectors"] = "vectors"
    probabilities: bool
    target_mean: float
    target_scale: Positive
    inputs: Many[Input]
    machine: Annotated[StoredNetwork | StoredKernel, Field(discriminator="kind")]

    @classmethod
    def of(cls, fitted: VectorPredictor) -> Self:
        coding, machine = fitted.coding, fitted.machine
        parts = (coding.columns, coding.levels, coding.centres, coding.scales)
        inputs = [
            Input(feature=i, category=None if level == NUMERIC else level, centre=mid, scale=scale)
            for i, level, mid, scale in zip(*(part.tolist() for part in parts), strict=True)
        ]
        stored: StoredNetwork | StoredKernel
        if isinstance(machine, Network):
            pairs = zip(machine.weights, machine.biases, strict=True)
            layers = tuple(Layer(weights=w.tolist(), biases=b.tolist()) for w, b in pairs)
            stored = StoredNetwork(layers=layers)
        else:
            stored = StoredKernel(**{k: np.asarray(v).tolist() for k, v in vars(machine).items()})
        return cls(
            probabilities=fitted.gives_probabilities,
            target_mean=fitted.target_mean,
            target_scale=fitted.target_scale,
            inputs=tuple(inputs),
            machine=stored,
        )

    def training_rows_held(self) -> str | None:
        return "some training rows, scaled" if isinstance(self.machine, StoredKernel) else None

    def predictor(self, context: Context) -> VectorPredictor:
        for item in self.inputs:
            require(item.feature < len(context.features), "an input reads no feature")
            feature = context.features[item.feature]
            if item.category is None:
                suits = not feature.nominal
            else:
                suits = item.category < len(feature.categories or ())
            require(suits and feature.fill is not None, f"an input can't read {feature.name!r}")
        levels = [NUMERIC if item.category is None else item.category for item in self.inputs]
        coding = Coding(
            np.array([item.feature for item in self.inputs], dtype=np.intp),
            np.array(levels, dtype=np.intp),
            np.array([item.centre for item in self.inputs]),
            np.array([item.scale for item in self.inputs]),
        )
        machine, outputs = self.machine.machine(len(self.inputs))
        classes = len(context.classes)
        fits = outputs == classes or (outputs == 1 and classes <= 2)
        require(fits, "the machine's outputs are not the classes")
        return VectorPredictor(
            features=context.features,
            classes=classes,
            coding=coding,
            machine=machine,
            target_mean=self.target_mean,
            target_scale=self.target_scale,
            gives_probabilities=self.probabilities,
        )


@dataclass(eq=False)
class VectorPredictor(Predictor):
    """`classes` is their number, or 0 for a regression, whose machine predicts z-scores."""

    features: tuple[Feature, ...]
    classes: int
    coding: Coding
    machine: Machine
    target_mean: float
    target_scale: float
    gives_probabilities: bool

    def answer(self, frame: pd.DataFrame) -> Answer:
        from scipy.special import softmax

        scores = self.scores(encode(frame, self.features))
        if not self.classes:
            return Answer(scores[:, 0])
        if not self.gives_probabilities:
            return Answer(scores.argmax(axis=1))
        probabilities = softmax(scores, axis=1)
        return Answer(probabilities.argmax(axis=1), probabilities)

    def reasons(self, row: pd.DataFrame) -> Reasons:
        """How the score changes when each cell in turn is replaced by its column's fill value."""
        matrix = encode(row, self.features)
        typical = encode(row[:0].reindex(row.index), self.features)
        chosen = int(self.scores(matrix).argmax())
        lead = self._lead(matrix, chosen)
        records: list[dict[str, Any]] = []
        for column, feature in enumerate(self.features):
            changed = matrix.copy()
            changed[0, column] = typical[0, column]
            records.append(
                {
                    "column": feature.name,
                    "value": plain_cell(row[feature.name].iloc[0]),
                    "typical": feature.fill,
                    "effect": lead - self._lead(changed, chosen),
                }
            )
        records.sort(key=lambda record: -abs(record["effect"]))
        what = "the class's lead in score" if self.classes else "the forecast"
        summary = f"This model has no rules. What each cell adds to {what}, beside a typical one:"
        return Reasons("columns", summary, records)

    def _lead(self, matrix: np.ndarray, chosen: int) -> float:
        """The chosen class's score less the best other's, or the forecast."""
        scores = self.scores(matrix)[0]
        rivals = np.delete(scores, chosen)
        return float(scores[chosen] - (rivals.max() if len(rivals) else 0))

    def scores(self, matrix: np.ndarray) -> np.ndarray:
        """Rows by classes, or one column of forecasts.

        For two classes a machine may give one output. The first class then scores 0.
        """
        step = max(1, BLOCK_SIZE // (self.machine.width + len(self.coding.columns)))
        blocks = (self.coding.vectors(matrix[at : at + step]) for at in range(0, len(matrix), step))
        outputs = np.vstack([self.machine.outputs(block) for block in blocks])
        if not self.classes:
            return self.target_mean + self.target_scale * outputs
        lacks_first = outputs.shape[1] < self.classes
        return np.hstack([np.zeros_like(outputs), outputs]) if lacks_first else outputs
