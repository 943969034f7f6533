"""Score against a study's level: the means, and a panel for each data set."""

from collections.abc import Iterator

import pandas as pd

from rulekit.report.figures.curves import Panel, curve_pictures
from rulekit.report.sections.document import Picture
from rulekit.report.sections.level_sections import Study


def level_pictures(study: Study) -> Iterator[Picture]:
    """The first is the file "levels": the means or, where there are none, the data sets."""

    def panel(title: str, by_level: pd.DataFrame) -> Panel:
        curves = by_level.dropna(how="all").rename(columns=str)
        return Panel(title, study.title, dict(curves.iterrows()))

    results, file = study.results, "levels"
    caption = f"{study.heading} at each level of {study.title.lower()}."
    if study.has_means and len(results.datasets) > 1:
        means, said = [panel("", study.means)], f"{caption} {study.extent}."
        yield from curve_pictures(means, results.methods, study.heading, said, file)
        file = "levels-by-dataset"
    panels = [
        panel(name, pd.DataFrame({level: own.loc[name] for level, own in study.scores.items()}))
        for name in results.datasets
    ]
    yield from curve_pictures(panels, results.methods, study.heading, caption, file)
