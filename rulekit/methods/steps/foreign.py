"""Any scikit-learn transformer or imbalanced-learn sampler as a step.

A step that accepts categories gets the table's columns as they are. Any other gets a 0/1 column
for each category. Empty cells are filled. The output of a sampler or of a feature selector is
turned back into the user's columns.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone, is_regressor
from sklearn.utils import InputTags, get_tags
from sklearn.utils.validation import has_fit_parameter

from rulekit.data.values import label
from rulekit.errors import InputError
from rulekit.methods.saved.base import TrainingRows
from rulekit.methods.steps.base import Step, row_weights, subset, with_columns
from rulekit.methods.training import holds_numbers, learn_features, one_hot
from rulekit.rules.features import Feature, encode

# What a step raises on rows or labels that it does not take.
_REFUSALS = (TypeError, ValueError, LookupError, AttributeError, RuntimeError)


class ForeignStep(Step):
    needs_classes = takes_counts = False

    def __init__(self, step: Any, task: str = "classification") -> None:
        self.step = step
        self.task = task

    @property
    def _input_tags(self) -> InputTags:
        has_tags = hasattr(self.step, "__sklearn_tags__")
        return get_tags(self.step).input_tags if has_tags else InputTags()

    @property
    def _reads_categories(self) -> bool:
        from sklearn.compose import ColumnTransformer  # slow to import, and few runs need it

        tags = self._input_tags
        return tags.categorical or tags.string or isinstance(self.step, ColumnTransformer)

    def _learn_features(self, X: pd.DataFrame, weights: np.ndarray) -> None:
        self.features_, _ = learn_features(
            X, weights, "median", unseen_is_missing=self._reads_categories, empty_is_value=False
        )
        if self._reads_categories:
            # Constant columns stay, since the step's parameters may name columns by position.
            varying = {feature.name: feature for feature in self.features_}
            self.features_ = tuple(varying.get(name) or _constant(X[name]) for name in X)

    def _input(self, X: pd.DataFrame) -> pd.DataFrame | np.ndarray:
        matrix = encode(X, self.features_)
        if not self._reads_categories:
            return one_hot(matrix, self.features_)
        columns = zip(self.features_, matrix.T, strict=True)
        return pd.DataFrame(
            {feature.name: _decoded(values, feature) for feature, values in columns}
        )

    def _by_feature(self, numbers: np.ndarray) -> list[np.ndarray]:
        """Split an array over the step's input columns into a part for each feature."""
        widths = [
            len(feature.categories) if feature.categories and not self._reads_categories else 1
            for feature in self.features_
        ]
        return np.split(numbers, np.cumsum(widths)[:-1], axis=-1)

    def _fit(self, fit: Callable[[Any, np.ndarray], Any], y: pd.Series) -> Any:
        """Call `fit(step, target)` with the labels or, if the step refuses those, with numbers."""
        target = np.asarray(y)
        try:
            self.step_ = clone(self.step, safe=False)
            if self.task == "regression" and getattr(self.step_, "target_type", None) == "auto":
                # A target encoder would take whole numbers for classes.
                self.step_.target_type = "continuous"
            try:
                return fit(self.step_, target)
            except _REFUSALS:
                if self.task == "regression":
                    raise
                return fit(*self._with_numbered_classes(target))
        except _REFUSALS as error:
            cause = " ".join(str(error).split()).rstrip(".")
            raise InputError(
                f"{type(self.step).__name__} can't be fitted on these rows ({cause}); "
                "change its parameters, or remove the step."
            ) from error

    def _with_numbered_classes(self, labels: np.ndarray) -> tuple[Any, np.ndarray]:
        """A new step and its target, in which a class is its position in `numbered_classes_`."""
        self.step_ = step = clone(self.step, safe=False)
        self.numbered_classes_, codes = np.unique(labels, return_inverse=True)
        code_of = {label(name): code for code, name in enumerate(self.numbered_classes_)}
        strategy = getattr(step, "sampling_strategy", None)
        if isinstance(strategy, dict):
            step.sampling_strategy = {code_of.get(label(k), k): n for k, n in strategy.items()}
        elif isinstance(strategy, list):
            step.sampling_strategy = [code_of.get(label(name), name) for name in strategy]
        if is_regressor(step) and len(code_of) > 2:
            # Codes would put the classes in an order. This is PLS discriminant analysis.
            return step, np.eye(len(code_of))[codes]
        return step, codes

    def _weight_arguments(self, rows: TrainingRows) -> dict[str, np.ndarray]:
        if rows.weights is None or not has_fit_parameter(self.step, "sample_weight"):
            return {}
        return {"sample_weight": rows.weights}


