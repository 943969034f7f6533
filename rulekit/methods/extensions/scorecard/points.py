"""The points of given bands: their fit, their constraints, and the merging of equal bands."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from rulekit.methods.extensions.scorecard.block_search import ranges_around
from rulekit.methods.extensions.scorecard.outcome import Loss, OrdinalLoss, damping
from rulekit.methods.extensions.scorecard.problem import FEWEST_AT_A_KNOT, Sample, Steering
from rulekit.rules.scorecard.blocks import Block, Cells, ExtraLine, LookUps, closed_at

# A ridge penalty shrinks each band's points to its block's mean, which matters most for a band of
# few rows. It falls as the variance of eta rises, since well-separated classes need large points.
RIDGE_TIMES_VARIANCE = 2.0
LEAST_RIDGE, MOST_RIDGE = 0.02, 2.0
MOST_NEWTON_STEPS = 12
TOLERANCE = 0.02  # Newton's method stops when no row's eta changes by this much
MOST_EXTRA_LINES = 2
# What an extra line must gain on the true labels, in units of the search's penalty.
EXTRA_LINE_PENALTY = 7.0
EXTRA_LINE_PENALTY = 7.0


class Fitted(NamedTuple):
    """A card whose points are unrounded and in units of eta, and the sample's eta under it."""

    look_ups: LookUps
    eta: np.ndarray


