"""Applies printed rules as a reader would: from the text alone, with none of rulekit's code."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

NUMBER = r"-?[\d.]+(?:e[-+]?\d+)?"
RULE = r"^ *\d+\. (?:IF (.*) THEN|ALWAYS) (?:(?=[-+])|(?:it .*? that )?\S+ is )(.*)"


@dataclass
class PrintedRule:
    premise: list[list[str]]
    conclusion: str
    weight: float = math.nan
    shares: dict[str, float] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)


class Printed:
    def __init__(self, text):
        head, *others = text.split("\n\n")
        sections = defaultdict(list)
        for title, *lines in map(str.splitlines, others):
            sections[title.split(" (")[0].rstrip(":")] = [line[2:] for line in lines]
        self.rules = [
            PrintedRule(_alternatives(premise), conclusion)
            for premise, conclusion in re.findall(
                RULE,
                head,
                re.MULTILINE,
            )
        ]
        self.default = re.search(r"^ELSE \S+ (?:is|=) (.*)", head, re.MULTILINE)[1]
        self.head = head
        self.how = " ".join(sections["How the rules combine"])
        self.sets = _by_name(sections["Fuzzy sets"])
        self.fills = _by_name(sections["An empty cell counts as"])
        self.centres = _by_name(line.split(" is ", 1)[1] for line in sections["Centres"])
        self.positions = {
            name: _numbers_by_name(line)
            for name, line in _by_name(sections["Categories as numbers"]).items()
        }
        for rule in self.rules:
            if points := re.fullmatch(rf"\+({NUMBER}) for (.*)", rule.conclusion):
                rule.weight, rule.shares = float(points[1]), {points[2]: 1.0}
        for line in sections["Exact numbers"]:
            if found := re.fullmatch(r"rule (\d+): weight (\S+); shares (.*)", line):
                rule = self.rules[int(found[1]) - 1]
                rule.weight, rule.shares = float(found[2]), _numbers_by_name(found[3])
            else:
                rule.definitions |= _by_name([line.strip()])

    @property
    def conditions(self):
        return [text for rule in self.rules for part in rule.premise for text in part]

    def predict(self, table, seen):
        """`seen` is the training table: the reader knows which categories it had."""
        return list(map(self._answer, self._rows(table, seen)))

    def words_hold(self, place, table):
        """For each training row, whether the rule's conditions all have degree 0.5 or more."""
        rule = self.rules[place]
        return [self._rule_degree(rule, row, min) >= 0.5 for row in self._rows(table, table)]

    def _rows(self, table, seen):
        known = {n: set(c.dropna()) for n, c in seen.items() if c.dtype.kind not in "fi"}
        return [self._filled(row, known) for row in table.to_dict("records")]

    def _filled(self, row, known):
        for name, value in row.items():
            unseen = name in known and value not in known[name]
            if pd.isna(value) or (unseen and "not seen in training counts as" in self.how):
                value = self.fills.get(name)
                row[name] = value if value is None or name in known else float(value)
        return row

    def _answer(self, row):
        degrees = [self._rule_degree(rule, row, self._conjunction) for rule in self.rules]
        if not any(degrees) and "mean of its conditions' degrees." in self._fallback:
            degrees = [self._rule_degree(rule, row, np.mean) for rule in self.rules]
        elif not any(degrees) and "nearest rules" in self._fallback:
            distances = np.array([self._distance(rule, row) for rule in self.rules])
            degrees = list((distances <= distances.min() + 1e-9) * 1.0)
        votes = [degree * rule.weight for degree, rule in zip(degrees, self.rules, strict=True)]
        if start := re.search(rf"start at ({NUMBER})\. ", self.head):
            limits = re.search(rf"kept between ({NUMBER}) and ({NUMBER})\.$", self.head).groups()
            amounts = [float(rule.conclusion) for rule in self.rules]
            return np.clip(float(start[1]) + np.dot(degrees, amounts), *map(float, limits))
        if self.centres:
            centres = [float(self.centres[rule.conclusion]) for rule in self.rules]
            weights = [*votes, 1 - max(degrees)]
            return np.average([*centres, float(self.default)], weights=weights)
        cut_off = re.search(r"is (\w+) wherever its probability is (\S+)% or more", self.head)
        if cut_off and self.rules:
            shares = self._corrected(self._probabilities(self._scores(votes)))
            if shares.pop(cut_off[1]) >= float(cut_off[2]) / 100 - 1e-9:
                return cut_off[1]
            return list(shares)[_first_highest(list(shares.values()))]
        if not any(votes):
            return self.default
        scores = self._scores(votes)
        return list(scores)[_first_highest(list(scores.values()))]

    def _probabilities(self, scores):
        if found := re.search(
            r"share of all the scores or, if those are all 0: (.*?)\.(?: |$)", self.how
        ):
            priors = _numbers_by_name(found[1])
            if not any(scores.values()):
                return _normalised(scores | priors)
            return _normalised(scores | {name: scores.get(name, 0) for name in priors})
        formula = re.search(r"in proportion to exp\(score\)(.*?)\.(?: |$)", self.how)[1]
        floor = formula.removeprefix(" - 1 + ") or 1
        floor = 1 / len(scores) if floor == "1 / (number of classes)" else float(floor)
        return _normalised({name: math.expm1(score) + floor for name, score in scores.items()})

    def _corrected(self, shares):
        """For a sampler, and then by the calibration."""
        if found := re.search(r"multiply that of (.*), and divide", self.head):
            factors = _numbers_by_name(found[1].replace(" by ", " "))
            shares = _normalised({name: share * factors[name] for name, share in shares.items()})
        terms = rf"({NUMBER}) x ln\(+p \+ ({NUMBER})\)"
        if found := re.search(rf"p of (\w+) gets the log odds ({NUMBER}) \+ {terms}", self.head):
            intercepts, slope, smoothing = {found[1]: float(found[2])}, found[3], found[4]
        elif found := re.search(rf"becomes exp\({terms}.* where b is (.*)\.", self.head):
            pairs = re.findall(rf"({NUMBER}) for (\w+)", found[3])
            intercepts, slope, smoothing = {k: float(b) for b, k in pairs}, found[1], found[2]
        else:
            return shares
        return _normalised(
            {
                name: (share + float(smoothing)) ** float(slope) * math.exp(intercepts.get(name, 0))
                for name, share in shares.items()
            }
        )

    def _scores(self, votes):
        """By class, in the order that breaks ties."""
        if "highest degree x weight decides" in self.how:
            return {self.rules[_first_highest(votes)].conclusion: max(votes)}
        order = re.search(r"first of: (.*?)\.(?: |$)", self.how)[1].split(", ")
        scores = dict.fromkeys(order, 0.0)
        if start := re.search(r"Starting scores: (.*)\.", self.head):
            scores |= _numbers_by_name(start[1])
        for vote, rule in zip(votes, self.rules, strict=True):
            for label, share in rule.shares.items():
                if "Dempster" in self.how:
                    doubt = max(1 - vote * sum(rule.shares.values()), 1e-9)
                    scores[label] += math.log1p(vote * share / doubt)
                else:
                    scores[label] += vote * share
        return scores

    @property
    def _fallback(self):
        return self.how.partition("If no rule fires")[2]

    def _conjunction(self, degrees):
        word = re.search(r"A rule's degree is the (.*?) of", self.how)[1]
        if word == "lowest":
            return min(degrees, default=1)
        return math.prod(d ** (1 if word == "product" else 1 / len(degrees)) for d in degrees)

    def _rule_degree(self, rule, row, combine):
        return max(combine([self._degree(c, rule, row) for c in part]) for part in rule.premise)

    def _degree(self, condition, rule, row):
        name = column_of(condition)
        value, own = row[name], rule.definitions.get(name, "")
        if value is None and (stated := re.search(rf"\bempty = ({NUMBER})", own)):
            return float(stated[1])
        if condition.endswith(" empty") and not own:
            return float((value is None) != condition.endswith("not empty"))
        if value is None and condition.endswith(" (or is empty)"):
            return 1.0
        condition = condition.removesuffix(" (or is empty)")
        if value is None:
            when_empty = rule.definitions.get(condition, "degree 0 ")
            return float(when_empty.split()[1])
        if condition in self.sets:
            return np.interp(self._number(name, value), *self._corners(condition))
        if own.startswith("centre"):
            return _bell(own, self._number(name, value))
        if ends := re.findall(rf"(above|below) ({NUMBER}) width ({NUMBER})", own):
            return math.prod(_soft_end(side, float(t), float(w), value) for side, t, w in ends)
        if own:
            grades = _numbers_by_name(own)
            named = value if isinstance(value, str) else f"{value:g}"
            return grades.get(named, grades["any other"])
        if " is " in condition:
            named = value if isinstance(value, str) else f"{value:g}"
            return float(condition == f"{name} is {named}")
        low, high = bounds_of(condition)
        return float(low < value <= high)

    def _number(self, name, value):
        return self.positions[name][value] if name in self.positions else value

    def _corners(self, condition):
        corners = []
        for part in self.sets[condition].split(", "):
            height, *places = map(float, re.findall(NUMBER, part))
            corners += [(place, height) for place in places]
        return np.array(corners).T

    def _distance(self, rule, row):
        squares = 0
        for condition in rule.premise[0]:
            name = column_of(condition)
            all_sets = [self._corners(c) for c in self.sets if column_of(c) == name]
            tops = np.concatenate([places[heights == 1] for places, heights in all_sets])
            value = np.clip(self._number(name, row[name]), tops.min(), tops.max())
            places, heights = self._corners(condition)
            if heights[0] == 0 and value < places[1]:
                squares += ((places[1] - value) / (places[1] - places[0])) ** 2
            if heights[-1] == 0 and value > places[-2]:
                squares += ((value - places[-2]) / (places[-1] - places[-2])) ** 2
        return math.sqrt(squares)


