"""Stage 2 of FARC-HD: a few of one class's candidates, chosen by weighted covering."""

from collections.abc import Iterator

import numpy as np

from rulekit.methods.farc.itemsets import Block
from rulekit.methods.farc.mining import Candidates
from rulekit.rules.reasoning import TIE


def screen(
    candidates: Candidates, degrees: np.ndarray, members: np.ndarray, k: int
) -> Iterator[tuple[tuple[int, ...], float]]:
    """The labels and confidence of each chosen rule, until the class is covered `k` times.

    The best has the highest weighted relative accuracy times confidence; on a tie, the shortest.
    """
    blocks, in_class, in_all = candidates.blocks, candidates.in_class, candidates.in_all
    confidence, frequency = in_class / in_all, members.mean()
    times_covered = np.zeros(len(members))
    # A rule that covers no row of the class that still has weight is of no use.
    while (useful := in_class > TIE).any():
        if useful.mean() < 0.5:
            masks = np.split(useful, np.cumsum([len(block.cells) for block in blocks[:-1]]))
            blocks = [b.only(mask) for b, mask in zip(blocks, masks, strict=True) if mask.any()]
            in_class, in_all, confidence = in_class[useful], in_all[useful], confidence[useful]
            continue
        # The class's total weight divides every score alike, and is left out.
        scores = confidence * in_class * (in_class / np.maximum(in_all, TIE) - frequency)
        scores[~useful] = -np.inf
        best = int((scores >= scores.max() - TIE).argmax())
        ends = np.cumsum([len(block.cells) for block in blocks])
        holder = int(ends.searchsorted(best, side="right"))
        (labels,) = blocks[holder].itemsets(np.array([best - ends[holder]]))
        yield tuple(labels.tolist()), float(confidence[best])

        covered = np.flatnonzero(degrees[labels].all(axis=0) & (times_covered < k))
        lost = _row_weights(times_covered[covered], k) - _row_weights(times_covered[covered] + 1, k)
        times_covered[covered] += 1
        lost_in_class, lost_outside = (
            _sums(blocks, degrees.take(covered[part], axis=1), lost[part])
            for part in (members[covered], ~members[covered])
        )
        in_class, in_all = in_class - lost_in_class, in_all - lost_in_class - lost_outside
        in_class[best] = 0


def _row_weights(times_covered: np.ndarray, k: int) -> np.ndarray:
    return (times_covered < k) / (times_covered + 1)


def _sums(blocks: list[Block], degrees: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.concatenate([block.sums(degrees, weights) for block in blocks])
