"""The nearest-neighbour methods: speed beside two peers, sweeps, ties and memory.

One peer is fuzzy-rough-learn. Install it in an environment of its own, and run from there:

    python -m venv ../frlearn
    ../frlearn/bin/pip install -e . fuzzy-rough-learn==0.2.2
    ../frlearn/bin/python -m benchmarks.neighbours
"""

import importlib.util
import time
from functools import partial
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from threadpoolctl import threadpool_limits

from benchmarks.measure import cpu_seconds, in_turns, report, with_peak_memory
from benchmarks.tables import Fold, folds_of
from rulekit.methods import make_method
from rulekit.rules.rule import TIE

METHODS = ["fnn", "frnn-o", "frnn-frs", "frnn-vqrs", "frnn-owa"]
FRACTIONS = [step / 30 for step in range(1, 31)]
# The methods that fuzzy-rough-learn has too, with the number of neighbours that it needs for each.
PEER_K = {"frnn-frs": 1, "frnn-owa": 20}


def ours(fold: Fold, method: str, **params: Any) -> np.ndarray:
    return make_method(method, **params).fit(fold.X, fold.y).predict(fold.queries)


def fuzzy_rough_learn(fold: Fold, k: int) -> np.ndarray:
    from frlearn.classifiers import FRNN

    model = FRNN(upper_k=k, lower_k=k)(fold.X.to_numpy(), fold.y.cat.codes.to_numpy())
    codes = model.classes[model(fold.queries.to_numpy()).argmax(axis=1)]
    return fold.y.cat.categories[codes].to_numpy()


def brute_force(fold: Fold, k: int) -> np.ndarray:
    knn = KNeighborsClassifier(k, algorithm="brute", metric="manhattan")
    return make_pipeline(MinMaxScaler(), knn).fit(fold.X, fold.y).predict(fold.queries)


def beside_fuzzy_rough_learn(name: str, fold: Fold) -> None:
    for method, k in PEER_K.items():
        our_method = partial(ours, fold, method, aggregation="mean")
        peer = partial(fuzzy_rough_learn, fold, k)
        agreement = np.mean(our_method() == peer())
        seconds, peer_seconds = in_turns(our_method, peer, rounds=5)
        report(
            f"{method} on {name}, at least 5 times as fast as fuzzy-rough-learn",
            f"{peer_seconds / seconds:.1f} times ({1000 * seconds:.0f} against "
            f"{1000 * peer_seconds:.0f} ms), with the same class for {agreement:.1%}",
            peer_seconds >= 5 * seconds,
        )


def beside_scikit_learn(name: str, fold: Fold) -> None:
    for method, k in {**PEER_K, "frnn-vqrs": 10}.items():
        manhattan, squared, peer = in_turns(
            partial(ours, fold, method, aggregation="mean"),
            partial(ours, fold, method, aggregation="mean-square"),
            partial(brute_force, fold, k),
            rounds=7,
        )
        report(
            f"{method} on {name}, at most 1.5 times scikit-learn's Manhattan {k}-NN",
            f"{manhattan / peer:.2f} times ({1000 * manhattan:.0f} against {1000 * peer:.0f} ms); "
            f"{squared / peer:.2f} with mean-square",
            manhattan <= 1.5 * peer,
        )


def sweep(name: str, fold: Fold, method: str) -> None:
    def together() -> list[np.ndarray]:
        model = make_method(method).fit(fold.X, fold.y)
        return [a.probabilities for a in model.answer_sweep(fold.queries, "k_fraction", FRACTIONS)]

    apart = []

    def separately() -> None:
        for fraction in FRACTIONS:
            model = make_method(method, k_fraction=fraction).fit(fold.X, fold.y)
            apart.append(model.predict_proba(fold.queries))

    share = cpu_seconds(together, repeats=3) / cpu_seconds(separately)
    with threadpool_limits(1):  # as `apart` was computed: threads change the last bit of a sum
        equal = np.array_equal(together(), apart)
    report(
        f"a 30-value sweep of {method} on {name}, at most a tenth of 30 runs",
        f"1/{1 / share:.1f}, with {'equal' if equal else 'different'} probabilities",
        share <= 0.1 and equal,
    )


def ties(name: str) -> None:
    """What the tie rule is worth, beside Fig. 3's choice of the last tied class."""
    shares = []
    for fold in folds_of(name):
        model = make_method("frnn-frs", aggregation="min").fit(fold.X, fold.y)
        scores = model.class_scores(fold.queries)
        tied = scores >= scores.max(axis=1, keepdims=True) * (1 - TIE)
        last = model.classes_[::-1][tied[:, ::-1].argmax(axis=1)]
        events = [
            tied.sum(axis=1) > 1,
            last == fold.truth,
            model.predict(fold.queries) == fold.truth,
        ]
        shares.append(np.mean(events, axis=1))
    report(
        f"frnn-frs with min on {name}",
        "{:.0%} tied; {:.1%} right by the last class, {:.1%} by the tie rule".format(
            *np.mean(shares, axis=0)
        ),
    )


def large_table_seconds(method: str) -> float:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 20))
    y = np.digitize(X[:, :3].sum(axis=1), [-1, 1])
    start = time.process_time()
    make_method(method).fit(X[:50_000], y[:50_000]).predict_proba(X[50_000:])
    return time.process_time() - start


def memory(method: str) -> None:
    seconds, megabytes = with_peak_memory(large_table_seconds, method)
    report(
        f"{method}, 10,000 queries against 50,000 rows of 20 features, under 1 GB",
        f"{megabytes:.0f} MB for the whole process, in {seconds:.1f} CPU seconds",
        megabytes < 1000,
    )


def main() -> None:
    folds = {name: folds_of(name)[0] for name in ("letter-dgoq", "satimage")}
    if importlib.util.find_spec("frlearn"):
        for name, fold in folds.items():
            beside_fuzzy_rough_learn(name, fold)
    else:
        print(
            "left out: fuzzy-rough-learn; the top of benchmarks/neighbours.py says how to add it."
        )
    for name, fold in folds.items():
        beside_scikit_learn(name, fold)
    for method in METHODS:
        sweep("letter-dgoq", folds["letter-dgoq"], method)
    for name in ("letter-dgoq", "cleveland"):
        ties(name)
    for method in METHODS:
        memory(method)


if __name__ == "__main__":
    main()
