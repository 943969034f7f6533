"""Stepwise selection of the blocks that best approximate a smooth reference model.

Selecting against the reference model's predictions, and not the noisy labels, makes the card
stable. It is projection predictive selection.

The projection is weighted least squares. With the reference's linear predictor eta and curvature W,
regressors B gain b' inverse(G) b / 2 in log-likelihood, where G = B'WB and b = B'W eta. Both follow
from sums over pairs of bins, so the selection never visits a row.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from rulekit.methods.extensions.scorecard.block_search import BlockSearch, Choice, Limits
from rulekit.methods.extensions.scorecard.outcome import damping
from rulekit.methods.extensions.scorecard.problem import BinnedColumn, Problem

# The reference model


NEWTON_STEPS = 5
COSINES = 3
# The prior variance of a group's coefficients, which is the inverse of its ridge penalty.
FIRST_VARIANCE = 0.1
LEAST_VARIANCE = 2e-5  # below this, a group is dropped
MOST_VARIANCE = 25.0


class ReferenceModel(NamedTuple):
    eta: np.ndarray  # (outputs, rows)
    effects: np.ndarray  # (outputs, bins): each bin's contribution to eta
    parameters: float  # the effective degrees of freedom


class Group(NamedTuple):
    """Regressors on one column that share a penalty. `values` is (bins, regressors)."""

    bins: slice
    values: np.ndarray


def fit_reference_model(problem: Problem) -> ReferenceModel:
    """Fit a smooth additive model by Newton's method, with a ridge penalty for each group.

    After each step the penalties are re-estimated by evidence maximisation (MacKay 1992), so an
    uninformative column shrinks to nothing.
    """
    table, loss = problem.table, problem.sample.loss
    bin_shares = table.histogram(loss.weights) / loss.weights.sum()
    groups = []
    for number, column in enumerate(problem.columns):
        bins = problem.bins_of(number)
        regressors = _basis_functions(column, bin_shares[bins])
        groups += [Group(bins, values) for values in _standardised(regressors, bin_shares[bins])]
    variances = np.full(len(groups), FIRST_VARIANCE)
    # Each row is in exactly one bin of the first column, so a constant there is the intercept.
    first = problem.bins_of(0)
    intercept = Group(first, np.ones((first.stop, 1)))
    effects = np.zeros((len(loss.targets), table.count))
    effects[:, first] = loss.intercept()[:, None]
    eta = np.repeat(loss.intercept()[:, None], len(loss.weights), axis=1)
    parameters = 1.0
    for _ in range(NEWTON_STEPS):
        loss.fit_nuisance(eta, parameters)
        design = _Design([intercept, *groups], table.count)
        penalties = 1 / np.r_[1e6, variances][design.group_of]
        squares, freedom = np.zeros((2, len(penalties)))
        for output in range(len(eta)):
            gradient, curvature = loss.derivatives(eta, output)
            pairs = table.pair_histogram(curvature)
            hessian = design.transposed_times(design.transposed_times(pairs).T)
            hessian.flat[:: len(hessian) + 1] += penalties
            # The inverse of the Cholesky factor, so the Hessian's inverse is root' root.
            root = lapack.dtrtri(lapack.dpotrf(hessian.T, lower=True)[0], lower=True)[0]
            moments = design.transposed_times(table.histogram(gradient + curvature * eta[output]))
            coefficients = root.T @ (root @ moments)
            change = design.times(coefficients) - effects[output]
            moved = change[table.cells].sum(axis=1)
            step_size = damping(moved, loss)
            effects[output] += step_size * change
            eta[output] += step_size * moved
            squares += coefficients**2
            freedom += 1 - penalties * np.einsum("ij,ij->j", root, root)
        parameters = float(freedom.sum())
        # MacKay's update: a group's squared coefficients over its effective degrees of freedom.
        group_squares = np.bincount(design.group_of, squares)[1:]
        group_freedom = np.bincount(design.group_of, freedom)[1:]
        variances = np.minimum(group_squares / np.maximum(group_freedom, 1e-12), MOST_VARIANCE)
        kept = (variances > LEAST_VARIANCE) | (group_freedom > 0.1)
        groups, variances = list(compress(groups, kept)), variances[kept]
    loss.fit_nuisance(eta, parameters)
    return ReferenceModel(eta, effects, parameters)


class _Design:
    """The design matrix (bins, regressors). It is block diagonal, with a part for each column."""

    def __init__(self, groups: list[Group], bins: int) -> None:
        self._bins = bins
        widths = [group.values.shape[1] for group in groups]
        self.group_of = np.repeat(np.arange(len(groups)), widths)  # for each regressor
        by_column: dict[tuple[int, int], list[np.ndarray]] = {}
        for group in groups:
            by_column.setdefault((group.bins.start, group.bins.stop), []).append(group.values)
        self._parts = [Group(slice(*span), np.hstack(parts)) for span, parts in by_column.items()]

    def transposed_times(self, by_bin: np.ndarray) -> np.ndarray:
        return np.concatenate([values.T @ by_bin[bins] for bins, values in self._parts])

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        effects, start = np.zeros(self._bins), 0
        for bins, values in self._parts:
            stop = start + values.shape[1]
            effects[bins] = values @ coefficients[start:stop]
            start = stop
        return effects


def _basis_functions(column: BinnedColumn, bin_shares: np.ndarray) -> Iterator[np.ndarray]:
    """A column's groups of regressors, each as (bins, regressors).

    Special codes and empty cells get an indicator each, and so do unordered categories. A column
    with an order gets a linear term, a few cosines of its rank, and a step at every cut.
    """
    indicators, known = np.eye(column.width), bin_shares[: column.size]
    yield from (indicators[:, [place]] for place in range(column.size, column.width))
    if not column.has_order:
        yield indicators[:, : column.size]
        return
    ranks = (known.cumsum() - known / 2) / (known.sum() or 1)
    values = np.array(column.means) / (np.abs(column.means).max() or 1) if column.means else ranks
    shapes = [values[:, None]]
    if column.size > COSINES + 1:
        shapes.append(np.cos(np.pi * np.outer(ranks, np.arange(1, COSINES + 1))))
    if column.size > 2:
        shapes.append(np.tri(column.size, column.size - 1, -1))
    for shape in shapes:
        # Centred, so that special codes and empty cells, which stay 0, get the mean.
        yield indicators[:, : column.size] @ (shape - known @ shape / (known.sum() or 1))


def _standardised(groups: Iterator[np.ndarray], bin_shares: np.ndarray) -> Iterator[np.ndarray]:
    """Centre each group, and drop its constant regressors.

    Numeric groups are scaled to a total variance of 1. Indicators are only doubled, so that a
    rare category is shrunk more than a common one.
    """
    for values in groups:
        are_indicators = values.min() >= 0
        values = values - bin_shares @ values
        variances = bin_shares @ values**2
        if (varies := variances > 1e-24).any():
            yield values[:, varies] / (0.5 if are_indicators else np.sqrt(variances.sum()))


# The selection of blocks

# The card grows to this many times its limit, and is then pruned.
EXCESS = 1.3
# Columns are ranked by their best single step. The first few then get a full search for a block.
RIVALS = 2
_RIDGE = 1e-6


class Placed(NamedTuple):
    """A block on the card. `sums` (outputs, bins, regressors) is each bin's weighted regressors."""

    choice: Choice
    sums: np.ndarray


