"""A rule set as Markdown: a table of the rules, then the text form's legend."""

from rulekit.rules.rule_set import RuleSet
from rulekit.rules.text import closing_lines, legend, measure_text, outcome_text, premise_text
from rulekit.wording import markdown_text


def rules_as_markdown(rules: RuleSet) -> str:
    measures = list(dict.fromkeys(name for rule in rules for name in rule.measures))
    lines = []
    if rules:
        lines.append(_row(["Rule", "IF", f"THEN {rules.target} is", *measures]))
        lines.append(f"| ---: | --- | --- |{' ---: |' * len(measures)}")
        for position, rule in enumerate(rules, 1):
            premise = premise_text(rule, rules) if all(rule.premise) else "always"
            shown = [measure_text(rule.measures[m]) if m in rule.measures else "" for m in measures]
            lines.append(_row([str(position), premise, outcome_text(rule, rules), *shown]))
        lines.append("")
    lines += map(markdown_text, closing_lines(rules))
    for section in legend(rules):
        lines += ["", f"**{section.title}**", "", *map(_item, section.lines)]
    return "\n".join(lines)


def _row(cells: list[str]) -> str:
    return f"| {' | '.join(map(markdown_text, cells))} |"


def _item(line: str) -> str:
    text = markdown_text(line, starts_line=True)
    return f"{'  ' if line.startswith('  ') else ''}- {text}"
