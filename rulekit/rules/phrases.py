"""The parts of a rule in words, and the legend that follows the rules."""

from collections.abc import Iterable

from rulekit.presentation.wording import counted
from rulekit.rules.conditions import Condition
from rulekit.rules.conditions.crisp import Crisp
from rulekit.rules.features import Feature
from rulekit.rules.numbers import number, significant
from rulekit.rules.quoting import quoted
from rulekit.rules.rule import Covers, Rule
from rulekit.rules.rule_base import RuleBase


def condition_text(condition: Condition, rules: RuleBase) -> str:
    return condition.text_on(rules.features_by_name[condition.feature])


def premise_text(rule: Rule, rules: RuleBase) -> str:
    """What follows IF. It is empty for a rule that always holds."""
    parts = [" AND ".join(condition_text(c, rules) for c in part) for part in rule.premise]
    if len(parts) > 1:
        pairs = zip(parts, rule.premise, strict=True)
        parts = [f"({text})" if len(part) > 1 else text for text, part in pairs]
    return " OR ".join(parts) if all(parts) else ""


def measure_text(value: float) -> str:
    return number(round(value) if abs(value) >= 100 else significant(value, 3))


def measure_texts(rule: Rule) -> dict[str, str]:
    """The measures to print beside a rule, by their names."""
    texts = {name: measure_text(value) for name, value in rule.measures.items()}
    if not rule.rough_kind:
        return texts
    if all(condition.formula == Crisp.formula for condition in rule.conditions):
        # Without degrees, these two only repeat the support and the certainty.
        texts = {name: texts[name] for name in texts if name not in ("strength", "confidence")}
    shares = (name for name in ("certainty", "coverage") if name in texts)
    return {"kind": rule.rough_kind} | texts | {n: percent(rule.measures[n]) for n in shares}


def measures_text(rule: Rule) -> str:
    """As in "certain rule, support 3, certainty 100%, coverage 75%"."""
    texts = measure_texts(rule).items()
    return ", ".join(f"{text} rule" if name == "kind" else f"{name} {text}" for name, text in texts)


def vote_text(degree: float, weight: float) -> str:
    """As in "vote 0.4 (degree 0.8 x weight 0.5)"."""
    figures = (number(significant(value, 3)) for value in (degree * weight, degree, weight))
    return "vote {} (degree {} x weight {})".format(*figures)


def percent(share: float) -> str:
    """A share as a short percentage, with a decimal near the ends.

    Some rows never print as 0%, and nearly all never as 100%.
    """
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def mean_text(value: float) -> str:
    """A mean to four significant digits or, from 1,000 up, as a whole number."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else number(significant(value))


def rates_text(covers: Covers, rules: RuleBase, classes: Iterable[int]) -> str:
    """The mean of the rows, or their shares of `classes`."""
    if covers.mean is not None:
        return f"mean {mean_text(covers.mean)}"
    shown = classes if covers.rows else ()
    return ", ".join(f"{quoted(rules.outcomes[k])} {percent(covers.shares[k])}" for k in shown)


def base_text(rules: RuleBase) -> str:
    """A sentence on all the training rows, with which each rule's rows are compared."""
    if (base := rules.base) is None:
        return ""
    commonest = sorted(range(len(base.shares)), key=lambda k: -base.shares[k])
    rows = counted(base.rows, "training row")
    return f"{quoted(rules.target)} in all {rows}: {rates_text(base, rules, commonest)}."


def filled_text(covers: Covers, rules: RuleBase) -> str:
    """Says so if most of a rule's rows are there because their empty cells were filled."""
    if not covers.filled_columns:
        return ""
    cells = (
        f"{quoted(name)} is empty, and counts as {fill_text(rules.features_by_name[name])}"
        for name in covers.filled_columns
    )
    return f"in {covers.filled_rows:,} of them {', or '.join(cells)}"


def fill_text(feature: Feature) -> str:
    return quoted(feature.fill) if isinstance(feature.fill, str) else number(feature.fill or 0)


# The legend: the exact numbers, and the arithmetic that applies the rules by hand.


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
    """The legend's lines by their section titles. `arithmetic` has the combination's sections."""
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
    """Each rule's weight and shares, and the definitions of conditions that it alone uses."""
    lines = []
    for position, rule in rules.numbered:
        pairs = zip(rules.outcomes, rule.consequent, strict=True)
        shares = ", ".join(f"{quoted(name)} {number(share)}" for name, share in pairs if share)
        lines.append(f"rule {position}: weight {number(rule.weight)}; shares {shares or 'none'}")
        definitions = (c.definition() for c in rule.conditions if not c.shared_under)
        lines += [f"  {definition}" for definition in definitions if definition]
    return lines


def crisp_notes(rules: RuleBase) -> list[str]:
    """What crisp conditions make of an empty cell that is not filled, and of a new category."""
    unfilled, new_is_empty, new_is_other = [], [], []
    for feature in rules.used_features:
        name = quoted(feature.name)
        if feature.fill is None:
            unfilled.append(name)
        if feature.positions or (feature.nominal and feature.unseen_is_missing):
            new_is_empty.append(name)
        elif feature.nominal:
            new_is_other.append(name)
    notes = {
        "An empty cell in {} meets only the conditions that say so.": unfilled,
        "A new category in {} counts as an empty cell.": new_is_empty,
        "A new category in {} is none of those named.": new_is_other,
    }
    return [note.format(", ".join(names)) for note, names in notes.items() if names]
