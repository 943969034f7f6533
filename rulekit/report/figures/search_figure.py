"""What a paper draws of one data set: its rows in the plane, and the steps of a method's search."""

from collections.abc import Iterator
from contextlib import suppress

from matplotlib.figure import Figure

from rulekit.experiment.drawn_data import drawn_in_a_plane
from rulekit.experiment.results import Results
from rulekit.report.claims.claim_facts import Untestable, search_curve
from rulekit.report.figures.curves import Panel, curve_pictures
from rulekit.report.figures.plotting import PAGE_WIDTH, series_look, style
from rulekit.report.sections.document import Picture


@style()
def data_picture(results: Results) -> Picture | None:
    if (dataset := drawn_in_a_plane(results)) is None:
        return None
    figure = Figure(figsize=(0.65 * PAGE_WIDTH, 3.2), layout="constrained")
    x, y = dataset.X.columns
    axes = figure.add_subplot(xlabel=x, ylabel=y, aspect=1)
    for place, (label, rows) in enumerate(dataset.X.groupby(dataset.y, observed=True)):
        look = series_look(place)
        look.update(linestyle="", markersize=3)
        axes.plot(rows[x], rows[y], label=label, **look)
    figure.legend(title=dataset.y.name, loc="outside right center")
    return Picture(figure, f"The {len(dataset.y):,} rows of {dataset.name}, by class.", "data")


def search_pictures(results: Results) -> Iterator[Picture]:
    """A panel for each data set and column of search.csv that a claim is about."""
    claims = results.config.published.claims if results.config.published else []
    panels: dict[tuple[str, str], Panel] = {}
    for claim in claims:
        for dataset in claim.datasets or results.datasets:
            for method in claim.methods if claim.search else ():
                with suppress(Untestable):
                    column = str(claim.search)
                    curve = search_curve(results, column, dataset, method)
                    title = column + f", {dataset}" * (len(results.datasets) > 1)
                    empty = Panel(title, str(curve.index.name), {})
                    panels.setdefault((dataset, column), empty).curves[method] = curve.rename(str)
    caption = "What the methods record at each step of their search, as means over the folds."
    return curve_pictures(list(panels.values()), results.methods, "", caption, "search")
