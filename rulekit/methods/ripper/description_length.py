"""The bits that it takes to send a class's rules and their errors (Cohen 1995; Quinlan 1995)."""

from functools import lru_cache
from math import log2

# Conditions are partly redundant, so a rule is charged this share of their bits.
REDUNDANCY = 0.5
# An estimated rate is kept this far from 0 and 1, where an exception would cost infinite bits.
_RATE_MARGIN = 1e-12


def subset_bits(size: float, chosen: float, rate: float) -> float:
    """The bits that pick `chosen` of `size` things, each expected with probability `rate`."""
    if rate <= 0 or size <= 0:
        return 0.0
    rate = min(rate, 1 - _RATE_MARGIN)
    return -chosen * log2(rate) - (size - chosen) * log2(1 - rate)


def rule_bits(conditions: int, possible_conditions: int) -> float:
    if not conditions:
        return 0.0
    length_bits = log2(conditions)
    if conditions > 1:
        length_bits += 2 * log2(length_bits)
    choice_bits = subset_bits(possible_conditions, conditions, conditions / possible_conditions)
    return REDUNDANCY * (length_bits + choice_bits)


# Optimising asks what deleting each later rule would cost, mostly with the same few counts.
@lru_cache(maxsize=4096)
def error_bits(
    covered: float, uncovered: float, false_positives: float, false_negatives: float, share: float
) -> float:
    """The bits that list the errors, of which `share` are expected to be false positives."""
    errors = false_positives + false_negatives
    if covered > uncovered:
        covered_rate = share * errors / covered
        uncovered_rate = false_negatives / uncovered if uncovered else 0.0
    else:
        covered_rate = false_positives / covered if covered else 0.0
        uncovered_rate = (1 - share) * errors / uncovered
    return (
        log2(covered + uncovered + 1)
        + subset_bits(covered, false_positives, covered_rate)
        + subset_bits(uncovered, false_negatives, uncovered_rate)
    )
