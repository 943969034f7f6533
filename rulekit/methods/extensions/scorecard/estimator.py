"""The estimators `scorecard`."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier, RuleEstimator, RuleRegressor
from rulekit.methods.extensions.parameters import (
    ClassWeight,
    Monotone,
    Positive,
    Sparsity,
    class_weighted,
    positive_class,
    refuse_many_classes,
    warn_of_removed_columns,
)
from rulekit.methods.extensions.scorecard.block_search import Limits
from rulekit.methods.extensions.scorecard.given import GivenCard
from rulekit.methods.extensions.scorecard.outcome import (
    AmountOutcome,
    ClassOutcome,
    Outcome,
    RiskOutcome,
    Totals,
)
from rulekit.methods.extensions.scorecard.points import (
    PointsFit,
    held_to_limits,
    only_rewards_a_blank,
    tidied,
    with_empty_at_worst,
)
from rulekit.methods.extensions.scorecard.problem import Sample, Steering, make_problem, sample_of
from rulekit.methods.extensions.scorecard.search import CardSearch, fit_teacher
from rulekit.methods.extensions.scorecard.steering import (
    Card,
    Cuts,
    EmptyWorst,
    Refit,
    Require,
    Special,
    levels_of,
    steering_of,
)
from rulekit.methods.parameters import converted
from rulekit.methods.saved.base import SavedForm, TrainingRows
from rulekit.methods.saved.rules import SavedCard
from rulekit.methods.training import Training
from rulekit.rules import Feature, RuleSet
from rulekit.rules.rule import Covers
from rulekit.rules.scorecard.blocks import LookUps, cells_of, figures_of
from rulekit.rules.scorecard.card_file import LOG_ODDS
from rulekit.rules.scorecard.model import Scorecard, card_of
from rulekit.rules.scorecard.scales import Scale, Scaling

# From a training table to a card: the search, the points, and the scale from total to answer.


# Of eta, where no teacher tells it.
USUAL_VARIANCE = 4.0
# The unit of all penalties, in nats. Beyond so many rows, it grows with their root.
PENALTY = 0.3
FLAT_PENALTY_ROWS = 150
# A number's block may run against its own means if it removes this share of the error.
SHARE_AGAINST_MEANS = 0.05
LEAST_SHARE_OF_GAIN = 0.0003


@dataclass(frozen=True, eq=False)
class Learner:
    training: Training
    outcome: Outcome
    steering: Mapping[str, Steering]

    def searched(self, look_ups: int, bands: int, extra_lines: bool, sparsity: float) -> RuleSet:
        problem = make_problem(self.training, self.outcome, self.steering)
        sample = problem.sample
        if not problem.columns:
            return self.with_scale(LookUps(), None, fixed=False)
        evidence, is_amount = sample.loss.weights.sum(), isinstance(self.outcome, AmountOutcome)
        penalty = PENALTY * sparsity * max(1, math.sqrt(evidence / FLAT_PENALTY_ROWS))
        teacher, against = fit_teacher(problem), math.inf
        if is_amount:
            # With little noise every wrinkle is worth many nats, and still not worth reading.
            curvature = sample.loss.imitation(teacher.eta)[0].sum()
            whole_gain = curvature * sample.loss.spread(teacher.eta) / 2
            penalty = max(penalty, sparsity * LEAST_SHARE_OF_GAIN * whole_gain)
            against = max(SHARE_AGAINST_MEANS * evidence / 2, 10 * penalty)
        limits = Limits(look_ups, bands, sample.fewest, penalty, is_amount, against)
        choices = CardSearch(problem, teacher, limits).best()
        blocks = tuple(choice.search.block(choice, len(teacher.eta)) for choice in choices)

        points = self._points_fit(sample, sample.loss.spread(teacher.eta))
        loss = sample.loss.blended(teacher.eta)
        fit = points.within_limits(points.fitted(LookUps(blocks), loss, teacher.eta), loss, against)
        if extra_lines:
            room = look_ups - len(fit.look_ups.blocks)
            fit = points.with_extra_lines(fit, sample.loss, room, max(penalty, 1))
            fit = points.within_limits(fit, sample.loss, against)
        rounded, worth = self.outcome.rounded(
            held_to_limits(fit.look_ups, self.steering), sample.loss
        )
        # Choosing a cut flatters the fit about as much as one more parameter.
        spent = max(teacher.parameters, 2 * sum(len(b.bands) - 1 for b in rounded.blocks))
        card = self._without_blank_rewards(tidied(rounded, self.steering))
        return self.with_scale(_widest_first(card), worth, False, spent)

    def _without_blank_rewards(self, look_ups: LookUps) -> LookUps:
        """Without the blocks that `empty_worst` leaves nothing to say."""
        kept = []
        worse = -1 if isinstance(self.outcome, RiskOutcome) and self.outcome.scaling else 1
        for block in look_ups.blocks:
            steering = self.steering.get(block.column, Steering())
            if (
                steering.empty_is_worst
                and not steering.forced
                and only_rewards_a_blank(block, worse)
            ):
                warnings.warn(
                    f"empty_worst keeps {block.column!r} off the card, since all that it tells is "
                    "that an empty cell has the lower risk.",
                    stacklevel=2,
                )
            else:
                kept.append(block)
        return replace(look_ups, blocks=tuple(kept))

    def with_points(self, look_ups: LookUps) -> RuleSet:
        """For given bands."""
        sample = sample_of(self.training, self.outcome)
        points, spent = (
            self._points_fit(sample, USUAL_VARIANCE),
            sum(len(b.bands) - 1 for b in look_ups.blocks),
        )
        sample.loss.adapt(points.fitted(look_ups, sample.loss).eta, spent)
        fit = points.fitted(look_ups, sample.loss)
        rounded, worth = self.outcome.rounded(
            held_to_limits(fit.look_ups, self.steering), sample.loss
        )
        return self.with_scale(rounded, worth, False, spent)

    def with_given_points(self, look_ups: LookUps, worth: float | None) -> RuleSet:
        """Without a point's `worth`, that is fitted too."""
        outcome, rows = self.outcome, self._rows_without_penalty(look_ups)
        if isinstance(outcome, RiskOutcome) and outcome.scaling:
            worth = worth or outcome.level(self._totals(look_ups, 0, rows), None, fixed=False)[0]
            in_log_odds = look_ups.with_points([worth * np.atleast_2d(x.points) for x in look_ups])
            look_ups = outcome.scaled(in_log_odds)
        return self.with_scale(look_ups, worth, fixed=worth is not None, rows=rows)

    def _rows_without_penalty(self, look_ups: LookUps) -> np.ndarray | None:
        """Under `empty_worst`, a given card's points for empty cells say nothing of their risk."""
        training = self.training
        cells, filled = cells_of(training.matrix, training.features), np.ones(len(training.y), bool)
        for block in look_ups.blocks:
            is_apart = any(band.only_empty for band in block.bands)
            if self.steering.get(block.column, Steering()).empty_is_worst and not is_apart:
                filled &= ~np.isnan(cells[block.column][0])
        has_every_outcome = len(np.unique(training.y[filled])) >= max(2, len(training.classes))
        return filled if has_every_outcome else None

    def _totals(self, look_ups: LookUps, spent: float, rows: np.ndarray | None = None) -> Totals:
        training, outcome = self.training, self.outcome
        width = len(outcome.loss(training.y[:1], np.ones(1)).targets)
        cells = cells_of(training.matrix, training.features)
        points = look_ups.totals(cells, len(training.y), width)
        order = np.lexsort((outcome.weights, training.y, *points.T))
        order = order if rows is None else order[rows[order]]
        y, weights, counts = (own[order] for own in (training.y, outcome.weights, training.counts))
        return Totals(points[order], y, weights, counts, spent + 1)

    def with_scale(
        self,
        look_ups: LookUps,
        worth: float | None,
        fixed: bool,
        spent: float = 0,
        rows: np.ndarray | None = None,
    ) -> RuleSet:
        """For given points, each of this `worth`, on which the fit has `spent` parameters.

        The scale is fitted on the `rows` that are marked, or on all. That comes before
        `empty_worst`, which is a policy and must not change the risk of a filled row.
        """
        training, outcome = self.training, self.outcome
        totals = self._totals(look_ups, spent, rows)
        cells, classes = cells_of(training.matrix, training.features), len(training.classes)
        scale: Scale
        if isinstance(outcome, RiskOutcome) and outcome.scaling:
            look_ups, scale = outcome.scored(look_ups, totals)
        else:
            scale = outcome.scale(look_ups, totals, worth, fixed)
        blocks = []
        for block in look_ups.blocks:
            if self.steering.get(block.column, Steering()).empty_is_worst:
                block = with_empty_at_worst(block, scale.worse)
            blocks.append(block.as_seen_in(*cells[block.column]))
        look_ups = replace(look_ups, blocks=tuple(blocks))
        counting = training.y, classes, training.weights, training.counts
        (whole,) = figures_of(np.zeros(len(training.y)), 1, *counting)
        card = Scorecard(look_ups.counted(cells, *counting), scale)  # type: ignore[arg-type]
        base = Covers(whole.rows, whole.shares, whole.mean)
        return card.rule_set(
            training.target, training.classes, whole.shares, training.features, base
        )

    def _points_fit(self, sample: Sample, variance: float) -> PointsFit:
        matrix = np.asfortranarray(self.training.matrix[sample.rows])
        return PointsFit(cells_of(matrix, self.training.features), sample, self.steering, variance)


