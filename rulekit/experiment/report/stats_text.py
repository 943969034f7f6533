"""A comparison, and the verdicts on a paper's claims, as plain text for the terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from rulekit.experiment.report.claims import Judgement, judge_claims
from rulekit.experiment.report.level_sections import (
    level_comparisons,
    level_name,
    level_tables,
    level_verdicts,
    study_of,
)
from rulekit.experiment.report.notation import stated_p
from rulekit.experiment.report.published_sections import (
    claim_remarks,
    evidence_text,
    means_table,
    outcome_counts,
    paper_note,
    paper_of,
    side_by_side,
    tally,
)
from rulekit.experiment.report.stats_sections import (
    extras_table,
    further_sections,
    ranking_table,
    statistics_sections,
)
from rulekit.experiment.report.verdict import TEST_NAMES, direction, extent, verdict_sentences
from rulekit.experiment.results import Results
from rulekit.presentation.document import Section
from rulekit.presentation.terminal import sections_text, wrapped
from rulekit.presentation.wording import counted, joined, printable
from rulekit.stats import Comparison


def stats_text(comparison: Comparison, width: int = 80) -> str:
    """The verdict and its caveats, the ranks and every test, without markup or escape codes."""
    tests = [*statistics_sections(comparison), *further_sections(comparison)]
    return sections_text([*conclusion_sections(comparison), *tests], width)


def conclusion_sections(comparison: Comparison) -> Iterator[Section]:
    heading = f"{extent(comparison)} ({direction(comparison)}), alpha = {comparison.alpha:g}"
    yield Section(heading, [])
    yield Section("Verdict", verdict_sentences(comparison))
    if comparison.notes:
        yield Section("Notes", comparison.notes)
    if comparison.average_ranks:
        yield Section("Ranks (1 is best)", [ranking_table(comparison)])
    if comparison.extras:
        yield Section("Beside the ranking (--methods ranks any)", [extras_table(comparison)])


def study_text(results: Results, comparison: Comparison, width: int, full: bool) -> str:
    """Each level's verdict or, if `full`, all its tests; and then the levels side by side."""
    blocks = []
    for level, tests in level_comparisons(results, comparison).items():
        title = f"-- {level_name(results, level)} --"
        if full:
            blocks.append(f"{title}\n{stats_text(tests, width)}")
        else:
            blocks.append(sections_text([Section(title, _verdict_and_notes(tests))], width))
    study = study_of(results, comparison.metric)
    tables = [
        Section(f"-- {study.title}: {table.file} --", [table]) for table in level_tables(study)
    ]
    return "\n\n".join(filter(None, [*blocks, sections_text(tables, width)]))


def verdict_text(name: str, comparison: Comparison, width: int = 80) -> str:
    return sections_text([Section(f"== {name} ==", _verdict_and_notes(comparison))], width)


def published_text(results: Results, judgements: Sequence[Judgement], width: int = 80) -> str:
    """The means of the paper's tables beside the run's, and each claim with its evidence."""
    sections = [Section(pair.title, [means_table(pair)]) for pair in side_by_side(results)]
    if judgements:
        sections.append(Section(tally(results, judgements), [*filter(None, [paper_note(results)])]))
        sections += [Section(claim_line(each), [evidence_text(each)]) for each in judgements]
    return sections_text(sections, width)


def summary_text(
    results: Results, comparison: Comparison, judgements: Sequence[Judgement], width: int = 80
) -> str:
    """The verdicts, and any reason to doubt the scores."""
    verdicts = [" ".join(sentences) for sentences in level_verdicts(results, comparison)]
    sections = [Section(f"== {results.name} ==", [*verdicts, *results.cautions()])]
    if judgements:
        sections.append(Section(tally(results, judgements), list(map(claim_line, judgements))))
    return sections_text(sections, width)


def claim_line(judgement: Judgement) -> str:
    return f"[{judgement.outcome}] {judgement.claim.says}"


