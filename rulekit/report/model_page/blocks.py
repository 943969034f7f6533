"""A scorecard as its page shows it: each block's bands, evidence and steadiness."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulekit.data import Dataset
from rulekit.evaluation.intervals import Estimate, mean, rate
from rulekit.report.model_page.constraints import Constraints
from rulekit.report.model_page.stability import rows_to_compare_on
from rulekit.rules import Feature, RuleSet
from rulekit.rules.card import statistics
from rulekit.rules.card.blocks import Block
from rulekit.rules.card.look_ups import cells_of
from rulekit.rules.card.model import Scorecard
from rulekit.rules.card.printing import EXTRA
from rulekit.rules.features import encode
from rulekit.rules.quoting import quoted
from rulekit.weights import are_counts, row_counts


class BandView(NamedTuple):
    """`reach` is its points as a share of the widest on the card, and `base` the whole table's."""

    words: str
    points: str
    reach: float
    rows: int
    estimate: Estimate | None
    base: float
    weight_of_evidence: float | None


@dataclass(frozen=True)
class BlockView:
    title: str
    bands: list[BandView]
    information_value: float | None


def rated_class(card: Scorecard, rules: RuleSet) -> int | None:
    """The class whose share is drawn: the one at risk, the highest, or else the commonest."""
    if not rules.priors:
        return None
    return card.scale.rated_classes(rules)[-1] if card.scale.worse else rules.largest_class


def block_views(card: Scorecard, rules: RuleSet, table: Dataset) -> list[BlockView]:
    """Counted afresh, so that they hold for a card that was edited."""
    cells, rated = (
        cells_of(encode(table.X, rules.features), rules.features),
        rated_class(card, rules),
    )
    weights = np.ones(len(table.y)) if table.weights is None else table.weights
    y = Feature("", rules.outcomes or None).encode(table.y)
    values, interval = (y, mean) if rated is None else (y == rated, rate)
    counts, base = row_counts(weights), float(np.average(values, weights=weights))
    outcomes = y if rated is None else y.astype(np.intp)
    look_ups = card.look_ups.counted(cells, outcomes, len(rules.priors), weights, counts)
    widest = max((np.ptp(block.points) for block in look_ups.blocks), default=0) or 1

    def view(
        words: str, points: tuple[float, ...], lowest: float, rows: np.ndarray, woe: float | None
    ) -> BandView:
        estimate = (
            interval(values[rows], weights[rows], are_counts(weights)) if rows.any() else None
        )
        reach = (max(points) - lowest) / widest
        text = card.points_text(points, rules)
        return BandView(words, text, reach, round(counts @ rows), estimate, base, woe)

    def of_block(block: Block) -> BlockView:
        has_evidence = rated is not None and len(rules.priors) == 2
        found = statistics.evidence(block, rated or 0) if has_evidence else None
        weights = found.weights_of_evidence if found else [None] * len(block.bands)
        places, lowest = block.locate(*cells[block.column]), block.points.min()
        bands = [
            view(block.words(n), band.points, lowest, places == n, weights[n])
            for n, band in enumerate(block.bands)
        ]
        return BlockView(quoted(block.column), bands, found.information_value if found else None)

    views = list(map(of_block, look_ups.blocks))
    lines = [
        view(
            look_ups.line_words(line),
            line.points,
            max(line.points),
            look_ups.holds(line, cells),
            None,
        )
        for line in look_ups.extra_lines
    ]
    return [*views, BlockView(f"{EXTRA}s", lines, None)] if lines else views


class CutStability:
    """`returns` counts, for each of the card's `steps`, the fits that had its like.

    Cuts that the user gave are no findings, and are left out.
    """

    def __init__(self, rules: RuleSet, table: Dataset, constraints: Constraints) -> None:
        self._X, self._constraints = rows_to_compare_on(table), constraints
        self.has_given_cuts = bool(constraints.cuts or constraints.special)
        self.steps = self._steps_of(rules)
        self.returns = np.zeros(len(self.steps), dtype=int)
        self._others: list[list[statistics.Step]] = []

    @property
    def fits(self) -> int:
        return len(self._others)

    @property
    def steadiness(self) -> float:
        return statistics.steadiness(self._others[:5])

    @property
    def subjects(self) -> list[tuple[str, str]]:
        return [(quoted(step.column) if step.column else EXTRA, step.words) for step in self.steps]

    def add(self, other: RuleSet) -> None:
        self._others.append(self._steps_of(other))
        self.returns += statistics.matched(self.steps, self._others[-1])

    def _steps_of(self, rules: RuleSet) -> list[statistics.Step]:
        steps = statistics.steps(rules, encode(self._X, rules.features))
        return [step for step in steps if not self._is_given(step)]

    def _is_given(self, step: statistics.Step) -> bool:
        if step.column is None or not step.between:
            return False
        codes = self._constraints.special.get(step.column, ())
        is_beside_code = any(band.low == band.high and band.low in codes for band in step.between)
        return is_beside_code or step.column in self._constraints.cuts
