"""Every test on one table of scores, and the verdict that they lead to.

`compare_methods` makes a `Comparison`, and each `_with_...` function adds one part of it.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from types import MappingProxyType
from typing import Any, Literal

import pandas as pd

from rulekit.errors import InputError, suggest
from rulekit.stats import rank_tests, wilcoxon
from rulekit.stats.bayesian import Bayesian, correlated_t, require_rope, signed_rank
from rulekit.stats.t_test import (
    CorrectedTTests,
    FiveByTwoPair,
    TTestPair,
    five_by_two,
    is_five_by_two,
    t_test_family,
)
from rulekit.stats.table import (
    LeftOut,
    best_first,
    complete_part,
    differences,
    numeric_table,
    ranks,
    require_alpha,
    require_control,
)
from rulekit.stats.wilcoxon import EffectSize, effect_sizes

FORMAT_VERSION = 1
STORED_DIGITS = 10
_RANKINGS = {"aligned_ranks": rank_tests.aligned_ranks, "quade": rank_tests.quade}
_CORRECTIONS = ("finner", "shaffer")
FURTHER_TESTS = (*_RANKINGS, *_CORRECTIONS)
# These tests are made wherever the folds allow. Asking for them only adds a note where they don't.
_FIVE_BY_TWO = "5x2cv"
UNKNOWN_SPLITS = (
    "No t-test is made, since the splits' sizes are unknown, or some splits are the same. "
    "An earlier release's folder gets the test when its config is run again."
)

TestedPair = rank_tests.NemenyiPair | wilcoxon.WilcoxonPair | TTestPair


@dataclass(frozen=True)
class Difference:
    better: str
    worse: str


@dataclass(frozen=True)
class Verdict:
    """The test that decides, and the differences that it shows.

    `test` is "iman_davenport" when that test does not reject, so that no pair may be called
    different.
    """

    test: Literal["iman_davenport", "bonferroni_dunn", "nemenyi", "wilcoxon", "corrected_t_test"]
    differences: tuple[Difference, ...]


@dataclass(frozen=True)
class Extra:
    """A method that stands beside the ranking without entering it, `against` a ranked one.

    Ranks depend on who takes part, so a paper's tests are repeated on the paper's methods alone.
    `datasets` counts the tested ones on which this method has a score. `mean_difference` is its
    score less the other's, and `wins` follow the metric's direction.
    """

    method: str
    against: str
    datasets: int
    mean_score: float
    mean_difference: float
    wins: int
    ties: int
    losses: int


@dataclass(frozen=True)
class Comparison:
    """The outcome of `compare_methods`. A test that the table does not allow is None.

    `datasets` and `methods` are those that entered the tests, in the table's order. The tests
    after `notes` are made only if `also` names them or, for `bayesian`, if there is a `rope`.
    `extras` are the methods that were kept out of the ranks and tests.
    """

    metric: str
    lower_is_better: bool
    alpha: float
    control: str | None
    datasets: tuple[str, ...]
    methods: tuple[str, ...]
    left_out: LeftOut
    mean_scores: Mapping[str, float]
    average_ranks: Mapping[str, float]
    standard_error: float | None = None
    friedman: rank_tests.Friedman | None = None
    iman_davenport: rank_tests.ImanDavenport | None = None
    bonferroni_dunn: rank_tests.BonferroniDunn | None = None
    holm: rank_tests.Holm | None = None
    nemenyi: rank_tests.Nemenyi | None = None
    wilcoxon_against_control: wilcoxon.WilcoxonAgainstControl | None = None
    wilcoxon_all_pairs: wilcoxon.WilcoxonAllPairs | None = None
    corrected_t_test: CorrectedTTests | None = None
    five_by_two: tuple[FiveByTwoPair, ...] | None = None
    effect_sizes: tuple[EffectSize, ...] = ()
    verdict: Verdict | None = None
    notes: tuple[str, ...] = ()
    aligned_ranks: rank_tests.Ranking | None = None
    quade: rank_tests.Ranking | None = None
    finner: rank_tests.ZTests | None = None
    shaffer: rank_tests.ZTests | None = None
    bayesian: Bayesian | None = None
    extras: tuple[Extra, ...] = ()
    also: tuple[str, ...] = field(default=(), metadata={"stored": False})
    rope: float | None = field(default=None, metadata={"stored": False})

    @property
    def order(self) -> tuple[str, ...]:
        """The methods from the best mean rank to the worst; equal ones by name."""
        return best_first(self.average_ranks)

    @property
    def nothing_shown(self) -> bool:
        """Whether Iman-Davenport forbids naming any winner. With two methods it has no say."""
        overall = self.iman_davenport
        return overall is not None and len(self.methods) > 2 and not overall.rejects

    def differences(self, pairs: Iterable[TestedPair]) -> tuple[Difference, ...]:
        """Those of a test's pairs that differ, sorted by mean rank."""
        place = {method: place for place, method in enumerate(self.order)}
        found = [
            Difference(pair.better, pair.b if pair.better == pair.a else pair.a)
            for pair in pairs
            if pair.better is not None
        ]
        return tuple(sorted(found, key=lambda pair: (place[pair.better], place[pair.worse])))

    def to_dict(self) -> dict[str, Any]:
        """Strict JSON. What is undefined or infinite is None; a test not asked for is absent."""
        unasked = set(FURTHER_TESTS) - set(self.also)
        if self.rope is None:
            unasked.add("bayesian")
        if not self.extras:
            unasked.add("extras")
        content = {key: value for key, value in _plain(self).items() if key not in unasked}
        return {"format_version": FORMAT_VERSION, **content}


