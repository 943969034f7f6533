"""The search for one result set: conjunctions by order (section 2.1), then unions (2.2)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulekit.methods.restrictions.candidates import Linked, next_order
from rulekit.methods.restrictions.coverage import Conjunction, Premise, SetTable, padded
from rulekit.methods.restrictions.thresholds import Thresholds


@dataclass(frozen=True)
class Limits:
    max_order: int
    max_disjuncts: int
    max_pool: int
    max_candidates: int
    max_rules: int


class Step(NamedTuple):
    """One order of one stage. `limit` names the parameter that ended the stage there, if any."""

    stage: str
    order: int
    candidates: int
    rules: int
    limit: str = ""


class Search:
    """`run` fills `premises` (shortest first, then most significant) and `steps`."""

    def __init__(
        self, table: SetTable, membership: np.ndarray, thresholds: Thresholds, limits: Limits
    ) -> None:
        self.premises: list[Premise] = []
        self.steps: list[Step] = []
        self._table, self.thresholds, self._limits = table, thresholds, limits
        self._tally = np.column_stack([np.ones(len(membership)), membership])
        self._pool: list[tuple[float, Conjunction]] = []

    def run(self) -> None:
        self._restrict()
        if len(self._pool) > 1 and self.steps[-1].limit != "max_rules":
            self._unite([conjunction for _, conjunction in self._pool])

    def _restrict(self) -> None:
        test, column = self.thresholds, self._table.column
        candidates = np.arange(len(column), dtype=np.int32)[:, None]
        covered, hits = self._table.single_sums(self._tally).T
        while True:
            tolerable = test.tolerable(covered, hits)
            kept = self._keep("and", candidates, tolerable, covered, hits)
            self.premises += [(tuple(sets),) for sets in kept]
            undecided, hopeless = test.representative(covered) & ~tolerable, test.hopeless(hits)
            pooled = undecided & hopeless & test.worth_joining(covered, hits)
            self._add_to_pool(candidates[pooled], hits[pooled] / covered[pooled])
            if candidates.shape[1] == self._limits.max_order or self.steps[-1].limit:
                return
            parts = candidates[undecided & ~hopeless]
            candidates = self._next("and", parts, column)
            if not len(candidates):
                return
            covered, hits = self._table.conjunction_sums(candidates, self._tally).T

    def _unite(self, pool: list[Conjunction]) -> None:
        sets = padded([(member,) for member in pool])[:, 0]
        # Two single sets are linked by their feature, and longer conjunctions by a shared set.
        single = np.array([len(member) == 1 for member in pool])
        links = np.where(single[:, None], -1 - self._table.column[sets], sets)

        def linked(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            return (links[a][:, :, None] == links[b][:, None, :]).any(axis=(1, 2))

        parts = np.arange(len(pool), dtype=np.int32)[:, None]
        while parts.shape[1] < self._limits.max_disjuncts:
            candidates = self._next("or", parts, np.arange(len(pool)), linked)
            if not len(candidates):
                return
            covered, hits = self._table.union_sums(pool, candidates, self._tally).T
            tolerable = self.thresholds.tolerable(covered, hits)
            kept = self._keep("or", candidates, tolerable, covered, hits)
            self.premises += [tuple(sorted(pool[member] for member in union)) for union in kept]
            if self.steps[-1].limit:
                return
            parts = candidates[~tolerable]

    def _next(
        self, stage: str, parts: np.ndarray, group: np.ndarray, linked: Linked | None = None
    ) -> np.ndarray:
        """The candidates of the next order, or none if there are too many."""
        candidates = next_order(parts, group, self._limits.max_candidates, linked)
        if candidates is None:
            self.steps.append(Step(stage, parts.shape[1] + 1, 0, 0, "max_candidates"))
            return parts[:0]
        return candidates

    def _keep(
        self,
        stage: str,
        candidates: np.ndarray,
        tolerable: np.ndarray,
        covered: np.ndarray,
        hits: np.ndarray,
    ) -> list[list[int]]:
        """Record a step, and return as many of its tolerable candidates as there is room for."""
        room = self._limits.max_rules - len(self.premises)
        excess = self.thresholds.excess(covered[tolerable], hits[tolerable])
        kept = candidates[tolerable][_highest(excess, room)]
        limit = "max_rules" if len(excess) > room else ""
        self.steps.append(Step(stage, candidates.shape[1], len(candidates), len(kept), limit))
        return kept.tolist()

    def _add_to_pool(self, conjunctions: np.ndarray, effectiveness: np.ndarray) -> None:
        size = self._limits.max_pool
        best = _highest(effectiveness, size)
        pool = self._pool + [(effectiveness[i], tuple(conjunctions[i].tolist())) for i in best]
        self._pool = [pool[i] for i in _highest(np.array([value for value, _ in pool]), size)]


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    """Positions of the highest values. Of those that differ only by float noise, the first wins."""
    return np.argsort(-values.round(9), kind="stable")[:count]
