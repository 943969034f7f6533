"""What a validator asks of a card: its weights of evidence, and how stable its cuts are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from rulekit.rules.features import Feature
from rulekit.rules.rule_set import RuleSet
from rulekit.rules.scorecard.blocks import Band, Block, LookUps, cells_of
from rulekit.rules.scorecard.model import card_of

# Two steps, or two rules, match from this correlation over the rows (after Bénard et al. 2021).
# Unlike the share of rows that they have in common, it is not high merely because both are broad.
LEAST_CORRELATION = 0.9


class Evidence(NamedTuple):
    weights_of_evidence: list[float]  # for each band; above 0 where the positive class is rarer
    information_value: float


class Step(NamedTuple):
    """One way in which a card tells rows apart, such as the cut between two bands.

    `column` is None for an extra line. `profile` marks the rows on one side or, for a block with
    knots, holds each row's points. `between` has the two bands on either side of a cut.
    """

    column: str | None
    words: str
    profile: np.ndarray
    between: tuple[Band, ...] = ()


def evidence(block: Block, positive: int) -> Evidence:
    """For the class at `positive` against the rest, from the bands' figures (Siddiqi 2006).

    A band that lacks either side gets half a row of each, and one without rows has weight 0.
    """
    figures = [band.figures for band in block.bands if band.figures]
    rows = np.array([counted.portion for counted in figures]) * sum(
        counted.rows for counted in figures
    )
    rates = np.array([counted.shares[positive] for counted in figures])
    counts = np.array([rows * (1 - rates), rows * rates])
    wholes = np.maximum(counts.sum(axis=1, keepdims=True), 0.5)
    others, positives = (counts + 0.5 * (counts == 0).any(axis=0)) / wholes
    weights = np.where(rows > 0, np.log(others / positives), 0.0)
    return Evidence(weights.tolist(), float((others - positives) @ weights))


def steps(rules: RuleSet, matrix: np.ndarray) -> list[Step]:
    """Each cut between two bands, each band of empty cells, each curve and each extra line."""
    card = card_of(rules)
    look_ups, cells = card.look_ups if card else LookUps(), cells_of(matrix, rules.features)
    found = [step for b in look_ups.blocks for step in _block_steps(b, *cells[b.column])]
    lines = look_ups.extra_lines
    return found + [Step(None, look_ups.line_words(n), look_ups.holds(n, cells)) for n in lines]


def matched(these: Sequence[Step], others: Sequence[Step]) -> np.ndarray:
    """For each of `these`, whether `others` has a match. Both must be of the same rows."""
    if not these or not others:
        return np.zeros(len(these), dtype=bool)
    correlations = _standardised(these) @ _standardised(others).T
    return np.abs(correlations).max(axis=1) >= LEAST_CORRELATION


def steadiness(cards: Sequence[Sequence[Step]]) -> float:
    """The share of two cards' steps that have a match in the other, averaged over all pairs."""
    pairs = (np.r_[matched(a, b), matched(b, a)] for a, b in combinations(cards, 2))
    return float(np.mean([pair.mean() if len(pair) else 1.0 for pair in pairs]))


def _block_steps(block: Block, values: np.ndarray, feature: Feature) -> Iterator[Step]:
    places, name = block.locate(values, feature), block.column
    plain = replace(block, bands=tuple(replace(band, empty=False) for band in block.bands))
    filled = [place for place, band in enumerate(block.bands) if not band.only_empty]
    if block.knots:
        yield Step(name, "its curve", block.points_of(values, feature)[:, 0])
    else:
        for start in range(1, len(filled)):
            words = f"{plain.words(filled[start - 1])} | {plain.words(filled[start])}"
            between = block.bands[filled[start - 1]], block.bands[filled[start]]
            yield Step(name, words, np.isin(places, filled[start:]), between)
    if len(filled) < len(block.bands):
        yield Step(name, "empty", np.isnan(values))


def _standardised(each: Sequence[Step]) -> np.ndarray:
    """The profiles, centred and of length 1, so that their products are correlations."""
    profiles = np.array([step.profile for step in each], dtype=float)
    profiles -= profiles.mean(axis=1, keepdims=True)
    return profiles / np.maximum(np.linalg.norm(profiles, axis=1, keepdims=True), 1e-300)