def _verdict_and_notes(comparison: Comparison) -> list[str]:
    return [" ".join(verdict_sentences(comparison)), *comparison.notes]


# What `rulekit stats` prints of results folders without --full


def paper_text(
    results: Results, comparison: Comparison, judgements: Sequence[Judgement], width: int
) -> str:
    """A run with claims: the verdict, the ranks, the paper's means, and a line for each claim."""
    sections = [*conclusion_sections(comparison), *further_sections(comparison)]
    sections += [Section(pair.title, [means_table(pair)]) for pair in side_by_side(results)]
    claims = [wrapped(tally(results, judgements), width)]
    remarks = []
    for number, judgement in enumerate(judgements, 1):
        label, indent = f"{number:>3} ", " " * 4
        claims.append(wrapped(claim_line(judgement), width, label, indent))
        if remark := " ".join(claim_remarks(judgement)):
            remarks.append(wrapped(remark, width, label, indent))
    if note := paper_note(results):
        remarks.append(wrapped(note, width, "  ", "    "))
    blocks = [sections_text(sections, width), "\n".join(claims)]
    if remarks:
        blocks.append("\n".join(["On these claims", *remarks]))
    return "\n\n".join([*blocks, "--full adds every test, and the evidence for each claim."])


def overview_text(runs: dict[str, tuple[Results, Comparison]], width: int) -> str:
    """About three lines for each of the named experiments, with the papers' first."""
    papers, others = [], []
    for name in sorted(runs, key=lambda name: _overview_order(runs[name][0])):
        results, comparison = runs[name]
        judgements = judge_claims(results, comparison.alpha)
        question = printable(f"{name}: {results.config.description}".removesuffix(": "))
        lines = textwrap.wrap(
            question,
            width,
            subsequent_indent="    ",
            max_lines=1 if judgements else 2,
            placeholder=" ...",
            break_on_hyphens=False,
        )
        lines.append(wrapped(_outcome(results, comparison), width, "  ", "    "))
        if judgements:
            counts = outcome_counts(judgements)
            lines.append(wrapped(f"{paper_of(results)}: {counts}.", width, "  ", "    "))
            papers += lines
        else:
            others += lines
    footer = ["Name one experiment's folder for its ranks and claims, or add --full."]
    return "\n\n".join("\n".join(lines) for lines in (papers, others, footer) if lines)


def _overview_order(results: Results) -> tuple[str, bool, int]:
    """By paper; then its main experiment, which has the most claims and does not borrow them."""
    paper = results.config.published
    return (paper.paper, bool(paper.claims_of), -len(paper.claims)) if paper else ("", False, 0)


def _outcome(results: Results, comparison: Comparison) -> str:
    """The best ranked method, what the deciding test shows, and any failures."""
    parts = []
    ranks = comparison.average_ranks
    leaders = [method for method in comparison.order if ranks[method] == min(ranks.values())]
    if len(leaders) < len(ranks):
        where = "" if results.level is None else f" at level {results.level:g}"
        parts.append(f"Best{where}: {joined(leaders)}.")
    elif len(leaders) > 1:
        parts.append("All rank alike.")
    parts.append(_test(comparison))
    if failed := len(results.failures):
        parts.append(f"{counted(failed, 'job')} failed.")
    if results.stored_manifest.outdated_notes():
        parts.append("Some scores are out of date.")
    return " ".join(parts)


def _test(comparison: Comparison) -> str:
    if (verdict := comparison.verdict) is None:
        return "No test is possible."
    if comparison.iman_davenport and len(comparison.methods) > 2:
        finding = "No difference shown" if comparison.nothing_shown else "They differ"
        return f"{finding} (Iman-Davenport {stated_p(comparison.iman_davenport.p_value)})."
    finding = "A difference is shown" if verdict.differences else "No difference shown"
    return f"{finding} ({TEST_NAMES[verdict.test]})."
