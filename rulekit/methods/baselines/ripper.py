"""RIPPER (Cohen 1995): an ordered list of rules, from the rarest class to the commonest.

After the estimator come the learning of one class's rules, the growing of one rule by FOIL's gain,
the description length that judges rules (Quinlan 1995), and the training rows as bins and bitsets.
FURIA builds on all of these.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import lru_cache, reduce
from itertools import accumulate
from math import log2
from operator import or_
from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier
from rulekit.methods.binning import BinnedTable
from rulekit.methods.bitsets import Bitset, to_bitset, to_mask
from rulekit.methods.parameters import Seed
from rulekit.methods.training import Training
from rulekit.rules import Condition, Feature, Interval, Is, IsEmpty, Reasoning, Rule
from rulekit.rules.numbers import significant

# The most rows times columns times classes: each class's rules are grown on the whole table.
MAX_SIZE = 20_000_000
# Weights that are counts become copies of their rows, up to this many rows.
MOST_COPIES = 20_000
# Gains this close are equal: sums of fractional weights differ in their last digits.
TIE = 1e-9


class Selector(NamedTuple):
    """A condition on one column: the cell's bin is at least `start` and below `stop`."""

    column: int
    start: int
    stop: int


# A rule's selectors, in the order in which they were learned.
Selectors = tuple[Selector, ...]


@dataclass(frozen=True)
class Settings:
    """The estimators' parameters. Without `early_pruning`, rules are learned as FURIA does."""

    folds: int
    min_cases: float
    passes: int
    early_pruning: bool
    rng: np.random.Generator


