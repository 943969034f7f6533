"""The search for the blocks that imitate the teacher best. It touches no row.

With the teacher's linear predictor eta and curvature W, a set of regressors B gains
b' inverse(G) b / 2 nats, where G = B'WB and b = B'W eta. Both follow from sums over pairs of bins.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from rulekit.methods.extensions.scorecard.block_search import BlockSearch, Choice, Limits
from rulekit.methods.extensions.scorecard.outcome import damping
from rulekit.methods.extensions.scorecard.problem import BinnedColumn, Problem

# A smooth additive model, which the card then imitates.
# Each group of regressors has its own ridge penalty, set by its evidence (MacKay 1992). A column
# that tells nothing shrinks to nothing, and that is what makes the card steady.


NEWTON_STEPS = 5
COSINES = 3
# The variance of eta that a group is first thought to add, and that below which it is dropped.
FIRST_VARIANCE, LEAST_VARIANCE, MOST_VARIANCE = 0.1, 2e-5, 25.0


class Teacher(NamedTuple):
    eta: np.ndarray  # outputs by rows
    effects: np.ndarray  # outputs by bins
    parameters: float  # effective ones


class Group(NamedTuple):
    """Regressors that share a penalty, as values for each of one column's `bins`."""

    bins: slice
    values: np.ndarray


def fit_teacher(problem: Problem) -> Teacher:
    table, loss = problem.table, problem.sample.loss
    sizes = table.histogram(loss.weights) / loss.weights.sum()
    groups = [
        Group(bins, values)
        for number, column in enumerate(problem.columns)
        for bins in [problem.bins_of(number)]
        for values in _standardised(_regressors(column, sizes[bins]), sizes[bins])
    ]
    variances = np.full(len(groups), FIRST_VARIANCE)
    # The intercept is spread over the first column's bins.
    first = problem.bins_of(0)
    effects = np.zeros((len(loss.targets), table.count))
    effects[:, first] = loss.start()[:, None]
    eta = np.repeat(loss.start()[:, None], len(loss.weights), axis=1)
    parameters = 1.0
    for _ in range(NEWTON_STEPS):
        loss.adapt(eta, parameters)
        design = _Design([Group(first, np.ones((first.stop, 1))), *groups], table.count)
        penalties = 1 / np.r_[1e6, variances][design.owners]
        squares, freedom = np.zeros((2, len(penalties)))
        for output in range(len(eta)):
            gradient, curvature = loss.derivatives(eta, output)
            hessian = design.transposed(design.transposed(table.pair_histogram(curvature)).T)
            hessian.flat[:: len(hessian) + 1] += penalties
            root = lapack.dtrtri(lapack.dpotrf(hessian.T, lower=True)[0], lower=True)[0]
            pull = design.transposed(table.histogram(gradient + curvature * eta[output]))
            coefficients = root.T @ (root @ pull)
            change = design.effects(coefficients) - effects[output]
            moved = change[table.cells].sum(axis=1)
            share = damping(moved, loss)
            effects[output] += share * change
            eta[output] += share * moved
            squares += coefficients**2
            freedom += 1 - penalties * np.einsum("ij,ij->j", root, root)
        parameters = float(freedom.sum())
        squares, freedom = np.array([np.bincount(design.owners, x)[1:] for x in (squares, freedom)])
        variances = np.minimum(squares / np.maximum(freedom, 1e-12), MOST_VARIANCE)
        alive = (variances > LEAST_VARIANCE) | (freedom > 0.1)
        groups = [group for group, own in zip(groups, alive, strict=True) if own]
        variances = variances[alive]
    loss.adapt(eta, parameters)
    return Teacher(eta, effects, parameters)


