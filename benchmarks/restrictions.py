"""Effective restrictions and the fitted vote: accuracy, size, speed, memory and limits.

    python -m benchmarks.restrictions [PART ...] [--everyday FOLDER]

Without arguments it runs all of PARTS. FOLDER holds tables as for benchmarks.everyday.
The peer is scikit-learn's random forest. A data set is left out unless it can be had.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold, train_test_split

from benchmarks import everyday_tables
from benchmarks.measure import cpu_seconds, report, with_peak_memory
from benchmarks.tables import splits_of, table4_folds
from rulekit.data import Unavailable, load_dataset
from rulekit.methods import make_method
from rulekit.methods.restrictions.effective_restrictions import (
    RestrictionsClassifier,
    RestrictionsRegressor,
)

# Of the plain vote.
SETTINGS = {
    "no option": {},
    "max_disjuncts=1": {"max_disjuncts": 1},
    "correction=bonferroni": {"correction": "bonferroni"},
    "min_certainty=0.5": {"min_certainty": 0.5},
    "fit_shapes": {"fit_shapes": True},
}
# Accuracy in percent (100 R² for diabetes) and rules, for each setting, from a separate prototype
# of the same reading of the paper, which itself has only charts. Where two gaps are equally good
# borders, rounding error chose in the prototype; that alone moves wine by 1.6 points.
REFERENCE = {
    "phoneme, 2,200": [(78.7, 25), (78.7, 25), (78.6, 24), (80.8, 67), (78.8, 25)],
    "phoneme": [(78.3, 26), (78.3, 26), (79.0, 23), (81.8, 58), (79.2, 26)],
    "iris": [(88.7, 18), (88.7, 18), (92.7, 10), (92.0, 12), (90.0, 18)],
    "wine": [(88.8, 56), (88.8, 56), (93.2, 14), (94.4, 38), (92.2, 56)],
    "heart": [(82.6, 31), (82.2, 30), (80.7, 13), (82.2, 159), (81.9, 31)],
    "glass": [(53.7, 71), (55.1, 55), (47.1, 3), (52.3, 16), (57.0, 71)],
    "sonar": [(70.2, 1049), (72.6, 667), (53.4, 0), (70.2, 3919)],
    "diabetes": [(39, 48), (39, 41), (15, 3), (-1, 0), (42, 48)],
}


def noise(rows, features, seed=0):
    """The hardest kind of table: hardly a candidate is settled early."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, features)), rng.integers(2, size=rows)


def timed_fit(rows, features):
    """CPU seconds, candidates tested, rules and notices of one search on noise."""
    X, y = noise(rows, features)
    model = RestrictionsClassifier(vote="plain")
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always")
        seconds = cpu_seconds(lambda: model.fit(X, y))
    tested = sum(step["candidates"] for step in model.search_)
    return seconds, tested, len(model.rules_), [str(notice.message) for notice in notices]


def on_table4(method, folds, **params):
    """The means over the folds, in percent for accuracy and in CPU seconds for a fit."""
    records = []
    for _, fold in folds:
        model = make_method(method, **params)
        seconds = cpu_seconds(partial(model.fit, fold.X, fold.y))
        truth = fold.truth.to_numpy()[:, None] == model.classes_
        of_truth = (model.predict_proba(fold.queries) * truth).sum(axis=1)
        records.append(
            {
                "accuracy": 100 * model.score(fold.queries, fold.truth),
                "rules": len(model.rules_),
                "log_loss": -np.log(of_truth.clip(np.finfo(float).eps)).mean(),
                "seconds": seconds,
            }
        )
    return pd.DataFrame(records).mean()


def in_words(means):
    return f"{means.accuracy:.2f}% from {means.rules:.1f} rules, log loss {means.log_loss:.3f}"


def table4():
    folds = table4_folds()
    fitted = on_table4("effective-restrictions", folds)
    report(
        "Table 4's sets: 83% or more, from at most 45 rules, with a log loss under 0.5",
        in_words(fitted),
        fitted.accuracy >= 83 and fitted.rules <= 45 and fitted.log_loss < 0.5,
    )
    plain = on_table4("effective-restrictions", folds, vote="plain")
    report("the same with the plain vote", f"{in_words(plain)}, {plain.seconds:.3f} s a fit")
    forest = RandomForestClassifier(random_state=0)
    peer = np.mean([cpu_seconds(partial(forest.fit, pd.get_dummies(f.X), f.y)) for _, f in folds])
    report(
        "a fit takes at most twice a random forest's time",
        f"{fitted.seconds:.3f} s against {peer:.3f} s, {fitted.seconds / peer:.2f} times",
        fitted.seconds <= 2 * peer,
    )


