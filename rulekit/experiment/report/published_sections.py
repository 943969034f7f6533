"""Published against measured: the verdicts on a paper's claims, and its tables cell by cell."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulekit.experiment.metrics import Metric
from rulekit.experiment.report.claims import Judgement, Outcome
from rulekit.experiment.report.notation import score_format, score_text
from rulekit.experiment.results import Results
from rulekit.presentation.document import Entry, Folded, ReportRow, ReportTable
from rulekit.presentation.wording import counted, joined

# A reading that closes this share of the distance to holding is a near miss.
NEAR_MISS = 0.75
# A score in percent this near to the published one counts as a match.
CLOSE_POINTS = 2
_TALLY_WORDS = {
    "holds": ("holds", "hold"),
    "fails": ("fails", "fail"),
    "can't be tested here": ("can't be tested here",) * 2,
}


@dataclass(frozen=True)
class SideBySide:
    """One of the paper's tables and the run's own, both data sets by methods."""

    name: str
    metric: str
    metric_info: Metric
    published: pd.DataFrame
    measured: pd.DataFrame

    @property
    def title(self) -> str:
        return f"{self.name}: {self.metric_info.heading}"

    @property
    def gaps(self) -> pd.DataFrame:
        return (self.measured - self.published).abs()

    @property
    def means(self) -> pd.DataFrame:
        """For each method, over the cells that both tables fill."""
        gaps = self.gaps
        tables = {"published": self.published, "measured": self.measured, "gap": gaps}
        return pd.DataFrame(
            {name: table.where(np.isfinite(gaps)).mean() for name, table in tables.items()}
        )


def paper_of(results: Results) -> str:
    return (results.config.published and results.config.published.paper) or "the paper"


def side_by_side(results: Results) -> Iterator[SideBySide]:
    """Each of the paper's tables, paired with the run's scores."""
    for table in results.config.published.tables if results.config.published else ():
        metric = str(table.metric)
        figures = results.manifest.published.get(metric, {})
        published = pd.DataFrame(figures, columns=list(table.columns), dtype=float)
        order = [*results.datasets, *results.manifest.left_out]
        published = published.reindex(order).dropna(how="all")
        measured = results.scores(metric) if metric in results.metrics else pd.DataFrame()
        measured = measured.reindex_like(published).astype(float)
        yield SideBySide(str(table.name), metric, results.metric_info(metric), published, measured)


def tally(results: Results, judgements: Sequence[Judgement]) -> str:
    """Such as "Claims of Li and Liu (2019): 3 hold and 1 fails."."""
    return f"Claims of {paper_of(results)}: {outcome_counts(judgements)}."


def outcome_counts(judgements: Sequence[Judgement]) -> str:
    """Such as "3 hold and 1 fails"."""
    counts = Counter(str(judgement.outcome) for judgement in judgements)
    parts = [
        f"{counts[outcome]} {plural if counts[outcome] > 1 else singular}"
        for outcome, (singular, plural) in _TALLY_WORDS.items()
        if counts[outcome]
    ]
    return joined(parts)


def evidence_text(judgement: Judgement) -> str:
    parts = [
        judgement.stand_in_remark,
        judgement.evidence,
        judgement.claim.note,
        _other_readings(judgement),
    ]
    return " ".join(filter(None, parts))


def claim_remarks(judgement: Judgement) -> Iterator[str]:
    """What a reader must know before taking a claim for refuted, or for untested."""
    if judgement.with_stand_ins:
        yield from (judgement.stand_in_remark, judgement.evidence)
    if judgement.outcome == "fails" and judgement.claim.note:
        yield judgement.claim.note
    if remark := reading_remark(judgement):
        yield remark


def reading_remark(judgement: Judgement) -> str:
    """The other readings that make a failed claim hold, or one that nearly does."""
    if holds := _readings_with(judgement, "holds"):
        return f"It holds with: {'; '.join(holds)}."
    if miss := judgement.nearest_miss:
        _, nearest = miss
        if nearest.shortfall <= (1 - NEAR_MISS) * judgement.shortfall:
            return _nearest_miss_text(judgement)
    return ""


def _other_readings(judgement: Judgement) -> str:
    if not judgement.readings:
        return ""
    tried = f"{counted(len(judgement.readings), 'other reading')} tried"
    sentences = [f"Of {tried}, none makes it hold."]
    if holds := _readings_with(judgement, "holds"):
        sentences = [f"Of {tried}, it holds with: {'; '.join(holds)}."]
    elif judgement.nearest_miss:
        sentences.append(_nearest_miss_text(judgement))
    if undecided := _readings_with(judgement, "can't be tested here"):
        sentences.append(f"It can't be tested with: {'; '.join(undecided)}.")
    return " ".join(sentences)


def _readings_with(judgement: Judgement, outcome: Outcome) -> list[str]:
    """The readings under which the claim has that outcome, on the run's data."""
    return [reading.says for reading, again in judgement.readings if again.seen == outcome]


