"""The classifier and the regressor, which differ only in their result sets."""

import math
import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import ndtri_exp

from rulekit.errors import InputError, suggest
from rulekit.methods.base import RuleClassifier, RuleRegressor, TableEstimator
from rulekit.methods.fitted_vote import Vote, with_vote
from rulekit.methods.parameters import converted
from rulekit.methods.restrictions.coverage import Conjunction, Premise, SetTable, padded
from rulekit.methods.training import Training
from rulekit.rules import Feature, Forecast, FuzzySet, Is, Reasoning, Rule, RuleSet
from rulekit.rules.combinations import Votes
from rulekit.rules.conditions.fuzzy import set_names
from rulekit.rules.numbers import number, round_to_scale, significant
from rulekit.rules.rule import TIE, only

# The step from one order to the next, as in Apriori. Both stages of the search take it.
# A combination is a row of rising numbers, and an array of them is in lexicographic order.


PAIRS_AT_ONCE = 1 << 16

Linked = Callable[[np.ndarray, np.ndarray], np.ndarray]


def next_order(
    parts: np.ndarray, group: np.ndarray, limit: int, linked: Linked | None = None
) -> np.ndarray | None:
    """The combinations that are one longer and have all their parts among `parts`.

    Two members may meet if they differ in `group`, which never falls from one member to the
    next, and are `linked`. None if there are more than `limit`.
    """
    order = parts.shape[1]
    known = _Lookup(parts)
    found, count = [np.empty((0, order + 1), dtype=parts.dtype)], 0
    for first, second in _sibling_pairs(parts, group):
        joined = np.column_stack([parts[first], parts[second, -1]])
        if linked and order == 1:  # later, every two members have already met in some part
            joined = joined[linked(joined[:, 0], joined[:, 1])]
        for dropped in range(order - 1):
            joined = joined[known.holds(np.delete(joined, dropped, axis=1))]
        count += len(joined)
        if count > limit:
            return None
        found.append(joined)
    return np.concatenate(found)


