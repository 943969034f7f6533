"""The tests' figures as tables and sentences, the same for the terminal and the page."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from rulekit.experiment.report.notation import (
    format_chance,
    format_p,
    score_format,
    score_text,
    stated_f,
    stated_p,
)
from rulekit.experiment.report.verdict import better_than, direction, extent
from rulekit.presentation.document import Entry, Part, ReportRow, ReportTable, Section
from rulekit.presentation.wording import counted
from rulekit.stats import Comparison
from rulekit.stats.comparison import TestedPair
from rulekit.stats.rank_tests import Ranking, ZTests
from rulekit.stats.wilcoxon import WilcoxonPair

MOST_PAIRS_TABULATED = 15


def statistics_sections(comparison: Comparison) -> Iterator[Section]:
    """A section for each family of tests that the table of scores allows."""
    if comparison.corrected_t_test:
        yield _t_tests(comparison)
    if comparison.five_by_two:
        yield _five_by_two(comparison)
    if comparison.friedman:
        yield _overall(comparison)
        if len(comparison.methods) == 2:
            yield _two_methods(comparison)
        else:
            if comparison.control is not None:
                yield _against_control(comparison)
            yield _all_pairs(comparison)


def ranking_table(comparison: Comparison) -> ReportTable:
    mean = "" if len(comparison.datasets) == 1 else "mean "
    ranks, scores = comparison.average_ranks, comparison.mean_scores
    style = score_format(comparison.metric, scores.values())
    rows: list[ReportRow] = [
        [m, Entry(f"{ranks[m]:.3f}", bold=ranks[m] == min(ranks.values())), f"{scores[m]:{style}}"]
        for m in comparison.order
    ]
    return ReportTable(["method", f"{mean}rank", f"{mean}{comparison.metric}"], rows)


def extras_table(comparison: Comparison) -> ReportTable:
    extras = comparison.extras
    style = score_format(comparison.metric, comparison.mean_scores.values())
    rows: list[ReportRow] = [
        [
            extra.method,
            f"{extra.mean_score:{style}}",
            f"{extra.mean_difference:+z{style}}",
            f"{extra.wins}/{extra.ties}/{extra.losses}",
        ]
        for extra in extras
    ]
    against = extras[0].against
    caption = f"Not the paper's methods, so in no rank or test. Each is set against {against}."
    for extra in extras:
        if extra.datasets < len(comparison.datasets):
            caption += f" {extra.method} ran on {extra.datasets} of the data sets."
    mean = "" if len(comparison.datasets) == 1 else "mean "
    headers = ["method", f"{mean}{comparison.metric}", "difference", "win/tie/loss"]
    return ReportTable(headers, rows, caption=caption, file="extras")


def overall_table(comparison: Comparison) -> ReportTable:
    """The figures that `statistics_sections` gives as sentences, for an article."""
    assert comparison.friedman and comparison.iman_davenport and comparison.nemenyi
    overall = [
        ("Friedman χ²", comparison.friedman),
        ("Iman-Davenport F", comparison.iman_davenport),
        *((RANKING_NAMES[name], test) for name, test in rankings(comparison).items()),
    ]
    rows = [_overall_row(name, test) for name, test in overall]
    critical = {"Critical F": comparison.iman_davenport.critical_value}
    if comparison.bonferroni_dunn:
        critical["Bonferroni-Dunn CD"] = comparison.bonferroni_dunn.critical_difference
    critical["Nemenyi CD"] = comparison.nemenyi.critical_difference
    foot = [[name, f"{value:.3f}", "", ""] for name, value in critical.items()]
    caption = (
        f"Tests on the ranks of {extent(comparison)} ({direction(comparison)}). "
        f"Critical values and differences (CD) are at {comparison.alpha:g}."
    )
    return ReportTable(
        ["test", "value", "df", "p"], rows, foot=foot, caption=caption, file="friedman"
    )


def _overall_row(name: str, test: Any) -> ReportRow:
    statistic = "infinite" if test.statistic is None else f"{test.statistic:.3f}"
    return [name, statistic, str(test.df).strip("()"), format_p(test.p_value)]


def wilcoxon_table(comparison: Comparison) -> ReportTable:
    """Wilcoxon's rank sums, for the pairs with the control or, without one, all pairs."""
    test = comparison.wilcoxon_against_control or comparison.wilcoxon_all_pairs
    assert test
    rows: list[ReportRow] = [
        [
            pair.a,
            pair.b,
            _win_tie_loss(pair),
            f"{pair.r_plus:.1f}",
            f"{pair.r_minus:.1f}",
            format_p(pair.p_value),
            _p_entry(comparison, pair.p_holm),
        ]
        for pair in (_oriented(tested, comparison) for tested in test.pairs)
    ]
    headers = ["method", "against", "win/tie/loss", "R+", "R−", "raw p", "Holm p"]
    legend = _legend(comparison, f"Holm's p is adjusted over {counted(len(rows), 'pair')}.")
    caption = (
        f"Wilcoxon signed-rank tests on {comparison.metric}. R+ sums the ranks of the first "
        f"method's wins, and R− of its losses; ties are dropped. {legend}"
    )
    return ReportTable(headers, rows, names=2, caption=caption, file="wilcoxon")


