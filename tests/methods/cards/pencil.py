"""Applies a printed card or list with a pencil: from its text alone, by comparisons and sums."""

import re

import numpy as np
import pandas as pd

from tests.rules.plain_words import holds


def filled(text, table):
    section = text.partition("An empty cell counts as:\n")[2].split("\n\n")[0]
    fills = dict(line.strip().rsplit(": ", 1) for line in section.splitlines())
    numeric = table.select_dtypes("number")
    return table.fillna({n: float(v) if n in numeric else v for n, v in fills.items()})


def card_lines(text):
    """The header's cells, and for each band its column, its words and its other cells."""
    header, *rows = text.split("\n\n")[1].splitlines()
    start, lines = header.index("band"), []
    for row in rows:
        words, *cells = re.split(r" {2,}", row[start:].strip())
        if cells:
            lines.append([row[:start].strip() or lines[-1][0], words, cells])
        else:
            lines[-1][1] += f" {words}"
    return re.split(r" {2,}", header)[2:], lines


def _number(text):
    return float(text.replace(",", ""))


def in_band(name, words, text, table):
    """Which rows lie in this band, by its words and the notes below the card."""
    column, plain = table[name], re.sub(r"(^|, or )empty$", "", words)
    if not pd.api.types.is_numeric_dtype(column):
        bands = (own for of, own, _ in card_lines(text)[1] if of == name)
        named, own = [c for band in bands for c in band.split(", ")], plain.split(", ")
        inside = column.isin(own) | (~column.isin(named) & bool({"other", "any value"} & {*own}))
        return np.where(column.isna(), plain != words, inside)
    if re.search(rf"In [^.]*\b{name}\b[^.]*, a fraction counts as the whole number", text):
        column = np.floor(column)
    if re.search(rf"In [^.]*\b{name}\b[^.]*, any number under 1 counts as 0", text):
        column = (column >= 1) * 1
    inside = np.full(len(table), bool(plain))
    for pattern, test in {
        r"under (\S+)$": column.lt,
        r"^over (\S+)": column.gt,
        r"^(\S+) (?:or more|to )": column.ge,
        r"(?:^|to )([-\d.,]+)(?: or less$|(?<=\d)$)": column.le,
        r"^([-\d.,]+)$": column.ge,
    }.items():
        if found := re.search(pattern, plain):
            inside = inside & test(_number(found[1]))
    return np.where(table[name].isna(), plain != words, inside)


def totals(text, table, place=0):
    """The sum of the points in the card's column at `place`."""
    if only := re.search(r"The total is (-?\d+)\.", text):
        return np.full(len(table), float(only[1]))
    lines, found = card_lines(text)[1], np.zeros(len(table))
    for name, words, cells in lines:
        if name == "extra line":
            both = (part.split(" is ", 1) for part in words.split(" AND "))
            held = np.all([in_band(*part, text, table) for part in both], axis=0)
        elif words.startswith("at "):
            knots = [
                _number(w.split()[1].rstrip(","))
                for n, w, _ in lines
                if (n, w[:3]) == (name, "at ")
            ]
            own = np.equal(knots, _number(words.split()[1].rstrip(",")))
            held = np.where(
                table[name].isna(), "empty" in words, np.interp(table[name], knots, own)
            )
        else:
            held = in_band(name, words, text, table)
        found += held * _number(cells[place])
    return found


def strip_of(text, header):
    lines = (line for line in text.splitlines() if line.startswith(f"{header}  "))
    return [cell for line in lines for cell in re.split(r" {2,}", line)[1:]]


def looked_up(text, header, total):
    shares = np.full(len(total), np.nan)
    for band, share in zip(strip_of(text, "total"), strip_of(text, header), strict=True):
        shares[_in_span(band, total)] = float(share[:-1]) / 100
    return shares


def _in_span(words, total):
    ends = [int(end) for end in re.findall(r"-?\d+", words)]
    low = -np.inf if words.endswith("less") else ends[0]
    high = np.inf if words.endswith("more") else ends[-1]
    return (low <= total) & (total <= high)


