"""Each stage of the scorecard's fit, against finite differences, brute force or scikit-learn."""

from itertools import combinations, pairwise
from statistics import pvariance

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, log_softmax
from sklearn.linear_model import LogisticRegression

from rulekit.errors import InputError
from rulekit.methods.binning import BinnedTable, Cut
from rulekit.methods.extensions.scorecard import block_search, outcome
from rulekit.methods.extensions.scorecard.block_search import BlockSearch, Limits
from rulekit.methods.extensions.scorecard.given import GivenCard
from rulekit.methods.extensions.scorecard.points import PointsFit
from rulekit.methods.extensions.scorecard.problem import BinnedColumn, Problem, Sample, Steering
from rulekit.methods.extensions.scorecard.search import CardSearch, ReferenceModel
from rulekit.rules import Feature
from rulekit.rules.scorecard.blocks import Band, Block, LookUps

ROWS, BINS = 60, 8
KINDS = ["binomial", "multinomial", "ordinal", "squared", "poisson"]


def loss_and_log_likelihood(kind, rng):
    """A loss on random rows, and each row's unweighted log-likelihood as a function of eta."""
    y, weights = rng.integers(0, 3, ROWS), rng.uniform(0.5, 2, ROWS)
    targets = y[None].astype(float)
    if kind == "binomial":
        loss = outcome.BinomialLoss(targets % 2, weights)
        return loss, lambda eta: stats.bernoulli.logpmf(y % 2, expit(eta[0]))
    if kind == "multinomial":
        loss = outcome.MultinomialLoss(np.eye(3)[y].T, weights)
        return loss, lambda eta: log_softmax(eta, axis=0)[y, np.arange(ROWS)]
    if kind == "ordinal":
        loss = outcome.OrdinalLoss(targets, weights, 3)
        edges, cdf = np.r_[-np.inf, loss.thresholds, np.inf], stats.logistic.cdf
        return loss, lambda eta: np.log(cdf(edges[y + 1], eta[0]) - cdf(edges[y], eta[0]))
    if kind == "squared":
        loss = outcome.SquaredLoss(targets, weights, dispersion=4)
        return loss, lambda eta: stats.norm.logpdf(y, eta[0], 2)
    loss = outcome.PoissonLoss(targets, weights, dispersion=4)
    return loss, lambda eta: stats.poisson.logpmf(y, np.exp(eta[0])) / 4


