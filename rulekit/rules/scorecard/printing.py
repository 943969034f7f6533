"""A card as a table: in text, in Markdown, and as records for JSON and DataFrames."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from rulekit.presentation.wording import escaped, joined, markdown_row
from rulekit.rules.numbers import number
from rulekit.rules.phrases import mean_text, percent
from rulekit.rules.quoting import quoted
from rulekit.rules.rule_base import RuleBase
from rulekit.rules.scorecard.blocks import Block, ExtraLine, Figures, LookUps
from rulekit.rules.scorecard.scales import Amount, Scale

WIDEST_BAND = 44
# With more classes, a band shows only its commonest.
MOST_RATES = 5
EXTRA = "extra line"


class Line(NamedTuple):
    """One band, or an extra line, which has no `column`. `rule` is its look-up's number."""

    rule: int
    column: str | None
    words: str
    points: tuple[float, ...]
    figures: Figures | None


def lines_of(look_ups: LookUps, rules: RuleBase) -> list[Line]:
    """Those of all look-ups or, of an excerpt, of the ones that it keeps."""
    each, lines = list(look_ups), []
    for rule, _ in rules.numbered:
        if isinstance(own := each[rule - 1], ExtraLine):
            lines.append(Line(rule, None, look_ups.line_words(own), own.points, own.figures))
        else:
            lines += [
                Line(rule, own.column, own.words(place), band.points, band.figures)
                for place, band in enumerate(own.bands)
            ]
    return lines


def grid(lines: Sequence[Line], scale: Scale, rules: RuleBase) -> list[list[str]]:
    """A header, and each line's cells. A class that gets no points has no column for them."""
    titles, rated = scale.titles(rules), scale.rated_classes(rules)
    totals = [k for k in range(len(titles)) if any(line.points[k] for line in lines)] or [0]
    rates = [quoted(rules.outcomes[k]) for k in rated] if rules.priors else ["mean"]
    if len(rated) > MOST_RATES:
        rates = ["commonest"]
    elif len(titles) > 1:
        rates = [f"% {name}" for name in rates]
    table = [["column", "band", *(titles[k] for k in totals), "rows", *rates]]
    decimals = max((_decimals(p) for line in lines for p in line.points), default=0)
    for before, line in zip([None, *lines], lines, strict=False):
        name = EXTRA if line.column is None else quoted(line.column)
        name = "" if before and before.rule == line.rule else name
        points = [_points(line.points[k], decimals) for k in totals]
        figures = _figures(line.figures, rated, rules)
        table.append([name, line.words, *points, *figures, *[""] * (1 + len(rates) - len(figures))])
    return table


def as_text(table: list[list[str]]) -> Iterator[str]:
    """Long bands go on in the lines below, indented."""
    rows = []
    for name, words, *numbers in ([escaped(cell) for cell in row] for row in table):
        first, *more = _wrapped(words)
        rows += [[name, first, *numbers], *(["", f"  {w}", *[""] * len(numbers)] for w in more)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, "<<" + ">" * len(row), widths, strict=False)
        yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip()


def as_markdown(table: list[list[str]]) -> Iterator[str]:
    yield markdown_row(table[0])
    yield "| --- | --- |" + " ---: |" * (len(table[0]) - 2)
    yield from map(markdown_row, table[1:])


def notes(blocks: Sequence[Block]) -> list[str]:
    """What a reader needs for the values that the bands' words leave open."""

    def names(chosen: Iterator[Block]) -> str:
        each = [quoted(block.column) for block in chosen]
        return joined(each) if each else ""

    sentences = {
        'Between two values marked "at", the points run in proportion; each counts the rows '
        "nearest to it.": any(block.knots for block in blocks),
        "In {}, a fraction counts as the whole number below it.": names(
            block
            for block in blocks
            if block.holds == "whole numbers" and not block.knots and block.bands[0].is_range
        ),
        "In {}, any number under 1 counts as 0, and any other as 1.": names(
            block for block in blocks if block.holds == "0 or 1"
        ),
    }
    return [sentence.format(which) for sentence, which in sentences.items() if which]


