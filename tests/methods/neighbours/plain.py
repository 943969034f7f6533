"""The methods in plain loops, straight from the formulas, and in fractions wherever possible."""

import math
import statistics
from fractions import Fraction

T_NORMS = {
    "min": min,
    "product": lambda a, b: a * b,
    "lukasiewicz": lambda a, b: max(0, a + b - 1),
}
IMPLICATORS = {
    "kleene-dienes": lambda a, b: max(1 - a, b),
    "reichenbach": lambda a, b: 1 - a + a * b,
    "lukasiewicz": lambda a, b: min(1, 1 - a + b),
}


def features(rows, query):
    """For each feature in use: its range, its variance (None if nominal), and each row's gap."""
    for cells, value in zip(zip(*rows, strict=True), query, strict=True):
        known = [cell for cell in cells if cell is not None]
        if len(set(known)) < 2 or value is None:
            continue
        if isinstance(known[0], str):
            mode = min(statistics.multimode(known))
            yield 1, None, [Fraction((cell or mode) != value) for cell in cells]
        else:
            median = statistics.median(map(Fraction, known))
            column = [median if cell is None else Fraction(cell) for cell in cells]
            gaps = [abs(cell - value) for cell in column]
            yield max(column) - min(column), statistics.variance(column), gaps


def relation(rows, query, similarity, aggregation):
    each = [
        [
            math.exp(-(gap**2) / (2 * variance))
            if variance and similarity == "gaussian"
            else max(Fraction(0), 1 - gap / width)
            for gap in gaps
        ]
        for width, variance, gaps in features(rows, query)
    ]
    combine = {
        "min": min,
        "product": math.prod,
        "lukasiewicz": lambda values: max(0, sum(values) - len(values) + 1),
        "mean": lambda values: sum(values) / len(values),
        "mean-square": lambda values: sum(value**2 for value in values) / len(values),
    }[aggregation]
    return [combine(values) for values in zip(*each, strict=True)] or [1] * len(rows)


def nearness(name, rows, query, params):
    """Each row's similarity or distance, and the key that orders the rows."""
    everyone = range(len(rows))
    if name == "fnn":
        used = list(features(rows, query))
        used = used if params["scale"] else [(1, *rest) for _, *rest in used]
        values = [sum((gaps[i] / width) ** 2 for width, _, gaps in used) for i in everyone]
        return values, values
    if name == "frnn-o":
        power = 2 / (params["m"] - 1)
        powers = [[gap**power for gap in gaps] for *_, gaps in features(rows, query)]
        values = [sum(len(rows) * p[i] / (2 * sum(p)) for p in powers) for i in everyone]
        return values, [round(value, 11) for value in values]
    values = relation(rows, query, params["similarity"], params["aggregation"])
    second = values
    if params["aggregation"] in T_NORMS:
        second = relation(rows, query, params["similarity"], "mean")
    return values, [(-round(a, 12), -round(b, 12)) for a, b in zip(values, second, strict=True)]


def nearest(keys, k):
    last = sorted(keys)[min(k or len(keys), len(keys)) - 1]
    return [i for i, key in enumerate(keys) if key <= last]


def quantifier(share, alpha, beta):
    if share <= alpha:
        return 0
    if share <= (alpha + beta) / 2:
        return 2 * (share - alpha) ** 2 / (beta - alpha) ** 2
    return 1 - 2 * (share - beta) ** 2 / (beta - alpha) ** 2 if share <= beta else 1


def owa(values, k):
    best = sorted(values, reverse=True)[:k]
    j = len(best)
    return sum(value * 2 * (j - i) / (j * (j + 1)) for i, value in enumerate(best))


def approximations(name, values, member, near, params):
    if name == "frnn-vqrs":
        total = sum(values[i] for i in near)
        share = sum(min(values[i], member[i]) for i in near) / total if total > 1e-12 else 0
        return quantifier(share, *params["most"]), quantifier(share, *params["some"])
    lower = min(IMPLICATORS[params["implicator"]](values[i], member[i]) for i in near)
    upper = max(T_NORMS[params["tnorm"]](values[i], member[i]) for i in near)
    return lower, upper


def figure_3(name, values, labels, near, params):
    mu1, mu2, chosen = 0, 0, None
    for label in sorted(set(labels)):
        lower, upper = approximations(name, values, [int(y == label) for y in labels], near, params)
        if lower >= mu1 and upper >= mu2:
            chosen, mu1, mu2 = label, lower, upper
    return chosen


def score(name, values, member, near, params):
    if name == "fnn":
        exact = any(values[i] == 0 for i in near)
        weights = {
            i: values[i] == 0 if exact else values[i] ** (-1 / (params["m"] - 1)) for i in near
        }
        return sum(weights[i] * member[i] for i in near) / sum(weights.values())
    if name == "frnn-o":
        return sum(math.exp(-values[i]) * member[i] for i in near) / len(near)
    if name in ("frnn-frs", "frnn-vqrs"):
        return sum(approximations(name, values, member, near, params)) / 2
    inside = [value for value, is_in in zip(values, member, strict=True) if is_in]
    outside = [value for value, is_in in zip(values, member, strict=True) if not is_in]
    return (1 - owa(outside, params["k"]) + owa(inside, params["k"])) / 2


def classify(name, rows, labels, query, params):
    """The class, and every class's score."""
    values, keys = nearness(name, rows, query, params)
    near = nearest(keys, params["k"])
    scores = {
        label: float(score(name, values, [int(y == label) for y in labels], near, params))
        for label in sorted(set(labels))
    }
    if params.get("decision") == "both":
        return figure_3(name, values, labels, near, params), list(scores.values())
    tied = [label for label in scores if scores[label] >= max(scores.values()) * (1 - 1e-9)]
    for shell in sorted(set(keys)):
        present = [y for y, key in zip(labels, keys, strict=True) if key == shell]
        most = max(map(present.count, tied))
        tied = [label for label in tied if present.count(label) == most]
    return tied[0], list(scores.values())


def regress(rows, targets, query, params):
    values, keys = nearness("frnn-frs", rows, query, params)
    near = nearest(keys, params["k"])
    width = max(targets) - min(targets) or 1
    alike = {z: [1 - abs(t - targets[z]) / width for t in targets] for z in near}
    weights = {z: sum(approximations("frnn-frs", values, alike[z], near, params)) for z in near}
    return float(sum(weights[z] * targets[z] for z in near) / sum(weights.values()))