def _nearest_miss_text(judgement: Judgement) -> str:
    assert judgement.nearest_miss
    reading, again = judgement.nearest_miss
    return f"It comes nearest with: {reading.says}. {again.evidence}"


def paper_note(results: Results) -> str:
    return results.config.published.note if results.config.published else ""


def claims_table(results: Results, judgements: Sequence[Judgement]) -> ReportTable:
    rows: list[ReportRow] = [
        [each.claim.says, _outcome_entry(each.outcome), evidence_text(each)] for each in judgements
    ]
    caption = f"{tally(results, judgements)} {paper_note(results)}".strip()
    return ReportTable(
        ["claim", "verdict", "evidence"], rows, names=3, caption=caption, file="claims"
    )


def cases_by_claim(judgements: Sequence[Judgement]) -> Iterator[Folded]:
    for judgement in judgements:
        rows: list[ReportRow] = [
            [dataset, _outcome_entry("holds" if case.holds else "fails"), case.evidence]
            for dataset, case in judgement.cases.items()
        ]
        if len(rows) > 1:
            table = ReportTable(["data set", "there it", "evidence"], rows, names=3)
            yield Folded(f"By data set: {judgement.claim.says}", [table])


def failures_table(judgements: Sequence[Judgement]) -> ReportTable:
    rows: list[ReportRow] = [
        [each.claim.says, _other_readings(each) or "No other reading bears on it."]
        for each in judgements
        if each.seen == "fails"
    ]
    caption = "Each claim that fails, judged again under one other reading at a time."
    headers = ["failed claim", "under other readings"]
    return ReportTable(headers, rows, names=2, caption=caption, file="failed-claims")


def readings_by_claim(judgements: Sequence[Judgement]) -> Iterator[Folded]:
    for judgement in judgements:
        rows: list[ReportRow] = [
            [reading.says, _outcome_entry(again.seen), again.evidence]
            for reading, again in judgement.readings
        ]
        if rows:
            table = ReportTable(["reading", "then it", "evidence"], rows, names=3)
            yield Folded(f"By reading: {judgement.claim.says}", [table])


def readings_table(results: Results, metric: str) -> ReportTable:
    """What each reading does to the scores of the methods that it changes."""
    scores = results.scores(metric)
    style = score_format(metric, scores.stack().dropna())
    rows: list[ReportRow] = []
    for reading in results.config.published.readings if results.config.published else ():
        for method, stand_in in reading.use.items():
            both = scores[[method, stand_in]].dropna()
            changes = both[stand_in] - both[method]
            moved, largest = changes[changes.abs() > 1e-9], ""
            if len(moved):
                where = moved.abs().idxmax()
                largest = f"{where}: {' to '.join(score_text(x, style) for x in both.loc[where])}"
            means = [score_text(mean, style) for mean in both.mean()]
            counts = f"{(moved > 0).sum()} / {(moved < 0).sum()}"
            rows.append([reading.says, method, largest, *means, counts])
    headers = ["reading", "method", "largest change", "mean before", "mean after", "up / down"]
    caption = (
        f"{results.metric_info(metric).heading} under each other reading, on the same folds. "
        "The last column counts the data sets on which it rises and falls."
    )
    return ReportTable(headers, rows, names=3, caption=caption, file="readings")


