"""The search for a list: one premise at a time by local search, and then their choice and order."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from rulekit.methods.extensions.rule_list.conditions import Candidates, Term, Terms
from rulekit.methods.extensions.rule_list.problem import MANY_CLASSES, Limits, Problem

# A condition must exclude this share of the rows that the rest of its rule covers.
LEAST_EXCLUDED = 0.02
# Of the best single terms, this many get a second one, and this many of those are improved.
STARTS = 2
FINISHED = 2
MOST_MOVES = 5

# Each round grows the list to this many times its budget, then prunes and revises it.
ROUNDS = (1.4, 1.25)
RULE_PENALTY = 1.0  # in units of the penalty of a plain condition
# A rule's shares are drawn to the whole table's by this many rows.
PRIOR_ROWS = 1.0
# When a rule takes rows from those below, the largest are refitted, up to this many sums.
MOST_SUMS = 36


class Scored(NamedTuple):
    net_gain: float  # the gain less the penalty
    premise: Terms


NOTHING = Scored(-np.inf, ())


def without(premise: Terms, term: Term) -> Terms:
    return tuple(other for other in premise if other != term)


def monotone_sign(premise: Terms) -> int:
    return next((term.sign for term in premise if term.sign), 0)


def tightened(premise: Terms, count: Callable[[Terms], int | np.integer]) -> Terms:
    """The premise without the terms that exclude too few of the rows that `count` counts."""
    rows = count(premise)
    for term in premise:
        if rows > (1 - LEAST_EXCLUDED) * count(rest := without(premise, term)):
            return tightened(rest, count)
    return premise


class PremiseSearch:
    """Local search: add, replace or drop one term while that pays."""

    def __init__(
        self,
        candidates: Candidates,
        objective: "RuleObjective",
        limits: Limits,
        others: Iterable[Terms],
    ) -> None:
        """Thresholds of the `others` are free."""
        self.candidates, self.objective, self.limits = candidates, objective, limits
        self.counted = objective.values[:, 0] > 0
        self.cut_penalties = candidates.cut_penalties.copy()
        self.cut_penalties[[term.cut for premise in others for term in premise]] = 0
        self.penalties = limits.penalty * (candidates.penalty + self.cut_penalties[candidates.cut])
        self._scans: dict[Terms, tuple[np.ndarray, np.ndarray]] = {}

    def best(self) -> Scored:
        """The best premise that grows from the best single terms."""
        seeds = [self._extended((term,)) for term in self._first_terms(STARTS)]
        seeds = sorted({self._extended(()), *seeds}, reverse=True)[:FINISHED]
        return max(self.improved(seed.premise) if seed.premise else NOTHING for seed in seeds)

    def improved(self, premise: Terms) -> Scored:
        best = self.scored(premise)
        for _ in range(MOST_MOVES):
            premise = best.premise if best is not NOTHING else premise
            rests = [without(premise, term) for term in premise]
            moves = [self._extended(rest) for rest in (premise, *rests)]
            move = max(moves + [self.scored(rest) for rest in rests])
            if move.premise == best.premise or move.net_gain <= best.net_gain:
                break
            # The new term may have left an old one idle.
            if (move := self.scored(move.premise)).net_gain <= best.net_gain:
                break
            best = move
        return best

    def scored(self, premise: Terms) -> Scored:
        """The premise, less any idle terms, with its net_gain."""
        premise = tightened(premise, lambda terms: np.count_nonzero(self._holds(terms)))
        sums = self._holds(premise).astype(np.float32) @ self.objective.values
        gain, direction = self.objective.gains(sums[:, None])
        if (
            not premise
            or sums[0] < self.limits.rows
            or monotone_sign(premise) not in (0, direction[0])
        ):
            return NOTHING
        return Scored(float(gain[0]) - self._penalty(premise), premise)

    def _holds(self, premise: Terms) -> np.ndarray:
        return self.candidates.holds(premise) & self.counted

    def _penalty(self, premise: Terms) -> float:
        return self.limits.penalty * sum(
            term.penalty + self.cut_penalties[term.cut] for term in premise
        )

    def _first_terms(self, wanted: int) -> list[Term]:
        """The best term on either side of a column, for the best columns."""
        terms: list[Term] = []
        net_gains, order = self._scan(())
        while len(terms) < wanted and net_gains[best := int(net_gains.argmax())] > -np.inf:
            if term := self.candidates.term(best, order):
                terms.append(term)
            net_gains = np.where(
                self.candidates.side == self.candidates.side[best], -np.inf, net_gains
            )
        return terms

    def _extended(self, rest: Terms) -> Scored:
        """`rest` and the best term to add to it."""
        # With one condition allowed, a range may still have two ends.
        if len(rest) >= max(self.limits.conditions, 2):
            return NOTHING
        net_gains, order = self._scan(rest)
        while net_gains[best := int(net_gains.argmax())] > -np.inf:
            if term := self.candidates.term(best, order):
                return Scored(float(net_gains[best]), tuple(sorted((*rest, term))))
            net_gains[best] = -np.inf
        return NOTHING

    def _scan(self, rest: Terms) -> tuple[np.ndarray, np.ndarray]:
        """The net_gain of `rest` with each candidate, and the order of the bins that they use."""
        if rest in self._scans:
            return self._scans[rest]
        candidates = self.candidates
        rows = np.flatnonzero(self._holds(rest))
        histogram = candidates.table.histogram(self.objective.values, rows)
        order = candidates.order(histogram, self.objective.effects)
        sums = candidates.sums(histogram, order)
        gains, directions = self.objective.gains(sums)
        allowed = (sums[0] >= self.limits.rows) & (sums[0] <= (1 - LEAST_EXCLUDED) * len(rows))
        allowed &= self._open_columns(rest)[candidates.column]
        if sign := monotone_sign(rest):
            allowed &= (directions == sign) & (candidates.sign != -sign)
        elif candidates.sign.any():
            allowed &= (candidates.sign == 0) | (candidates.sign == directions)
        net_gains = np.where(allowed, gains - self.penalties - self._penalty(rest), -np.inf)
        self._scans[rest] = net_gains, order
        return net_gains, order

    def _open_columns(self, rest: Terms) -> np.ndarray:
        used = list({term.column for term in rest})
        columns = np.full(len(self.candidates.columns), len(used) < self.limits.conditions)
        columns[used] = ~self.candidates.nominal[used]
        return columns


Rules = tuple[Terms, ...]


class Leaves(Protocol):
    """The loss of groups of rows that each get one answer. Sums are outputs by anything."""

    def summed(self, soft_targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """What is summed over a group's rows, as outputs by rows."""

    def answers(self, sums: np.ndarray) -> np.ndarray:
        """The groups' shares or means, as classes (or 1) by anything."""

    def loss(self, sums: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """In nats, up to a constant for each row."""

    def weight(self, sums: np.ndarray) -> np.ndarray: ...


class ClassShares:
    """Sums are the weights of the classes."""

    def __init__(self, priors: np.ndarray) -> None:
        self.priors = (np.maximum(priors, 1e-9) * PRIOR_ROWS).astype(np.float32)

    def summed(self, soft_targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return soft_targets.T * weights

    def answers(self, sums: np.ndarray) -> np.ndarray:
        smoothed = np.maximum(sums, 0) + self.priors.reshape(-1, *[1] * (sums.ndim - 1))
        return smoothed / smoothed.sum(axis=0)

    def loss(self, sums: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return -(sums * np.log(answers)).sum(axis=0)

    def weight(self, sums: np.ndarray) -> np.ndarray:
        return sums.sum(axis=0)


class Means:
    """Sums are the weighted targets, which are centred, and then the weights."""

    def summed(self, soft_targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([soft_targets[:, 0] * weights, weights])

    def answers(self, sums: np.ndarray) -> np.ndarray:
        return sums[:1] / (np.abs(sums[1:]) + 1e-3)

    def loss(self, sums: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return answers[0] * (answers[0] * sums[1] / 2 - sums[0])

    def weight(self, sums: np.ndarray) -> np.ndarray:
        return sums[1]


def deciding_rules(held: Sequence[np.ndarray], rows: int) -> np.ndarray:
    """The rule at which each row ends, from whether each holds. The ELSE comes after the last."""
    ends = np.full(rows, len(held))
    for number in reversed(range(len(held))):
        ends[held[number]] = number
    return ends


def sums_by_rule(summed: np.ndarray, ends: np.ndarray, rules: int) -> np.ndarray:
    """Outputs by rules and the ELSE."""
    return np.array([np.bincount(ends, values, rules + 1) for values in summed])


def first_not_monotone(rules: Rules, answers: np.ndarray) -> int | None:
    """A list is monotone if each signed rule's answer is the highest (or lowest) from there on.

    As a column moves, a row can then only pass from a rule that stops holding to a later one, or
    to an earlier rule that starts to hold, and either step goes the right way.
    """
    for number, premise in enumerate(rules):
        if (monotone_sign(premise) * (answers[number] - answers[number:]) < 0).any():
            return number
    return None


class RuleObjective:
    """The gain of a rule at one place: it takes rows from the rules below, which are refitted.

    `values` (rows, statistics) is what a premise sums. The first is 1 in rows that reach the place.
    """

    def __init__(self, search: "ListSearch", ends: np.ndarray, rules: int, place: int) -> None:
        self.leaves, self.output = search.leaves, search.output
        summed, reached = search.soft_targets, ends >= place
        sums = sums_by_rule(summed, ends, rules)
        answers = self.leaves.answers(sums)
        below = place + np.argsort(-self.leaves.weight(sums[:, place:]), kind="stable")
        refitted = below[: max(1, MOST_SUMS // len(summed))]
        self._sums = sums[:, refitted, None].astype(np.float32)
        self._loss = self.leaves.loss(sums, answers)[refitted].sum()
        self._bounds = answers[self.output, place:].min(), answers[self.output, place:].max()
        self._outputs, self._answers = len(summed), len(answers)
        taken = ends == refitted[:, None]
        held_loss = self.leaves.loss(summed, answers[:, ends]) * ~taken.any(axis=0)
        residuals = summed[: len(answers)] - answers[:, ends] * self.leaves.weight(summed)
        parts = [reached[None], held_loss[None], residuals, summed]
        parts.append((summed[:, None] * taken).reshape(-1, len(ends)))
        self.values = np.ascontiguousarray(np.concatenate(parts, dtype=np.float32).T)

    def gains(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From (statistics, premises): each gain in nats, and 1 or -1 if it raises or lowers."""
        leaves, start = self.leaves, 2 + self._answers
        own, taken = sums[start : start + self._outputs], sums[start + self._outputs :]
        left = self._sums - taken.reshape(self._outputs, -1, sums.shape[1])
        answers = leaves.answers(own)
        after = leaves.loss(own, answers) + leaves.loss(left, leaves.answers(left)).sum(axis=0)
        lowest, highest = self._bounds
        direction = 1 * (answers[self.output] > highest) - (answers[self.output] < lowest)
        return self._loss + sums[1] - after, direction

    def effects(self, histogram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From (bins, statistics): the residuals and weights by which categories are sorted."""
        start = 2 + self._answers
        weights = self.leaves.weight(histogram.T[start : start + self._outputs])
        return histogram[:, 2:start], weights[:, None]


class ListSearch:
    """Grows a list past its budget, drops the rules that pay least, and searches each anew."""

    def __init__(self, problem: Problem, leaves: Leaves, output: int) -> None:
        """`output` is the one that monotone columns are about."""
        self.candidates, self.limits, sample = problem.candidates, problem.limits, problem.sample
        self.leaves, self.output = leaves, output
        self.soft_targets = leaves.summed(sample.soft_targets, sample.weights)
        self.labels = leaves.summed(sample.labels, sample.weights)
        self._costs: dict[Rules, float] = {}

    def best(self) -> Rules:
        best: Rules = ()
        for excess in ROUNDS:
            grown = self._grown(best, math.ceil(excess * self.limits.rules))
            if grown == best:
                break
            best = min(best, self._pruned(self._revised(self._pruned(grown))), key=self.cost)
        return best

    def cost(self, rules: Rules) -> float:
        """The loss and the penalty of the list's size; infinite if it breaks a limit."""
        if rules not in self._costs:
            ends = self._ends(rules)
            sums = sums_by_rule(self.soft_targets, ends, len(rules))
            penalty = self.candidates.total_penalty(rules) + RULE_PENALTY * len(rules)
            loss = self.leaves.loss(sums, self.leaves.answers(sums)).sum()
            allowed = self._allowed(rules, ends)
            self._costs[rules] = loss + self.limits.penalty * penalty if allowed else np.inf
        return self._costs[rules]

    def _allowed(self, rules: Rules, ends: np.ndarray) -> bool:
        if rules and np.bincount(ends, minlength=len(rules) + 1).min() < self.limits.rows:
            return False
        if not any(map(monotone_sign, rules)):
            return True
        answers = self.leaves.answers(sums_by_rule(self.labels, ends, len(rules)))
        return first_not_monotone(rules, answers[self.output]) is None

    def _ends(self, rules: Rules) -> np.ndarray:
        return deciding_rules(
            [self.candidates.holds(premise) for premise in rules], self.soft_targets.shape[1]
        )

    def _search(self, rules: Rules, place: int) -> PremiseSearch:
        objective = RuleObjective(self, self._ends(rules), len(rules), place)
        return PremiseSearch(self.candidates, objective, self.limits, rules)

    def _placed(self, rules: Rules, premise: Terms) -> Rules:
        """With the premise at its best place."""
        lists = [(*rules[:n], premise, *rules[n:]) for n in range(len(rules) + 1) if premise]
        return min(lists, key=self.cost, default=rules)

    def _grown(self, rules: Rules, size: int) -> Rules:
        while len(rules) < size:
            larger = self._with_one_more(rules, sorted({0, len(rules)}))
            # With many classes, the best rule at either end often starves one in between.
            places = range(1, len(rules)) if len(self.labels) > MANY_CLASSES else ()
            for place in places:
                if self.cost(larger) < self.cost(rules):
                    break
                larger = self._with_one_more(rules, [place])
            if self.cost(larger) >= self.cost(rules):
                break
            rules = larger
        return rules

    def _with_one_more(self, rules: Rules, places: Iterable[int]) -> Rules:
        premises = {self._search(rules, place).best().premise: None for place in places}
        return min((self._placed(rules, premise) for premise in premises), key=self.cost)

    def _pruned(self, rules: Rules) -> Rules:
        while rules:
            smaller = min((rules[:n] + rules[n + 1 :] for n in range(len(rules))), key=self.cost)
            if len(rules) <= self.limits.rules and self.cost(smaller) > self.cost(rules):
                break
            rules = smaller
        return rules

    def _revised(self, rules: Rules) -> Rules:
        for premise in rules:
            place = rules.index(premise)
            rest = rules[:place] + rules[place + 1 :]
            better = self._search(rest, place).improved(premise).premise
            rules = min(rules, self._placed(rest, better or premise), key=self.cost)
        return rules
