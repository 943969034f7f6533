"""Which of the methods on one table to use: the simplest that is not shown to be worse."""

import math
from dataclasses import dataclass

from rulekit.experiment.line_up import BY_HAND, GUESSES
from rulekit.experiment.results import Results
from rulekit.methods.table import METHODS
from rulekit.stats import compare_methods
from rulekit.stats.t_test import TTestPair

# Nobody applies more rules than this with a pencil.
MAX_RULES_BY_HAND = 20


@dataclass(frozen=True)
class Advice:
    """`order` runs from the best score down. `tests` set each other method against the best.

    `method` is None if no method that can be saved has a score. It is in `worse` only if all are.
    """

    order: list[str]
    tests: dict[str, TTestPair]
    worse: set[str]
    method: str | None


def recommend(results: Results) -> Advice:
    lower_is_better = results.metric_info().lower_is_better
    scores = results.scores().iloc[0].dropna().sort_values(ascending=lower_is_better, kind="stable")
    order = list(scores.index)
    if not order:
        return Advice([], {}, set(), None)
    family = compare_methods(
        results.scores()[order],
        lower_is_better=lower_is_better,
        control=order[0],
        folds=results.fold_scores()[order].droplevel(0).dropna(),
        test_train_ratio=results.test_train_ratio(results.datasets[0]),
    ).corrected_t_test
    tests = {p.a if p.b == order[0] else p.b: p for p in (family.pairs if family else ())}
    # Without a test, as when the gap is the same on every fold, the scores decide.
    tested = {name: test for name, test in tests.items() if test.p_holm is not None}
    worse = {n for n in order if (tested[n].better if n in tested else scores[n] != scores.iloc[0])}
    savable = {spec.name for spec in results.config.methods if spec.method in METHODS}
    candidates = [name for name in order if name in savable and name not in GUESSES]
    if not (level := [name for name in candidates if name not in worse]):
        return Advice(order, tests, worse, next(iter(candidates), None))
    simplest = min(level, key=lambda name: (not by_hand(results, name), _size(results, name)))
    return Advice(order, tests, worse, simplest)


def by_hand(results: Results, method: str) -> bool:
    """Whether its model can be applied by hand."""
    spec = results.config.methods[results.methods.index(method)]
    return spec.method in BY_HAND and _size(results, method)[0] <= MAX_RULES_BY_HAND


def _size(results: Results, method: str) -> tuple[float, float]:
    """Rules, then conditions. A model without rules can't be read, and so counts as the largest."""
    rules, conditions = (results.scores(size).iloc[0][method] for size in ("rules", "conditions"))
    return (math.inf, math.inf) if math.isnan(rules) else (rules, conditions)
