"""The forms in which rules are written out. The command line reads this, so it imports little."""

import pkgutil
from enum import StrEnum, auto
from typing import Any


class RuleFormat(StrEnum):
    """Each is written by `rules_as_NAME` in `rules/formats.py`."""

    text = auto()
    markdown = auto()
    latex = auto()
    json = auto()
    sql = auto()
    csv = auto()
    pmml = auto()

    def write(self, rules: Any, **options: Any) -> str:
        return pkgutil.resolve_name(f"rulekit.rules.formats:rules_as_{self}")(rules, **options)