def cautions(blocks: Sequence[Block], scale: Scale) -> list[str]:
    """What someone who signs the card must know of its blocks."""
    if isinstance(scale, Amount):
        names = [quoted(block.column) for block in blocks if _runs_against_means(block)]
        sentence = "The points of {} run against the means, which other columns explain."
        return [sentence.format(joined(names))] if names else []
    names = [quoted(block.column) for block in blocks if _rewards_a_blank(block, scale.worse)]
    sentence = "An empty cell in {} can earn a lower risk than a filled one."
    return [sentence.format(joined(names, "or"))] if names else []


def _rewards_a_blank(block: Block, worse: int) -> bool:
    points = worse * block.points[:, 0]
    of_empty = next((own for own, band in zip(points, block.bands, strict=True) if band.empty), 0)
    return not block.never_empty and bool(of_empty < points.max())


def _runs_against_means(block: Block) -> bool:
    rows = [(b.points[0], f.mean, f.portion) for b in block.bands if (f := b.figures) and f.portion]
    points, means, portions = np.array(rows).reshape(-1, 3).T
    return len(rows) > 1 and np.cov(points, means, aweights=portions, ddof=0)[0, 1] < 0


def frame_record(line: Line, scale: Scale, rules: RuleBase) -> dict[str, Any]:
    several = len(scale.titles(rules)) > 1
    names = [f"points_{name}" for name in rules.outcomes] if several else ["points"]
    record: dict[str, Any] = {"rule": line.rule, "column": line.column or EXTRA, "band": line.words}
    record |= dict(zip(names, line.points, strict=True))
    if figures := line.figures:
        shares = zip((f"share_{name}" for name in rules.outcomes), figures.shares, strict=False)
        record |= {"rows": figures.rows, **dict(shares)}
        record |= {} if rules.priors else {"mean": figures.mean}
    return record


def json_content(look_ups: LookUps, rules: RuleBase) -> dict[str, Any]:
    each = list(look_ups)
    shown = [each[rule - 1] for rule, _ in rules.numbered]
    return {
        "blocks": [
            asdict(own)
            | {"bands": [{"text": own.words(p), **asdict(b)} for p, b in enumerate(own.bands)]}
            for own in shown
            if isinstance(own, Block)
        ],
        "extra_lines": [
            {"text": look_ups.line_words(own), **asdict(own)}
            for own in shown
            if isinstance(own, ExtraLine)
        ],
    }


def _figures(figures: Figures | None, rated: Sequence[int], rules: RuleBase) -> list[str]:
    if not figures or not figures.portion:
        return ["0"] if figures else []
    rates = [percent(figures.shares[k]) for k in rated]
    if figures.mean is not None:
        rates = [mean_text(figures.mean)]
    elif len(rated) > MOST_RATES:
        top = figures.shares.index(max(figures.shares))
        rates = [f"{quoted(rules.outcomes[top])} {percent(figures.shares[top])}"]
    return [f"{figures.rows:,}", *rates]


def _decimals(points: float) -> int:
    text = number(points)
    return 99 if "e" in text else len(text.partition(".")[2])


def _points(points: float, decimals: int) -> str:
    """Exact, and with the same decimals as the others."""
    return number(points) if decimals > 12 else f"{points + 0.0:,.{decimals}f}"


def _wrapped(words: str) -> list[str]:
    """Broken only after a category, or between the two bands of an extra line."""
    lines = [""]
    for part in re.findall(r'(?:"(?:\\.|[^"\\])*"|.)+?(?:,(?= )|(?= AND )|$)', words):
        if lines[-1] and len(lines[-1] + part) > WIDEST_BAND and part != " or empty":
            lines.append(part.lstrip())
        else:
            lines[-1] += part
    return lines