def compare_methods(
    scores: pd.DataFrame,
    *,
    metric: str = "score",
    lower_is_better: bool = False,
    control: str | None = None,
    alpha: float = 0.05,
    folds: pd.DataFrame | None = None,
    also: str | Iterable[str] = (),
    rope: float | None = None,
    extras: Collection[str] = (),
    test_train_ratio: float | None = None,
) -> Comparison:
    """Test whether methods differ over several data sets, or over the folds of one.

    Parameters
    ----------
    scores : DataFrame
        A column for each method, and a row for each data set. A data set that lacks a score is
        left out.
    metric : str, default="score"
        The name of what the scores measure.
    lower_is_better : bool, default=False
        True for an error or a loss.
    control : str, optional
        Compare each other method with this one. By default all pairs are compared.
    alpha : float, default=0.05
        The significance level.
    folds : DataFrame, optional
        For a single data set, the scores behind its means, indexed by repeat and fold. They are
        for the corrected t-test.
    also : str or list of str, optional
        Further tests, of "aligned_ranks", "quade", "finner" and "shaffer". They do not change
        the verdict.
    rope : float, optional
        The largest difference that does not matter. It adds a Bayesian test, which does not
        change the verdict.
    extras : list of str, optional
        Methods that enter no rank or test, unless one is the control. Each is set beside the
        control or, without one, the best ranked method.
    test_train_ratio : float, optional
        Test rows for each training row, unless `folds` are those of a k-fold cross-validation.
        NaN, for unknown, withholds the t-test.

    Returns
    -------
    Comparison
        The ranks, the tests and the `verdict`. `to_dict()` gives its JSON.

    Examples
    --------
    >>> import pandas as pd
    >>> from rulekit.stats import compare_methods
    >>> scores = pd.DataFrame({"a": [90] * 5, "b": [80, 80, 70, 70, 80], "c": [75] * 5})
    >>> compare_methods(scores, control="a").verdict.differences
    (Difference(better='a', worse='c'),)
    """
    require_alpha(alpha)
    if rope is not None:
        require_rope(rope)
    table = numeric_table(scores)
    if control is not None:
        control = require_control(control, list(table.columns))
    if folds is not None and len(table) != 1:
        raise InputError(f"fold scores serve a single data set, but the table has {len(table)}.")
    asked = [also] if isinstance(also, str) else list(also)
    further = [name for name in asked if name.strip().casefold() != _FIVE_BY_TWO]
    unranked = table[[method for method in table if method in extras and method != control]]
    table, left_out = complete_part(table.drop(columns=unranked.columns))
    ranked = ranks(table, lower_is_better)
    comparison = Comparison(
        metric=metric,
        lower_is_better=bool(lower_is_better),
        alpha=float(alpha),
        control=control if control in table.columns else None,
        datasets=tuple(table.index),
        methods=tuple(table.columns),
        left_out=left_out,
        mean_scores=MappingProxyType(table.mean().dropna().to_dict()),
        average_ranks=MappingProxyType(ranked.mean().dropna().to_dict()),
        notes=tuple(left_out.notes(control)),
        also=_further_tests(further),
        rope=None if rope is None else float(rope),
    )
    if comparison.also and (len(table) < 2 or len(table.columns) < 3):
        note = "The further rank tests need at least 3 methods on 2 data sets."
        comparison = _with_notes(comparison, note)
    if further != asked and (folds is None or not is_five_by_two(folds, test_train_ratio)):
        note = "The 5x2cv tests need one data set, run with cv: {folds: 2, repeats: 5}."
        comparison = _with_notes(comparison, note)
    if table.empty:
        return _with_notes(comparison, "No data set has a score from every method.")
    reference = table[comparison.control or comparison.order[0]]
    comparison = replace(comparison, extras=extras_against(reference, unranked, lower_is_better))
    if rope and table.abs().to_numpy().max() <= rope:
        note = f"The rope, {rope:g}, is as large as every score. It is in the scores' own units."
        comparison = _with_notes(comparison, note)
    if len(table.columns) == 1:
        return _with_notes(comparison, "There is only one method, so there is nothing to compare.")
    if len(table) == 1:
        return _with_t_tests(comparison, folds, test_train_ratio)
    comparison = replace(comparison, effect_sizes=effect_sizes(table, comparison.control))
    comparison = _with_rank_tests(comparison, ranked)
    gains = -table if lower_is_better else table
    comparison = _with_verdict(_with_wilcoxon(comparison, gains))
    if comparison.rope is not None:
        chances = signed_rank(gains, comparison.control, comparison.rope)
        comparison = replace(comparison, bayesian=chances)
    return _with_further_ranks(comparison, gains) if len(table.columns) > 2 else comparison


