"""The algorithms as docs/methods/rough.md states them: no bitsets, merged rows or caches."""

from collections import Counter
from itertools import pairwise

import numpy as np

from rulekit.rules import Interval, Is

TIE = 1e-9


def degree(condition, X):
    column = X[condition.feature].to_numpy()
    if isinstance(condition, Is):
        return 1.0 * (column == condition.value)
    if isinstance(condition, Interval):
        low = -np.inf if condition.low is None else condition.low
        high = np.inf if condition.high is None else condition.high
        return 1.0 * ((low < column) & (column <= high))
    rising = np.interp(column, condition.rise, [0, 1]) if condition.rise else 1
    falling = np.interp(column, condition.fall, [1, 0]) if condition.fall else 1
    return np.minimum(rising, falling) * np.ones(len(X))


def block(conditions, X):
    return np.min([np.ones(len(X)), *(degree(c, X) for c in conditions)], axis=0)


def pairs_of(X, numeric=None):
    """`numeric` makes the pairs of one numeric column, from its name and values."""
    pairs = []
    for name, column in X.items():
        if column.dtype == float:
            pairs += numeric(name, column.to_numpy())
        elif column.nunique() > 1:
            pairs += [Is(name, value) for value in sorted(set(column))]
    return pairs


def midpoints(values):
    return [(low + high) / 2 for low, high in pairwise(sorted(set(values)))]


def both_sides(name, values):
    sides = [(Interval(name, None, cut), Interval(name, cut, None)) for cut in midpoints(values)]
    return [side for both in sides for side in both]


def caim(values, y):
    def score(cuts):
        places = np.searchsorted(sorted(cuts), values)
        counts = [Counter(y[places == place]) for place in range(len(cuts) + 1)]
        return np.mean([max(count.values()) ** 2 / count.total() for count in counts])

    cuts, best = [], 0
    while scores := {cut: score([*cuts, cut]) for cut in midpoints(values) if cut not in cuts}:
        cut = first_best(scores)
        if scores[cut] <= best + TIE and len(cuts) + 1 >= len(set(y)):
            break
        cuts, best = [*cuts, cut], scores[cut]
    return sorted(cuts)


def caim_intervals(y):
    return lambda name, values: [
        Interval(name, *ends) for ends in pairwise([None, *caim(values, y), None])
    ]


def first_best(scores, sizes=None):
    top = max(scores.values())
    best = [key for key, score in scores.items() if score >= top - TIE * abs(top)]
    return first_best({key: -sizes[key] for key in best}) if sizes else best[0]


def approximation(rows, members, kind):
    rows = list(map(tuple, rows))
    test = all if kind == "lower" else any
    return np.array(
        [test(m for other, m in zip(rows, members, strict=True) if other == row) for row in rows]
    )


def shortened(premise, included):
    for pair in premise[::-1]:
        rest = [other for other in premise if other != pair]
        if rest and included(rest):
            premise = rest
    return premise


def implies(one, other):
    if one.feature != other.feature or isinstance(one, Is):
        return one == other
    if one.low is None:
        return other.low is None and one.high <= other.high
    return other.high is None and one.low >= other.low


def lem2(X, y, pairs, kind, implied=lambda one, other: one == other):
    blocks = {pair: set(np.flatnonzero(degree(pair, X))) for pair in pairs}
    rows = np.transpose([degree(pair, X) for pair in pairs])

    def cases(premise):
        return set.intersection(*(blocks[pair] for pair in premise))

    def cover(concept):
        left, premises = set(concept), []
        while left:
            premise, goal = [], left
            while not premise or not cases(premise) <= concept:
                allowed = [t for t in pairs if not any(implied(held, t) for held in premise)]
                premise.append(min(allowed, key=lambda t: (-len(blocks[t] & goal), len(blocks[t]))))
                goal = goal & blocks[premise[-1]]
            premises.append(shortened(premise, lambda rest: cases(rest) <= concept))
            left -= cases(premises[-1])
        for premise in list(premises):
            if set().union(*(cases(p) for p in premises if p is not premise)) == concept:
                premises.remove(premise)
        return premises

    concepts = {c: set(np.flatnonzero(approximation(rows, y == c, kind))) for c in sorted(set(y))}
    return [(c, premise) for c, concept in concepts.items() for premise in cover(concept)]


def dissimilarity(a, b, w):
    return w @ (np.minimum(1 - a, b) + np.minimum(a, 1 - b)) / (w @ np.maximum(a, b))


def retired(left, degrees):
    return left & (degrees < min(0.5, degrees[left].max()) * (1 - TIE))


