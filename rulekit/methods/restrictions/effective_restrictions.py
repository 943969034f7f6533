"""The effective restrictions method of Kropotov and Vetrov (2004), in the paper's order.

For p training rows (x_j, y_j), it finds all tolerable rules of the least possible order:

    R: IF K_1 or ... or K_q THEN y is B_k         (equation 1)
    K = x_i1 is A_1 and ... and x_il is A_l       (equation 2)

The paper calls the conjunctions K the "sumption" Sump(R), which is the premise here, and B_k the
result set Res(R). The degree of a conjunction, mu_K(x), is the least degree of its fuzzy sets.

All candidate rules of one order are handled together, as an array with a row for each rule. The
estimators, `RestrictionsClassifier` and `RestrictionsRegressor`, are at the end of the file.

`vote="plain", prior="uniform", effectiveness="min"` gives the paper's method. The defaults differ
from it in three ways, for which docs/methods/restrictions.md gives the reasons:

- Equations 3 and 4 use each result set's share of the rows in place of 1/r.
- Definition 2 multiplies the degrees of premise and result set, in place of their minimum.
- The fitted vote narrows the fuzzy sets, gives the rules new weights and drops most of them.

With any settings the search is bounded (limits.py), so "all rules" means, by default, those of up
to three fuzzy sets in a conjunction and two conjunctions in a rule.
"""

import math
import warnings
from abc import abstractmethod
from collections.abc import Iterable, Sequence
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
from rulekit.methods.restrictions.candidates import next_order
from rulekit.methods.restrictions.coverage import FoundRules, SetTable, padded
from rulekit.methods.restrictions.fuzzy_sets import (
    TRIANGLE,
    Shape,
    fit_shapes,
    fuzzy_sets,
    interval_ends,
    narrowed_sets,
    quantile_borders,
)
from rulekit.methods.restrictions.limits import FinalRules, Limits, Pool, limit_notices
from rulekit.methods.training import Training
from rulekit.rules import Feature, Forecast, FuzzySet, Is, Reasoning, RuleSet
from rulekit.rules.numbers import round_to_scale

# Section 2: rule generation


@dataclass(frozen=True)
class Measures:
    """The representativeness and effectiveness of some rules, from two sums over the p rows.

    With mu(x) = max(mu_K1(x), ..., mu_Kq(x)), coverage.py computes for each rule

        covered = sum_j mu(x_j)
        hits    = sum_j min(mu(x_j), mu_Bk(y_j))

    By default the product takes the place of this minimum. For classes the two are equal.
    """

    covered: np.ndarray
    hits: np.ndarray
    p: int

    @property
    def rep(self) -> np.ndarray:
        """Definition 1, representativeness: the share of the rows that satisfy the premise."""
        return self.covered / self.p

    @property
    def eff(self) -> np.ndarray:
        """Definition 2, effectiveness: the share of those rows that lie in the result set."""
        return self.hits / self.covered

    def of(self, chosen: np.ndarray) -> "Measures":
        return Measures(self.covered[chosen], self.hits[chosen], self.p)


@dataclass(frozen=True)
class Search:
    """The search for one result set, whose degree mu_Bk(y_j) on each row is in `result_set`."""

    result_set: np.ndarray
    thresholds: "Thresholds"
    final: FinalRules
    pool: Pool


# The paper takes the result sets in turn (Section 2.1, steps 1 and 6). Their candidates are mostly
# the same, so rulekit takes this many side by side, and computes a conjunction's degrees once.
RESULT_SETS_AT_ONCE = 5


def generate_rules(
    table: SetTable, result_sets: np.ndarray, all_thresholds: Sequence["Thresholds"], limits: Limits
) -> list[FinalRules]:
    """Run the two stages for each result set.

    `table` holds the fuzzy sets A with the values x_j, and `result_sets[k, j]` is mu_Bk(y_j).
    """
    searches = [
        Search(result_set, thresholds, FinalRules(limits), Pool(limits.max_pool))
        for result_set, thresholds in zip(result_sets, all_thresholds, strict=True)
    ]
    # No rule can beat a prior of 1, yet equation 4 would exclude no candidate.
    possible = [search for search in searches if search.thresholds.prior < 1]
    for at in range(0, len(possible), RESULT_SETS_AT_ONCE):
        conjunctive_stage(possible[at : at + RESULT_SETS_AT_ONCE], table)
    for search in possible:
        if len(search.pool.conjunctions) > 1:
            disjunctive_stage(search, table)
    return [search.final for search in searches]


