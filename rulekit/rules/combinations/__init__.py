"""The ways to combine rules. A new one is a module here and a line in COMBINATIONS."""

from rulekit.rules.combinations.base import Combination, Votes
from rulekit.rules.combinations.dempster import Committed, Pignistic
from rulekit.rules.combinations.first import First, Leaves
from rulekit.rules.combinations.fitted import FittedForecast, FittedVote
from rulekit.rules.combinations.stretching import Stretching
from rulekit.rules.combinations.version2 import Amounts, ClassPoints, Points
from rulekit.rules.combinations.voting import Forecast, Sum, Winner

COMBINATIONS: dict[str, type[Combination]] = {
    "sum": Sum,
    "first": First,
    "leaves": Leaves,
    "winner": Winner,
    "stretching": Stretching,
    "pignistic": Pignistic,
    "committed": Committed,
    "fitted-vote": FittedVote,
    "fitted-forecast": FittedForecast,
    # Only in model files of version 2.
    "points": Points,
    "class-points": ClassPoints,
    "amounts": Amounts,
}
