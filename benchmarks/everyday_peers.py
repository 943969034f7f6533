"""The peers of benchmarks/everyday.py. Each takes a training table and returns a fitted model."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, tree
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

# The defaults have 14 outer bags and more interactions, and would take hours on these tables.
EBM_SETTINGS = {"outer_bags": 1, "interactions": 10, "n_jobs": 1, "random_state": 0}


def on_numbers(model: Any) -> Any:
    """The model behind scaled numbers, with medians and flags for empty cells, and 0/1 columns."""
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (categories, make_column_selector(dtype_include="category")),
    )
    return make_pipeline(columns, model)


def boosting(numeric: bool) -> Any:
    kind = (
        ensemble.HistGradientBoostingRegressor
        if numeric
        else ensemble.HistGradientBoostingClassifier
    )
    return kind(
        learning_rate=0.05, max_leaf_nodes=12, max_iter=1000, early_stopping=True, random_state=0
    )


def forest(numeric: bool) -> Any:
    kind = ensemble.RandomForestRegressor if numeric else ensemble.RandomForestClassifier
    return on_numbers(kind(random_state=0))


def linear(numeric: bool) -> Any:
    if numeric:
        return on_numbers(linear_model.RidgeCV(np.logspace(-2, 4, 13)))
    return on_numbers(linear_model.LogisticRegression(max_iter=1000))


def cart(numeric: bool) -> Any:
    kind = tree.DecisionTreeRegressor if numeric else tree.DecisionTreeClassifier
    return on_numbers(kind(max_leaf_nodes=9, random_state=0))


def figs(numeric: bool) -> Any:
    from imodels import FIGSClassifier, FIGSRegressor

    return on_numbers((FIGSRegressor if numeric else FIGSClassifier)(random_state=0))


def ebm(numeric: bool) -> Any:
    from interpret import glassbox

    if numeric:
        return glassbox.ExplainableBoostingRegressor(**EBM_SETTINGS)
    return glassbox.ExplainableBoostingClassifier(**EBM_SETTINGS)


def cubist(numeric: bool) -> Any:
    from cubist import Cubist
    from sklearn.preprocessing import FunctionTransformer

    def named(numbers: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(numbers).add_prefix("x")

    if not numeric:
        return None
    return on_numbers(make_pipeline(FunctionTransformer(named), Cubist(n_rules=10, random_state=0)))


PEERS: dict[str, Callable[[bool], Any]] = {
    peer.__name__: peer for peer in (boosting, linear, cart, forest, figs, cubist, ebm)
}
