"""Points for given bands: fitted, kept within the user's limits, and rounded."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from rulekit.methods.extensions.scorecard.block_search import ranges_around
from rulekit.methods.extensions.scorecard.outcome import Loss, OrderedClasses, damping
from rulekit.methods.extensions.scorecard.problem import FEWEST_AT_A_KNOT, Sample, Steering
from rulekit.rules.scorecard.blocks import Block, Cells, ExtraLine, LookUps, closed_at

# Each band's points are drawn to its block's mean, which matters most for a thin band. The ridge
# is the less, the more eta varies: classes that can be told apart surely need large points.
LEAST_RIDGE, MOST_RIDGE, RIDGE_TIMES_VARIANCE = 0.02, 2.0, 2.0
MOST_NEWTON_STEPS, SETTLED = 12, 0.02
MOST_EXTRA_LINES = 2
# In units of the search's penalty, on the true labels.
EXTRA_LINE_PENALTY = 7.0


class Fitted(NamedTuple):
    """Look-ups whose points are in the units of eta, and each row's eta: outputs by rows."""

    look_ups: LookUps
    eta: np.ndarray


class PointsFit:
    def __init__(
        self, cells: Cells, sample: Sample, steering: Mapping[str, Steering], variance: float
    ) -> None:
        """`cells` are those of the sample's rows, and `variance` is that to expect of eta."""
        self._ridge = np.clip(RIDGE_TIMES_VARIANCE / (variance + 1e-9), LEAST_RIDGE, MOST_RIDGE)
        self._cells, self._sample, self._steering = cells, sample, steering

    def fitted(self, look_ups: LookUps, loss: Loss, eta: np.ndarray | None = None) -> Fitted:
        """By Newton's method, one output at a time, starting from the rows' `eta` if given."""
        rows = len(loss.weights)
        parts = [self._regressors(block) for block in look_ups.blocks]
        parts += [look_ups.holds(line, self._cells)[None] for line in look_ups.extra_lines]
        design = np.concatenate([np.ones((1, rows)), *parts])
        ridge = np.eye(len(design)) * self._ridge
        ridge[0, 0] = 1e-9
        coefficients = np.zeros((len(loss.targets), len(design)))
        coefficients[:, 0] = loss.start()
        if eta is not None:
            for output, own in enumerate(eta):
                weighted = design * (loss.derivatives(eta, output)[1] + 0.01 * loss.weights)
                coefficients[output] = np.linalg.solve(weighted @ design.T + ridge, weighted @ own)
        eta = coefficients @ design
        for _ in range(MOST_NEWTON_STEPS):
            before = eta.copy()
            for output, own in enumerate(coefficients):
                gradient, curvature = loss.derivatives(eta, output)
                hessian = (design * curvature) @ design.T + ridge
                step = np.linalg.solve(hessian, design @ gradient - ridge @ own)
                own += damping(step @ design, loss) * step
                eta[output] = own @ design
            if isinstance(loss, OrderedClasses):
                loss.adapt(eta, len(design))
            if np.abs(eta - before).max() < SETTLED:
                break
        each = np.split(coefficients.T[1:], np.cumsum([len(part) for part in parts], dtype=np.intp))
        points = [
            self._with_unseen(own, p, part)
            for own, p, part in zip(look_ups, each, parts, strict=False)
        ]
        return Fitted(look_ups.with_points(points), eta)

    def within_limits(self, fit: Fitted, loss: Loss, gain_against_rates: float) -> Fitted:
        """Merge bands and drop blocks, refitting each time, until the card reads as it must."""
        while True:
            for place, block in enumerate(blocks := fit.look_ups.blocks):
                steering = self._steering.get(block.column, Steering())
                mended = _in_order(block, steering)
                if thin := self._thin_knots(block):
                    mended = _without_knot(block, thin[0])
                if mended or thin or self._is_against_rates(block, steering, gain_against_rates):
                    others = (*blocks[:place], *filter(None, [mended]), *blocks[place + 1 :])
                    fit = self.fitted(_with_blocks(fit.look_ups, others), loss, fit.eta)
                    break
            else:
                return fit

    def with_extra_lines(self, fit: Fitted, loss: Loss, most: int, penalty: float) -> Fitted:
        """Each joins two bands of the card, and must pay well on the true labels."""
        for _ in range(min(most, MOST_EXTRA_LINES)):
            gain, line = self._best_extra_line(fit)
            if line is None or gain < EXTRA_LINE_PENALTY * penalty + len(fit.eta) - 1:
                break
            lines = (*fit.look_ups.extra_lines, line)
            fit = self.fitted(replace(fit.look_ups, extra_lines=lines), loss, fit.eta)
        return fit

    def _best_extra_line(self, fit: Fitted) -> tuple[float, ExtraLine | None]:
        """By the score test of each pair of bands, as the interaction of a two-by-two table."""
        blocks = [block for block in fit.look_ups.blocks if self._may_join(block)]
        if len(blocks) < 2:
            return 0.0, None
        bands = [(block.column, place) for block in blocks for place in range(len(block.bands))]
        design = np.concatenate([self._regressors(block) for block in blocks])
        gains, labels = np.zeros((len(bands), len(bands))), self._sample.loss
        for output in range(len(fit.eta)):
            gradient, curvature = labels.derivatives(fit.eta, output)
            sums, sizes = (_two_by_two(design, own) for own in (gradient, curvature))
            contrast = np.tensordot([1, -1, -1, 1], sums / (sizes + 0.5), 1)
            gains += contrast**2 / (1 / (sizes + 0.5)).sum(axis=0) / 2
        owners = np.array([column for column, _ in bands])
        rows = _two_by_two(design, self._sample.counts)
        gains *= np.triu(owners[:, None] != owners) & (rows.min(axis=0) >= self._sample.fewest)
        # Of two lines that say the same, the one with fewer rows is the exception to name.
        first, second = np.unravel_index(
            (gains * (1 - 1e-6 * rows[0] / rows.sum(0))).argmax(), gains.shape
        )
        line = ExtraLine((bands[first], bands[second]), (0.0,) * len(fit.eta))
        is_new = all(line.bands != other.bands for other in fit.look_ups.extra_lines)
        return float(gains[first, second]), line if is_new else None

    def _thin_knots(self, block: Block) -> list[int]:
        """Those near so few rows that the mean printed beside them could be one person's."""
        if not block.knots:
            return []
        values, feature = self._cells[block.column]
        known = ~np.isnan(values)
        rows = np.bincount(
            block.locate(values[known], feature), self._sample.counts[known], len(block.knots)
        )
        return np.flatnonzero(rows < min(self._sample.fewest, FEWEST_AT_A_KNOT)).tolist()

    def _may_join(self, block: Block) -> bool:
        steering = self._steering.get(block.column, Steering())
        return not (block.knots or steering.direction or steering.empty_is_worst)

    def _regressors(self, block: Block) -> np.ndarray:
        """Bands by rows: how much of each band's points the row gets."""
        values, feature = self._cells[block.column]
        shares = 1.0 * (block.locate(values, feature) == np.arange(len(block.bands))[:, None])
        known = ~np.isnan(values)
        for place, height in enumerate(np.eye(len(block.knots))):
            shares[place, known] = np.interp(values[known], block.knots, height)
        return shares

    def _with_unseen(
        self, own: Block | ExtraLine, points: np.ndarray, part: np.ndarray
    ) -> np.ndarray:
        """A band without rows, or of too few empty cells to judge, gets the block's mean."""
        if isinstance(own, ExtraLine):
            return points
        rows, is_apart = part @ self._sample.counts, np.array([b.only_empty for b in own.bands])
        thin = (rows == 0) | (is_apart & (rows < self._sample.fewest))
        thin[: len(own.knots)] = False
        return np.where(thin[:, None], rows @ points / rows.sum(), points)

    def _is_against_rates(self, block: Block, steering: Steering, allowed_from: float) -> bool:
        """Whether the rows that get more of its points have, on the whole, the lower rate."""
        if steering.forced or steering.direction:
            return False
        loss, regressors = self._sample.loss, self._regressors(block)
        weighted = regressors * loss.weights
        sizes = weighted.sum(axis=1)
        points = block.points - sizes @ block.points / sizes.sum()
        if (points * (weighted @ loss.targets.T)).sum() > 0:
            return False
        eta = np.repeat(loss.start()[:, None], len(loss.weights), axis=1)
        return bool(
            loss.derivatives(eta, 0)[1] @ (points[:, 0] @ regressors) ** 2 / 2 < allowed_from
        )