class Projection(NamedTuple):
    """The weighted least-squares fit of the card's blocks to the reference model."""

    sums: np.ndarray  # (outputs, bins, regressors), as in `Placed`, with the intercept first
    inverse: np.ndarray  # (outputs, regressors, regressors), of the Gram matrix
    coefficients: np.ndarray  # (outputs, regressors)
    residuals: np.ndarray  # (outputs, bins), weighted and summed over each bin


class CardSearch:
    """Forward selection, refinement of each block beside the others, and backward elimination."""

    def __init__(self, problem: Problem, reference: ReferenceModel, limits: Limits) -> None:
        self._problem, self._limits = problem, limits
        table, loss = problem.table, problem.sample.loss
        curvatures, responses = loss.working_response(reference.eta)
        # G and b of the module's docstring, for the indicators of all bins.
        self._gram = np.array([table.pair_histogram(curvature) for curvature in curvatures])
        self._moments = np.array([table.histogram(row) for row in curvatures * responses])
        self._bin_curvatures = np.einsum("kii->ki", self._gram)
        counts = table.histogram(problem.sample.counts)
        weights = table.histogram(loss.weights)
        targets = np.array([table.histogram(target * loss.weights) for target in loss.targets])
        self.searches = []
        for number, column in enumerate(problem.columns):
            bins = problem.bins_of(number)
            search = BlockSearch(
                column,
                limits,
                counts=counts[bins],
                weights=weights[bins],
                targets=targets[:, bins],
                effects=reference.effects[:, bins],
            )
            self.searches.append(search)
        steps = [search.steps for search in self.searches]
        self._steps = sparse.csr_array(sparse.block_diag(steps).T)
        self._step_columns = np.repeat(np.arange(len(steps)), [part.shape[1] for part in steps])
        self._card: dict[int, Placed] = {}  # by the column's number

    def best(self) -> list[Choice]:
        """Run the search, starting from the columns that the user requires."""
        for number, column in enumerate(self._problem.columns):
            if column.steering.forced:
                self._revise([number])
        for size in (math.ceil(EXCESS * self._limits.blocks), self._limits.blocks):
            self._grow(size)
            self._revise(list(self._card))
            self._prune()
        return [placed.choice for placed in self._card.values()]

    def _grow(self, size: int) -> None:
        """Add the block of the highest net gain, until there are `size` or none gains."""
        refused: set[int] = set()
        while len(self._card) < size:
            projection = self._project()
            ranked = self._ranked_by_best_step(projection)
            rivals = [n for n in ranked if n not in self._card and n not in refused]
            if not rivals:
                return
            found: dict[int, Choice] = {}
            for number in rivals[:RIVALS]:
                if choice := self._best_block(number, projection):
                    found[number] = choice
                else:
                    refused.add(number)
            if found:
                best = max(found, key=lambda number: found[number].net_gain)
                self._place(best, found[best])

    def _revise(self, numbers: Iterable[int]) -> None:
        """Search each of these columns again, with all the other blocks on the card."""
        for number in numbers:
            before = self._card.pop(number, None)
            start = before.choice if before else None
            if choice := self._best_block(number, self._project(), start):
                self._place(number, choice)

    def _prune(self) -> None:
        """Drop the weakest block while there are too many, or it gains less than its penalty."""
        columns = self._problem.columns
        while optional := [n for n in self._card if not columns[n].steering.forced]:
            projection = self._project()
            net_gains = {}
            start = 1  # after the intercept
            for number, (choice, sums) in self._card.items():
                part = slice(start, start + sums.shape[2])
                start = part.stop
                # Half the Wald statistic is what the fit loses without the block.
                coefficients = projection.coefficients[:, part, None]
                covariance = projection.inverse[:, part, part]
                wald = (coefficients * np.linalg.solve(covariance, coefficients)).sum()
                net_gains[number] = wald / 2 - choice.penalty
            weakest = min(optional, key=net_gains.__getitem__)
            if len(self._card) <= self._limits.blocks and net_gains[weakest] > 0:
                return
            del self._card[weakest]

    def _place(self, number: int, choice: Choice) -> None:
        sums = self._gram[:, :, self._problem.bins_of(number)] @ choice.regressors
        self._card[number] = Placed(choice, sums)

    def _project(self) -> Projection:
        """Solve the normal equations of an intercept and the blocks on the card."""
        bins = self._problem.bins_of
        block_sums = [placed.sums for placed in self._card.values()]
        sums = np.concatenate([self._bin_curvatures[:, :, None], *block_sums], axis=2)
        # With the moments as a last column, one product gives both sides of the equations.
        augmented = np.concatenate([sums, self._moments[:, :, None]], axis=2)
        equations = [augmented[:, bins(0)].sum(axis=1, keepdims=True)]
        for number, placed in self._card.items():
            equations.append(placed.choice.regressors.T @ augmented[:, bins(number)])
        system = np.concatenate(equations, axis=1)
        inverse = np.linalg.inv(system[:, :, :-1] + _RIDGE * np.eye(sums.shape[2]))
        coefficients = inverse @ system[:, :, -1:]
        residuals = self._moments - (sums @ coefficients)[:, :, 0]
        return Projection(sums, inverse, coefficients[:, :, 0], residuals)

    def _ranked_by_best_step(self, projection: Projection) -> list[int]:
        """The columns in which a single step gains enough to merit a search, the best first."""
        gains = np.zeros(len(self._step_columns))
        for sums, inverse, residuals in zip(
            projection.sums, projection.inverse, projection.residuals, strict=True
        ):
            # Half the score statistic of each step, given the blocks on the card.
            shared = self._steps @ sums
            variances = shared[:, 0] - np.einsum("ij,ij->i", shared @ inverse, shared)
            gains += (self._steps @ residuals) ** 2 / (np.abs(variances) + 1e-3) / 2
        best = np.zeros(len(self.searches))
        np.maximum.at(best, self._step_columns, gains)
        # In single precision, so that rounding errors break no tie.
        order = np.argsort(-best.astype(np.float32), kind="stable")
        return order[best[order] > self._limits.penalty / 3].tolist()

    def _best_block(
        self, number: int, projection: Projection, start: Choice | None = None
    ) -> Choice | None:
        """A column's best block, with the card's blocks partialled out by the Schur complement."""
        bins = self._problem.bins_of(number)
        shared = projection.sums[:, bins]
        gram = self._gram[:, bins, bins] - shared @ projection.inverse @ shared.transpose(0, 2, 1)
        return self.searches[number].best(gram, projection.residuals[:, bins], start)
