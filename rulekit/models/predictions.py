"""The user's table with a prediction in each row, as CSV, and how good the predictions are."""

import warnings
from collections import Counter
from typing import IO

import numpy as np
import pandas as pd

from rulekit.data import write_csv
from rulekit.models.applying import Application, Part
from rulekit.wording import counted, listed

# A column of something else under the target's name must not make a matrix of all its cells.
MOST_UNKNOWN_CLASSES = 100
OTHER_CLASSES = "(other classes)"


def write_predictions(application: Application, stream: IO[str], *, proba: bool) -> "Tally":
    classes = application.file.classes
    added = ["prediction", *(f"probability_{label}" for label in classes if proba)]
    tally = Tally(classes)
    for place, part in enumerate(application.parts(with_truth=True)):
        if not place:
            names = _out_of_the_way(list(part.cells.columns), added)
        chosen, probabilities = part.answer.prediction, part.answer.probabilities
        columns = [pd.Categorical.from_codes(chosen, classes) if classes else chosen]
        columns += list(probabilities.T) if proba and probabilities is not None else []
        answers = pd.DataFrame(dict(zip(added, columns, strict=True)), index=part.cells.index)
        table = pd.concat([part.cells.set_axis(names, axis="columns"), answers], axis="columns")
        write_csv(table, stream, header=not place)
        tally.add(part)
    return tally


def _out_of_the_way(names: list[str], added: list[str]) -> list[str]:
    """The user's column names, with a suffix on those that the new columns need."""
    needed, taken = set(added), {*names, *added}
    renamed = []
    for name in names:
        new, attempt = name, 0
        while name in needed and new in taken:
            attempt += 1
            new = f"{name}_input{attempt if attempt > 1 else ''}"
        taken.add(new)
        renamed.append(new)
    if moved := [f"{old} as {new}" for old, new in zip(names, renamed, strict=True) if old != new]:
        warnings.warn(f"The table's own columns are kept: {listed(moved, 3)}.", stacklevel=2)
    return renamed


class Tally:
    """Running totals, so that a table of any length can be scored."""

    def __init__(self, classes: tuple[str, ...]) -> None:
        self.rows = self.unfired = self.scored = 0
        self._classes = classes
        self._places = {label: place for place, label in enumerate(classes)}
        self._pairs: Counter[tuple[int, int]] = Counter()
        self._squared = self._absolute = self._mean = self._spread = 0.0

    def add(self, part: Part) -> None:
        self.rows += len(part.cells)
        self.unfired += round(part.answer.measures.get("unfired", 0) * len(part.cells))
        if part.truth is not None and (known := part.truth.notna().to_numpy()).any():
            add = self._add_classes if self._classes else self._add_numbers
            add(part.truth[known], part.answer.prediction[known])
            self.scored += int(known.sum())

    def _add_classes(self, truth: pd.Series, chosen: np.ndarray) -> None:
        codes, labels = pd.factorize(truth)
        places = np.array([self._place(label) for label in labels])[codes]
        pairs, counts = np.unique(places * len(self._classes) + chosen, return_counts=True)
        for pair, count in zip(pairs.tolist(), counts.tolist(), strict=True):
            self._pairs[divmod(pair, len(self._classes))] += count

    def _place(self, label: str) -> int:
        full = len(self._places) >= len(self._classes) + MOST_UNKNOWN_CLASSES
        name = OTHER_CLASSES if full and label not in self._places else label
        return self._places.setdefault(name, len(self._places))

    def _add_numbers(self, truth: pd.Series, chosen: np.ndarray) -> None:
        values = truth.to_numpy()
        self._squared += ((chosen - values) ** 2).sum()
        self._absolute += np.abs(chosen - values).sum()
        # Pooled as by Chan, Golub and LeVeque: plain sums of squares cancel on large values.
        shift, share = values.mean() - self._mean, len(values) / (self.scored + len(values))
        self._spread += len(values) * values.var() + shift**2 * self.scored * share
        self._mean += shift * share

    def confusion(self) -> pd.DataFrame | None:
        """True classes by predicted ones, if any row was scored."""
        if not self._pairs:
            return None
        used = {p: i for i, p in enumerate(sorted({p for pair in self._pairs for p in pair}))}
        counts = np.zeros((len(used), len(used)), dtype=np.int64)
        for (true, predicted), count in self._pairs.items():
            counts[used[true], used[predicted]] = count
        labels = [label for label, place in self._places.items() if place in used]
        return pd.DataFrame(counts, labels, labels)

    def notices(self, target: str) -> list[str]:
        lines = []
        if self.unfired:
            share = f"{counted(self.unfired, 'row')} ({self.unfired / self.rows:.1%})"
            lines.append(f"No rule fired on {share}, so the fallback decided there.")
        if unknown := list(self._places)[len(self._classes) :]:
            labels = listed((repr(label[:40]) for label in unknown), 5)
            lines.append(f"{target!r} has classes that the model never saw: {labels}.")
        return lines

    def scores(self, target: str) -> str:
        return f"{self._scores()} on the {counted(self.scored, 'row')} where {target!r} is known."

    def _scores(self) -> str:
        if self._classes:
            right = sum(count for (true, chosen), count in self._pairs.items() if true == chosen)
            return f"Accuracy {right / self.scored:.2%}"
        rmse, mae = (self._squared / self.scored) ** 0.5, self._absolute / self.scored
        r2 = f", R² {1 - self._squared / self._spread:.3f}" if self._spread else ""
        return f"RMSE {rmse:.5g}, MAE {mae:.5g}{r2}"
