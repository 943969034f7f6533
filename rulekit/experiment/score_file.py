"""A table of scores from elsewhere: a row for each data set and a column for each method.

Such tables are often copied from an article, with its means, ranks and spreads. None of those
may be ranked as if it were a score.
"""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from rulekit.data import ReadOptions, parse_numbers, read_cells
from rulekit.errors import InputError
from rulekit.experiment.metrics import METRICS
from rulekit.stats import ranks

MOST_METHODS = 200
MOST_DATASETS = 10_000

# These match a name after `_words` has made it lower-case words.
_SUMMARY = (
    r"mean|average|averaged|avg|ave|av|median|overall|total|sum|std|stdev|stddev|sd|deviation"
    r"|rank|ranking|win|best|worst|min|max|w t l|w d l|w l|p value"
)
_QUALIFIER = (
    r"standard|dev|friedman|geometric|arithmetic|weighted|grand|macro|number|no|of|over|on|all|the"
    r"|\d+|data|set|dataset|score|accuracy|acc|error|auc|result|value|test|tie|draw|loss|losse|"
    + "|".join(name.replace("_", " ") for name in METRICS)
)
_SUMMARY_ROW = rf"(({_QUALIFIER})s? )*({_SUMMARY})s?( ({_SUMMARY}|{_QUALIFIER})s?)*"
_SPREAD_OR_RANK = r"(.+ )?(std|stdev|stddev|sd|std dev|standard deviation|ranks?)"
_DESCRIPTION = (
    r"((n|no|num|number|of|train|training|test) )*"
    r"(instances|samples|examples|rows|cases|features|attributes|classes|size)|n|notes?|comments?"
)
_DATASET_HEADING = (
    r"|unnamed \d+|column \d+|(.+ )?(data|data ?sets?|names?|ids?|tasks?|problems?|no)"
)
_METHOD_HEADING = r"(method|algorithm|classifier|learner|estimator|model)s?( name)?"
_FOLD_HEADING = r"(cv )?(fold|split|repeat|repetition|seed|run)s?( \w+)?"
_LOWER_IS_BETTER = (
    r"(.+ )?(err|errors?|loss|times?|runtimes?|seconds|mse|rmse|mae|mape|rules|size)( .+)?"
)

_NUMBER = r"[-+−]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?"
_SCORE = re.compile(
    rf"\**(?P<score>{_NUMBER}) ?(?P<percent>%)?\**"
    rf"(?: ?(?:±|\+/?-|\$?\\pm\$?) ?{_NUMBER} ?%?)?"  # a spread
    rf"(?: ?\((?:± ?)?{_NUMBER} ?%?\))?"  # a rank, or a spread
    r" ?[*†‡•◦○v]*"  # marks of significance
)
_NO_SCORE = re.compile(r"[-–—]+|[-+]?(inf|infinity|∞)|nan|n/?a|none|null", re.IGNORECASE)
_AGGREGATES = {
    "mean": ("mean",),
    "average": ("mean",),
    "avg": ("mean",),
    "median": ("median",),
    "best": ("max", "min"),
    "max": ("max",),
    "min": ("min",),
    "total": ("sum",),
}


@dataclass(frozen=True)
class ScoreFile:
    scores: pd.DataFrame
    metric: str
    lower_is_better: bool


def read_score_file(
    path: Path,
    options: ReadOptions | None = None,
    *,
    metric: str | None = None,
    lower_is_better: bool = False,
) -> ScoreFile:
    """Read the scores. Rows and columns that hold none are left out, each with a warning."""
    cells = _without_row_numbers(read_cells(path, options))
    _require_shape(cells, path)
    names = cells.iloc[:, 0]
    summaries = names[[bool(re.fullmatch(_SUMMARY_ROW, _words(name))) for name in names]]
    _leave_out(path, "row", list(summaries), "a summary is no data set")
    others = [
        name
        for name in cells.columns[1:]
        if re.fullmatch(f"{_SPREAD_OR_RANK}|{_DESCRIPTION}", _words(name))
    ]
    _leave_out(path, "column", others, "by its name, it is no method")
    cells = cells.drop(index=summaries.index, columns=others)
    if cells.empty or len(cells.columns) < 2:
        raise InputError(f"{path}: it holds no scores; give a row for each data set.")
    scores = _without_summary_columns(_numbers(cells.iloc[:, 1:], path), path)
    scores = _without_summary_rows(scores, names, path)
    scores.index = _dataset_names(names[scores.index], path)
    return ScoreFile(scores, *_meaning(path, metric, lower_is_better))


def metric_in_name(path: Path) -> str | None:
    """The known metric that a file is named after, as rmse.csv is."""
    key = _words(path.name.split(".")[0]).replace(" ", "_")
    return key if key in METRICS else None


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", name.casefold()))


def _leave_out(path: Path, kind: str, names: list[str], reason: str) -> None:
    for name in names:
        warnings.warn(f"{path}: the {kind} {name!r} is left out: {reason}.", stacklevel=2)


