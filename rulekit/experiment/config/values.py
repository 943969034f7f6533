"""How a config takes values and names as people type them."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from rulekit.errors import InputError, suggest


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


def folded(value: Any) -> Any:
    return value.strip().casefold() if isinstance(value, str) else value


def not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("it should be a number")
    return value


def _printable(name: str) -> str:
    if not name.strip() or not name.isprintable():
        raise ValueError("a name must be one line of visible text")
    return name.strip()


Name = Annotated[str, Field(max_length=200), AfterValidator(_printable)]


class KeyGroup(BaseModel):
    """Keys that stand together in a config, such as those under `cv`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    # The key that a bare string stands for, if any.
    main_key: ClassVar[str] = ""

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, value: Any) -> Any:
        """An optional key that is left blank is absent."""
        if not isinstance(value, dict):
            return {cls.main_key: value} if cls.main_key and isinstance(value, str) else value
        optional = {key for key, field in cls.model_fields.items() if not field.is_required()}
        return {key: v for key, v in value.items() if v is not None or key not in optional}


def paired_names(ours: Sequence[str], theirs: Sequence[str]) -> dict[str, str]:
    """Equal names first, then those that only differ as K-NN and knn do, if there is no doubt."""
    pairs = {name: name for name in ours if name in theirs}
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
