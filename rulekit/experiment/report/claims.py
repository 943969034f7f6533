"""A verdict on each of a paper's claims, worked out from the results folder every time.

`judge_claims` gathers the `Facts` that a claim is about, applies the claim's check to them for a
`Finding` on each data set or on their mean, and sums these up as a `Judgement`. A claim that fails
is judged again under each other reading of the paper that the config lists.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import pairwise, product
from statistics import fmean
from typing import Literal, NamedTuple

import pandas as pd

from rulekit.errors import suggest
from rulekit.experiment.config.claims import (
    CHECKS_WITH_RIVALS,
    CURVE_CHECKS,
    Claim,
    Published,
    Reading,
    amount_and_unit,
)
from rulekit.experiment.report.notation import score_format, stated_f, stated_p
from rulekit.experiment.report.verdict import TEST_NAMES
from rulekit.experiment.results import Results
from rulekit.presentation.wording import counted, listed
from rulekit.stats import Comparison

Outcome = Literal["holds", "fails", "can't be tested here"]
EXCEPTIONS_QUOTED = 2
# `Results.compare`, which remembers its answers.
Compare = Callable[..., Comparison]


class Untestable(Exception):
    """The run lacks what the claim is about. The message is a sentence."""


@dataclass(frozen=True)
class Facts:
    """The figures that a claim is about, by method, on one data set or in the mean of several.

    `allowed` is the tolerance or the lead to exceed, and `gap` the distance from a table's figure.
    For a claim about `curves`, `measured` holds their means or, for `flatter`, their spans.
    """

    measured: dict[str, float]
    allowed: dict[str, float]
    published: dict[str, float]
    gap: dict[str, float]
    curves: dict[str, pd.Series] = field(default_factory=dict)


class Finding(NamedTuple):
    """The result of a check. `shortfall` is how far it is from holding, in that check's units."""

    holds: bool
    evidence: str
    shortfall: float = 0


@dataclass(frozen=True)
class Judgement:
    """The verdict on one claim.

    `cases` holds the finding on each data set, for a claim about each of them or most. A claim that
    only stand-in data decide can't be tested, and `with_stand_ins` is its outcome on those. A claim
    that fails, or would, has a verdict under each of the `readings` that changes one of its
    methods. `shortfall` is that of its `Finding`.
    """

    claim: Claim
    outcome: Outcome
    evidence: str
    cases: Mapping[str, Finding] = field(default_factory=dict)
    readings: Sequence[tuple[Reading, "Judgement"]] = ()
    shortfall: float = 0
    with_stand_ins: Outcome | None = None
    stand_in_remark: str = ""

    @property
    def seen(self) -> Outcome:
        """The outcome on the run's data, whether or not those are the paper's."""
        return self.with_stand_ins or self.outcome

    @property
    def nearest_miss(self) -> "tuple[Reading, Judgement] | None":
        """Of the readings under which it still fails, the one that brings it nearest to holding."""
        nearer = [
            (reading, again)
            for reading, again in self.readings
            if again.seen == "fails" and again.shortfall < self.shortfall
        ]
        return min(nearer, key=lambda pair: pair[1].shortfall, default=None)


def judge_claims(results: Results, alpha: float = 0.05) -> list[Judgement]:
    """Judge each of the config's claims. `alpha` serves those that state no level themselves."""
    published = results.config.published or Published()
    as_read = UnderReading(results)
    judge = _judge_for(as_read, alpha)
    others = [
        (reading, _judge_for(UnderReading(results, reading.use), alpha))
        for reading in published.readings
    ]
    judgements = []
    for claim in published.claims:
        judgement = judge(claim)
        if judgement.seen == "fails":
            involved = _involved(as_read, claim)
            again = [
                (reading, other(claim))
                for reading, other in others
                if involved.intersection(reading.use)
            ]
            judgement = replace(judgement, readings=again)
        judgements.append(judgement)
    return judgements


def _judge_for(results: Results, alpha: float) -> Callable[[Claim], Judgement]:
    compare = cache(results.compare)

    def on_all_data(claim: Claim) -> Judgement:
        return _judge(results, claim, claim.alpha or alpha, compare)

    return lambda claim: _allowing_for_stand_ins(results, claim, on_all_data)


