"""What a card predicts: a risk, one of several classes, or a number.

Each kind of target has a `Loss`, which is a generalised linear model's negative log-likelihood, so
that one scale of penalties serves them all. Its `Outcome` rounds the fitted points, and calibrates
the scale that turns a total into a prediction.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, logit, softmax

from rulekit.rules.numbers import round_to_scale, significant
from rulekit.rules.scorecard.blocks import LookUps
from rulekit.rules.scorecard.scales import (
    Amount,
    ClassWeights,
    Residuals,
    Risks,
    Scale,
    Scaling,
    Score,
)

# The losses

# The least dispersion of a standardised target, so that an exact fit has a finite likelihood.
LEAST_DISPERSION = 1e-4
# The variance of a card's eta seldom exceeds this by much.
CARD_VARIANCE = 4.0
# Points are fitted to a blend of the reference model's predictions and the labels.
REFERENCE_SHARE = 0.85
_TINY = 1e-12


@dataclass(eq=False)
class Loss(ABC):
    """A negative log-likelihood on some rows, as a function of eta.

    `targets` is (outputs, rows), and `weights` sum to the effective sample size.
    """

    targets: np.ndarray
    weights: np.ndarray

    # No Newton step moves a row's eta further, or a rare class would diverge.
    longest_step: ClassVar[float] = 3.0

    @abstractmethod
    def mean(self, eta: np.ndarray) -> np.ndarray:
        """The inverse of the link function."""

    @abstractmethod
    def intercept(self) -> np.ndarray:
        """Each output's maximum-likelihood eta in a model without regressors."""

    @abstractmethod
    def derivatives(self, eta: np.ndarray, output: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's gradient and negative Hessian of the log-likelihood, by one output's eta."""

    def fit_nuisance(self, eta: np.ndarray, parameters: float) -> None:  # noqa: B027
        """Update any dispersion or thresholds, given eta and its effective degrees of freedom."""

    def blended(self, eta: np.ndarray) -> Self:
        """The same loss, with targets moved towards the predictions of a reference model's eta."""
        return replace(
            self, targets=(1 - REFERENCE_SHARE) * self.targets + REFERENCE_SHARE * self.mean(eta)
        )

    def working_response(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights and responses of the least-squares problem that approximates this eta."""
        return np.array([self.derivatives(eta, output)[1] for output in range(len(eta))]), eta

    def variance_of(self, eta: np.ndarray) -> float:
        """The weighted variance of eta, summed over the outputs."""
        return float(self.average((eta - self.average(eta)[:, None]) ** 2).sum())

    def average(self, values: np.ndarray) -> np.ndarray:
        return values @ self.weights / self.weights.sum()


class ProbabilityLoss(Loss):
    def working_response(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Expand the loss around a shrunken eta, as one step of reweighted least squares does.

        A confident reference model has curvature only near its decision boundary, and so would
        ignore most rows. A card is less confident, and the shrunken eta is more like a card's.
        """
        centre = self.average(eta)[:, None]
        shrunken = centre + (eta - centre) / np.sqrt(1 + self.variance_of(eta) / CARD_VARIANCE)
        soft = replace(self, targets=self.mean(eta))
        by_output = [soft.derivatives(shrunken, output) for output in range(len(eta))]
        gradients, curvatures = np.stack(by_output, axis=1)
        return curvatures, shrunken + gradients / curvatures


class BinomialLoss(ProbabilityLoss):
    """Logistic regression."""

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return expit(eta)

    def intercept(self) -> np.ndarray:
        return logit(self.average(self.targets).clip(_TINY, 1 - _TINY))

    def derivatives(self, eta: np.ndarray, output: int) -> tuple[np.ndarray, np.ndarray]:
        risk = expit(eta[0])
        return self.weights * (self.targets[0] - risk), self.weights * (risk * (1 - risk) + _TINY)


class MultinomialLoss(ProbabilityLoss):
    """Multinomial logistic regression, with an output for each class."""

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return softmax(eta, axis=0)

    def intercept(self) -> np.ndarray:
        return np.log(self.average(self.targets) + _TINY)

    def derivatives(self, eta: np.ndarray, output: int) -> tuple[np.ndarray, np.ndarray]:
        odds = np.exp(eta - eta.max(axis=0))
        share = odds[output] / odds.sum(axis=0)
        curvature = share * (1 - share) + _TINY
        return self.weights * (self.targets[output] - share), self.weights * curvature


@dataclass(eq=False)
class OrdinalLoss(Loss):
    """Proportional odds (McCullagh 1980). `targets` holds each row's rank among the classes."""

    classes: int
    thresholds: np.ndarray = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        self._ranks = self.targets[0].astype(np.intp)
        sizes = np.bincount(self._ranks, self.weights, self.classes) + _TINY
        self._at_most = (sizes.cumsum() / sizes.sum())[:-1]
        self.thresholds = logit(self._at_most)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        """(classes, rows): the probability of each class."""
        return np.diff(expit(self.thresholds[:, None] - eta), axis=0, prepend=0, append=1)

    def intercept(self) -> np.ndarray:
        return np.zeros(1)

    def derivatives(self, eta: np.ndarray, output: int) -> tuple[np.ndarray, np.ndarray]:
        edges = np.r_[-np.inf, self.thresholds, np.inf]
        below, within = expit(edges[self._ranks] - eta[0]), expit(edges[self._ranks + 1] - eta[0])
        curvature = below * (1 - below) + within * (1 - within) + _TINY
        return self.weights * (below + within - 1), self.weights * curvature

    def fit_nuisance(self, eta: np.ndarray, parameters: float) -> None:
        """Move the thresholds until each cumulative share is predicted as it is observed."""
        for _ in range(4):
            shares = expit(self.thresholds[:, None] - eta)
            derivative = self.average(shares * (1 - shares)) + _TINY
            step = (self._at_most - self.average(shares)) / derivative
            self.thresholds = np.sort(self.thresholds + step.clip(-2, 2))

    def blended(self, eta: np.ndarray) -> Self:
        """Ranks cannot be blended, so the labels stay."""
        return self


@dataclass(eq=False)
class SquaredLoss(Loss):
    """Least squares. `dispersion` is the residual variance."""

    dispersion: float = 1.0
    longest_step = np.inf

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return eta

    def intercept(self) -> np.ndarray:
        return self.average(self.targets)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        """The variance function, which the dispersion multiplies."""
        return np.ones_like(mean)

    def derivatives(self, eta: np.ndarray, output: int) -> tuple[np.ndarray, np.ndarray]:
        mean, precision = self.mean(eta[0]), self.weights / self.dispersion
        return precision * (self.targets[0] - mean), precision * self.variance(mean)

    def fit_nuisance(self, eta: np.ndarray, parameters: float) -> None:
        mean, rows = self.mean(eta[0]), self.weights.sum()
        squares = self.weights @ (self.targets[0] - mean) ** 2 / self.average(self.variance(mean))
        self.dispersion = max(squares / max(rows - parameters, 1), LEAST_DISPERSION)


class PoissonLoss(SquaredLoss):
    """Quasi-Poisson with a log link. Unlike a fit to log(y), it predicts the mean without bias."""

    longest_step = 2.0

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.exp(eta)

    def intercept(self) -> np.ndarray:
        return np.log(self.average(self.targets))

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean


def damping(change: np.ndarray, loss: Loss) -> float:
    """The step size, at most 1, for a Newton step that would change the rows' eta by `change`."""
    return min(1.0, loss.longest_step / (np.abs(change).max() + _TINY))


# The outcomes

# The *slope* is the change in eta for one point. For a risk it is at least LEAST_SLOPE in log-odds,
# and larger if the totals would otherwise span more than MOST_POINTS.
LEAST_SLOPE, MOST_POINTS = 0.08, 50
# The same for unordered classes, where the limit is on each block.
LEAST_SLOPE_OF_CLASSES, MOST_POINTS_IN_A_BLOCK = 0.15, 25
# No printed probability is lower.
SMALLEST_SHARE = 0.001
# A table of risks lists every reachable total, if there are at most this many.
MOST_TOTALS = 1200
# The points multiply if the target is never negative and its skewness exceeds this.
SKEWED = 0.7
# Points that add are rounded to at most this share of the residual standard deviation.
POINT_OF_NOISE = 0.1
# Prediction intervals come from these quantiles of the residuals, and their mirror images.
LOWER_QUANTILES = (0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5)
MOST_RESIDUAL_GROUPS, FEWEST_IN_A_RESIDUAL_GROUP = 8, 80


class Totals(NamedTuple):
    """The training rows, as the calibration of a scale needs them."""

    points: np.ndarray  # (rows, outputs), each row's total
    y: np.ndarray
    weights: np.ndarray
    counts: np.ndarray
    parameters: float  # the degrees of freedom that the fit of the card has used


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """A kind of target. `weights` are those of all training rows, times the class weights."""

    weights: np.ndarray

    @abstractmethod
    def loss(self, y: np.ndarray, weights: np.ndarray) -> Loss: ...

    @abstractmethod
    def rounded(self, look_ups: LookUps, loss: Loss) -> tuple[LookUps, float]:
        """The card with the points to print, and the slope: the change in eta for one point."""

    @abstractmethod
    def scale(self, look_ups: LookUps, totals: Totals, slope: float | None, fixed: bool) -> Scale:
        """The scale from totals to predictions. The `slope` is refitted unless it is `fixed`."""


@dataclass(frozen=True, eq=False)
class RiskOutcome(Outcome):
    """Two classes, or ordered ones. `order` lists them from the lowest risk.

    `reweighted` is true under class weights, and `scaling` asks for a credit score's points.
    """

    order: tuple[int, ...]
    reweighted: bool
    scaling: Scaling | None = None

    def loss(self, y: np.ndarray, weights: np.ndarray) -> Loss:
        ranks = np.argsort(self.order)[y][None].astype(float)
        if len(self.order) == 2:
            return BinomialLoss(ranks, weights)
        return OrdinalLoss(ranks, weights, len(self.order))

    def rounded(self, look_ups: LookUps, loss: Loss) -> tuple[LookUps, float]:
        if self.scaling:
            return self.scaled(look_ups), -1 / self.scaling.factor
        low, high = _shifted_to_zero(look_ups).reach()
        return _best_whole_points(look_ups, max(LEAST_SLOPE, (high - low) / MOST_POINTS))

    def scaled(self, look_ups: LookUps) -> LookUps:
        """Turn log-odds into a credit score's whole points, where more points mean less risk."""
        assert self.scaling
        return _whole_points(look_ups, -1 / self.scaling.factor)

    def calibrate(
        self, totals: Totals, slope: float | None, fixed: bool
    ) -> tuple[float, np.ndarray]:
        """The slope and thresholds of an ordinal logistic regression of the class on the total."""
        distinct, places = np.unique(totals.points[:, 0], return_inverse=True)
        classes = len(self.order)
        # Rows of the same total and class are fitted as one weighted row.
        sums = np.bincount(places * classes + np.argsort(self.order)[totals.y], totals.weights)
        pairs = np.flatnonzero(sums)
        ranks, pair_totals = pairs % classes, distinct[pairs // classes]
        weights = sums[pairs] * totals.counts.sum() / sums.sum()
        loss = OrdinalLoss(ranks[None].astype(float), weights, classes)
        centre = float(np.average(pair_totals, weights=weights))
        points = pair_totals[None] - centre

        def profile_loss(slope: float) -> float:
            """Fit the thresholds of `loss` for this slope, and return its value."""
            for _ in range(4):
                loss.fit_nuisance(slope * points, 0)
            likelihoods = loss.mean(slope * points)[ranks, np.arange(len(pairs))]
            return -weights @ np.log(likelihoods.clip(1e-300))

        if not fixed and np.ptp(distinct):
            # The slope is searched per standard deviation of the total. A weak Gaussian prior at
            # the given slope, or at 0, keeps it finite when the card separates the classes.
            sd = math.sqrt(np.average(points[0] ** 2, weights=weights))
            if slope:
                prior_mean, precision = slope * sd, 2.0
                bounds = sorted((prior_mean / 2, prior_mean * 1.5))
            else:
                prior_mean, precision = 0.0, 0.05
                bounds = [-12.0, 12.0]
            best = minimize_scalar(
                lambda z: profile_loss(z / sd) + precision * (z - prior_mean) ** 2 / 2,
                bounds=bounds,
                options={"xatol": 1e-3},
            )
            slope = significant(best.x / sd)
        slope = slope or 0.0
        profile_loss(slope)
        return slope, loss.thresholds + slope * centre

    def scale(self, look_ups: LookUps, totals: Totals, slope: float | None, fixed: bool) -> Scale:
        """The table of risks. Adjacent totals whose rounded risks are equal share a line."""
        slope, thresholds = self.calibrate(totals, slope, fixed)
        low, high = look_ups.reach()
        whole = look_ups.are_whole
        steps = np.unique(totals.points[:, 0].round(9))
        if whole and high - low <= MOST_TOTALS:
            steps = np.arange(low, high + 1)
        elif (reachable := look_ups.reachable_totals(MOST_TOTALS)) is not None:
            steps = reachable
        at_most = 1 / (1 + np.exp((slope * steps - thresholds[:, None]).clip(-50, 50)))
        by_rank = [_round_shares(row) for row in np.diff(at_most, axis=0, prepend=0, append=1).T]
        shares = [tuple(row[rank] for rank in np.argsort(self.order)) for row in by_rank]
        starts = [n for n in range(len(steps)) if not n or shares[n] != shares[n - 1]]
        cuts = tuple(steps[starts[1:]].tolist())
        lines = tuple(shares[n] for n in starts)
        return Risks(self.order, cuts, lines, whole, self.reweighted, slope)

    def scored(self, look_ups: LookUps, totals: Totals) -> tuple[LookUps, Score]:
        """Scale the card as a credit score, by spreading the intercept evenly over the blocks."""
        assert self.scaling
        _, (threshold,) = self.calibrate(totals, -1 / self.scaling.factor, fixed=True)
        intercept = round(self.scaling.score(threshold))
        raised = []
        for number, block in enumerate(look_ups.blocks):
            share, remainder = divmod(intercept, len(look_ups.blocks))
            raised.append(block.points + (share + 1 if number < remainder else share))
        lines = [np.array([line.points]) for line in look_ups.extra_lines]
        start = 0 if look_ups.blocks else intercept
        score = Score(self.order[1], self.scaling, start, self.reweighted)
        return look_ups.with_points(raised + lines), score


@dataclass(frozen=True, eq=False)
class ClassOutcome(Outcome):
    """Three or more unordered classes, with a total each. The `reference` class gets no points."""

    classes: int
    reference: int
    reweighted: bool

    def loss(self, y: np.ndarray, weights: np.ndarray) -> Loss:
        return MultinomialLoss((y == np.arange(self.classes)[:, None]).astype(float), weights)

    def rounded(self, look_ups: LookUps, loss: Loss) -> tuple[LookUps, float]:
        relative = look_ups.with_points(
            [points - points[:, [self.reference]] for points in points_of(look_ups)]
        )
        widest = max((np.ptp(block.points, axis=0).max() for block in relative.blocks), default=0)
        return _best_whole_points(
            relative, max(LEAST_SLOPE_OF_CLASSES, widest / MOST_POINTS_IN_A_BLOCK)
        )

    def scale(self, look_ups: LookUps, totals: Totals, slope: float | None, fixed: bool) -> Scale:
        """Each class's starting points, and the odds of a class by the points that it is behind."""
        loss, points = self.loss(totals.y, totals.weights), totals.points.T

        def intercepts(slope: float) -> np.ndarray:
            """By iterative scaling, until each class is predicted as often as it occurs."""
            found = loss.intercept() - slope * loss.average(points)
            for _ in range(30):
                predicted = loss.average(loss.mean(slope * points + found[:, None]))
                change = np.log((loss.average(loss.targets) + 1e-12) / (predicted + 1e-12))
                found += change
                if np.abs(change).max() < 0.01:
                    break
            return found

        def log_loss(slope: float) -> float:
            shares = loss.mean(slope * points + intercepts(slope)[:, None])
            return -float(loss.average(np.log((shares * loss.targets).sum(axis=0) + 1e-300)))

        if not slope:
            slope = float(minimize_scalar(log_loss, bounds=(0.01, 5), options={"xatol": 0.005}).x)
        start = np.round(intercepts(slope) / slope)
        starting_points = tuple(map(int, start - start.min()))
        behind = np.arange(math.ceil(-math.log(SMALLEST_SHARE) / slope) + 1)
        digits = 2 if slope > 0.12 else 4
        odds = tuple(significant(value, digits) for value in np.exp(-slope * behind))
        return ClassWeights(starting_points, odds, self.reweighted, significant(slope))


@dataclass(frozen=True, eq=False)
class AmountOutcome(Outcome):
    """A number, which is fitted as (y - `origin`) / `unit`. If it `multiplies`, the link is log."""

    origin: float
    unit: float
    multiplies: bool
    never_negative: bool

    @classmethod
    def of(cls, y: np.ndarray, weights: np.ndarray, multiplies: bool | None) -> "AmountOutcome":
        """The outcome for this target. If `multiplies` is None, its skewness decides."""
        # Summed over the sorted values, so that the rows' order changes no rounding error, and
        # divided by the largest, so that squares do not overflow.
        values, places = np.unique(y, return_inverse=True)
        sizes, largest = np.bincount(places, weights), float(np.abs(values).max()) or 1.0
        mean = float(np.average(values / largest, weights=sizes))
        sd = math.sqrt(np.average((values / largest - mean) ** 2, weights=sizes))
        if multiplies is None:
            skewness = np.average(((values / largest - mean) / (sd or 1)) ** 3, weights=sizes)
            multiplies = bool(values[0] >= 0 and skewness > SKEWED and sd > 0.05 * mean)
        origin, unit = (0.0, mean) if multiplies else (mean * largest, sd or 1.0)
        return cls(weights, origin, unit * largest, multiplies, bool(values[0] >= 0))

    def loss(self, y: np.ndarray, weights: np.ndarray) -> Loss:
        kind = PoissonLoss if self.multiplies else SquaredLoss
        return kind(((y - self.origin) / self.unit)[None], weights)

    def rounded(self, look_ups: LookUps, loss: Loss) -> tuple[LookUps, float]:
        """A point is 1% or 0.1% if points multiply, and else a power of ten in y's units."""
        assert isinstance(loss, SquaredLoss)
        noise = math.sqrt(loss.dispersion)
        if self.multiplies:
            slope = math.log1p(0.01 if noise > 0.05 else 0.001)
            return _whole_points(look_ups, slope), slope
        place = math.floor(math.log10(POINT_OF_NOISE * noise * self.unit))
        whole = _whole_points(look_ups, 10.0**place / self.unit)
        points = [np.round(part * 10.0**place, max(0, -place)) for part in points_of(whole)]
        return whole.with_points(points), 1 / self.unit

    def scale(self, look_ups: LookUps, totals: Totals, slope: float | None, fixed: bool) -> Scale:
        """The base amount that makes the mean prediction right, and the residuals' quantiles."""
        y, weights = totals.y, totals.weights / totals.weights.sum()
        if self.multiplies:
            scale = Amount(1.0, round(100 * math.expm1(slope or 0), 9), True)
            scale = replace(
                scale, base=significant(weights @ y / (weights @ scale.amounts(totals.points)))
            )
        else:
            errors = y - totals.points[:, 0]
            centre, reach = float(weights @ errors), float(np.ptp(errors))
            noise = reach * math.sqrt(weights @ ((errors - centre) / (reach or 1)) ** 2)
            base = round_to_scale(centre, noise or abs(centre) * 1e-9, digits=3)
            scale = Amount(base, None, self.never_negative)
        return replace(
            scale, residuals=_residuals(scale.amounts(totals.points), totals, self.multiplies)
        )


def _residuals(predicted: np.ndarray, totals: Totals, relative: bool) -> Residuals:
    """The quantiles of the residuals, in groups of rows with similar predictions.

    Training residuals are too small, so they are inflated as in Akaike's final prediction error.
    """
    rows = totals.counts.sum()
    parameters = min(totals.parameters, rows / 2)
    errors = totals.y / predicted - 1 if relative else totals.y - predicted
    errors = errors * math.sqrt((rows + parameters) / (rows - parameters))
    _, places = np.unique(predicted, return_inverse=True)
    sizes = np.bincount(places, totals.counts)
    group_count = int(np.clip(rows // FEWEST_IN_A_RESIDUAL_GROUP, 1, MOST_RESIDUAL_GROUPS))
    groups = ((sizes.cumsum() - sizes / 2) * group_count // rows)[places]
    levels = np.array(
        [*LOWER_QUANTILES, *(round(1 - level, 6) for level in LOWER_QUANTILES[-2::-1])]
    )
    middles, quantiles = [], []
    for group in np.unique(groups):
        members = groups == group
        # A new row falls beyond the k-th of n residuals in k of n + 1 cases.
        outward = (0.5 + (levels - 0.5) * (1 + 1 / totals.counts[members].sum())).clip(0, 1)
        found = np.quantile(
            errors[members], outward, weights=totals.weights[members], method="inverted_cdf"
        )
        quantiles.append(
            tuple(significant(max(value, -1) if relative else value, 3) for value in found)
        )
        middles.append(
            significant(np.average(predicted[members], weights=totals.weights[members]), 12)
        )
    return Residuals(tuple(levels.tolist()), tuple(middles), tuple(quantiles), relative)


def points_of(look_ups: LookUps) -> list[np.ndarray]:
    """The points (bands, outputs) of each block, and then (1, outputs) of each extra line."""
    return [np.atleast_2d(look_up.points) for look_up in look_ups]


def _shifted_to_zero(look_ups: LookUps) -> LookUps:
    """Shift each block's points so that the lowest is 0, which only changes the intercept."""
    points = [block.points - block.points.min(axis=0) for block in look_ups.blocks]
    return look_ups.with_points(points + [np.array([line.points]) for line in look_ups.extra_lines])


def _whole_points(look_ups: LookUps, slope: float) -> LookUps:
    """Round to whole points of `slope` each, with every block's lowest at 0."""
    scaled = look_ups.with_points([points / slope for points in points_of(look_ups)])
    scaled = _shifted_to_zero(scaled)
    # Adding 0.0 turns -0.0 into 0.0.
    return scaled.with_points([points.round() + 0.0 for points in points_of(scaled)])


def _best_whole_points(look_ups: LookUps, least: float) -> tuple[LookUps, float]:
    """Round at the slope, from `least` to 1.4 times that, whose rounding errors vary least.

    An error that all bands of a block share does no harm, since the intercept absorbs it.
    """
    slopes = least * np.linspace(1, 1.4, 17)[:, None, None]
    variances = np.zeros(len(slopes))
    for points in points_of(_shifted_to_zero(look_ups)):
        errors = (points / slopes).round() * slopes - points
        variances += np.var(errors, axis=1).sum(axis=1)
    slope = significant(slopes.ravel()[variances.argmin()], 3)
    return _whole_points(look_ups, slope), slope


def _round_shares(shares: np.ndarray) -> list[float]:
    """Round probabilities to whole percents, or to tenths of a percent near 0 and 1.

    They still sum to 1, and the most probable class stays the most probable.
    """
    digits = np.where((shares < 0.095) | (shares > 0.98), 3, 2)
    if len(shares) == 2:
        digits[0] = digits[1]
    rounded = np.array(
        [
            round(max(share, SMALLEST_SHARE), places)
            for share, places in zip(shares.tolist(), digits.tolist(), strict=True)
        ]
    )
    top = shares.argmax()
    rounded[top] += 1 - rounded.sum()
    if np.delete(rounded, top).max() > rounded[top] - 1e-9:
        rounded = np.floor(shares * 1000 - 1e-6).clip(0) / 1000
        rounded[top] += 1 - rounded.sum()
    return rounded.round(3).tolist()
