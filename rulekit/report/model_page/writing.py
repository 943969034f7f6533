"""A model's page."""

from collections.abc import Callable, Sequence
from pathlib import Path

from rulekit.evaluation.scores import all_scores
from rulekit.report.model_page.blocks import BandView, block_views, rated_class
from rulekit.report.model_page.calculator import calculator
from rulekit.report.model_page.charts import charts_of
from rulekit.report.model_page.constraints import Constraints
from rulekit.report.model_page.findings import findings
from rulekit.report.model_page.judging import Judged
from rulekit.report.model_page.lines import Line
from rulekit.report.model_page.memberships import membership_charts
from rulekit.report.model_page.refits import FOLDS
from rulekit.report.model_page.rendering import Page, render
from rulekit.report.validation.page import model_view
from rulekit.rules import RuleSet
from rulekit.rules.card.model import card_of
from rulekit.rules.legend import legend
from rulekit.rules.phrases import mean_text, percent

# The shares of the fits in which a line must come back to be called steady, or fairly so.
STEADY, FAIRLY_STEADY = 0.75, 0.4
MOST_CLASSES_SHOWN = 6


class ModelPage(Page):
    """`html` is the page, and `scores` its held-out figures under the names of a run's metrics."""

    def __init__(self, judged: Judged) -> None:
        model = judged.model
        self.html = _page_text(judged)
        scores = all_scores(judged.held, model.file.decision, model.positive)
        self.scores = {name: float(value) for name, value in scores.items()}


def _page_text(judged: Judged) -> str:
    model, stability = judged.model, judged.stability
    rules, labels, card = model.rules, _classes_shown(judged), card_of(model.rules)
    blocks = block_views(card, rules, judged.table) if card else []
    rated = rated_class(card, rules) if card else None
    counts = zip(stability.subjects, stability.returns.tolist(), strict=True) if stability else ()
    return render(
        "page.html",
        file=model.file,
        rules=rules,
        table=Path(judged.table.source).name,
        lines=judged.lines,
        is_card=card is not None,
        blocks=blocks,
        rated=None if rated is None else rules.outcomes[rated],
        calculator=calculator(card, rules) if card and rules else None,
        memberships=membership_charts(rules, judged.table),
        shows_all=bool(card) or sum(bool(line.number) for line in judged.lines) == len(rules),
        constraints=list(Constraints(model).sentences()),
        basis=judged.basis,
        over_time=judged.over_time,
        validated=(found := judged.validation)
        and model_view(found, found["models"][0], draws_performance=False),
        findings=findings(judged.held, labels, rules.decision),
        charts=charts_of(judged.held, labels, rules.decision),
        stability=stability,
        figure=percent if rules.priors else mean_text,
        place=_scale([*judged.lines, *(band for own in blocks for band in own.bands)], rules),
        directions=rules.combination.directions(rules),
        lookup=rules.combination.lookup(rules),
        legend={} if card else legend(rules, rules.combination.arithmetic(rules)),
        returns=[(*words, n, _steadiness(n / stability.fits)) for words, n in counts if stability],
        folds=FOLDS,
    )


def _classes_shown(judged: Judged) -> list[str]:
    if (positive := judged.model.positive) is not None:
        return [positive]
    shares = dict(zip(judged.model.file.classes, judged.model.class_shares, strict=True))
    return sorted(shares, key=lambda name: -shares[name])[:MOST_CLASSES_SHOWN]


def _steadiness(share: float) -> str:
    return "steady" if share >= STEADY else "fairly steady" if share >= FAIRLY_STEADY else "shaky"


def _scale(lines: Sequence[Line | BandView], rules: RuleSet) -> Callable[[float], float]:
    """From a rate or a mean to its place across a bar, in percent."""
    measured = [(line.estimate, line.base) for line in lines if line.estimate]
    ends = [end for own, base in measured for end in (own.low, own.high, base)] or [0.0]
    low, high = 0 if rules.priors else min(ends), max(ends)
    return lambda value: round(1 + 98 * (value - low) / (high - low or 1), 2)