def _widest_first(look_ups: LookUps) -> LookUps:
    blocks = sorted(look_ups.blocks, key=lambda b: (-np.ptp(b.points, axis=0).max(), b.column))
    return replace(look_ups, blocks=tuple(blocks))


MOST_CLASSES = 100
DEFAULT_LOOK_UPS = 10
DEFAULT_SCALING = {"pdo": 20.0, "base_score": 600.0, "base_odds": 50.0}

MaxRules = Annotated[
    int | None,
    Field(ge=1, le=100, description=f"The most blocks and extra lines; unset, {DEFAULT_LOOK_UPS}."),
]
MaxBands = Annotated[
    int, Field(ge=2, le=20, description="The most bands in a block, beside one for empty cells.")
]
MaxConditions = Annotated[
    int, Field(ge=1, le=10, description="1 forbids extra lines, which join two bands.")
]


class ScorecardEstimator(RuleEstimator):
    max_rules: MaxRules = None
    max_bands: MaxBands = 5
    max_conditions: MaxConditions = 2
    sparsity: Sparsity = 1.0
    monotone: Monotone = None
    cuts: Cuts = None
    require: Require = None
    special: Special = None
    empty_worst: EmptyWorst = None
    card: Card = None
    refit: Refit = "risks"

    def check_params(self) -> None:
        if isinstance(card := self.get_params()["card"], str):
            raise InputError(f"card can't be {card!r} here; give a file to `rulekit.make_method`.")
        super().check_params()
        params = self.get_params()
        if card is None and params["refit"] != "risks":
            raise InputError("refit says what to fit of a given card; add one with --card.")
        idle = ["cuts", "require", "special"]
        if params["refit"] != "points":
            idle.append("monotone")
        for name in (name for name in idle if card is not None and params[name]):
            remedy = "edit the card" if name in idle[:3] else "add --refit points"
            raise InputError(f"{name} can't change a given card; drop it, or {remedy}.")

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self.check_params()
        params = {k: converted(type(self), k, v) for k, v in self.get_params().items()}
        frame = self._frame(X, reset=True)
        steering = steering_of(params, frame)
        card = None if params["card"] is None else GivenCard(params["card"], frame)
        # An ordered column keeps all its levels: the user has listed them, and each has its place.
        given = {n: Feature(n, levels_of(frame[n])) for n, own in steering.items() if own.ordered}
        given |= {name: Feature(name) for name, own in steering.items() if own.cuts}
        given |= card.features if card else {}
        training = self._training(
            X, y, sample_weight, fill=None, empty_is_value=True, pool_rare=True, given=given
        )
        refuse_many_classes(training, "scorecard", MOST_CLASSES)
        learner = Learner(training, _outcome(training, y, params, card), steering)
        look_ups = params["max_rules"] or DEFAULT_LOOK_UPS
        _check_steering(learner, params["max_rules"])
        if card:
            self.rules_ = _refitted(learner, card, params["refit"])
        else:
            room = max(look_ups, sum(own.forced for own in steering.values()))
            limits = room, params["max_bands"], params["max_conditions"] > 1, params["sparsity"]
            self.rules_ = learner.searched(*limits)
        directions = {name: own.direction for name, own in steering.items() if own.direction}
        order = learner.outcome.order if isinstance(learner.outcome, RiskOutcome) else ()
        warn_of_removed_columns(training, directions, order, _telling_columns(self.rules_))
        return self

    def saved_form(self, rows: TrainingRows) -> SavedForm:
        return SavedCard.of(self.rules_)


