"""From a method's name and a table to a model.

`Fitting` does the whole of `fit`. `saved_text` makes the same model file of an estimator that an
experiment has fitted.
"""

import shlex
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from pydantic import ValidationError
from pydantic_core import to_jsonable_python
from sklearn.base import clone

from rulekit.data import Dataset, DatasetSpec, Task
from rulekit.data.dataset import is_nominal
from rulekit.data.values import label
from rulekit.data.weights import are_counts
from rulekit.errors import InputError
from rulekit.evaluation.calibration import final_fit, held_out, held_out_fit, inner_fits
from rulekit.evaluation.decision import Decision, default_positive, rarer_class
from rulekit.evaluation.uncertainty import HeldOutFit
from rulekit.methods.base import is_unchanged
from rulekit.methods.extensions.scorecard.estimator import DEFAULT_SCALING
from rulekit.methods.extensions.scorecard.steering import likely_codes, steering_of
from rulekit.methods.prepared import fit_on, ignores_weights, rows_for
from rulekit.methods.probabilities import depends_on_density, needs_calibration
from rulekit.methods.saved.base import TrainingRows, distinct
from rulekit.methods.steps.base import short_name
from rulekit.methods.steps.foreign import ForeignStep
from rulekit.methods.steps.stepped import method_behind
from rulekit.methods.steps.table import find_step, make_with_steps
from rulekit.methods.table import METHODS, built_in_behind, canonical_name, find_class
from rulekit.model.arguments import TableSource, dataset_of, require_task, spec_of
from rulekit.model.card_source import inherited_decision, with_card_read
from rulekit.model.file import (
    FORMAT,
    FORMAT_VERSION,
    LABEL_READERS,
    LabelType,
    ModelFile,
    StepRecord,
    fitted_digest,
    source_digest,
    table_digest,
    trimmed,
)
from rulekit.model.fitted_model import FittedModel, no_threshold_for, warn_if_uncalibrated
from rulekit.model.profiling import profile_of
from rulekit.presentation.wording import listed
from rulekit.rules.features import with_positions

SEED = 0
# The parameters of `scorecard` that `fit` also takes as flags and keywords.
CARD_PARAMETERS = ("cuts", "require", "special", "empty_worst", "card", "refit", *DEFAULT_SCALING)
_WHERE_DATA_ARE = {"name", "dataset", "path", "optional"}
_LABEL_TYPES: dict[str, LabelType] = {"i": "integer", "u": "integer", "f": "float", "b": "boolean"}


