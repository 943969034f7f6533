"""How a config takes values and names as people type them."""

import re
from collections.abc import Collection, Sequence
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from rulekit.errors import InputError, suggest


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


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
    from rulekit.experiment.config.yaml_values import scalar  # PyYAML is slow to import

    text = str(not_boolean(value)).strip()
    number = scalar(text.removesuffix("%").strip(), parameter=False)
    share = number / (100 if text.endswith("%") else 1) if type(number) in (int, float) else -1
    if not 0 <= share <= 1:
        raise ValueError(f"it can't be {text:.60}; write a share from 0 to 1, such as 0.1 or 10%")
    return float(f"{share:.8g}")  # as the tables write it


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


def paired_names(ours: Collection[str], theirs: Collection[str]) -> dict[str, str]:
    """Equal names first, then those that only differ as K-NN and knn do, if there is no doubt."""
    pairs = {name: name for name in set(ours).intersection(theirs)}
    groups: dict[str, tuple[list[str], list[str]]] = {}
    for side, names in enumerate((ours, theirs)):
        for name in names:
            if name not in pairs:
                bare = re.sub(r"[-_. ]", "", name.casefold())
                groups.setdefault(bare, ([], []))[side].append(name)
    pairs |= {own[0]: other[0] for own, other in groups.values() if len(own) == len(other) == 1}
    return {name: pairs[name] for name in ours if name in pairs}


def find_name(name: str, names: Sequence[str], kind: str) -> str:
    if found := paired_names([name], names):
        return found[name]
    raise InputError(f"{name!r} is not among the {kind}; {suggest(name, names)}")
