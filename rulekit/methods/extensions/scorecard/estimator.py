"""The estimators of `scorecard`, and the `Learner` that runs the method's stages."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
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
    points_of,
)
from rulekit.methods.extensions.scorecard.points import (
    PointsFit,
    made_monotone,
    only_rewards_a_blank,
    tidied,
    with_empty_at_worst,
)
from rulekit.methods.extensions.scorecard.problem import Sample, Steering, make_problem, sample_of
from rulekit.methods.extensions.scorecard.search import (
    CardSearch,
    ReferenceModel,
    fit_reference_model,
)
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

# The variance of eta to assume for a given card, which has no reference model.
USUAL_VARIANCE = 4.0
# The unit of all penalties, in log-likelihood. Beyond FLAT_PENALTY_ROWS, it grows with the square
# root of the number of rows.
PENALTY = 0.3
FLAT_PENALTY_ROWS = 150
# In a regression, a block may run against its bands' mean targets if it removes this share of the
# squared error.
SHARE_AGAINST_MEANS = 0.05
# In a regression, the penalty is at least this share of what the reference model gains.
LEAST_SHARE_OF_GAIN = 0.0003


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
    """The parameters and the fit that the classifier and the regressor share."""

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
        if card is None:
            return
        remedies = dict.fromkeys(["cuts", "require", "special"], "edit the card")
        if params["refit"] != "points":
            remedies["monotone"] = "add --refit points"
        for name, remedy in remedies.items():
            if params[name]:
                raise InputError(f"{name} can't change a given card; drop it, or {remedy}.")

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self.check_params()
        params = {k: converted(type(self), k, v) for k, v in self.get_params().items()}
        frame = self._frame(X, reset=True)
        steering = steering_of(params, frame)
        card = None if params["card"] is None else GivenCard(params["card"], frame)
        given = _given_features(frame, steering, card)
        training = self._training(
            X, y, sample_weight, fill=None, empty_is_value=True, pool_rare=True, given=given
        )
        refuse_many_classes(training, "scorecard", MOST_CLASSES)
        learner = Learner(training, _outcome(training, y, params, card), steering)
        _check_steering(learner, params["max_rules"])
        if card:
            self.rules_ = _refitted(learner, card, params["refit"])
        else:
            forced = sum(column.forced for column in steering.values())
            self.rules_ = learner.search(
                max_look_ups=max(params["max_rules"] or DEFAULT_LOOK_UPS, forced),
                max_bands=params["max_bands"],
                extra_lines=params["max_conditions"] > 1,
                sparsity=params["sparsity"],
            )
        directions = {
            name: column.direction for name, column in steering.items() if column.direction
        }
        order = learner.outcome.order if isinstance(learner.outcome, RiskOutcome) else ()
        warn_of_removed_columns(training, directions, order, _columns_with_an_effect(self.rules_))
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


def _given_features(
    frame: pd.DataFrame, steering: Mapping[str, Steering], card: GivenCard | None
) -> dict[str, Feature]:
    """The features that the user has defined, which are not learned from the table."""
    features = {}
    for name, column in steering.items():
        if column.cuts:
            features[name] = Feature(name)
        elif column.ordered:
            # Rare levels stay too, since the user has listed them and each has its rank.
            features[name] = Feature(name, levels_of(frame[name]))
    if card:
        features |= card.features
    return features


def _columns_with_an_effect(rules: RuleSet) -> set[str]:
    """The columns whose points differ between bands, not counting codes and empty cells."""
    card = card_of(rules)
    assert card
    columns = set()
    for block in card.look_ups.blocks:
        ordinary = (b for b in block.bands if not (b.only_empty or b.is_code_among(block.bands)))
        if len({band.points for band in ordinary}) > 1:
            columns.add(block.column)
    return columns


def _outcome(
    training: Training, y: Any, params: Mapping[str, Any], card: GivenCard | None
) -> Outcome:
    """The kind of target: a number, a risk of two or of ordered classes, or unordered classes."""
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
        named = params["positive"]
        if card and named is None:
            named = card.positive(classes)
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
    largest_class = int(training.priors.round(9).argmax())
    return ClassOutcome(weights, len(classes), largest_class, reweighted)


@dataclass(frozen=True, eq=False)
class Learner:
    """Learns a whole card by `search`, or the parts that a given card lacks."""

    training: Training
    outcome: Outcome
    steering: Mapping[str, Steering]

    def search(
        self, *, max_look_ups: int, max_bands: int, extra_lines: bool, sparsity: float
    ) -> RuleSet:
        """Select blocks, fit and round their points, and calibrate the scale."""
        problem = make_problem(self.training, self.outcome, self.steering)
        sample = problem.sample
        if not problem.columns:
            return self.with_scale(LookUps(), slope=None, fixed=False)
        reference = fit_reference_model(problem)
        limits = self._limits(sample, reference, max_look_ups, max_bands, sparsity)
        choices = CardSearch(problem, reference, limits).best()
        blocks = tuple(choice.search.block(choice, len(reference.eta)) for choice in choices)

        points = self._points_fit(sample, sample.loss.variance_of(reference.eta))
        blended = sample.loss.blended(reference.eta)
        fit = points.fitted(LookUps(blocks), blended, reference.eta)
        fit = points.within_limits(fit, blended, limits.gain_against_rates)
        if extra_lines:
            room = max_look_ups - len(fit.look_ups.blocks)
            fit = points.with_extra_lines(fit, sample.loss, room, max(limits.penalty, 1))
            fit = points.within_limits(fit, sample.loss, limits.gain_against_rates)

        rounded, slope = self.outcome.rounded(
            made_monotone(fit.look_ups, self.steering), sample.loss
        )
        # Choosing a cut overfits about as much as one more parameter, so each step counts twice.
        parameters = max(reference.parameters, 2 * _steps_in(rounded))
        card = self._without_blank_rewards(tidied(rounded, self.steering))
        return self.with_scale(_widest_first(card), slope, fixed=False, parameters=parameters)

    def _limits(
        self, sample: Sample, reference: ReferenceModel, blocks: int, bands: int, sparsity: float
    ) -> Limits:
        loss, is_regression = sample.loss, isinstance(self.outcome, AmountOutcome)
        effective_rows = loss.weights.sum()
        penalty = PENALTY * sparsity * max(1, math.sqrt(effective_rows / FLAT_PENALTY_ROWS))
        gain_against_rates = math.inf
        if is_regression:
            # On low-noise targets tiny effects are significant, so scale the penalty with the gain.
            curvatures, _ = loss.working_response(reference.eta)
            total_gain = curvatures.sum() * loss.variance_of(reference.eta) / 2
            penalty = max(penalty, sparsity * LEAST_SHARE_OF_GAIN * total_gain)
            gain_against_rates = max(SHARE_AGAINST_MEANS * effective_rows / 2, 10 * penalty)
        return Limits(
            blocks=blocks,
            bands=bands,
            rows=sample.fewest,
            penalty=penalty,
            curves=is_regression,
            gain_against_rates=gain_against_rates,
        )

    def _without_blank_rewards(self, look_ups: LookUps) -> LookUps:
        """Drop, with a warning, each block that `empty_worst` would make constant."""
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
        """Keep the given bands, and fit their points and the scale."""
        sample = sample_of(self.training, self.outcome)
        points, parameters = self._points_fit(sample, USUAL_VARIANCE), _steps_in(look_ups)
        # A first fit gives the dispersion or thresholds that the second one uses.
        sample.loss.fit_nuisance(points.fitted(look_ups, sample.loss).eta, parameters)
        fit = points.fitted(look_ups, sample.loss)
        rounded, slope = self.outcome.rounded(
            made_monotone(fit.look_ups, self.steering), sample.loss
        )
        return self.with_scale(rounded, slope, fixed=False, parameters=parameters)

    def with_given_points(self, look_ups: LookUps, slope: float | None) -> RuleSet:
        """Keep the given points, and fit the intercept. If `slope` is None, fit that too."""
        outcome, rows = self.outcome, self._rows_for_calibration(look_ups)
        if isinstance(outcome, RiskOutcome) and outcome.scaling:
            if not slope:
                slope, _ = outcome.calibrate(self._totals(look_ups, 0, rows), None, fixed=False)
            in_log_odds = look_ups.with_points([slope * points for points in points_of(look_ups)])
            look_ups = outcome.scaled(in_log_odds)
        return self.with_scale(look_ups, slope, fixed=slope is not None, rows=rows)

    def _rows_for_calibration(self, look_ups: LookUps) -> np.ndarray | None:
        """A mask of the rows to which `empty_worst` does not apply, or None to use all rows.

        A given card's points for such empty cells are a policy, and say nothing of their risk.
        """
        training = self.training
        cells, filled = cells_of(training.matrix, training.features), np.ones(len(training.y), bool)
        for block in look_ups.blocks:
            is_apart = any(band.only_empty for band in block.bands)
            if self.steering.get(block.column, Steering()).empty_is_worst and not is_apart:
                filled &= ~np.isnan(cells[block.column][0])
        has_every_outcome = len(np.unique(training.y[filled])) >= max(2, len(training.classes))
        return filled if has_every_outcome else None

    def _totals(
        self, look_ups: LookUps, parameters: float, rows: np.ndarray | None = None
    ) -> Totals:
        """The totals of the marked `rows` or of all, sorted so that the table's order is lost."""
        training, outcome = self.training, self.outcome
        width = len(outcome.loss(training.y[:1], np.ones(1)).targets)
        cells = cells_of(training.matrix, training.features)
        points = look_ups.totals(cells, len(training.y), width)
        order = np.lexsort((outcome.weights, training.y, *points.T))
        if rows is not None:
            order = order[rows[order]]
        return Totals(
            points=points[order],
            y=training.y[order],
            weights=outcome.weights[order],
            counts=training.counts[order],
            parameters=parameters + 1,  # with the intercept
        )

    def with_scale(
        self,
        look_ups: LookUps,
        slope: float | None,
        fixed: bool,
        parameters: float = 0,
        rows: np.ndarray | None = None,
    ) -> RuleSet:
        """Finish a card that has its points: calibrate its scale, and count each band's rows.

        `slope` is the change in eta for one point, and `parameters` the degrees of freedom used
        so far. The scale is fitted on the marked `rows`, or on all. That comes before
        `empty_worst`, which is a policy and must not change the risk of a row without empty cells.
        """
        training, outcome = self.training, self.outcome
        totals = self._totals(look_ups, parameters, rows)
        cells, classes = cells_of(training.matrix, training.features), len(training.classes)
        scale: Scale
        if isinstance(outcome, RiskOutcome) and outcome.scaling:
            look_ups, scale = outcome.scored(look_ups, totals)
        else:
            scale = outcome.scale(look_ups, totals, slope, fixed)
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