class Fitting:
    """One call of `fit`, in two stages, so that the table's notes can be shown before the wait.

    Making it checks all that can be checked without the table, and then reads that. `fit` fits.
    """

    def __init__(
        self,
        data: TableSource,
        method: str,
        task: Task | None,
        params: Mapping[str, Any],
        decision: Decision,
        choices: Mapping[str, Any],
        steps: Sequence[Any] = (),
    ) -> None:
        self._method = _savable(method, params)
        for name in CARD_PARAMETERS:
            if name in params and self._method != "scorecard":
                raise InputError(f"{name} is for a scorecard, not for {self._method}; drop one.")
        decision = inherited_decision(decision, params.get("card"))
        params = with_card_read(params)
        is_scaled = any(params.get(name) is not None for name in DEFAULT_SCALING)
        if not task:
            task = "classification" if decision != Decision() or is_scaled else None
        if task is not None:
            require_task(task)
        self._steps, params = _named_steps(steps, params)
        trial = unfitted(self._method, task or "classification", params, self._steps)
        if reason := why_unsavable(trial):
            raise InputError(f"the model could not be saved, since {reason}.")
        self._spec, self._decision = spec_of(data, choices), decision
        meant = [word for word in self._spec.missing if word in ("lost", "do-not-care")]
        if meant and self._method in ("lem2", "mlem2") and "missing" not in params:
            raise InputError(
                "--missing names the text of an empty cell. For its meaning, give --set "
                f"missing={meant[0]} (`params` in Python); if cells do read {meant[0]!r}, keep "
                "both, or add --set missing=fill."
            )
        if self._spec.test or self._spec.train_rows:
            raise InputError(
                "`fit` learns from every row, so it takes no `test` or `train_rows`; give it the "
                "training rows alone, or use `compare`."
            )
        self.training = dataset_of(data, task, choices)
        if self.training.task not in METHODS[self._method].tasks:
            raise InputError(
                f"{self.training.source}: {self.training.y.name!r} holds many numbers, and "
                f"{self._method} can't do regression; choose another method, such as scorecard, "
                "or give --task classification."
            )
        self._estimator = unfitted(self._method, self.training.task, params, self._steps)
        # The target as the user's DataFrame has it, so that predictions get its type.
        columns = data.items() if isinstance(data, pd.DataFrame) else ()
        self._labels = next((c for name, c in columns if str(name) == self.training.y.name), None)

    @property
    def notes(self) -> list[str]:
        """What a user should know of the table."""
        params, X = method_behind(self._estimator).get_params(deep=False), self.training.X
        if self._method != "scorecard" or params["card"] is not None:
            return list(self.training.notes)
        steering, flags = steering_of(params, X), []
        for name, column in X.items():
            if is_nominal(column) or (name in steering and steering[name].special):
                continue
            if codes := ",".join(map(label, likely_codes(column.to_numpy()))):
                flags.append(f"--special {shlex.quote(f'{name}={codes}')}")
        if not flags:
            return list(self.training.notes)
        hint = f"Some numbers look like codes; if they are no amounts, give {listed(flags, 3)}."
        return [*self.training.notes, hint]

    def fit(self) -> FittedModel:
        estimator, name, training = self._estimator, self._method, self.training
        decision = _settled(self._decision, method_behind(estimator), name, training)
        if ignores_weights(estimator, training):
            warnings.warn(f"{name} can't take weights, and is fitted without them.", stacklevel=3)
        fit_on(estimator, training)
        # Even without a decision, so that `predict` can be given a cost or asked for sets later.
        fit = held_out_fit_for(estimator, training)
        file = _model_file(
            estimator, training, decision, labels=self._labels, spec=self._spec, fit=fit
        )
        if decision.threshold:
            warn_if_uncalibrated(file)
        # Through its text, so that the model in hand and the one loaded later are the same.
        file = ModelFile.model_validate_json(file.text())
        digests = {"table": table_digest(file, training), "fitted": fitted_digest(file)}
        return FittedModel.of(file.model_copy(update={"digests": digests}))


def _savable(method: str, params: Mapping[str, Any]) -> str:
    """The method's canonical name. Anything but a built-in method is refused."""
    if not isinstance(params, Mapping) or not all(isinstance(key, str) for key in params):
        raise InputError("give `params` as a dict from the parameters' names to their values.")
    if not isinstance(method, str):
        raise InputError("give the method's name from `rulekit methods`, and not an estimator.")
    name = canonical_name(method)
    # An import path is refused unseen, since importing it would run it.
    if "." in name:
        raise InputError(
            f"{name} can't be saved as plain data; choose a method from `rulekit methods`, "
            "or fit this estimator in Python."
        )
    return name


def _named_steps(steps: Any, params: Mapping[str, Any]) -> tuple[list[str], dict[str, Any]]:
    """The steps' names, and the method's parameters together with theirs, as "STEP.KEY".

    Each step is a name, or {"step": NAME, "params": {...}}.
    """
    names, joined = [], dict(params)
    for step in steps if isinstance(steps, list | tuple) else [steps]:
        entry: Any = {"step": step} if isinstance(step, str) else step
        if not (isinstance(entry, Mapping) and {"step"} <= entry.keys() <= {"step", "params"}):
            raise InputError('give a step by its name, or as {"step": NAME, "params": {...}}.')
        names.append(name := str(entry["step"]))
        joined |= {f"{short_name(name)}.{k}": v for k, v in entry.get("params", {}).items()}
    return names, joined