class Transformer(ForeignStep):
    """A step with `transform`. An encoder of categories gets only those; numbers pass by it."""

    keeps_units = False

    def fitted_on(self, rows: TrainingRows) -> TrainingRows:
        numeric = [name for name in rows.X if holds_numbers(name, rows.X[name])]
        is_encoder = self._input_tags.categorical and len(numeric) < rows.X.shape[1]
        self.passed_by_ = numeric if is_encoder else []
        self._learn_features(rows.X.drop(columns=self.passed_by_), row_weights(rows))
        table, weights = self._input(rows.X), self._weight_arguments(rows)

        def fit_transform(step: Any, target: np.ndarray) -> Any:
            # Not `fit` and then `transform`: a target encoder cross-fits its own training rows.
            if hasattr(step, "fit_transform"):
                return step.fit_transform(table, target, **weights)
            return step.fit(table, target, **weights).transform(table)

        return rows._replace(X=self._output_table(self._fit(fit_transform, rows.y), rows.X))

    def applied(self, X: pd.DataFrame) -> pd.DataFrame:
        return self._output_table(self.step_.transform(self._input(X)), X)

    def _output_table(self, output: Any, X: pd.DataFrame) -> pd.DataFrame:
        if isinstance(output, tuple):  # PLS and CCA also transform the target
            output = output[0]
        values = np.asarray(output.toarray() if sparse.issparse(output) else output, dtype=float)
        made = pd.DataFrame(values, X.index).add_prefix(type(self.step).__name__.lower())
        return pd.concat([X[self.passed_by_], made], axis="columns")


class Selector(ForeignStep):
    """A feature selector. A column of categories stays if any of its 0/1 columns does."""

    def fitted_on(self, rows: TrainingRows) -> TrainingRows:
        self._learn_features(rows.X, row_weights(rows))
        table, weights = self._input(rows.X), self._weight_arguments(rows)
        self._fit(lambda step, target: step.fit(table, target, **weights), rows.y)
        kept = zip(self.features_, self._by_feature(self.step_.get_support()), strict=True)
        self.columns_ = [feature.name for feature, support in kept if support.any()]
        return rows._replace(X=self.applied(rows.X))

    def applied(self, X: pd.DataFrame) -> pd.DataFrame:
        return with_columns(X, self.columns_)


class Sampler(ForeignStep):
    """A step with `fit_resample`. Kept rows are unchanged; new ones hold only possible values."""

    resamples = changes_rows = needs_classes = True

    def fitted_on(self, rows: TrainingRows) -> TrainingRows:
        self._learn_features(rows.X, row_weights(rows))
        table, labels = self._input(rows.X), np.asarray(rows.y)
        output, classes = self._fit(lambda step, target: step.fit_resample(table, target), rows.y)
        if hasattr(self, "numbered_classes_"):
            classes = self.numbered_classes_[classes]
        given, sampled = encode(rows.X, self.features_), self._as_matrix(output)
        sources = getattr(self.step_, "sample_indices_", None)
        if sources is None or len(sources) != len(classes):
            sources = _positions(_hashes(sampled, classes), _hashes(given, labels))
        new = sources < 0
        # A new row starts as a copy of one of its class, which settles its type and constants.
        first = dict(zip(labels[::-1].tolist(), reversed(range(len(labels))), strict=True))
        found = subset(rows, np.where(new, [first[name] for name in classes.tolist()], sources))
        X, y = found.X.reset_index(drop=True), found.y.reset_index(drop=True)
        for feature, seen, values in zip(self.features_, given.T, sampled[new].T, strict=True):
            cells = Feature(feature.name, feature.categories).encode(X[feature.name]).copy()
            cells[new] = _nearest_possible(values, seen)
            is_ordered = getattr(X[feature.name].dtype, "ordered", False)
            X[feature.name] = _decoded(cells, feature, ordered=is_ordered)
        weights = found.weights
        if weights is not None:
            means = pd.Series(rows.weights).groupby(labels).mean()
            weights = np.where(new, means[classes], weights)
        return TrainingRows(X, y, weights)

    def _as_matrix(self, output: Any) -> np.ndarray:
        """Rows by features. Of a category's 0/1 columns, the highest wins."""
        if self._reads_categories:
            names = [feature.name for feature in self.features_]
            return encode(pd.DataFrame(output, columns=names), self.features_)
        parts = zip(self.features_, self._by_feature(np.asarray(output)), strict=True)
        columns = [part.argmax(axis=1) if f.nominal else part[:, 0] for f, part in parts]
        return np.column_stack(columns).astype(float)


def _constant(column: pd.Series) -> Feature:
    """The feature for a column that holds one value at most."""
    name, known = str(column.name), column.dropna()
    if holds_numbers(name, column):
        return Feature(name, fill=float(known.iloc[0]) if len(known) else 0.0)
    category = label(known.iloc[0]) if len(known) else "empty"
    return Feature(name, (category,), category, unseen_is_missing=True)


def _decoded(values: np.ndarray, feature: Feature, *, ordered: bool = False) -> Any:
    if feature.categories is None:
        return values
    codes = np.nan_to_num(values, nan=-1).astype(int)
    return pd.Categorical.from_codes(codes, feature.categories, ordered)


def _nearest_possible(values: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """In a column of whole numbers or of few values, move each value to the nearest `seen` one.

    Otherwise a method would cut between those values, and learn rules that no real row meets.
    """
    distinct = np.unique(seen)
    is_discrete = 2 * len(distinct) <= len(seen) or (distinct == distinct.round()).all()
    if not is_discrete:
        return values
    return distinct[np.searchsorted((distinct[:-1] + distinct[1:]) / 2, values)]


def _hashes(numbers: np.ndarray, classes: np.ndarray) -> pd.Series:
    return pd.util.hash_pandas_object(pd.DataFrame(numbers).assign(y=classes), index=False)


def _positions(sampled: pd.Series, given: pd.Series) -> np.ndarray:
    """Where each sampled row stood before, or -1 for a new one. Equal rows are taken in turn."""

    def keys(hashes: pd.Series) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([hashes, hashes.groupby(hashes).cumcount()])

    return keys(given).get_indexer(keys(sampled))
