"""Source code, as a run handles it.

A method's code is hashed for the store's keys, so that an edit recomputes its jobs. A user's files
are also read once and carried to the workers, which may share no disk with this machine.
"""

import ast
import hashlib
import importlib.abc
import importlib.util
import inspect
import json
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib.machinery import ModuleSpec
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

import rulekit
from rulekit.errors import InputError, suggest

_LIBRARIES = ("numpy", "scipy", "sklearn", "pandas")
# Modules that are left out of the keys, since they decide no score:
# - `data` and `experiment.config`: a key holds the data and settings, however they were read;
# - `errors` and `presentation` only make messages;
# - `rulekit/__init__.py` imports the whole package, lazily.
_OUTSIDE_KEYS = re.compile(
    r"rulekit(\.(data(?!\.values|\.weights)|experiment\.config|errors|presentation)(\..*)?)?"
)

# By a module's name, its relative path and its source.
Modules = dict[str, tuple[str, bytes]]


# Fingerprints.


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def modules_under(root: Path, start: str, includes: Callable[[str], object]) -> Modules:
    """The module `start` and all that it imports from below `root`, even inside functions.

    A module whose name `includes` rejects is left out, and its imports are not followed.
    """
    found: Modules = {}
    waiting, tried = [start], set()
    while waiting:
        if (name := waiting.pop()) in tried or not includes(name):
            continue
        tried.add(name)
        stem = name.replace(".", "/")
        for file in (f"{stem}/__init__.py", f"{stem}.py"):
            if os.path.isfile(f"{root}/{file}"):  # noqa: PTH113 (most names are of no file)
                source = (root / file).read_bytes()
                found[name] = file, source
                waiting += _imports(source, package=file.rpartition("/")[0].replace("/", "."))
                break
    return found


@lru_cache(maxsize=1024)
def _imports(source: bytes, package: str) -> tuple[str, ...]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # reported when the module is run
        return ()
    return tuple(name for node in _statements(tree) for name in _imported_by(node, package))


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """The statements at any depth. `ast.walk` is slower, since it visits expressions too."""
    for block in ("body", "orelse", "finalbody", "handlers", "cases"):
        for statement in getattr(node, block, ()):
            yield statement
            yield from _statements(statement)


def _imported_by(node: ast.AST, package: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        depth = len(package.split(".")) if package else 0
        if node.level > depth:  # a relative import from above the root
            return
        module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        yield module
        yield from (f"{module}.{alias.name}" for alias in node.names)


def module_fingerprint(name: str) -> str:
    """The version of an installed library, or else a hash of the module and its imports."""
    top = name.partition(".")[0]
    version = str(getattr(sys.modules.get(top), "__version__", ""))
    location = getattr(sys.modules.get(top), "__file__", None)
    if not location:
        return version
    file = Path(location)
    root = file.parent.parent if file.name == "__init__.py" else file.parent
    installed = root in {Path(sysconfig.get_path(key)) for key in ("purelib", "stdlib")}
    if top in _LIBRARIES or (installed and version and top != "rulekit"):
        return version
    return _hashed(deciding_modules(root, name))


def deciding_modules(root: Path, start: str) -> Modules:
    """`start`, and those of its package's modules that can change what it computes."""
    package = start.partition(".")[0]

    def decides_scores(name: str) -> bool:
        return name.partition(".")[0] == package and not _OUTSIDE_KEYS.fullmatch(name)

    return modules_under(root, start, decides_scores)


def _is_rulekit(module: str) -> bool:
    return module.partition(".")[0] == "rulekit"


def libraries_fingerprint() -> list[str]:
    return [module_fingerprint(name) for name in _LIBRARIES]


def package_fingerprint() -> str:
    """Changes with any module of rulekit."""
    root = Path(rulekit.__file__).parent
    files = {file.relative_to(root).as_posix(): file for file in root.rglob("*.py")}
    return _hashed({name: (name, file.read_bytes()) for name, file in files.items()})


def _hashed(modules: Modules) -> str:
    return digest({name: hashlib.sha256(code).hexdigest() for name, (_, code) in modules.items()})


# Users' files, which a config names as FILE.py:NAME.


@dataclass(frozen=True)
class UserCode(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """A user's file, and those beside it that it imports, as they were when the run began."""

    folder: str
    main: str
    modules: Modules

    @classmethod
    def read(cls, file: Path) -> "UserCode":
        modules = modules_under(file.parent, file.stem, lambda name: not _is_rulekit(name))
        return cls(str(file.parent.resolve()), file.stem, modules)

    @property
    def files_hash(self) -> str:
        """A hash of the user's files alone."""
        return _hashed(self.modules)

    @property
    def fingerprint(self) -> str:
        """A hash of the files and, if they import rulekit, of all of it, which they can reach."""
        names = (name for _, source in self.modules.values() for name in _imports(source, ""))
        return digest(_hashed(self.modules), any(map(_is_rulekit, names)) and package_fingerprint())

    def load(self) -> ModuleType:
        # Under another name, since the file may be called random.py or test.py.
        alias = f"_rulekit_user_{_hashed(self.modules)[:16]}"
        if self not in sys.meta_path[:1]:
            self._take_over_imports()
        if alias not in sys.modules:
            module = sys.modules[alias] = importlib.util.module_from_spec(ModuleSpec(alias, self))
            try:
                self._run(self.main, module)
            except BaseException:
                del sys.modules[alias]
                raise
        return sys.modules[alias]

    def _take_over_imports(self) -> None:
        """Forget what other, or older, user code imported under the same names."""
        sys.meta_path[:] = [self, *(f for f in sys.meta_path if not isinstance(f, UserCode))]
        for name, module in list(sys.modules.items()):
            if isinstance(vars(module).get("__loader__") if module else None, UserCode):
                del sys.modules[name]

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        is_package = any(name.startswith(f"{fullname}.") for name in self.modules)
        if fullname in sys.stdlib_module_names or not (is_package or fullname in self.modules):
            return None
        return ModuleSpec(fullname, self, is_package=is_package)

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ in self.modules:
            self._run(module.__name__, module)

    def _run(self, name: str, module: ModuleType) -> None:
        file, source = self.modules[name]
        module.__file__ = str(Path(self.folder, file))
        exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))


