"""What changed from one model to another: a card's columns, cuts and points, and the decisions."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rulekit.data.values import key
from rulekit.errors import InputError
from rulekit.model.applying import Application
from rulekit.model.arguments import TableSource
from rulekit.model.fitted_model import FittedModel
from rulekit.presentation.wording import counted, escaped, listed
from rulekit.rules import RuleSet
from rulekit.rules.phrases import mean_text, percent
from rulekit.rules.quoting import quoted
from rulekit.rules.scorecard.model import Scorecard
from rulekit.rules.scorecard.printing import EXTRA, as_text, lines_of

# By column, each band's words and its points.
PointsByBand = dict[str, dict[str, str]]


class Difference:
    """What changed from an old model to a new one. Print it, or take its two DataFrames.

    `bands` has the `old` and `new` points of each band in a block that changed, and `rows` the
    `old` and `new` prediction of each row for which they differ, by its number from 1.
    """

    def __init__(
        self,
        old: FittedModel,
        new: FittedModel,
        data: TableSource | None,
        reading: Mapping[str, Any],
    ) -> None:
        self._models = old, new
        if old.file.task != new.file.task:
            raise InputError("one model predicts classes and the other a number; give two alike.")
        if key(old.file.target) != key(new.file.target):
            raise InputError(
                f"one model predicts {old.file.target!r} and the other {new.file.target!r}; "
                "give two models of one target."
            )
        if old.file.classes and set(old.file.classes).isdisjoint(new.file.classes):
            raise InputError("the two models have no class in common; give two of one target.")
        self._cards = [(card, m.rules) for m in self._models if (card := m.card)]
        if len(self._cards) < 2 and data is None:
            raise InputError(
                "only scorecards of blocks differ band by band; add --data with a table."
            )
        self._blocks: list[PointsByBand] = [{}, {}]
        if len(self._cards) == 2:
            (before, old_rules), (after, new_rules) = self._cards
            self._blocks = [_blocks(before, old_rules, after), _blocks(after, new_rules, before)]
        self.bands = pd.DataFrame(self._bands(), columns=["column", "band", "old", "new"])
        self.rows: pd.DataFrame | None = None
        if data is not None:
            both = pd.DataFrame(
                {"old": _answers(old, data, reading), "new": _answers(new, data, reading)}
            )
            both.index = pd.RangeIndex(1, len(both) + 1, name="row")
            self._size, self.rows = len(both), both[both["old"] != both["new"]]

    def __repr__(self) -> str:
        lines = [*self._card_lines()] if len(self._cards) == 2 else []
        if self.rows is not None:
            if lines:
                lines.append("")
            lines += self._decision_lines(self.rows)
        return "\n".join(map(escaped, lines))

    def _bands(self) -> Iterator[tuple[str, str, str, str]]:
        old, new = self._blocks
        for column in old | new:
            before, after = old.get(column, {}), new.get(column, {})
            if before != after:
                for words in before | after:
                    yield column, words, before.get(words, ""), after.get(words, "")

    def _card_lines(self) -> Iterator[str]:
        old, new = self._blocks
        shared = [column for column in new if column in old]
        kinds = {
            "Added": [column for column in new if column not in old],
            "Removed": [column for column in old if column not in new],
            "Other bands": [c for c in shared if old[c].keys() != new[c].keys()],
            "Other points": [
                c for c in shared if old[c].keys() == new[c].keys() and old[c] != new[c]
            ],
            "Unchanged": [column for column in shared if old[column] == new[column]],
        }
        yield from (f"{kind}: {listed(names, 100)}." for kind, names in kinds.items() if names)
        if len(self.bands):
            shown = self.bands.assign(
                column=self.bands["column"].mask(self.bands["column"].duplicated(), "")
            )
            yield from ("", *as_text([list(shown), *shown.to_numpy().tolist()]))
        scales = [card.scale for card, _ in self._cards]
        words = [(c.scale.opening(rules), c.scale.verdict(rules)) for c, rules in self._cards]
        tables = [card.lookup(rules) for card, rules in self._cards]
        if words[0] == words[1] and (scales[0] == scales[1] or tables[0] == tables[1]):
            yield from ("", "A total means the same in both.")
            return
        yield from ("", "A total means something else now.")
        for name, (card, rules) in zip(("Old", "New"), self._cards, strict=True):
            table = card.lookup(rules)
            yield from ("", f"{name}: {' '.join(card.scale.verdict(rules))}")
            yield from [*table.sideways()][:-1] if table else ()

    def _decision_lines(self, rows: pd.DataFrame) -> Iterator[str]:
        share = percent(len(rows) / max(self._size, 1))
        what = "decision" if self._models[0].file.classes else "prediction"
        yield f"The {what} changes in {len(rows):,} of {counted(self._size, 'row')} ({share})."
        if self._models[0].file.classes:
            for (before, after), moved in rows.groupby(["old", "new"]):
                word = "rows" if len(moved) > 1 else "row"
                numbers = f"{word} {listed(map(str, moved.index), 10)}"
                yield f"  {len(moved):,} from {quoted(before)} to {quoted(after)}: {numbers}"
        elif len(rows):
            change = rows["new"] - rows["old"]
            largest = change.abs().nlargest(5).index
            size, net = mean_text(change.abs().mean()), mean_text(change.mean())
            yield f"  By {size} on average, and {net} net."
            yield f"  Most in {listed(f'row {n} ({mean_text(change[n])})' for n in largest)}."


def _blocks(card: Scorecard, rules: RuleSet, other: Scorecard) -> PointsByBand:
    """A card's bands, in words that the `other` card would use too, so that equal ones match."""
    others = {block.column: block for block in other.look_ups.blocks}
    worded = []
    for block in card.look_ups.blocks:
        twin = others.get(block.column, block)
        never_negative = block.never_negative and twin.never_negative
        yes_or_no = block.yes_or_no and twin.yes_or_no
        worded.append(replace(block, never_negative=never_negative, yes_or_no=yes_or_no))
    blocks: PointsByBand = {}
    for line in lines_of(replace(card.look_ups, blocks=tuple(worded)), rules):
        column = f"{EXTRA}s" if line.column is None else quoted(line.column)
        blocks.setdefault(column, {})[line.words] = card.points_text(line.points, rules)
    return blocks


def _answers(model: FittedModel, data: TableSource, reading: Mapping[str, Any]) -> np.ndarray:
    parts = Application(model, data, reading).parts()
    chosen = np.concatenate([part.answer.prediction for part in parts])
    return np.array(model.file.classes, object)[chosen] if model.file.classes else chosen
