"""How good a model's predictions are, where the table has the target."""

from collections import Counter

import numpy as np
import pandas as pd

from rulekit.decision import Decision
from rulekit.models.applying import Part
from rulekit.models.model_file import ModelFile
from rulekit.models.ranking import Gains
from rulekit.wording import counted, listed

# A column of something else under the target's name must not make a matrix of all its cells.
MOST_UNKNOWN_CLASSES = 100
OTHER_CLASSES = "(other classes)"


class Tally:
    """Running totals, so that a table of any length can be scored."""

    def __init__(self, file: ModelFile) -> None:
        classes = file.classes
        self.rows = self.unfired = self.scored = 0
        self._classes = classes
        self._places = {label: place for place, label in enumerate(classes)}
        self._pairs: Counter[tuple[int, int]] = Counter()
        self._decision = file.decision
        self._positive = file.decision.positive
        if self._positive is None and len(file.class_sizes) == 2:
            self._positive = Decision(threshold=0.5).among(classes, file.class_sizes).positive
        # For each scored row, the probability of the positive class and whether it has it.
        self._ranked: list[tuple[np.ndarray, np.ndarray]] = []
        self._squared = self._absolute = self._mean = self._spread = 0.0

    def add(self, part: Part) -> None:
        self.rows += len(part.cells)
        self.unfired += round(part.answer.measures.get("unfired", 0) * len(part.cells))
        if part.truth is not None and (known := part.truth.notna().to_numpy()).any():
            add = self._add_classes if self._classes else self._add_numbers
            add(part.truth[known], part.answer.prediction[known])
            self.scored += int(known.sum())
            if self._positive is not None and part.answer.probabilities is not None:
                own = part.answer.probabilities[known, self._places[self._positive]]
                self._ranked.append((own, (part.truth[known] == self._positive).to_numpy()))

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

    def positive_scores(self) -> list[str]:
        """Lines on how well the positive class is found."""
        if self._positive is None:
            return []
        place, pairs = self._places[self._positive], self._pairs
        hits = pairs[place, place]
        flagged = sum(count for (_, chosen), count in pairs.items() if chosen == place)
        present = sum(count for (true, _), count in pairs.items() if true == place)
        figures = [
            f"{name} {hits / rows:.1%} ({hits:,} of {rows:,})" if rows else f"no {name}"
            for name, rows in (("precision", flagged), ("recall", present))
        ]
        if self._ranked and (
            gains := Gains.of(*map(np.concatenate, zip(*self._ranked, strict=True)))
        ):
            figures += [f"AUC {gains.auc:.3f}", f"lift in the top tenth {gains.lift():.2f}"]
        lines = [f"For {self._positive!r}: {', '.join(figures)}."]
        if ratio := self._decision.cost_ratio:
            misses, alarms = present - hits, flagged - hits
            cost, unflagged = round(ratio * misses + alarms, 1), round(ratio * present, 1)
            lines.append(
                f"Cost {cost:,.10g}, or {cost / self.scored:.3f} a row: "
                f"{counted(misses, 'miss', 'misses')} at {ratio:.4g} each, and "
                f"{counted(alarms, 'false alarm')} at 1. Flagging no row would cost "
                f"{unflagged:,.10g}, and every row {self.scored - present:,}."
            )
        return lines

    def _scores(self) -> str:
        if self._classes:
            right = sum(count for (true, chosen), count in self._pairs.items() if true == chosen)
            return f"Accuracy {right / self.scored:.2%}"
        rmse, mae = (self._squared / self.scored) ** 0.5, self._absolute / self.scored
        r2 = f", R² {1 - self._squared / self._spread:.3f}" if self._spread else ""
        return f"RMSE {rmse:.5g}, MAE {mae:.5g}{r2}"
