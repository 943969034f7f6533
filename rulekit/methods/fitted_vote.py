"""`vote: fitted`: a learner's rules get weights that are fitted together, and most are dropped.

1. Select: minimise the loss under an L1 penalty, as in the lasso. A rule's penalty is z standard
   errors of what a useless rule would gain by chance. Rules whose weight stays 0 are dropped.
2. Refit the other rules without that penalty or, in a regression, with half of it.
3. Choose z by inner cross-validation folds that repeat the search for rules. Folds that only
   refitted the weights could not see that the rules were picked by chance.

`with_vote` does all three. Below it are `CandidateRules` (steps 1 and 2), the inner folds, and
the solver for the weights.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Protocol, Self, TypeAlias

import numpy as np
from pydantic import Field
from scipy import sparse
from scipy.linalg import cholesky, lapack
from scipy.optimize import nnls

from rulekit.data.weights import are_counts
from rulekit.methods.training import Training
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


def with_vote(vote: str, found: RuleSet, training: Training, learn: Learner) -> RuleSet:
    """The rules that `learn` has `found` in `training`, as they are or with fitted weights.

    `learn` is called again on each inner fold.
    """
    if vote == "plain":
        return found
    rows = DistinctRows.of(training)
    weighted = bool((training.weights != 1).any())
    best = _best_strictness(learn, rows, weighted=weighted) if found else 0
    candidates = CandidateRules(found, rows)
    *_, chosen = candidates.selections(STRICTNESS[: best + 1])
    model = candidates.rule_set(candidates.refitted(chosen, STRICTNESS[best], start=chosen))
    if found and not model:
        fallback = "the largest class" if training.classes else "the mean"
        warnings.warn(
            f"no rule predicts {training.target} better than chance, so every answer is "
            f"{fallback}; add rows or other columns, or set vote=plain to see the rules found.",
            stacklevel=3,
        )
    return training.covered(replace(model, features=training.features))


def _best_strictness(learn: Learner, rows: DistinctRows, *, weighted: bool) -> int:
    """Step 3: the position in STRICTNESS of the z to use.

    It is the highest z whose held-out loss is within one standard error of the least.
    """
    losses, weights, squared_weights = [], [], []
    for learning, held_out in rows.folds():
        candidates = CandidateRules(learn(learning.for_learner(weighted=weighted)), learning)
        losses.append(candidates.held_out_losses(STRICTNESS, held_out.table))
        weights.append(held_out.table.weights)
        squared_weights.append(held_out.squared_weights)
    if not losses:
        return 0
    by_row, row_weights = np.hstack(losses), np.concatenate(weights)
    excess = by_row - by_row[(by_row @ row_weights).argmin()]
    totals = excess @ row_weights
    deviations = excess - totals[:, None] / row_weights.sum()
    errors = np.sqrt(deviations**2 @ np.concatenate(squared_weights))
    return int(np.argmax(totals <= errors))


# Selecting and refitting the rules

# The L1 and L2 penalties that every rule pays, in nats for a weight of 1. They keep the weight
# of a rule without counterexamples finite.
BASE_PENALTY, RIDGE = 0.5, 0.05
# Starting scores are hardly penalised, but with no ridge only their differences are determined.
START_RIDGE = 1e-4
# The share of z that stays in a regression's refit. Without it the weights come out too large.
REFIT_SHARE = 0.5
# A rule whose standard error is below this tells no rows apart.
_NEGLIGIBLE = 1e-4


class CandidateRules:
    """A learner's rules on some training rows, and the problem of fitting their weights.

    An array of weights begins with the starting scores (intercepts), which are treated as rules
    that always hold. There is one for each class. A regression has one that adds and one that
    subtracts, and its target is fitted in standard deviations from the mean.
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
            # A rule adds to the forecast if its rows lie above the mean, and otherwise subtracts.
            covariances = degrees @ (table.weights * (table.y - self._mean))
            shares = np.where(covariances < 0, -1.0, 1.0)[:, None]
            self._start_shares = np.array([[1.0], [-1.0]])
            residual_variance = np.ones(len(found))
        # The standard error of the loss's slope by a rule's weight, if the rule is useless.
        errors = np.sqrt((residual_variance * _variation(degrees, rows)).clip(0))
        places = _without_duplicates(found, degrees, shares)
        self._places = places[errors[places] > _NEGLIGIBLE]
        self._standard_errors = np.concatenate(
            [np.zeros(len(self._start_shares)), errors[self._places]]
        )
        self._is_rule = self._standard_errors > 0
        self._base_penalties = np.where(self._is_rule, BASE_PENALTY, 0.0)
        self._problem = WeightProblem(
            degrees=self._with_starts(degrees),
            shares=np.vstack([self._start_shares, shares[self._places]]),
            loss=self._loss(table),
            ridge=np.where(self._is_rule, RIDGE, START_RIDGE),
            spreads=self._standard_errors.clip(_NEGLIGIBLE),
        )

    def selections(self, strictness: Sequence[float]) -> Iterator[np.ndarray]:
        """Step 1: the penalised weights at each z. Each fit starts where the last one ended."""
        weights = np.zeros(len(self._standard_errors))
        if self._table.classes:
            log_priors = np.log(self._table.priors.clip(1e-9))
            weights[~self._is_rule] = log_priors - log_priors.min()
        for z in strictness:
            weights = self._problem.solve(self._base_penalties + z * self._standard_errors, weights)
            yield weights

    def refitted(self, chosen: np.ndarray, z: float, start: np.ndarray) -> np.ndarray:
        """Step 2: the weights under a lower penalty, for the rules that were `chosen` at z."""
        refit_z = 0.0 if self._table.classes else REFIT_SHARE * z
        penalties = self._base_penalties + refit_z * self._standard_errors
        kept = np.flatnonzero(~self._is_rule | (chosen > 0))
        weights = np.zeros(len(chosen))
        weights[kept] = self._problem.of_rules(kept).solve(penalties[kept], start[kept])
        return weights

    def held_out_losses(self, strictness: Sequence[float], table: Training) -> np.ndarray:
        """For each z, the loss of its refitted rules on each row of `table`."""
        degrees = self._with_starts(_sparse_degrees(self._found, table.matrix))
        loss, losses, weights = self._loss(table), [], None
        for z, chosen in zip(strictness, self.selections(strictness), strict=True):
            weights = self.refitted(chosen, z, chosen if weights is None else weights)
            losses.append(loss.row_losses(self._problem.scores(weights, degrees)))
        return np.array(losses)

    def rule_set(self, weights: np.ndarray) -> RuleSet:
        """The model with these weights, rounded as they are printed; the strongest rule first."""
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
        """The candidates' degrees, below a row of ones for each starting score."""
        always = sparse.csr_array(np.ones((len(self._start_shares), degrees.shape[1])))
        return sparse.vstack([always, degrees[self._places]], format="csr")


