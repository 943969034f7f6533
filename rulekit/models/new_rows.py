"""One model's answers on a table to be validated, with all that its figures need of each row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rulekit.data.spelling import Vocabulary, key
from rulekit.data.table import Column
from rulekit.evaluation import drift, validation
from rulekit.evaluation.intervals import effective_size
from rulekit.evaluation.sampling import Sample
from rulekit.evaluation.validation import Figures
from rulekit.models.applying import Application, Part
from rulekit.models.arguments import TableSource
from rulekit.models.fitted_model import FittedModel
from rulekit.models.outcomes import Gatherer
from rulekit.models.profile import Bands
from rulekit.models.profiling import classes_of, scores_of
from rulekit.rules.card.look_ups import cells_of
from rulekit.rules.card.scales import Amount
from rulekit.rules.features import encode
from rulekit.weights import Meaning, are_counts, meaning_of_column


class NewRows:
    """`held` has every row, and one without an outcome has weight 0 there but not in `weights`."""

    def __init__(
        self,
        model: FittedModel,
        data: TableSource,
        reading: Mapping[str, Any],
        weights: str | None,
        also: Sequence[str],
        weights_are: Meaning | None = None,
        if_present: Sequence[str] = (),
    ) -> None:
        """`also` and `if_present` name further columns to keep, which `column` then gives."""
        self.model, self._profile, self._card = model, model.file.profile, model.card
        application = Application(
            model, data, reading, [*also, *if_present, *filter(None, [weights])]
        )
        self.source, gatherer = application.source, Gatherer(application, weights)
        self._cells: dict[str, list[pa.Array]] = {name: [] for name in also}
        self._places: dict[str | None, list[np.ndarray]] = {}
        self._points: dict[str, float] = {}
        trained = model.file.trained_with.get("weights")
        weights_column = weights or (None if trained is None else str(trained))
        is_as_trained = weights is None or key(weights) == key(str(trained))
        saved = (model.file.choices or {}).get("weights_are") if is_as_trained else None
        tables = []
        for part in application.parts(watch=False):
            if weights_column and not (weights_are or saved):
                tables.append(part.cells)
            gatherer.add(part)
            if not part.rows.start:
                self.numbers = part.block.numbers
                present = filter(Vocabulary(part.block.table.names).find, if_present)
                for name, column in part.block.columns([*also, *present]).items():
                    self._cells.setdefault(name, []).extend(column.cells.chunks)
            self._add_bands(part, gatherer.last_weights)
        self.held, self.weights = gatherer.predictions(), gatherer.row_weights
        self.weights_are: Meaning = "counts"
        if weights_column and (self.weights != 1).any():
            if saved and not weights_are:
                weights_are = (
                    "counts" if saved == "counts" and are_counts(self.weights) else "relative"
                )
            table = pd.concat(tables) if tables else pd.DataFrame()
            table = table[[name for name in table if key(str(name)) != key(weights_column)]]
            self.weights_are = meaning_of_column(
                self.weights, table, self.held.outcomes, weights_are, self.source, weights_column
            )
        self.places = {name: np.concatenate(own) for name, own in self._places.items()}
        self._is_weighted, self.inside = bool((self.weights != 1).any()), None
        if self._card and isinstance(self._card.scale, Amount) and self._card.scale.residuals:
            lower, upper = self._card.scale.interval(self.held.predicted, validation.INTERVAL)
            self.inside = (lower <= self.held.outcomes) & (self.held.outcomes <= upper)

    def has(self, name: str) -> bool:
        return name in self._cells

    def column(self, name: str) -> Column:
        cells = pa.chunked_array(self._cells[name], None if self._cells[name] else pa.string())
        return Column(self.source, name, cells, np.arange(1, len(cells) + 1))

    def sample(self, groups: np.ndarray | None) -> Sample:
        return Sample(self.held.weights, self.weights_are == "counts", groups)

    def figures(self, sample: Sample, rows: np.ndarray, positive: str | None) -> Figures:
        """Of those of the rows at these positions that have an outcome."""
        known = rows[self.held.weights[rows] > 0]
        inside = None if self.inside is None else self.inside[known]
        found = validation.figures(self.held.at(known), sample.at(known), positive, inside)
        if positive and self.weights[rows].any():
            # Who is flagged is known without an outcome.
            flagged = self.held.predicted[rows] == self.held.classes.index(positive)
            found["flagged_rate"] = (
                replace(sample, weights=self.weights).at(rows).rate(flagged)._asdict()
            )
        return found | {
            "rows_without_outcome": int(np.count_nonzero(self.weights[rows]) - len(known))
        }

    def drift(self, rows: np.ndarray, parts: int = 1, *, in_full: bool = False) -> Figures | None:
        """None for a model without training shares. The rows are one of so many `parts`."""
        if not (profile := self._profile) or not (weights := self.weights[rows]).any():
            return None
        size, found = effective_size(weights, self.weights_are == "counts"), {}
        for name, places in self.places.items():
            bands = profile.prediction if name is None else profile.columns[name]
            old = bands.training(self._is_weighted)
            new = np.bincount(places[rows], weights, bands.count) / weights.sum()
            shift = drift.shift(old, profile.size if name else profile.predicted_rows, new, size)
            own: Figures = {
                "psi": shift.psi,
                "flagged": shift.passes(drift.SHIFT, parts * len(self.places)),
            }
            own |= {"change": bands.change(new, self._is_weighted)} if own["flagged"] else {}
            if in_full:
                each = zip(bands.words, old.tolist(), new.tolist(), strict=True)
                own["bands"] = [{"band": w, "training": a, "new": b} for w, a, b in each if a or b]
                own |= {"moved_score": self._moved(name, bands, new - old)} if name else {}
            found[name] = own
        return {"prediction": found.pop(None), "columns": found}

    @property
    def score_unit(self) -> str:
        """That of `moved_score`."""
        return "points" if self._points else "risk" if self.held.classes else "target"

    def _moved(self, name: str, bands: Bands, gains: np.ndarray) -> float | None:
        """A card's mean points, less those in training. Of another model, by the bands' scores."""
        if self._points and self._card:
            block = next(own for own in self._card.look_ups.blocks if own.column == name)
            return self._points[name] / self.weights.sum() - block.mean_points[0]
        scores = np.array(bands.scores, dtype=float)
        if not (known := ~np.isnan(scores)).any():
            return None
        usual = np.average(scores[known], weights=np.array(bands.shares)[known])
        return float(gains[known] @ (scores[known] - usual))

    def _add_bands(self, part: Part, weights: np.ndarray) -> None:
        if not (profile := self._profile):
            return
        classes = self.model.file.classes
        if profile.prediction.categories:
            predicted = classes_of(part.undecided, classes)
        else:
            predicted = pd.Series(scores_of(part.undecided, classes, profile.positive), dtype=float)
        self._places.setdefault(None, []).append(profile.prediction.places(predicted))
        for name in (name for name in profile.columns if name in part.typed):
            self._places.setdefault(name, []).append(profile.columns[name].places(part.typed[name]))
        if self._card and self._card.scale.worse:
            features = self.model.rules.features
            cells = cells_of(encode(part.typed, features), features)
            for block in self._card.look_ups.blocks:
                points = weights @ block.points_of(*cells[block.column])[:, 0]
                self._points[block.column] = self._points.get(block.column, 0) + points
