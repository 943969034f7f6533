"""Rewrite the marked blocks of the README and the docs from results/.

    python -m scripts.update_docs

A block lies between two lines of this form, and the first says what goes in:

    <!-- results: table table4 accuracy-means -->
    <!-- /results -->

    summary                  for each experiment with claims, how many of them hold
    run NAME                 the top and the foot of the scores that `rulekit run NAME` prints
    frontier                 accuracy against model size, from benchmarks/frontier.csv
    speed                    each method's seconds by table size, from benchmarks/speed.csv
    verdict NAME             the statistical verdict, in words; of a study, each level's
    claims NAME              each claim's verdict, and any other reading that makes it hold
    readings NAME            only the failed claims that another reading makes hold, or nearly
    means NAME METRIC...     each method's means, without the readings' stand-ins
    published NAME           the means of the paper's first table, beside the run's
    table NAME FILE          report/FILE.md, such as claims, accuracy, size or loss
    table NAME FILE ROW...   only its rows that begin with one of these names
    picture NAME FILE        report/FILE.svg, such as cd, size or levels, saved in docs/images/
"""

import io
import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TypeVar, get_args

import pandas as pd
from rich.console import Console

from rulekit.errors import InputError, suggest
from rulekit.experiment.report.claims import Judgement, Outcome, judge_claims
from rulekit.experiment.report.contents import run_document
from rulekit.experiment.report.level_sections import level_verdicts
from rulekit.experiment.report.notation import score_format, score_text
from rulekit.experiment.report.published_sections import (
    means_table,
    paper_of,
    reading_remark,
    side_by_side,
)
from rulekit.experiment.report.run_text import run_view
from rulekit.experiment.results import Results, find_results
from rulekit.presentation.document import Part, Picture, ReportRow, ReportTable, markdown_table
from rulekit.presentation.plotting import save_figure
from rulekit.presentation.wording import listed, markdown_text

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^(<!-- results: ([^\n]+?) -->\n)(.*?)^(<!-- /results -->)$", re.M | re.S)
TERMINAL_WIDTH = 80
FRONTIER_NAMES = {
    "refined-12x4": "cbrbcs-refined, at most 12 rules of 4 conditions",
    "refined-6x3": "cbrbcs-refined, at most 6 rules of 3 conditions",
    "hlem2-compact": "hlem2, compact",
    "forest": "scikit-learn's random forest",
    "weka-jrip": "Weka's JRip",
    "imodels-figs": "imodels' FIGS",
    "adaa-rulekit": "ADAA's RuleKit",
}

Filed = TypeVar("Filed", ReportTable, Picture)