def _sparse_degrees(rules: RuleSet, matrix: np.ndarray) -> sparse.csr_array:
    """Each rule's degree on each row of `matrix`: rules by rows."""
    matcher, conjunction = rules.matcher, rules.reasoning.conjunction
    # A grid learner finds about as many rules as rows. `firing` looks only at the few that fire.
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


def _without_duplicates(
    rules: RuleSet, degrees: sparse.csr_array, shares: np.ndarray
) -> np.ndarray:
    """The positions of the rules, keeping one of any that have the same effect on these rows.

    Duplicates, such as "male: +1 for yes" and "female: +1 for no", would split a weight between
    them. The shortest is kept, and of equally short ones the one that covers least.
    """
    # Duplicates differ only by a constant, so their projections on a random centred vector agree.
    random = np.random.RandomState(0)
    by_row = np.asarray(random.randn(degrees.shape[1]))
    by_output = np.asarray(random.randn(shares.shape[1]))
    if rules.priors:
        by_output -= by_output.mean()
    projections = (degrees @ (by_row - by_row.mean())) * (shares @ by_output)
    order = np.lexsort([degrees.sum(axis=1).round(6), [rule.size for rule in rules]])
    return np.sort(order[np.unique(projections[order].round(8), return_index=True)[1]])


# The inner folds, which depend neither on a seed nor on the order of the rows