def pairs_are_tabulated(comparison: Comparison) -> bool:
    """Whether `statistics_sections` holds `pair_table`, or only sums it up."""
    assert comparison.nemenyi
    return comparison.control is None and len(comparison.nemenyi.pairs) <= MOST_PAIRS_TABULATED


def pair_table(comparison: Comparison) -> ReportTable:
    assert comparison.nemenyi and comparison.wilcoxon_all_pairs
    place, ranks = comparison.order.index, comparison.average_ranks
    tested = zip(comparison.nemenyi.pairs, comparison.wilcoxon_all_pairs.pairs, strict=True)
    rows: dict[tuple[int, int], ReportRow] = {}
    for pair, wilcoxon in tested:
        signed = _oriented(wilcoxon, comparison)
        first, second = signed.a, signed.b
        rows[place(first), place(second)] = [
            first,
            second,
            f"{abs(ranks[second] - ranks[first]):.3f}",
            _p_entry(comparison, pair.p_value),
            _win_tie_loss(signed),
            _p_entry(comparison, signed.p_holm),
        ]
    return ReportTable(
        ["method", "against", "rank gap", "Nemenyi p", "win/tie/loss", "Wilcoxon p"],
        [rows[key] for key in sorted(rows)],
        names=2,
        caption=_legend(comparison, f"Wilcoxon's p is Holm-adjusted over {len(rows)} pairs."),
    )


def _overall(comparison: Comparison) -> Section:
    assert comparison.friedman and comparison.iman_davenport
    chi2, f = comparison.friedman, comparison.iman_davenport
    lines = [
        f"Friedman: chi-square = {chi2.statistic:.3f} on {chi2.df} df, {stated_p(chi2.p_value)}",
        f"Iman-Davenport: {stated_f(f.statistic)} on {f.df[0]} and {f.df[1]} df "
        f"(critical {f.critical_value:.3f}), {stated_p(f.p_value)}",
    ]
    return Section("Do the methods differ at all?", lines)


def _two_methods(comparison: Comparison) -> Section:
    assert comparison.wilcoxon_all_pairs
    pair = _oriented(comparison.wilcoxon_all_pairs.pairs[0], comparison)
    figures = (
        f"win/tie/loss {_win_tie_loss(pair)}, R+ = {pair.r_plus:.1f}, R- = {pair.r_minus:.1f}, "
        f"{stated_p(pair.p_value)}"
    )
    return Section(f"Wilcoxon signed-rank test of {pair.a} against {pair.b}", [figures])


