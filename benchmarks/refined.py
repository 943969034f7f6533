"""cbrbcs-refined beside scikit-learn's random forest: `python -m benchmarks.refined [PART]...`."""

import sys

import numpy as np

from benchmarks.beside_forest import on_large_tables, on_table4
from benchmarks.measure import report
from benchmarks.tables import table4_folds
from rulekit.methods import make_method

# Table 4's mean accuracy in a separate implementation of the variant bells, by sparsity.
REFERENCE = {0: 87.8, 1: 87.1}


def refined(**params):
    return make_method("cbrbcs-refined", random_state=0, **params)


def bells():
    folds = [fold for _, fold in table4_folds()]
    for sparsity, expected in REFERENCE.items():
        figures = []
        for fold in folds:
            model = refined(variant="bells", sparsity=sparsity).fit(fold.X, fold.y)
            sizes = [rule.size for rule in model.rules_]
            figures.append([100 * model.score(fold.queries, fold.truth), len(sizes), sum(sizes)])
        accuracy, rules, conditions = np.mean(figures, axis=0)
        report(
            f"bells with sparsity {sparsity} within 0.7 points of {expected}",
            f"{accuracy:.2f}% with {rules:.1f} rules and {conditions:.0f} conditions",
            abs(accuracy - expected) <= 0.7,
        )


def table4():
    on_table4("cbrbcs-refined", most_times=1.5)


def large():
    on_large_tables("cbrbcs-refined", most_seconds=120, most_megabytes=2000)


PARTS = {part.__name__: part for part in (bells, table4, large)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
