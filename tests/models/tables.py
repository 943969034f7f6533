"""Small tables, and the lists of methods, that the tests of models and rules share."""

import io
from functools import cache

import numpy as np
import pandas as pd

import rulekit
from rulekit.methods import METHODS
from rulekit.methods.base import RuleClassifier

EVERY_TASK = [(name, task) for name, method in METHODS.items() for task in method.tasks]
CLASSIFIERS = [name for name, task in EVERY_TASK if task == "classification"]
RULE_LEARNERS = [
    name for name in CLASSIFIERS if isinstance(rulekit.make_method(name), RuleClassifier)
]
BY_HAND = [name for name in RULE_LEARNERS if name in ("scorecard", "rule-list")]
# Those whose printout is a list of voting rules, which tests/rules/by_hand.py can apply.
VOTERS = [name for name in RULE_LEARNERS if name not in (*BY_HAND, "ripper", "furia", "cart")]
# Settings that spare the tests a long search.
QUICK = {"farc-hd": {"evaluations": 200}}
RULE_TASKS = [(name, task) for name, task in EVERY_TASK if name in RULE_LEARNERS]


def patients(seed=0, rows=150, task="classification"):
    """Numbers of unlike scales, categories, empty cells and a noisy target."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "Opto(F99)_Q": rng.uniform(-5, 5, rows).round(2),
            "body mass": rng.normal(70, 12, rows).round(1),
            "ward": rng.choice(["north", "south", "east"], rows),
        }
    )
    score = table["Opto(F99)_Q"] / 3 + (table["body mass"] - 70) / 12 + (table["ward"] == "east")
    score += rng.normal(0, 0.3, rows)
    classes = np.select([score < -0.4, score < 0.9], ["Mild", "Severe"], "Fatal")
    table = table.mask(rng.random(table.shape) < 0.06)
    return table.assign(outcome=classes if task == "classification" else score.round(3))


def new_patients(rows=60):
    """With an unseen category, values far outside the training range, and a row of empty cells."""
    table = patients(1, rows).drop(columns="outcome")
    table.loc[:3, "ward"] = "west"
    table.loc[4:7, "body mass"] = [5, 140, 250, 20]
    table.loc[6:9, "Opto(F99)_Q"] = [-30, 30, 12, -12]
    table.loc[10] = np.nan
    return table


def fitted(table, method, task="classification", **choices):
    return rulekit.fit(table, method, task=task, params=QUICK.get(method), **choices)


@cache
def patients_model(method, task="classification"):
    return fitted(patients(task=task), method, task)


def as_text_cells(csv):
    return pd.read_csv(io.StringIO(csv), dtype=str, na_filter=False)