def _against_control(comparison: Comparison) -> Section:
    assert comparison.bonferroni_dunn and comparison.holm and comparison.wilcoxon_against_control
    dunn, holm, ranks = comparison.bonferroni_dunn, comparison.holm, comparison.average_ranks
    pairs = comparison.wilcoxon_against_control.pairs
    signed = {pair.b: _oriented(pair, comparison) for pair in pairs}
    rows: list[ReportRow] = [
        [
            method,
            _starred(
                comparison, f"{ranks[method] - ranks[dunn.control]:+.3f}", method in dunn.different
            ),
            f"{holm.comparisons[method].z:.3f}",
            _p_entry(comparison, holm.comparisons[method].p_holm),
            _win_tie_loss(signed[method]),
            _p_entry(comparison, signed[method].p_holm),
        ]
        for method in comparison.order
        if method != dunn.control
    ]
    legend = _legend(comparison, f"Both p-values are Holm-adjusted over {len(rows)} comparisons.")
    headers = ["method", "rank gap", "z", "Holm p", "win/tie/loss", "Wilcoxon p"]
    lead = f"Bonferroni-Dunn: CD = {dunn.critical_difference:.3f}; a positive rank gap is worse"
    return Section(
        f"Against the control, {dunn.control}", [lead, ReportTable(headers, rows, caption=legend)]
    )


def _all_pairs(comparison: Comparison) -> Section:
    assert comparison.nemenyi and comparison.wilcoxon_all_pairs
    nemenyi, signed = comparison.nemenyi, comparison.wilcoxon_all_pairs.pairs
    lead = f"Nemenyi: CD = {nemenyi.critical_difference:.3f}"
    if pairs_are_tabulated(comparison):
        return Section("All pairs", [lead, pair_table(comparison)])
    lines = [
        f"{lead}. {_winners(comparison, nemenyi.pairs)}",
        f"Wilcoxon, Holm-adjusted over {len(signed)} pairs. {_winners(comparison, signed)}",
    ]
    return Section("All pairs", lines)


def _winners(comparison: Comparison, pairs: Iterable[TestedPair]) -> str:
    if comparison.nothing_shown:
        return "No pair counts as significant."
    sentences = better_than(comparison.differences(pairs), comparison.order)
    return " ".join(sentences) or "No pair is significant."


def _t_tests(comparison: Comparison) -> Section:
    assert comparison.corrected_t_test
    tests = comparison.corrected_t_test
    gaps = [pair.mean_difference for pair in tests.pairs]
    style = "+" + score_format(comparison.metric, gaps)
    rows: list[ReportRow] = [
        [
            pair.a,
            pair.b,
            f"{pair.mean_difference:{style}}",
            " to ".join(f"{end:{style}}" for end in pair.interval or ()) or "-",
            score_text(pair.statistic, ".3f"),
            _p_entry(comparison, pair.p_holm),
        ]
        for pair in tests.pairs
    ]
    repeats = f" in each of {tests.repeats} repeats" if tests.repeats > 1 else ""
    basis, splits = f"{tests.folds} folds{repeats}", tests.pairs[0].df + 1
    is_k_fold = abs(tests.test_train_ratio * (tests.folds - 1) - 1) < 1e-9
    if not is_k_fold or splits != tests.folds * tests.repeats:
        basis = f"{splits} splits with {tests.test_train_ratio:.3g} test rows per training row"
    made = counted(sum(pair.p_value is not None for pair in tests.pairs), "test")
    table = ReportTable(
        ["method", "minus", "difference", f"{100 * (1 - comparison.alpha):g}% interval", "t", "p"],
        rows,
        names=2,
        caption=_legend(comparison, f"p is Holm-adjusted over {made}; the intervals are not."),
    )
    return Section(f"Corrected resampled t-test, on {basis}", [table])


