"""One entry of a config's `methods`, checked: its label, its code and its parameters."""

import copy
import hashlib
import inspect
import itertools
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Protocol

from pydantic_core import to_jsonable_python

from rulekit.data import Dataset
from rulekit.errors import InputError
from rulekit.evaluation.uncertainty import SetRule
from rulekit.experiment.config.file import ConfigFile, copy_name
from rulekit.experiment.config.keys import MethodSpec
from rulekit.experiment.jobs.source_code import (
    UserCode,
    UserFunction,
    contents,
    digest,
    file_and_name,
    find_code,
    module_fingerprint,
    package_fingerprint,
)
from rulekit.methods.base import Sweepable, TableEstimator, is_unchanged
from rulekit.methods.parameters import converted
from rulekit.methods.prepared import Prepared
from rulekit.methods.probabilities import has_bounds, has_users_sets
from rulekit.methods.steps.base import shared_out, short_name
from rulekit.methods.steps.stepped import method_behind
from rulekit.methods.steps.table import find_step, make_with_steps
from rulekit.methods.table import canonical_name, class_in, find_class

MAX_CANDIDATES = 10_000
# Where a method's sets of classes come from: a rule, a user's `predict_sets`, or the prediction.
SetSource = SetRule | Literal["predict_sets", "prediction"]


class SavedModel(Protocol):
    """An estimator that answers from a model file. `content` is that file's."""

    content: bytes

    def check(self, dataset: Dataset) -> str | None:
        """Refuse a data set on which it can't be tested. Returns any doubt about its scores."""


ModelReader = Callable[[Path], SavedModel]


@dataclass(frozen=True)
class ConfiguredMethod:
    """All that it takes to build the estimator, as plain data that can be sent to any worker.

    `user_code` and each of `step_code` are None for a class that is installed. With
    `gets_positions`, categories are replaced by their positions before the method sees them.
    """

    label: str
    spec: MethodSpec
    task: str
    user_code: UserCode | None = None
    code_fingerprint: str = ""
    saved_model: SavedModel | None = None
    size: UserFunction | None = None
    step_code: tuple[UserCode | None, ...] = ()
    gets_positions: bool = False
    sets: SetSource | None = None

    @property
    def swept(self) -> str | None:
        """The first swept parameter, if any."""
        return next(iter(self.spec.sweep), None)

    @property
    def settings(self) -> list[dict[str, Any]]:
        """Each combination of the swept values, which is a job on every split. At least {}."""
        return _combinations(self.spec.sweep)

    @property
    def candidates(self) -> list[dict[str, Any]]:
        """Each combination of the values that tuning picks from. At least {}."""
        return _combinations(self.spec.tune)

    def estimator_class(self) -> type:
        if self.saved_model:
            return type(self.saved_model)
        if not self.user_code:
            return find_class(self.spec.method, self.task)
        return class_in(contents(self.user_code), file_and_name(self.spec.method)[1])

    def step_classes(self) -> list[type]:
        def found(reference: str, code: UserCode | None) -> type:
            name = file_and_name(reference)[1]
            if code and name not in contents(code):
                raise InputError(f"{code.main}.py has no class {name!r}; add it.")
            return contents(code)[name] if code else find_step(reference)

        return list(map(found, self.steps, self.step_code))

    @property
    def steps(self) -> list[str]:
        return [entry.step for entry in self.spec.steps]

    @property
    def user_code_hash(self) -> str | None:
        """A hash of the user's files that it runs or reads, or None if there are none."""
        if self.saved_model:
            return _content_hash(self.saved_model)[:12]
        files = (self.user_code, *self.step_code, self.size.code if self.size else None)
        hashes = [code.files_hash for code in files if code]
        return digest(hashes)[:12] if hashes else None

    def build(self, varied: Mapping[str, Any], seed: int) -> Any:
        """An unfitted estimator, with these values for the swept and tuned parameters."""
        if self.saved_model:
            return copy.copy(self.saved_model)
        return make_with_steps(
            self.estimator_class(),
            list(zip(self.steps, self.step_classes(), strict=True)),
            self.task,
            {**self.spec.params, **varied},
            seed=seed,
            prepare=self.spec.prepare,
        )

    def parameters(self, seed: int) -> dict[str, Any]:
        """Those that are neither swept nor tuned, defaults included, for the manifest."""
        built = self.build(self.settings[0] | self.candidates[0], seed)
        params = _params_of(method_behind(built))
        for step_name, step in built.steps if self.steps else ():
            prefix = short_name(step_name)
            params |= {f"{prefix}.{name}": value for name, value in _params_of(step).items()}
        varied = {name.replace("__", ".", 1) for name in (*self.spec.tune, *self.spec.sweep)}
        fixed = {name: value for name, value in params.items() if name not in varied}
        return to_jsonable_python(
            fixed, fallback=lambda value: type(value).__name__, inf_nan_mode="strings"
        )

    def example(self) -> Any:
        """An unfitted estimator, to ask what it can do."""
        return self.build(self.settings[0] | self.candidates[0], 0)

    def sweeps_in_one_fit(self) -> bool:
        """Whether one fit can answer for every value of the sweep."""
        if len(self.spec.sweep) != 1 or self.spec.tune:
            return False
        estimator = self.example()
        return (
            isinstance(estimator, Sweepable)
            and self.swept in estimator.sweep_parameters
            and is_unchanged(estimator, "fit", "answer", "predict", "predict_proba")
        )

    def key(self, setting: Mapping[str, Any]) -> str:
        """A hash of all that decides what this method computes, and so not of its label."""
        classes = [*self.step_classes(), self.estimator_class()]
        given = shared_out({**self.spec.params, **setting}, self.steps)
        params = list(map(_without_defaults, classes, given))
        names = [kind.__name__ for kind in classes]
        tune = list(self.spec.tune.items())
        code = (self.code_fingerprint, self.size and self.size.fingerprint)
        return digest(code, names, self.task, params, tune, self.spec.prepare, self.sets)


