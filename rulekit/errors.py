"""The errors that a user sees as one line."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message is one line that names the file, the place and the remedy.

    Examples
    --------
    >>> import rulekit
    >>> rulekit.make_method("scorcard")
    Traceback (most recent call last):
    rulekit.errors.InputError: no method 'scorcard'; did you mean 'scorecard'?
    """


def suggest(word: object, valid: Iterable[str]) -> str:
    """The remedy for an unknown word: the nearest valid one or, failing that, the choices."""
    by_folded = {choice.casefold(): choice for choice in valid}
    close = difflib.get_close_matches(str(word).casefold(), by_folded, n=1)
    if close:
        return f"did you mean {by_folded[close[0]]!r}?"
    if not by_folded:
        return "remove it."
    choices = list(by_folded.values())
    shown = ", ".join(repr(choice) for choice in choices[:12])
    return f"choose from {shown}{', ...' if len(choices) > 12 else '.'}"