def _two_by_two(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each two bands, the sums over the rows in both, in either alone, and in neither."""
    both = (design * values) @ design.T
    own = np.diag(both)
    return np.array(
        [both, own[:, None] - both, own - both, values.sum() - own[:, None] - own + both]
    )


def _in_line(block: Block) -> int:
    """How many of the bands, from the first, follow the column's order."""
    if not block.holds.endswith("categories"):
        return sum(band.is_range for band in block.bands) - len(block.codes) or 1
    return len(block.bands) - block.bands[-1].only_empty


def _in_order(block: Block, steering: Steering) -> Block | None:
    """With one pair of bands merged whose points go against `monotone`, if there is any."""
    rises = np.diff(block.points[: _in_line(block), 0]) * steering.direction
    if steering.cuts or not (rises < 0).any():
        return None
    return merged(block, int(rises.argmin()), int(rises.argmin()) + 1)


def _without_knot(block: Block, gone: int) -> Block | None:
    """None if no curve is left. Empty cells that went with the knot go with its neighbour."""
    knots = block.knots[:gone] + block.knots[gone + 1 :]
    if len(knots) < 2:
        return None
    bands = list(block.bands)
    if bands.pop(gone).empty:
        neighbour = max(gone - 1, 0)
        bands[neighbour] = replace(bands[neighbour], empty=True)
    for place, fields in enumerate(ranges_around(knots)):
        bands[place] = replace(bands[place], **fields)
    return replace(block, bands=tuple(bands), knots=knots)


def merged(block: Block, kept: int, gone: int) -> Block:
    """`gone` is the next band after `kept`, or that of the empty cells."""
    first, second = block.bands[kept], block.bands[gone]
    band = replace(first, empty=first.empty or second.empty)
    if second.is_range:
        closed = closed_at(low=first.has_low, high=second.has_high)
        band = replace(band, high=second.high, closed=closed)
        band = band if band.is_range else replace(band, other=True)
    elif not second.only_empty:
        unnamed = any(own.other and not own.categories for own in (first, second))
        names = () if unnamed else first.categories + second.categories
        band = replace(band, categories=names, other=first.other or second.other)
    bands = tuple(band if n == kept else own for n, own in enumerate(block.bands) if n != gone)
    knots = tuple(knot for n, knot in enumerate(block.knots) if n != gone)
    return replace(block, bands=bands, knots=knots if len(knots) > 1 else ())


def _with_blocks(look_ups: LookUps, blocks: tuple[Block, ...]) -> LookUps:
    """Without the extra lines on a block that is gone or has other bands."""
    before = {block.column: len(block.bands) for block in look_ups.blocks}
    same = {block.column for block in blocks if len(block.bands) == before[block.column]}
    lines = (line for line in look_ups.extra_lines if same >= {name for name, _ in line.bands})
    return LookUps(blocks, tuple(lines))


def tidied(look_ups: LookUps, steering: Mapping[str, Steering]) -> LookUps:
    """After rounding: neighbours with equal points merge, and a block of one level goes."""
    lines = tuple(line for line in look_ups.extra_lines if any(line.points))
    joined, blocks = {name for line in lines for name, _ in line.bands}, []
    for block in look_ups.blocks:
        own = steering.get(block.column, Steering())
        if block.column not in joined and not block.knots and not own.forced:
            block = _without_equal_neighbours(block, own)
        if block.points.any() or own.forced or block.column in joined:
            blocks.append(block)
    return LookUps(tuple(blocks), lines)


def _without_equal_neighbours(block: Block, steering: Steering) -> Block:
    in_line, last = _in_line(block), len(block.bands) - 1
    pairs = [
        *pairwise(range(in_line)),
        *((n, last) for n in range(in_line) if block.bands[last].only_empty),
    ]
    for kept, gone in pairs:
        if block.bands[kept].points == block.bands[gone].points:
            return _without_equal_neighbours(merged(block, kept, gone), steering)
    return block


def held_to_limits(look_ups: LookUps, steering: Mapping[str, Steering]) -> LookUps:
    """`monotone` for the bands that the user fixed, which could not be merged."""
    blocks = []
    for block in look_ups.blocks:
        direction, points = steering.get(block.column, Steering()).direction, block.points
        if direction:
            line = points[: _in_line(block), 0] * direction
            points[: len(line), 0] = isotonic_regression(line).x * direction
        bands = [
            replace(b, points=tuple(p)) for b, p in zip(block.bands, points.tolist(), strict=True)
        ]
        blocks.append(replace(block, bands=tuple(bands)))
    return replace(look_ups, blocks=tuple(blocks))


def only_rewards_a_blank(block: Block, worse: int) -> bool:
    """Whether `empty_worst` would leave all rows the same points."""
    filled = {worse * band.points[0] for band in block.bands if not band.only_empty}
    return filled == {(worse * block.points).max()}


def with_empty_at_worst(block: Block, worse: int) -> Block:
    """The empty cells move to the band of the highest risk. No band's points change."""
    risks = worse * block.points[:, 0]
    if any(
        band.empty and risk == risks.max() for band, risk in zip(block.bands, risks, strict=True)
    ):
        return block
    moved = (replace(band, empty=bool(n == risks.argmax())) for n, band in enumerate(block.bands))
    return replace(block, bands=tuple(band for band in moved if band.empty or not band.only_empty))