def _params_of(part: Any) -> dict[str, Any]:
    """Those of a method or step, or of the class from elsewhere that it wraps."""
    inner = part.estimator if isinstance(part, Prepared) else getattr(part, "step", part)
    return inner.get_params(deep=False) if hasattr(inner, "get_params") else {}


def _without_defaults(kind: type, params: Mapping[str, Any]) -> dict[str, Any]:
    """Only the parameters that differ from the class's defaults."""
    declared = inspect.signature(kind).parameters if params else {}

    def is_default(name: str, value: Any) -> bool:
        if name not in declared:
            return False
        default = declared[name].default
        if issubclass(kind, TableEstimator):
            with suppress(InputError):  # a user's class may have no valid default
                value, default = converted(kind, name, value), converted(kind, name, default)
        # The type counts too: to scikit-learn, `max_features=1` is not `max_features=1.0`.
        return type(value) is type(default) and repr(value) == repr(default)

    return {name: value for name, value in params.items() if not is_default(name, value)}


def _combinations(grid: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def read_methods(file: ConfigFile, read_model: ModelReader | None = None) -> list[ConfiguredMethod]:
    """The config's methods. Any fault in one is raised with its line."""
    methods: dict[str, ConfiguredMethod] = {}
    for place, spec in enumerate(file.config.methods):
        if spec.is_model_file:
            assert read_model
            with file.at("methods", place, "method"):
                method = _of_model_file(file, spec, read_model(file.path_of(spec.method)))
        else:
            method = _checked(file, place, spec)
        if method.label.casefold() in (*methods, "dataset"):
            problem = f"the name {method.label!r} is taken; give this method a `name` of its own."
            raise file.error(("methods", place), problem)
        methods[method.label.casefold()] = method
    return list(methods.values())


def _of_model_file(file: ConfigFile, spec: MethodSpec, model: SavedModel) -> ConfiguredMethod:
    label = spec.name or Path(copy_name(spec.method)).stem
    # The file may name any of rulekit's methods.
    fingerprint = digest(_content_hash(model), package_fingerprint())
    method = ConfiguredMethod(
        label, spec, file.config.task, code_fingerprint=fingerprint, saved_model=model
    )
    if file.config.has_sets:
        method = replace(method, sets=_set_source(method, file.config.sets))
    return method


def _content_hash(model: SavedModel) -> str:
    """A hash of the model file that stays the same if git changes its line ends."""
    return hashlib.sha256(model.content.replace(b"\r\n", b"\n")).hexdigest()


def _checked(file: ConfigFile, place: int, spec: MethodSpec) -> ConfiguredMethod:
    """The method with its code read, after building it once with each combination of values."""
    with file.at("methods", place, "method"):
        reference = canonical_name(spec.method)
        if reference.endswith(".py"):
            raise InputError(f"name the class in the file too, as in {reference}:MyClassifier.")
        names = (file_and_name(part)[1] for part in (reference, *(s.step for s in spec.steps)))
        spec = spec.flattened().model_copy(update={"method": reference})
        code = find_code(reference, file.path_of)
        method = ConfiguredMethod(spec.name or "+".join(names), spec, file.config.task, code)
        estimator_class = method.estimator_class()
    with file.at("methods", place, "steps"):
        codes = tuple(find_code(step, file.path_of) for step in method.steps)
        method = replace(method, step_code=codes)
        step_classes = method.step_classes()
    if math.prod(map(len, spec.tune.values())) > MAX_CANDIDATES:
        problem = f"more than {MAX_CANDIDATES:,} combinations; list fewer values."
        raise file.error(("methods", place, "tune"), problem)
    with file.at("methods", place):
        for setting, candidate in itertools.product(method.settings, method.candidates):
            method.build(setting | candidate, 0)
    with file.at("methods", place, "size"):
        size = UserFunction.read(spec.size, file.path_of, "estimator") if spec.size else None
    fingerprint = _fingerprint(estimator_class, method.user_code)
    if step_classes:
        fingerprint = digest(fingerprint, list(map(_fingerprint, step_classes, codes)))
    if file.config.has_sets:
        with file.at("methods", place):
            method = replace(method, sets=_set_source(method, file.config.sets))
    return replace(
        method,
        spec=_in_declared_types(spec, estimator_class),
        code_fingerprint=fingerprint,
        size=size,
        gets_positions=spec.gets_positions(file.config.categories),
    )


def _set_source(method: ConfiguredMethod, default: SetRule | None) -> SetSource:
    example, rule = method.example(), method.spec.sets or default
    if method.spec.sets is None and has_users_sets(example):
        return "predict_sets"
    grid = itertools.product(method.settings, method.candidates)
    estimators = (method.build(setting | candidate, 0) for setting, candidate in grid)
    if rule == "dominance" and not all(map(has_bounds, estimators)):
        raise InputError(
            f"{method.label} has no bounds, which `sets: dominance` needs; give this method "
            "`sets: utility` or a level."
        )
    return rule if rule and hasattr(example, "predict_proba") else "prediction"


def _in_declared_types(spec: MethodSpec, estimator_class: type) -> MethodSpec:
    """With each value in its parameter's type, so that `k: 10` and `k: 10.0` are one job."""
    if not issubclass(estimator_class, TableEstimator):
        return spec

    def typed(key: str, value: Any) -> Any:
        is_declared = key in inspect.signature(estimator_class).parameters
        return converted(estimator_class, key, value) if is_declared else value

    def typed_grid(grid: dict[str, list[Any]]) -> dict[str, list[Any]]:
        return {key: [typed(key, value) for value in values] for key, values in grid.items()}

    params = {key: typed(key, value) for key, value in spec.params.items()}
    update = {"params": params, "tune": typed_grid(spec.tune), "sweep": typed_grid(spec.sweep)}
    return spec.model_copy(update=update)


def _fingerprint(estimator_class: type, user_code: UserCode | None) -> str:
    """A hash of the code of the class and of its parents."""
    modules = {parent.__module__ for parent in estimator_class.__mro__}
    users = user_code.modules if user_code else {}
    others = (name for name in modules if name not in users and not name.startswith("_rulekit"))
    return digest(sorted(set(map(module_fingerprint, others))), user_code and user_code.fingerprint)
