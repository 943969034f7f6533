"""A column's name or a category within a rule, quoted if it could be read in two ways."""

import json
import re
from functools import lru_cache

_RULE_WORDS = "and|or|not|neither|nor|is|if|then|else|always"
_OPENING_WORDS = "about|above|below|between|among|preferably|empty|at most|at least|any other"
# A name is ambiguous if it holds a word or a sign that rules use, has odd blanks, or is empty.
_AMBIGUOUS = re.compile(
    rf"(?<!\S)(?:{_RULE_WORDS})(?!\S)|^(?:{_OPENING_WORDS})(?!\S)"
    r"""|[,;"<>=\\\x00-\x1f]|:(?!\S)|(?<!\S)[(']|^\s|\s$|\s\s|^$""",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
def quoted(name: str) -> str:
    """The name as it is, or in double quotes if it could be taken for part of the rule."""
    return json.dumps(name, ensure_ascii=False) if _AMBIGUOUS.search(name) else name


def any_of(categories: list[str] | tuple[str, ...], *, negated: bool = False) -> str:
    """As in "a or b", "not a" and "neither a nor b"."""
    names = list(map(quoted, categories))
    if not negated:
        return " or ".join(names)
    return f"neither {' nor '.join(names)}" if len(names) > 1 else f"not {names[0]}"
