"""Signs on a table of scores: significant wins and losses on each data set, and foreign columns."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from rulekit.experiment.results import Results
from rulekit.report.sections.document import ReportRow, ReportTable, as_entries
from rulekit.stats import Comparison
from rulekit.stats.t_test import t_test_family

# As in Weka's tables.
WIN, LOSS = "◦", "•"


@dataclass(frozen=True)
class Marks:
    """`outcomes` has WIN, LOSS or "" for each method, on each data set where it was tested."""

    legend: str = ""
    outcomes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    daggers: Collection[str] = ()

    def on(self, table: ReportTable) -> ReportTable:
        """`table` is data sets by methods. Its foot gains each method's count of the marks."""
        corner, *methods = table.headers
        rows: list[ReportRow] = []
        for name, *entries in map(as_entries, table.rows):
            signs = [self.outcomes.get(method, {}).get(name.text, "") for method in methods]
            rows.append([name, *(replace(e, mark=s) for e, s in zip(entries, signs, strict=True))])
        tally = ["win/tie/loss", *map(self._tally, methods)]
        return replace(
            table,
            headers=[corner, *(method + "†" * (method in self.daggers) for method in methods)],
            rows=rows,
            foot=[*table.foot, tally] if self.outcomes else table.foot,
            caption=f"{table.caption} {self.legend}".strip(),
        )

    def _tally(self, method: str) -> str:
        own = list(self.outcomes.get(method, {}).values())
        return "/".join(str(own.count(sign)) for sign in (WIN, "", LOSS)) if own else ""


def marks_of(results: Results, comparison: Comparison) -> Marks:
    """Each method against the control or, without one, the config's first method."""
    reference = comparison.control or next(iter(comparison.methods), "")
    scored = results.scores(comparison.metric).notna()
    # Extras would enlarge Holm's family, and so change the marks of the paper's methods.
    scored[[method for method in results.extras if method != reference]] = False
    outcomes: dict[str, dict[str, str]] = {}
    for dataset, own in results.fold_scores(comparison.metric).groupby("dataset"):
        folds = own.droplevel(0).loc[:, scored.loc[dataset]].dropna(axis="columns")
        ratio = results.test_train_ratio(str(dataset))
        if reference in folds and len(folds) > 1 and not math.isnan(ratio):
            tests = t_test_family(
                folds, ratio, reference, comparison.lower_is_better, comparison.alpha
            )
            for pair in tests.pairs:
                sign = {pair.b: WIN, reference: LOSS}.get(pair.better or "", "")
                if pair.p_value is not None:
                    outcomes.setdefault(pair.b, {})[str(dataset)] = sign
    legend = (
        f"{WIN} better and {LOSS} worse than {reference} on that data set, by the corrected "
        f"resampled t-test at {comparison.alpha:g}, Holm-adjusted within the row. "
        "A tie is any other outcome."
    )
    return Marks(legend, outcomes) if outcomes else Marks()