FOLDS = 3
# Equal rows count as separate observations if, were the columns independent, this many such rows
# would be expected by chance.
EXPECTED_COPIES = 0.1
# They also do if they make up this share of the table.
LARGE_SHARE = 0.1


@dataclass(frozen=True)
class DistinctRows:
    """`table` has each distinct row once, with the summed weight of its copies.

    `observations` is how many independent observations a row stands for. Its copies count as one,
    and so share a fold, unless the table is so coarse that equal rows are to be expected.
    """

    table: Training
    observations: np.ndarray

    @classmethod
    def of(cls, training: Training) -> Self:
        counted = are_counts(training.weights)
        training = training.in_canonical_order()
        columns = (*training.matrix.T, training.y)
        ranks = np.array([np.unique(values, return_inverse=True)[1] for values in columns])
        order = np.lexsort([training.weights, *ranks])
        changes = np.diff(ranks[:, order], prepend=-1).any(axis=0)
        starts = np.flatnonzero(changes)
        weights = np.add.reduceat(training.weights[order], starts)
        copies = weights if counted else np.diff(starts, append=len(order)).astype(float)
        first = order[starts]
        shares = [np.bincount(rank, copies)[rank] / copies.sum() for rank in ranks[:, first]]
        expected = copies.sum() * np.prod(shares, axis=0)
        separate = (expected >= EXPECTED_COPIES) | (copies >= LARGE_SHARE * copies.sum())
        table = replace(
            training,
            matrix=np.asfortranarray(training.matrix[first]),
            y=training.y[first],
            weights=weights,
        )
        return cls(table, np.where(separate, copies, 1))

    @property
    def squared_weights(self) -> np.ndarray:
        """For each row, the sum of its observations' squared weights."""
        return self.table.weights**2 / self.observations

    def folds(self) -> Iterator[tuple[DistinctRows, DistinctRows]]:
        """For each inner fold, the rows to learn from and those held out, stratified by class."""
        y = self.table.y
        # The rows come sorted. Unshuffled, every third row of a full grid would share a value.
        shuffled = np.random.RandomState(0).permutation(len(y))
        order = shuffled[np.argsort(y[shuffled], kind="stable")]
        ends = np.empty(len(y))
        ends[order] = self.observations[order].cumsum()
        for fold in range(FOLDS):
            # The observations are dealt to the folds in turn. Count each row's in this fold.
            held_out = (ends + fold) // FOLDS - (ends - self.observations + fold) // FOLDS
            if self.table.classes:  # no fold may take the only observation of a class
                held_out[np.bincount(y, self.observations)[y] == 1] = 0
            if 0 < held_out.sum() < self.observations.sum():
                yield self._part(self.observations - held_out), self._part(held_out)

    def _part(self, observations: np.ndarray) -> DistinctRows:
        kept, table = observations > 0, self.table
        weights = table.weights * observations / self.observations
        matrix = np.asfortranarray(table.matrix[kept])
        part = replace(table, matrix=matrix, y=table.y[kept], weights=weights[kept])
        return DistinctRows(part, observations[kept])

    def for_learner(self, *, weighted: bool) -> Training:
        """The table for a rule learner: no constant columns, and copies unless `weighted`."""
        table = self.table
        varies = [len(np.unique(values)) > 1 for values in table.matrix.T]
        features = tuple(f for f, varied in zip(table.features, varies, strict=True) if varied)
        rows, weights = np.arange(len(table.y)), table.weights
        if not weighted:
            rows = rows.repeat(weights.round().astype(np.intp))
            weights = np.ones(len(rows))
        matrix = np.asfortranarray(table.matrix[rows][:, varies])
        return replace(table, matrix=matrix, features=features, y=table.y[rows], weights=weights)


# The solver: the non-negative weights with the least penalised loss.
# Arrays have a column for each training row. With d_j a rule's degrees and s_jk its share for
# output k, the score of output k is sum_j w_j s_jk d_j.

