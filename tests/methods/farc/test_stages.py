from itertools import compress

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rulekit.methods.baselines import farc_hd
from rulekit.methods.baselines.farc_hd import Fitness, Population, Screened, mine, screen
from tests.methods.farc import plain

COLUMNS = np.arange(4).repeat(3)


def table(seed):
    """The offsets of 60 rows from three triangles on each of four columns, and their classes."""
    rng = np.random.default_rng(seed)
    values = rng.uniform(0, 2, (4, 60))
    y = np.digitize(values[0] + values[1] + rng.normal(0, 0.5, 60), [1.5, 2.2])
    return values[COLUMNS] - np.tile([0, 1, 2], 4)[:, None], y


@pytest.mark.parametrize("seed", range(8))
def test_mining_and_screening_equal_the_plain_version(seed, monkeypatch):
    monkeypatch.setattr(farc_hd, "MOST_PREFIXES", 5)
    offsets, y = table(seed)
    degrees, members, k = (1 - abs(offsets)).clip(0), y == seed % 2 * 2, 1 + seed % 3
    settings = {"depth": 1 + seed % 4, "min_support": 0.02, "max_confidence": 0.7}
    expected = plain.candidates(degrees, COLUMNS, members, **settings)

    found = mine(degrees, COLUMNS, members, **settings)
    chosen = dict(screen(found, degrees, members, k))

    listed = [tuple(labels) for batch in found.batches for labels in batch.itemsets().tolist()]
    assert dict(zip(listed, found.in_class / found.in_all, strict=True)) == pytest.approx(expected)
    assert list(chosen) == plain.screened(expected, degrees, members, k) != []
    assert chosen == pytest.approx({labels: expected[labels] for labels in chosen})


@pytest.mark.parametrize("batch_values", [1, 10**6])
def test_a_whole_population_scores_as_its_individuals_do(batch_values, monkeypatch):
    monkeypatch.setattr(farc_hd, "BATCH_VALUES", batch_values)
    rng = np.random.default_rng(0)
    offsets, y = table(0)
    # The last column is nominal, and two rules on it tie. Some rows repeat.
    offsets[9:] = abs(offsets[9:]) > 0.5
    offsets, y = np.hstack([offsets, offsets[:, :9]]), np.append(y, y[:9])
    premises = [(0,), (2, 5), (1, 4, 10), (3, 8), (11,), (11,), (0, 3, 7)]
    rules = [Screened(labels, place % 3, 0.5) for place, labels in enumerate(premises)]
    population = Population(rng.random((20, 7)) < 0.6, rng.uniform(-0.5, 0.5, (20, 9)))
    population.selected[0] = False

    scores = Fitness(rules, offsets, np.arange(9), y)(population, 0.15)

    expected = [
        plain.fitness(list(compress(rules, selected)), offsets, [*shifts, 0, 0, 0], y, 7, 0.15)
        for selected, shifts in zip(*population, strict=True)
    ]
    assert_allclose(scores, expected)


def test_children_swap_half_the_differing_bits_and_stay_near_their_own_parent():
    rng = np.random.default_rng(0)
    parents = Population(rng.random((2, 30, 11)) < 0.5, rng.uniform(-0.5, 0.5, (2, 30, 4)))

    selected, shifts = (part.reshape(2, 30, -1) for part in farc_hd._children(parents, rng))

    differing = (parents.selected[0] != parents.selected[1]).sum(axis=1)
    assert_array_equal((selected != parents.selected).sum(axis=2), [differing // 2] * 2)
    assert_array_equal(selected.sum(axis=0), parents.selected.sum(axis=0))
    assert (abs(shifts - parents.shifts) <= abs(parents.shifts[0] - parents.shifts[1])).all()
    assert abs(shifts).max() <= 0.5


def test_the_search_finds_a_known_optimum_within_its_evaluations():
    wanted, scored = np.arange(16) % 3 == 0, []

    def closeness(population, alpha):
        scored.append(len(population.selected))
        wrong = (population.selected != wanted).sum(axis=1)
        return -wrong - abs(population.shifts - [0.3, -0.2]).sum(axis=1)

    start = Population(np.ones((1, 16), dtype=bool), np.zeros((1, 2)))
    best = farc_hd.evolve(
        closeness, start, np.random.default_rng(0), size=30, evaluations=3000, alpha=0
    )

    assert_array_equal(best.selected, [wanted])
    assert_allclose(best.shifts, [[0.3, -0.2]], atol=0.01)
    assert 3000 <= sum(scored) < 3030