class ScorecardClassifier(ScorecardEstimator, RuleClassifier):
    """Small whole points for each band of a few columns, and a table from the total to a risk.

    rulekit's own. Ordered classes get one total; others get a total each, and the highest wins.
    The same rows give the same card, in any order.
    """

    pdo: Annotated[
        float | None,
        Field(ge=1, le=10_000, description="Scale as lenders do: so many points double the odds."),
    ] = None
    base_score: Annotated[
        float | None, Field(ge=-1e6, le=1e6, description="The score at `base_odds`; unset, 600.")
    ] = None
    base_odds: Annotated[
        float | None,
        Field(ge=1e-6, le=1e6, description="The odds against the positive class there; unset, 50."),
    ] = None
    positive: Positive = None
    class_weight: ClassWeight = None


class ScorecardRegressor(ScorecardEstimator, RuleRegressor):
    """Points for each band of a few columns, or for places on a curve, which add up to a number.

    rulekit's own. For a positive, skewed target the points multiply. The same rows give the same
    card, in any order.
    """

    drops_wild_targets = True


def _telling_columns(rules: RuleSet) -> set[str]:
    """Those in which the points of filled cells differ."""
    card = card_of(rules)
    assert card
    return {
        block.column
        for block in card.look_ups.blocks
        if len(
            {b.points for b in block.bands if not (b.only_empty or b.is_code_among(block.bands))}
        )
        > 1
    }


