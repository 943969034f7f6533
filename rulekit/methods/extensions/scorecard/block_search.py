"""The best bands, or knots, for one column beside the rest of the card."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rulekit.methods.binning import Cut, roundest
from rulekit.methods.extensions.scorecard.problem import BinnedColumn
from rulekit.rules.scorecard.blocks import Band, Block

# In units of the `penalty` of the limits.
COLUMN_PENALTY = 1.3
STEP_PENALTY = 0.3
TURN_PENALTY = 3.0  # for each change of direction
AGAINST_PENALTY = 1.0  # for each step of the points that the bands' own rates take the other way
DIGIT_PENALTY = 1.5  # for each digit of a cut that is finer than a quarter of the column's spread
NAME_PENALTY = 0.03  # for each category that has to be named
CURVE_PENALTY = 1.0
MOST_MOVES = 8
# The band that takes other categories names its own only up to this many.
MOST_NAMES = 6
_RIDGE = 1e-4


@dataclass(frozen=True)
class Limits:
    """`penalty` is the unit of all penalties, in nats.

    A block may run against its own rates only if it gains `gain_against_rates`.
    """

    blocks: int
    bands: int
    rows: float  # the fewest in a band
    penalty: float
    curves: bool
    gain_against_rates: float


class Choice(NamedTuple):
    """`places` are those of its steps or knots. `apart` are the bins that get a band each."""

    search: "BlockSearch"
    is_curve: bool
    places: tuple[int, ...]
    apart: tuple[int, ...]
    regressors: np.ndarray  # bins by regressors
    net_gain: float
    penalty: float


class Shape(NamedTuple):
    """Steps or knots to choose from, in their order. Arrays count the rows below each."""

    is_curve: bool
    regressors: np.ndarray  # bins by candidates
    penalties: np.ndarray
    edges: np.ndarray  # each candidate's place in the running sums


class BlockSearch:
    """Local search: add, move or drop one step while that pays."""

    def __init__(
        self,
        column: BinnedColumn,
        limits: Limits,
        counts: np.ndarray,
        weights: np.ndarray,
        targets: np.ndarray,
        effects: np.ndarray,
    ) -> None:
        """The arrays are by bin: its rows, their weight, their targets and the teacher's effect."""
        self.column, self._limits, size = column, limits, column.size
        in_line = np.arange(size)
        if column.feature.nominal and (column.has_order or counts[size - 1] < limits.rows):
            in_line = in_line[:-1]
        if not column.has_order:
            in_line = in_line[
                np.argsort(_main_effect(effects[:, in_line], weights[in_line]), kind="stable")
            ]
        sums = np.vstack([counts, weights, targets])[:, in_line].cumsum(axis=1)
        self._running = np.pad(sums, [(0, 0), (1, 0)])
        # A bin that is not in line goes with the median, unless it gets a band of its own.
        self._home = int(sums[0].searchsorted(sums[0, -1] / 2))
        self._ranks = np.full(column.width, self._home)
        self._ranks[in_line] = np.arange(len(in_line))
        self._special = tuple(range(size, column.width - 1))
        self._empty = (column.width - 1,) * bool(
            limits.rows <= counts[-1] <= counts.sum() - limits.rows
        )
        edges = np.arange(1, len(in_line))
        digits = np.array([cut.digits for cut in column.cuts] or np.zeros(len(edges)))
        penalties = STEP_PENALTY + DIGIT_PENALTY * np.maximum(digits - np.log10(4), 0)
        if not column.has_order:
            penalties += NAME_PENALTY * np.maximum(np.minimum(edges, len(in_line) - edges) - 3, 0)
        self._shapes = [Shape(False, 1.0 * (self._ranks[:, None] >= edges), penalties, edges)]
        steering = column.steering
        if limits.curves and len(column.cuts) > 3 and not (steering.cuts or steering.special):
            self._shapes.append(self._curve(penalties))

    @property
    def steps(self) -> np.ndarray:
        """Bins by all steps, among them that of the empty cells."""
        return np.c_[
            self._shapes[0].regressors, np.eye(self.column.width)[:, -1] * bool(self._empty)
        ]

    def best(self, gram: np.ndarray, pull: np.ndarray, start: Choice | None) -> Choice | None:
        """None unless a block pays. `gram` and `pull` are by bin, less what other blocks fit."""
        found = []
        for shape in self._shapes:
            places = start.places if start and start.is_curve == shape.is_curve else ()
            found.append(self._improved(shape, gram, pull, places))
        choice = max(found, key=lambda own: own.net_gain)
        if not choice.regressors.size:
            return None
        return choice if choice.net_gain > 0 or self.column.steering.forced else None

    def _curve(self, penalties: np.ndarray) -> Shape:
        """The difference of two regressors min(x, knot) is the ramp between their knots."""
        column, (low, high) = self.column, self.column.ends
        self._knots = np.array([low, *(cut.value for cut in column.cuts), high])
        values = np.array(column.means)[self._ranks]
        regressors = (np.minimum(values[:, None], self._knots) - low) / (high - low) * 10
        edges = np.arange(len(self._knots))
        return Shape(True, regressors, np.r_[STEP_PENALTY, penalties, STEP_PENALTY], edges)

    def _improved(
        self, shape: Shape, gram: np.ndarray, pull: np.ndarray, places: tuple[int, ...]
    ) -> Choice:
        apart, candidates = self._special + self._empty, np.arange(len(shape.edges))
        flags = np.eye(self.column.width)
        every = np.c_[shape.regressors, flags[:, apart]]
        gram, pull = every.T @ gram @ every, pull @ every

        def scored(sets: np.ndarray, own: int = len(apart)) -> tuple[float, float, tuple[int, ...]]:
            gains, penalties = self._scores(shape, gram, pull, sets, own)
            best = (gains - penalties).astype(np.float32).argmax()
            return gains[best] - penalties[best], penalties[best], tuple(sets[best].tolist())

        def with_one_more(rests: list[tuple[int, ...]]) -> np.ndarray:
            kept = np.repeat(np.array(rests, np.intp).reshape(len(rests), -1), len(candidates), 0)
            return np.sort(np.c_[kept, np.tile(candidates, len(rests))], axis=1)

        fewest = 2 if shape.is_curve else int(self.column.steering.required and len(candidates) > 0)
        most = self._limits.bands - (not shape.is_curve)
        if self.column.steering.cuts:
            places = tuple(candidates.tolist())
        elif shape.is_curve and not places:
            places = 0, len(candidates) - 1
        best = scored(np.array([places], np.intp))
        if len(places) < fewest:
            best = scored(with_one_more([()]))
        for _ in range(MOST_MOVES if len(candidates) and not self.column.steering.cuts else 0):
            places = best[2]
            rests = [places[:n] + places[n + 1 :] for n in range(len(places))]
            moves = [with_one_more([places])] if len(places) < most else []
            moves += [with_one_more(rests)] if places else []
            moves += (
                [np.array(rests, np.intp).reshape(len(rests), -1)] if len(places) > fewest else []
            )
            better = next((own for own in map(scored, moves) if own[0] > best[0] + 1e-6), None)
            if better is None:
                break
            best = better
        if (
            self._empty
            and (plain := scored(np.array([best[2]], np.intp), len(apart) - 1))[0] >= best[0]
        ):
            best, apart = plain, apart[:-1]
        chosen = shape.regressors[:, best[2]]
        regressors = np.c_[np.diff(chosen, axis=1) if shape.is_curve else chosen, flags[:, apart]]
        return Choice(self, shape.is_curve, best[2], apart, regressors, *best[:2])

    def _scores(
        self, shape: Shape, gram: np.ndarray, pull: np.ndarray, sets: np.ndarray, apart: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gain and the penalty of each set of places, with the first so many bins apart."""
        limits, steering, (count, size) = self._limits, self.column.steering, sets.shape
        places = np.empty((count, size + apart), np.intp)
        places[:, :size], places[:, size:] = sets, len(shape.edges) + np.arange(apart)
        gram, pull = gram[:, places[:, :, None], places[:, None, :]], pull[:, places, None]
        if shape.is_curve:
            ramps = np.eye(size + apart)[1:]
            ramps[: size - 1] -= np.eye(size - 1, size + apart)
            gram, pull = ramps @ gram @ ramps.T, ramps @ pull
        coefficients = np.linalg.solve(gram + _RIDGE * np.eye(pull.shape[2]), pull)
        gains = (coefficients * pull).sum(axis=(0, 2, 3)) / 2
        penalties = COLUMN_PENALTY + STEP_PENALTY * apart + shape.penalties[sets].sum(axis=1)
        if not size or steering.cuts:
            return gains, penalties * limits.penalty

        edges = np.empty((count, size + 2), np.intp)
        edges[:, 0], edges[:, 1:-1], edges[:, -1] = 0, shape.edges[sets], -1
        running = self._running[:, edges]
        bands = running[:, :, 1:] - running[:, :, :-1]
        rises = coefficients[:, :, : size - shape.is_curve, 0]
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
            against = ((rises * (rates[:, :, 1:] - rates[:, :, :-1])).sum(axis=0) < 0) & (
                gains < limits.gain_against_rates
            )[:, None]
            penalties += AGAINST_PENALTY * against.sum(axis=1)
            allowed &= ~against.all(axis=1)
        if steering.direction:
            # A required column keeps its best step, to which the fit will then give no points.
            penalties += 1e6 * (steering.direction * rises[0] < 0).any(axis=1)
        return gains, np.where(allowed, penalties * limits.penalty, np.inf)

    def block(self, choice: Choice, outputs: int) -> Block:
        """The choice as bands, all without points."""
        column, nothing = self.column, (0.0,) * outputs
        has_own = column.width - 1 in choice.apart
        places, home = choice.places, int(np.searchsorted(choice.places, self._home))
        if choice.is_curve and not has_own:
            places, home = self._with_a_middle_knot(places)
        knots = tuple(self._knots[list(places)].tolist()) if choice.is_curve else ()
        fields: list[dict[str, Any]]
        if knots:
            fields = ranges_around(knots)
        elif column.feature.nominal:
            fields = self._groups(choice.places)
        else:
            fields = _ranges([column.cuts[place] for place in choice.places])
        if not has_own:
            fields[home]["empty"] = True
        fields += [
            {"low": code, "high": code, "closed": "both"} for code in column.steering.special
        ]
        fields += [{"empty": True}] * has_own
        bands = tuple(Band(nothing, **own) for own in fields)
        return Block(column.feature.name, column.holds, bands, knots)

    def _with_a_middle_knot(self, places: tuple[int, ...]) -> tuple[tuple[int, ...], int]:
        """A curve needs one, to take the empty cells. Returns the places, and that knot's."""
        off_centre = np.abs(self._running[0] / self._running[0, -1] - 0.5)
        is_new = ~np.isin(self._knots, self._knots[list(places)])
        middle = int((off_centre + 0.2 * self._shapes[1].penalties + 9 * ~is_new).argmin())
        if (
            off_centre[list(places)].min() > max(0.25, off_centre[middle])
            and len(places) < self._limits.bands
        ):
            places = tuple(sorted((*places, middle)))
        return places, int(off_centre[list(places)].argmin())

    def _groups(self, places: tuple[int, ...]) -> list[dict[str, Any]]:
        names, bands = self.column.names, np.searchsorted(places, self._ranks)
        groups: list[dict[str, Any]] = []
        for band in range(len(places) + 1):
            own = tuple(name for name, at in zip(names, bands, strict=False) if at == band)
            other = bool(bands[len(names)] == band)
            unnamed = other and not self.column.has_order and (len(own) > MOST_NAMES or not places)
            groups.append({"categories": () if unnamed else own, "other": other})
        return groups


def ranges_around(knots: Sequence[float]) -> list[dict[str, Any]]:
    """The fields of the bands that count the rows nearest to each knot."""
    middles = (roundest(0.55 * a + 0.45 * b, 0.45 * a + 0.55 * b)[0] for a, b in pairwise(knots))
    return _ranges([Cut(middle, True, 0) for middle in middles])


def _ranges(cuts: list[Cut]) -> list[dict[str, Any]]:
    """The fields of the bands between these cuts."""
    ranges: list[dict[str, Any]] = []
    for low, high in pairwise([None, *cuts, None]):
        left, right = not low or low.opens, bool(high and not high.opens)
        closed = ("both" if right else "left") if left else ("right" if right else "neither")
        ranges.append({"low": low and low.value, "high": high and high.value, "closed": closed})
    return ranges if cuts else [{"other": True}]


def _main_effect(effects: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of several outputs, the direction in which the categories differ most."""
    if len(effects) == 1:
        return effects[0].round(9)
    centred = effects - (effects @ weights / (weights.sum() or 1))[:, None]
    direction = np.linalg.eigh((centred * weights) @ centred.T)[1][:, -1]
    return (direction * np.sign(direction[np.abs(direction).argmax()]) @ centred).round(9)
