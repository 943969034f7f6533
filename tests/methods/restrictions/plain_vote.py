"""The estimators with every rule that the search finds. tests/methods/votes has the default."""

from functools import partial

from rulekit.methods.restrictions.effective_restrictions import (
    RestrictionsClassifier,
    RestrictionsRegressor,
)

PlainClassifier = partial(RestrictionsClassifier, vote="plain")
PlainRegressor = partial(RestrictionsRegressor, vote="plain")
