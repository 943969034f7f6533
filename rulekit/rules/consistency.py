"""Whether a rule set from a file can be applied: its parts agree, its numbers are sane."""

from rulekit.rules.numbers import are_shares
from rulekit.rules.rule import Covers
from rulekit.rules.rule_set import RuleSet

HEAVIEST = 1e100
# Matching takes the number of alternatives times the longest one's length.
MOST_PLACES = 100_000_000
# A file names a condition once, so a small one could print without end.
MOST_CHARACTERS = 1_000_000_000


def check_rule_set(rules: RuleSet) -> None:
    """Raises ValueError with the first fault."""
    if len(set(rules.outcomes)) < len(rules.outcomes):
        raise ValueError("the outcomes must be distinct")
    if rules.priors and not (are_shares(*rules.priors) and abs(sum(rules.priors) - 1) < 1e-3):
        raise ValueError("the priors must add up to 1")
    rules.combination.check(rules)
    for number, rule in enumerate(rules, 1):
        if not rule.premise or not 0 <= rule.weight <= HEAVIEST:
            raise ValueError(f"rule {number} must have a weight from 0 to {HEAVIEST} and a premise")
    for rule in filter(None, (*rules, rules.otherwise)):
        if not _is_sound(rule.covers, rules) or (rule.covers is None) != (rules.base is None):
            raise ValueError("the rows that a rule covers do not suit the model")
    if not _is_sound(rules.base, rules):
        raise ValueError("the base rates do not suit the model")
    lengths = [len(alternative) for rule in rules for alternative in rule.premise]
    if len(lengths) * max(lengths, default=0) > MOST_PLACES:
        raise ValueError("the rules are too many and too long")
    if _characters(rules) > MOST_CHARACTERS:
        raise ValueError(f"the rules would take more than {MOST_CHARACTERS:,} characters to print")
    for condition in rules.conditions:
        name = condition.feature
        if name not in rules.features_by_name:
            raise ValueError(f"a condition reads {name!r}, which is not among the features")
        if not condition.suits(rules.features_by_name[name]):
            raise ValueError(f"a condition of kind {condition.kind!r} on {name!r} can't be applied")


def _is_sound(covers: Covers | None, rules: RuleSet) -> bool:
    return covers is None or (
        len(covers.shares) == len(rules.priors)
        and are_shares(*covers.shares)
        and 0 <= covers.filled_rows <= covers.rows
        and all(name in rules.features_by_name for name in covers.filled_columns)
    )


def _characters(rules: RuleSet) -> int:
    objects = {id(c): c for rule in rules for c in rule.conditions}
    sizes = {key: len(repr(condition)) for key, condition in objects.items()}
    premises = sum(sizes[id(c)] for rule in rules for c in rule.conditions)
    return premises + len(rules) * (len(rules.target) + sum(map(len, rules.outcomes)))
