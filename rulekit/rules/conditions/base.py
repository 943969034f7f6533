"""What every condition does: one object matches, prints, validates itself and writes SQL."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from rulekit.rules.features import Feature
from rulekit.rules.sql.terms import Column, Term, call, constant


class Condition(ABC):
    """A test of one column, which a value meets to a degree from 0 to 1.

    A subclass is a frozen dataclass. Its fields are what a model file stores, and `kind` names it
    there. In the methods, `values` is one column of an encoded matrix, and `x` is the same in SQL.
    """

    __slots__ = ()
    feature: str
    kind: str

    # The legend's sentence on how the degree is computed.
    formula: ClassVar[str] = ""
    # The legend's title for conditions that many rules share, such as named fuzzy sets. Without
    # it, a condition is defined under each rule that uses it.
    shared_under: ClassVar[str] = ""
    # Whether a category counts as its position.
    reads_positions: ClassVar[bool] = False
    # Whether degrees come so near 0 that their product needs logarithms.
    has_tails: ClassVar[bool] = False

    @abstractmethod
    def degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        """How far each value meets the condition, from 0 to 1."""

    @abstractmethod
    def text(self) -> str:
        """The condition as it is read aloud."""

    @abstractmethod
    def suits(self, feature: Feature) -> bool:
        """Whether a condition from a file can be applied to this feature."""

    @abstractmethod
    def sql(self, x: Column, feature: Feature) -> Term:
        """`degree` in SQL."""

    def holds(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        """Where the condition is true as printed, which for a fuzzy one is from degree 0.5."""
        return self.degree(values, feature) >= 0.5

    def sql_holds(self, x: Column, feature: Feature) -> Term:
        return self.sql(x, feature) >= 0.5

    def text_on(self, feature: Feature) -> str:
        """`text`, with details that depend on the feature, such as its categories' names."""
        return self.text()

    def definition(self) -> str | None:
        """The legend's line with the exact numbers that `text` leaves out, if any."""
        return None

    def log_degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.degree(values, feature))

    def sql_log(self, x: Column, feature: Feature) -> Term:
        """`log_degree` in SQL. It is NULL where the degree is 0."""
        return call("LN", call("NULLIF", self.sql(x, feature), 0))

    @property
    def tops(self) -> tuple[float, ...]:
        """The values at which the degree reaches 1, for the fallback `nearest`."""
        return ()

    def distance(self, values: np.ndarray) -> np.ndarray:
        """How far each value lies from full membership, for the fallback `nearest`."""
        return np.zeros(len(values))

    def sql_distance(self, x: Term) -> Term:
        return constant(0.0)


class Smooth(Condition):
    """A condition whose degree is never 0. A subclass gives `log_degree` and `sql_log`."""

    __slots__ = ()
    has_tails = True

    def degree(self, values: np.ndarray, feature: Feature) -> np.ndarray:
        return np.exp(self.log_degree(values, feature))

    def sql(self, x: Column, feature: Feature) -> Term:
        return call("EXP", self.sql_log(x, feature))