def _allowing_for_stand_ins(
    results: Results, claim: Claim, judge: Callable[[Claim], Judgement]
) -> Judgement:
    """Judge a claim on all data sets, and keep the verdict only if the paper's real ones agree.

    A stand-in takes the place of a data set of the paper's that is not available.
    """
    judgement, datasets = judge(claim), datasets_of(results, claim)
    stand_ins = (results.config.published or Published()).stand_in_data
    real_datasets = [dataset for dataset in datasets if dataset not in stand_ins]
    if real_datasets == datasets or judgement.outcome == "can't be tested here":
        return judgement
    if not real_datasets or _is_rank_test(claim):
        is_confirmed = False
    elif judgement.cases:
        total, needed = len(datasets), _needed(claim, len(datasets))
        findings = [case.holds for name, case in judgement.cases.items() if name in real_datasets]
        is_confirmed = findings.count(True) >= needed or total - findings.count(False) < needed
    else:
        alone = judge(claim.model_copy(update={"datasets": real_datasets})).outcome
        # A method that wins on all of the paper's sets at hand may still lose on a missing one.
        is_open = claim.check == "no-winner" and alone == "fails"
        is_confirmed = alone == judgement.outcome and not is_open
    if is_confirmed:
        names = listed(real_datasets, 5)
        remark = f"It {judgement.outcome} on the paper's own data alone too ({names})."
        return replace(judgement, stand_in_remark=remark)
    remark = f"Only stand-in data decide it, and with them it {judgement.outcome}."
    return replace(
        judgement,
        outcome="can't be tested here",
        with_stand_ins=judgement.outcome,
        stand_in_remark=remark,
    )


def _is_rank_test(claim: Claim) -> bool:
    return claim.check in ("methods-differ", "significant", "not-significant")


def _needed(claim: Claim, datasets: int) -> int:
    """On how many of the data sets a claim about each of them, or most, must hold."""
    return datasets if claim.over == "each" else datasets // 2 + 1


def _ranked(results: Results, claim: Claim) -> list[str]:
    """The methods in the claim's test of ranks: the paper's, and any extra that it names."""
    named = {*claim.methods, *claim.against}
    return [m for m in results.methods if m in named or m not in results.extras]


def _involved(results: Results, claim: Claim) -> set[str]:
    """The methods whose scores bear on the claim. In a test of ranks, all do."""
    if _is_rank_test(claim):
        return set(_ranked(results, claim))
    return {*claim.methods, *rivals(results, claim)}


def _judge(results: Results, claim: Claim, alpha: float, compare: Compare) -> Judgement:
    try:
        if claim.check == "untestable":
            raise Untestable("")
        if claim.check == "methods-differ":
            return _decided(claim, _methods_differ(results, claim, alpha, compare))
        if claim.check.endswith("significant"):
            return _decided(claim, _significance(results, claim, alpha, compare))
        facts = facts_by_dataset(results, claim)
        scored = {dataset: figures for dataset, figures in facts.items() if figures}
        missing = [dataset for dataset in facts if dataset not in scored]
        if not scored:
            raise Untestable(_lacking(missing))
        if claim.check == "no-winner":
            return _decided(claim, _no_winner(results, claim, scored, missing))
        if claim.over == "mean":
            return _decided(claim, _in_the_mean(results, claim, scored, missing))
        return _case_by_case(results, claim, scored, missing)
    except Untestable as reason:
        return Judgement(claim, "can't be tested here", str(reason))


def _decided(claim: Claim, finding: Finding) -> Judgement:
    outcome: Outcome = "holds" if finding.holds else "fails"
    return Judgement(claim, outcome, finding.evidence, shortfall=finding.shortfall)


def _lacking(datasets: list[str]) -> str:
    return f"Scores are missing for {listed(datasets, 5)}."


def _check(results: Results, claim: Claim, facts: Facts) -> Finding:
    metric = metric_of(results, claim)
    return check(claim, facts, claim.search or metric, results.metric_info(metric).lower_is_better)


def _subject(results: Results, claim: Claim) -> str:
    """Such as "Macro F1 (%)"."""
    if claim.search:
        return f"The search's {claim.search}"
    at_best = " at the best swept value" if claim.sweep == "best" else ""
    return results.metric_info(metric_of(results, claim)).heading + at_best