class Blocks:
    """Gives each block's text, and gathers the `pictures` that the blocks show."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.pictures: dict[Path, Picture] = {}
        self._runs: dict[str, Results] = {}
        self._parts: dict[str, list[Part]] = {}

    def updated(self, page: Path) -> str:
        def filled(block: re.Match[str]) -> str:
            if "<!-- results:" in block[3]:
                raise InputError(f"{page}: the block {block[2]!r} lacks its <!-- /results -->.")
            return f"{block[1]}\n{self._text(page, block[2]).strip()}\n\n{block[4]}"

        return BLOCK.sub(filled, page.read_text("utf-8"))

    def _text(self, page: Path, request: str) -> str:
        match request.split():
            case ["summary"]:
                return markdown_table(_summary(find_results(self.root / "results")))
            case ["run", name]:
                console = Console(file=(text := io.StringIO()), width=TERMINAL_WIDTH, markup=False)
                console.print(run_view(self._results(name), TERMINAL_WIDTH))
                lines = text.getvalue().strip().split("\n\n")[-1].splitlines()
                if len(lines) > 10:
                    lines[6:-3] = ["..."]
                return "\n".join(["```text", *lines, "```"])
            case ["frontier"]:
                return markdown_table(_frontier(self.root / "benchmarks" / "frontier.csv"))
            case ["speed"]:
                return markdown_table(_speed(self.root / "benchmarks" / "speed.csv"))
            case ["verdict", name]:
                results = self._results(name)
                verdicts = level_verdicts(results, results.compare())
                return "\n\n".join(markdown_text(" ".join(sentences)) for sentences in verdicts)
            case ["claims", name]:
                return "\n".join(map(_claim_item, judge_claims(self._results(name))))
            case ["readings", name]:
                judgements = filter(reading_remark, judge_claims(self._results(name)))
                return "\n".join(map(_claim_item, judgements))
            case ["means", name, *metrics] if metrics:
                return markdown_table(_means(self._results(name), metrics))
            case ["published", name]:
                if (pair := next(side_by_side(self._results(name)), None)) is None:
                    raise InputError(f"{page}: results/{name} has no published table.")
                return markdown_table(replace(means_table(pair), caption=f"{pair.title}."))
            case ["table", name, file]:
                return "\n".join(map(markdown_table, self._filed(name, ReportTable, file)))
            case ["table", name, file, *first_cells]:
                (table,) = self._filed(name, ReportTable, file)
                rows = [row for row in table.rows if row[0] in first_cells]
                return markdown_table(replace(table, rows=rows))
            case ["picture", name, file]:
                (picture,) = self._filed(name, Picture, file)
                path = self.root / "docs" / "images" / f"{name}-{file}.svg"
                self.pictures[path] = picture
                link = Path(os.path.relpath(path, page.parent)).as_posix()
                caption = markdown_text(picture.caption)
                return f"![{caption.split('. ')[0]}]({link})\n\n{caption}"
        raise InputError(f"{page}: no block {request!r}; scripts/update_docs.py lists them.")

    def _results(self, name: str) -> Results:
        if name not in self._runs:
            self._runs[name] = Results(self.root / "results" / name)
        return self._runs[name]

    def _filed(self, name: str, kind: type[Filed], file: str) -> list[Filed]:
        if name not in self._parts:
            results = self._results(name)
            document = run_document(results, results.compare(), judge_claims(results))
            self._parts[name] = document.parts
        parts = [part for part in self._parts[name] if isinstance(part, kind) and part.file]
        if found := [part for part in parts if part.file == file]:
            return found
        raise InputError(
            f"results/{name} has no {file!r}; {suggest(file, (p.file for p in parts))}"
        )


def _summary(runs: list[Results]) -> ReportTable:
    rows: list[ReportRow] = []
    for results in sorted(runs, key=paper_of):
        if results.config.published and results.config.published.claims_of:
            continue  # they are counted under the config that lists them
        if outcomes := [judgement.outcome for judgement in judge_claims(results)]:
            counts = [str(outcomes.count(outcome)) for outcome in get_args(Outcome)]
            rows.append([paper_of(results), results.name, *counts])
    return ReportTable(["paper", "config", "hold", "fail", "can't be tested here"], rows, names=2)


def _claim_item(judgement: Judgement) -> str:
    seen = judgement.with_stand_ins and f"With stand-in data it {judgement.with_stand_ins}."
    text = " ".join(filter(None, [judgement.claim.says, seen, reading_remark(judgement)]))
    return f"- **{judgement.outcome.capitalize()}:** {markdown_text(text)}"


def _means(results: Results, metrics: list[str]) -> ReportTable:
    """A method that lacks a data set has no mean, and gets no row."""
    stand_ins = results.config.published.stand_ins if results.config.published else set()
    means = pd.DataFrame({name: results.scores(name).mean(skipna=False) for name in metrics})
    means = means.drop(index=list(stand_ins)).dropna(how="all")
    styles = [score_format(name, means[name]) for name in metrics]
    rows: list[ReportRow] = [
        [str(method), *map(score_text, figures, styles)] for method, figures in means.iterrows()
    ]
    caption = f"Means over {len(results.datasets)} data sets." if results.datasets[1:] else ""
    if extras := [method for method in results.extras if method in means.index]:
        caption += f" Not the paper's: {listed(extras)}."
    headers = ["method", *(results.metric_info(name).heading for name in metrics)]
    return ReportTable(headers, rows, caption=caption.strip())


def _speed(path: Path) -> ReportTable:
    times = pd.read_csv(path, dtype={"seconds": str})
    limit = times["limit"].iloc[0]
    sizes = list(dict.fromkeys(zip(times["rows"], times["columns"], strict=True)))

    def shown(seconds: str) -> str:
        if seconds in ("over", "refused"):
            return seconds.replace("over", f"over {limit:g}")
        return f"{float(seconds):.2g}"

    rows: list[ReportRow] = [
        [route, name, *map(shown, case["seconds"])]
        for (route, name), case in times.groupby(["route", "name"], sort=False)
    ]
    headers = ["through", "what", *(f"{length:,} × {width}" for length, width in sizes)]
    return ReportTable(headers, rows, names=2, caption="Seconds, by training rows × columns.")


def _frontier(path: Path) -> ReportTable:
    means = pd.read_csv(path, index_col=["sets", "method"])
    check = means.loc["check half"].sort_values("accuracy", ascending=False)
    table4 = means.loc["table4"]
    rows: list[ReportRow] = [
        [
            FRONTIER_NAMES.get(method, method),
            score_text(figures["accuracy"], ".1f"),
            score_text(figures["rules"], ",.1f"),
            score_text(figures["conditions"], ",.0f"),
            score_text(figures["log_loss"], ".2f"),
            score_text(table4["accuracy"].get(method), ".1f"),
        ]
        for method, figures in check.iterrows()
    ]
    overall = f"accuracy on Table 4's {table4['datasets'].max()} sets"
    headers = ["method", "accuracy (%)", "rules or leaves", "conditions", "log loss", overall]
    caption = (
        f"Means over the {check['datasets'].max()} check sets, with the same 10 folds for all."
    )
    return ReportTable(headers, rows, caption=caption)


def pages(root: Path) -> list[Path]:
    return [root / "README.md", *sorted((root / "docs").rglob("*.md"))]


def update(root: Path) -> None:
    blocks = Blocks(root)
    texts = {page: blocks.updated(page) for page in pages(root)}
    for path, picture in blocks.pictures.items():
        save_figure(picture.figure, path)
    for page, text in texts.items():
        if text != page.read_text("utf-8"):
            page.write_text(text, "utf-8")
            print(f"Updated {page.relative_to(root)}")


if __name__ == "__main__":
    try:
        update(ROOT)
    except InputError as error:
        sys.exit(str(error))