def _check_steering(learner: Learner, max_rules: int | None) -> None:
    """Refuse the constraints that this target, table or `max_rules` cannot meet."""
    training, steering = learner.training, learner.steering
    if isinstance(learner.outcome, ClassOutcome):
        for parameter, field in (("monotone", "direction"), ("empty_worst", "empty_is_worst")):
            if any(getattr(column, field) for column in steering.values()):
                raise InputError(
                    f"{parameter} needs two classes, ordered ones or a number, and "
                    f"{training.target} has {len(training.classes)} classes; drop it, or give the "
                    "classes an --order."
                )
    forced = [name for name, column in steering.items() if column.forced]
    if max_rules and len(forced) > max_rules:
        raise InputError(f"cuts and require name {len(forced)} columns; raise max_rules to that.")
    for name in set(forced) - {feature.name for feature in training.features}:
        raise InputError(f"require names {name!r}, which has one value or only rare ones; drop it.")


def _refitted(learner: Learner, card: GivenCard, refit: str) -> RuleSet:
    """Fit what `refit` names of a given card: its points, its risks, or only its intercept."""
    outcome, classes = learner.outcome, learner.training.classes
    look_ups = card.look_ups(classes, len(classes) if isinstance(outcome, ClassOutcome) else 1)
    if refit == "points":
        return learner.with_points(look_ups)
    if isinstance(outcome, AmountOutcome):
        return learner.with_given_points(look_ups, math.log1p((card.percent or 0) / 100))
    if refit == "risks":
        return learner.with_given_points(look_ups, None)
    slope = card.log_odds
    if isinstance(outcome, RiskOutcome) and len(classes) == 2:
        is_for_other_class = card.positive(classes) == classes[outcome.order[0]]
        if slope and is_for_other_class:
            slope = -slope
        if not slope and outcome.scaling:
            slope = -1 / outcome.scaling.factor
    if not slope or (isinstance(outcome, ClassOutcome) and not 0.001 <= slope <= 50):
        raise InputError(
            f"refit base keeps what a point is worth, which the card does not say; add a column "
            f"{LOG_ODDS}, give --pdo, or use --refit risks."
        )
    return learner.with_given_points(look_ups, slope)


def _widest_first(look_ups: LookUps) -> LookUps:
    """Sort the blocks by the range of their points, so that the most influential is read first."""
    blocks = sorted(look_ups.blocks, key=lambda b: (-np.ptp(b.points, axis=0).max(), b.column))
    return replace(look_ups, blocks=tuple(blocks))


def _steps_in(look_ups: LookUps) -> int:
    return sum(len(block.bands) - 1 for block in look_ups.blocks)
