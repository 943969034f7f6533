"""The classifier and the regressor, which differ only in their result sets."""

import warnings
from abc import abstractmethod
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError, suggest
from rulekit.methods.base import RuleClassifier, RuleRegressor, TableEstimator
from rulekit.methods.parameters import converted
from rulekit.methods.restrictions.coverage import SetTable
from rulekit.methods.restrictions.notices import SMALL_SHARE, limit_notices, no_rule_notice
from rulekit.methods.restrictions.search import Limits, Search
from rulekit.methods.restrictions.sets import (
    TRIANGLE,
    Shape,
    fuzzy_sets,
    quantile_borders,
    true_to_their_names,
    with_ends,
)
from rulekit.methods.restrictions.shapes import fit_shapes
from rulekit.methods.restrictions.thresholds import Thresholds, count_conjunctions, critical_z
from rulekit.methods.restrictions.weighing import Found, gathered
from rulekit.methods.training import Training
from rulekit.methods.votes.fitted import Vote, with_vote
from rulekit.rules import Feature, Forecast, FuzzySet, Is, Reasoning, RuleSet
from rulekit.rules.numbers import round_to_scale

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
