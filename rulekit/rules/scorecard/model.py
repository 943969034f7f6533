"""A scorecard as a rule model: it matches, prints, explains and writes SQL.

To the rest of rulekit a block is one rule, and each of its bands a condition.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from rulekit.errors import InputError
from rulekit.evaluation.decision import Decision
from rulekit.presentation.document import ReportTable
from rulekit.presentation.latex import latex_paragraphs, latex_table
from rulekit.presentation.wording import counted, markdown_text
from rulekit.rules.combinations.base import Account, Combination, Lookup, SqlAnswer, Votes
from rulekit.rules.features import Feature
from rulekit.rules.numbers import are_shares, number, significant
from rulekit.rules.phrases import category_positions
from rulekit.rules.quoting import quoted
from rulekit.rules.rule import Covers, Reasoning, Rule
from rulekit.rules.rule_base import RuleBase
from rulekit.rules.rule_set import RuleSet
from rulekit.rules.scorecard import printing
from rulekit.rules.scorecard.blocks import Block, ExtraLine, LookUps, cells_of
from rulekit.rules.scorecard.scales import Amount, ClassWeights, Risks, Score, for_each
from rulekit.rules.sql.query import Query
from rulekit.rules.sql.terms import Term, case, every, total

if TYPE_CHECKING:
    import pandas as pd

_LARGEST = 1e200


@dataclass(frozen=True, kw_only=True)
class CardRule(Rule):
    """A look-up as a rule. Its consequent lists the points, band by band."""

    look_up: Block | ExtraLine


@dataclass(frozen=True)
class Scorecard(Combination):
    """The combination that adds up the points of its look-ups, and reads the total on its scale."""

    look_ups: LookUps
    scale: Risks | Score | ClassWeights | Amount

    explains_all = True

    def rule_set(
        self,
        target: str,
        classes: tuple[str, ...],
        priors: tuple[float, ...],
        features: tuple[Feature, ...],
        base: Covers | None,
        decision: Decision | None = None,
    ) -> RuleSet:
        """The whole model. `base` describes all training rows."""
        rules = tuple(self._rule(look_up, base) for look_up in self.look_ups)
        return RuleSet(
            target=target,
            outcomes=classes,
            priors=priors,
            features=features,
            rules=rules,
            reasoning=Reasoning(combination="blocks"),
            fitted=self,
            base=base,
            decision=decision or Decision(),
        )

    def _rule(self, look_up: Block | ExtraLine, base: Covers | None) -> CardRule:
        if isinstance(look_up, Block):
            premise = tuple((condition,) for condition in look_up.conditions())
            points = tuple(look_up.points.ravel().tolist())
            return CardRule(premise, points, covers=base, look_up=look_up)
        both = tuple(b.conditions()[place] for b, place in self.look_ups.joined_bands(look_up))
        figures = look_up.figures
        covers = Covers(figures.rows, figures.shares, figures.mean) if base and figures else None
        return CardRule((both,), look_up.points, covers=covers, look_up=look_up)

    @property
    def starts(self) -> Sequence[float]:
        """The totals before any points."""
        if isinstance(self.scale, ClassWeights):
            return self.scale.start
        return (self.scale.start if isinstance(self.scale, Score) else 0,)

    def vote(self, rules: RuleBase, matrix: np.ndarray) -> Votes:
        cells = cells_of(matrix, rules.features)
        totals = self.look_ups.totals(cells, len(matrix), len(self.starts)) + self.starts
        return Votes(totals, np.ones(len(matrix)))

    def choose(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        return self.scale.choose(rules, votes.scores)

    def probabilities(self, rules: RuleBase, votes: Votes) -> np.ndarray:
        return self.scale.probabilities(rules, votes.scores)

    def interval(
        self, rules: RuleBase, predictions: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(self.scale, Amount) and self.scale.residuals:
            rows = rules.base.rows if rules.base else 0
            if rows and level > (highest := self.scale.residuals.highest_level(rows)):
                raise InputError(
                    f"the interval can't be {level:g}; with {counted(rows, 'training row')}, "
                    f"the highest level is {highest:g}."
                )
            return self.scale.interval(predictions, level)
        return super().interval(rules, predictions, level)

    def default(self, rules: RuleBase) -> str | float:
        totals = np.array([self.starts], dtype=float)
        if rules.priors:
            return rules.outcomes[self.scale.decided(rules, totals)[0]]
        return float(self.scale.choose(rules, totals)[0])

    def explain(self, rules: RuleBase, row: np.ndarray) -> Account:
        cells = cells_of(row, rules.features)
        roles = {}
        pairs = zip(self.look_ups, self.look_ups.points(cells), strict=True)
        for place, (look_up, points_by_row) in enumerate(pairs):
            if isinstance(look_up, Block):
                column, band = look_up.column, _band_of(look_up, *cells[look_up.column])
                text = f"{quoted(column)} is {band}"
            elif self.look_ups.holds(look_up, cells)[0]:
                column = None
                band = text = self.look_ups.line_words(look_up)
            else:
                continue
            points = points_by_row[0].tolist()
            by_class = dict(zip(rules.outcomes, points, strict=False))
            roles[place] = {
                "column": column,
                "band": band,
                "points": by_class if len(points) > 1 else points[0],
                "vote": max(points, key=abs),
                "role": f"which gives {self.points_text(points, rules)}",
                "text": text,
            }
        summary = self.scale.summary(rules, self.vote(rules, row).scores[0])
        return Account(summary, dict.fromkeys(roles, 1.0), roles=roles)

    def role(self, rule: Rule, rules: RuleBase, degree: float) -> dict[str, Any]:
        return {"class": None, "degree": degree}

    def points_text(self, points: Sequence[float], rules: RuleBase) -> str:
        if len(points) == 1:
            return number(significant(points[0], 6))
        return for_each(points, [k for k, given in enumerate(points) if given], rules) or "0"

    def sql(self, rules: RuleBase, query: Query) -> SqlAnswer:
        sums = [total(self._sql_terms(rules, query, k)) for k in range(len(self.starts))]
        totals = query.step("total", sums) if len(sums) > 1 else [query.value("total", sums[0])]
        return self.scale.sql(rules, query, totals)

    def sql_points(self, look_up: Block | ExtraLine, rules: RuleBase, query: Query, k: int) -> Term:
        """One look-up's points toward the total at `k`."""
        features, columns = rules.features_by_name, query.columns
        if isinstance(look_up, Block):
            return look_up.sql_points(columns[look_up.column], features[look_up.column], k)
        both = (
            block.sql_place(columns[block.column], features[block.column]).equals(place)
            for block, place in self.look_ups.joined_bands(look_up)
        )
        return case((every(both), look_up.points[k]), otherwise=0)

    def _sql_terms(self, rules: RuleBase, query: Query, k: int) -> Iterator[Term | float]:
        if self.starts[k]:
            yield self.starts[k]
        for look_up in self.look_ups:
            if np.atleast_2d(look_up.points)[:, k].any():
                yield self.sql_points(look_up, rules, query, k)

    def check(self, rules: RuleBase) -> None:
        self.scale.check(rules)
        blocks = self.look_ups.blocks
        if len({block.column for block in blocks}) < len(blocks):
            raise ValueError("a column has two blocks")
        for block in blocks:
            if block.column not in rules.features_by_name or (block.knots and rules.priors):
                raise ValueError(f"the block of {block.column!r} does not suit the model")
            block.check(rules.features_by_name[block.column])
            if len(block.mean_points) != len(self.starts):
                raise ValueError("each block needs its mean points for each total")
        for line in printing.lines_of(self.look_ups, rules):
            if len(line.points) != len(self.starts) or max(map(abs, line.points)) > _LARGEST:
                raise ValueError("each band needs points for each total")
            if (figures := line.figures) and not (
                len(figures.shares) == len(rules.priors)
                and are_shares(figures.portion, *figures.shares)
                and (rules.priors or figures.mean is not None or not figures.portion)
            ):
                raise ValueError("the rows of a band do not suit the model")

    def outcome(self, rule: Rule, rules: RuleBase) -> None:
        return None

    def quoted_classes(self, rule: Rule, rules: RuleBase) -> list[int]:
        return self.scale.rated_classes(rules)

    def words(self, rule: Rule, rules: RuleBase) -> tuple[str, str]:
        assert isinstance(rule, CardRule)
        look_up = rule.look_up
        subject = (
            quoted(look_up.column)
            if isinstance(look_up, Block)
            else self.look_ups.line_words(look_up)
        )
        return subject, self.conclusion(rule, rules)

    def conclusion(self, rule: Rule, rules: RuleBase) -> str:
        assert isinstance(rule, CardRule)
        if isinstance(look_up := rule.look_up, ExtraLine):
            return self.points_text(look_up.points, rules)
        return "; ".join(
            f"{look_up.words(place)}: {self.points_text(band.points, rules)}"
            for place, band in enumerate(look_up.bands)
        )

    def rule_text(self, rule: Rule, rules: RuleBase) -> str:
        return ": ".join(self.words(rule, rules))

    def opening(self, rules: RuleBase) -> str:
        if not rules:
            empty = "No column tells enough, so the card is empty and every row gets one answer."
            return f"{empty} {self.scale.opening(rules)}" if len(self.starts) > 1 else empty
        extra = ", and of each extra line that holds" if self.look_ups.extra_lines else ""
        return f"Add up the points of one band in each column{extra}. {self.scale.opening(rules)}"

    def heading(self, rules: RuleBase) -> list[str]:
        return [*super().heading(rules), self.opening(rules)]

    def directions(self, rules: RuleBase) -> list[str]:
        return [self.opening(rules), *self._verdict(rules)]

    def lookup(self, rules: RuleBase) -> Lookup | None:
        return self.scale.lookup(rules, self.look_ups.reach()) if rules or rules.priors else None

    def _verdict(self, rules: RuleBase) -> list[str]:
        blocks = self.look_ups.blocks
        return [
            *self.scale.verdict(rules),
            *printing.notes(blocks),
            *(f"Categories are numbers in {line}." for line in category_positions(rules)),
            *printing.cautions(blocks, self.scale),
        ]

    def closing(self, rules: RuleBase) -> list[str]:
        table = self.lookup(rules)
        return [*(table.sideways() if table else []), *self._verdict(rules)]

    def arithmetic(self, rules: RuleBase) -> dict[str, list[str]]:
        return {}

    def grid(self, rules: RuleBase) -> list[list[str]]:
        """The printed table: a header, and a row of cells for each band."""
        return printing.grid(printing.lines_of(self.look_ups, rules), self.scale, rules)

    def text(self, rules: RuleBase) -> Iterator[str]:
        yield from (*self.heading(rules), "")
        if rules:
            yield from (*printing.as_text(self.grid(rules)), "")
        yield from self.closing(rules)

    def markdown(self, rules: RuleBase) -> Iterator[str]:
        for line in self.heading(rules):
            yield from (markdown_text(line, starts_line=True), "")
        if rules:
            yield from (*printing.as_markdown(self.grid(rules)), "")
        if table := self.lookup(rules):
            yield from table.markdown()
        yield from map(markdown_text, self._verdict(rules))

    def latex(self, rules: RuleBase) -> Iterator[str]:
        yield from latex_paragraphs(self.heading(rules))
        if rules:
            headers, *rows = self.grid(rules)
            yield latex_table(ReportTable(headers, rows, names=2))
        if table := self.lookup(rules):
            yield from table.latex()
        yield from latex_paragraphs(self._verdict(rules))

    def html(self, rules: RuleBase) -> str:
        import pandas as pd

        header, *rows = self.grid(rules)
        return pd.DataFrame(rows, columns=header).to_html(index=False) if rules else ""

    def frame(self, rules: RuleBase) -> "pd.DataFrame":
        import pandas as pd

        lines = printing.lines_of(self.look_ups, rules)
        records = [printing.frame_record(line, self.scale, rules) for line in lines]
        columns = None if records else ["rule", "column", "band", "points"]
        return pd.DataFrame(records, columns=columns).set_index("rule")

    def json_content(self, rules: RuleBase) -> dict[str, Any]:
        return printing.json_content(self.look_ups, rules) | {"combination": asdict(self.scale)}


def card_of(rules: RuleSet) -> Scorecard | None:
    """The scorecard that these rules are; None for any other kind of model."""
    return rules.fitted if isinstance(rules.fitted, Scorecard) else None


def _band_of(block: Block, values: np.ndarray, feature: Feature) -> str:
    """The words for one row's band, or for the two knots that it lies between."""
    if block.knots and block.knots[0] < values[0] < block.knots[-1]:
        above = int(np.searchsorted(block.knots, values[0]))
        return f"between {number(block.knots[above - 1])} and {number(block.knots[above])}"
    place = int(block.locate(values, feature)[0])
    return block.words(place) if place >= 0 else "in no band"