def extras_against(
    reference: pd.Series, scores: pd.DataFrame, lower_is_better: bool
) -> tuple[Extra, ...]:
    """Each column of `scores` beside `reference`, a ranked method's scores by data set."""
    extras = []
    for method, column in scores.loc[reference.index].items():
        scored = column.dropna()
        if scored.empty:
            continue
        gaps = differences(scored, reference[scored.index])
        gains = -gaps if lower_is_better else gaps
        extra = Extra(
            method=str(method),
            against=str(reference.name),
            datasets=len(scored),
            mean_score=float(scored.mean()),
            mean_difference=float(gaps.mean()),
            wins=int((gains > 0).sum()),
            ties=int((gains == 0).sum()),
            losses=int((gains < 0).sum()),
        )
        extras.append(extra)
    return tuple(extras)


def _further_tests(names: Iterable[str]) -> tuple[str, ...]:
    asked = {"_".join(name.casefold().replace("-", " ").split()): name for name in names}
    for key, name in asked.items():
        if key not in FURTHER_TESTS:
            known = [test.replace("_", "-") for test in (*FURTHER_TESTS, _FIVE_BY_TWO)]
            raise InputError(f"no further test {name!r}; {suggest(name, known)}")
    return tuple(test for test in FURTHER_TESTS if test in asked)


def _with_further_ranks(comparison: Comparison, gains: pd.DataFrame) -> Comparison:
    assert comparison.standard_error
    means, error = comparison.average_ranks, comparison.standard_error
    control, alpha = comparison.control, comparison.alpha
    corrections = [name for name in comparison.also if name in _CORRECTIONS]
    tests: dict[str, Any] = {
        name: _RANKINGS[name](gains, ["holm", *corrections], control, alpha)
        if name in _RANKINGS
        else rank_tests.z_tests(means, error, name, control, alpha)
        for name in comparison.also
    }
    return replace(comparison, **tests)


def _with_notes(comparison: Comparison, *more: str) -> Comparison:
    return replace(comparison, notes=(*comparison.notes, *more))