def agreement_table(results: Results, metric: str) -> ReportTable | None:
    """How near each reading brings a method to the paper's scores, if it prints them in percent.

    A mean gap can hide a reading that matches on half of the data sets and is far off on the rest.
    """
    figures, scores = results.manifest.published.get(metric, {}), results.scores(metric)
    readings = results.config.published.readings if results.config.published else []
    rows: list[ReportRow] = []
    for method, printed in figures.items():
        others = {each.says: each.use[method] for each in readings if method in each.use}
        for says, column in ({"ours": method} | others).items() if others else ():
            gaps = (scores[column] - pd.Series(printed, dtype=float)).abs().dropna()
            matches = f"{(gaps <= CLOSE_POINTS).sum()} of {len(gaps)}"
            rows.append([method, says, score_text(gaps.mean(), ".2f"), matches])
    if not rows or not results.metric_info(metric).percent:
        return None
    headers = ["method", "reading", "mean absolute gap", f"within {CLOSE_POINTS} points on"]
    caption = f"{results.metric_info(metric).heading} under each reading, against the paper's."
    return ReportTable(headers, rows, names=2, caption=caption, file="agreement")


def means_table(pair: SideBySide) -> ReportTable:
    style = score_format(pair.metric, pair.published.stack())
    rows: list[ReportRow] = [
        [str(method), *(score_text(mean, style) for mean in means)]
        for method, means in pair.means.iterrows()
    ]
    return ReportTable(["method", "published mean", "measured mean", "mean absolute gap"], rows)


def side_by_side_table(pair: SideBySide) -> ReportTable:
    """The paper's figures, each beside the run's. The wider a gap, the darker its cell."""
    style = score_format(pair.metric, pair.published.stack())
    gaps, means = pair.gaps, pair.means
    if not pair.metric_info.percent:
        gaps = gaps / (pair.measured.abs() + pair.published.abs())
    # The root keeps one far outlier from bleaching the rest.
    shades = (gaps / gaps.max().max()).fillna(0) ** 0.5

    def row(name: str, published: pd.Series, measured: pd.Series) -> ReportRow:
        entries: list[Entry | str] = [name]
        for method in pair.published:
            shade = shades.at[name, method] if name in shades.index else 0
            entries.append(score_text(published[method], style) if len(published) else "")
            entries.append(Entry(score_text(measured[method], style), shade=shade))
        return entries

    rows = [row(name, pair.published.loc[name], pair.measured.loc[name]) for name in shades.index]
    foot = [
        row("mean", means["published"], means["measured"]),
        row("mean absolute gap", pd.Series(), means["gap"]),
    ]
    return ReportTable(
        ["data set", *["paper", "here"] * len(means)],
        rows,
        foot=foot if len(rows) > 1 else (),
        groups=list(means.index),
        caption=f"{pair.metric_info.heading}, as published ({pair.name}) and as measured here.",
        file="published",
    )


def reduction_table(results: Results) -> ReportTable | None:
    """The share of another method's rules that the control does without, in the paper and here.

    None unless the paper counts the rules of the control and of one other method.
    """
    counts = [pair for pair in side_by_side(results) if pair.metric in ("rules", "nominal_rules")]
    counted_in = {method: pair for pair in counts for method in pair.published}
    control = results.config.control
    if len(counted_in) != 2 or control not in counted_in:
        return None
    (other,) = set(counted_in) - {control}
    ours, theirs = counted_in[control], counted_in[other]
    shares = {
        "paper": ours.published[control] / theirs.published[other],
        "here": ours.measured[control] / theirs.measured[other],
    }
    caption = f"Reduction rate (%): how many fewer rules {control} has than {other}, as published "
    caption += f"({ours.name}) and as measured here."
    if "nominal_rules" in (ours.metric, theirs.metric):
        firing = results.scores("rules")
        shares["here, rules that can fire"] = firing[control] / firing[other]
        caption += " The first two columns count rules as the paper does."
    rates = 100 * (1 - pd.DataFrame(shares).reindex(ours.published.index))
    rates = pd.concat([rates, rates.dropna().mean().to_frame("mean").T])
    rows = [
        [str(name), *(score_text(rate, ".2f") for rate in row)] for name, row in rates.iterrows()
    ]
    headers = ["data set", *rates]
    return ReportTable(headers, rows[:-1], foot=rows[-1:], caption=caption, file="reduction")


def _outcome_entry(outcome: str) -> Entry:
    return Entry(outcome, bold=True, tone={"holds": "good", "fails": "bad"}.get(outcome, ""))