def hlem2(X, y, w, pairs, alpha, k, kind):
    blocks = {pair: degree(pair, X) for pair in pairs}
    sizes = {pair: w @ blocks[pair] for pair in pairs}
    strongest = [
        np.argmax([blocks[t].round(9) for t in pairs if t.feature == name], axis=0)
        for name in dict.fromkeys(t.feature for t in pairs)
    ]

    def degrees(premise):
        return np.min([blocks[pair] for pair in premise], axis=0)

    def union(premises):
        return np.max([np.zeros(len(y)), *map(degrees, premises)], axis=0)

    def cover(concept):
        def included(premise):
            return w @ (degrees(premise) * ~concept) <= alpha * (w @ degrees(premise)) * (1 + TIE)

        def near(premises):
            return dissimilarity(union(premises), concept, w) <= k + TIE

        left, premises = concept, []
        while w @ left > (k + TIE) * (w @ concept) and not near(premises):
            premise, goal = [], (1 - union(premises)) * left
            while not premise or not included(premise):
                used = {pair.feature for pair in premise}
                scores = {
                    t: w @ np.minimum(blocks[t], goal) for t in pairs if t.feature not in used
                }
                if not any(scores.values()):
                    break
                premise.append(first_best(scores, sizes))
                goal = np.minimum(goal, blocks[premise[-1]])
            premise = shortened(premise, included)
            left = retired(left, degrees(premise))
            if set(premise) not in map(set, premises):
                premises.append(premise)
        for premise in list(premises):
            rest = [other for other in premises if other is not premise]
            if np.allclose(union(rest), union(premises), rtol=0, atol=TIE) or near(rest):
                premises = rest
        return premises

    concepts = {c: approximation(np.transpose(strongest), y == c, kind) for c in sorted(set(y))}
    return [(c, premise) for c, concept in concepts.items() for premise in cover(concept)]


def information(counts):
    """The mutual information of a table of counts, in bits for all its cases."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    return counts[counts > 0] @ np.log2(counts[counts > 0] / expected[counts > 0])


def compact(X, y, w, pairs, alpha, k):
    blocks = {pair: degree(pair, X) for pair in pairs}

    def side(pair):
        return pair if isinstance(pair, Is) else (pair.feature, pair.rise is None)

    def grown(members, left, is_first):
        premise, degrees = [], np.ones(len(y))
        while True:
            p, n = w @ (degrees * left), w @ (degrees * ~members)
            if premise and n <= alpha * (p + n) * (1 + TIE):
                return premise
            gains = {}
            for pair in pairs:
                narrowed = np.minimum(degrees, blocks[pair])
                if kept := w @ (narrowed * left):
                    purity = kept / (kept + w @ (narrowed * ~members))
                    gains[pair] = kept * np.log2(purity * (p + n) / p)
                    if p + n > 500 and (premise or not is_first):
                        parts = np.array([narrowed, degrees - narrowed]) * w
                        counts = parts @ np.transpose([left, ~members])
                        gains[pair] *= information(counts) > np.log2(w.sum()) / 2
            pair = first_best(gains)
            if gains[pair] <= (TIE if is_first and not premise else np.log2(w.sum()) / 2):
                return premise
            premise = [*(other for other in premise if side(other) != side(pair)), pair]
            degrees = np.minimum(degrees, blocks[pair])

    rules = []
    for c in sorted(set(y)):
        left, first = y == c, len(rules)
        while w @ left > (k + TIE) * (w @ (y == c)):
            if not (premise := grown(y == c, left, len(rules) == first)):
                break
            left = left & (block(premise, X) < block(premise, X)[left].max() / 2 * (1 - TIE))
            if set(premise) not in [set(other) for _, other in rules[first:]]:
                rules.append((c, premise))

    def error(rules):
        votes = np.zeros((len(y), y.max() + 1))
        for c, premise in rules:
            degrees = block(premise, X)
            laplace = (strength(c, premise, X, y, w) + 1) / (w @ degrees + len(set(y)))
            votes[:, c] += degrees * float(f"{laplace:.4g}")
        return w @ (winners(votes, y, w) != y)

    for rule in sorted(rules, key=lambda rule: float(f"{strength(*rule, X, y, w):.6g}")):
        if error(rest := [other for other in rules if other is not rule]) <= error(rules) + TIE:
            rules = rest
    return rules


def strength(c, premise, X, y, w):
    return w @ (block(premise, X) * (y == c))


def winners(votes, y, w):
    smallness = dict(enumerate(-np.bincount(y, w)))
    return np.array([first_best(dict(enumerate(row)), smallness) for row in votes])


def lers_votes(rules, X, y, w, queries):
    full = np.array([block(premise, queries) for _, premise in rules])
    partial = np.array([np.mean([degree(t, queries) for t in p], axis=0) for _, p in rules])
    votes = np.zeros((len(queries), y.max() + 1))
    for (c, premise), degrees in zip(rules, np.where(full.any(axis=0), full, partial), strict=True):
        votes[:, c] += degrees * strength(c, premise, X, y, w) * len(premise)
    return votes, ~full.any(axis=0)


def datasqueezer(X, y, pairs, blanks_meet):
    blocks = {pair: degree(pair, X) for pair in pairs}
    widths = Counter(pair.feature for pair in pairs)

    def squeezed(cases):
        rows = []
        for case in cases:
            held = {pair for pair in pairs if blocks[pair][case]}
            if rows and len(rows[-1][0] & held) >= 2:
                rows[-1] = rows[-1][0] & held, rows[-1][1] + 1
            else:
                rows.append((held, 1))
        return rows

    def rival_meets(held, premise):
        filled = {pair.feature for pair in held}
        return all(t in held or (blanks_meet == "any" and t.feature not in filled) for t in premise)

    rules = []
    for c in sorted(set(y), key=lambda c: (-sum(y == c), c)):
        positive, negative = squeezed(np.flatnonzero(y == c)), squeezed(np.flatnonzero(y != c))
        while positive:
            premise = []
            while not premise or any(rival_meets(held, premise) for held, _ in negative):
                scores = {
                    t: widths[t.feature] * sum(n for held, n in positive if held >= {*premise, t})
                    for t in pairs
                    if t not in premise
                }
                if not any(scores.values()):
                    break
                premise.append(first_best(scores))
            rules.append((c, premise))
            positive = [(held, n) for held, n in positive if not held >= set(premise)]
    return rules
