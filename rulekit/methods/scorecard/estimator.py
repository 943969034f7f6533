"""The estimators `scorecard`."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Self

from numpy.typing import ArrayLike
from pydantic import Field

from rulekit.errors import InputError
from rulekit.methods.base import RuleClassifier, RuleEstimator, RuleRegressor
from rulekit.methods.parameters import Seed, converted
from rulekit.methods.saved.base import SavedForm, TrainingRows
from rulekit.methods.saved.card import SavedCard
from rulekit.methods.scorecard.given import GivenCard
from rulekit.methods.scorecard.learning import Learner
from rulekit.methods.scorecard.outcome import AmountOutcome, ClassOutcome, Outcome, RiskOutcome
from rulekit.methods.scorecard.steering import (
    Card,
    Cuts,
    EmptyWorst,
    Refit,
    Require,
    Special,
    levels_of,
    steering_of,
)
from rulekit.methods.sizing import (
    ClassWeight,
    Monotone,
    Positive,
    Sparsity,
    class_weighted,
    positive_class,
    refuse_many_classes,
    warn_of_removed_columns,
)
from rulekit.methods.training import Training
from rulekit.rules import Feature, RuleSet
from rulekit.rules.card.card_file import LOG_ODDS
from rulekit.rules.card.model import card_of
from rulekit.rules.card.scales import Scaling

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
UnusedSeed = Annotated[Seed, Field(description="Changes nothing: the card has no seed.")]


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
    random_state: UnusedSeed = None


class ScorecardRegressor(ScorecardEstimator, RuleRegressor):
    """Points for each band of a few columns, or for places on a curve, which add up to a number.

    rulekit's own. For a positive, skewed target the points multiply. The same rows give the same
    card, in any order.
    """

    drops_wild_targets = True

    random_state: UnusedSeed = None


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
