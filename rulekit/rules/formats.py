"""A rule set in each `RuleFormat`."""

import json
from dataclasses import asdict
from typing import Any

from rulekit.rules.conditions import Condition
from rulekit.rules.rule import Rule
from rulekit.rules.rule_set import RuleSet
from rulekit.rules.sql.export import rules_as_sql as rules_as_sql

FORMAT_VERSION = 1


def rules_as_text(rules: RuleSet) -> str:
    return str(rules)


def rules_as_markdown(rules: RuleSet) -> str:
    return "\n".join(rules.combination.markdown(rules))


def rules_as_json(rules: RuleSet) -> str:
    """For other programs: each rule stands whole, with its text and its numbers."""
    conditions = {c: asdict(c) for c in rules.conditions}  # type: ignore[call-overload]
    content = {
        "format": "rulekit-rules",
        "format_version": FORMAT_VERSION,
        "target": rules.target,
        "outcomes": rules.outcomes,
        "priors": rules.priors,
        "rules": [_rule(n, rule, rules, conditions) for n, rule in enumerate(rules, 1)],
        "default": rules.combination.default(rules),
        "reasoning": asdict(rules.reasoning),
        "forecast": rules.forecast and asdict(rules.forecast),
        "features": [asdict(feature) for feature in rules.features],
    }
    return json.dumps(content, indent=2, allow_nan=False)


def _rule(
    number: int, rule: Rule, rules: RuleSet, conditions: dict[Condition, dict[str, Any]]
) -> dict[str, Any]:
    return {
        "rule": number,
        "text": rules.rule_text(rule),
        "class": rules.outcomes[rule.leading_outcome],
        "premise": [[conditions[c] for c in alternative] for alternative in rule.premise],
        "consequent": rule.consequent,
        "weight": rule.weight,
        "measures": rule.measures,
    }
