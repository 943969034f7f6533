"""What each check asks of the figures on one data set, or of their means."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

import pandas as pd

from rulekit.experiment.config.claims import CURVE_CHECKS, Claim
from rulekit.report.claims.claim_facts import Facts, Untestable
from rulekit.report.notation import score_format

# Means of equal scores may differ by this share, from rounding alone.
_NOISE = 1e-9


class Finding(NamedTuple):
    """`shortfall` says how far the claim is from holding, in units that depend on its check."""

    holds: bool
    evidence: str
    shortfall: float = 0


def all_of(findings: Sequence[Finding]) -> Finding:
    return Finding(
        all(finding.holds for finding in findings),
        "; ".join(finding.evidence for finding in findings),
        sum(finding.shortfall for finding in findings if not finding.holds),
    )


@dataclass(frozen=True)
class _Reading:
    claim: Claim
    facts: Facts
    lower_is_better: bool
    style: str

    def named(self, method: str) -> str:
        return f"{method} {self.facts.measured[method]:{self.style}}"


def check(claim: Claim, facts: Facts, metric: str, lower_is_better: bool) -> Finding:
    shown = [x for curve in facts.curves.values() for x in curve] or facts.measured.values()
    reading = _Reading(claim, facts, lower_is_better, score_format(metric, shown))
    if claim.check in ("best", "worst"):
        return _extreme(reading)
    if claim.check == "order":
        return _order(reading)
    if claim.check == "similar":
        return _similar(reading)
    if claim.check == "flatter":
        return _flatter(reading)
    of_method = _curve if claim.check in CURVE_CHECKS else _OF_ONE_SCORE[claim.check]
    return all_of([of_method(reading, method) for method in facts.measured])


def _exceeds(value: float, bound: float) -> bool:
    return value > bound and not math.isclose(value, bound, rel_tol=_NOISE)


def _figure(reading: _Reading, method: str) -> Finding:
    facts, style = reading.facts, reading.style
    measured, published, allowed = (
        figures[method] for figures in (facts.measured, facts.published, facts.allowed)
    )
    # A table's gaps are averaged without their signs, so that they can't cancel.
    gap = facts.gap[method] if reading.claim.value is None else abs(measured - published)
    apart = "apart" if math.isclose(gap, abs(measured - published)) else "apart cell by cell"
    return Finding(
        not _exceeds(gap, allowed + _NOISE * abs(published)),
        f"{reading.named(method)} against {published:{style}} published, "
        f"{gap:{style}} {apart} ({allowed:{style}} allowed)",
        gap - allowed,
    )


def _at_most(reading: _Reading, method: str) -> Finding:
    bound = reading.claim.value
    assert bound is not None
    measured = reading.facts.measured[method]
    evidence = f"{reading.named(method)} (at most {bound:g})"
    return Finding(not _exceeds(measured, bound), evidence, measured - bound)


def _similar(reading: _Reading) -> Finding:
    """Whether each of the claim's methods lies within the tolerance of every rival."""
    facts, style, methods = reading.facts, reading.style, reading.claim.methods
    findings = []
    for method, rival in product(methods, (m for m in facts.measured if m not in methods)):
        gap, allowed = abs(facts.measured[method] - facts.measured[rival]), facts.allowed[rival]
        evidence = (
            f"{reading.named(method)} against {reading.named(rival)}, "
            f"{gap:{style}} apart ({allowed:{style}} allowed)"
        )
        findings.append(Finding(not _exceeds(gap, allowed), evidence, gap - allowed))
    return all_of(findings)


def _flatter(reading: _Reading) -> Finding:
    """Whether the curve of each of the claim's methods spans less than that of every rival."""
    spans, methods = reading.facts.measured, reading.claim.methods
    others = [method for method in spans if method not in methods]
    widest, narrowest = max(spans[m] for m in methods), min(spans[m] for m in others)
    ours, theirs = (" and ".join(map(reading.named, side)) for side in (methods, others))
    evidence = f"the curves span {ours}, against {theirs}"
    return Finding(_exceeds(narrowest, widest), evidence, widest - narrowest)