def hlem2():
    folds = table4_folds()
    plain, fitted = (on_table4("hlem2", folds, vote=vote) for vote in ("plain", "fitted"))
    report(
        "hlem2 with the fitted vote is as accurate as without, from 40% fewer rules",
        f"{in_words(fitted)}, against {in_words(plain)}, "
        f"in {fitted.seconds / plain.seconds:.1f} times the time",
        fitted.accuracy >= plain.accuracy and fitted.rules <= 0.6 * plain.rules,
    )


def other_learners():
    """On two folds of each set, since some of these are slow."""
    folds = table4_folds()[::5]
    for method, params in {
        "lem2": {},
        "mlem2": {},
        "brbcs": {},
        "cbrbcs": {"random_state": 0},
    }.items():
        plain, fitted = (on_table4(method, folds, vote=v, **params) for v in ("plain", "fitted"))
        report(f"{method} with the fitted vote", f"{in_words(fitted)}, against {in_words(plain)}")


def everyday(folder):
    scores, rules = [], []
    for fold in everyday_tables.folds(folder):
        if fold.kind == everyday_tables.NUMBERS:
            model = RestrictionsRegressor()
            scores.append(everyday_tables.scores(model, fold)["score"])
            rules.append(len(model.rules_))
    report(
        "everyday regression tables: an R² of 0.51 or more, from at most 40 rules",
        f"{np.mean(scores):.3f} from {np.mean(rules):.1f} rules",
        np.mean(scores) >= 0.51 and np.mean(rules) <= 40,
    )


def growth():
    small, tested_small, *_ = timed_fit(10_000, 20)
    (large, tested_large, *_), megabytes = with_peak_memory(timed_fit, 100_000, 20)
    each_small, each_large = small / tested_small, large / tested_large
    report(
        "10 times the rows cost at most 12 times the time for each candidate",
        f"{each_small * 1e6:.1f} µs at 10,000 rows, {each_large * 1e6:.1f} µs at 100,000 "
        f"({tested_large:,} candidates in {large:.1f} s), {each_large / each_small:.1f} times",
        each_large <= 12 * each_small,
    )
    report("under 1 GB at 100,000 rows by 20 features", f"{megabytes:.0f} MB", megabytes < 1000)


def width():
    (seconds, _, rules, notices), megabytes = with_peak_memory(timed_fit, 1000, 500)
    said = any("max_candidates" in notice for notice in notices)
    report(
        "on 500 features the search stops at its limit, keeps its rules and says so",
        f"{rules} rules in {seconds:.2f} s and {megabytes:.0f} MB, {len(notices)} notice",
        said and rules > 0 and megabytes < 1000,
    )


def chance_rules():
    def rule_counts(**params):
        model = RestrictionsClassifier(**params)
        return [len(model.fit(*noise(500, 10, seed)).rules_) for seed in range(100)]

    def in_tables(counts):
        return f"{np.mean(counts):.2f} on average; some in {np.count_nonzero(counts)} tables"

    counts = rule_counts()
    target = "no rule in at least 90 of 100 tables of noise (500 rows, 10 features)"
    report(target, in_tables(counts), counts.count(0) >= 90)
    for setting in ("no option", "correction=bonferroni"):
        counts = rule_counts(vote="plain", **SETTINGS[setting])
        report(f"the plain vote with {setting}", in_tables(counts))


def task(name):
    """The estimator class, the table and its splits."""
    if name == "diabetes":
        X, y = load_diabetes(return_X_y=True, as_frame=True)
        return RestrictionsRegressor, X, y, list(KFold(10, shuffle=True, random_state=0).split(X))
    data = load_dataset(name.removesuffix(", 2,200"))
    if name.endswith("2,200"):
        rows = np.arange(len(data.y))
        splits = [train_test_split(rows, train_size=2200, stratify=data.y, random_state=0)]
    else:
        splits = splits_of(data)
    return RestrictionsClassifier, data.X, data.y, splits


def plain_vote():
    for name, figures in REFERENCE.items():
        try:
            estimator, X, y, splits = task(name)
        except Unavailable as error:
            report(f"{name} left out", str(error))
            continue
        for setting, (expected, expected_rules) in zip(SETTINGS, figures, strict=False):
            folds = []
            for train, test in splits:
                model = estimator(vote="plain", **SETTINGS[setting])
                model.fit(X.iloc[train], y.iloc[train])
                folds.append((100 * model.score(X.iloc[test], y.iloc[test]), len(model.rules_)))
            score, rules = np.mean(folds, axis=0)
            report(
                f"{name}, the plain vote with {setting}, within 1.5 points",
                f"{score:.1f} with {rules:.0f} rules, against {expected} with {expected_rules}",
                abs(score - expected) <= 1.5,
            )


PARTS = (table4, chance_rules, hlem2, other_learners, growth, width, plain_vote)


def main():
    parts = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}")
    parser.add_argument("--everyday", type=Path)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    if options.everyday:
        everyday(options.everyday)
    for name in options.parts or ([] if options.everyday else parts):
        parts[name]()


if __name__ == "__main__":
    main()