def _five_by_two(comparison: Comparison) -> Section:
    rows: list[ReportRow] = [
        [
            pair.a,
            pair.b,
            score_text(pair.t, ".3f"),
            format_p(pair.t_p_value),
            score_text(pair.f, ".3f"),
            format_p(pair.f_p_value),
            _p_entry(comparison, pair.f_p_holm),
        ]
        for pair in comparison.five_by_two or ()
    ]
    headers = ["method", "minus", "t", "t's p", "F", "F's p", "Holm p"]
    legend = _legend(comparison, "t has 5 df and F 10 and 5. Holm's p adjusts that of F.")
    table = ReportTable(headers, rows, names=2, caption=legend)
    return Section("5x2cv tests: Dietterich's t and Alpaydin's combined F", [table])


def effect_table(comparison: Comparison) -> ReportTable:
    effects = comparison.effect_sizes
    style = "+" + score_format(comparison.metric, [effect.mean_difference for effect in effects])
    rows: list[ReportRow] = [
        [
            effect.a,
            effect.b,
            f"{effect.mean_difference:{style}}",
            f"{effect.median_difference:{style}}",
            *(score_text(size, "+.2f") for size in (effect.rank_biserial, effect.cohens_d)),
        ]
        for effect in effects
    ]
    caption = (
        f"Effect sizes over the {'data sets' if comparison.friedman else 'folds'} "
        f"({direction(comparison)}): the mean and median difference, the rank-biserial "
        "correlation r, and Cohen's d of the paired differences."
    )
    if comparison.friedman:
        most = len(comparison.datasets) * (len(comparison.methods) - 1)
        caption += f" Kendall's W of all ranks is {comparison.friedman.statistic / most:.3f}."
    headers = ["method", "minus", "mean", "median", "r", "d"]
    return ReportTable(headers, rows, names=2, caption=caption, file="effects")


def _starred(comparison: Comparison, figure: str, significant: bool) -> Entry:
    return Entry(figure, significant=significant and not comparison.nothing_shown)


def _p_entry(comparison: Comparison, p_value: float | None) -> Entry:
    significant = p_value is not None and p_value < comparison.alpha
    return _starred(comparison, format_p(p_value), significant)


def _legend(comparison: Comparison, adjustment: str) -> str:
    if comparison.nothing_shown:
        return f"{adjustment} Nothing counts as significant, since Iman-Davenport does not reject."
    return f"* significant at {comparison.alpha:g}. {adjustment}"


def _oriented(pair: WilcoxonPair, comparison: Comparison) -> WilcoxonPair:
    """The pair as all tables show it: with the control second, or else the better ranked first."""
    order = sorted(comparison.order, key=lambda method: method == comparison.control)
    if order.index(pair.a) < order.index(pair.b):
        return pair
    return replace(
        pair,
        a=pair.b,
        b=pair.a,
        wins=pair.losses,
        losses=pair.wins,
        r_plus=pair.r_minus,
        r_minus=pair.r_plus,
    )


def _win_tie_loss(pair: WilcoxonPair) -> str:
    return f"{pair.wins}/{pair.ties}/{pair.losses}"


# The tests that come on request: further rank tests, and the Bayesian ones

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
    """The adjusted p-values. Corrections that are of the same pairs share a table."""
    legend = f"* significant at {comparison.alpha:g}."
    if not overall_rejects:
        legend = "Nothing counts as significant, since the overall test does not reject."
    for control in dict.fromkeys(tests.control for tests in corrections.values()):
        pairs_by_name = {
            name: tests.pairs for name, tests in corrections.items() if tests.control == control
        }
        rows: list[ReportRow] = []
        for versions in sorted(
            zip(*pairs_by_name.values(), strict=True), key=lambda versions: versions[0].p_value
        ):
            pair = versions[0]
            names = (pair.a, pair.b) if pair.z >= 0 else (pair.b, pair.a)
            adjusted = [
                Entry(format_p(each.p_adjusted), significant=overall_rejects and bool(each.better))
                for each in versions
            ]
            rows.append([*names, f"{abs(pair.z):.3f}", format_p(pair.p_value), *adjusted])
        scope = "all pairs" if control is None else f"the pairs with {control}"
        headers = [
            "ahead",
            "behind",
            "z",
            "raw p",
            *(f"{name.title()} p" for name in pairs_by_name),
        ]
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