# Section 2.1: generation of conjunctive rules


def conjunctive_stage(searches: list[Search], table: SetTable) -> None:
    """Find the tolerable conjunctions of least order, and fill the pools for Section 2.2.

    A rule is a row of the numbers of its fuzzy sets, and its order is how many it has.
    """
    # Step 2: construct all rules of the first order.
    first_order = np.arange(len(table.conditions), dtype=np.int32)[:, None]
    candidates = [first_order] * len(searches)
    while searches:
        sums = table.sums_by_result_set(candidates, [search.result_set for search in searches])
        restrictions = [
            examine_and_restrict(search, rules, their_sums, table)
            for search, rules, their_sums in zip(searches, candidates, sums, strict=True)
        ]
        # Go to step 3 with the result sets that have new rules.
        searches = [search for search, new in zip(searches, restrictions, strict=True) if len(new)]
        candidates = [new for new in restrictions if len(new)]


def examine_and_restrict(
    search: Search, candidates: np.ndarray, sums: np.ndarray, table: SetTable
) -> np.ndarray:
    """Steps 3 to 5 for the candidates of one order. Returns those of the next order, if any.

    By Definition 3, a restriction of a rule has the same result set, and all of its sets and more.
    The branches below are the regions of Figure 2.
    """
    thresholds, final = search.thresholds, search.final
    # Step 3: reject the rules with rep(R) < c1. Those with rep(R) = c1 go too, since neither they
    # nor their restrictions can be tolerable.
    covered, hits = sums.T
    measures = Measures(covered, hits, thresholds.p)
    representative = thresholds.representative(measures)
    rules, measures = candidates.compress(representative, axis=0), measures.of(representative)

    # Step 4: move the tolerable rules to the list of final rules.
    tolerable = thresholds.tolerable(measures)
    significance = thresholds.significance(measures.of(tolerable))
    final.add(rules[tolerable], significance, tested=len(candidates))

    # Equation 4: exclude the rules that no restriction can make tolerable.
    excluded = ~tolerable & thresholds.a_fortiori_intolerable(measures)
    # Section 2.2, step 1: of those, the effective ones may still be joined by OR.
    joinable = excluded & thresholds.effective_enough_to_join(measures)
    search.pool.offer(rules[joinable], measures.eff[joinable])

    # Step 5 (Figure 1): restrict all other rules to the next order.
    # rulekit never puts two sets of one feature in a conjunction; the paper does not say.
    order, no_rules = candidates.shape[1], candidates[:0]
    if order == final.limits.max_order or final.overflowed:
        return no_rules
    undecided = rules.compress(~tolerable & ~excluded, axis=0)
    restrictions = next_order(undecided, group=table.column, limit=final.limits.max_candidates)
    if restrictions is None:
        final.record_too_many_candidates("and", order + 1)
        return no_rules
    return restrictions


# The normal approximation behind equation 3 needs n s > 5, for n covered rows and the prior s.
EXPECTED_HITS = 5
# A sum within this many rows of a threshold counts as equal to it. Otherwise rounding error, and
# so the order of the rows, would decide.
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Thresholds:
    """The thresholds c1 and c2 for one result set, on p rows.

    They test the hypothesis that the premise leaves the probability of the result set at its
    `prior`, s. The paper takes s = 1/r for r result sets. `z` is its fractile z_alpha.
    """

    p: int
    prior: float
    z: float
    min_certainty: float = 0.0
    min_representativeness: float | None = None

    @property
    def min_covered(self) -> float:
        """p c1: the number of rows that a rule must exceed."""
        if self.min_representativeness is None:
            return EXPECTED_HITS / self.prior
        return self.min_representativeness * self.p

    @property
    def c1(self) -> float:
        """The threshold of representativeness: 5 / (s p) unless given, or 5r / p in the paper."""
        return self.min_covered / self.p

    def c2(self, rep: np.ndarray | float) -> np.ndarray:
        """Equation 3, the threshold of effectiveness.

        With s = 1/r, this is 1/r + z sqrt(r - 1) / (r sqrt(rep p)).
        """
        s = self.prior
        by_chance = self.z * np.sqrt(s * (1 - s) / (rep * self.p))
        floor = self.min_certainty * (1 - s)  # rulekit's addition, and 0 by default
        return s + np.maximum(by_chance, floor)

    def representative(self, rules: Measures) -> np.ndarray:
        """rep(R) > c1."""
        return rules.rep > self.c1 + TOLERANCE / self.p

    def tolerable(self, rules: Measures) -> np.ndarray:
        """rep(R) > c1 and eff(R) > c2."""
        effective = rules.eff > self.c2(rules.rep) + TOLERANCE / rules.covered
        return self.representative(rules) & effective

    def a_fortiori_intolerable(self, rules: Measures) -> np.ndarray:
        """Equation 4: eff(R) < c1 c2(c1) / rep(R), the lower threshold of Figure 2.

        At best, restrictions drop only rows outside the result set, until rep(R) is down to c1.
        If the effectiveness is below c2 even then, no restriction of the rule is tolerable.
        With s = 1/r, the right side is c1 / (rep r) + z sqrt((r - 1) c1) / (sqrt(p) rep r).
        """
        if self.c1 == 0:
            return np.zeros(len(rules.covered), dtype=bool)
        lower_threshold = self.c1 * self.c2(self.c1) / rules.rep
        return rules.eff < lower_threshold - TOLERANCE / rules.covered

    def effective_enough_to_join(self, rules: Measures) -> np.ndarray:
        """eff(R) >= c2(1), from Section 2.2, step 1: tolerable, if only it covered every row."""
        return rules.eff >= self.c2(1) - TOLERANCE / rules.covered

    def significance(self, rules: Measures) -> np.ndarray:
        """The test statistic behind equation 3, times sqrt(s (1 - s)). It orders the rules."""
        return (rules.hits - self.prior * rules.covered) / np.sqrt(rules.covered)


