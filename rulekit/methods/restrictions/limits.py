"""The bounds on the search for one result set, and the notices when it meets them.

The paper's search has no bounds. Notices hold no counts from the data, so that all folds of an
experiment give the same text.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulekit.methods.restrictions.coverage import Conjunction, Premise


@dataclass(frozen=True)
class Limits:
    """The estimators' parameters of the same names."""

    max_order: int
    max_disjuncts: int
    max_pool: int
    max_candidates: int
    max_rules: int


class OrderRecord(NamedTuple):
    """What one order of the "and" or the "or" stage tested and found.

    `limit` names the parameter that ended the stage there, if any.
    """

    stage: str
    order: int
    candidates: int
    rules: int
    limit: str = ""


class FinalRules:
    """The paper's "list of final rules" for one result set, with a record of each order.

    `premises` has the lowest order first, and within an order the most significant rule.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.premises: list[Premise] = []
        self.records: list[OrderRecord] = []

    @property
    def overflowed(self) -> bool:
        """Whether tolerable rules had to be left out for `max_rules`."""
        return self.records[-1].limit == "max_rules"

    def add(
        self,
        tolerable: np.ndarray,
        significance: np.ndarray,
        *,
        tested: int,
        pool: list[Conjunction] | None = None,
    ) -> None:
        """Add the tolerable rules of one order, as far as `max_rules` allows.

        A rule is a row of set numbers or, if `pool` is given, of positions in the pool.
        """
        room = self.limits.max_rules - len(self.premises)
        kept = tolerable[_highest(significance, room)].tolist()
        if pool is None:
            stage = "and"
            self.premises += [(tuple(sets),) for sets in kept]
        else:
            stage = "or"
            self.premises += [tuple(sorted(pool[member] for member in union)) for union in kept]
        limit = "max_rules" if len(tolerable) > room else ""
        self.records.append(OrderRecord(stage, tolerable.shape[1], tested, len(kept), limit))

    def record_too_many_candidates(self, stage: str, order: int) -> None:
        """Record that this order was skipped, since it has more than `max_candidates`."""
        self.records.append(
            OrderRecord(stage, order, candidates=0, rules=0, limit="max_candidates")
        )


class Pool:
    """The conjunctions that Section 2.2 may join: the `size` most effective of those offered."""

    def __init__(self, size: int) -> None:
        self.conjunctions: list[Conjunction] = []
        self._effectiveness = np.empty(0)
        self._size = size

    def offer(self, conjunctions: np.ndarray, effectiveness: np.ndarray) -> None:
        newcomers = _highest(effectiveness, self._size)
        members = self.conjunctions + [tuple(sets) for sets in conjunctions[newcomers].tolist()]
        effectiveness = np.concatenate([self._effectiveness, effectiveness[newcomers]])
        best = _highest(effectiveness, self._size)
        self.conjunctions = [members[position] for position in best]
        self._effectiveness = effectiveness[best]


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    """Positions of the highest values. Of those that differ only by float noise, the first wins."""
    return np.argsort(-values.round(9), kind="stable")[:count]


def limit_notices(records: Iterable[OrderRecord], limits: Limits) -> list[str]:
    """One notice for each distinct way in which a search was cut short."""
    notices = [_limit_notice(record, limits) for record in records if record.limit]
    return list(dict.fromkeys(notices))


def _limit_notice(record: OrderRecord, limits: Limits) -> str:
    if record.limit == "max_rules":
        return (
            f"the search stopped at max_rules={limits.max_rules} for one outcome, and kept the "
            "shortest and most significant rules; set correction=bonferroni, lower alpha or "
            "raise max_rules."
        )
    if record.stage == "and":
        parts, remedy = "conditions", "use fewer columns, lower n_sets or max_order"
    else:
        parts, remedy = "alternatives", "lower max_pool or max_disjuncts"
    return (
        f"the search stopped before rules of {record.order} {parts}, which have more than "
        f"max_candidates={limits.max_candidates} candidates, and kept the rules found so far; "
        f"{remedy}, or raise max_candidates."
    )
