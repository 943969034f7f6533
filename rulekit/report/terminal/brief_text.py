"""What `rulekit stats` prints of results folders without --full: the conclusions, in brief."""

import textwrap
from collections.abc import Sequence

from rulekit.experiment.results import Results
from rulekit.report.claims.judging import Judgement, judge_claims
from rulekit.report.notation import stated_p
from rulekit.report.sections import published_sections as published
from rulekit.report.sections.document import Section
from rulekit.report.sections.further_sections import further_sections
from rulekit.report.terminal.sections import sections_text, wrapped
from rulekit.report.terminal.stats_text import claim_line, conclusion_sections
from rulekit.report.verdict import TEST_NAMES
from rulekit.stats import Comparison
from rulekit.wording import counted, joined, printable


def paper_text(
    results: Results, comparison: Comparison, judgements: Sequence[Judgement], width: int
) -> str:
    """A run with claims: the verdict, the ranks, the paper's means, and a line for each claim."""
    sections = [*conclusion_sections(comparison), *further_sections(comparison)]
    sections += [
        Section(pair.title, [published.means_table(pair)])
        for pair in published.side_by_side(results)
    ]
    claims = [wrapped(published.tally(results, judgements), width)]
    remarks = []
    for number, judgement in enumerate(judgements, 1):
        label, indent = f"{number:>3} ", " " * 4
        claims.append(wrapped(claim_line(judgement), width, label, indent))
        if remark := " ".join(published.claim_remarks(judgement)):
            remarks.append(wrapped(remark, width, label, indent))
    if note := published.paper_note(results):
        remarks.append(wrapped(note, width, "  ", "    "))
    blocks = [sections_text(sections, width), "\n".join(claims)]
    if remarks:
        blocks.append("\n".join(["On these claims", *remarks]))
    return "\n\n".join([*blocks, "--full adds every test, and the evidence for each claim."])


def overview_text(runs: dict[str, tuple[Results, Comparison]], width: int) -> str:
    """About three lines for each of the named experiments, with the papers' first."""
    papers, others = [], []
    for name in sorted(runs, key=lambda name: _place(runs[name][0])):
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
            counts = published.outcome_counts(judgements)
            lines.append(wrapped(f"{published.paper_of(results)}: {counts}.", width, "  ", "    "))
            papers += lines
        else:
            others += lines
    footer = ["Name one experiment's folder for its ranks and claims, or add --full."]
    return "\n\n".join("\n".join(lines) for lines in (papers, others, footer) if lines)


def _place(results: Results) -> tuple[str, bool, int]:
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
        parts.append(f"{counted(failed, 'cell')} failed.")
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
