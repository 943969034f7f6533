"""What the sections of a config share: how they take values as people type them."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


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


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
