"""A model's page: its rules, a calculator for a scorecard, and how good and stable it is.

`figures.py` computes what it says. `page.html` lays out the rules, and the rest is a `Document`.
"""

import base64
import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from html import escape
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rulekit.data.atomic import atomic_write
from rulekit.evaluation import curves
from rulekit.evaluation.decision import SLACK, Decision
from rulekit.evaluation.predictions import Predictions
from rulekit.evaluation.scores import all_scores, auc, label_scores, regression_scores
from rulekit.model.page.charts import charts_of, membership_charts
from rulekit.model.page.figures import FOLDS, Judged
from rulekit.model.page.rules import BandView, Constraints, Line, block_views, rated_class
from rulekit.model.validation.page import FOOTER, figure_sections, verdict_parts
from rulekit.presentation.document import (
    Bullets,
    Callout,
    Document,
    Gallery,
    Note,
    Part,
    ReportTable,
    Section,
)
from rulekit.presentation.html import render
from rulekit.presentation.wording import counted
from rulekit.rules import RuleSet
from rulekit.rules.features import UNSEEN, Feature
from rulekit.rules.phrases import legend, mean_text, percent
from rulekit.rules.quoting import quoted
from rulekit.rules.scorecard.blocks import Block
from rulekit.rules.scorecard.model import Scorecard, card_of
from rulekit.rules.scorecard.reasons import baseline, sentences

# The shares of the fits in which a line must come back to be called steady, or fairly so.
STEADY, FAIRLY_STEADY = 0.75, 0.4
MOST_CLASSES_SHOWN = 6


class ModelPage:
    """`html` is the page, and `scores` its held-out figures under the names of a run's metrics."""

    def __init__(self, judged: Judged) -> None:
        model = judged.model
        self.html = _page_text(judged)
        scores = all_scores(judged.held, model.file.decision, model.positive)
        self.scores = {name: float(value) for name, value in scores.items()}

    def save(self, path: str | os.PathLike[str]) -> None:
        with atomic_write(path) as stream:
            stream.write(self.html)

    def _repr_html_(self) -> str:
        return f'<iframe width="100%" height="800" srcdoc="{escape(self.html)}"></iframe>'


def _page_text(judged: Judged) -> str:
    model, rules, file = judged.model, judged.model.rules, judged.model.file
    card = card_of(rules)
    blocks = block_views(card, rules, judged.table) if card else []
    bands = [band for block in blocks for band in block.bands]
    rated = rated_class(card, rules) if card else None
    calculator = _calculator(card, rules) if card and rules else None
    lookup = rules.combination.lookup(rules)
    # With one answer for each total, the template shows a strip in place of a table.
    totals = (
        ReportTable(lookup.headers, lookup.rows) if lookup and len(lookup.headers) > 2 else None
    )

    title = f"Predicting {quoted(file.target)}"
    size = counted(len(rules), "line" if card is None else "look-up")
    lead = (
        f"A model of {file.method} with {size}, learnt from {counted(file.training_rows, 'row')}."
    )
    return render(
        Document(title, [lead], list(_sections(judged)), footer=FOOTER),
        title,
        template="model/page/page.html",
        script_hash=calculator.script_hash if calculator else None,
        file=file,
        rules=rules,
        table=Path(judged.table.source).name,
        lines=judged.lines,
        is_card=card is not None,
        blocks=blocks,
        rated=None if rated is None else rules.outcomes[rated],
        calculator=calculator,
        shows_all=bool(card) or sum(bool(line.number) for line in judged.lines) == len(rules),
        constraints=list(Constraints(model).sentences()),
        directions=rules.combination.directions(rules),
        lookup=lookup,
        totals=totals,
        legend={} if card else legend(rules, rules.combination.arithmetic(rules)),
        stability=judged.stability,
        returns=list(_returns(judged)),
        folds=FOLDS,
        quoted=quoted,
        figure=percent if rules.priors else mean_text,
        place=_scale([*judged.lines, *bands], rules),
    )


