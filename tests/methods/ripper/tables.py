"""Small random tables with numbers, categories, empty cells and weights."""

import numpy as np
import pandas as pd


def random_table(seed, rows=120, classes=2):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "a": rng.normal(size=rows).round(1),
            "b": rng.integers(0, 6, rows).astype(float),
            "c": rng.choice(["x", "y", "z"], rows),
            "d": rng.random(rows).round(3),
        }
    )
    score = X["a"].abs() + X["b"] / 4 + (X["c"] == "y") + rng.normal(0, 0.3, rows)
    y = pd.qcut(score, classes, labels=False).map(lambda k: f"k{k}")
    return X.mask(rng.random(X.shape) < 0.05), y.rename("class")


def random_weights(seed, rows=120):
    """Ones for an even seed, and fractions for an odd one."""
    return np.random.default_rng(seed).uniform(0.3, 3, rows) if seed % 2 else np.ones(rows)