def unfitted(method: str, task: str, params: Mapping[str, Any], steps: Sequence[str]) -> Any:
    """The estimator of a built-in method after its steps, if any, ready to fit."""
    step_classes = [(name, find_step(name)) for name in steps]
    return make_with_steps(find_class(method, task), step_classes, task, params, seed=SEED)


def held_out_fit_for(estimator: Any, training: Dataset) -> HeldOutFit:
    """The calibration and the cutoffs for sets, from inner folds of the training rows.

    It is empty if the fitted estimator gives no probabilities, or the rows allow no inner folds.
    """
    if not hasattr(estimator, "predict_proba"):
        return HeldOutFit()
    calibrate = needs_calibration(estimator)

    def predict(fitted: Any, X: pd.DataFrame) -> list[Any]:
        return [fitted.predict_proba(X)]

    fits = inner_fits(
        training,
        lambda rows: fit_on(clone(estimator), rows),
        predict,
        SEED,
        learn_from_all=depends_on_density(estimator),
        cutoffs_only=not calibrate,
    )
    classes = list(map(label, estimator.classes_))
    final = [final_fit(training, estimator, predict)] if calibrate and fits else []
    return held_out_fit(
        held_out(fits, classes), calibrate=calibrate, final=held_out(final, classes)
    )


def why_unsavable(estimator: Any) -> str | None:
    """Why a model file, which is plain data, could not give this estimator's answers; else None."""
    method = method_behind(estimator)
    name = built_in_behind(method)
    steps = () if method is estimator else getattr(estimator, "steps", ())
    if name is None:
        return "only rulekit's methods and their subclasses are plain data"
    answering = ("answer", "predict", "predict_proba", *getattr(method, "prediction_hooks", ()))
    if not is_unchanged(method, *answering):
        return "its predictions need the code of your class"
    for step_name, step in steps:
        if not step.keeps_units:
            return f"{step_name} changes the columns' values; use that step in a run"
        if step.changes_rows and name == "scorecard":
            return (
                f"a card's risks would not hold after {step_name}, which picks the rows that "
                "they are counted on; use class_weight or a cost"
            )
    return None


def _settled(decision: Decision, estimator: Any, method: str, training: Dataset) -> Decision:
    """The decision with its positive class found.

    If the estimator has a `positive` parameter that is unset, this sets it too.
    """
    params = estimator.get_params(deep=False)
    sizes = dict(sorted(training.class_weights().items()))
    classes, weights = list(sizes), list(sizes.values())
    if decision.positive is None and params.get("positive") is not None:
        if decision.threshold or len(classes) == 2:
            decision = replace(decision, positive=label(params["positive"]))
    elif decision.positive is None and len(classes) == 2 and params.get("card") is None:
        # A model file that names no positive class means the rarer.
        positive = default_positive(classes, weights)
        if positive != rarer_class(classes, weights):
            decision = replace(decision, positive=positive)
    decision = decision.among(classes, weights)
    if decision.threshold and not hasattr(estimator, "predict_proba"):
        raise no_threshold_for(method)
    if len(sizes) == 2 and decision.positive is not None and params.get("positive", "") is None:
        estimator.set_params(positive=decision.positive)
    return decision


def _class_sizes(training: Dataset) -> dict[str, int]:
    sizes = training.y.value_counts().items() if is_nominal(training.y) else ()
    return {str(name): size for name, size in sorted(sizes) if size}


def saved_text(
    estimator: Any,
    training: Dataset,
    decision: Decision | None = None,
    positions: Mapping[str, tuple[str, ...]] | None = None,
    fit: HeldOutFit | None = None,
    source: Dataset | None = None,
) -> str | None:
    """The model file of a fitted estimator. If it can have none, a warning says why.

    `positions` has the categories of each column that the estimator was given as numbers.
    `source` is the data set that the training rows were drawn from.
    """
    try:
        if reason := why_unsavable(estimator):
            raise InputError(f"{reason}.")
        decision = decision or Decision()
        file = _model_file(estimator, training, decision, positions=positions, fit=fit)
        digests = {"table": table_digest(file, training)}
        if source is not None:
            digests["source"] = source_digest(file, source)
        return file.model_copy(update={"digests": digests}).text()
    except InputError as error:
        warnings.warn(f"its models are not kept: {error}", stacklevel=2)
        return None


