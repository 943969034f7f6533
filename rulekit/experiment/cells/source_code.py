"""A method's source code: hashed for the store's keys, and carried to workers if it is a user's."""

import ast
import hashlib
import importlib.abc
import importlib.util
import json
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib.machinery import ModuleSpec
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

_LIBRARIES = ("numpy", "scipy", "sklearn", "pandas")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def modules_under(root: Path, start: str, within: str = "") -> dict[str, tuple[str, bytes]]:
    """`start` and all that it imports from below `root`, by name: relative path and source.

    With `within`, only that package's modules count; without, all but rulekit's own.
    """
    found: dict[str, tuple[str, bytes]] = {}
    waiting = [start]
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in found or (top != within if within else top == "rulekit"):
            continue
        stem = name.replace(".", "/")
        file = next((f for f in (f"{stem}/__init__.py", f"{stem}.py") if (root / f).is_file()), "")
        if file:
            found[name] = file, (root / file).read_bytes()
            waiting += _imports(found[name][1], ".".join(PurePath(file).parent.parts))
    return found


@lru_cache(maxsize=1024)
def _imports(source: bytes, package: str) -> tuple[str, ...]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # reported when the module is run
        return ()
    return tuple(name for node in ast.walk(tree) for name in _imported_by(node, package))


def _imported_by(node: ast.AST, package: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.level <= len(package and package.split(".")):
        module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        yield module
        yield from (f"{module}.{alias.name}" for alias in node.names)


def module_fingerprint(name: str) -> str:
    """Changes whenever an imported module's behaviour may have."""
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
    return _hashed(modules_under(root, name, within=top))


def libraries_fingerprint() -> list[str]:
    return [module_fingerprint(name) for name in _LIBRARIES]


def package_fingerprint() -> str:
    root = Path(__file__).parent.parent
    files = {file.relative_to(root).as_posix(): file for file in root.rglob("*.py")}
    return _hashed({name: (name, file.read_bytes()) for name, file in files.items()})


def _hashed(modules: dict[str, tuple[str, bytes]]) -> str:
    return digest({name: hashlib.sha256(code).hexdigest() for name, (_, code) in modules.items()})


@dataclass(frozen=True)
class UserCode(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """A user's file, and those beside it that it imports, as they were when the run began."""

    folder: str
    main: str
    modules: dict[str, tuple[str, bytes]]

    @classmethod
    def read(cls, file: Path) -> "UserCode":
        return cls(str(file.parent.resolve()), file.stem, modules_under(file.parent, file.stem))

    @property
    def fingerprint(self) -> str:
        return _hashed(self.modules)

    def load(self) -> ModuleType:
        # A name of its own, since the file may be called random.py or test.py.
        alias = f"_rulekit_user_{self.fingerprint[:16]}"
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