def _sibling_pairs(parts: np.ndarray, group: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Positions of every two parts that differ only in their last member's group, in batches."""
    # Stepping over a group, not filtering it, keeps a column of many categories from going square.
    next_group = _run_ends(np.column_stack([parts[:, :-1], group[parts[:, -1]]]))
    later = _run_ends(parts[:, :-1]) - next_group
    batch = later.cumsum() // PAIRS_AT_ONCE
    for firsts in np.split(np.arange(len(parts)), np.flatnonzero(np.diff(batch)) + 1):
        counts = later[firsts]
        first = np.repeat(firsts, counts)
        steps = np.arange(len(first)) - np.repeat(counts.cumsum() - counts, counts)
        yield first, next_group[first] + steps


def _run_ends(rows: np.ndarray) -> np.ndarray:
    """For each row, the position after the last of the equal rows that follow it."""
    run = np.zeros(len(rows), dtype=np.intp)
    run[1:] = (rows[1:] != rows[:-1]).any(axis=1).cumsum()
    return np.searchsorted(run, run, side="right")


class _Lookup:
    """Membership of rows. Ranking one column at a time keeps a key of any order within 64 bits."""

    def __init__(self, parts: np.ndarray) -> None:
        self._base = int(parts.max(initial=0)) + 1
        self._keys = []
        rank = np.zeros(len(parts), dtype=np.int64)
        for members in parts.T:
            keys, rank = np.unique(rank * self._base + members, return_inverse=True)
            self._keys.append(keys)

    def holds(self, rows: np.ndarray) -> np.ndarray:
        found = np.ones(len(rows), dtype=bool)
        rank = np.zeros(len(rows), dtype=np.int64)
        for keys, members in zip(self._keys, rows.T, strict=True):
            wanted = rank * self._base + members
            rank = np.searchsorted(keys, wanted)
            found &= keys.take(rank, mode="clip") == wanted
        return found


# When a rule is significant, and when no restriction of it can be.
# The paper's equations 3 and 4, for any prior of the result set; the paper's is 1/r. They are
# written in rows: `covered` is p·rep, and `hits` is p·rep·eff.


# The normal approximation needs more expected hits than this.
EXPECTED_HITS = 5
# Sums this near a bound are equal to it, so that the order of the rows decides nothing.
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Thresholds:
    """The test for one result set, which holds a row by chance with probability `prior`."""

    rows: int
    prior: float
    z: float
    min_certainty: float = 0.0
    min_representativeness: float | None = None

    @property
    def min_covered(self) -> float:
        """p·c1."""
        if self.min_representativeness is None:
            return EXPECTED_HITS / self.prior
        return self.min_representativeness * self.rows

    def min_hits(self, covered: np.ndarray | float) -> np.ndarray:
        """p·rep·c2(rep), from eq. 3."""
        by_chance = self.z * np.sqrt(self.prior * (1 - self.prior) * covered)
        floor = self.min_certainty * (1 - self.prior) * covered
        return self.prior * covered + np.maximum(by_chance, floor)

    def representative(self, covered: np.ndarray) -> np.ndarray:
        return covered > self.min_covered + TOLERANCE

    def tolerable(self, covered: np.ndarray, hits: np.ndarray) -> np.ndarray:
        return self.representative(covered) & (hits > self.min_hits(covered) + TOLERANCE)

    def hopeless(self, hits: np.ndarray) -> np.ndarray:
        """Eq. 4: too few hits for the smallest rule allowed, and a restriction gains none."""
        return hits < self.min_hits(self.min_covered) - TOLERANCE

    def worth_joining(self, covered: np.ndarray, hits: np.ndarray) -> np.ndarray:
        """eff >= c2(1): effective enough, if only it covered every row."""
        return hits >= covered * self.min_hits(self.rows) / self.rows - TOLERANCE

    def excess(self, covered: np.ndarray, hits: np.ndarray) -> np.ndarray:
        """The test statistic, up to a factor that all rules of the result set share."""
        return (hits - self.prior * covered) / np.sqrt(covered)


def critical_z(alpha: float, tests: int = 1) -> float:
    """The one-sided normal quantile for alpha / tests, which may be too small for a float."""
    return float(-ndtri_exp(math.log(alpha) - math.log(tests)))


def count_conjunctions(sets_per_feature: Iterable[int], max_order: int) -> int:
    """How many conjunctions have 1 to `max_order` sets, each of another feature."""
    by_order = [1] + [0] * max_order
    for sets in sets_per_feature:
        for order in range(max_order, 0, -1):
            by_order[order] += by_order[order - 1] * sets
    return sum(by_order[1:])


# The search for one result set: conjunctions by order (section 2.1), then unions (2.2).


@dataclass(frozen=True)
class Limits:
    max_order: int
    max_disjuncts: int
    max_pool: int
    max_candidates: int
    max_rules: int


class Step(NamedTuple):
    """One order of one stage. `limit` names the parameter that ended the stage there, if any."""

    stage: str
    order: int
    candidates: int
    rules: int
    limit: str = ""


class Search:
    """`run` fills `premises` (shortest first, then most significant) and `steps`."""

    def __init__(
        self, table: SetTable, membership: np.ndarray, thresholds: Thresholds, limits: Limits
    ) -> None:
        self.premises: list[Premise] = []
        self.steps: list[Step] = []
        self._table, self.thresholds, self._limits = table, thresholds, limits
        self._tally = np.column_stack([np.ones(len(membership)), membership])
        self._pool: list[tuple[float, Conjunction]] = []

    def run(self) -> None:
        self._restrict()
        if len(self._pool) > 1 and self.steps[-1].limit != "max_rules":
            self._unite([conjunction for _, conjunction in self._pool])

    def _restrict(self) -> None:
        test, column = self.thresholds, self._table.column
        candidates = np.arange(len(column), dtype=np.int32)[:, None]
        covered, hits = self._table.single_sums(self._tally).T
        while True:
            tolerable = test.tolerable(covered, hits)
            kept = self._keep("and", candidates, tolerable, covered, hits)
            self.premises += [(tuple(sets),) for sets in kept]
            undecided, hopeless = test.representative(covered) & ~tolerable, test.hopeless(hits)
            pooled = undecided & hopeless & test.worth_joining(covered, hits)
            self._add_to_pool(candidates[pooled], hits[pooled] / covered[pooled])
            if candidates.shape[1] == self._limits.max_order or self.steps[-1].limit:
                return
            parts = candidates[undecided & ~hopeless]
            candidates = self._next("and", parts, column)
            if not len(candidates):
                return
            covered, hits = self._table.conjunction_sums(candidates, self._tally).T

    def _unite(self, pool: list[Conjunction]) -> None:
        sets = padded([(member,) for member in pool])[:, 0]
        # Two single sets are linked by their feature, and longer conjunctions by a shared set.
        single = np.array([len(member) == 1 for member in pool])
        links = np.where(single[:, None], -1 - self._table.column[sets], sets)

        def linked(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            return (links[a][:, :, None] == links[b][:, None, :]).any(axis=(1, 2))

        parts = np.arange(len(pool), dtype=np.int32)[:, None]
        while parts.shape[1] < self._limits.max_disjuncts:
            candidates = self._next("or", parts, np.arange(len(pool)), linked)
            if not len(candidates):
                return
            covered, hits = self._table.union_sums(pool, candidates, self._tally).T
            tolerable = self.thresholds.tolerable(covered, hits)
            kept = self._keep("or", candidates, tolerable, covered, hits)
            self.premises += [tuple(sorted(pool[member] for member in union)) for union in kept]
            if self.steps[-1].limit:
                return
            parts = candidates[~tolerable]

    def _next(
        self, stage: str, parts: np.ndarray, group: np.ndarray, linked: Linked | None = None
    ) -> np.ndarray:
        """The candidates of the next order, or none if there are too many."""
        candidates = next_order(parts, group, self._limits.max_candidates, linked)
        if candidates is None:
            self.steps.append(Step(stage, parts.shape[1] + 1, 0, 0, "max_candidates"))
            return parts[:0]
        return candidates

    def _keep(
        self,
        stage: str,
        candidates: np.ndarray,
        tolerable: np.ndarray,
        covered: np.ndarray,
        hits: np.ndarray,
    ) -> list[list[int]]:
        """Record a step, and return as many of its tolerable candidates as there is room for."""
        room = self._limits.max_rules - len(self.premises)
        excess = self.thresholds.excess(covered[tolerable], hits[tolerable])
        kept = candidates[tolerable][_highest(excess, room)]
        limit = "max_rules" if len(excess) > room else ""
        self.steps.append(Step(stage, candidates.shape[1], len(candidates), len(kept), limit))
        return kept.tolist()

    def _add_to_pool(self, conjunctions: np.ndarray, effectiveness: np.ndarray) -> None:
        size = self._limits.max_pool
        best = _highest(effectiveness, size)
        pool = self._pool + [(effectiveness[i], tuple(conjunctions[i].tolist())) for i in best]
        self._pool = [pool[i] for i in _highest(np.array([value for value, _ in pool]), size)]


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    """Positions of the highest values. Of those that differ only by float noise, the first wins."""
    return np.argsort(-values.round(9), kind="stable")[:count]


# What a fit tells its user. The texts hold no counts from the data, so that folds agree.


# The min_representativeness that is advised where the default allows no rule.
SMALL_SHARE = 0.05


def limit_notices(steps: Iterable[Step], limits: Limits) -> list[str]:
    return list(dict.fromkeys(_limit_notice(step, limits) for step in steps if step.limit))


def _limit_notice(step: Step, limits: Limits) -> str:
    if step.limit == "max_rules":
        return (
            f"the search stopped at max_rules={limits.max_rules} for one outcome, and kept the "
            "shortest and most significant rules; set correction=bonferroni, lower alpha or "
            "raise max_rules."
        )
    parts, remedy = (
        ("conditions", "use fewer columns, lower n_sets or max_order")
        if step.stage == "and"
        else ("alternatives", "lower max_pool or max_disjuncts")
    )
    return (
        f"the search stopped before rules of {step.order} {parts}, which have more than "
        f"max_candidates={limits.max_candidates} candidates, and kept the rules found so far; "
        f"{remedy}, or raise max_candidates."
    )


def no_rule_notice(fallback: str, remedies: list[str]) -> str:
    remedy = ", or ".join(remedies) or "raise alpha, lower n_sets or add rows"
    return f"no rule is significant, so every answer is {fallback}; {remedy}."


# A column's fuzzy sets: borders cut it into intervals, and each interval gets a shape.


class Shape(NamedTuple):
    core: float  # the flat top's share of the interval
    edge: float  # the degree on the interval's borders


TRIANGLE = Shape(0.0, 0.5)


def quantile_borders(values: np.ndarray, n_sets: int) -> list[float]:
    """Middles of the gaps that share the rows out most evenly; the lower gap on a tie."""
    distinct, counts = np.unique(values, return_counts=True)
    gaps = np.arange(len(distinct) - 1)
    if len(distinct) > n_sets:
        # Whole numbers, so that a tie is exact.
        below = counts.cumsum()[:-1] * n_sets
        gaps = np.unique([np.abs(below - i * len(values)).argmin() for i in range(1, n_sets)])
    return (distinct[gaps] / 2 + distinct[gaps + 1] / 2).tolist()


def with_ends(borders: Sequence[float], values: np.ndarray) -> list[float]:
    """The borders between the extremes. An outer interval without rows is as wide as the next."""
    low, high = float(values.min()), float(values.max())
    ends = [low, *borders, high]
    if borders and low >= borders[0]:
        ends[0] = borders[0] - (ends[2] - borders[0])
    if borders and high <= borders[-1]:
        ends[-1] = borders[-1] + (borders[-1] - ends[-3])
    return ends


def fuzzy_sets(name: str, ends: Sequence[float], shape: Shape) -> list[FuzzySet]:
    """One set for each interval. The first stays at 1 downwards, and the last upwards."""
    labels = set_names(len(ends) - 1)
    sets = []
    for label, (low, high) in zip(labels, pairwise(ends), strict=True):
        rise, fall = _slopes(low, high, shape)
        first, last = label == labels[0], label == labels[-1]
        sets.append(FuzzySet(name, label, None if first else rise, None if last else fall))
    return sets


def true_to_their_names(
    sets: Sequence[FuzzySet], ends: Sequence[float], values: np.ndarray
) -> list[FuzzySet]:
    """A column's sets, narrowed where it is skewed. Those of a column of two values name them.

    A set is as wide as its interval, so the outer set of a skewed column holds in part on every
    row: a count of 0 would be "high" to a degree of almost 0.5. Here a set is 0 beyond the
    intervals next to its own, and an outer set is 1 on the furthest tenth of its rows.
    """
    if len(distinct := np.unique(values)) == 2:
        return [replace(s, label=number(x)) for s, x in zip(sets, distinct, strict=True)]
    lowest = np.quantile(values[values <= ends[1]], 0.1, method="lower")
    highest = np.quantile(values[values >= ends[-2]], 0.9, method="higher")
    narrowed = []
    for place, fuzzy in enumerate(sets):
        rise, fall = fuzzy.rise, fuzzy.fall
        if rise:
            top = rise[1] if fall else min(rise[1], highest)
            rise = _slope_within(rise, max(rise[0], ends[place - 1]), top)
        if fall:
            top = fall[0] if rise else max(fall[0], lowest)
            fall = _slope_within(fall, top, min(fall[1], ends[place + 2]))
        narrowed.append(replace(fuzzy, rise=rise, fall=fall))
    return narrowed


def _slope_within(slope: tuple[float, float], start: float, end: float) -> tuple[float, float]:
    """`slope`, with those of its corners moved and rounded that differ from `start` and `end`."""
    low, high = (
        old if new == old else round_to_scale(new, end - start)
        for old, new in zip(slope, (start, end), strict=True)
    )
    return (low, high) if low < high else slope


def _slopes(
    low: float, high: float, shape: Shape
) -> tuple[tuple[float, float], tuple[float, float]]:
    middle, half_width = low / 2 + high / 2, high / 2 - low / 2
    top = half_width * shape.core
    slope = half_width * (1 - shape.core) / (1 - shape.edge)
    # The interval sets the precision, not the column's range, which one outlier can stretch.
    start, top_start, top_end, end = (
        round_to_scale(middle + offset, min(slope, high - low))
        for offset in (-top - slope, -top, top, top + slope)
    )
    # Between neighbouring floats a slope would have no length.
    start = min(start, math.nextafter(top_start, -math.inf))
    end = max(end, math.nextafter(top_end, math.inf))
    return (start, top_start), (top_end, end)


# The measures and the votes of found rules on the training rows.


@dataclass(frozen=True)
class Found:
    """Rules whose sets may still change. `memberships` is result sets by rows."""

    table: SetTable
    memberships: np.ndarray
    premises: np.ndarray
    outcomes: np.ndarray

    def subset(self, chosen: np.ndarray) -> "Found":
        return Found(self.table, self.memberships, self.premises[chosen], self.outcomes[chosen])

    def covered(self) -> np.ndarray:
        """Each rule's summed degree."""
        covered = np.zeros(len(self.outcomes))
        for _, degrees in self.table.premise_degrees(self.premises):
            covered += degrees.sum(axis=1)
        return covered

    def measures(self) -> tuple[np.ndarray, np.ndarray]:
        """Each rule's representativeness and effectiveness, rounded as they are printed."""
        covered, hits = np.zeros((2, len(self.outcomes)))
        for rows, degrees in self.table.premise_degrees(self.premises):
            covered += degrees.sum(axis=1)
            hits += self.table.conjoin(degrees, self.memberships[self.outcomes, rows]).sum(axis=1)
        effectiveness = np.divide(hits, covered, out=np.zeros_like(hits), where=covered > 0)
        return _rounded(covered / self.memberships.shape[1]), _rounded(effectiveness)

    def votes(self) -> Votes:
        outcomes, rows = self.memberships.shape
        weights = np.zeros((len(self.outcomes), outcomes))
        weights[np.arange(len(weights)), self.outcomes] = self.measures()[1]
        votes = Votes(np.empty((rows, outcomes)), np.empty(rows))
        for block, degrees in self.table.premise_degrees(self.premises):
            votes.scores[block] = degrees.T @ weights
            votes.top_degree[block] = degrees.max(axis=0, initial=0.0)
        return votes

    def top_degree(self, rows: np.ndarray) -> np.ndarray:
        top = np.empty(len(rows))
        for block, degrees in self.table.premise_degrees(self.premises, rows):
            top[block] = degrees.max(axis=0, initial=0.0)
        return top

    def rules(self) -> list[Rule]:
        consequents = {k: only(k, len(self.memberships)) for k in set(self.outcomes.tolist())}
        conditions = self.table.conditions
        columns = (self.premises, self.outcomes, *self.measures())
        return [
            Rule(
                tuple(tuple(conditions[number] for number in part) for part in _unpadded(premise)),
                consequents[outcome],
                effectiveness,
                {"representativeness": representativeness, "effectiveness": effectiveness},
            )
            for premise, outcome, representativeness, effectiveness in zip(
                *(column.tolist() for column in columns), strict=True
            )
        ]


def gathered(
    table: SetTable, memberships: np.ndarray, by_outcome: Sequence[Sequence[Premise]]
) -> Found:
    premises = padded([premise for premises in by_outcome for premise in premises])
    outcomes = np.repeat(np.arange(len(by_outcome)), [len(premises) for premises in by_outcome])
    return Found(table, memberships, premises, outcomes)


def _unpadded(premise: list[list[int]]) -> Premise:
    return tuple(dict.fromkeys(tuple(dict.fromkeys(part)) for part in premise))


def _rounded(values: np.ndarray) -> np.ndarray:
    # The first rounding removes the noise of summing, which would tip a value such as 0.65625.
    return np.array([significant(value) for value in values.round(12).tolist()])


# Fitting the two shape parameters of each numeric feature (section 3), with the premises fixed.


SHAPES = [Shape(core, edge) for core in (0.0, 0.4, 0.8) for edge in (0.25, 0.5, 0.75)]


def fit_shapes(
    found: Found, ends: Mapping[int, Sequence[float]], start: Shape, model: RuleSet, y: np.ndarray
) -> None:
    """Give each column in `ends`, in turn, the shape with the least training error.

    The sets change in `found.table`. `model` only turns votes into answers.
    """
    table, votes = found.table, found.votes()
    least = _error(model, votes, y)
    for column, column_ends in ends.items():
        uses = (table.column[found.premises] == column).any(axis=(1, 2))
        if not uses.any():
            continue
        name, affected, best = model.features[column].name, found.subset(uses), start
        rest = _without(votes, affected, found.subset(~uses) if model.forecast else None)
        for shape in SHAPES:
            table.replace(column, fuzzy_sets(name, column_ends, shape))
            scores, top_degree = affected.votes()
            trial = Votes(rest.scores + scores, np.maximum(rest.top_degree, top_degree))
            if (error := _error(model, trial, y)) < least * (1 - TIE):
                best, least, votes = shape, error, trial
        table.replace(column, fuzzy_sets(name, column_ends, best))


def _without(votes: Votes, affected: Found, others: Found | None) -> Votes:
    """The votes less those of some rules. Only a forecast needs the others' top degree."""
    own = affected.votes()
    scores, top_degree = votes.scores - own.scores, votes.top_degree.copy()
    # What the subtraction leaves of a vote must not count as a rule that fires.
    scores[scores < TIE] = 0
    if others is not None:
        held = np.flatnonzero((own.top_degree >= top_degree) & (top_degree > 0))
        top_degree[held] = others.top_degree(held)
    return Votes(scores, top_degree)


def _error(model: RuleSet, votes: Votes, y: np.ndarray) -> float:
    answers = model.choose(votes)
    return float(np.sum((answers - y) ** 2 if model.forecast else answers != y))


# Of a rule whose sets were narrowed, in rows. Its full threshold would cost small classes dearly.
FEWEST_COVERED = 10

Alpha = Annotated[float, Field(gt=0, le=0.5, description="Significance level of a rule's test.")]
Correction = Annotated[
    Literal["none", "bonferroni"],
    Field(description="bonferroni divides alpha by the number of possible conjunctive rules."),
]
Prior = Annotated[
    Literal["observed", "uniform"],
    Field(description="A rule must beat its outcome's share of the rows, or the paper's 1/r."),
]
Effectiveness = Annotated[
    Literal["product", "min"],
    Field(description="How a row's degrees in premise and outcome join; the paper prints min."),
]
MinCertainty = Annotated[
    float,
    Field(ge=0, lt=1, description="Least effectiveness, as a share of the way from prior to 1."),
]
MinRepresentativeness = Annotated[
    float | None,
    Field(ge=0, lt=1, description="Share of rows a rule must exceed; unset: 5 / (prior x rows)."),
]
Sets = Annotated[int, Field(ge=2, le=100, description="Fuzzy sets for each numeric column.")]
ResultSets = Annotated[int, Field(ge=2, le=100, description="Fuzzy sets for the target.")]
Borders = Annotated[
    dict[Annotated[str, Field(coerce_numbers_to_str=True)], list[float]] | None,
    Field(description="Your own borders between a column's sets, such as {age: [18, 65]}."),
]
Core = Annotated[
    float, Field(ge=0, lt=1, description="Flat top's share of a set's interval; 0 is a triangle.")
]
Edge = Annotated[float, Field(gt=0, lt=1, description="A set's degree on its borders.")]
FitShapes = Annotated[bool, Field(description="Fit core and edge for each numeric column.")]
MaxOrder = Annotated[int, Field(ge=1, le=20, description="Most conditions joined by AND.")]
MaxDisjuncts = Annotated[int, Field(ge=1, le=20, description="Most alternatives joined by OR.")]
MaxPool = Annotated[
    int, Field(ge=0, le=10_000, description="Conjunctions that may be joined by OR, per outcome.")
]
MaxCandidates = Annotated[
    int, Field(ge=1, description="An order with more candidates for one outcome is skipped.")
]
MaxRules = Annotated[int, Field(ge=1, description="Most rules kept for one outcome.")]


class _Findings(NamedTuple):
    """The rules with their plain vote, a record of each step of the search, and the notices."""

    rules: RuleSet
    steps: list[dict[str, Any]]
    notices: list[str]


class _Restrictions(TableEstimator):
    least_spread = 0.03

    vote: Vote = "fitted"
    alpha: Alpha = 0.05
    correction: Correction = "none"
    min_certainty: MinCertainty = 0.0
    min_representativeness: MinRepresentativeness = None
    n_sets: Sets = 5
    borders: Borders = None
    core: Core = 0.0
    edge: Edge = 0.5
    fit_shapes: FitShapes = False
    max_order: MaxOrder = 3
    max_disjuncts: MaxDisjuncts = 2
    max_pool: MaxPool = 100
    max_candidates: MaxCandidates = 1_000_000
    max_rules: MaxRules = 5000
    prior: Prior = "observed"
    effectiveness: Effectiveness = "product"

    @property
    def drops_wild_targets(self) -> bool:  # type: ignore[override]
        return self.vote == "fitted"

    def check_params(self) -> None:
        super().check_params()
        for name, borders in self._given_borders().items():
            if not borders or any(low >= high for low, high in pairwise(borders)):
                raise InputError(
                    f"borders for {name!r} can't be {borders}; give one or more numbers, each "
                    "larger than the one before."
                )

    def _given_borders(self) -> dict[str, list[float]]:
        return converted(type(self), "borders", self.borders) or {}

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        training = self._training(X, y, fill="mean")
        found, self.search_, notices = self._find(training)
        for notice in notices:
            warnings.warn(notice, UserWarning, stacklevel=2)
        self.rules_ = with_vote(self.vote, found, training, lambda rows: self._find(rows).rules)
        return self

    @abstractmethod
    def _result_sets(self, training: Training) -> tuple[np.ndarray, RuleSet]:
        """Each result set's degree on each row, and the model without any rule."""

    def _find(self, training: Training) -> _Findings:
        memberships, model = self._result_sets(training)
        ends, shape = self._ends(training), Shape(self.core, self.edge)
        sets = [
            fuzzy_sets(feature.name, ends[column], shape)
            if column in ends
            else [Is(feature.name, category) for category in feature.categories or ()]
            for column, feature in enumerate(training.features)
        ]
        # On crisp classes the minimum of Definition 2 is the product, which is quicker.
        by_minimum = self.effectiveness == "min" and not training.classes
        table = SetTable(training, sets, np.minimum if by_minimum else np.multiply)
        limits = Limits(
            self.max_order, self.max_disjuncts, self.max_pool, self.max_candidates, self.max_rules
        )
        searches = self._search(table, memberships, limits, self.min_representativeness)
        found = gathered(table, memberships, [search.premises for search in searches])
        if self.fit_shapes:
            fit_shapes(found, ends, shape, model, training.y)
        if self.vote == "fitted":
            found = self._narrowed(found, training, ends, searches)
        steps = [
            {"outcome": outcome, **step._asdict()}
            for outcome, search in zip(model.outcomes, searches, strict=True)
            for step in search.steps
        ]
        notices = limit_notices((step for search in searches for step in search.steps), limits)
        if not len(found.premises):
            fallback = "the mean" if model.forecast else "the largest class"
            notices.append(no_rule_notice(fallback, self._remedies(training, table, memberships)))
        return _Findings(replace(model, rules=tuple(found.rules())), steps, notices)

    def _narrowed(
        self, found: Found, training: Training, ends: dict[int, list[float]], searches: list[Search]
    ) -> Found:
        """With sets that are true to their names, less the rules that then cover too few rows."""
        table, given = found.table, self._given_borders()
        for column, column_ends in ends.items():
            if training.features[column].name not in given:
                sets = (table.conditions[n] for n in np.flatnonzero(table.column == column))
                fuzzy = [condition for condition in sets if isinstance(condition, FuzzySet)]
                values = training.matrix[:, column]
                table.replace(column, true_to_their_names(fuzzy, column_ends, values))
        least = np.minimum([search.thresholds.min_covered for search in searches], FEWEST_COVERED)
        return found.subset(found.covered() > least[found.outcomes])

    def _ends(self, training: Training) -> dict[int, list[float]]:
        """The ends of the intervals of each numeric column."""
        given = self._given_borders()
        # Not the features: a column may be constant in this fold, and so have no sets.
        unnamed = [f"x{column}" for column in range(self.n_features_in_)]
        columns = list(getattr(self, "feature_names_in_", unnamed))
        nominal = {feature.name for feature in training.features if feature.nominal}
        for name in given:
            if name not in columns:
                raise InputError(f"borders: no column {name!r}; {suggest(name, columns)}")
            if name in nominal:
                raise InputError(f"borders: column {name!r} holds categories; remove its borders.")
        return {
            column: with_ends(given.get(f.name) or quantile_borders(values, self.n_sets), values)
            for column, (f, values) in enumerate(
                zip(training.features, training.matrix.T, strict=True)
            )
            if not f.nominal
        }

    def _search(
        self, table: SetTable, memberships: np.ndarray, limits: Limits, least_share: float | None
    ) -> list[Search]:
        outcomes, rows = memberships.shape
        tests = 1
        if self.correction == "bonferroni":
            tests = max(1, outcomes * count_conjunctions(table.sizes, self.max_order))
        z = critical_z(self.alpha, tests)
        searches = []
        for membership in memberships:
            prior = 1 / outcomes if self.prior == "uniform" else float(membership.mean())
            thresholds = Thresholds(rows, prior, z, self.min_certainty, least_share)
            searches.append(Search(table, membership, thresholds, limits))
            # Nothing can raise a chance of 1, yet equation 4 would give up on no candidate.
            if prior < 1:
                searches[-1].run()
        return searches

    def _remedies(self, training: Training, table: SetTable, memberships: np.ndarray) -> list[str]:
        """What the user can undo to get a rule."""
        if not training.features or training.y.min() == training.y.max():
            return ["give rows that differ, both in the target and in another column"]
        # On few rows, the default asks a rule to cover more of them than any one set holds.
        singles = Limits(1, 1, self.max_pool, self.max_candidates, self.max_rules)
        if self.min_representativeness is None and any(
            len(search.premises)
            for search in self._search(table, memberships, singles, SMALL_SHARE)
        ):
            return [f"lower min_representativeness, such as to {SMALL_SHARE}"]
        settings = {
            "set correction=none": self.correction == "bonferroni",
            "lower min_certainty": self.min_certainty,
            "lower min_representativeness": self.min_representativeness,
        }
        return [remedy for remedy, in_use in settings.items() if in_use]


class RestrictionsClassifier(RuleClassifier, _Restrictions):
    """Short fuzzy rules that are significant, with weights that are fitted together.

    A premise is lengthened until it makes a class significantly more likely; premises too small
    for that are joined by OR. The fitted vote then keeps the rules that help to predict. With
    vote=plain all are kept, chance rules too, and vote with degree times effectiveness. A tie
    goes to the largest class.
    """

    def _result_sets(self, training: Training) -> tuple[np.ndarray, RuleSet]:
        memberships = training.y == np.arange(len(training.classes))[:, None]
        return memberships, training.rule_set([], Reasoning())


class RestrictionsRegressor(RuleRegressor, _Restrictions):
    """Short fuzzy rules that are significant, each of which adds an amount to the forecast.

    The target is cut into `n_result_sets` fuzzy sets, and rules for each are found as for a
    class. The fitted vote then keeps the rules that help to predict. With vote=plain all are kept,
    and the forecast is a weighted mean of their sets' centres and the training mean.
    """

    n_result_sets: ResultSets = 5

    def _result_sets(self, training: Training) -> tuple[np.ndarray, RuleSet]:
        target = training.y
        ends = with_ends(quantile_borders(target, self.n_result_sets), target)
        sets = fuzzy_sets(training.target, ends, TRIANGLE)
        memberships = np.array([fuzzy.degree(target, Feature(training.target)) for fuzzy in sets])
        forecast = _forecast(target, memberships, scale=float(np.diff(ends).min()))
        model = training.rule_set([], Reasoning(), (tuple(s.label for s in sets), forecast))
        return memberships, model


def _forecast(target: np.ndarray, memberships: np.ndarray, scale: float) -> Forecast:
    exact = [target.mean(), *(memberships @ target / memberships.sum(axis=1))]
    # Rounding must not carry a forecast outside the training range.
    rounded = np.clip([round_to_scale(value, scale) for value in exact], target.min(), target.max())
    mean, *centres = rounded.tolist()
    return Forecast(tuple(centres), mean)
