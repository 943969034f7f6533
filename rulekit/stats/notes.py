"""What a reader must know before trusting a comparison."""

from collections.abc import Iterator, Sequence

import pandas as pd

from rulekit.stats.omnibus import ImanDavenport
from rulekit.stats.t_test import CorrectedTTests
from rulekit.stats.table import LeftOut
from rulekit.stats.wilcoxon import WilcoxonPair, differences_needed


def on_gaps(left_out: LeftOut, control: str | None) -> Iterator[str]:
    for method in left_out.methods:
        role = " It was the control, so all pairs are compared." if method == control else ""
        yield f"The method {method} has no score and is left out.{role}"
    by_cause: dict[tuple[str, ...], list[str]] = {}
    for gap in left_out.datasets:
        by_cause.setdefault(gap.methods, []).append(gap.dataset)
    for methods, datasets in by_cause.items():
        yield (
            f"Left out of every test, for lack of a score from {', '.join(methods)}: "
            f"{', '.join(datasets)}."
        )


def on_requests(table: pd.DataFrame, also: Sequence[str], rope: float | None) -> Iterator[str]:
    if also and (len(table) < 2 or len(table.columns) < 3):
        yield "The further rank tests need at least 3 methods on 2 data sets."
    if rope and not table.empty and table.abs().to_numpy().max() <= rope:
        yield f"The rope, {rope:g}, is as large as every score. It is in the scores' own units."


def on_rank_tests(methods: int, datasets: int, omnibus: ImanDavenport) -> Iterator[str]:
    if methods == 2:
        yield "With two methods the F test rejects too readily, so Wilcoxon's test decides."
        return
    if datasets < 5:
        yield f"With only {datasets} data sets, the rank tests' approximations are rough."
    if omnibus.statistic is None:
        yield "Every data set gives the same order, so F is infinite and its p-value is exact."


def on_wilcoxon(pairs: Sequence[WilcoxonPair], alpha: float) -> Iterator[str]:
    needed = differences_needed(alpha)
    decided = [pair.wins + pair.losses for pair in pairs]
    short = sum(count < needed for count in decided)
    if short:
        which = "no pair has" if short == len(pairs) else f"{short} of {len(pairs)} pairs lack"
        yield (
            f"Wilcoxon's p cannot fall below {alpha:g} with fewer than {needed} non-zero "
            f"differences, and {which} that many."
        )
    needed_after_holm = differences_needed(alpha / len(pairs))
    if needed <= max(decided) < needed_after_holm:
        yield (
            f"After Holm's adjustment for {len(pairs)} pairs, Wilcoxon's test needs at least "
            f"{needed_after_holm} data sets without a tie to show any difference."
        )


def on_t_tests(tests: CorrectedTTests) -> Iterator[str]:
    for pair in tests.pairs:
        if pair.p_value is None:
            yield (
                f"The difference between {pair.a} and {pair.b} is constant over the folds "
                f"({pair.mean_difference:+.4g}), so it has no t-test."
            )
