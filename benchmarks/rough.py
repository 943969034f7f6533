"""The rough-set learners: speed beside Weka's JRip and a random forest, memory, and growth.

JRip needs a JDK and Weka (see benchmarks/weka.py). Name parts to run only those:

    python -m benchmarks.rough jrip speed growth mlem2 accuracy simplification
"""

import sys
import warnings
from functools import partial

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

from benchmarks import weka
from benchmarks.measure import cpu_seconds, in_turns, report, with_peak_memory
from benchmarks.tables import Fold, folds_of, own_split
from rulekit.data import load_dataset
from rulekit.methods import make_method

LEARNERS = {
    "lem2": partial(make_method, "lem2"),
    "datasqueezer": partial(
        make_method, "datasqueezer", deciding_rule="widest", blanks_meet="none"
    ),
    "hlem2": partial(make_method, "hlem2"),
    "hlem2-compact": partial(make_method, "hlem2", variant="compact"),
}
SMALL_SETS = ["tae", "heart", "hepatitis", "australian", "contraceptive"]
# Mean accuracy and macro F1 in percent on those and adult, from a separate prototype on the same
# folds. Its compact variant lacks the guards for large and skewed tables.
REFERENCE = {
    "lem2": (72.3, 66.8),
    "datasqueezer": (64.4, 48.7),
    "hlem2": (73.8, 68.4),
    "hlem2-compact": (74.0, 69.4),
}


def jrip() -> None:
    if not weka.available():
        print("left out: JRip, which needs Weka and a JDK.")
        return
    for name in ("car", "nursery"):
        data = load_dataset(name)
        # The best of three fits, by which time Java has compiled JRip's loops.
        peers = weka.run_weka(weka.JRIP, [], [(data.X, data.y, data.X[:1])] * 3)
        peer = min(result.fit_seconds for result in peers)
        model = make_method("lem2")
        ours = cpu_seconds(partial(model.fit, data.X, data.y), repeats=3)
        report(
            f"lem2 fits {name} faster than JRip",
            f"{ours:.3f} s ({len(model.rules_)} rules) against {peer:.3f} s "
            f"({peers[0].rules:.0f}), {peer / ours:.1f} times as fast",
            ours < peer,
        )


def speed() -> None:
    for name, rounds in (("adult", 1), ("satimage", 2)):
        X, y, *_ = own_split(name)
        codes = X.apply(lambda column: column.cat.codes if column.dtype == "category" else column)
        ours, forest = in_turns(
            partial(make_method("hlem2").fit, X, y),
            partial(RandomForestClassifier(random_state=0).fit, codes, y),
            rounds=rounds,
        )
        report(
            f"hlem2 fits {name} within 4 times a random forest",
            f"{ours:.1f} s against {forest:.1f} s, {ours / forest:.1f} times",
            ours <= 4 * forest,
        )


def fit_on_adult(learner: str, share: float) -> tuple[float, int]:
    """CPU seconds and rules, for a share of the training rows."""
    X, y, *_ = own_split("adult")
    if share < 1:
        X, _, y, _ = train_test_split(X, y, train_size=share, stratify=y, random_state=0)
    model = LEARNERS[learner]()
    return cpu_seconds(lambda: model.fit(X, y)), len(model.rules_)


def growth() -> None:
    """The growth in time is that of the rules times that of the time for each rule."""
    for learner in LEARNERS:
        (small, few), small_peak = with_peak_memory(fit_on_adult, learner, 0.1)
        (large, many), peak = with_peak_memory(fit_on_adult, learner, 1)
        report(
            f"{learner} fits adult within 20 CPU seconds and 1 GB",
            f"{large:.1f} s, {peak:.0f} MB for the whole process",
            large <= 20 and peak < 1000,
        )
        report(
            f"{learner} from a tenth of adult to all",
            f"{large / small:.1f} times the time ({small:.2f} to {large:.2f} s), "
            f"{small_peak:.0f} to {peak:.0f} MB, {many / few:.1f} times the rules ({few} to "
            f"{many}) at {large / small * few / many:.1f} times the time for each",
        )
    (seconds, rules), peak = with_peak_memory(compact_on_noisy_numbers, 100_000)
    report(
        "hlem2-compact on 100,000 noisy rows of 20 numbers",
        f"{seconds:.1f} s and {peak:.0f} MB, for {rules} rules",
    )


def compact_on_noisy_numbers(rows: int) -> tuple[float, int]:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 20))
    y = (X[:, 0] + X[:, 1] * X[:, 2] > 0) ^ (rng.random(rows) < 0.1)
    model = LEARNERS["hlem2-compact"]()
    return cpu_seconds(lambda: model.fit(X, y)), len(model.rules_)


def mlem2() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 6))
    y = X[:, 0] + X[:, 1] + rng.normal(size=len(X)) > 0
    for kind, table in (("noisy numbers", X), ("the same to two decimals", X.round(2))):
        fits = (partial(make_method("mlem2").fit, table[:rows], y[:rows]) for rows in (200, 2000))
        small, large = in_turns(*fits, rounds=3)
        report(
            f"mlem2 from 200 to 2,000 rows of {kind}, within 30 times the time",
            f"{small:.3f} to {large:.2f} s, {large / small:.0f} times",
            large <= 30 * small,
        )


def scores(learner: str, fold: Fold, **params: float) -> tuple[float, ...]:
    model = LEARNERS[learner](**params).fit(fold.X, fold.y)
    prediction, sizes = model.predict(fold.queries), [rule.size for rule in model.rules_]
    f1 = f1_score(fold.truth, prediction, average="macro")
    return 100 * np.mean(prediction == fold.truth), 100 * f1, len(sizes), np.mean(sizes or 0)


def accuracy() -> None:
    sets = [*map(folds_of, SMALL_SETS), [own_split("adult")]]
    for learner, expected in REFERENCE.items():
        means = [np.mean([scores(learner, fold) for fold in folds], axis=0) for folds in sets]
        right, f1, rules, length = np.mean(means, axis=0)
        report(
            f"{learner}: six-set accuracy and F1 within 1.5 points of {expected}",
            f"{right:.1f} and {f1:.1f}, with {rules:.0f} rules of length {length:.1f}",
            np.abs(np.subtract((right, f1), expected)).max() <= 1.5,
        )


def simplification() -> None:
    """The paper's claim that alpha and k simplify the rules."""
    folds = [fold for name in SMALL_SETS for fold in folds_of(name)]
    for level in (0, 0.05, 0.2):
        each = [scores("hlem2", fold, alpha=level, k=level) for fold in folds]
        right, _, rules, length = np.mean(each, axis=0)
        report(
            f"hlem2 with alpha = k = {level} on the five small sets",
            f"{rules:.0f} rules of length {length:.1f}, {right:.1f}% right",
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    parts = {part.__name__: part for part in (jrip, speed, growth, mlem2, accuracy, simplification)}
    for name in sys.argv[1:] or parts:
        parts[name]()
