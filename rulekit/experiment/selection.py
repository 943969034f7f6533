"""`--methods` and `--datasets`: some of a run's names, each as it is to be shown."""

from collections.abc import Mapping, Sequence

from rulekit.errors import InputError
from rulekit.experiment.config.values import find_name, paired_names

# One string or several, each with names between commas, where NAME=SHOWN renames one; or a dict
# from each name to what is shown for it.
Names = str | Sequence[str] | Mapping[str, str]


def selected(asked: Names, names: Sequence[str], kind: str) -> dict[str, str]:
    """Each chosen name and what to show for it, in the order asked for. All, if none is."""
    chosen = {}
    for word, shown in _entries(asked, names):
        name = find_name(word, names, kind)
        chosen[name] = shown or name
    shown_names = [shown.casefold() for shown in chosen.values()]
    if len(set(shown_names)) < len(chosen) or not all(map(str.isprintable, shown_names)):
        raise InputError(f"the {kind} need names of their own, each one line of text; rename one.")
    return chosen or {name: name for name in names}


def those_among(asked: Names, names: Sequence[str]) -> dict[str, str]:
    """The part of what is asked for that one of several runs has."""
    return {word: shown for word, shown in _entries(asked, names) if paired_names([word], names)}


def _entries(asked: Names, names: Sequence[str]) -> list[tuple[str, str]]:
    """Each name that is asked for, with what to show for it or ""."""
    if isinstance(asked, Mapping):
        return list(asked.items())
    entries = []
    for word in [asked] if isinstance(asked, str) else asked:
        # A name that itself holds a comma or an equals sign is taken whole.
        parts = [word] if word in names else word.split(",")
        for part in filter(None, map(str.strip, parts)):
            name, _, shown = (part, "", "") if part in names else part.partition("=")
            entries.append((name.strip(), shown.strip()))
    return entries
