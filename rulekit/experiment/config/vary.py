"""The config's `vary` key: the one thing that a robustness study changes, and its levels."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rulekit.experiment.config.values import KeyGroup, Share, as_list, distinct, not_boolean

MAX_LEVELS = 100

_TITLES = {
    "class_noise": "Class noise",
    "attribute_noise": "Attribute noise",
    "missing": "Missing values",
    "train_share": "Share of the training rows",
    "unseen_classes": "Unseen classes",
}

Levels = Annotated[
    list[Share], Field(max_length=MAX_LEVELS), BeforeValidator(as_list), AfterValidator(distinct)
]
Counts = Annotated[
    list[Annotated[int, Field(ge=0), BeforeValidator(not_boolean)]],
    Field(max_length=MAX_LEVELS),
    BeforeValidator(as_list),
    AfterValidator(distinct),
]


def _levels(description: str) -> Any:
    return Field([], description=description)


class Vary(KeyGroup):
    """Repeats the experiment at each level of one factor."""

    class_noise: Levels = _levels("Shares of the training rows that get another class.")
    attribute_noise: Levels = _levels("Shares of each column's values that become random.")
    missing: Levels = _levels("Shares of each column's values that are emptied.")
    train_share: Levels = _levels("Shares of the training rows to learn from.")
    unseen_classes: Counts = _levels("Numbers of classes to keep out of training.")
    test_rows: bool = Field(False, description="Damage the test rows' features too.")

    @model_validator(mode="after")
    def _has_one_factor(self) -> Self:
        if sum(bool(getattr(self, factor)) for factor in _TITLES) != 1:
            raise ValueError(f"give the levels of just one of {', '.join(_TITLES)}")
        if 0 in self.train_share:
            raise ValueError("a `train_share` of 0 leaves no row to learn from; remove it")
        if self.test_rows and (self.class_noise or self.train_share or self.unseen_classes):
            raise ValueError(f"{self.factor} never changes test rows; remove `test_rows`")
        return self

    @property
    def factor(self) -> str:
        return next(factor for factor in _TITLES if getattr(self, factor))

    @property
    def title(self) -> str:
        return _TITLES[self.factor]

    @property
    def plain(self) -> float:
        """The level that changes nothing."""
        return 1.0 if self.train_share else 0.0

    @property
    def levels(self) -> list[float]:
        """In rising order, and always with the plain one, against which losses are measured."""
        return sorted({self.plain, *map(float, getattr(self, self.factor))})
