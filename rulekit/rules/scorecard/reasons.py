"""What stands beside a row's answer: its points in each block, and the reasons for them.

The reasons are the blocks in which the row's points lie furthest on the bad side of the training
mean, as in the commentary to the US Regulation B. On a tie, the block higher on the card leads.
Where empty cells draw the mean past the best filled band, that band takes the mean's place.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulekit.errors import InputError
from rulekit.rules.features import UNSEEN, Feature
from rulekit.rules.rule_set import RuleSet
from rulekit.rules.scorecard.blocks import Block, ExtraLine, cells_of
from rulekit.rules.scorecard.model import Scorecard, card_of
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import Column, Term, as_real, case, total

MOST_REASONS = 100
_SLACK = 1e-6


@dataclass(frozen=True)
class Details:
    """Which further columns are asked for, of a model that can give them."""

    rules: RuleSet
    card: Scorecard
    points: bool
    reasons: int

    @classmethod
    def asked(cls, rules: RuleSet | None, points: bool, reasons: int | None) -> Details | None:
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
        """By name, for the rows of an encoded matrix."""
        import pandas as pd

        cells, look_ups = cells_of(matrix, self.rules.features), self.card.look_ups
        points = list(look_ups.points(cells))
        columns: dict[str, Any] = {}
        if self.points:
            every = [sum(points, np.tile(self.card.starts, (len(matrix), 1))), *points]
            values = (own[:, k] for own in every for k in range(own.shape[1]))
            whole = look_ups.are_whole
            numbers = (own.astype(np.int64) if whole else own.round(9) for own in values)
            columns |= zip(self._point_names(), numbers, strict=True)
        if not self.reasons:
            return columns
        excess = np.zeros((max(self.reasons, len(look_ups.blocks)), len(matrix)))
        codes, texts = np.full(excess.shape, -1, np.int32), list[str]()
        for place, block in enumerate(look_ups.blocks):
            excess[place] = self._excess(points[place][:, 0], block)
            encoded, feature = cells[block.column]
            single = block.by_category(feature)
            codes[place] = len(texts) + single.situations.locate(encoded, feature)
            texts += sentences(single)
        codes[excess <= _SLACK] = -1
        worst = np.take_along_axis(codes, np.argsort(-excess, axis=0, kind="stable"), axis=0)
        # Two bands of a typed card can read alike.
        places, distinct = pd.factorize(np.array(texts, object))
        for rank in range(self.reasons):
            own = np.append(places, -1)[worst[rank]]
            columns[f"reason_{rank + 1}"] = pd.Categorical.from_codes(own, distinct)
        return columns

    def sql(self, query: Query) -> dict[str, Term]:
        """`columns` in SQL."""
        card, width = self.card, len(self.card.starts)
        each = (
            card.sql_points(own, self.rules, query, k)
            for own in card.look_ups
            for k in range(width)
        )
        points = query.step("points", each)
        outputs = {}
        if self.points:
            totals = [total([start, *points[k::width]]) for k, start in enumerate(card.starts)]
            outputs = dict(zip(self._point_names(), [*totals, *points], strict=True))
        blocks, features = card.look_ups.blocks, self.rules.features_by_name
        pairs = zip(points, blocks, strict=False)
        excess = query.step("excess", (self._excess(as_real(own), block) for own, block in pairs))
        ranks = query.step("rank", (_sql_rank(excess, place) for place in range(len(blocks))))
        texts = [_sql_sentence(b, query.columns[b.column], features[b.column]) for b in blocks]
        for rank in range(1, self.reasons + 1):
            branches = zip((own.equals(rank) for own in ranks), texts, strict=True)
            outputs[f"reason_{rank}"] = case(*branches, otherwise=None)
        return outputs

    def _excess(self, points: Any, block: Block) -> Any:
        return (points - baseline(block, self.card.scale.worse)) * self.card.scale.worse

    def _point_names(self) -> Iterator[str]:
        lines = iter(range(1, len(self.card.look_ups.extra_lines) + 1))
        stems = (
            f"points_extra_line_{next(lines)}"
            if isinstance(own, ExtraLine)
            else f"points_{own.column}"
            for own in self.card.look_ups
        )
        endings = (
            [f"_{name}" for name in self.rules.outcomes] if len(self.card.starts) > 1 else [""]
        )
        return (stem + ending for stem in ("total", *stems) for ending in endings)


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
    own = block.situations
    return [own.sentence(place) for place in range(len(own.bands))]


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
    """From 1 for the worst block; NULL for one on the good side."""
    own = excess[place]
    ahead = [other >= own for other in excess[:place]] + [
        other > own for other in excess[place + 1 :]
    ]
    return case(
        (own > _SLACK, total([1, *(case((test, 1), otherwise=0) for test in ahead)])),
        otherwise=None,
    )
