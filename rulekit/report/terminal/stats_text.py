"""A comparison, and the verdicts on a paper's claims, as plain text for the terminal."""

from collections.abc import Iterator, Sequence

from rulekit.experiment.results import Results
from rulekit.report.claims.judging import Judgement
from rulekit.report.sections.document import Section
from rulekit.report.sections.further_sections import further_sections
from rulekit.report.sections.level_sections import (
    level_comparisons,
    level_name,
    level_tables,
    level_verdicts,
    study_of,
)
from rulekit.report.sections.published_sections import (
    evidence_text,
    means_table,
    paper_note,
    side_by_side,
    tally,
)
from rulekit.report.sections.stats_sections import extras_table, ranking_table, statistics_sections
from rulekit.report.terminal.sections import sections_text
from rulekit.report.verdict import direction, extent, verdict_sentences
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
    """The verdicts alone."""
    verdicts = [" ".join(sentences) for sentences in level_verdicts(results, comparison)]
    sections = [Section(f"== {results.name} ==", verdicts)]
    if judgements:
        sections.append(Section(tally(results, judgements), list(map(claim_line, judgements))))
    return sections_text(sections, width)


def claim_line(judgement: Judgement) -> str:
    return f"[{judgement.outcome}] {judgement.claim.says}"


def _verdict_and_notes(comparison: Comparison) -> list[str]:
    return [" ".join(verdict_sentences(comparison)), *comparison.notes]