class _Design:
    """Bins by regressors, held as one dense block for each column."""

    def __init__(self, groups: list[Group], bins: int) -> None:
        self._bins = bins
        self.owners = np.repeat(np.arange(len(groups)), [g.values.shape[1] for g in groups])
        by_column: dict[tuple[int, int], list[np.ndarray]] = {}
        for own, values in groups:
            by_column.setdefault((own.start, own.stop), []).append(values)
        self._blocks = [Group(slice(*own), np.hstack(parts)) for own, parts in by_column.items()]

    def transposed(self, by_bin: np.ndarray) -> np.ndarray:
        return np.concatenate([values.T @ by_bin[own] for own, values in self._blocks])

    def effects(self, coefficients: np.ndarray) -> np.ndarray:
        effects, start = np.zeros(self._bins), 0
        for own, values in self._blocks:
            effects[own] = values @ coefficients[start : (start := start + values.shape[1])]
        return effects


def _regressors(column: BinnedColumn, sizes: np.ndarray) -> Iterator[np.ndarray]:
    """The value itself, cosines of its rank and all its steps, or else a flag for each category."""
    flags, known = np.eye(column.width), sizes[: column.size]
    yield from (flags[:, [place]] for place in range(column.size, column.width))
    if not column.has_order:
        yield flags[:, : column.size]
        return
    ranks = (known.cumsum() - known / 2) / (known.sum() or 1)
    values = np.array(column.means) / (np.abs(column.means).max() or 1) if column.means else ranks
    shapes = [values[:, None]]
    if column.size > COSINES + 1:
        shapes.append(np.cos(np.pi * np.outer(ranks, np.arange(1, COSINES + 1))))
    if column.size > 2:
        shapes.append(np.tri(column.size, column.size - 1, -1))
    for shape in shapes:
        # The bins beyond those of values get the mean.
        yield flags[:, : column.size] @ (shape - known @ shape / (known.sum() or 1))


def _standardised(groups: Iterator[np.ndarray], sizes: np.ndarray) -> Iterator[np.ndarray]:
    """Centred. A group of numbers gets a variance of 1 in all; flags stay flags."""
    for values in groups:
        are_flags = values.min() >= 0
        values = values - sizes @ values
        variances = sizes @ values**2
        if (varies := variances > 1e-24).any():
            yield values[:, varies] / (0.5 if are_flags else np.sqrt(variances.sum()))


# The card grows to this many times its limit, and is then pruned.
EXCESS = 1.3
# Of the columns with the best single step, this many get a whole block before one is chosen.
RIVALS = 2
_RIDGE = 1e-6


class Placed(NamedTuple):
    """A chosen block, with the sums of its regressors over every bin: outputs, bins, regressors."""

    choice: Choice
    sums: np.ndarray


