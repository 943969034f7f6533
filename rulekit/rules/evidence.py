"""Dempster's rule, for rules that put their mass on single classes and on the whole frame.

The frame is the set of all classes, and its mass stands for ignorance. On such masses Dempster's
rule adds up one weight of evidence for each class. Sums are kept in place of products, which
underflow when many rules or rows combine.
"""

import numpy as np

from rulekit.evaluation.uncertainty import Bounds

# The highest activation. It keeps two certain rules from contradicting each other outright.
CAP = 1 - 1e-9
# Added to each class in `committed`, so that a row without evidence gets equal probabilities.
FLOOR = 1e-8


def weights_of_evidence(activation: np.ndarray, beliefs: np.ndarray) -> np.ndarray:
    """Rows by classes, from activations (rules by rows) and beliefs (rules by classes)."""
    rules, rows = np.nonzero(activation)
    return summed_evidence(rules, rows, activation[rules, rows], beliefs, activation.shape[1])


def summed_evidence(
    rules: np.ndarray, rows: np.ndarray, activation: np.ndarray, beliefs: np.ndarray, size: int
) -> np.ndarray:
    """The same for `size` rows, from the pairs of a rule and a row whose activation is above 0."""
    discount = np.minimum(activation, CAP)
    odds = discount / (1 - discount * np.minimum(beliefs.sum(axis=1), 1)[rules])
    evidence = np.empty((size, beliefs.shape[1]))
    for outcome, belief in enumerate(beliefs.T):
        evidence[:, outcome] = np.bincount(rows, np.log1p(odds * belief[rules]), len(evidence))
    return evidence


def summed_commitment(
    rules: np.ndarray, rows: np.ndarray, activation: np.ndarray, beliefs: np.ndarray, size: int
) -> np.ndarray:
    """For each row, minus the logarithm of the frame's mass under the unnormalised rule."""
    on_classes = np.minimum(activation, CAP) * np.minimum(beliefs.sum(axis=1), 1)[rules]
    return -np.bincount(rows, np.log1p(-on_classes), size)


def belief_bounds(evidence: np.ndarray, commitment: np.ndarray) -> Bounds:
    """Each class's belief and plausibility, and each row's ignorance and conflict.

    Ignorance is the frame's mass. Conflict is the empty set's, before it is normalised away.
    """
    classes, frame = masses(evidence)
    # Normalising divides every mass by 1 - conflict. The largest mass tells that most exactly.
    top = evidence.max(axis=1)
    agreement = np.exp(top - commitment) / (classes.max(axis=1) + frame[:, 0])
    return Bounds(classes, classes + frame, frame[:, 0], np.maximum(1 - agreement, 0))


def masses(evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of weights, the mass on each class, and the mass left on the frame."""
    top = evidence.max(axis=1, keepdims=True)
    classes = np.exp(evidence - top) * -np.expm1(-evidence)
    frame = np.exp(-top)
    total = classes.sum(axis=1, keepdims=True) + frame
    return classes / total, frame / total


def pignistic(evidence: np.ndarray) -> np.ndarray:
    """Probabilities that share the frame's mass equally among the classes."""
    classes, frame = masses(evidence)
    return classes + frame / evidence.shape[1]


def committed(evidence: np.ndarray) -> np.ndarray:
    """Probabilities from the classes' masses alone: in proportion to expm1(weight) + FLOOR."""
    classes, frame = masses(evidence)
    shares = classes + FLOOR * frame
    return shares / shares.sum(axis=1, keepdims=True)
