"""A method as one experiment enters it: its label, its code and its parameters."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rulekit.errors import InputError, suggest
from rulekit.experiment.cells.causes import cause_of
from rulekit.experiment.cells.source_code import UserCode, digest, module_fingerprint
from rulekit.experiment.config.file import ConfigFile
from rulekit.experiment.config.keys import MethodSpec
from rulekit.methods.base import Sweepable, TableEstimator
from rulekit.methods.parameters import converted
from rulekit.methods.table import canonical_name, class_in, configure, find_class, seeded

MAX_CANDIDATES = 10_000


@dataclass(frozen=True)
class Entrant:
    """Plain data, so that any worker can build the estimator without a shared disk."""

    label: str
    spec: MethodSpec
    task: str
    user_code: UserCode | None = None
    code_fingerprint: str = ""

    @property
    def swept(self) -> str | None:
        return next(iter(self.spec.sweep), None)

    @property
    def settings(self) -> list[dict[str, Any]]:
        """The parameters that tell this entrant's cells on one split apart."""
        return _combinations(self.spec.sweep)

    @property
    def candidates(self) -> list[dict[str, Any]]:
        return _combinations(self.spec.tune)

    def estimator_class(self) -> type:
        if not self.user_code:
            return find_class(self.spec.method, self.task)
        try:
            module = self.user_code.load()
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.user_code.main}.py fails: {cause_of(error)}") from None
        return class_in(vars(module), _file_and_class(self.spec.method)[1])

    def build(self, extra: Mapping[str, Any], seed: int) -> Any:
        params = {**self.spec.params, **extra}
        estimator = configure(self.estimator_class(), self.task, params, prepare=self.spec.prepare)
        return seeded(estimator, seed)

    def example(self) -> Any:
        """An unfitted estimator, to ask what it can do."""
        return self.build(self.settings[0] | self.candidates[0], 0)

    def sweeps_in_one_fit(self) -> bool:
        estimator = self.example()
        able = isinstance(estimator, Sweepable) and self.swept in estimator.sweep_parameters
        return able and not self.spec.tune

    def key(self, setting: Mapping[str, Any]) -> str:
        """All that decides what this entrant computes. Its label does not."""
        name = self.estimator_class().__name__
        params = {**self.spec.params, **setting}
        tune = list(self.spec.tune.items())
        return digest(self.code_fingerprint, name, self.task, params, tune, self.spec.prepare)


def _combinations(grid: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]


def read_entrants(file: ConfigFile) -> list[Entrant]:
    entrants: dict[str, Entrant] = {}
    for place, spec in enumerate(file.config.methods):
        entrant = _checked(file, place, spec)
        if entrant.label.casefold() in (*entrants, "dataset"):
            problem = f"the name {entrant.label!r} is taken; give this method a `name` of its own."
            raise file.error(("methods", place), problem)
        entrants[entrant.label.casefold()] = entrant
    return list(entrants.values())


def _checked(file: ConfigFile, place: int, spec: MethodSpec) -> Entrant:
    with file.at("methods", place, "method"):
        method = canonical_name(spec.method)
        label = spec.name or _file_and_class(method)[1]
        spec = spec.model_copy(update={"method": method})
        entrant = Entrant(label, spec, file.config.task, _user_code(method, file.folder))
        estimator_class = entrant.estimator_class()
    if math.prod(map(len, spec.tune.values())) > MAX_CANDIDATES:
        problem = f"more than {MAX_CANDIDATES:,} combinations; list fewer values."
        raise file.error(("methods", place, "tune"), problem)
    with file.at("methods", place):
        for setting, candidate in itertools.product(entrant.settings, entrant.candidates):
            entrant.build(setting | candidate, 0)
    fingerprint = _fingerprint(estimator_class, entrant.user_code)
    return replace(entrant, spec=_in_own_types(spec, estimator_class), code_fingerprint=fingerprint)


def _file_and_class(method: str) -> tuple[str, str]:
    """Both `mine.py:Mine` and `mine.Mine` give mine.py and Mine."""
    module, _, name = method.rpartition(":" if ":" in method else ".")
    return module if module.endswith(".py") else f"{module.replace('.', '/')}.py", name


def _user_code(method: str, folder: Path) -> UserCode | None:
    if method.endswith(".py"):
        raise InputError(f"name the class in the file too, as in {method}:MyClassifier.")
    file = folder / _file_and_class(method)[0]
    if file.is_file() and not method.startswith("rulekit."):
        if "." in file.stem or file.stem == "rulekit":
            raise InputError(f"Python can't import a file named {file.name}; rename it.")
        return UserCode.read(file)
    if ".py:" in method:
        beside = [other.name for other in file.parent.glob("*.py")]
        raise InputError(f"no file {file}; {suggest(file.name, beside) if beside else 'add it.'}")
    return None


def _in_own_types(spec: MethodSpec, estimator_class: type) -> MethodSpec:
    """So that `k: 10` and `k: 10.0` are one cell, with one label."""
    if not issubclass(estimator_class, TableEstimator):
        return spec

    def grid(values: dict[str, list[Any]]) -> dict[str, list[Any]]:
        return {k: [converted(estimator_class, k, v) for v in vs] for k, vs in values.items()}

    params = {key: converted(estimator_class, key, value) for key, value in spec.params.items()}
    update = {"params": params, "tune": grid(spec.tune), "sweep": grid(spec.sweep)}
    return spec.model_copy(update=update)


def _fingerprint(estimator_class: type, user_code: UserCode | None) -> str:
    modules = {parent.__module__ for parent in estimator_class.__mro__}
    own = user_code.modules if user_code else {}
    others = (name for name in modules if name not in own and not name.startswith("_rulekit"))
    return digest(sorted(set(map(module_fingerprint, others))), user_code and user_code.fingerprint)