def _in_the_mean(
    results: Results, claim: Claim, scored: dict[str, Facts], missing: list[str]
) -> Finding:
    # A mean without the data sets on which a method failed would flatter that method.
    if failed := [name for name in missing if claim.datasets or name in results.datasets]:
        raise Untestable(_lacking(failed))
    facts = mean_facts(list(scored.values()))
    holds, evidence, shortfall = _check(results, claim, facts)
    where = f", mean of {len(scored)} data sets" if len(scored) > 1 else f" on {listed(scored)}"
    without = f" (without {listed(missing, 5)})" if missing else ""
    return Finding(holds, f"{_subject(results, claim)}{where}{without}: {evidence}.", shortfall)


def _case_by_case(
    results: Results, claim: Claim, scored: dict[str, Facts], missing: list[str]
) -> Judgement:
    """Judge a claim about each data set or most, unless the missing ones could turn it."""
    cases = {dataset: _check(results, claim, facts) for dataset, facts in scored.items()}
    exceptions = [name for name, case in cases.items() if not case.holds]
    held, total = len(cases) - len(exceptions), len(cases) + len(missing)
    needed = _needed(claim, total)
    subject = _subject(results, claim)
    sentences = [f"{subject}: true on {held} of {counted(total, 'data set')}, {needed} needed."]
    quoted = (exceptions or list(cases))[:EXCEPTIONS_QUOTED]
    sentences += [
        f"{'Not on' if exceptions else 'On'} {name}: {cases[name].evidence}." for name in quoted
    ]
    if others := exceptions[EXCEPTIONS_QUOTED:]:
        sentences.append(f"Nor on {listed(others, 5)}.")
    evidence = " ".join([*sentences, _lacking(missing)] if missing else sentences)
    if held < needed <= held + len(missing):
        return Judgement(claim, "can't be tested here", evidence, cases)
    if held >= needed:
        return Judgement(claim, "holds", evidence, cases)
    nearest = sorted(cases[name].shortfall for name in exceptions)[: needed - held]
    return Judgement(claim, "fails", evidence, cases, shortfall=sum(nearest))


def _no_winner(
    results: Results, claim: Claim, scored: dict[str, Facts], missing: list[str]
) -> Finding:
    """Whether none of the claim's methods is the best on every data set."""
    wins = {}
    for method in claim.methods:
        best = claim.model_copy(update={"check": "best", "methods": [method]})
        wins[method] = sum(_check(results, best, facts).holds for facts in scored.values())
    holds = max(wins.values()) < len(scored)
    if missing and not holds:
        raise Untestable(_lacking(missing))
    counts = ", ".join(f"{method} {count}" for method, count in wins.items())
    extent = counted(len(scored), "data set")
    return Finding(holds, f"{_subject(results, claim)}, wins on {extent}: {counts}.")


def _comparison(
    results: Results, claim: Claim, involved: list[str], alpha: float, compare: Compare
) -> Comparison:
    """The statistical tests for a claim, if every method `involved` has all its scores."""
    control = next(iter(claim.methods), None)
    extras = frozenset(results.methods).difference(_ranked(results, claim))
    comparison = compare(metric_of(results, claim), control, alpha, extras=extras)
    if unscored := [method for method in involved if method in comparison.left_out.methods]:
        raise Untestable(_lacking(unscored))
    gaps = comparison.left_out.datasets
    if failed := [gap.dataset for gap in gaps if set(gap.methods) & set(involved)]:
        raise Untestable(_lacking(failed))
    if comparison.verdict is None:
        raise Untestable("The run allows no test of significance.")
    return comparison


def _tested(comparison: Comparison, test: str) -> str:
    name, extent = TEST_NAMES[test], counted(len(comparison.datasets), "data set")
    subject = f"{comparison.metric} on {extent}, at {comparison.alpha:g}"
    return f"{name[0].upper()}{name[1:]} of {subject}"


def _methods_differ(results: Results, claim: Claim, alpha: float, compare: Compare) -> Finding:
    comparison = _comparison(results, claim, _ranked(results, claim), alpha, compare)
    if len(comparison.methods) == 2 or (overall := comparison.iman_davenport) is None:
        raise Untestable("The Iman-Davenport test needs three methods and two data sets.")
    figures = f"{stated_f(overall.statistic)}, {stated_p(overall.p_value)}"
    evidence = f"{_tested(comparison, 'iman_davenport')}: {figures}."
    return Finding(overall.rejects, evidence, overall.p_value - alpha)