def file_and_name(reference: str) -> tuple[str, str]:
    """Both `mine.py:Mine` and `mine.Mine` give mine.py and Mine."""
    module, _, name = reference.rpartition(":" if ":" in reference else ".")
    return module if module.endswith(".py") else f"{module.replace('.', '/')}.py", name


def find_code(reference: str, path_of: Callable[[str], Path]) -> UserCode | None:
    """The user's file that the reference names, or None if it may name something installed."""
    file = path_of(file_and_name(reference)[0])
    if file.is_file() and not reference.startswith("rulekit."):
        if "." in file.stem or file.stem == "rulekit":
            raise InputError(f"Python can't import a file named {file.name}; rename it.")
        return UserCode.read(file)
    if ".py:" in reference:
        beside = [other.name for other in file.parent.glob("*.py")]
        raise InputError(f"no file {file}; {suggest(file.name, beside) if beside else 'add it.'}")
    return None


def contents(code: UserCode) -> dict[str, Any]:
    """The names that the user's file defines."""
    try:
        return vars(code.load())
    except (Exception, SystemExit) as error:
        raise InputError(f"{code.main}.py fails: {cause_of(error)}") from None


@dataclass(frozen=True)
class UserFunction:
    """A function in a user's file. It holds the source, so that any worker can call it."""

    code: UserCode
    name: str

    @classmethod
    def read(cls, reference: str, path_of: Callable[[str], Path], arguments: str) -> "UserFunction":
        """`arguments` are those that it will be called with, such as "actual, predicted"."""
        if not (code := find_code(reference, path_of)):
            raise InputError(f"{reference!r} names no function; write FILE.py:FUNCTION.")
        name = file_and_name(reference)[1]
        functions = [key for key, value in contents(code).items() if callable(value)]
        if name not in functions:
            remedy = suggest(name, functions) if functions else "add it."
            raise InputError(f"{code.main}.py has no function {name!r}; {remedy}")
        found = cls(code, name)
        try:
            inspect.signature(found.load()).bind_partial(*arguments.split(","))
        except TypeError:
            raise InputError(f"{name} has too few parameters; write {name}({arguments}).") from None
        return found

    def load(self) -> Callable[..., Any]:
        return contents(self.code)[self.name]

    @property
    def fingerprint(self) -> str:
        return f"{self.code.fingerprint}:{self.name}"


# Errors, as one line that is the same on every run.


_VARYING = [
    (re.compile(r"(?<![\w.:/])(?:[A-Za-z]:\\|/)(?:[^\s/\\'\"]+[/\\])+"), ""),  # folders
    (re.compile(r"\b0x[0-9a-fA-F]{6,}"), "0x..."),
    (re.compile(r"(?i)\b(pid|process(?: id)?)[ =:]+\d+"), r"\1 ..."),
    (re.compile(r"\b(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d(?:\.\d+)?"), "..."),
]


def cause_of(error: BaseException) -> str:
    """The error's words and, if it passed through a user's file, its last line there."""
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    words = _without_varying_parts(f"{kind}{error}".removesuffix(": "))
    notes = "".join(f" {_without_varying_parts(note)}" for note in getattr(error, "__notes__", ()))
    places = [
        f" ({PurePath(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if isinstance(frame.f_globals.get("__loader__"), UserCode)
    ]
    return words + (places[-1] if places else "") + notes


def _without_varying_parts(text: str) -> str:
    words = " ".join(text.split())
    for pattern, replacement in _VARYING:
        words = pattern.sub(replacement, words)
    return words[:300]