def risks_and_answers(text, table):
    total = totals(text, table)
    flagged, border, side, other = re.search(
        r"is (\w+) at a total of (\S+) or (more|less), and else (\w+)\.", text
    ).groups()
    if scaled := re.search(r"1 / \(1 \+ (\S+) x 2 \^ \(\(total - (\S+)\) / (\S+)\)\)", text):
        odds, score, pdo = map(float, scaled.groups())
        risks = 1 / (1 + odds * 2 ** ((total - score) / pdo))
    else:
        risks = looked_up(text, "risk", total)
    beyond = total >= int(border) if side == "more" else total <= int(border)
    return pd.Series(risks, name=flagged), np.where(beyond, flagged, other)


def class_probabilities_and_answers(text, table):
    order = re.split(", | and ", re.search(r"the first of (.*)\.", text)[1])
    sums = pd.DataFrame(0, range(len(table)), order)
    for points, name in re.findall(r"([+-]\d+) for (\w+)", re.search(r"Start with (.*)", text)[1]):
        sums[name] += int(points)
    for place, name in enumerate(card_lines(text)[0]):
        if name in order:
            sums[name] += totals(text, table, place).astype(int)
    weights = np.array(strip_of(text, "weight"), dtype=float)
    behind = sums.rsub(sums.max(axis=1), axis=0).clip(upper=len(weights) - 1)
    own = behind.map(weights.__getitem__)
    return own.div(own.sum(axis=1), axis=0), sums.idxmax(axis=1).to_numpy()


def amounts(text, table):
    if found := re.search(r"= (\S+) x (\S+) \^ total", text):
        return float(found[1]) * float(found[2]) ** totals(text, table)
    amount = float(re.search(r"= (\S+) \+ total", text)[1]) + totals(text, table)
    return amount.clip(0) if "or 0 if that is negative" in text else amount


def card_answers(text, table):
    """The predictions of a card of any kind."""
    verdict = re.findall(r"(?m)^Predict that \S+ (?:is|=) (.*)\.$", text)
    if "Each class has a total" in text:
        shares, answers = class_probabilities_and_answers(text, table)
        if not (cut_off := re.search(r"is (\w+) wherever its probability is (\S+)% or more", text)):
            return answers
        is_flagged = shares.pop(cut_off[1]) >= float(cut_off[2]) / 100 - 1e-9
        return np.where(is_flagged, cut_off[1], shares.idxmax(axis=1))
    if "total" not in verdict[-1] or verdict[-1].endswith("at any total"):
        return np.full(len(table), verdict[-1].split()[0])
    if "at a total of" not in verdict[-1]:
        return amounts(text, table)
    total, spans = totals(text, table), re.findall(r"(\w+) at a total of ([^,]*)", verdict[-1])
    within = [_in_span(span, total) for _, span in spans]
    return np.select(within, [name for name, _ in spans], verdict[-1].split()[-1])


def enter_case(page, blocks, text, table, place):
    """Fill in the calculator of a card's page with one row."""
    for block in blocks:
        field, value = page.get_by_label(block.column, exact=True), table[block.column].iloc[place]
        if block.knots:
            field.fill("" if pd.isna(value) else str(value))
        else:
            options = field.locator("option").all_inner_texts()
            fitting = [
                words for words in options if in_band(block.column, words, text, table)[place]
            ]
            field.select_option(label=fitting[-1])


def deciding_lines(text, table):
    """For each row, the number of its rule in a list (0 for ELSE) and what that concludes."""
    table = filled(text, table)
    rules = re.findall(r"(\d+)\. IF (.*) THEN (.*)", text)
    held = [holds(words, table) for _, words, _ in rules]
    numbers = np.select([*held, np.ones(len(table), bool)], [*(int(n) for n, *_ in rules), 0])
    conclusions = ["".join(re.findall(r"(?m)^ELSE (.*)", text)), *(then for *_, then in rules)]
    return [(number, conclusions[number]) for number in numbers]
