"""Whether a card's promises hold, on a folder of tables as for benchmarks/everyday.py.

python -m benchmarks.trust FOLDER [steadiness] [intervals] [drift]
"""

import sys
import warnings
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

import rulekit
from benchmarks.everyday_tables import NUMBERS, TWO, folds, tables
from benchmarks.measure import report
from rulekit.rules.features import encode
from rulekit.rules.scorecard.statistics import steadiness as share_of_matches
from rulekit.rules.scorecard.statistics import steps

BATCH_SIZES, BATCHES = (1, 5, 20, 100, 500, None), 10


def card(kind: str, X: pd.DataFrame, y: pd.Series):
    task = "regression" if kind == NUMBERS else "classification"
    return rulekit.make_method("scorecard", task).fit(X, y)


def steadiness(folder: Path) -> None:
    """Of the cards from five of the ten training parts of a 10-fold split."""
    found = []
    for _, X, y, kind in tables(folder):
        parts = islice(KFold(10, shuffle=True, random_state=0).split(X), 5)
        cards = [card(kind, X.iloc[train], y.iloc[train]).rules_ for train, _ in parts]
        found.append((kind, share_of_matches([steps(c, encode(X, c.features)) for c in cards])))
    for kind, mean in pd.DataFrame(found).groupby(0)[1].mean().items():
        report(f"steadiness with {kind}", f"{mean:.3f}", mean >= 0.8 if kind == TWO else None)


def intervals(folder: Path) -> None:
    found = []
    for fold in (fold for fold in folds(folder) if fold.kind == NUMBERS):
        model = card(fold.kind, fold.X, fold.y)
        predicted, truth = model.predict(fold.queries), fold.truth.to_numpy()
        lower, upper = model.rules_.interval(predicted, 0.9)
        inside = ((lower <= truth) & (truth <= upper))[np.argsort(predicted, kind="stable")]
        found.append([fold.table, inside.mean(), *map(np.mean, np.array_split(inside, 4))])
    by_table = pd.DataFrame(found).groupby(0).mean()
    whole, *quarters = by_table.mean()
    report("90% intervals cover 87% to 93%", f"{whole:.1%}", 0.87 <= whole <= 0.93)
    report(
        "and at least 82% in each quarter of the predictions",
        f"{', '.join(f'{own:.1%}' for own in quarters)}; "
        f"the worst quarter of any table has {by_table.iloc[:, 1:].min().min():.1%}",
        min(quarters) >= 0.82,
    )


def drift(folder: Path) -> None:
    """Batches of held-out rows, on which `predict` should say nothing of drift."""
    silent: dict[int | None, list[bool]] = {size: [] for size in BATCH_SIZES}
    rng = np.random.default_rng(0)
    for fold in folds(folder):
        task = "regression" if fold.kind == NUMBERS else "classification"
        model = rulekit.fit(fold.X.assign(**{fold.y.name: fold.y}), task=task)
        for size in BATCH_SIZES:
            for _ in range(BATCHES if size else 1):
                batch = fold.queries.iloc[rng.permutation(len(fold.queries))[:size]]
                with warnings.catch_warnings(record=True) as said:
                    warnings.simplefilter("always")
                    model.predict(batch)
                silent[size].append(not any("rulekit validate" in str(w.message) for w in said))
    for size, each in silent.items():
        rows = f"{size} rows" if size else "a whole fold"
        share = np.mean(each)
        report(f"predict is silent on 95% of batches of {rows}", f"{share:.1%}", share >= 0.95)


PARTS = {part.__name__: part for part in (steadiness, intervals, drift)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[2:] or PARTS:
        PARTS[name](Path(sys.argv[1]))
