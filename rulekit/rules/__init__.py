"""What a rule is, and how a set of rules answers for a row."""

from rulekit.rules.combinations import Forecast
from rulekit.rules.conditions import (
    Bell,
    Condition,
    FuzzySet,
    Grades,
    Interval,
    Is,
    IsEmpty,
    OneOf,
    SoftRange,
)
from rulekit.rules.features import Feature
from rulekit.rules.rule import Reasoning, Rule
from rulekit.rules.rule_set import RuleSet