def _without_row_numbers(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop the column of row numbers that pandas and R write before the names."""
    if cells.empty or len(cells.columns) < 3 or not cells.iloc[:, 0].str.fullmatch(r"\d*\.?").all():
        return cells
    second = cells.iloc[:, 1]
    named = second.map(lambda cell: bool(cell and not _SCORE.match(cell))).mean() > 0.5
    return cells.iloc[:, 1:] if named and not second.map(_NO_SCORE.fullmatch).any() else cells


def _require_shape(cells: pd.DataFrame, path: Path) -> None:
    """Refuse a table that is not data sets by methods, or that is too large."""
    shape = "give a row for each data set, with its name first, and a column for each method"
    headings = [_words(name) for name in cells.columns]
    if len(headings) < 2 or cells.empty:
        raise InputError(f"{path}: it holds no scores; {shape}.")
    if {"dataset", "method", "fold"} <= set(headings):
        raise InputError(f"{path}: it has a row for each fold; name its folder, or {shape}.")
    for place, (name, heading) in enumerate(zip(cells.columns, headings, strict=True)):
        if re.fullmatch(_METHOD_HEADING, heading):
            raise InputError(f"{path}: the methods run down the column {name!r}; {shape}.")
        if re.fullmatch(_FOLD_HEADING, heading) and (place == 0 or " " not in heading):
            raise InputError(
                f"{path}: the column {name!r} shows that rows share their data, which these tests "
                "do not allow; give each data set's mean."
            )
    numbered = cells.iloc[:, 0].map(_SCORE.fullmatch).all()
    if numbered and not re.fullmatch(_DATASET_HEADING, headings[0]):
        raise InputError(
            f"{path}: the first column, {cells.columns[0]!r}, holds numbers; put the data sets' "
            "names first, under the heading `dataset`."
        )
    if len(headings) - 1 > MOST_METHODS or len(cells) > MOST_DATASETS:
        raise InputError(
            f"{path}: it has {len(cells):,} rows and {len(headings):,} columns, but the limit is "
            f"{MOST_DATASETS:,} data sets and {MOST_METHODS} methods; is it a table of scores?"
        )


def _numbers(cells: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Each cell's score, without the spread, rank or marks that follow it."""
    bare = cells.map(_bare_score)
    bare.attrs = cells.attrs
    scores = parse_numbers(bare, bare.columns)
    percent = cells.map(lambda cell: "%" in cell)
    fractions = (~percent & (scores.abs() <= 1) & (scores != 0)).to_numpy()
    if percent.to_numpy().any() and fractions.any():
        row, column = np.argwhere(fractions)[0]
        raise InputError(
            f"{path}: row {cells.index[row]}, column {cells.columns[column]!r}: "
            f"{cells.iat[row, column]!r} stands among percentages; write all scores in one unit."
        )
    return scores


def _bare_score(cell: str) -> str:
    cell = " ".join(cell.split())
    found = _SCORE.fullmatch(cell)
    if found:
        return found["score"]
    return "" if _NO_SCORE.fullmatch(cell) else cell


def _repeats(printed: pd.Series, exact: pd.Series) -> bool:
    """Whether `printed` is `exact`, but for rounding at its own last decimal."""
    places = next((n for n in range(12) if (printed.round(n) == printed).all()), 12)
    return bool(((printed - exact).abs() <= 10.0**-places).all())


def _without_summary_columns(scores: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Drop a column such as `mean` if it does sum up the others.

    Its name is not enough, since `mean` is also a usual baseline in regression.
    """
    suspects = [name for name in scores if _words(name) in _AGGREGATES]
    rest = scores.drop(columns=suspects)
    found = [
        name
        for name in suspects
        if len(rest.columns) > 1
        and any(_repeats(scores[name], rest.agg(how, axis=1)) for how in _AGGREGATES[_words(name)])
    ]
    _leave_out(path, "column", found, "it sums up the others")
    return scores.drop(columns=found)


def _without_summary_rows(scores: pd.DataFrame, names: pd.Series, path: Path) -> pd.DataFrame:
    """Drop the means or mean ranks at the foot of the table, whatever they are called."""
    for count in (2, 1):
        body, foot = scores.iloc[:-count], scores.iloc[-count:]
        if len(body) < 4 or len(body.columns) < 2:
            continue
        summaries = [body.mean(), ranks(body).mean(), ranks(body, lower_is_better=True).mean()]
        # Whole numbers are too coarse: a real data set would match them by chance.
        if all(
            (row % 1 > 0).any()
            and not (body == row).all(axis=1).any()
            and any(_repeats(row, summary) for summary in summaries)
            for _, row in foot.iterrows()
        ):
            reason = "it sums up the rows above (if it is a data set, move it up)"
            _leave_out(path, "row", list(names[foot.index]), reason)
            return body
    return scores


def _dataset_names(names: pd.Series, path: Path) -> pd.Index:
    if (names == "").any():
        raise InputError(
            f"{path}: row {names.index[names == ''][0]} names no data set; name it or remove it."
        )
    if names.duplicated().any():
        name = names[names.duplicated()].iloc[0]
        first, second = names.index[names == name][:2]
        raise InputError(
            f"{path}: rows {first} and {second} are both {name!r}; give each data set one row, "
            "with its mean over the folds."
        )
    return pd.Index(names, name="dataset")


def _meaning(path: Path, metric: str | None, lower_is_better: bool) -> tuple[str, bool]:
    """The metric's name and whether lower is better: as said, or else as the file is named."""
    words = _words(metric or path.name.split(".")[0])
    key = words.replace(" ", "_")
    if key in METRICS and (METRICS[key].lower_is_better or not lower_is_better):
        return key, METRICS[key].lower_is_better
    if re.fullmatch(_LOWER_IS_BETTER, words) and not lower_is_better:
        warnings.warn(
            f"{path}: higher scores are taken as better; for errors, sizes or times, "
            "add --lower-is-better.",
            stacklevel=2,
        )
    return metric or "score", lower_is_better
