"""The tests that come on request, as tables: further rank tests, and the Bayesian ones."""

from collections.abc import Iterator, Mapping

from rulekit.report.notation import format_chance, format_p, stated_f, stated_p
from rulekit.report.sections.document import Entry, Part, ReportRow, ReportTable, Section
from rulekit.stats import Comparison
from rulekit.stats.further_ranks import Ranking, ZTests

RANKING_NAMES = {"aligned_ranks": "Friedman's aligned ranks", "quade": "Quade's test"}
_BAYESIAN_NAMES = {"signed_rank": "signed-rank test", "correlated_t": "correlated t-test"}
# A chance above this is commonly taken as a decision (Benavoli and others 2017).
DECISIVE = 0.95


def further_sections(comparison: Comparison) -> Iterator[Section]:
    corrections = {"finner": comparison.finner, "shaffer": comparison.shaffer}
    if made := {name: tests for name, tests in corrections.items() if tests}:
        tables = _pair_tables(comparison, made, not comparison.nothing_shown, "corrections")
        yield Section("Further corrections, on Friedman's ranks", list(tables))
    for name, ranking in rankings(comparison).items():
        yield Section(RANKING_NAMES[name], list(_ranking_parts(comparison, ranking, name)))
    if comparison.bayesian:
        yield Section(bayesian_title(comparison), [_chances_table(comparison)])


def rankings(comparison: Comparison) -> dict[str, Ranking]:
    return {name: test for name in RANKING_NAMES if (test := getattr(comparison, name))}


def bayesian_title(comparison: Comparison) -> str:
    test = comparison.bayesian
    assert test
    name = _BAYESIAN_NAMES[test.test]
    return f"Bayesian {name} on {comparison.metric}, with a rope of {test.rope:g}"


def _ranking_parts(comparison: Comparison, test: Ranking, name: str) -> Iterator[Part]:
    if isinstance(test.df, tuple):
        statistic = f"{stated_f(test.statistic)} on {test.df[0]} and {test.df[1]}"
    else:
        statistic = f"chi-square = {test.statistic:.3f} on {test.df}"
    yield f"{statistic} df, {stated_p(test.p_value)}"
    ranks, file = test.average_ranks, name.replace("_", "-")
    rows = [[method, f"{ranks[method]:.3f}"] for method in sorted(ranks, key=ranks.__getitem__)]
    yield ReportTable(["method", "mean rank"], rows, caption="The lowest rank is best.", file=file)
    yield from _pair_tables(comparison, test.corrections, test.rejects, file)


def _pair_tables(
    comparison: Comparison, corrections: Mapping[str, ZTests], overall_rejects: bool, file: str
) -> Iterator[ReportTable]:
    """Corrections of the same pairs share a table."""
    legend = f"* significant at {comparison.alpha:g}."
    if not overall_rejects:
        legend = "Nothing counts as significant, since the overall test does not reject."
    for control in dict.fromkeys(tests.control for tests in corrections.values()):
        own = {name: tests.pairs for name, tests in corrections.items() if tests.control == control}
        rows: list[ReportRow] = []
        for same in sorted(zip(*own.values(), strict=True), key=lambda same: same[0].p_value):
            pair = same[0]
            names = (pair.a, pair.b) if pair.z >= 0 else (pair.b, pair.a)
            adjusted = [
                Entry(format_p(each.p_adjusted), significant=overall_rejects and bool(each.better))
                for each in same
            ]
            rows.append([*names, f"{abs(pair.z):.3f}", format_p(pair.p_value), *adjusted])
        scope = "all pairs" if control is None else f"the pairs with {control}"
        headers = ["ahead", "behind", "z", "raw p", *(f"{name.title()} p" for name in own)]
        caption = f"{legend} Adjusted over {scope}."
        yield ReportTable(headers, rows, names=2, caption=caption, file=file)


def _chances_table(comparison: Comparison) -> ReportTable:
    assert comparison.bayesian
    rows: list[ReportRow] = []
    for pair in comparison.bayesian.pairs:
        chances = pair.p_better, pair.p_equivalent, pair.p_worse
        entries = [Entry(format_chance(p), significant=p > DECISIVE) for p in chances]
        rows.append([pair.a, pair.b, *entries])
    caption = (
        "The chances that the method is better by more than the rope, within it, or worse. "
        f"* above {DECISIVE:.0%}."
    )
    headers = ["method", "against", "better", "equivalent", "worse"]
    return ReportTable(headers, rows, names=2, caption=caption, file="bayesian")
