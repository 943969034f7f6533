"""A learner's rules on some rows: their weights at each strictness, and the model that results."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from rulekit.methods.training import Training
from rulekit.methods.votes.folds import DistinctRows
from rulekit.methods.votes.weights import LogLoss, Loss, SquaredLoss, WeightProblem
from rulekit.rules import Reasoning, Rule, RuleSet
from rulekit.rules.combinations.fitted import FittedForecast, FittedVote
from rulekit.rules.numbers import round_to_scale

# In nats, for a weight of 1. They keep the weight of a rule without counterexamples finite.
BASE_PRICE, RIDGE = 0.5, 0.05
# Starting scores are as good as free. Without any ridge, only their differences are determined.
START_RIDGE = 1e-4
# The share of z that stays in the refit of a number, whose amounts are otherwise too large.
REFIT_SHARE = 0.5
# A rule whose standard error is below this tells no rows apart.
_NEGLIGIBLE = 1e-4


class Ballot:
    """The rules that are candidates for a weight.

    An array of weights begins with the starting scores, as the weights of rules that always hold:
    one for each class or, for a number, one that adds and one that subtracts. A number is fitted
    in standard deviations from its mean.
    """

    def __init__(self, found: RuleSet, rows: DistinctRows) -> None:
        table = self._table = rows.table
        self._found = replace(found, features=table.features)
        degrees = _sparse_degrees(self._found, table.matrix)
        if table.classes:
            self._start_shares, shares = np.eye(len(table.classes)), found.consequents
            residual_variance = shares**2 @ table.priors - (shares @ table.priors) ** 2
        else:
            self._mean = float(np.average(table.y, weights=table.weights))
            variance = np.average((table.y - self._mean) ** 2, weights=table.weights)
            self._unit = float(np.sqrt(variance)) or 1.0
            # A rule pulls the way that its own rows lie from the mean.
            leanings = degrees @ (table.weights * (table.y - self._mean))
            shares = np.where(leanings < 0, -1.0, 1.0)[:, None]
            self._start_shares = np.array([[1.0], [-1.0]])
            residual_variance = np.ones(len(found))
        # The standard error of the loss's slope by a rule's weight, if the rule is useless.
        errors = np.sqrt((residual_variance * _variation(degrees, rows)).clip(0))
        places = _without_twins(found, degrees, shares)
        self._places = places[errors[places] > _NEGLIGIBLE]
        self._errors = np.concatenate([np.zeros(len(self._start_shares)), errors[self._places]])
        self._is_rule = self._errors > 0
        self._base_prices = np.where(self._is_rule, BASE_PRICE, 0.0)
        self._problem = WeightProblem(
            degrees=self._with_starts(degrees),
            shares=np.vstack([self._start_shares, shares[self._places]]),
            loss=self._loss(table),
            ridge=np.where(self._is_rule, RIDGE, START_RIDGE),
            spreads=self._errors.clip(_NEGLIGIBLE),
        )

    def choices(self, strictness: Sequence[float]) -> Iterator[np.ndarray]:
        """The weights at each z. One fit starts where the last one ended."""
        weights = np.zeros(len(self._errors))
        if self._table.classes:
            log_priors = np.log(self._table.priors.clip(1e-9))
            weights[~self._is_rule] = log_priors - log_priors.min()
        for z in strictness:
            weights = self._problem.solve(self._base_prices + z * self._errors, weights)
            yield weights

    def refitted(self, chosen: np.ndarray, z: float, start: np.ndarray) -> np.ndarray:
        """The weights at a lower price, of the rules that were `chosen` at z."""
        refit_z = 0.0 if self._table.classes else REFIT_SHARE * z
        dropped = self._is_rule & (chosen == 0)
        prices = np.where(dropped, np.inf, self._base_prices + refit_z * self._errors)
        return self._problem.solve(prices, np.where(dropped, 0, start))

    def held_out_losses(self, strictness: Sequence[float], table: Training) -> np.ndarray:
        """For each z, the loss of its refitted rules on each row of `table`."""
        degrees = self._with_starts(_sparse_degrees(self._found, table.matrix))
        loss, losses, weights = self._loss(table), [], None
        for z, chosen in zip(strictness, self.choices(strictness), strict=True):
            weights = self.refitted(chosen, z, chosen if weights is None else weights)
            losses.append(loss.row_losses(self._problem.scores(weights, degrees)))
        return np.array(losses)

    def rule_set(self, weights: np.ndarray) -> RuleSet:
        """With numbers rounded as they are printed, and the strongest rule first."""
        table, is_rule = self._table, self._is_rule
        starts = weights[~is_rule] @ self._start_shares
        fitted: FittedVote | FittedForecast
        if table.classes:
            name, rounded = "fitted-vote", weights[is_rule].round(2).tolist()
            fitted = FittedVote(tuple((starts - starts.min()).round(2).tolist()))
        else:
            name, unit = "fitted-forecast", self._unit
            rounded = [round_to_scale(unit * weight, unit, 3) for weight in weights[is_rule]]
            start = round_to_scale(self._mean + unit * starts[0], unit, 3)
            fitted = FittedForecast(start, float(table.y.min()), float(table.y.max()))
        shares = self._problem.shares[is_rule].tolist()
        rules = [
            Rule(self._found[place].premise, tuple(consequent), weight)
            for place, consequent, weight in zip(self._places, shares, rounded, strict=True)
            if weight > 0
        ]
        rules.sort(key=lambda rule: -rule.weight)
        reasoning = Reasoning(self._found.reasoning.conjunction, name)
        return table.rule_set(rules, reasoning, fitted=fitted)

    def _loss(self, table: Training) -> Loss:
        if table.classes:
            truth = table.y == np.arange(len(table.classes))[:, None]
            return LogLoss(truth.astype(float), table.weights)
        return SquaredLoss((table.y[None] - self._mean) / self._unit, table.weights)

    def _with_starts(self, degrees: sparse.csr_array) -> sparse.csr_array:
        always = sparse.csr_array(np.ones((len(self._start_shares), degrees.shape[1])))
        return sparse.vstack([always, degrees[self._places]], format="csr")


def _sparse_degrees(rules: RuleSet, matrix: np.ndarray) -> sparse.csr_array:
    """Rules by rows."""
    matcher, conjunction = rules.matcher, rules.reasoning.conjunction
    # A grid has as many rules as rows, of which `firing` looks only at the few that fire.
    if conjunction != "min" and {len(rule.premise) for rule in rules} == {1}:
        batches = zip(*matcher.firing(matrix, conjunction), strict=True)
        places, rows, logs = map(np.concatenate, batches)
        return sparse.csr_array((np.exp(logs), (places, rows)), shape=(len(rules), len(matrix)))
    blocks = (matcher.degrees(matrix[rows], conjunction) for rows in rules.blocks(len(matrix)))
    return sparse.hstack(list(map(sparse.csr_array, blocks)), format="csr")


def _variation(degrees: sparse.csr_array, rows: DistinctRows) -> np.ndarray:
    """For each rule, the sum over the observations of (weight x (degree - mean degree))^2."""
    weights, squares = rows.table.weights, rows.squared_weights
    means = degrees @ weights / weights.sum()
    return degrees**2 @ squares - 2 * means * (degrees @ squares) + means**2 * squares.sum()


def _without_twins(rules: RuleSet, degrees: sparse.csr_array, shares: np.ndarray) -> np.ndarray:
    """The places of the rules, with only one of any that have the same effect on these rows.

    Twins, such as "male: +1 for yes" and "female: +1 for no", would split a weight between them.
    The shortest stays, and of those the one that covers least.
    """
    # Twins differ by a constant at most, so their projections on a centred direction agree.
    random = np.random.RandomState(0)
    by_row = np.asarray(random.randn(degrees.shape[1]))
    by_output = np.asarray(random.randn(shares.shape[1]))
    if rules.priors:
        by_output -= by_output.mean()
    projections = (degrees @ (by_row - by_row.mean())) * (shares @ by_output)
    order = np.lexsort([degrees.sum(axis=1).round(6), [rule.size for rule in rules]])
    return np.sort(order[np.unique(projections[order].round(8), return_index=True)[1]])
