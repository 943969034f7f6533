"""`vote: fitted`: a learner's rules get weights that are fitted together, and most are dropped.

1. Choose: minimise the loss, with a price on each weight of z standard errors of what a useless
   rule would gain by chance. The rules whose weight stays 0 go.
2. Refit the others without that price.
3. Set z by inner folds that repeat the search for rules. Folds that only refitted the weights
   could not see that the rules were picked by chance.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy import sparse

from rulekit.methods.training import Training
from rulekit.methods.votes.folds import DistinctRows
from rulekit.methods.votes.weights import LogLoss, Loss, SquaredLoss, WeightProblem
from rulekit.rules import Reasoning, Rule, RuleSet
from rulekit.rules.combinations.fitted import FittedForecast, FittedVote
from rulekit.rules.numbers import round_to_scale

Vote = Annotated[
    Literal["plain", "fitted"],
    Field(description="fitted weighs the rules together, and drops those that add nothing."),
]
Learner = Callable[[Training], RuleSet]

# The values of z, from the one that keeps fewest rules.
STRICTNESS = (4.5, 3.0, 2.0, 1.0, 0.5)
# In nats, for a weight of 1. They keep the weight of a rule without counterexamples finite.
BASE_PRICE, RIDGE = 0.5, 0.05
# The starting scores are as good as free, but only their differences are determined.
START_RIDGE = 1e-4


def with_vote(vote: str, found: RuleSet, training: Training, learn: Learner) -> RuleSet:
    """The rules that `learn` has `found` in `training`, with their own vote or a fitted one."""
    if vote == "plain":
        return found
    model = with_fitted_vote(found, learn, training)
    if found and not model:
        fallback = "the largest class" if training.classes else "the mean"
        warnings.warn(
            f"no rule predicts {training.target} better than chance, so every answer is "
            f"{fallback}; add rows or other columns, or set vote=plain to see the rules found.",
            stacklevel=3,
        )
    return model


def with_fitted_vote(found: RuleSet, learn: Learner, training: Training) -> RuleSet:
    """`found` is what `learn` gives on all of `training`."""
    rows = DistinctRows.of(training)
    z = STRICTNESS[0]
    if found:
        z = _best_strictness(learn, rows, weighted=bool((training.weights != 1).any()))
    ballot = Ballot(found, rows)
    *_, weights = ballot.path(STRICTNESS[: STRICTNESS.index(z) + 1], refit_all=False)
    return ballot.rule_set(weights)


def _best_strictness(learn: Learner, rows: DistinctRows, *, weighted: bool) -> float:
    """The highest z whose held-out loss is within one standard error of the least."""
    losses, held_out = [], []
    for learning, testing in rows.folds():
        ballot = Ballot(learn(learning.for_learner(weighted=weighted)), learning)
        losses.append(ballot.held_out_losses(testing.table))
        held_out.append(testing)
    if not losses:
        return STRICTNESS[0]
    weights = np.concatenate([part.table.weights for part in held_out])
    squared_weights = np.concatenate([part.squared_weights for part in held_out])
    by_row = np.hstack(losses)
    excess = by_row - by_row[(by_row @ weights).argmin()]
    totals = excess @ weights
    errors = np.sqrt((excess - totals[:, None] / weights.sum()) ** 2 @ squared_weights)
    return STRICTNESS[int(np.argmax(totals <= errors))]


class Ballot:
    """The rules that stand for a weight on some rows.

    The first weights are the starting scores, as those of rules that always hold: one for each
    class or, for a number, one that adds and one that subtracts.
    """

    def __init__(self, found: RuleSet, rows: DistinctRows) -> None:
        table = self._table = rows.table
        self._found = replace(found, features=table.features)
        total = table.weights.sum()
        if table.classes:
            self._starts, shares = np.eye(len(table.classes)), found.consequents
            priors = table.priors
            chance_variance = shares**2 @ priors - (shares @ priors) ** 2
        else:
            self._mean = float(np.average(table.y, weights=table.weights))
            self._unit = float(np.sqrt((table.y - self._mean) ** 2 @ table.weights / total)) or 1.0
            self._starts, shares = np.array([[1.0], [-1.0]]), _directions(found)
            chance_variance = np.ones(len(found))
        degrees = _sparse_degrees(self._found, table.matrix)
        means = degrees @ table.weights / total
        squares = rows.squared_weights
        variation = degrees**2 @ squares - 2 * means * (degrees @ squares)
        variation += means**2 * squares.sum()
        errors = np.sqrt((chance_variance * variation).clip(0))
        self._places = _without_twins(found, degrees, shares, means, errors)
        starts = len(self._starts)
        self._errors = np.concatenate([np.zeros(starts), errors[self._places]])
        self._is_rule = np.arange(len(self._errors)) >= starts
        self._problem = WeightProblem(
            self._with_starts(degrees),
            np.vstack([self._starts, shares[self._places]]),
            self._loss(table),
            np.where(self._is_rule, RIDGE, START_RIDGE),
            np.where(self._is_rule, self._errors, 1e-6),
        )

    def path(self, strictness: tuple[float, ...], refit_all: bool = True) -> Iterator[np.ndarray]:
        base_prices = np.where(self._is_rule, BASE_PRICE, 0.0)
        chosen = np.zeros(len(base_prices))
        if self._table.classes:
            log_priors = np.log(self._table.priors.clip(1e-9))
            chosen[: len(log_priors)] = log_priors - log_priors.min()
        refitted = chosen
        for z in strictness:
            chosen = self._problem.solve(base_prices + z * self._errors, chosen)
            if refit_all or z == strictness[-1]:
                kept = (chosen > 0) | ~self._is_rule
                start = np.where(kept, refitted if refit_all else chosen, 0)
                refitted = self._problem.solve(np.where(kept, base_prices, np.inf), start)
                yield refitted

    def held_out_losses(self, table: Training) -> np.ndarray:
        """Each z by each row."""
        degrees = self._with_starts(_sparse_degrees(self._found, table.matrix))
        loss = self._loss(table)
        scores = (self._problem.scores(weights, degrees) for weights in self.path(STRICTNESS))
        return np.array(list(map(loss.row_losses, scores)))

    def rule_set(self, weights: np.ndarray) -> RuleSet:
        """With numbers rounded as they are printed, and the strongest rule first."""
        table, count = self._table, len(self._starts)
        starts, shares = weights[:count] @ self._starts, self._problem.shares[count:].tolist()
        fitted: FittedVote | FittedForecast
        if table.classes:
            name, rounded = "fitted-vote", weights[count:].round(2).tolist()
            fitted = FittedVote(tuple((starts - starts.min()).round(2).tolist()))
        else:
            name, unit = "fitted-forecast", self._unit
            rounded = [round_to_scale(unit * weight, unit, 3) for weight in weights[count:]]
            start = round_to_scale(self._mean + unit * starts[0], unit, 3)
            fitted = FittedForecast(start, float(table.y.min()), float(table.y.max()))
        rules: list[Rule] = [
            replace(self._found[place], consequent=tuple(consequent), weight=weight)
            for place, consequent, weight in zip(self._places, shares, rounded, strict=True)
            if weight > 0
        ]
        rules.sort(key=lambda rule: -rule.weight)
        return table.rule_set(
            rules, Reasoning(self._found.reasoning.conjunction, name), fitted=fitted
        )

    def _loss(self, table: Training) -> Loss:
        if table.classes:
            truth = table.y == np.arange(len(table.classes))[:, None]
            return LogLoss(truth.astype(float), table.weights)
        return SquaredLoss((table.y[None] - self._mean) / self._unit, table.weights)

    def _with_starts(self, degrees: sparse.csr_array) -> sparse.csr_array:
        always = sparse.csr_array(np.ones((len(self._starts), degrees.shape[1])))
        return sparse.vstack([always, degrees[self._places]], format="csr")


def _directions(found: RuleSet) -> np.ndarray:
    """Rules by one: 1 if a rule's outcome lies above the mean, and -1 if below."""
    assert found.forecast
    offsets = np.array(found.forecast.centres) - found.forecast.mean
    return np.where(found.consequents @ offsets < 0, -1.0, 1.0)[:, None]


