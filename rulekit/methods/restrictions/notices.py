"""What a fit tells its user. The texts hold no counts from the data, so that folds agree."""

from collections.abc import Iterable

from rulekit.methods.restrictions.search import Limits, Step

# The min_representativeness that is advised where the default allows no rule.
SMALL_SHARE = 0.05


def limit_notices(steps: Iterable[Step], limits: Limits) -> list[str]:
    return list(dict.fromkeys(_limit_notice(step, limits) for step in steps if step.limit))


def _limit_notice(step: Step, limits: Limits) -> str:
    if step.limit == "max_rules":
        return (
            f"the search stopped at max_rules={limits.max_rules} for one outcome, and kept the "
            "shortest and most significant rules; set correction=bonferroni, lower alpha or "
            "raise max_rules."
        )
    parts, remedy = (
        ("conditions", "use fewer columns, lower n_sets or max_order")
        if step.stage == "and"
        else ("alternatives", "lower max_pool or max_disjuncts")
    )
    return (
        f"the search stopped before rules of {step.order} {parts}, which have more than "
        f"max_candidates={limits.max_candidates} candidates, and kept the rules found so far; "
        f"{remedy}, or raise max_candidates."
    )


def no_rule_notice(fallback: str, remedies: list[str]) -> str:
    remedy = ", or ".join(remedies) or "raise alpha, lower n_sets or add rows"
    return f"no rule is significant, so every answer is {fallback}; {remedy}."