class CardSearch:
    def __init__(self, problem: Problem, teacher: Teacher, limits: Limits) -> None:
        self._problem, self._limits = problem, limits
        table, loss = problem.table, problem.sample.loss
        curvatures, eta = loss.imitation(teacher.eta)
        self._pairs = np.array([table.pair_histogram(own) for own in curvatures])
        self._pull = np.array(
            [table.histogram(w * own) for w, own in zip(curvatures, eta, strict=True)]
        )
        self._sizes = np.einsum("kii->ki", self._pairs)
        counts = table.histogram(problem.sample.counts)
        weights = table.histogram(loss.weights)
        targets = np.array([table.histogram(own * loss.weights) for own in loss.targets])
        self.searches = [
            BlockSearch(column, limits, counts[b], weights[b], targets[:, b], teacher.effects[:, b])
            for number, column in enumerate(problem.columns)
            for b in [problem.bins_of(number)]
        ]
        steps = [search.steps for search in self.searches]
        self._steps = sparse.csr_array(sparse.block_diag(steps).T)
        self._step_columns = np.repeat(np.arange(len(steps)), [own.shape[1] for own in steps])
        self._card: dict[int, Placed] = {}

    def best(self) -> list[Choice]:
        columns = self._problem.columns
        for number in (n for n, column in enumerate(columns) if column.steering.forced):
            self._revise([number])
        self._grow(math.ceil(EXCESS * self._limits.blocks))
        self._revise(list(self._card))
        self._prune()
        self._grow(self._limits.blocks)
        self._revise(list(self._card))
        self._prune()
        return [placed.choice for placed in self._card.values()]

    def _grow(self, size: int) -> None:
        refused: set[int] = set()
        while len(self._card) < size:
            fit = self._fit(self._card)
            rivals = [
                n for n in self._by_best_step(fit) if n not in self._card and n not in refused
            ]
            if not rivals:
                return
            found = {number: self._best_block(number, fit) for number in rivals[:RIVALS]}
            refused |= {number for number, choice in found.items() if not choice}
            if paying := {number: choice for number, choice in found.items() if choice}:
                number = max(paying, key=lambda n: paying[n].net_gain)
                self._place(number, paying[number])

    def _revise(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            before = self._card.pop(number, None)
            if choice := self._best_block(number, self._fit(self._card), before and before.choice):
                self._place(number, choice)

    def _prune(self) -> None:
        while free := [n for n in self._card if not self._problem.columns[n].steering.forced]:
            fit, start, net_gains = self._fit(self._card), 1, {}
            for number, (choice, sums) in self._card.items():
                own = slice(start, start := start + sums.shape[2])
                coefficients = fit.coefficients[:, own, None]
                loss = coefficients * np.linalg.solve(fit.inverse[:, own, own], coefficients)
                net_gains[number] = loss.sum() / 2 - choice.penalty
            weakest = min(free, key=net_gains.__getitem__)
            if len(self._card) <= self._limits.blocks and net_gains[weakest] > 0:
                return
            del self._card[weakest]

    def _place(self, number: int, choice: Choice) -> None:
        sums = self._pairs[:, :, self._problem.bins_of(number)] @ choice.regressors
        self._card[number] = Placed(choice, sums)

    def _fit(self, card: dict[int, Placed]) -> "Fit":
        bins = self._problem.bins_of
        sums = np.concatenate([self._sizes[:, :, None], *(own.sums for own in card.values())], 2)
        both = np.concatenate([sums, self._pull[:, :, None]], axis=2)
        rows = [placed.choice.regressors.T @ both[:, bins(n)] for n, placed in card.items()]
        system = np.concatenate([both[:, bins(0)].sum(axis=1, keepdims=True), *rows], axis=1)
        inverse = np.linalg.inv(system[:, :, :-1] + _RIDGE * np.eye(sums.shape[2]))
        coefficients = inverse @ system[:, :, -1:]
        return Fit(
            sums, inverse, coefficients[:, :, 0], self._pull - (sums @ coefficients)[:, :, 0]
        )

    def _by_best_step(self, fit: "Fit") -> list[int]:
        """The columns in which one step could pay for itself, the best first."""
        gains = np.zeros(len(self._step_columns))
        for sums, inverse, residuals in zip(fit.sums, fit.inverse, fit.residuals, strict=True):
            shared = self._steps @ sums
            variances = shared[:, 0] - np.einsum("ij,ij->i", shared @ inverse, shared)
            gains += (self._steps @ residuals) ** 2 / (np.abs(variances) + 1e-3) / 2
        best = np.zeros(len(self.searches))
        np.maximum.at(best, self._step_columns, gains)
        order = np.argsort(-best.astype(np.float32), kind="stable")
        return order[best[order] > self._limits.penalty / 3].tolist()

    def _best_block(self, number: int, fit: "Fit", start: Choice | None = None) -> Choice | None:
        """Beside the other blocks, by the Schur complement."""
        bins = self._problem.bins_of(number)
        shared = fit.sums[:, bins]
        gram = self._pairs[:, bins, bins] - shared @ fit.inverse @ shared.transpose(0, 2, 1)
        return self.searches[number].best(gram, fit.residuals[:, bins], start)


class Fit(NamedTuple):
    """The least-squares fit of some blocks to the teacher. Each array has the outputs first."""

    sums: np.ndarray  # bins by regressors, with the intercept first
    inverse: np.ndarray  # of their Gram matrix
    coefficients: np.ndarray
    residuals: np.ndarray  # summed over each bin
