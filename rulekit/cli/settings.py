"""`--set KEY=VALUE`. A value means what it would in a config."""

import re
from typing import Any

import yaml

from rulekit.errors import InputError
from rulekit.experiment.config.values import scalar

_LONGEST = 10_000
_PERCENTAGE = re.compile(r"([0-9]*\.?[0-9]+) ?%")
# No list or thousands separator looks like 0,05.
_DECIMAL_COMMA = re.compile(r"[+-]?0,[0-9]+(?:[eE][+-]?[0-9]+)?")
_COMMA_IN_DOUBT = re.compile(r"[+-]?[0-9]+,[0-9]+|[0-9]{1,3}(?:,[0-9]{3})+")


def read_settings(settings: list[str]) -> dict[str, Any]:
    params: dict[str, Any] = {}
    for setting in settings:
        key, equals, text = (part.strip() for part in setting.partition("="))
        if not (key and equals and text):
            raise InputError(f"--set {setting!r} is not KEY=VALUE; write it like --set k=5.")
        key = key.replace("-", "_")
        if key in params:
            raise InputError(f"--set gives {key} twice; keep one.")
        params[key] = _value(key, text.replace("−", "-"))
    return params


def _value(key: str, text: str) -> Any:
    """What the text after `=` stands for: a number, a percentage, a word, a list or a mapping."""
    if _DECIMAL_COMMA.fullmatch(text):
        return scalar(text.replace(",", "."))
    if _COMMA_IN_DOUBT.fullmatch(text):
        raise InputError(
            f"--set {key}={text} can be read in several ways; write a number without a comma, "
            f"such as 1.5 or 1000, or a list such as [{text.replace(',', ', ')}]."
        )
    if percentage := _PERCENTAGE.fullmatch(text):
        return float(f"{percentage[1]}e-2")
    written = text
    if text[0] == "(" and text[-1] == ")":
        written = f"[{text[1:-1]}]"
    elif "," in text and text[0] not in "[{'\"":
        written = f"[{text}]"
    if written[0] not in "[{'\"":
        return scalar(written)
    if written[0] == "{" and not re.search(r"['\"]|: ", written):
        # YAML would take {age:increasing} for one key.
        written = re.sub("[:=]", ": ", written)
    try:
        # An alias could multiply a short text into a huge value.
        if len(text) <= _LONGEST and not any(map(_is_alias, yaml.scan(written))):
            return _plain(yaml.compose(written, yaml.SafeLoader))
    except (yaml.YAMLError, RecursionError, TypeError):
        pass
    raise InputError(
        f"--set {key}: can't read {text[:60]!r}; write a list like [1, 2], "
        "or a mapping like {a: 1}, inside quotes."
    )


def _is_alias(token: yaml.Token) -> bool:
    return isinstance(token, yaml.AliasToken)


def _plain(node: Any) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item) for item in node.value]
    if isinstance(node, yaml.MappingNode):
        return {key.value: _plain(value) for key, value in node.value}
    return node.value if node.style else scalar(node.value)
