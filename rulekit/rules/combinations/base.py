"""What every way to combine rules does: it scores, prints, explains and writes SQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rulekit.rules.legend import legend
from rulekit.rules.phrases import measure_text, premise_text
from rulekit.rules.rule import Rule
from rulekit.rules.rule_base import RuleBase
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import Term
from rulekit.wording import markdown_row, markdown_text


class Votes(NamedTuple):
    scores: np.ndarray  # rows by outcomes
    top_degree: np.ndarray  # of any rule, before the fallback: 0 where none fired


class Account(NamedTuple):
    """Why a row got its answer. `degrees` has those of the rules that acted, by their places."""

    summary: str
    degrees: dict[int, float]
    fallback: str | None = None


class Combination(ABC):
    @abstractmethod
    def vote(self, rules: RuleBase, matrix: np.ndarray) -> Votes:
        """The scores of the rows of an encoded matrix."""

    @abstractmethod
    def choose(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        """Each row's position among the classes, or its number."""

    @abstractmethod
    def probabilities(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        """Rows by classes. The largest of a row is that of the class that `choose` gives."""

    @abstractmethod
    def explain(self, rules: RuleBase, row: np.ndarray) -> Account:
        """`row` is a matrix of one row."""

    @abstractmethod
    def sql(self, rules: RuleBase, query: Query) -> Term:
        """Adds its steps to the query, and gives the prediction."""

    @abstractmethod
    def check(self, rules: RuleBase) -> None:
        """Raises ValueError if it can't be applied to these rules from a file."""

    @abstractmethod
    def default(self, rules: RuleBase) -> str | float:
        """The answer where no rule acts."""

    @abstractmethod
    def closing(self, rules: RuleBase) -> list[str]:
        """The lines below the last rule."""

    @abstractmethod
    def arithmetic(self, rules: RuleBase) -> dict[str, list[str]]:
        """The legend's sections on how to apply the rules by hand, by their titles."""

    def outcome_text(self, rule: Rule, rules: RuleBase) -> str:
        return rules.outcomes[rule.leading_outcome]

    def rule_text(self, rule: Rule, rules: RuleBase) -> str:
        conclusion = f"{rules.target} is {self.outcome_text(rule, rules)}"
        premise = premise_text(rule, rules)
        return f"IF {premise} THEN {conclusion}" if premise else f"ALWAYS {conclusion}"

    def text(self, rules: RuleBase) -> Iterator[str]:
        """First the rules to read, then all that it takes to apply them by hand."""
        width = len(str(len(rules)))
        for position, rule in enumerate(rules, 1):
            yield f"{position:>{width}}. {self.rule_text(rule, rules)}"
            if figures := [f"{name} {measure_text(x)}" for name, x in rule.measures.items()]:
                yield f"{'':{width + 4}}({', '.join(figures)})"
        yield from self.closing(rules)
        for title, lines in legend(rules, self.arithmetic(rules)).items():
            yield from ("", f"{title}:", *(f"  {line}" for line in lines))

    def markdown(self, rules: RuleBase) -> Iterator[str]:
        measures = list(dict.fromkeys(name for rule in rules for name in rule.measures))
        if rules:
            yield markdown_row(["Rule", "IF", f"THEN {rules.target} is", *measures])
            yield f"| ---: | --- | --- |{' ---: |' * len(measures)}"
            for position, rule in enumerate(rules, 1):
                words = premise_text(rule, rules) or "always", self.outcome_text(rule, rules)
                own = {name: measure_text(value) for name, value in rule.measures.items()}
                yield markdown_row([str(position), *words, *(own.get(m, "") for m in measures)])
            yield ""
        yield from map(markdown_text, self.closing(rules))
        for title, lines in legend(rules, self.arithmetic(rules)).items():
            yield from ("", f"**{title}**", "")
            for line in lines:
                yield f"{'  ' * line.startswith('  ')}- {markdown_text(line, starts_line=True)}"
