"""The best bands, or knots, for one column, given the rest of the card.

A block of bands is a step function, with an indicator regressor for each step. A block of knots is
a piecewise linear curve, with a ramp between each two knots. Either is scored by its gain in the
least-squares problem that `search` describes, less penalties for what makes it harder to read.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rulekit.methods.binning import Cut, roundest
from rulekit.methods.extensions.scorecard.problem import BinnedColumn
from rulekit.rules.scorecard.blocks import Band, Block, closed_at

# In units of `Limits.penalty`.
COLUMN_PENALTY = 1.3
STEP_PENALTY = 0.3
TURN_PENALTY = 3.0  # for each change of direction
AGAINST_PENALTY = 1.0  # for each step whose sign is opposite to that of the observed rates
DIGIT_PENALTY = 1.5  # for each digit of a cut that is finer than a quarter of the column's spread
NAME_PENALTY = 0.03  # for each category that has to be named
CURVE_PENALTY = 1.0

MOST_MOVES = 8
# The band for "other" categories lists its members only if there are at most this many.
MOST_NAMES = 6
_RIDGE = 1e-4


@dataclass(frozen=True)
class Limits:
    """The size of card that the search may find, and the price of size."""

    blocks: int
    bands: int  # the most in a block, beside those for special codes and empty cells
    rows: float  # the fewest in a band
    penalty: float  # the unit of all penalties, in log-likelihood
    curves: bool  # whether a block may have knots
    # A block whose points run against its bands' observed rates must gain this much.
    gain_against_rates: float


class Choice(NamedTuple):
    """A block that the search has found, before it has bands or points."""

    search: "BlockSearch"
    is_curve: bool
    places: tuple[int, ...]  # of its steps or knots, among the candidates
    apart: tuple[int, ...]  # the bins, of special codes or empty cells, that get a band each
    regressors: np.ndarray  # (bins, regressors)
    net_gain: float  # the gain less the penalty
    penalty: float


class Scored(NamedTuple):
    """One set of steps or knots during the local search."""

    net_gain: float
    penalty: float
    places: tuple[int, ...]


class Shape(NamedTuple):
    """The candidate steps, or the candidate knots, of a column, in ascending order."""

    is_curve: bool
    regressors: np.ndarray  # (bins, candidates)
    penalties: np.ndarray  # (candidates,)
    edges: np.ndarray  # (candidates,), the number of ordered bins below each


class BlockSearch:
    """Local search in one column: add, move or drop a step or knot while the net gain rises."""

    def __init__(
        self,
        column: BinnedColumn,
        limits: Limits,
        counts: np.ndarray,
        weights: np.ndarray,
        targets: np.ndarray,
        effects: np.ndarray,
    ) -> None:
        """For each bin, the arrays hold its number of rows, their weight, their weighted sum of
        targets, and the reference model's effect. The last two are (outputs, bins)."""
        self.column, self._limits = column, limits
        ordered = self._ordered_bins(counts, weights, effects)
        sums = np.vstack([counts, weights, targets])[:, ordered].cumsum(axis=1)
        # Cumulative counts, weights and targets from 0, so that a band's sums are a difference.
        self._running = np.pad(sums, [(0, 0), (1, 0)])
        # A bin outside the order goes with the median, unless it gets a band to itself.
        self._median_rank = int(sums[0].searchsorted(sums[0, -1] / 2))
        self._ranks = np.full(column.width, self._median_rank)
        self._ranks[ordered] = np.arange(len(ordered))
        self._special_bins = tuple(range(column.size, column.width - 1))
        self._empty_may_be_apart = bool(limits.rows <= counts[-1] <= counts.sum() - limits.rows)

        edges = np.arange(1, len(ordered))
        digits = np.array([cut.digits for cut in column.cuts] or np.zeros(len(edges)))
        penalties = STEP_PENALTY + DIGIT_PENALTY * np.maximum(digits - np.log10(4), 0)
        if not column.has_order:
            names = np.minimum(edges, len(ordered) - edges)
            penalties += NAME_PENALTY * np.maximum(names - 3, 0)
        is_above = (self._ranks[:, None] >= edges).astype(float)
        self._shapes = [Shape(False, is_above, penalties, edges)]
        steering = column.steering
        if limits.curves and len(column.cuts) > 3 and not (steering.cuts or steering.special):
            self._shapes.append(self._curve(penalties))

    def _ordered_bins(
        self, counts: np.ndarray, weights: np.ndarray, effects: np.ndarray
    ) -> np.ndarray:
        """The bins between which a step may lie. Unordered categories are sorted by effect."""
        column = self.column
        bins = np.arange(column.size)
        if column.feature.nominal and (column.has_order or counts[bins[-1]] < self._limits.rows):
            bins = bins[:-1]  # without the bin of other categories
        if column.has_order:
            return bins
        return bins[np.argsort(_main_effect(effects[:, bins], weights[bins]), kind="stable")]

    @property
    def steps(self) -> np.ndarray:
        """(bins, steps): the indicator of every step, and last that of empty cells, or zeros."""
        is_empty = np.zeros(self.column.width)
        if self._empty_may_be_apart:
            is_empty[-1] = 1
        return np.c_[self._shapes[0].regressors, is_empty]

    def best(self, gram: np.ndarray, moments: np.ndarray, start: Choice | None) -> Choice | None:
        """The best block that is found from `start`, or None if it gains less than its penalty.

        `gram` (outputs, bins, bins) and `moments` (outputs, bins) are the normal equations of the
        bins' indicators, with the other blocks partialled out.
        """
        found = []
        for shape in self._shapes:
            places = start.places if start and start.is_curve == shape.is_curve else ()
            found.append(self._improved(shape, gram, moments, places))
        choice = max(found, key=lambda choice: choice.net_gain)
        if not choice.regressors.size:
            return None
        return choice if choice.net_gain > 0 or self.column.steering.forced else None

    def _curve(self, penalties: np.ndarray) -> Shape:
        """The candidate knots, each as min(x, knot). Two such differ by the ramp between them."""
        column, (low, high) = self.column, self.column.ends
        self._knots = np.array([low, *(cut.value for cut in column.cuts), high])
        values = np.array(column.means)[self._ranks]
        regressors = (np.minimum(values[:, None], self._knots) - low) / (high - low) * 10
        edges = np.arange(len(self._knots))
        return Shape(True, regressors, np.r_[STEP_PENALTY, penalties, STEP_PENALTY], edges)

    def _improved(
        self, shape: Shape, gram: np.ndarray, moments: np.ndarray, places: tuple[int, ...]
    ) -> Choice:
        """Climb from `places` to a local optimum, then see if empty cells need a band."""
        steering, candidates = self.column.steering, len(shape.edges)
        apart = self._special_bins
        if self._empty_may_be_apart:
            apart += (self.column.width - 1,)
        indicators = np.eye(self.column.width)
        design = np.c_[shape.regressors, indicators[:, apart]]
        gram, moments = design.T @ gram @ design, moments @ design

        def best_of(sets: np.ndarray, bins_apart: int = len(apart)) -> Scored:
            gains, penalties = self._scores(shape, gram, moments, sets, bins_apart)
            # In single precision, so that rounding errors break no tie.
            top = (gains - penalties).astype(np.float32).argmax()
            return Scored(gains[top] - penalties[top], penalties[top], tuple(sets[top].tolist()))

        if shape.is_curve:
            fewest, most = 2, self._limits.bands
        else:
            fewest = 1 if steering.required and candidates else 0
            most = self._limits.bands - 1
        if steering.cuts:
            places = tuple(range(candidates))
        elif shape.is_curve and not places:
            places = 0, candidates - 1
        best = best_of(_as_sets([places]))
        if len(places) < fewest:
            best = best_of(_with_one_more([()], candidates))
        if candidates and not steering.cuts:
            for _ in range(MOST_MOVES):
                for sets in _moves(best.places, candidates, fewest, most):
                    if (moved := best_of(sets)).net_gain > best.net_gain + 1e-6:
                        best = moved
                        break
                else:
                    break  # no move helps
        if self._empty_may_be_apart:
            without_empty = best_of(_as_sets([best.places]), len(apart) - 1)
            if without_empty.net_gain >= best.net_gain:
                best, apart = without_empty, apart[:-1]
        chosen = shape.regressors[:, best.places]
        if shape.is_curve:
            chosen = np.diff(chosen, axis=1)
        return Choice(
            search=self,
            is_curve=shape.is_curve,
            places=best.places,
            apart=apart,
            regressors=np.c_[chosen, indicators[:, apart]],
            net_gain=best.net_gain,
            penalty=best.penalty,
        )

    def _scores(
        self, shape: Shape, gram: np.ndarray, moments: np.ndarray, sets: np.ndarray, apart: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gain and the penalty of each row of `sets`, which lists steps or knots.

        Each set also gets the first `apart` indicators of special codes and empty cells. The
        penalty is infinite for a set that breaks a limit.
        """
        limits, steering = self._limits, self.column.steering
        count, size = sets.shape
        places = np.empty((count, size + apart), np.intp)
        places[:, :size], places[:, size:] = sets, len(shape.edges) + np.arange(apart)
        gram, moments = gram[:, places[:, :, None], places[:, None, :]], moments[:, places, None]
        if shape.is_curve:
            ramps = np.eye(size + apart)[1:]
            ramps[: size - 1] -= np.eye(size - 1, size + apart)
            gram, moments = ramps @ gram @ ramps.T, ramps @ moments
        coefficients = np.linalg.solve(gram + _RIDGE * np.eye(moments.shape[2]), moments)
        gains = (coefficients * moments).sum(axis=(0, 2, 3)) / 2
        penalties = COLUMN_PENALTY + STEP_PENALTY * apart + shape.penalties[sets].sum(axis=1)
        if not size or steering.cuts:
            return gains, penalties * limits.penalty

        edges = np.empty((count, size + 2), np.intp)
        edges[:, 0], edges[:, 1:-1], edges[:, -1] = 0, shape.edges[sets], -1
        running = self._running[:, edges]
        bands = running[:, :, 1:] - running[:, :, :-1]  # (count, weight and targets; sets; bands)
        # The change in eta at each step, or the slope of each ramp.
        rises = coefficients[:, :, : size - 1 if shape.is_curve else size, 0]
        if shape.is_curve:
            allowed = (bands[0, :, 1:-1] >= limits.rows).all(axis=1)
            allowed &= (np.diff(self._knots[sets], axis=1) > 0).all(axis=1)
            penalties += CURVE_PENALTY
        else:
            allowed = (bands[0] >= limits.rows).all(axis=1)
        if len(rises) == 1 and self.column.has_order:
            penalties += TURN_PENALTY * (rises[0, :, 1:] * rises[0, :, :-1] < 0).sum(axis=1)
        if not (shape.is_curve or steering.direction or steering.required):
            rates = bands[2:] / (bands[1] + 1e-12)
            agreement = (rises * (rates[:, :, 1:] - rates[:, :, :-1])).sum(axis=0)
            against = (agreement < 0) & (gains < limits.gain_against_rates)[:, None]
            penalties += AGAINST_PENALTY * against.sum(axis=1)
            allowed &= ~against.all(axis=1)
        if steering.direction:
            # Finite, so that a required column keeps its best step. That step gets no points later.
            penalties += 1e6 * (steering.direction * rises[0] < 0).any(axis=1)
        return gains, np.where(allowed, penalties * limits.penalty, np.inf)

    def block(self, choice: Choice, outputs: int) -> Block:
        """The choice as a block whose bands have no points yet."""
        column, places = self.column, choice.places
        empty_is_apart = column.width - 1 in choice.apart
        median_band = int(np.searchsorted(places, self._median_rank))
        knots: tuple[float, ...] = ()
        fields: list[dict[str, Any]]
        if choice.is_curve:
            if not empty_is_apart:
                places, median_band = self._with_a_middle_knot(places)
            knots = tuple(self._knots[list(places)].tolist())
            fields = ranges_around(knots)
        elif column.feature.nominal:
            fields = self._groups(places)
        else:
            fields = _ranges([column.cuts[place] for place in places])
        fields += [
            {"low": code, "high": code, "closed": "both"} for code in column.steering.special
        ]
        if empty_is_apart:
            fields.append({"empty": True})
        else:
            fields[median_band]["empty"] = True
        bands = tuple(Band((0.0,) * outputs, **keywords) for keywords in fields)
        return Block(column.feature.name, column.holds, bands, knots)

    def _with_a_middle_knot(self, places: tuple[int, ...]) -> tuple[tuple[int, ...], int]:
        """Add a knot near the median if there is none, since empty cells take that knot's points.

        Returns the places, and the index among them of the knot that is nearest to the median.
        """
        off_centre = np.abs(self._running[0] / self._running[0, -1] - 0.5)
        is_used = np.isin(self._knots, self._knots[list(places)])
        costs = np.where(is_used, np.inf, off_centre + 0.2 * self._shapes[1].penalties)
        middle = int(costs.argmin())
        if (
            off_centre[list(places)].min() > max(0.25, off_centre[middle])
            and len(places) < self._limits.bands
        ):
            places = tuple(sorted((*places, middle)))
        return places, int(off_centre[list(places)].argmin())

    def _groups(self, places: tuple[int, ...]) -> list[dict[str, Any]]:
        """The keywords of the bands of a nominal column that has steps at these places."""
        names, bands = self.column.names, np.searchsorted(places, self._ranks)
        groups: list[dict[str, Any]] = []
        for band in range(len(places) + 1):
            members = tuple(name for name, at in zip(names, bands, strict=False) if at == band)
            other = bool(bands[len(names)] == band)
            unnamed = (
                other and not self.column.has_order and (len(members) > MOST_NAMES or not places)
            )
            groups.append({"categories": () if unnamed else members, "other": other})
        return groups


def _moves(
    places: tuple[int, ...], candidates: int, fewest: int, most: int
) -> Iterator[np.ndarray]:
    """The neighbours of `places`, as arrays of sets: with one added, one moved, and one dropped."""
    shorter = [places[:n] + places[n + 1 :] for n in range(len(places))]
    if len(places) < most:
        yield _with_one_more([places], candidates)
    if places:
        yield _with_one_more(shorter, candidates)
    if len(places) > fewest:
        yield _as_sets(shorter)


def _with_one_more(sets: list[tuple[int, ...]], candidates: int) -> np.ndarray:
    """Each set with each candidate added. One that repeats a place breaks a limit when scored."""
    repeated = np.repeat(_as_sets(sets), candidates, axis=0)
    return np.sort(np.c_[repeated, np.tile(np.arange(candidates), len(sets))], axis=1)


def _as_sets(sets: list[tuple[int, ...]]) -> np.ndarray:
    return np.array(sets, np.intp).reshape(len(sets), -1)


def ranges_around(knots: Sequence[float]) -> list[dict[str, Any]]:
    """The keywords of a band around each knot, in which the card counts the rows nearest to it."""
    middles = (roundest(0.55 * a + 0.45 * b, 0.45 * a + 0.55 * b)[0] for a, b in pairwise(knots))
    return _ranges([Cut(middle, True, 0) for middle in middles])


def _ranges(cuts: list[Cut]) -> list[dict[str, Any]]:
    """The keywords of the bands between these cuts."""
    if not cuts:
        return [{"other": True}]
    return [
        {
            "low": low.value if low else None,
            "high": high.value if high else None,
            "closed": closed_at(low=not low or low.opens, high=bool(high and not high.opens)),
        }
        for low, high in pairwise([None, *cuts, None])
    ]


def _main_effect(effects: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The key that sorts categories: the effect, or the first principal component of several."""
    if len(effects) == 1:
        return effects[0].round(9)
    centred = effects - (effects @ weights / (weights.sum() or 1))[:, None]
    direction = np.linalg.eigh((centred * weights) @ centred.T)[1][:, -1]
    return (direction * np.sign(direction[np.abs(direction).argmax()]) @ centred).round(9)
