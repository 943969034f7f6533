"""Score against the swept values: for each data set, curves over one, and heat maps over two."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from rulekit.experiment.metrics import Metric
from rulekit.experiment.results import Results
from rulekit.report.claims.readings import UnderReading
from rulekit.report.figures.curves import Panel, curve_pictures
from rulekit.report.figures.heat_map import HeatMap
from rulekit.report.notation import score_format
from rulekit.report.sections.document import Picture


def sweep_figure(results: Results) -> Figure | None:
    """The first of `sweep_pictures`, which is the only one unless there are very many panels."""
    return next((picture.figure for picture in sweep_pictures(results, results.metric)), None)


def sweep_pictures(results: Results, metric: str) -> Iterator[Picture]:
    """A method without a sweep is a flat line. Yields nothing if no method has one."""
    results = UnderReading(results)  # a reading's stand-ins would crowd the paper's curves
    if results.sweeps is None or not results.swept:
        return
    unswept = results.scores(metric).drop(columns=list(results.swept))
    lines = results.sweeps.fillna({"value": "", "value2": ""})
    is_pair = lines.reindex(columns=["parameter2"])["parameter2"].notna()
    info = results.metric_info(metric)
    maps = [
        _heat_map(f"{dataset}: {method}", grid, metric, info)
        for (dataset, method), grid in lines[is_pair].groupby(["dataset", "method"], sort=False)
    ]
    points, panels = lines[~is_pair].set_index("value"), []
    for parameter in dict.fromkeys(points["parameter"]):
        for dataset in results.datasets:
            own = points[(points["parameter"] == parameter) & (points["dataset"] == dataset)]
            curves = dict(list(own.groupby("method", sort=False)[metric]))
            panels.append(Panel(dataset, parameter, curves, dict(unswept.loc[dataset].dropna())))
    caption = f"{info.heading} at each value."
    if panels and not unswept.empty:
        caption += " A line without marks is a method that is not swept."
    if maps:
        caption += (
            " Each heat map has its own scale, on which darker is better. Its best pair is framed, "
            "and is picked on the test folds."
        )
    yield from curve_pictures([*maps, *panels], results.methods, info.heading, caption, "sweeps")


def _heat_map(title: str, lines: pd.DataFrame, metric: str, info: Metric) -> HeatMap:
    """The values keep the config's order, as the lines have it."""
    scores = lines.pivot_table(metric, "value2", "value", dropna=False).reindex(
        index=lines["value2"].unique(), columns=lines["value"].unique()
    )
    first = lines.iloc[0]
    scores = scores.rename_axis(index=first["parameter2"], columns=first["parameter"])
    return HeatMap(title, scores, info.lower_is_better, score_format(metric, lines[metric]))
