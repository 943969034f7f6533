"""Evidential c-means against evclust's results, and against its own objective."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from rulekit.methods.belief import ecm as ecm_module
from rulekit.methods.belief.ecm import EvidentialCMeans, focal_sets
from tests.methods.belief import plain

POINTS = np.random.default_rng(0).normal(size=(150, 2))
START = np.array([[-1.0, 0], [1, 1], [0.5, -1]])


def all_masses(ecm):
    """Points by focal sets, the empty one last."""
    return np.vstack([np.vstack([masses, empty]).T for _, masses, empty in ecm.masses()])


def moved(points, start, updates, alpha=2, beta=2, delta=3):
    ecm = EvidentialCMeans(points, start, alpha=alpha, beta=beta, delta=delta)
    ecm.converge(tolerance=0, most_updates=updates)
    return ecm


@pytest.mark.parametrize("position", [0, 1])
def test_masses_and_centres_are_evclusts(oracle, position):
    example = oracle("ecm_iris30")
    case = example["cases"][position]
    points, start = np.array(example["X"]), np.array(case["initial_centres"])
    settings = case["alpha"], case["beta"], case["delta"]
    ours = [*(np.flatnonzero(row).tolist() for row in focal_sets(len(start))), []]
    columns = [ours.index(members) for members in case["focal_sets"]]

    for expected, before, after in [(case["one_step"], 0, 1), (case["converged"], 1000, 1000)]:
        masses = all_masses(moved(points, start, before, *settings))[:, columns]
        centres = moved(points, start, after, *settings).centres

        assert_allclose(masses, expected["masses"], rtol=0, atol=expected["tolerance"])
        assert_allclose(centres, expected["centres"], rtol=0, atol=expected["tolerance"])


@pytest.mark.parametrize(("clusters", "count"), [(2, 3), (3, 7), (4, 11), (8, 37), (11, 67)])
def test_focal_sets_are_distinct_and_as_many_as_the_papers_rules(clusters, count):
    sets = focal_sets(clusters)

    assert len(sets) == len(np.unique(sets, axis=0)) == count


@pytest.mark.parametrize(("alpha", "beta"), [(2, 2), (0, 1.5), (1, 3)])
def test_an_update_finds_the_centres_that_minimise_the_objective(alpha, beta):
    masses = plain.ecm_masses(plain.ecm_costs(POINTS, START, alpha, 3), beta)

    def objective(centres):
        return (masses**beta * plain.ecm_costs(POINTS, centres.reshape(3, 2), alpha, 3)).sum()

    best = minimize(objective, START.ravel(), tol=1e-9).x

    assert_allclose(all_masses(moved(POINTS, START, 0, alpha, beta)), masses)
    assert_allclose(moved(POINTS, START, 1, alpha, beta).centres.ravel(), best, atol=1e-5)


def test_the_objective_falls_until_it_changes_by_less_than_the_tolerance():
    path = [moved(POINTS, START, updates).centres for updates in range(40)]
    costs = [plain.ecm_costs(POINTS, centres, 2, 3) for centres in path]
    objectives = np.array([(plain.ecm_masses(cost, 2) ** 2 * cost).sum() for cost in costs])
    falls = -np.diff(objectives) / objectives[1:]
    ecm = EvidentialCMeans(POINTS, START, alpha=2, beta=2, delta=3)

    ecm.converge()

    assert falls.min() > 0
    assert_allclose(ecm.centres, path[1 + np.flatnonzero(falls <= 1e-4)[0]])


def test_neither_the_origin_nor_the_block_size_matters(monkeypatch):
    expected = all_masses(moved(POINTS, START, 5))
    monkeypatch.setattr(ecm_module, "_BLOCK_SIZE", 1)

    assert_allclose(all_masses(moved(POINTS + 1e7, START + 1e7, 5)), expected, atol=1e-6)


def test_a_point_on_a_centre_belongs_to_it_and_a_far_one_to_the_empty_set():
    masses = all_masses(moved(np.vstack([START, [300, 300]]), START, 0))

    assert masses.argmax(axis=1).tolist() == [0, 1, 2, 7]
    assert masses.max(axis=1).min() > 0.999