def column_of(condition):
    return re.match(rf"(?:{NUMBER} < )?(.*?) (?:is|<=|>) ", condition)[1]


def bounds_of(condition):
    low = re.match(rf"({NUMBER}) < ", condition) or re.search(rf" > ({NUMBER})$", condition)
    high = re.search(rf" <= ({NUMBER})$", condition)
    return float(low[1]) if low else -math.inf, float(high[1]) if high else math.inf


def _alternatives(premise):
    if not premise:
        return [[]]
    parts = premise.split(" OR ")
    return [(part[1:-1] if part[0] == "(" else part).split(" AND ") for part in parts]


def _by_name(lines):
    return dict(line.rsplit(": ", 1) for line in lines)


def _numbers_by_name(text):
    pairs = re.findall(rf"(.+?)(?: =)? ({NUMBER})(?:, |$)", text)
    return {name: float(number) for name, number in pairs}


def _bell(definition, value):
    centre = float(re.match(rf"centre ({NUMBER})", definition)[1])
    side = "below" if value < centre else "above"
    sigma = re.search(rf"sigma ({NUMBER})(?: {side}|$)", definition)
    return math.exp(-(((value - centre) / float(sigma[1])) ** 2) / 2) if sigma else 1.0


def _soft_end(side, threshold, width, value):
    excess = (value - threshold if side == "above" else threshold - value) / width
    return 1 / (1 + math.exp(-excess)) if excess > -700 else 0.0


def _normalised(shares):
    return {name: share / sum(shares.values()) for name, share in shares.items()}


def _first_highest(values):
    return next(place for place, value in enumerate(values) if value >= max(values) * (1 - 1e-9))
