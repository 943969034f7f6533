"""Sets of labels, held so that matrix products give all their supports at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

# A block's degrees and sums each hold at most about this many numbers.
BLOCK_CELLS = 1 << 19
MOST_PREFIXES = 512


class Block(NamedTuple):
    """Itemsets of one length: each is one of the `prefixes` and a label from `first` on.

    `prefixes` is prefixes by labels. `cells` are the itemsets' places in the flattened table of
    prefixes by those last labels, which is `width` wide.
    """

    prefixes: np.ndarray
    first: int
    width: int
    cells: np.ndarray

    def sums(self, degrees: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each itemset's weighted sum of degrees. `degrees` is labels by rows."""
        products = np.broadcast_to(weights, (len(self.prefixes), len(weights)))
        for labels in self.prefixes.T:
            products = products * degrees[labels]
        return (products @ degrees[self.first :].T).take(self.cells)

    def only(self, kept: np.ndarray) -> "Block":
        """The itemsets that a mask keeps, without the prefixes that none of them has."""
        prefixes, lasts = np.divmod(self.cells[kept], self.width)
        used = np.bincount(prefixes, minlength=len(self.prefixes)) > 0
        cells = (used.cumsum() - 1)[prefixes] * self.width + lasts
        return self._replace(prefixes=self.prefixes[used], cells=cells)

    def itemsets(self, places: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Itemsets by their labels, from the lowest label up."""
        prefixes, lasts = np.divmod(self.cells[places], self.width)
        return np.column_stack([self.prefixes[prefixes], self.first + lasts])


def blocks(prefixes: np.ndarray, extensions: np.ndarray, rows: int) -> Iterator[Block]:
    """The itemsets that `extensions`, a mask of prefixes by labels, allows."""
    extended = np.flatnonzero(extensions.any(axis=1))
    # Prefixes whose extensions start at the same label share a block, which then skips the rest.
    firsts = extensions.argmax(axis=1)
    extended = extended[np.argsort(firsts[extended], kind="stable")]
    step = min(MOST_PREFIXES, max(16, BLOCK_CELLS // max(rows, extensions.shape[1])))
    for start in range(0, len(extended), step):
        chosen = extended[start : start + step]
        first = int(firsts[chosen[0]])
        allowed = extensions[chosen, first:]
        yield Block(prefixes[chosen], first, allowed.shape[1], np.flatnonzero(allowed))
