"""RIPPER's rules for one class against other rows: build, optimise, and delete."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from operator import or_
from typing import NamedTuple

import numpy as np

from rulekit.methods.ripper.description_length import error_bits, rule_bits
from rulekit.methods.ripper.growing import TIE, Grower
from rulekit.methods.ripper.rows import BinnedRows, Bitset, Premise, bitset

# Building stops when the description length has risen this many bits above its least value.
MAX_SURPLUS_BITS = 64


@dataclass(frozen=True)
class Settings:
    """The estimators' parameters. Without `early_pruning`, rules are learned as FURIA does."""

    folds: int
    min_cases: float
    passes: int
    early_pruning: bool
    rng: np.random.Generator


class Candidate(NamedTuple):
    premise: Premise
    covered: Bitset  # of the rows in play, whatever other rules cover
    bits: float


class Covering:
    """Learns rules for the `positive` rows (a mask) among those `in_play`.

    `share` is the class's share among the classes still to be learned.
    """

    def __init__(
        self,
        rows: BinnedRows,
        positive: np.ndarray,
        in_play: Bitset,
        share: float,
        settings: Settings,
    ) -> None:
        self._rows, self._in_play, self._share, self._settings = rows, in_play, share, settings
        self._positives = bitset(positive) & in_play
        self._total, self._total_positive = rows.weight(in_play), rows.weight(self._positives)
        self._grower = Grower(rows, positive, settings.min_cases)

    def learn(self) -> list[Premise]:
        if not self._positives:
            return []
        rules = self._built([])
        for _ in range(self._settings.passes):
            rules, _ = self._reduced(self._built(self._optimised(rules)))
        return [rule.premise for rule in rules]

    def _built(self, rules: list[Candidate]) -> list[Candidate]:
        """`rules`, and new ones for the positives that they leave."""
        rules, covered, theory = list(rules), _union(rules), 0.0
        least = self._error_bits(covered)
        while self._positives & (left := self._in_play & ~covered):
            rule = self._new_rule(left)
            if rule is None:
                break
            covered, theory = covered | rule.covered, theory + rule.bits
            length = theory + self._error_bits(covered)
            least = min(least, length)
            right, taken = self._counts(rule.covered & left)
            if length > least + MAX_SURPLUS_BITS or 2 * right <= taken:
                break
            rules.append(rule)
        return rules

    def _new_rule(self, left: Bitset) -> Candidate | None:
        if not self._settings.early_pruning:
            return self._candidate(self._grower.grow((), left))
        growing, pruning = self._split(left)
        grown = self._grower.grow((), growing)
        return self._candidate(self._pruned(grown, pruning, laplace_precision))

    def _optimised(self, rules: list[Candidate]) -> list[Candidate]:
        """Each rule in turn, or else its revision or replacement, if that is shorter to send."""
        rules, earlier = list(rules), 0
        for position, rule in enumerate(rules):
            later = rules[position + 1 :]
            growing, pruning = self._split(self._in_play & ~earlier)
            pruning &= ~_union(later)
            variants = {rule.premise: rule}
            for start in (rule.premise, ()):
                grown = self._grower.grow(start, growing)
                premise = self._pruned(grown, pruning, net_correct)
                if not premise and not self._settings.early_pruning:
                    premise = grown
                if premise not in variants and (variant := self._candidate(premise)):
                    variants[premise] = variant
            rules[position] = self._shortest(list(variants.values()), earlier, later)
            earlier |= rules[position].covered
        return rules

    def _shortest(
        self, variants: list[Candidate], earlier: Bitset, later: list[Candidate]
    ) -> Candidate:
        """The first with the least description length, once needless later rules are gone."""
        if len(variants) == 1:
            return variants[0]
        lengths = [v.bits + self._reduced(later, earlier | v.covered)[1] for v in variants]
        return next(v for v, n in zip(variants, lengths, strict=True) if n <= min(lengths) + TIE)

    def _reduced(
        self, rules: list[Candidate], earlier: Bitset = 0
    ) -> tuple[list[Candidate], float]:
        """The rules that pay for themselves, judged from last to first, and their length.

        The rows of `earlier` count as covered already.
        """
        before = list(accumulate((rule.covered for rule in rules), or_, initial=earlier))
        errors = self._error_bits(before.pop())
        kept: list[Candidate] = []
        after = 0
        for rule, covered in zip(reversed(rules), reversed(before), strict=True):
            errors_without = self._error_bits(covered | after)
            if errors_without <= errors + rule.bits + TIE:
                errors = errors_without
            else:
                kept.append(rule)
                after |= rule.covered
        return kept[::-1], errors + sum(rule.bits for rule in kept)

    def _pruned(
        self, premise: Premise, pruning: Bitset, worth: Callable[[float, float], float]
    ) -> Premise:
        """The prefix of most worth on the `pruning` rows; of equals the shortest, even if empty."""
        best, best_worth = 0, worth(*self._counts(pruning))
        for length, selector in enumerate(premise, 1):
            pruning &= self._rows.matching(selector)
            if (prefix_worth := worth(*self._counts(pruning))) > best_worth + TIE:
                best, best_worth = length, prefix_worth
        return premise[:best]

    def _split(self, rows: Bitset) -> tuple[Bitset, Bitset]:
        """Rows to grow on and rows to prune on. One fold of each stratum is for pruning."""
        held_out = np.zeros(self._rows.size, dtype=bool)
        for stratum in (rows & self._positives, rows & ~self._positives):
            members = self._rows.mask(stratum).nonzero()[0]
            size = len(members) // self._settings.folds
            drawn = self._settings.rng.choice(len(members), size, replace=False, shuffle=False)
            held_out[members[drawn]] = True
        pruning = bitset(held_out)
        return rows & ~pruning, pruning

    def _candidate(self, premise: Premise) -> Candidate | None:
        """None for a rule with no conditions in FURIA, which has no default rule."""
        if not premise and not self._settings.early_pruning:
            return None
        bits = rule_bits(len(premise), self._rows.possible_conditions)
        return Candidate(premise, self._rows.covered(premise) & self._in_play, bits)

    def _counts(self, rows: Bitset) -> tuple[float, float]:
        """The weight of the positives among the rows, and of all of them."""
        return self._rows.weight(rows & self._positives), self._rows.weight(rows)

    def _error_bits(self, covered: Bitset) -> float:
        right, taken = self._counts(covered)
        missed = self._total_positive - right
        return error_bits(taken, self._total - taken, taken - right, missed, self._share)


def laplace_precision(right: float, taken: float) -> float:
    return (right + 1) / (taken + 2)


def net_correct(right: float, taken: float) -> float:
    """Orders a rule's prefixes as their accuracy, (tp + tn) / all, does."""
    return right - (taken - right)


def _union(rules: Iterable[Candidate]) -> Bitset:
    return reduce(or_, (rule.covered for rule in rules), 0)
