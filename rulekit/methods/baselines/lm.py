"""LM, a baseline that Kropotov and Vetrov (2004) only name: a committee of linear classifiers."""

from typing import Annotated

import numpy as np
from pydantic import Field
from sklearn.base import ClassifierMixin

from rulekit.errors import InputError
from rulekit.methods.baselines.machines import Network
from rulekit.methods.baselines.vector_models import VectorEstimator
from rulekit.methods.parameters import Seed

MOST_WEIGHTS = 5_000_000
# In the saved network, a member splits its vote between classes whose scores are within 1 / this.
_SHARPNESS = 1e9


class LinearCommittee(ClassifierMixin, VectorEstimator):
    """A committee of linear machines, which vote.

    Each member scores every class linearly, on z-scores, and votes for its best. Where the
    committee errs on a training row, the wrong member that is nearest to being right is corrected.
    The committee with the fewest errors after any pass is kept. A tie goes to the first class. It
    gives no probabilities.
    """

    members: Annotated[int, Field(ge=1, le=99, description="Linear machines that vote.")] = 5
    passes: Annotated[int, Field(ge=1, description="Most passes over the training rows.")] = 30
    random_state: Seed = None

    def _learn(self, vectors: np.ndarray, y: np.ndarray) -> Network:
        classes = len(self.classes_)
        rows = np.column_stack([vectors, np.ones(len(y))])
        if self.members * classes**2 * (self.members * classes + rows.shape[1]) > MOST_WEIGHTS:
            raise InputError(
                f"a committee of {self.members} is too large for {classes} classes and this many "
                "columns; lower members, or use linear."
            )
        random = np.random.default_rng(self.random_state)
        weights = random.normal(size=(self.members, classes, rows.shape[1]))
        best, fewest = weights, len(y) + 1
        for done in range(self.passes):
            # The step shrinks, so that the weights settle even if no committee fits all rows.
            for row in random.permutation(len(y)):
                correct(weights, rows[row], y[row], step=1 / (1 + done))
            choices = (weights @ rows.T).argmax(axis=1)
            votes = (choices[:, :, None] == np.arange(classes)).sum(axis=0)
            if (errors := int(np.sum(votes.argmax(axis=1) != y))) < fewest:
                best, fewest = weights.copy(), errors
            if not errors:
                break
        return voting_network(best)


def correct(weights: np.ndarray, row: np.ndarray, label: int, step: float) -> None:
    """If the vote is wrong, move one member towards the row's class and away from its choice.

    `weights` is members by classes by inputs.
    """
    scores = weights @ row
    choices = scores.argmax(axis=1)
    if np.bincount(choices).argmax() == label:
        return
    shortfalls = np.where(choices == label, np.inf, scores.max(axis=1) - scores[:, label])
    member = shortfalls.argmin()
    weights[member, label] += step * row
    weights[member, choices[member]] -= step * row


def voting_network(weights: np.ndarray) -> Network:
    """The vote as rectified layers, which a model file can hold. The last input is the constant.

    The first layer has each rival's lead over each class, for each member. The second is 1 where
    no rival leads, and otherwise 0. The third adds up those votes.
    """
    members, classes, inputs = weights.shape
    leads = _SHARPNESS * (weights[:, None] - weights[:, :, None]).reshape(-1, inputs)
    unbeaten = -np.repeat(np.eye(members * classes), classes, axis=0)
    count = np.tile(np.eye(classes), (members, 1))
    biases = leads[:, -1].copy(), np.ones(members * classes), np.zeros(classes)
    return Network((leads[:, :-1].T.copy(), unbeaten, count), biases)
