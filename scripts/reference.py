"""Write docs/reference/ from the declarations: `python -m scripts.reference`."""

import inspect
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import typer

import rulekit
import rulekit.stats
import rulekit.variants
from rulekit.cli import app
from rulekit.data import load_dataset
from rulekit.data.keywords import READING
from rulekit.experiment.config.keys import Config
from rulekit.methods.parameters import declared_parameters, summary
from rulekit.methods.steps.table import STEPS
from rulekit.methods.table import METHODS
from rulekit.model.file import ModelFile

FOLDER = Path(__file__).parent.parent / "docs" / "reference"
NOTE = "<!-- Written by `python -m scripts.reference`. Edit the declarations, not this file. -->"
# From this many commands, a flag with one meaning is listed once.
SHARED_BY = 4
TYPES = {"string": "text", "integer": "whole number", "boolean": "true or false"}
# The heading of a numpydoc section, and one entry of a section such as "Parameters".
SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
ENTRY = re.compile(r"^(\S.*)((?:\n+ .*)*)", re.MULTILINE)


def table(headers: list[str], rows: Iterable[Iterable[str]]) -> Iterator[str]:
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in row] for row in rows]
    if cells:
        lines = [headers, ["---"] * len(headers), *cells]
        yield "\n".join(f"| {' | '.join(line)} |" for line in lines)


def shown(default: Any) -> str:
    if default in (None, "", [], {}, ()):
        return ""
    return f"`{default if isinstance(default, str) else json.dumps(default)}`"


def flag_row(param: Any) -> tuple[str, str]:
    if param.param_type_name == "argument":
        return f"`{param.metavar or param.name.upper()}`", param.help or ""
    value = "" if param.is_flag else f" {param.metavar or param.name.upper()}"
    default = (
        "" if param.is_flag or not shown(param.default) else f" Default: {shown(param.default)}."
    )
    return f"`{max(param.opts, key=len)}{value}`", param.help + default


def commands() -> Iterator[str]:
    found = dict(typer.main.get_command(app).commands)
    found["datasets fetch"] = found["datasets"].commands["fetch"]
    rows = {name: list(map(flag_row, command.params)) for name, command in found.items()}
    uses = Counter(row for flags in rows.values() for row in flags)
    shared = [row for row, count in uses.items() if count >= SHARED_BY]
    yield "# Commands and flags"
    yield "A column goes by its name or its position from 1, and `COLS` is a list with commas."
    for name, command in found.items():
        yield from (f"## {name}", " ".join(command.help.split()))
        yield from table(["Takes", "Meaning"], (row for row in rows[name] if row not in shared))
        if also := [row[0].split()[0].rstrip("`") + "`" for row in rows[name] if row in shared]:
            yield f"Of the [shared flags](#shared-flags): {', '.join(also)}."
    yield "## Shared flags"
    yield from table(["Takes", "Meaning"], shared)


def parameters() -> Iterator[str]:
    yield "# Methods, steps and their parameters"
    yield "Set one with `--set KEY=VALUE`, under `params` in a config, or as a keyword in Python."
    for name, method in METHODS.items():
        classes = {task: method.estimator_class(task) for task in method.tasks}
        yield from parameters_of(name, method.paper, classes)
    for name, step in STEPS.items():
        yield from parameters_of(name, step.paper, {"": step.kind})


def parameters_of(name: str, paper: str, classes: dict[str, type]) -> Iterator[str]:
    """The section on one method or step. `classes` has its class for each task."""
    first, *_ = classes.values()
    source = f" Source: {paper}." if re.search(r"\d{4}", paper) else ""
    yield from (f"## {name}", " ".join(summary(first).split()) + source)
    tasks_of_row: dict[tuple[str, str, str], list[str]] = {}
    for task, kind in classes.items():
        for key, parameter in declared_parameters(kind).items():
            row = (f"`{key}`", shown(parameter.default), parameter.help)
            tasks_of_row.setdefault(row, []).append(task)
    rows = [
        (key, default, meaning if len(tasks) == len(classes) else f"{meaning} For {tasks[0]}.")
        for (key, default, meaning), tasks in tasks_of_row.items()
    ]
    yield from table(["Parameter", "Default", "Meaning"], rows)


def type_words(schema: dict[str, Any]) -> str:
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return "any" if name == "JsonValue" else f"[{name}](#{name.lower()})"
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return ", ".join(map(shown, values))
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(dict.fromkeys(map(type_words, options)))
    if schema.get("type") == "array":
        return f"list of {type_words(schema['items'])}" if schema.get("items") else "list"
    if schema.get("type") == "object":
        values = schema.get("additionalProperties")
        return f"map to {type_words(values)}" if isinstance(values, dict) else "map"
    return TYPES.get(schema.get("type", "any"), schema.get("type", "any"))


def structures(schema: dict[str, Any]) -> Iterator[str]:
    """A table of keys for the top level of a JSON schema, and for each structure within it."""
    for name, structure in {"Top level": schema, **schema["$defs"]}.items():
        keys = structure.get("properties")
        if not keys:
            continue
        yield f"## {name}"
        if structure is not schema and (text := structure.get("description")):
            yield " ".join(text.split())
        headers = ["Key", "Holds", "Default"]
        if any("description" in about for about in keys.values()):
            headers.append("Meaning")
        rows = []
        for key, about in keys.items():
            default = "required" if key in structure.get("required", ()) else _default(about)
            row = [f"`{key}`", type_words(about), default, about.get("description", "")]
            rows.append(row[: len(headers)])
        yield from table(headers, rows)


