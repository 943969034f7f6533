"""Applies a printed card or list with a pencil: from its text alone, by comparisons and sums."""

import re

import numpy as np
import pandas as pd

from tests.rules.plain_words import holds

UNITS = re.compile(
    r"for each (unit|[\d.]+) of (.+?) above (\S+), up to (\S+)"
    r"(?: \(empty counts as (\S+)\))?(?: if (.*))?"
)


def filled(text, table):
    section = text.partition("An empty cell counts as:\n")[2].split("\n\n")[0]
    fills = dict(line.strip().rsplit(": ", 1) for line in section.splitlines())
    numeric = table.select_dtypes("number")
    return table.fillna({n: float(v) if n in numeric else v for n, v in fills.items()})


def card_lines(text):
    """Each line's points, words, rows and rate, from a card that has one total."""
    lines = []
    for line in text.split("\n\n")[1].splitlines()[1:]:
        cells = re.split(r" {2,}", line.strip())
        if len(cells) == 1:
            lines[-1][1] += f" {cells[0]}"
        else:
            lines.append([float(cells[1]), cells[2], int(cells[3].replace(",", "")), cells[4]])
    return lines


def strip_of(text, header):
    lines = (line for line in text.splitlines() if line.startswith(f"{header}  "))
    return [cell for line in lines for cell in re.split(r" {2,}", line)[1:]]


def risks_and_answers(text, table):
    table = filled(text, table)
    totals = sum(points * holds(words, table) for points, words, *_ in card_lines(text))
    risks = np.full(len(table), np.nan)
    for band, risk in zip(strip_of(text, "total"), strip_of(text, "risk"), strict=True):
        ends = [int(end) for end in re.findall(r"-?\d+", band)]
        low = -np.inf if band.endswith("less") else ends[0]
        high = np.inf if band.endswith("more") else ends[-1]
        risks[(low <= totals) & (totals <= high)] = float(risk[:-1]) / 100
    flagged, least, other = re.search(
        r"is (\w+) at a total of (\S+) or more, and else (\w+)\.", text
    ).groups()
    return pd.Series(risks, name=flagged), np.where(totals >= int(least), flagged, other)


def class_probabilities_and_answers(text, table):
    table = filled(text, table)
    order = re.split(", | and ", re.search(r"the first of (.*)\.", text)[1])
    totals = pd.DataFrame(0, range(len(table)), order)
    start = ("", re.search(r"Start with (.*?)\. Add", text)[1])
    for words, conclusion in [start, *re.findall(r"\d+\. IF (.*) THEN (.*)", text)]:
        for points, name in re.findall(r"([+-]\d+) for (\w+)", conclusion):
            totals[name] += int(points) * holds(words, table)
    weights = np.array(strip_of(text, "weight"), dtype=float)
    behind = totals.rsub(totals.max(axis=1), axis=0).clip(upper=len(weights) - 1)
    own = behind.map(weights.__getitem__)
    return own.div(own.sum(axis=1), axis=0), totals.idxmax(axis=1).to_numpy()


def amounts(text, table):
    table = filled(text, table)
    totals = np.full(len(table), float(re.search(r"start at (\S+) and", text)[1]))
    for amount, words, *_ in card_lines(text):
        times = 1
        if counted := UNITS.fullmatch(words):
            step, name, low, high, empty, words = counted.groups("")
            values = table[name].fillna(float(empty or "nan")).clip(float(low), float(high))
            times = (values.to_numpy() - float(low)) / float(step.replace("unit", "1"))
        totals += amount * times * holds(words, table)
    return totals


def deciding_lines(text, table):
    """For each row, the number of its rule in a list (0 for ELSE) and what that concludes."""
    table = filled(text, table)
    rules = re.findall(r"(\d+)\. IF (.*) THEN (.*)", text)
    held = [holds(words, table) for _, words, _ in rules]
    numbers = np.select(held, [int(number) for number, *_ in rules], 0)
    conclusions = ["".join(re.findall(r"(?m)^ELSE (.*)", text)), *(then for *_, then in rules)]
    return [(number, conclusions[number]) for number in numbers]