# A Newton step moves at most this many weights, and this many that are still 0.
MOST_MOVED, MOST_ENTERING = 300, 25
MOST_STEPS = 500
# The fit ends when a step is expected to gain less than this, in nats over all rows.
TOLERANCE = 1e-3
_BLOCK_ROWS = 4096
# Sparse products are quicker if at most this share of the degrees is above 0, and there are at
# least this many degrees.
_SPARSE_SHARE, _SPARSE_SIZE = 0.03, 200_000

Degrees: TypeAlias = np.ndarray | sparse.csr_array


class Loss(Protocol):
    """A loss on scores, which are outputs by rows. Each row has a weight."""

    def value_and_fit(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The summed loss, and the probabilities or forecasts."""

    def residuals(self, fit: np.ndarray) -> np.ndarray:
        """The derivative of the loss by each score."""

    def hessian(
        self, degrees: Degrees, shares: np.ndarray, fit: np.ndarray, rows: slice
    ) -> np.ndarray:
        """The second derivatives by the weights, over some rows."""

    def row_losses(self, scores: np.ndarray) -> np.ndarray:
        """Each row's loss, before it is weighted."""


@dataclass(frozen=True)
class LogLoss:
    """Multinomial log loss. `truth` is classes by rows, with a 1 for each row's class."""

    truth: np.ndarray
    weights: np.ndarray

    def value_and_fit(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        losses, probabilities = self._losses_and_probabilities(scores)
        return float(losses @ self.weights), probabilities

    def residuals(self, fit: np.ndarray) -> np.ndarray:
        return (fit - self.truth) * self.weights

    def hessian(
        self, degrees: Degrees, shares: np.ndarray, fit: np.ndarray, rows: slice
    ) -> np.ndarray:
        probabilities, weights = fit[:, rows], self.weights[rows]
        hessian = -_gram(degrees * (shares @ (probabilities * np.sqrt(weights))))
        for class_shares, roots in zip(shares.T, np.sqrt(probabilities * weights), strict=True):
            voting = np.flatnonzero(class_shares)
            scales = class_shares[voting]
            hessian[voting[:, None], voting] += _gram(degrees[voting] * roots) * np.outer(
                scales, scales
            )
        return hessian

    def row_losses(self, scores: np.ndarray) -> np.ndarray:
        return self._losses_and_probabilities(scores)[0]

    def _losses_and_probabilities(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = scores - scores.max(axis=0)
        odds = np.exp(scores)
        totals = odds.sum(axis=0)
        return np.log(totals) - (scores * self.truth).sum(axis=0), odds / totals


@dataclass(frozen=True)
class SquaredLoss:
    """Half the squared error. `truth` has one row: the target, in standard deviations."""

    truth: np.ndarray
    weights: np.ndarray

    def value_and_fit(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        return float(self.row_losses(scores) @ self.weights), scores

    def residuals(self, fit: np.ndarray) -> np.ndarray:
        return (fit - self.truth) * self.weights

    def hessian(
        self, degrees: Degrees, shares: np.ndarray, fit: np.ndarray, rows: slice
    ) -> np.ndarray:
        return _gram(degrees * np.sqrt(self.weights[rows])) * (shares @ shares.T)

    def row_losses(self, scores: np.ndarray) -> np.ndarray:
        return (scores[0] - self.truth[0]) ** 2 / 2


@dataclass(frozen=True)
class WeightProblem:
    """Minimise the loss plus sum_j (penalty_j w_j + ridge_j w_j^2), over w >= 0.

    `degrees` is rules by rows, and `shares` is rules by outputs. `spreads` says how much each
    rule's degrees vary, and only steers the search.
    """

    degrees: sparse.csr_array
    shares: np.ndarray
    loss: Loss
    ridge: np.ndarray
    spreads: np.ndarray

    def of_rules(self, kept: np.ndarray) -> WeightProblem:
        """The same problem, for the rules at these positions only."""
        return WeightProblem(
            self.degrees[kept], self.shares[kept], self.loss, self.ridge[kept], self.spreads[kept]
        )

    def solve(self, penalties: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Projected Newton steps, each on the weights that are furthest from their optimum.

        L-BFGS-B finds the same minimum, but takes several times as long on the 30 small problems
        of one fit.
        """
        weights = start.copy()
        scores = self.scores(weights, self.degrees)
        loss, fit = self.loss.value_and_fit(scores)
        for _ in range(MOST_STEPS):
            loss_gradient = (self.degrees @ self.loss.residuals(fit).T * self.shares).sum(axis=1)
            gradient = loss_gradient + penalties + 2 * self.ridge * weights
            moved = self._to_move(weights, gradient)
            if not len(moved):
                break
            degrees, shares = self.degrees[moved], self.shares[moved]
            step = self._newton_step(moved, degrees, fit, gradient[moved], weights[moved])
            slope = gradient[moved] @ step
            shift = (degrees.T @ (shares * step[:, None])).T.copy()
            linear = (gradient[moved] - loss_gradient[moved]) @ step
            quadratic = self.ridge[moved] @ step**2
            # Armijo's rule: halve the step until it gains a part of what its slope promises.
            for length in 0.5 ** np.arange(30):
                new_loss, fit = self.loss.value_and_fit(scores + length * shift)
                change = new_loss - loss + length * linear + length**2 * quadratic
                if change <= 0.1 * length * slope + 1e-9:
                    break
            weights[moved] += length * step
            scores, loss = scores + length * shift, new_loss
            if -change < TOLERANCE:
                break
        return weights

    def scores(self, weights: np.ndarray, degrees: sparse.csr_array) -> np.ndarray:
        used = np.flatnonzero(weights)
        return (degrees[used].T @ (self.shares[used] * weights[used, None])).T.copy()

    def _to_move(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """The positions of the weights that the next step may change, the steepest first."""
        scaled_gradient = np.abs(gradient) / self.spreads
        entering = np.flatnonzero((weights == 0) & (gradient < 0))
        entering = entering[np.argsort(-scaled_gradient[entering], kind="stable")[:MOST_ENTERING]]
        movable = np.concatenate([np.flatnonzero(weights), entering])
        return movable[np.argsort(-scaled_gradient[movable], kind="stable")[:MOST_MOVED]]

    def _newton_step(
        self,
        moved: np.ndarray,
        degrees: sparse.csr_array,
        fit: np.ndarray,
        gradient: np.ndarray,
        weights: np.ndarray,
    ) -> np.ndarray:
        """The step to the minimum of the loss's quadratic model, with no weight negative."""
        hessian, row_count = np.diag(2 * self.ridge[moved]), degrees.shape[1]
        for first in range(0, row_count, _BLOCK_ROWS):
            rows = slice(first, first + _BLOCK_ROWS)
            block = degrees if row_count <= _BLOCK_ROWS else degrees[:, rows]
            size = block.shape[0] * block.shape[1]
            if size < _SPARSE_SIZE or block.nnz > _SPARSE_SHARE * size:
                block = block.toarray()
            hessian += self.loss.hessian(block, self.shares[moved], fit, rows)
        return _non_negative_minimum(hessian, gradient, weights) - weights


def _gram(matrix: Degrees) -> np.ndarray:
    """The inner product of every two rows."""
    products = matrix @ matrix.T
    return products if isinstance(products, np.ndarray) else products.toarray()


def _non_negative_minimum(
    hessian: np.ndarray, gradient: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The minimum over w >= 0 of the quadratic with this Hessian, and this gradient at `weights`.

    With hessian = R'R, it is the w with the least |R w - target|. `nnls` takes a step for each
    positive unknown, and most weights are positive. So it is given the dual problem, whose unknowns
    are the Lagrange multipliers: they are positive only for the few weights that are held at 0.
    """
    root = cholesky(hessian, check_finite=False)
    inverse = lapack.dtrtri(root)[0]
    target = root @ weights - gradient @ inverse
    multipliers = nnls(inverse.T, -target, maxiter=30 * len(weights))[0]
    minimum = weights + inverse @ ((multipliers - gradient) @ inverse)
    return np.where(multipliers > 0, 0.0, minimum.clip(0))