class PointsFit:
    """Fits points to the rows of one sample by ridge-penalised maximum likelihood."""

    def __init__(
        self, cells: Cells, sample: Sample, steering: Mapping[str, Steering], variance: float
    ) -> None:
        """`cells` are the sample's values, and `variance` is the expected variance of eta."""
        self._ridge = np.clip(RIDGE_TIMES_VARIANCE / (variance + 1e-9), LEAST_RIDGE, MOST_RIDGE)
        self._cells, self._sample, self._steering = cells, sample, steering

    def fitted(self, look_ups: LookUps, loss: Loss, eta: np.ndarray | None = None) -> Fitted:
        """Fit all points by Newton's method, one output at a time. `eta` is a warm start."""
        rows = len(loss.weights)
        parts = [self._regressors(block) for block in look_ups.blocks]
        parts += [look_ups.holds(line, self._cells)[None] for line in look_ups.extra_lines]
        design = np.concatenate([np.ones((1, rows)), *parts])
        ridge = np.eye(len(design)) * self._ridge
        ridge[0, 0] = 1e-9  # the intercept is not shrunk
        coefficients = np.zeros((len(loss.targets), len(design)))
        coefficients[:, 0] = loss.intercept()
        if eta is not None:
            for output, start in enumerate(eta):
                weighted = design * (loss.derivatives(eta, output)[1] + 0.01 * loss.weights)
                gram = weighted @ design.T + ridge
                coefficients[output] = np.linalg.solve(gram, weighted @ start)
        eta = coefficients @ design
        for _ in range(MOST_NEWTON_STEPS):
            before = eta.copy()
            for output, beta in enumerate(coefficients):
                gradient, curvature = loss.derivatives(eta, output)
                hessian = (design * curvature) @ design.T + ridge
                step = np.linalg.solve(hessian, design @ gradient - ridge @ beta)
                beta += damping(step @ design, loss) * step
                eta[output] = beta @ design
            if isinstance(loss, OrdinalLoss):
                loss.fit_nuisance(eta, len(design))
            if np.abs(eta - before).max() < TOLERANCE:
                break
        ends = np.cumsum([len(part) for part in parts], dtype=np.intp)
        by_look_up = np.split(coefficients.T[1:], ends)
        points = [
            self._with_mean_for_thin_bands(look_up, values, part)
            for look_up, values, part in zip(look_ups, by_look_up, parts, strict=False)
        ]
        return Fitted(look_ups.with_points(points), eta)

    def within_limits(self, fit: Fitted, loss: Loss, gain_against_rates: float) -> Fitted:
        """Mend one block at a time and refit, until no block breaks a constraint."""
        while (
            blocks := self._with_one_mended(fit.look_ups.blocks, gain_against_rates)
        ) is not None:
            fit = self.fitted(_with_blocks(fit.look_ups, blocks), loss, fit.eta)
        return fit

    def _with_one_mended(
        self, blocks: tuple[Block, ...], gain_against_rates: float
    ) -> tuple[Block, ...] | None:
        """The blocks with the first faulty one simplified or dropped, or None if all are sound."""
        for place, block in enumerate(blocks):
            steering = self._steering.get(block.column, Steering())
            if thin := self._thin_knots(block):
                mended = _without_knot(block, thin[0])
            else:
                mended = _without_a_violation(block, steering)
            if mended:
                return (*blocks[:place], mended, *blocks[place + 1 :])
            if thin or self._is_against_rates(block, steering, gain_against_rates):
                return blocks[:place] + blocks[place + 1 :]
        return None

    def with_extra_lines(self, fit: Fitted, loss: Loss, most: int, penalty: float) -> Fitted:
        """Add up to `most` interactions of two bands, if they gain enough on the labels."""
        for _ in range(min(most, MOST_EXTRA_LINES)):
            gain, line = self._best_extra_line(fit)
            if line is None or gain < EXTRA_LINE_PENALTY * penalty + len(fit.eta) - 1:
                break
            lines = (*fit.look_ups.extra_lines, line)
            fit = self.fitted(replace(fit.look_ups, extra_lines=lines), loss, fit.eta)
        return fit

    def _best_extra_line(self, fit: Fitted) -> tuple[float, ExtraLine | None]:
        """The best interaction and its gain, by score tests on the bands' two-by-two tables."""
        blocks = [block for block in fit.look_ups.blocks if self._may_join(block)]
        if len(blocks) < 2:
            return 0.0, None
        bands = [(block.column, place) for block in blocks for place in range(len(block.bands))]
        design = np.concatenate([self._regressors(block) for block in blocks])
        gains, loss = np.zeros((len(bands), len(bands))), self._sample.loss
        for output in range(len(fit.eta)):
            gradient, curvature = loss.derivatives(fit.eta, output)
            sums, sizes = _two_by_two(design, gradient), _two_by_two(design, curvature)
            contrast = np.tensordot([1, -1, -1, 1], sums / (sizes + 0.5), 1)
            gains += contrast**2 / (1 / (sizes + 0.5)).sum(axis=0) / 2
        columns = np.array([column for column, _ in bands])
        rows = _two_by_two(design, self._sample.counts)
        gains *= np.triu(columns[:, None] != columns) & (rows.min(axis=0) >= self._sample.fewest)
        # Of two equivalent lines, name the one that covers fewer rows, as it is the exception.
        preference = gains * (1 - 1e-6 * rows[0] / rows.sum(axis=0))
        first, second = np.unravel_index(preference.argmax(), gains.shape)
        line = ExtraLine((bands[first], bands[second]), (0.0,) * len(fit.eta))
        is_new = all(line.bands != other.bands for other in fit.look_ups.extra_lines)
        return float(gains[first, second]), line if is_new else None

    def _thin_knots(self, block: Block) -> list[int]:
        """The knots near so few rows that their printed mean could reveal one person's value."""
        if not block.knots:
            return []
        values, feature = self._cells[block.column]
        known = ~np.isnan(values)
        rows = np.bincount(
            block.locate(values[known], feature), self._sample.counts[known], len(block.knots)
        )
        return np.flatnonzero(rows < min(self._sample.fewest, FEWEST_AT_A_KNOT)).tolist()

    def _may_join(self, block: Block) -> bool:
        """Whether the block may be part of an extra line, which could undo its constraints."""
        steering = self._steering.get(block.column, Steering())
        return not (block.knots or steering.direction or steering.empty_is_worst)

    def _regressors(self, block: Block) -> np.ndarray:
        """(bands, rows): each band's indicator or, for knots, the weights that interpolate them."""
        values, feature = self._cells[block.column]
        bands = block.locate(values, feature)
        shares = (bands == np.arange(len(block.bands))[:, None]).astype(float)
        known = ~np.isnan(values)
        for place, height in enumerate(np.eye(len(block.knots))):
            shares[place, known] = np.interp(values[known], block.knots, height)
        return shares

    def _with_mean_for_thin_bands(
        self, look_up: Block | ExtraLine, points: np.ndarray, regressors: np.ndarray
    ) -> np.ndarray:
        """Give the block's mean to a band without rows, and to one of too few empty cells."""
        if isinstance(look_up, ExtraLine):
            return points
        rows = regressors @ self._sample.counts
        is_apart = np.array([band.only_empty for band in look_up.bands])
        thin = (rows == 0) | (is_apart & (rows < self._sample.fewest))
        thin[: len(look_up.knots)] = False
        return np.where(thin[:, None], rows @ points / rows.sum(), points)

    def _is_against_rates(self, block: Block, steering: Steering, allowed_from: float) -> bool:
        """Whether the block's points correlate negatively with the outcome, and gain too little.

        Such a suppressor effect can be real beside the other blocks, but it reads as a mistake.
        """
        if steering.forced or steering.direction:
            return False
        loss, regressors = self._sample.loss, self._regressors(block)
        weighted = regressors * loss.weights
        sizes = weighted.sum(axis=1)
        points = block.points - sizes @ block.points / sizes.sum()
        if (points * (weighted @ loss.targets.T)).sum() > 0:
            return False
        eta = np.repeat(loss.intercept()[:, None], len(loss.weights), axis=1)
        _, curvature = loss.derivatives(eta, 0)
        gain = curvature @ (points[:, 0] @ regressors) ** 2 / 2
        return bool(gain < allowed_from)


