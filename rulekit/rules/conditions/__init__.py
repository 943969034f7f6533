"""The kinds of condition. A new one is a module here and a line in KINDS."""

from rulekit.rules.conditions.base import Condition
from rulekit.rules.conditions.bell import Bell
from rulekit.rules.conditions.categories import Is, OneOf
from rulekit.rules.conditions.empty import IsEmpty
from rulekit.rules.conditions.fuzzy_set import FuzzySet
from rulekit.rules.conditions.grades import Grades
from rulekit.rules.conditions.interval import Interval
from rulekit.rules.conditions.ramp import Ramp
from rulekit.rules.conditions.soft_range import SoftRange
from rulekit.rules.conditions.units import Units

KINDS = (
    Is,
    OneOf,
    Interval,
    IsEmpty,
    Units,
    FuzzySet,
    Ramp,
    Bell,
    SoftRange,
    Grades,
)
