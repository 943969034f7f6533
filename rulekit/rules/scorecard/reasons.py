"""What stands beside a row's answer: its points in each block, and the reasons for them.

The reasons are the blocks in which the row's points lie furthest on the bad side of the training
mean, as in the commentary to the US Regulation B. On a tie, the block higher on the card leads.
Where empty cells draw the mean past the best filled band, that band takes the mean's place.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from rulekit.errors import InputError
from rulekit.rules.features import UNSEEN, Feature
from rulekit.rules.rule_set import RuleSet
from rulekit.rules.scorecard.blocks import Block, Cells, cells_of
from rulekit.rules.scorecard.model import Scorecard, card_of
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import Column, Term, as_real, case, total

MOST_REASONS = 100
_SLACK = 1e-6


@dataclass(frozen=True)
class Details:
    """The columns of points and of reasons that a user asked for beside a card's predictions.

    `reasons` is how many reasons each row gets, which may be 0.
    """

    rules: RuleSet
    card: Scorecard
    points: bool
    reasons: int

    @classmethod
    def asked(cls, rules: RuleSet | None, points: bool, reasons: int | None) -> Details | None:
        """From a user's options, which it checks. None if they ask for neither."""
        if not points and reasons is None:
            return None
        if rules is None or not (card := card_of(rules)):
            raise InputError("points and reasons come from a scorecard of blocks; fit one.")
        if reasons is not None:
            is_whole = isinstance(reasons, int | np.integer) and not isinstance(reasons, bool)
            if not is_whole or not 1 <= reasons <= MOST_REASONS:
                raise InputError(f"reasons can't be {reasons!r}; give their number, such as 4.")
            if not card.scale.worse:
                raise InputError(
                    "reasons need one total, and this card has one for each class; "
                    "ask for the points, or give the classes an --order."
                )
        return cls(rules, card, points, reasons or 0)

    def columns(self, matrix: np.ndarray) -> dict[str, Any]:
        """The columns by name, for the rows of an encoded matrix."""
        cells = cells_of(matrix, self.rules.features)
        points = list(self.card.look_ups.points(cells))
        columns: dict[str, Any] = {}
        if self.points:
            columns |= self._point_columns(points, len(matrix))
        if self.reasons:
            columns |= self._reason_columns(points, cells, len(matrix))
        return columns

    def _point_columns(self, points: list[np.ndarray], rows: int) -> dict[str, np.ndarray]:
        """The totals, and then each look-up's points."""
        totals = sum(points, np.tile(self.card.starts, (rows, 1)))
        columns = (column for table in (totals, *points) for column in table.T)
        if self.card.look_ups.are_whole:
            numbers = [column.astype(np.int64) for column in columns]
        else:
            numbers = [column.round(9) for column in columns]
        return dict(zip(self._point_names(), numbers, strict=True))

    def _reason_columns(self, points: list[np.ndarray], cells: Cells, rows: int) -> dict[str, Any]:
        import pandas as pd

        blocks = self.card.look_ups.blocks
        excess = np.zeros((max(self.reasons, len(blocks)), rows))
        # For each block and row, the position of its sentence in `texts`; -1 if it is no reason.
        codes = np.full(excess.shape, -1, np.int32)
        texts: list[str] = []
        for place, block in enumerate(blocks):
            excess[place] = self._excess(points[place][:, 0], block)
            encoded, feature = cells[block.column]
            single = block.by_category(feature)
            codes[place] = len(texts) + single.situations.locate(encoded, feature)
            texts += sentences(single)
        codes[excess <= _SLACK] = -1
        worst = np.take_along_axis(codes, np.argsort(-excess, axis=0, kind="stable"), axis=0)
        # Two bands of a card that a user wrote can read alike, and categories must be distinct.
        places, distinct = pd.factorize(np.array(texts, object))
        places = np.append(places, -1)  # so that the code -1 stays -1
        return {
            f"reason_{rank + 1}": pd.Categorical.from_codes(places[worst[rank]], distinct)
            for rank in range(self.reasons)
        }

    def sql(self, query: Query) -> dict[str, Term]:
        """`columns` in SQL."""
        card, width = self.card, len(self.card.starts)
        each = (
            card.sql_points(look_up, self.rules, query, k)
            for look_up in card.look_ups
            for k in range(width)
        )
        points = query.step("points", each)
        outputs = {}
        if self.points:
            totals = [total([start, *points[k::width]]) for k, start in enumerate(card.starts)]
            outputs = dict(zip(self._point_names(), [*totals, *points], strict=True))
        blocks, features = card.look_ups.blocks, self.rules.features_by_name
        pairs = zip(points, blocks, strict=False)
        excess = query.step("excess", (self._excess(as_real(term), block) for term, block in pairs))
        ranks = query.step("rank", (_sql_rank(excess, place) for place in range(len(blocks))))
        texts = [_sql_sentence(b, query.columns[b.column], features[b.column]) for b in blocks]
        for rank in range(1, self.reasons + 1):
            branches = zip((block_rank.equals(rank) for block_rank in ranks), texts, strict=True)
            outputs[f"reason_{rank}"] = case(*branches, otherwise=None)
        return outputs

    def _excess(self, points: Any, block: Block) -> Any:
        """How far the points, an array or an SQL term, lie on the bad side of the baseline."""
        return (points - baseline(block, self.card.scale.worse)) * self.card.scale.worse

    def _point_names(self) -> list[str]:
        look_ups = self.card.look_ups
        stems = ["total", *(f"points_{block.column}" for block in look_ups.blocks)]
        stems += [f"points_extra_line_{n + 1}" for n in range(len(look_ups.extra_lines))]
        if len(self.card.starts) == 1:
            return stems
        return [f"{stem}_{name}" for stem in stems for name in self.rules.outcomes]


def baseline(block: Block, worse: int) -> float:
    """The points beyond which the block is a reason: its mean, or else its best filled band's."""
    filled = [
        worse * band.points[0]
        for band in block.bands
        if not (band.only_empty or band.is_code_among(block.bands))
        and (band.figures is None or band.figures.rows)
    ]
    return worse * max(worse * block.mean_points[0], min(filled, default=-np.inf))


def sentences(block: Block) -> list[str]:
    """One for each of the block's `situations`."""
    situations = block.situations
    return [situations.sentence(place) for place in range(len(situations.bands))]


def _sql_sentence(block: Block, x: Column, feature: Feature) -> Term:
    single = block.by_category(feature)
    texts = sentences(single)
    if not feature.categories:
        return single.situations.sql_by_band(x, feature, texts, None)
    # By position, since the query names only the categories that the bands tell apart.
    codes = [*feature.codes.values(), UNSEEN]
    places = single.situations.locate(np.array(codes, dtype=float), feature)
    branches = ((int(code), texts[place]) for code, place in zip(codes, places, strict=True))
    return case(*branches, of=x, otherwise=texts[-1])


def _sql_rank(excess: list[Term], place: int) -> Term:
    """The rank of the block at `place`: 1 for the worst, and NULL for one on the good side."""
    this = excess[place]
    # Of two blocks that tie, the earlier is ahead.
    ahead = [other >= this for other in excess[:place]]
    ahead += [other > this for other in excess[place + 1 :]]
    rank = total([1, *(case((test, 1), otherwise=0) for test in ahead)])
    return case((this > _SLACK, rank), otherwise=None)