def _significance(results: Results, claim: Claim, alpha: float, compare: Compare) -> Finding:
    """By the verdict of `rulekit stats`, with the claim's method as the control."""
    (method,), others = claim.methods, rivals(results, claim)
    comparison = _comparison(results, claim, [method, *others], alpha, compare)
    assert comparison.verdict
    shown = {(pair.better, pair.worse) for pair in comparison.verdict.differences}
    beats = [(method, other) in shown for other in others]
    beaten = [(other, method) in shown for other in others]
    words = []
    for other, wins, loses in zip(others, beats, beaten, strict=True):
        if wins:
            relation = "better than"
        elif loses:
            relation = "worse than"
        else:
            relation = "not shown to differ from"
        words.append(f"{relation} {other} ({_pair_figures(comparison, method, other)})")
    evidence = f"{_tested(comparison, comparison.verdict.test)}: {method} is {', '.join(words)}."
    holds = all(beats) if claim.check == "significant" else not any(beats + beaten)
    return Finding(holds, evidence, _rank_shortfall(comparison, claim, others))


def _rank_shortfall(comparison: Comparison, claim: Claim, others: list[str]) -> float:
    """How far the mean ranks would have to move for the claim to hold."""
    if comparison.bonferroni_dunn is None:
        return 0
    ranks, critical = comparison.average_ranks, comparison.bonferroni_dunn.critical_difference
    leads = [ranks[other] - ranks[claim.methods[0]] for other in others]
    if claim.check == "significant":
        return sum(max(critical - lead, 0) for lead in leads)
    return sum(max(abs(lead) - critical, 0) for lead in leads)


def _pair_figures(comparison: Comparison, method: str, other: str) -> str:
    if comparison.nothing_shown and comparison.iman_davenport:
        return stated_p(comparison.iman_davenport.p_value)
    if comparison.bonferroni_dunn and len(comparison.methods) > 2:
        ranks, reach = comparison.average_ranks, comparison.bonferroni_dunn.critical_difference
        return f"mean rank {ranks[method]:.3f} against {ranks[other]:.3f}, CD = {reach:.3f}"
    family = comparison.corrected_t_test or comparison.wilcoxon_against_control
    assert family
    (p_value,) = [pair.p_holm for pair in family.pairs if other in (pair.a, pair.b)]
    if p_value is None:
        raise Untestable(f"{method} and {other} differ by the same on every fold: no test applies.")
    return stated_p(p_value)


# The run under one reading of the paper


class UnderReading(Results):
    """The run as one reading of the paper sees it.

    A reading replaces a method by a variant of it, its stand-in. Here the stand-ins in `use` bear
    their methods' names, and all others are hidden, so that a test of significance ranks the same
    number of methods under every reading.
    """

    def __init__(self, results: Results, use: Mapping[str, str] | None = None) -> None:
        vars(self).update(vars(results))
        published = results.config.published
        stand_ins = published.stand_ins if published else set()
        self._whole = results
        self._source = {m: (use or {}).get(m, m) for m in results.methods if m not in stand_ins}

    @property
    def methods(self) -> list[str]:
        return list(self._source)

    @property
    def swept(self) -> dict[str, str]:
        swept = self._whole.swept
        return {method: swept[source] for method, source in self._source.items() if source in swept}

    @property
    def folds(self) -> pd.DataFrame:
        return self._renamed(self._whole.folds)

    @property
    def sweeps(self) -> pd.DataFrame | None:
        return None if (table := self._whole.sweeps) is None else self._renamed(table)

    @property
    def search(self) -> pd.DataFrame | None:
        return None if (table := self._whole.search) is None else self._renamed(table)

    def scores(self, metric: str | None = None) -> pd.DataFrame:
        scores = self._whole.scores(metric)[list(self._source.values())]
        return scores.set_axis(self.methods, axis="columns")

    def _renamed(self, table: pd.DataFrame) -> pd.DataFrame:
        pairs = self._source.items()
        return pd.concat(
            table[table["method"] == source].assign(method=name) for name, source in pairs
        )


# The figures that a claim is about

# The columns of search.csv that say whose search a row belongs to.
_KEY_COLUMNS = ["dataset", "method", "level", "repeat", "fold", "parameter", "value"]
_KEY_COLUMNS += ["parameter2", "value2"]


def rivals(results: Results, claim: Claim) -> list[str]:
    """The methods that a claim compares its own with: by default, the paper's other methods."""
    if claim.check not in CHECKS_WITH_RIVALS:
        return []
    left_aside = {*claim.methods, *results.extras}
    return claim.against or [method for method in results.methods if method not in left_aside]


