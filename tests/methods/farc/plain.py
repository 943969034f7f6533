"""FARC-HD's stages as docs/methods/farc-hd.md states them, one rule and one row at a time."""

from itertools import combinations

import numpy as np


def candidates(degrees, columns, members, depth, min_support, max_confidence):
    """Each candidate's labels, with its confidence."""
    found, extendable = {}, {()}
    for length in range(1, depth + 1):
        for labels in combinations(range(len(degrees)), length):
            if len({columns[label] for label in labels}) < length:
                continue
            if not set(combinations(labels, length - 1)) <= extendable:
                continue
            degree = degrees[list(labels)].prod(axis=0)
            if degree[members].sum() / len(members) < min_support * members.mean():
                continue
            confidence = degree[members].sum() / degree.sum()
            if confidence > 0.4:
                found[labels] = confidence
            if confidence <= max_confidence:
                extendable.add(labels)
    return found


def screened(confidences, degrees, members, k):
    left = {labels: degrees[list(labels)].prod(axis=0) for labels in confidences}
    times, chosen = np.zeros(len(members)), []
    while (times[members] < k).any():
        weights = np.where(times < k, 1 / (times + 1), 0)
        scores = {}
        for labels, degree in left.items():
            weighted = weights * degree * confidences[labels]
            if a := weighted[members].sum():
                scores[labels] = a / weights[members].sum() * (a / weighted.sum() - members.mean())
        if not scores:
            break
        chosen.append(max(scores, key=scores.get))
        times += left.pop(chosen[-1]) > 0
    return chosen


def fitness(rules, offsets, shifts, y, screened_count, alpha):
    classes = sorted(set(y), key=lambda outcome: -np.sum(y == outcome))
    right = uncovered = 0
    for row, outcome in enumerate(y):
        votes = dict.fromkeys(classes, 0.0)
        for rule in rules:
            degrees = [max(0, 1 - abs(offsets[at, row] - shifts[at])) for at in rule.labels]
            votes[rule.outcome] += rule.confidence * np.prod(degrees)
        right += max(votes, key=votes.get) == outcome
        uncovered += not any(votes.values())
    ruleless = len(set(classes) - {rule.outcome for rule in rules})
    size = alpha * screened_count / (screened_count - len(rules) + 1)
    return 100 * right / len(y) - size - 5 * uncovered - 5 * ruleless
