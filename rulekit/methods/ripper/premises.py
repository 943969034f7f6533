"""A learned premise as conditions in the user's own names and units."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

from rulekit.methods.ripper.rows import BinnedRows, Bound, Premise, Selector
from rulekit.rules import Feature, Interval, Is, IsEmpty
from rulekit.rules.numbers import significant

# A training value with more digits than this is shortened, to no fewer than SHORTEST.
LONGEST, SHORTEST = 6, 4


def tightest(premise: Premise, rows: BinnedRows) -> Premise:
    """Without the selectors that a later one implies, such as x <= 9 before x <= 5."""

    def implies(later: Selector, earlier: Selector) -> bool:
        if later.column != earlier.column:
            return False
        bounds = rows.bound(later), rows.bound(earlier)
        return not (bounds[0] and bounds[1]) or bounds[0].upper == bounds[1].upper

    return tuple(
        selector
        for place, selector in enumerate(premise, 1)
        if not any(implies(later, selector) for later in premise[place:])
    )


def plain_condition(
    selector: Selector, rows: BinnedRows, feature: Feature
) -> Is | IsEmpty | Interval:
    if feature.categories:
        return Is(feature.name, feature.categories[int(rows.values[selector.start])])
    if (bound := rows.bound(selector)) is None:
        return IsEmpty(feature.name, negated=True)
    edge = short_edge(bound, rows)
    low, high = (None, edge) if bound.upper else (edge, None)
    return Interval(feature.name, low, high, closed="both")


def short_edge(bound: Bound, rows: BinnedRows) -> float:
    """The bound's value, with fewer digits if it has many. No training row changes sides."""
    value, beyond = bound.value, rows.next_value(bound)
    if significant(value, LONGEST) == value:
        return value
    rounding = ROUND_CEILING if bound.upper else ROUND_FLOOR
    for digits in range(SHORTEST, 17):
        edge = float(Context(digits, rounding).plus(Decimal(repr(value))))
        if abs(edge - value) < abs(beyond - edge) and abs(edge - value) < abs(beyond - value):
            return edge
    return value