def datasets_of(results: Results, claim: Claim) -> list[str]:
    return claim.datasets or [*results.datasets, *results.manifest.left_out]


def metric_of(results: Results, claim: Claim) -> str:
    metric = claim.metric or results.metric
    if metric not in results.metrics:
        raise Untestable(f"No method of this run has {metric}.")
    return metric


def facts_by_dataset(results: Results, claim: Claim) -> dict[str, Facts | None]:
    """The facts on each data set; None if it was left out, or a method has no score on it."""
    metric = metric_of(results, claim)
    methods = claim.methods + rivals(results, claim)
    scores = _scores(results, metric, claim.sweep).to_dict()
    table = results.manifest.published.get(metric, {})
    rows = {record.name: record.tested_rows or record.rows for record in results.manifest.datasets}
    facts: dict[str, Facts | None] = {}
    for dataset in datasets_of(results, claim):
        published = dict.fromkeys(methods, math.nan if claim.value is None else claim.value)
        if claim.check == "figure" and claim.value is None:
            published = {m: table[m][dataset] for m in methods if dataset in table.get(m, {})}
            if not published:
                continue
        measured = {m: scores[m].get(dataset, math.nan) for m in published}
        if any(map(math.isnan, measured.values())):
            facts[dataset] = None
            continue
        curves = {}
        if claim.check in CURVE_CHECKS:
            curves = {m: _curve(results, claim, dataset, m) for m in methods}
            measured = {m: curve.mean() for m, curve in curves.items()}
        if claim.check == "flatter":
            if unswept := [method for method, curve in curves.items() if curve.count() < 2]:
                raise Untestable(f"The curve of {unswept[0]} has fewer than two points.")
            measured = {m: curve.max() - curve.min() for m, curve in curves.items()}
        reference = published if claim.check == "figure" else measured
        margin = claim.within or claim.by or 0
        allowed = {m: _tolerance(margin, figure, rows[dataset]) for m, figure in reference.items()}
        gap = {m: abs(measured[m] - published[m]) for m in measured}
        facts[dataset] = Facts(measured, allowed, published, gap, curves)
    return facts


def mean_facts(facts: Sequence[Facts]) -> Facts:
    """The means over data sets. Curves keep only the x values that every data set has."""

    def means(tables: list[dict[str, float]]) -> dict[str, float]:
        methods = dict.fromkeys(method for table in tables for method in table)
        return {m: fmean(table[m] for table in tables if m in table) for m in methods}

    curves = {
        method: pd.concat([each.curves[method] for each in facts], axis=1).mean(
            axis=1, skipna=False
        )
        for method in facts[0].curves
    }
    return Facts(
        measured=means([each.measured for each in facts]),
        allowed=means([each.allowed for each in facts]),
        published=means([each.published for each in facts]),
        gap=means([each.gap for each in facts]),
        curves=curves,
    )


def _scores(results: Results, metric: str, sweep: str) -> pd.DataFrame:
    scores = results.scores(metric)
    if sweep == "best" and results.sweeps is not None:
        best = "min" if results.metric_info(metric).lower_is_better else "max"
        peaks = results.sweeps.groupby(["dataset", "method"])[metric].agg(best).unstack()
        return peaks.reindex_like(scores).fillna(scores).where(scores.notna())
    return scores


def _tolerance(margin: float | str, reference: float, rows: int) -> float:
    """A margin in the metric's units, from a plain amount, a percentage or standard errors."""
    amount, unit = amount_and_unit(margin)
    if unit == "%":
        return amount / 100 * abs(reference)
    if unit == "se":  # of a binomial share, in percent
        return amount * math.sqrt(max(reference * (100 - reference), 0) / rows)
    return amount


def _curve(results: Results, claim: Claim, dataset: str, method: str) -> pd.Series:
    if claim.search:
        return search_curve(results, claim.search, dataset, method)
    rows = _rows_of(results.sweeps, "sweeps.csv", dataset, method)
    if "parameter2" in rows and rows["parameter2"].notna().any():
        raise Untestable(f"{method} sweeps two parameters, and so has no one curve.")
    return _means_along(rows, "value", metric_of(results, claim))


