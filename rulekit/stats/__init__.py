"""Pure functions from a table of scores to the results of statistical tests.

`comparison.compare_methods` runs every test that a table allows, and is the place to start.
"""

from rulekit.stats.comparison import Comparison, compare_methods
from rulekit.stats.multiplicity import holm
from rulekit.stats.t_test import corrected_t_test
from rulekit.stats.table import ranks

__all__ = ["Comparison", "compare_methods", "corrected_t_test", "holm", "ranks"]
