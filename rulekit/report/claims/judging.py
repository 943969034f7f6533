"""A verdict on each of a paper's claims, worked out from the results folder every time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal

from rulekit.experiment.config.claims import Claim, Published, Reading
from rulekit.experiment.results import Results
from rulekit.report.claims.claim_checks import Finding, check
from rulekit.report.claims.claim_facts import (
    Facts,
    Untestable,
    datasets_of,
    facts_by_dataset,
    mean_facts,
    metric_of,
    rivals,
)
from rulekit.report.claims.readings import UnderReading
from rulekit.report.notation import stated_f, stated_p
from rulekit.report.verdict import TEST_NAMES
from rulekit.stats import Comparison
from rulekit.wording import counted, listed

Outcome = Literal["holds", "fails", "can't be tested here"]
EXCEPTIONS_QUOTED = 2
# `Results.compare`, which remembers its answers.
Compare = Callable[..., Comparison]


@dataclass(frozen=True)
class Judgement:
    """`cases` holds the finding on each data set, for a claim about each of them or most.

    A claim that only stand-in data decides can't be tested, and `with_stand_ins` is what it does
    there. One that fails, or would, has a verdict under each of the `readings` that changes one of
    its methods. `shortfall` is that of its `Finding`.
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
    """`alpha` serves the claims of significance that state no level of their own."""
    published = results.config.published or Published()
    as_read = UnderReading(results)
    judge = _judge_of(as_read, alpha)
    others = [(r, _judge_of(UnderReading(results, r.use), alpha)) for r in published.readings]
    judgements = []
    for claim in published.claims:
        judgement = judge(claim)
        if judgement.seen == "fails":
            involved = _involved(as_read, claim)
            again = [(r, other(claim)) for r, other in others if involved.intersection(r.use)]
            judgement = replace(judgement, readings=again)
        judgements.append(judgement)
    return judgements


def _judge_of(results: Results, alpha: float) -> Callable[[Claim], Judgement]:
    compare = cache(results.compare)

    def on_all_data(claim: Claim) -> Judgement:
        return _judge(results, claim, claim.alpha or alpha, compare)

    return lambda claim: _heeding_stand_ins(results, claim, on_all_data)


def _heeding_stand_ins(
    results: Results, claim: Claim, judge: Callable[[Claim], Judgement]
) -> Judgement:
    """The verdict on all data sets stands only if the paper's own data sets give it too."""
    judgement, datasets = judge(claim), datasets_of(results, claim)
    stand_ins = (results.config.published or Published()).stand_in_data
    papers_own = [dataset for dataset in datasets if dataset not in stand_ins]
    if papers_own == datasets or judgement.outcome == "can't be tested here":
        return judgement
    if not papers_own or _is_rank_test(claim):
        is_confirmed = False
    elif judgement.cases:
        total, needed = len(datasets), _needed(claim, len(datasets))
        findings = [case.holds for name, case in judgement.cases.items() if name in papers_own]
        is_confirmed = findings.count(True) >= needed or total - findings.count(False) < needed
    else:
        alone = judge(claim.model_copy(update={"datasets": papers_own})).outcome
        # A method that wins on all of the paper's sets at hand may still lose on a missing one.
        is_open = claim.check == "no-winner" and alone == "fails"
        is_confirmed = alone == judgement.outcome and not is_open
    if is_confirmed:
        remark = (
            f"It {judgement.outcome} on the paper's own data alone too ({listed(papers_own, 5)})."
        )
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
        scored = {dataset: own for dataset, own in facts.items() if own}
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
    """It is decided only if the missing data sets could not change the outcome."""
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
    words = [
        f"{'better than' if wins else 'worse than' if loses else 'not shown to differ from'} "
        f"{other} ({_pair_figures(comparison, method, other)})"
        for other, wins, loses in zip(others, beats, beaten, strict=True)
    ]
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