def _sparse_degrees(rules: RuleSet, matrix: np.ndarray) -> sparse.csr_array:
    """Rules by rows."""
    conjunction = rules.reasoning.conjunction
    blocks = (
        rules.matcher.degrees(matrix[rows], conjunction) for rows in rules.blocks(len(matrix))
    )
    return sparse.hstack(list(map(sparse.csr_array, blocks)), format="csr")


def _without_twins(
    rules: RuleSet,
    degrees: sparse.csr_array,
    shares: np.ndarray,
    means: np.ndarray,
    errors: np.ndarray,
) -> np.ndarray:
    """The places of the rules that tell rows apart, with one of those that do so alike.

    Twins, such as "male: +1 for yes" and "female: +1 for no", would share one weight between them.
    The shortest stays, and then the one that covers least.
    """
    random = np.random.RandomState(0)
    by_row, by_output = random.normal(size=degrees.shape[1]), random.normal(size=shares.shape[1])
    if rules.priors:
        by_output -= by_output.mean()
    fingerprints = (degrees @ (by_row - by_row.mean())) * (shares @ by_output)
    order = np.lexsort([means.round(9), [rule.size for rule in rules]])
    order = order[errors[order] > 1e-4]
    return np.sort(order[np.unique(fingerprints[order].round(8), return_index=True)[1]])
