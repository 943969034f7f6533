"""What every way to combine rules does: it scores, prints, explains and writes SQL."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict, is_dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from rulekit.errors import InputError
from rulekit.evaluation.uncertainty import Bounds
from rulekit.presentation.document import ReportTable
from rulekit.presentation.latex import latex_paragraphs, latex_table, latex_text
from rulekit.presentation.wording import counted, listed, markdown_row, markdown_text
from rulekit.rules.numbers import number
from rulekit.rules.phrases import (
    base_text,
    filled_text,
    legend,
    mean_text,
    measure_texts,
    measures_text,
    premise_text,
    rates_text,
    vote_text,
)
from rulekit.rules.quoting import quoted
from rulekit.rules.rule import Rule
from rulekit.rules.rule_base import RuleBase
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import Term

if TYPE_CHECKING:
    import pandas as pd

PAGE_WIDTH = 100
# Characters of a small font in a line of an article.
LATEX_WIDTH = 58


class Votes(NamedTuple):
    """What `Combination.vote` finds for some rows."""

    scores: np.ndarray  # rows by outcomes
    top_degree: np.ndarray  # of any rule, before the fallback: 0 where none fired


class Account(NamedTuple):
    """Why one row got its answer. Rules are given by their positions, from 0."""

    summary: str
    # The degree of each rule that acted.
    degrees: dict[int, float]
    # The name of the fallback, if that decided.
    fallback: str | None = None
    # For some rules, entries that replace those of `Combination.role` on this row.
    roles: dict[int, dict[str, Any]] | None = None


class SqlAnswer(NamedTuple):
    """A combination's answer in SQL. With `decided`, its prediction has applied the threshold."""

    prediction: Term
    probabilities: Sequence[Term] = ()
    decided: bool = False


class Lookup(NamedTuple):
    """A scorecard's table from a total to an answer, as text.

    `flagged` marks the rows of the table in which the positive class is predicted.
    """

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    flagged: Sequence[bool] = ()

    def sideways(self) -> Iterator[str]:
        """The table transposed, with its headers on the left, and wrapped to the page's width."""
        margin = max(map(len, self.headers))
        for strip in self._strips(PAGE_WIDTH):
            padded = [[cell.rjust(_width(row)) for cell in row] for row in strip]
            lines = zip((header.ljust(margin) for header in self.headers), *padded, strict=True)
            yield from (*map("".join, lines), "")

    def markdown(self) -> Iterator[str]:
        yield from (markdown_row(self.headers), "|" + " ---: |" * len(self.headers))
        yield from (*map(markdown_row, self.rows), "")

    def latex(self) -> Iterator[str]:
        """Sideways, in strips that fit a page."""
        for strip in self._strips(LATEX_WIDTH):
            headers, *rows = zip(self.headers, *strip, strict=True)
            yield latex_table(ReportTable(headers, rows))

    def _strips(self, width: int) -> list[list[Sequence[str]]]:
        """The rows in groups, each of which fits within `width` characters when transposed."""
        strips: list[list[Sequence[str]]] = []
        room = width - max(map(len, self.headers))
        for row in self.rows:
            if not strips or sum(map(_width, [*strips[-1], row])) > room:
                strips.append([])
            strips[-1].append(row)
        return strips


def _width(row: Sequence[str]) -> int:
    return max(map(len, row)) + 2


