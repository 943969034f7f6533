"""What a card predicts: risks, classes or an amount. Each has its loss, points and scale."""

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

# How a card's linear predictor `eta` meets the outcomes. Arrays are outputs by rows.
# Each loss is in nats, so that one scale of penalties serves every kind of target.


LEAST_UNEXPLAINED = 1e-4
# A card's eta seldom varies much more than this.
CARD_VARIANCE = 4.0
TEACHERS_SHARE = 0.85
_TINY = 1e-12


@dataclass(eq=False)
class Loss(ABC):
    """`targets` are what `mean` should come near. `weights` add up to the rows' evidence."""

    targets: np.ndarray
    weights: np.ndarray

    # No Newton step moves a row's eta further, or a rare class would diverge.
    longest_step: ClassVar[float] = 3.0

    @abstractmethod
    def mean(self, eta: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def start(self) -> np.ndarray:
        """The eta of each output that serves all rows best."""

    @abstractmethod
    def derivatives(self, eta: np.ndarray, output: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's gradient of the log-likelihood, and its curvature."""

    def adapt(self, eta: np.ndarray, parameters: float) -> None:  # noqa: B027
        """Fit what the loss has of its own, given so many effective parameters in eta."""

    def blended(self, eta: np.ndarray) -> Self:
        """With targets drawn to a teacher's predictions."""
        return replace(
            self, targets=(1 - TEACHERS_SHARE) * self.targets + TEACHERS_SHARE * self.mean(eta)
        )

    def imitation(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Imitating a teacher's eta as least squares: each row's weight and working response."""
        return np.array([self.derivatives(eta, output)[1] for output in range(len(eta))]), eta

    def spread(self, eta: np.ndarray) -> float:
        """Its variance, summed over the outputs."""
        return float(self.average((eta - self.average(eta)[:, None]) ** 2).sum())

    def average(self, values: np.ndarray) -> np.ndarray:
        return values @ self.weights / self.weights.sum()


class Probabilities(Loss):
    def imitation(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A sure teacher's curvature sees only the rows on its border, and a card is less sure.

        So the loss is expanded around a milder eta.
        """
        centre = self.average(eta)[:, None]
        mild = centre + (eta - centre) / np.sqrt(1 + self.spread(eta) / CARD_VARIANCE)
        soft = replace(self, targets=self.mean(eta))
        gradients, curvatures = np.stack([soft.derivatives(mild, k) for k in range(len(eta))], 1)
        return curvatures, mild + gradients / curvatures


class TwoClasses(Probabilities):
    def mean(self, eta: np.ndarray) -> np.ndarray:
        return expit(eta)

    def start(self) -> np.ndarray:
        return logit(self.average(self.targets).clip(_TINY, 1 - _TINY))

    def derivatives(self, eta: np.ndarray, output: int) -> tuple[np.ndarray, np.ndarray]:
        risk = expit(eta[0])
        return self.weights * (self.targets[0] - risk), self.weights * (risk * (1 - risk) + _TINY)


class Classes(Probabilities):
    """Multinomial, with an output for each class."""

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return softmax(eta, axis=0)

    def start(self) -> np.ndarray:
        return np.log(self.average(self.targets) + _TINY)

    def derivatives(self, eta: np.ndarray, output: int) -> tuple[np.ndarray, np.ndarray]:
        odds = np.exp(eta - eta.max(axis=0))
        share = odds[output] / odds.sum(axis=0)
        curvature = share * (1 - share) + _TINY
        return self.weights * (self.targets[output] - share), self.weights * curvature


@dataclass(eq=False)
class OrderedClasses(Loss):
    """Proportional odds (McCullagh 1980). `targets` holds each row's rank among the classes."""

    classes: int
    thresholds: np.ndarray = field(default_factory=lambda: np.empty(0))

    def __post_init__(self) -> None:
        self._ranks = self.targets[0].astype(np.intp)
        sizes = np.bincount(self._ranks, self.weights, self.classes) + _TINY
        self._at_most = (sizes.cumsum() / sizes.sum())[:-1]
        self.thresholds = logit(self._at_most)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        """Classes by rows."""
        return np.diff(expit(self.thresholds[:, None] - eta), axis=0, prepend=0, append=1)

    def start(self) -> np.ndarray:
        return np.zeros(1)

    def derivatives(self, eta: np.ndarray, output: int) -> tuple[np.ndarray, np.ndarray]:
        edges = np.r_[-np.inf, self.thresholds, np.inf]
        below, within = expit(edges[self._ranks] - eta[0]), expit(edges[self._ranks + 1] - eta[0])
        curvature = below * (1 - below) + within * (1 - within) + _TINY
        return self.weights * (below + within - 1), self.weights * curvature

    def adapt(self, eta: np.ndarray, parameters: float) -> None:
        for _ in range(4):
            shares = expit(self.thresholds[:, None] - eta)
            step = (self._at_most - self.average(shares)) / (
                self.average(shares * (1 - shares)) + _TINY
            )
            self.thresholds = np.sort(self.thresholds + step.clip(-2, 2))

    def blended(self, eta: np.ndarray) -> Self:
        return self


@dataclass(eq=False)
class Amounts(Loss):
    """Least squares. `dispersion` is the variance that eta leaves."""

    dispersion: float = 1.0
    longest_step = np.inf

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return eta

    def start(self) -> np.ndarray:
        return self.average(self.targets)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        """In units of the dispersion."""
        return np.ones_like(mean)

    def derivatives(self, eta: np.ndarray, output: int) -> tuple[np.ndarray, np.ndarray]:
        mean, precision = self.mean(eta[0]), self.weights / self.dispersion
        return precision * (self.targets[0] - mean), precision * self.variance(mean)

    def adapt(self, eta: np.ndarray, parameters: float) -> None:
        mean, rows = self.mean(eta[0]), self.weights.sum()
        squares = self.weights @ (self.targets[0] - mean) ** 2 / self.average(self.variance(mean))
        self.dispersion = max(squares / max(rows - parameters, 1), LEAST_UNEXPLAINED)


class Multiples(Amounts):
    """Quasi-Poisson with a log link, so that the mean needs no correction afterwards."""

    longest_step = 2.0

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.exp(eta)

    def start(self) -> np.ndarray:
        return np.log(self.average(self.targets))

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean


def damping(change: np.ndarray, loss: Loss) -> float:
    """The share to take of a Newton step that would change the rows' eta so."""
    return min(1.0, loss.longest_step / (np.abs(change).max() + _TINY))


# A point is worth at least so much log-odds, and more if the totals would else pass the second.
LEAST_WORTH, MOST_POINTS = 0.08, 50
LEAST_WORTH_OF_CLASSES, MOST_POINTS_IN_A_BLOCK = 0.15, 25
SMALLEST_SHARE = 0.001
MOST_STEPS_IN_A_TABLE = 120
# From this skewness of a target that is never negative, its points multiply.
SKEWED = 0.7
# A point is at most this share of the error that the card leaves.
POINT_OF_NOISE = 0.1
LEVELS = (0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5)
MOST_CENTRES, FEWEST_AT_A_CENTRE = 8, 80


class Totals(NamedTuple):
    """The training rows: each one's totals (rows by totals), outcome, weight and count.

    `parameters` is how many the fit has spent on them, in effect.
    """

    points: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    counts: np.ndarray
    parameters: float


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """`weights` are those of all training rows, with the classes' weights."""

    weights: np.ndarray

    @abstractmethod
    def loss(self, y: np.ndarray, weights: np.ndarray) -> Loss: ...

    @abstractmethod
    def rounded(self, look_ups: LookUps, loss: Loss) -> tuple[LookUps, float]:
        """With the points to print, and what one of them is worth in units of eta."""

    @abstractmethod
    def scale(self, look_ups: LookUps, totals: Totals, worth: float | None, fixed: bool) -> Scale:
        """From totals to answers. Unless it is `fixed`, a point's `worth` is fitted anew."""


@dataclass(frozen=True, eq=False)
class RiskOutcome(Outcome):
    """Two classes, or ordered ones. `order` has them from the lowest."""

    order: tuple[int, ...]
    reweighted: bool
    scaling: Scaling | None = None

    def loss(self, y: np.ndarray, weights: np.ndarray) -> Loss:
        ranks = np.argsort(self.order)[y][None].astype(float)
        if len(self.order) == 2:
            return TwoClasses(ranks, weights)
        return OrderedClasses(ranks, weights, len(self.order))

    def rounded(self, look_ups: LookUps, loss: Loss) -> tuple[LookUps, float]:
        if self.scaling:
            return self.scaled(look_ups), -1 / self.scaling.factor
        low, high = _from_zero(look_ups).reach()
        return _in_best_units(look_ups, max(LEAST_WORTH, (high - low) / MOST_POINTS))

    def scaled(self, look_ups: LookUps) -> LookUps:
        """From log-odds to a lender's points."""
        assert self.scaling
        return _in_units(look_ups, -1 / self.scaling.factor)

    def level(self, totals: Totals, worth: float | None, fixed: bool) -> tuple[float, np.ndarray]:
        """A point's worth, and the thresholds from which the totals' log-odds are counted."""
        levels, places = np.unique(totals.points[:, 0], return_inverse=True)
        classes = len(self.order)
        sums = np.bincount(places * classes + np.argsort(self.order)[totals.y], totals.weights)
        cells = np.flatnonzero(sums)
        weights = sums[cells] * totals.counts.sum() / sums.sum()
        loss = OrderedClasses(1.0 * (cells % classes)[None], weights, classes)
        centre = float(np.average(levels[cells // classes], weights=weights))
        points = levels[cells // classes][None] - centre

        def deviance(slope: float) -> float:
            for _ in range(4):
                loss.adapt(slope * points, 0)
            own = loss.mean(slope * points)[cells % classes, np.arange(len(cells))]
            return -weights @ np.log(own.clip(1e-300))

        if not fixed and np.ptp(levels):
            spread = math.sqrt(np.average(points[0] ** 2, weights=weights))
            # A weak pull to the fitted worth, or to none, keeps a perfect card from certainty.
            start, pull = (worth or 0.0) * spread, 2.0 if worth else 0.05
            best = minimize_scalar(
                lambda z: deviance(z / spread) + pull * (z - start) ** 2 / 2,
                bounds=(start - 12, start + 12) if not worth else sorted((start / 2, start * 1.5)),
                options={"xatol": 1e-3},
            )
            worth = significant(best.x / spread)
        deviance(worth or 0.0)
        return worth or 0.0, loss.thresholds + (worth or 0.0) * centre

    def scale(self, look_ups: LookUps, totals: Totals, worth: float | None, fixed: bool) -> Scale:
        worth, thresholds = self.level(totals, worth, fixed)
        (low, high), whole = look_ups.reach(), look_ups.are_whole
        steps = np.unique(totals.points[:, 0].round(9))
        if whole and high - low <= MOST_STEPS_IN_A_TABLE * 10:
            steps = np.arange(low, high + 1)
        elif (reachable := look_ups.reachable_totals(MOST_STEPS_IN_A_TABLE * 10)) is not None:
            steps = reachable
        at_most = 1 / (1 + np.exp((worth * steps - thresholds[:, None]).clip(-50, 50)))
        by_rank = [_round_shares(own) for own in np.diff(at_most, axis=0, prepend=0, append=1).T]
        shares = [tuple(own[rank] for rank in np.argsort(self.order)) for own in by_rank]
        starts = [n for n in range(len(steps)) if not n or shares[n] != shares[n - 1]]
        table = tuple(steps[starts[1:]].tolist()), tuple(shares[n] for n in starts)
        return Risks(self.order, *table, whole, self.reweighted, worth)

    def scored(self, look_ups: LookUps, totals: Totals) -> tuple[LookUps, Score]:
        """As lenders scale a card: each block gets its part of the base score."""
        assert self.scaling
        _, (threshold,) = self.level(totals, -1 / self.scaling.factor, fixed=True)
        missing = round(self.scaling.score(threshold))
        blocks = len(look_ups.blocks)
        parts = [missing // blocks + (n < missing % blocks) for n in range(blocks)]
        raised = [own.points + part for own, part in zip(look_ups.blocks, parts, strict=True)]
        lines = [np.array([line.points]) for line in look_ups.extra_lines]
        start = 0 if blocks else missing
        return look_ups.with_points(raised + lines), Score(
            self.order[1], self.scaling, start, self.reweighted
        )


@dataclass(frozen=True, eq=False)
class ClassOutcome(Outcome):
    """More classes, without an order. The `reference` class gets no points."""

    classes: int
    reference: int
    reweighted: bool

    def loss(self, y: np.ndarray, weights: np.ndarray) -> Loss:
        return Classes(1.0 * (y == np.arange(self.classes)[:, None]), weights)

    def rounded(self, look_ups: LookUps, loss: Loss) -> tuple[LookUps, float]:
        each = [np.atleast_2d(own.points) for own in look_ups]
        relative = look_ups.with_points([own - own[:, [self.reference]] for own in each])
        widest = max((np.ptp(block.points, axis=0).max() for block in relative.blocks), default=0)
        return _in_best_units(
            relative, max(LEAST_WORTH_OF_CLASSES, widest / MOST_POINTS_IN_A_BLOCK)
        )

    def scale(self, look_ups: LookUps, totals: Totals, worth: float | None, fixed: bool) -> Scale:
        loss, points = self.loss(totals.y, totals.weights), totals.points.T

        def starts(unit: float) -> np.ndarray:
            """Those with which each class is expected as often as it occurs."""
            found = loss.start() - unit * loss.average(points)
            for _ in range(30):
                shares = loss.average(loss.mean(unit * points + found[:, None]))
                found += (change := np.log((loss.average(loss.targets) + 1e-12) / (shares + 1e-12)))
                if np.abs(change).max() < 0.01:
                    break
            return found

        def deviance(unit: float) -> float:
            shares = loss.mean(unit * points + starts(unit)[:, None])
            return -float(loss.average(np.log((shares * loss.targets).sum(axis=0) + 1e-300)))

        unit = worth or minimize_scalar(deviance, bounds=(0.01, 5), options={"xatol": 0.005}).x
        start = np.round(starts(unit) / unit)
        behind = np.arange(math.ceil(-math.log(SMALLEST_SHARE) / unit) + 1)
        odds = [significant(own, 2 if unit > 0.12 else 4) for own in np.exp(-unit * behind)]
        table = tuple(map(int, start - start.min())), tuple(odds)
        return ClassWeights(*table, self.reweighted, significant(unit))


@dataclass(frozen=True, eq=False)
class AmountOutcome(Outcome):
    """A number, which is fitted as (y - `origin`) / `unit`."""

    origin: float
    unit: float
    multiplies: bool
    never_negative: bool

    @classmethod
    def of(cls, y: np.ndarray, weights: np.ndarray, multiplies: bool | None) -> "AmountOutcome":
        # Summed in one order, whatever that of the rows.
        values, places = np.unique(y, return_inverse=True)
        sizes, reach = np.bincount(places, weights), float(np.abs(values).max()) or 1.0
        mean = float(np.average(values / reach, weights=sizes))
        spread = math.sqrt(np.average((values / reach - mean) ** 2, weights=sizes))
        if multiplies is None:
            skewness = np.average(((values / reach - mean) / (spread or 1)) ** 3, weights=sizes)
            multiplies = bool(values[0] >= 0 and skewness > SKEWED and spread > 0.05 * mean)
        origin, unit = (0.0, mean) if multiplies else (mean * reach, spread or 1.0)
        return cls(weights, origin, unit * reach, multiplies, bool(values[0] >= 0))

    def loss(self, y: np.ndarray, weights: np.ndarray) -> Loss:
        kind = Multiples if self.multiplies else Amounts
        return kind(((y - self.origin) / self.unit)[None], weights)

    def rounded(self, look_ups: LookUps, loss: Loss) -> tuple[LookUps, float]:
        assert isinstance(loss, Amounts)
        noise = math.sqrt(loss.dispersion)
        if self.multiplies:
            worth = math.log1p(0.01 if noise > 0.05 else 0.001)
            return _in_units(look_ups, worth), worth
        place = math.floor(math.log10(POINT_OF_NOISE * noise * self.unit))
        whole = _in_units(look_ups, 10.0**place / self.unit)
        points = [
            np.round(np.atleast_2d(own.points) * 10.0**place, max(0, -place)) for own in whole
        ]
        return whole.with_points(points), 1 / self.unit

    def scale(self, look_ups: LookUps, totals: Totals, worth: float | None, fixed: bool) -> Scale:
        y, weights = totals.y, totals.weights / totals.weights.sum()
        if self.multiplies:
            scale = Amount(1.0, round(100 * math.expm1(worth or 0), 9), True)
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
    """Their quantiles, in groups of rows with like predictions.

    The fit has flattered them, so they are widened as Akaike's final prediction error has it.
    """
    rows = totals.counts.sum()
    spent = min(totals.parameters, rows / 2)
    errors = (totals.y / predicted - 1 if relative else totals.y - predicted) * math.sqrt(
        (rows + spent) / (rows - spent)
    )
    _, places = np.unique(predicted, return_inverse=True)
    sizes = np.bincount(places, totals.counts)
    centres = int(np.clip(rows // FEWEST_AT_A_CENTRE, 1, MOST_CENTRES))
    groups = ((sizes.cumsum() - sizes / 2) * centres // rows)[places]
    levels = np.array([*LEVELS, *(round(1 - level, 6) for level in LEVELS[-2::-1])])
    middles, quantiles = [], []
    for own in (groups == group for group in np.unique(groups)):
        # A new row falls beyond the k-th of n residuals in k of n + 1 cases.
        outward = (0.5 + (levels - 0.5) * (1 + 1 / totals.counts[own].sum())).clip(0, 1)
        found = np.quantile(
            errors[own], outward, weights=totals.weights[own], method="inverted_cdf"
        )
        quantiles.append(
            tuple(significant(max(value, -1) if relative else value, 3) for value in found)
        )
        middles.append(significant(np.average(predicted[own], weights=totals.weights[own]), 12))
    return Residuals(tuple(levels.tolist()), tuple(middles), tuple(quantiles), relative)


def _from_zero(look_ups: LookUps) -> LookUps:
    points = [block.points - block.points.min(axis=0) for block in look_ups.blocks]
    return look_ups.with_points(points + [np.array([line.points]) for line in look_ups.extra_lines])


def _in_units(look_ups: LookUps, worth: float) -> LookUps:
    """Whole points of that worth, with each block's lowest at 0."""
    scaled = _from_zero(
        look_ups.with_points([np.atleast_2d(own.points) / worth for own in look_ups])
    )
    return scaled.with_points([np.atleast_2d(own.points).round() + 0.0 for own in scaled])


def _in_best_units(look_ups: LookUps, least: float) -> tuple[LookUps, float]:
    """Of a few worths from `least` up, the one that rounding harms least."""
    exact = [np.atleast_2d(own.points) for own in _from_zero(look_ups)]
    worths = least * np.linspace(1, 1.4, 17)[:, None, None]
    harm = sum(np.var((own / worths).round() * worths - own, axis=1).sum(axis=1) for own in exact)
    worth = significant(worths.ravel()[np.argmin(harm)], 3)
    return _in_units(look_ups, worth), worth


def _round_shares(shares: np.ndarray) -> list[float]:
    """Whole percents, and tenths of one near the ends. They add up to 1; the largest stays so."""
    digits = 2 + ((shares < 0.095) | (shares > 0.98))
    digits[0] = digits[-1] if len(shares) == 2 else digits[0]
    rounded = np.array(
        [
            round(max(s, SMALLEST_SHARE), d)
            for s, d in zip(shares.tolist(), digits.tolist(), strict=True)
        ]
    )
    top = shares.argmax()
    rounded[top] += 1 - rounded.sum()
    if np.delete(rounded, top).max() > rounded[top] - 1e-9:
        rounded = np.floor(shares * 1000 - 1e-6).clip(0) / 1000
        rounded[top] += 1 - rounded.sum()
    return rounded.round(3).tolist()