def _outcome(
    training: Training, y: Any, params: Mapping[str, Any], card: GivenCard | None
) -> Outcome:
    classes = training.classes
    if not classes:
        multiplies = bool(card.percent) if card else None
        if multiplies and (training.y.min() < 0 or not training.y.any()):
            raise InputError(f"the card's points multiply, so {training.target} must be positive.")
        return AmountOutcome.of(training.y, training.weights, multiplies)
    reweighted = bool(params["class_weight"])
    weights = class_weighted(training, params["class_weight"]) if reweighted else training.weights
    asked = {name: params[name] for name in DEFAULT_SCALING if params[name] is not None}
    if len(classes) == 2:
        named = (
            card.positive(classes) if card and params["positive"] is None else params["positive"]
        )
        positive = positive_class(training, named)
        scaling = Scaling(**DEFAULT_SCALING | asked) if asked else None
        return RiskOutcome(weights, (1 - positive, positive), reweighted, scaling)
    if asked:
        raise InputError(
            f"{next(iter(asked))} is for two classes, and {training.target} has {len(classes)}; "
            "drop it."
        )
    if (levels := levels_of(y)) and len(classes) > 2:
        order = tuple(classes.index(name) for name in levels if name in classes)
        return RiskOutcome(weights, order, reweighted)
    return ClassOutcome(weights, len(classes), int(training.priors.round(9).argmax()), reweighted)


def _check_steering(learner: Learner, max_rules: int | None) -> None:
    training, steering = learner.training, learner.steering
    directed = {"monotone": "direction", "empty_worst": "empty_is_worst"}
    for parameter, field in directed.items() if isinstance(learner.outcome, ClassOutcome) else ():
        if any(getattr(own, field) for own in steering.values()):
            raise InputError(
                f"{parameter} needs two classes, ordered ones or a number, and {training.target} "
                f"has {len(training.classes)} classes; drop it, or give the classes an --order."
            )
    forced = [name for name, own in steering.items() if own.forced]
    if max_rules and len(forced) > max_rules:
        raise InputError(f"cuts and require name {len(forced)} columns; raise max_rules to that.")
    for name in set(forced) - {feature.name for feature in training.features}:
        raise InputError(f"require names {name!r}, which has one value or only rare ones; drop it.")


def _refitted(learner: Learner, card: GivenCard, refit: str) -> RuleSet:
    outcome, classes = learner.outcome, learner.training.classes
    look_ups = card.look_ups(classes, len(classes) if isinstance(outcome, ClassOutcome) else 1)
    if refit == "points":
        return learner.with_points(look_ups)
    if isinstance(outcome, AmountOutcome):
        return learner.with_given_points(look_ups, math.log1p((card.percent or 0) / 100))
    if refit == "risks":
        return learner.with_given_points(look_ups, None)
    worth = card.log_odds
    if isinstance(outcome, RiskOutcome) and len(classes) == 2:
        is_for_other = card.positive(classes) == classes[outcome.order[0]]
        worth = worth and worth * (-1 if is_for_other else 1)
        worth = worth or (-1 / outcome.scaling.factor if outcome.scaling else None)
    if not worth or (isinstance(outcome, ClassOutcome) and not 0.001 <= worth <= 50):
        raise InputError(
            f"refit base keeps what a point is worth, which the card does not say; add a column "
            f"{LOG_ODDS}, give --pdo, or use --refit risks."
        )
    return learner.with_given_points(look_ups, worth)
