"""From a training table to a card: the search, the points, and the scale from total to answer."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rulekit.methods.scorecard.block_search import Limits
from rulekit.methods.scorecard.columns import Steering
from rulekit.methods.scorecard.outcome import AmountOutcome, Outcome, RiskOutcome, Totals
from rulekit.methods.scorecard.points import (
    PointsFit,
    held_to_limits,
    only_rewards_a_blank,
    tidied,
    with_empty_at_worst,
)
from rulekit.methods.scorecard.problem import Sample, make_problem, sample_of
from rulekit.methods.scorecard.search import CardSearch
from rulekit.methods.scorecard.teacher import fit_teacher
from rulekit.methods.training import Training
from rulekit.rules import RuleSet
from rulekit.rules.card.look_ups import LookUps, cells_of, figures_of
from rulekit.rules.card.model import Scorecard
from rulekit.rules.card.scales import Scale
from rulekit.rules.rule import Covers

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
