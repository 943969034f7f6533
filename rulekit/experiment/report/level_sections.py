"""A study's levels: each tested on its own, their mean scores, and what each method loses."""

import math
from dataclasses import dataclass, replace

import pandas as pd

from rulekit.experiment.report.notation import score_format, score_text
from rulekit.experiment.report.score_sections import IN_TARGET_UNITS
from rulekit.experiment.report.verdict import verdict_sentences
from rulekit.experiment.results import Results
from rulekit.presentation.document import ReportRow, ReportTable
from rulekit.presentation.wording import counted
from rulekit.stats import Comparison
from rulekit.stats.table import complete_part


@dataclass(frozen=True)
class Study:
    """A run that varies something, such as noise, over several levels.

    `scores` holds each level's table of data sets by methods, and `complete` the part of it that is
    filled at every level. `plain` is the level that the others are set against.
    """

    results: Results
    metric: str
    title: str
    plain: float
    scores: dict[float, pd.DataFrame]
    complete: dict[float, pd.DataFrame]

    @property
    def heading(self) -> str:
        return self.results.metric_info(self.metric).heading

    @property
    def datasets(self) -> int:
        return len(self.complete[self.plain])

    @property
    def has_means(self) -> bool:
        return self.datasets == 1 or (self.datasets > 1 and self.metric not in IN_TARGET_UNITS)

    @property
    def means(self) -> pd.DataFrame:
        """Methods by levels."""
        return pd.DataFrame({level: table.mean() for level, table in self.complete.items()})

    @property
    def extent(self) -> str:
        if len(self.results.datasets) == 1:
            return f"On {self.results.datasets[0]}"
        text = f"Means over {counted(self.datasets, 'data set')}"
        return f"{text} without a gap" if self.datasets < len(self.results.datasets) else text


def study_of(results: Results, metric: str) -> Study:
    vary = results.config.vary
    assert vary
    levels = results.levels_scored_by(metric)
    scores = {level: results.at_level(level).scores(metric) for level in levels}
    methods = scores[levels[0]].dropna(axis=1, how="all").columns
    # A method that lacks a whole level goes, like one that has no score at all.
    methods = [m for m in methods if all(table[m].notna().any() for table in scores.values())]
    whole, _ = complete_part(pd.concat([table[methods] for table in scores.values()], axis=1))
    datasets = whole.index if methods else []
    complete = {level: table.loc[datasets, methods] for level, table in scores.items()}
    return Study(results, metric, vary.title, levels[0], scores, complete)


def level_name(results: Results, level: float) -> str:
    """Such as "Class noise 0.1"."""
    assert results.config.vary
    return f"{results.config.vary.title} {level:g}"


def level_comparisons(results: Results, like: Comparison) -> dict[float, Comparison]:
    """Each level's own tests, with the settings of `like`. Empty unless the run is a study."""
    return {
        level: like
        if level == results.level
        else results.at_level(level).compare(
            like.metric, like.control, like.alpha, also=like.also, rope=like.rope
        )
        for level in results.levels_scored_by(like.metric)
    }


def level_verdicts(results: Results, comparison: Comparison) -> list[list[str]]:
    """The verdict's sentences: for a study, those of each level after its name."""
    return [
        [f"{level_name(results, level)}:", *verdict_sentences(tests)]
        for level, tests in level_comparisons(results, comparison).items()
    ] or [verdict_sentences(comparison)]


def level_tables(study: Study) -> list[ReportTable]:
    """The means and the losses, as far as the scores allow them, and any novelty AUC."""
    tables = [_means_table(study)] if study.has_means else []
    if study.datasets and len(study.scores) > 1:
        tables.append(loss_table(study))
    if study.results.config.most_unseen_classes and study.metric != "novelty_auc":
        tables += _novelty_tables(study.results)
    return tables


def _novelty_tables(results: Results) -> list[ReportTable]:
    """The means that a study of unseen classes is for, whatever metric is tested."""
    study = study_of(results, "novelty_auc")
    return [replace(_means_table(study), file="novelty")] if study.has_means else []


def _means_table(study: Study) -> ReportTable:
    means = study.means
    style = score_format(study.metric, means.stack())
    rows = [[str(method), *(f"{x:{style}}" for x in row)] for method, row in means.iterrows()]
    caption = f"{study.heading} at each level of {study.title.lower()}. {study.extent}."
    return ReportTable(["method", *map("{:g}".format, means)], rows, caption=caption, file="levels")


def loss_table(study: Study) -> ReportTable:
    """How much worse each method is than at the plain level, in the metric's units and in %."""
    sign = -1 if study.results.metric_info(study.metric).lower_is_better else 1
    plain = study.complete[study.plain]
    losses = {
        level: sign * (plain - scores)
        for level, scores in study.complete.items()
        if level != study.plain
    }
    style = score_format(study.metric, plain.mean())
    rows: list[ReportRow] = []
    for method, base in plain.items():
        texts = []
        for loss in losses.values():
            # A share of a score at or below zero, as kappa can be, would mean nothing.
            share = (100 * loss[method] / base).mean() if (base > 0).all() else math.nan
            if study.has_means:
                texts.append(f"{loss[method].mean():z{style}}")
            texts.append(score_text(share, "z.1f"))
        rows.append([str(method), *texts])
    headers = (["loss", "%"] if study.has_means else ["%"]) * len(losses)
    caption = (
        f"What each method loses in {study.metric} at each level of {study.title.lower()}, "
        f"relative to level {study.plain:g}; % is the share of its own score there. "
        f"{study.extent}. A negative loss is a gain."
    )
    groups = [f"{level:g}" for level in losses]
    return ReportTable(["method", *headers], rows, caption=caption, file="loss", groups=groups)
