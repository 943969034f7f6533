"""The card as data for the page's calculator, whose script is the only one that may run."""

import base64
import hashlib
from dataclasses import asdict
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from rulekit.decision import SLACK
from rulekit.rules import RuleSet
from rulekit.rules.card.blocks import Block
from rulekit.rules.card.model import Scorecard
from rulekit.rules.card.reasons import baseline, sentences
from rulekit.rules.features import UNSEEN, Feature
from rulekit.rules.quoting import quoted

REASONS = 4


class Calculator(NamedTuple):
    card: dict[str, Any]
    script: str
    script_hash: str


def calculator(card: Scorecard, rules: RuleSet) -> Calculator:
    script = resources.files(__package__).joinpath("templates/calculator.js").read_text("utf-8")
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
