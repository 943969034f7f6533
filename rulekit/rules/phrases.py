"""The parts of a rule in words."""

from rulekit.rules.conditions import Condition
from rulekit.rules.numbers import number, significant
from rulekit.rules.rule import Rule
from rulekit.rules.rule_base import RuleBase


def condition_text(condition: Condition, rules: RuleBase) -> str:
    return condition.text_on(rules.features_by_name[condition.feature])


def premise_text(rule: Rule, rules: RuleBase) -> str:
    """Empty for a rule that always holds."""
    parts = [" AND ".join(condition_text(c, rules) for c in part) for part in rule.premise]
    if len(parts) > 1:
        pairs = zip(parts, rule.premise, strict=True)
        parts = [f"({text})" if len(part) > 1 else text for text, part in pairs]
    return " OR ".join(parts) if all(parts) else ""


def measure_text(value: float) -> str:
    return number(round(value) if abs(value) >= 100 else significant(value, 3))