def search_curve(results: Results, column: str, dataset: str, method: str) -> pd.Series:
    """The mean of a column of search.csv, against the first that the method records."""
    rows = _rows_of(results.search, "search.csv", dataset, method)
    rows = rows.drop(columns=_KEY_COLUMNS, errors="ignore").dropna(axis="columns", how="all")
    heights = list(rows.iloc[:, 1:].select_dtypes("number"))
    if column not in heights:
        remedy = suggest(column, heights)
        raise Untestable(f"search.csv has no column {column!r} for {method}; {remedy}")
    return _means_along(rows, rows.columns[0], column)


def _rows_of(table: pd.DataFrame | None, name: str, dataset: str, method: str) -> pd.DataFrame:
    if table is None:
        raise Untestable(f"The run has no {name}.")
    return table[(table["dataset"] == dataset) & (table["method"] == method)]


def _means_along(rows: pd.DataFrame, place: str, height: str) -> pd.Series:
    """The mean `height` at each value of `place`: sorted if those are numbers, else as listed."""
    curve = rows.groupby(place, sort=False)[height].mean()
    numbers = pd.to_numeric(curve.index, errors="coerce")
    return curve if numbers.isna().any() else curve.set_axis(numbers.astype(float)).sort_index()


# The checks, on the figures of one data set or on their means

# Means of equal scores may differ by this share, from rounding alone.
_ROUNDING = 1e-9


def all_of(findings: Sequence[Finding]) -> Finding:
    return Finding(
        all(finding.holds for finding in findings),
        "; ".join(finding.evidence for finding in findings),
        sum(finding.shortfall for finding in findings if not finding.holds),
    )


@dataclass(frozen=True)
class _Case:
    """A claim with its facts. `style` is the format in which its figures are written."""

    claim: Claim
    facts: Facts
    lower_is_better: bool
    style: str

    def named(self, method: str) -> str:
        return f"{method} {self.facts.measured[method]:{self.style}}"


def check(claim: Claim, facts: Facts, metric: str, lower_is_better: bool) -> Finding:
    """Apply the claim's check to the facts."""
    shown = [x for curve in facts.curves.values() for x in curve] or facts.measured.values()
    case = _Case(claim, facts, lower_is_better, score_format(metric, shown))
    if claim.check in ("best", "worst"):
        return _extreme(case)
    if claim.check == "order":
        return _order(case)
    if claim.check == "similar":
        return _similar(case)
    if claim.check == "flatter":
        return _flatter(case)
    of_method = _judge_curve if claim.check in CURVE_CHECKS else _OF_ONE_SCORE[claim.check]
    return all_of([of_method(case, method) for method in facts.measured])


def _exceeds(value: float, bound: float) -> bool:
    return value > bound and not math.isclose(value, bound, rel_tol=_ROUNDING)


def _figure(case: _Case, method: str) -> Finding:
    """Whether a method's score lies within the tolerance of the published one."""
    facts, style = case.facts, case.style
    measured, published, allowed = (
        figures[method] for figures in (facts.measured, facts.published, facts.allowed)
    )
    # A table's gaps are averaged without their signs, so that they can't cancel.
    gap = facts.gap[method] if case.claim.value is None else abs(measured - published)
    apart = "apart" if math.isclose(gap, abs(measured - published)) else "apart cell by cell"
    return Finding(
        not _exceeds(gap, allowed + _ROUNDING * abs(published)),
        f"{case.named(method)} against {published:{style}} published, "
        f"{gap:{style}} {apart} ({allowed:{style}} allowed)",
        gap - allowed,
    )


def _at_most(case: _Case, method: str) -> Finding:
    bound = case.claim.value
    assert bound is not None
    measured = case.facts.measured[method]
    evidence = f"{case.named(method)} (at most {bound:g})"
    return Finding(not _exceeds(measured, bound), evidence, measured - bound)


def _similar(case: _Case) -> Finding:
    """Whether each of the claim's methods lies within the tolerance of every rival."""
    facts, style, methods = case.facts, case.style, case.claim.methods
    findings = []
    for method, rival in product(methods, (m for m in facts.measured if m not in methods)):
        gap, allowed = abs(facts.measured[method] - facts.measured[rival]), facts.allowed[rival]
        evidence = (
            f"{case.named(method)} against {case.named(rival)}, "
            f"{gap:{style}} apart ({allowed:{style}} allowed)"
        )
        findings.append(Finding(not _exceeds(gap, allowed), evidence, gap - allowed))
    return all_of(findings)


