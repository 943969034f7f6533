"""Computing a model's profile from its training table. It holds round numbers and no row."""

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
    features = [feature for feature in file.features if feature.name not in predictor.unused]
    weights = np.ones(len(training.y)) if training.weights is None else training.weights
    counts = are_counts(weights)
    X = training.X[[feature.name for feature in features]][weights > 0]
    # Sorted by their hashes, so that the order of the table's rows does not change the profile.
    hashes = np.resize(row_hashes(column for _, column in X.items()), len(X))
    order = np.argsort(hashes, kind="stable")
    X, weights = X.iloc[order], weights[weights > 0][order]
    rows = row_counts(weights)

    is_slow = predictor.rules is None or len(predictor.rules) > 500
    most = MOST_COMPARED if is_slow else MOST_PREDICTED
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
        if feature.cell_categories:
            bands = _of_categories(column, feature.cell_categories, rows)
        else:
            bands = _of_numbers(column.to_numpy(), rows)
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
    if answer.probabilities is None or positive is None:
        return None
    return np.nan_to_num(answer.probabilities[:, classes.index(positive)])


def classes_of(answer: Answer, classes: tuple[str, ...]) -> pd.Series:
    """Each row's likeliest class, whatever threshold is in use."""
    probabilities = answer.probabilities
    chosen = answer.prediction if probabilities is None else probabilities.argmax(axis=1)
    return pd.Series(pd.Categorical.from_codes(chosen, classes))


def _of_categories(column: pd.Series, known: tuple[str, ...], counts: np.ndarray) -> Bands:
    """A band for each of the commonest categories."""
    rows = pd.Series(counts).groupby(column.array, observed=True).sum().to_dict()
    common = sorted(
        (n for n in known if rows.get(n, 0) >= FEWEST_IN_A_BAND), key=lambda n: -rows[n]
    )
    return Bands(categories=tuple(name for name in known if name in common[:MOST_CATEGORIES]))


def _of_numbers(values: np.ndarray, counts: np.ndarray) -> Bands:
    """Bands between round cuts near the deciles, and one more cut beyond each end."""
    known = ~np.isnan(values)
    distinct, places = np.unique(values[known], return_inverse=True)
    if not len(distinct):
        return Bands()
    cuts = _inner_cuts(distinct, np.bincount(places, counts[known]))
    low, high = distinct[[0, -1]].tolist()
    margin = high / 4 - low / 4 or abs(high) / 4 or 1
    least = max(low - margin, 0) if low >= 0 else low - margin
    cuts.add(roundest(least, max(least, low - margin / 5))[0])
    cuts.add(roundest(high + margin / 5, high + 4 * margin)[0])
    return Bands(cuts=tuple(sorted(cut for cut in cuts if math.isfinite(cut))))


def _inner_cuts(distinct: np.ndarray, rows: np.ndarray) -> set[float]:
    """Round numbers near the quantiles of these sorted values, which have so many `rows` each."""
    below, total = rows.cumsum()[:-1], rows.sum()
    bands = int(np.clip(total // FEWEST_IN_A_BAND, 1, BANDS))
    slack = total / bands / 8
    cuts = set()
    for wanted in np.arange(1, bands) * total / bands:
        first, last = np.searchsorted(below, [wanted - slack, wanted + slack]).tolist()
        # Where many rows are equal, a cut goes on either side of them.
        spans = [(first, last)] if first < last else [(first - 1, first), (first, first + 1)]
        for low, high in spans:
            if low < 0 or high >= len(distinct):
                continue
            if FEWEST_IN_A_BAND <= below[low] <= total - FEWEST_IN_A_BAND:
                just_above_low = distinct[low] + (distinct[high] - distinct[low]) / 1e6
                cuts.add(roundest(just_above_low, distinct[high])[0])
    return cuts


def _with_shares(bands: Bands, places: np.ndarray, weights: np.ndarray) -> Bands:
    def shares(row_weights: np.ndarray | None) -> tuple[float, ...]:
        sums = np.bincount(places, row_weights, bands.count)
        return tuple(significant(share, 6) for share in sums / sums.sum())

    by_weight, by_rows = shares(weights), shares(None)
    row_shares = () if by_rows == by_weight else by_rows
    return bands.model_copy(update={"shares": by_weight, "row_shares": row_shares})


def _means(
    places: np.ndarray, scores: np.ndarray, weights: np.ndarray, counts: np.ndarray, bands: int
) -> tuple[float | None, ...]:
    """The weighted mean score in each band, or None where the band has too few rows."""
    band_rows = np.bincount(places, counts, bands)
    band_weights = np.bincount(places, weights, bands)
    band_sums = np.bincount(places, weights * scores, bands)
    return tuple(
        significant(total / weight) if rows >= FEWEST_IN_A_BAND else None
        for rows, weight, total in zip(band_rows, band_weights, band_sums, strict=True)
    )