def critical_z(alpha: float, tests: int = 1) -> float:
    """z_alpha of equation 3: the one-sided normal quantile for alpha / tests.

    Bonferroni's quotient can be too small for a float, so its logarithm is used.
    """
    return float(-ndtri_exp(math.log(alpha) - math.log(tests)))


# Section 2.2: generation of disjunctive rules


def disjunctive_stage(search: Search, table: SetTable) -> None:
    """Add the tolerable disjunctions of least order to the final rules.

    A rule is a row of positions in the pool, and its order is now its number of conjunctions.
    """
    thresholds, final, pool = search.thresholds, search.final, search.pool.conjunctions
    # Step 1: take the conjunctions that Section 2.1 left in the pool. The paper takes all that
    # qualify, and rulekit the `max_pool` most effective.
    positions = np.arange(len(pool), dtype=np.int32)
    rules = positions[:, None]

    # Step 2: two conjunctions may be joined only if they are interconnected, (a) by their feature
    # if each has one fuzzy set, and (b) by a shared set otherwise.
    sets = padded([(conjunction,) for conjunction in pool])[:, 0]
    has_one_set = np.array([len(conjunction) == 1 for conjunction in pool])
    feature = table.column[sets[:, 0]]

    def interconnected(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        same_feature = feature[first] == feature[second]
        share_a_set = (sets[first][:, :, None] == sets[second][:, None, :]).any(axis=(1, 2))
        return np.where(has_one_set[first] & has_one_set[second], same_feature, share_a_set)

    while rules.shape[1] < final.limits.max_disjuncts and not final.overflowed:
        # Step 3: form the rules of the next order, as in Section 2.1. Each conjunction is a group
        # to itself, so only step 2 keeps two of them apart.
        candidates = next_order(
            rules, group=positions, limit=final.limits.max_candidates, linked=interconnected
        )
        if candidates is None:
            final.record_too_many_candidates("or", rules.shape[1] + 1)
            break
        if not len(candidates):
            break

        # Step 4: move the tolerable rules to the list of final rules, and go to step 3.
        covered, hits = table.union_sums(pool, candidates, search.result_set).T
        measures = Measures(covered, hits, thresholds.p)
        tolerable = thresholds.tolerable(measures)
        significance = thresholds.significance(measures.of(tolerable))
        final.add(candidates[tolerable], significance, tested=len(candidates), pool=pool)
        rules = candidates[~tolerable]


# The estimators. Section 3, on the fuzzy sets, is in fuzzy_sets.py. Section 4 uses the rules for
# recognition and for forecasting, but does not say how it defuzzifies them.

# A rule whose sets were narrowed must still cover more than c1, or else more than this many rows.
# Asking for c1 alone would cost small classes too many of their rules.
FEWEST_COVERED = 10
# The min_representativeness that is advised where the default allows no rule.
SMALL_SHARE = 0.05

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
    """The rules with their plain vote, a record of each order of the search, and the notices."""

    rules: RuleSet
    records: list[dict[str, Any]]
    notices: list[str]


class _Restrictions(TableEstimator):
    """What the classifier and the regressor share: all but their result sets."""

    # Warn of a column whose middle half spans less than this share of its range.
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
        """Whether rows with a grossly outlying target are left out: the fitted vote needs it."""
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
        training = self._training(X, y, fill="mean")  # the paper has no missing values
        findings = self._find(training)
        self.search_ = findings.records
        for notice in findings.notices:
            warnings.warn(notice, UserWarning, stacklevel=2)
        self.rules_ = with_vote(
            self.vote, findings.rules, training, lambda rows: self._find(rows).rules
        )
        return self

    @abstractmethod
    def _result_sets(self, training: Training) -> tuple[np.ndarray, RuleSet]:
        """Each result set's degree on each row, and the model without any rule."""

    def _find(self, training: Training) -> _Findings:
        result_sets, model = self._result_sets(training)

        # Section 3: define the fuzzy sets.
        ends, shape = self._interval_ends(training), Shape(self.core, self.edge)
        table = self._set_table(training, ends, shape)

        # Section 2: generate the rules.
        thresholds, limits = self._thresholds(table, result_sets), self._limits()
        finals = generate_rules(table, result_sets, thresholds, limits)
        found = FoundRules.gather(table, result_sets, [final.premises for final in finals])

        # Section 3 again: optimise the shapes of the sets. The rules are not tested again.
        if self.fit_shapes:
            fit_shapes(found, ends, shape, model, training.y)
        if self.vote == "fitted":
            found = self._narrowed(found, training, ends, thresholds)

        records = [
            {"outcome": outcome, **record._asdict()}
            for outcome, final in zip(model.outcomes, finals, strict=True)
            for record in final.records
        ]
        notices = limit_notices((record for final in finals for record in final.records), limits)
        if not len(found.premises):
            fallback = "the mean" if model.forecast else "the largest class"
            remedy = self._remedy_for_no_rules(training, table, result_sets)
            notices.append(f"no rule is significant, so every answer is {fallback}; {remedy}.")
        return _Findings(replace(model, rules=tuple(found.rules())), records, notices)

    def _interval_ends(self, training: Training) -> dict[int, list[float]]:
        """The ends of the intervals of each numeric column."""
        given = self._given_borders()
        # Names are checked against all columns: one that is constant in this fold is no feature.
        unnamed = [f"x{column}" for column in range(self.n_features_in_)]
        columns = list(getattr(self, "feature_names_in_", unnamed))
        nominal = {feature.name for feature in training.features if feature.nominal}
        for name in given:
            if name not in columns:
                raise InputError(f"borders: no column {name!r}; {suggest(name, columns)}")
            if name in nominal:
                raise InputError(f"borders: column {name!r} holds categories; remove its borders.")
        ends = {}
        for column, feature in enumerate(training.features):
            if not feature.nominal:
                values = training.matrix[:, column]
                borders = given.get(feature.name) or quantile_borders(values, self.n_sets)
                ends[column] = interval_ends(borders, values)
        return ends

    def _set_table(
        self, training: Training, ends: dict[int, list[float]], shape: Shape
    ) -> SetTable:
        """A fuzzy set for each interval of a numeric column, and a crisp one for each category."""
        sets = [
            fuzzy_sets(feature.name, ends[column], shape)
            if column in ends
            else [Is(feature.name, category) for category in feature.categories or ()]
            for column, feature in enumerate(training.features)
        ]
        # On crisp classes the minimum of Definition 2 is the product, which is quicker.
        by_minimum = self.effectiveness == "min" and not training.classes
        return SetTable(training, sets, np.minimum if by_minimum else np.multiply)

    def _thresholds(self, table: SetTable, result_sets: np.ndarray) -> list[Thresholds]:
        """Those of each result set."""
        r, p = result_sets.shape
        tests = 1
        if self.correction == "bonferroni":
            tests = max(1, r * count_conjunctions(table.sizes, self.max_order))
        return [
            Thresholds(
                p=p,
                prior=1 / r if self.prior == "uniform" else float(result_set.mean()),
                z=critical_z(self.alpha, tests),
                min_certainty=self.min_certainty,
                min_representativeness=self.min_representativeness,
            )
            for result_set in result_sets
        ]

    def _limits(self) -> Limits:
        return Limits(
            max_order=self.max_order,
            max_disjuncts=self.max_disjuncts,
            max_pool=self.max_pool,
            max_candidates=self.max_candidates,
            max_rules=self.max_rules,
        )

    def _narrowed(
        self,
        found: FoundRules,
        training: Training,
        ends: dict[int, list[float]],
        all_thresholds: list[Thresholds],
    ) -> FoundRules:
        """Narrow the sets of skewed columns, and drop the rules that then cover too few rows."""
        table, given = found.table, self._given_borders()
        for column, column_ends in ends.items():
            if training.features[column].name not in given:
                sets = (table.conditions[n] for n in np.flatnonzero(table.column == column))
                fuzzy = [condition for condition in sets if isinstance(condition, FuzzySet)]
                values = training.matrix[:, column]
                table.replace(column, narrowed_sets(fuzzy, column_ends, values))
        least = np.minimum(
            [thresholds.min_covered for thresholds in all_thresholds], FEWEST_COVERED
        )
        return found.subset(found.covered() > least[found.outcomes])

    def _remedy_for_no_rules(
        self, training: Training, table: SetTable, result_sets: np.ndarray
    ) -> str:
        """What the user can change to get a rule."""
        if not training.features or training.y.min() == training.y.max():
            return "give rows that differ, both in the target and in another column"
        if self.min_representativeness is None:
            # On few rows, the default c1 asks a rule to cover more rows than any one set holds.
            lowered = [
                replace(thresholds, min_representativeness=SMALL_SHARE)
                for thresholds in self._thresholds(table, result_sets)
            ]
            first_order = replace(self._limits(), max_order=1, max_disjuncts=1)
            finals = generate_rules(table, result_sets, lowered, first_order)
            if any(final.premises for final in finals):
                return f"lower min_representativeness, such as to {SMALL_SHARE}"
        remedies = []
        if self.correction == "bonferroni":
            remedies.append("set correction=none")
        if self.min_certainty:
            remedies.append("lower min_certainty")
        if self.min_representativeness:
            remedies.append("lower min_representativeness")
        return ", or ".join(remedies) or "raise alpha, lower n_sets or add rows"


class RestrictionsClassifier(RuleClassifier, _Restrictions):
    """Short fuzzy rules that are significant, with weights that are fitted together.

    A premise is lengthened until it makes a class significantly more likely; premises too small
    for that are joined by OR. The fitted vote then keeps the rules that help to predict. With
    vote=plain all are kept, chance rules too, and vote with degree times effectiveness. A tie
    goes to the largest class.
    """

    def _result_sets(self, training: Training) -> tuple[np.ndarray, RuleSet]:
        result_sets = training.y == np.arange(len(training.classes))[:, None]
        return result_sets, training.rule_set([], Reasoning())


class RestrictionsRegressor(RuleRegressor, _Restrictions):
    """Short fuzzy rules that are significant, each of which adds an amount to the forecast.

    The target is cut into `n_result_sets` fuzzy sets, and rules for each are found as for a
    class. The fitted vote then keeps the rules that help to predict. With vote=plain all are kept,
    and the forecast is a weighted mean of their sets' centres and the training mean.
    """

    n_result_sets: ResultSets = 5

    def _result_sets(self, training: Training) -> tuple[np.ndarray, RuleSet]:
        target = training.y
        ends = interval_ends(quantile_borders(target, self.n_result_sets), target)
        sets = fuzzy_sets(training.target, ends, TRIANGLE)
        result_sets = np.array([fuzzy.degree(target, Feature(training.target)) for fuzzy in sets])
        forecast = _forecast(target, result_sets, scale=float(np.diff(ends).min()))
        model = training.rule_set([], Reasoning(), (tuple(s.label for s in sets), forecast))
        return result_sets, model


def _forecast(target: np.ndarray, result_sets: np.ndarray, scale: float) -> Forecast:
    """The plain forecast's numbers: each result set's centre of gravity, and the mean."""
    exact = [target.mean(), *(result_sets @ target / result_sets.sum(axis=1))]
    # Rounding must not carry a forecast outside the training range.
    rounded = np.clip([round_to_scale(value, scale) for value in exact], target.min(), target.max())
    mean, *centres = rounded.tolist()
    return Forecast(tuple(centres), mean)


def count_conjunctions(sets_per_feature: Iterable[int], max_order: int) -> int:
    """For Bonferroni's correction: the conjunctions of up to `max_order` different features."""
    by_order = [1] + [0] * max_order
    for sets in sets_per_feature:
        for order in range(max_order, 0, -1):
            by_order[order] += by_order[order - 1] * sets
    return sum(by_order[1:])