def _flatter(case: _Case) -> Finding:
    """Whether the curve of each of the claim's methods spans less than that of every rival."""
    spans, methods = case.facts.measured, case.claim.methods
    others = [method for method in spans if method not in methods]
    widest, narrowest = max(spans[m] for m in methods), min(spans[m] for m in others)
    ours, theirs = (" and ".join(map(case.named, side)) for side in (methods, others))
    evidence = f"the curves span {ours}, against {theirs}"
    return Finding(_exceeds(narrowest, widest), evidence, widest - narrowest)


def _order(case: _Case) -> Finding:
    """Whether the claim's methods run from the best to the worst."""
    sign = -1 if case.lower_is_better else 1
    gains = {method: sign * score for method, score in case.facts.measured.items()}
    holds = all(_exceeds(gains[a], gains[b]) for a, b in pairwise(case.claim.methods))
    order = sorted(gains, key=gains.__getitem__, reverse=True)
    shortfall = sum(max(gains[b] - gains[a], 0) for a, b in pairwise(case.claim.methods))
    return Finding(holds, ", ".join(map(case.named, order)), shortfall)


def _extreme(case: _Case) -> Finding:
    """Whether one of the claim's methods is ahead of every rival or, for `worst`, behind."""
    claim, facts = case.claim, case.facts
    sign = -1 if case.lower_is_better == (claim.check == "best") else 1
    gains = {method: sign * score for method, score in facts.measured.items()}
    to_beat = {m: gain + facts.allowed[m] for m, gain in gains.items() if m not in claim.methods}
    leader, rival = max(claim.methods, key=gains.__getitem__), max(to_beat, key=to_beat.__getitem__)
    lead = f" (a lead of {facts.allowed[rival]:{case.style}} needed)" if claim.by else ""
    evidence = f"{case.named(leader)} against {case.named(rival)}{lead}"
    return Finding(
        _exceeds(gains[leader], to_beat[rival]), evidence, to_beat[rival] - gains[leader]
    )


def _judge_curve(case: _Case, method: str) -> Finding:
    curve = case.facts.curves[method].dropna()
    if len(curve) < 2:
        raise Untestable(f"The curve of {method} has fewer than two points.")
    finding = _OF_ONE_CURVE[case.claim.check](case, method, curve)
    return finding._replace(evidence=f"{method} {finding.evidence}")


def _point(case: _Case, curve: pd.Series, place: float | str) -> str:
    where = place if isinstance(place, str) else f"{place:.3g}"
    return f"{curve.loc[place]:{case.style}} at {where}"


def _flat(case: _Case, method: str, curve: pd.Series) -> Finding:
    span, allowed = curve.max() - curve.min(), case.facts.allowed[method]
    evidence = f"spans {span:{case.style}} ({allowed:{case.style}} allowed)"
    return Finding(not _exceeds(curve.max(), curve.min() + allowed), evidence, span - allowed)


def _trend(sign: int, case: _Case, method: str, curve: pd.Series) -> Finding:
    """Whether the curve ends higher than it starts or, with a `sign` of -1, lower."""
    first, last = (_point(case, curve, curve.index[end]) for end in (0, -1))
    holds = _exceeds(sign * curve.iloc[-1], sign * curve.iloc[0])
    return Finding(holds, f"goes from {first} to {last}", sign * (curve.iloc[0] - curve.iloc[-1]))


def _peak(sign: int, case: _Case, method: str, curve: pd.Series) -> Finding:
    """Whether the curve is highest at the claim's value or, with a `sign` of -1, lowest."""
    value = case.claim.value
    assert value is not None
    numbers = pd.to_numeric(curve.index, errors="coerce")
    places = curve.index[[math.isclose(number, value, rel_tol=1e-6) for number in numbers]]
    if places.empty:
        raise Untestable(f"The curve of {method} has no point at {value:g}.")
    place = places[0]
    other = (sign * curve.drop(place)).idxmax()
    evidence = f"has {_point(case, curve, place)} against {_point(case, curve, other)}"
    height, highest_other = sign * curve.loc[place], sign * curve.loc[other]
    return Finding(_exceeds(height, highest_other), evidence, highest_other - height)


_OF_ONE_SCORE = {"figure": _figure, "at-most": _at_most}
_OF_ONE_CURVE: dict[str, Callable[[_Case, str, pd.Series], Finding]] = {
    "flat": _flat,
    "rises": partial(_trend, 1),
    "falls": partial(_trend, -1),
    "highest-at": partial(_peak, 1),
    "lowest-at": partial(_peak, -1),
}
