"""The kinds of condition. A new one is a module here and a line in KINDS."""

from rulekit.rules.conditions.base import Condition
from rulekit.rules.conditions.bell import Bell
from rulekit.rules.conditions.crisp import Interval, Is
from rulekit.rules.conditions.fuzzy_set import FuzzySet
from rulekit.rules.conditions.grades import Grades
from rulekit.rules.conditions.soft_range import SoftRange

KINDS = (Is, Interval, FuzzySet, Bell, SoftRange, Grades)