class Combination(ABC):
    """A way to get an answer from some rules, and to print, explain and export it.

    The abstract methods come first, and most of the rest print the rules in each format. A
    combination that has learnt parameters is a frozen dataclass, whose fields are what a model file
    stores.
    """

    # Whether a rule acts only on the rows that no earlier one took.
    ordered: ClassVar[bool] = False
    # The word before a rule's number of rows, as in "covers 12 rows".
    verb: ClassVar[str] = "covers"
    # Whether an explanation prints every rule that acted, however slight.
    explains_all: ClassVar[bool] = False

    @abstractmethod
    def vote(self, rules: RuleBase, matrix: np.ndarray) -> Votes:
        """The scores of the rows of an encoded matrix."""

    @abstractmethod
    def choose(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        """For each row, the position of its class, or its predicted number."""

    @abstractmethod
    def probabilities(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        """Rows by classes. The largest of a row is that of the class that `choose` gives."""

    @abstractmethod
    def explain(self, rules: RuleBase, row: np.ndarray) -> Account:
        """Why a row gets its answer. `row` is an encoded matrix of one row."""

    @abstractmethod
    def sql(self, rules: RuleBase, query: Query) -> SqlAnswer:
        """`vote`, `choose` and `probabilities` in SQL. It adds its steps to the query."""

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

    @abstractmethod
    def conclusion(self, rule: Rule, rules: RuleBase) -> str:
        """What follows THEN."""

    def vote_with_bounds(self, rules: RuleBase, matrix: np.ndarray) -> tuple[Votes, Bounds | None]:
        """`vote` and, in the same pass, bounds on each class's support.

        The bounds are None unless the combination can tell ignorance from a tie.
        """
        return self.vote(rules, matrix), None

    def interval(
        self, rules: RuleBase, predictions: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper ends of a prediction interval for each predicted number."""
        raise InputError(
            "this model has no intervals; they come with a scorecard for a number, so fit one."
        )

    def directions(self, rules: RuleBase) -> list[str]:
        """How to get a row's answer, in sentences for a reader of the model's page."""
        return self.closing(rules)

    def lookup(self, rules: RuleBase) -> Lookup | None:
        """The table that `directions` speak of, if any."""
        return None

    def outcome(self, rule: Rule, rules: RuleBase) -> str | None:
        """The class or fuzzy set that the rule speaks for."""
        return rules.outcomes[rule.leading_outcome]

    def quoted_classes(self, rule: Rule, rules: RuleBase) -> list[int]:
        """The classes whose rates are printed beside the rule."""
        return [rule.leading_outcome]

    def role(self, rule: Rule, rules: RuleBase, degree: float) -> dict[str, Any]:
        """What a rule that acted did, for an explanation. The entry "role" says it in words."""
        outcome = self.outcome(rule, rules)
        shares = dict(zip(rules.outcomes, rule.consequent, strict=False))
        largest = sorted((c for c in shares if shares[c] >= 0.005), key=lambda c: -shares[c])
        if len(largest) > 1:
            backed = listed((f"{quoted(c)} ({shares[c]:.0%})" for c in largest), 5)
        else:
            backed = quoted(outcome or "")
        return {
            "class": outcome,
            "shares": shares,
            "degree": degree,
            "weight": rule.weight,
            "vote": degree * rule.weight,
            "role": f"for {backed}: {vote_text(degree, rule.weight)}",
        }

    def words(self, rule: Rule, rules: RuleBase) -> tuple[str, str]:
        """What follows IF, which is empty if the rule always holds, and what follows THEN."""
        return premise_text(rule, rules), self.conclusion(rule, rules)

    def rule_text(self, rule: Rule, rules: RuleBase) -> str:
        premise, conclusion = self.words(rule, rules)
        return f"IF {premise} THEN {conclusion}" if premise else f"ALWAYS {conclusion}"

    def heading(self, rules: RuleBase) -> list[str]:
        """The lines above the first rule."""
        lines = [base_text(rules)]
        if rules.decision.threshold is not None:
            names = quoted(rules.target), quoted(str(rules.decision.positive))
            lines.append(rules.decision.sentence(*names))
        if rules.share_factors:
            pairs = zip(rules.outcomes, rules.share_factors, strict=True)
            factors = ", ".join(f"{quoted(name)} by {number(factor)}" for name, factor in pairs)
            lines.append(
                f"The rules come from resampled rows. For true probabilities, multiply that of "
                f"{factors}, and divide by the sum."
            )
        lines.append(rules.calibration_sentence)
        if rules.numbers:
            shown = counted(len(rules), "rule")
            lines.append(f"Only the {shown} with most rows: predictions need the others too.")
        return list(filter(None, lines))

    def rates(self, rule: Rule, rules: RuleBase) -> str:
        """The class shares or the mean of the rule's rows, in words.

        Of three or more classes, the commonest is added if it is not the rule's.
        """
        if (covers := rule.covers) is None:
            return ""
        classes = self.quoted_classes(rule, rules) if rules.priors else []
        if len(covers.shares) > 2 and max(covers.shares) > max(covers.shares[k] for k in classes):
            classes.append(covers.shares.index(max(covers.shares)))
        return "; ".join(
            filter(None, [rates_text(covers, rules, classes), filled_text(covers, rules)])
        )

    def figures(self, rule: Rule, rules: RuleBase) -> str:
        """What is printed in brackets below a rule: its rows, their rates, and its measures."""
        parts = [measures_text(rule)]
        if rule.covers:
            rows = f"{self.verb} {counted(rule.covers.rows, 'row')}"
            parts.insert(0, f"{rows}: {self.rates(rule, rules)}" if rule.covers.rows else rows)
        return "; ".join(filter(None, parts))

    def text(self, rules: RuleBase) -> Iterator[str]:
        """First the rules to read, then all that it takes to apply them by hand."""
        yield from self.heading(rules)
        width = len(str(max(rules.numbers or [len(rules)])))
        for position, rule in rules.numbered:
            yield f"{position:>{width}}. {self.rule_text(rule, rules)}"
            if figures := self.figures(rule, rules):
                yield f"{'':{width + 4}}({figures})"
        yield from self.closing(rules)
        yield from self.legend_text(rules)

    def legend_text(self, rules: RuleBase) -> Iterator[str]:
        for title, lines in legend(rules, self.arithmetic(rules)).items():
            yield from ("", f"{title}:", *(f"  {line}" for line in lines))

    def markdown(self, rules: RuleBase) -> Iterator[str]:
        for line in self.heading(rules):
            yield from (markdown_text(line, starts_line=True), "")
        measures = list(dict.fromkeys(name for rule in rules for name in measure_texts(rule)))
        covered = ["Rows", "Among them"] if rules.base else []
        if rules:
            yield markdown_row(["Rule", "IF", "THEN", *covered, *measures])
            yield f"| ---: | --- | --- |{' ---: |' * len(covered + measures)}"
            for position, rule in rules.numbered:
                premise, conclusion = self.words(rule, rules)
                row = [str(position), premise or "always", conclusion]
                if rule.covers:
                    row += [f"{rule.covers.rows:,}", self.rates(rule, rules)]
                texts = measure_texts(rule)
                yield markdown_row([*row, *(texts.get(name, "") for name in measures)])
            yield ""
        yield from self.closing_markdown(rules)
        yield from self.legend_markdown(rules)

    def latex(self, rules: RuleBase) -> Iterator[str]:
        """The rules as LaTeX lists which, unlike a table, can run over several pages."""
        yield from latex_paragraphs(self.heading(rules))
        items = []
        for position, rule in rules.numbered:
            words = latex_text(self.rule_text(rule, rules))
            words = re.sub(r"\b(IF|AND|OR|THEN|ALWAYS)\b", r"\\textbf{\1}", words)
            figures = latex_text(self.figures(rule, rules))
            small = rf" {{\small({figures})}}" if figures else ""
            items.append(rf"\item[$R_{{{position}}}$] {words}{small}")
        yield from _latex_list(items)
        if table := self.lookup(rules):
            yield from table.latex()
        yield from latex_paragraphs(self.directions(rules))
        for title, lines in legend(rules, self.arithmetic(rules)).items():
            yield rf"\noindent\textbf{{{latex_text(title)}}}"
            yield from _latex_list([_latex_item(line) for line in lines])

    def frame(self, rules: RuleBase) -> "pd.DataFrame":
        import pandas as pd

        records = []
        for _, rule in rules.numbered:
            record: dict[str, object] = {
                "if": premise_text(rule, rules) or "always",
                "then": self.conclusion(rule, rules),
            }
            if covers := rule.covers:
                names = (f"share_{name}" for name in rules.outcomes)
                rates = zip(names, covers.shares, strict=False)
                record["rows"] = covers.rows
                record |= dict(rates) if rules.priors else {"mean": covers.mean}
            if rule.rough_kind:
                record["kind"] = rule.rough_kind
            records.append(record | rule.measures)
        index = pd.Index([number for number, _ in rules.numbered], name="rule")
        return pd.DataFrame(records, index, columns=None if records else ["if", "then"])

    def html(self, rules: RuleBase) -> str:
        return self.frame(rules).to_html(max_rows=60, na_rep="", float_format=mean_text)

    def json_content(self, rules: RuleBase) -> dict[str, Any]:
        """What a `fitted` combination adds to the rules' JSON."""
        return {"combination": asdict(self)} if is_dataclass(self) else {}

    def closing_markdown(self, rules: RuleBase) -> Iterator[str]:
        return map(markdown_text, self.closing(rules))

    def legend_markdown(self, rules: RuleBase) -> Iterator[str]:
        for title, lines in legend(rules, self.arithmetic(rules)).items():
            yield from ("", f"**{title}**", "")
            for line in lines:
                indent = "  " if line.startswith("  ") else ""
                yield f"{indent}- {markdown_text(line, starts_line=True)}"


def _latex_list(items: list[str]) -> list[str]:
    return [r"\begin{itemize}\raggedright", *items, r"\end{itemize}", ""] if items else []


def _latex_item(legend_line: str) -> str:
    """An indented line belongs to the one above, and gets a dash in place of a bullet."""
    item = r"\item[--]" if legend_line.startswith("  ") else r"\item"
    return f"{item} {latex_text(legend_line.strip())}"
