"""What a rule is, and how a set of rules answers for a row.

Read in this order: `features` (the columns, encoded as one matrix), `conditions` (a test of one
column), `rule` (conditions and a consequent), `rule_base` (the degree to which each rule fires),
`combinations` (from those degrees to an answer) and `rule_set` (the whole model). `scorecard` is
one more combination, and `formats` and `sql` write a model out.
"""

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
