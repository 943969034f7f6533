"""A model's page."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rulekit.evaluation import curves
from rulekit.evaluation.decision import SLACK, Decision
from rulekit.evaluation.predictions import Predictions
from rulekit.evaluation.scores import all_scores, auc, label_scores, regression_scores
from rulekit.model.page.charts import charts_of, membership_charts
from rulekit.model.page.figures import FOLDS, Judged
from rulekit.model.page.rules import BandView, Constraints, Line, block_views, rated_class
from rulekit.model.validation.page import model_view
from rulekit.presentation.html import Page, render
from rulekit.rules import RuleSet
from rulekit.rules.features import UNSEEN, Feature
from rulekit.rules.phrases import legend, mean_text, percent
from rulekit.rules.quoting import quoted
from rulekit.rules.scorecard.blocks import Block
from rulekit.rules.scorecard.model import Scorecard, card_of
from rulekit.rules.scorecard.reasons import baseline, sentences

# The card as data for the page's calculator, whose script is the only one that may run.


REASONS = 4


class Calculator(NamedTuple):
    card: dict[str, Any]
    script: str
    script_hash: str


def calculator(card: Scorecard, rules: RuleSet) -> Calculator:
    script = (resources.files("rulekit.presentation") / "templates/calculator.js").read_text(
        "utf-8"
    )
    columns = [block.column for block in card.look_ups.blocks]
    content = {
        "blocks": [
            _block(block, rules.features_by_name[block.column], card.scale.worse)
            for block in card.look_ups.blocks
        ],
        "lines": [
            {
                "words": card.look_ups.line_words(line),
                "bands": [(columns.index(name), band) for name, band in line.bands],
                "points": line.points,
            }
            for line in card.look_ups.extra_lines
        ],
        "starts": list(card.starts),
        "scale": {name: own for name, own in asdict(card.scale).items() if name != "residuals"},
        "worse": card.scale.worse,
        "reasons": REASONS,
        "target": rules.target,
        "classes": rules.outcomes,
        "priors": rules.priors,
        "shown": card.scale.rated_classes(rules),
        "positive": rules.decision.positive,
        "threshold": rules.decision.threshold and rules.decision.threshold - SLACK,
    }
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Calculator(content, script, f"sha256-{digest}")


def _block(block: Block, feature: Feature, worse: int) -> dict[str, Any]:
    """A choice for each range or category and for an empty cell or, for a curve, a number."""
    single = block.by_category(feature)
    texts, situations = sentences(single), single.situations
    filled = [place for place, band in enumerate(block.bands) if not band.only_empty]
    commonest = max(filled, key=lambda n: getattr(block.bands[n].figures, "rows", 0), default=0)
    places = [] if block.knots else filled
    if feature.categories:
        codes = [feature.codes[name] for band in single.bands for name in band.categories]
        codes += [] if block.yes_or_no else [int(UNSEEN)]
        places = block.locate(np.array(codes, dtype=float), feature).tolist()
    choices = [
        {"words": situations.words(n), "band": place, "reason": texts[n]}
        for n, place in enumerate(places)
    ]
    empty = next((place for place, band in enumerate(block.bands) if band.empty), -1)
    first = places.index(commonest) if commonest in places else 0
    return {
        "column": quoted(block.column),
        "choices": [*choices, {"words": "empty", "band": empty, "reason": texts[-1]}],
        "first": block.knots[commonest] if block.knots else first,
        "points": block.points.tolist(),
        "baseline": baseline(block, worse),
        "knots": block.knots,
        "stretches": texts if block.knots else [],
    }


# How good the held-out answers are, in sentences that need no statistics.


def findings(held: Predictions, labels: list[str], decision: Decision) -> list[str]:
    """`labels` are the classes to speak of: the positive one, or else the commonest."""
    if not held.classes:
        return _about_numbers(held)
    each = [_about_one_class(held, label) for label in labels]
    if len(labels) > 1:
        return [_about_classes(held), *each]
    found = [*each, *_about_cost(held, labels[0], decision), *_about_ranking(held, labels[0])]
    return found + [_about_classes(held)] * (decision.threshold is None)


def _about_numbers(held: Predictions) -> list[str]:
    scores, errors = regression_scores(held), np.abs(held.predicted - held.outcomes)
    mean = np.average(held.outcomes, weights=held.weights)
    unaided = np.average(np.abs(held.outcomes - mean), weights=held.weights)
    found = [
        f"Its prediction is off by {mean_text(scores['mae'])} on average, and by at most "
        f"{mean_text(curves.quantiles(errors, held, [0.9])[0])} in nine rows of ten.",
        f"Always guessing the mean would be off by {mean_text(unaided)} on average.",
    ]
    if np.isfinite(share := scores["r2"]):
        part = percent(share) if share > 0 else "none"
        found.append(f"It accounts for {part} of the variation between rows (R² {share:.2f}).")
    return found


def _about_classes(held: Predictions) -> str:
    sizes = np.bincount(held.outcomes, held.weights)
    return (
        f"It is right in {percent(label_scores(held)['accuracy'])} of the rows. Always answering "
        f"{quoted(held.classes[sizes.argmax()])} would be right in "
        f"{percent(sizes.max() / sizes.sum())}."
    )


def _about_one_class(held: Predictions, label: str) -> str:
    found, name = held.detection(label), quoted(label)
    if not found.present:
        return (
            f"None of these rows is {name}; it says so of {percent(found.flagged / found.total)}."
        )
    if not found.flagged:
        return f"It never answers {name}, and so misses all such rows."
    return (
        f"It answers {name} in {percent(found.flagged / found.total)} of the rows, and is right in "
        f"{percent(found.hits / found.flagged)} of those. That finds "
        f"{percent(found.hits / found.present)} of all rows that are {name}."
    )


def _about_ranking(held: Predictions, label: str) -> list[str]:
    if np.isnan(area := auc(held, label)):
        return []
    return [
        f"In the tenth of the rows that it ranks highest, {quoted(label)} is "
        f"{curves.lift(held, label):.1f} times as common as in all.",
        f"Of two rows, one {quoted(label)} and one not, it ranks the right one higher "
        f"{percent(area)} of the time (AUC {area:.3f}); a coin would in 50%.",
    ]


def _about_cost(held: Predictions, label: str, decision: Decision) -> list[str]:
    if not (ratio := decision.cost_ratio):
        return []
    found = held.detection(label)
    own, of_none, of_all = (100 * cost / found.total for cost in found.costs(ratio))
    return [
        f"With a miss at {ratio:.4g} and a false alarm at 1, it costs {own:.1f} for every "
        f"100 rows. Acting on no row would cost {of_none:.1f}, and on every row {of_all:.1f}."
    ]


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
