"""What follows the rules: the exact numbers and the arithmetic behind them."""

from collections.abc import Callable

from rulekit.rules.features import Feature
from rulekit.rules.numbers import number
from rulekit.rules.phrases import fill_text, measure_texts
from rulekit.rules.quoting import quoted
from rulekit.rules.rule_base import RuleBase

_MEASURES = {
    "rows": "the training rows that the rule was made from; it fires on others too",
    "correct": "how many of those have its class",
    "decides": "the training rows on which it backs the predicted class the most",
    "right": "how many of those are predicted rightly",
    "cases": "the training rows that reach the rule",
    "errors": "how many of those have another class",
    "kind": "a rule is certain if it covers training rows of its class alone, and else possible",
    "support": "the training rows of its class that the rule covers",
    "certainty": "their share of all the rows that it covers",
    "coverage": "their share of all the rows of its class",
    "strength": "the training rows of its class, each counted by its degree",
    "confidence": "the strength's share of that count over all rows",
    "representativeness": "the share of the training rows that the rule covers",
    "effectiveness": "the share of those for which its conclusion holds",
}


def legend(rules: RuleBase, arithmetic: dict[str, list[str]]) -> dict[str, list[str]]:
    """Lines under each title."""
    measures = dict.fromkeys(name for rule in rules for name in measure_texts(rule))
    sections = {"Figures": [f"{m}: {_MEASURES[m]}" for m in measures if m in _MEASURES]}
    sections |= arithmetic
    order = {feature.name: position for position, feature in enumerate(rules.features)}
    for condition in sorted(rules.conditions, key=lambda c: (order[c.feature], c.tops)):
        if condition.shared_under:
            sections.setdefault(condition.shared_under, []).append(str(condition.definition()))
    sections["Categories as numbers"] = category_positions(rules)
    sections["An empty cell counts as"] = [
        f"{quoted(feature.name)}: {fill_text(feature)}"
        for feature in rules.used_features
        if feature.fill is not None
    ]
    return {title: lines for title, lines in sections.items() if lines}


def category_positions(rules: RuleBase) -> list[str]:
    """A line for each column whose categories the rules read as numbers."""
    measured = {condition.feature for condition in rules.conditions if condition.reads_positions}
    return [
        f"{quoted(feature.name)}: "
        + ", ".join(f"{quoted(c)} = {n}" for n, c in enumerate(feature.positions or feature.codes))
        for feature in rules.used_features
        if feature.positions or (feature.nominal and feature.name in measured)
    ]


def exact_numbers(rules: RuleBase) -> list[str]:
    lines = []
    for position, rule in rules.numbered:
        pairs = zip(rules.outcomes, rule.consequent, strict=True)
        shares = ", ".join(f"{quoted(name)} {number(share)}" for name, share in pairs if share)
        lines.append(f"rule {position}: weight {number(rule.weight)}; shares {shares or 'none'}")
        own = (c.definition() for c in rule.conditions if not c.shared_under)
        lines += [f"  {definition}" for definition in own if definition]
    return lines


def crisp_notes(rules: RuleBase) -> list[str]:
    """What plain conditions make of an empty cell that is not filled, and of a new category."""

    def names(chosen: Callable[[Feature], bool]) -> str:
        return ", ".join(quoted(f.name) for f in rules.used_features if chosen(f))

    notes = {
        "An empty cell in {} meets only the conditions that say so.": lambda f: f.fill is None,
        "A new category in {} counts as an empty cell.": lambda f: (
            bool(f.positions) or (f.nominal and f.unseen_is_missing)
        ),
        "A new category in {} is none of those named.": lambda f: (
            f.nominal and not f.unseen_is_missing and not f.positions
        ),
    }
    return [note.format(names(chosen)) for note, chosen in notes.items() if names(chosen)]
