"""The search for a decision list of low penalised loss.

`ListSearch` chooses and orders the rules. It gets each premise from a `PremiseSearch`, which
maximises a `RuleObjective`. `Leaves` is the loss, of class probabilities or of means.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from rulekit.methods.extensions.rule_list.conditions import Candidates, Term, Terms
from rulekit.methods.extensions.rule_list.problem import MANY_CLASSES, Limits, Problem

# A condition must exclude this share of the rows that the rest of its rule covers.
LEAST_EXCLUDED = 0.02
# The STARTS best single terms each get a second term. The IMPROVED_STARTS best of the resulting
# premises are improved by local search.
STARTS = 2
IMPROVED_STARTS = 2
MOST_MOVES = 5

# Each round grows the list to this many times its limit, then prunes and revises it.
ROUNDS = (1.4, 1.25)
RULE_PENALTY = 1.0  # in units of the penalty of a plain condition
# A rule's class probabilities are smoothed towards the table's, with this pseudo-count.
PRIOR_ROWS = 1.0
# A new rule takes rows from the rules below it. For speed, only the largest of those are refitted
# when it is scored: as many as have this many statistics between them.
MOST_SUMS = 36

Rules = tuple[Terms, ...]


class Scored(NamedTuple):
    net_gain: float  # the gain less the penalty
    premise: Terms


NOTHING = Scored(-np.inf, ())


class Leaves(Protocol):
    """The loss of groups of rows that each get one prediction, like the leaves of a tree.

    It depends only on `sums` of the rows' sufficient statistics, shaped (statistics, ...).
    """

    def row_statistics(self, soft_targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(statistics, rows): what each row adds to the sums of its group."""

    def answers(self, sums: np.ndarray) -> np.ndarray:
        """The groups' class probabilities (classes, ...), or their means (1, ...)."""

    def loss(self, sums: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Each group's negative log-likelihood, up to a constant for each row."""

    def weight(self, sums: np.ndarray) -> np.ndarray:
        """The total weight of each group's rows."""


class ClassShares:
    """Log loss. The statistics are the weight of each class."""

    def __init__(self, priors: np.ndarray) -> None:
        self.priors = (np.maximum(priors, 1e-9) * PRIOR_ROWS).astype(np.float32)

    def row_statistics(self, soft_targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return soft_targets.T * weights

    def answers(self, sums: np.ndarray) -> np.ndarray:
        smoothed = np.maximum(sums, 0) + self.priors.reshape(-1, *[1] * (sums.ndim - 1))
        return smoothed / smoothed.sum(axis=0)

    def loss(self, sums: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return -(sums * np.log(answers)).sum(axis=0)

    def weight(self, sums: np.ndarray) -> np.ndarray:
        return sums.sum(axis=0)


class Means:
    """Half the squared error. The statistics are the weighted, centred target, and the weight."""

    def row_statistics(self, soft_targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.array([soft_targets[:, 0] * weights, weights])

    def answers(self, sums: np.ndarray) -> np.ndarray:
        return sums[:1] / (np.abs(sums[1:]) + 1e-3)

    def loss(self, sums: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return answers[0] * (answers[0] * sums[1] / 2 - sums[0])

    def weight(self, sums: np.ndarray) -> np.ndarray:
        return sums[1]


class ListSearch:
    """Grows a list past its limit, drops the least useful rules, and revises each premise."""

    def __init__(self, problem: Problem, leaves: Leaves, output: int) -> None:
        """`output` is the class, or 0 for a number, whose prediction `monotone` constrains."""
        self.candidates, self.limits, sample = problem.candidates, problem.limits, problem.sample
        self.leaves, self.output = leaves, output
        self.soft_targets = leaves.row_statistics(sample.soft_targets, sample.weights)
        self.labels = leaves.row_statistics(sample.labels, sample.weights)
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
        """The loss on the soft targets plus its penalty, or infinity if it breaks a limit."""
        if rules not in self._costs:
            rule_of_row = self._rule_of_row(rules)
            sums = sums_by_rule(self.soft_targets, rule_of_row, len(rules))
            penalty = self.candidates.total_penalty(rules) + RULE_PENALTY * len(rules)
            loss = self.leaves.loss(sums, self.leaves.answers(sums)).sum()
            allowed = self._allowed(rules, rule_of_row)
            self._costs[rules] = loss + self.limits.penalty * penalty if allowed else np.inf
        return self._costs[rules]

    def _allowed(self, rules: Rules, rule_of_row: np.ndarray) -> bool:
        """Whether every rule decides enough rows, and the list is monotone on the true labels."""
        if rules and np.bincount(rule_of_row, minlength=len(rules) + 1).min() < self.limits.rows:
            return False
        if not any(map(monotone_sign, rules)):
            return True
        answers = self.leaves.answers(sums_by_rule(self.labels, rule_of_row, len(rules)))
        return first_not_monotone(rules, answers[self.output]) is None

    def _rule_of_row(self, rules: Rules) -> np.ndarray:
        return deciding_rules(
            [self.candidates.holds(premise) for premise in rules], self.soft_targets.shape[1]
        )

    def _search(self, rules: Rules, place: int) -> "PremiseSearch":
        objective = RuleObjective(self, self._rule_of_row(rules), len(rules), place)
        return PremiseSearch(self.candidates, objective, self.limits, rules)

    def _placed(self, rules: Rules, premise: Terms) -> Rules:
        """The list with the premise inserted where the cost is lowest."""
        lists = [(*rules[:n], premise, *rules[n:]) for n in range(len(rules) + 1) if premise]
        return min(lists, key=self.cost, default=rules)

    def _grown(self, rules: Rules, size: int) -> Rules:
        """Add rules while the cost falls, up to `size`. Each is sought at the top and the end."""
        while len(rules) < size:
            larger = self._with_one_more(rules, sorted({0, len(rules)}))
            # With many classes, the best rule for either end often leaves another rule too few
            # rows. The places in between are then tried too.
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
        """Backward elimination: drop a rule while the list is too long, or that costs nothing."""
        while rules:
            smaller = min((rules[:n] + rules[n + 1 :] for n in range(len(rules))), key=self.cost)
            if len(rules) <= self.limits.rules and self.cost(smaller) > self.cost(rules):
                break
            rules = smaller
        return rules

    def _revised(self, rules: Rules) -> Rules:
        """Take out each rule in turn, improve its premise, and put it back at its best place."""
        for premise in rules:
            place = rules.index(premise)
            rest = rules[:place] + rules[place + 1 :]
            better = self._search(rest, place).improved(premise).premise
            rules = min(rules, self._placed(rest, better or premise), key=self.cost)
        return rules


class RuleObjective:
    """The fall in loss when a new rule is put at one place, and takes rows from the rules below.

    The gain depends only on the sums of `values` (rows, columns) over the rows that the new rule
    decides, so one histogram scores all candidates. The columns of `values` are, in order:

    - 1 if the row reaches the place;
    - its present loss, if its rule is not among those that are refitted, and else 0;
    - its residuals, one for each output;
    - its sufficient statistics;
    - those again for each refitted rule, and 0 unless that rule now decides the row.
    """

    def __init__(self, search: ListSearch, rule_of_row: np.ndarray, rules: int, place: int) -> None:
        self.leaves, self.output = search.leaves, search.output
        leaves, statistics = search.leaves, search.soft_targets
        sums = sums_by_rule(statistics, rule_of_row, rules)
        answers = leaves.answers(sums)
        largest_first = place + np.argsort(-leaves.weight(sums[:, place:]), kind="stable")
        refitted = largest_first[: max(1, MOST_SUMS // len(statistics))]
        self._refitted_sums = sums[:, refitted, None].astype(np.float32)
        self._refitted_loss = leaves.loss(sums, answers)[refitted].sum()
        self._lowest_below = answers[self.output, place:].min()
        self._highest_below = answers[self.output, place:].max()
        self._residuals = slice(2, 2 + len(answers))
        self._statistics = slice(self._residuals.stop, self._residuals.stop + len(statistics))

        in_refitted = rule_of_row == refitted[:, None]
        predictions = answers[:, rule_of_row]
        parts = [
            (rule_of_row >= place)[None],
            (leaves.loss(statistics, predictions) * ~in_refitted.any(axis=0))[None],
            statistics[: len(answers)] - predictions * leaves.weight(statistics),
            statistics,
            (statistics[:, None] * in_refitted).reshape(-1, len(rule_of_row)),
        ]
        self.values = np.ascontiguousarray(np.concatenate(parts, dtype=np.float32).T)

    def gains(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each premise's gain and direction, from its sums (columns of `values`, premises).

        The direction is 1 if it predicts higher than all rules below, -1 if lower, and else 0.
        """
        leaves, new_sums = self.leaves, sums[self._statistics]
        taken = sums[self._statistics.stop :].reshape(len(new_sums), -1, sums.shape[1])
        left = self._refitted_sums - taken
        answers = leaves.answers(new_sums)
        before = self._refitted_loss + sums[1]
        after = leaves.loss(new_sums, answers) + leaves.loss(left, leaves.answers(left)).sum(axis=0)
        is_higher = answers[self.output] > self._highest_below
        is_lower = answers[self.output] < self._lowest_below
        return before - after, is_higher.astype(int) - is_lower

    def effects(self, histogram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each bin's residuals and weight, by which categories are sorted."""
        weights = self.leaves.weight(histogram.T[self._statistics])
        return histogram[:, self._residuals], weights[:, None]


class PremiseSearch:
    """Local search for one premise: add, replace or drop a term while the net gain rises."""

    def __init__(
        self,
        candidates: Candidates,
        objective: RuleObjective,
        limits: Limits,
        others: Iterable[Terms],
    ) -> None:
        """`others` are the list's other premises. Reusing one of their thresholds costs nothing."""
        self.candidates, self.objective, self.limits = candidates, objective, limits
        self.reaching = objective.values[:, 0] > 0
        self.cut_penalties = candidates.cut_penalties.copy()
        self.cut_penalties[[term.cut for premise in others for term in premise]] = 0
        self.penalties = limits.penalty * (candidates.penalty + self.cut_penalties[candidates.cut])
        self._scans: dict[Terms, tuple[np.ndarray, np.ndarray]] = {}

    def best(self) -> Scored:
        """The best premise that grows from the best single terms."""
        seeds = [self._extended((term,)) for term in self._first_terms(STARTS)]
        seeds = sorted({self._extended(()), *seeds}, reverse=True)[:IMPROVED_STARTS]
        return max(self.improved(seed.premise) if seed.premise else NOTHING for seed in seeds)

    def improved(self, premise: Terms) -> Scored:
        """Take the best move from `premise` until none helps."""
        best = self.scored(premise)
        for _ in range(MOST_MOVES):
            premise = best.premise if best is not NOTHING else premise
            rests = [without(premise, term) for term in premise]
            moves = [self._extended(rest) for rest in (premise, *rests)]
            move = max(moves + [self.scored(rest) for rest in rests])
            if move.premise == best.premise or move.net_gain <= best.net_gain:
                break
            # Scored again, since the new term may have made an old one redundant.
            if (move := self.scored(move.premise)).net_gain <= best.net_gain:
                break
            best = move
        return best

    def scored(self, premise: Terms) -> Scored:
        """The premise without redundant terms, and its net gain. NOTHING if it breaks a limit."""
        premise = without_redundant_terms(
            premise, lambda terms: np.count_nonzero(self._holds(terms))
        )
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
        return self.candidates.holds(premise) & self.reaching

    def _penalty(self, premise: Terms) -> float:
        return self.limits.penalty * sum(
            term.penalty + self.cut_penalties[term.cut] for term in premise
        )

    def _first_terms(self, wanted: int) -> list[Term]:
        """The `wanted` best single terms, with at most one for each side of a column."""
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
        """The net gain of `rest` with each candidate added, all from one histogram.

        A candidate that breaks a limit gets -inf. Also returns the order of the bins, which
        `Candidates.term` needs.
        """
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
        """A mask of the columns that may get a term. Only a numeric one may get a second."""
        used = list({term.column for term in rest})
        columns = np.full(len(self.candidates.columns), len(used) < self.limits.conditions)
        columns[used] = ~self.candidates.nominal[used]
        return columns


# Premises and lists


def without(premise: Terms, term: Term) -> Terms:
    return tuple(other for other in premise if other != term)


def monotone_sign(premise: Terms) -> int:
    """1 if `monotone` obliges the rule to raise the prediction, -1 to lower it, and else 0."""
    return next((term.sign for term in premise if term.sign), 0)


def without_redundant_terms(premise: Terms, count: Callable[[Terms], int | np.integer]) -> Terms:
    """Drop each term that excludes too few rows. `count` gives the rows that a premise covers."""
    rows = count(premise)
    for term in premise:
        if rows > (1 - LEAST_EXCLUDED) * count(rest := without(premise, term)):
            return without_redundant_terms(rest, count)
    return premise


def deciding_rules(held: Sequence[np.ndarray], rows: int) -> np.ndarray:
    """For each row, the first rule that holds, given a mask for each. The ELSE is `len(held)`."""
    rule_of_row = np.full(rows, len(held))
    for number in reversed(range(len(held))):
        rule_of_row[held[number]] = number
    return rule_of_row


def sums_by_rule(statistics: np.ndarray, rule_of_row: np.ndarray, rules: int) -> np.ndarray:
    """(statistics, rules + 1): the sums over the rows that each rule decides, the ELSE last."""
    return np.array([np.bincount(rule_of_row, values, rules + 1) for values in statistics])


def first_not_monotone(rules: Rules, answers: np.ndarray) -> int | None:
    """The index of the first rule that breaks `monotone`, or None.

    A rule with a `monotone_sign` must have the highest (or lowest) prediction from there on. As a
    column's value moves, a row can only pass from a rule that stops holding to a later one, or to
    an earlier rule that starts to hold, and either step then goes the right way.
    """
    for number, premise in enumerate(rules):
        if (monotone_sign(premise) * (answers[number] - answers[number:]) < 0).any():
            return number
    return None