def _two_by_two(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each two bands, the sums over the rows in both, in either alone, and in neither."""
    both = (design * values) @ design.T
    totals = np.diag(both)
    neither = values.sum() - totals[:, None] - totals + both
    return np.array([both, totals[:, None] - both, totals - both, neither])


def _ordered_bands(block: Block) -> int:
    """The number of leading bands that follow the column's order, unlike codes and empty cells."""
    if not block.holds.endswith("categories"):
        return sum(band.is_range for band in block.bands) - len(block.codes) or 1
    return len(block.bands) - 1 if block.bands[-1].only_empty else len(block.bands)


def _without_a_violation(block: Block, steering: Steering) -> Block | None:
    """Merge the two adjacent bands that break `monotone` most. None if there is none to merge."""
    rises = np.diff(block.points[: _ordered_bands(block), 0]) * steering.direction
    if steering.cuts or not (rises < 0).any():
        return None
    return merged(block, int(rises.argmin()), int(rises.argmin()) + 1)


def _without_knot(block: Block, gone: int) -> Block | None:
    """The block without knot `gone`, or None if no curve is left.

    If empty cells took that knot's points, they now take its neighbour's.
    """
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
    """Merge band `gone` into band `kept`. `gone` is the next band, or that of the empty cells."""
    first, second = block.bands[kept], block.bands[gone]
    band = replace(first, empty=first.empty or second.empty)
    if second.is_range:
        closed = closed_at(low=first.has_low, high=second.has_high)
        band = replace(band, high=second.high, closed=closed)
        band = band if band.is_range else replace(band, other=True)
    elif not second.only_empty:
        unnamed = any(part.other and not part.categories for part in (first, second))
        names = () if unnamed else first.categories + second.categories
        band = replace(band, categories=names, other=first.other or second.other)
    bands = tuple(band if n == kept else old for n, old in enumerate(block.bands) if n != gone)
    knots = tuple(knot for n, knot in enumerate(block.knots) if n != gone)
    return replace(block, bands=bands, knots=knots if len(knots) > 1 else ())


def _with_blocks(look_ups: LookUps, blocks: tuple[Block, ...]) -> LookUps:
    """Replace the blocks, and drop the extra lines on any that is gone or has lost a band."""
    before = {block.column: len(block.bands) for block in look_ups.blocks}
    same = {block.column for block in blocks if len(block.bands) == before[block.column]}
    lines = (line for line in look_ups.extra_lines if same >= {name for name, _ in line.bands})
    return LookUps(blocks, tuple(lines))


def tidied(look_ups: LookUps, steering: Mapping[str, Steering]) -> LookUps:
    """After rounding, merge adjacent bands of equal points, and drop what gives no points."""
    lines = tuple(line for line in look_ups.extra_lines if any(line.points))
    joined, blocks = {name for line in lines for name, _ in line.bands}, []
    for block in look_ups.blocks:
        constraints = steering.get(block.column, Steering())
        if block.column not in joined and not block.knots and not constraints.forced:
            block = _without_equal_neighbours(block)
        if block.points.any() or constraints.forced or block.column in joined:
            blocks.append(block)
    return LookUps(tuple(blocks), lines)


def _without_equal_neighbours(block: Block) -> Block:
    ordered, last = range(_ordered_bands(block)), len(block.bands) - 1
    pairs = list(pairwise(ordered))
    if block.bands[last].only_empty:
        pairs += [(band, last) for band in ordered]
    for kept, gone in pairs:
        if block.bands[kept].points == block.bands[gone].points:
            return _without_equal_neighbours(merged(block, kept, gone))
    return block


def made_monotone(look_ups: LookUps, steering: Mapping[str, Steering]) -> LookUps:
    """Enforce `monotone` by isotonic regression, where the user's cuts forbid merging bands."""
    blocks = []
    for block in look_ups.blocks:
        direction, points = steering.get(block.column, Steering()).direction, block.points
        if direction:
            line = points[: _ordered_bands(block), 0] * direction
            points[: len(line), 0] = isotonic_regression(line).x * direction
        bands = [
            replace(b, points=tuple(p)) for b, p in zip(block.bands, points.tolist(), strict=True)
        ]
        blocks.append(replace(block, bands=tuple(bands)))
    return replace(look_ups, blocks=tuple(blocks))


def only_rewards_a_blank(block: Block, worse: int) -> bool:
    """Whether all filled cells have the block's worst points, so `empty_worst` makes it constant.

    `worse` is 1 if more points mean a higher risk, and -1 if fewer do.
    """
    filled = {worse * band.points[0] for band in block.bands if not band.only_empty}
    return filled == {(worse * block.points).max()}


def with_empty_at_worst(block: Block, worse: int) -> Block:
    """Move empty cells to the band of the highest risk. No band's points change."""
    risks = worse * block.points[:, 0]
    if any(
        band.empty and risk == risks.max() for band, risk in zip(block.bands, risks, strict=True)
    ):
        return block
    moved = (replace(band, empty=bool(n == risks.argmax())) for n, band in enumerate(block.bands))
    return replace(block, bands=tuple(band for band in moved if band.empty or not band.only_empty))
