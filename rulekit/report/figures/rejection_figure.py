"""Accuracy on the rows that are kept, against the share rejected."""

from collections.abc import Iterator

from rulekit.experiment.metrics import REJECTED
from rulekit.experiment.results import Results
from rulekit.report.claims.readings import UnderReading
from rulekit.report.figures.curves import Panel, curve_pictures
from rulekit.report.sections.document import Picture
from rulekit.wording import counted


def rejection_pictures(results: Results) -> Iterator[Picture]:
    """Means over the data sets that all drawn methods have. Methods with one curve share a line."""
    if (table := results.rejection) is None:
        return
    table = table[table["method"].isin(UnderReading(results).methods)]
    table = table[table.groupby("dataset")["method"].transform("size") == table["method"].nunique()]
    if table.empty:
        return
    means = table.groupby("method", sort=False)[list(REJECTED)].mean()
    means = means.rename(columns={name: f"{100 * share:g}" for name, share in REJECTED.items()})
    panel = Panel("", "Rows rejected (%)", dict(means.drop_duplicates().iterrows()))
    caption = (
        "Accuracy on the rows that are kept, when the least sure are rejected first. "
        f"Means over the folds of {counted(table['dataset'].nunique(), 'data set')}."
    )
    if means.duplicated().any():
        caption += " Of methods with the same curve, only the first is drawn."
    yield from curve_pictures([panel], results.methods, "Accuracy (%)", caption, "rejection")
