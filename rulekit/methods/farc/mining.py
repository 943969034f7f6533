"""Stage 1 of FARC-HD: one class's fuzzy association rules, found as Apriori finds them."""

from typing import NamedTuple

import numpy as np

from rulekit.errors import InputError
from rulekit.methods.farc.itemsets import Block, blocks
from rulekit.rules.reasoning import TIE

# A frequent itemset is a candidate rule only above this confidence.
MIN_CONFIDENCE = 0.4
# Limits on the itemsets of one length that one class may try: for memory, and times rows, for time.
MOST_ITEMSETS = 50_000_000
MOST_DEGREES = 200_000_000_000


class Candidates(NamedTuple):
    """The blocks' itemsets in turn, with their summed degrees in the class and in all rows."""

    blocks: list[Block]
    in_class: np.ndarray
    in_all: np.ndarray


def mine(
    degrees: np.ndarray,
    columns: np.ndarray,
    members: np.ndarray,
    *,
    depth: int,
    min_support: float,
    max_confidence: float,
) -> Candidates:
    """`degrees` is labels by rows, `columns` each label's column, `members` the class's rows."""
    inside, outside = degrees.compress(members, axis=1), degrees.compress(~members, axis=1)
    least = min_support * members.sum() * (1 - TIE)
    found, sums = [], [np.empty((2, 0))]
    prefixes, extensions = np.empty((1, 0), dtype=np.intp), np.ones((1, len(degrees)), dtype=bool)
    for length in range(1, depth + 1):
        extendable = [np.empty((0, length), dtype=np.intp)]
        for block in blocks(prefixes, extensions, len(members)):
            in_class = block.sums(inside, np.ones(inside.shape[1]))
            block, in_class = block.only(in_class >= least), in_class[in_class >= least]
            in_all = in_class + block.sums(outside, np.ones(outside.shape[1]))
            confidence = in_class / in_all * (1 - TIE)
            if (confident := confidence > MIN_CONFIDENCE).any():
                found.append(block.only(confident))
                sums.append(np.array([in_class[confident], in_all[confident]]))
            if length < depth:
                extendable.append(block.itemsets(confidence <= max_confidence))
        prefixes = np.concatenate(extendable)
        if not len(prefixes):
            break
        _check_size(len(prefixes) * len(columns), len(members), length)
        extensions = _extensions(prefixes, columns)
    return Candidates(found, *np.hstack(sums))


def _extensions(itemsets: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Itemsets by labels: the labels of later columns with which every subset is in `itemsets`."""
    length = itemsets.shape[1]
    subsets = np.concatenate([np.delete(itemsets, place, axis=1) for place in range(length)])
    ids = np.unique(subsets, axis=0, return_inverse=True)[1].reshape(length, -1)
    followers = np.zeros((ids.max() + 1, len(columns)), dtype=bool)
    followers[ids[-1], itemsets[:, -1]] = True
    allowed = columns > columns[itemsets[:, -1:]]
    for subset in ids:
        allowed &= followers[subset]
    return allowed


def _check_size(itemsets: int, rows: int, length: int) -> None:
    most = min(MOST_ITEMSETS, MOST_DEGREES // rows)
    if itemsets > most:
        raise InputError(
            f"farc-hd would try {itemsets:,} rules of {length + 1} conditions, and its limit on "
            f"{rows:,} rows is {most:,}; set depth={length}, use fewer columns, or use ripper."
        )
