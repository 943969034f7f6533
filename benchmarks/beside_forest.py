"""A method's time and accuracy beside scikit-learn's random forest, at the defaults of both."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from benchmarks.measure import cpu_seconds, in_turns, report, with_peak_memory
from benchmarks.tables import table4_folds
from rulekit.methods import make_method
from rulekit.methods.table import seeded


def on_table4(method: str, most_times: float) -> None:
    figures = []
    for _, fold in table4_folds():
        ours, forest = seeded(make_method(method), 0), RandomForestClassifier(random_state=0)
        flags, queries = pd.get_dummies(fold.X), pd.get_dummies(fold.queries)
        fits = partial(ours.fit, fold.X, fold.y), partial(forest.fit, flags, fold.y)
        seconds = in_turns(*fits, rounds=1)
        scores = ours.score(fold.queries, fold.truth), forest.score(queries, fold.truth)
        figures.append([*seconds, *scores, len(ours.rules_), sum(r.size for r in ours.rules_)])
    own_seconds, forest_seconds = np.sum(figures, axis=0)[:2]
    own_score, forest_score, rules, conditions = np.mean(figures, axis=0)[2:]
    report(
        f"{method}'s {len(figures)} fits of Table 4 take at most {most_times} times the forest's",
        f"{own_seconds:.0f} s against {forest_seconds:.0f} s, "
        f"{own_seconds / forest_seconds:.2f} times",
        own_seconds <= most_times * forest_seconds,
    )
    report(
        "their accuracy",
        f"{100 * own_score:.2f}% with {rules:.1f} rules and {conditions:.0f} conditions, "
        f"against {100 * forest_score:.2f}%",
    )


def _fit_seconds(rows: int, method: str | None) -> float:
    X, y = make_classification(rows, 30, n_informative=10, n_classes=3, random_state=0)
    model = make_method(method) if method else RandomForestClassifier()
    seeded(model, 0)
    return cpu_seconds(lambda: model.fit(X, y))


def on_large_tables(method: str, most_seconds: int, most_megabytes: int) -> None:
    small, forest = _fit_seconds(50_000, method), _fit_seconds(50_000, None)
    report(f"{method} on 50,000 rows by 30", f"{small:.1f} s against {forest:.1f} s")
    seconds, peak = with_peak_memory(_fit_seconds, 500_000, method)
    report(
        f"500,000 rows by 30 fit in {most_seconds} s and {most_megabytes:,} MB",
        f"{seconds:.1f} s and {peak:.0f} MB",
        seconds <= most_seconds and peak <= most_megabytes,
    )
    growth = seconds / small
    report("ten times the rows take at most ten times as long", f"{growth:.1f}", growth <= 10)
