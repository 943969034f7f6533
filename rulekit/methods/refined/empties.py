"""One condition for each numeric column that keeps its empty cells.

Such a column is two inputs: its numbers, and a flag for being empty. A bound has a degree for an
empty cell too, so a rule needs either bounds or the flag.
"""

from dataclasses import replace

import numpy as np

from rulekit.methods.refined.thresholds import ThresholdRules
from rulekit.methods.refined.words import HALF_COST, MIN_EXCLUDED, Words

# The cost of a number in a rule that has come to mean "is empty".
NUMBER_COST = 3.0


def with_one_condition_a_column(rules: ThresholdRules, words: Words) -> ThresholdRules:
    """A rule that only asks whether the cell is empty keeps the flag; else bounds take it over."""
    encoding, features = words.encoding, words.inputs.features
    flags = {features[at].name: own for at, own in encoding.indicators.items()}
    bounds, costs, kept = rules.bounds.copy(), rules.costs.copy(), np.ones(len(rules.bounds), bool)
    for rule, column in np.unique(bounds[["rule", "column"]]).tolist():
        if (flag := flags.get(features[encoding.feature_of[column]].name)) is None:
            continue
        own = np.flatnonzero((bounds["rule"] == rule) & (bounds["column"] == column))
        of_number, of_empty = costs[rule, flag]
        reading = words.read(rules, rule)
        empty = np.isnan(words.values(bounds[own[0]])[reading.covered])
        against_empty = of_empty - of_number + np.logaddexp(0, bounds["if_empty"][own]).sum()
        idle = reading.idle(np.ones(len(reading.holds), bool))[reading.bounds.searchsorted(own)]
        if of_number - of_empty > HALF_COST or (~empty).sum() < MIN_EXCLUDED * len(empty):
            kept[own], costs[rule, flag] = False, (max(of_number, NUMBER_COST), 0)
        elif idle.all() and against_empty > 2 * HALF_COST:
            kept[own], costs[rule, flag] = False, (0, against_empty)
        else:
            bounds["if_empty"][own] += (of_empty - of_number) / len(own)
            costs[rule, flag] = 0
    return replace(rules, bounds=bounds[kept], costs=costs)
