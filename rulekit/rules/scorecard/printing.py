"""A scorecard as a table: in text, in Markdown, and as records for JSON and DataFrames."""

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

# The characters of a band's words that fit on one line of text.
WIDEST_BAND = 44
# With more classes than this, a band shows only the rate of its commonest class.
MOST_RATES = 5
EXTRA = "extra line"


class Line(NamedTuple):
    """A row of the table: one band of a block, or an extra line, which has no `column`.

    `rule` is the number of the block or extra line on the card.
    """

    rule: int
    column: str | None
    words: str
    points: tuple[float, ...]
    figures: Figures | None


def lines_of(look_ups: LookUps, rules: RuleBase) -> list[Line]:
    """The rows of the table. An excerpt has only those of the blocks and lines that it keeps."""
    every_look_up = list(look_ups)
    lines = []
    for rule, _ in rules.numbered:
        look_up = every_look_up[rule - 1]
        if isinstance(look_up, ExtraLine):
            words = look_ups.line_words(look_up)
            lines.append(Line(rule, None, words, look_up.points, look_up.figures))
        else:
            lines += [
                Line(rule, look_up.column, look_up.words(place), band.points, band.figures)
                for place, band in enumerate(look_up.bands)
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
        if before and before.rule == line.rule:
            name = ""  # a column is named on its first band only
        points = [_points(line.points[k], decimals) for k in totals]
        figures = _figures(line.figures, rated, rules)
        blanks = [""] * (1 + len(rates) - len(figures))
        table.append([name, line.words, *points, *figures, *blanks])
    return table


def as_text(table: list[list[str]]) -> Iterator[str]:
    """The table in aligned columns. The words of a long band continue below, indented."""
    rows = []
    for name, words, *numbers in ([escaped(cell) for cell in row] for row in table):
        first, *more = _wrapped(words)
        rows.append([name, first, *numbers])
        rows += [["", f"  {continued}", *[""] * len(numbers)] for continued in more]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, "<<" + ">" * len(row), widths, strict=False)
        yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip()


def as_markdown(table: list[list[str]]) -> Iterator[str]:
    yield markdown_row(table[0])
    yield "| --- | --- |" + " ---: |" * (len(table[0]) - 2)
    yield from map(markdown_row, table[1:])


def notes(blocks: Sequence[Block]) -> list[str]:
    """Sentences on the values that the bands' words leave open, such as fractions."""
    whole_numbers = [
        quoted(block.column)
        for block in blocks
        if block.holds == "whole numbers" and not block.knots and block.bands[0].is_range
    ]
    binary = [quoted(block.column) for block in blocks if block.holds == "0 or 1"]
    sentences = []
    if any(block.knots for block in blocks):
        sentences.append(
            'Between two values marked "at", the points run in proportion; each counts the rows '
            "nearest to it."
        )
    if whole_numbers:
        sentences.append(
            f"In {joined(whole_numbers)}, a fraction counts as the whole number below it."
        )
    if binary:
        sentences.append(
            f"In {joined(binary)}, any number under 1 counts as 0, and any other as 1."
        )
    return sentences


def cautions(blocks: Sequence[Block], scale: Scale) -> list[str]:
    """Warnings about blocks whose points would surprise someone who must approve the card."""
    if isinstance(scale, Amount):
        names = [quoted(block.column) for block in blocks if _runs_against_means(block)]
        sentence = "The points of {} run against the means, which other columns explain."
        return [sentence.format(joined(names))] if names else []
    names = [quoted(block.column) for block in blocks if _rewards_a_blank(block, scale.worse)]
    sentence = "An empty cell in {} can earn a lower risk than a filled one."
    return [sentence.format(joined(names, "or"))] if names else []


def _rewards_a_blank(block: Block, worse: int) -> bool:
    """Whether leaving the cell empty can lower a row's risk. `worse` is `Scale.worse`."""
    risk_points = worse * block.points[:, 0]
    pairs = zip(risk_points, block.bands, strict=True)
    when_empty = next((points for points, band in pairs if band.empty), 0)
    return not block.never_empty and bool(when_empty < risk_points.max())


def _runs_against_means(block: Block) -> bool:
    """Whether bands with more points tend to have a lower mean outcome."""
    rows = [
        (band.points[0], band.figures.mean, band.figures.portion)
        for band in block.bands
        if band.figures and band.figures.portion
    ]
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
        if not rules.priors:
            record["mean"] = figures.mean
    return record


def json_content(look_ups: LookUps, rules: RuleBase) -> dict[str, Any]:
    """The blocks and extra lines as the rules' JSON has them, each with its words."""
    every_look_up = list(look_ups)
    blocks, extra_lines = [], []
    for rule, _ in rules.numbered:
        look_up = every_look_up[rule - 1]
        if isinstance(look_up, Block):
            bands = [
                {"text": look_up.words(place), **asdict(band)}
                for place, band in enumerate(look_up.bands)
            ]
            blocks.append(asdict(look_up) | {"bands": bands})
        else:
            extra_lines.append({"text": look_ups.line_words(look_up), **asdict(look_up)})
    return {"blocks": blocks, "extra_lines": extra_lines}


def _figures(figures: Figures | None, rated: Sequence[int], rules: RuleBase) -> list[str]:
    """The cells after the points: the number of rows, then their rates or their mean."""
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
    """How many decimals it takes to write the points exactly; 99 if they need an exponent."""
    text = number(points)
    return 99 if "e" in text else len(text.partition(".")[2])


def _points(points: float, decimals: int) -> str:
    """Exact, and with the same decimals as the others."""
    return number(points) if decimals > 12 else f"{points + 0.0:,.{decimals}f}"


def _wrapped(words: str) -> list[str]:
    """A band's words in lines, broken only after a category or before an extra line's AND."""
    lines = [""]
    for part in re.findall(r'(?:"(?:\\.|[^"\\])*"|.)+?(?:,(?= )|(?= AND )|$)', words):
        if lines[-1] and len(lines[-1] + part) > WIDEST_BAND and part != " or empty":
            lines.append(part.lstrip())
        else:
            lines[-1] += part
    return lines