def _with_t_tests(
    comparison: Comparison, folds: pd.DataFrame | None, test_train_ratio: float | None
) -> Comparison:
    if folds is None:
        return _with_notes(
            comparison, "One data set gives ranks only; a test needs its fold scores."
        )
    if len(folds) < 2:
        return _with_notes(comparison, "A single held-out split allows no test.")
    if test_train_ratio is None:
        k = folds.index.get_level_values(1).nunique()
        test_train_ratio = 1 / (k - 1) if k > 1 else math.nan
    if math.isnan(test_train_ratio):
        return _with_notes(comparison, UNKNOWN_SPLITS)
    table = numeric_table(folds).reindex(columns=comparison.methods).set_axis(folds.index)
    if incomplete := ", ".join(table.columns[table.isna().any()]):
        return _with_notes(
            comparison, f"No test is made, since folds lack a score from {incomplete}."
        )
    tests = t_test_family(
        table, test_train_ratio, comparison.control, comparison.lower_is_better, comparison.alpha
    )
    verdict = Verdict("corrected_t_test", comparison.differences(tests.pairs))
    comparison = replace(
        comparison,
        corrected_t_test=tests,
        five_by_two=five_by_two(table, comparison.control)
        if is_five_by_two(table, test_train_ratio)
        else None,
        effect_sizes=effect_sizes(table, comparison.control),
        verdict=verdict,
    )
    if comparison.rope is not None:
        gains = -table if comparison.lower_is_better else table
        chances = correlated_t(gains, test_train_ratio, comparison.control, comparison.rope)
        comparison = replace(comparison, bayesian=chances)
    notes = (
        f"The difference between {pair.a} and {pair.b} is constant over the folds "
        f"({pair.mean_difference:+.4g}), so it has no t-test."
        for pair in tests.pairs
        if pair.p_value is None
    )
    return _with_notes(comparison, *notes)


def _with_rank_tests(comparison: Comparison, ranked: pd.DataFrame) -> Comparison:
    n, k = ranked.shape
    means, control, alpha = comparison.average_ranks, comparison.control, comparison.alpha
    error = rank_tests.standard_error(k, n)
    overall = rank_tests.iman_davenport(ranked.to_numpy(), alpha)
    nemenyi = rank_tests.nemenyi(means, error, alpha)
    comparison = replace(
        comparison,
        standard_error=error,
        friedman=rank_tests.friedman(ranked.to_numpy()),
        iman_davenport=overall,
        nemenyi=nemenyi if overall.rejects else replace(nemenyi, cliques=(comparison.order,)),
    )
    if control is not None:
        comparison = replace(
            comparison,
            bonferroni_dunn=rank_tests.bonferroni_dunn(means, error, control, alpha),
            holm=rank_tests.holm_against_control(means, error, control, alpha),
        )
    return _with_notes(comparison, *rank_tests.notes_on_accuracy(k, n, overall))


def _with_wilcoxon(comparison: Comparison, gains: pd.DataFrame) -> Comparison:
    control, alpha = comparison.control, comparison.alpha
    every = wilcoxon.all_pairs(gains, comparison.order, alpha)
    if comparison.nothing_shown:
        every = replace(every, cliques=(comparison.order,))
    against = None if control is None else wilcoxon.against_control(gains, control, alpha)
    comparison = replace(comparison, wilcoxon_all_pairs=every, wilcoxon_against_control=against)
    return _with_notes(comparison, *wilcoxon.notes_on_power((against or every).pairs, alpha))


def _with_verdict(comparison: Comparison) -> Comparison:
    assert comparison.nemenyi and comparison.wilcoxon_all_pairs
    if len(comparison.methods) == 2:
        verdict = Verdict("wilcoxon", comparison.differences(comparison.wilcoxon_all_pairs.pairs))
    elif comparison.nothing_shown:
        verdict = Verdict("iman_davenport", ())
    elif test := comparison.bonferroni_dunn:
        above = [Difference(m, test.control) for m in comparison.order if m in test.better]
        below = [Difference(test.control, m) for m in comparison.order if m in test.worse]
        verdict = Verdict("bonferroni_dunn", (*above, *below))
    else:
        verdict = Verdict("nemenyi", comparison.differences(comparison.nemenyi.pairs))
    return replace(comparison, verdict=verdict)


def _plain(value: Any) -> Any:
    """JSON's own types, with floats rounded so that stored files agree between machines."""
    if is_dataclass(value):
        stored = [each.name for each in fields(value) if each.metadata.get("stored", True)]
        # A pair's names lead its figures.
        value = {key: getattr(value, key) for key in ("a", "b", *stored) if key in stored}
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        # Adding zero turns -0.0 into 0.0.
        return float(f"{value:.{STORED_DIGITS}g}") + 0.0 if math.isfinite(value) else None
    return value
