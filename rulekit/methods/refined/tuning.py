"""The tuning constants of the default variant, chosen on the design sets that its doc names.

Prices and penalties are in nats of training loss. Counts of steps and rows are those of a small
table, and `Search` raises them for a large one.
"""

# The price of size. It grows with the root of the rows beyond the first count, and in proportion
# to the rows once that is more.
RULE_PRICE, CONDITION_PRICE = 1.0, 0.35
PRICE_ROOT_ROWS, PRICE_LINEAR_ROWS = 400, 2500
# The best of hundreds of candidate rules saves about this much by chance alone.
CHANCE_GAIN = 3
MAX_CONDITIONS = 12

# The effort. Beyond SAMPLE_ROWS rows it grows as their EFFORT_POWER, to at most MAX_EFFORT times.
ROUNDS, START_STEPS, ROUND_STEPS, FINAL_STEPS = 5, 80, 40, 50
SAMPLE_ROWS, SAMPLE_ROWS_PER_CLASS, EFFORT_POWER, MAX_EFFORT = 1500, 20, 0.4, 6

# The last WORD_ROUNDS rounds hold the rules to their words, and so do SETTLING_DESCENTS descents
# after them. The last FAVOUR_ROUNDS drop each rule whose rows favour no class.
WORD_ROUNDS, SETTLING_DESCENTS, FAVOUR_ROUNDS = 3, 2, 2

# The Gaussian start: clusters for each class and in all, and the L1 penalty on steepness, which
# is L1_PENALTY * price ** L1_POWER.
CLASS_CLUSTERS, MIN_CLUSTERS, MAX_CLUSTERS = 8, 24, 120
START_STEEPNESS, START_COVERAGE, L1_PENALTY, L1_POWER = 1.8, 0.1, 0.25, 0.7
# A starting rule may be this much too long, so that pruning has a choice.
SPARE_CONDITIONS = 2

# The penalties at TYPICAL_NOISE. They are scaled by noise / TYPICAL_NOISE, or by MIN_CAUTION.
SLOPE_PENALTY, COST_PENALTY, BELIEF_PENALTY = 0.3, 0.35, 0.12
TYPICAL_NOISE, MIN_CAUTION = 0.22, 0.6
MIN_COVERAGE, MAX_COVERAGE = 0.04, 0.12
