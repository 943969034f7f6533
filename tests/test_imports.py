"""Who may import whom, as docs/adding-a-method.md lists it, and what is public."""

import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import rulekit

PACKAGE = Path(rulekit.__file__).parent
LAYOUT = (Path(__file__).parents[1] / "docs/adding-a-method.md").read_text("utf-8")


def names_in(text):
    names = re.findall(r"`([\w/]+)(?:\.py)?`", text)
    return {name.replace("/", ".") for name in names}


FOR_ALL = names_in(re.search(r"All may import (.*?)\. ", LAYOUT)[1])


def documented_layers():
    """Each folder or top-level module, and what it may import."""
    layout = LAYOUT.partition("## The layout")[2]
    rows = re.findall(r"^\| (`.*?) \|.*\|(.*)\|$", layout, re.MULTILINE)
    layers = {"errors": set()}
    for parts, imports in rows:
        for part in names_in(parts):
            layers[part] = PARTS if imports.strip() == "any" else names_in(imports)
    return layers


def module_of(file):
    return ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    )


TREES = {module_of(file): ast.parse(file.read_bytes()) for file in PACKAGE.rglob("*.py")}
PARTS = {module.split(".")[1] for module in TREES if "." in module} - {"__main__"}
MAY_IMPORT = documented_layers()


def imported(nodes):
    """The modules of rulekit that these statements import."""
    for node in nodes:
        if isinstance(node, ast.Import):
            # A bare `import rulekit` loads nothing, and gives the version.
            yield from (
                alias.name for alias in node.names if alias.name in TREES.keys() - {"rulekit"}
            )
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import"
            for alias in node.names:
                if (submodule := f"{node.module}.{alias.name}") in TREES:
                    yield submodule
                elif node.module in TREES and alias.name != "__version__":
                    yield node.module


def modules_in(part):
    return [module for module in TREES if module.split(".")[1:2] == [part]]


def test_the_table_names_every_folder_and_module():
    assert set(MAY_IMPORT) == PARTS


@pytest.mark.parametrize("part", sorted(PARTS))
def test_imports_follow_the_table(part):
    allowed = {part, *MAY_IMPORT[part]}
    strays = [
        f"{module} imports {name}"
        for module in modules_in(part)
        for name in imported(ast.walk(TREES[module]))
        if name.removeprefix("rulekit.") not in FOR_ALL
        # `from rulekit import fit` reaches the top layer.
        and (name.split(".")[1] if "." in name else "api") not in allowed
    ]

    assert strays == []


def test_experiments_and_saved_models_never_import_each_other():
    assert "model" not in MAY_IMPORT["experiment"]
    assert "experiment" not in MAY_IMPORT["model"]


def test_no_modules_import_each_other_in_a_circle():
    needs = {module: set(imported(tree.body)) - {module} for module, tree in TREES.items()}

    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as circle:
        pytest.fail(" <- ".join(circle.args[1]))


@pytest.mark.parametrize("part", ["cli", "presentation", "api"])
def test_the_upper_layers_reach_into_nothing_private(part):
    def reaches(node):
        if isinstance(node, ast.ImportFrom):
            return any(re.match("_[a-z]", alias.name) for alias in node.names)
        return (
            isinstance(node, ast.Attribute)
            and re.match("_[a-z]", node.attr)
            and node.attr not in ("_replace", "_asdict", "_fields")  # a named tuple's interface
            and ast.unparse(node.value) not in ("self", "cls", "super()", "os")
        )

    found = [
        f"{module}:{node.lineno} {ast.unparse(node)}"
        for module in modules_in(part)
        for node in ast.walk(TREES[module])
        if reaches(node)
    ]

    assert modules_in(part)
    assert found == []


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "rulekit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)

    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert loaded.isdisjoint({"numpy", "pandas", "pydantic", "matplotlib"})


def test_the_public_names_are_all_there():
    public = [
        "InputError",
        "Model",
        "Results",
        "as_counts",
        "compare",
        "fit",
        "load",
        "make_method",
        "reducts",
        "run",
    ]

    assert [getattr(rulekit, name).__name__ for name in rulekit.__all__] == public