def _default(schema: dict[str, Any]) -> str:
    """A structure's defaults stand in its own table."""
    return "" if isinstance(default := schema.get("default"), dict) else shown(default)


def config() -> Iterator[str]:
    yield "# The config's keys"
    yield "[Experiments](../experiments.md) says how they work together. One item needs no list."
    yield from structures(Config.model_json_schema())


def model_file() -> Iterator[str]:
    yield "# The model file's keys"
    yield "[The model file](../model-format.md) says how a prediction follows from them."
    yield from structures(ModelFile.model_json_schema())


def python_names() -> dict[str, Any]:
    """The public functions and classes, by the names that a program uses."""
    names = {f"rulekit.{name}": getattr(rulekit, name) for name in rulekit.__all__}
    # Functions first, since that is where a program starts.
    names = dict(sorted(names.items(), key=lambda entry: inspect.isclass(entry[1])))
    names["rulekit.data.load_dataset"] = load_dataset
    for name in ("compare_methods", "ranks", "holm", "corrected_t_test"):
        names[f"rulekit.stats.{name}"] = getattr(rulekit.stats, name)
    return names


def python() -> Iterator[str]:
    yield "# Python"
    yield "`help()` shows the same. Bad input raises `InputError`, and notices come as warnings."
    for name, public in python_names().items():
        yield from documented(f"## {name}", public)
        if inspect.isclass(public):
            yield from members(public.__name__, public)
    yield from documented("## rulekit.variants", rulekit.variants)
    for name in rulekit.variants.__all__:
        variant = getattr(rulekit.variants, name)
        yield from (f"### {name}", " ".join(summary(variant).split()))
        method = name.lower().replace("_", "-")
        yield f"It takes the [parameters of `{method}`](parameters.md#{method})."
        yield from members(name, variant, heading="####")
    yield "## Reading a file"
    yield "These keywords say how a file is written. Each is needed only where it leaves doubt."
    entries = parameter_entries(sections(rulekit.fit)["Other Parameters"])
    yield from parameter_table({name: entries[name] for name in READING})


def members(name: str, public: type, heading: str = "###") -> Iterator[str]:
    """The methods and properties that a class defines itself, and describes."""
    for member_name, member in vars(public).items():
        is_code = inspect.isfunction(member) or isinstance(member, property | cached_property)
        if is_code and member.__doc__ and not member_name.startswith("_"):
            yield from documented(f"{heading} {name}.{member_name}", member)


def documented(heading: str, public: Any) -> Iterator[str]:
    """One object's call and numpydoc docstring, as Markdown."""
    yield heading
    if inspect.isfunction(public):
        yield f"`{call(public)}`"
    found = sections(public)
    yield from paragraphs(found.pop(""))
    entries = parameter_entries(found.pop("Parameters", "") + found.pop("Other Parameters", ""))
    reads_a_file = entries.keys() >= set(READING)
    if reads_a_file:
        entries = {name: entry for name, entry in entries.items() if name not in READING}
    yield from parameter_table(entries)
    if reads_a_file:
        yield "It also takes the keywords for [reading a file](#reading-a-file)."
    for title, text in found.items():
        if title == "Attributes":
            yield from parameter_table(parameter_entries(text), "Attribute")
        elif title in ("Returns", "Yields", "Raises"):
            for kind, meaning in ENTRY.findall(text):
                yield f"{title} `{kind}`. {' '.join(meaning.split())}".strip()
        else:
            yield from paragraphs(text)


def call(function: Any) -> str:
    """How a function is called. The keywords that have a default are left to its table."""
    parameters = inspect.signature(function).parameters.values()
    shown_parameters = [
        parameter.name
        for parameter in parameters
        if parameter.name != "self" and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    ]
    if any(parameter.kind >= parameter.KEYWORD_ONLY for parameter in parameters):
        shown_parameters.append("...")
    return f"{function.__name__}({', '.join(shown_parameters)})"


def sections(public: Any) -> dict[str, str]:
    """A numpydoc docstring's sections by their titles. The opening text has the title ""."""
    opening, *rest = SECTION.split(inspect.getdoc(public) or "")
    return {"": opening, **dict(zip(rest[::2], rest[1::2], strict=True))}


def parameter_entries(text: str) -> dict[str, tuple[str, str]]:
    """The type and the meaning of each parameter in a section."""
    entries = {}
    for first_line, meaning in ENTRY.findall(text):
        name, _, kind = first_line.partition(" : ")
        entries[name] = (kind, meaning)
    return entries


def parameter_table(entries: dict[str, tuple[str, str]], title: str = "Parameter") -> Iterator[str]:
    rows = [(f"`{name}`", kind, meaning) for name, (kind, meaning) in entries.items()]
    yield from table([title, "Type", "Meaning"], rows)


def paragraphs(text: str) -> Iterator[str]:
    for paragraph in filter(None, text.strip().split("\n\n")):
        yield f"```pycon\n{paragraph}\n```" if paragraph.startswith(">>>") else paragraph


def pages() -> dict[Path, str]:
    return {
        FOLDER / f"{page.__name__.replace('_', '-')}.md": "\n\n".join([NOTE, *page()]) + "\n"
        for page in (commands, config, parameters, model_file, python)
    }


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, "utf-8")
