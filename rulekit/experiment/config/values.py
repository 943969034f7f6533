"""Reading a config as people type it: its values, its names and its YAML."""

import io
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, ClassVar

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from rulekit.errors import InputError, suggest

# Validators and types for the keys.


def as_list(value: Any) -> Any:
    """A single item needs no list around it."""
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


def folded(value: Any) -> Any:
    return value.strip().casefold() if isinstance(value, str) else value


def not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


def distinct(values: list[Any]) -> list[Any]:
    if repeated := [value for place, value in enumerate(values) if value in values[:place]]:
        raise ValueError(f"{repeated[0]!r} is listed twice; keep one (decimals take a point)")
    return values


def without_blanks(value: Any, keys: type[BaseModel]) -> Any:
    """An optional key that is left blank is absent."""
    if not isinstance(value, dict):
        return value
    optional = {key for key, field in keys.model_fields.items() if not field.is_required()}
    return {key: given for key, given in value.items() if given is not None or key not in optional}


def _as_share(value: Any) -> Any:
    """A number from 0 to 1, which may be written as a percentage."""
    text = str(not_boolean(value)).strip()
    number = scalar(text.removesuffix("%").strip(), parameter=False)
    whole = 100 if text.endswith("%") else 1
    if type(number) not in (int, float) or not 0 <= number <= whole:
        raise ValueError(f"it can't be {text:.60}; write a share from 0 to 1, such as 0.1 or 10%")
    return float(f"{number / whole:.8g}")  # as the tables write it


def _printable(name: str) -> str:
    if not name.strip() or not name.isprintable():
        raise ValueError("a name must be one line of visible text")
    return name.strip()


def _as_typed(latex: str) -> str:
    # Between double quotes, YAML reads the \b of \beta as a backspace.
    if not latex.strip() or not latex.isprintable():
        raise ValueError(r"write one line in single quotes, such as '$\beta=0$'")
    return latex


Latex = Annotated[str, Field(max_length=200), AfterValidator(_as_typed)]
Name = Annotated[str, Field(max_length=200), AfterValidator(_printable)]
Share = Annotated[float, BeforeValidator(_as_share)]