@pytest.mark.parametrize("kind", KINDS)
def test_gradients_and_curvatures_match_finite_differences(kind):
    rng, step = np.random.default_rng(0), 1e-3
    loss, log_likelihood = loss_and_log_likelihood(kind, rng)
    eta = rng.normal(size=loss.targets.shape)

    for output, direction in enumerate(np.eye(len(eta))):
        below, at, above = (
            loss.weights * log_likelihood(eta + n * step * direction[:, None]) for n in (-1, 0, 1)
        )
        gradient, curvature = loss.derivatives(eta, output)

        assert_allclose(gradient, (above - below) / (2 * step), atol=1e-5)
        assert_allclose(curvature, (2 * at - above - below) / step**2, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_no_constant_is_likelier_than_the_intercept(kind):
    loss, log_likelihood = loss_and_log_likelihood(kind, np.random.default_rng(1))
    eta = np.repeat(loss.intercept()[:, None], ROWS, axis=1)

    for shift in 0.01 * np.r_[np.eye(len(eta)), -np.eye(len(eta))]:
        assert loss.weights @ (log_likelihood(eta + shift[:, None]) - log_likelihood(eta)) < 0


def numeric_column(name="x", direction=0):
    """Bin n holds the values from n to below n + 1."""
    return BinnedColumn(
        Feature(name),
        position=0,
        steering=Steering(direction=direction),
        holds="numbers",
        size=BINS,
        cuts=tuple(Cut(float(n), True, 0) for n in range(1, BINS)),
        means=tuple(np.arange(BINS) + 0.5),
        ends=(0, BINS),
    )


def limits(*, blocks=1, bands=5, rows=1, curves=False):
    return Limits(blocks, bands, rows, penalty=1.0, curves=curves, gain_against_rates=np.inf)


def searched_block(means, counts, limits, direction=0):
    """The block for bins with these mean targets, beside an intercept alone."""
    means, counts = np.r_[means, 0], np.r_[counts, 0].astype(float)  # no cell is empty
    sums = (counts * means)[None]
    column = numeric_column(direction=direction)
    search = BlockSearch(column, limits, counts, counts, sums, means[None])
    gram = np.diag(counts) - np.outer(counts, counts) / counts.sum()
    return search.best(gram[None], sums - counts * sums.sum() / counts.sum(), None)


def least_squares(regressors, y, weights):
    """Half the squared error that the regressors remove, and their coefficients."""
    design, root = np.column_stack([np.ones(len(y)), *regressors]), np.sqrt(weights)
    coefficients = np.linalg.lstsq(design * root[:, None], y * root)[0]
    explained = design @ coefficients - np.average(y, weights=weights)
    return weights @ explained**2 / 2, coefficients[1:]


def net_gains_of_all_bands(means, counts, bands, rows=1, direction=0):
    net_gains = {}
    for size in range(1, bands):
        for places in combinations(range(BINS - 1), size):
            gain, rises = least_squares([np.arange(BINS) > p for p in places], means, counts)
            smallest = min(part.sum() for part in np.split(counts, np.add(places, 1)))
            turns = sum(a * b < 0 for a, b in pairwise(rises))
            penalty = block_search.STEP_PENALTY * size + block_search.TURN_PENALTY * turns
            if smallest >= rows and (direction * rises >= 0).all():
                net_gains[places] = gain - block_search.COLUMN_PENALTY - penalty
    return net_gains


@pytest.mark.parametrize("direction", [0, 1, -1])
@pytest.mark.parametrize("seed", range(6))
def test_two_bands_are_the_best_that_keep_to_the_limits(seed, direction):
    rng = np.random.default_rng(seed)
    means, counts = rng.normal(size=BINS), rng.integers(5, 40, BINS)
    net_gains = net_gains_of_all_bands(means, counts, 2, rows=45, direction=direction)
    gaining = {places: gain for places, gain in net_gains.items() if gain > 0}

    choice = searched_block(means, counts, limits(bands=2, rows=45), direction)

    assert (choice.places if choice else None) == max(gaining, key=gaining.get, default=None)


@pytest.mark.parametrize("seed", range(12))
def test_no_added_moved_or_dropped_step_improves_the_bands(seed):
    rng = np.random.default_rng(seed)
    means, counts = rng.normal(size=BINS).cumsum(), rng.integers(5, 40, BINS)
    net_gains = net_gains_of_all_bands(means, counts, bands=4)

    choice = searched_block(means, counts, limits(bands=4))

    found = set(choice.places)
    near = [
        gain
        for places, gain in net_gains.items()
        if len(found - set(places)) <= 1 and len(set(places) - found) <= 1
    ]
    assert choice.net_gain == pytest.approx(net_gains[choice.places], rel=1e-4)
    assert choice.net_gain == pytest.approx(max(near), rel=1e-4)


@pytest.mark.parametrize("bend", [2, 3, 5, 6])
def test_three_knots_are_the_best_of_all(bend):
    rng, x = np.random.default_rng(bend), np.arange(BINS) + 0.5
    means, counts = x + 3 * np.maximum(x - bend, 0), rng.integers(20, 40, BINS)
    means += rng.normal(0, 0.05, BINS)
    gains = {
        knots: least_squares([np.interp(x, knots, y) for y in np.eye(3)[1:]], means, counts)[0]
        for knots in combinations(range(BINS + 1), 3)
    }

    choice = searched_block(means, counts, limits(bands=3, curves=True))

    best = max(gains, key=gains.get)
    assert choice.is_curve
    assert choice.places == best
    assert choice.net_gain + choice.penalty == pytest.approx(gains[best], rel=1e-5)
    assert choice.search.block(choice, 1).knots == best


def test_the_card_has_the_best_two_steps_of_correlated_columns():
    rng, ones = np.random.default_rng(0), np.ones(400)
    codes = rng.integers(0, BINS, (400, 4))
    codes[:250, 1] = codes[:250, 0]  # alone, this near copy is the second best column
    y = 3.0 * (codes[:, 0] > 2) + 1.0 * (codes[:, 2] > 4) + 0.6 * (codes[:, 3] > 3)
    columns = [numeric_column(name) for name in "abcd"]
    sample = Sample(np.arange(400), ones, outcome.SquaredLoss(y[None], ones))
    problem = Problem(columns, BinnedTable(codes, [BINS + 1] * 4), sample)
    reference = ReferenceModel(y[None], np.zeros((1, 4 * (BINS + 1))), parameters=4)

    def gain(steps):
        return least_squares([codes[:, column] > place for column, place in steps], y, ones)[0]

    choices = CardSearch(problem, reference, limits(blocks=2, bands=2)).best()

    found = [(columns.index(choice.search.column), *choice.places) for choice in choices]
    steps = [(column, place) for column in range(4) for place in range(BINS - 1)]
    assert sorted(found) == list(max(combinations(steps, 2), key=gain))
    last = choices[-1]
    assert last.net_gain + last.penalty == pytest.approx(gain(found) - gain(found[:-1]), rel=1e-4)


def block_of(name, points):
    """Band n holds the values from n to below n + 1."""
    bands = (Band((float(value),), n, n + 1, "left") for n, value in enumerate(points))
    return Block(name, "numbers", tuple(bands))


def test_points_are_the_coefficients_of_a_ridge_logistic_regression():
    rng, ones = np.random.default_rng(0), np.ones(200)
    a, b = rng.integers(0, 3, (2, 200))
    y = rng.random(200) < expit(a - 2.0 * (b == 1))
    loss = outcome.BinomialLoss(y[None].astype(float), ones)
    columns = {"a": (a.astype(float), Feature("a")), "b": (b.astype(float), Feature("b"))}
    points = PointsFit(
        columns, Sample(np.arange(200), ones, loss), {}, variance=4
    )  # a ridge of 0.5

    fit = points.fitted(LookUps((block_of("a", [0] * 3), block_of("b", [0] * 3))), loss)

    peer = LogisticRegression(C=2, tol=1e-8).fit(np.c_[np.eye(3)[a], np.eye(3)[b]], y)
    assert_allclose(np.ravel([b.points for b in fit.look_ups.blocks]), peer.coef_[0], atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_points_are_rounded_at_the_slope_whose_errors_vary_least(seed):
    exact = np.random.default_rng(seed).normal(0, 0.4, (3, 4)).tolist()
    card = LookUps(tuple(map(block_of, "abc", exact)))

    def whole(points, slope):
        return [round((value - min(points)) / slope) for value in points]

    def error(slope):
        return sum(pvariance(np.multiply(whole(p, slope), slope) - p) for p in exact)

    risk = outcome.RiskOutcome(np.ones(1), order=(0, 1), reweighted=False)
    rounded, slope = risk.rounded(card, loss=None)

    least = max(0.08, np.ptp(exact, axis=1).sum() / 50)  # totals span at most 50 points
    assert slope == pytest.approx(min(least * np.linspace(1, 1.4, 17), key=error), rel=0.005)
    assert [b.points[:, 0].tolist() for b in rounded.blocks] == [whole(p, slope) for p in exact]


def test_a_given_card_for_an_unknown_class_is_refused():
    line = {"column": "x", "band": "< 1", "points": 2, "class": "yess"}
    card = GivenCard([line], pd.DataFrame({"x": [0.0, 1.0]}))

    with pytest.raises(InputError, match="no class 'yess'; did you mean 'yes'"):
        card.positive(["no", "yes"])
