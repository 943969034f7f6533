"""Who may import whom, as docs/adding-a-method.md lists it, and what is public."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

import rulekit

PACKAGE = Path(rulekit.__file__).parent
FOR_ALL = {
    *("errors", "wording", "labels", "decision", "rule_format", "atomic", "shipped", "__version__")
}
MAY_IMPORT = {
    "rules": set(),
    "data": set(),
    "stats": set(),
    "methods": {"rules"},
    "models": {"methods", "rules", "data"},
    "experiment": {"methods", "data", "stats"},
    "report": {"experiment", "stats"},
    "page": {"models", "rules", "methods", "experiment", "report"},
}


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_every_folder_is_in_the_table():
    folders = {file.parent.name for file in PACKAGE.glob("*/__init__.py")}

    assert folders == {*MAY_IMPORT, "cli"}


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_follow_the_table(folder):
    allowed = {folder, *MAY_IMPORT[folder], *FOR_ALL}
    strays = [
        f"{file.relative_to(PACKAGE)} imports {name}"
        for file in (PACKAGE / folder).rglob("*.py")
        for name in imported_by(file)
        if name.startswith("rulekit.") and name.split(".")[1] not in allowed
    ]

    assert strays == []


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "rulekit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)

    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert loaded.isdisjoint({"numpy", "pandas", "pydantic", "matplotlib"})


def test_the_public_names_are_all_there():
    public = ["InputError", "Model", "Results", "compare", "fit", "load", "make_method", "run"]

    assert [getattr(rulekit, name).__name__ for name in rulekit.__all__] == public


def test_the_modules_of_rules_import_in_no_circle():
    modules = {
        ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts): file
        for file in (PACKAGE / "rules").rglob("*.py")
    }
    needs = {
        module.removesuffix(".__init__"): {name.rpartition(".")[0] for name in imported_by(file)}
        for module, file in modules.items()
    }

    order = graphlib.TopologicalSorter(needs).static_order()

    assert set(needs) <= set(order)
