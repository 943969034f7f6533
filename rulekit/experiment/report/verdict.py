"""A comparison in plain words, the same for the terminal, the diagram and the page."""

from collections.abc import Sequence

from rulekit.experiment.report.notation import stated_p
from rulekit.presentation.wording import counted, joined
from rulekit.stats import Comparison
from rulekit.stats.comparison import Difference

TEST_NAMES = {
    "iman_davenport": "Iman-Davenport test",
    "bonferroni_dunn": "Bonferroni-Dunn test",
    "nemenyi": "Nemenyi test",
    "wilcoxon": "Wilcoxon signed-rank test",
    "corrected_t_test": "corrected resampled t-test",
}
NOT_EQUIVALENT = "Where no difference was shown, the methods need not be equivalent."
_STILL_OPEN = "That does not make them equivalent."
LONGEST_LIST = 5


def verdict_sentences(comparison: Comparison) -> list[str]:
    """What the deciding test shows and what it leaves open, as sentences of plain text."""
    if comparison.verdict is None:
        return [f"No test is possible with {extent(comparison)}, so no difference was shown."]
    words = {
        "iman_davenport": _nothing_shown,
        "bonferroni_dunn": _against_control,
        "nemenyi": _all_pairs,
        "wilcoxon": _two_methods,
        "corrected_t_test": _one_data_set,
    }
    return words[comparison.verdict.test](comparison)


def extent(comparison: Comparison) -> str:
    """Such as "6 methods on 20 data sets"."""
    methods, datasets = len(comparison.methods), len(comparison.datasets)
    return f"{counted(methods, 'method')} on {counted(datasets, 'data set')}"


def direction(comparison: Comparison) -> str:
    """Such as "rmse, lower is better"."""
    return f"{comparison.metric}, {'lower' if comparison.lower_is_better else 'higher'} is better"


def better_than(differences: Sequence[Difference], order: Sequence[str]) -> list[str]:
    """One sentence for each group of methods that beat the same others."""
    beaten: dict[str, list[str]] = {}
    for difference in differences:
        beaten.setdefault(difference.better, []).append(difference.worse)
    groups: dict[tuple[str, ...], list[str]] = {}
    for method, losers in beaten.items():
        groups.setdefault(tuple(losers), []).append(method)
    return [
        f"{joined(winners)} {'are' if len(winners) > 1 else 'is'} "
        f"better than {_losers(losers, order)}."
        for losers, winners in groups.items()
    ]


def _losers(losers: tuple[str, ...], order: Sequence[str]) -> str:
    if len(losers) > LONGEST_LIST and losers == tuple(order[-len(losers) :]):
        return f"{losers[0]} and the {len(losers) - 1} methods ranked after it"
    return joined(losers)


def _overall(comparison: Comparison) -> str:
    assert comparison.iman_davenport
    p_value = stated_p(comparison.iman_davenport.p_value)
    return f"Iman-Davenport {p_value}, alpha = {comparison.alpha:g}"


def _methods_differ(comparison: Comparison) -> str:
    return f"The methods differ in {comparison.metric} ({_overall(comparison)})."


def _nothing_shown(comparison: Comparison) -> list[str]:
    among = f"among the {extent(comparison)} ({_overall(comparison)})"
    return [f"No difference in {comparison.metric} was shown {among}.", _STILL_OPEN]


def _against_control(comparison: Comparison) -> list[str]:
    assert comparison.verdict and comparison.bonferroni_dunn and comparison.holm
    test, differences = comparison.bonferroni_dunn, comparison.verdict.differences
    lead = _by_the_test("bonferroni_dunn", f"CD = {test.critical_difference:.3f}")
    undecided = [m for m in comparison.order if m != test.control and m not in test.different]
    sentences = [_methods_differ(comparison)]
    if differences:
        sentences += _starting_with(lead, better_than(differences, comparison.order))
    else:
        sentences.append(f"{lead}, no method was shown to differ from {test.control}.")
    if differences and undecided:
        sentences.append(f"It does not separate {test.control} from {joined(undecided, 'or')}.")
    if only_holm := [method for method in undecided if method in comparison.holm.different]:
        sentences.append(
            f"Holm's test, which is more powerful, does separate {test.control} "
            f"from {joined(only_holm)}."
        )
    return [*sentences, NOT_EQUIVALENT] if undecided else sentences


def _all_pairs(comparison: Comparison) -> list[str]:
    assert comparison.nemenyi
    test = comparison.nemenyi
    lead = _by_the_test("nemenyi", f"CD = {test.critical_difference:.3f}")
    return [_methods_differ(comparison), *_pairs(comparison, lead, len(test.pairs))]


def _two_methods(comparison: Comparison) -> list[str]:
    assert comparison.wilcoxon_all_pairs
    (pair,) = comparison.wilcoxon_all_pairs.pairs
    figures = f"{stated_p(pair.p_value)}, alpha = {comparison.alpha:g}"
    return _pairs(comparison, _by_the_test("wilcoxon", figures, comparison.metric), 1)


def _one_data_set(comparison: Comparison) -> list[str]:
    assert comparison.corrected_t_test
    tests = comparison.corrected_t_test
    lead = _by_the_test("corrected_t_test", f"alpha = {comparison.alpha:g}", comparison.metric)
    sentences = _pairs(comparison, lead, len(tests.pairs), tests.control)
    if constant := sum(pair.p_value is None for pair in tests.pairs):
        sentences.append(
            f"The test cannot judge {counted(constant, 'pair')} whose difference is the same "
            "on every fold."
        )
    return [*sentences, f"This holds for {comparison.datasets[0]} alone."]


def _pairs(comparison: Comparison, lead: str, tested: int, control: str | None = None) -> list[str]:
    assert comparison.verdict
    differences = comparison.verdict.differences
    if not differences:
        if len(comparison.methods) == 2:
            between = joined(comparison.order)
        else:
            between = "any two methods" if control is None else f"{control} and any other method"
        return [f"{lead}, no difference was shown between {between}.", _STILL_OPEN]
    sentences = _starting_with(lead, better_than(differences, comparison.order))
    if len(differences) < tested:
        other = "pair" if control is None else f"method from {control}"
        sentences += [f"It separates no other {other}.", NOT_EQUIVALENT]
    return sentences


def _by_the_test(test: str, figures: str, metric: str = "") -> str:
    return f"By the {TEST_NAMES[test]}{f' on {metric}' if metric else ''} ({figures})"


def _starting_with(lead: str, sentences: list[str]) -> list[str]:
    return [f"{lead}, {sentences[0]}", *sentences[1:]]
