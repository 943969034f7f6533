"""FURIA's soft edges: each bound of a rule fades out as far as keeps the rule purest."""

from collections.abc import Sequence

import numpy as np

from rulekit.methods.ripper.growing import TIE
from rulekit.methods.ripper.rows import Bound


def outer_points(
    bounds: Sequence[Bound], matrix: np.ndarray, positive: np.ndarray, weights: np.ndarray
) -> list[float | None]:
    """Where each bound's degree reaches 0, or None if no row lies far enough beyond it.

    `matrix` (rows, columns) holds the rows that meet the rule's nominal conditions. The bounds
    are widened one at a time, the purest first (Hühn and Hüllermeier 2009, algorithm 1).
    """
    points: list[float | None] = [None] * len(bounds)
    if not bounds:
        return points
    # With lower bounds mirrored, every bound is an upper one.
    signs = np.array([1.0 if bound.upper else -1.0 for bound in bounds])
    edges = signs * [bound.value for bound in bounds]
    values = signs[:, None] * matrix.T[[bound.column for bound in bounds]]
    known = ~np.isnan(values).any(axis=0)
    values, weights = values[:, known], np.array([weights * positive, weights])[:, known]
    fails = values > edges[:, None]
    unfinished, last_purity = list(range(len(bounds))), 0.0
    while unfinished:
        failures = fails.sum(axis=0)
        inside = weights[:, failures == 0].sum(axis=1)
        near = (failures == 1).nonzero()[0]
        best, best_purity, best_point = None, -1.0, 0.0
        for place in unfinished:
            beyond = near[fails[place, near]]
            if len(beyond):
                purity, point = _purest(
                    edges[place], values[place, beyond], weights[:, beyond], inside
                )
                if purity > best_purity + TIE:
                    best, best_purity, best_point = place, purity, point
        if best is None or best_purity < last_purity - TIE:
            break
        points[best], last_purity = float(signs[best] * best_point), best_purity
        fails[best] = values[best] >= best_point
        unfinished.remove(best)
    return points


def _purest(
    edge: float, values: np.ndarray, weights: np.ndarray, inside: np.ndarray
) -> tuple[float, float]:
    """The best purity, and the farthest of `values` that gives it as the outer point.

    `weights` (2, values) and `inside` (2,) hold the weight of the positives, then of all rows.
    """
    order = values.argsort()
    distances, weights = values[order] - edge, weights[:, order]
    # A row at distance d has degree 1 - d / D for the outer point at D, so running sums serve.
    faded = weights.cumsum(axis=1) - (weights * distances).cumsum(axis=1) / distances
    purities = (inside[0] + faded[0]) / (inside[1] + faded[1])
    widest = (purities >= purities.max() - TIE).nonzero()[0][-1]
    return float(purities[widest]), float(values[order[widest]])