class KeyGroup(BaseModel):
    """Keys that stand together in a config, such as those under `cv`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    # The key that a bare string stands for, if any.
    main_key: ClassVar[str] = ""

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, value: Any) -> Any:
        is_bare = cls.main_key and isinstance(value, str)
        return {cls.main_key: value} if is_bare else without_blanks(value, cls)


# Names that are spelt in slightly different ways.


def paired_names(ours: Collection[str], theirs: Collection[str]) -> dict[str, str]:
    """For each of `ours` that has one, its match among `theirs`.

    Equal names match first. Then so do those that differ only as K-NN and knn do, unless either
    side has several such.
    """
    pairs = {name: name for name in set(ours).intersection(theirs)}

    def unpaired_by_spelling(names: Collection[str]) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for name in names:
            if name not in pairs:
                groups[re.sub(r"[-_. ]", "", name.casefold())].append(name)
        return groups

    our_groups, their_groups = unpaired_by_spelling(ours), unpaired_by_spelling(theirs)
    for spelling, names in our_groups.items():
        matches = their_groups.get(spelling, [])
        if len(names) == len(matches) == 1:
            pairs[names[0]] = matches[0]
    return {name: pairs[name] for name in ours if name in pairs}


def find_name(name: str, names: Sequence[str], kind: str) -> str:
    if found := paired_names([name], names):
        return found[name]
    raise InputError(f"{name!r} is not among the {kind}; {suggest(name, names)}")


# YAML as people mean it: `1e-3` and `1/30` are numbers, `010` is ten, and a key is text.


MAX_BYTES = 1_000_000
MAX_VALUES = 200_000

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_WHOLE = re.compile(rf"[+-]?{_DIGITS}")
_DECIMAL = re.compile(rf"[+-]?(?:{_DIGITS}\.?(?:{_DIGITS})?|\.{_DIGITS})(?:[eE][+-]?[0-9]{{1,3}})?")
_FRACTION = re.compile(r"[+-]?[0-9]+ */ *0*[1-9][0-9]*")
_CONSTANTS = {"": None, "~": None, "null": None, "true": True, "false": False}
# Elsewhere these may name a column or a class; a yes-or-no key understands them as text.
_IN_PARAMETERS = {"yes": True, "on": True, "no": False, "off": False}
_COLUMN_MAPS = frozenset({"order", "missing"})
_PARAMETER_KEYS = {"params", "tune", "sweep"}
# Text copied from a web page or a PDF brings these. Within a value or a comment they do no harm.
_NO_BREAK = "[\xa0\u2007\u202f]"
_NO_BREAK_AS_SPACE = re.compile(rf"(?:^|[:,\[{{-]) *{_NO_BREAK}|{_NO_BREAK} *(?:$|[:,\]}}])")
_QUOTED = re.compile("'[^']*'|\"[^\"]*\"")

Place = tuple[str | int, ...]


def scalar(text: str, *, parameter: bool = True) -> Any:
    """What an unquoted word stands for."""
    constants = _CONSTANTS | _IN_PARAMETERS if parameter else _CONSTANTS
    if text.casefold() in constants:
        return constants[text.casefold()]
    if parameter and text == "None":
        return None
    if len(text) > 100:
        return text
    if _WHOLE.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        number = float(text)
        # 1e3 is a count, but 1.0 stays a share, as scikit-learn's max_features has it.
        return int(number) if "." not in text and number.is_integer() else number
    if _FRACTION.fullmatch(text):
        return float(Fraction(text.replace(" ", "")))
    return text


class YamlFile:
    """A file's `content`, and the line of each place in it."""

    def __init__(self, path: Path, text_keys: frozenset[str] = frozenset()) -> None:
        """Values under `text_keys` stay as typed, so that `name: 1.10` is not 1.1."""
        self.path = path
        self._text_keys = text_keys
        self._lines: dict[Place, int] = {}
        self._text = ""
        try:
            with path.open("rb") as stream:
                source = stream.read(MAX_BYTES + 1)
            if len(source) > MAX_BYTES:
                raise InputError(f"{path}: larger than {MAX_BYTES:,} bytes; is it a config?")
            self._text = yaml.reader.Reader(source).prefix(MAX_BYTES).lstrip("\ufeff").rstrip("\0")
            root = yaml.compose(source, yaml.SafeLoader)
            self.content = None if root is None else self._value(root, ())
        except OSError as error:
            raise InputError(f"{path}: can't read it: {error.strerror}.") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            tab = "'\\t'" in str(error.problem)
            remedy = "indent with spaces" if tab else "check the indents, brackets and quotes"
            fault = InputError(f"{path}, line {line}: {error.problem}; {remedy}.")
            raise self._no_break_space() or fault from None
        except yaml.YAMLError:
            raise InputError(f"{path}: not UTF-8 text; save the config as UTF-8.") from None
        except RecursionError:
            raise InputError(f"{path}: nested too deeply; remove the self-reference.") from None

    def error(self, place: Sequence[str | int], problem: str) -> InputError:
        """An error that names the line of `place`, or of the nearest part around it."""
        if likelier := self._no_break_space():
            return likelier
        known = tuple(place)
        while known and known not in self._lines:
            known = known[:-1]
        if not known:
            return InputError(f"{self.path}: {problem}")
        steps = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in known).lstrip(".")
        return InputError(f"{self.path}, line {self._lines[known]} ({steps}): {problem}")

    def _no_break_space(self) -> InputError | None:
        """An error for a no-break space where YAML needs a plain one, if the file has any.

        Such a space causes faults of any kind, often on other lines, so it is named first.
        """
        for number, line in enumerate(self._text.splitlines(), 1):
            if _NO_BREAK_AS_SPACE.search(_QUOTED.sub("text", line).partition("#")[0]):
                problem = "a no-break space, which YAML does not take for a space"
                return InputError(f"{self.path}, line {number}: {problem}; type an ordinary one.")
        return None

    def _value(self, node: yaml.Node, place: Place) -> Any:
        self._lines.setdefault(place, node.start_mark.line + 1)
        if len(self._lines) > MAX_VALUES:
            raise InputError(f"{self.path}: more than {MAX_VALUES:,} values; use fewer aliases.")
        if not node.tag.startswith("tag:yaml.org,2002:") or "python" in node.tag:
            raise self.error(place, f"the tag {node.tag!r} means nothing here; remove it.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            for before, item in zip(node.value, node.value[1:], strict=False):
                if _is_split_number(before, item) and re.match("0[0-9]", item.value):
                    raise self._comma_error(place, before, item)
            return [self._value(item, (*place, index)) for index, item in enumerate(node.value)]
        parameter = not _PARAMETER_KEYS.isdisjoint(place)
        key = next((step for step in reversed(place) if isinstance(step, str)), None)
        # Below `order` and `missing`, the keys are the names of columns.
        is_text = key in self._text_keys or not _COLUMN_MAPS.isdisjoint(place)
        as_typed = not parameter and is_text and not node.tag.endswith(":null")
        if as_typed or getattr(node, "style", None):
            return node.value
        return scalar(node.value, parameter=parameter)

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        given: dict[str, Any] = {}
        before = None
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(place, "a key must be a word; remove the extra brackets.")
            if before and _is_split_number(before, key) and value.value == "":
                raise self._comma_error(place, before, key)
            self._lines[(*place, key.value)] = key.start_mark.line + 1
            if key.value in given:
                raise self.error((*place, key.value), f"{key.value!r} is given twice; keep one.")
            if key.tag.endswith(":merge") and isinstance(value, yaml.MappingNode):
                merged |= self._mapping(value, place)
            else:
                given[key.value] = self._value(value, (*place, key.value))
            before = value
        return merged | given

    def _comma_error(self, place: Place, left: yaml.Node, right: yaml.Node) -> InputError:
        typed = f"{left.value},{right.value}"
        return self.error(
            place, f"{typed} reads as two values; write a number like 0.05 or 1000, with no comma."
        )


def _is_split_number(left: yaml.Node, right: yaml.Node) -> bool:
    """Whether only a comma parts two runs of digits, as in 0,05 or 1,000."""
    digits = all(isinstance(n.value, str) and _WHOLE.fullmatch(n.value) for n in (left, right))
    return digits and right.start_mark.index == left.end_mark.index + 1


def yaml_text(content: dict[str, Any], long_lists: Collection[str] = ()) -> str:
    """What `YamlFile` reads back as `content`. The keys in `long_lists` get a line for an item."""
    representer = _Dumper(io.StringIO(), sort_keys=False, default_flow_style=None)
    document = representer.represent_data(content)
    for key, value in document.value:
        if key.value in long_lists:
            value.flow_style = False
    return yaml.serialize(document, Dumper=_Dumper, allow_unicode=True)


class _Dumper(yaml.SafeDumper):
    """Quotes any text that `scalar` would read as a number or a constant, such as 1/30."""

    def represent_text(self, text: str) -> yaml.ScalarNode:
        plain = isinstance(scalar(text), str)
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if plain else '"')


_Dumper.add_representer(str, _Dumper.represent_text)