class CoveringClassifier(RuleClassifier):
    """The parameters, the limit and the first step of `fit`, which FURIA shares."""

    expected_failed_checks: ClassVar[dict[str, str]] = {
        "check_sample_weight_equivalence_on_dense_data": (
            "the check also shuffles the rows, which changes those that are held out to prune"
        )
    }

    folds: Annotated[
        int, Field(ge=2, description="One in this many rows is held out to prune a rule.")
    ] = 3
    min_cases: Annotated[
        float, Field(gt=0, description="A condition must keep this many cases of the class.")
    ] = 2.0
    passes: Annotated[
        int, Field(ge=0, le=100, description="How many times the rules are optimised.")
    ] = 2
    random_state: Seed = None

    def _checked_training(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> Training:
        """The first step of `fit`. It refuses a table past MAX_SIZE."""
        training = self._training(X, y, sample_weight, fill=None)
        (rows, columns), classes = training.matrix.shape, len(training.classes)
        if rows * columns * classes > MAX_SIZE:
            raise InputError(
                f"{rows:,} rows x {columns:,} columns x {classes:,} classes is past this method's "
                f"limit of {MAX_SIZE:,}; use rule-list, or fewer rows or columns."
            )
        # A row's copies must be free to fall on both sides of the split for pruning.
        return training.with_copies(min(MOST_COPIES, MAX_SIZE // max(columns * classes, 1)))

    def _settings(self, *, early_pruning: bool) -> Settings:
        rng = np.random.default_rng(self.random_state)
        return Settings(self.folds, self.min_cases, self.passes, early_pruning, rng)


class RIPPER(CoveringClassifier):
    """An ordered list of crisp rules, grown, pruned and optimised as in Weka's JRip.

    The first rule that holds answers, with the class shares of the training rows that it took.
    An empty cell or a new category fails every condition. Tied classes go to the larger in
    training.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        training = self._checked_training(X, y, sample_weight)
        rows = BinnedRows(training)
        rules, left = [], rows.all
        for premise in self._premises(training, rows):
            taken = left & rows.covered(premise)
            if taken == left:  # it takes all rows that are left, and so is the default rule
                break
            if taken:
                conditions = _conditions(premise, rows, training)
                rules.append(Rule((conditions,), _shares(taken, rows, training)))
                left &= ~taken
        otherwise = Rule(((),), _shares(left, rows, training))
        self.rules_ = training.rule_set(rules, Reasoning(combination="first"), otherwise=otherwise)
        return self

    def _premises(self, training: Training, rows: "BinnedRows") -> Iterator[Selectors]:
        settings, priors, left = self._settings(early_pruning=True), training.priors, rows.all
        rarest_first = np.argsort(priors, kind="stable")
        for place, target in enumerate(rarest_first[:-1]):
            share = float(priors[target] / priors[rarest_first[place:]].sum())
            for premise in Covering(rows, training.y == target, left, share, settings).learn():
                left &= ~rows.covered(premise)
                yield premise


def _conditions(
    premise: Selectors, rows: "BinnedRows", training: Training
) -> tuple[Condition, ...]:
    """One condition for each column: a lower and an upper bound make an interval."""
    by_column: dict[int, Condition] = {}
    for selector in tightest(premise, rows):
        condition = plain_condition(selector, rows, training.features[selector.column])
        other = by_column.get(selector.column)
        if isinstance(other, Interval) and isinstance(condition, Interval):
            lower, upper = (other, condition) if condition.low is None else (condition, other)
            condition = replace(lower, high=upper.high)
        by_column[selector.column] = condition
    return tuple(by_column.values())


def _shares(taken: Bitset, rows: "BinnedRows", training: Training) -> tuple[float, ...]:
    """Each class's share of the `taken` rows."""
    mask = rows.mask(taken)
    counts = np.bincount(training.y[mask], training.weights[mask], len(training.classes))
    return tuple(significant(share) for share in counts / counts.sum())


# One class's rules: build, optimise and delete

# Building stops when the description length has risen this many bits above its least value.
MAX_SURPLUS_BITS = 64


class Candidate(NamedTuple):
    premise: Selectors
    covered: Bitset  # of the remaining rows, whatever other rules cover
    bits: float


class Covering:
    """Learns rules for the `positive` rows (a mask) among the `remaining` rows.

    Those are the rows that no earlier class's rule covers. `share` is the class's share among the
    classes still to be learned.
    """

    def __init__(
        self,
        rows: "BinnedRows",
        positive: np.ndarray,
        remaining: Bitset,
        share: float,
        settings: Settings,
    ) -> None:
        self._rows, self._remaining, self._share, self._settings = rows, remaining, share, settings
        self._positives = to_bitset(positive) & remaining
        self._total, self._total_positive = rows.weight(remaining), rows.weight(self._positives)
        self._grower = Grower(rows, positive, settings.min_cases)

    def learn(self) -> list[Selectors]:
        if not self._positives:
            return []
        rules = self._with_new_rules([])
        for _ in range(self._settings.passes):
            rules, _ = self._reduced(self._with_new_rules(self._optimised(rules)))
        return [rule.premise for rule in rules]

    def _with_new_rules(self, rules: list[Candidate]) -> list[Candidate]:
        """IREP*: `rules`, and new ones for the positives that they leave uncovered."""
        rules, covered = list(rules), _union(rules)
        rules_bits = 0.0
        least = self._error_bits(covered)
        while self._positives & (left := self._remaining & ~covered):
            rule = self._new_rule(left)
            if rule is None:
                break
            covered, rules_bits = covered | rule.covered, rules_bits + rule.bits
            length = rules_bits + self._error_bits(covered)
            least = min(least, length)
            right, taken = self._counts(rule.covered & left)
            if length > least + MAX_SURPLUS_BITS or 2 * right <= taken:
                break
            rules.append(rule)
        return rules

    def _new_rule(self, left: Bitset) -> Candidate | None:
        if not self._settings.early_pruning:
            return self._candidate(self._grower.grow((), left))
        growing, pruning = self._split(left)
        grown = self._grower.grow((), growing)
        return self._candidate(self._pruned(grown, pruning, laplace_precision))

    def _optimised(self, rules: list[Candidate]) -> list[Candidate]:
        """Replace each rule by its revision or replacement, if that shortens the description."""
        rules, earlier = list(rules), 0
        for position, rule in enumerate(rules):
            later = rules[position + 1 :]
            growing, pruning = self._split(self._remaining & ~earlier)
            pruning &= ~_union(later)
            variants = {rule.premise: rule}
            for start in (rule.premise, ()):
                grown = self._grower.grow(start, growing)
                premise = self._pruned(grown, pruning, net_correct)
                if not premise and not self._settings.early_pruning:
                    premise = grown
                if premise not in variants and (variant := self._candidate(premise)):
                    variants[premise] = variant
            rules[position] = self._shortest(list(variants.values()), earlier, later)
            earlier |= rules[position].covered
        return rules

    def _shortest(
        self, variants: list[Candidate], earlier: Bitset, later: list[Candidate]
    ) -> Candidate:
        """The first with the least description length, once needless later rules are gone."""
        if len(variants) == 1:
            return variants[0]
        lengths = [rule.bits + self._reduced(later, earlier | rule.covered)[1] for rule in variants]
        least = min(lengths) + TIE
        return next(rule for rule, bits in zip(variants, lengths, strict=True) if bits <= least)

    def _reduced(
        self, rules: list[Candidate], earlier: Bitset = 0
    ) -> tuple[list[Candidate], float]:
        """The rules that shorten the description, judged from last to first, and its length.

        The rows of `earlier` count as covered already.
        """
        before = list(accumulate((rule.covered for rule in rules), or_, initial=earlier))
        errors = self._error_bits(before.pop())
        kept: list[Candidate] = []
        after = 0
        for rule, covered in zip(reversed(rules), reversed(before), strict=True):
            errors_without = self._error_bits(covered | after)
            if errors_without <= errors + rule.bits + TIE:
                errors = errors_without
            else:
                kept.append(rule)
                after |= rule.covered
        return kept[::-1], errors + sum(rule.bits for rule in kept)

    def _pruned(
        self, premise: Selectors, pruning: Bitset, measure: Callable[[float, float], float]
    ) -> Selectors:
        """The prefix that scores most on the `pruning` rows, and the shortest on a tie."""
        best, best_score = 0, measure(*self._counts(pruning))
        for length, selector in enumerate(premise, 1):
            pruning &= self._rows.matching(selector)
            if (score := measure(*self._counts(pruning))) > best_score + TIE:
                best, best_score = length, score
        return premise[:best]

    def _split(self, rows: Bitset) -> tuple[Bitset, Bitset]:
        """Rows to grow on and rows to prune on. One fold of each stratum is for pruning."""
        held_out = np.zeros(self._rows.size, dtype=bool)
        for stratum in (rows & self._positives, rows & ~self._positives):
            members = self._rows.mask(stratum).nonzero()[0]
            size = len(members) // self._settings.folds
            drawn = self._settings.rng.choice(len(members), size, replace=False, shuffle=False)
            held_out[members[drawn]] = True
        pruning = to_bitset(held_out)
        return rows & ~pruning, pruning

    def _candidate(self, premise: Selectors) -> Candidate | None:
        """None for a rule with no conditions in FURIA, which has no default rule."""
        if not premise and not self._settings.early_pruning:
            return None
        bits = rule_bits(len(premise), self._rows.possible_conditions)
        return Candidate(premise, self._rows.covered(premise) & self._remaining, bits)

    def _counts(self, rows: Bitset) -> tuple[float, float]:
        """The weight of the positives among the rows, and of all of them."""
        return self._rows.weight(rows & self._positives), self._rows.weight(rows)

    def _error_bits(self, covered: Bitset) -> float:
        right, taken = self._counts(covered)
        missed = self._total_positive - right
        return error_bits(taken, self._total - taken, taken - right, missed, self._share)


def laplace_precision(right: float, taken: float) -> float:
    return (right + 1) / (taken + 2)


def net_correct(right: float, taken: float) -> float:
    """Orders a rule's prefixes as their accuracy, (tp + tn) / all, does."""
    return right - (taken - right)


def _union(rules: Iterable[Candidate]) -> Bitset:
    return reduce(or_, (rule.covered for rule in rules), 0)


# Growing one rule


class Grower:
    """Adds the best selector until none gains, no negative is left, or too few positives stay."""

    def __init__(self, rows: "BinnedRows", positive: np.ndarray, min_cases: float) -> None:
        self._rows, self._min_cases = rows, min_cases
        self._width = rows.count
        # Negative rows get bins of their bins, after all those of the positive rows.
        self._bins = rows.cells + self._width * ~positive[:, None]
        # Kept from step to step: on a large table, allocating it would cost more than filling it.
        self._below = np.zeros(2 * self._width + 1, np.intp if rows.weights is None else float)

    def grow(self, premise: Selectors, growing: Bitset) -> Selectors:
        """`premise` with the selectors that the `growing` rows add to it."""
        members = self._rows.mask(growing & self._rows.covered(premise)).nonzero()[0]
        while selector := self._best_selector(members):
            premise += (selector,)
            members = members[self._rows.between(selector.start, selector.stop, members)]
        return premise

    def _best_selector(self, members: np.ndarray) -> Selector | None:
        """The selector with the highest FOIL gain on these rows, or None if growing should stop."""
        rows, columns = self._rows, self._bins.shape[1]
        weights = 1 if rows.weights is None else rows.weights.take(members).repeat(columns)
        below, histogram = self._below, self._below[1:]
        histogram.fill(0)
        np.add.at(histogram, self._bins.take(members, axis=0).ravel(), weights)
        # A bound gains most at a value that a positive row has, so only those are scored.
        bins = ((histogram[: self._width] > 0) & rows.known).nonzero()[0]
        if not len(bins):
            return None
        histogram.cumsum(out=histogram)  # below[b] is now the weight of the bins under b
        positives, total = float(below[self._width]) / columns, float(below[-1]) / columns
        if positives == total:
            return None
        starts, stops = rows.starts.take(bins, axis=0), rows.stops.take(bins, axis=0)
        negatives_below = below[self._width :]
        kept = (below.take(stops) - below.take(starts)).ravel()
        wrong = (negatives_below.take(stops) - negatives_below.take(starts)).ravel()
        precision_before = math.log2((positives + 1) / (total + 1))
        gains = kept * (np.log2((kept + 1) / (kept + wrong + 1)) - precision_before)
        top_gain, slack = gains.max(), TIE * positives
        best = int((gains >= top_gain - slack).argmax())
        if top_gain <= slack or kept[best] < self._min_cases - slack:
            return None
        return Selector(rows.features.item(bins[best // 2]), starts.item(best), stops.item(best))


# Description length: the bits that it takes to send the rules and their errors

# Conditions are partly redundant, so a rule is charged this share of their bits.
REDUNDANCY = 0.5
# An estimated rate is kept this far from 0 and 1, where an exception would cost infinite bits.
_RATE_MARGIN = 1e-12


def subset_bits(size: float, chosen: float, rate: float) -> float:
    """The bits that pick `chosen` of `size` things, each expected with probability `rate`."""
    if rate <= 0 or size <= 0:
        return 0.0
    rate = min(rate, 1 - _RATE_MARGIN)
    return -chosen * log2(rate) - (size - chosen) * log2(1 - rate)


def rule_bits(conditions: int, possible_conditions: int) -> float:
    """The bits that send a rule's length, and which of the possible conditions it has."""
    if not conditions:
        return 0.0
    length_bits = log2(conditions)
    if conditions > 1:
        length_bits += 2 * log2(length_bits)
    choice_bits = subset_bits(possible_conditions, conditions, conditions / possible_conditions)
    return REDUNDANCY * (length_bits + choice_bits)


# Optimising asks what deleting each later rule would cost, mostly with the same few counts.
@lru_cache(maxsize=4096)
def error_bits(
    covered: float, uncovered: float, false_positives: float, false_negatives: float, share: float
) -> float:
    """The bits that list the errors, of which `share` are expected to be false positives."""
    errors = false_positives + false_negatives
    if covered > uncovered:
        covered_rate = share * errors / covered
        uncovered_rate = false_negatives / uncovered if uncovered else 0.0
    else:
        covered_rate = false_positives / covered if covered else 0.0
        uncovered_rate = (1 - share) * errors / uncovered
    return (
        log2(covered + uncovered + 1)
        + subset_bits(covered, false_positives, covered_rate)
        + subset_bits(uncovered, false_negatives, uncovered_rate)
    )


# The training rows as bins and bitsets, and selectors as printed conditions

_CACHED_SELECTORS = 1024

# A training value with more digits than this is shortened, to no fewer than SHORTEST.
LONGEST, SHORTEST = 6, 4


class Bound(NamedTuple):
    """`x <= value` if `upper`, else `x >= value`, for x in a column of the training matrix."""

    column: int
    value: float
    upper: bool


class BinnedRows(BinnedTable):
    """Each distinct value of each column is a bin, and so are its empty cells.

    The columns come in the order of their names, so that ties do not depend on the table's layout.

    values, features: (bins,), each bin's value, or NaN, and its column in the training matrix.
    starts, stops: (bins, 2), the selectors that end at each bin: `x <= v` and `x >= v`, or
        `x = v` twice in a nominal column.
    """

    def __init__(self, training: Training) -> None:
        self.size, self.nominal = len(training.y), training.nominal
        self.all: Bitset = (1 << self.size) - 1
        self.weights = None if (training.weights == 1).all() else training.weights
        by_name = np.argsort([feature.name for feature in training.features])
        codes, values = np.empty(training.matrix.shape, dtype=np.int32), []
        for place, column in enumerate(by_name):
            distinct, codes[:, place] = np.unique(training.matrix[:, column], return_inverse=True)
            values.append(np.append(distinct[~np.isnan(distinct)], np.nan))
        super().__init__(codes, list(map(len, values)))
        self.values, self.features = np.concatenate([[], *values]), by_name[self.columns]
        self.known = ~np.isnan(self.values)
        # For each column of the training matrix: its first bin, and the bin of its empty cells.
        self._spans = np.column_stack([self.offsets[:-1], self.offsets[1:] - 1])[by_name.argsort()]

        bins, nominal = np.arange(self.count), self.nominal[self.features]
        first, end = self._spans[self.features].T
        self.starts = np.column_stack([np.where(nominal, bins, first), bins])
        self.stops = np.column_stack([bins + 1, np.where(nominal, bins + 1, end)])
        # A category gives one condition, and a number two.
        self.possible_conditions = int(np.where(nominal, 1, 2)[self.known].sum())
        self._matching: dict[Selector, Bitset] = {}

    def matching(self, selector: Selector) -> Bitset:
        if selector not in self._matching:
            if len(self._matching) == _CACHED_SELECTORS:
                self._matching.clear()
            self._matching[selector] = to_bitset(self.between(selector.start, selector.stop))
        return self._matching[selector]

    def covered(self, premise: Iterable[Selector]) -> Bitset:
        rows = self.all
        for selector in premise:
            rows &= self.matching(selector)
        return rows

    def weight(self, rows: Bitset) -> float:
        if self.weights is None:
            return rows.bit_count()
        return float(self.weights @ self.mask(rows))

    def mask(self, rows: Bitset) -> np.ndarray:
        return to_mask(rows, self.size)

    def next_value(self, bound: Bound) -> float:
        """The nearest training value that fails the bound."""
        values = self.values[slice(*self._spans[bound.column])]
        return float(values[values.searchsorted(bound.value) + (1 if bound.upper else -1)])

    def bound(self, selector: Selector) -> Bound | None:
        """In the column's bins values. None for a category, or if only empty cells fail."""
        first, end = self._spans[selector.column].tolist()
        if self.nominal[selector.column] or (selector.start, selector.stop) == (first, end):
            return None
        upper = selector.start == first
        edge = selector.stop - 1 if upper else selector.start
        return Bound(selector.column, float(self.values[edge]), upper)


def tightest(premise: Selectors, rows: BinnedRows) -> Selectors:
    """Without the selectors that a later one implies, such as x <= 9 before x <= 5."""

    def implies(later: Selector, earlier: Selector) -> bool:
        if later.column != earlier.column:
            return False
        later_bound, earlier_bound = rows.bound(later), rows.bound(earlier)
        if later_bound is None or earlier_bound is None:
            return True
        return later_bound.upper == earlier_bound.upper

    return tuple(
        selector
        for place, selector in enumerate(premise, 1)
        if not any(implies(later, selector) for later in premise[place:])
    )


def plain_condition(
    selector: Selector, rows: BinnedRows, feature: Feature
) -> Is | IsEmpty | Interval:
    if feature.categories:
        return Is(feature.name, feature.categories[int(rows.values[selector.start])])
    if (bound := rows.bound(selector)) is None:
        return IsEmpty(feature.name, negated=True)
    edge = short_edge(bound, rows)
    low, high = (None, edge) if bound.upper else (edge, None)
    return Interval(feature.name, low, high, closed="both")


def short_edge(bound: Bound, rows: BinnedRows) -> float:
    """The bound's value, with fewer digits if it has many. No training row changes sides."""
    value, beyond = bound.value, rows.next_value(bound)
    if significant(value, LONGEST) == value:
        return value
    rounding = ROUND_CEILING if bound.upper else ROUND_FLOOR
    for digits in range(SHORTEST, 17):
        edge = float(Context(digits, rounding).plus(Decimal(repr(value))))
        if abs(edge - value) < abs(beyond - edge) and abs(edge - value) < abs(beyond - value):
            return edge
    return value
