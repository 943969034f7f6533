"""A card as the lines of a CSV file, in a notation that a spreadsheet leaves as it is."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from rulekit.errors import InputError
from rulekit.rules.numbers import number, significant
from rulekit.rules.rule_set import RuleSet
from rulekit.rules.scorecard.blocks import Band, Block, ExtraLine
from rulekit.rules.scorecard.model import Scorecard, card_of
from rulekit.rules.scorecard.scales import Amount, ClassWeights

# The columns that say what a point is worth. One line's value holds for the whole card.
LOG_ODDS, PERCENT = "log_odds_per_point", "percent_per_point"
ALTERNATIVES, BOTH = " | ", " AND "
# Marks a single number that may lie within a range.
SPECIAL = "special"
_PLAIN = re.compile(r"[^\W\d_][^|\"\x00-\x1f]*(?<!\s)|0|[1-9]\d{0,9}")
# What a spreadsheet would retype, or the notation would read in another way.
_NEEDS_QUOTES = re.compile(
    r"(?i:other|empty|any value|true|false|.*or empty"
    r"|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*.?\d+)|.* AND\b.*"
)


def rules_as_csv(rules: RuleSet) -> str:
    lines, text = card_lines(rules), io.StringIO()
    writer = csv.DictWriter(text, lines[0] if lines else ["column", "band", "points"])
    writer.writeheader()
    writer.writerows({name: _cell(value) for name, value in line.items()} for line in lines)
    return text.getvalue().replace("\r\n", "\n").removesuffix("\n")


def card_lines(rules: RuleSet) -> list[dict[str, Any]]:
    """With a total for each class, a band has a line for each class that gets points."""
    if not (card := card_of(rules)):
        raise InputError("only a scorecard of blocks has a card file; fit one.")
    require_own_bands(rules)
    lines = [*_lines(card, rules)]
    scored = {line.get("class") for line in lines if line["points"]}
    return [line for line in lines if line.get("class") in scored or not scored]


def require_own_bands(rules: RuleSet) -> None:
    """Refuses a card that reads its columns through a step, which a file of bands can't say."""
    if any(feature.cuts is not None for feature in rules.features):
        raise InputError("a step has cut this card's columns; fit it without, or with --cuts.")
    if any(feature.positions for feature in rules.features):
        raise InputError("this card reads categories as numbers; fit it with `rulekit fit`.")


def _lines(card: Scorecard, rules: RuleSet) -> Iterator[dict[str, Any]]:
    scale, classes = card.scale, rules.outcomes
    # For each total, the class that its points are for, if the file must name that.
    class_cells: list[dict[str, str]] = [{}]
    if isinstance(scale, ClassWeights) or len(rules.priors) == 2:
        class_cells = [{"class": _name(classes[k])} for k in scale.rated_classes(rules)]
    for look_up in card.look_ups:
        if isinstance(look_up, ExtraLine):
            joined = card.look_ups.joined_bands(look_up)
            column = BOTH.join(_name(block.column) for block, _ in joined)
            entries: list[tuple[str, Any]] = [(BOTH.join(band_text(*b) for b in joined), look_up)]
        else:
            column = _name(look_up.column)
            entries = [
                (band_text(look_up, place), band) for place, band in enumerate(look_up.bands)
            ]
        for text, band in entries:
            for k, class_cell in enumerate(class_cells):
                line = {"column": column, "band": text, "points": band.points[k], **class_cell}
                yield line | _value_of_a_point(card) | {"rows": band.figures and band.figures.rows}


def _value_of_a_point(card: Scorecard) -> dict[str, float]:
    if isinstance(scale := card.scale, Amount):
        return {PERCENT: scale.percent} if scale.percent else {}
    return {LOG_ODDS: significant(scale.worth, 6)}


def band_text(block: Block, place: int) -> str:
    band = block.bands[place]
    parts = list(map(_name, band.categories))
    if band.is_range:
        parts = [f"at {_number(block.knots[place])}" if block.knots else _range(band)]
    if band.is_code_among(block.bands):
        parts = [f"{SPECIAL} {parts[0]}"]
    if band.other:
        parts.append("other")
    if band.empty:
        parts.append("empty")
    return ALTERNATIVES.join(parts)


def _range(band: Band) -> str:
    above = ">=" if band.has_low else ">"
    below = "<=" if band.has_high else "<"
    if band.low is None:
        return f"{below} {_number(band.high or 0)}"
    if band.high is None:
        return f"{above} {_number(band.low)}"
    if band.low == band.high:
        return _number(band.low)
    # A cell that begins with a minus would be taken for a formula.
    start = _number(band.low) if above == ">=" and band.low >= 0 else f"{above} {_number(band.low)}"
    return f"{start} to {below} {_number(band.high)}"


def _number(value: float) -> str:
    """1.125 is written 1.1250, since with a decimal comma it could be read as 1125."""
    text = number(value)
    return f"{text}0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text


def _name(text: str) -> str:
    """Quoted where a spreadsheet would change it, as it makes a date of 1-3 and 7 of 007."""
    is_plain = _PLAIN.fullmatch(text) and not _NEEDS_QUOTES.fullmatch(text)
    return text if is_plain else '"' + text.replace('"', '""') + '"'


def _cell(value: object) -> object:
    return number(value) if isinstance(value, float) else value
