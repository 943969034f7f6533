"""A whole rule model, and the checks on one that comes from a file.

Every rule learner predicts from a `RuleSet` and from nothing else, so the rules that are printed
are the model.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from rulekit.errors import InputError
from rulekit.presentation.wording import escaped
from rulekit.rules.combinations import COMBINATIONS, Combination, Forecast, Votes
from rulekit.rules.numbers import are_shares
from rulekit.rules.rule import Covers, Rule
from rulekit.rules.rule_base import RuleBase

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class RuleSet(RuleBase):
    """Rules together with the way in which they combine into an answer.

    That way is `forecast` or `fitted` if one is given, and else the combination that `reasoning`
    names. `fitted` is for a combination that has learnt parameters, such as a table of risks.
    """

    forecast: Forecast | None = None
    fitted: Combination | None = None

    def __post_init__(self) -> None:
        if not self.fitted and self.reasoning.combination not in COMBINATIONS:
            raise ValueError(f"there is no combination {self.reasoning.combination!r}")

    def __str__(self) -> str:
        return "\n".join(map(escaped, self.combination.text(self)))

    @cached_property
    def combination(self) -> Combination:
        return self.forecast or self.fitted or COMBINATIONS[self.reasoning.combination]()

    def vote(self, matrix: np.ndarray) -> Votes:
        """The scores of the rows of an encoded matrix, for `choose` and `probabilities`."""
        return self.combination.vote(self, matrix)

    def choose(self, votes: Votes) -> np.ndarray:
        """For each row, the position of its class in `outcomes`, or its predicted number."""
        return self.combination.choose(self, votes)

    def probabilities(self, votes: Votes) -> np.ndarray:
        """Rows by classes, before any calibration."""
        return self.combination.probabilities(self, votes)

    def interval(self, predictions: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
        """The bounds between which this share of the outcomes should lie, for predicted numbers."""
        if isinstance(level, bool) or not isinstance(level, Real) or not 0 < level < 1:
            raise InputError(f"the interval can't be {level!r}; give a share such as 0.9.")
        return self.combination.interval(self, np.asarray(predictions, dtype=float), level)

    def rule_text(self, rule: Rule) -> str:
        return self.combination.rule_text(rule, self)

    def excerpt(self, count: int) -> "RuleSet":
        """The `count` rules that cover most rows, to be read and not applied."""
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"top can't be {count!r}; give a whole number from 1 up.")
        if self.base is None:
            raise InputError("this model was saved without its rules' rows; fit it again.")
        if count >= len(self):
            return self
        rows = [rule.covers.rows if rule.covers else 0 for rule in self]
        places = sorted(range(len(self)), key=lambda place: -rows[place])[:count]
        if self.combination.ordered:
            places.sort()
        numbers = tuple(place + 1 for place in places)
        return replace(self, rules=tuple(self[place] for place in places), numbers=numbers)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each rule, or band of a card: its words, and the training rows it covers."""
        return self.combination.frame(self)

    def _repr_html_(self) -> str:
        """What a notebook shows. The class keeps MathJax from reading `$` in a name."""
        table = self.combination.html(self)
        above, below = (
            escape("\n".join(lines))
            for lines in (self.combination.heading(self), self.combination.closing(self))
        )
        parts = f"<pre>{above}</pre>{table}<pre>{below}</pre>"
        return f'<div class="tex2jax_ignore mathjax_ignore">{parts}</div>'


# Checking a rule set from a file: its parts must agree, and its size must be within limits.


MAX_WEIGHT = 1e100
# The matcher holds a table of the number of alternatives times the longest one's length.
MAX_MATCHER_SIZE = 100_000_000
# A file stores each condition once, so a small file could repeat a long one in endless text.
MAX_CHARACTERS = 1_000_000_000


def check_rule_set(rules: RuleSet) -> None:
    """Raises ValueError with the first fault that keeps the rules from being applied."""
    if len(set(rules.outcomes)) < len(rules.outcomes):
        raise ValueError("the outcomes must be distinct")
    if rules.priors and not (are_shares(*rules.priors) and abs(sum(rules.priors) - 1) < 1e-3):
        raise ValueError("the priors must add up to 1")
    rules.combination.check(rules)
    for number, rule in enumerate(rules, 1):
        if not rule.premise or not 0 <= rule.weight <= MAX_WEIGHT:
            raise ValueError(
                f"rule {number} must have a weight from 0 to {MAX_WEIGHT} and a premise"
            )
    for rule in filter(None, (*rules, rules.otherwise)):
        if not _covers_suit_model(rule.covers, rules) or (rule.covers is None) != (
            rules.base is None
        ):
            raise ValueError("the rows that a rule covers do not suit the model")
    if not _covers_suit_model(rules.base, rules):
        raise ValueError("the base rates do not suit the model")
    lengths = [len(alternative) for rule in rules for alternative in rule.premise]
    if len(lengths) * max(lengths, default=0) > MAX_MATCHER_SIZE:
        raise ValueError("the rules are too many and too long")
    if _printed_size(rules) > MAX_CHARACTERS:
        raise ValueError(f"the rules would take more than {MAX_CHARACTERS:,} characters to print")
    for condition in rules.conditions:
        name = condition.feature
        if name not in rules.features_by_name:
            raise ValueError(f"a condition reads {name!r}, which is not among the features")
        if not condition.suits(rules.features_by_name[name]):
            raise ValueError(f"a condition of kind {condition.kind!r} on {name!r} can't be applied")


def _covers_suit_model(covers: Covers | None, rules: RuleSet) -> bool:
    return covers is None or (
        len(covers.shares) == len(rules.priors)
        and are_shares(*covers.shares)
        and 0 <= covers.filled_rows <= covers.rows
        and all(name in rules.features_by_name for name in covers.filled_columns)
    )


def _printed_size(rules: RuleSet) -> int:
    """An estimate of the characters that the rules take to print."""
    objects = {id(c): c for rule in rules for c in rule.conditions}
    sizes = {key: len(repr(condition)) for key, condition in objects.items()}
    premises = sum(sizes[id(c)] for rule in rules for c in rule.conditions)
    return premises + len(rules) * (len(rules.target) + sum(map(len, rules.outcomes)))