def _params_of(estimator: Any) -> dict[str, Any]:
    params = estimator.get_params(deep=False)
    return to_jsonable_python(params, fallback=lambda value: type(value).__name__)


def _step_records(estimator: Any) -> list[StepRecord]:
    records = []
    for (name, step), kept in zip(estimator.steps, estimator.kept_, strict=True):
        inner = step.step if isinstance(step, ForeignStep) else step
        records.append(StepRecord(**kept | {"step": name, "params": _params_of(inner)}))
    return records


def _model_file(
    estimator: Any,
    training: Dataset,
    decision: Decision,
    labels: pd.Series | None = None,
    spec: DatasetSpec | None = None,
    positions: Mapping[str, tuple[str, ...]] | None = None,
    fit: HeldOutFit | None = None,
) -> ModelFile:
    """The file of a fitted estimator, trimmed and with its profile.

    `labels` is the target as the user's DataFrame has it, and `spec` says how the table was read.
    """
    positions, fit = positions or {}, fit or HeldOutFit()
    choices = None
    if spec is not None:
        choices = spec.model_dump(mode="json", exclude=_WHERE_DATA_ARE, exclude_defaults=True)
        if training.weights is not None and (training.weights != 1).any():
            choices["weights_are"] = "counts" if are_counts(training.weights) else "relative"
    roles = {"weights": training.weights_column, "groups": spec and spec.groups}
    classes = tuple(map(label, getattr(estimator, "classes_", ())))
    sizes, inner = _class_sizes(training), method_behind(estimator)
    method, is_built_in = str(built_in_behind(inner)), type(inner).__module__.startswith("rulekit.")
    learnt = rows_for(estimator, training)
    X = with_positions(learnt.X, positions)
    rows = TrainingRows(X, learnt.y, learnt.weights, learnt.row_numbers)
    try:
        file = ModelFile(
            format=FORMAT,
            format_version=FORMAT_VERSION,
            method=method,
            params=_params_of(inner),
            variant=None if is_built_in else type(inner).__name__,
            steps=() if inner is estimator else tuple(_step_records(estimator)),
            share_factors=getattr(estimator, "share_factors_", ()),
            task="classification" if classes else "regression",
            target=str(training.y.name),
            classes=classes,
            label_type=_label_type(classes, labels),
            training_rows=len(training.y),
            class_sizes=tuple(sizes.get(name, 0) for name in classes),
            decision=decision,
            calibration=fit.calibration,
            cutoffs=dict(fit.cutoffs),
            offered=tuple(training.X.columns),
            group_keys=training.group_keys,
            trained_with={role: column for role, column in roles.items() if column is not None},
            choices=choices,
            cautions=training.cautions,
            reading=training.reading,
            features=tuple(
                replace(f, positions=positions.get(f.name)) for f in estimator.features_
            ),
            body=estimator.saved_form(rows),
        )
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise InputError(
            f"{training.name}: {method} gives a model that can't be saved ({problem}); "
            "check the target, and rescale columns of huge numbers."
        ) from None
    file = trimmed(file, training.X)
    return file.model_copy(update={"profile": profile_of(FittedModel.of(file), training)})


def _label_type(classes: tuple[str, ...], labels: pd.Series | None) -> LabelType:
    """The type that the labels have in the user's DataFrame, or get from `pandas.read_csv`."""
    if labels is not None:
        known = labels.dropna().drop_duplicates().astype(object).infer_objects()
        candidates = [_LABEL_TYPES.get(known.dtype.kind, "text")]
    else:
        candidates = ["integer", "float", "boolean"]
    for candidate in candidates if classes else ():
        try:
            values = list(map(LABEL_READERS[candidate], classes))
        except ValueError:
            continue
        # 007 stays text, since 7 is not what was typed.
        typed = zip(values, classes, strict=True)
        if distinct(values) and all(c.lower() in (str(v).lower(), label(v)) for v, c in typed):
            return candidate
    return "text"
