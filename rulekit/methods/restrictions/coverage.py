"""Fast coverage: the degrees of many rules on the training rows, and their sums.

Definitions 1 and 2 need two sums over the rows for each rule:

    covered = sum_j mu(x_j)                   = p rep(R)
    hits    = sum_j min(mu(x_j), mu_Bk(y_j))  = p rep(R) eff(R)

`SetTable` computes them during the search, for result sets given by mu_Bk(y_j) on each row.
`SetTable.premise_degrees` is the plainest statement of mu(x). `FoundRules` computes the measures
and votes of the final rules. Both work on a block of rows at a time, so that memory never grows
with rows times sets.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from rulekit.methods.restrictions.candidates import merged
from rulekit.methods.training import Training
from rulekit.rules import FuzzySet, Is, Rule
from rulekit.rules.combinations import Votes
from rulekit.rules.numbers import significant
from rulekit.rules.rule import only

Conjunction = tuple[int, ...]  # equation 2: the numbers of its fuzzy sets in a SetTable
Premise = tuple[Conjunction, ...]  # equation 1: Sump(R), the conjunctions that are joined by OR

# A block has at most this many rows, and this many degrees.
BLOCK_ROWS = 16384
BLOCK_SIZE = 1 << 20
# Rules are summed in batches of this many degrees, which stay in the processor's cache.
CACHED_SIZE = 1 << 15
# One step of a loop in Python takes about as long as summing this many degrees.
STEP_COST = 8000


class SetTable:
    """All fuzzy sets, numbered in the order of the features, with the training values.

    `conditions` holds the sets, `column` each set's feature, and `sizes` each feature's number of
    sets. `conjoin` is the minimum in Definition 2, or the product in its place.
    """

    def __init__(
        self,
        training: Training,
        by_feature: Sequence[Sequence[FuzzySet | Is]],
        conjoin: np.ufunc = np.multiply,
    ) -> None:
        self.conjoin = conjoin
        self.sizes = [len(sets) for sets in by_feature]
        self.conditions = list(chain.from_iterable(by_feature))
        self.column = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self._values = training.matrix.T
        self._nominal = training.nominal
        self._first = np.cumsum([0, *self.sizes])
        places = (np.arange(len(self.column)) - self._first[self.column]).tolist()
        self._slopes = np.array(list(map(_slopes, self.conditions, places))).reshape(-1, 4)

    def replace(self, column: int, sets: Sequence[FuzzySet]) -> None:
        """Put other fuzzy sets in the place of a column's, with the same numbers."""
        for place, fuzzy in enumerate(sets):
            number = self._first[column] + place
            self.conditions[number], self._slopes[number] = fuzzy, _slopes(fuzzy, place)

    def sums_by_result_set(
        self, candidates: Sequence[np.ndarray], result_sets: Sequence[np.ndarray]
    ) -> list[np.ndarray]:
        """For each result set, covered and hits of its candidates, which are all of one order."""
        conjunctions, positions = merged(candidates)
        if conjunctions.shape[1] == 1:
            sums = self.single_sums(np.array(result_sets))[conjunctions[:, 0]]
        else:
            sums = self.conjunction_sums(conjunctions, np.array(result_sets))
        return [sums[:, [0, 1 + k]].take(places, axis=0) for k, places in enumerate(positions)]

    def single_sums(self, result_sets: np.ndarray) -> np.ndarray:
        """For each set on its own: covered, and then a column of hits for each result set."""
        tally = _tally(result_sets)
        sums = np.zeros((len(self.column), len(tally)))
        numeric = np.flatnonzero(~self._nominal[self.column])
        for rows, degrees in self._blocks(numeric):
            sums[numeric] += self._tallied(degrees, tally[:, rows])
        # Counting is linear in the rows, however many categories there are.
        for column in np.flatnonzero(self._nominal):
            codes = self._values[column].astype(np.intp)
            counts = [np.bincount(codes, weights, self.sizes[column]) for weights in tally]
            sums[self.column == column] = np.column_stack(counts)
        return sums

    def conjunction_sums(self, conjunctions: np.ndarray, result_sets: np.ndarray) -> np.ndarray:
        """The same columns for conjunctions of two or more sets, in lexicographic order."""
        tally = _tally(result_sets)
        sums = np.zeros((len(conjunctions), len(tally)))
        sets, local = _renumbered(conjunctions)
        for rows, degrees in self._blocks(sets):
            sums += self._conjunction_sums(degrees, local, tally[:, rows])
        return sums

    def union_sums(
        self, pool: Sequence[Conjunction], unions: np.ndarray, result_set: np.ndarray
    ) -> np.ndarray:
        """Covered and hits for disjunctions, each a row of positions in the pool."""
        tally = _tally(result_set)
        sums = np.zeros((len(unions), 2))
        for rows, degrees in self.premise_degrees(padded([(member,) for member in pool])):
            sums += self._sums(degrees, unions, np.maximum, tally[:, rows])
        return sums

    def premise_degrees(
        self, premises: np.ndarray, rows: np.ndarray | None = None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """For each block of `rows` (all by default): its slice, and premises by rows of degrees.

        `premises` comes from `padded`. A degree is the minimum over a conjunction's sets, and then
        the maximum over the conjunctions, as in Definition 1.
        """
        sets, local = _renumbered(premises)
        for block, degrees in self._blocks(sets, rows, premises.size):
            yield block, degrees[local].min(axis=2).max(axis=1)

    def _conjunction_sums(
        self, degrees: np.ndarray, conjunctions: np.ndarray, tally: np.ndarray
    ) -> np.ndarray:
        """Covered and hits on one block, for conjunctions of the rows of `degrees`.

        A set is 0 on most training rows. So the conjunctions that begin with it are summed over
        its other rows only, as shorter conjunctions of the later sets, capped at its degree.
        """
        if conjunctions.shape[1] == 1:
            return self._tallied(degrees, tally).take(conjunctions[:, 0], axis=0)
        counts = np.bincount(conjunctions[:, 0])
        firsts, stops = np.flatnonzero(counts), counts.cumsum()
        holds = degrees[firsts] > 0
        rows_held = holds.sum(axis=1)
        # Skipping rows does not pay for a few conjunctions, or on a few rows.
        cost_of_skipping = rows_held @ (len(degrees) - firsts) + STEP_COST * len(firsts)
        if cost_of_skipping > len(conjunctions) * degrees.shape[1]:
            return self._sums(degrees, conjunctions, np.minimum, tally)

        sums = np.zeros((len(conjunctions), len(tally)))
        for group in np.flatnonzero(rows_held).tolist():
            first, inside = firsts[group], holds[group].nonzero()[0]
            members = slice(stops[first] - counts[first], stops[first])
            capped = degrees[first:].take(inside, axis=1)
            np.minimum(capped[1:], capped[0], out=capped[1:])
            rest = conjunctions[members, 1:] - first
            sums[members] = self._conjunction_sums(capped, rest, tally.take(inside, axis=1))
        return sums

    def _sums(
        self, degrees: np.ndarray, combinations: np.ndarray, combine: np.ufunc, tally: np.ndarray
    ) -> np.ndarray:
        """Covered and hits for combinations of the rows of `degrees`, joined by `combine`."""
        sums = np.empty((len(combinations), len(tally)))
        step = max(1, CACHED_SIZE // degrees.shape[1])
        for at in range(0, len(combinations), step):
            first, *others = combinations[at : at + step].T
            combined = degrees.take(first, axis=0)
            for members in others:
                combine(combined, degrees.take(members, axis=0), out=combined)
            sums[at : at + step] = self._tallied(combined, tally)
        return sums

    def _tallied(self, degrees: np.ndarray, tally: np.ndarray) -> np.ndarray:
        """Covered and hits for each row of `degrees`."""
        sums = degrees @ tally.T
        if self.conjoin is not np.multiply:
            for column in range(1, len(tally)):
                sums[:, column] = self.conjoin(degrees, tally[column]).sum(axis=1)
        return sums

    def _blocks(
        self, sets: np.ndarray, rows: np.ndarray | None = None, width: int = 1
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """For each block of rows: its slice, and sets by rows of degrees.

        `width` is how many numbers for each row the caller will make of a block.
        """
        step = max(1, min(BLOCK_ROWS, BLOCK_SIZE // max(len(sets), width, 1)))
        start, rise, end, fall = self._slopes[sets].T[:, :, None]
        for at in range(0, self._values.shape[1] if rows is None else len(rows), step):
            block = slice(at, at + step)
            values = self._values[:, block if rows is None else rows[block]][self.column[sets]]
            # In place, since a block is too large for the processor's cache.
            degrees = values - start
            degrees /= rise
            falling = np.subtract(end, values, out=values)
            falling /= fall
            np.minimum(degrees, falling, out=degrees)
            yield block, degrees.clip(0, 1, out=degrees)


@dataclass(frozen=True)
class FoundRules:
    """The final rules of all result sets, while the fuzzy sets in `table` may still change.

    `result_sets` holds each result set's degree on each row, `premises` comes from `padded`, and
    `outcomes` numbers each rule's result set.
    """

    table: SetTable
    result_sets: np.ndarray
    premises: np.ndarray
    outcomes: np.ndarray

    @classmethod
    def gather(
        cls, table: SetTable, result_sets: np.ndarray, by_outcome: Sequence[Sequence[Premise]]
    ) -> "FoundRules":
        """From a list of premises for each result set."""
        premises = padded(list(chain.from_iterable(by_outcome)))
        outcomes = np.repeat(np.arange(len(by_outcome)), [len(found) for found in by_outcome])
        return cls(table, result_sets, premises, outcomes)

    def subset(self, chosen: np.ndarray) -> "FoundRules":
        return FoundRules(
            self.table, self.result_sets, self.premises[chosen], self.outcomes[chosen]
        )

    def covered(self) -> np.ndarray:
        """Each rule's summed degree."""
        covered = np.zeros(len(self.outcomes))
        for _, degrees in self.table.premise_degrees(self.premises):
            covered += degrees.sum(axis=1)
        return covered

    def measures(self) -> tuple[np.ndarray, np.ndarray]:
        """Each rule's representativeness and effectiveness, rounded as they are printed."""
        covered, hits = np.zeros((2, len(self.outcomes)))
        for rows, degrees in self.table.premise_degrees(self.premises):
            covered += degrees.sum(axis=1)
            hits += self.table.conjoin(degrees, self.result_sets[self.outcomes, rows]).sum(axis=1)
        effectiveness = np.divide(hits, covered, out=np.zeros_like(hits), where=covered > 0)
        return _rounded(covered / self.result_sets.shape[1]), _rounded(effectiveness)

    def votes(self) -> Votes:
        """The plain vote on the training rows: each rule adds degree times effectiveness."""
        outcomes, rows = self.result_sets.shape
        weights = np.zeros((len(self.outcomes), outcomes))
        weights[np.arange(len(weights)), self.outcomes] = self.measures()[1]
        votes = Votes(np.empty((rows, outcomes)), np.empty(rows))
        for block, degrees in self.table.premise_degrees(self.premises):
            votes.scores[block] = degrees.T @ weights
            votes.top_degree[block] = degrees.max(axis=0, initial=0.0)
        return votes

    def top_degree(self, rows: np.ndarray) -> np.ndarray:
        """The highest degree of any rule on each of these rows."""
        top = np.empty(len(rows))
        for block, degrees in self.table.premise_degrees(self.premises, rows):
            top[block] = degrees.max(axis=0, initial=0.0)
        return top

    def rules(self) -> list[Rule]:
        consequents = {k: only(k, len(self.result_sets)) for k in set(self.outcomes.tolist())}
        conditions = self.table.conditions
        representativeness, effectiveness = (values.tolist() for values in self.measures())
        rules = []
        for premise, outcome, rep, eff in zip(
            self.premises.tolist(),
            self.outcomes.tolist(),
            representativeness,
            effectiveness,
            strict=True,
        ):
            parts = tuple(
                tuple(conditions[number] for number in part) for part in _unpadded(premise)
            )
            measures = {"representativeness": rep, "effectiveness": eff}
            rules.append(Rule(parts, consequents[outcome], weight=eff, measures=measures))
        return rules


def padded(premises: Sequence[Premise]) -> np.ndarray:
    """The premises as one array: premises by conjunctions by sets.

    Short ones are filled out with repeats, which change no minimum or maximum.
    """
    alternatives = max(map(len, premises), default=1)
    order = max((len(part) for premise in premises for part in premise), default=1)
    filled = [
        [(part * order)[:order] for part in (premise * alternatives)[:alternatives]]
        for premise in premises
    ]
    return np.array(filled, dtype=np.intp).reshape(len(premises), alternatives, order)


def _tally(result_sets: np.ndarray) -> np.ndarray:
    """A row of ones above the result sets. Their products with degrees are covered and hits."""
    return np.vstack([np.ones(result_sets.shape[-1]), result_sets])


def _slopes(condition: FuzzySet | Is, place: int) -> tuple[float, float, float, float]:
    """Where the rise starts, its length, where the fall ends, and its length."""
    if isinstance(condition, Is):  # on whole codes, this triangle is crisp
        return place - 1, 1, place + 1, 1
    rise, fall = condition.rise, condition.fall
    start, rise_length = (rise[0], rise[1] - rise[0]) if rise else (-np.inf, 1)
    end, fall_length = (fall[1], fall[1] - fall[0]) if fall else (np.inf, 1)
    return start, rise_length, end, fall_length


def _renumbered(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct numbers, and each number's position among them: np.unique without its sort."""
    used = np.bincount(numbers.ravel()) > 0
    return np.flatnonzero(used), (used.cumsum() - 1)[numbers]


def _unpadded(premise: list[list[int]]) -> Premise:
    return tuple(dict.fromkeys(tuple(dict.fromkeys(part)) for part in premise))


def _rounded(values: np.ndarray) -> np.ndarray:
    # The first rounding removes the noise of summing, which would tip a value such as 0.65625.
    return np.array([significant(value) for value in values.round(12).tolist()])
