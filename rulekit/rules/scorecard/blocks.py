"""The look-ups of a scorecard: a block of bands for one column, or an extra line."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from rulekit.data.values import are_yes_and_no
from rulekit.rules.conditions import Interval, IsEmpty, OneOf
from rulekit.rules.features import UNSEEN, Feature
from rulekit.rules.numbers import number, significant
from rulekit.rules.quoting import quoted
from rulekit.rules.sql.terms import Column, Operand, Term, case

Holds = Literal["numbers", "whole numbers", "0 or 1", "categories", "ordered categories"]
Closed = Literal["left", "right", "both", "neither"]

_AMBIGUOUS = re.compile(
    r'[,"\\\x00-\x1f]|^\s|\s$|\s\s|^(other|any value|empty|or empty|)$', re.IGNORECASE
)


@dataclass(frozen=True)
class Figures:
    """What is known of a band's training rows.

    `portion` is their share of all rows' weight. They have either class `shares` or a `mean`.
    """

    rows: int
    portion: float
    shares: tuple[float, ...] = ()
    mean: float | None = None


@dataclass(frozen=True)
class Band:
    """A range of numbers or some categories, with its points for each of the card's totals.

    `closed` names the bounds that belong to the range. With `empty` the band also takes empty
    cells, and with `other` every value that no band names. A band may be either of those alone.
    """

    points: tuple[float, ...]
    low: float | None = None
    high: float | None = None
    closed: Closed = "left"
    categories: tuple[str, ...] = ()
    other: bool = False
    empty: bool = False
    figures: Figures | None = None

    @property
    def is_range(self) -> bool:
        return self.low is not None or self.high is not None

    @property
    def has_low(self) -> bool:
        return self.closed in ("left", "both")

    @property
    def has_high(self) -> bool:
        return self.closed in ("right", "both")

    @property
    def ends(self) -> tuple[tuple[float, int], tuple[float, int]]:
        """A range's first and last value, as pairs that sort as the values do.

        A 1 beside a bound means just above it, a -1 just below it, and a 0 the bound itself.
        """
        first = (-np.inf, 0) if self.low is None else (self.low, 0 if self.has_low else 1)
        last = (np.inf, 0) if self.high is None else (self.high, 0 if self.has_high else -1)
        return first, last

    def is_code_among(self, bands: Sequence["Band"]) -> bool:
        """Whether this is a single number within another band's range, such as a code of -9."""
        spans = (band.ends for band in bands if band.is_range and band.low != band.high)
        is_single = self.is_range and self.low == self.high
        return is_single and any(first <= self.ends[0] <= last for first, last in spans)

    @property
    def only_empty(self) -> bool:
        return not (self.is_range or self.categories or self.other)