def _order(reading: _Reading) -> Finding:
    sign = -1 if reading.lower_is_better else 1
    gains = {method: sign * score for method, score in reading.facts.measured.items()}
    holds = all(_exceeds(gains[a], gains[b]) for a, b in pairwise(reading.claim.methods))
    order = sorted(gains, key=gains.__getitem__, reverse=True)
    shortfall = sum(max(gains[b] - gains[a], 0) for a, b in pairwise(reading.claim.methods))
    return Finding(holds, ", ".join(map(reading.named, order)), shortfall)


def _extreme(reading: _Reading) -> Finding:
    """Whether one of the claim's methods is ahead of every rival or, for `worst`, behind."""
    claim, facts = reading.claim, reading.facts
    sign = -1 if reading.lower_is_better == (claim.check == "best") else 1
    gains = {method: sign * score for method, score in facts.measured.items()}
    bars = {m: gain + facts.allowed[m] for m, gain in gains.items() if m not in claim.methods}
    own, rival = max(claim.methods, key=gains.__getitem__), max(bars, key=bars.__getitem__)
    lead = f" (a lead of {facts.allowed[rival]:{reading.style}} needed)" if claim.by else ""
    evidence = f"{reading.named(own)} against {reading.named(rival)}{lead}"
    return Finding(_exceeds(gains[own], bars[rival]), evidence, bars[rival] - gains[own])


def _curve(reading: _Reading, method: str) -> Finding:
    curve = reading.facts.curves[method].dropna()
    if len(curve) < 2:
        raise Untestable(f"The curve of {method} has fewer than two points.")
    finding = _OF_ONE_CURVE[reading.claim.check](reading, method, curve)
    return finding._replace(evidence=f"{method} {finding.evidence}")


def _point(reading: _Reading, curve: pd.Series, place: float | str) -> str:
    return (
        f"{curve.loc[place]:{reading.style}} at {place:{'' if isinstance(place, str) else '.3g'}}"
    )


def _flat(reading: _Reading, method: str, curve: pd.Series) -> Finding:
    span, allowed = curve.max() - curve.min(), reading.facts.allowed[method]
    evidence = f"spans {span:{reading.style}} ({allowed:{reading.style}} allowed)"
    return Finding(not _exceeds(curve.max(), curve.min() + allowed), evidence, span - allowed)


def _trend(sign: int, reading: _Reading, method: str, curve: pd.Series) -> Finding:
    first, last = (_point(reading, curve, curve.index[end]) for end in (0, -1))
    holds = _exceeds(sign * curve.iloc[-1], sign * curve.iloc[0])
    return Finding(holds, f"goes from {first} to {last}", sign * (curve.iloc[0] - curve.iloc[-1]))


def _peak(sign: int, reading: _Reading, method: str, curve: pd.Series) -> Finding:
    value = reading.claim.value
    assert value is not None
    numbers = pd.to_numeric(curve.index, errors="coerce")
    places = curve.index[[math.isclose(number, value, rel_tol=1e-6) for number in numbers]]
    if places.empty:
        raise Untestable(f"The curve of {method} has no point at {value:g}.")
    place = places[0]
    other = (sign * curve.drop(place)).idxmax()
    evidence = f"has {_point(reading, curve, place)} against {_point(reading, curve, other)}"
    height, highest_other = sign * curve.loc[place], sign * curve.loc[other]
    return Finding(_exceeds(height, highest_other), evidence, highest_other - height)


_OF_ONE_SCORE = {"figure": _figure, "at-most": _at_most}
_OF_ONE_CURVE: dict[str, Callable[[_Reading, str, pd.Series], Finding]] = {
    "flat": _flat,
    "rises": partial(_trend, 1),
    "falls": partial(_trend, -1),
    "highest-at": partial(_peak, 1),
    "lowest-at": partial(_peak, -1),
}
