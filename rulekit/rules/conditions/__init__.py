"""The kinds of condition. A new one is a module here and a line in KINDS."""

from rulekit.rules.conditions.base import Condition
from rulekit.rules.conditions.crisp import Interval, Is, IsEmpty, OneOf
from rulekit.rules.conditions.fuzzy import Bell, FuzzySet, Grades, Ramp, SoftRange

KINDS = (
    Is,
    OneOf,
    Interval,
    IsEmpty,
    FuzzySet,
    Ramp,
    Bell,
    SoftRange,
    Grades,
)
