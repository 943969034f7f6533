"""A rule set as one query."""

from collections.abc import Sequence

from rulekit.errors import InputError
from rulekit.rules.rule_set import RuleSet
from rulekit.rules.sql.columns import encoded
from rulekit.rules.sql.query import Query

# A step has a column for each rule, condition or class, and SQLite allows 2,000.
MOST_COLUMNS = 1_900
MOST_TERMS = 50_000


def rules_as_sql(rules: RuleSet, table: str = "data", missing: Sequence[str] = ()) -> str:
    """All columns of `table`, and `prediction`. `missing` are the spellings of an empty cell."""
    _refuse_what_a_database_would(rules)
    query = Query({feature.name: encoded(feature, missing) for feature in rules.used_features})
    return query.text(table, rules.combination.sql(rules, query))


def _refuse_what_a_database_would(rules: RuleSet) -> None:
    terms = sum(rule.size + sum(map(bool, rule.consequent)) for rule in rules)
    for count, what, limit in (
        (len(rules), "rules", MOST_COLUMNS),
        (len(rules.conditions), "different conditions", MOST_COLUMNS),
        (len(rules.outcomes), "classes", MOST_COLUMNS),
        (terms, "conditions and class shares in all", MOST_TERMS),
    ):
        if count > limit:
            raise InputError(
                f"the model has {count:,} {what}, and the SQL form takes {limit:,}; "
                "use `rulekit predict`, or fit a smaller model."
            )
    seen: dict[bytes, str] = {}
    for name in rules.features_by_name:
        # Like SQLite, bytes.lower folds ASCII letters alone.
        if (other := seen.setdefault(name.encode().lower(), name)) != name:
            raise InputError(
                f"SQL can't tell column {other!r} from {name!r}; rename one and fit again."
            )
