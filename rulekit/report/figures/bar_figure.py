"""A paper's bar charts: one metric, with a bar for each method on each data set."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rulekit.experiment.results import Results
from rulekit.report.figures.plotting import COLOURS, PAGE_WIDTH, legend_below, name_lines, style
from rulekit.report.sections.document import Picture

# They keep the bars apart in greyscale.
_HATCHES = ("", "////", "....", "\\\\\\\\", "xxxx")
_MOST_UPRIGHT_NAMES = 7


def bar_pictures(results: Results) -> Iterator[Picture]:
    drawn: Counter[str] = Counter()
    for chart in results.config.published.figures if results.config.published else ():
        if (metric := str(chart.metric)) not in results.metrics:
            continue
        scores = results.scores(metric)
        scores = scores[chart.methods] if chart.methods else scores.drop(columns=results.extras)
        heading = results.metric_info(metric).heading
        caption = f"{heading} of each method on each data set, as in the paper's {chart.name}."
        drawn[metric] += 1
        file = f"{metric}-bars" + f"-{drawn[metric]}" * (drawn[metric] > 1)
        yield Picture(bar_figure(scores, heading), caption, file)


@style()
def bar_figure(scores: pd.DataFrame, heading: str) -> Figure:
    figure = Figure(figsize=(PAGE_WIDTH, 2.8), layout="constrained")
    axes = figure.add_subplot(ylabel=heading)
    places, width = np.arange(len(scores)), 0.8 / scores.shape[1]
    bars = [
        axes.bar(
            places - 0.4 + (place + 0.5) * width,
            scores[method],
            width,
            color=COLOURS[place % len(COLOURS)],
            hatch=_HATCHES[place % len(_HATCHES)],
            edgecolor="white",
            linewidth=0.4,
        )
        for place, method in enumerate(scores)
    ]
    names = ["\n".join(name_lines(name, 14)) for name in scores.index]
    axes.set_xticks(places, names, rotation=90 * (len(names) > _MOST_UPRIGHT_NAMES))
    axes.grid(axis="y")
    legend_below(figure, [own[0] for own in bars], list(scores))
    return figure
