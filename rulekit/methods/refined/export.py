"""From tuned arrays to rules in the user's units, rounded as they are printed."""

from dataclasses import replace

import numpy as np

from rulekit.methods.refined.encoding import Encoding
from rulekit.methods.refined.loss import rule_beliefs
from rulekit.methods.refined.thresholds import ThresholdRules
from rulekit.methods.training import Training
from rulekit.rules import Condition, Feature, Grades, Rule, RuleSet, SoftRange
from rulekit.rules.numbers import round_to_scale, significant


def exported(rules: ThresholdRules, encoding: Encoding, training: Training) -> list[Rule]:
    """A rule's bounds on one column become a SoftRange, and its costs on one feature Grades."""
    found = []
    for rule, weight in enumerate(rules.weights):
        bounds = rules.bounds[rules.bounds["rule"] == rule]
        conditions: dict[int, Condition] = {}
        for column in np.unique(bounds["column"]):
            feature, scale = encoding.feature_of[column], encoding.scale[column]
            sides = {}
            for bound in bounds[bounds["column"] == column]:
                width = significant(scale / abs(bound["slope"]), 3)
                threshold = encoding.centre[column] + scale * bound["threshold"]
                sides[bound["slope"] > 0] = (round_to_scale(threshold, width, 3), width)
            name = training.features[feature].name
            conditions[feature] = SoftRange(name, sides.get(True), sides.get(False))
        for feature, indicators in encoding.indicators.items():
            if (costs := rules.costs[rule, indicators]).any():
                grades = [significant(grade, 2) for grade in np.exp(-costs)]
                # What is said of most categories holds for an unseen one too.
                mostly_met = np.mean(np.greater(grades, (1 + min(grades)) / 2)) > 0.5
                other = 1.0 if mostly_met else min(grades)
                conditions[feature] = grades_condition(training.features[feature], grades, other)
        found.append(belief_rule(conditions, rules.belief_logits[rule], weight))
    return found


def grades_condition(feature: Feature, grades: list[float], other: float) -> Grades:
    """From a grade for each category. Those whose grade is `other` need no mention."""
    pairs = zip(feature.categories or (), grades, strict=True)
    return Grades(feature.name, tuple(pair for pair in pairs if pair[1] != other), other)


def belief_rule(conditions: dict[int, Condition], belief_logits: np.ndarray, weight: float) -> Rule:
    """From conditions by feature position. Beliefs are rounded down, so they sum to at most 1."""
    premise = tuple(conditions[feature] for feature in sorted(conditions))
    beliefs = np.floor(rule_beliefs(belief_logits[None])[0] * 1e4) / 1e4
    return Rule((premise,), tuple(beliefs.tolist()), significant(weight))


def ordered_by_use(rules: RuleSet, training: Training) -> RuleSet:
    """Count the rows that each rule decides, and put the rule with most first.

    A row is decided by the rule that gives most to the class predicted for it.
    """
    if not rules:
        return rules
    backing = np.array([np.multiply(rule.consequent, rule.weight) for rule in rules])
    decided, right = np.zeros((2, len(rules)))
    for block in rules.blocks(len(training.y)):
        matrix = training.matrix[block]
        predicted = rules.choose(rules.vote(matrix))
        deciders = (rules.activations(matrix)[0] * backing[:, predicted]).argmax(axis=0)
        decided += np.bincount(deciders, minlength=len(rules))
        right += np.bincount(deciders, predicted == training.y[block], len(rules))
    measured = [
        replace(rule, measures={"decides": rows, "right": hits})
        for rule, rows, hits in zip(rules, decided.tolist(), right.tolist(), strict=True)
    ]
    measured.sort(key=lambda rule: -rule.measures["decides"])
    return replace(rules, rules=tuple(measured))