@dataclass(frozen=True)
class Block:
    """The bands of one column. A value that none of them takes gets no points.

    A band of a single number may lie within a range, and then takes that number from it. With
    `knots`, one for each range, the points run in proportion from knot to knot; the ranges then
    only say which rows are counted beside each knot. `mean_points` is that of the training rows.
    The last three fields say what the training rows held, so that the card's words can leave out
    what does not occur. They change no points.
    """

    column: str
    holds: Holds
    bands: tuple[Band, ...]
    knots: tuple[float, ...] = ()
    mean_points: tuple[float, ...] = ()
    never_empty: bool = False
    never_negative: bool = False
    yes_or_no: bool = False

    def as_seen_in(self, values: np.ndarray, feature: Feature) -> "Block":
        """With what these encoded training values show of the column."""
        known = values[~np.isnan(values)]
        amounts = known[~np.isin(known, self.codes)]
        return replace(
            self,
            never_empty=len(known) == len(values),
            never_negative=not feature.nominal and len(amounts) > 0 and bool(amounts.min() >= 0),
            yes_or_no=are_yes_and_no(feature.categories or ()) and UNSEEN not in known,
        )

    def by_category(self, feature: Feature) -> "Block":
        """The same points from a band for each category, so that a row's band is its own value."""
        if feature.positions:
            return self._by_position(feature.positions, feature)
        if not feature.categories:
            return self
        codes = np.array([*feature.codes.values(), UNSEEN, np.nan], dtype=float)
        *named, of_other, of_empty = map(tuple, self.points_of(codes, feature).tolist())
        bands = [
            Band(points, categories=(name,))
            for name, points in zip(feature.codes, named, strict=True)
            if name
        ]
        return replace(self, bands=(*bands, Band(of_other, other=True), Band(of_empty, empty=True)))

    def _by_position(self, names: Sequence[str], feature: Feature) -> "Block":
        """For categories that the card reads as numbers: a band for each, which bears its name."""
        positions = np.array([*range(len(names)), np.nan])
        *named, of_empty = map(tuple, self.points_of(positions, feature).tolist())
        bands = [
            Band(points, position, position, "both", categories=(name,))
            for position, (name, points) in enumerate(zip(names, named, strict=True))
        ]
        return replace(self, bands=(*bands, Band(of_empty, empty=True)), knots=())

    @property
    def points(self) -> np.ndarray:
        """Bands by totals."""
        return np.array([band.points for band in self.bands], dtype=float)

    @property
    def codes(self) -> tuple[float, ...]:
        """The single numbers that lie within a range, and so outside the column's order."""
        return tuple(band.low or 0.0 for band in self.bands if band.is_code_among(self.bands))

    def conditions(self) -> tuple[Interval | OneOf | IsEmpty, ...]:
        return tuple(map(self._condition, self.bands))

    def locate(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        """The position of each encoded value's band, or -1."""
        places, conditions = np.full(len(values), -1, dtype=np.int32), self.conditions()
        for place in reversed(self.precedence()):
            places[conditions[place].holds(values, feature)] = place
        return places

    def points_of(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        """Rows by totals."""
        table = self.points
        points = np.vstack([table, np.zeros(table.shape[1])])[self.locate(values, feature)]
        if self.knots:
            known = ~np.isnan(values)
            points[known, 0] = np.interp(values[known], self.knots, table[: len(self.knots), 0])
        return points

    def sql_points(self, x: Column, feature: Feature, total: int) -> Term:
        points = [_plain(band.points[total]) for band in self.bands]
        if self.knots:
            return self._sql_curve(x, points)
        return self.sql_by_band(x, feature, points, 0)

    def sql_place(self, x: Column, feature: Feature) -> Term:
        return self.sql_by_band(x, feature, range(len(self.bands)), -1)

    def sql_by_band(
        self, x: Column, feature: Feature, values: Sequence[Operand], otherwise: Operand
    ) -> Term:
        conditions = self.conditions()
        branches = [(conditions[p].sql_holds(x, feature), values[p]) for p in self.precedence()]
        return case(*branches, otherwise=otherwise)

    def words(self, place: int) -> str:
        """A band as the card prints it."""
        band = self.bands[place]
        parts = [_category(name) for name in band.categories]
        if band.is_range and not band.categories:
            parts = [self._knot_words(place) if self.knots else self._range_words(band)]
        is_alone = all(other is band or other.only_empty for other in self.bands)
        if band.other and not (self.yes_or_no and parts):
            parts.append("any value" if is_alone and not parts else "other")
        if band.empty:
            parts.append("or empty" if parts else "empty")
        return ", ".join(parts)

    def sentence(self, place: int) -> str:
        return f"{quoted(self.column)} is {self.words(place)}"

    @property
    def situations(self) -> "Block":
        """The same column in bands that describe a row exactly, for the words of its reasons.

        Empty cells get a band of their own, and a curve gets one for each stretch between its
        knots.
        """
        bands = [replace(band, empty=False) for band in self.bands if not band.only_empty]
        if self.knots:
            bands = [Band((), low, high) for low, high in pairwise([None, *self.knots, None])]
        if not any(band.other for band in bands):
            bands.append(Band((), other=True))
        return replace(self, bands=(*bands, Band((), empty=True)), knots=())

    def check(self, feature: Feature) -> None:
        """Raises ValueError unless a block from a file can be applied."""
        named = [name for band in self.bands for name in band.categories]
        spans = sorted(
            (-np.inf if band.low is None else band.low, np.inf if band.high is None else band.high)
            for band in self.bands
            if band.is_range and band.low != band.high
        )
        if not (
            self.bands
            and feature.nominal == self.holds.endswith("categories")
            and all(band.empty or not band.only_empty for band in self.bands)
            and not any(band.is_range and (band.other or band.categories) for band in self.bands)
            and sum(band.empty for band in self.bands) <= 1
            and sum(band.other for band in self.bands) <= 1
            and len(set(named)) == len(named)
            and all(name in feature.codes for name in named)
            and all(before[1] <= after[0] for before, after in pairwise(spans))
        ):
            raise ValueError(f"the bands of {self.column!r} overlap, or do not suit the column")
        if self.knots and not (
            1 < len(self.knots) == len(spans)
            and all(band.is_range for band in self.bands[: len(spans)])
            and all(a < b for a, b in pairwise(self.knots))
        ):
            raise ValueError(f"the knots of {self.column!r} must rise, with a band for each")

    def precedence(self) -> list[int]:
        """The order in which the bands are tried: single numbers first, and `other` last."""
        ranks = [(b.other, not (b.is_range and b.low == b.high)) for b in self.bands]
        return sorted(range(len(ranks)), key=ranks.__getitem__)

    def _condition(self, band: Band) -> Interval | OneOf | IsEmpty:
        if band.only_empty:
            return IsEmpty(self.column)
        if not self.holds.endswith("categories"):
            return Interval(self.column, band.low, band.high, float(band.empty), band.closed)
        if not band.other:
            return OneOf(self.column, band.categories, if_missing=float(band.empty))
        rest = tuple(name for other in self.bands if other is not band for name in other.categories)
        if not rest:
            return IsEmpty(self.column, negated=True)
        return OneOf(self.column, rest, negated=True, if_missing=float(band.empty))

    def _range_words(self, band: Band) -> str:
        low, high = band.low, band.high
        has_low, has_high = band.has_low, band.has_high
        if self.holds == "0 or 1" and low != high:
            return "0" if low is None else "1"
        if low is None:
            # "under 3" reads better as "2 or less", but a round bound such as "under 30" stays.
            if self.holds == "whole numbers" and not has_high and (high or 0) % 5:
                high, has_high = (high or 0) - 1, True
            if self.never_negative and has_high and high == 0:
                return "0"
            return f"{_figure(high)} or less" if has_high else f"under {_figure(high)}"
        if high is None:
            return f"{_figure(low)} or more" if has_low else f"over {_figure(low)}"
        if self.holds == "whole numbers" and band.closed == "left":
            high, has_high = high - 1, True
        if low == high:
            return _figure(low)
        start = _figure(low) if has_low else f"over {_figure(low)}"
        return f"{start} to {_figure(high)}" if has_high else f"{start} to under {_figure(high)}"

    def _knot_words(self, place: int) -> str:
        ends = {0: " or less", len(self.knots) - 1: " or more"}
        if self.never_negative and self.knots[0] == 0:
            del ends[0]
        return f"at {_figure(self.knots[place])}{ends.get(place, '')}"

    def _sql_curve(self, x: Column, points: list[float]) -> Term:
        empty = next(
            (given for given, band in zip(points, self.bands, strict=True) if band.empty), 0
        )
        branches = [(x.is_empty, empty), (x <= self.knots[0], points[0])]
        for (low, start), (high, end) in pairwise(zip(self.knots, points, strict=False)):
            branches.append((x < high, (x - low) / (high - low) * (end - start) + start))
        return case(*branches, otherwise=points[len(self.knots) - 1])


@dataclass(frozen=True)
class ExtraLine:
    """Points for the rows that lie in two bands, each given by its column and its position."""

    bands: tuple[tuple[str, int], tuple[str, int]]
    points: tuple[float, ...]
    figures: Figures | None = None


def closed_at(*, low: bool, high: bool) -> Closed:
    if low:
        return "both" if high else "left"
    return "right" if high else "neither"


def _category(name: str) -> str:
    return json.dumps(name, ensure_ascii=False) if _AMBIGUOUS.search(name) else name


def _figure(value: float | None) -> str:
    """Exact. Years keep their look, and larger whole numbers get separators."""
    value = value or 0.0
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 and value % 1 == 0 else number(value)


def _plain(points: float) -> float:
    """Whole points are written without a decimal point."""
    return int(points) if points % 1 == 0 and abs(points) < 1e6 else points


# Each feature's encoded values, by its name.
Cells = Mapping[str, tuple[np.ndarray, Feature]]


def cells_of(matrix: np.ndarray, features: Sequence[Feature]) -> Cells:
    return {feature.name: (matrix[:, place], feature) for place, feature in enumerate(features)}


@dataclass(frozen=True)
class LookUps:
    """A card's points, apart from what their total means: its blocks, then its extra lines."""

    blocks: tuple[Block, ...] = ()
    extra_lines: tuple[ExtraLine, ...] = ()

    def __iter__(self) -> Iterator[Block | ExtraLine]:
        return iter((*self.blocks, *self.extra_lines))

    def joined_bands(self, line: ExtraLine) -> list[tuple[Block, int]]:
        blocks = {block.column: block for block in self.blocks}
        return [(blocks[column], place) for column, place in line.bands]

    def line_words(self, line: ExtraLine) -> str:
        return " AND ".join(block.sentence(place) for block, place in self.joined_bands(line))

    def holds(self, line: ExtraLine, cells: Cells) -> np.ndarray:
        first, second = (b.locate(*cells[b.column]) == p for b, p in self.joined_bands(line))
        return first & second

    def points(self, cells: Cells) -> Iterator[np.ndarray]:
        """For each block and then each extra line, its points: rows by totals."""
        for block in self.blocks:
            yield block.points_of(*cells[block.column])
        for line in self.extra_lines:
            yield np.outer(self.holds(line, cells), line.points)

    def totals(self, cells: Cells, rows: int, width: int = 1) -> np.ndarray:
        totals = np.zeros((rows, width))
        for points in self.points(cells):
            totals += points
        return totals

    def reach(self) -> tuple[float, float]:
        """A lower and an upper bound on the total of any row."""
        options = [block.points for block in self.blocks]
        options += [np.array([*line.points, 0]) for line in self.extra_lines]
        return sum(points.min() for points in options), sum(points.max() for points in options)

    def reachable_totals(self, most: int) -> np.ndarray | None:
        """Every sum of one band from each block, with or without each extra line.

        None if there are more than `most` of them.
        """
        totals = np.zeros(1)
        for look_up in self:
            options = (
                look_up.points[:, 0]
                if isinstance(look_up, Block)
                else np.array([look_up.points[0], 0])
            )
            if len(totals := np.unique(np.add.outer(totals, options).round(9))) > most:
                return None
        return totals

    @property
    def are_whole(self) -> bool:
        has_curves = any(block.knots for block in self.blocks)
        return not has_curves and not any((np.array(look_up.points) % 1).any() for look_up in self)

    def with_points(self, points: Sequence[np.ndarray]) -> "LookUps":
        """`points` has, for each look-up, bands by totals. An extra line has one band."""
        tables = [list(map(tuple, table.tolist())) for table in points]
        blocks = []
        for block, table in zip(self.blocks, tables, strict=False):
            pairs = zip(block.bands, table, strict=True)
            bands = tuple(replace(band, points=given) for band, given in pairs)
            blocks.append(replace(block, bands=bands))
        lines = [
            replace(line, points=table[0])
            for line, table in zip(self.extra_lines, tables[len(self.blocks) :], strict=True)
        ]
        return LookUps(tuple(blocks), tuple(lines))

    def counted(
        self, cells: Cells, y: np.ndarray, classes: int, weights: np.ndarray, rows: np.ndarray
    ) -> "LookUps":
        """With each band's `Figures` on these rows. `rows` says how often each one counts."""

        def of_block(block: Block) -> Block:
            places = block.locate(*cells[block.column])
            each = figures_of(places, len(block.bands), y, classes, weights, rows)
            bands = (replace(b, figures=found) for b, found in zip(block.bands, each, strict=True))
            means = weights @ block.points_of(*cells[block.column]) / weights.sum()
            return replace(
                block, bands=tuple(bands), mean_points=tuple(significant(m, 8) for m in means)
            )

        def of_line(line: ExtraLine) -> ExtraLine:
            places = np.where(self.holds(line, cells), 0, -1)
            return replace(line, figures=figures_of(places, 1, y, classes, weights, rows)[0])

        return LookUps(tuple(map(of_block, self.blocks)), tuple(map(of_line, self.extra_lines)))


def figures_of(
    places: np.ndarray,
    groups: int,
    y: np.ndarray,
    classes: int,
    weights: np.ndarray,
    rows: np.ndarray,
) -> list[Figures]:
    """The `Figures` of each group. `places` has each row's group, or -1 for none.

    `y` holds the classes' positions, or numbers if `classes` is 0.
    """
    places = places.astype(np.intp) + 1
    sizes = np.bincount(places, weights, groups + 1)[1:]
    counts = np.bincount(places, rows, groups + 1)[1:]
    if classes:
        sums = np.bincount(places * classes + y, weights, (groups + 1) * classes)[classes:]
    else:
        sums = np.bincount(places, weights * y, groups + 1)[1:]
    # Cut short, since the last digits of a sum depend on the order of the rows.
    exact = sums.reshape(groups, -1) / np.where(sizes > 0, sizes, 1)[:, None]
    means = [[significant(value, 10) for value in row] for row in exact.tolist()]
    portions = [significant(min(size / weights.sum(), 1), 10) for size in sizes.tolist()]
    return [
        Figures(round(count), portion, tuple(averages))
        if classes
        else Figures(round(count), portion, mean=averages[0] if portion else None)
        for count, portion, averages in zip(counts.tolist(), portions, means, strict=True)
    ]