def _sections(judged: Judged) -> Iterator[Section]:
    """The membership functions, the held-out figures, and the validation on any test rows."""
    rules, labels = judged.model.rules, _classes_shown(judged)
    if memberships := membership_charts(rules, judged.table):
        key = Note(
            "Each curve gives the degree, from 0 to 1, to which a value meets a condition. The "
            f"grey bars show where the rows of {Path(judged.table.source).name} lie."
        )
        gallery = Gallery(memberships, shows_titles=False)
        yield Section("What its words mean", [key, gallery], "memberships")
    parts: list[Part] = [Callout([sentence], warning=True) for sentence in judged.over_time]
    parts += [
        Bullets(findings(judged.held, labels, rules.decision)),
        Note(" ".join(judged.basis)),
        Gallery(charts_of(judged.held, labels, rules.decision)),
    ]
    yield Section("How good it is on rows that it did not learn from", parts, "quality")
    if validation := judged.validation:
        (model,) = validation["models"]
        yield Section("Does it still hold?", verdict_parts(model), "validation")
        yield from figure_sections(validation, model, draws_performance=False)


def _returns(judged: Judged) -> Iterator[tuple[str, str, int, str]]:
    """For each line or cut: its name, its words, the fits that had it, and a word for that."""
    if stability := judged.stability:
        counts = stability.returns.tolist()
        for (subject, words), count in zip(stability.subjects, counts, strict=True):
            yield subject, words, count, _steadiness(count / stability.fits)


def _classes_shown(judged: Judged) -> list[str]:
    """The positive class, or else the commonest classes."""
    if (positive := judged.model.positive) is not None:
        return [positive]
    shares = dict(zip(judged.model.file.classes, judged.model.class_shares, strict=True))
    return sorted(shares, key=lambda name: -shares[name])[:MOST_CLASSES_SHOWN]


def _steadiness(share: float) -> str:
    if share >= STEADY:
        return "steady"
    return "fairly steady" if share >= FAIRLY_STEADY else "shaky"


def _scale(lines: Sequence[Line | BandView], rules: RuleSet) -> Callable[[float], float]:
    """A function from a rate or a mean to its position across a bar, in percent."""
    measured = [(line.estimate, line.base) for line in lines if line.estimate]
    ends = [end for estimate, base in measured for end in (estimate.low, estimate.high, base)] or [
        0.0
    ]
    low, high = 0 if rules.priors else min(ends), max(ends)
    return lambda value: round(1 + 98 * (value - low) / (high - low or 1), 2)


# How good the held-out predictions are, in sentences that need no statistics


def findings(held: Predictions, labels: list[str], decision: Decision) -> list[str]:
    """`labels` are the classes to speak of: the positive one, or else the commonest."""
    if not held.classes:
        return _about_numbers(held)
    each = [_about_one_class(held, label) for label in labels]
    if len(labels) > 1:
        return [_about_classes(held), *each]
    found = [*each, *_about_cost(held, labels[0], decision), *_about_ranking(held, labels[0])]
    if decision.threshold is None:
        found.append(_about_classes(held))
    return found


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
    of_model, of_none, of_all = (100 * cost / found.total for cost in found.costs(ratio))
    return [
        f"With a miss at {ratio:.4g} and a false alarm at 1, it costs {of_model:.1f} for every "
        f"100 rows. Acting on no row would cost {of_none:.1f}, and on every row {of_all:.1f}."
    ]


# A scorecard's calculator

REASONS = 4


class Calculator(NamedTuple):
    """The card as data, and the script that reads it: the only one that the page may run."""

    card: dict[str, Any]
    script: str
    script_hash: str


def _calculator(card: Scorecard, rules: RuleSet) -> Calculator:
    script = resources.files(__package__).joinpath("calculator.js").read_text("utf-8")
    columns = [block.column for block in card.look_ups.blocks]
    content = {
        "blocks": [
            _calculator_field(block, rules.features_by_name[block.column], card.scale.worse)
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
        "scale": {name: value for name, value in asdict(card.scale).items() if name != "residuals"},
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


def _calculator_field(block: Block, feature: Feature, worse: int) -> dict[str, Any]:
    """A block's input: a number for a curve, or else a choice of its bands, categories or empty."""
    single = block if block.knots else block.by_category(feature)
    texts, situations = sentences(single), single.situations
    filled = [place for place, band in enumerate(block.bands) if not band.only_empty]
    commonest = max(filled, key=lambda n: getattr(block.bands[n].figures, "rows", 0), default=0)
    places = [] if block.knots else filled
    if feature.categories:
        codes = [feature.codes[name] for band in single.bands for name in band.categories]
        codes += [] if block.yes_or_no else [int(UNSEEN)]
        places = block.locate(np.array(codes, dtype=float), feature).tolist()
    elif feature.positions and not block.knots:
        places = block.locate(np.arange(len(feature.positions), dtype=float), feature).tolist()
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
