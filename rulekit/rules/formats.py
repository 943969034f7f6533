"""A rule set written out: one `rules_as_...` function for each `RuleFormat`."""

import json
from dataclasses import asdict
from typing import Any

from rulekit.rules.conditions import Condition
from rulekit.rules.rule import Covers, Rule
from rulekit.rules.rule_set import RuleSet
from rulekit.rules.scorecard.card_file import rules_as_csv as rules_as_csv
from rulekit.rules.scorecard.pmml import rules_as_pmml as rules_as_pmml
from rulekit.rules.sql.export import rules_as_sql as rules_as_sql

FORMAT_VERSION = 1


def rules_as_text(rules: RuleSet) -> str:
    return str(rules)


def rules_as_markdown(rules: RuleSet) -> str:
    return "\n".join(rules.combination.markdown(rules))


def rules_as_latex(rules: RuleSet) -> str:
    """To be `\\input` into a paper. It needs no package."""
    return "\n".join(rules.combination.latex(rules))


def rules_as_json(rules: RuleSet) -> str:
    """For other programs: every rule with its text, its conditions and its exact numbers."""
    conditions = {c: asdict(c) for c in rules.conditions}  # type: ignore[call-overload]
    content: dict[str, Any] = {
        "format": "rulekit-rules",
        "format_version": FORMAT_VERSION,
        "target": rules.target,
        "outcomes": rules.outcomes,
        "priors": rules.priors,
        "rules": [_rule_record(n, rule, rules, conditions) for n, rule in rules.numbered],
        "default": rules.combination.default(rules),
        "reasoning": asdict(rules.reasoning),
        "forecast": rules.forecast and asdict(rules.forecast),
        "features": [asdict(feature) for feature in rules.features],
    }
    if rules.otherwise:
        content["otherwise"] = {
            "consequent": rules.otherwise.consequent,
            **_covers_record(rules.otherwise.covers, rules),
        }
    if rules.fitted:
        content |= rules.fitted.json_content(rules)
    if rules.decision.positive is not None:
        content["decision"] = asdict(rules.decision)
    if rules.share_factors:
        content["share_factors"] = rules.share_factors
    if rules.calibration:
        content["calibration"] = asdict(rules.calibration)
    content |= _covers_record(rules.base, rules)
    return json.dumps(content, indent=2, allow_nan=False)


def _rule_record(
    number: int, rule: Rule, rules: RuleSet, conditions: dict[Condition, dict[str, Any]]
) -> dict[str, Any]:
    return {
        "rule": number,
        "text": rules.rule_text(rule),
        "class": rules.combination.outcome(rule, rules),
        "premise": [[conditions[c] for c in alternative] for alternative in rule.premise],
        "consequent": rule.consequent,
        "weight": rule.weight,
        "measures": rule.measures,
        **({"kind": rule.rough_kind} if rule.rough_kind else {}),
        **_covers_record(rule.covers, rules),
    }


def _covers_record(covers: Covers | None, rules: RuleSet) -> dict[str, Any]:
    """The "covers" entry of a rule or of the whole model. Empty if the rows were not counted."""
    if covers is None:
        return {}
    content: dict[str, Any] = {"rows": covers.rows}
    if rules.priors:
        content["shares"] = dict(zip(rules.outcomes, covers.shares, strict=True))
    else:
        content["mean"] = covers.mean
    if covers.filled_rows:
        content["filled"] = {"rows": covers.filled_rows, "columns": covers.filled_columns}
    return {"covers": content}
