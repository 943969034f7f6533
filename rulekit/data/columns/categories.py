"""A column of cells as categories."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulekit.data.table import Column, shown
from rulekit.data.values import BLANK, MISSING, OUTER_BLANKS, CategoryTables, key, label, tidy
from rulekit.presentation.wording import listed

# Nobody types hId for hid by accident.
_DELIBERATE_CASE = re.compile(r"[a-z]+[A-Z]+[a-z]")


class Labels(NamedTuple):
    values: pd.Categorical
    notes: list[str]


def find_labels(
    column: Column, missing: Sequence[str], as_typed: bool = False, are_codes: bool = False
) -> Labels:
    """Sorted categories. Spellings of one label become its commonest, unless `as_typed`.

    Among codes, 250.0 is not 250.00.
    """
    distinct, codes = column.encoded
    texts = [tidy(label(value)) for value in distinct.to_pylist()]
    counts: Counter[str] = Counter()
    # Counting the rows is needed only to choose between spellings.
    tied = len(set(map(key, texts))) < len(texts)
    for text, count in zip(texts, np.bincount(codes) if tied else repeat(1), strict=False):
        counts[text] += count
    gaps, more_gaps = BLANK if as_typed else MISSING, set(map(key, missing))
    spellings = defaultdict(list)
    for text, _ in counts.most_common():
        if text not in gaps and key(text) not in more_gaps:
            spellings[text if as_typed or are_codes else key(text)].append(text)
    clashes = [group for group in spellings.values() if len(group) > 1]
    apart = [group for group in clashes if any(map(_DELIBERATE_CASE.match, group))]
    chosen = {text: group[0] for group in spellings.values() for text in group}
    chosen |= {text: text for group in apart for text in group}

    notes, name = [], column.name
    merged = [group for group in clashes if chosen[group[1]] == group[0]]
    for groups, outcome in (
        (merged, f"are taken as the same; --keep {name!r} keeps them apart."),
        (apart, "differ only in letter case, and are kept apart."),
    ):
        if groups:
            examples = listed((" and ".join(map(shown, group[:3])) for group in groups), 3)
            notes.append(f"in {name!r}, {examples} {outcome}")
    if chosen and (words := sorted(t for t in (gaps - BLANK) & counts.keys() if t.isalpha())):
        notes.append(
            f"in {name!r}, {shown(words[0])} counts as missing; --keep {name!r} makes it a label."
        )
    categories = sorted(set(chosen.values()))
    return Labels(_categorical([chosen.get(text) for text in texts], codes, categories), notes)


def match_labels(
    column: Column,
    known: Sequence[str],
    missing: Sequence[str],
    spellings: Mapping[str, str | None] | None = None,
) -> pd.Categorical:
    """The `known` categories in their order, then any others. `spellings` are training's."""
    distinct, codes = column.encoded
    tables = CategoryTables(known, spellings or {}, missing, MISSING)
    cells = map(label, distinct.to_pylist())
    texts = [tables.find(cell, cell.strip(OUTER_BLANKS)) for cell in cells]
    unseen = {text for text in texts if text is not None} - set(known)
    return _categorical(texts, codes, [*known, *sorted(unseen)])


def other_spellings(column: Column, values: pd.Categorical) -> dict[str, str | None]:
    """The category of each cell that is spelt otherwise, or None where it means missing."""
    distinct, codes = column.encoded
    places, categories = np.empty(len(distinct), np.intp), [*values.categories, None]
    places[codes] = values.codes
    pairs = zip(map(label, distinct.to_pylist()), places.tolist(), strict=True)
    return {text: categories[at] for text, at in sorted(pairs) if text and text != categories[at]}


def _categorical(
    texts: list[str | None], codes: np.ndarray, categories: list[str]
) -> pd.Categorical:
    places: dict[str | None, int] = {text: place for place, text in enumerate(categories)}
    recoded = np.array(
        [places.get(text, -1) for text in texts], np.min_scalar_type(-len(places) - 1)
    )
    names = pd.Index(categories, dtype=str)
    return pd.Categorical.from_codes(recoded.take(codes), names, validate=False)
