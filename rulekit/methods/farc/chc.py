"""Stage 3 of FARC-HD: Eshelman's CHC selects rules and slides the triangles."""

from collections.abc import Callable

import numpy as np

from rulekit.methods.farc.fitness import Population

BITS_PER_SHIFT = 30
# A triangle slides by up to this share of the gap to the next.
MOST_SHIFT = 0.5


def evolve(
    fitness: Callable[[Population, float], np.ndarray],
    start: Population,
    rng: np.random.Generator,
    *,
    size: int,
    evaluations: int,
    alpha: float,
) -> Population:
    """The fittest individual found from the one in `start`, as a population of one."""
    bits = start.selected.size + BITS_PER_SHIFT * start.shifts.size
    best = start
    while evaluations > 0:
        population = best.joined(_random_like(best, size - 1, rng))
        population, scores = _fittest(population, fitness(population, alpha), size)
        evaluations -= size
        threshold, codes = bits / 4, _codes(population)
        while threshold >= 0 and evaluations > 0:
            couples = rng.permutation(size)[: size // 2 * 2].reshape(2, -1)
            distances = np.bitwise_count(codes[couples[0]] ^ codes[couples[1]]).sum(axis=1)
            couples = couples[:, distances / 2 > threshold]
            if couples.size:
                children = _children(population.take(couples), rng)
                child_scores = fitness(children, alpha)
                evaluations -= couples.size
                if child_scores.max() > scores[-1]:
                    all_scores = np.concatenate([scores, child_scores])
                    population, scores = _fittest(population.joined(children), all_scores, size)
                    codes = _codes(population)
                    continue
            threshold -= 1
        best = population.take(slice(1))
        # As in KEEL, a restart drops the penalty for the number of rules.
        alpha = 0
    return best


def _random_like(model: Population, size: int, rng: np.random.Generator) -> Population:
    selected = rng.random((size, model.selected.shape[1])) < 0.5
    return Population(selected, rng.uniform(-MOST_SHIFT, MOST_SHIFT, (size, model.shifts.shape[1])))


def _fittest(
    population: Population, scores: np.ndarray, size: int
) -> tuple[Population, np.ndarray]:
    """The best `size`, from the best down. On a tie the older stays."""
    order = np.argsort(-scores, kind="stable")[:size]
    return population.take(order), scores[order]


def _codes(population: Population) -> np.ndarray:
    """Individuals by words, whose bits are those of the selection and of the Gray-coded shifts."""
    steps = (population.shifts + MOST_SHIFT) / (2 * MOST_SHIFT) * (2**BITS_PER_SHIFT - 1)
    binary = steps.round().astype(np.uint32)
    return np.hstack([np.packbits(population.selected, axis=1), binary ^ (binary >> 1)])


def _children(parents: Population, rng: np.random.Generator) -> Population:
    """Two for each couple. The parents' arrays are 2 by couples by genes."""
    selected, shifts = parents
    # Half-uniform crossover: a random half of the bits that differ change places.
    differing = selected[0] != selected[1]
    draws = np.where(differing, rng.random(differing.shape), np.inf)
    halves = np.sort(draws, axis=1)[np.arange(len(draws)), differing.sum(axis=1) // 2]
    selected = selected ^ (draws < halves[:, None])
    # Parent-centred blend crossover.
    reach = np.abs(shifts[0] - shifts[1])
    low, high = np.maximum(shifts - reach, -MOST_SHIFT), np.minimum(shifts + reach, MOST_SHIFT)
    shifts = low + (high - low) * rng.random(shifts.shape)
    return Population(np.concatenate(selected), np.concatenate(shifts))
