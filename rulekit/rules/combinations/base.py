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
from rulekit.rules.numbers import number, significant
from rulekit.rules.phrases import (
    base_text,
    filled_text,
    legend,
    mean_text,
    measure_texts,
    measures_text,
    premise_text,
    rates_text,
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
    scores: np.ndarray  # rows by outcomes
    top_degree: np.ndarray  # of any rule, before the fallback: 0 where none fired


class Account(NamedTuple):
    """Why a row got its answer. `degrees` has those of the rules that acted, by their places."""

    summary: str
    degrees: dict[int, float]
    fallback: str | None = None
    # What replaces parts of a rule's `role` on this row, by its place.
    roles: dict[int, dict[str, Any]] | None = None


class SqlAnswer(NamedTuple):
    """`decided` says that the prediction already follows the rules' `decision`."""

    prediction: Term
    probabilities: Sequence[Term] = ()
    decided: bool = False


class Lookup(NamedTuple):
    """A table from a total to an answer, as text. `flagged` marks the rows at which to act."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    flagged: Sequence[bool] = ()

    def sideways(self) -> Iterator[str]:
        """As text, with the headers on the left, in as many strips as it needs."""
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
    """One that has numbers of its own is a frozen dataclass, whose fields are its saved form."""

    # Whether a rule acts only on the rows that no earlier one took.
    ordered: ClassVar[bool] = False
    # What a rule does to the rows that stand beside it.
    verb: ClassVar[str] = "covers"
    # Whether an explanation prints every rule that acted, however slight.
    explains_all: ClassVar[bool] = False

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
    def sql(self, rules: RuleBase, query: Query) -> SqlAnswer:
        """Adds its steps to the query."""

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
        """In one pass. Only a combination that can tell ignorance from a tie has bounds."""
        return self.vote(rules, matrix), None

    def interval(
        self, rules: RuleBase, predictions: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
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
        """The classes whose rates stand beside the rule."""
        return [rule.leading_outcome]

    def role(self, rule: Rule, rules: RuleBase, degree: float) -> dict[str, Any]:
        """An acting rule's part in an explanation. `role` follows its number in the text."""
        shares = dict(zip(rules.outcomes, rule.consequent, strict=False))
        largest = sorted((c for c in shares if shares[c] >= 0.005), key=lambda c: -shares[c])
        backed = listed((f"{quoted(c)} ({shares[c]:.0%})" for c in largest), 5)
        backed = backed if len(largest) > 1 else quoted(self.outcome(rule, rules) or "")
        figures = {"degree": degree, "weight": rule.weight, "vote": degree * rule.weight}
        short = {name: number(significant(value, 3)) for name, value in figures.items()}
        role = "vote {vote} (degree {degree} x weight {weight})".format(**short)
        outcome = {"class": self.outcome(rule, rules), "shares": shares}
        return outcome | figures | {"role": f"for {backed}: {role}"}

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
        """What the rule's rows are like, with their commonest class if it is not the rule's."""
        if (covers := rule.covers) is None:
            return ""
        classes = self.quoted_classes(rule, rules) if rules.priors else []
        if len(covers.shares) > 2 and max(covers.shares) > max(covers.shares[k] for k in classes):
            classes.append(covers.shares.index(max(covers.shares)))
        return "; ".join(
            filter(None, [rates_text(covers, rules, classes), filled_text(covers, rules)])
        )

    def figures(self, rule: Rule, rules: RuleBase) -> str:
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
                row += [f"{rule.covers.rows:,}", self.rates(rule, rules)] if rule.covers else []
                texts = measure_texts(rule)
                yield markdown_row([*row, *(texts.get(name, "") for name in measures)])
            yield ""
        yield from self.closing_markdown(rules)
        yield from self.legend_markdown(rules)

    def latex(self, rules: RuleBase) -> Iterator[str]:
        """As lists, which can run over several pages."""
        yield from latex_paragraphs(self.heading(rules))
        items = []
        for position, rule in rules.numbered:
            words = latex_text(self.rule_text(rule, rules))
            words = re.sub(r"\b(IF|AND|OR|THEN|ALWAYS)\b", r"\\textbf{\1}", words)
            figures = latex_text(self.figures(rule, rules))
            small = rf" {{\small({figures})}}" if figures else ""
            items.append(rf"\item[$R_{{{position}}}$] {words}{small}")
        yield from _latex_list(items)
        table = self.lookup(rules)
        yield from table.latex() if table else ()
        yield from latex_paragraphs(self.directions(rules))
        for title, lines in legend(rules, self.arithmetic(rules)).items():
            yield rf"\noindent\textbf{{{latex_text(title)}}}"
            marks = (("[--]" * line.startswith("  "), latex_text(line.strip())) for line in lines)
            yield from _latex_list([rf"\item{mark} {text}" for mark, text in marks])

    def frame(self, rules: RuleBase) -> "pd.DataFrame":
        import pandas as pd

        records = []
        for _, rule in rules.numbered:
            words = premise_text(rule, rules) or "always", self.conclusion(rule, rules)
            record: dict[str, object] = dict(zip(("if", "then"), words, strict=True))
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
                yield f"{'  ' * line.startswith('  ')}- {markdown_text(line, starts_line=True)}"


def _latex_list(items: list[str]) -> list[str]:
    return [r"\begin{itemize}\raggedright", *items, r"\end{itemize}", ""] if items else []
