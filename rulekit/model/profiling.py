"""A model's profile, from its training table. It holds round numbers and shares, and no row."""

import math

import numpy as np
import pandas as pd

from rulekit.data import Dataset
from rulekit.data.dataset import row_hashes
from rulekit.data.weights import are_counts, row_counts
from rulekit.evaluation.intervals import effective_size
from rulekit.methods.binning import roundest
from rulekit.methods.saved.base import Answer
from rulekit.methods.table import CALIBRATED
from rulekit.model.fitted_model import FittedModel
from rulekit.model.profile import Bands, Profile
from rulekit.rules.numbers import significant

BANDS, FEWEST_IN_A_BAND, MOST_CATEGORIES = 10, 10, 30
# The most training rows that are predicted: by rules, and by a method that compares rows.
MOST_PREDICTED, MOST_COMPARED = 50_000, 2_000


def profile_of(model: FittedModel, training: Dataset) -> Profile:
    file, predictor = model.file, model.predictor
    features = [own for own in file.features if own.name not in predictor.unused]
    weights = np.ones(len(training.y)) if training.weights is None else training.weights
    X = training.X[[own.name for own in features]][weights > 0]
    # An order that follows from the rows themselves, so that the file is the same for any other.
    order = np.argsort(np.resize(row_hashes(own for _, own in X.items()), len(X)), kind="stable")
    X, weights, counts = X.iloc[order], weights[weights > 0][order], are_counts(weights)
    rows = row_counts(weights)
    most = (
        MOST_COMPARED if predictor.rules is None or len(predictor.rules) > 500 else MOST_PREDICTED
    )
    drawn = slice(None, None, math.ceil(len(X) / most))
    with np.errstate(all="ignore"):
        answer = predictor.answer(X.iloc[drawn])
    positive = model.positive if answer.probabilities is not None else None
    scores = scores_of(answer, file.classes, positive)
    # Shares of a vote are far surer on training rows than on new ones, so only the class counts.
    if file.classes and not (positive and file.method in CALIBRATED):
        predicted = classes_of(answer, file.classes)
        prediction = Bands(categories=file.classes[:100])
    else:
        predicted, prediction = pd.Series(scores), _of_numbers(np.asarray(scores), rows[drawn])
    columns = {}
    for feature in features:
        column = X[feature.name]
        named = feature.cell_categories
        bands = (
            _of_categories(column, named, rows) if named else _of_numbers(column.to_numpy(), rows)
        )
        places = bands.places(column)
        columns[feature.name] = _with_shares(bands, places, weights)
        if scores is not None:
            means = _means(places[drawn], scores, weights[drawn], rows[drawn], bands.count)
            columns[feature.name] = columns[feature.name].model_copy(update={"scores": means})
    return Profile(
        size=significant(effective_size(weights, counts), 6),
        columns=columns,
        predicted_rows=significant(effective_size(weights[drawn], counts), 6),
        prediction=_with_shares(prediction, prediction.places(predicted), weights[drawn]),
        positive=positive,
    )


def scores_of(answer: Answer, classes: tuple[str, ...], positive: str | None) -> np.ndarray | None:
    """Each row's number, or its risk of the positive class."""
    if not classes:
        return np.nan_to_num(answer.prediction, posinf=0, neginf=0)
    shares = answer.probabilities
    return (
        None
        if shares is None or positive is None
        else np.nan_to_num(shares[:, classes.index(positive)])
    )


def classes_of(answer: Answer, classes: tuple[str, ...]) -> pd.Series:
    """The likeliest, whatever threshold is in use."""
    chosen = (
        answer.prediction if answer.probabilities is None else answer.probabilities.argmax(axis=1)
    )
    return pd.Series(pd.Categorical.from_codes(chosen, classes))


def _of_categories(column: pd.Series, known: tuple[str, ...], counts: np.ndarray) -> Bands:
    rows = pd.Series(counts).groupby(column.array, observed=True).sum().to_dict()
    common = sorted(
        (n for n in known if rows.get(n, 0) >= FEWEST_IN_A_BAND), key=lambda n: -rows[n]
    )
    return Bands(categories=tuple(name for name in known if name in common[:MOST_CATEGORIES]))


def _of_numbers(values: np.ndarray, counts: np.ndarray) -> Bands:
    """Round cuts near the tenths, and one beyond each end."""
    known = ~np.isnan(values)
    distinct, places = np.unique(values[known], return_inverse=True)
    rows = np.bincount(places, counts[known])
    if not len(distinct):
        return Bands()
    below, total = rows.cumsum()[:-1], rows.sum()
    bands = int(np.clip(total // FEWEST_IN_A_BAND, 1, BANDS))
    cuts, slack = set(), total / bands / 8
    for wanted in np.arange(1, bands) * total / bands if len(below) else ():
        first, last = np.searchsorted(below, [wanted - slack, wanted + slack]).tolist()
        # Where many rows are equal, a cut goes on either side of them.
        spans = [(first, last)] if first < last else [(first - 1, first), (first, first + 1)]
        for low, high in ((a, b) for a, b in spans if a >= 0 and b < len(distinct)):
            if FEWEST_IN_A_BAND <= below[low] <= total - FEWEST_IN_A_BAND:
                cuts.add(
                    roundest(
                        distinct[low] + (distinct[high] - distinct[low]) / 1e6, distinct[high]
                    )[0]
                )
    low, high = distinct[[0, -1]].tolist()
    margin = high / 4 - low / 4 or abs(high) / 4 or 1
    least = max(low - margin, 0) if low >= 0 else low - margin
    cuts |= {
        roundest(least, max(least, low - margin / 5))[0],
        roundest(high + margin / 5, high + 4 * margin)[0],
    }
    return Bands(cuts=tuple(sorted(cut for cut in cuts if math.isfinite(cut))))


def _with_shares(bands: Bands, places: np.ndarray, weights: np.ndarray) -> Bands:
    sums = (np.bincount(places, own, bands.count) for own in (weights, None))
    shares, by_rows = (tuple(significant(x, 6) for x in own / own.sum()) for own in sums)
    return bands.model_copy(update={"shares": shares, "row_shares": by_rows * (by_rows != shares)})


def _means(
    places: np.ndarray, scores: np.ndarray, weights: np.ndarray, counts: np.ndarray, bands: int
) -> tuple[float | None, ...]:
    rows, sizes, sums = (
        np.bincount(places, each, bands) for each in (counts, weights, weights * scores)
    )
    each = zip(rows, sizes, sums, strict=True)
    return tuple(
        significant(total / size) if n >= FEWEST_IN_A_BAND else None for n, size, total in each
    )
