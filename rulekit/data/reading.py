"""How a training table was read, which a model keeps so that it reads new tables alike."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt

# Ways to write a number other than as -12.5 or 1e3. "text" is any cell that `numeric` let pass.
Notation = Literal[
    "percent",
    "currency",
    "thousands separators",
    "decimal comma",
    "accounting sign",
    "duration",
    "special characters",
    "text",
]


class Reading(BaseModel):
    """Each default means "not known". docs/data.md describes the fields."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    missing: tuple[str, ...] = ()
    lenient: tuple[str, ...] = ()
    header: bool | None = None
    descriptions: NonNegativeInt = 0
    places: tuple[NonNegativeInt, ...] = ()
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    footer: tuple[str, ...] = ()
    notations: dict[str, tuple[Notation, ...]] | None = None
    spellings: dict[str, dict[str, str | None]] | None = None
    headers: dict[str, str] = {}  # a column's name, and its header as typed where that differs
