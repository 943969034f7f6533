"""A column of cells as categories: `find_labels` in training, `match_labels` in later tables."""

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
    """The column's categories, sorted, and notes on what was merged or taken as missing.

    Spellings of one label, such as `Yes` and `yes`, become the commonest of them. `as_typed` keeps
    them apart, and takes NA as a label. `are_codes` keeps them apart too: 250.0 is not 250.00.
    """
    distinct, codes = column.encoded
    texts = [tidy(label(value)) for value in distinct.to_pylist()]
    counts: Counter[str] = Counter()
    # Counting the rows is needed only to choose between spellings.
    has_variants = len(set(map(key, texts))) < len(texts)
    for text, count in zip(texts, np.bincount(codes) if has_variants else repeat(1), strict=False):
        counts[text] += count

    gaps = BLANK if as_typed else MISSING
    users_gaps = set(map(key, missing))
    spellings = defaultdict(list)  # of each label, with the commonest first
    for text, _ in counts.most_common():
        if text not in gaps and key(text) not in users_gaps:
            spellings[text if as_typed or are_codes else key(text)].append(text)
    variants = [group for group in spellings.values() if len(group) > 1]
    apart = [group for group in variants if any(map(_DELIBERATE_CASE.match, group))]
    category_of = {text: group[0] for group in spellings.values() for text in group}
    category_of |= {text: text for group in apart for text in group}
    merged = [group for group in variants if category_of[group[1]] == group[0]]

    notes, name = [], column.name
    if merged:
        notes.append(
            f"in {name!r}, {_examples(merged)} are taken as the same; "
            f"--keep {name!r} keeps them apart."
        )
    if apart:
        notes.append(
            f"in {name!r}, {_examples(apart)} differ only in letter case, and are kept apart."
        )
    gap_words = sorted(text for text in (gaps - BLANK) & counts.keys() if text.isalpha())
    if category_of and gap_words:
        notes.append(
            f"in {name!r}, {shown(gap_words[0])} counts as missing; "
            f"--keep {name!r} makes it a label."
        )
    categories = sorted(set(category_of.values()))
    return Labels(_categorical([category_of.get(text) for text in texts], codes, categories), notes)


def _examples(groups: list[list[str]]) -> str:
    return listed((" and ".join(map(shown, group[:3])) for group in groups), 3)


def match_labels(
    column: Column,
    known: Sequence[str],
    missing: Sequence[str],
    spellings: Mapping[str, str | None] | None = None,
) -> pd.Categorical:
    """The column with the `known` categories in their order, followed by any unseen ones.

    `spellings` are the other spellings that the training table had.
    """
    distinct, codes = column.encoded
    tables = CategoryTables(known, spellings or {}, missing, MISSING)

    def category_of(cell: object) -> str | None:
        if cell is None:  # missing, even where the empty text is a declared label
            return None
        text = label(cell)
        return tables.find(text, text.strip(OUTER_BLANKS))

    texts = list(map(category_of, distinct.to_pylist()))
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
    """Build a Categorical from each distinct cell's category, and each row's distinct cell."""
    places: dict[str | None, int] = {text: place for place, text in enumerate(categories)}
    recoded = np.array(
        [places.get(text, -1) for text in texts], np.min_scalar_type(-len(places) - 1)
    )
    names = pd.Index(categories, dtype=str)
    return pd.Categorical.from_codes(recoded.take(codes), names, validate=False)
